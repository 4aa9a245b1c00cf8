//! One look at the processes in a folder, for finding servers that something else started.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use jiff::Timestamp;

use super::{Process, Tree, system};
use crate::value::{Value, Variables};

pub struct Census {
    processes: HashMap<i32, Process>,
    pub folders: HashMap<i32, PathBuf>,
}

impl Census {
    /// Of the user's own processes whose folder is `root` or lies below it.
    pub fn take(root: &Path) -> Self {
        let folders = system::own_folders(root);
        Self {
            processes: folders
                .keys()
                .filter_map(|pid| Some((*pid, system::process(*pid)?)))
                .collect(),
            folders,
        }
    }

    /// Of any process.
    pub fn parent(&self, pid: i32) -> Option<i32> {
        self.processes
            .get(&pid)
            .copied()
            .or_else(|| system::process(pid))
            .map(|process| process.parent)
            .filter(|parent| *parent > 0)
    }

    /// Oldest first.
    pub fn children(&self, pid: i32) -> Vec<i32> {
        let mut children: Vec<_> =
            self.processes.values().filter(|process| process.parent == pid).collect();
        children.sort_by_key(|process| (process.id.started, process.id.pid));
        children.iter().map(|process| process.id.pid).collect()
    }

    /// This program, and all that led to it.
    pub fn own_line(&self) -> BTreeSet<i32> {
        std::iter::successors(Some(std::process::id() as i32), |pid| self.parent(*pid))
            .take(1000)
            .collect()
    }

    pub fn started(&self, pid: i32) -> Option<Timestamp> {
        system::start_time(self.processes.get(&pid)?.id)
    }

    /// The tree of `root`, and those of its members that were counted, less any that `is_apart`.
    pub fn tree(&self, root: i32, is_apart: impl Fn(i32) -> bool) -> Option<(Tree, Vec<i32>)> {
        let (mut members, mut at) = (vec![root], 0);
        while let Some(pid) = members.get(at).filter(|_| at < self.processes.len()) {
            members.extend(self.children(*pid).into_iter().filter(|child| !is_apart(*child)));
            at += 1;
        }
        let known = members.iter().filter_map(|pid| Some(self.processes.get(pid)?.id)).collect();
        Some((Tree::adopted(self.processes.get(&root)?.id, known), members))
    }
}

/// As the process shows them, which it may have rewritten. Bytes that are not UTF-8 become U+FFFD.
pub fn arguments_of(pid: i32) -> Vec<Value> {
    system::arguments(pid).iter().map(|argument| Value::new(argument.to_string_lossy())).collect()
}

/// What the process was started with. What it sets for itself later leaves no trace here.
pub fn environment_of(pid: i32) -> Variables {
    let entries = system::environment(pid);
    let pairs = entries.iter().filter_map(|entry| entry.to_str()?.split_once('='));
    pairs.map(|(name, value)| (name.to_owned(), Value::new(value))).collect()
}

/// Each TCP port that one of these processes listens on.
pub fn listening(pids: &[i32]) -> Vec<(i32, u16)> {
    system::listening(pids)
}

/// `None` if it has ended.
pub fn age_of(pid: i32) -> Option<std::time::Duration> {
    let started = system::start_time(system::process(pid)?.id)?;
    Some(Timestamp::now().duration_since(started).unsigned_abs())
}
