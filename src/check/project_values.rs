//! The keys and values that came with the project: those of its templates and its layers in the
//! last commit. Every clone has them, so they are not the user's mistakes or secrets.

use std::collections::{BTreeMap, BTreeSet};

use crate::detect::EnvTemplate;
use crate::error::Result;
use crate::format::{Document, Entry, FileFormat};
use crate::fs::TreePath;
use crate::project::Project;
use crate::resolve::Definition;
use crate::store::State;
use crate::value::{Content, Value};

/// The values of each key, as they are written.
type ValuesByKey = BTreeMap<String, BTreeSet<Value>>;

#[derive(Default)]
pub struct ProjectValues {
    /// The values of each layer in the last commit.
    committed: BTreeMap<TreePath, ValuesByKey>,
    /// The values of the templates in the last commit.
    in_templates: BTreeSet<Value>,
    /// The committed values in each directory. A key that a template has gained since has no value.
    by_directory: BTreeMap<TreePath, ValuesByKey>,
}

impl ProjectValues {
    pub fn load(project: &Project, state: &State, templates: &[EnvTemplate]) -> Result<Self> {
        let mut values = Self::default();
        if state.files.is_empty() && templates.is_empty() {
            return Ok(values);
        }
        let mut objects = project.repo().object_reader()?;
        let mut committed_version = |file: &TreePath| -> Result<Option<Document>> {
            // Without git, any file may have come with the project. That gives no false warning.
            if project.repo().lacks_git() {
                let content = project.store.read_file(file).ok().flatten();
                return Ok(content.and_then(|content| Document::parse(file, &content).ok()));
            }
            let Some(target) = file.resolve_symlinks(&project.repo().root) else { return Ok(None) };
            let blob = objects.read(&format!("HEAD:{target}"))?;
            Ok(blob.and_then(|blob| Document::parse(file, &Content::new(blob.bytes)).ok()))
        };
        for template in templates {
            let known = values.by_directory.entry(template.target.parent()).or_default();
            for key in template.known_keys() {
                known.entry(key.to_owned()).or_default();
            }
            let Some(document) = committed_version(&template.document.path)? else { continue };
            add_values(known, &document);
            let entries = document.entries.iter();
            values.in_templates.extend(entries.map(|entry| document.unexpanded_value(entry)));
        }
        for file in state.files.keys().filter(|file| !FileFormat::of(file).has_envelope()) {
            let Some(document) = committed_version(file)? else { continue };
            add_values(values.committed.entry(file.clone()).or_default(), &document);
            add_values(values.by_directory.entry(file.parent()).or_default(), &document);
        }
        Ok(values)
    }

    /// Whether the last commit has this value in the same file.
    pub fn is_committed(&self, document: &Document, entry: &Entry) -> bool {
        let values = self.committed.get(&document.path).and_then(|keys| keys.get(&entry.key));
        values.is_some_and(|values| values.contains(&document.unexpanded_value(entry)))
    }

    pub fn is_in_template(&self, value: &Value) -> bool {
        self.in_templates.contains(value)
    }

    /// Whether a committed template or layer, in the directory of `document` or above it, has
    /// this value.
    pub fn has_entry(&self, document: &Document, entry: &Entry) -> bool {
        let value = document.unexpanded_value(entry);
        self.values_of(&document.path, &entry.key).any(|values| values.contains(&value))
    }

    /// Like `has_entry`, for the line of `definition`.
    pub fn has_definition(&self, state: &State, definition: &Definition) -> bool {
        let document = definition.source.file().and_then(|file| state.document(file).ok());
        document.is_some_and(|document| {
            document.get(&definition.name).is_some_and(|entry| self.has_entry(&document, entry))
        })
    }

    /// Whether a template or a committed layer, in the directory of `file` or above it, lists `key`.
    /// A key that a template has commented out counts too.
    pub fn has_key(&self, file: &TreePath, key: &str) -> bool {
        self.values_of(file, key).next().is_some()
    }

    fn values_of(&self, file: &TreePath, key: &str) -> impl Iterator<Item = &BTreeSet<Value>> {
        let directories = file.parent().ancestors().into_iter();
        directories.filter_map(move |directory| self.by_directory.get(&directory)?.get(key))
    }
}

fn add_values(values: &mut ValuesByKey, document: &Document) {
    for entry in &document.entries {
        values.entry(entry.key.clone()).or_default().insert(document.unexpanded_value(entry));
    }
}
