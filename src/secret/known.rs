//! The secrets that a project's files hold, gathered so that they can be found anywhere else.

use std::borrow::Cow;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use super::escapes::is_never_escaped;
use super::normalize::is_base64;
use super::record::Flags;
use super::{Classifier, parts};
use crate::format::{Document, Entry, Label, is_key};
use crate::threads::side_by_side;
use crate::value::{Content, Value};

/// How sure a sighting of a secret's text is to be that secret.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Strength {
    /// `postgres` or `123`: masking it elsewhere would hide ordinary text, and give it away.
    Common,
    /// A short word. It counts in logs and comments, where it stands alone.
    Short,
    Distinct,
}

/// Node prints only this many bytes of a `Buffer`.
const NODE_BUFFER_BYTES: usize = 50;

#[rustfmt::skip]
const COMMON: &[&str] = &[
    "0000", "1234", "12345", "123456", "12345678", "123456789", "admin", "admin123", "administrator",
    "basic", "bearer", "change-me", "change_me", "changeit", "changeme", "database", "debug",
    "default", "demo", "development", "docker", "dummy", "elastic", "example", "fake", "guest",
    "internal", "laravel", "local", "localhost", "mariadb", "minio", "minioadmin", "mongo",
    "mongodb", "mysql", "optional", "pass", "password", "password1", "password123", "placeholder",
    "postgres", "postgresql", "production", "rabbitmq", "redis", "required", "root", "secret",
    "session", "staging", "test", "testing", "todo", "token", "user", "username",
];

pub fn strength(text: &[u8]) -> Strength {
    if text.len() < 4 || COMMON.iter().any(|word| word.as_bytes().eq_ignore_ascii_case(text)) {
        return Strength::Common;
    }
    if text.len() >= 8 {
        return Strength::Distinct;
    }
    let one_kind = text.iter().all(u8::is_ascii_lowercase) || text.iter().all(u8::is_ascii_digit);
    if text.len() >= 6 && !one_kind { Strength::Distinct } else { Strength::Short }
}

/// `value` as it is spelled inside a URL.
pub fn url_encoded(value: &Value) -> Value {
    const RESERVED: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');
    Value::new(utf8_percent_encode(value.expose(), RESERVED).to_string())
}

/// One form of a secret, and the variable that it came from.
#[derive(Clone, Debug)]
pub struct Secret {
    pub name: Arc<str>,
    pub text: Content,
    pub(super) flags: Flags,
}

impl Secret {
    /// `None` for the bytes of a binary key.
    pub fn as_text(&self) -> Option<&str> {
        str::from_utf8(self.text.expose()).ok()
    }

    /// Whether this is a weak secret together with the text around it, as in `NAME=abc`.
    fn is_weak(&self) -> bool {
        self.flags.has(Flags::CONTEXT)
    }

    /// Whether the scanner looks for it.
    pub fn is_reportable(&self) -> bool {
        self.flags.is_reportable()
    }
}

/// A value of a variable that is declared `secret = false`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct ClearedValue {
    pub name: Arc<str>,
    pub value: Value,
    /// The value comes from the environment, so the declaration does not cover it.
    pub is_inherited: bool,
}

#[derive(Clone, Debug, Default)]
struct Set {
    secrets: Vec<Secret>,
    cleared: Vec<ClearedValue>,
}

#[derive(Clone, Debug, Default)]
pub struct Secrets {
    /// Those of whole files, which several sets share.
    added: Vec<Arc<Set>>,
    own: Arc<Set>,
}

impl Secrets {
    fn sets(&self) -> impl Iterator<Item = &Arc<Set>> {
        self.added.iter().chain([&self.own])
    }

    /// One that is in two places comes twice.
    pub fn iter(&self) -> impl Iterator<Item = &Secret> {
        self.sets().flat_map(|set| &set.secrets)
    }

    pub(super) fn cleared_values(&self) -> impl Iterator<Item = &ClearedValue> {
        self.sets().flat_map(|set| &set.cleared)
    }

    /// Takes the secrets of every assignment, also those that a later one hides.
    pub fn learn_document(&mut self, classifier: &Classifier, document: &Document) {
        let learn = |entries: &[Entry]| {
            let mut part = Self::default();
            part.learn_entries(classifier, entries.iter());
            part
        };
        in_halves(&document.entries, learn).iter().for_each(|part| self.add(part));
        self.learn_entries(classifier, document.shadowed.iter());
        self.learn_wrapped_lines(classifier, document);
    }

    /// Takes the further lines of each secret that was pasted with line breaks and without quotes.
    fn learn_wrapped_lines(&mut self, classifier: &Classifier, document: &Document) {
        let text = document.text.expose();
        for lines in document.strays.chunk_by(|(above, _), (below, _)| above + 1 == *below) {
            let start = lines[0].1.start;
            let above = document.entries.partition_point(|entry| entry.span.end < start);
            let Some(entry) = document.entries.get(above).filter(|entry| entry.span.end == start)
            else {
                continue;
            };
            if classifier.secrets_in(&entry.key, &entry.template.alone()).is_empty() {
                continue;
            }
            let lines = lines.iter().map(|(_, span)| text[span.clone()].trim());
            let rest = lines.map_while(base64_part).filter(|line| !line.starts_with("-----"));
            self.push(&entry.key, Flags::NONE, rest.map(Cow::from).collect());
        }
    }

    pub fn learn_entries<'a>(
        &mut self,
        classifier: &Classifier,
        entries: impl Iterator<Item = &'a Entry>,
    ) {
        for entry in entries.filter(|entry| !entry.is_switch() && !entry.is_only_reference()) {
            let value = entry.template.alone();
            if let Some(literal) = entry.template.as_literal() {
                if classifier.is_cleared(&entry.key) {
                    self.note_cleared(&entry.key, literal, false);
                } else if entry.label == Some(Label::Encrypted) {
                    self.insert(&entry.key, literal);
                }
            }
            match classifier.naming(&entry.key, entry.label.as_ref(), value.expose()) {
                (name, 0) => self.learn(classifier, name, &value),
                (name, start) => {
                    self.learn(classifier, name, &Value::new(&value.expose()[start..]))
                }
            }
            for (name, default) in entry.template.defaults() {
                self.learn(classifier, name, &default);
            }
        }
    }

    pub fn add(&mut self, other: &Self) {
        self.added.extend(other.sets().cloned());
    }

    /// Whether `other` has been added.
    pub fn includes(&self, other: &Self) -> bool {
        self.added.iter().any(|set| Arc::ptr_eq(set, &other.own))
    }

    pub fn filtered(&self, keeps: impl Fn(&Secret) -> bool) -> Self {
        let secrets = self.iter().filter(|secret| keeps(secret)).cloned().collect();
        Self { added: Vec::new(), own: Arc::new(Set { secrets, cleared: Vec::new() }) }
    }

    /// Takes the secrets that a value of the project's files is or holds.
    pub fn learn(&mut self, classifier: &Classifier, name: &str, value: &Value) {
        self.learn_with(Flags::NONE, classifier, name, value);
    }

    /// Takes the secrets of a variable from a process's environment. The settings may have come with
    /// a clone, so `secret = false` does not apply to it.
    pub fn learn_inherited(&mut self, classifier: &Classifier, name: &str, value: &Value) {
        if classifier.is_cleared(name) {
            self.note_cleared(name, value, true);
        }
        self.learn_with(Flags::INHERITED, &classifier.strict(), name, value);
    }

    fn note_cleared(&mut self, name: &str, value: &Value, is_inherited: bool) {
        let cleared = ClearedValue { name: name.into(), value: value.clone(), is_inherited };
        Arc::make_mut(&mut self.own).cleared.push(cleared);
    }

    fn learn_with(&mut self, flags: Flags, classifier: &Classifier, name: &str, value: &Value) {
        for secret in classifier.secrets_in(name, value) {
            if secret == *value {
                self.insert_value(flags, name, secret.expose());
                continue;
            }
            self.insert_part(flags, name, secret.expose());
            if strength(secret.expose().as_bytes()) == Strength::Common {
                let in_url = format!(":{}@", secret.expose());
                if value.expose().contains(&in_url) {
                    self.push_bytes(&name.into(), flags.with(Flags::CONTEXT), in_url);
                }
            }
        }
    }

    /// Takes the whole value of `name` as a secret, whatever it looks like.
    pub fn insert(&mut self, name: &str, secret: &Value) {
        self.insert_value(Flags::NONE, name, secret.expose());
    }

    /// Takes a secret that `name` got from somewhere else, and that its declaration does not cover.
    pub fn insert_inherited(&mut self, name: &str, secret: &Value) {
        self.insert_value(Flags::INHERITED, name, secret.expose());
    }

    fn insert_value(&mut self, flags: Flags, name: &str, text: &str) {
        if strength(text.as_bytes()) > Strength::Common {
            self.insert_part(flags, name, text);
            return;
        }
        // `abc` or `postgres` is ordinary text, except after the name of its variable.
        let last_step = name.rsplit('.').next().unwrap_or(name);
        if !text.is_empty() && is_key(last_step) {
            let (name, flags) = (name.into(), flags.with(Flags::CONTEXT));
            for sign in ['=', ':'] {
                self.push_bytes(&name, flags, format!("{last_step}{sign}{text}"));
            }
        }
    }

    /// Takes `text`, its parts, and the forms of it that normalising cannot undo.
    fn insert_part(&mut self, flags: Flags, name: &str, text: &str) {
        let decoded = parts::decode_base64(text);
        let mut forms = vec![Cow::from(text)];
        if let Some(decoded) = decoded.as_deref().and_then(parts::as_text) {
            forms.extend(parts::of_decoded(decoded).map(Cow::from));
        }
        if !text.bytes().all(is_never_escaped) {
            // HTML forms write a space as `+`, and a URL's password is used decoded.
            forms.extend([
                text.replace(' ', "+").into(),
                percent_decode_str(text).decode_utf8_lossy(),
            ]);
            forms.extend(parts::lines(text).chain(parts::list_items(name, text)).map(Cow::from));
        }
        self.push(name, flags, forms);
    }

    /// These secrets, and also each one in hex, in base64, and decoded if it is a binary key in
    /// base64. That makes ten times as many, so only the search of output and of files uses them.
    pub fn with_encodings(&self) -> Self {
        let mut all = self.clone();
        for secret in self.iter().filter(|secret| !secret.is_weak()) {
            let (Secret { name, flags, .. }, bytes) = (secret, secret.text.expose());
            for (cut, encoded) in base64_forms(bytes) {
                let url_safe = encoded.replace('+', "-").replace('/', "_");
                if url_safe != encoded {
                    all.push_bytes(name, flags.with(cut), url_safe);
                }
                all.push_bytes(name, flags.with(cut), encoded);
            }
            if bytes.len() >= 8 {
                all.push_bytes(name, *flags, to_hex(bytes, "").to_ascii_uppercase());
                all.push_hex(secret, bytes);
            }
            let decoded = secret.as_text().and_then(parts::decode_base64);
            if let Some(key) = decoded.filter(|it| it.len() >= 12 && parts::as_text(it).is_none()) {
                all.push_hex(secret, &key);
                all.push_bytes(name, *flags, key);
            }
        }
        all
    }

    /// Takes `bytes` in hex: joined, as Node prints a `Buffer`, and as OpenSSL prints a key.
    fn push_hex(&mut self, secret: &Secret, bytes: &[u8]) {
        self.push_bytes(&secret.name, secret.flags, to_hex(bytes, ""));
        let printed_by_node = &bytes[..bytes.len().min(NODE_BUFFER_BYTES)];
        self.push_bytes(&secret.name, secret.flags, to_hex(printed_by_node, " "));
        self.push_bytes(&secret.name, secret.flags, to_hex(bytes, ":"));
    }

    /// Takes those of `forms` that are not ordinary words.
    fn push(&mut self, name: &str, flags: Flags, mut forms: Vec<Cow<str>>) {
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

/// The line if it is all base64, or its start if that is base64 which ends in padding.
fn base64_part(line: &str) -> Option<&str> {
    let rest = line.trim_start_matches(|c: char| u8::try_from(c).is_ok_and(is_base64));
    let after_padding = rest.trim_start_matches('=');
    let is_padded = after_padding.len() < rest.len();
    (rest.is_empty() || is_padded).then(|| &line[..line.len() - after_padding.len()])
}

/// How `secret` reads in base64, each with the flags that say which of its ends are left out.
fn base64_forms(secret: &[u8]) -> Vec<(Flags, String)> {
    if secret.len() < 8 {
        // Too little of it would be left to recognise inside other data, so it counts only alone.
        let alone = [secret.to_vec(), [secret, b"\n"].concat()];
        return alone.map(|bytes| (Flags::NONE, BASE64_STANDARD.encode(bytes))).into();
    }
    // Three bytes are encoded together, so inside other data a secret has one of three alignments.
    let aligned = |skipped: usize| {
        let (triples, rest) = secret[skipped..].as_chunks::<3>();
        let cut = Flags::NONE.with_if(skipped > 0, Flags::CUT_START);
        (
            cut.with_if(!rest.is_empty(), Flags::CUT_END),
            BASE64_STANDARD.encode(triples.as_flattened()),
        )
    };
    (0..3).map(aligned).collect()
}

fn to_hex(bytes: &[u8], separator: &str) -> String {
    let digit = |value: u8| char::from(b"0123456789abcdef"[usize::from(value)]);
    let mut hex = String::new();
    for byte in bytes {
        hex.push_str(if hex.is_empty() { "" } else { separator });
        hex.extend([digit(byte >> 4), digit(byte & 15)]);
    }
    hex
}

/// What `work` makes of `entries`: of each half on its own core, if there are very many.
pub(super) fn in_halves<T: Send>(entries: &[Entry], work: impl Fn(&[Entry]) -> T + Sync) -> Vec<T> {
    if entries.len() < 2000 {
        return vec![work(entries)];
    }
    let (first, second) = entries.split_at(entries.len() / 2);
    side_by_side(&mut [first, second], |half| work(half))
}
