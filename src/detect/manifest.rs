//! Reads values from a JSON, YAML or TOML manifest, together with their line numbers.

use serde_json::Value as Json;

use super::fact::Fact;
use super::files::ProjectFiles;
use crate::format::{Document, Path, Step, is_within};
use crate::fs::TreePath;
use crate::value::Content;

/// A file such as `package.json`. In its methods, `steps` is the path of keys to a value, such as
/// `["scripts", "test"]`.
pub struct Manifest {
    pub path: TreePath,
    /// `None` if the file is missing or invalid. The manifest then has no values.
    document: Option<Document>,
}

/// Joins `steps` into the key by which a `Document` finds the value, such as `scripts.test`.
fn key(steps: &[&str]) -> String {
    Path(steps.iter().map(|name| Step::Name((*name).to_owned())).collect()).to_string()
}

/// Converts a string, number or boolean to text. Returns `None` for any other value.
pub fn scalar_text(value: &Json) -> Option<String> {
    match value {
        Json::String(text) => Some(text.clone()),
        // Some programs write a port as 3000.0.
        Json::Number(_) | Json::Bool(_) => {
            Some(value.to_string().trim_end_matches(".0").to_owned())
        }
        _ => None,
    }
}

impl Manifest {
    /// Reads the file `name` in `dir`. A file that cannot be parsed is reported in a note.
    pub fn read(files: &ProjectFiles, dir: &TreePath, name: &str) -> Self {
        let path = dir.join(name).unwrap_or_default();
        let Some(text) = files.text(&path) else { return Self { path, document: None } };
        match Document::parse(&path, &Content::new(text)) {
            Ok(document) => Self { path, document: Some(document) },
            Err(error) => {
                files.note_invalid_file(error);
                Self { path, document: None }
            }
        }
    }

    /// The value at `steps`, or null if there is none.
    pub fn json(&self, steps: &[&str]) -> Json {
        let raw_value = self.document.as_ref().and_then(|document| document.raw_value(&key(steps)));
        raw_value.and_then(|text| serde_json::from_str(text.expose()).ok()).unwrap_or_default()
    }

    /// The `file:line` of the first value at or below `steps`, or only the file if there is none.
    pub fn source(&self, steps: &[&str]) -> String {
        let key = key(steps);
        let mut entries = self.document.iter().flat_map(|document| &document.entries);
        let entry = entries.find(|entry| is_within(&entry.key, &key));
        entry.map_or(self.path.to_string(), |entry| format!("{}:{}", self.path, entry.line))
    }

    /// The position of the value at `steps`, if there is a value.
    pub fn locate(&self, steps: &[&str]) -> Option<Fact<()>> {
        (!self.json(steps).is_null()).then(|| Fact::new((), self.source(steps)))
    }

    /// The string, number or boolean at `steps`.
    pub fn text(&self, steps: &[&str]) -> Option<Fact> {
        Some(Fact::new(scalar_text(&self.json(steps))?, self.source(steps)))
    }

    /// The keys of the table at `steps`.
    pub fn names(&self, steps: &[&str]) -> Vec<Fact> {
        let table = self.json(steps);
        let names = table.as_object().into_iter().flat_map(|table| table.keys());
        names.map(|name| Fact::new(name, self.source(&[steps, &[name]].concat()))).collect()
    }
}
