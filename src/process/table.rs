//! Lists the processes that run in a directory, to find servers that git env did not start.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use jiff::Timestamp;

use super::id::Process;
use super::{ProcessTree, system};

/// The user's processes in and below one directory, at one moment.
pub struct ProcessTable {
    processes: HashMap<i32, Process>,
    /// The working directory of each process, by pid.
    pub working_directories: HashMap<i32, PathBuf>,
}

impl ProcessTable {
    /// Reads the user's own processes whose working directory is `root` or is inside it.
    pub fn read(root: &Path) -> Self {
        let directories = system::working_directories(root);
        Self {
            processes: directories
                .keys()
                .filter_map(|pid| Some((*pid, system::process(*pid)?)))
                .collect(),
            working_directories: directories,
        }
    }

    /// The parent of any process, even a process that is not in this table.
    pub fn parent(&self, pid: i32) -> Option<i32> {
        let process = self.processes.get(&pid).copied().or_else(|| system::process(pid))?;
        (process.parent > 0).then_some(process.parent)
    }

    /// The children of a process that are in this table, oldest first.
    pub fn children(&self, pid: i32) -> Vec<i32> {
        let mut children: Vec<_> =
            self.processes.values().filter(|process| process.parent == pid).collect();
        children.sort_by_key(|process| (process.id.started, process.id.pid));
        children.iter().map(|process| process.id.pid).collect()
    }

    /// The pids of this process and all its ancestors.
    pub fn self_and_ancestors(&self) -> BTreeSet<i32> {
        std::iter::successors(Some(std::process::id() as i32), |pid| self.parent(*pid))
            .take(1000)
            .collect()
    }

    pub fn start_time(&self, pid: i32) -> Option<Timestamp> {
        system::start_time(self.processes.get(&pid)?.id)
    }

    /// The process tree that starts at `root`, and the pids of its members. It includes only
    /// processes in this table. A child for which `is_excluded` is true is left out with its
    /// descendants.
    pub fn tree(
        &self,
        root: i32,
        is_excluded: impl Fn(i32) -> bool,
    ) -> Option<(ProcessTree, Vec<i32>)> {
        let mut members = vec![root];
        // The limit ends the loop even if reused pids make the parent links form a cycle.
        for next in 0..self.processes.len() {
            let Some(&pid) = members.get(next) else { break };
            members.extend(self.children(pid).into_iter().filter(|child| !is_excluded(*child)));
        }
        let known = members.iter().filter_map(|pid| Some(self.processes.get(pid)?.id)).collect();
        Some((ProcessTree::adopted(self.processes.get(&root)?.id, known), members))
    }
}
