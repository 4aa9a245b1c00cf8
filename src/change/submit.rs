//! New edits by key, on their way past those that are staged already.

use super::plan::{Observer, Options, Outcome};
use super::propose::{Proposal, Timing, propose};
use super::stage::{files_of, staged_state, without_removed_items};
use crate::error::{Error, Kind, Result};
use crate::format::{Setting, is_nested, is_within};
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
    let pending = files_of(&staged).iter().fold(before.clone(), |state, file| {
        let mut edits = without_removed_items(&staged);
        edits.retain(|edit| edit.file == *file);
        staged_state(workspace, &state, &edits).unwrap_or(state)
    });
    let edits = plan(&before, &pending)?;

    let count = staged.len();
    staged.retain(|old| !edits.iter().any(|new| replaces(new, old, timing)));
    check_overlaps(&staged, &edits, timing)?;
    let replaced = count - staged.len();
    propose(
        workspace,
        Proposal { operation, before, staged, replaced, edits, timing },
        options,
        observer,
    )
}

fn replaces(new: &Edit, old: &Edit, timing: Timing) -> bool {
    // An item that is being appended keeps its place, since later ones may count on it.
    let is_appended = old.base.is_none()
        && old.key.contains('[')
        && old.key == new.key
        && timing != Timing::Apply;
    let is_covered = old.key == new.key || is_nested(&new.file) && is_within(&old.key, &new.key);
    old.file == new.file && !old.is_whole() && is_covered && !is_appended
}

/// Refuses an edit that something `staged` above it would undo, or send to another place.
fn check_overlaps(staged: &[Edit], edits: &[Edit], timing: Timing) -> Result<()> {
    for new in edits.iter().filter(|new| is_nested(&new.file)) {
        let is_above = |old: &&Edit| {
            old.file == new.file
                && (old.is_whole() || old.key != new.key && is_within(&new.key, &old.key))
        };
        let is_in_the_way = |old: &&Edit| {
            timing == Timing::Apply || old.setting == Setting::Unset && old.key.ends_with(']')
        };
        if let Some(old) = staged.iter().filter(is_above).find(is_in_the_way) {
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
