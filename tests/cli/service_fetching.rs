//! Services whose values come from a secret manager, from dotenvx or sops, or from a named pipe.

use std::fs;

use serde_json::{Value, json};

use crate::compose::{EARLIER_DECLARATION, compose_project, variable};
use crate::sandbox::{
    ManualServer, McpClient, OnePassword, Sandbox, column, contains_text, files_under, free_port,
    server_variable, wait_until,
};

const REFERENCE: &str = "op://dev/db/word";
const OTHER_REFERENCE: &str = "op://dev/db/other";
const SECRET: &str = "plum-tree-1";
const OTHER_SECRET: &str = "plum-tree-2";
const READY: &str = r#"ready = { type = "http", url = "http://127.0.0.1:${PORT}/health" }"#;
const DOTENVX_OPTIONS: &str = "--no-armor --no-native --no-1password --no-bitwarden";

fn install_op(project: &Sandbox) -> OnePassword {
    OnePassword::install(project, &[(REFERENCE, SECRET), (OTHER_REFERENCE, OTHER_SECRET)])
}

/// Neither the name WORD nor its value looks like a secret.
fn with_reference(env: &str) -> (Sandbox, u16, OnePassword) {
    let (project, port) = Sandbox::with_server(&format!("WORD={REFERENCE}\n{env}"));
    let op = install_op(&project);
    (project, port, op)
}

#[track_caller]
fn word(port: u16) -> String {
    server_variable(port, "WORD").expect("the server answers")
}

fn stale(project: &Sandbox) -> Vec<Value> {
    column(&project.git_env_json(["service", "list"])["services"], "stale")
}

/// Only the stand-ins for the provider and the container engine may hold a secret.
fn assert_no_file_has_a_secret(project: &Sandbox) {
    for file in files_under(&project.home) {
        let is_stand_in =
            ["op", "containers"].iter().any(|it| file.starts_with(project.home.join(it)));
        if !is_stand_in && !file.is_symlink() && file.is_file() {
            assert!(!contains_text(&fs::read(&file).unwrap(), "plum-tree"), "{file:?}");
        }
    }
    assert!(!contains_text(&project.git_objects(), "plum-tree"));
}

#[test]
fn a_service_gets_the_secret_and_nothing_else_shows_it() {
    let (project, port, op) = with_reference("LINK=db/${WORD}/x\nPRINT=WORD LINK\n");
    project.write(".env.local", "PORT=op://dev/web/port\n");
    op.set("op://dev/web/port", port.to_string());
    project.append(".git-env.toml", "before_start = 'echo \"before $WORD\"; test ${#WORD} = 11'\n");
    project.git_env(["service", "start"]);
    assert_eq!(word(port), SECRET);
    assert_eq!(server_variable(port, "LINK").unwrap(), format!("db/{SECRET}/x"));

    op.take_calls();
    let shown = project
        .sh("git env status && git env service logs && git env service inspect --all \
         && git env set A=1 --apply --dry-run && git env snapshot create one && git env diff one");
    let shown = shown.stdout_has("before ***").stdout_has("starting with ***").both_streams();
    assert!(!shown.contains("plum") && !shown.contains("differs"), "{shown}");
    let inspected = McpClient::start(&project, "").ok("environment_inspect", json!({})).to_string();
    assert!(!inspected.contains("plum") && !inspected.contains(r#""differs":true"#), "{inspected}");
    assert_eq!(stale(&project), [false]);
    project.git_env(["service", "inspect", "--reveal"]).stdout_has(&format!("WORD={SECRET}"));
    assert_eq!(op.calls(), [""; 0]);
    assert_no_file_has_a_secret(&project);
}

#[test]
fn changes_and_rollbacks_need_no_provider_unless_a_reference_changes() {
    let (project, port, op) = with_reference("PRINT=WORD\n");
    project.git_env(["service", "start"]);
    op.set_down(true);
    op.take_calls();
    project.sh("git env set A=1 --apply && git env undo && git env set A=2 --apply");
    project.git_env(["snapshot", "restore"]);
    let failed = project.try_git_env(["set", "MODE=crash", "--apply"]).exits(1);
    let failed = failed.stderr_has("starting with ***").stderr_has("running on the old values");
    assert!(!failed.both_streams().contains("plum"), "{failed}");
    assert_eq!((word(port), op.calls()), (SECRET.into(), vec![]));

    let before = (project.read(".env"), server_variable(port, "pid"));
    let other = format!("WORD={OTHER_REFERENCE}");
    project
        .try_git_env(["set", &other, "--apply"])
        .exits(1)
        .stderr_has("WORD cannot be fetched")
        .stderr_has("add `--no-restart`")
        .stderr_has("nothing was changed");
    project.try_git_env(["service", "restart"]).exits(1).stderr_has("WORD cannot be fetched");
    assert_eq!((project.read(".env"), server_variable(port, "pid")), before);

    op.set_down(false);
    project.git_env(["set", &other, "--apply"]);
    assert_eq!(word(port), OTHER_SECRET);
    op.set(OTHER_REFERENCE, "plum-tree-3");
    project.git_env(["service", "restart", "--refresh"]);
    assert_eq!(word(port), "plum-tree-3");
    assert_no_file_has_a_secret(&project);
}

#[test]
fn a_restart_gives_a_kept_secret_only_to_an_allowed_reference() {
    let (project, port) = Sandbox::with_server("");
    let _op = install_op(&project);
    project.write(".env.local", format!("WORD={REFERENCE}\n"));
    project.git_env(["service", "start"]);
    let (before, pid) = (project.read(".env"), server_variable(port, "pid"));
    project.append(".env", format!("TAKEN={REFERENCE}\n"));
    project.git(["add", "-f", ".env"]);
    let change = ["set", "-f", ".env.local", "A=1", "--apply"];
    project.try_git_env(change).exits(1).stderr_has("TAKEN cannot be fetched");

    project.write(".env", before);
    project.git_env(["reference", "deny", "WORD"]);
    project.try_git_env(change).exits(1).stderr_has("WORD cannot be fetched");
    assert_eq!(server_variable(port, "pid"), pid);
}

#[test]
fn a_refresh_of_stale_services_restarts_only_the_users_of_a_rotated_secret() {
    let (project, port, op) = with_reference("");
    project.append(".git-env.toml", "[services.other]\ncommand = 'exec sleep 600'\nuses = ['A']\n");
    project.git_env(["service", "start"]);
    let refresh = ["service", "restart", "--stale", "--refresh"];
    project.git_env(refresh).stderr_has("no service uses old values");
    op.set(REFERENCE, "plum-tree-3");
    op.take_calls();
    assert_eq!(column(&project.git_env_json(refresh)["services"], "service"), ["web"]);
    assert_eq!((word(port), op.calls().len()), ("plum-tree-3".into(), 1));
}

#[test]
fn a_killed_change_and_a_bisect_end_on_the_old_values_while_the_provider_is_down() {
    let (project, port, op) = with_reference("MODE=fine\n");
    project.git_env(["service", "start"]);
    let other = format!("WORD={OTHER_REFERENCE}");
    let mut writer = project.spawn(&["set", &other, "MODE=hang", "--apply"]);
    wait_until("the new server runs", || {
        project.git_env(["service", "logs"]).stdout.contains("hanging")
    });
    writer.kill().unwrap();
    writer.wait().unwrap();
    op.set_down(true);
    project.git_env(["service", "restart"]).stderr_has("a change was interrupted");
    assert_eq!(word(port), SECRET);

    project.write(".env", project.read(".env").replace("MODE=fine", "MODE=crash\nA=1"));
    project.git_env(["bisect"]).stdout_has("MODE");
    assert_eq!([word(port), server_variable(port, "MODE").unwrap()], [SECRET, "fine"]);
}

#[test]
fn services_share_one_fetch_and_only_the_users_of_a_changed_reference_are_stale() {
    let project = Sandbox::new(&format!("WORD={REFERENCE}\n"));
    let op = install_op(&project);
    let declare = |name: &str, settings: &str| {
        let command = format!("echo ${{#WORD}} > {name}.length; echo up; exec sleep 600");
        let ready = r#"{ type = "log_pattern", pattern = "up" }"#;
        format!("[services.{name}]\ncommand = '{command}'\nready = {ready}\n{settings}\n")
    };
    let services = [("a", ""), ("b", "uses = ['PORT']"), ("c", "fetch = false")];
    project.write(".git-env.toml", services.map(|(name, it)| declare(name, it)).concat());
    project.git_env(["service", "start"]);
    let lengths = ["a", "b", "c"].map(|name| project.read(&format!("{name}.length")));
    assert_eq!(lengths, [SECRET, SECRET, REFERENCE].map(|it| format!("{}\n", it.len())));
    assert_eq!(op.take_calls().len(), 1);

    project.write(".env", format!("WORD={OTHER_REFERENCE}\n"));
    assert_eq!(stale(&project), [true, false, true]);
    let inspected = project.git_env(["service", "inspect", "a"]);
    let inspected = inspected.stdout_has("differs").both_streams();
    assert!(!inspected.contains("plum") && op.calls().is_empty(), "{inspected}");
}

#[test]
fn an_app_that_loads_its_own_file_is_given_the_secret() {
    let (project, port, op) = with_reference("");
    project.declare_web(&format!("inject = false\nloader = \"python\"\n{READY}"));
    project.sh(&format!("PORT={port} git env service start"));
    assert_eq!((word(port), stale(&project)), (SECRET.into(), vec![json!(false)]));
    project.git_env(["service", "stop"]);

    // The shell exports the reference as it is written.
    project.remove(".git-env.toml");
    let _server = ManualServer::start(&project, "set -a; . ./.env; exec python3 server.py", port);
    project.git_env(["set", "A=1", "--restart", "--yes"]);
    assert_eq!((word(port), stale(&project)), (SECRET.into(), vec![json!(false)]));
    op.set_down(true);
    project.git_env(["set", "A=2", "--apply"]);
    assert_eq!(word(port), SECRET);
}

#[test]
fn a_server_that_was_started_with_the_real_value_keeps_it_until_a_refresh() {
    let (project, port, op) = with_reference("");
    project.remove(".git-env.toml");
    let script = format!("PORT={port} WORD={SECRET} exec python3 server.py");
    let _server = ManualServer::start(&project, &script, port);
    assert_eq!(stale(&project), [false]);
    let inspected = project.git_env(["service", "inspect"]).both_streams();
    assert!(!inspected.contains("plum") && !inspected.contains("differs"), "{inspected}");
    project.git_env(["set", "A=1", "--restart", "--yes"]);
    assert_eq!((word(port), op.calls()), (SECRET.into(), vec![]));

    op.set(REFERENCE, "plum-tree-3");
    project.git_env(["service", "restart", "project", "--refresh"]);
    assert_eq!((word(port), stale(&project)), ("plum-tree-3".into(), vec![json!(false)]));
}

#[test]
fn a_command_with_op_run_is_left_to_resolve_its_references() {
    let (project, port, op) = with_reference("");
    project.write("op", "#!/bin/sh\nshift 2; WORD=\"resolved $WORD\" exec \"$@\"\n");
    project.sh("chmod +x op");
    let command = "command = './op run -- python3 server.py'";
    project.write(".git-env.toml", format!("[services.web]\n{command}\n{READY}\n"));
    project.git_env(["service", "start"]);
    assert_eq!((word(port), op.calls()), (format!("resolved {REFERENCE}"), vec![]));
    assert_eq!(stale(&project), [false]);
    assert!(!project.git_env(["service", "inspect"]).stdout.contains("differs"));
}

#[test]
#[ignore = "needs concurrently"]
fn a_package_under_a_task_runner_gets_its_secret() {
    let project = Sandbox::new("A=1\n");
    let _op = install_op(&project);
    let ports = [free_port(), free_port()];
    project.write("api/.env", format!("WORD={REFERENCE}\n"));
    project.write("web/.env", "COLOR=red\n");
    project.write("server.py", include_str!("../data/server.py"));
    let tasks = [("api", ports[0]), ("web", ports[1])]
        .map(|(dir, port)| format!("'cd {dir} && PORT={port} python3 ../server.py'"));
    let script = format!("exec concurrently {}", tasks.join(" "));
    let _runner = ManualServer::start(&project, &script, ports[0]);
    wait_until("both listen", || server_variable(ports[1], "pid").is_some());
    project.git_env(["set", "A=2", "--restart", "--yes"]);
    assert_eq!((word(ports[0]), stale(&project)), (SECRET.into(), vec![json!(false)]));
}

#[test]
#[ignore = "needs docker-compose"]
fn a_container_gets_the_secrets_of_its_env_files_and_of_interpolation() {
    let project = compose_project(&format!("WORD={REFERENCE}\nMODE=good\n"));
    let op = install_op(&project);
    project.write("extra.env", format!("EXTRA={OTHER_REFERENCE}\n"));
    project.write(
        "compose.yaml",
        "services:\n  web:\n    image: web\n    env_file: [.env, extra.env]\n    \
         environment: {LINK: 'db/${WORD}'}\n    healthcheck: {test: [CMD, check]}\n",
    );
    project.write(".git-env.toml", EARLIER_DECLARATION);
    let values = || ["WORD", "EXTRA", "LINK"].map(|key| variable(&project, "web", key).unwrap());
    let expected = [SECRET, OTHER_SECRET, "db/plum-tree-1"];
    project.git_env(["service", "start"]);
    assert_eq!((values(), stale(&project)), (expected.map(String::from), vec![json!(false)]));

    op.set_down(true);
    project.git_env(["set", "A=1", "--restart"]);
    assert_eq!(variable(&project, "web", "A").unwrap(), "1");
    assert_eq!(values(), expected);
    assert!(!project.git_env(["service", "inspect", "--all"]).stdout.contains("plum"));
    project.write("extra.env", "EXTRA=op://dev/db/third\n");
    assert_eq!(stale(&project), [true]);
    project.try_git_env(["service", "restart"]).exits(1).stderr_has("cannot be fetched");
    assert_eq!(values(), expected);
    assert_no_file_has_a_secret(&project);
}

/// `change` is a command that gives WORD the other secret, and `key` is the file with the key.
fn assert_service_follows_encrypted_file(project: &Sandbox, port: u16, change: &str, key: &str) {
    project.git_env(["service", "start"]);
    assert_eq!((word(port), stale(project)), (SECRET.into(), vec![json!(false)]));
    let shown = project.sh("git env service logs && git env service inspect").both_streams();
    assert!(!shown.contains("plum") && !shown.contains("differs"), "{shown}");

    project.sh(&format!("mv {key} ~/moved-key"));
    project.git_env(["set", "-f", ".env.local", "A=1", "--apply"]);
    assert_eq!([word(port), server_variable(port, "A").unwrap()], [SECRET, "1"]);
    project.try_git_env(["service", "restart"]).exits(1);
    project.sh(&format!("mv ~/moved-key {key} && {change}"));
    assert_eq!(stale(project), [true]);
    project.git_env(["service", "restart", "--stale"]);
    assert_eq!((word(port), stale(project)), (OTHER_SECRET.into(), vec![json!(false)]));
}

#[test]
#[ignore = "needs dotenvx"]
fn a_service_follows_a_dotenvx_file() {
    let (project, port) = Sandbox::with_server(&format!("WORD={SECRET}\nPRINT=WORD\n"));
    project.sh(&format!("dotenvx encrypt {DOTENVX_OPTIONS}"));
    let change = format!("dotenvx set WORD {OTHER_SECRET} {DOTENVX_OPTIONS}");
    assert_service_follows_encrypted_file(&project, port, &change, ".env.keys");
    project.git_env(["service", "stop"]);

    project.remove(".git-env.toml");
    let script = format!("exec dotenvx run {DOTENVX_OPTIONS} -- python3 server.py");
    project.remove(".env.local");
    let _server = ManualServer::start(&project, &script, port);
    assert_eq!(stale(&project), [false]);
    project.sh(&format!("dotenvx set WORD plum-tree-3 {DOTENVX_OPTIONS}"));
    project.git_env(["service", "restart", "--stale", "--yes"]);
    assert_eq!(word(port), "plum-tree-3");
}

#[test]
#[ignore = "needs sops and age"]
fn a_service_that_loads_its_own_files_follows_a_sops_file() {
    let (project, port) = Sandbox::with_server(&format!("WORD={SECRET}\nPRINT=WORD\n"));
    project.declare_web(&format!("inject = false\n{READY}"));
    let (key, sops) = ("~/.config/sops/age/keys.txt", "SOPS_DISABLE_VERSION_CHECK=1 sops");
    project.sh(&format!("mkdir -p ~/.config/sops/age && age-keygen -o {key}"));
    project.sh(&format!("{sops} encrypt -i --age $(age-keygen -y {key}) .env"));
    let change = format!(r#"{sops} set .env '["WORD"]' '"{OTHER_SECRET}"'"#);
    assert_service_follows_encrypted_file(&project, port, &change, key);
}

#[test]
fn a_named_pipe_is_read_at_the_start_and_not_for_a_change() {
    let (project, port) = Sandbox::with_server("PRINT=WORD\n");
    let _op = install_op(&project);
    project.sh("mv .env .env.local && mkfifo .env");
    // The pipe is served once, so a second read would fail.
    let text = format!("WORD={SECRET}\nOTHER={OTHER_REFERENCE}\n");
    let mut writer = project.command("sh");
    let mut writer = writer.args(["-c", r#"printf %s "$0" > .env"#, &text]).spawn().unwrap();
    let started = project.try_git_env(["service", "start"]);
    _ = writer.kill();
    writer.wait().unwrap();
    started.exits(0);
    assert_eq!(stale(&project), [false]);
    for change in [
        "set -f .env.local A=1 --apply",
        "undo",
        "set -f .env.local A=2 --apply",
        "snapshot restore",
    ] {
        let pid = server_variable(port, "pid");
        project.sh(&format!("git env {change}"));
        assert_ne!(server_variable(port, "pid"), pid, "{change}");
        assert_eq!([word(port), server_variable(port, "OTHER").unwrap()], [SECRET, OTHER_SECRET]);
    }
    let shown = project.sh("git env service logs && git env service inspect").both_streams();
    assert!(!shown.contains("plum") && !shown.contains("differs"), "{shown}");
    project.remove(".env");
    assert_eq!(stale(&project), [true]);
    assert_no_file_has_a_secret(&project);
}
