//! Which values git env gives to an app that loads its own files, and what it says about the others.

use serde_json::{Value, json};

use super::javascript::{add_express, add_vite, node_project};
use super::story::{App, start_by_hand};
use crate::sandbox::{ManualServer, Sandbox, column, server_variable, wait_until};

/// The fields `value` and `differs` that `service inspect` shows for the variable `name`.
fn inspect(project: &Sandbox, name: &str) -> [Value; 2] {
    let inspection = project.git_env_json(["service", "inspect", "project", name]);
    ["value", "differs"].map(|field| inspection["services"][0]["variables"][0][field].clone())
}

fn is_stale(project: &Sandbox) -> bool {
    column(&project.git_env_json(["status"])["services"], "stale") == [json!(true)]
}

#[test]
#[ignore = "needs npm, Express and dotenv"]
fn a_value_is_given_only_while_the_loader_cannot_load_it() {
    let (project, app) = (node_project(), App::new("", ""));
    add_express(&project, app);
    app.write_config(&project);
    let _server = start_by_hand(&project, "npm run dev", &[app]);
    let is_given = |name| !inspect(&project, name)[0].is_null();
    assert!(!project.git_env(["status"]).stderr.contains("does not read"));

    let unread = "dotenv does not read .env.staging";
    project.git_env(["use", "staging"]).stderr_has(unread).stderr_has("service restart project");
    project.git_env(["status"]).stderr_has(unread).stdout_has("uses old values");
    let explained = project.git_env(["explain", "DB_NAME"]).stderr_has(unread);
    assert!(!explained.stdout.contains("reads it"), "{explained}");
    let explained = project.git_env(["explain", "LICENSE"]).stdout_has("as dotenv reads it");
    assert!(!explained.stderr.contains(unread), "{explained}");
    assert_eq!(inspect(&project, "DB_NAME"), [json!(null), json!(true)]);
    project.git_env(["use", "development"]);
    assert!(!is_stale(&project));

    project.git_env(["encrypt", "LICENSE", "--restart", "--yes"]).stderr_has("restarted project");
    assert_eq!(app.values().unwrap(), "shop_dev|plum-tree-1");
    assert_eq!(["DB_NAME", "LICENSE"].map(is_given), [false, true]);
    assert!(!project.git_env(["use", "staging"]).stderr.contains(unread));
    assert!(is_given("DB_NAME"));
    project.git_env(["use", "development"]);
    project.git_env(["decrypt", "LICENSE", "--apply"]).stderr_has("restarted project");
    assert_eq!(["DB_NAME", "LICENSE"].map(is_given), [false, false]);

    project.git_env(["encrypt", "LICENSE", "--apply", "--no-restart"]);
    assert!(is_stale(&project));
    project.git_env(["service", "restart", "--stale"]);
    assert_eq!(
        (app.values().unwrap().as_str(), is_stale(&project)),
        ("shop_dev|plum-tree-1", false)
    );

    // A rollback takes the given value away again.
    project.write("crash.js", "process.exit(1)");
    project.append(".env.staging", "NODE_OPTIONS=--require=./crash.js\n");
    project.try_git_env(["use", "staging"]).exits(1).stderr_has("running on the old values");
    assert_eq!(
        (app.values().unwrap().as_str(), is_given("DB_NAME")),
        ("shop_dev|plum-tree-1", false)
    );
    project
        .try_git_env(["unset", "DB_NAME", "--temporary"])
        .exits(1)
        .stderr_has("DB_NAME must be unset, but dotenv would load a value from .env");
}

#[test]
#[ignore = "needs npm and Vite"]
fn the_mode_comes_from_the_command_line_and_references_reach_into_a_parent_directory() {
    let (project, app) = (node_project(), App::new("web", "VITE_"));
    add_vite(&project, app, "--mode staging");
    app.write_config(&project);
    let web = project.at("web");
    web.git_env(["use", "staging"]);
    let _server = start_by_hand(&web, "npm run dev", &[app]);
    assert!(!project.git_env(["status"]).stderr.contains("does not read") && !is_stale(&project));

    project.write(".env", "TREE=pear\n");
    web.write(".env", "VITE_DB_NAME=shop_dev\nVITE_LICENSE=${TREE}-tree-1\n");
    project.git_env(["status"]).stderr_has("Vite does not read .env;");
    web.git_env(["use", "development", "--restart", "--yes"]);
    assert_eq!(app.values().unwrap(), "shop_dev|pear-tree-1");
}

#[test]
fn a_service_without_injection_is_given_what_its_loader_would_not_load() {
    let (project, port) = Sandbox::with_server("A=1\nB=1\nFROM_FILE=$file:note.txt\n");
    project.write("note.txt", "text");
    project.write(".env.staging", "B=2\n");
    project.write("requirements.txt", "python-dotenv\n");
    project.write("settings.py", "load_dotenv()\n");
    let service = format!(
        "[services.web]\ncommand = \"PORT={port} python3 server.py\"\ninject = false\nready = {{ type = \"tcp\", port = {port} }}\n"
    );
    project.write(".git-env.toml", service);
    // This server loads no file, so it has only the given values.
    let given = || ["A", "B", "FROM_FILE"].map(|name| server_variable(port, name).unwrap());
    project.git_env(["service", "start"]);
    assert_eq!(given(), ["(unset)", "(unset)", "text"]);
    assert!(!project.git_env(["use", "staging"]).stderr.contains("does not read"));
    assert_eq!(given(), ["(unset)", "2", "text"]);

    project.remove("settings.py");
    assert!(is_stale(&project));
    project.git_env(["service", "restart"]);
    assert_eq!(given(), ["1", "2", "text"]);
}

#[test]
fn a_server_with_an_unknown_loader_is_restarted_when_a_key_is_encrypted() {
    let (project, port) = Sandbox::with_server("LICENSE=plum-tree-1\n");
    project.remove(".git-env.toml");
    let _server =
        ManualServer::start(&project, &format!("PORT={port} exec python3 server.py"), port);
    project.git_env(["encrypt", "LICENSE", "--restart", "--yes"]);
    assert_eq!(server_variable(port, "LICENSE").unwrap(), "plum-tree-1");
}

#[test]
fn a_command_that_clears_the_environment_is_not_restarted() {
    let (project, port) = Sandbox::with_server("A=1\n");
    project.remove(".git-env.toml");
    project.write(
        "Makefile",
        format!("dev:\n\tenv -i PATH=\"$$PATH\" PORT={port} python3 server.py\n"),
    );
    let mut make = ManualServer::start(&project, "exec make", port);
    project
        .try_git_env(["set", "A=2", "--restart", "--yes"])
        .exits(1)
        .stderr_has("its command clears the environment, so the app would not get A");
    assert!(make.is_running());
}

#[test]
#[ignore = "needs npm, Express and dotenv"]
fn code_that_overrides_the_environment_is_refused_before_anything_stops() {
    for is_declared in [false, true] {
        let (project, app) = (node_project(), App::new("", ""));
        add_express(&project, app);
        app.write_config(&project);
        let code = project.read("server.js");
        project
            .write("server.js", format!("require('dotenv').config({{override: true}});\n{code}"));
        let _server = if is_declared {
            let ready = format!("ready = {{ type = \"tcp\", port = \"{}\" }}", app.port);
            let service = format!("[services.project]\ncommand = \"npm run dev\"\n{ready}\n");
            project.write(".git-env.toml", service);
            project.git_env(["service", "start"]);
            None
        } else {
            Some(start_by_hand(&project, "npm run dev", &[app]))
        };
        project.git_env(["set", "DB_NAME=shop_new", "--restart", "--yes"]);
        let pid = || project.git_env_json(["status"])["services"][0]["pid"].clone();
        let pid_before = pid();

        let refused = project.try_git_env(["use", "staging", "--restart", "--yes"]).exits(1);
        refused
            .stderr_has("server.js loads .env over the environment, which would replace DB_NAME");
        assert_eq!((pid(), app.values().unwrap().as_str()), (pid_before, "shop_new|plum-tree-1"));

        project.write("server.js", code);
        project.git_env(["service", "restart"]);
        assert_eq!(app.values().unwrap(), "shop_staging|plum-tree-1");
    }
}

#[test]
#[ignore = "needs npm, Express and dotenv"]
fn a_file_that_the_code_or_the_command_names_is_not_given() {
    let code = "require('dotenv').config({path: '../.env'});\n";
    for (code, script) in [(code, "node server.js"), ("", "node --env-file=../.env server.js")] {
        let (project, app) = (node_project(), App::new("api", ""));
        add_express(&project, app);
        App { dir: "", ..app }.write_config(&project);
        project.write("api/server.js", code.to_owned() + &project.read("api/server.js"));
        let _server = start_by_hand(&project, &format!("cd api && {script}"), &[app]);
        assert!(!is_stale(&project));

        project.git_env(["set", "DB_NAME=shop_new", "--restart", "--yes"]);
        assert_eq!(app.values().unwrap(), "shop_new|plum-tree-1");
        let inspection = project.git_env_json(["service", "inspect", "api", "DB_NAME"]);
        assert_eq!(inspection["services"][0]["variables"][0]["value"], json!(null));
    }
}

#[test]
#[ignore = "needs npm, Express, dotenv and turbo"]
fn a_declared_turbo_is_not_started_without_a_value_that_only_git_env_has() {
    let project = node_project();
    project.write("turbo.json", r#"{"tasks": {"dev": {"passThroughEnv": ["PASSED"]}}}"#);
    project.write(".git-env.toml", "[services.all]\ncommand = \"turbo dev\"\n");
    project.write(".env", "PLAIN=1\n");
    project.write(".env.staging", "PASSED=1\nVITE_URL=1\nHIDDEN=1\n");
    let refused = project.try_git_env(["-e", "staging", "service", "start"]).exits(1);
    refused.stderr_has("turbo does not pass HIDDEN to");
}

#[test]
#[ignore = "needs npm, Express and dotenv"]
fn an_app_whose_file_cannot_be_known_is_given_every_value() {
    let (project, app) = (node_project(), App::new("", ""));
    add_express(&project, app);
    app.write_config(&project);
    project.write("conf/app.env", project.read(".env"));
    let computed = "{path: ['conf', 'app.env'].map(String).join('/'), quiet";
    project.write("server.js", project.read("server.js").replace("{quiet", computed));
    let _server = start_by_hand(&project, "npm run dev", &[app]);
    assert!(!is_stale(&project));
    project.git_env(["set", "DB_NAME=shop_new", "--restart", "--yes"]);
    assert_eq!(app.values().unwrap(), "shop_new|plum-tree-1");
}

#[test]
#[ignore = "needs npm, Express and dotenv"]
fn only_a_change_to_a_value_that_the_script_sets_is_refused() {
    let (project, app) = (node_project(), App::new("", ""));
    add_express(&project, app);
    app.write_config(&project);
    let manifest = project.read("package.json");
    project.write("package.json", manifest.replace("node server", "DB_NAME=fixed node server"));
    let _server = start_by_hand(&project, "npm run dev", &[app]);
    project.git_env(["set", "LICENSE=plum-tree-2", "--restart", "--yes"]);
    assert_eq!(app.values().unwrap(), "fixed|plum-tree-2");

    project
        .try_git_env(["set", "DB_NAME=new", "--apply"])
        .exits(1)
        .stderr_has("sets DB_NAME by itself");
    project.write("package.json", manifest);
    project.git_env(["service", "restart"]);
    assert_eq!(app.values().unwrap(), "new|plum-tree-2");
}

#[test]
#[ignore = "needs npm and Vite"]
fn a_command_may_ask_for_the_files_of_another_mode() {
    let (project, app) = (node_project(), App::new("", "VITE_"));
    add_vite(&project, app, "--mode production");
    app.write_config(&project);
    project.write(".env.production", "VITE_ONLY_THERE=1\n");
    let ready = format!("ready = {{ type = \"tcp\", port = \"{}\" }}", app.port);
    project.write(".git-env.toml", format!("[services.web]\ncommand = \"npm run dev\"\n{ready}"));
    project.git_env(["service", "start"]);
    assert_eq!(app.values().unwrap(), "shop_dev|plum-tree-1");
}

#[test]
#[ignore = "needs npm, concurrently, Express and Vite"]
fn an_app_that_a_task_runner_in_one_package_loses_rolls_the_change_back() {
    let (project, api, web) = (node_project(), App::new("", ""), App::new("", "VITE_"));
    add_express(&project, api);
    add_vite(&project, web, "");
    project.write(".env", "DB_NAME=a\nLICENSE=b\nVITE_DB_NAME=c\nVITE_LICENSE=d\n");
    // Like a watcher that git env does not know, the process stays alive without its server.
    let hangs = "if (process.env.BROKEN) { setInterval(() => {}, 1000); return }\nconst page";
    project.write("server.js", project.read("server.js").replace("const page", hangs));
    let command = "concurrently 'node server.js' 'npm run dev'";
    // The check asks only the other app.
    let ready = format!("{{ type = \"tcp\", port = {}, timeout = \"12s\" }}", web.port);
    let service = format!("[services.all]\ncommand = \"{command}\"\nready = {ready}\n");
    project.write(".git-env.toml", service);
    project.git_env(["service", "start"]);
    wait_until("both apps answer", || api.values().is_some() && web.values().is_some());

    let failed = project.try_git_env(["set", "BROKEN=1", "--apply"]);
    failed.exits(1).stderr_has(&format!("did not listen on port {}", api.port));
    assert_eq!(api.values().unwrap(), "a|b");
}

#[test]
#[ignore = "needs npm, Express and dotenv"]
fn an_app_that_the_shell_has_pointed_at_another_file_is_given_the_values() {
    let (project, app) = (node_project(), App::new("", ""));
    add_express(&project, app);
    app.write_config(&project);
    project.write("other.env", "DB_NAME=other\nLICENSE=other\n");
    project
        .write("server.js", "require('dotenv/config');\n".to_owned() + &project.read("server.js"));
    let _server = start_by_hand(&project, "DOTENV_CONFIG_PATH=other.env node server.js", &[app]);
    project.git_env(["set", "DB_NAME=shop_new", "--restart", "--yes"]);
    assert_eq!(app.values().unwrap(), "shop_new|plum-tree-1");
}
