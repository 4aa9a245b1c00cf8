//! The local values of one work tree at one moment.

use super::places::Place;
use super::port_map::PortMap;
use super::ports::{LocalPort, local_ports};
use crate::config::Config;
use crate::fs::TreePath;
use crate::project::Project;
use crate::store::State;
use crate::value::Value;

/// The value that a place has for a variable whose rule derives it.
pub(super) struct DerivedValue {
    pub directory: TreePath,
    pub key: String,
    pub value: Value,
}

#[derive(Default)]
pub struct Tree {
    pub(super) ports: Vec<LocalPort>,
    pub(super) derived: Vec<DerivedValue>,
}

/// Adds the local rules of `other` to `config`. A work tree on another branch may not have them.
pub fn add_local_rules(config: &mut Config, other: &Config) {
    for (name, other_rule) in other.rules.iter().filter(|(_, rule)| rule.local) {
        let rule = config.rules.entry(name.clone()).or_default();
        if !rule.local {
            rule.derived.clone_from(&other_rule.derived);
        }
        rule.local = true;
        rule.kind = rule.kind.or(other_rule.kind);
    }
}

impl Tree {
    /// Reads the values that are local by the rules of `project` or of `other`.
    pub fn read(project: &Project, state: &State, other: &Config) -> Self {
        let mut config = project.config.clone();
        add_local_rules(&mut config, other);
        if !config.rules.values().any(|rule| rule.local) {
            return Self::default();
        }
        let project = &project.with_config(config);
        let places = Place::list(project, state);
        let rules = &project.config.rules;
        let keys: Vec<_> = rules.keys().filter(|key| rules[*key].derived.is_some()).collect();
        let mut derived = Vec::new();
        for place in places.iter().filter(|_| !keys.is_empty()) {
            let resolved = place.resolve(project, state).unwrap_or_default();
            for definition in keys.iter().filter_map(|key| resolved.get(key)) {
                let (directory, key) = (place.directory().clone(), definition.name.clone());
                let value = definition.value.clone().unwrap_or_default();
                derived.push(DerivedValue { directory, key, value });
            }
        }
        Self { ports: local_ports(project, state, &places), derived }
    }

    pub fn has_ports(&self) -> bool {
        !self.ports.is_empty()
    }

    /// Translates from the ports of this work tree to those of `other`.
    pub fn ports_to(&self, other: &Self) -> PortMap {
        PortMap::between(&self.ports, &other.ports)
    }
}
