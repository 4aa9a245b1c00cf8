//! `set --generate`: makes random values, and marks them as secrets before anything can print them.

use std::ops::RangeInclusive;

use super::set::check_assignments;
use crate::check::{is_generated_by_artisan, violations};
use crate::config::{Rule, SETTINGS_FILE, ValueType};
use crate::crypto::random_text;
use crate::diagnostic::EditHint;
use crate::error::{Error, Kind, Result};
use crate::format::{EditOp, FileFormat};
use crate::fs::TreePath;
use crate::project::{Project, Selection};
use crate::secret::Secrets;
use crate::store::State;
use crate::value::Value;

/// With 62 possible characters, this gives 256 bits.
const DEFAULT_LENGTH: usize = 43;
const LENGTHS: RangeInclusive<usize> = 16..=4096;
/// Laravel uses the bytes of `APP_KEY` as an AES-256 key, and refuses any other length.
const LARAVEL_KEY_LENGTH: usize = 32;
/// The longest value that is tried for a pattern that refuses the default length.
const MAX_GUESSED_LENGTH: usize = 128;
/// No loader, URL or shell gives these characters a meaning. The later sets are only for a variable
/// whose pattern refuses the first set.
const ALPHABETS: [&[u8]; 3] = [
    b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789",
    b"abcdefghijklmnopqrstuvwxyz0123456789",
    b"0123456789abcdef",
];

/// Makes the values for one change.
pub struct SecretGenerator<'a> {
    pub project: &'a Project,
    pub selection: &'a Selection,
    /// The file that the user named.
    pub file: Option<&'a TreePath>,
    pub length: Option<usize>,
    /// Whether the `[vars]` rules are ignored.
    pub allow_invalid: bool,
}

impl SecretGenerator<'_> {
    /// An assignment of a new value for each of `keys`. The values are masked from now on, and the
    /// scanner knows them once the change is staged or applied.
    pub fn assignments(&self, keys: &[&str]) -> Result<Vec<(String, EditOp)>> {
        if self.length.is_some_and(|length| !LENGTHS.contains(&length)) {
            let (min, max) = LENGTHS.into_inner();
            let message = format!("a generated value has {min} to {max} characters");
            return Err(Error::new(Kind::Usage, message));
        }
        let mut secrets = Secrets::default();
        let mut assignments = Vec::new();
        for key in keys {
            let value = self.value_for(key)?;
            secrets.insert(key, &value);
            assignments.push((key.to_string(), EditOp::Literal(value)));
        }
        if self.sets_variables() {
            check_assignments(&assignments)?;
        }
        self.project.store.set_pending_secrets(secrets, Vec::new());
        Ok(assignments)
    }

    fn sets_variables(&self) -> bool {
        !self.file.is_some_and(|file| FileFormat::of(file).is_standalone_config())
    }

    fn value_for(&self, key: &str) -> Result<Value> {
        let Self { project, selection, .. } = *self;
        if project.classifier.is_declared_non_secret(key) {
            let message = format!(
                "{SETTINGS_FILE} declares `secret = false` for {key}, so a generated value would \
                 be printed; nothing was changed"
            );
            return Err(Error::new(Kind::Refused, message));
        }
        let scope = project.scope(selection, &State::default());
        let is_laravel_key = is_generated_by_artisan(project, &scope, key);
        let default = if is_laravel_key { LARAVEL_KEY_LENGTH } else { DEFAULT_LENGTH };
        match project.config.rules.get(key) {
            Some(rule) if self.sets_variables() && !self.allow_invalid => {
                self.value_for_rule(key, rule, default)
            }
            _ => random_string(ALPHABETS[0], self.length.unwrap_or(default)),
        }
    }

    /// The first value that follows `rule`. Longer values are tried before shorter values.
    fn value_for_rule(&self, key: &str, rule: &Rule, default: usize) -> Result<Value> {
        let (shortest, longest) = LENGTHS.into_inner();
        let mut preferred = default;
        if rule.kind == Some(ValueType::String) {
            preferred = preferred.max(rule.min.map_or(0, |min| min.ceil() as usize));
            preferred = preferred.min(rule.max.map_or(usize::MAX, |max| max as usize));
            preferred = preferred.clamp(shortest, longest);
        }
        let lengths: Vec<_> = match self.length {
            Some(length) => vec![length],
            None => (preferred..=preferred.max(MAX_GUESSED_LENGTH))
                .chain((shortest..preferred.min(MAX_GUESSED_LENGTH)).rev())
                .collect(),
        };
        let mut first_requirement = None;
        for length in lengths {
            for alphabet in ALPHABETS {
                let value = random_string(alphabet, length)?;
                match violations(rule, value.expose())?.into_iter().next() {
                    None => return Ok(value),
                    Some(violation) => first_requirement.get_or_insert(violation.requirement),
                };
            }
        }
        let cause = format!(
            "{key} {}, and the generated value would not; nothing was changed",
            first_requirement.unwrap_or_default()
        );
        Err(Error::at(Kind::Invalid, SETTINGS_FILE, rule.line, cause)
            .hint(EditHint::SetValueInsteadOfGenerating { key: key.to_owned() }))
    }
}

/// Draws again in the very rare case that a program could read the text as a number.
fn random_string(alphabet: &[u8], length: usize) -> Result<Value> {
    loop {
        let text = random_text(alphabet, length)?;
        let has_radix = ["0x", "0o", "0b"].iter().any(|prefix| text.starts_with(prefix))
            && text.bytes().skip(2).all(|byte| byte.is_ascii_hexdigit());
        if !has_radix && text.parse::<f64>().is_err() {
            return Ok(Value::new(text));
        }
    }
}
