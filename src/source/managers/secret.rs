//! A secret as a provider gave it, and the value that a pointer selects in it.

use std::cell::OnceCell;
use std::collections::BTreeMap;

use super::failure::{Failure, VALUE_LIMIT_MB};
use crate::format::{Document, Path, Step, Type};
use crate::fs::TreePath;
use crate::value::{Content, Value};

/// A provider's answer to one request.
pub type Answer = Result<Secret, Failure>;

/// The values of a secret by their keys. `None` stands for an empty map or list.
type Fields = BTreeMap<Vec<String>, Option<Value>>;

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
        let fields = fields.map(|(name, value)| (vec![name], Some(value))).collect();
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
            Some((found, Some(value))) if *found == keys => {
                checked_value(value.expose().as_bytes())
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
    let document = parse("secret.json").or_else(|| parse("secret.yaml"))?;
    let mut fields = Fields::new();
    for entry in document.entries.iter().filter(|entry| entry.kind != Some(Type::Null)) {
        let Some(Path(steps)) = Path::parse(&entry.key) else { continue };
        let keys = steps.into_iter().map(|step| match step {
            Step::Name(name) => name,
            Step::Index(index) => index.to_string(),
        });
        let is_scalar = entry.kind != Some(Type::Json);
        fields.insert(keys.collect(), is_scalar.then(|| document.unexpanded_value(entry)));
    }
    Some(fields)
}
