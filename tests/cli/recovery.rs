//! Changes that are cut off, and stored data that is lost or from the future.

use std::process::Child;

use crate::sandbox::{Run, Sandbox, ask, column, wait_until};

/// A change to two files, caught while it waits for a server that will never be ready.
fn in_mid_change() -> (Sandbox, u16, Child) {
    let (project, port) = Sandbox::with_server("MODE=fine\n");
    project.ok("git env service start && git env set MODE=hang && git env set -f .env.local B=1");
    let writer = project.spawn(&["apply"]);
    wait_until("the new server runs", || {
        project.ok("git env service logs").stdout.contains("hanging")
    });
    wait_until("it is on record", || {
        project.json("service list")["services"][0]["state"] == "running"
    });
    (project, port, writer)
}

fn kill(mut writer: Child) {
    writer.kill().unwrap();
    writer.wait().unwrap();
}

#[test]
fn the_next_command_repairs_a_killed_change_and_starts_nothing() {
    let (project, port, writer) = in_mid_change();
    assert_eq!(
        project.get("MODE"),
        "hang",
        "a reader neither waits nor repairs while the writer lives"
    );
    kill(writer);
    project
        .ok("git env status")
        .says("a change was cut off; rolled back .env, .env.local")
        .says("stale");
    assert_eq!(project.read(".env"), format!("PORT={port}\nMODE=fine\n"));
    assert!(!project.has(".env.local") && ask(port, "MODE").is_none());
    assert_eq!(column(&project.json("status")["staged"], "variable"), ["MODE", "B"]);
    assert_eq!(project.json("log")["entries"][0]["status"], "recovered");
    project.ok("git env service restart && git env log --verify");
    assert_eq!(ask(port, "MODE").unwrap(), "fine");
}

#[test]
fn recovery_needs_no_key_and_keeps_a_hand_edit() {
    let (project, _, writer) = in_mid_change();
    kill(writer);
    project
        .ok("rm -r ../.local/share && echo HAND=1 >> .env.local && echo junk > .env.git-env.tmp");
    project.ok("git env list").says(".env.local was edited by hand meanwhile");
    assert!(project.read(".env").contains("MODE=fine") && !project.has(".env.git-env.tmp"));
    assert_eq!(project.read(".env.local"), "HAND=1\n");
}

#[test]
fn a_change_that_reached_only_one_file_is_rolled_back() {
    let (project, port, writer) = in_mid_change();
    kill(writer);
    project.ok("rm .env.local && git env list").says("a change was cut off");
    assert_eq!(project.read(".env"), format!("PORT={port}\nMODE=fine\n"));
}

#[test]
fn recovery_finds_the_backups_from_another_home_or_waits_for_them() {
    let (project, _, writer) = in_mid_change();
    kill(writer);
    project.ok("mv ../.local/state ../unmounted && git env list").says("out of reach");
    assert!(project.has(".git/env/journal.json") && project.read(".env").contains("MODE=hang"));
    project
        .ok("mv ../unmounted ../.local/state && XDG_STATE_HOME=~/other git env list")
        .says("rolled back");
    assert!(project.read(".env").contains("MODE=fine") && !project.has(".env.local"));
}

#[test]
fn a_rollback_takes_out_its_own_change_and_keeps_a_hand_edit() {
    let (project, port, writer) = in_mid_change();
    project.ok(&format!("echo '# mine' >> .env && kill -INT {}", writer.id()));
    Run::from(writer.wait_with_output().unwrap()).exits(1).says("that edit is kept");
    assert_eq!(project.read(".env"), format!("PORT={port}\nMODE=fine\n# mine\n"));
}

#[test]
fn a_change_that_fails_after_its_snapshot_is_not_restored_later() {
    let project = Sandbox::new("A=0\n");
    project.ok("git env snapshot create && rm .git/env/audit.lock && mkdir .git/env/audit.lock");
    project.sh("git env set A=bad --apply").exits(2).says("the change was rolled back");
    project.ok("rmdir .git/env/audit.lock");
    assert_eq!(project.json("snapshot restore")["status"], "unchanged");
    assert_eq!(project.read(".env"), "A=0\n");
}

#[test]
fn ctrl_c_during_a_restart_rolls_back() {
    let (project, port, writer) = in_mid_change();
    project.ok(&format!("kill -INT {}", writer.id()));
    Run::from(writer.wait_with_output().unwrap()).exits(1).says("interrupted").says("rolled back");
    assert_eq!(
        (project.get("MODE").as_str(), ask(port, "MODE").unwrap().as_str()),
        ("fine", "fine")
    );
}

#[test]
fn a_kill_at_any_moment_leaves_all_files_old_or_all_new() {
    let project = Sandbox::new("A=0\n");
    project.write(".env.local", "B=0\n");
    let start = std::time::Instant::now();
    project.ok("git env set A=x B=x --apply");
    let whole = start.elapsed();
    for step in 1..=30 {
        let writer = project.spawn(&["set", &format!("A={step}"), &format!("B={step}"), "--apply"]);
        // Not a wait for anything: it spreads the kills over the length of a change.
        std::thread::sleep(whole * step / 30);
        kill(writer);
        project.ok("git env status");
        assert_eq!(project.read(".env")[2..], project.read(".env.local")[2..], "step {step}");
    }
    project.ok("git env set A=last --apply && git env log --verify && git fsck");
}

#[test]
fn a_snapshot_that_cannot_be_recorded_rolls_the_change_back() {
    let project = Sandbox::new("A=0\n");
    project.ok("git env set A=1 --apply && touch .git/refs/env/snapshots.lock");
    project.sh("git env set A=2 --apply").exits(2).says("the change was rolled back");
    assert_eq!(project.read(".env"), "A=1\n");
}

#[test]
fn with_the_identity_lost_work_goes_on() {
    let project = Sandbox::new("A=0\n");
    project
        .ok("git env set A=1 --apply && git env set STAGED=1 && mv ../.local/share ../found-later");
    project.sh("git env snapshot restore").exits(2).says("is missing").says("git env backup list");
    project.ok("git env status && git env log && git env set A=2").says("is kept as");
    project.ok("git env apply").says("encrypted to another identity");
    project.ok("git env undo");
    assert_eq!(project.read(".env"), "A=1\n");

    let first =
        project.json("snapshot list")["snapshots"].as_array().unwrap().last().unwrap()["id"]
            .clone();
    let show = format!("git env snapshot show {}", first.as_str().unwrap());
    project.ok(&format!("GIT_ENV_IDENTITY=../found-later/git-env/identity {show}")).says("A=0");
    project.ok(&format!("GIT_ENV_KEY=$(cat ../found-later/git-env/identity) {show}")).says("A=0");
}

#[test]
fn with_the_ref_deleted_or_broken_work_goes_on_and_the_repository_is_sound() {
    for damage in [
        "git update-ref -d refs/env/snapshots",
        "echo garbage > .git/refs/env/snapshots",
        "rm -rf .git/objects/??",
        "rm -f .git/objects/$(git rev-parse refs/env/snapshots:index.json | sed 's|..|&/|')",
    ] {
        let project = Sandbox::new("A=0\n");
        project.ok(&format!("git env set A=1 --apply && {damage}"));
        project.ok("git env set A=2 --apply").says("is rebuilt");
        project.ok("git gc -q --prune=now && git fsck && git env snapshot restore");
        assert_eq!(project.read(".env"), "A=1\n", "{damage}");
    }
}

#[test]
fn a_newer_format_is_refused_untouched() {
    for stored in [
        ".git/env/worktree.json",
        "../.local/state/git-env/*/format.json",
        ".git/env/journal.json",
        ".git/env/audit.jsonl",
    ] {
        let project = Sandbox::new("A=0\n");
        project.ok("git env set A=1 --apply");
        let future = "{\"version\":2}";
        project.ok(&format!("for f in {stored}; do echo '{future}' > $f; done"));
        project.sh("git env set A=2 --apply").exits(2).says("written by a newer git env");
        assert_eq!(
            project.ok(&format!("cat .env {stored}")).stdout,
            format!("A=1\n{future}\n"),
            "{stored}"
        );
    }
}
