//! Finds the commit that last changed a key, as seen from a given commit.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow;
use std::rc::Rc;

use super::file_history::FileHistory;
use crate::error::Result;
use crate::fs::TreePath;
use crate::git::CommitInfo;

/// For each of the `keys`, the commit that gave it the value that it has in `file` at `start`, or
/// that removed it. `start` is a commit's id, or a name such as `MERGE_HEAD`. A key is left out if
/// this clone cannot tell.
pub fn last_commits(
    history: &mut FileHistory,
    start: &str,
    file: &TreePath,
    keys: &BTreeSet<&str>,
) -> Result<BTreeMap<String, Rc<CommitInfo>>> {
    let mut found = BTreeMap::new();
    let Some(start) = history.id_of(start)?.filter(|_| !keys.is_empty()) else { return Ok(found) };
    let blob = history.id_of(&format!("{start}:{file}"))?;
    let version = match history.version(file, blob.as_deref()) {
        Ok(version) => version,
        Err(error) => {
            history.note_unreadable_version(file, &error);
            return Ok(found);
        }
    };
    let files = BTreeSet::from([file.clone()]);
    history.walk(
        &start,
        &files,
        |key| keys.contains(key),
        |change| {
            // A merge may have dropped this change, and kept the value of another branch.
            if change.current.equals(&version.value(&change.key)) != Some(false) {
                found.entry(change.key).or_insert(change.commit);
            }
            if found.len() == keys.len() {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            }
        },
    )?;
    Ok(found)
}
