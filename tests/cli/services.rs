//! Declared services, and how a change restarts them.

use serde_json::json;

use crate::sandbox::{Sandbox, column, free_port, is_alive, server_variable, wait_until};

fn with_running_server(env: &str) -> (Sandbox, u16) {
    let (project, port) = Sandbox::with_server(env);
    project.git_env(["service", "start"]);
    (project, port)
}

#[test]
fn set_with_restart_returns_when_the_server_has_the_new_value() {
    let (project, port) = with_running_server("API_ENDPOINT=http://old\nGONE=1\n");
    let old = server_variable(port, "pid").unwrap();
    let outcome = project.git_env_json(["set", "API_ENDPOINT=http://new", "--restart"]);
    assert_eq!(server_variable(port, "API_ENDPOINT").unwrap(), "http://new");
    assert!(!is_alive(&project, &old));
    let restart = &outcome["restarts"][0];
    assert_eq!((&restart["service"], &restart["status"]), (&json!("web"), &json!("ready")));
    assert!(restart["pid_old"].is_u64() && restart["pid_old"] != restart["pid_new"]);
    assert_eq!(outcome["changes"][0]["restart_required"], true);
    project.git_env(["unset", "GONE"]);
    project.git_env(["apply"]);
    assert_eq!(server_variable(port, "GONE").unwrap(), "(unset)");
}

#[test]
fn a_crash_rolls_the_change_back() {
    let (project, port) = with_running_server("MODE=fine\nPRINT=TOKEN\nTOKEN=plum-tree-1\n");
    let before = project.read(".env");
    insta::assert_snapshot!(project.transcript(&["git env set MODE=crash TOKEN=plum-tree-2 --restart > diff"]), @"
    $ git env set MODE=crash TOKEN=plum-tree-2 --restart > diff
    [stderr]
    error: web did not become ready: the process ended with exit status: 1
      web | starting with ***redacted***
      web | fatal: MODE is crash
    rolled back .env
    web is running on the old values (pid N)
    hint: to keep the change anyway, add `--no-restart` (for `set`, `--apply --no-restart`)
    [exit 1]
    ");
    let outcome = project.try_git_env(["set", "MODE=crash", "--restart", "--json"]).exits(1).json();
    assert_eq!(outcome["status"], "rolled_back");
    assert_eq!(column(&outcome["restarts"], "status"), ["failed", "restored"]);
    assert_eq!(
        (project.read(".env"), server_variable(port, "MODE").unwrap()),
        (before, "fine".into())
    );
    assert_eq!(
        column(&project.git_env_json(["log", "-s", "web"])["entries"], "status"),
        ["rolled_back", "rolled_back", "done"]
    );
    project.try_git_env(["undo"]).exits(1);
}

#[test]
fn an_unhealthy_service_rolls_the_change_back_and_the_change_is_staged_again() {
    let (project, port) = with_running_server("MODE=fine\n");
    project.declare_web(
        r#"ready = { type = "http", url = "http://127.0.0.1:${PORT}/health", timeout = "3s" }"#,
    );
    project.git_env(["set", "MODE=sick"]);
    project.git_env(["set", "-f", ".env.local", "NEW=1"]);
    project
        .try_git_env(["apply"])
        .exits(1)
        .stderr_has(&format!("GET http://127.0.0.1:{port}/health gave 500 for 3s"));
    assert_eq!(server_variable(port, "MODE").unwrap(), "fine");
    assert!(!project.has(".env.local"));
    assert_eq!(column(&project.git_env_json(["status"])["staged"], "variable"), ["MODE", "NEW"]);
}

#[test]
fn undo_restore_use_and_overrides_all_reach_the_server() {
    let (project, port) = with_running_server("A=1\n");
    project.write(".env.staging", "A=staging\n");
    project.commit_all();
    for (command, value) in [
        ("git env set A=2 --apply", "2"),
        ("git env undo", "1"),
        ("git env set A=3 --apply && git env snapshot restore", "1"),
        ("git env use staging", "staging"),
        ("git env set A=temporary --temporary", "temporary"),
        ("git env reset --temporary && git env use development", "1"),
        ("git clean -fdx && git gc -q --prune=now && git env snapshot restore", "1"),
    ] {
        project.sh(command);
        assert_eq!(server_variable(port, "A").unwrap(), value, "{command}");
    }
}

#[test]
fn only_an_affected_running_service_restarts() {
    let (project, port) = Sandbox::with_server("A=1\nOTHER=1\n");
    project
        .declare_web("uses = [\"A*\", \"PORT\"]\nready = { type = \"tcp\", port = \"${PORT}\" }");
    project.git_env(["set", "A=2", "--restart"]).stderr_has("no running service is affected");
    assert_eq!(server_variable(port, "A"), None);
    project.git_env(["service", "start", "web"]);
    let pid = server_variable(port, "pid");
    project.git_env(["set", "OTHER=2", "--apply"]);
    project.git_env(["set", "A=3", "-e", "production", "--apply"]);
    assert_eq!(server_variable(port, "pid"), pid);

    project.git_env(["set", "A=4", "--apply", "--no-restart"]).stderr_has("web was not restarted");
    assert_eq!(project.git_env_json(["service", "list"])["services"][0]["stale"], true);
    project.git_env(["set", "A=4", "--restart"]);
    assert_eq!(server_variable(port, "A").unwrap(), "4");
    assert_eq!(project.git_env_json(["service", "list"])["services"][0]["stale"], false);
}

#[test]
fn the_check_follows_a_new_port_and_the_shell_that_started_it_is_remembered() {
    let (project, old) = Sandbox::with_server("");
    project.sh("FROM_SHELL=first git env service start");
    let new = free_port();
    project.sh(&format!("FROM_SHELL=second git env set PORT={new} --restart"));
    assert_eq!(
        (server_variable(old, "pid"), server_variable(new, "FROM_SHELL")),
        (None, Some("first".into()))
    );
    assert_eq!(server_variable(new, "GIT_EXEC_PATH").unwrap(), "(unset)");
    project.try_git_env(["set", "PORT=nonsense", "--restart"]).exits(1).stderr_has("no valid");
    assert_eq!(project.get("PORT"), new.to_string());
    project.sh("FROM_SHELL=third git env service restart");
    assert_eq!(server_variable(new, "FROM_SHELL").unwrap(), "third");
}

#[test]
fn another_process_on_the_port_is_neither_mistaken_for_the_service_nor_signalled() {
    let (project, port) = with_running_server("A=1\n");
    let taken = free_port();
    let mut stranger =
        project.command("python3").arg("server.py").env("PORT", taken.to_string()).spawn().unwrap();
    wait_until("the stranger listens", || server_variable(taken, "pid").is_some());
    let held = format!("port {taken} is held by process {}", stranger.id());
    let moved = project.try_git_env(["set", &format!("PORT={taken}"), "--restart"]);
    let still_there = server_variable(port, "A");
    project.git_env(["service", "stop"]);
    project.git_env(["set", &format!("PORT={taken}"), "--apply"]);
    let beside = project.try_git_env(["set", "A=2", "--restart", "--json"]);
    let survived = server_variable(taken, "pid");
    stranger.kill().unwrap();
    stranger.wait().unwrap();

    moved.exits(1).stderr_has(&held);
    assert_eq!(beside.exits(1).json()["status"], "applied_not_restarted");
    assert_eq!((still_there, survived), (Some("1".into()), Some(stranger.id().to_string())));
    assert_eq!(project.get("A"), "2");
}

#[test]
fn a_service_that_was_already_unhealthy_does_not_roll_a_change_back() {
    let (project, port) = with_running_server("A=1\n");
    project.declare_web(
        r#"ready = { type = "http", url = "http://127.0.0.1:${PORT}/", timeout = "2s" }"#,
    );
    project.write("outage", "");
    let outcome = project.try_git_env(["set", "A=2", "--restart", "--json"]).exits(1).json();
    assert_eq!(outcome["status"], "applied_not_restarted");
    wait_until("it runs on the new value", || server_variable(port, "A").is_some_and(|a| a == "2"));
}

#[test]
fn stop_ends_the_process_tree_and_kills_processes_that_ignore_sigterm() {
    let (project, port) = Sandbox::with_server("MODE=stubborn\n");
    let command = "(sleep 600 & echo $! > orphan); python3 server.py; true";
    project.write(".git-env.toml", format!(
        "[services.web]\ncommand = '{command}'\nstop_timeout = \"300ms\"\nready = {{ type = \"tcp\", port = {port} }}\n"
    ));
    project.git_env(["service", "start"]);
    let listed = &project.git_env_json(["service", "list"])["services"][0];
    assert_eq!(
        (&listed["state"], &listed["ports"], &listed["type"]),
        (&json!("running"), &json!([port]), &json!("python"))
    );
    let members = [server_variable(port, "pid").unwrap(), project.read("orphan").trim().to_owned()];
    assert!(members.iter().all(|pid| is_alive(&project, pid)));
    project.git_env(["service", "start"]).stderr_has("already running");

    project.git_env(["service", "stop"]).stderr_has("did not exit within 300ms after SIGTERM");
    assert!(members.iter().all(|pid| !is_alive(&project, pid)));
    assert_eq!(project.git_env_json(["service", "list"])["services"][0]["state"], "stopped");
}

#[test]
fn a_reused_pid_and_a_copy_of_the_clone_signal_nothing() {
    let (project, port) = with_running_server("");
    project.run("cp", ["-R", ".", "../copy"]);
    project.at("../copy").git_env(["service", "stop"]).stderr_has("not running");
    assert!(server_variable(port, "pid").is_some());

    let path = ".git/env/services/web.json";
    let genuine = project.read(path);
    let mut record: serde_json::Value = serde_json::from_str(&genuine).unwrap();
    // Keep the pids but make the record look old, as if the system had reused the pids.
    record["tree"]["mark"] = json!("another launch");
    for known in record["tree"]["known"].as_array_mut().unwrap() {
        known["started"] = json!(1);
    }
    project.write(path, record.to_string());
    let stop = project.try_git_env(["service", "stop"]);
    project.write(path, genuine);
    stop.exits(0).stderr_has("is skipped unless you name it");
    assert!(server_variable(port, "pid").is_some());
}

#[test]
fn a_start_that_fails_shows_why_and_leaves_nothing_running() {
    let (project, _) = Sandbox::with_server("MODE=crash\n");
    project
        .try_git_env(["service", "start"])
        .exits(1)
        .stderr_has("the process ended with exit status: 1")
        .stderr_has("web | fatal: MODE is crash");
    assert_eq!(project.git_env_json(["service", "list"])["services"][0]["state"], "exited");
    project
        .git_env(["set", "MODE=fine", "--restart"])
        .stderr_has("`git env service start web` starts it again");
}

#[test]
fn logs_are_redacted_with_present_and_earlier_secrets() {
    let (project, _) = with_running_server("PRINT='TOKEN NAME'\nNAME=shop\nTOKEN=plum-tree-1\n");
    project.git_env(["set", "TOKEN=plum-tree-2", "--apply"]);
    let run = "starting with ***redacted***\nstarting with shop\n";
    assert_eq!(project.git_env(["service", "logs"]).stdout, run.repeat(2));
    assert_eq!(
        project.git_env(["service", "logs", "web", "-n", "1"]).stdout,
        "starting with shop\n"
    );
    project.git_env(["service", "logs", "--reveal"]).stdout_has(&run.repeat(2));
}

#[test]
fn a_secret_from_the_starting_shell_is_masked_in_any_other() {
    let (project, _) = Sandbox::with_server("PRINT=DEPLOY_TOKEN\n");
    project.sh("DEPLOY_TOKEN=/plum-tree-1 git env service start");
    assert_eq!(project.git_env(["service", "logs"]).stdout, "starting with ***redacted***\n");
    project
        .try_git_env(["set", "MODE=crash", "--restart"])
        .exits(1)
        .stderr_has("starting with ***redacted***");
}

#[test]
fn failed_changes_leave_a_snapshot_and_do_not_evict_backups() {
    let (project, _) = with_running_server("MODE=fine\n");
    let before = project.read(".env");
    for _ in 0..2 {
        project.try_git_env(["set", "MODE=crash", "--restart"]).exits(1);
    }
    assert_eq!(column(&project.git_env_json(["backup", "list"])["backups"], "file"), [".env"]);
    project.remove(".env");
    project.git_env(["snapshot", "restore"]);
    assert_eq!(project.read(".env"), before);
}

#[test]
fn two_services_can_swap_ports_and_both_come_back_if_one_fails() {
    let a = free_port();
    let b = free_port();
    let (project, _) = Sandbox::with_server(&format!("A={a}\nB={b}\n"));
    let service = |name: &str, extra: &str| {
        format!(
            "[services.{name}]\ncommand = 'WHO={name} PORT=${name} {extra} python3 server.py'\nready = {{ type = \"tcp\", port = \"${{{name}}}\" }}\n"
        )
    };
    project.write(".git-env.toml", service("A", "MODE=") + &service("B", ""));
    project.git_env(["service", "start"]);
    let who = || [a, b].map(|port| server_variable(port, "WHO").unwrap());
    project
        .try_git_env(["set", &format!("A={b}"), &format!("B={a}"), "MODE=crash", "--restart"])
        .exits(1);
    assert_eq!(who(), ["A", "B"]);
    project.git_env(["set", &format!("A={b}"), &format!("B={a}"), "--restart"]);
    assert_eq!(who(), ["B", "A"]);
}

#[test]
fn a_restart_that_fails_returns_to_the_last_launch() {
    let (project, port) = with_running_server("MODE=fine\n");
    project.append(".env", "MODE=crash\n");
    project.try_git_env(["service", "restart"]).exits(1).stderr_has("running on the old values");
    assert_eq!(server_variable(port, "MODE").unwrap(), "fine");
    project.append(".git-env.toml", "broken\n");
    project.git_env(["service", "stop"]).stderr_has("stopped web");
    assert_eq!(server_variable(port, "MODE"), None);
}

#[test]
fn a_service_inherits_no_open_files_and_a_leftover_daemon_is_reported() {
    let (project, _) = Sandbox::with_server("");
    project.write("daemon.py", "import os, subprocess as s\nprint(s.Popen(['sleep', '600'], start_new_session=True).pid)\n");
    // A daemon that still has its parent when git env looks counts as part of the service, so this
    // daemon starts later.
    let later = "(until [ -e go ]; do sleep 0.1; done; python3 daemon.py > daemon; touch gone) &";
    let settings = project.read(".git-env.toml");
    project.write(
        ".git-env.toml",
        settings.replace("python3", &format!("echo held >&7; {later} python3")),
    );
    project.sh("git env service start 7> callers-file");
    project.run("touch", ["go"]);
    wait_until("the daemon's parent is gone", || project.has("gone"));
    let stop = project.try_git_env(["service", "stop"]);
    let daemon = project.read("daemon");
    project.sh(&format!("kill {daemon}"));
    stop.stderr_has(&format!(
        "process {} is still running, because it detached itself",
        daemon.trim()
    ));
    assert_eq!(project.read("callers-file"), "");
}

#[test]
fn a_service_is_not_signalled_by_a_git_env_that_it_started() {
    let project = Sandbox::new("");
    let wait = "until [ -e go ]; do sleep 0.02; done";
    let command = format!(
        "echo up; {wait}; echo 'git-env service stop 2>said; touch asked' | sh; touch lives"
    );
    project.write(".git-env.toml", format!("[services.x]\ncommand = \"{command}\"\nready = {{ type = \"log_pattern\", pattern = \"up\" }}\n"));
    project.git_env(["service", "start"]);
    project.run("touch", ["go"]);
    wait_until("it has asked", || project.has("asked"));
    assert!(project.read("said").contains("would be stopped with it"), "{}", project.read("said"));
    wait_until("it goes on", || project.has("lives"));
}
