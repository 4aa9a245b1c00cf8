//! A bisect whose test is that the services become ready, and the services after any bisect.

use std::io::{BufRead, BufReader};

use nix::sys::signal::Signal;

use super::safety::{end_with, start_waiting_bisect, start_waiting_writer};
use super::{bisect, culprits, operations};
use crate::sandbox::{ManualServer, Sandbox, free_port, server_variable, wait_until};

/// A running server, and a manual edit that would make it start with `mode`.
fn running_and_broken(mode: &str) -> (Sandbox, u16) {
    let (project, port) = Sandbox::with_server("A=1\nMODE=fine\nB=1\n");
    project.git_env(["service", "start"]);
    project.write(".env", format!("PORT={port}\nA=2\nMODE={mode}\nB=2\n"));
    (project, port)
}

#[test]
fn a_running_service_ends_on_the_launch_that_it_had() {
    let (project, port) = running_and_broken("crash");
    let outcome = project.git_env_json(["bisect"]);
    assert_eq!(culprits(&outcome), [".env MODE"]);
    assert_eq!(outcome["good"]["origin"], "services_ready");
    assert_eq!(["A", "MODE"].map(|name| server_variable(port, name).unwrap()), ["1", "fine"]);
    assert_eq!(operations(&project), ["bisect", "hand_edit", "service_start"]);

    project.sh(outcome["revert_command"].as_str().unwrap());
    assert_eq!(["A", "MODE"].map(|name| server_variable(port, name).unwrap()), ["2", "fine"]);
}

#[test]
fn a_stopped_service_stays_stopped_and_the_good_config_is_its_last_ready_one() {
    let (project, port) = Sandbox::with_server("A=1\nB=1\n");
    project.try_git_env(["bisect"]).exits(2).stderr_has("--good");
    project.git_env(["service", "start"]);
    project.git_env(["set", "A=2", "--apply"]);
    project.git_env(["service", "stop"]);
    project.git_env(["set", "MODE=crash", "B=2", "--apply"]);
    project.try_git_env(["service", "start"]).exits(1);
    let services = project.git_env_json(["service", "list"]);

    let run = project.git_env(["bisect"]).stderr_has("2 differences since the services were last");
    run.stderr_has("fatal: MODE is crash")
        .stdout_has("(not set) -> crash")
        .stdout_has("set by user");
    assert_eq!(server_variable(port, "pid"), None);
    assert_eq!(project.git_env_json(["service", "list"]), services);
}

#[test]
fn a_service_that_reads_the_file_itself_is_restored_although_the_file_is_broken() {
    let (project, port) = Sandbox::with_server("A=1\n");
    let command = "set -a; . ./.env; exec python3 server.py";
    let ready = r#"{ type = "http", url = "http://127.0.0.1:${PORT}/health" }"#;
    let settings =
        format!("[services.web]\ncommand = '{command}'\ninject = false\nready = {ready}\n");
    project.write(".git-env.toml", settings);
    project.git_env(["service", "start"]);
    let broken = format!("PORT={port}\nA=2\nMODE=crash\n");
    project.write(".env", &broken);

    assert_eq!(culprits(&project.git_env_json(["bisect"])), [".env MODE"]);
    assert_eq!(server_variable(port, "A").unwrap(), "1");
    assert_eq!(project.read(".env"), broken);
}

#[test]
fn a_command_tests_the_running_services_with_the_values_of_each_trial() {
    let (project, port) = running_and_broken("other");
    let script = format!(
        "import urllib.request as r; assert r.urlopen('http://127.0.0.1:{port}/B').read() == b'1'"
    );
    let pid = server_variable(port, "pid");
    let unrestarted =
        project.try_git_env(["bisect", "--no-restart", "--", "python3", "-c", &script]);
    unrestarted.exits(1).stderr_has("does not fail");
    assert_eq!(server_variable(port, "pid"), pid);

    let outcome = project.git_env_json(["bisect", "--", "python3", "-c", &script]);
    assert_eq!(culprits(&outcome), [".env B"]);
    assert_eq!(server_variable(port, "MODE").unwrap(), "fine");
}

#[test]
fn a_service_is_restored_after_ctrl_c_and_after_a_kill() {
    for (signal, status) in [(Signal::SIGINT, 130), (Signal::SIGKILL, -1)] {
        let (project, port) = running_and_broken("hang");
        let child = project.spawn(&["bisect"]);
        wait_until("the trial's service hangs", || {
            project.git_env(["service", "logs"]).stdout.contains("hanging")
        });
        end_with(child, signal).exits(status);
        wait_until("the service is back", || server_variable(port, "A").is_some_and(|a| a == "1"));
        wait_until("the journal is gone", || !project.has(".git/env/journal.json"));
        assert_eq!(operations(&project), ["bisect", "hand_edit", "service_start"]);
    }
}

#[test]
fn a_stopped_service_is_stopped_again_after_a_kill() {
    let (project, port) = running_and_broken("sick");
    project.git_env(["service", "stop"]);
    let child = project.spawn(&["bisect"]);
    wait_until("the trial's service runs", || server_variable(port, "pid").is_some());
    end_with(child, Signal::SIGKILL);
    wait_until("the service has stopped", || server_variable(port, "pid").is_none());
    wait_until("its record is gone", || !project.has(".git/env/services/web.json"));
}

#[test]
fn dependencies_are_tested_too_and_a_manually_started_service_is_left_alone() {
    let (project, port) = Sandbox::with_server("A=1\n");
    let db_port = free_port();
    project.write("db/.env", format!("PORT={db_port}\nB=1\n"));
    let ready = r#"ready = { type = "http", url = "http://127.0.0.1:${PORT}/health" }"#;
    let db = format!("[services.db]\ndir = \"db\"\ncommand = \"python3 ../server.py\"\n{ready}");
    project.declare_web(&format!("{ready}\ndepends_on = [\"db\"]\n{db}"));
    project.git_env(["service", "start"]);
    project.git_env(["service", "stop", "web"]);
    project.write(".env", format!("PORT={port}\nA=2\n"));
    project.write("db/.env", format!("PORT={db_port}\nB=2\nMODE=crash\n"));

    assert_eq!(culprits(&project.git_env_json(["bisect", "-s", "web"])), ["db/.env MODE"]);
    assert_eq!(server_variable(db_port, "B").unwrap(), "1");
    assert_eq!(server_variable(port, "pid"), None);

    let mut server = ManualServer::start(&project, &format!("PORT={port} python3 server.py"), port);
    project.try_git_env(["bisect"]).exits(2).stderr_has("web was started manually");
    assert!(server.is_running());
}

#[test]
fn a_change_that_waits_for_a_killed_bisect_reaches_the_service() {
    let (project, port) = Sandbox::with_server("A=1\n");
    project.git_env(["snapshot", "create", "good"]);
    project.git_env(["set", "A=2", "--apply"]);
    project.git_env(["service", "start"]);
    let child = start_waiting_bisect(&project);
    let mut writer = start_waiting_writer(&project, "Z=new");
    end_with(child, Signal::SIGKILL);

    assert!(writer.wait().unwrap().success());
    let log = project.read("../writer.log");
    assert!(!log.contains("interrupted"), "the guard must recover first: {log}");
    assert_eq!(["A", "Z"].map(|name| server_variable(port, name).unwrap()), ["2", "new"]);
    // This would never end if the guard's service or the trial's command had inherited the lock.
    project.git_env(["service", "stop"]);
}

#[test]
fn a_save_during_a_restart_by_the_watch_is_not_part_of_the_good_config() {
    let (project, port) = Sandbox::with_server("A=1\n");
    let ready = r#"ready = { type = "http", url = "http://127.0.0.1:${PORT}/health" }"#;
    let waits = "touch ../starting; while test -e ../hold; do sleep 0.02; done";
    project.declare_web(&format!("before_start = '{waits}'\n{ready}"));
    project.git_env(["service", "start"]);
    project.sh("rm ../starting; touch ../hold");
    let mut watch = project.spawn(&["watch"]);
    let first_line = BufReader::new(watch.stderr.as_mut().unwrap()).lines().next();
    assert!(first_line.unwrap().unwrap().contains("watching"));
    let count = |operation: &str| operations(&project).iter().filter(|o| *o == operation).count();

    project.write(".env", format!("PORT={port}\nA=2\n"));
    wait_until("the restart has begun", || project.has("../starting"));
    project.append(".env", "MODE=crash\n");
    wait_until("both saves are logged", || count("hand_edit") >= 2);
    project.remove("../hold");
    wait_until("both restarts have ended", || count("service_restart") == 2);
    end_with(watch, Signal::SIGTERM);

    let outcome = project.git_env_json(["bisect"]);
    assert_eq!(culprits(&outcome), [".env MODE"]);
    assert_eq!(outcome["differences"], 1);
}

#[test]
fn a_service_that_cannot_start_with_a_trials_config_is_stopped_for_that_trial() {
    for (broken, culprit) in [("L='1\n", ".env.local null"), ("L=1\nPORT=\n", ".env.local PORT")] {
        let (project, port) = Sandbox::with_server("A=1\n");
        project.declare_web(r#"ready = { type = "tcp", port = "${PORT}" }"#);
        project.write(".env.local", "L=1\n");
        project.git_env(["service", "start"]);
        project.git_env(["snapshot", "create", "good"]);
        project.write(".env", format!("PORT={port}\nA=2\n"));
        project.write(".env.local", broken);

        let connects = format!("import socket; socket.create_connection(('127.0.0.1', {port}))");
        let run = bisect(&project, &format!("python3 -c \"{connects}\" 2> /dev/null")).exits(0);
        let run = run.stderr_has("web cannot be started with this config");
        assert!(!run.stderr.contains("did not become ready"), "{run}");
        assert_eq!(culprits(&run.json()), [culprit]);
        assert_eq!(server_variable(port, "A").unwrap(), "1");
    }
}

#[test]
fn an_external_service_gets_each_trials_values_and_ends_as_it_began() {
    let project = Sandbox::new("A=1\nMODE=fine\n");
    let settings = r#"[services.db]
        start = "test $MODE != crash && echo $A $MODE > ../up"
        stop = "rm ../up"
        status = "test -e ../up"
        ready = { type = "none" }"#;
    project.write(".git-env.toml", settings);
    project.git_env(["service", "start"]);
    project.git_env(["snapshot", "create", "good"]);
    project.write(".env", "A=2\nMODE=crash\n");

    assert_eq!(culprits(&project.git_env_json(["bisect"])), [".env MODE"]);
    assert_eq!(project.read("../up"), "1 fine\n");
    project.write(".env", "A=2\nMODE=other\n");
    assert_eq!(culprits(&bisect(&project, "grep -q 1 ../up").exits(0).json()), [".env A"]);
    assert_eq!(project.read("../up"), "1 fine\n");

    project.git_env(["service", "stop"]);
    project.write(".env", "A=2\nMODE=crash\n");
    assert_eq!(culprits(&project.git_env_json(["bisect"])), [".env MODE"]);
    assert!(!project.has("../up"));
}
