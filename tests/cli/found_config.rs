//! Config files that git ignores are protected although nothing declares them.

use serde_json::json;

use crate::sandbox::{McpClient, Sandbox, column};

/// Too ordinary for the scanner's own rules, so only a file of the project can make it known.
const PASSWORD: &str = "plum-tree-41";

fn project_that_ignores(rules: &str) -> Sandbox {
    let project = Sandbox::new("PORT=3000\n");
    project.append(".gitignore", rules);
    project.commit_all();
    project
}

fn found_files(project: &Sandbox) -> serde_json::Value {
    project.git_env_json(["status"])["found_files"].clone()
}

/// Whether git commits a new file with `text`.
fn commits(project: &Sandbox, text: &str) -> bool {
    project.write("notes.txt", format!("It is {text} today.\n"));
    project.git(["add", "notes.txt"]);
    let output = project.try_git_with_identity(["commit", "-m", "Take notes"]).both_streams();
    assert!(!output.contains(PASSWORD), "{output}");
    project.git(["diff", "--cached", "--name-only"]).stdout.is_empty()
}

/// `content` has `PASSWORD` under a secret's name, and the host `db.internal.test`.
fn assert_is_protected(file: &str, content: &str) {
    let project = project_that_ignores(&format!("{}\n", file.rsplit('/').next().unwrap()));
    project.write(file, content);
    project.git_env(["init"]);
    project.git_env(["status"]).stdout_has(&format!("Ignored config files: {file}\n"));
    assert!(!commits(&project, PASSWORD), "{file}");
    let findings = project.try_git_env(["scan", "--json"]).exits(1).json()["findings"].clone();
    assert_eq!(column(&findings, "rule"), ["project-secret"], "{file}");
    assert!(commits(&project, "db.internal.test"), "{file}");

    project.write(file, content.replace(PASSWORD, "pear-tree-52"));
    for command in ["status", "diff", "log"] {
        let output = project.git_env([command]).both_streams();
        assert!(!output.contains("-tree-"), "{output}");
    }
    project.git_env(["status"]).stdout_has("Edited manually");
    let mut agent = McpClient::start(&project, "");
    agent.call("environment_audit", json!({})).exits(0).stdout_has(file);
    for (tool, arguments) in [
        ("environment_audit", json!({})),
        ("environment_inspect", json!({})),
        ("env_blame", json!({})),
        ("env_scan", json!({})),
        ("config_read", json!({ "file": file })),
        ("snapshot", json!({ "operation": "list" })),
    ] {
        let output = agent.call(tool, arguments).both_streams();
        assert!(!output.contains("-tree-"), "{tool}: {output}");
    }
    let log = project.git_env_json(["log"]);
    project.git_env(["undo", log["entries"][0]["id"].as_str().unwrap()]);
    assert_eq!(project.read(file), content);

    project.git(["clean", "-qfdx", "-e", ".git-env.toml"]);
    project.git_env(["snapshot", "restore", "init"]);
    assert_eq!(project.read(file), content);

    project.commit_all();
    project.git(["worktree", "add", "-q", "../other"]);
    let other = project.at(project.home.join("other"));
    other.git_env(["hub", "sync"]);
    assert_eq!(other.read(file), content);
    other.write(file, content.replace(PASSWORD, "pear-tree-52"));
    let output = agent.call("hub_env_diff", json!({})).exits(0).both_streams();
    // Of the dotenv files, only the layers are compared.
    assert!(output.contains(file) || file.ends_with(".vars"), "{output}");
    assert!(!output.contains("-tree-"), "{output}");
}

#[test]
fn ignored_json_yaml_toml_and_dotenv_files_are_protected() {
    let (host, password) = ("db.internal.test", PASSWORD);
    let connection = format!("Server={host};User Id=app;Password={password};");
    let settings = json!({ "ConnectionStrings": { "Shop": connection } });
    assert_is_protected("src/Api/appsettings.Local.json", &settings.to_string());
    let database = format!("development:\n  host: {host}\n  password: {password}\n");
    assert_is_protected("config/database.yml", &database);
    let secrets = format!("host = \"{host}\"\npassword = \"{password}\"\n");
    assert_is_protected(".streamlit/secrets.toml", &secrets);
    assert_is_protected("worker/.dev.vars", &format!("HOST={host}\nDB_PASSWORD={password}\n"));
}

#[test]
fn ignored_properties_and_ini_files_are_protected() {
    let properties = format!(
        "spring.datasource.url=jdbc:postgresql://db.internal.test/shop\n\
         spring.datasource.password={PASSWORD}\n"
    );
    assert_is_protected("src/main/resources/application-local.properties", &properties);
    let ini = format!("[database]\nhost = db.internal.test\npassword = {PASSWORD}\n");
    assert_is_protected("conf/app.ini", &ini);
}

#[test]
fn a_file_that_only_the_hook_has_seen_is_known_and_can_be_restored() {
    let project = project_that_ignores("*.Local.json\n");
    project.git_env(["hook", "install"]);
    project.write("src/Api/Program.cs", "\n");
    project.commit_all();
    let (file, content) = ("src/Api/appsettings.Local.json", json!({ "Password": PASSWORD }));
    project.write(file, content.to_string());
    assert!(!commits(&project, PASSWORD));
    project.git(["rm", "-qf", "notes.txt"]);

    project.git(["add", "-f", file]);
    project.try_git_with_identity(["commit", "-m", "Force"]).exits(1);
    project.git(["rm", "-qf", file]);
    project.git_env(["status"]).stdout_has(file);
    project.git_env(["restore"]);
    assert_eq!(project.read(file), content.to_string());
}

#[test]
fn a_scan_knows_the_password_without_a_history_but_not_as_a_committed_default() {
    let project = project_that_ignores("database.yml\n");
    let database =
        |password| format!("test:\n  password: fig-tree-63\nown:\n  password: {password}\n");
    project.write("a/b/config/database.yml.example", database(""));
    project.commit_all();
    project.write("a/b/config/database.yml", database(PASSWORD));
    project.write("notes.txt", format!("It is fig-tree-63.\nIt is {PASSWORD}.\n"));
    project.git(["add", "notes.txt"]);
    for options in [&["scan", "--json"][..], &["scan", "--json", "--staged"]] {
        let mut findings = project.try_git_env(options).exits(1).json()["findings"].clone();
        findings.as_array_mut().unwrap().retain(|finding| finding["rule"] == "project-secret");
        assert_eq!(column(&findings, "line"), [2], "{findings}");
    }
}

#[test]
fn ordinary_values_do_not_block_a_commit() {
    let project = project_that_ignores("application-local.yml\n");
    let values = [
        ("spring.datasource.driver-class-name", "org.postgresql.Driver"),
        ("spring.datasource.url", "jdbc:postgresql://localhost:5432/shop"),
        ("spring.datasource.password", "${DB_PASSWORD}"),
        ("spring.mail.password", "<%= ENV['MAIL_PASSWORD'] %>"),
        (
            "spring.kafka.producer.key-serializer",
            "org.apache.kafka.common.serialization.StringSerializer",
        ),
        (
            "spring.security.oauth2.client.provider.shop.token-uri",
            "https://login.shop.test/oauth2/token",
        ),
        (
            "spring.security.oauth2.client.registration.shop.authorization-grant-type",
            "authorization_code",
        ),
        (
            "spring.security.oauth2.client.registration.shop.client-authentication-method",
            "client_secret_basic",
        ),
        ("server.ssl.key-store", "classpath:keystore.p12"),
        ("server.ssl.key-store-type", "PKCS12"),
        ("server.ssl.key-alias", "shop-local"),
        ("logging.level.org.springframework.security", "DEBUG"),
        ("Logging.LogLevel.Microsoft.AspNetCore.Authentication", "Information"),
        ("Logging.LogLevel.Shop.Token", "Warning"),
        ("jwt.token.header", "Authorization"),
        ("password.encoder", "org.shop.security.Argon2Encoder"),
        ("secrets.provider", "com.shop.vault.V2Provider"),
        ("a.password", "${ELASTIC_PASSWORD:-}"),
        ("b.password", "${DB_PASSWORD:postgres}"),
        ("c.token", "$DB_PASSWORD"),
        ("signing.storePassword", "android"),
        ("server.tls.key", "/config/key"),
        ("jwt.tokenHead", "Bearer "),
        ("security.trusted_header_auth_key", "Remote-User"),
        ("security.password_reset_max_rate", "999/1s"),
        ("session.cookies.inactivity", "5 minutes"),
        ("auth.host", "auth1.shop.test"),
        ("credentials.host", "db1.shop.test"),
        ("Values.AzureWebJobsStorage", "UseDevelopmentStorage=true"),
    ];
    let lines = values.map(|(key, value)| format!("{key}: \"{value}\"\n"));
    project.write("src/main/resources/application-local.yml", lines.concat());
    project.git_env(["init"]);
    project.write("Main.java", values.map(|(_, value)| format!("use(\"{value}\");\n")).concat());
    project.git(["add", "Main.java"]);
    project.git_env(["scan", "--staged"]);

    // A password may look like any of these.
    for password in
        ["org.shop.Plum41", "/plum/Tree41", "$PLUMTREE41", "$UPER_PLUM_TREE", "41 plums"]
    {
        project.write("config/application-local.yml", format!("password: \"{password}\"\n"));
        project.write("Main.java", format!("use(\"{password}\");\n"));
        project.git(["add", "Main.java"]);
        project.try_git_env(["scan", "--staged"]).exits(1).stdout_has("project-secret");
    }
}

#[test]
fn config_is_told_from_build_output_and_the_files_of_tools() {
    let project = project_that_ignores("*.json\n*.y*ml\n*.toml\n*.tsbuildinfo\n*.env\n*.bak\n");
    let config = "Rocket.toml app/config/parameters.yml auth.json config/default.json db.env \
        docker-compose.override.yml functions/.env.yaml local.settings.json \
        services/cache/src/main/resources/application-cache.yml serviceAccountKey.json";
    let others = "target/classes/application-local.yml src/Api/bin/Debug/appsettings.Local.json \
        node_modules/a/src/config.json .cache/config.json .vscode/settings.json .idea/a.yml \
        tsconfig.tsbuildinfo package-lock.json pnpm-lock.yaml coverage.json docs/openapi.yaml \
        public/mix-manifest.json data/users.yml config.example.yml config.yml.bak \
        lefthook-local.yml config/tracked.json storage/framework/services.json";
    for file in config.split(' ').chain(others.split(' ')) {
        project.write(file, if file.ends_with("json") { "{}\n" } else { "\n" });
    }
    (0..51).for_each(|number| project.write(&format!("pages/{number}.yml"), "\n"));
    project.write("config/unignored.jsonc", "{}\n");
    project.git(["add", "-f", "config/tracked.json"]);
    project.git_env(["export", "-o", "exported.env"]);
    let mut expected = Vec::from_iter(config.split(' '));
    expected.sort();
    assert_eq!(found_files(&project), json!(expected));
    project.git_env(["status"]).stdout_has(", and 2 more\n");
}

#[test]
fn a_broken_or_huge_file_disturbs_no_command() {
    let project = project_that_ignores("config/*\n");
    project.write("config/.keep", "");
    project.git(["add", "-f", "config/.keep"]);
    let broken = "<% if ready %>\na: [\n";
    project.write("config/database.yml", broken);
    project.write("config/grows.yml", "a: 1\n");
    let make_huge = |file| {
        std::fs::File::create(project.dir.join(file)).unwrap().set_len(40 << 20).unwrap();
    };
    make_huge("config/huge.json");
    project.git_env(["init"]);
    project.commit_all();
    make_huge("config/grows.yml");
    let assert_quiet = || {
        for command in [
            &["status"][..],
            &["check"],
            &["list"],
            &["scan"],
            &["scan", "--staged"],
            &["snapshot", "create"],
            &["set", "PORT=3001", "--apply"],
            &["backup", "purge", "PORT", "--yes"],
        ] {
            let errors = project.git_env(command).stderr;
            let is_complaint = |line: &str| line.contains("config/") && !line.starts_with("saved");
            assert!(!errors.lines().any(is_complaint), "{command:?}: {errors}");
        }
    };
    assert_quiet();
    assert_eq!(found_files(&project), json!(["config/database.yml"]));

    project.remove("config/database.yml");
    project.git_env(["restore"]);
    assert_eq!(project.read("config/database.yml"), broken);
    project.write(".env", "PORT=3000\n");
    assert_quiet();

    project.git(["worktree", "add", "-q", "../other"]);
    let other = project.at(project.home.join("other"));
    other.git_env(["hub", "sync"]);
    assert_eq!(other.read("config/database.yml"), broken);
    assert!(!other.has("config/huge.json"));
}

#[test]
fn a_found_file_is_edited_only_if_the_user_names_it() {
    let project = project_that_ignores("db.env\n");
    project.write("db.env", "PORT=5432\nHOST=db\n");
    project.append(".env", "HOST=web\n");
    project.git_env(["mv", "PORT", "WEB_PORT", "--apply"]);
    project.git_env(["unset", "HOST", "--everywhere", "--apply"]);
    assert_eq!(project.read("db.env"), "PORT=5432\nHOST=db\n");
    project.git_env(["unset", "-f", "db.env", "HOST", "--apply"]);
    assert_eq!(project.read("db.env"), "PORT=5432\n");
}

#[test]
fn a_package_may_be_named_like_build_output() {
    let project = project_that_ignores("*.properties\n*.local.yml\n");
    let config = [
        "apps/vendor/local.properties",
        "cache.local.yml",
        "db-backup.properties",
        "services/cache/application-local.properties",
        "state-service.properties",
    ];
    for file in ["apps/vendor/pom.xml", "services/cache/src/Main.java", "tmp/.keep"] {
        project.write(file, "\n");
    }
    project.commit_all();
    for file in config.into_iter().chain(["tmp/a.properties", "services/cache/out/a.properties"]) {
        project.write(file, "\n");
    }
    project.write(config[3], format!("db.password={PASSWORD}\n"));
    project.git_env(["hook", "install"]);
    assert_eq!(found_files(&project), json!(config));
    assert!(!commits(&project, PASSWORD));
}

#[test]
fn going_back_leaves_the_data_of_an_app_alone() {
    let project = project_that_ignores("db.json\n");
    let save = |count: u8| project.write("db.json", format!("{{\"posts\": {count}}}\n"));
    let assert_has = |port: &str, count: u8| {
        assert_eq!(project.get("PORT"), port);
        assert_eq!(project.read("db.json"), format!("{{\"posts\": {count}}}\n"));
    };
    save(1);
    project.git_env(["snapshot", "create", "start"]);
    let start = jiff::Timestamp::now().to_string();
    project.git_env(["set", "PORT=3001", "--apply"]);
    save(2);
    project.git_env(["status"]);
    save(3);

    let test = "grep -q 3000 .env && grep -q 3 db.json";
    project
        .git_env(["bisect", "--", "sh", "-c", test])
        .stdout_has("PORT")
        .stderr_has("not tested: db.json");
    let note = project.git_env(["restore"]).stderr_has("not restored: db.json").stderr;
    assert_has("3000", 3);
    let command = note.split('`').find_map(|part| part.strip_prefix("git env ")).unwrap();
    project.git_env(Vec::from_iter(command.split(' ')));
    assert_has("3000", 1);

    // That restore did not declare the file, and nor does bringing it back after a deletion.
    save(4);
    project.git_env(["undo"]).stderr_has("db.json is left as it is");
    project.remove("db.json");
    project.git_env(["restore", "start"]);
    assert_has("3000", 1);
    save(5);
    for arguments in [&["restore", "start"][..], &["restore", "--at", &start]] {
        project.write(".env", "PORT=3002\n");
        project.git_env(arguments).stderr_has("not restored: db.json");
        assert_has("3000", 5);
    }
    project.git_env(["restore", "start", "--key", "posts"]).stderr_has("not restored: db.json");
    assert_has("3000", 5);

    project.git_env(["set", "-f", "db.json", "posts=6", "--apply"]);
    project.git_env(["restore"]);
    assert_has("3000", 5);
}

#[test]
fn a_restore_skips_a_file_that_has_become_a_symlink_or_large() {
    let project = project_that_ignores("c.yml\n");
    project.write("team.yml", "a: team\n");
    project.commit_all();
    project.write("../outside.yml", "a: shared\n");
    project.write("c.yml", "a: mine\n");
    project.git_env(["snapshot", "create", "s1"]);
    for target in ["team.yml", "../outside.yml"] {
        let content = project.read(target);
        project.run("ln", ["-sf", target, "c.yml"]);
        project.git_env(["restore", "s1"]).stderr_has("c.yml was not restored");
        assert_eq!(project.read(target), content);
    }
    project.remove("c.yml");
    let large = "# data\n".repeat(200_000);
    project.write("c.yml", &large);
    project.git_env(["restore", "s1"]).stderr_has("not restored: c.yml");
    assert!(project.read("c.yml") == large);
}

fn assert_staged_scan_finds(project: &Sandbox, secret: &str) {
    project.write("Main.java", format!("use(\"{secret}\");\n"));
    project.git(["add", "Main.java"]);
    project.try_git_env(["scan", "--staged"]).exits(1).stdout_has("project-secret");
}

#[test]
fn a_secret_of_a_dotenv_or_declared_file_may_look_like_a_setting() {
    let secrets = [
        ("A_PASSWORD", "$UPER_SECRET_PASS"),
        ("API_KEY", "/correct-horse-battery-staple"),
        ("HEADER_TOKEN", "Purple-Monkey-Dishwasher"),
    ];
    let project = project_that_ignores("*.properties\nown.yml\n");
    project.write(".git-env.toml", "files = [\"own.yml\"]\n");
    project.write("own.yml", "api:\n  key: /plum-pear-fig-cherry\n");
    project.write("local.properties", "server.tls.key=/config/key\n");
    project.write(".env", secrets.map(|(name, value)| format!("{name}='{value}'\n")).concat());
    project.git_env(["status"]);
    assert_staged_scan_finds(&project, "/plum-pear-fig-cherry");
    secrets.iter().for_each(|(_, value)| assert_staged_scan_finds(&project, value));
    project.write(".env", "");
    secrets.iter().for_each(|(_, value)| assert_staged_scan_finds(&project, value));
}

#[test]
fn a_forced_commit_does_not_make_a_password_a_default() {
    for (file, is_seen_before) in [("application-local.properties", false), ("db.ini", true)] {
        let project = project_that_ignores("*.properties\n*.ini\n");
        project.write(file, format!("password={PASSWORD}\n"));
        project.write("shared.properties", "password=fig-tree-63\n");
        project.git(["add", "-f", "shared.properties"]);
        if is_seen_before {
            project.git_env(["status"]);
        }
        project.git(["add", "-f", file]);
        project.commit_all();
        assert_staged_scan_finds(&project, PASSWORD);
        project.write("Main.java", "use(\"fig-tree-63\");\n");
        project.git(["add", "Main.java"]);
        project.git_env(["scan", "--staged"]);
    }
}

#[test]
fn the_secrets_of_a_file_with_a_syntax_error_are_known() {
    let project = project_that_ignores("*local*\n");
    let files = [
        ("local.json", "{\"port\": 1, \"db\": {\"password\": \"fig-tree-63\",,".to_owned()),
        ("local.properties", format!("sdk.dir=C:\\users\\bob\r\nstorePassword={PASSWORD}\r\n")),
        ("local.yml", "a: [\ndb:\n  password: pear-tree-52 # mine\n".to_owned()),
    ];
    files.iter().for_each(|(file, content)| project.write(file, content));
    for secret in [PASSWORD, "fig-tree-63", "pear-tree-52"] {
        assert_staged_scan_finds(&project, secret);
    }
    project.git_env(["status"]).stdout_has("with a syntax error");
    assert_eq!(project.git_env_json(["status"])["unparsed_files"], json!(files.map(|it| it.0)));
}

#[test]
fn a_key_of_another_file_is_not_put_in_a_layer() {
    let project = project_that_ignores("*.properties\n");
    project.remove(".env");
    let file = "src/main/resources/application-local.properties";
    project.write(file, "server.port=8081\nPORT=1\n");
    project.git_env(["list"]).stderr_has(file).stderr_has("-f");
    for command in [["get", "server.port"], ["set", "server.port=1"], ["unset", "server.port"]] {
        let run = project.try_git_env(command).stderr_has(file).stderr_has("-f");
        assert!(run.stderr.contains("error"), "{}", run.stderr);
    }
    assert_eq!(project.git_env_json(["status"])["staged"], json!([]));
    project.git_env(["set", "PORT=2", "other.name=3", "--apply"]);
    assert_eq!(project.read(".env"), "PORT=2\nother.name=3\n");
}
