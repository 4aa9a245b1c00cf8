//! A real terminal for a test, provided by tmux.

use super::project::Sandbox;
use super::wait::wait_until;

/// A private tmux server that runs one shell.
pub struct Terminal<'a>(&'a Sandbox);

impl<'a> Terminal<'a> {
    pub fn open(project: &'a Sandbox) -> Self {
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

    pub fn tmux(&self, arguments: &[&str]) -> String {
        let output = self
            .0
            .command("tmux")
            .args(["-u", "-S"])
            .arg(self.0.home.join("tmux"))
            .args(arguments)
            .output();
        String::from_utf8(output.unwrap().stdout).unwrap()
    }

    /// Types a line, waits until `answer` appears, and returns the screen.
    pub fn enter(&self, line: &str, answer: &str) -> String {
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
