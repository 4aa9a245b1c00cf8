//! Reads the manifests in the directory of an app.

use std::path::Path;

use serde_json::Value as Json;

use crate::format::decode;
use crate::fs::{self, TreePath};

pub fn is_python_manifest(name: &str) -> bool {
    ["pyproject.toml", "Pipfile", "setup.py", "setup.cfg"].contains(&name)
        || name.starts_with("requirements") && name.ends_with(".txt")
}

/// A directory, with the names of the files in it.
pub struct AppDirectory<'a> {
    pub root: &'a Path,
    pub path: TreePath,
    names: Vec<String>,
}

impl<'a> AppDirectory<'a> {
    pub fn list(root: &'a Path, path: &TreePath) -> Self {
        let names = fs::list_directory(&path.to_path(root)).unwrap_or_default();
        Self { root, path: path.clone(), names }
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.names.iter().map(String::as_str)
    }

    pub fn has(&self, name: &str) -> bool {
        self.names().any(|found| found == name)
    }

    /// The text of a file in this directory. It is empty if the file cannot be read.
    pub fn text(&self, name: &str) -> String {
        let path = self.path.join(name).filter(|_| self.has(name));
        path.and_then(|path| read_text(self.root, &path)).unwrap_or_default()
    }

    /// A JSON manifest. It is null if the file is missing or invalid.
    pub fn json(&self, name: &str) -> Json {
        serde_json::from_str(&self.text(name)).unwrap_or_default()
    }
}

/// Reads a file. A symlink that leads outside the work tree is not followed.
pub fn read_text(root: &Path, path: &TreePath) -> Option<String> {
    let real_path = path.resolve_symlinks(root)?.to_path(root);
    let file = fs::read_config(&real_path).ok()?.into_file()?;
    let (text, _) = decode(file.content.expose())?;
    Some(text)
}

/// The keys of the given `tables` of a JSON manifest.
pub fn keys_in<'a>(manifest: &'a Json, tables: [&str; 2]) -> Vec<&'a str> {
    let tables = tables.into_iter().filter_map(|table| manifest.get(table)?.as_object());
    tables.flat_map(|table| table.keys().map(String::as_str)).collect()
}

/// The commands in the `scripts` of a `package.json`.
pub fn scripts_in(manifest: &Json) -> impl Iterator<Item = &str> {
    manifest["scripts"]
        .as_object()
        .into_iter()
        .flat_map(|table| table.values())
        .filter_map(Json::as_str)
}
