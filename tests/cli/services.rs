//! Declared services, and what a change does to them.

use serde_json::json;

use crate::sandbox::{Sandbox, ask, column, free_port, wait_until};

fn running(env: &str) -> (Sandbox, u16) {
    let (project, port) = Sandbox::with_server(env);
    project.ok("git env service start");
    (project, port)
}

pub fn is_alive(project: &Sandbox, pid: &str) -> bool {
    let script = format!(
        "import os, sys; os.getsid({pid}); sys.exit(os.path.exists('/proc/1') and ') Z ' in open('/proc/{pid}/stat').read())"
    );
    project.sh(&format!("python3 -c \"{script}\"")).code == 0
}

#[test]
fn set_with_restart_returns_when_the_server_has_the_new_value() {
    let (project, port) = running("API_ENDPOINT=http://old\nGONE=1\n");
    let old = ask(port, "pid").unwrap();
    let outcome = project.json("set API_ENDPOINT=http://new --restart");
    assert_eq!(ask(port, "API_ENDPOINT").unwrap(), "http://new");
    assert!(!is_alive(&project, &old));
    let restart = &outcome["restarts"][0];
    assert_eq!((&restart["service"], &restart["status"]), (&json!("web"), &json!("ready")));
    assert!(restart["pid_old"].is_u64() && restart["pid_old"] != restart["pid_new"]);
    assert_eq!(outcome["changes"][0]["restart_required"], true);
    project.ok("git env unset GONE && git env apply");
    assert_eq!(ask(port, "GONE").unwrap(), "(unset)");
}

#[test]
fn a_crash_rolls_the_change_back() {
    let (project, port) = running("MODE=fine\nPRINT=TOKEN\nTOKEN=plum-tree-1\n");
    let before = project.read(".env");
    insta::assert_snapshot!(project.transcript(&["git env set MODE=crash TOKEN=plum-tree-2 --restart > diff"]), @"
    $ git env set MODE=crash TOKEN=plum-tree-2 --restart > diff
    error: web did not become ready: it ended with exit status: 1
      web | starting with ***redacted***
      web | fatal: MODE is crash
    rolled back .env
    web is running on the old values (pid N)
    hint: to keep the change anyway, add `--no-restart` (for `set`, `--apply --no-restart`)
    [exit 1]
    ");
    let outcome = project.sh("git env set MODE=crash --restart --json").exits(1).json();
    assert_eq!(outcome["status"], "rolled_back");
    assert_eq!(column(&outcome["restarts"], "status"), ["failed", "restored"]);
    assert_eq!((project.read(".env"), ask(port, "MODE").unwrap()), (before, "fine".into()));
    assert_eq!(
        column(&project.json("log -s web")["entries"], "status"),
        ["rolled_back", "rolled_back", "done"]
    );
    project.sh("git env undo").exits(1);
}

#[test]
fn unhealthy_service_rolls_the_change_back_and_the_stage_returns() {
    let (project, port) = running("MODE=fine\n");
    project.declare(
        r#"ready = { type = "http", url = "http://127.0.0.1:${PORT}/health", timeout = "3s" }"#,
    );
    project.ok("git env set MODE=sick && git env set -f .env.local NEW=1");
    project
        .sh("git env apply")
        .exits(1)
        .says(&format!("GET http://127.0.0.1:{port}/health gave 500 for 3s"));
    assert_eq!(ask(port, "MODE").unwrap(), "fine");
    assert!(!project.has(".env.local"));
    assert_eq!(column(&project.json("status")["staged"], "variable"), ["MODE", "NEW"]);
}

#[test]
fn undo_restore_use_and_overrides_all_reach_the_server() {
    let (project, port) = running("A=1\n");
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
        project.ok(command);
        assert_eq!(ask(port, "A").unwrap(), value, "{command}");
    }
}

#[test]
fn only_an_affected_running_service_restarts() {
    let (project, port) = Sandbox::with_server("A=1\nOTHER=1\n");
    project.declare("uses = [\"A*\", \"PORT\"]\nready = { type = \"tcp\", port = \"${PORT}\" }");
    project.ok("git env set A=2 --restart").says("no running service is affected");
    assert_eq!(ask(port, "A"), None);
    project.ok("git env service start web");
    let pid = ask(port, "pid");
    project.ok("git env set OTHER=2 --apply && git env set A=3 -e production --apply");
    assert_eq!(ask(port, "pid"), pid);

    project.ok("git env set A=4 --apply --no-restart").says("web was not restarted");
    assert_eq!(project.json("service list")["services"][0]["stale"], true);
    project.ok("git env set A=4 --restart");
    assert_eq!(ask(port, "A").unwrap(), "4");
    assert_eq!(project.json("service list")["services"][0]["stale"], false);
}

#[test]
fn the_check_follows_a_new_port_and_the_shell_that_started_it_is_remembered() {
    let (project, old) = Sandbox::with_server("");
    project.ok("FROM_SHELL=first git env service start");
    let new = free_port();
    project.ok(&format!("FROM_SHELL=second git env set PORT={new} --restart"));
    assert_eq!((ask(old, "pid"), ask(new, "FROM_SHELL")), (None, Some("first".into())));
    assert_eq!(ask(new, "GIT_EXEC_PATH").unwrap(), "(unset)");
    project.sh("git env set PORT=nonsense --restart").exits(1).says("no valid");
    assert_eq!(project.get("PORT"), new.to_string());
    project.ok("FROM_SHELL=third git env service restart");
    assert_eq!(ask(new, "FROM_SHELL").unwrap(), "third");
}

#[test]
fn a_stranger_on_the_port_is_neither_taken_for_the_service_nor_signalled() {
    let (project, port) = running("A=1\n");
    let taken = free_port();
    let mut stranger =
        project.command("python3").arg("server.py").env("PORT", taken.to_string()).spawn().unwrap();
    wait_until("the stranger listens", || ask(taken, "pid").is_some());
    let held = format!("port {taken} is held by process {}", stranger.id());
    let moved = project.sh(&format!("git env set PORT={taken} --restart"));
    let still_there = ask(port, "A");
    project.ok(&format!("git env service stop && git env set PORT={taken} --apply"));
    let beside = project.sh("git env set A=2 --restart --json");
    let survived = ask(taken, "pid");
    stranger.kill().unwrap();
    stranger.wait().unwrap();

    moved.exits(1).says(&held);
    assert_eq!(beside.exits(1).json()["status"], "applied_not_restarted");
    assert_eq!((still_there, survived), (Some("1".into()), Some(stranger.id().to_string())));
    assert_eq!(project.get("A"), "2");
}

#[test]
fn a_service_that_was_already_unhealthy_does_not_roll_a_change_back() {
    let (project, port) = running("A=1\n");
    project
        .declare(r#"ready = { type = "http", url = "http://127.0.0.1:${PORT}/", timeout = "2s" }"#);
    project.write("outage", "");
    let outcome = project.sh("git env set A=2 --restart --json").exits(1).json();
    assert_eq!(outcome["status"], "applied_not_restarted");
    wait_until("it runs on the new value", || ask(port, "A").is_some_and(|a| a == "2"));
}

#[test]
fn stop_ends_the_whole_tree_and_kills_what_ignores_term() {
    let (project, port) = Sandbox::with_server("MODE=stubborn\n");
    let command = "(sleep 600 & echo $! > orphan); python3 server.py; true";
    project.write(".git-env.toml", format!(
        "[services.web]\ncommand = '{command}'\nstop_timeout = \"300ms\"\nready = {{ type = \"tcp\", port = {port} }}\n"
    ));
    project.ok("git env service start");
    let listed = &project.json("service list")["services"][0];
    assert_eq!(
        (&listed["state"], &listed["ports"], &listed["type"]),
        (&json!("running"), &json!([port]), &json!("python"))
    );
    let members = [ask(port, "pid").unwrap(), project.read("orphan").trim().to_owned()];
    assert!(members.iter().all(|pid| is_alive(&project, pid)));
    project.ok("git env service start").says("already running");

    project.ok("git env service stop").says("ignored TERM for 300ms");
    assert!(members.iter().all(|pid| !is_alive(&project, pid)));
    assert_eq!(project.json("service list")["services"][0]["state"], "stopped");
}

#[test]
fn a_reused_pid_and_a_copy_of_the_clone_signal_nothing() {
    let (project, port) = running("");
    project.ok("cp -R . ../copy");
    project.at("../copy").ok("git env service stop").says("not running");
    assert!(ask(port, "pid").is_some());

    let path = ".git/env/services/web.json";
    let genuine = project.read(path);
    let mut record: serde_json::Value = serde_json::from_str(&genuine).unwrap();
    // The same pids, as a record from long ago would have them.
    record["tree"]["mark"] = json!("another launch");
    for known in record["tree"]["known"].as_array_mut().unwrap() {
        known["started"] = json!(1);
    }
    project.write(path, record.to_string());
    let stop = project.sh("git env service stop");
    project.write(path, genuine);
    stop.exits(0).says("is left alone");
    assert!(ask(port, "pid").is_some());
}

#[test]
fn a_start_that_fails_shows_why_and_leaves_nothing_running() {
    let (project, _) = Sandbox::with_server("MODE=crash\n");
    project
        .sh("git env service start")
        .exits(1)
        .says("it ended with exit status: 1")
        .says("web | fatal: MODE is crash");
    assert_eq!(project.json("service list")["services"][0]["state"], "exited");
    project
        .ok("git env set MODE=fine --restart")
        .says("`git env service start web` starts it again");
}

#[test]
fn logs_are_redacted_with_present_and_earlier_secrets() {
    let (project, _) = running("PRINT='TOKEN NAME'\nNAME=shop\nTOKEN=plum-tree-1\n");
    project.ok("git env set TOKEN=plum-tree-2 --apply");
    let run = "starting with ***redacted***\nstarting with shop\n";
    assert_eq!(project.ok("git env service logs").stdout, run.repeat(2));
    assert_eq!(project.ok("git env service logs web -n 1").stdout, "starting with shop\n");
    project.ok("git env service logs --reveal").says("plum-tree-1");
}

#[test]
fn a_secret_from_the_starting_shell_is_masked_in_any_other() {
    let (project, _) = Sandbox::with_server("PRINT=DEPLOY_TOKEN\n");
    project.ok("DEPLOY_TOKEN=/plum-tree-1 git env service start");
    assert_eq!(project.ok("git env service logs").stdout, "starting with ***redacted***\n");
    project.sh("git env set MODE=crash --restart").exits(1).says("starting with ***redacted***");
}

#[test]
fn failed_changes_leave_a_snapshot_and_crowd_out_no_backup() {
    let (project, _) = running("MODE=fine\n");
    let before = project.read(".env");
    for _ in 0..2 {
        project.sh("git env set MODE=crash --restart").exits(1);
    }
    assert_eq!(column(&project.json("backup list")["backups"], "file"), [".env"]);
    project.ok("rm .env && git env snapshot restore");
    assert_eq!(project.read(".env"), before);
}

#[test]
fn two_services_can_swap_ports_and_both_come_back_if_one_fails() {
    let (a, b) = (free_port(), free_port());
    let (project, _) = Sandbox::with_server(&format!("A={a}\nB={b}\n"));
    let service = |name: &str, extra: &str| {
        format!(
            "[services.{name}]\ncommand = 'WHO={name} PORT=${name} {extra} python3 server.py'\nready = {{ type = \"tcp\", port = \"${{{name}}}\" }}\n"
        )
    };
    project.write(".git-env.toml", service("A", "MODE=") + &service("B", ""));
    project.ok("git env service start");
    let who = || [a, b].map(|port| ask(port, "WHO").unwrap());
    project.sh(&format!("git env set A={b} B={a} MODE=crash --restart")).exits(1);
    assert_eq!(who(), ["A", "B"]);
    project.ok(&format!("git env set A={b} B={a} --restart"));
    assert_eq!(who(), ["B", "A"]);
}

#[test]
fn a_restart_that_fails_returns_to_the_last_launch() {
    let (project, port) = running("MODE=fine\n");
    project
        .sh("echo MODE=crash >> .env && git env service restart")
        .exits(1)
        .says("running on the old values");
    assert_eq!(ask(port, "MODE").unwrap(), "fine");
    project.ok("echo broken >> .git-env.toml && git env service stop").says("stopped web");
    assert_eq!(ask(port, "MODE"), None);
}

#[test]
fn a_service_holds_none_of_its_callers_files_and_a_daemon_it_leaves_is_named() {
    let (project, _) = Sandbox::with_server("");
    project.write("daemon.py", "import os, subprocess as s\nprint(s.Popen(['sleep', '600'], start_new_session=True).pid)\n");
    // A daemon that git env sees while it still has a parent stays a member, so it starts later.
    let later = "(until [ -e go ]; do sleep 0.1; done; python3 daemon.py > daemon; touch gone) &";
    let settings = project.read(".git-env.toml");
    project.write(
        ".git-env.toml",
        settings.replace("python3", &format!("echo held >&7; {later} python3")),
    );
    project.ok("git env service start 7> callers-file && touch go");
    wait_until("the daemon's parent is gone", || project.has("gone"));
    let (stop, daemon) = (project.sh("git env service stop"), project.read("daemon"));
    project.ok(&format!("kill {daemon}"));
    stop.says(&format!("detached itself from web: process {daemon}"));
    assert_eq!(project.read("callers-file"), "");
}

#[test]
fn a_service_is_not_signalled_by_a_git_env_that_it_led_to() {
    let project = Sandbox::new("");
    let wait = "until [ -e go ]; do sleep 0.02; done";
    let command = format!(
        "echo up; {wait}; echo 'git-env service stop 2>said; touch asked' | sh; touch lives"
    );
    project.write(".git-env.toml", format!("[services.x]\ncommand = \"{command}\"\nready = {{ type = \"log_pattern\", pattern = \"up\" }}\n"));
    project.ok("git env service start && touch go");
    wait_until("it has asked", || project.has("asked"));
    assert!(project.read("said").contains("its own ancestors"), "{}", project.read("said"));
    wait_until("it goes on", || project.has("lives"));
}
