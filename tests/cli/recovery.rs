//! Recovery from interrupted changes, lost stored data, and data from a newer version.

use std::process::Child;

use crate::sandbox::{Run, Sandbox, column, server_variable, wait_until};

/// Starts a change to two files, and returns while it waits for a server that never becomes ready.
fn start_stuck_change() -> (Sandbox, u16, Child) {
    let (project, port) = Sandbox::with_server("MODE=fine\n");
    project.git_env(["service", "start"]);
    project.git_env(["set", "MODE=hang"]);
    project.git_env(["set", "-f", ".env.local", "B=1"]);
    let writer = project.spawn(&["apply"]);
    wait_until("the new server runs", || {
        project.git_env(["service", "logs"]).stdout.contains("hanging")
    });
    wait_until("it is on record", || {
        project.git_env_json(["service", "list"])["services"][0]["state"] == "running"
    });
    (project, port, writer)
}

fn kill(mut writer: Child) {
    writer.kill().unwrap();
    writer.wait().unwrap();
}

#[test]
fn the_next_command_repairs_a_killed_change_and_starts_nothing() {
    let (project, port, writer) = start_stuck_change();
    assert_eq!(
        project.get("MODE"),
        "hang",
        "a reader neither waits nor repairs while the writer lives"
    );
    kill(writer);
    project
        .git_env(["status"])
        .stderr_has("a change was interrupted; rolled back .env, .env.local")
        .stdout_has("uses old values");
    assert_eq!(project.read(".env"), format!("PORT={port}\nMODE=fine\n"));
    assert!(!project.has(".env.local") && server_variable(port, "MODE").is_none());
    assert_eq!(column(&project.git_env_json(["status"])["staged"], "variable"), ["MODE", "B"]);
    assert_eq!(project.git_env_json(["log"])["entries"][0]["status"], "recovered");
    project.git_env(["service", "restart"]);
    project.git_env(["log", "--verify"]);
    assert_eq!(server_variable(port, "MODE").unwrap(), "fine");
}

#[test]
fn recovery_needs_no_key_and_keeps_a_hand_edit() {
    let (project, _, writer) = start_stuck_change();
    kill(writer);
    project.run("rm", ["-r", "../.local/share"]);
    project.append(".env.local", "HAND=1\n");
    project.write(".env.git-env.tmp", "junk\n");
    project.git_env(["list"]).stderr_has(".env.local was edited manually during the change");
    assert!(project.read(".env").contains("MODE=fine") && !project.has(".env.git-env.tmp"));
    assert_eq!(project.read(".env.local"), "HAND=1\n");
}

#[test]
fn a_change_that_reached_only_one_file_is_rolled_back() {
    let (project, port, writer) = start_stuck_change();
    kill(writer);
    project.remove(".env.local");
    project.git_env(["list"]).stderr_has("a change was interrupted");
    assert_eq!(project.read(".env"), format!("PORT={port}\nMODE=fine\n"));
}

#[test]
fn recovery_finds_the_backups_from_another_home_or_waits_for_them() {
    let (project, _, writer) = start_stuck_change();
    kill(writer);
    project.run("mv", ["../.local/state", "../unmounted"]);
    project.git_env(["list"]).stderr_has("cannot be found");
    assert!(project.has(".git/env/journal.json") && project.read(".env").contains("MODE=hang"));
    project.run("mv", ["../unmounted", "../.local/state"]);
    project.sh("XDG_STATE_HOME=~/other git env list").stderr_has("rolled back");
    assert!(project.read(".env").contains("MODE=fine") && !project.has(".env.local"));
}

#[test]
fn a_rollback_removes_its_own_change_and_keeps_a_hand_edit() {
    let (project, port, writer) = start_stuck_change();
    project.sh(&format!("echo '# mine' >> .env && kill -INT {}", writer.id()));
    Run::from(writer.wait_with_output().unwrap()).exits(1).stderr_has("that edit is kept");
    assert_eq!(project.read(".env"), format!("PORT={port}\nMODE=fine\n# mine\n"));
}

#[test]
fn a_change_that_fails_after_its_snapshot_is_not_restored_later() {
    let project = Sandbox::new("A=0\n");
    project.git_env(["snapshot", "create"]);
    project.remove(".git/env/audit.lock");
    project.run("mkdir", [".git/env/audit.lock"]);
    project
        .try_git_env(["set", "A=bad", "--apply"])
        .exits(2)
        .stderr_has("the change was rolled back");
    project.run("rmdir", [".git/env/audit.lock"]);
    assert_eq!(project.git_env_json(["snapshot", "restore"])["status"], "unchanged");
    assert_eq!(project.read(".env"), "A=0\n");
}

#[test]
fn ctrl_c_during_a_restart_rolls_back() {
    let (project, port, writer) = start_stuck_change();
    project.sh(&format!("kill -INT {}", writer.id()));
    Run::from(writer.wait_with_output().unwrap())
        .exits(1)
        .stderr_has("interrupted")
        .stderr_has("rolled back");
    assert_eq!(
        (project.get("MODE").as_str(), server_variable(port, "MODE").unwrap().as_str()),
        ("fine", "fine")
    );
}

#[test]
fn a_kill_at_any_moment_leaves_all_files_old_or_all_new() {
    let project = Sandbox::new("A=0\n");
    project.write(".env.local", "B=0\n");
    let start = std::time::Instant::now();
    project.git_env(["set", "A=x", "B=x", "--apply"]);
    let whole = start.elapsed();
    for step in 1..=30 {
        let writer = project.spawn(&["set", &format!("A={step}"), &format!("B={step}"), "--apply"]);
        // This sleep does not wait for a condition. It spreads the kills over the duration of a
        // change.
        std::thread::sleep(whole * step / 30);
        kill(writer);
        project.git_env(["status"]);
        assert_eq!(project.read(".env")[2..], project.read(".env.local")[2..], "step {step}");
    }
    project.git_env(["set", "A=last", "--apply"]);
    project.git_env(["log", "--verify"]);
    project.git(["fsck"]);
}

#[test]
fn a_snapshot_that_cannot_be_recorded_rolls_the_change_back() {
    let project = Sandbox::new("A=0\n");
    project.git_env(["set", "A=1", "--apply"]);
    project.run("touch", [".git/refs/env/snapshots.lock"]);
    project
        .try_git_env(["set", "A=2", "--apply"])
        .exits(2)
        .stderr_has("the change was rolled back");
    assert_eq!(project.read(".env"), "A=1\n");
}

#[test]
fn commands_still_work_after_the_identity_is_lost() {
    let project = Sandbox::new("A=0\n");
    project.git_env(["set", "A=1", "--apply"]);
    project.git_env(["set", "STAGED=1"]);
    project.run("mv", ["../.local/share", "../found-later"]);
    project
        .try_git_env(["snapshot", "restore"])
        .exits(2)
        .stderr_has("is missing")
        .stderr_has("git env backup list");
    project.git_env(["status"]);
    project.git_env(["log"]);
    project.git_env(["set", "A=2"]).stderr_has("renamed it to");
    project.git_env(["apply"]).stderr_has("encrypted to another identity");
    project.git_env(["undo"]);
    assert_eq!(project.read(".env"), "A=1\n");

    let first =
        project.git_env_json(["snapshot", "list"])["snapshots"].as_array().unwrap().last().unwrap()
            ["id"]
            .clone();
    let show = format!("git env snapshot show {}", first.as_str().unwrap());
    project
        .sh(&format!("GIT_ENV_IDENTITY=../found-later/git-env/identity {show}"))
        .stdout_has("A=0");
    project
        .sh(&format!("GIT_ENV_KEY=$(cat ../found-later/git-env/identity) {show}"))
        .stdout_has("A=0");
}

#[test]
fn commands_and_git_fsck_still_work_after_the_ref_is_deleted_or_broken() {
    for damage in [
        "git update-ref -d refs/env/snapshots",
        "echo garbage > .git/refs/env/snapshots",
        "rm -rf .git/objects/??",
        "rm -f .git/objects/$(git rev-parse refs/env/snapshots:index.json | sed 's|..|&/|')",
    ] {
        let project = Sandbox::new("A=0\n");
        project.sh(&format!("git env set A=1 --apply && {damage}"));
        project.git_env(["set", "A=2", "--apply"]).stderr_has("so git env rebuilt it");
        project.git(["gc", "-q", "--prune=now"]);
        project.git(["fsck"]);
        project.git_env(["snapshot", "restore"]);
        assert_eq!(project.read(".env"), "A=1\n", "{damage}");
    }
}

#[test]
fn data_in_a_newer_format_is_refused_and_left_unchanged() {
    for stored in [
        ".git/env/worktree.json",
        "../.local/state/git-env/*/format.json",
        ".git/env/journal.json",
        ".git/env/audit.jsonl",
    ] {
        let project = Sandbox::new("A=0\n");
        project.git_env(["set", "A=1", "--apply"]);
        let future = "{\"version\":2}";
        project.sh(&format!("for f in {stored}; do echo '{future}' > $f; done"));
        project
            .try_git_env(["set", "A=2", "--apply"])
            .exits(2)
            .stderr_has("written by a newer git env");
        assert_eq!(
            project.sh(&format!("cat .env {stored}")).stdout,
            format!("A=1\n{future}\n"),
            "{stored}"
        );
    }
}
