//! Splits what differs between an earlier config and the current config into parts, of which any
//! selection can be reverted.

use std::collections::{BTreeMap, BTreeSet};

use super::key_differences::{differing_keys, revert_keys};
use crate::error::Result;
use crate::format::FileFormat;
use crate::fs::TreePath;
use crate::project::Project;
use crate::secret::Redactor;
use crate::store::{LinkChanges, State};
use crate::transaction::{SymlinkAliases, real_location};

/// The smallest part of the config that can be reverted alone.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Difference {
    /// In a JSON, YAML or TOML file, the key can be that of a whole list or map.
    Key {
        file: TreePath,
        key: String,
    },
    /// A file that cannot be changed key by key.
    File(TreePath),
    Override(String),
    Environment,
}

impl Difference {
    pub fn file(&self) -> Option<&TreePath> {
        match self {
            Self::Key { file, .. } | Self::File(file) => Some(file),
            Self::Override(_) | Self::Environment => None,
        }
    }

    /// The name of the variable as the log has it. A step of a key's path can be a secret.
    pub fn variable(&self, redactor: &Redactor) -> Option<String> {
        match self {
            Self::Key { file, key } if FileFormat::of(file).is_standalone_config() => {
                Some(redactor.key(key))
            }
            Self::Key { key, .. } | Self::Override(key) => Some(key.clone()),
            Self::File(_) | Self::Environment => None,
        }
    }
}

pub struct Differences<'a> {
    pub earlier: &'a State,
    pub current: &'a State,
    /// Changes to comments and to the layout are not in this list.
    pub list: Vec<Difference>,
    /// The symlinks that have been created since the earlier config.
    new_links: LinkChanges,
    aliases: SymlinkAliases<'a>,
}

impl<'a> Differences<'a> {
    pub fn between(project: &'a Project, earlier: &'a State, current: &'a State) -> Self {
        let mut differences = Self {
            earlier,
            current,
            list: Vec::new(),
            new_links: LinkChanges::new(),
            aliases: SymlinkAliases::new(project, current.files.keys()),
        };
        // A file with several paths is listed once, under its real path if that differs too.
        let mut paths = Vec::from_iter(earlier.differing_files(current));
        paths.sort_by_key(|path| project.store.link_target(path).is_some());
        let mut locations = BTreeSet::new();
        for path in paths {
            if let Some(target) = project.store.link_target(&path)
                && earlier.content(&path).is_none()
            {
                differences.new_links.insert(path.clone(), target);
                differences.list.push(Difference::File(path));
            } else if locations.insert(real_location(project, &path)) {
                differences.add_file(path);
            }
        }
        let names: BTreeSet<_> = earlier.overrides.keys().chain(current.overrides.keys()).collect();
        for name in names {
            if earlier.overrides.get(name) != current.overrides.get(name) {
                differences.list.push(Difference::Override(name.clone()));
            }
        }
        if project.environment(None, earlier) != project.environment(None, current) {
            differences.list.push(Difference::Environment);
        }
        differences
    }

    fn add_file(&mut self, file: TreePath) {
        match differing_keys(self.earlier, self.current, &file) {
            Some(keys) => {
                let to_difference = |key| Difference::Key { file: file.clone(), key };
                self.list.extend(keys.into_iter().map(to_difference));
            }
            None => self.list.push(Difference::File(file)),
        }
    }

    /// The current config without the `reverted` differences.
    pub fn revert<'d>(&self, reverted: impl IntoIterator<Item = &'d Difference>) -> Result<State> {
        let mut state = self.current.clone();
        let mut keys_by_file = BTreeMap::<_, BTreeSet<_>>::new();
        for difference in reverted {
            match difference {
                Difference::Key { file, key } => {
                    keys_by_file.entry(file).or_default().insert(key.as_str());
                }
                Difference::File(file) => self.revert_file(&mut state, file),
                Difference::Override(name) => match self.earlier.overrides.get(name) {
                    Some(value) => _ = state.overrides.insert(name.clone(), value.clone()),
                    None => _ = state.overrides.remove(name),
                },
                Difference::Environment => state.environment.clone_from(&self.earlier.environment),
            }
        }
        for (file, keys) in keys_by_file {
            let is_created_or_deleted =
                self.earlier.content(file).is_none() || self.current.content(file).is_none();
            let key_count = self.list.iter().filter(|other| other.file() == Some(file)).count();
            if is_created_or_deleted && keys.len() == key_count {
                self.revert_file(&mut state, file);
            } else {
                revert_keys(self.earlier, &mut state, file, &keys)?;
                self.aliases.copy_to_aliases(&mut state, file, &BTreeSet::new());
            }
        }
        Ok(state)
    }

    /// Gives `file` its earlier bytes.
    pub fn revert_file(&self, state: &mut State, file: &TreePath) {
        state.copy_file_from(self.earlier, file);
        self.aliases.copy_to_aliases(state, file, &BTreeSet::new());
    }

    /// The symlinks that must be removed to get from the current config to `state`.
    pub fn links_removed_in(&self, state: &State) -> LinkChanges {
        let mut links = self.new_links.clone();
        links.retain(|path, _| state.content(path).is_none());
        links
    }
}
