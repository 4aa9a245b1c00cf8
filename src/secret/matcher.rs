//! Decides which of the finder's matches are masked, by their strength and the project's declarations.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::OnceLock;

use super::finder::{Finder, Match};
use super::known::ClearedValue;
use super::tokens::unfinished_token;
use super::unfinished::SecretStarts;
use super::{Classifier, PastSecrets, Secrets};
use crate::value::Value;

pub struct Matcher {
    pub finder: Finder,
    pub classifier: Classifier,
    present: Secrets,
    cleared: HashSet<ClearedValue>,
    /// Only the masking of output needs these.
    starts: OnceLock<SecretStarts>,
}

impl Matcher {
    pub fn new(classifier: &Classifier, present: &Secrets, past: &PastSecrets) -> Self {
        Self {
            finder: Finder::new(past, present),
            classifier: classifier.clone(),
            present: present.clone(),
            cleared: present.cleared_values().cloned().collect(),
            starts: OnceLock::new(),
        }
    }

    /// The places to mask. A short or weak secret counts only in `prose`, where it stands alone.
    pub fn masks(&self, text: &[u8], prose: bool) -> Vec<Range<usize>> {
        let found = self.secrets_in(text).filter(|it| it.is_distinct || prose && it.stands_alone);
        found.map(|it| it.mask).collect()
    }

    /// The places to mask in a value that is declared `secret = false`: other variables' secrets.
    pub fn in_cleared_value(&self, text: &[u8]) -> Vec<Range<usize>> {
        // `URL=https://host/?key=${PUBLIC_KEY}` has a secret by its shape alone. That guess must not
        // overrule the declaration of PUBLIC_KEY, which is about exactly this text.
        let is_guess = |found: &Match| {
            found.range.len() == text.len()
                && !found.is_inherited
                && !self.classifier.is_secret_name(found.name)
        };
        let found = self.secrets_in(text).filter(|it| it.is_distinct && !is_guess(it));
        found.map(|it| it.mask).collect()
    }

    /// The matches that no `secret = false` covers. It covers the values that the project's files
    /// give the variable, also where a shell has exported them.
    fn secrets_in(&self, text: &[u8]) -> impl Iterator<Item = Match<'_>> {
        let is_in_file = |found: &Match| {
            let mut values =
                self.cleared.iter().filter(|it| !it.is_inherited && *it.name == *found.name);
            values.any(|it| {
                memchr::memmem::find(it.value.expose().as_bytes(), &text[found.range.clone()])
                    .is_some()
            })
        };
        let mut found = self.finder.find(text);
        found.retain(|it| {
            !self.classifier.is_cleared(it.name) || it.is_inherited && !is_in_file(it)
        });
        found.into_iter()
    }

    /// Whether a variable that is declared `secret = false` has this value from the environment, and
    /// not from any of the project's files.
    pub fn is_only_inherited(&self, name: &str, value: &str) -> bool {
        let has = |is_inherited| {
            let (name, value) = (name.into(), Value::new(value));
            self.cleared.contains(&ClearedValue { name, value, is_inherited })
        };
        has(true) && !has(false)
    }

    /// Where the secret or token starts that `text` may end in the middle of. At least `shortest`
    /// characters of a secret must be there.
    pub fn unfinished(&self, text: &[u8], shortest: usize) -> Option<usize> {
        let starts =
            self.starts.get_or_init(|| SecretStarts::new(&self.finder.index, &self.present));
        starts.unfinished(text, shortest).into_iter().chain(unfinished_token(text)).min()
    }
}
