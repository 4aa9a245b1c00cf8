//! Decides which values of a key are old secrets: those that the source work tree had or hides.
//! Any other value of the target may be its only copy of its own secret.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::rc::Rc;

use super::old_secret::{Extent, OldSecret, secret_parts, value_in};
use crate::error::Result;
use crate::fs::TreePath;
use crate::project::{Project, Selection, environment_of, is_layer_or_template};
use crate::resolve::DEFAULT_ENVIRONMENT;
use crate::resolve::is_template;
use crate::store::State;
use crate::value::Value;

/// The words in a path that name an environment in any project, as in `config/prod.yaml`.
const ENVIRONMENT_WORDS: [(&str, &str); 5] = [
    ("production", "production"),
    ("prod", "production"),
    ("staging", "staging"),
    ("test", "test"),
    ("dev", DEFAULT_ENVIRONMENT),
];

/// The config files of one work tree.
pub struct TreeFiles<'a> {
    pub project: &'a Project,
    pub state: &'a State,
    environments: OnceCell<BTreeSet<String>>,
}

impl<'a> TreeFiles<'a> {
    pub fn new(project: &'a Project, state: &'a State) -> Self {
        Self { project, state, environments: OnceCell::new() }
    }

    /// The environment whose secrets `file` has. A file that all environments share, such as `.env`,
    /// has those of the default environment.
    pub(super) fn environment_of(&self, file: &TreePath) -> String {
        let Self { project, state, .. } = *self;
        let known = |name: &str| {
            ENVIRONMENT_WORDS.iter().find(|it| it.0.eq_ignore_ascii_case(name)).map(|it| it.1)
        };
        let defined = self
            .environments
            .get_or_init(|| project.defined_environments(&Selection::root(), state));
        let mut defined = defined.iter().chain(&project.config.read_only).map(String::as_str);
        let name = environment_of(file.file_name())
            .or_else(|| defined.find(|name| project.belongs_to_environment(file, name)))
            .or_else(|| file.as_str().rsplit(['/', '.', '-', '_']).find_map(known))
            .or(project.config.environment.as_deref())
            .unwrap_or(DEFAULT_ENVIRONMENT);
        known(name).unwrap_or(name).to_owned()
    }

    /// The highest layer that sets `key` for the directory and the environment of `file`. For a file
    /// that is no layer, it is the file itself.
    pub fn file_in_effect(&self, file: &TreePath, key: &str) -> TreePath {
        let Self { project, state, .. } = *self;
        if !is_layer_or_template(file) || is_template(file) {
            return file.clone();
        }
        let mut selection = Selection::root();
        selection.environment = environment_of(file.file_name()).map(String::from);
        let scope = project.scope_for_directory(&selection, &file.parent(), None, state);
        let layers = project.existing_layers(&scope, state);
        let sets_key = |file: &TreePath| value_in(state, file, key).is_some();
        if sets_key(file) && !layers.contains(file) {
            return file.clone();
        }
        let environment = self.environment_of(file);
        let mut layers = layers.into_iter().rev();
        let found = layers.find(|it| sets_key(it) && self.environment_of(it) == environment);
        found.unwrap_or_else(|| file.clone())
    }

    pub(super) fn value_in_effect(&self, file: &TreePath, key: &str) -> Option<Value> {
        value_in(self.state, &self.file_in_effect(file, key), key)
    }

    /// Whether a higher layer of the same environment sets `key`.
    pub(super) fn is_hidden(&self, file: &TreePath, key: &str) -> bool {
        self.file_in_effect(file, key) != *file
    }

    /// The old secrets of `keys` in the backups. Each gets the value that its own file has now.
    pub fn earlier_secrets(&self, keys: &[String]) -> Result<BTreeSet<OldSecret>> {
        let Self { project, state: current, .. } = *self;
        let mut secrets = BTreeSet::new();
        for backup in project.store.unshared_backups()? {
            let file = &backup.file;
            if keys.iter().all(|key| value_in(current, file, key).is_none()) {
                continue;
            }
            let keyring = Some(Rc::clone(&project.store.keyring));
            let mut state = State { keyring, ..State::default() };
            state.set_content(file, backup.read()?);
            for key in keys {
                if let Some(old) = value_in(&state, file, key)
                    && let Some(new) = value_in(current, file, key)
                {
                    let classifier = &project.classifier;
                    secrets.extend(OldSecret::between(classifier, (file, key), &old, Some(&new)));
                }
            }
        }
        Ok(secrets)
    }

    /// Adds to `known` the secrets of `keys` that a higher layer of this work tree hides. Where
    /// `target` uses a known secret, it gets the value that is in effect here, from whichever layer.
    pub fn with_hidden_secrets(
        &self,
        target: &TreeFiles,
        keys: &[String],
        mut known: BTreeSet<OldSecret>,
    ) -> BTreeSet<OldSecret> {
        let mut found = Vec::new();
        for key in keys.iter().filter(|key| !self.is_local(target, key)) {
            let replaced = |file: &TreePath, old: &Value| match self.value_in_effect(file, key) {
                Some(new) => {
                    OldSecret::between(&self.project.classifier, (file, key), old, Some(&new))
                }
                None => Vec::new(),
            };
            // A default that both work trees hide is no old secret.
            for file in self.state.files.keys() {
                if let Some(old) = value_in(self.state, file, key)
                    && !(value_in(target.state, file, key).is_some() && target.is_hidden(file, key))
                {
                    found.extend(replaced(file, &old));
                }
            }
            let had = known.iter().chain(&found).filter(|secret| secret.key == *key);
            let had: BTreeSet<_> = had.map(|secret| secret.old.clone()).collect();
            for (file, value) in target.values_in_use(key) {
                found.extend(replaced(file, &value).into_iter().filter(|it| had.contains(&it.old)));
            }
        }
        // The target's URL keeps its own host and database, and only gets the new password.
        found.retain(|secret| secret.extent != Extent::Enclosing);
        let place = |it: &OldSecret| (it.key.clone(), it.file.clone(), it.old.clone());
        let places: BTreeSet<_> = found.iter().filter(|it| it.new.is_some()).map(place).collect();
        known.retain(|secret| !places.contains(&place(secret)));
        known.extend(found);
        known
    }

    /// The files of `target` whose `key` lacks a secret that the key has in this work tree.
    pub fn files_with_other_secret(&self, target: &TreeFiles, key: &str) -> Vec<TreePath> {
        if self.is_local(target, key) {
            return Vec::new();
        }
        let classifier = &self.project.classifier;
        let differs = |(file, own): &(&TreePath, Value)| {
            let Some(value) = self.value_in_effect(file, key) else { return false };
            let parts = secret_parts(classifier, key, &value);
            // A URL with the same password may name the target's own database.
            let has_same_parts = !parts.is_empty() && parts == secret_parts(classifier, key, own);
            value != *own && !has_same_parts && !classifier.secrets_in(key, &value).is_empty()
        };
        let root = &self.project.repo().root;
        let files = target.values_in_use(key).into_iter().filter(differs).map(|it| it.0.clone());
        files.filter(|file| file.parent().to_path(root).is_dir()).collect()
    }

    /// Each work tree has its own value of a local key.
    fn is_local(&self, target: &TreeFiles, key: &str) -> bool {
        self.project.config.is_local(key) || target.project.config.is_local(key)
    }

    /// The values of `key` that no higher layer hides.
    fn values_in_use(&self, key: &str) -> Vec<(&'a TreePath, Value)> {
        let files = self.state.files.keys().filter(|file| !is_template(file));
        let values = files.filter_map(|file| Some((file, value_in(self.state, file, key)?)));
        values.filter(|(file, _)| !self.is_hidden(file, key)).collect()
    }
}
