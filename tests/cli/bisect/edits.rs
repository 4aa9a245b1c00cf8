//! A file that the user saves during a trial stops the bisect, and no part of it is lost silently.

use super::safety::{resume, start_waiting_bisect};
use super::{edited, operations};
use crate::sandbox::{Run, Sandbox};

/// Saves `.env` during the trial with the good values.
fn save_during_trial(project: &Sandbox, content: &str) -> Run {
    let child = start_waiting_bisect(project);
    project.write(".env", content);
    let run = resume(project, child).exits(1).stderr_has(".env was edited during the bisect");
    assert!(!run.stderr.contains("the change"), "{run}");
    run
}

/// Runs the command of the hint that starts with `start`.
fn follow_hint(project: &Sandbox, run: &Run, start: &str) {
    let (_, hint) = run.stderr.split_once(start).unwrap_or_else(|| panic!("{run}"));
    project.sh(hint.split('`').nth(1).unwrap());
}

#[test]
fn an_edit_during_a_trial_is_kept_and_stops_the_bisect() {
    let project = edited("A=1\n", "A=2\n");
    save_during_trial(&project, "A=1\nMINE=1\n");
    assert_eq!(project.read(".env"), "A=2\nMINE=1\n");
    assert_eq!(operations(&project)[..2], ["hand_edit", "bisect"]);
}

#[test]
fn a_saved_value_that_equals_the_trials_is_named_with_its_backup() {
    // The second save looks like a half-written file.
    for (good, saved, key) in [("A=1\nB=1\n", "A=2\nB=1\n", "B"), ("A=1\n", "A=1\nB=2\n", "A")] {
        let project = edited(good, "A=2\nB=2\n");
        let run = save_during_trial(&project, saved)
            .stderr_has(&format!("the trial's value for {key}, which git env has reverted"));
        assert_eq!(project.read(".env"), "A=2\nB=2\n");
        follow_hint(&project, &run, "to get .env as you saved it");
        assert_eq!(project.read(".env"), saved);
    }
}

#[test]
fn saving_the_current_config_again_stops_the_bisect_too() {
    let project = edited("A=1\n", "A=2\n");
    save_during_trial(&project, "A=2\n");
    assert_eq!(project.read(".env"), "A=2\n");
}

#[test]
fn an_edit_that_does_not_parse_comes_with_the_command_that_restores_the_file() {
    let project = edited("A=1\n", "A=2\nN=keep\n");
    let saved = "A=1\nMINE=\"unclosed\n";
    let run = save_during_trial(&project, saved).stderr_has("STILL HAS the trial's values");
    assert_eq!(project.read(".env"), saved);
    follow_hint(&project, &run, "to get .env as it was before the bisect");
    assert_eq!(project.read(".env"), "A=2\nN=keep\n");
}

#[test]
fn a_file_that_is_saved_where_the_trial_has_removed_one_is_kept() {
    for (create, expected) in [("echo B=1 >", ["B=1", "MINE=1"]), ("ln -s .env", ["MINE=1"; 2])] {
        let project = edited("A=1\n", "A=2\n");
        project.sh(&format!("{create} .env.local"));
        let child = start_waiting_bisect(&project);
        project.write(".env.local", "MINE=1\n");
        resume(&project, child).exits(1).stderr_has(".env.local was edited during the bisect");
        assert!(expected.iter().all(|line| project.read(".env.local").contains(line)));
        assert_eq!(project.get("A"), "2");
    }
}
