//! Going back by log entry and by time: `undo ENTRY`, `restore`, `restore --at` and `diff --since`.

use std::time::Duration;

use jiff::Timestamp;

use crate::manual_edits::{newest_entry, with_history};
use crate::sandbox::{Sandbox, column};

/// A time after everything that has happened so far, and before everything that follows.
pub fn now() -> String {
    let time = Timestamp::now();
    // File times come from a coarse clock, which can be one tick behind.
    std::thread::sleep(Duration::from_millis(12));
    time.to_string()
}

fn newest_id(project: &Sandbox) -> String {
    newest_entry(project)["id"].as_str().unwrap().to_owned()
}

#[test]
fn bare_undo_passes_over_manual_edits_and_an_id_reverts_one() {
    let project = with_history("A=1\nB=1\nC=1\n");
    project.git_env(["set", "A=2", "--apply"]);
    project.write(".env", "A=2\nB=2\nC=1\n");
    let first_edit = newest_id(&project);
    project.write(".env", "A=2\nB=2\nC=2\n");

    project.git_env(["undo"]);
    assert_eq!(project.read(".env"), "A=1\nB=2\nC=2\n");
    project.try_git_env(["undo"]).exits(1).stderr_has("git env undo ID");

    project.git_env(["undo", &first_edit]);
    assert_eq!(project.read(".env"), "A=1\nB=1\nC=2\n");
    let undo = newest_entry(&project);
    assert_eq!(undo["undoes"][0], first_edit);

    let random_part = undo["id"].as_str().unwrap().rsplit('-').next().unwrap();
    project.git_env(["undo", random_part]);
    assert_eq!(project.read(".env"), "A=1\nB=2\nC=2\n");
}

#[test]
fn undo_refuses_an_entry_that_it_cannot_revert() {
    let project = with_history("A=1\n");
    project.git_env(["snapshot", "create"]);
    project.try_git_env(["undo", &newest_id(&project)]).exits(1).stderr_has("did not change");
    for unknown in ["nothing", ""] {
        project.try_git_env(["undo", unknown]).exits(1).stderr_has("no change has an id");
    }

    project.git(["worktree", "add", "-q", "../other"]);
    let other = project.at("../other");
    other.git_env(["set", "A=2", "--apply"]);
    project.try_git_env(["undo", &newest_id(&other)]).exits(1).stderr_has("another work tree");
    assert_eq!(project.read(".env"), "A=1\n");
}

#[test]
fn a_deleted_symlink_comes_back_as_a_symlink() {
    for way in ["undo", "time", "default"] {
        let project = with_history("A=1\n");
        project.sh("ln -s .env .env.local");
        project.git_env(["status"]);
        let time = now();
        project.remove(".env.local");
        match way {
            "undo" => project.git_env(["undo", &newest_id(&project)]),
            "time" => project.git_env(["restore", "--at", &time]),
            _ => project.git_env(["restore"]),
        };
        assert_eq!(project.dir.join(".env.local").read_link().unwrap(), *".env", "{way}");
        assert_eq!(newest_entry(&project)["status"], "applied", "{way}");
    }
}

#[test]
fn bare_restore_reverts_the_newest_manual_edit_and_then_does_nothing() {
    let project = with_history("A=1\n");
    project.write(".env", "A=2\n");
    project.git_env(["status"]);
    project.write(".env", "A=3\n");
    project.git_env(["status"]);
    for _ in 0..2 {
        project.git_env(["restore"]);
        assert_eq!(project.read(".env"), "A=2\n");
    }

    project.write(".env", "A=4\n");
    project.git_env(["status"]);
    project.write(".env.local", "B=1\n");
    project.git_env(["restore", "-f", ".env"]);
    assert_eq!([project.read(".env"), project.read(".env.local")], ["A=2\n", "B=1\n"]);
}

#[test]
fn bare_restore_passes_over_a_broken_version_unless_the_file_is_gone() {
    for (is_deleted, expected) in [(false, "A=1\n"), (true, "A=\"second\n")] {
        let project = with_history("A=1\n");
        for broken in ["A=\"first\n", "A=\"second\n"] {
            project.write(".env", broken);
            project.try_git_env(["status"]).exits(2);
        }
        if is_deleted {
            project.remove(".env");
        }
        project.git_env(["restore"]);
        assert_eq!(project.read(".env"), expected);
    }
}

#[test]
fn a_time_reaches_states_whose_snapshots_have_expired() {
    let project = with_history("A=1\n");
    let first = now();
    project.git_env(["set", "A=2", "--apply"]);
    project.append(".env", "B=1\n");
    // No command sees the edit before this time. The file's own time says when it was made.
    let second = now();
    project.git_env(["set", "T=1", "--temporary"]);
    project.write(".env.local", "C=1\n");
    project.git_env(["snapshot", "prune", "--older-than", "0s", "--keep", "0"]);

    let changed =
        |time| column(&project.git_env_json(["diff", "--since", time])["changes"], "variable");
    assert_eq!(changed(&first), ["A", "B", "C", "T"]);
    assert_eq!(changed(&second), ["C", "T"]);

    project.git_env(["snapshot", "restore", "--at", &second]);
    assert_eq!(column(&project.git_env_json(["list"])["variables"], "name"), ["A", "B"]);
    project.git_env(["restore", "--at", &first, "-f", ".env"]);
    assert_eq!(project.read(".env"), "A=1\n");
}

#[test]
fn a_time_before_the_records_restores_nothing_and_diffs_from_the_oldest_state() {
    let project = with_history("A=1\n");
    let start = now();
    project.write(".env", "A=2\n");
    let expired = newest_id(&project);
    project.write(".env", "A=3\n");
    let previous = |time| {
        let diff = project.git_env_json(["diff", "--since", time]);
        assert!(diff["notes"][0].as_str().unwrap().contains("goes back only to"), "{diff}");
        diff["changes"][0]["previous"].clone()
    };
    assert_eq!(previous("2 days ago"), "1");
    project.try_git_env(["restore", "--at", "yesterday"]).exits(2).stderr_has("goes back only to");

    project.remove(&format!(".git/env/changes/{expired}.age"));
    assert_eq!(previous(&start), "2");
    project.try_git_env(["restore", "--at", &start]).exits(2).stderr_has("goes back only to");
    assert_eq!(project.read(".env"), "A=3\n");
}

#[test]
fn a_restore_by_time_keeps_what_git_has_checked_out_since() {
    let project = Sandbox::new("A=1\n");
    for value in ["old", "new"] {
        project.write(".env.shared", format!("S={value}\n"));
        project.commit_all();
    }
    project.git(["checkout", "-q", "HEAD~"]);
    project.git_env(["status"]);
    let time = now();
    project.git(["checkout", "-q", "main"]);
    project.write(".env", "A=2\n");

    project.git_env(["restore", "--at", &time]).stderr_has(".env.shared was not restored");

    assert_eq!([project.read(".env"), project.read(".env.shared")], ["A=1\n", "S=new\n"]);
}

#[test]
fn log_takes_days_and_ages_in_words() {
    let project = with_history("A=1\n");
    project.write(".env", "A=2\n");
    let count =
        |flag, time| column(&project.git_env_json(["log", flag, time])["entries"], "id").len();
    for time in ["yesterday", "monday", "2 days ago"] {
        assert_eq!([count("--since", time), count("--until", time)], [1, 0], "{time}");
    }
}

#[test]
fn bare_restore_stops_at_a_manual_edit_that_it_cannot_revert() {
    let project = Sandbox::new("A=1\n");
    project.write(".env.shared", "S=1\n");
    project.commit_all();
    project.git_env(["set", "A=2", "--apply"]);
    project.write(".env.shared", "S=2\n");
    project.git_env(["status"]);
    project.commit_all();

    let refused =
        project.try_git_env(["restore"]).exits(1).stderr_has(".env.shared was not restored");
    project.sh(refused.stderr.rsplit('`').nth(1).unwrap());

    assert_eq!([project.read(".env"), project.read(".env.shared")], ["A=2\n", "S=1\n"]);
}

#[test]
fn going_back_never_writes_through_a_symlink_that_has_a_new_target() {
    for old_file in ["ln -s dev.cfg .env", "cp dev.cfg .env"] {
        let project = Sandbox::new("");
        project.sh(&format!("echo A=dev > dev.cfg; echo A=prod > prod.cfg; rm .env; {old_file}"));
        project.git_env(["status"]);
        let time = now();
        project.sh("ln -sfn prod.cfg .env");

        project.try_git_env(["restore"]).exits(1).stderr_has("now a symlink to another file");
        project.try_git_env(["undo", &newest_id(&project)]).exits(1).stderr_has("symlink");
        project.git_env(["restore", "--at", &time]).stderr_has("now a symlink to another file");

        assert_eq!(project.read("prod.cfg"), "A=prod\n");
    }
}

#[test]
fn a_time_between_two_edits_that_were_recorded_together_separates_them() {
    let project = Sandbox::new("A=1\n");
    project.write(".git-env.toml", "files = [\"app.json\"]\n");
    project.write(".env.shared", "S=1\n");
    project.commit_all();
    project.git_env(["status"]);
    project.write(".env.shared", "S=2\n");
    project.git_env(["status"]);
    project.write(".env", "A=2\n");
    let time = now();
    project.run("chmod", ["600", ".env"]);
    project.write("app.json", "{}");
    project.git(["restore", ".env.shared"]);
    assert_eq!(newest_entry(&project)["author"], "user");

    project.git_env(["restore", "--at", &time]);

    assert_eq!([project.read(".env"), project.read(".env.shared")], ["A=2\n", "S=2\n"]);
    assert!(!project.has("app.json"));
}

#[test]
fn a_deleted_file_comes_back_with_its_last_mode() {
    let project = with_history("A=1\n");
    project.run("chmod", ["644", ".env"]);
    project.git_env(["snapshot", "create"]);
    project.run("chmod", ["600", ".env"]);
    project.git_env(["status"]);
    project.remove(".env");
    project.git_env(["restore"]);
    assert_eq!(project.mode(".env"), 0o600);
}

#[test]
fn the_edit_that_fixed_a_syntax_error_is_undone_to_the_last_valid_version() {
    let project = with_history("F=1\nC=1\n");
    project.write(".env", "F=2\nC=\"1\n");
    let broke = newest_id(&project);
    project.write(".env", "F=2\nC=1\n");
    let fix = newest_entry(&project);
    assert_eq!([&fix["changes"][0]["previous"], &fix["changes"][0]["current"]], ["1", "2"]);
    project.append(".env", "Z=1\n");

    project.try_git_env(["undo", &broke]).exits(1).stderr_has("cannot be read");
    project.git_env(["undo", fix["id"].as_str().unwrap()]);

    assert_eq!(project.read(".env"), "F=1\nC=1\nZ=1\n");
}
