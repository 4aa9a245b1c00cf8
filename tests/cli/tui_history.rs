//! The Log and Snapshots views of the terminal UI, and applying one staged change.

use crate::sandbox::{Sandbox, column};
use crate::tui::Screen;

#[test]
#[ignore = "needs tmux"]
fn a_manual_edit_is_selected_shown_and_undone_in_the_log() {
    let project = Sandbox::new("A=1\nTOKEN=plum-tree-1\n");
    project.git_env(["status"]);
    project.write(".env", "A=2\nTOKEN=plum-tree-2\n");
    project.git_env(["set", "B=1", "--apply"]);
    let screen = Screen::open(&project, "");
    screen.press(&["5"], "set by user");
    let shown = screen.press(&["Down"], "manual edit by user");
    assert!(shown.contains("changed .env A 1 -> 2") && !shown.contains("plum"), "{shown}");

    // A new entry at the top does not move the selection to another entry.
    project.git_env(["set", "NEWEST=1", "--apply"]);
    assert!(screen.wait_for("NEWEST").contains("manual edit by user"));

    let preview = screen.press(&["u"], "(A, TOKEN)? [y/N]");
    assert!(preview.contains("-A=2") && preview.contains("+A=1") && !preview.contains("plum"));
    screen.press(&["n"], "u undo this entry");
    assert_eq!(project.get("A"), "2");
    screen.press(&["u"], "[y/N]");
    screen.press(&["y"], "undone by: ");
    assert_eq!(project.read(".env"), "A=1\nTOKEN=plum-tree-1\nB=1\nNEWEST=1\n");
}

#[test]
#[ignore = "needs tmux"]
fn the_log_shows_the_commit_of_a_checkout_and_refuses_to_undo_other_events() {
    let project = Sandbox::new("A=1\n");
    project.write(".env.development", "MODE=old\n");
    project.commit_all();
    project.write(".env.development", "MODE=new\n");
    project.commit_all();
    project.git_env(["snapshot", "create"]);
    project.git(["checkout", "-q", "HEAD^"]);
    let commit = project.git(["log", "-1", "--format=%H"]).stdout;
    let screen = Screen::open(&project, "");
    let shown = screen.press(&["5"], &format!("commit: {}", commit.trim()));
    // The user made the checkout, and the author of the commit did not.
    assert!(shown.contains("by user") && shown.contains("new -> old"), "{shown}");
    screen.press(&["Down", "u"], "did not change the config");
}

#[test]
#[ignore = "needs tmux"]
fn a_snapshot_is_made_with_or_without_a_name_and_rows_name_the_changed_keys() {
    let project = Sandbox::new("A=1\n");
    project.git_env(["set", "FIRST=1", "SECOND=2", "--apply"]);
    let screen = Screen::open(&project, "");
    screen.press(&["c", "it works", "Enter"], "saved 1 file in the snapshot it works");
    let list = screen.press(&["3", "c", "Enter"], "4 snapshots");
    let row = |label: &str| list.lines().find(|line| line.contains(label)).unwrap();
    assert!(row("after set").contains("FIRST, SECOND") && row("it works").contains("saved .env"));
    let names = column(&project.git_env_json(["snapshot", "list"])["snapshots"], "name");
    assert!(names[0].is_null() && names[1] == "it works");
}

#[test]
#[ignore = "needs tmux"]
fn one_staged_change_is_applied_and_the_others_stay_staged() {
    let project = Sandbox::new("A=1\nB=1\nC=1\n");
    project.git_env(["set", "A=2", "B=2", "C=2"]);
    project.git_env(["set", "-f", ".env.production", "B=3"]);
    let screen = Screen::open(&project, "");
    screen.press(&["Down", "o"], "Apply only B?");
    screen.press(&["y"], "Changes (3)");
    assert_eq!(project.read(".env"), "A=1\nB=2\nC=1\n");
    assert!(!project.has(".env.production"));

    screen.press(&["2", "Down", "o"], "Apply only C?");
    screen.press(&["y"], "Changes (2)");
    assert_eq!(project.read(".env"), "A=1\nB=2\nC=2\n");
    assert_eq!(column(&project.git_env_json(["status"])["staged"], "variable"), ["A", "B"]);
}

#[test]
#[ignore = "needs tmux"]
fn one_staged_change_is_not_applied_if_it_has_changed_since_its_preview() {
    let project = Sandbox::new("A=1\nB=1\n");
    project.git_env(["set", "A=2", "B=2"]);
    let screen = Screen::open(&project, "");
    for command in [["set", "A=3"], ["reset", "A"]] {
        screen.press(&["o"], "Apply only A?");
        project.git_env(command);
        screen.press(&["y"], "the stage has changed");
        assert_eq!(project.read(".env"), "A=1\nB=1\n");
    }
}

#[test]
#[ignore = "needs tmux"]
fn a_wait_for_another_command_is_cancelled_by_ctrl_c_and_by_quitting() {
    let project = Sandbox::new("A=1\n");
    project.git_env(["status"]);
    let screen = Screen::open(&project, "GIT_EDITOR='sed -i s/1/2/'");
    let lock = std::fs::File::open(project.dir.join(".git/env/lock")).unwrap();
    lock.lock().unwrap();
    screen.press(&["c", "first", "Enter"], "waiting for another command");
    screen.press(&["C-c"], "stopped waiting");
    screen.press(&["v"], "waiting for another git env to finish");
    screen.press(&["C-c"], "[y/N]");
    screen.press(&["n", "c", "second", "Enter"], "waiting for another command");
    assert!(screen.press(&["q"], "exit 0, restored").contains("stopped waiting"));
    drop(lock);
    let snapshots = project.git_env(["snapshot", "list"]).stdout;
    assert!(!snapshots.contains("first") && !snapshots.contains("second"), "{snapshots}");
}
