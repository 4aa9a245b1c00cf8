//! The commit hook knows the project's own secrets, even if they are short or far from the root.

use crate::sandbox::{Sandbox, column};

/// Whether the hook refuses a commit of `text` in the new file `path`.
fn is_refused(project: &Sandbox, path: &str, text: &str) -> bool {
    project.write(path, format!("{text}\n"));
    project.git(["add", path]);
    let run = project.try_git_env(["scan", "--staged", "--json"]);
    let rules = column(&run.json()["findings"], "rule");
    project.git(["rm", "-qf", path]);
    rules.iter().any(|rule| rule == "project-secret")
}

#[test]
fn a_short_password_is_refused_as_a_whole_value_and_not_as_a_word() {
    let project = Sandbox::new("DB_PASSWORD=bluefin\n");
    project.git_env(["hook", "install"]);
    for (path, text) in [
        ("a.js", r#"connect("app", "bluefin");"#),
        ("a.py", "return 'bluefin' if local else None"),
        ("a.java", r#"String json = "{\"p\":\"bluefin\"}";"#),
        ("a.go", r#"open("postgres://app:bluefin@db/shop")"#),
        ("a.py", r#"connect("host=db password=bluefin sslmode=x")"#),
        ("a.py", r#"connect("Server=db;Uid=app;Password=bluefin;")"#),
        ("a.py", r#"connect("app:bluefin@tcp(db:3306)/x")"#),
        ("a.yml", "db:\n  login: bluefin # old"),
        ("a.sh", "LOGIN=bluefin ./migrate"),
        ("a.xml", "<login>bluefin</login>"),
    ] {
        assert!(is_refused(&project, path, text), "{text}");
    }
    for (path, text) in [
        (
            "a.md",
            "The bluefin is a tuna. We call it \"bluefin\" here, or `bluefin`.\nOur fish: bluefin",
        ),
        ("a.js", "const fish = bluefin;\nbluefin_count = load('img/bluefin.png', 'bluefins');"),
        ("a.py", "fish = bluefin\nconnect('db', password=bluefin, port=1)"),
        ("a.yml", "image: fish/bluefin\ntitle: bluefin tuna"),
    ] {
        assert!(!is_refused(&project, path, text), "{text}");
    }

    project.git_env(["set", "DB_PASSWORD=marlin", "--apply"]);
    project.write("a.js", "connect('bluefin');\n");
    project.git(["add", "a.js"]);
    let refused = project.try_git_with_identity(["commit", "-m", "past"]).exits(1);
    let output = refused.stderr_has("a.js:1: the value of DB_PASSWORD").both_streams();
    assert!(!output.contains("bluefin"), "{output}");
}

#[test]
fn a_password_that_is_a_default_or_a_public_name_is_not_reported() {
    let project = Sandbox::new(
        "A_PASSWORD=postgres\nB_PASSWORD=secret\nC_PASSWORD=project\nD_PASSWORD=walrus\n\
         E_PASSWORD=herring\nE_USER=herring\nF_PASSWORD=hedgehog\nDB_NAME=hedgehog_dev\n\
         DATABASE_URL=postgres://salmon:salmon@db/shop\nAUTH_FLOW=simple\n\
         CACHE_URL=redis://app:turbot@cache/0\n",
    );
    project.write("package.json", r#"{"name": "@zoo/walrus", "version": "1.0.0"}"#);
    let words = "postgres secret project walrus herring hedgehog salmon simple";
    let literals: Vec<_> = words.split(' ').map(|word| format!("use('{word}');")).collect();
    assert!(!is_refused(&project, "a.js", &literals.join("\n")));
    assert!(is_refused(&project, "a.js", "use('turbot');"));
}

#[test]
fn a_setting_under_a_secret_name_does_not_block_but_a_chosen_password_does() {
    let settings = [
        ("EXISTING_SECRET", "oauth2-proxy"),
        ("SECRET_KEY", "s3-access-key"),
        ("PASSWORD_RULE", "required|string|min:12"),
        ("PASSWORD_LABEL", "Enter your password"),
        ("APP_KEY", "SomeRandomStringOf32CharsExactly"),
    ];
    let chosen = [
        ("A_SECRET", "tiger-moon-42x"),
        ("B_KEY", "put-it-here-Zork"),
        ("C_PASSWORD", "Winter2291!test"),
        ("D_EXISTING_SECRET", "tiger-moon"),
        ("D_PASSWORD", "tiger-moon"),
    ];
    let lines = settings.iter().chain(&chosen).map(|(name, value)| format!("{name}='{value}'\n"));
    let project = Sandbox::new(&lines.collect::<String>());
    project.git_env(["hook", "install"]);
    for (_, value) in chosen {
        assert!(is_refused(&project, "a.md", &format!("We use {value} here.")), "{value}");
    }
    let text = settings.map(|(_, value)| format!("We use {value} here.\n")).concat();
    assert!(!is_refused(&project, "a.md", &text));

    // The settings become past secrets.
    let changes = settings.map(|(name, _)| format!("{name}=none"));
    project.git_env([&["set", "--apply"][..], &changes.each_ref().map(String::as_str)].concat());
    project.write("a.md", text);
    project.git(["add", "a.md"]);
    project.try_git_with_identity(["commit", "-m", "Bump oauth2-proxy"]).exits(0);
}

#[test]
fn the_hook_finds_an_env_file_that_no_command_has_seen() {
    let project = Sandbox::new("PORT=1\n");
    project.append(".gitignore", "hidden/\n");
    project.write("backend/deploy/prod/README", "");
    project.write("backend/deploy/hidden/.env", "TOKEN=plum-tree-0\n");
    project.git_env(["hook", "install"]);
    project.commit_all();
    let knows = |secret: &str| is_refused(&project, "src/a.js", &format!("f('{secret}')"));
    assert!(!knows("plum-tree-0"));

    project.write("backend/deploy/prod/.env", "TOKEN=plum-tree-1\n");
    project.write("src/a.js", "f('plum-tree-1')\n");
    project.git(["add", "src"]);
    let refused = project.try_git_with_identity(["commit", "-m", "leak"]).exits(1);
    refused.stderr_has("src/a.js:1: the value of TOKEN");

    // An edit in place, which does not change the time of the directory.
    project.append("backend/deploy/prod/.env", "API_KEY=plum-tree-2\n");
    assert!(knows("plum-tree-2"));
    project.write("new/a/b/c/.env.production.local", "TOKEN=plum-tree-3\n");
    assert!(knows("plum-tree-3"));
    project.sh("mv new/a backend/moved && echo API_KEY=plum-tree-4 > backend/moved/b/.env");
    assert!(knows("plum-tree-4"));
    project.write(".gitignore", ".env\n.env*.local\n");
    assert!(knows("plum-tree-0"));
    project.write(".git/env/directories.json", "damaged");
    project.write("backend/deploy/.env", "TOKEN=plum-tree-5\n");
    assert!(knows("plum-tree-5"));
}

#[test]
fn passwords_in_commands_are_reported_and_masked() {
    let cases = [
        ("a.php", "curl_setopt($ch, CURLOPT_USERPWD, 'ci:%');"),
        ("b.php", "$options = [CURLOPT_USERPWD => \"ci:%\"];"),
        ("a.c", "curl_easy_setopt(curl, CURLOPT_PROXYUSERPWD,\n    \"ci:%\");"),
        ("a.py", "c.setopt(pycurl.USERPWD, 'ci:%')"),
        ("b.py", "run(\"create user 'a'@'h' identified with caching_sha2_password by '%'\")"),
        ("c.php", r"$db->exec('Alter User shop Identified By \'%\'');"),
        ("a.sql", "CREATE USER shop\n  IDENTIFIED BY %;"),
        ("a.go", "db.Exec(\"alter role shop with login password '%'\")"),
        ("b.sql", "CREATE LOGIN shop WITH PASSWORD = N'%';"),
        ("Dockerfile", "RUN apk add sudo && echo 'root:%' | chpasswd"),
        ("a.sh", "sudo chpasswd <<< \"deploy:%\""),
        ("b.sh", "chpasswd <<EOF\ndeploy:%\nEOF"),
        ("c.sh", "htpasswd -B -C 10 -bc users.db ann %"),
        ("d.sh", "openssl rsa -in a.pem -passin pass:% -out b.pem"),
        ("e.sh", "/opt/bin/sqlcmd -S db -U sa -P '%' -Q 'select 1'"),
        ("f.sh", "ldapsearch -x -D cn=admin -w % -b dc=shop"),
        ("a.bat", r"net use Z: \\files\share /user:shop\ann % /persistent:no"),
        ("a.ps1", "$a = ConvertTo-SecureString \"%\" -AsPlainText -Force"),
        ("b.ps1", "$a = '%' | ConvertTo-SecureString -AsPlainText -Force"),
        ("g.sh", "echo -n % | docker login -u ci --password-stdin registry.internal"),
        ("h.sh", "curl -s \\\n  -H 'Accept: a|b' \\\n  -u ci:% \\\n  https://api.internal"),
        ("b.bat", r#""C:\Program Files\MySQL\bin\mysqldump.exe" -u root -p% db"#),
        ("i.sh", "\"$BIN/mysql\" -uroot -p%"),
        ("j.sh", "mysql -h `hostname` -uO'Brien -p%"),
        ("k.sh", "docker login -u `whoami` -p %"),
        ("l.sh", "redis-cli -h $(cat hosts | head -1) -a %"),
        ("m.sh", "curl -U proxy:pw1 -H X:`id` -u admin:% https://api.internal"),
        ("c.sql", "identified by '%'"),
        ("d.sql", "ALTER DATABASE LINK l IDENTIFIED BY %"),
        ("e.sql", "KEYSTORE OPEN IDENTIFIED BY %"),
        ("a.js", "exec(\"mysql -u root -p% shop\")"),
    ];
    let project = Sandbox::new("");
    let password = ["Falcon", "2031x"].concat();
    for (path, text) in cases {
        project.write(path, text.replace('%', &password));
    }
    project.write(
        "quiet.sh",
        "echo \"root:$ROOT\" | chpasswd\ncat users2.txt | chpasswd\nhtpasswd -c users.db ann2024\n\
         openssl rsa -passin env:PASS1\ncurl --user-agent shop:2024a https://a\nnet use Z: /delete\n\
         echo \"$TOKEN\" | docker login --password-stdin\nldapsearch -W -b dc=shop1\n\
         # Each row is identified by 'sha256sum', and the net use of energy2 is low.\n",
    );
    project.write(
        "quiet.php",
        "curl_setopt($ch, CURLOPT_USERPWD, $user . ':' . $pw2);\n\
         $db->exec(\"CREATE USER a IDENTIFIED BY '\" . $pw2 . \"'\");\n\
         $db->exec(\"CREATE USER a IDENTIFIED BY '{$pw2}'\");\n",
    );
    let mut paths = cases.map(|(path, _)| path);
    paths.sort();
    let findings = project.try_git_env(["scan", "--json"]).exits(1).json()["findings"].clone();
    assert_eq!(column(&findings, "path"), paths);

    let scripts = cases.map(|(_, text)| text.replace('%', &password));
    project.write("jobs.json", serde_json::json!({ "jobs": scripts }).to_string());
    let shown = project.git_env(["show", "jobs.json"]).stdout;
    assert!(!shown.contains(&password), "{shown}");
}

#[test]
fn an_env_file_is_read_once_git_no_longer_tracks_it() {
    let project = Sandbox::new("");
    project.write("a/b/c/.env", "A=1\n");
    project.git(["add", "-f", "a/b/c/.env"]);
    project.write(".gitignore", "/.env\n");
    project.commit_all();
    // The index is built anew at each scan until the time of `.gitignore` can be relied on.
    let index = || {
        project.git_env(["scan", "--staged"]);
        project.read(".git/env/directories.json")
    };
    crate::sandbox::wait_until("the rule files have settled", || {
        let index: serde_json::Value = serde_json::from_str(&index()).unwrap();
        !index["rule_files"][".gitignore"].is_null()
    });
    project.git(["rm", "-q", "--cached", "a/b/c/.env"]);
    project.git_with_identity(["commit", "-qm", "Untrack"]);
    project.append("a/b/c/.env", "DB_PASSWORD=plum-tree-1\n");
    project.write("a.txt", "It is plum-tree-1.");
    project.git(["add", "a.txt"]);
    project.try_git_env(["scan", "--staged"]).exits(1).stdout_has("a.txt:1");
}
