//! The values that the committed templates show to everyone who has a clone. dotenvx and sops
//! encrypt such values too, which does not make them secrets.

use std::collections::BTreeSet;

use super::Project;
use crate::error::Result;
use crate::format::{Document, has_dotenv_name};
use crate::fs::{self, TreePath};
use crate::git::ObjectReader;
use crate::resolve::is_template;
use crate::value::{Content, Value};

impl Project {
    /// The values of the templates in `directories` and above them. They are read from HEAD, so
    /// that a secret which was just pasted into a template does not count.
    pub fn published_values(
        &self,
        directories: impl IntoIterator<Item = TreePath>,
        objects: &mut ObjectReader,
    ) -> Result<BTreeSet<Value>> {
        let directories: BTreeSet<_> =
            directories.into_iter().flat_map(|directory| directory.ancestors()).collect();
        let mut values = BTreeSet::new();
        for directory in directories {
            let names = fs::list_directory(&directory.to_path(&self.repo().root));
            let files = names.into_iter().flatten().filter_map(|name| directory.join(name));
            for file in files.filter(|file| is_template(file) && has_dotenv_name(file)) {
                let Some(blob) = objects.read(&format!("HEAD:{file}"))? else { continue };
                let Ok(document) = Document::parse(&file, &Content::new(blob.bytes)) else {
                    continue;
                };
                let entries = document.entries.iter();
                values.extend(entries.filter_map(|entry| entry.template.as_literal().cloned()));
            }
        }
        Ok(values)
    }
}
