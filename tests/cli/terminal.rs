//! The prompts, in a real terminal.

use crate::sandbox::{Sandbox, wait_until};

/// A tmux server of the test's own, with one shell in it.
struct Terminal<'a>(&'a Sandbox);

impl<'a> Terminal<'a> {
    fn open(project: &'a Sandbox) -> Self {
        let terminal = Self(project);
        terminal.tmux(&[
            "-f",
            "/dev/null",
            "new-session",
            "-d",
            "-x",
            "120",
            "-y",
            "80",
            "sh",
            "-i",
        ]);
        terminal
    }

    fn tmux(&self, arguments: &[&str]) -> String {
        let output =
            self.0.command("tmux").arg("-S").arg(self.0.home.join("tmux")).args(arguments).output();
        String::from_utf8(output.unwrap().stdout).unwrap()
    }

    /// Types a line, waits until `answer` shows, and returns the screen.
    fn enter(&self, line: &str, answer: &str) -> String {
        let screen = || self.tmux(&["capture-pane", "-p"]);
        let seen = screen().matches(answer).count();
        self.tmux(&["send-keys", "-l", &format!("{line}\r")]);
        wait_until(answer, || screen().matches(answer).count() > seen);
        screen()
    }
}

impl Drop for Terminal<'_> {
    fn drop(&mut self) {
        self.tmux(&["kill-server"]);
    }
}

#[test]
#[ignore = "needs tmux"]
fn a_secret_is_typed_hidden_and_other_staged_edits_are_offered() {
    let project = Sandbox::new("A=1\n");
    project.ok("git env set A=2");
    let terminal = Terminal::open(&project);
    terminal.enter("git env set TOKEN --apply", "TOKEN (hidden):");
    terminal.enter("plum-tree-1", "Also apply what is staged for A? [y/N]");
    assert!(!terminal.enter("y", "applied 2 changes").contains("plum"));
    assert_eq!(project.read(".env"), "A=2\nTOKEN=plum-tree-1\n");
}

#[test]
#[ignore = "needs tmux"]
fn restore_shows_its_diff_and_asks_first() {
    let project = Sandbox::new("A=1\n");
    project.ok("git env set A=2 --apply");
    let terminal = Terminal::open(&project);
    assert!(
        terminal
            .enter("git env snapshot restore", "[y/N]")
            .contains("-A=2\n+A=1\nRestore env-snap-")
    );
    terminal.enter("", "nothing was restored");
    assert_eq!(project.read(".env"), "A=2\n");
    terminal.enter("git env snapshot restore", "[y/N]");
    terminal.enter("yes", "applied 1 change");
    assert_eq!(project.read(".env"), "A=1\n");
}

#[test]
#[ignore = "needs tmux"]
fn a_syntax_error_in_edit_offers_to_reopen_the_same_text() {
    let project = crate::formats::with_file("a.yaml", "a: 1\n");
    // The first time it opens a bracket, and the second it closes it.
    project.write(
        "../editor",
        "if grep -q b: \"$1\"; then echo ' ]'; else echo 'b: [2'; fi >> \"$1\"",
    );
    let terminal = Terminal::open(&project);
    assert!(
        terminal
            .enter("GIT_EDITOR='sh ~/editor' git env edit a.yaml --apply", "[Y/n]")
            .contains("not valid YAML")
    );
    terminal.enter("", "applied 1 change");
    assert_eq!(project.read("a.yaml"), "a: 1\nb: [2\n ]\n");
}
