//! Tells the real secrets of a file from its defaults. Many projects commit env files on purpose,
//! with values such as `changethis` or a key for development. Those are masked, but are no leak.

use super::deployed::{
    has_deployed_name, has_remote_password, is_deployed_alone, is_in_deployment_directory,
    looks_generated,
};
use super::project_values::ProjectValues;
use crate::detect::is_placeholder;
use crate::diagnostic::CheckHint;
use crate::error::Result;
use crate::format::{Document, Entry, Loader};
use crate::fs::TreePath;
use crate::project::{Project, environment_of};
use crate::resolve::is_layer_name;
use crate::secret::{Redactor, Strength, Token, count_random_chars, find_tokens, strength};
use crate::store::State;
use crate::value::Value;

/// A value with this many random characters is not a placeholder.
const MIN_RANDOM_CHARS: usize = 16;

/// A real secret in a file that git tracks.
pub struct TrackedSecret {
    pub key: String,
    pub line: usize,
    /// Whether the last commit has the value, so that moving it is not enough.
    pub is_committed: bool,
    /// The private file that has the same value, if nothing else shows that the secret is real.
    pub also_in: Option<TreePath>,
}

pub struct RealSecrets<'a> {
    pub project: &'a Project,
    pub state: &'a State,
    pub redactor: &'a Redactor,
    pub project_values: &'a ProjectValues,
}

impl RealSecrets<'_> {
    /// Whether `file` has a real secret that git did not check out.
    pub fn has_uncommitted(&self, file: &TreePath) -> bool {
        let Ok(document) = self.state.document(file) else { return false };
        document.readable_entries().any(|entry| {
            !self.project_values.is_committed(&document, entry) && self.is_real(&document, entry)
        })
    }

    /// Like `has_uncommitted`, but a file that cannot be read may hold anything.
    pub fn may_have_uncommitted(&self, file: &TreePath) -> bool {
        self.state.document(file).is_err() || self.has_uncommitted(file)
    }

    /// The real secrets in `file`, which git tracks.
    pub fn in_tracked_file(&self, file: &TreePath) -> Result<Vec<TrackedSecret>> {
        let Ok(document) = self.state.document(file) else { return Ok(Vec::new()) };
        let mut entries: Vec<_> = document.readable_entries().collect();
        entries.retain(|entry| self.redactor.masks_entry(&document, entry));
        let has_no_defaults = !entries.is_empty() && !self.may_hold_defaults(file)?;
        let is_allowed = self.project.config.scan.allows_path(file.as_str());

        let mut secrets = Vec::new();
        for entry in entries {
            let is_committed = self.project_values.is_committed(&document, entry);
            let is_generated = self.is_generated(&document, entry);
            let is_real = self.is_real(&document, entry)
                || (has_no_defaults && self.looks_chosen(&document, entry))
                || (is_generated && is_in_deployment_directory(file))
                || (is_generated && has_remote_password(document.unexpanded_value(entry).expose()));
            let also_in =
                if is_generated && !is_real { self.private_copy(&document, entry) } else { None };
            if (is_real || also_in.is_some()) && !(is_committed && is_allowed) {
                let key = entry.key.clone();
                secrets.push(TrackedSecret { key, line: entry.line, is_committed, also_in });
            }
        }
        Ok(secrets)
    }

    /// What to do about a real secret in the tracked `file`.
    pub fn advice_for(&self, file: &TreePath, is_committed: bool) -> CheckHint {
        let Self { project, state, .. } = *self;
        let path = file.relative_to(&project.repo().current_directory);
        if is_for_one_machine(file) || is_deployed_alone(file) {
            return CheckHint::UntrackFile { path, has_committed_secret: is_committed };
        }
        let environment = environment_of(file.file_name());
        let scope = project.scope_in_environment(&file.parent(), None, environment, state);
        let local = format!("{file}.local");
        let is_layer = scope.layers(&project.config, state).iter().any(|it| it.as_str() == local);
        let path = format!("{path}.local");
        if is_committed {
            CheckHint::ReplaceCommittedSecret { path, is_layer }
        } else {
            CheckHint::MoveSecret { path, is_layer }
        }
    }

    /// Whether `entry` is a provider's token, or a secret that did not come with the project.
    fn is_real(&self, document: &Document, entry: &Entry) -> bool {
        self.redactor.masks_entry(document, entry)
            && (has_token(self.project, &entry.key, &document.unexpanded_value(entry))
                || (!self.project_values.has_entry(document, entry)
                    && self.looks_chosen(document, entry)))
    }

    /// Whether the secret in `entry` is neither a placeholder nor a common word such as `postgres`.
    fn looks_chosen(&self, document: &Document, entry: &Entry) -> bool {
        self.secrets_in(document, entry).iter().any(|secret| !is_made_up(secret))
    }

    /// Whether the secret in `entry` is random, and no template gives it to every user.
    fn is_generated(&self, document: &Document, entry: &Entry) -> bool {
        let is_random = |secret: &Value| looks_generated(secret.expose()) && !is_made_up(secret);
        let value = document.unexpanded_value(entry);
        !self.project_values.is_in_template(&value)
            && !self.project.classifier.is_identifier(&entry.key, &value)
            && self.secrets_in(document, entry).iter().any(is_random)
    }

    /// Another layer that has the same key and value, and did not get them from git.
    fn private_copy(&self, document: &Document, entry: &Entry) -> Option<TreePath> {
        let value = document.unexpanded_value(entry);
        let mut layers = self.state.documents().filter(|other| is_layer_name(&other.path));
        let layer = layers.find(|other| {
            other.path != document.path
                && other.get(&entry.key).is_some_and(|copy| {
                    other.unexpanded_value(copy) == value
                        && !self.project_values.is_committed(other, copy)
                })
        })?;
        Some(layer.path.clone())
    }

    fn secrets_in(&self, document: &Document, entry: &Entry) -> Vec<Value> {
        let value = entry.template.expand_without_variables();
        let secrets = self.project.classifier.secrets_in(&entry.key, &value);
        // The value may be masked because it contains the secret of another variable.
        if secrets.is_empty() {
            self.redactor.secrets_in_raw_value(document, entry)
        } else {
            secrets
        }
    }

    /// Whether a committed secret in `file` can be a default for development.
    fn may_hold_defaults(&self, file: &TreePath) -> Result<bool> {
        let name = file.file_name();
        if is_for_one_machine(file) || has_deployed_name(file) {
            return Ok(false);
        }
        // A `.env` that a rule ignores was committed by mistake, except in Symfony, which needs it.
        let scope = self.project.scope_in_environment(&file.parent(), None, None, self.state);
        Ok(name != ".env"
            || scope.loader() == Some(Loader::Symfony)
            || !self.project.repo().would_ignore(file)?)
    }
}

/// Whether `file` is a `.local` layer, which no project commits on purpose.
pub fn is_for_one_machine(file: &TreePath) -> bool {
    file.file_name().ends_with(".local")
}

/// Whether `secret` is a placeholder or a common word.
pub fn is_made_up(secret: &Value) -> bool {
    let text = secret.expose().as_bytes();
    // A long random value can contain a placeholder's letters, such as `xxx`, by chance.
    strength(text) == Strength::Common
        || (is_placeholder(secret) && count_random_chars(text) < MIN_RANDOM_CHARS)
}

/// Whether `value` has a provider's token that is not public by design, or matches one of the
/// project's own token rules.
pub fn has_token(project: &Project, key: &str, value: &Value) -> bool {
    let line = format!("{key}={}", value.expose());
    let is_for_browsers = browser_prefix(key).is_some();
    let is_private = |token: &Token| {
        // Firebase and Google Maps give out their keys for use in a browser.
        token.is_credible(line.as_bytes())
            && !(is_for_browsers && token.rule.id == "google-api-key")
    };
    find_tokens(line.as_bytes()).iter().any(is_private)
        || project.classifier.custom_matches(value.expose().as_bytes()).next().is_some()
}

/// The prefix of `key` that makes a bundler copy the variable into the code for browsers.
pub fn browser_prefix(key: &str) -> Option<&'static str> {
    const PREFIXES: [&str; 8] = [
        "NEXT_PUBLIC_",
        "VITE_",
        "REACT_APP_",
        "EXPO_PUBLIC_",
        "NUXT_PUBLIC_",
        "GATSBY_",
        "VUE_APP_",
        "PUBLIC_",
    ];
    PREFIXES.into_iter().find(|prefix| key.starts_with(prefix))
}
