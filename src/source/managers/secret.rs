//! A secret as a provider gave it, and the value that a pointer selects in it.

use std::cell::OnceCell;
use std::collections::BTreeMap;

use super::failure::{Failure, VALUE_LIMIT_MB};
use crate::format::{Document, Entry, Path, Step, Type};
use crate::fs::TreePath;
use crate::value::{Content, Value};

/// A provider's answer to one request.
pub type Answer = Result<Secret, Failure>;

/// The values of a secret by their keys.
type Fields = BTreeMap<Vec<String>, Result<Value, Failure>>;

pub struct Secret {
    text: Value,
    /// The keys that come before every pointer, if the provider wraps the secret's fields.
    root: &'static [&'static str],
    fields: OnceCell<Option<Fields>>,
}

impl Secret {
    pub fn new(bytes: impl AsRef<[u8]>) -> Answer {
        Self::below(&[], bytes)
    }

    /// A secret whose fields are under the keys `root` of a JSON text.
    pub fn below(root: &'static [&'static str], bytes: impl AsRef<[u8]>) -> Answer {
        let text = str::from_utf8(bytes.as_ref()).map_err(|_| Failure::NotText)?;
        Ok(Self { root, ..Self::of_text(text) })
    }

    pub fn of_text(text: &str) -> Self {
        Self { text: Value::new(text), root: &[], fields: OnceCell::new() }
    }

    pub fn with_fields(text: &str, fields: impl Iterator<Item = (String, Value)>) -> Self {
        let fields = fields.map(|(name, value)| (vec![name], Ok(value))).collect();
        Self { text: Value::new(text), root: &[], fields: OnceCell::from(Some(fields)) }
    }

    pub fn select(&self, pointer: &[String]) -> Result<Value, Failure> {
        if pointer.is_empty() {
            return checked_value(self.text.expose().as_bytes());
        }
        let fields = self.fields.get_or_init(|| parse_fields(self.text.expose()));
        let fields = fields.as_ref().ok_or(Failure::NotStructured)?;
        let root = self.root.iter().map(|key| (*key).to_owned());
        let keys: Vec<_> = root.chain(pointer.iter().cloned()).collect();
        match fields.range(keys.clone()..).next() {
            Some((found, value)) if *found == keys => {
                checked_value(value.clone()?.expose().as_bytes())
            }
            Some((found, _)) if found.starts_with(&keys) => Err(Failure::NotSingleValue),
            _ => Err(Failure::MissingField),
        }
    }
}

/// `bytes` as the value of a variable, if a variable can hold them unchanged.
pub fn checked_value(bytes: &[u8]) -> Result<Value, Failure> {
    if bytes.len() > VALUE_LIMIT_MB << 20 {
        return Err(Failure::TooLarge);
    }
    let text = str::from_utf8(bytes).ok().filter(|text| !text.contains('\0'));
    text.map(Value::new).ok_or(Failure::NotText)
}

/// Our own parsers keep a number as it is written, so that `1.10` or a long id is not changed.
fn parse_fields(text: &str) -> Option<Fields> {
    let parse = |name| Document::parse(&TreePath::new(name)?, &Content::new(text)).ok();
    let json = parse("secret.json");
    let is_yaml = json.is_none();
    let document = json.or_else(|| parse("secret.yaml"))?;
    let mut fields = Fields::new();
    for entry in &document.entries {
        let Some(Path(steps)) = Path::parse(&entry.key) else { continue };
        let keys = steps.into_iter().map(|step| match step {
            Step::Name(name) => name,
            Step::Index(index) => index.to_string(),
        });
        let value = match entry.kind {
            _ if is_yaml && is_shortened(&document, entry) => Err(Failure::ShortenedByYaml),
            Some(Type::Null) => continue,
            Some(Type::Json) => Err(Failure::NotSingleValue),
            _ => Ok(document.unexpanded_value(entry)),
        };
        fields.insert(keys.collect(), value);
    }
    Some(fields)
}

/// Lines of `NAME: VALUE` parse as YAML even if nobody meant them to be. In a password, a comment,
/// an anchor (`&a`) or a tag (`!a`) is a part of the value.
fn is_shortened(document: &Document, entry: &Entry) -> bool {
    let text = document.text.expose();
    let (before, raw, after) =
        (&text[..entry.value.start], &text[entry.value.clone()], &text[entry.value.end..]);
    if raw.starts_with(['|', '>']) {
        return false;
    }
    let word_before = before.trim_end_matches([' ', '\t']).rsplit([' ', '\t', '\n']).next();
    let has_marker = |word: &str| word.starts_with(['&', '!']);
    after.trim_start_matches([' ', '\t']).starts_with('#')
        || has_marker(raw)
        || word_before.is_some_and(has_marker)
}
