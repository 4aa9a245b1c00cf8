//! Starts, finds and signals processes. Nothing else in the program sends a signal.

mod capture;
mod child_signals;
mod deferred_signals;
mod directory_guard;
mod editor;
mod foreground;
mod guard;
mod id;
mod index;
mod inspect;
mod interrupt;
mod interrupt_callback;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "linux")]
mod netlink;
mod output_queue;
mod own_program;
#[cfg(any(test, not(target_os = "linux")))]
mod portable;
mod program_path;
mod prompting;
mod session;
mod shared_read;
mod shell_copies;
mod shutdown;
mod socket_owners;
mod spawn;
mod supervised_output;
mod supervisor;
mod table;
mod tree;

pub use capture::{CapturedOutput, capture_output};
pub use child_signals::exit_like;
pub use deferred_signals::DeferredSignals;
pub use directory_guard::{DIRECTORY_GUARD_ARGUMENT, GuardedDirectory, guard_directory};
pub use editor::{run_editor, run_pager};
pub use foreground::{OutputSink, Program, Stream};
pub use guard::{Guard, UnfinishedWork, wait_for_unfinished_work};
pub use id::{Activity, ProcessId};
pub use index::ProcessIndex;
pub use inspect::{
    activity_of, age_of, all_listeners, arguments_of, environment_of, is_ancestor, listeners_on,
    listening_sockets, ports_of, socket_owners,
};
pub use interrupt::InterruptGuard;
pub use interrupt_callback::on_interrupt;
#[cfg(target_os = "linux")]
use linux as system;
#[cfg(not(target_os = "linux"))]
use portable as system;
pub use program_path::{program_path, quoted_program_path};
pub use prompting::{ProgramOutput, PromptingProgram, search_path};
pub use shell_copies::{
    COPIES_VARIABLE, DIRENV_STATE, describe_copies, remove_shell_copies, take_shell_copies,
};
pub use shutdown::ShutdownSignals;
pub use spawn::{DetachedProcess, Input, spawn_detached, spawn_held, use_own_process_group};
pub use supervised_output::{OutputEvent, SupervisedOutput};
pub use supervisor::{SUPERVISOR_ARGUMENT, Supervisor};
pub use table::ProcessTable;
pub use tree::{ProcessTree, wait_for_end};

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::ffi::OsStr;
    use std::io::{BufRead, BufReader};
    use std::net::{SocketAddr, TcpListener};
    use std::os::unix::ffi::OsStrExt;
    use std::process::{Command, Stdio};

    use super::{linux, portable};

    #[test]
    fn linux_and_portable_implementations_agree() {
        let script = "import socket, sys\n\
            s = socket.create_server(('127.0.0.1', 0))\n\
            print(s.getsockname()[1], flush=True)\n\
            sys.stdin.read()";
        let mut python = Command::new("python3");
        python.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).env("MARK", "7");
        python.args(["-c", script]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = python.spawn().unwrap();
        let port = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let pid = child.id() as i32;
        let port: u16 = port.parse().unwrap();

        let from_linux = linux::process(pid).unwrap();
        let from_portable = portable::process(pid).unwrap();
        assert_eq!(
            (from_linux.parent, from_linux.session),
            (from_portable.parent, from_portable.session)
        );
        assert_eq!(from_linux.parent, std::process::id() as i32);
        assert!(linux::processes().iter().any(|process| process.id == from_linux.id));
        assert!(portable::processes().iter().any(|process| process.id == from_portable.id));
        assert!(linux::environment(pid)["MARK"] == "7");
        assert_eq!(linux::environment(pid), portable::environment(pid));
        assert_eq!(linux::arguments(pid), portable::arguments(pid));
        let here = std::env::current_dir().unwrap();
        assert_eq!(
            [&linux::working_directories(&here)[&pid], &portable::working_directories(&here)[&pid]],
            [&here; 2]
        );
        let starts = [linux::start_time(from_linux.id), portable::start_time(from_portable.id)]
            .map(Option::unwrap);
        assert!(starts[0].duration_since(starts[1]).as_secs().abs() <= 2);
        assert_eq!(linux::listening(&[pid]), [(pid, port)]);
        assert_eq!(portable::listening(&[pid]), [(pid, port)]);
        let address = |ip: [u8; 4]| SocketAddr::from((ip, port));
        let _stranger = TcpListener::bind(address([127, 0, 0, 2])).unwrap();
        for owners in [linux::socket_owners(&[pid]), portable::socket_owners(&[pid])] {
            assert_eq!(Vec::from_iter(owners.own), [address([127, 0, 0, 1])]);
            assert!(owners.foreign.contains(&address([127, 0, 0, 2])));
            assert!(!owners.foreign.contains(&address([127, 0, 0, 1])));
        }
        let activities = [linux::activity(pid), portable::activity(pid)].map(Option::unwrap);
        assert_eq!(activities[0].parent, activities[1].parent);
        assert!(activities[0].cpu_time.abs_diff(activities[1].cpu_time).as_millis() <= 20);

        child.wait().unwrap();
        assert!(linux::process(pid).is_none() && portable::process(pid).is_none());
    }

    #[test]
    fn boot_id_is_the_kernels_boot_id() {
        let boot_id = std::fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap();
        assert_eq!(linux::boot_id(), boot_id.trim());
    }

    #[test]
    fn empty_and_non_utf8_arguments_are_kept() {
        let arguments = [&b"-c"[..], b"echo; read line", b"", b"\xff"].map(OsStr::from_bytes);
        let mut shell = Command::new("/bin/sh");
        shell.env_clear().args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = shell.spawn().unwrap();
        BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();

        assert_eq!(linux::arguments(child.id() as i32)[1..], arguments);
        child.wait().unwrap();
    }

    #[test]
    fn an_ipv6_listener_is_found() {
        // Some containers have no IPv6.
        let Ok(listener) = TcpListener::bind("[::1]:0") else { return };
        let pid = std::process::id() as i32;
        let port = listener.local_addr().unwrap().port();
        assert!(linux::listening(&[pid]).contains(&(pid, port)));
        let mapped = TcpListener::bind(format!("[::ffff:127.0.0.1]:{port}")).unwrap();
        for owners in [linux::socket_owners(&[pid]), portable::socket_owners(&[pid])] {
            assert!(owners.serves(listener.local_addr().unwrap()));
            assert!(owners.serves(mapped.local_addr().unwrap()));
            assert!(!owners.serves(SocketAddr::from(([127, 0, 0, 2], port))));
        }
    }
}
