//! An index of all running processes, which finds the processes of one service without a search
//! through all the others.

use std::cell::LazyCell;
use std::collections::HashMap;
use std::sync::Arc;

use super::id::{Process, ProcessId};
use super::shared_read::SharedRead;
use super::system;

/// An environment variable that every process of a service inherits. Its value, the launch id, is
/// random and differs for each start of a service.
pub(super) const LAUNCH_ID_VARIABLE: &str = "GIT_ENV_LAUNCH";

/// All running processes at one moment, by pid, by parent and by session.
#[derive(Default)]
pub struct ProcessIndex {
    by_pid: HashMap<i32, Process>,
    by_parent: HashMap<i32, Vec<ProcessId>>,
    by_session: HashMap<i32, Vec<ProcessId>>,
}

impl ProcessIndex {
    /// Reads all processes. Threads that call this at the same time share the work.
    pub fn read() -> Arc<Self> {
        static INDEX: SharedRead<ProcessIndex> = SharedRead::new();
        INDEX.get(|| {
            let mut index = Self::default();
            for process in system::processes() {
                index.by_pid.insert(process.id.pid, process);
                index.by_parent.entry(process.parent).or_default().push(process.id);
                index.by_session.entry(process.session).or_default().push(process.id);
            }
            index
        })
    }

    /// Returns an index that is read on first use.
    pub fn lazy() -> LazyProcessIndex {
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

    /// The pids of the processes that started at or after `since`, grouped by their launch id.
    pub(super) fn by_launch_id(&self, since: u64) -> HashMap<String, Vec<i32>> {
        let mut pids = HashMap::<_, Vec<_>>::new();
        for process in self.by_pid.values().filter(|process| process.id.started >= since) {
            if let Some(launch_id) = launch_id_of(process.id.pid) {
                pids.entry(launch_id).or_default().push(process.id.pid);
            }
        }
        pids.values_mut().for_each(|pids| pids.sort_unstable());
        pids
    }
}

/// An index that is read on first use, so that a loop over services reads it at most once.
pub type LazyProcessIndex = LazyCell<Arc<ProcessIndex>>;

/// The launch id in the environment of a process.
pub(super) fn launch_id_of(pid: i32) -> Option<String> {
    system::environment(pid).remove(LAUNCH_ID_VARIABLE)
}
