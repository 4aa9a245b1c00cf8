//! The secrets that a project's files hold, gathered so that they can be found anywhere else.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use super::Classifier;
use crate::format::{Document, Entry, Label};
use crate::threads::side_by_side;
use crate::value::Value;

/// How sure a sighting of a secret's text is to be that secret.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Strength {
    /// `postgres` or `123`: masking it elsewhere would hide ordinary text, and give it away.
    Common,
    /// A short word. It counts in logs and comments, where it stands alone.
    Short,
    Distinct,
}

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

/// One secret, and the variable that it came from.
pub struct Secret<'a> {
    pub name: &'a str,
    pub value: &'a Value,
}

/// Each form of each secret, with the name of its variable.
type Forms = Vec<(Value, Arc<str>)>;

#[derive(Clone, Debug, Default)]
pub struct Secrets {
    /// Those of whole files, which several sets share.
    added: Vec<Arc<Forms>>,
    own: Arc<Forms>,
}

impl Secrets {
    /// One that is in two places comes twice.
    pub fn iter(&self) -> impl Iterator<Item = Secret<'_>> {
        let sets = self.added.iter().chain([&self.own]);
        sets.flat_map(|set| set.iter()).map(|(value, name)| Secret { name, value })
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
    }

    pub fn learn_entries<'a>(
        &mut self,
        classifier: &Classifier,
        entries: impl Iterator<Item = &'a Entry>,
    ) {
        for entry in entries.filter(|entry| !entry.is_switch() && !entry.is_only_reference()) {
            let value = entry.template.alone();
            if entry.label == Some(Label::Encrypted) && !classifier.is_cleared(&entry.key) {
                entry.template.as_literal().inspect(|value| self.insert(&entry.key, value));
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
        self.added.extend(other.added.iter().chain([&other.own]).cloned());
    }

    /// Whether `other` has been added.
    pub fn includes(&self, other: &Self) -> bool {
        self.added.iter().any(|set| Arc::ptr_eq(set, &other.own))
    }

    pub fn filtered(&self, keeps: impl Fn(&Secret) -> bool) -> Self {
        let kept = self.iter().filter(keeps);
        Self {
            added: Vec::new(),
            own: Arc::new(kept.map(|s| (s.value.clone(), s.name.into())).collect()),
        }
    }

    pub fn learn(&mut self, classifier: &Classifier, name: &str, value: &Value) {
        for secret in classifier.secrets_in(name, value) {
            self.insert(name, &secret);
        }
    }

    /// Also each secret as it reads inside any base64, at each of the three alignments.
    pub fn with_base64(&self) -> Self {
        let mut all = self.clone();
        for Secret { name, value: secret } in
            self.iter().filter(|secret| secret.value.expose().len() >= 8)
        {
            let mut forms = Vec::new();
            for skip in 0..3 {
                let bytes = &secret.expose().as_bytes()[skip..];
                let encoded = BASE64_STANDARD.encode(&bytes[..bytes.len() / 3 * 3]);
                forms.extend([encoded.replace('+', "-").replace('/', "_"), encoded]);
            }
            all.push(name, forms);
        }
        all
    }

    fn push(&mut self, name: &str, mut forms: Vec<String>) {
        forms.sort_unstable();
        forms.dedup();
        let name = Arc::<str>::from(name);
        Arc::make_mut(&mut self.own)
            .extend(forms.into_iter().map(|form| (Value::new(form), Arc::clone(&name))));
    }

    /// Takes a secret as it is, and as programs print it: escaped, encoded, or a line at a time.
    pub fn insert(&mut self, name: &str, secret: &Value) {
        let text = secret.expose();
        let mut forms = vec![text.to_owned()];
        if !text.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_' || b == b'-') {
            let json = serde_json::Value::from(text).to_string();
            forms.push(json[1..json.len() - 1].to_owned());
            // As Python's `json.dumps` and `repr` write it.
            let escaped = |unit: u16| {
                char::from_u32(unit.into())
                    .filter(char::is_ascii)
                    .map_or(format!("\\u{unit:04x}"), String::from)
            };
            forms.push(json[1..json.len() - 1].encode_utf16().map(escaped).collect());
            let doubled = text.replace('\\', r"\\").replace('\n', r"\n");
            forms.extend([doubled.replace('\'', r"\'"), doubled]);
            // As PHP writes JSON, and the ways that URL encoders differ.
            forms.push(json[1..json.len() - 1].replace('/', r"\/"));
            let encoded = url_encoded(secret).expose().to_owned();
            let lower = |piece: &str| {
                piece.get(..2).map_or(piece.into(), |hex| hex.to_lowercase() + &piece[2..])
            };
            let mut pieces = encoded.split('%');
            let start = pieces.next().map(String::from);
            forms.push(start.into_iter().chain(pieces.map(lower)).collect::<Vec<_>>().join("%"));
            forms.extend([encoded.replace("%2F", "/"), encoded.replace("%20", "+"), encoded]);
            forms.push(percent_decode_str(text).decode_utf8_lossy().into_owned());
            let lines = text.lines().map(str::trim);
            forms.extend(
                lines.filter(|line| line.len() >= 12 && !line.starts_with("-----")).map(Into::into),
            );
        }
        forms.retain(|form| strength(form.as_bytes()) > Strength::Common);
        self.push(name, forms);
    }
}

/// What `work` makes of `entries`: of each half on its own core, if there are very many.
pub(super) fn in_halves<T: Send>(entries: &[Entry], work: impl Fn(&[Entry]) -> T + Sync) -> Vec<T> {
    if entries.len() < 2000 {
        return vec![work(entries)];
    }
    let (first, second) = entries.split_at(entries.len() / 2);
    side_by_side(&mut [first, second], |half| work(half))
}
