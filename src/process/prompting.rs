//! Runs a program that prints a secret, and that may first ask the user for a passphrase.
//!
//! The program stays in git env's process group, because only the terminal's foreground group may
//! read from it. It never gets git env's stdin, which belongs to the app or to the MCP client.

use std::collections::BTreeSet;
use std::env;
use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use nix::poll::{PollFd, PollFlags, poll};
use nix::sys::termios::{SetArg, Termios, tcgetattr, tcsetattr};
use nix::unistd::{getpgrp, tcgetpgrp, ttyname};

use super::capture::CapturedOutput;
use super::deferred_signals::DeferredSignals;
use super::index::{LAUNCH_ID_VARIABLE, ProcessIndex};
use super::system;
use super::tree::ProcessTree;
use crate::crypto::random_id;
use crate::fs::is_executable;
use crate::value::{Content, SIZE_LIMIT, Value, Variables};

const ERROR_OUTPUT_LIMIT: usize = 64 << 10;
const POLL_MILLISECONDS: u8 = 20;
const GRACE_PERIOD: Duration = Duration::from_millis(500);

pub struct PromptingProgram<'a> {
    /// An absolute path, or a name to look up in the `PATH` of `variables`.
    pub program: &'a str,
    pub arguments: &'a [&'a str],
    /// The whole environment.
    pub variables: &'a Variables,
    /// A directory outside the work tree, so that the program finds no configuration there.
    pub directory: &'a Path,
    pub input: Option<&'a [u8]>,
    pub deadline: Instant,
}

pub struct ProgramOutput {
    pub status: ExitStatus,
    pub stdout: Content,
    pub stderr: Content,
}

impl ProgramOutput {
    /// Fails if stdout is not UTF-8, because replacing bytes would change a secret.
    pub fn into_text(self) -> io::Result<CapturedOutput> {
        let stdout = str::from_utf8(self.stdout.expose()).map_err(|_| ErrorKind::InvalidData)?;
        Ok(CapturedOutput {
            is_success: self.status.success(),
            stdout: Value::new(stdout),
            stderr: Value::new(String::from_utf8_lossy(self.stderr.expose())),
        })
    }
}

impl PromptingProgram<'_> {
    /// After an error of the kind `TimedOut`, `Interrupted` or `FileTooLarge`, the program's
    /// processes have ended.
    pub fn run(&self) -> io::Result<ProgramOutput> {
        let signals = DeferredSignals::begin();
        self.check_may_continue(&signals)?;
        let launch_id = random_id::<8>().map_err(io::Error::other)?;
        let terminal = TerminalMode::save();
        let mut child = self.command()?.env(LAUNCH_ID_VARIABLE, &launch_id).spawn()?;
        if let (Some(mut stdin), Some(input)) = (child.stdin.take(), self.input) {
            let input = input.to_vec();
            // If the program stops reading, its exit status says why.
            std::thread::spawn(move || _ = stdin.write_all(&input));
        }
        let output = self.wait_for_output(&mut child, &signals);
        if output.is_err() {
            stop(&mut child, &launch_id);
        }
        // Ctrl-C can end the program before git env's own handler has run on another thread.
        let has_exited = output.as_ref().is_ok_and(|output| output.status.code().is_some());
        if let Some(terminal) = terminal.filter(|_| !has_exited) {
            terminal.restore();
        }
        output
    }

    fn command(&self) -> io::Result<Command> {
        let directories = search_path(self.variables);
        let program = if Path::new(self.program).is_absolute() {
            PathBuf::from(self.program)
        } else {
            let mut candidates = directories.iter().map(|directory| directory.join(self.program));
            candidates.find(|it| it.is_file() && is_executable(it)).ok_or(ErrorKind::NotFound)?
        };
        let mut command = Command::new(program);
        command.args(self.arguments).current_dir(self.directory).env_clear();
        // gpg finds the terminal for its prompt through its stdin, unless this variable names it.
        command.envs(terminal_name().map(|terminal| ("GPG_TTY", terminal)));
        command.envs(self.variables.iter().map(|(name, value)| (name, value.expose())));
        command.env("PATH", env::join_paths(directories).map_err(io::Error::other)?);
        command.env("PWD", self.directory);
        command.stdin(if self.input.is_some() { Stdio::piped() } else { Stdio::null() });
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        Ok(command)
    }

    fn check_may_continue(&self, signals: &DeferredSignals) -> io::Result<()> {
        if signals.is_interrupted() {
            Err(ErrorKind::Interrupted.into())
        } else if Instant::now() >= self.deadline {
            Err(ErrorKind::TimedOut.into())
        } else {
            Ok(())
        }
    }

    /// Waits for the exit and for the end of stdout, so that a value is never cut short. It does
    /// not wait for the end of stderr, which an agent that the program has started may keep open.
    fn wait_for_output(
        &self,
        child: &mut Child,
        signals: &DeferredSignals,
    ) -> io::Result<ProgramOutput> {
        let mut stdout = Pipe::new(child.stdout.take());
        let mut stderr = Pipe::new(child.stderr.take());
        loop {
            self.check_may_continue(signals)?;
            let status = if stdout.file.is_none() { child.try_wait()? } else { None };
            let milliseconds = match (&stdout.file, status) {
                (Some(_), _) => POLL_MILLISECONDS,
                (None, None) => 1,
                (None, Some(_)) => 0,
            };
            read_available([&mut stdout, &mut stderr], milliseconds)?;
            stderr.bytes.truncate(ERROR_OUTPUT_LIMIT);
            if stdout.bytes.len() > SIZE_LIMIT {
                return Err(ErrorKind::FileTooLarge.into());
            }
            if let Some(status) = status {
                // Ctrl-C may have ended the program first.
                if signals.is_interrupted() {
                    return Err(ErrorKind::Interrupted.into());
                }
                let [stdout, stderr] = [stdout, stderr].map(|pipe| Content::new(pipe.bytes));
                return Ok(ProgramOutput { status, stdout, stderr });
            }
        }
    }
}

/// The absolute directories in `PATH`. A relative one could lead to a program that a clone has brought.
pub fn search_path(variables: &Variables) -> Vec<PathBuf> {
    let path = variables.get("PATH").map_or("", Value::expose);
    env::split_paths(path).filter(|directory| directory.is_absolute()).collect()
}

/// The device of the terminal that stdin, stdout or stderr is connected to.
#[expect(unsafe_code, reason = "only the front ends hold the output streams")]
fn terminal_name() -> Option<PathBuf> {
    // SAFETY: Rust opens the three standard descriptors before `main`, and nothing closes them.
    (0..3).find_map(|number| ttyname(unsafe { BorrowedFd::borrow_raw(number) }).ok())
}

/// One output stream of the program.
struct Pipe {
    /// `None` after its end.
    file: Option<File>,
    bytes: Vec<u8>,
}

impl Pipe {
    fn new(stream: Option<impl Into<OwnedFd>>) -> Self {
        Self { file: stream.map(|stream| File::from(stream.into())), bytes: Vec::new() }
    }
}

/// Waits at most `milliseconds` for output, and reads once from each pipe that has some.
fn read_available(pipes: [&mut Pipe; 2], milliseconds: u8) -> io::Result<()> {
    let files = pipes.iter().filter_map(|pipe| pipe.file.as_ref());
    let mut polled: Vec<_> =
        files.map(|file| PollFd::new(file.as_fd(), PollFlags::POLLIN)).collect();
    if poll(&mut polled, milliseconds).is_err() {
        // A signal has arrived, which the caller checks next.
        return Ok(());
    }
    let readiness: Vec<_> = polled.iter().map(|polled| polled.any().unwrap_or(true)).collect();
    let open = pipes.into_iter().filter(|pipe| pipe.file.is_some());
    for (pipe, _) in open.zip(readiness).filter(|(_, is_ready)| *is_ready) {
        let mut buffer = [0; ERROR_OUTPUT_LIMIT];
        match pipe.file.as_mut().map_or(Ok(0), |file| file.read(&mut buffer))? {
            0 => pipe.file = None,
            count => pipe.bytes.extend(&buffer[..count]),
        }
    }
    Ok(())
}

/// Ends the program and its descendants, also those whose parent has exited. An agent such as
/// gpg-agent has a session of its own and serves other programs too, so it stays.
fn stop(child: &mut Child, launch_id: &str) {
    if let Some(own) = system::process(std::process::id() as i32) {
        let marked = ProcessIndex::read().by_launch_id(own.id.started).remove(launch_id);
        let marked = marked.into_iter().flatten().filter_map(system::process);
        let mut members: BTreeSet<_> =
            marked.filter(|it| it.session == own.session).map(|it| it.id).collect();
        // A child that has been waited for has given up its pid.
        if matches!(child.try_wait(), Ok(None)) {
            members.extend(system::process(child.id() as i32).map(|process| process.id));
        }
        if let Some(&leader) = members.first() {
            _ = ProcessTree::adopted(leader, members).stop(GRACE_PERIOD);
        }
    }
    _ = child.kill();
    _ = child.wait();
}

/// The terminal's settings. A program that is stopped at a prompt leaves the echo turned off.
struct TerminalMode {
    terminal: File,
    settings: Termios,
}

impl TerminalMode {
    fn save() -> Option<Self> {
        let terminal = File::open("/dev/tty").ok()?;
        Some(Self { settings: tcgetattr(&terminal).ok()?, terminal })
    }

    fn restore(self) {
        // The system would stop a background job that changes the terminal.
        if tcgetpgrp(&self.terminal) == Ok(getpgrp()) {
            _ = tcsetattr(&self.terminal, SetArg::TCSAFLUSH, &self.settings);
        }
    }
}
