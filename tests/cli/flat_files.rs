//! `.properties` and INI files in every command.

use serde_json::json;

use crate::sandbox::{McpClient, Sandbox, column, github_token, private_key};
use crate::structured_files::with_file;

#[test]
fn a_properties_file_is_changed_renamed_undone_and_restored_byte_for_byte() {
    let start: &[u8] = b"# gr\xfcn\r\ndb : on\r\ndb.host old\r\ndb.url=//${db.host}/\\\r\n  shop\r\ndb.password=plum-tree-1";
    let file = "app.properties";
    let project = with_file(file, start);
    let bytes = || std::fs::read(project.dir.join(file)).unwrap();
    assert_eq!(project.get_with(["-f", file, "db"]), "on");
    assert_eq!(project.get_with(["-f", file, "db.url"]), "//${db.host}/shop");

    let diff = project.git_env([
        "set",
        "-f",
        file,
        "db.host=\u{20ac}",
        "db.password=pear-tree-2",
        "db=off",
    ]);
    assert!(!diff.stdout_has("+db.password=***redacted***").both_streams().contains("-tree-"));
    project.git_env(["apply"]);
    project.git_env(["snapshot", "create", "middle"]);
    project.git_env(["mv", "-f", file, "db.host", "db.server", "--apply"]);
    project.git_env(["unset", "-f", file, "db", "--apply"]);
    let expected = b"# gr\xfcn\r\ndb.server \\u20AC\r\ndb.url=//${db.server}/\\\r\n  shop\r\ndb.password=pear-tree-2";
    assert_eq!(bytes(), expected);

    for _ in 0..3 {
        project.git_env(["undo"]);
    }
    assert_eq!(bytes(), start);
    project.remove(file);
    project.git_env(["snapshot", "restore", "middle"]);
    assert_eq!(project.get_with(["-f", file, "db.host"]), "\u{20ac}");
}

#[test]
fn undo_puts_a_key_back_into_its_section_after_a_manual_edit() {
    let project = with_file("app.ini", "[a.b]\nc = 1\nflag\n[a]\nb.c = 2\n");
    project.git_env(["unset", "-f", "app.ini", "\"a.b\".c", "a.b.flag", "--apply"]);
    project.write("app.ini", "; note\n[a]\nb.c = 3\n");
    project.git_env(["undo"]);
    assert_eq!(project.read("app.ini"), "; note\n[a]\nb.c = 3\n\n[a.b]\nc = 1\nflag\n");
}

#[test]
fn no_reading_of_a_file_shows_a_secret_and_the_masked_text_writes_back() {
    let key = private_key("flat");
    let token = github_token("flat");
    let properties = format!(
        "a.password plum-1\nb.password=plum-2\\\n   plum-3\n#c.password plum-4\n!d.secret:plum-5\n\
         # e.token=plum-6\\\n#   plum-7\nf.password=\\u0070lum-8\nurl=pg://u:plum-9\\\n  plum-10@h/db\n\
         {token}=1\ng.password=plum-11\ng.password=plum-12\nkey={key}\nport=1\n"
    );
    let ini = "[db]\npassword = plum-1;plum-2\nsecret = plum-3 ; plum-4\ntoken = \"plum-5\" # plum-6\n\
               ;password=plum-7\n;; api_key: plum-8\nurl = pg://u:plum-9;plum-10@h/db\n\
               dsn = Server=h;Password=plum-11\npassword plum-12\nother_password = plum-13\n\
               [credentials]\n; old = plum-14\nnew = plum-15\n[web]\nport=1\n";
    let continued = "[db]\npassword = plum-1\n  plum-2\n# plum-3\n  plum-4\nlist =\n  a\n  # token = plum-5\n  \
                     secret = plum-6\n; secret =\n;   plum-7\nport=1\n";
    let quoted = "[db]\npassword = \"plum-1\nplum-2\"\nkeys[] = 'plum-3'\nport=1\n";
    for (file, text) in [
        ("a.properties", properties.as_str()),
        ("a.ini", ini),
        ("php.ini", ini),
        ("tox.ini", ini),
        ("b.ini", continued),
        ("c.ini", quoted),
    ] {
        let project = with_file(file, text);
        let shown =
            project.sh(&format!("git env show {file}; git env list -f {file}")).both_streams();
        for secret in ["lum-", &token, key.lines().nth(1).unwrap()] {
            assert!(!shown.contains(secret), "{file}:\n{shown}");
        }
        project.sh(&format!(
            "git env show {file} | sed s/port=1/port=2/ | git env write {file} --apply"
        ));
        assert_eq!(project.read(file), text.replace("port=1", "port=2"));
    }
}

#[test]
fn a_line_keeps_its_secret_when_the_editor_comments_it_out() {
    let project = with_file("app.ini", "[db]\npassword = plum-tree-1\n;token = pear-tree-2\n");
    project.sh("GIT_EDITOR=\"sed -i.bak -e 's/^password/;&/' -e 's/^;token/token/'\" git env edit app.ini --apply");
    assert_eq!(project.read("app.ini"), "[db]\n;password = plum-tree-1\ntoken = pear-tree-2\n");
}

#[test]
fn the_hook_knows_a_secret_as_each_program_reads_it() {
    let project = with_file(
        "app.ini",
        "[db]\npassword = plum-tree-1;x\ntoken = pear%%tree-2\nname = \"a\"\n\
         PASSWD = `lime#tree-4`\nsecret = \"\"\"date-tree-5\"\"\"\npwd = kiwi$$tree-6\n",
    );
    project.write(".git/info/exclude", "app.ini\napp.properties\n");
    project.write("app.properties", "db.password fig\\u002dtree\\\n  -3\n");
    project.write(".git-env.toml", "files = [\"app.ini\", \"app.properties\"]\n");
    project.git_env(["status"]);
    for secret in [
        "plum-tree-1",
        "pear%tree-2",
        "pear%%tree-2",
        "fig-tree-3",
        "lime#tree-4",
        "date-tree-5",
        "kiwi$tree-6",
    ] {
        project.write("a.js", format!("connect(\"{secret}\");\n"));
        project.git(["add", "a.js"]);
        let findings = &project.try_git_env(["scan", "--staged", "--json"]).json()["findings"];
        assert_eq!(column(findings, "rule"), ["project-secret"], "{secret}");
    }
}

#[test]
fn the_project_decides_the_form_of_a_value_that_readers_disagree_about() {
    let start = "[db]\nurl = old\n";
    for (evidence, expected) in [
        ("composer.json", Some("\"h?a=b\"")),
        ("requirements.txt", Some("h?a=b")),
        ("go.mod", Some("h?a=b")),
        ("src/main.py", Some("h?a=b")),
        ("notes.txt", None),
    ] {
        let project = with_file("conf/app.ini", start);
        project.write(evidence, "");
        let run = project.try_git_env(["set", "-f", "conf/app.ini", "db.url=h?a=b", "--apply"]);
        match expected {
            Some(_) => run.exits(0),
            None => run.exits(1).stderr_has("PHP needs quotes").stderr_has("git env edit"),
        };
        assert_eq!(project.read("conf/app.ini"), start.replace("old", expected.unwrap_or("old")));
    }
}

#[test]
fn a_file_that_looks_like_python_in_a_php_project_must_suit_both() {
    let project = with_file("app.ini", "[DEFAULT]\nurl = old\n");
    project.write("composer.json", "{}");
    project.try_git_env(["set", "-f", "app.ini", "DEFAULT.url=a=b"]).exits(1);
}

#[test]
fn the_names_of_loggers_are_not_secrets() {
    let project = with_file("alembic.ini", "[handlers]\nkeys = console\n");
    assert_eq!(project.git_env(["show", "alembic.ini"]).stdout, project.read("alembic.ini"));
}

#[test]
fn php_gets_a_boolean_a_reference_or_text_as_the_user_asks() {
    let project = with_file("app.ini", "l[] = a\nl[] = b\nl[] = c\n");
    let set = |arguments: &str| project.sh(&format!("git env set -f app.ini --apply {arguments}"));
    set("debug=no").stderr_has("`debug` is written as a boolean");
    set("--type string country=no");
    set("--template 'home=${HOME}'");
    project.git_env(["unset", "-f", "app.ini", "l[0]", "l[1]", "--apply"]);
    assert_eq!(project.read("app.ini"), "l[] = c\ndebug = no\ncountry = \"no\"\nhome = ${HOME}\n");
}

#[test]
fn a_cfg_file_in_another_syntax_is_not_edited_and_stays_in_snapshots() {
    for text in [
        "global\n    log /dev/log local0\nfrontend web\n    bind *:80\n",
        "set default=0\nset timeout=5\n",
        "port 6379\nrequirepass plum-tree-1\n",
    ] {
        let project = with_file("a.cfg", text);
        project.write(".git-env.toml", "files = [\"a.cfg\"]\n");
        for command in ["set -f a.cfg a=1 --apply", "list -f a.cfg", "show a.cfg"] {
            let run = project
                .try_sh(&format!("git env {command}"))
                .exits(2)
                .stderr_has("the file is not INI");
            assert!(!run.both_streams().contains("plum"));
        }
        project.sh("git env check && git env snapshot create kept && rm a.cfg && git env snapshot restore kept");
        assert_eq!(project.read("a.cfg"), text);
    }
}

#[test]
fn new_content_may_not_repeat_a_key_that_configparser_would_reject() {
    let project = with_file("setup.cfg", "[a]\nb = 1\n");
    project
        .try_sh("printf '[a]\\nb = 1\\nb = 2\\n' | git env write setup.cfg")
        .exits(2)
        .stderr_has("defined again");
}

#[test]
fn an_agent_reads_and_changes_a_listed_ini_file() {
    let project = with_file("app.ini", "[db]\npool = 5\npassword = plum-tree-1\n");
    project.write(".git-env.toml", "files = [\"app.ini\"]\n");
    let mut agent = McpClient::start(&project, "");
    let read = agent.ok("config_read", json!({"file": "app.ini"})).to_string();
    assert!(read.contains("pool = 5") && !read.contains("plum"), "{read}");
    agent.ok(
        "environment_modify",
        json!({"file": "app.ini", "changes": {"db.pool": 9}, "permanent": true}),
    );
    assert_eq!(project.read("app.ini"), "[db]\npool = 9\npassword = plum-tree-1\n");
}

#[test]
fn init_and_the_scanner_leave_tracked_build_files_and_messages_alone() {
    let project = Sandbox::empty();
    let files = [
        ("setup.cfg", "[metadata]\nkeywords = password, token\n"),
        ("tox.ini", "[testenv]\npassenv =\n    API_TOKEN\n"),
        ("gradle.properties", "org.gradle.jvmargs=-Xmx2g\n"),
        ("messages.properties", "login.password=Password\npassword.reset=Reset your password\n"),
    ];
    project.git(["init", "-q"]);
    files.iter().for_each(|(name, text)| project.write(name, text));
    project.commit_all();
    let output = project.git_env(["init"]).both_streams();
    assert!(files.iter().all(|(name, _)| !output.contains(name)), "{output}");
    project.git_env(["set", "-f", "messages.properties", "title=Shop", "--apply"]);
    project.write("a.js", "show(\"Reset your password\", \"Password\");\n");
    project.git(["add", "."]);
    project.git_env(["scan", "--staged"]);
}

#[test]
fn a_no_break_space_after_a_name_is_not_a_comment() {
    let text = "[mysqld]\npassword = plum-tree-1\nskip-networking\u{a0}\n";
    let shown = with_file("my.ini", text).git_env(["show", "my.ini"]).stdout;
    assert_eq!(shown, text.replace("plum-tree-1", "***redacted***"));
}

#[test]
fn mv_follows_the_references_that_the_reader_expands() {
    let start = "[a]\nHome = /h\nb = %(home)s ${home} %%(home)s $${home} ${HOME}\n\
                 [z]\nc = ${a:HOME} %(home)s\n";
    let project = with_file("c.ini", start);
    project.git_env(["mv", "-f", "c.ini", "a.Home", "a.base", "--apply"]);
    let expected = "[a]\nbase = /h\nb = %(base)s ${base} %%(home)s $${home} ${HOME}\n\
                    [z]\nc = ${a:base} %(home)s\n";
    assert_eq!(project.read("c.ini"), expected);

    project.write("c.ini", "[DEFAULT]\nlog = %(home)s/log\n[a]\nhome = /h\n");
    project.try_git_env(["mv", "-f", "c.ini", "a.home", "a.base"]).exits(1).stderr_has("[DEFAULT]");

    project.write("composer.json", "{}");
    project.write("c.ini", "[a]\nhome = /h\nb = ${home}\n");
    project.git_env(["mv", "-f", "c.ini", "a.home", "a.base", "--apply"]);
    assert_eq!(project.read("c.ini"), "[a]\nbase = /h\nb = ${home}\n");
}

#[test]
fn a_key_that_the_projects_reader_finds_on_other_lines_is_not_edited() {
    let start = "[a]\n  x = 1\n    y = 2\n  z = 3\n";
    let project = with_file("app.ini", start);
    project.write("composer.json", "{}");
    for command in ["set a.y=3", "set a.x=3", "unset a.y", "unset a.x", "mv a.z a.y"] {
        let run = project.try_sh(&format!("git env {command} -f app.ini --apply"));
        run.exits(1).stderr_has("disagree");
    }
    project.git_env(["set", "-f", "app.ini", "a.z=4", "--apply"]);
    assert_eq!(project.read("app.ini"), start.replace('3', "4"));
}

#[test]
fn a_value_that_was_written_in_the_editor_shows_the_form_of_the_next_one() {
    for quote in ["", "\""] {
        let project = with_file("app.ini", "[db]\nurl = old\n");
        let set = ["set", "-f", "app.ini", "db.other=c=d", "--apply"];
        project.try_git_env(set).exits(1).stderr_has("git env edit app.ini");
        project.write("../editor.sed", format!("s/old/{quote}a=b{quote}/\n"));
        project.sh("GIT_EDITOR=\"sed -i.bak -f $PWD/../editor.sed\" git env edit app.ini --apply");
        project.git_env(set);
        let expected = format!("[db]\nurl = {quote}a=b{quote}\nother = {quote}c=d{quote}\n");
        assert_eq!(project.read("app.ini"), expected);
    }
}

#[test]
fn php_gets_a_secret_as_text_and_a_switch_as_a_boolean() {
    let project = with_file("app.ini", "[a]\nreset_password = yes\n");
    project.write("composer.json", "{}");
    project.sh(
        "git env set -f app.ini --apply a.reset_password=no a.password=E_ALL a.db_password=no \
         a.use_password=no a.auth=off",
    );
    let expected = "[a]\nreset_password = no\npassword = \"E_ALL\"\ndb_password = \"no\"\n\
                    use_password = no\nauth = off\n";
    assert_eq!(project.read("app.ini"), expected);
}

#[test]
fn a_new_key_that_holds_a_secret_or_names_an_existing_key_is_refused() {
    for (file, text) in [("b.properties", "a=1\n"), ("b.yml", "a: 1\n")] {
        let project = with_file(file, text);
        for pasted in ["db.password:Plum2024x==", "db.password Plum2024x=="] {
            let run = project.try_git_env(["set", "-f", file, pasted]).exits(1);
            assert!(!run.both_streams().contains("Plum"));
        }
    }
    for (file, text, typed, meant) in [
        ("config.ini", "[server]\nDB_PORT = 2\n", "DB_PORT", "server.DB_PORT"),
        ("a.json", r#"{"Log": {"Level": {"All": 2}}}"#, "Log:Level:All", "Log.Level.All"),
    ] {
        let project = with_file(file, text);
        let hint = format!("did you mean {meant}?");
        project.try_git_env(["set", "-f", file, &format!("{typed}=1")]).exits(1).stderr_has(&hint);
        project.try_git_env(["get", "-f", file, typed]).stderr_has(&hint);
    }
}

#[test]
fn values_are_listed_as_the_projects_reader_gets_them_whatever_other_keys_look_like() {
    let text = "[s]\npassword = \"Ml1Aa9Bb8\n    Ml2Dd6Ee5\"\nfrom = CTF #1\n\
                SECRET_KEY = Py8Kd3;Mf7Qz\nhost = db ; password = Zq8vLm2Xp9Rt4Kw\n";
    let project = with_file("app.ini", text);
    project.write("app.py", "ConfigParser().read('app.ini')\n");
    let get = |key| project.git_env(["get", "-f", "app.ini", key, "--reveal"]).stdout;
    assert_eq!(get("s.password"), "\"Ml1Aa9Bb8\nMl2Dd6Ee5\"\n");
    assert_eq!(get("s.SECRET_KEY"), "Py8Kd3;Mf7Qz\n");
    let listed = project.git_env(["list", "-f", "app.ini"]).stdout;
    assert!(!["Ml2", "Mf7", "Zq8"].iter().any(|part| listed.contains(part)), "{listed}");
    let set = ["set", "-f", "app.ini", "s.url=p%40", "--apply"];
    project.git_env(set).stderr_has("applied 1 change ");
    assert_eq!((get("s.from"), get("s.url")), ("CTF #1\n".into(), "p%40\n".into()));

    let project = with_file("app.ini", "[x]\na = 1\n  b = 2\n");
    project.write("composer.json", "{}");
    assert_eq!(project.git_env(["get", "-f", "app.ini", "x.b"]).stdout, "2\n");
}

#[test]
fn a_secret_of_several_lines_in_giteas_quotes_is_one_value() {
    let text = "[s]\nPASSWD = \"\"\"first horse\nstaple\ncorrect\"\"\"\nSECRET = `aaa bbb\nwinter\nrest=of`\nx = 1\n";
    let project = with_file("app.ini", text);
    let shown = project.sh("git env show app.ini; git env list -f app.ini").stdout;
    assert!(
        !["horse", "staple", "winter", "rest"].iter().any(|word| shown.contains(word)),
        "{shown}"
    );
    let secret = project.git_env(["get", "-f", "app.ini", "s.SECRET", "--reveal"]);
    assert_eq!(secret.stdout, "aaa bbb\nwinter\nrest=of\n");
    project.git_env(["set", "-f", "app.ini", "s.x=2", "--apply"]);
    assert_eq!(project.read("app.ini"), text.replace("x = 1", "x = 2"));
}
