//! Finds the code, scripts and other files that still have the old name. git env never edits them.

use std::collections::BTreeMap;

use serde::Serialize;

use super::area::Area;
use super::settings::local_reference_lines;
use crate::config::Config;
use crate::detect::{ProjectFiles, variable_reads};
use crate::error::Result;
use crate::format::{is_dotenv, line_ranges, word_offsets};
use crate::fs::TreePath;
use crate::project::{Project, Selection};
use crate::store::{Rename, State};

/// A line that has the old name. Its text is left out, because it may hold a secret.
#[derive(Debug, Serialize)]
pub struct Mention {
    pub file: TreePath,
    pub line: usize,
    /// Whether the line is known to read the variable, as `process.env.NAME` does.
    pub is_read: bool,
}

/// The lines that have the old name, the reads first. `after` has the renamed files.
pub fn find_mentions(
    project: &Project,
    selection: &Selection,
    rename: &Rename,
    after: &State,
) -> Result<Vec<Mention>> {
    let name = rename.old.as_str();
    let area = Area::of(project, selection, after, rename);
    let settings = Config::path();
    let is_searched = |file: &TreePath| {
        let is_renamed = *file == settings
            || rename.file.as_ref() == Some(file)
            || (is_dotenv(file) && after.files.contains_key(file));
        !is_renamed && !area.is_in_other_package(file) && !file.file_name().ends_with(".lock")
    };
    let search = |found: &mut Vec<_>, file: &TreePath, text: &str| {
        if !text.contains(name) {
            return;
        }
        for (range, line) in line_ranges(text).zip(1..) {
            if word_offsets(&text[range], name).next().is_some() {
                found.push(((file.clone(), line), false));
            }
        }
    };
    let files = ProjectFiles::list(project)?;
    let mut found = files.analyze_in_parallel(is_searched, &mut |_, _| {}, search).concat();
    // A command such as `docker run -e NAME` passes the name to a program that git env cannot see.
    if let Some(text) = after.text(&settings).filter(|_| area.is_whole_tree()) {
        search(&mut found, &settings, text.expose());
    }
    for line in local_reference_lines(after, &area, name)? {
        found.push(((settings.clone(), line), false));
    }
    for file in area.side_files.iter().filter(|file| !area.is_in_other_package(file)) {
        if let Some(text) = after.text(file) {
            search(&mut found, file, text.expose());
        }
    }
    // The loader may read `${NAME}` as plain text, which then stays as it is.
    for document in after.documents().filter(|file| is_dotenv(&file.path)) {
        let entries = document.entries.iter().filter(|_| area.contains(&document.path));
        let references =
            entries.filter(|entry| !document.reference_offsets(entry, name).is_empty());
        found.extend(references.map(|entry| ((document.path.clone(), entry.line), false)));
    }

    let mut lines = BTreeMap::from_iter(found);
    for read in variable_reads(&files) {
        if read.name == name && is_searched(&read.file) {
            lines.insert((read.file, read.line), true);
        }
    }
    let mention = |((file, line), is_read)| Mention { file, line, is_read };
    let mut mentions: Vec<_> = lines.into_iter().map(mention).collect();
    mentions.sort_by_key(|mention| !mention.is_read);
    Ok(mentions)
}
