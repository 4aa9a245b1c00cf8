//! A bisect leaves the files as it found them, however it ends.

use std::process::Child;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::{bisect, culprits, edited, edited_file, operations};
use crate::sandbox::{Run, Sandbox, files_under, github_token, is_alive, wait_until};

/// Fails in the first trial. In the second, which has the good values, it waits for the file `go`.
const WAITS: &str = "test $A = 2 && exit 1; echo $$ > ../pid.tmp; mv ../pid.tmp ../pid; \
                     until test -e ../go; do sleep 0.02; done";

fn start_waiting_bisect(project: &Sandbox) -> Child {
    let child = project.spawn(&["bisect", "--good", "good", "--", "sh", "-c", WAITS]);
    wait_until("the second trial runs", || project.has("../pid"));
    child
}

pub fn end_with(child: Child, signal: Signal) -> Run {
    kill(Pid::from_raw(child.id() as i32), signal).unwrap();
    child.wait_with_output().unwrap().into()
}

fn bisect_entries(project: &Sandbox) -> usize {
    operations(project).iter().filter(|operation| *operation == "bisect").count()
}

#[test]
fn after_a_signal_the_files_are_restored_and_the_command_has_ended() {
    for (signal, status) in [(Signal::SIGINT, 130), (Signal::SIGTERM, 143), (Signal::SIGKILL, -1)] {
        let project = edited("A=1\n", "A=2\n");
        project.write(".env.local", "B=1\n");
        project.sh("chmod 640 .env.local");
        let child = start_waiting_bisect(&project);
        assert!(project.read(".env") == "A=1\n" && !project.has(".env.local"));

        end_with(child, signal).exits(status);
        if signal == Signal::SIGKILL {
            wait_until("the guard has recovered", || !project.has(".git/env/journal.json"));
        }
        assert_eq!([project.read(".env"), project.read(".env.local")], ["A=2\n", "B=1\n"]);
        assert_eq!(project.mode(".env.local"), 0o640);
        wait_until("the command has ended", || !is_alive(&project, project.read("../pid").trim()));
        assert_eq!(operations(&project), ["bisect", "hand_edit", "snapshot_create"]);
    }
}

#[test]
fn the_next_command_sees_the_current_config_after_a_kill_at_any_step() {
    let project = edited("A=1\nB=1\n", "A=2\nB=2\n");
    project.git_env(["set", "--temporary", "C=1"]);
    for step in 1.. {
        let entries = bisect_entries(&project);
        let script =
            format!("GIT_ENV_FAULT=kill:{step} git env bisect --good good -- grep -q A=1 .env");
        let status = project.try_sh(&script).code;
        assert_eq!(project.get("C"), "1", "step {step}");
        assert_eq!(project.read(".env"), "A=2\nB=2\n", "step {step}");
        assert!(bisect_entries(&project) <= entries + 1, "step {step}");
        if status == 0 {
            assert!(step > 20);
            break;
        }
        assert_eq!(status, 137, "step {step}");
    }
    let mut others = operations(&project);
    others.retain(|operation| operation != "bisect");
    assert_eq!(others, ["set", "hand_edit", "snapshot_create"]);
    assert!(!files_under(&project.home).iter().any(|file| file.ends_with("trial")));
}

#[test]
fn an_edit_during_a_trial_is_kept_and_stops_the_bisect() {
    let project = edited("A=1\n", "A=2\n");
    let child = start_waiting_bisect(&project);
    project.append(".env", "MINE=1\n");
    project.write("../go", "");
    Run::from(child.wait_with_output().unwrap()).exits(1).stderr_has(".env was edited during");
    assert_eq!(project.read(".env"), "A=2\nMINE=1\n");
    assert_eq!(operations(&project)[..2], ["hand_edit", "bisect"]);
}

#[test]
fn a_writing_command_fails_inside_a_trial_and_waits_outside() {
    let project = edited("A=1\n", "A=2\n");
    bisect(&project, "git env set B=1 --apply").exits(1).stderr_has("a bisect runs cannot change");

    let child = start_waiting_bisect(&project);
    let mut writer = project.spawn(&["set", "B=1", "--apply"]);
    project.write("../go", "");
    Run::from(child.wait_with_output().unwrap()).exits(0);
    assert!(writer.wait().unwrap().success());
    assert_eq!(project.read(".env"), "A=2\nB=1\n");
}

#[test]
fn symlinks_stay_symlinks() {
    let project = Sandbox::new("A=1\nB=1\n");
    project.sh("mkdir api && ln -s ../.env api/.env");
    project.git_env(["snapshot", "create", "good"]);
    project.write(".env", "A=2\nB=2\n");
    project.sh("ln -s .env .env.local");

    assert_eq!(culprits(&bisect(&project, "grep -q B=1 api/.env").exits(0).json()), [".env B"]);
    let outcome = bisect(&project, "test ! -e .env.local").exits(0).json();
    assert_eq!(culprits(&outcome), [".env.local null"]);
    assert_eq!(project.sh("readlink api/.env .env.local").stdout, "../.env\n.env\n");
    assert_eq!(project.read(".env"), "A=2\nB=2\n");
}

#[test]
fn an_old_secret_in_a_tracked_file_and_a_read_only_environment_need_consent() {
    let good = format!("token: {}\n", github_token("old"));
    let project = edited_file("app.yaml", &good, "token: none\n");
    project.commit_all();
    bisect(&project, "touch ran").exits(1).stdout_has("git tracks app.yaml");
    assert!(!project.has("ran"));
    project.git_env(["bisect", "--allow", "tracked", "--", "grep", "-q", "ghp_", "app.yaml"]);
    assert_eq!(project.read("app.yaml"), "token: none\n");

    let project = edited_file(".env.production", "P=1\n", "P=2\n");
    project.write(".git-env.toml", "read_only = [\"production\"]\n");
    bisect(&project, "false").exits(1).stdout_has("--allow read-only");
    let test = ["--", "grep", "-q", "P=1", ".env.production"];
    let outcome = project.git_env_json([&["bisect", "--allow", "read-only"], &test[..]].concat());
    project.sh(outcome["revert_command"].as_str().unwrap());
    assert_eq!(project.read(".env.production"), "P=1\n");
}
