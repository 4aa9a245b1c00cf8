//! Several services together: start order, readiness checks, and lifecycle commands.

use std::io::{BufRead, BufReader};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::json;

use crate::sandbox::{Run, Sandbox, column, free_port, server_variable, wait_until};

/// Declares the services `a`, `b` and `c`. Each is a server on its own port that records when it
/// starts and stops.
fn three_services(extra: [&str; 3]) -> (Sandbox, [u16; 3]) {
    let (project, _) = Sandbox::with_server("A=1\n");
    let ports = [free_port(), free_port(), free_port()];
    let service = |((name, port), extra): ((&str, u16), &str)| {
        let run = format!(
            "trap 'echo stop {name} >> order; exit' TERM; echo start {name} >> order; MODE=$MODE_{name} PORT={port} python3 server.py & wait $!"
        );
        format!(
            "[services.{name}]\ncommand = \"{run}\"\nready = {{ type = \"tcp\", port = {port} }}\n{extra}\n"
        )
    };
    project.write(
        ".git-env.toml",
        ["a", "b", "c"].into_iter().zip(ports).zip(extra).map(service).collect::<String>(),
    );
    (project, ports)
}

const CHAIN: [&str; 3] = ["depends_on = [\"b\"]", "depends_on = [\"c\"]", ""];

#[test]
fn services_start_after_what_they_depend_on_and_stop_before_it() {
    let (project, _) = three_services(CHAIN);
    project.git_env(["service", "start", "a"]);
    project.git_env(["service", "stop"]);
    assert_eq!(project.read("order"), "start c\nstart b\nstart a\nstop a\nstop b\nstop c\n");
    let (project, _) = three_services([CHAIN[0], CHAIN[1], "depends_on = [\"a\"]"]);
    project.try_git_env(["service", "start"]).exits(2).stderr_has("cycle through a, b, c");
}

#[test]
fn independent_services_start_in_parallel() {
    let project = Sandbox::new("");
    // Neither service can become ready until the other has started.
    let service = |own: &str, other: &str| {
        format!(
            "[services.{own}]\ncommand = \"touch {own}; sleep 600\"\nready = {{ type = \"process\", command = \"test -e {other}\", interval = \"20ms\" }}\n"
        )
    };
    project.write(".git-env.toml", service("a", "b") + &service("b", "a"));
    assert_eq!(
        column(&project.git_env_json(["service", "start"])["services"], "status"),
        ["ready", "ready"]
    );
}

#[test]
fn if_the_third_service_fails_all_roll_back_and_a_failed_rollback_is_reported() {
    let (project, ports) = three_services(CHAIN);
    project.git_env(["service", "start"]);
    project
        .try_git_env(["set", "A=2", "MODE_a=crash", "--restart"])
        .exits(1)
        .stderr_has("a did not become ready");
    assert_eq!(ports.map(|port| server_variable(port, "A").unwrap()), ["1"; 3]);
    project.remove("server.py");
    project.try_git_env(["set", "A=2", "--restart"]).exits(1).stderr_has("not running: a, b, c");
    assert_eq!(project.get("A"), "1");
}

#[test]
fn a_failure_does_not_wait_for_a_slower_service() {
    let (project, ports) = three_services(["", "", ""]);
    project.git_env(["service", "start"]);
    let outcome = project
        .try_git_env(["set", "MODE_a=hang", "MODE_b=crash", "--restart", "--json"])
        .exits(1)
        .json();
    let failed = outcome["restarts"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|report| report["status"] == "failed");
    assert_eq!(failed.map(|report| &report["service"]).collect::<Vec<_>>(), ["b"]);
    assert!(ports.iter().all(|port| server_variable(*port, "A").is_some()));
}

#[test]
fn ctrl_c_forwarded_by_git_or_a_closed_terminal_rolls_back() {
    for signal in [Signal::SIGINT, Signal::SIGHUP] {
        let (project, port) = Sandbox::with_server("A=1\n");
        project.git_env(["service", "start"]);
        let change = project.spawn(&["set", "MODE=hang", "--restart"]);
        wait_until("it hangs", || project.git_env(["service", "logs"]).stdout.contains("hanging"));
        kill(Pid::from_raw(change.id() as i32), signal).unwrap();
        wait_until("the file is back", || !project.read(".env").contains("hang"));
        kill(Pid::from_raw(change.id() as i32), signal).unwrap();
        Run::from(change.wait_with_output().unwrap())
            .exits(1)
            .stderr_has("web is running on the old values");
        assert_eq!(server_variable(port, "MODE").unwrap(), "(unset)");
    }
}

#[test]
fn a_service_that_is_handed_to_another_program_leaves_no_orphan() {
    let (project, port) = Sandbox::with_server("A=1\n");
    project.git_env(["service", "start"]);
    project.write(".git-env.toml", "[services.web]\nstart = \"true\"\nrestart = \"true\"\nstop = \"true\"\nstatus = \"true\"\nready = { type = \"none\" }\n");
    project.git_env(["set", "A=2", "--apply"]);
    assert_eq!(server_variable(port, "A"), None);
}

#[test]
fn only_new_output_matches_a_log_pattern() {
    let project = Sandbox::new("SAY=ready\n");
    project.write(".git-env.toml", "[services.job]\nbefore_start = \"echo ready\"\ncommand = \"echo $SAY; sleep 600\"\nready = { type = \"log_pattern\", pattern = \"^ready$\", timeout = \"2s\" }\n");
    project.git_env(["service", "start"]);
    project
        .try_git_env(["set", "SAY=busy", "--restart"])
        .exits(1)
        .stderr_has("the output did not match")
        .stderr_has("job is running on the old values");
}

#[test]
fn without_a_readiness_check_a_service_must_listen_on_its_port_again() {
    let (project, port) = Sandbox::with_server("");
    project.declare_web("");
    project.git_env(["service", "start"]);
    wait_until("it listens", || server_variable(port, "pid").is_some());
    project.git_env(["set", "DELAY=1.3", "--restart"]);
    assert_eq!(server_variable(port, "DELAY").unwrap(), "1.3");
}

#[test]
fn before_start_runs_first_and_on_rollback_and_inject_can_be_off() {
    let (project, port) = Sandbox::with_server("A=1\n");
    let settings = "before_start = \"! grep -q bad .env && grep ^A= .env >> built\"\ninject = false\nloader = \"python\"\nready = { type = \"tcp\", port = \"${PORT}\" }";
    project.write(
        ".git-env.toml",
        format!("[services.web]\ncommand = \"PORT={port} python3 server.py\"\n{settings}\n"),
    );
    project.git_env(["service", "start"]);
    project.git_env(["set", "A=2", "--apply"]);
    project.git_env(["set", "B=1", "--temporary"]);
    assert_eq!(
        [server_variable(port, "A").unwrap(), server_variable(port, "B").unwrap()],
        ["(unset)", "1"]
    );
    project
        .try_git_env(["set", "A=bad", "--restart"])
        .exits(1)
        .stderr_has("the before_start command ended with");
    assert_eq!(project.read("built"), "A=1\nA=2\nA=2\nA=2\n");
}

#[test]
fn read_only_commands_do_not_run_the_status_command_of_an_unstarted_service() {
    let project = Sandbox::new("A=1\n");
    let commands =
        "start = \"echo $A > up\"\nstop = \"rm up\"\nstatus = \"touch asked; test -e up\"";
    project.write(
        ".git-env.toml",
        format!("[services.db]\n{commands}\nready = {{ type = \"none\" }}\n"),
    );
    project.git_env(["status"]);
    project.git_env(["service", "inspect", "--all"]);
    project.git_env(["set", "A=2", "--apply"]);
    project.git_env(["set", "A=5", "--restart", "-n"]);
    project.git_env(["service", "stop"]);
    assert!(
        !project.has("asked")
            && project.git_env_json(["service", "list"])["services"][0]["state"] == "unknown"
    );
    project.git_env(["service", "start"]);
    project.git_env(["set", "A=3", "--apply"]).stderr_has("restarted db");
    assert_eq!(project.read("up"), "3\n");
    project.remove("up");
    project.git_env(["set", "A=4", "--apply"]);
    project.git_env(["service", "start"]);
    project.git_env(["service", "stop"]);
    assert!(!project.has("up"));
}

#[test]
fn snapshots_and_the_log_can_be_limited_to_a_service() {
    let project = Sandbox::new("");
    project.write(".git-env.toml", "[services.a]\ndir = \"a\"\ncommand = \"true\"\n[services.b]\ndir = \"b\"\ncommand = \"true\"\n");
    ["a/.env", "b/.env"].iter().for_each(|file| project.write(file, "V=1\n"));
    project.git_env(["snapshot", "create", "all"]);
    project.git_env(["snapshot", "create", "-s", "b", "own"]);
    project.git_env(["set", "-s", "a", "V=2", "--apply"]);
    project.git_env(["set", "-s", "b", "V=2", "--apply"]);
    assert_eq!(project.git_env_json(["log", "-s", "a"])["entries"].as_array().unwrap().len(), 1);
    assert_eq!(
        project.git_env_json(["snapshot", "show", "all", "-s", "a"])["files"],
        json!([".env", "a/.env"])
    );
    let values = || [project.get_with(["-s", "a", "V"]), project.get_with(["-s", "b", "V"])];
    project.git_env(["snapshot", "restore", "own"]);
    assert_eq!(values(), ["2", "1"]);
    project.git_env(["undo"]);
    project.git_env(["snapshot", "restore", "all", "-s", "a"]);
    assert_eq!(values(), ["1", "2"]);
}

#[test]
fn attached_services_show_their_output_through_a_restart_and_end_with_ctrl_c() {
    let (project, port) = Sandbox::with_server("PRINT='A TOKEN'\nA=1\nTOKEN=plum-tree-1\n");
    let mut attached = project.spawn(&["service", "start", "--attach"]);
    let mut lines = BufReader::new(attached.stdout.take().unwrap()).lines().map(Result::unwrap);
    let mut next_two = || lines.by_ref().take(2).collect::<Vec<_>>();
    let first = next_two();
    let changed = project.try_git_env(["set", "A=2", "TOKEN=plum-tree-2", "--apply"]);
    let second = next_two();
    kill(Pid::from_raw(attached.id() as i32), Signal::SIGINT).unwrap();
    assert!(attached.wait().unwrap().success());
    changed.exits(0).stderr_has("restarted web");
    assert_eq!(
        [first, second],
        [1, 2].map(|a| [
            format!("web | starting with {a}"),
            "web | starting with ***redacted***".into()
        ])
    );
    assert_eq!(server_variable(port, "A"), None);
}

#[track_caller]
fn wait_for_last_log_line(project: &Sandbox, line: &str) {
    wait_until(line, || project.git_env(["service", "logs", "-n", "1"]).stdout.trim() == line);
}

#[test]
fn a_log_can_be_followed_and_is_kept_private_and_small() {
    let (project, port) = Sandbox::with_server("TALK=1\nA=marker\nTOKEN=plum-tree-1\n");
    project.git_env(["service", "start"]);
    server_variable(port, "A");
    wait_for_last_log_line(&project, "asked for marker");
    let mut follower = project.spawn(&["service", "logs", "-n", "1", "--follow"]);
    let mut lines = BufReader::new(follower.stdout.take().unwrap()).lines().map(Result::unwrap);
    let first = lines.next();
    server_variable(port, "TOKEN");
    let second = lines.next();
    follower.kill().unwrap();
    follower.wait().unwrap();
    assert_eq!([first.unwrap(), second.unwrap()], ["asked for marker", "asked for ***redacted***"]);

    let log = project.sh("ls ~/.local/state/git-env/*/*/logs/web.log").stdout.trim().to_owned();
    project.sh(&format!("seq 2000000 >> '{log}'"));
    server_variable(port, "A");
    wait_for_last_log_line(&project, "asked for marker");
    assert_eq!(
        project.git_env(["service", "logs", "-n", "2"]).stdout,
        "2000000\nasked for marker\n"
    );
    for file in [log.clone(), log + ".old"] {
        assert!(project.mode(&file) == 0o600 && project.read(&file).len() <= 4 << 20);
    }
}

#[test]
fn reveal_also_unmasks_followed_log_lines() {
    let (project, port) = Sandbox::with_server("TALK=1\nLATER=plum-tree-1\n");
    project.git_env(["service", "start"]);
    // The value becomes a secret only after the start, so it is in the log in clear.
    project.append(".env", "PASSWORD=plum-tree-1\n");
    server_variable(port, "LATER");
    wait_for_last_log_line(&project, "asked for ***redacted***");
    let mut follower = project.spawn(&["service", "logs", "-n", "1", "--follow", "--reveal"]);
    let mut lines = BufReader::new(follower.stdout.take().unwrap()).lines().map(Result::unwrap);
    let first = lines.next();
    server_variable(port, "LATER");
    let second = lines.next();
    follower.kill().and_then(|()| follower.wait()).unwrap();
    assert_eq!([first.unwrap(), second.unwrap()], ["asked for plum-tree-1"; 2]);
}

#[test]
fn many_services_restart_and_stop_together() {
    let project = Sandbox::new("A=1\n");
    let service = |n| {
        format!("[services.s{n}]\ncommand = \"sleep 600; exit\"\nready = {{ type = \"none\" }}\n")
    };
    project.write(".git-env.toml", (0..40).map(service).collect::<String>());
    let started = column(&project.git_env_json(["service", "start"])["services"], "pid_new");
    let restarts = project.git_env_json(["set", "A=2", "--apply"])["restarts"].take();
    assert_eq!(column(&restarts, "pid_old"), started);
    let stopped = project.git_env_json(["service", "stop"])["services"].take();
    assert_eq!(column(&stopped, "status"), vec![json!("stopped"); 40]);
    assert_eq!(column(&stopped, "pid_old"), column(&restarts, "pid_new"));
}
