//! Finds the commit that last changed a key, as seen from a given commit.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow;
use std::rc::Rc;

use super::file_history::{HistoryRange, note_unreadable_version, walk_history};
use super::version_reader::VersionReader;
use crate::error::Result;
use crate::fs::TreePath;
use crate::git::CommitInfo;
use crate::store::KeyValue;

#[derive(Clone)]
pub struct LastCommit {
    pub commit: Rc<CommitInfo>,
    /// Whether the commit cannot be compared with its parent, so that the value may be older.
    pub may_be_older: bool,
}

/// For each key in `values`, the commit that gave it that value in `file`, or that removed it.
/// `start` is a commit's id, or a name such as `MERGE_HEAD`. A key is left out if it has another
/// value there, or if its commit is not in this clone.
pub fn last_commits(
    reader: &mut VersionReader,
    start: &str,
    file: &TreePath,
    values: &BTreeMap<&str, KeyValue>,
) -> Result<BTreeMap<String, LastCommit>> {
    let project = reader.project;
    let mut found = BTreeMap::new();
    let Some(start) = reader.blobs.id_of(start)? else { return Ok(found) };
    let blob = reader.blob_in(&start, file)?;
    let newest = match reader.version(file, blob.as_deref()) {
        Ok(version) => version,
        Err(error) => {
            note_unreadable_version(project, file, &error);
            return Ok(found);
        }
    };
    let mut pending: BTreeSet<_> = values.keys().copied().collect();
    pending.retain(|key| newest.value(key).equals(&values[key]) == Some(true));
    if pending.is_empty() {
        return Ok(found);
    }
    let files = &BTreeSet::from([file.clone()]);
    walk_history(reader, HistoryRange { starts: vec![start], files, since: None }, |step| {
        let keys = match step.previous() {
            Some(previous) => previous.keys_that_may_differ(&step.version),
            None => pending.iter().copied().collect(),
        };
        for key in keys {
            // A merge may have dropped this step, and kept the value of another branch.
            if !pending.contains(key) || step.version.value(key).equals(&values[key]) != Some(true)
            {
                continue;
            }
            let has_changed = step.has_changed(project, key);
            if has_changed != Some(false) {
                pending.remove(key);
                let (commit, may_be_older) = (Rc::clone(&step.commit), has_changed.is_none());
                found.insert(key.to_owned(), LastCommit { commit, may_be_older });
            }
        }
        if pending.is_empty() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    })?;
    Ok(found)
}
