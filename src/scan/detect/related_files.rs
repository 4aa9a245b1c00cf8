//! Finds the files that an ignored config file was probably copied from. Their committed values are
//! defaults, and not secrets of this user.

use std::collections::BTreeSet;
use std::path::Path;

use crate::format::FileFormat;
use crate::fs::{self, TreePath};

/// The files beside each of the `files` that have its syntax and its first word, as
/// `application.properties` and `database.yml.example` do. node-config has its defaults in `default`.
pub fn related_files(root: &Path, files: &BTreeSet<TreePath>) -> BTreeSet<TreePath> {
    let mut related = BTreeSet::new();
    for file in files {
        let directory = file.parent();
        let names = fs::list_directory(&directory.to_path(root)).unwrap_or_default();
        related.extend(names.into_iter().filter_map(|name| directory.join(name)).filter(|other| {
            [first_word(file), "default"].contains(&first_word(other))
                && FileFormat::of(other) == FileFormat::of(file)
                && !files.contains(other)
                && other.to_path(root).is_file()
        }));
    }
    related
}

fn first_word(file: &TreePath) -> &str {
    file.file_name().split(['.', '-', '_']).find(|word| !word.is_empty()).unwrap_or_default()
}
