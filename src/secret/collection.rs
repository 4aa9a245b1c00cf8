//! Collects the secrets in a project's files, so that they can be found in any other text.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::Arc;

use percent_encoding::percent_decode_str;

use super::classify::Classifier;
use super::encodings::{Base64Form, base64_forms, to_hex};
use super::escapes::is_never_escaped;
use super::normalize::is_base64;
use super::parallel::map_entry_chunks;
use super::parts;
use super::record::Flags;
use super::strength::{Strength, strength};
use crate::format::{Document, Entry, Label, is_only_secret_reference, is_variable_name};
use crate::value::sealed::SerializeSecret;
use crate::value::{Content, Value};

/// Node prints only this many bytes of a `Buffer`.
const NODE_BUFFER_BYTES: usize = 50;

/// One form of a secret (plain or encoded), and the variable that it came from.
#[derive(Clone, Debug)]
pub struct Secret {
    pub name: Arc<str>,
    pub text: Content,
    pub(super) flags: Flags,
}

impl Secret {
    /// The secret as a string. `None` for the bytes of a binary key.
    pub fn as_text(&self) -> Option<&str> {
        str::from_utf8(self.text.expose()).ok()
    }

    /// Whether the secret is so ordinary that it is stored with the text around it, as in
    /// `NAME=abc`.
    fn is_weak(&self) -> bool {
        self.flags.has(Flags::CONTEXT)
    }

    /// Whether the scanner reports this secret.
    pub fn is_reportable(&self) -> bool {
        self.flags.is_reportable()
    }
}

/// A value of a variable that is declared `secret = false`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct NonSecretValue {
    pub name: Arc<str>,
    pub value: Value,
    /// The value comes from the environment, so the declaration does not cover it.
    pub is_inherited: bool,
}

#[derive(Clone, Debug, Default)]
struct SecretSet {
    secrets: Vec<Secret>,
    non_secret: Vec<NonSecretValue>,
}

/// A collection of secrets in clear text. It is cheap to clone and to add to another collection.
#[derive(Clone, Debug, Default)]
pub struct Secrets {
    /// The sets that came from `add`. They usually belong to whole files, and are not copied.
    shared: Vec<Arc<SecretSet>>,
    /// The secrets that were collected directly into this collection.
    own: Arc<SecretSet>,
}

impl Secrets {
    fn sets(&self) -> impl Iterator<Item = &Arc<SecretSet>> {
        self.shared.iter().chain([&self.own])
    }

    /// All secrets. A secret that was collected twice is returned twice.
    pub fn iter(&self) -> impl Iterator<Item = &Secret> {
        self.sets().flat_map(|set| &set.secrets)
    }

    pub(super) fn non_secret_values(&self) -> impl Iterator<Item = &NonSecretValue> {
        self.sets().flat_map(|set| &set.non_secret)
    }

    /// Collects the secrets of every assignment, even if a later assignment overrides it.
    pub fn collect_from_document(&mut self, classifier: &Classifier, document: &Document) {
        let collect_chunk = |entries: &[Entry]| {
            let mut part = Self::default();
            part.collect_from_entries(classifier, entries.iter());
            part
        };
        map_entry_chunks(&document.entries, collect_chunk).iter().for_each(|part| self.add(part));
        self.collect_from_entries(classifier, document.shadowed.iter());
        self.collect_wrapped_lines(classifier, document);
        self.collect_other_readings(classifier, document);
    }

    /// Collects the secrets that another program would read from the lines of an INI file.
    pub fn collect_other_readings(&mut self, classifier: &Classifier, document: &Document) {
        for entry in document.readable_entries() {
            // `30 ; seconds` is not a secret under a name for which `30` is only a setting.
            let is_setting = || {
                let value = document.unexpanded_value(entry);
                entry.is_only_reference()
                    || classifier.is_secret_name(&entry.key)
                        && !classifier.is_whole_value_secret(&entry.key, value.expose())
            };
            for value in document.other_readings(entry).iter().filter(|_| !is_setting()) {
                self.collect_from_value(classifier, &entry.key, value);
            }
        }
    }

    /// Collects the remaining lines of each secret that was pasted with line breaks and without
    /// quotes. The parser sees those as unparsed lines.
    fn collect_wrapped_lines(&mut self, classifier: &Classifier, document: &Document) {
        let text = document.text.expose();
        for lines in document.unparsed_lines.chunk_by(|(above, _), (below, _)| above + 1 == *below)
        {
            let start = lines[0].1.start;
            let above = document.entries.partition_point(|entry| entry.span.end < start);
            let Some(entry) = document.entries.get(above).filter(|entry| entry.span.end == start)
            else {
                continue;
            };
            if classifier
                .secrets_in(&entry.key, &entry.template.expand_without_variables())
                .is_empty()
            {
                continue;
            }
            let lines = lines.iter().map(|(_, span)| text[span.clone()].trim());
            let rest = lines.map_while(base64_part).filter(|line| !line.starts_with("-----"));
            self.push_uncommon(&entry.key, Flags::NONE, rest.map(Cow::from).collect());
        }
    }

    /// Collects the secrets in the values of `entries` and in the defaults of their references.
    pub fn collect_from_entries<'a>(
        &mut self,
        classifier: &Classifier,
        entries: impl Iterator<Item = &'a Entry>,
    ) {
        for entry in entries.filter(|entry| !entry.is_trivial_value() && !entry.is_only_reference())
        {
            let value = entry.template.expand_without_variables();
            if let Some(literal) = entry.template.as_literal() {
                if classifier.is_declared_non_secret(&entry.key) {
                    self.add_non_secret(&entry.key, literal, false);
                } else if entry.label == Some(Label::Encrypted)
                    && !is_only_secret_reference(literal.expose())
                    && !classifier.is_plain_setting(&entry.key, literal)
                {
                    self.insert(&entry.key, literal);
                }
            }
            match classifier.effective_name(&entry.key, entry.label.as_ref(), value.expose()) {
                (name, 0) => self.collect_from_value(classifier, name, &value),
                (name, start) => {
                    self.collect_from_value(classifier, name, &Value::new(&value.expose()[start..]))
                }
            }
            for (name, default) in entry.template.defaults() {
                self.collect_from_value(classifier, name, &default);
            }
        }
    }

    /// Adds all secrets of `other`.
    pub fn add(&mut self, other: &Self) {
        self.shared.extend(other.sets().cloned());
    }

    /// Whether `other` was passed to `add`. This compares identity, not contents.
    pub fn includes(&self, other: &Self) -> bool {
        self.shared.iter().any(|set| Arc::ptr_eq(set, &other.own))
    }

    /// The secrets for which `keep` is true, without the values that are declared `secret = false`.
    pub fn filtered(&self, keep: impl Fn(&Secret) -> bool) -> Self {
        let secrets = self.iter().filter(|secret| keep(secret)).cloned().collect();
        Self { shared: Vec::new(), own: Arc::new(SecretSet { secrets, non_secret: Vec::new() }) }
    }

    /// Collects the secrets in a value from the project's files.
    pub fn collect_from_value(&mut self, classifier: &Classifier, name: &str, value: &Value) {
        self.collect_with_flags(Flags::NONE, classifier, name, value);
    }

    /// Collects the secrets in a variable from a process's environment. `secret = false` does not
    /// apply here, because the settings may come from an untrusted clone.
    pub fn collect_from_inherited(&mut self, classifier: &Classifier, name: &str, value: &Value) {
        if classifier.is_declared_non_secret(name) {
            self.add_non_secret(name, value, true);
        }
        self.collect_with_flags(Flags::INHERITED, &classifier.strict(), name, value);
    }

    fn add_non_secret(&mut self, name: &str, value: &Value, is_inherited: bool) {
        let non_secret = NonSecretValue { name: name.into(), value: value.clone(), is_inherited };
        Arc::make_mut(&mut self.own).non_secret.push(non_secret);
    }

    fn collect_with_flags(
        &mut self,
        flags: Flags,
        classifier: &Classifier,
        name: &str,
        value: &Value,
    ) {
        for secret in classifier.secrets_in(name, value) {
            if secret == *value {
                self.insert_whole_value(flags, name, secret.expose());
                continue;
            }
            self.insert_with_forms(flags, name, secret.expose());
            if strength(secret.expose().as_bytes()) == Strength::Common {
                let in_url = format!(":{}@", secret.expose());
                if value.expose().contains(&in_url) {
                    self.push_bytes(&name.into(), flags.with(Flags::CONTEXT), in_url);
                }
            }
        }
    }

    /// Adds the whole value of `name` as a secret, whatever it looks like.
    pub fn insert(&mut self, name: &str, secret: &Value) {
        self.insert_whole_value(Flags::NONE, name, secret.expose());
    }

    /// Adds a secret that came from outside the project's files, so `secret = false` does not
    /// apply.
    pub fn insert_inherited(&mut self, name: &str, secret: &Value) {
        self.insert_whole_value(Flags::INHERITED, name, secret.expose());
    }

    /// Adds `text`, which is the whole value of the variable `name`.
    fn insert_whole_value(&mut self, flags: Flags, name: &str, text: &str) {
        if strength(text.as_bytes()) > Strength::Common {
            self.insert_with_forms(flags, name, text);
            return;
        }
        // `abc` or `postgres` is ordinary text, except after the name of its variable.
        let last_segment = name.rsplit('.').next().unwrap_or(name);
        if !text.is_empty() && is_variable_name(last_segment) {
            let name = name.into();
            let flags = flags.with(Flags::CONTEXT);
            for separator in ['=', ':'] {
                self.push_bytes(&name, flags, format!("{last_segment}{separator}{text}"));
            }
        }
    }

    /// Adds `text`, the smaller secrets inside it, and the forms that normalising cannot undo.
    fn insert_with_forms(&mut self, flags: Flags, name: &str, text: &str) {
        let decoded = parts::decode_base64(text);
        let mut forms = vec![Cow::from(text)];
        if let Some(decoded) = decoded.as_deref().and_then(parts::as_text) {
            forms.extend(parts::secrets_in_decoded(decoded).map(Cow::from));
        }
        if text.contains('$') {
            // These are the ways to write `$` for python-dotenv and for Compose. The other loaders
            // need only backslashes and quotes, which normalising removes.
            let spellings = [text.replace("${", "${:-$}{"), text.replace('$', "$$")];
            forms.extend(spellings.map(Cow::from));
        }
        if !text.bytes().all(is_never_escaped) {
            // HTML forms write a space as `+`, and a URL's password is used decoded.
            forms.extend([
                text.replace(' ', "+").into(),
                percent_decode_str(text).decode_utf8_lossy(),
            ]);
            forms.extend(parts::lines(text).chain(parts::list_items(name, text)).map(Cow::from));
        }
        self.push_uncommon(name, flags, forms);
    }

    /// These secrets, plus each secret in hex, in base64, and decoded if it is a binary key in
    /// base64. The result is ten times as large, so only searches of output and of files use it.
    pub fn with_encodings(&self) -> Self {
        let mut all = self.clone();
        for secret in self.iter().filter(|secret| !secret.is_weak()) {
            let Secret { name, flags, .. } = secret;
            let bytes = secret.text.expose();
            for Base64Form { cut_ends, encoded } in base64_forms(bytes) {
                let url_safe = encoded.replace('+', "-").replace('/', "_");
                if url_safe != encoded {
                    all.push_bytes(name, flags.with(cut_ends), url_safe);
                }
                all.push_bytes(name, flags.with(cut_ends), encoded);
            }
            if bytes.len() >= 8 {
                all.push_bytes(name, *flags, to_hex(bytes, "").to_ascii_uppercase());
                all.push_hex(secret, bytes);
            }
            let decoded = secret.as_text().and_then(parts::decode_base64);
            if let Some(key) = decoded
                && key.len() >= 12
                && parts::as_text(&key).is_none()
            {
                all.push_hex(secret, &key);
                all.push_bytes(name, *flags, key);
            }
        }
        all
    }

    /// Adds `bytes` in hex: without separators, as Node prints a `Buffer`, and as OpenSSL prints a
    /// key.
    fn push_hex(&mut self, secret: &Secret, bytes: &[u8]) {
        self.push_bytes(&secret.name, secret.flags, to_hex(bytes, ""));
        let printed_by_node = &bytes[..bytes.len().min(NODE_BUFFER_BYTES)];
        self.push_bytes(&secret.name, secret.flags, to_hex(printed_by_node, " "));
        self.push_bytes(&secret.name, secret.flags, to_hex(bytes, ":"));
    }

    /// Adds each of `forms`, except common values such as `postgres`.
    fn push_uncommon(&mut self, name: &str, flags: Flags, mut forms: Vec<Cow<str>>) {
        forms.retain(|form| strength(form.as_bytes()) > Strength::Common);
        forms.sort_unstable();
        forms.dedup();
        let name = name.into();
        for form in forms {
            self.push_bytes(&name, flags, form.as_bytes());
        }
    }

    fn push_bytes(&mut self, name: &Arc<str>, flags: Flags, bytes: impl AsRef<[u8]>) {
        let secret = Secret { name: Arc::clone(name), text: Content::new(bytes), flags };
        Arc::make_mut(&mut self.own).secrets.push(secret);
    }
}

/// The form in which secrets are sent to a service's supervisor. Each is sent only once.
impl SerializeSecret for Secrets {
    type Raw = (BTreeSet<(Arc<str>, String, Flags)>, BTreeSet<(Arc<str>, String, bool)>);

    fn to_raw(&self) -> Self::Raw {
        let secrets = self.iter().map(|it| (it.name.clone(), it.text.to_raw(), it.flags));
        let non_secret = self
            .non_secret_values()
            .map(|it| (it.name.clone(), it.value.to_raw(), it.is_inherited));
        (secrets.collect(), non_secret.collect())
    }

    fn from_raw((secrets, non_secret): Self::Raw) -> Option<Self> {
        let mut all = Self::default();
        for (name, text, flags) in secrets {
            all.push_bytes(&name, flags, Content::from_raw(text)?.expose());
        }
        for (name, value, is_inherited) in non_secret {
            all.add_non_secret(&name, &Value::new(value), is_inherited);
        }
        Some(all)
    }
}

/// The base64 at the start of `line`. `None` unless it fills the line or ends in `=` padding.
fn base64_part(line: &str) -> Option<&str> {
    let rest = line.trim_start_matches(|c: char| u8::try_from(c).is_ok_and(is_base64));
    let after_padding = rest.trim_start_matches('=');
    let is_padded = after_padding.len() < rest.len();
    (rest.is_empty() || is_padded).then(|| &line[..line.len() - after_padding.len()])
}
