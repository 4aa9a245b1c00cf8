//! Lets a higher module add to a change the values that follow from its edits.
//!
//! Such values are never staged. They are computed from the files when the edits are applied, so
//! they cannot be applied or discarded apart from the edit that they follow.

use super::conflicts::check_conflicts;
use super::stage::{key_edit, staged_state};
use crate::error::Result;
use crate::format::EditOp;
use crate::project::{Project, Selection};
use crate::store::{StagedEdit, State};

/// Returns the files with the edits and their followers, or `None` if nothing can follow. It may
/// load more files into the `State`, which has the files as they are on disk.
pub type Follow = fn(&PlannedEdits, &mut State) -> Result<Option<State>>;

pub const NO_FOLLOWERS: Follow = |_, _| Ok(None);

/// The edits of one change.
pub struct PlannedEdits<'a> {
    pub project: &'a Project,
    pub selection: &'a Selection,
    pub edits: &'a [StagedEdit],
    /// The staged edits that are not a part of the change.
    pub remaining: &'a [StagedEdit],
    /// Whether the result is only shown, and not written.
    pub is_preview: bool,
}

impl PlannedEdits<'_> {
    /// The files after the change, and the edits that stay staged. A follower is not a manual edit,
    /// so those edits are now based on its new value.
    pub fn result(&self, follow: Follow, on_disk: &mut State) -> Result<(State, Vec<StagedEdit>)> {
        let followed = follow(self, on_disk)?;
        let edited = staged_state(self.project, on_disk, self.edits)?;
        let mut remaining = self.remaining.to_vec();
        let Some(after) = followed else { return Ok((edited, remaining)) };
        for edit in remaining.iter_mut().filter(|edit| !edit.is_whole_file()) {
            if edited.content(&edit.file) != after.content(&edit.file)
                && check_conflicts(&edited, std::slice::from_ref(edit)).is_ok()
            {
                let renewed = key_edit(self.project, &after, &edit.file, &edit.key, EditOp::Unset);
                (edit.base, edit.enclosing_list) = (renewed.base, renewed.enclosing_list);
            }
        }
        Ok((after, remaining))
    }
}
