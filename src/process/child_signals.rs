//! Makes a command that runs as a child behave as if it had replaced this process: it gets the
//! signals, and its end decides the exit status.

use std::ffi::c_int;
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, ExitStatus};

use nix::libc;
use nix::sys::signal::{Signal, kill};
use nix::unistd::{Pid, getpgrp, tcgetpgrp};
use signal_hook::consts::{
    SIGALRM, SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGWINCH,
};
use signal_hook::iterator::SignalsInfo;
use signal_hook::iterator::exfiltrator::WithRawSiginfo;

const FORWARDED: [c_int; 8] =
    [SIGALRM, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGWINCH];

pub(super) struct ChildSignals(SignalsInfo<WithRawSiginfo>);

impl ChildSignals {
    /// Call this before the child starts.
    pub fn catch() -> io::Result<Self> {
        // With a handler here, the child would no longer ignore what `nohup` told it to ignore.
        let caught = FORWARDED.into_iter().filter(|signal| !is_ignored(*signal));
        SignalsInfo::new(caught.chain([SIGCHLD])).map(Self)
    }

    /// Sends the signals that have arrived to `child`, without waiting for any.
    pub fn forward(&mut self, child: &Child) {
        self.0.pending().for_each(|signal| forward(&signal, child));
    }

    /// Forwards signals until `child` has ended.
    pub fn wait_for(&mut self, child: &mut Child) -> io::Result<ExitStatus> {
        loop {
            if let Some(status) = child.try_wait()? {
                return Ok(status);
            }
            self.0.wait().for_each(|signal| forward(&signal, child));
        }
    }
}

fn forward(info: &libc::siginfo_t, child: &Child) {
    if info.si_signo != SIGCHLD
        && !is_from_terminal(info)
        && let Ok(signal) = Signal::try_from(info.si_signo)
    {
        _ = kill(Pid::from_raw(child.id() as i32), signal);
    }
}

/// The terminal signals the whole foreground process group, so the child has such a signal already.
fn is_from_terminal(info: &libc::siginfo_t) -> bool {
    // Linux gives a signal from `kill` a code that is not positive.
    let is_from_process = cfg!(target_os = "linux") && info.si_code <= 0;
    [SIGINT, SIGQUIT, SIGWINCH].contains(&info.si_signo) && !is_from_process && is_in_foreground()
}

fn is_in_foreground() -> bool {
    std::fs::File::open("/dev/tty").is_ok_and(|terminal| tcgetpgrp(terminal) == Ok(getpgrp()))
}

#[expect(unsafe_code, reason = "no safe call reads a signal's action without changing it")]
fn is_ignored(signal: c_int) -> bool {
    // SAFETY: zero is valid for every field of the struct, and a null action changes nothing.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action) == 0
            && action.sa_sigaction == libc::SIG_IGN
    }
}

/// Makes `kill -9` of this process end the command too, where the system can do that.
#[cfg(target_os = "linux")]
#[expect(unsafe_code, reason = "the setting must be made in the child, before it starts")]
pub(super) fn end_with_parent(command: &mut Command) {
    use std::os::unix::process::CommandExt;
    // SAFETY: prctl is async-signal-safe, and the closure neither allocates nor locks.
    unsafe {
        command.pre_exec(|| {
            _ = nix::sys::prctl::set_pdeathsig(Signal::SIGKILL);
            Ok(())
        });
    }
}

#[cfg(not(target_os = "linux"))]
pub(super) fn end_with_parent(_: &mut Command) {}

/// The exit status for a child's `status`. If a signal killed the child, the same signal ends this
/// process, so clean up first.
pub fn exit_like(status: ExitStatus) -> u8 {
    // The first process of a container cannot end itself with a signal.
    if let Some(signal) = status.signal()
        && std::process::id() != 1
    {
        _ = signal_hook::low_level::emulate_default_handler(signal);
    }
    status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8
}
