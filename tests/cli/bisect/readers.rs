//! What other commands see and may commit while a trial has rewritten the files.

use serde_json::json;

use super::safety::{resume, start_waiting_bisect};
use super::{bisect, edited, edited_file};
use crate::sandbox::McpClient;

const NOTE: &str = "a bisect is running";

#[test]
fn a_reader_outside_the_trial_is_told_about_the_bisect() {
    let project = edited("A=1\n", "A=2\n");
    let inside = bisect(&project, "test $(git env get A) = 1").exits(0);
    assert!(!inside.both_streams().contains(NOTE), "{inside}");

    let child = start_waiting_bisect(&project);
    for command in ["get A", "run -- true", "status", "list", "export", "diff", "blame"] {
        project.sh(&format!("git env {command}")).stderr_has(NOTE);
    }
    if cfg!(feature = "mcp") {
        let answer = McpClient::start(&project, "").ok("env_get", json!({ "name": "A" }));
        assert!(answer.to_string().contains(NOTE), "{answer}");
    }
    resume(&project, child).exits(0);
    assert_eq!(project.git_env(["get", "A"]).stderr, "");
}

#[test]
#[ignore = "needs tmux"]
#[cfg(feature = "tui")]
fn the_terminal_ui_shows_the_note_for_as_long_as_the_bisect_runs() {
    use crate::sandbox::{Terminal, wait_until};

    let project = edited("A=1\n", "A=2\n");
    let terminal = Terminal::open(&project);
    terminal.enter("git env ui", "[Variables]");
    let has_note = || terminal.tmux(&["capture-pane", "-p"]).contains(NOTE);
    let child = start_waiting_bisect(&project);
    wait_until("the note appears", has_note);
    resume(&project, child).exits(0);
    wait_until("the note is gone", || !has_note());
}

#[test]
fn a_file_that_a_trial_has_changed_or_removed_cannot_be_committed() {
    for (file, status) in [("app.yaml", " M"), (".env.test", " D")] {
        let project = edited_file("app.yaml", "a: 1\n", "a: 1\n");
        project.write(file, if file == "app.yaml" { "a: 2\n" } else { "T=1\n" });
        project.git(["add", "--force", file]);
        project.commit_all();
        project.git_env(["hook", "install"]);
        let child = start_waiting_bisect(&project);
        project.git(["status", "--short"]).stdout_has(&format!("{status} {file}"));

        project.write("other.txt", "work\n");
        project.git(["add", "other.txt"]);
        let refused = project.try_git_with_identity(["commit", "-am", "Work"]).exits(1);
        refused.stderr_has(&format!("a running bisect has rewritten {file}"));
        project.git_with_identity(["commit", "-m", "Work"]);
        resume(&project, child).exits(0);
        assert_eq!(project.git(["status", "--short", file]).stdout, "");
    }
}
