//! `mv`: renaming a key in the layers, the templates, the settings and the references.

use crate::sandbox::{Sandbox, column, server_variable};

const SETTINGS: &str = ".git-env.toml";

/// A project with these files. In their text, `@` stands for the name of the key.
fn project_with(files: &[(&str, &str)], name: &str) -> Sandbox {
    let project = Sandbox::new("");
    for (path, text) in files {
        project.write(path, text.replace('@', name));
    }
    project
}

#[track_caller]
fn assert_named(project: &Sandbox, files: &[(&str, &str)], name: &str) {
    for (path, text) in files {
        assert_eq!(project.read(path), text.replace('@', name), "{path}");
    }
}

const APP: &[(&str, &str)] = &[
    (
        ".env",
        "# OLD is the host\r\n@=first\r\nOLDER=x\r\nexport @ = \"db\" # OLD\r\n\
         A=${@}:$@/${OLDER}\r\nB=\"${NONE:-${@:-y}}\"\r\nC='${OLD}'\r\nD=\\${OLD}\r\n",
    ),
    (".env.production", "@='prod'\nFROM_FILE=\"$file:.env:@\""),
    (".env.example", "# @=localhost\n#A=${@}\n"),
    (
        SETTINGS,
        "[vars]\n@.required = true # OLD\nA = { description = \"Like ${OLD}\" }\n@.type = \"url\"\n\n\
         [overrides.test]\n\"@\" = \"memory\"\nE = '${@}/test'\n\n\
         [services.OLD]\ncommand = \"serve $@ \\\"${@}\\\" '$OLD'\"\nuses = [\"@\", \"OLD_*\"]\n\
         ready = { type = \"tcp\", host = \"${@:-x}\", port = 1 }\n",
    ),
];

#[test]
fn a_rename_is_one_change_that_alters_only_the_name() {
    let project = project_with(APP, "OLD");
    project.write("src/db.js", "const older = OLDER;\nconnect(process.env.OLD, 'plum-tree-1');\n");
    project.write("deploy/compose.yaml", "services:\n  a:\n    image: x:${OLD}\n");
    project.commit_all();

    // `src` is no package, so this is the same as at the root.
    let staged = project.at("src").git_env(["mv", "OLD", "NEW"]);
    let staged = staged.stdout_has("+export NEW = ").stdout_has("src/db.js:2");
    assert!(!staged.stdout_has("compose.yaml:3").both_streams().contains("plum-tree"));
    assert_named(&project, APP, "OLD");
    project.git_env(["diff"]).stdout_has("+NEW.required = true").stdout_has("+NEW='prod'");
    project.git_env(["reset", ".env.example"]);
    project.git_env(["diff", "--staged"]).stderr_has("nothing is staged");

    let mentions = &project.git_env_json(["mv", "OLD", "NEW"])["mentions"];
    assert_eq!(mentions[0], serde_json::json!({"file": "src/db.js", "line": 2, "is_read": true}));
    project.try_sh("echo A=1 | git env write .env").exits(1).stderr_has("rename of OLD is staged");
    // The value was no URL under its old name either, so that blocks nothing.
    project.git_env(["apply", "NEW"]).stderr_has("renamed OLD to NEW in 4 files");
    assert_named(&project, APP, "NEW");
    assert_eq!(project.get("A"), "db:db/x");
    assert_eq!(project.git_env_json(["log"])["entries"][0]["operation"], "rename");

    // The settings have not become a config file.
    project.append(SETTINGS, "# edited\n");
    assert_eq!(project.git_env_json(["status"])["hand_edits"], serde_json::json!([]));
    project.git_env(["undo"]);
    assert_named(&project, &APP[..3], "OLD");
    assert_eq!(project.read(SETTINGS), APP[3].1.replace('@', "OLD") + "# edited\n");
}

#[test]
fn the_encoding_and_a_symlink_stay() {
    let utf16 = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    let project = Sandbox::new("");
    project.write(".env", utf16("\u{feff}OLD=é\r\n"));
    project.sh("mkdir api && ln -s ../.env api/.env");
    project.at("api").try_git_env(["mv", "OLD", "NEW"]).exits(1).stderr_has("at the root");
    project.git_env(["mv", "OLD", "NEW"]);
    project.git_env(["apply"]);
    assert_eq!(std::fs::read(project.dir.join(".env")).unwrap(), utf16("\u{feff}NEW=é\r\n"));
    assert!(project.dir.join("api/.env").is_symlink());
}

#[test]
fn a_reference_is_what_the_loader_takes_for_one() {
    let project = Sandbox::new("OLD=1\nTEXT=${OLD}\n");
    project.write(SETTINGS, "loader = \"dotenv\"\n");
    project.git_env(["mv", "OLD", "NEW", "--apply"]).stdout_has(".env:2");
    assert_eq!(project.read(".env"), "NEW=1\nTEXT=${OLD}\n");
    // Vite expands a reference in single quotes too.
    project.write(SETTINGS, "loader = \"vite\"\n");
    project.write(".env", "OLD=1\nTEXT='${OLD}'\n");
    project.try_git_env(["mv", "OLD", "NEW"]).exits(1).stderr_has("the value of TEXT");
}

#[test]
fn a_rename_that_would_lose_or_change_a_value_is_refused() {
    let env = "OLD=1\nWAITS=${LATER:-none}\n";
    let project = Sandbox::new(env);
    project.write(".env.staging", "TAKEN=2\n");
    let refuses = |arguments: &[&str], code, text| {
        project.try_git_env([&["mv", "--apply"], arguments].concat()).exits(code).stderr_has(text);
        assert_eq!(project.read(".env"), env);
    };
    refuses(&["OLD", "TAKEN"], 1, ".env.staging:1: TAKEN already exists");
    refuses(&["OLD", "LATER"], 1, "would change the value of WAITS");
    refuses(&["OLD", "OLD"], 2, "both OLD");
    refuses(&["OLD", "A B"], 2, "the new name is not valid");
    refuses(&["OLDD", "NEW"], 1, "did you mean OLD?");
    project.git_env(["set", "OLD=3"]);
    refuses(&["OLD", "NEW"], 1, "a change to OLD is staged");
    project.git_env(["reset"]);
    project.git_env(["set", "OLD=3", "--temporary"]);
    refuses(&["OLD", "NEW"], 1, "temporary override");
    project.git_env(["reset", "--temporary"]);
    project.write(".env.production", "OLD=4\n");
    project.write(SETTINGS, "read_only = [\"production\"]\n");
    refuses(&["OLD", "NEW"], 1, "read-only");
}

#[test]
fn a_staged_rename_follows_the_stage_and_notices_new_references() {
    let project = Sandbox::new("A=1\nB=${A}\nC=3\n");
    project.git_env(["set", "C=4"]);
    project.git_env(["mv", "A", "X"]);
    project.git_env(["mv", "B", "Y"]);
    project.git_env(["set", "X=2"]);
    project.write(".env.local", "D=${A}\n");
    project.try_git_env(["apply"]).exits(1).stderr_has(".env.local has changed since the rename");
    project.write(".env.local", "D=5\n");
    project.git_env(["apply"]);
    assert_eq!(project.read(".env"), "X=2\nY=${X}\nC=4\n");
}

#[test]
fn a_secret_stays_masked_under_both_names() {
    // A value this short is masked only because of its name.
    let project = Sandbox::new("API_SECRET=fig7\nOTHER=kiwi\n");
    project.write(".env.example", "API_SECRET=changeme\n");
    project.commit_all();
    let assert_masked = |commands: &[&str]| {
        for command in commands {
            let output = project.sh(&format!("git env {command}")).both_streams();
            assert!(!output.contains("fig7"), "{command}:\n{output}");
        }
    };
    project.try_git_env(["mv", "API_SECRET", "VITE_API"]).exits(1).stderr_has("every browser");
    assert_masked(&[
        "mv API_SECRET FOO -n",
        "mv API_SECRET FOO",
        "status",
        "diff",
        "apply",
        "list",
    ]);
    assert_eq!(project.read(SETTINGS), "[vars]\nFOO = { secret = true }\n");
    project.git(["status", "--short"]).stdout_has("?? .git-env.toml");
    assert_masked(&["mv FOO BAR --apply", "log", "log FOO", "blame", "undo", "undo", "log"]);
    assert!(!project.has(SETTINGS));
    assert_eq!(project.read(".env"), "API_SECRET=fig7\nOTHER=kiwi\n");
    project.git_env(["list"]).stdout_has("kiwi");
}

#[test]
fn an_encrypted_layer_is_renamed_or_stops_the_rename() {
    let project = Sandbox::new("DB_PASSWORD=plum-tree-1\nURL=db://${DB_PASSWORD}\n");
    project.git(["config", "user.name", "ada"]);
    project.git_env(["encrypt", "DB_PASSWORD", "--apply"]);
    project.git_env(["mv", "DB_PASSWORD", "PG_PASSWORD"]);
    project.git_env(["apply"]);
    assert_eq!(project.get("URL"), "db://plum-tree-1");
    let encrypted = project.read(".env.encrypted");
    assert!(encrypted.contains("PG_PASSWORD") && !encrypted.contains("plum-tree"));

    let stranger = Sandbox::new("A=1\n");
    stranger.write(".env.encrypted", encrypted);
    stranger.try_git_env(["mv", "A", "B", "--apply"]).exits(1).stderr_has("nothing was renamed");
    assert_eq!(stranger.read(".env"), "A=1\n");
}

#[test]
fn a_package_renames_only_its_own_key() {
    let services = "[services.api]\ndir = \"api\"\ncommand = \"serve $@\"\n\n\
        [services.web]\ndir = \"web\"\ncommand = \"serve $PORT\"\n";
    let settings = format!("[vars]\nPORT = {{ type = \"port\", required = true }}\n\n{services}");
    let files = [
        (".env", "SHARED=1\n"),
        ("api/.env", "PORT=1\n"),
        ("api/main.js", "process.env.PORT\n"),
        ("web/.env", "PORT=2\nAPI=$file:../api/.env:PORT\n"),
        ("web/main.js", "process.env.PORT\n"),
        (SETTINGS, &settings),
    ];
    let project = project_with(&files, "PORT");
    project.git_env(["complete", "--", "mv", "AP"]).stdout_has("API");
    let api = project.at("api");
    api.try_git_env(["mv", "SHARED", "OURS"]).exits(1).stderr_has("SHARED is set in .env");

    let outcome = project.git_env_json(["mv", "-s", "api", "PORT", "API_PORT", "--apply"]);
    assert_eq!(column(&outcome["mentions"], "file"), ["api/main.js"]);
    assert_eq!(project.read("api/.env"), "API_PORT=1\n");
    assert_eq!(project.read("web/.env"), "PORT=2\nAPI=$file:../api/.env:API_PORT\n");
    let rules = "[vars]\nPORT = { type = \"port\", required = true, dirs = [\"web\"] }\n\
        API_PORT = { type = \"port\", required = true, dirs = [\"api\"] }\n\n";
    assert_eq!(project.read(SETTINGS), format!("{rules}{}", services.replace('@', "API_PORT")));
    for package in ["api", "web"] {
        project.at(package).git_env(["run", "--", "true"]);
    }
    project.git_env(["undo"]);
    assert_named(&project, &files, "PORT");

    project.git_env(["mv", "PORT", "HTTP_PORT", "--apply"]);
    for (path, text) in files.iter().filter(|(path, _)| !path.ends_with(".js")) {
        assert_eq!(project.read(path), text.replace('@', "PORT").replace("PORT", "HTTP_PORT"));
    }
}

#[test]
fn a_key_is_renamed_in_one_file_of_any_format() {
    let files = [
        ("app.json", "{ \"db\": { \"@\": { \"n\": 1 } }, \"pool\": \"pool\" }"),
        ("app.yaml", "db:\n  '@': &pool # pool\n    n: 1\npool: *pool\n"),
        ("app.toml", "pool = 1\n[db.@]\nn = 1\n[db.@.more]\nm = 2\n"),
        (".env", "N=$file:app.yaml:db.@.n\n"),
    ];
    let project = project_with(&files, "pool");
    for (file, _) in &files[..3] {
        project.git_env(["mv", "-f", file, "db.pool", "db.limits", "--apply"]);
    }
    assert_named(&project, &files, "limits");
    project.try_git_env(["mv", "-f", "app.json", "pool", "db.pool"]).exits(2);
    project.write("app.yaml", "password: fig7\n");
    project.try_git_env(["mv", "-f", "app.yaml", "password", "word"]).exits(1).stderr_has("secret");

    project.write(".env", "A=1\n");
    project.write(".env.test", "A=2\n");
    project.git_env(["mv", "-f", ".env.test", "A", "B", "--apply"]);
    assert_eq!([".env", ".env.test"].map(|file| project.read(file)), ["A=1\n", "B=2\n"]);
}

#[test]
fn a_replay_keeps_the_values_of_the_other_work_tree() {
    let main = Sandbox::new("OLD=1\n");
    main.commit_all();
    main.git(["worktree", "add", "-q", "../feature"]);
    let feature = main.at("../feature");
    feature.write(".env", "OLD=2\n");
    main.git_env(["mv", "OLD", "NEW", "--apply", "--correlation-id", "task"]);
    feature.git_env(["replay", "--correlation-id", "task", "--apply"]);
    assert_eq!(feature.read(".env"), "NEW=2\n");
}

#[test]
fn a_service_restarts_with_the_renamed_settings() {
    let (project, port) = Sandbox::with_server("MODE=fine\n");
    project.append(".env", format!("CHECKED={port}\n"));
    project.declare_web("uses = [\"CHECK*\"]\nready = { type = \"tcp\", port = \"${CHECKED}\" }");
    project.git_env(["service", "start"]);
    let variables = || ["CHECKED", "PROBED"].map(|name| server_variable(port, name).unwrap());

    project.git_env(["mv", "CHECKED", "PROBED", "--apply"]).stderr_has("restarted web");
    assert_eq!(variables(), ["(unset)".to_owned(), port.to_string()]);
    assert!(project.read(SETTINGS).contains("uses = [\"CHECK*\", \"PROBED\"]"));
    project.git_env(["undo"]).stderr_has("restarted web");
    assert_eq!(variables(), [port.to_string(), "(unset)".to_owned()]);
}

#[test]
fn a_rule_does_not_move_to_a_name_that_is_used_elsewhere() {
    for (other, text) in [("api/.env", "API_KEY=a"), ("deploy/.env", "API_KEY=a\nMAPS_KEY=b")] {
        let project = Sandbox::new("");
        project.write(SETTINGS, "[vars]\nMAPS_KEY = { secret = false }\n");
        project.write("web/.env", "MAPS_KEY=map\n");
        project.write(other, text);
        let refused = || project.at("web").try_git_env(["mv", "MAPS_KEY", "API_KEY"]).exits(1);
        refused().stderr_has(&format!("{other} has API_KEY already"));
        // The rule would now be copied.
        project.write("shop/.env", "MAPS_KEY=map\n");
        refused().stderr_has(&format!("{other} has API_KEY already"));
    }
}

#[test]
fn a_reference_to_a_secret_does_not_get_a_prefix_for_browsers() {
    let project =
        Sandbox::new("DB_PASSWORD=plum-tree-1\nCONN=${DB_PASSWORD}\nHOST=a\nURL=${HOST}\n");
    project.try_git_env(["mv", "CONN", "VITE_CONN"]).exits(1).stderr_has("every browser");
    project.git_env(["mv", "URL", "VITE_URL", "--apply"]);
    project.git_env(["mv", "VITE_URL", "URL"]).stderr_has("the browser cannot read URL");
}

#[test]
fn only_a_rename_may_change_the_names_around_a_tracked_secret() {
    let project = Sandbox::new("");
    project.write(".env.test", "CI=1\nAPI_SECRET=plum-tree$CI\nDB_PASSWORD=plum-tree-1\n");
    project.commit_all();
    for edit in ["s/tree.CI/tree$K7Q2M9X4T8/", "s/DB_PASSWORD/MAIL_PASSWORD/"] {
        let script = format!("sed '{edit}' .env.test | git env write .env.test");
        project.try_sh(&script).exits(1).stderr_has("is a secret, and git tracks");
    }
    project.git_env(["mv", "CI", "BUILD"]);
    project.git_env(["mv", "DB_PASSWORD", "MAIL_PASSWORD"]);
    project.git_env(["apply"]);
    let renamed = "BUILD=1\nAPI_SECRET=plum-tree$BUILD\nMAIL_PASSWORD=plum-tree-1\n";
    assert_eq!(project.read(".env.test"), renamed);
}

#[test]
fn the_files_of_tests_and_deployment_are_only_listed() {
    let others = [
        ("deploy/.env", "OLD=fig7\n"),
        ("examples/a/.env.example", "OLD=\n"),
        ("tests/.env.broken", "OLD='open\n"),
        ("vendor/a/.env.example", "OLD=\n"),
    ];
    let project = project_with(&others, "");
    project.sh("mkdir docker; echo OLD=1 > docker/.env; ln -sf docker/.env .env");
    project.write(SETTINGS, "[vars]\nOLD = { secret = true }\n");
    project.commit_all();
    let outcome = project.git_env_json(["mv", "OLD", "NEW", "--apply"]);
    let mentioned = column(&outcome["mentions"], "file");
    assert!(others.iter().all(|(file, _)| mentioned.contains(&(*file).into())), "{mentioned:?}");
    assert_named(&project, &others, "");
    assert_eq!(project.read("docker/.env"), "NEW=1\n");
    assert_eq!(
        project.read(SETTINGS),
        "[vars]\nNEW = { secret = true }\nOLD = { secret = true }\n"
    );
}

#[test]
fn a_local_value_follows_a_packages_rename_or_is_listed() {
    let files = [
        (SETTINGS, "[vars]\nOWN = { local = \"x_${@}\" }\nBOTH = { local = \"y_${NAME}\" }\n"),
        ("a/.env", "@=a\nOWN=1\nBOTH=1\n"),
        ("b/.env", "NAME=b\nBOTH=1\n"),
    ];
    let project = project_with(&files, "NAME");
    project.at("a").git_env(["mv", "NAME", "TITLE", "--apply"]).stdout_has(".git-env.toml:3");
    assert_named(&project, &files, "TITLE");
}
