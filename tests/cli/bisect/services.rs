//! A bisect whose test is that the services become ready, and the services after any bisect.

use nix::sys::signal::Signal;

use super::safety::end_with;
use super::{culprits, operations};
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
