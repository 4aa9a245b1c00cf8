//! New edits by key, on their way past those that are staged already.

use std::collections::{BTreeMap, BTreeSet};

use super::plan::{Observer, Options, Outcome};
use super::propose::{Proposal, Timing, propose};
use super::stage::{files_of, staged_state_where_possible, without_removed_items};
use crate::error::{Error, Kind, Result};
use crate::format::{Path, Setting, is_nested};
use crate::fs::TreePath;
use crate::store::{Edit, Operation, State};
use crate::workspace::Workspace;

/// Stages or applies the edits that `plan` makes of the files as they are, and as they would be with
/// the stage applied. Those include the `named` ones.
pub(super) fn submit(
    workspace: &Workspace,
    (operation, timing): (Operation, Timing),
    named: &[TreePath],
    options: &Options,
    observer: &mut dyn Observer,
    plan: impl FnOnce(&State, &State) -> Result<Vec<Edit>>,
) -> Result<Outcome> {
    let _lock = options.lock(workspace, observer)?;
    let mut staged = workspace.store.stage()?;
    let before = workspace.survey(&[&files_of(&staged), named].concat())?;
    // What is staged for a file that no longer parses holds up only changes to that file.
    let pending = staged_state_where_possible(workspace, &before, &without_removed_items(&staged))?;
    let edits = plan(&before, &pending)?;

    let count = staged.len();
    let new_keys = edits.iter().map(|new| (&new.file, new.key.as_str())).collect();
    staged.retain(|old| !is_replaced(old, &new_keys, timing));
    check_overlaps(&staged, &edits, timing)?;
    let replaced = count - staged.len();
    propose(
        workspace,
        Proposal { operation, before, staged, replaced, edits, timing },
        options,
        observer,
    )
}

/// Whether an edit of one of `new_keys` takes the place of a staged edit.
fn is_replaced(old: &Edit, new_keys: &BTreeSet<(&TreePath, &str)>, timing: Timing) -> bool {
    // An item that is being appended keeps its place, since later ones may count on it.
    let is_appended = old.base.is_none() && old.key.contains('[') && timing != Timing::Apply;
    let is_edited = |key: &str| new_keys.contains(&(&old.file, key));
    let is_covered = is_edited(&old.key) && !is_appended
        || is_nested(&old.file) && Path::prefixes(&old.key).any(is_edited);
    is_covered && !old.is_whole()
}

/// Refuses an edit that something `staged` above it would undo, or send to another place.
fn check_overlaps(staged: &[Edit], edits: &[Edit], timing: Timing) -> Result<()> {
    let is_in_the_way = |old: &&Edit| {
        timing == Timing::Apply || old.setting == Setting::Unset && old.key.ends_with(']')
    };
    // By file and key. An edit of the whole file has no key.
    let mut obstacles = BTreeMap::new();
    for old in staged.iter().filter(is_in_the_way) {
        let key = if old.is_whole() { None } else { Some(old.key.as_str()) };
        obstacles.entry((&old.file, key)).or_insert(old);
    }
    for new in edits.iter().filter(|new| is_nested(&new.file)) {
        let mut above = [None].into_iter().chain(Path::prefixes(&new.key).map(Some));
        if let Some(old) = above.find_map(|key| obstacles.get(&(&new.file, key))) {
            let message = format!(
                "a change to {} is staged, and covers {}; nothing was changed",
                old.name(),
                new.name()
            );
            let word = old.word();
            return Err(Error::new(Kind::Conflict, message)
                .hint(format!("first run `git env apply {word}`, or `git env reset {word}`")));
        }
    }
    Ok(())
}
