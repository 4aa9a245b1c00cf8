//! `git env watch`, and the same behaviour in `service start --attach --watch` and the terminal UI.

mod files;
mod restarts;

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::Child;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::Value;

use crate::sandbox::{Sandbox, wait_until};

/// A running watch. Dropping it kills the process.
struct Watcher {
    child: Child,
    /// The file that receives both stdout and stderr.
    output_path: PathBuf,
    /// How much of the output `expect` has passed.
    seen: usize,
}

impl Watcher {
    fn start(project: &Sandbox) -> Self {
        Self::with_arguments(project, &["watch"])
    }

    fn with_arguments(project: &Sandbox, arguments: &[&str]) -> Self {
        let output_path = project.home.join("watch-output");
        let output = File::create(&output_path).unwrap();
        let mut command = project.command(env!("CARGO_BIN_EXE_git-env"));
        command.args(arguments).stdout(output.try_clone().unwrap()).stderr(output);
        let mut watcher = Self { child: command.spawn().unwrap(), output_path, seen: 0 };
        watcher.expect("watching");
        watcher
    }

    fn output(&self) -> String {
        fs::read_to_string(&self.output_path).unwrap()
    }

    /// Waits for `text` after the last expected text, and returns the output up to its end.
    #[track_caller]
    fn expect(&mut self, text: &str) -> String {
        wait_until(text, || self.output()[self.seen..].contains(text));
        let new = self.output().split_off(self.seen);
        let end = new.find(text).unwrap() + text.len();
        self.seen += end;
        new[..end].to_owned()
    }

    /// Ends the watch with `signal`, and returns all of its output.
    #[track_caller]
    fn stop(mut self, signal: Signal) -> String {
        kill(Pid::from_raw(self.child.id() as i32), signal).unwrap();
        wait_until("the watch ends", || self.child.try_wait().unwrap().is_some());
        assert_eq!(self.child.wait().unwrap().code(), Some(0));
        self.output()
    }
}

impl Drop for Watcher {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("the watch printed:\n{}", self.output());
        }
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

/// The operations in the audit log, oldest first. The file is read directly, because a command
/// would itself record a save that the watch has missed.
fn logged_operations(project: &Sandbox) -> Vec<String> {
    let log = fs::read_to_string(project.dir.join(".git/env/audit.jsonl")).unwrap_or_default();
    let entries = log.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    entries.map(|entry| entry["operation"].as_str().unwrap().to_owned()).collect()
}

/// Takes the work tree's lock, as another git env command would.
fn hold_lock(project: &Sandbox) -> File {
    let lock = File::open(project.dir.join(".git/env/lock")).unwrap();
    lock.lock().unwrap();
    lock
}
