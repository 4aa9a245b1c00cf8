//! A JSON, YAML or TOML file that describes the project, with the line of each value.

use serde_json::Value as Json;

use super::{Fact, Tree};
use crate::format::{Document, Path, Step, is_within};
use crate::fs::TreePath;
use crate::value::Content;

pub struct Manifest {
    pub path: TreePath,
    /// `None` if it is missing or malformed. It then has no values.
    document: Option<Document>,
}

fn key(steps: &[&str]) -> String {
    Path(steps.iter().map(|name| Step::Name((*name).to_owned())).collect()).to_string()
}

/// A string as it is, and a number or a boolean as it is written.
pub fn scalar(value: &Json) -> Option<String> {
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
    pub fn read(tree: &Tree, dir: &TreePath, name: &str) -> Self {
        let path = dir.join(name).unwrap_or_default();
        let document = tree.text(&path).map(|text| Document::parse(&path, &Content::new(text)));
        Self {
            document: document.and_then(|read| read.map_err(|error| tree.pass_over(error)).ok()),
            path,
        }
    }

    pub fn json(&self, steps: &[&str]) -> Json {
        let spelled = self.document.as_ref().and_then(|document| document.spelling(&key(steps)));
        spelled.and_then(|text| serde_json::from_str(text.expose()).ok()).unwrap_or_default()
    }

    /// The file, and the line on which that key's first value stands.
    pub fn source(&self, steps: &[&str]) -> String {
        let (key, mut entries) =
            (key(steps), self.document.iter().flat_map(|document| &document.entries));
        let entry = entries.find(|entry| is_within(&entry.key, &key));
        entry.map_or(self.path.to_string(), |entry| format!("{}:{}", self.path, entry.line))
    }

    pub fn has(&self, steps: &[&str]) -> Option<Fact<()>> {
        (!self.json(steps).is_null()).then(|| Fact::new((), self.source(steps)))
    }

    pub fn text(&self, steps: &[&str]) -> Option<Fact> {
        Some(Fact::new(scalar(&self.json(steps))?, self.source(steps)))
    }

    /// The keys of a table.
    pub fn names(&self, steps: &[&str]) -> Vec<Fact> {
        let table = self.json(steps);
        let names = table.as_object().into_iter().flat_map(|table| table.keys());
        names.map(|name| Fact::new(name, self.source(&[steps, &[name]].concat()))).collect()
    }
}
