//! Finds the commits that gave the variables of a tracked file their current values.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::file_history::FileHistory;
use super::last_commit::last_commits;
use super::shared_files::without_converted_line_endings;
use crate::error::Result;
use crate::fs::TreePath;
use crate::git::CommitInfo;
use crate::project::Project;
use crate::store::{FileVersion, KeyValue};

/// The commit of each variable, which is given by its name in the log and by its line. It is `None`
/// if the current value is not committed. For a symlink, its target is blamed.
pub fn blame_file(
    project: &Project,
    history: &mut FileHistory,
    file: &TreePath,
    variables: &[(&str, Option<usize>)],
) -> Result<Vec<Option<Rc<CommitInfo>>>> {
    let Some(target) = file.resolve_symlinks(&project.repo().root) else { return Ok(Vec::new()) };
    let Some(blob) = history.id_of(&format!("HEAD:{target}"))? else { return Ok(Vec::new()) };
    let content = project.store.read_file(file)?.unwrap_or_default();
    let versions = history.content(&target, &blob).and_then(|committed| {
        let content = without_converted_line_endings(&content, &committed);
        Ok((history.parse(&target, Some(&content))?, history.version(&target, Some(&blob))?))
    });
    let (current, committed) = match versions {
        Ok(versions) => versions,
        Err(error) => {
            history.note_unreadable_version(&target, &error);
            return Ok(Vec::new());
        }
    };
    let is_committed = |key: &&str| current.value(key).equals(&committed.value(key)) == Some(true);
    let keys: Vec<_> = variables
        .iter()
        .map(|(name, line)| key_of(&current, name, *line).filter(is_committed))
        .collect();
    let wanted = BTreeSet::from_iter(keys.iter().flatten().copied());
    let commits = last_commits(history, "HEAD", &target, &wanted)?;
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
