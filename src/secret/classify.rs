//! Decides which parts of a value are secret, using only the value's name and text.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::assignments::{assigned_secrets, header_secrets};
use super::commands::command_passwords;
use super::encodings::url_encoded;
use super::hashes::{is_named_hash, is_public_in_context};
use super::named_values::is_secret_by_name;
use super::names::{may_be_secret, mentions_secret, with_words};
use super::randomness::random_strings;
use super::ranges::{merge_ranges, on_char_boundaries};
use super::references::WithoutReferences;
use super::tokens::find_tokens;
use super::urls::{secrets_in_url_encoded, url_keys, url_passwords};
use super::value_shapes::looks_like_password;
use crate::config::{CustomRule, ScanSettings, matches_pattern};
use crate::format::{Label, is_only_secret_reference};
use crate::value::Value;

/// The built-in rules for what is a secret, together with the project's settings.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Classifier {
    /// Each `secret = true` or `false` in the project's settings. A declaration overrides what the
    /// name and the shape of a value suggest.
    declared: Arc<BTreeMap<String, bool>>,
    /// Whether `secret = false` is ignored.
    ignores_secret_false: bool,
    /// Patterns for more secret names, in upper case.
    name_patterns: Arc<[String]>,
    /// The token patterns that the project defines itself.
    rules: Arc<[CustomRule]>,
}

impl Classifier {
    /// `declared` maps a variable to its `secret` setting.
    pub fn new(declared: BTreeMap<String, bool>, scan: &ScanSettings) -> Self {
        Self {
            declared: Arc::new(declared),
            ignores_secret_false: false,
            name_patterns: scan.secret_names.as_slice().into(),
            rules: Arc::clone(&scan.rules),
        }
    }

    /// This classifier with `secret = true` for each of `names` that has no `secret` setting.
    pub(super) fn with_secret_names(mut self, names: &BTreeSet<String>) -> Self {
        for name in names {
            Arc::make_mut(&mut self.declared).entry(name.clone()).or_insert(true);
        }
        self
    }

    /// A copy of this classifier that ignores `secret = false`. It is for values that are not in
    /// the project's files.
    pub fn strict(&self) -> Self {
        Self { ignores_secret_false: true, ..self.clone() }
    }

    /// Whether the project's settings declare this name secret. `None` if they do not mention it.
    pub fn declaration(&self, name: &str) -> Option<bool> {
        if self.declared.is_empty() && self.name_patterns.is_empty() {
            return None;
        }
        match self.declared.get(name) {
            Some(true) => return Some(true),
            Some(false) if !self.ignores_secret_false => return Some(false),
            _ => {}
        }
        // `secret = true` for `TOKEN` also applies to the nested key `api.TOKEN`.
        if let Some((_, last_segment)) = name.rsplit_once('.')
            && self.declared.get(last_segment) == Some(&true)
        {
            return Some(true);
        }
        let matches_name = |pattern: &String| matches_pattern(pattern, &name.to_uppercase());
        self.name_patterns.iter().any(matches_name).then_some(true)
    }

    /// Keywords for the scanner. Every name that is declared secret contains one of them.
    pub fn declared_keywords(&self) -> impl Iterator<Item = &str> {
        let exact =
            self.declared.iter().filter(|(_, secret)| **secret).map(|(name, _)| name.as_str());
        exact.chain(
            self.name_patterns
                .iter()
                .filter_map(|pattern| pattern.split('*').max_by_key(|piece| piece.len())),
        )
    }

    pub fn has_custom_rules(&self) -> bool {
        !self.rules.is_empty()
    }

    /// The matches of the project's custom rules in `text`.
    pub fn custom_matches<'a>(
        &'a self,
        text: &[u8],
    ) -> impl Iterator<Item = (&'a CustomRule, Range<usize>)> {
        self.rules.iter().flat_map(move |rule| {
            rule.secret_ranges(text).into_iter().map(move |range| (rule, range))
        })
    }

    /// Whether a name that was read from any file is safe to print, because it contains no secret.
    pub fn is_plain_name(&self, name: &str) -> bool {
        self.secret_ranges_by_shape(name, false).is_empty()
    }

    /// The secrets in the key path of a JSON, YAML or TOML file, for example a token that is used
    /// as a key.
    pub fn secret_ranges_in_key(&self, key: &str) -> Vec<Range<usize>> {
        if key.len() < 18 && !key.contains('"') {
            return Vec::new();
        }
        let is_long = |run: &[u8]| run.len() >= 18;
        let may_have_secret =
            key.contains('"') || key.as_bytes().split(|byte| *byte == b'.').any(is_long);
        if may_have_secret {
            merge_ranges(self.secret_ranges_by_shape(key, false))
        } else {
            Vec::new()
        }
    }

    /// The name that decides whether `text` is secret, and the offset in `text` where the value of
    /// that name starts. The name is `key`, unless `label` gives a more relevant name.
    pub fn effective_name<'a>(
        &self,
        key: &'a str,
        label: Option<&'a Label>,
        text: &'a str,
    ) -> (&'a str, usize) {
        let (name, start) = match label {
            None | Some(Label::Encrypted) => return (key, 0),
            // A `key` field usually holds a name. If its text looks like a password, it may be a
            // credential instead, as in `{key: ..., default: true}`.
            Some(Label::IsName) if looks_like_password(text) && key.ends_with("key") => {
                return (key, 0);
            }
            Some(Label::IsName) => return (&key[..key.rfind('.').unwrap_or(0)], 0),
            Some(Label::Name(names) | Label::Aliased(names)) => {
                let names = || names.expose().rsplit('\n');
                let secret = names().find(|name| self.is_whole_value_secret(name, text));
                (secret.or(names().next()).unwrap_or(key), 0)
            }
            Some(Label::Assignment(length)) => (&text[..*length], length + 1),
        };
        let label_decides =
            self.is_whole_value_secret(name, &text[start..]) || self.is_declared_non_secret(name);
        if label_decides && !self.is_whole_value_secret(key, text) {
            (name, start)
        } else {
            (key, 0)
        }
    }

    /// Whether the variable is declared `secret = false`.
    pub fn is_declared_non_secret(&self, name: &str) -> bool {
        !self.ignores_secret_false && self.declared.get(name) == Some(&false)
    }

    /// Whether an ordinary value would be a secret under this name.
    pub fn is_secret_name(&self, name: &str) -> bool {
        self.is_whole_value_secret(name, "a value")
    }

    /// Whether an empty variable should be filled with a secret. This is false for AUTH_URL, which
    /// expects an address, and for TOKEN_TTL, which expects a number.
    pub fn expects_secret(&self, name: &str) -> bool {
        ["a value", "http://localhost", "60"]
            .iter()
            .all(|value| self.is_whole_value_secret(name, value))
    }

    /// Whether some value would be a secret under this name.
    fn may_be_secret(&self, name: &str) -> bool {
        self.declaration(name).unwrap_or_else(|| may_be_secret(name))
    }

    /// Whether the whole of `text` is secret because of its name.
    pub(super) fn is_whole_value_secret(&self, name: &str, text: &str) -> bool {
        let declared = self.declaration(name);
        if text.is_empty() || is_only_secret_reference(text) {
            return false;
        }
        declared.unwrap_or_else(|| match WithoutReferences::new(text) {
            Some(rest) => is_secret_by_name(name, &rest.text),
            None => is_secret_by_name(name, text),
        })
    }

    /// The secrets that `value` is or contains. For `Bearer x` under a secret name, the result has
    /// both the whole value and `x`.
    pub fn secrets_in(&self, name: &str, value: &Value) -> Vec<Value> {
        if self.is_declared_non_secret(name) {
            return Vec::new();
        }
        let text = value.expose();
        let whole = if self.is_whole_value_secret(name, text) { Some(value.clone()) } else { None };
        // A single word contains no smaller secret that a program would print separately.
        if whole.is_some()
            && text.bytes().all(|byte| byte.is_ascii_alphanumeric())
            && self.rules.is_empty()
        {
            return Vec::from_iter(whole);
        }
        let parts = self.secret_ranges_in_value(name, text, false).into_iter();
        let parts = parts.filter(|part| !part.is_empty()).map(|part| Value::new(&text[part]));
        let mut secrets: Vec<_> = whole.into_iter().chain(parts).collect();
        secrets.sort();
        secrets.dedup();
        secrets
    }

    /// Whether the value only looks random, under a name such as CLIENT_ID or BUILD_REF. Such a
    /// value is masked to be safe, but it is too common in source code to block a commit.
    pub fn is_identifier(&self, name: &str, value: &Value) -> bool {
        const IDENTIFIERS: &[&str] =
            &["commit", "digest", "id", "image", "ref", "revision", "uses", "version"];
        let names_identifier = |words: &[&str]| match words {
            // In SIGNING_SHA256, the last word is the algorithm of a key.
            [.., "sha"] => !mentions_secret(words),
            _ => words.last().is_some_and(|word| IDENTIFIERS.contains(word)),
        };
        with_words(name, names_identifier) && !self.is_whole_value_secret(name, value.expose())
    }

    /// `value` with the secret `old` replaced by `new`. `None` if `old` is not used as a secret in
    /// it.
    pub fn replace_secret(
        &self,
        name: &str,
        value: &Value,
        old: &Value,
        new: &Value,
    ) -> Option<Value> {
        let text = value.expose();
        if value == old && self.is_whole_value_secret(name, text) {
            return Some(new.clone());
        }
        // Inside a longer value, only URL passwords are replaced, because their escaping is known.
        // In JSON or on a command line, a symbol in the new secret could end the string.
        let encoded = url_encoded(old);
        let mut replaced = text.to_owned();
        let is_whole = |part: &Range<usize>| part.len() == text.len();
        let mut parts = if value == old {
            Vec::from_iter(self.secret_ranges_by_shape(text, false).into_iter().find(is_whole))
        } else {
            url_passwords(text)
        };
        parts
            .retain(|part| [old, &encoded].iter().any(|form| text[part.clone()] == *form.expose()));
        if parts.is_empty() || self.is_declared_non_secret(name) {
            return None;
        }
        for part in parts.iter().rev() {
            let word = text[..part.start].rsplit(char::is_whitespace).next().unwrap_or("");
            let new = if word.contains("://") { url_encoded(new) } else { new.clone() };
            replaced.replace_range(part.clone(), new.expose());
        }
        Some(Value::new(replaced))
    }

    /// Like `secret_ranges_by_shape`, for the value of `name`. The name can say that a random
    /// string is a commit's hash, or that the value is a list of headers.
    pub(super) fn secret_ranges_in_value(
        &self,
        name: &str,
        text: &str,
        is_free_text: bool,
    ) -> Vec<Range<usize>> {
        let mut found = self.secret_ranges_by_shape(text, is_free_text);
        if !found.is_empty() && with_words(name, |words| is_named_hash(words, text)) {
            let custom = self.custom_matches(text.as_bytes());
            return custom.map(|(_, range)| range).collect();
        }
        if name.as_bytes().array_windows::<7>().any(|word| word.eq_ignore_ascii_case(b"headers")) {
            found.extend(header_secrets(text));
        }
        found
    }

    /// The secrets in `text` that are recognised by their shape. The ranges may overlap.
    /// `is_free_text` is for logs and comments, where an unquoted value extends to the end of its
    /// line.
    pub(super) fn secret_ranges_by_shape(
        &self,
        text: &str,
        is_free_text: bool,
    ) -> Vec<Range<usize>> {
        let Some(rest) = WithoutReferences::new(text) else {
            return self.ranges_in_plain_text(text, is_free_text);
        };
        let mut found =
            rest.outside_references(self.ranges_in_plain_text(&rest.text, is_free_text));
        found.extend(self.token_ranges(text));
        found.extend(rest.credentials_in_references(text, |query| {
            let is_secret = |name: &str, value: &str| self.is_whole_value_secret(name, value);
            assigned_secrets(query, false, |name: &str| self.may_be_secret(name), is_secret)
        }));
        found
    }

    /// The known kinds of token, and the matches of the project's custom rules.
    fn token_ranges(&self, text: &str) -> Vec<Range<usize>> {
        let tokens = find_tokens(text.as_bytes()).into_iter().map(|token| token.range);
        let tokens = tokens.chain(self.custom_matches(text.as_bytes()).map(|(_, range)| range));
        on_char_boundaries(text, tokens).collect()
    }

    /// Like `secret_ranges_by_shape`, with no regard to references to secret managers.
    fn ranges_in_plain_text(&self, text: &str, is_free_text: bool) -> Vec<Range<usize>> {
        let is_secret = |name: &str, value: &str| self.is_whole_value_secret(name, value);
        let mut found = command_passwords(text, is_secret);
        found.extend(authorization_credential(text));
        if !is_free_text && self.rules.is_empty() && is_too_plain_for_secrets(text) {
            return found;
        }
        let tokens = self.token_ranges(text).into_iter();
        let random = random_strings(text).chain(url_keys(text));
        found.extend(tokens.chain(random.filter(|range| !is_public_in_context(text, range))));
        let by_place = |text: &str, is_free_text| {
            let may_be_secret = |name: &str| self.may_be_secret(name);
            let assigned = assigned_secrets(text, is_free_text, may_be_secret, is_secret);
            [url_passwords(text), assigned].concat()
        };
        found.extend(by_place(text, is_free_text));
        found.extend(secrets_in_url_encoded(text, |decoded| by_place(decoded, false)));
        // A URL that uses a reference through `${NAME}` has the reference as its password.
        found.retain(|range| !text.get(range.clone()).is_some_and(is_only_secret_reference));
        found
    }
}

/// The credential, if `text` has the form of an Authorization header's value.
fn authorization_credential(text: &str) -> Option<Range<usize>> {
    let credential = ["Bearer ", "Basic "].iter().find_map(|scheme| text.strip_prefix(scheme))?;
    let is_word = credential.bytes().skip(1).all(|byte| byte.is_ascii_lowercase());
    if credential.len() < 8 || credential.contains([' ', '$']) || is_word {
        return None;
    }
    Some(text.len() - credential.len()..text.len())
}

/// Whether `text` is too plain to contain a token, a random string, a URL password or an
/// assignment. Most values are, and this test is several times faster than those searches.
pub fn is_too_plain_for_secrets(text: &str) -> bool {
    let bytes = text.as_bytes();
    let is_plain = |byte: &u8| {
        byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'_' | b'-' | b'/' | b' ' | b',')
    };
    let is_word = |word: &[u8]| word.len() < 12 && !word.iter().any(u8::is_ascii_uppercase);
    let is_too_short = || {
        bytes.len() < 18
            || bytes.split(|byte| matches!(byte, b'.' | b' ')).all(|run| run.len() < 18)
                && bytes.split(|byte| !byte.is_ascii_alphanumeric()).all(is_word)
    };
    bytes.iter().all(is_plain) && !bytes.array_windows().any(|pair| pair == b"--") && is_too_short()
}
