//! Decides which values of a key are old secrets: those that the source work tree had or hides, and
//! the one that the target still uses.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::rc::Rc;

use super::old_secret::{Extent, OldSecret, value_in};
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
    fn file_in_effect(&self, file: &TreePath, key: &str) -> TreePath {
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

    /// Adds to `known` the secrets of `keys` that `target` uses, and that this work tree does not. No
    /// backup has such a secret if it was replaced in an editor, or hidden by a higher layer.
    pub fn with_secrets_of(
        &self,
        target: &TreeFiles,
        keys: &[String],
        mut known: BTreeSet<OldSecret>,
    ) -> BTreeSet<OldSecret> {
        let mut found = Vec::new();
        let is_local = |key: &str| [self, target].iter().any(|it| it.project.config.is_local(key));
        // Each work tree has its own value of a local key.
        for key in keys.iter().filter(|key| !is_local(key)) {
            let mut add = |file: &TreePath, old: &Value| {
                if let Some(new) = self.value_in_effect(file, key) {
                    let classifier = &self.project.classifier;
                    found.extend(OldSecret::between(classifier, (file, key), old, Some(&new)));
                }
            };
            for file in target.state.files.keys().filter(|file| !is_template(file)) {
                if let Some(old) = value_in(target.state, file, key)
                    && !target.is_hidden(file, key)
                {
                    add(file, &old);
                }
            }
            // A default that both work trees hide is no old secret.
            for file in self.state.files.keys() {
                if let Some(old) = value_in(self.state, file, key)
                    && !(value_in(target.state, file, key).is_some() && target.is_hidden(file, key))
                {
                    add(file, &old);
                }
            }
            if let Some(Some(old)) = target.state.overrides.get(key)
                && let Some(file) = TreePath::new(".env")
            {
                add(&file, old);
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
}
