//! Finds the commits that gave the variables of a tracked file their current values.

use std::collections::BTreeMap;

use super::file_history::note_unreadable_version;
use super::last_commit::{LastCommit, last_commits};
use super::shared_files::without_converted_line_endings;
use super::version_reader::VersionReader;
use crate::error::Result;
use crate::fs::TreePath;
use crate::store::{FileVersion, KeyValue};

/// While git has stopped in a merge or a similar command, a value may come from any of these.
const SOURCES: [&str; 4] = ["HEAD", "MERGE_HEAD", "CHERRY_PICK_HEAD", "REBASE_HEAD"];

/// The commit of each variable, which is given by its name in the log and by its line. It is `None`
/// if the current value is not committed, or is in conflict. For a symlink, its target is blamed.
pub fn blame_file(
    reader: &mut VersionReader,
    file: &TreePath,
    variables: &[(&str, Option<usize>)],
) -> Result<Vec<Option<LastCommit>>> {
    let project = reader.project;
    let Some(target) = file.resolve_symlinks(&project.repo().root) else { return Ok(Vec::new()) };
    let count = if project.repo().has_unfinished_operation() { SOURCES.len() } else { 1 };
    let mut sources = Vec::new();
    for source in &SOURCES[..count] {
        sources.extend(reader.blob_in(source, &target)?.map(|blob| (source, blob)));
    }
    let Some((_, blob)) = sources.first() else { return Ok(Vec::new()) };
    let content = project.store.read_file(file)?.unwrap_or_default();
    let current = reader.blobs.read(blob, &target).and_then(|committed| {
        reader.parse_sides(&target, Some(&without_converted_line_endings(&content, &committed)))
    });
    let current = match current {
        Ok(current) => current,
        Err(error) => {
            note_unreadable_version(project, &target, &error);
            return Ok(Vec::new());
        }
    };
    let keys: Vec<_> =
        variables.iter().map(|(name, line)| key_of(current.ours(), name, *line)).collect();
    let mut values: BTreeMap<_, _> =
        keys.iter().flatten().filter_map(|key| Some((*key, current.value(key)?))).collect();
    let mut commits = BTreeMap::new();
    for (source, _) in sources {
        commits.extend(last_commits(reader, source, &target, &values)?);
        values.retain(|key, _| !commits.contains_key(*key));
    }
    Ok(keys.into_iter().map(|key| commits.get(key?).cloned()).collect())
}

/// A part of a key's path may be masked in `name`. The line then finds the key.
fn key_of<'a>(version: &'a FileVersion, name: &'a str, line: Option<usize>) -> Option<&'a str> {
    if line.is_none() || !matches!(version.value(name), KeyValue::Missing) {
        return Some(name);
    }
    let entry = version.document.entries.iter().find(|entry| Some(entry.line) == line)?;
    Some(&entry.key)
}
