//! The result of a resolution: every variable with its definitions.

use std::collections::{BTreeMap, BTreeSet};

use super::{AccessErrors, Definition, Failure, Source};
use crate::diagnostic::ProjectNote;
use crate::error::Result;
use crate::fs::TreePath;
use crate::secret::Classifier;
use crate::store::Overrides;
use crate::value::Value;

/// The variables of a stack of layers, with their references expanded.
#[derive(Default)]
pub struct Resolved {
    /// The definitions of each variable, from lowest to highest priority.
    pub by_name: BTreeMap<String, Vec<Definition>>,
    pub warnings: Vec<ParseWarning>,
    /// The layers whose variables are missing here, because not even their names are known before
    /// they are fetched: named pipes, and files that sops has wrapped.
    pub unread_layers: Vec<TreePath>,
}

/// A line that is skipped, or that the loader reads differently from how it looks.
pub struct ParseWarning {
    /// The variable that the line sets. `None` if the warning is about the whole file.
    pub key: Option<String>,
    pub note: ProjectNote,
}

impl Resolved {
    /// The effective definition of `name`, which is the definition with the highest priority.
    pub fn get(&self, name: &str) -> Option<&Definition> {
        self.by_name.get(name)?.last()
    }

    /// The effective definition of each variable, sorted by name.
    pub fn effective_definitions(&self) -> impl Iterator<Item = &Definition> {
        self.by_name.values().filter_map(|definitions| definitions.last())
    }

    /// The definition for `value`, which is the shell's value of `name`.
    pub fn shell_definition(
        &self,
        name: &str,
        value: &Value,
        classifier: &Classifier,
    ) -> Definition {
        let definitions = || self.by_name.get(name).into_iter().flatten();
        definitions().find(|it| it.source == Source::Inherited).cloned().unwrap_or_else(|| {
            let is_protected = definitions().any(Definition::is_protected);
            Definition::from_shell(name, value, is_protected, classifier)
        })
    }

    /// The variables that are built from a name that only one of the `unread_layers` can set.
    pub fn built_from_unread_layers(&self) -> BTreeSet<&String> {
        let mut names = BTreeSet::new();
        while !self.unread_layers.is_empty() {
            let count = names.len();
            for definition in self.effective_definitions() {
                if !definition.undefined.is_empty()
                    || matches!(definition.failure, Some(Failure::Missing { .. }))
                    || definition.references.iter().any(|name| names.contains(name))
                {
                    names.insert(&definition.name);
                }
            }
            if names.len() == count {
                break;
            }
        }
        names
    }

    /// Fails if an effective value cannot be decrypted or fetched.
    pub fn require_access(&self) -> Result<()> {
        AccessErrors::check(self.effective_definitions())
    }

    /// The effective value of each variable. It is `None` if a temporary override unsets it.
    pub fn values(&self) -> Overrides {
        self.effective_definitions()
            .map(|variable| (variable.name.clone(), variable.value.clone()))
            .collect()
    }
}
