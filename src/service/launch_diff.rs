//! Compares two launches of a service.

use std::collections::{BTreeMap, BTreeSet};

use crate::config::Service;
use crate::fs::TreePath;
use crate::store::{ContainerPlan, Launch};

/// What differs between two launches.
#[derive(Default)]
pub struct LaunchDiff {
    pub variables: BTreeSet<String>,
    /// The variables that the service gets in another way, such as from git env and no longer from
    /// its own file. Their values may be the same.
    pub delivery: BTreeSet<String>,
    /// The files and package directories whose entry in `Launch::input_hashes` differs.
    pub paths: BTreeSet<TreePath>,
}

impl LaunchDiff {
    pub fn between(old: &Launch, new: &Launch) -> Self {
        let mut delivery = BTreeSet::new();
        if !new.service.inject {
            delivery = differing_keys(&old.always_passed, &new.always_passed);
            delivery.extend(differing_keys(&old.needs.obstacles, &new.needs.obstacles));
        }
        // The service runs with a reference as its value, or an encrypted value may have changed.
        delivery.extend(new.fetched.missing.difference(&old.fetched.missing).cloned());
        let mut paths = differing_keys(&old.input_hashes, &new.input_hashes);
        paths.extend(new.fetched.unread_layers.difference(&old.fetched.unread_layers).cloned());
        let diff =
            Self { variables: differing_keys(&old.variables, &new.variables), delivery, paths };
        match (&old.containers, &new.containers) {
            (Some(old), Some(new)) => diff.for_containers(old, new),
            _ => diff,
        }
    }

    /// A container is affected only through the resolved configuration of its Compose service.
    fn for_containers(mut self, old: &ContainerPlan, new: &ContainerPlan) -> Self {
        if new.fingerprint.is_some() && old.fingerprint == new.fingerprint {
            self.variables.clear();
            self.delivery.clear();
            self.paths.retain(|path| !new.has_env_file(path));
            return self;
        }
        self.variables.extend(differing_keys(&old.command_variables, &new.command_variables));
        for (name, new) in new.services.iter().filter(|(_, new)| !new.is_dependency) {
            if let Some(old) = old.services.get(name) {
                self.variables.extend(differing_keys(&old.environment, &new.environment));
            }
        }
        if self.variables.is_empty() && old.fingerprint != new.fingerprint {
            self.paths.extend(new.files.iter().cloned());
        }
        self
    }

    /// Whether `service` needs a restart because of these differences.
    pub fn affects(&self, service: &Service) -> bool {
        !self.paths.is_empty() || self.names().any(|name| service.uses_key(name))
    }

    /// The variables whose value or delivery differs.
    pub fn names(&self) -> impl Iterator<Item = &String> {
        self.variables.union(&self.delivery)
    }
}

pub fn differing_keys<K: Ord + Clone, V: PartialEq>(
    a: &BTreeMap<K, V>,
    b: &BTreeMap<K, V>,
) -> BTreeSet<K> {
    a.keys().chain(b.keys()).filter(|key| a.get(key) != b.get(key)).cloned().collect()
}
