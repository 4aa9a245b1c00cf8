//! Builds and runs git commands, and turns their failures into errors. Also asks git for the user's
//! editor.

use std::env;
use std::io::{self, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdin, ChildStdout, Command, Output, Stdio};

use super::Repo;
use crate::diagnostic::PlatformHint;
use crate::error::{Error, Kind, Result};
use crate::fs::fault::{self, Step};
use crate::fs::{self, NOWHERE};
use crate::process::use_own_process_group;

/// The variables that git sets for its hooks and subcommands. They would make a git that is started
/// in another repository work on this repository instead.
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

/// The program of a command that must not run, because the project is read without git. `start`
/// turns it into an error, so the code that builds a command needs no check of its own. The path
/// cannot exist, so nothing runs even if the command is started in another way.
const REFUSED_PROGRAM: &str = NOWHERE;

/// Whether PATH has git. Under `git env`, its first directory does.
pub(super) fn is_git_installed() -> bool {
    // Without PATH, the system looks for programs in these directories.
    let path = env::var_os("PATH").unwrap_or_else(|| "/bin:/usr/bin".into());
    env::split_paths(&path).any(|directory| fs::is_executable(&directory.join("git")))
}

fn git_in(directory: &Path) -> Command {
    let mut command = Command::new("git");
    // In its own process group, git does not receive Ctrl-C. It finishes its step, and git env
    // decides what happens next.
    use_own_process_group(&mut command);
    command.current_dir(directory);
    for mode in ["LITERAL", "GLOB", "NOGLOB", "ICASE"] {
        command.env_remove(format!("GIT_{mode}_PATHSPECS"));
    }
    command
}

/// A git command for the repository that contains `directory`, which may be another repository than
/// the current one.
pub(super) fn git_for_other_repository(directory: &Path) -> Command {
    let mut command = git_in(directory);
    for name in REPOSITORY_VARIABLES {
        command.env_remove(name);
    }
    command
}

impl Repo {
    /// A git command that runs at the root of this work tree. Without git, starting it fails.
    pub(super) fn git(&self) -> Command {
        if self.lacks_git() {
            // With `GIT_DIR`, git would skip its check of the owner. So no git may start at all.
            return Command::new(REFUSED_PROGRAM);
        }
        if self.ignores_git_variables {
            return git_for_other_repository(&self.root);
        }
        let mut command = git_in(&self.root);
        command.env("GIT_DIR", &self.git_dir).env("GIT_WORK_TREE", &self.root);
        // A hook is told which index the commit uses, sometimes by a relative path.
        if let Some(index) =
            env::var_os("GIT_INDEX_FILE").and_then(|path| std::path::absolute(path).ok())
        {
            command.env("GIT_INDEX_FILE", index);
        }
        command
    }

    /// A git command that reads git's config. Without a repository, that is the user's config.
    pub(super) fn git_for_config(&self) -> Command {
        if !self.lacks_git() {
            return self.git();
        }
        let mut command = git_in(Path::new("/"));
        command.env("GIT_DIR", NOWHERE);
        command
    }

    /// A git command that waits until the objects and refs that it writes are on disk.
    pub(super) fn durable_git(&self) -> Command {
        let mut git = self.git();
        git.args(["-c", "core.fsync=loose-object,pack,pack-metadata,reference"]);
        // Even a command that only reads can take a snapshot, and it must not run the project's hooks.
        git.args(["-c", "core.hooksPath=/dev/null"]);
        // A reflog would keep pruned and purged data alive.
        git.args(["-c", "core.fsyncMethod=batch", "-c", "core.logAllRefUpdates=false"]);
        git
    }

    /// The shell command for the user's editor, as git would choose it.
    pub fn editor(&self) -> Result<String> {
        let output = run(self.git().args(["var", "GIT_EDITOR"]), b"").map_err(|_| {
            Error::new(Kind::Usage, "no editor is configured for git").hint(PlatformHint::SetEditor)
        })?;
        Ok(String::from_utf8_lossy(&output).trim().to_owned())
    }
}

/// The error for a git process that could not be started or communicated with.
pub(super) fn spawn_error(cause: io::Error) -> Error {
    Error::new(Kind::Git, format!("cannot run git: {cause}")).hint(PlatformHint::InstallGit)
}

pub(super) fn start(command: &mut Command) -> Result<Child> {
    if command.get_program() == REFUSED_PROGRAM {
        let message = "this needs git, and a repository that git can use";
        return Err(Error::new(Kind::NotARepository, message));
    }
    fault::step(Step::Git).and_then(|()| command.spawn()).map_err(spawn_error)
}

/// Starts git with pipes for its input, output and error output.
pub(super) fn start_piped(command: &mut Command) -> Result<Child> {
    start(command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()))
}

fn send_input_and_wait(mut child: Child, input: &[u8]) -> Result<Output> {
    if input.is_empty() {
        // This also closes the input pipe.
        return child.wait_with_output().map_err(spawn_error);
    }
    let stdin = child.stdin.take();
    std::thread::scope(|scope| {
        if let Some(mut stdin) = stdin {
            // If git stops reading, its exit status says why.
            scope.spawn(move || _ = stdin.write_all(input));
        }
        child.wait_with_output().map_err(spawn_error)
    })
}

/// Runs git and returns its output and exit status. A non-zero status is not an error.
pub(super) fn run_unchecked(command: &mut Command, input: &[u8]) -> Result<Output> {
    send_input_and_wait(start_piped(command)?, input)
}

/// Runs git and returns its standard output. A non-zero exit status is an error.
pub(super) fn run(command: &mut Command, input: &[u8]) -> Result<Vec<u8>> {
    finish(start_piped(command)?, input)
}

/// Like `run`, for a process from `start_piped`.
pub(super) fn finish(child: Child, input: &[u8]) -> Result<Vec<u8>> {
    let output = send_input_and_wait(child, input)?;
    if output.status.success() { Ok(output.stdout) } else { Err(exit_error(&output)) }
}

/// A git process that answers one request after another. It is killed when dropped, so it must not
/// write to the repository.
pub(super) struct BatchProcess {
    child: Child,
    pub requests: ChildStdin,
    pub responses: BufReader<ChildStdout>,
}

impl BatchProcess {
    pub fn start(command: &mut Command) -> Result<Self> {
        let mut child =
            start(command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()))?;
        let pipes = child.stdin.take().zip(child.stdout.take());
        let (requests, responses) =
            pipes.ok_or_else(|| spawn_error(io::ErrorKind::BrokenPipe.into()))?;
        Ok(Self { child, requests, responses: BufReader::with_capacity(1 << 16, responses) })
    }
}

impl Drop for BatchProcess {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

/// The error for a git process that failed, with the first line of its error output.
pub(super) fn exit_error(output: &Output) -> Error {
    let stderr = String::from_utf8_lossy(&output.stderr);
    let reason = stderr.lines().next().map_or_else(|| output.status.to_string(), str::to_owned);
    Error::new(Kind::Git, format!("git failed: {reason}"))
}

/// Splits the output of a `-z` command at its NUL bytes.
pub(super) fn fields(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output
        .split_inclusive(|byte| *byte == 0)
        .map(|field| field.strip_suffix(b"\0").unwrap_or(field))
}
