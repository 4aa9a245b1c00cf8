//! The ports that the processes of several services listen on.

use std::collections::{BTreeSet, HashMap};

use super::registry::ServiceStatus;
use crate::process::listening_sockets;

/// Listing the system's sockets is slow, so it is done once for all services.
pub(super) struct ListeningPorts {
    by_pid: HashMap<i32, Vec<u16>>,
}

impl ListeningPorts {
    /// Skips the services that were discovered, because their ports are already known.
    pub fn read<'a>(services: impl IntoIterator<Item = &'a ServiceStatus<'a>>) -> Self {
        let pids: Vec<_> = services
            .into_iter()
            .filter(|status| status.discovered.is_none())
            .flat_map(|status| status.members.iter().copied())
            .collect();
        let mut by_pid = HashMap::<_, Vec<_>>::new();
        for (pid, port) in listening_sockets(&pids) {
            by_pid.entry(pid).or_default().push(port);
        }
        Self { by_pid }
    }

    pub fn of(&self, status: &ServiceStatus) -> BTreeSet<u16> {
        if let Some(server) = &status.discovered {
            return server.ports.clone();
        }
        status.members.iter().filter_map(|pid| self.by_pid.get(pid)).flatten().copied().collect()
    }

    /// The last process of the service that listens on a port.
    pub fn last_listener(&self, status: &ServiceStatus) -> Option<i32> {
        status.members.iter().copied().rfind(|pid| self.by_pid.contains_key(pid))
    }
}
