//! Starts, finds and signals processes. Nothing else in the program sends a signal.

mod census;
mod editor;
mod foreground;
mod interrupt;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(any(test, not(target_os = "linux")))]
mod portable;
mod shared_read;
mod spawn;
mod table;
mod tree;

pub use census::{Census, age_of, arguments_of, environment_of, listening};
pub use editor::{run_editor, run_pager};
pub use foreground::{Output, Program};
pub use interrupt::{Ending, Interrupt};
#[cfg(target_os = "linux")]
use linux as system;
#[cfg(not(target_os = "linux"))]
use portable as system;
use serde::{Deserialize, Serialize};
pub use spawn::{Started, spawn_detached};
pub use table::ProcessTable;
pub use tree::{Tree, all_listeners, listeners_on, ports_of};

/// One process for all time: a pid is reused, but not with the same start.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ProcessId {
    pub pid: i32,
    /// In the system's own unit.
    pub started: u64,
}

/// A live process, as the system lists it. Zombies are not listed.
#[derive(Clone, Copy, Debug)]
struct Process {
    id: ProcessId,
    parent: i32,
    session: i32,
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::io::{BufRead, BufReader};
    use std::process::{Command, Stdio};

    use super::{linux, portable};

    #[test]
    fn both_ways_of_asking_the_system_agree() {
        let script = "import socket, sys\n\
            s = socket.create_server(('127.0.0.1', 0))\n\
            print(s.getsockname()[1], flush=True)\n\
            sys.stdin.read()";
        let mut python = Command::new("python3");
        python.args(["-c", script]).env("MARK", "7").stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = python.spawn().unwrap();
        let port = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let (pid, port) = (child.id() as i32, port.parse::<u16>().unwrap());

        let (ours, theirs) = (linux::process(pid).unwrap(), portable::process(pid).unwrap());
        assert_eq!((ours.parent, ours.session), (theirs.parent, theirs.session));
        assert_eq!(ours.parent, std::process::id() as i32);
        assert!(linux::processes().iter().any(|process| process.id == ours.id));
        assert!(portable::processes().iter().any(|process| process.id == theirs.id));
        assert!(linux::environment(pid).contains(&"MARK=7".into()));
        assert_eq!(linux::environment(pid), portable::environment(pid));
        assert_eq!(linux::arguments(pid), portable::arguments(pid));
        let here = std::env::current_dir().unwrap();
        assert_eq!(
            [&linux::own_folders(&here)[&pid], &portable::own_folders(&here)[&pid]],
            [&here; 2]
        );
        let starts =
            [linux::start_time(ours.id), portable::start_time(theirs.id)].map(Option::unwrap);
        assert!(starts[0].duration_since(starts[1]).as_secs().abs() <= 2);
        assert_eq!(linux::listening(&[pid]), [(pid, port)]);
        let own = |ports: std::collections::HashMap<u64, u16>| {
            ports.into_iter().find(|(_, held)| *held == port)
        };
        let from_tables = own(linux::ports_from_tables());
        // A sandbox may not have the diagnostics, and then the tables serve.
        assert!(
            from_tables.is_some()
                && linux::ports_from_kernel().is_none_or(|ports| own(ports) == from_tables)
        );
        assert_eq!(portable::listening(&[pid]), [(pid, port)]);
        assert_eq!(portable::boot(), portable::boot());

        child.wait().unwrap();
        assert!(linux::process(pid).is_none() && portable::process(pid).is_none());
    }
}
