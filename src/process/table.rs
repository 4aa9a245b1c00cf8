//! Every live process at one moment, indexed so that finding one service's processes costs only as
//! much as that service has.

use std::cell::LazyCell;
use std::collections::HashMap;
use std::sync::Arc;

use super::shared_read::SharedRead;
use super::tree::MARK;
use super::{Process, ProcessId, system};

#[derive(Default)]
pub struct ProcessTable {
    by_pid: HashMap<i32, Process>,
    by_parent: HashMap<i32, Vec<ProcessId>>,
    by_session: HashMap<i32, Vec<ProcessId>>,
}

impl ProcessTable {
    /// Reads the table. Threads that ask at the same time share the work.
    pub fn read() -> Arc<Self> {
        static TABLE: SharedRead<ProcessTable> = SharedRead::new();
        TABLE.get(|| {
            let mut table = Self::default();
            for process in system::processes() {
                table.by_pid.insert(process.id.pid, process);
                table.by_parent.entry(process.parent).or_default().push(process.id);
                table.by_session.entry(process.session).or_default().push(process.id);
            }
            table
        })
    }

    pub fn lazy() -> LazyTable {
        LazyCell::new(Self::read)
    }

    pub(super) fn contains(&self, id: ProcessId) -> bool {
        self.by_pid.get(&id.pid).is_some_and(|process| process.id == id)
    }

    pub(super) fn children(&self, pid: i32) -> &[ProcessId] {
        self.by_parent.get(&pid).map_or(&[], Vec::as_slice)
    }

    pub(super) fn session(&self, id: i32) -> &[ProcessId] {
        self.by_session.get(&id).map_or(&[], Vec::as_slice)
    }

    /// The pids of the processes that started at or after `since`, by the launch mark that they
    /// have inherited.
    pub(super) fn by_mark(&self, since: u64) -> HashMap<String, Vec<i32>> {
        let mut pids = HashMap::<_, Vec<_>>::new();
        for process in self.by_pid.values().filter(|process| process.id.started >= since) {
            if let Some(mark) = mark_of(process.id.pid) {
                pids.entry(mark).or_default().push(process.id.pid);
            }
        }
        pids.values_mut().for_each(|pids| pids.sort_unstable());
        pids
    }
}

/// A table that is read when it is first needed, for a loop over any number of services.
pub type LazyTable = LazyCell<Arc<ProcessTable>>;

/// The launch mark in the environment of a process.
pub(super) fn mark_of(pid: i32) -> Option<String> {
    let environment = system::environment(pid);
    let mark =
        environment.iter().find_map(|entry| entry.to_str()?.strip_prefix(MARK)?.strip_prefix('='));
    mark.map(str::to_owned)
}
