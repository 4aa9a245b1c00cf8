//! Decides which of the finder's matches to mask, from their strength and the project's settings.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::OnceLock;

use super::classify::Classifier;
use super::collection::{NonSecretValue, Secrets};
use super::finder::{Finder, Match};
use super::index::PastSecrets;
use super::tokens::unfinished_token;
use super::unfinished::SecretStarts;
use crate::value::Value;

/// A `Finder` together with the project's `secret = false` declarations.
pub struct Matcher {
    pub finder: Finder,
    pub classifier: Classifier,
    pub current: Secrets,
    non_secret: HashSet<NonSecretValue>,
    /// Built on first use, because only the masking of program output needs it.
    starts: OnceLock<SecretStarts>,
}

impl Matcher {
    pub fn new(classifier: &Classifier, current: &Secrets, past: &PastSecrets) -> Self {
        Self {
            finder: Finder::new(past, current),
            classifier: classifier.clone(),
            current: current.clone(),
            non_secret: current.non_secret_values().cloned().collect(),
            starts: OnceLock::new(),
        }
    }

    /// The ranges to mask. A short or weak secret is masked only as a whole word in free text.
    pub fn ranges_to_mask(&self, text: &[u8], is_free_text: bool) -> Vec<Range<usize>> {
        let matches = self
            .secrets_in(text)
            .filter(|found| found.is_distinct || is_free_text && found.is_whole_word);
        matches.map(|found| found.mask_range).collect()
    }

    /// The ranges to mask in a value that is declared `secret = false`: other variables' secrets.
    pub fn ranges_in_non_secret_value(&self, text: &[u8]) -> Vec<Range<usize>> {
        // In `URL=https://host/?key=${PUBLIC_KEY}`, the key is collected as a secret only because
        // of its shape. That guess must not override the declaration of PUBLIC_KEY, which is about
        // exactly this text.
        let is_guess = |found: &Match| {
            found.range.len() == text.len()
                && !found.is_inherited
                && !self.classifier.is_secret_name(found.name)
        };
        let matches = self.secrets_in(text).filter(|found| found.is_distinct && !is_guess(found));
        matches.map(|found| found.mask_range).collect()
    }

    /// The matches that no `secret = false` applies to. That declaration applies to the values that
    /// the variable has in the project's files, even if a shell has exported them.
    pub fn secrets_in(&self, text: &[u8]) -> impl Iterator<Item = Match<'_>> {
        let is_in_file = |found: &Match| {
            let matched = &text[found.range.clone()];
            self.non_secret.iter().any(|declared| {
                !declared.is_inherited
                    && *declared.name == *found.name
                    && memchr::memmem::find(declared.value.expose().as_bytes(), matched).is_some()
            })
        };
        let mut matches = self.finder.find(text);
        matches.retain(|found| {
            !self.classifier.is_declared_non_secret(found.name)
                || found.is_inherited && !is_in_file(found)
        });
        matches.into_iter()
    }

    /// Whether a variable that is declared `secret = false` has this value from the environment,
    /// and not from any of the project's files.
    pub fn is_only_inherited(&self, name: &str, value: &str) -> bool {
        let is_known = |is_inherited| {
            let name = name.into();
            let value = Value::new(value);
            self.non_secret.contains(&NonSecretValue { name, value, is_inherited })
        };
        is_known(true) && !is_known(false)
    }

    /// If `text` may end in the middle of a secret or token, the offset where it starts. `text`
    /// must have at least `min_length` characters of the secret.
    pub fn unfinished_start(&self, text: &[u8], min_length: usize) -> Option<usize> {
        let starts =
            self.starts.get_or_init(|| SecretStarts::new(&self.finder.index, &self.current));
        starts.unfinished_start(text, min_length).into_iter().chain(unfinished_token(text)).min()
    }
}
