//! Injects a failure at every step of a transaction, and tests other accidents during a change.

use std::process::Child;

use serde_json::Value;

use crate::sandbox::{Run, Sandbox, column, contains_text, files_under, wait_until};

const FILES: [&str; 3] = [".env", "api/.env", "app.yaml"];

/// A project with two services that restart quickly, and exit when the project is deleted.
fn project_with_services() -> Sandbox {
    let project = Sandbox::new("TOKEN=plum-tree-0\n");
    project.write(".gitignore", ".env\napp.yaml\n");
    project.write("api/.env", "TOKEN=plum-tree-0\n");
    project.write("app.yaml", "token: plum-tree-0\n");
    let service = "command = \"echo up; while [ -d ~/project ]; do sleep 0.5; done\"\nready = { type = \"log_pattern\", pattern = \"up\" }";
    project.write(".git-env.toml", format!("[services.a]\n{service}\nfiles = [\"app.yaml\"]\n[services.b]\n{service}\ndir = \"api\"\n"));
    project.git_env(["service", "start"]);
    project
}

fn token_versions(project: &Sandbox) -> [String; 3] {
    FILES.map(|file| {
        project.read(file).lines().next().unwrap().rsplit('-').next().unwrap().to_owned()
    })
}

#[track_caller]
fn assert_no_leftovers_or_damage(project: &Sandbox, context: &str) {
    let is_temporary = |file: &&std::path::PathBuf| {
        file.iter()
            .skip(project.home.iter().count())
            .any(|part| part.to_string_lossy().ends_with(".tmp"))
    };
    let files = files_under(&project.home);
    let left = files
        .iter()
        .filter(is_temporary)
        .find(|file| contains_text(&std::fs::read(file).unwrap(), "plum-tree"));
    assert_eq!(left, None, "{context}");
    let checked =
        project.try_sh("git fsck --no-dangling 2>&1 | grep -v ^notice: ; git env log --verify");
    assert!(
        checked.code == 0 && checked.stdout.starts_with("the audit log is intact"),
        "{context}: {checked}"
    );
}

/// Injects a fault at step 1, then at step 2, and so on, until the change has no such step.
#[cfg(debug_assertions)]
fn inject_fault_at_every_step(kind: &str) -> usize {
    let project = project_with_services();
    for step in 1.. {
        let old = token_versions(&project);
        let context = format!("{kind} at step {step}");
        let id = format!("--correlation-id s{step}");
        let run = project.try_sh(&format!("rm -f ~/struck; GIT_ENV_FAULT={kind}:{step} git env set -f .env TOKEN=plum-tree-{step} --everywhere --apply {id}"));
        let context = format!("{context}:\n{run}");
        // The user edits a file before the next command has run the recovery.
        let edit = format!("EDIT_{step}=1\n");
        project.write("api/.env", project.read("api/.env") + &edit);
        let next = project.sh(&format!("git env log --json {id}"));

        let now = token_versions(&project);
        let statuses = column(&next.json()["entries"], "status");
        let is_new = now == [(); 3].map(|()| step.to_string());
        assert!(is_new || now == old, "{now:?} after {context}");
        assert!(project.read("api/.env").ends_with(&edit), "{context}");
        assert_eq!(
            statuses == ["applied"] || statuses == ["applied_not_restarted"],
            is_new,
            "{statuses:?} after {context}"
        );
        assert!(kind == "kill" || is_new || run.code != 0, "{context}");
        let had_started =
            run.both_streams().contains("rolled back") || next.stdout.contains("cut off");
        let is_told = |status: &Value| *status == "rolled_back" || *status == "recovered";
        assert!(!had_started || statuses.iter().any(is_told), "{statuses:?} after {context}");
        assert_no_leftovers_or_damage(&project, &context);
        if !project.has("../struck") {
            assert!(is_new && run.code == 0, "{context}");
            return step;
        }
        project.git_env(["service", "start"]);
    }
    unreachable!()
}

#[test]
#[cfg(debug_assertions)]
fn a_change_is_all_or_nothing_when_killed_at_any_step() {
    assert!(inject_fault_at_every_step("kill") > 40);
}

#[test]
#[cfg(debug_assertions)]
fn a_change_is_all_or_nothing_when_the_disk_fills_at_any_step() {
    assert!(inject_fault_at_every_step("full") > 15);
}

#[test]
#[cfg(debug_assertions)]
fn a_change_is_all_or_nothing_when_a_write_is_denied_at_any_step() {
    assert!(inject_fault_at_every_step("refuse") > 30);
}

#[test]
#[cfg(debug_assertions)]
fn a_change_is_all_or_nothing_when_git_fails_at_any_step() {
    assert!(inject_fault_at_every_step("git") > 5);
}

#[test]
fn thirty_two_writers_in_two_work_trees_all_succeed_during_git_gc() {
    let main = Sandbox::new("");
    main.commit_all();
    main.git(["worktree", "add", "-q", "../feature"]);
    main.run("touch", ["../feature/.env"]);
    let trees = [main.at("."), main.at("../feature")];
    let mut gc = main
        .command("sh")
        .args(["-c", "until [ -e ~/done ]; do git gc -q 2>/dev/null; done"])
        .spawn()
        .unwrap();
    let writers: Vec<Child> = (0..32)
        .map(|n| trees[n % 2].spawn(&["set", &format!("KEY_{n}=plum-tree-{n}"), "--apply"]))
        .collect();
    let outputs: Vec<_> =
        writers.into_iter().map(|writer| writer.wait_with_output().unwrap()).collect();
    main.write("../done", "");
    gc.wait().unwrap();
    outputs.into_iter().for_each(|output| _ = Run::from(output).exits(0));
    for tree in &trees {
        assert_eq!(tree.read(".env").lines().count(), 16);
        assert_eq!(tree.git_env_json(["status"])["hand_edits"], serde_json::json!([]));
    }
    assert_no_leftovers_or_damage(&main, "after all");
}

/// Starts a change that waits in a service's `before_start` until the file `hold` is deleted.
fn start_blocked_change(project: &Sandbox) -> Child {
    let hold = "before_start = \"touch ~/held; while [ -e ~/hold ]; do sleep 0.02; done\"\n";
    project.write(".git-env.toml", project.read(".git-env.toml") + hold);
    project.write("../hold", "");
    let writer =
        project.spawn(&["set", "-f", ".env", "TOKEN=plum-tree-1", "--everywhere", "--apply"]);
    wait_until("the restart has begun", || project.has("../held"));
    writer
}

#[test]
fn the_lock_of_a_dead_process_blocks_nobody() {
    let project = project_with_services();
    let mut writer = start_blocked_change(&project);
    let waiting = project.spawn(&["set", "OTHER=1", "--apply", "--no-restart"]);
    writer.kill().and_then(|()| writer.wait()).unwrap();
    assert!(waiting.wait_with_output().unwrap().status.success());
    project.sh("rm ~/hold");
    assert_eq!(
        (token_versions(&project), project.get("OTHER")),
        (["0"; 3].map(String::from), "1".into())
    );
}

#[test]
fn a_branch_switch_and_a_hand_edit_during_a_restart_are_kept() {
    let project = project_with_services();
    project.git(["add", ".gitignore"]);
    project.git(["-c", "user.name=t", "-c", "user.email=t@example.com", "commit", "-qm", "a"]);
    let writer = start_blocked_change(&project);
    project.git(["checkout", "-qb", "other"]);
    project.append(".env", "MINE=1\n");
    project.sh("rm ~/hold");
    assert!(writer.wait_with_output().unwrap().status.success());
    assert_eq!(column(&project.git_env_json(["status"])["hand_edits"], "variable"), ["MINE"]);
    project.git_env(["undo"]);
    assert_eq!(project.read(".env"), "TOKEN=plum-tree-0\nMINE=1\n");
}

#[test]
fn a_moved_repository_keeps_its_stage_its_history_and_its_undo() {
    let project = Sandbox::new("A=0\n");
    project.git_env(["set", "A=1", "--apply"]);
    project.git_env(["set", "B=1"]);
    project.run("mv", ["../project", "../moved"]);
    let moved = project.at(project.home.join("moved"));
    moved.git_env(["apply"]);
    moved.git_env(["undo"]);
    moved.git_env(["undo"]);
    assert_eq!(moved.read(".env"), "A=0\n");
}

#[test]
fn a_rewound_ref_still_works_and_a_locked_ref_is_reported() {
    let project = Sandbox::new("A=0\n");
    project.sh("git env set A=1 --apply && old=$(git rev-parse refs/env/snapshots) && git env set A=2 --apply && git update-ref refs/env/snapshots $old");
    project.git_env(["set", "A=3", "--apply"]);
    project.git_env(["snapshot", "restore"]);
    assert_eq!(project.read(".env"), "A=2\n");

    project.run("touch", [".git/refs/env/snapshots.lock"]);
    project
        .try_git_env(["set", "A=4", "--apply"])
        .exits(2)
        .stderr_has("snapshots.lock")
        .stderr_has("rolled back");
    project.remove(".git/refs/env/snapshots.lock");
    project.git_env(["undo"]);
    assert_eq!(project.read(".env"), "A=3\n");
    assert_no_leftovers_or_damage(&project, "after all");
}

#[test]
fn without_a_writable_home_reading_works_and_nothing_changes() {
    let project = Sandbox::new("A=0\n");
    project.write("../file", "");
    for home in ["HOME=~/file", "HOME=", "HOME=relative"] {
        let run = project.try_sh(&format!("export XDG_DATA_HOME=~/data; {home} XDG_STATE_HOME=$XDG_DATA_HOME/../file git env set A=1 --apply"));
        run.exits(2).stderr_has("nothing was changed");
        assert_eq!(
            project
                .sh(&format!(
                    "{home} XDG_STATE_HOME=/dev/null XDG_DATA_HOME=/dev/null git env get A"
                ))
                .stdout,
            "0\n"
        );
    }
    project.sh("export XDG_DATA_HOME=~/data XDG_STATE_HOME=~/state; unset HOME; git env set A=2 --apply && git env undo");
    assert_eq!(project.read(".env"), "A=0\n");
}

#[test]
fn an_object_that_git_silently_loses_is_written_again() {
    let project = Sandbox::new("A=0\n");
    let real = project.sh("command -v git").stdout;
    let lose = "case \"$*\" in *fast-import*) mkdir ~/lost 2>/dev/null && rm -f .git/objects/$(echo $KEYS | sed 's,..,&/,');; esac";
    project.write(
        "../bin/git",
        format!("#!/bin/sh\n{} \"$@\" || exit\n{lose}\nexit 0\n", real.trim()),
    );
    project.sh("chmod +x ~/bin/git && KEYS=$(printf '.env\\tA\\n' | git hash-object --stdin) PATH=~/bin:$PATH git-env snapshot create");
    assert!(project.has("../lost"));
    project.sh("git cat-file -e $(printf '.env\\tA\\n' | git hash-object --stdin)");
    assert_no_leftovers_or_damage(&project, "after all");
}
