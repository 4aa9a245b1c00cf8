//! A failure at every step of a transaction, and the accidents that can happen around one.

use std::process::Child;

use serde_json::Value;

use crate::sandbox::{Sandbox, column, files_under, holds, wait_until};

const FILES: [&str; 3] = [".env", "api/.env", "app.yaml"];

/// Two services that are quick to restart, and end by themselves once the project is gone.
fn project() -> Sandbox {
    let project = Sandbox::new("TOKEN=plum-tree-0\n");
    project.write(".gitignore", ".env\napp.yaml\n");
    project.write("api/.env", "TOKEN=plum-tree-0\n");
    project.write("app.yaml", "token: plum-tree-0\n");
    let service = "command = \"echo up; while [ -d ~/project ]; do sleep 0.5; done\"\nready = { type = \"log_pattern\", pattern = \"up\" }";
    project.write(".git-env.toml", format!("[services.a]\n{service}\nfiles = [\"app.yaml\"]\n[services.b]\n{service}\ndir = \"api\"\n"));
    project.ok("git env service start");
    project
}

fn values(project: &Sandbox) -> [String; 3] {
    FILES.map(|file| {
        project.read(file).lines().next().unwrap().rsplit('-').next().unwrap().to_owned()
    })
}

#[track_caller]
fn assert_sound(project: &Sandbox, context: &str) {
    let is_temporary = |file: &&std::path::PathBuf| {
        file.iter()
            .skip(project.home.iter().count())
            .any(|part| part.to_string_lossy().ends_with(".tmp"))
    };
    let files = files_under(&project.home);
    let left = files
        .iter()
        .filter(is_temporary)
        .find(|file| holds(&std::fs::read(file).unwrap(), "plum-tree"));
    assert_eq!(left, None, "{context}");
    let checked =
        project.sh("git fsck --no-dangling 2>&1 | grep -v ^notice: ; git env log --verify");
    assert!(
        checked.code == 0 && checked.stdout.starts_with("the audit log is intact"),
        "{context}: {}",
        checked.all()
    );
}

/// Strikes at the first step, then the second, until the change gets through untouched.
#[cfg(debug_assertions)]
fn strike_at_every_step(kind: &str) -> usize {
    let project = project();
    for step in 1.. {
        let (old, context) = (values(&project), format!("{kind} at step {step}"));
        let id = format!("--correlation-id s{step}");
        let run = project.sh(&format!("rm -f ~/struck; GIT_ENV_FAULT={kind}:{step} git env set -f .env TOKEN=plum-tree-{step} --everywhere --apply {id}"));
        let context = format!("{context}:\n{}", run.all());
        // Before the next command has repaired anything, the user edits a file.
        let edit = format!("EDIT_{step}=1\n");
        project.write("api/.env", project.read("api/.env") + &edit);
        let next = project.ok(&format!("git env log --json {id}"));

        let (now, statuses) = (values(&project), column(&next.json()["entries"], "status"));
        let is_new = now == [(); 3].map(|()| step.to_string());
        assert!(is_new || now == old, "{now:?} after {context}");
        assert!(project.read("api/.env").ends_with(&edit), "{context}");
        assert_eq!(
            statuses == ["applied"] || statuses == ["applied_not_restarted"],
            is_new,
            "{statuses:?} after {context}"
        );
        assert!(kind == "kill" || is_new || run.code != 0, "{context}");
        let has_begun = run.all().contains("rolled back") || next.stdout.contains("cut off");
        let is_told = |status: &Value| *status == "rolled_back" || *status == "recovered";
        assert!(!has_begun || statuses.iter().any(is_told), "{statuses:?} after {context}");
        assert_sound(&project, &context);
        if !project.has("../struck") {
            assert!(is_new && run.code == 0, "{context}");
            return step;
        }
        project.ok("git env service start");
    }
    unreachable!()
}

#[test]
#[cfg(debug_assertions)]
fn a_kill_at_every_step() {
    assert!(strike_at_every_step("kill") > 40);
}

#[test]
#[cfg(debug_assertions)]
fn a_disk_that_is_full_from_every_step_on() {
    assert!(strike_at_every_step("full") > 15);
}

#[test]
#[cfg(debug_assertions)]
fn a_refused_write_at_every_step() {
    assert!(strike_at_every_step("refuse") > 30);
}

#[test]
#[cfg(debug_assertions)]
fn git_failing_at_every_step() {
    assert!(strike_at_every_step("git") > 5);
}

#[test]
fn thirty_two_writers_in_two_work_trees_all_land_beside_gc() {
    let main = Sandbox::new("");
    main.commit_all();
    main.ok("git worktree add -q ../feature && touch ../feature/.env");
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
    outputs.into_iter().for_each(|output| _ = crate::sandbox::Run::from(output).exits(0));
    for tree in &trees {
        assert_eq!(tree.read(".env").lines().count(), 16);
        assert_eq!(tree.json("status")["hand_edits"], serde_json::json!([]));
    }
    assert_sound(&main, "after all");
}

/// A change that waits in a service's `before_start` until the file `hold` is gone.
fn held_change(project: &Sandbox) -> Child {
    let hold = "before_start = \"touch ~/held; while [ -e ~/hold ]; do sleep 0.02; done\"\n";
    project.write(".git-env.toml", project.read(".git-env.toml") + hold);
    project.write("../hold", "");
    let writer =
        project.spawn(&["set", "-f", ".env", "TOKEN=plum-tree-1", "--everywhere", "--apply"]);
    wait_until("the restart has begun", || project.has("../held"));
    writer
}

#[test]
fn a_dead_lock_holder_holds_nobody_up() {
    let project = project();
    let mut writer = held_change(&project);
    let waiting = project.spawn(&["set", "OTHER=1", "--apply", "--no-restart"]);
    writer.kill().and_then(|()| writer.wait()).unwrap();
    assert!(waiting.wait_with_output().unwrap().status.success());
    project.ok("rm ~/hold");
    assert_eq!((values(&project), project.get("OTHER")), (["0"; 3].map(String::from), "1".into()));
}

#[test]
fn a_branch_switch_and_a_hand_edit_during_a_restart_are_kept() {
    let project = project();
    project.ok("git add .gitignore && git -c user.name=t -c user.email=t@example.com commit -qm a");
    let writer = held_change(&project);
    project.ok("git checkout -qb other && echo MINE=1 >> .env && rm ~/hold");
    assert!(writer.wait_with_output().unwrap().status.success());
    assert_eq!(column(&project.json("status")["hand_edits"], "variable"), ["MINE"]);
    project.ok("git env undo");
    assert_eq!(project.read(".env"), "TOKEN=plum-tree-0\nMINE=1\n");
}

#[test]
fn a_moved_repository_keeps_its_stage_its_history_and_its_undo() {
    let project = Sandbox::new("A=0\n");
    project.ok("git env set A=1 --apply && git env set B=1 && mv ../project ../moved");
    let moved = project.at(project.home.join("moved"));
    moved.ok("git env apply && git env undo && git env undo");
    assert_eq!(moved.read(".env"), "A=0\n");
}

#[test]
fn a_rewound_ref_is_built_on_and_a_locked_one_is_named() {
    let project = Sandbox::new("A=0\n");
    project.ok("git env set A=1 --apply && old=$(git rev-parse refs/env/snapshots) && git env set A=2 --apply && git update-ref refs/env/snapshots $old");
    project.ok("git env set A=3 --apply && git env snapshot restore");
    assert_eq!(project.read(".env"), "A=2\n");

    project
        .sh("touch .git/refs/env/snapshots.lock && git env set A=4 --apply")
        .exits(2)
        .says("snapshots.lock")
        .says("rolled back");
    project.ok("rm .git/refs/env/snapshots.lock && git env undo");
    assert_eq!(project.read(".env"), "A=3\n");
    assert_sound(&project, "after all");
}

#[test]
fn without_a_home_that_can_be_written_it_reads_and_changes_nothing() {
    let project = Sandbox::new("A=0\n");
    project.write("../file", "");
    for home in ["HOME=~/file", "HOME=", "HOME=relative"] {
        let run = project.sh(&format!("export XDG_DATA_HOME=~/data; {home} XDG_STATE_HOME=$XDG_DATA_HOME/../file git env set A=1 --apply"));
        run.exits(2).says("nothing was changed");
        assert_eq!(
            project
                .ok(&format!(
                    "{home} XDG_STATE_HOME=/dev/null XDG_DATA_HOME=/dev/null git env get A"
                ))
                .stdout,
            "0\n"
        );
    }
    project.ok("export XDG_DATA_HOME=~/data XDG_STATE_HOME=~/state; unset HOME; git env set A=2 --apply && git env undo");
    assert_eq!(project.read(".env"), "A=0\n");
}

#[test]
fn an_object_that_git_loses_without_a_word_is_written_again() {
    let project = Sandbox::new("A=0\n");
    let real = project.ok("command -v git").stdout;
    let lose = "case \"$*\" in *unpack-objects*) mkdir ~/lost 2>/dev/null && rm -f .git/objects/$(echo $KEYS | sed 's,..,&/,');; esac";
    project.write(
        "../bin/git",
        format!("#!/bin/sh\n{} \"$@\" || exit\n{lose}\nexit 0\n", real.trim()),
    );
    project.ok("chmod +x ~/bin/git && KEYS=$(printf '.env\\tA\\n' | git hash-object --stdin) PATH=~/bin:$PATH git-env snapshot create");
    assert!(project.has("../lost"));
    project.ok("git cat-file -e $(printf '.env\\tA\\n' | git hash-object --stdin)");
    assert_sound(&project, "after all");
}
