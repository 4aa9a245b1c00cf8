//! The values that the project's dotenv files have in development. A file that does not exist yet
//! is represented by its template, so the result is the same before and after `init` creates it.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::templates::EnvTemplate;
use crate::format::Document;
use crate::fs::TreePath;
use crate::project::Project;
use crate::store::State;
use crate::value::Value;

/// From the lowest priority to the highest.
const LAYERS: [&str; 3] = [".env", ".env.development", ".env.local"];

pub struct EnvValues {
    documents: BTreeMap<TreePath, Rc<Document>>,
}

/// The layers of `dir` and of the directories above it, from the lowest priority to the highest.
fn layers_of(dir: &TreePath) -> Vec<TreePath> {
    let dirs = dir.ancestors();
    dirs.iter().flat_map(|dir| LAYERS.iter().filter_map(|name| dir.join(name))).collect()
}

impl EnvValues {
    /// Loads the layers that are seen from any of `dirs`.
    pub fn load<'a>(
        project: &Project,
        templates: &[EnvTemplate],
        dirs: impl Iterator<Item = &'a TreePath>,
    ) -> Self {
        let layers = Vec::from_iter(dirs.flat_map(layers_of).collect::<BTreeSet<_>>());
        let mut state = State::default();
        project.load_files(&mut state, &layers);
        let from_templates =
            templates.iter().map(|template| (template.target.clone(), template.document.clone()));
        let mut documents: BTreeMap<_, _> =
            from_templates.filter(|(target, _)| layers.binary_search(target).is_ok()).collect();
        for layer in layers.into_iter().filter(|layer| state.content(layer).is_some()) {
            if let Ok(document) = state.document(&layer) {
                documents.insert(layer, document);
            }
        }
        Self { documents }
    }

    /// The value of `name` as seen from `dir`, unless it is empty.
    pub fn get(&self, dir: &TreePath, name: &str) -> Option<Value> {
        layers_of(dir).iter().rev().find_map(|layer| self.get_in(layer, name))
    }

    /// Whether a file in `dir` itself gives `name` a value.
    pub fn is_set_in(&self, dir: &TreePath, name: &str) -> bool {
        let mut layers = LAYERS.iter().filter_map(|layer| dir.join(layer));
        layers.any(|layer| self.get_in(&layer, name).is_some())
    }

    fn get_in(&self, layer: &TreePath, name: &str) -> Option<Value> {
        let value = self.documents.get(layer)?.get(name)?.template.expand_without_variables();
        (!value.expose().is_empty()).then_some(value)
    }

    /// Every name and value, in all the files.
    pub fn all(&self) -> impl Iterator<Item = (&str, Value)> {
        let entries = self.documents.values().flat_map(|document| &document.entries);
        entries.map(|entry| (entry.key.as_str(), entry.template.expand_without_variables()))
    }
}
