//! Runs git and turns its failures into errors.

use std::env;
use std::io::{self, BufReader, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, ChildStdin, ChildStdout, Command, Output, Stdio};

use super::Repo;
use crate::error::{Error, Kind, Result};
use crate::fs::fault::{self, Step};

/// What git sets for its hooks and subcommands, and would misdirect a git started elsewhere.
pub const REPOSITORY_VARIABLES: &[&str] = &[
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_CONFIG_PARAMETERS",
    "GIT_DIR",
    "GIT_EXEC_PATH",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_WORK_TREE",
];

fn git_in(folder: &Path) -> Command {
    let mut command = Command::new("git");
    // In a group of its own, git finishes its step on Ctrl-C, and we decide what follows.
    command.current_dir(folder).process_group(0);
    for mode in ["LITERAL", "GLOB", "NOGLOB", "ICASE"] {
        command.env_remove(format!("GIT_{mode}_PATHSPECS"));
    }
    command
}

/// Git for whichever repository `folder` belongs to, which may not be ours.
pub(super) fn foreign_git(folder: &Path) -> Command {
    let mut command = git_in(folder);
    for name in REPOSITORY_VARIABLES {
        command.env_remove(name);
    }
    command
}

impl Repo {
    /// Git at the root of this work tree.
    pub(super) fn git(&self) -> Command {
        if self.is_foreign {
            return foreign_git(&self.root);
        }
        let mut command = git_in(&self.root);
        command.env("GIT_DIR", &self.git_dir).env("GIT_WORK_TREE", &self.root);
        // A hook is told which index the commit uses, sometimes by a relative path.
        if let Some(index) = env::var_os("GIT_INDEX_FILE").and_then(|p| std::path::absolute(p).ok())
        {
            command.env("GIT_INDEX_FILE", index);
        }
        command
    }

    /// The piece of shell that git would open a file with.
    pub fn editor(&self) -> Result<String> {
        let output = run(self.git().args(["var", "GIT_EDITOR"]), b"").map_err(|_| {
            Error::new(Kind::Usage, "git knows of no editor")
                .hint("set GIT_EDITOR, or pipe the text to `git env write`")
        })?;
        Ok(String::from_utf8_lossy(&output).trim().to_owned())
    }
}

pub(super) fn cannot_run(cause: io::Error) -> Error {
    Error::new(Kind::Git, format!("cannot run git: {cause}"))
        .hint("git 2.39 or later must be on PATH")
}

pub(super) fn start(command: &mut Command) -> Result<Child> {
    fault::step(Step::Git).and_then(|()| command.spawn()).map_err(cannot_run)
}

fn start_piped(command: &mut Command) -> Result<Child> {
    start(command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()))
}

fn feed(mut child: Child, input: &[u8]) -> Result<Output> {
    let stdin = child.stdin.take().filter(|_| !input.is_empty());
    std::thread::scope(|scope| {
        if let Some(mut stdin) = stdin {
            // If git stops reading, its exit status says why.
            scope.spawn(move || _ = stdin.write_all(input));
        }
        child.wait_with_output().map_err(cannot_run)
    })
}

/// Runs to the end, whatever the exit status.
pub(super) fn attempt(command: &mut Command, input: &[u8]) -> Result<Output> {
    feed(start_piped(command)?, input)
}

/// Runs to a successful end, and returns what was printed.
pub(super) fn run(command: &mut Command, input: &[u8]) -> Result<Vec<u8>> {
    Waiting::start(command)?.finish(input)
}

/// A git that has started and waits for its input. If it is dropped, it gets none.
pub(super) struct Waiting(Option<Child>);

impl Waiting {
    pub fn start(command: &mut Command) -> Result<Self> {
        start_piped(command).map(|child| Self(Some(child)))
    }

    pub fn finish(mut self, input: &[u8]) -> Result<Vec<u8>> {
        let child = self.0.take().ok_or_else(|| cannot_run(io::ErrorKind::BrokenPipe.into()))?;
        let output = feed(child, input)?;
        if output.status.success() { Ok(output.stdout) } else { Err(failure(&output)) }
    }
}

impl Drop for Waiting {
    fn drop(&mut self) {
        _ = self.0.take().map(|child| feed(child, b""));
    }
}

/// A git that only reads, and answers one request after another until it is dropped.
pub(super) struct Dialogue {
    child: Child,
    pub requests: ChildStdin,
    pub answers: BufReader<ChildStdout>,
}

impl Dialogue {
    pub fn start(command: &mut Command) -> Result<Self> {
        let mut child =
            start(command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()))?;
        let pipes = child.stdin.take().zip(child.stdout.take());
        let (requests, answers) =
            pipes.ok_or_else(|| cannot_run(io::ErrorKind::BrokenPipe.into()))?;
        Ok(Self { child, requests, answers: BufReader::with_capacity(1 << 16, answers) })
    }
}

impl Drop for Dialogue {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

pub(super) fn failure(output: &Output) -> Error {
    let said = String::from_utf8_lossy(&output.stderr);
    let said = said.lines().next().map_or_else(|| output.status.to_string(), str::to_owned);
    Error::new(Kind::Git, format!("git failed: {said}"))
}

/// The fields of `-z` output.
pub(super) fn fields(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output
        .split_inclusive(|byte| *byte == 0)
        .map(|field| field.strip_suffix(b"\0").unwrap_or(field))
}
