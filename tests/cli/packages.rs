//! Commands that run above the packages of a monorepo: they show every package, and act on the
//! package that has the key.

use serde_json::json;

use crate::sandbox::{McpClient, Sandbox, Terminal, column, free_port, server_variable};
use crate::tui::Screen;

const API: &str = "PORT=3000\nDB_PASSWORD=plum-tree-1\nDB_URL=postgres://a:${DB_PASSWORD}@db/a\n";
const WEB: &str = "PORT=5173\nTITLE=Shop\n";

/// A pnpm workspace with no root layer. Only `apps/api` has a service.
fn workspace() -> Sandbox {
    let project = Sandbox::new("");
    project.remove(".env");
    project.write("package.json", r#"{"private": true, "scripts": {"dev": "turbo run dev"}}"#);
    project.write("pnpm-workspace.yaml", "packages:\n  - apps/*\n");
    project.write(".git-env.toml", "[services.api]\ndir = \"apps/api\"\ncommand = \"true\"\n");
    project.write("apps/api/.env", API);
    project.write("apps/web/.env", WEB);
    project
}

#[test]
fn list_and_status_show_each_package_once() {
    let project = workspace();
    project.write(".env", "REGION=eu\nTITLE=Root\n");
    project.write("apps/docs/.env", "SITE=1\n");
    for not_a_package in ["apps/api/tests/fixtures", "examples/basic", "docs"] {
        project.write(&format!("{not_a_package}/.env"), "TITLE=no\nFAKE=1\n");
    }
    project.sh("mkdir apps/linked && ln -s ../../.env apps/linked/.env");
    insta::assert_snapshot!(project.git_env(["list"]).stdout, @r"
    .env  REGION=eu
    .env  TITLE=Root

    apps/api (service api):
      apps/api/.env  DB_PASSWORD=***redacted***
      apps/api/.env  DB_URL=postgres://a:***redacted***@db/a
      apps/api/.env  PORT=3000

    apps/docs:
      apps/docs/.env  SITE=1

    apps/web:
      apps/web/.env  PORT=5173
      apps/web/.env  TITLE=Shop
    ");
    // A program that reads `variables` still gets the root's values, and each name once.
    let listing = project.git_env_json(["list"]);
    assert_eq!(column(&listing["variables"], "value"), ["eu", "Root"]);
    assert_eq!(
        column(&listing["packages"], "dir"),
        ["apps/api", "apps/docs", "apps/linked", "apps/web"]
    );
    assert_eq!(listing["packages"][3]["variables"][1]["overrides"], json!([".env"]));
    project
        .git_env(["status"])
        .stdout_has("Environment development: .env, and 4 packages")
        .stdout_has("apps/api (service api)  3 variables              .env")
        .stdout_has("apps/linked             no variables of its own");
    project.sh("cd apps && git env list title").stdout_has("apps/web/.env  TITLE=Shop");
    assert!(!project.git_env(["list", "-s", "api"]).stdout.contains("apps/web"));
    project.try_git_env(["get", "FAKE"]).exits(1).stderr_has("FAKE is not set");
    project.git_env(["blame", "TITLE"]).stdout_has("apps/web/.env");
}

#[test]
fn a_broken_package_is_named_and_hides_no_other() {
    let project = workspace();
    project.write("apps/admin/.env", "TITLE=\"open\nTOKEN=plum-tree-9\n");
    let list = project.git_env(["list"]).stdout_has("TITLE=Shop").stderr_has("apps/admin/.env:1");
    assert!(!list.both_streams().contains("plum"));
    assert_eq!(project.git_env_json(["list"])["packages"][0]["problem"]["kind"], "syntax");
    project.git_env(["status"]).stdout_has("cannot be read");
    project.git_env(["set", "DB_PASSWORD=plum-tree-2", "--apply"]).stderr_has("apps/admin/.env:1");
    // The broken file seems to have this key too, so no package is guessed.
    project.try_git_env(["set", "TITLE=x"]).exits(1).stderr_has("apps/admin, apps/web");
}

#[test]
fn each_key_is_read_and_changed_in_its_package() {
    let project = workspace();
    let get = project.git_env(["get", "TITLE"]).stderr_has("the package apps/web");
    assert_eq!(get.stdout, "Shop\n");
    project.git_env(["explain", "DB_URL"]).stdout_has("from apps/api/.env:3");
    project.try_git_env(["get", "NOBODY"]).exits(1).stderr_has("NOBODY is not set");

    project.sh("echo plum-tree-2 | git env set TITLE=Store DB_PASSWORD --apply");
    assert_eq!(project.read("apps/web/.env"), WEB.replace("Shop", "Store"));
    assert_eq!(project.read("apps/api/.env"), API.replace("tree-1", "tree-2"));
    project.git_env(["log", "TITLE"]).stdout_has("apps/web/.env");
    project.git_env(["undo"]);
    assert_eq!([project.read("apps/api/.env"), project.read("apps/web/.env")], [API, WEB]);

    project.git_env(["snapshot", "create", "start"]);
    project.git_env(["unset", "TITLE", "DB_URL", "--apply"]);
    project.git_env(["restore", "start", "--key", "TITLE"]);
    assert_eq!(project.read("apps/web/.env"), WEB);
    assert!(!project.read("apps/api/.env").contains("DB_URL"));

    project.git_env(["set", "-e", "staging", "TITLE=Test", "--apply"]);
    assert_eq!(project.read("apps/web/.env.staging"), "TITLE=Test\n");
    project.git_env(["set", "--temporary", "--template", "TITLE=on ${PORT}"]);
    assert_eq!(project.get("TITLE"), "on 5173");
    // A key that is only staged has a package too.
    project.git_env(["set", "-s", "api", "FRESH=1"]);
    project.git_env(["set", "FRESH=2"]).stdout_has("apps/api/.env");
    assert!(!project.has(".env") && !project.has(".env.staging"));
}

#[test]
fn a_key_in_several_packages_or_in_none_is_refused_with_commands_that_work() {
    let project = workspace();
    for (arguments, command) in
        [(["get", "PORT"], "get"), (["unset", "PORT"], "unset"), (["set", "PORT=1"], "set")]
    {
        project.try_git_env(arguments).exits(1).stderr_has(&format!(
            "`git env {command} -s api PORT` or `git env {command} -s apps/web PORT`"
        ));
    }
    assert_eq!(project.git_env(["get", "-s", "apps/web", "PORT"]).stdout, "5173\n");
    project.sh("cd apps && git env get -s ./web PORT").stdout_has("5173");
    project.try_git_env(["get", "-s", "apps/nothing", "PORT"]).exits(2);
    let refused = project
        .try_git_env(["set", "TITLE=Store", "NEW_TOKEN=plum-tree-5", "-e", "staging", "--apply"])
        .exits(1)
        .stderr_has("`git env set -s apps/web NEW_TOKEN -e staging`");
    assert!(!refused.both_streams().contains("plum") && !project.has("apps/web/.env.staging"));

    // `--everywhere` needs no choice if every package ends up the same.
    project.try_git_env(["set", "PORT=1", "--everywhere"]).exits(1);
    project.git_env(["set", "-s", "apps/web", "PORT=3000", "--apply"]);
    project.git_env(["set", "PORT=1", "--everywhere", "--apply"]);
    assert!(project.read("apps/api/.env").starts_with("PORT=1\n"));
    assert!(project.read("apps/web/.env").starts_with("PORT=1\n"));
    project.git_env(["set", "--temporary", "PORT=2"]).stderr_has("PORT in apps/api, apps/web");

    assert!(!project.has(".env"));
    project.git_env(["set", "-f", ".env", "TITLE=Root", "--apply"]);
    project
        .git_env(["set", "TITLE=Top", "NEW=1", "--apply"])
        .stderr_has("also set in apps/web/.env");
    assert_eq!(project.read(".env"), "TITLE=Top\nNEW=1\n");
}

#[test]
fn a_key_of_a_template_goes_to_that_package_and_not_to_the_root_file() {
    let project = workspace();
    project.write(".env", "REGION=eu\n");
    project.write("apps/worker/package.json", "{}");
    project.write("apps/worker/.env.example", "QUEUE=\n");
    project.try_git_env(["get", "QUEUE"]).exits(1).stderr_has("QUEUE is not set");
    project.git_env(["set", "QUEUE=mail", "--apply"]).stderr_has("the package apps/worker");
    assert_eq!(project.read("apps/worker/.env"), "QUEUE=mail\n");
    assert_eq!(project.read(".env"), "REGION=eu\n");
}

#[test]
fn a_key_of_the_shared_template_does_not_go_to_a_file_for_deployment() {
    let project = Sandbox::new("");
    project.write(".env.example", "BASE_URL=\n");
    project.write("docker/.env", "BASE_URL=https://shop.example\n");
    project.sh("rm .env && mkdir backend && ln -s ../.env backend/.env && git add -f backend");
    project.git_env(["set", "BASE_URL=http://localhost", "--apply"]).stderr_has("docker/.env");
    assert_eq!(project.read("backend/.env"), "BASE_URL=http://localhost\n");
    assert_eq!(project.read("docker/.env"), "BASE_URL=https://shop.example\n");
}

#[test]
fn an_app_at_the_root_keeps_its_keys() {
    let project = Sandbox::new("PORT=1\n");
    project.write("package.json", r#"{"name": "shop"}"#);
    project.write(".env.example", "LISTED=\n");
    let others = ["deploy/.env", "deploy/production/.env", "docker/.env", "config/.env"];
    others.iter().for_each(|file| project.write(file, "DB_HOST=far\n"));
    project.write("docker/.env.example", "QUEUE=\n");
    project.write("worker/package.json", "{}");
    project.write("worker/.env", "LISTED=worker\nOWN=1\n");
    for key in ["DB_HOST", "LISTED"] {
        project.try_git_env(["get", key]).exits(1).stderr_has("is not set");
        project.try_git_env(["unset", key, "--apply"]);
    }
    let set = project.git_env(["set", "LISTED=root", "QUEUE=mail", "--apply"]);
    assert!(!set.both_streams().contains("using the package"));
    McpClient::start(&project, "").ok("env_set", json!({"name": "DB_HOST", "value": "near"}));
    project.git_env(["set", "OWN=2", "--apply"]);
    assert_eq!(project.read(".env"), "PORT=1\nLISTED=root\nQUEUE=mail\nDB_HOST=near\n");
    assert_eq!(project.read("worker/.env"), "LISTED=worker\nOWN=2\n");
    assert_eq!(others.map(|file| project.read(file)), ["DB_HOST=far\n"; 4]);
}

#[test]
fn a_deployment_directory_is_used_only_if_the_user_chooses_it() {
    let project = workspace();
    project.write("deploy/.env", "TITLE=Live\nREGION=eu\n");
    assert_eq!(project.get("TITLE"), "Shop");
    for arguments in [["get", "REGION"], ["unset", "REGION"], ["set", "REGION=us"]] {
        project.try_git_env(arguments).exits(1).stderr_has("-s ./deploy REGION");
    }
    project.git_env(["set", "-s", "./deploy", "REGION=us", "TITLE=New", "--apply"]);
    assert_eq!(project.read("deploy/.env"), "TITLE=New\nREGION=us\n");
}

#[test]
fn a_new_key_goes_to_the_root_only_if_an_app_is_there() {
    let loads_root_file = "require('dotenv').config({ path: '../.env' })";
    let roots: [(&[(&str, &str)], bool); 9] = [
        (&[], false),
        (&[("package.json", r#"{"workspaces": ["site"]}"#)], false),
        (&[("Cargo.toml", "[workspace]\n")], false),
        (&[("build.gradle.kts", ""), ("settings.gradle", "include 'site'")], false),
        (&[("package.json", r#"{"name": "shop"}"#)], true),
        (&[("package.json", r#"{"workspaces": ["site"]}"#), ("src/main.js", "")], true),
        (&[(".env.example", "A=\n")], true),
        (&[(".git-env.toml", "[services.web]\ncommand = \"true\"\n")], true),
        (&[("site/index.js", loads_root_file)], true),
    ];
    for (files, is_app) in roots {
        let project = Sandbox::new("");
        project.remove(".env");
        project.write("site/package.json", "{}");
        files.iter().for_each(|(path, text)| project.write(path, text));
        let set = project.try_git_env(["set", "NEW=1", "--apply"]);
        assert_eq!(project.has(".env"), is_app, "{files:?}");
        if !is_app {
            set.exits(1).stderr_has("`git env set -s ./site NEW`");
            project.git_env(["set", "-s", "./site", "NEW=1", "--apply"]);
            assert_eq!(project.read("site/.env"), "NEW=1\n");
        }
    }
}

#[test]
fn only_the_service_of_the_keys_package_restarts() {
    let project = workspace();
    project.write("server.py", include_str!("../data/server.py"));
    let ports = [free_port(), free_port()];
    let mut settings = String::new();
    for (name, port) in ["api", "web"].into_iter().zip(ports) {
        project.write(&format!("apps/{name}/.env"), format!("PORT={port}\n{name}_level=1\n"));
        settings += &format!(
            "[services.{name}]\ndir = \"apps/{name}\"\ncommand = \"python3 ../../server.py\"\n\
             ready = {{ type = \"tcp\", port = \"${{PORT}}\" }}\n"
        );
    }
    project.write(".git-env.toml", settings);
    project.git_env(["service", "start"]);
    let outcome = project.git_env_json(["set", "web_level=2", "--apply"]);
    assert_eq!(column(&outcome["restarts"], "service"), ["web"]);
    assert_eq!(server_variable(ports[1], "web_level").as_deref(), Some("2"));
}

#[test]
fn an_agent_follows_the_same_rules() {
    let project = workspace();
    let mut agent = McpClient::start(&project, "");
    let listing = agent.ok("env_list", json!({}));
    assert_eq!(column(&listing["packages"], "dir"), ["apps/api", "apps/web"]);
    assert!(!listing.to_string().contains("plum"));
    assert_eq!(agent.ok("env_get", json!({"name": "TITLE"}))["value"], "Shop");
    for (tool, arguments) in
        [("env_get", json!({"name": "PORT"})), ("env_set", json!({"name": "NEW", "value": 1}))]
    {
        agent.call(tool, arguments).exits(1).stdout_has("`service` argument: api, apps/web");
    }
    agent.ok("env_set", json!({"name": "TITLE", "value": "Store"}));
    agent.ok("env_set", json!({"name": "PORT", "value": 1, "service": "apps/web"}));
    assert_eq!(project.read("apps/web/.env"), "PORT=1\nTITLE=Store\n");
    assert!(!project.has(".env"));
}

#[test]
#[ignore = "needs tmux"]
fn a_terminal_asks_for_the_package() {
    let project = workspace();
    let terminal = Terminal::open(&project);
    terminal.enter("git env set PORT=1 --apply", "Which package?");
    terminal.enter("", "choose a package");
    terminal.enter("git env set PORT=2 --apply", "2  apps/web");
    terminal.enter("2", "applied 1 change");
    assert_eq!(project.read("apps/web/.env"), "PORT=2\nTITLE=Shop\n");
    assert_eq!(project.read("apps/api/.env"), API);
}

#[test]
#[ignore = "needs tmux"]
fn the_terminal_ui_acts_on_the_package_of_the_row() {
    let project = workspace();
    project.write("apps/api/.env", "PORT=3000\nTOKEN=plum-tree-1\n");
    project.write("apps/web/.env", "PORT=5173\nTOKEN=plum-tree-2\n");
    let screen = Screen::open(&project, "");
    assert!(!screen.wait_for("4 variables").contains("plum"));
    screen.press(&["Down", "Down"], "PORT in apps/web");
    screen.press(&["e", "0", "Enter"], "staged for apps/web/.env: 51730");
    screen.press(&["Down"], "TOKEN in apps/web");
    assert!(!screen.press(&["m"], "revealed: plum-tree-2").contains("plum-tree-1"));
    screen.press(&["d"], "Changes (2)");
    screen.press(&["a"], "Name of the new variable in apps/web");
    screen.press(&["ADDED=1", "Enter"], "Changes (3)");
    screen.press(&["2", "a"], "applied 3 changes");
    assert_eq!(project.read("apps/web/.env"), "PORT=51730\nADDED=1\n");
    assert_eq!(project.read("apps/api/.env"), "PORT=3000\nTOKEN=plum-tree-1\n");
}
