//! Decides which parts of a value are secret, from its own name and text.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use super::commands::command_passwords;
use super::known::url_encoded;
use super::names::{is_jumble, is_secret_by_name, may_be_secret, words};
use super::shapes::{is_shapeless, named_values, random_strings, url_passwords};
use super::tokens::find_tokens;
use crate::config::{CustomRule, ScanSettings, matches_pattern};
use crate::format::Label;
use crate::value::Value;

#[derive(Clone, Debug, Default)]
pub struct Classifier {
    /// `secret = true` or `false` in the project's settings, which outranks a value's name and shape.
    declared: Arc<BTreeMap<String, bool>>,
    /// Whether `secret = false` is ignored.
    is_strict: bool,
    /// Patterns for more secret names, in upper case.
    names: Arc<[String]>,
    rules: Arc<[CustomRule]>,
}

impl Classifier {
    pub fn new(declared: BTreeMap<String, bool>, scan: &ScanSettings) -> Self {
        Self {
            declared: Arc::new(declared),
            is_strict: false,
            names: scan.secret_names.as_slice().into(),
            rules: Arc::clone(&scan.rules),
        }
    }

    /// This classifier without `secret = false`, for values that are not in the project's files.
    pub fn strict(&self) -> Self {
        Self { is_strict: true, ..self.clone() }
    }

    /// What the project's settings say of this name, if anything.
    pub fn declaration(&self, name: &str) -> Option<bool> {
        if self.declared.is_empty() && self.names.is_empty() {
            return None;
        }
        let fits = |pattern: &String| matches_pattern(pattern, &name.to_uppercase());
        // A variable that is secret is so also as the last step of a path.
        let as_step =
            || self.declared.get(name.rsplit_once('.')?.1).copied().filter(|secret| *secret);
        self.declared
            .get(name)
            .copied()
            .filter(|secret| *secret || !self.is_strict)
            .or_else(as_step)
            .or_else(|| self.names.iter().any(fits).then_some(true))
    }

    /// Text that each name which is declared secret holds.
    pub fn declared_keywords(&self) -> impl Iterator<Item = &str> {
        let exact =
            self.declared.iter().filter(|(_, secret)| **secret).map(|(name, _)| name.as_str());
        exact.chain(
            self.names
                .iter()
                .filter_map(|pattern| pattern.split('*').max_by_key(|piece| piece.len())),
        )
    }

    /// What the project's own rules find.
    pub fn custom_matches<'a>(
        &'a self,
        text: &[u8],
    ) -> impl Iterator<Item = (&'a CustomRule, Range<usize>)> {
        self.rules.iter().flat_map(move |rule| {
            let secrets = rule
                .pattern
                .captures_iter(text)
                .map(|found| found.get(1).unwrap_or(found.get_match()).range());
            secrets.filter(|range| !range.is_empty()).map(move |range| (rule, range))
        })
    }

    /// Whether a name that was read from any file can be repeated, and is not itself a secret.
    pub fn is_plain_name(&self, name: &str) -> bool {
        self.shaped_parts(name, false).is_empty()
    }

    /// Where the path of a nested file's value has a secret for a step.
    pub fn parts_of_key(&self, key: &str) -> Vec<Range<usize>> {
        if key.len() < 18 && !key.contains('"') {
            return Vec::new();
        }
        let is_long = |run: &[u8]| run.len() >= 18;
        let may_have = key.contains('"') || key.as_bytes().split(|byte| *byte == b'.').any(is_long);
        if may_have { super::redact::merged(self.shaped_parts(key, false)) } else { Vec::new() }
    }

    /// The name that `text` is judged by, and where in it the value of that name starts.
    pub fn naming<'a>(
        &self,
        key: &'a str,
        label: Option<&'a Label>,
        text: &'a str,
    ) -> (&'a str, usize) {
        let (name, start) = match label {
            None | Some(Label::Encrypted) => return (key, 0),
            // Beside `default: true`, a `key` may be one of several credentials.
            Some(Label::IsName) if is_jumble(text) && key.ends_with("key") => return (key, 0),
            Some(Label::IsName) => return (&key[..key.rfind('.').unwrap_or(0)], 0),
            Some(Label::Name(names) | Label::Aliased(names)) => {
                let names = || names.expose().rsplit('\n');
                let secret = names().find(|name| self.is_named_secret(name, text));
                (secret.or(names().next()).unwrap_or(key), 0)
            }
            Some(Label::Assignment(length)) => (&text[..*length], length + 1),
        };
        let settles = self.is_named_secret(name, &text[start..]) || self.is_cleared(name);
        if settles && !self.is_named_secret(key, text) { (name, start) } else { (key, 0) }
    }

    /// Whether the variable is declared `secret = false`.
    pub fn is_cleared(&self, name: &str) -> bool {
        !self.is_strict && self.declared.get(name) == Some(&false)
    }

    /// Whether an ordinary value would be a secret under this name.
    pub fn is_secret_name(&self, name: &str) -> bool {
        self.is_named_secret(name, "a value")
    }

    /// Whether a blank is to be filled with a secret. AUTH_URL wants an address, and TOKEN_TTL a number.
    pub fn wants_secret(&self, name: &str) -> bool {
        ["a value", "http://localhost", "60"].iter().all(|value| self.is_named_secret(name, value))
    }

    /// Whether some value would be a secret under this name.
    pub(super) fn may_be_secret(&self, name: &str) -> bool {
        self.declaration(name).unwrap_or_else(|| may_be_secret(name))
    }

    /// Whether all of the value is secret because of what it is called.
    pub(super) fn is_named_secret(&self, name: &str, text: &str) -> bool {
        let declared = self.declaration(name);
        !text.is_empty() && declared.unwrap_or_else(|| is_secret_by_name(name, text))
    }

    /// The secrets that `value` is or holds. Of `Bearer x` under a secret name, that is both.
    pub fn secrets_in(&self, name: &str, value: &Value) -> Vec<Value> {
        if self.is_cleared(name) {
            return Vec::new();
        }
        let text = value.expose();
        let whole = self.is_named_secret(name, text).then(|| value.clone());
        // One word holds no smaller secret that would turn up without the rest of it.
        if whole.is_some()
            && text.bytes().all(|byte| byte.is_ascii_alphanumeric())
            && self.rules.is_empty()
        {
            return Vec::from_iter(whole);
        }
        let parts = self.shaped_parts(text, false).into_iter().filter(|part| !part.is_empty());
        let parts = parts.map(|part| Value::new(&text[part]));
        let mut secrets: Vec<_> = whole.into_iter().chain(parts).collect();
        secrets.sort();
        secrets.dedup();
        secrets
    }

    /// Whether the value merely looks random under a name such as CLIENT_ID or BUILD_SHA. It is
    /// masked to be safe, but belongs in source code too often to stop a commit.
    pub fn is_identifier(&self, name: &str, value: &Value) -> bool {
        const IDENTIFIERS: &[&str] =
            &["commit", "digest", "id", "image", "ref", "revision", "sha", "uses", "version"];
        words(name).last().is_some_and(|word| IDENTIFIERS.contains(&word.as_str()))
            && !self.is_named_secret(name, value.expose())
    }

    /// `value` with `new` wherever `old` stands in it as a secret, or `None` if it nowhere does.
    pub fn replace_secret(
        &self,
        name: &str,
        value: &Value,
        old: &Value,
        new: &Value,
    ) -> Option<Value> {
        let text = value.expose();
        if value == old && self.is_named_secret(name, text) {
            return Some(new.clone());
        }
        // Only a URL's rules of escape are known here. In JSON or on a command line, a symbol of the
        // new value could end it.
        let (encoded, mut replaced) = (url_encoded(old), text.to_owned());
        let is_whole = |part: &Range<usize>| part.len() == text.len();
        let mut parts = match value == old {
            true => Vec::from_iter(self.shaped_parts(text, false).into_iter().find(is_whole)),
            false => url_passwords(text),
        };
        parts
            .retain(|part| [old, &encoded].iter().any(|form| text[part.clone()] == *form.expose()));
        for part in parts.iter().rev() {
            let word = text[..part.start].rsplit(char::is_whitespace).next().unwrap_or("");
            let new = if word.contains("://") { url_encoded(new) } else { new.clone() };
            replaced.replace_range(part.clone(), new.expose());
        }
        (!parts.is_empty() && !self.is_cleared(name)).then(|| Value::new(replaced))
    }

    /// Where `text` holds a secret that shows by its form. The ranges may overlap.
    pub(super) fn shaped_parts(&self, text: &str, prose: bool) -> Vec<Range<usize>> {
        // The value of an Authorization header, under whatever name.
        let credential = ["Bearer ", "Basic "].iter().find_map(|scheme| text.strip_prefix(scheme));
        let credential = credential.filter(|rest| {
            rest.len() >= 8
                && !rest.contains([' ', '$'])
                && !rest.bytes().skip(1).all(|b| b.is_ascii_lowercase())
        });
        let credential = credential.map(|rest| text.len() - rest.len()..text.len());
        let mut found = command_passwords(text, |name, value| self.is_named_secret(name, value));
        found.extend(credential);
        if !prose && self.rules.is_empty() && is_shapeless(text) {
            return found;
        }
        let tokens = find_tokens(text.as_bytes()).into_iter().map(|token| token.range);
        let tokens = tokens.chain(self.custom_matches(text.as_bytes()).map(|(_, range)| range));
        let tokens =
            tokens.map(|at| text.floor_char_boundary(at.start)..text.ceil_char_boundary(at.end));
        found.extend(tokens.chain(random_strings(text)).chain(url_passwords(text)));
        found.extend(named_values(self, text, prose));
        found
    }
}
