//! `reset`: discards staged edits, and declines an agent's requests for variables.

use std::collections::HashSet;

use serde::Serialize;

use super::stage::{SplitStage, files_changed_by, split_stage, staged_state};
use crate::diagnostic::{EditHint, EditNote};
use crate::error::{Error, Kind, Result};
use crate::format::EditOp;
use crate::fs::TreePath;
use crate::project::{Progress, Project, Selection};
use crate::store::StagedEdit;

/// What `reset` did, or in a dry run, would do.
#[derive(Debug, Serialize)]
pub struct ResetOutcome {
    /// The staged edits that were discarded.
    #[serde(rename = "dropped")]
    pub discarded: Vec<DiscardedEdit>,
    /// The variables that an agent requested and the user declined with this command.
    pub declined: Vec<String>,
    pub dry_run: bool,
}

#[derive(Debug, Serialize)]
pub struct DiscardedEdit {
    pub file: TreePath,
    pub variable: String,
}

/// Discards the staged edits of `names`, which are keys or files, or all edits if `names` is empty.
/// With `only_file`, a key matches only in that file.
///
/// If an agent requested a variable in `names` and no edit of it is staged, the request is
/// declined.
pub fn reset(
    project: &Project,
    selection: &Selection,
    names: &[String],
    only_file: Option<&TreePath>,
    dry_run: bool,
    progress: &mut dyn Progress,
) -> Result<ResetOutcome> {
    let session = project.begin_write_or_dry_run(dry_run, progress)?;
    let mut requests = project.store.requests()?;
    let staged = project.store.staged_edits()?;
    let mut declined = Vec::new();
    for request in &mut requests {
        if !request.is_declined
            && names.contains(&request.name)
            && staged.iter().all(|edit| edit.key != request.name)
        {
            request.is_declined = true;
            declined.push(request.name.clone());
        }
    }

    let names_to_discard: Vec<_> =
        names.iter().filter(|name| !declined.contains(name)).cloned().collect();
    let only_declines_requests = !names.is_empty() && names_to_discard.is_empty();
    let SplitStage { selected, remaining } = if only_declines_requests {
        SplitStage { selected: Vec::new(), remaining: staged }
    } else {
        split_stage(project, &names_to_discard, only_file)?
    };
    check_remaining_edits_apply(project, selection, &remaining)?;
    warn_about_incomplete_moves(project, &selected, &remaining);
    if !dry_run {
        session.store()?.write_stage(&remaining)?;
        if !declined.is_empty() {
            session.store()?.write_requests(&requests)?;
        }
    }
    let discarded_edits = selected
        .into_iter()
        .map(|edit| DiscardedEdit { variable: edit.display_key(), file: edit.file });
    Ok(ResetOutcome { discarded: discarded_edits.collect(), declined, dry_run })
}

/// Fails if the whole stage can be applied, but the `remaining` edits alone cannot.
fn check_remaining_edits_apply(
    project: &Project,
    selection: &Selection,
    remaining: &[StagedEdit],
) -> Result<()> {
    let on_disk = project.load_layers(selection, &files_changed_by(remaining))?;
    if let Err(error) = staged_state(project, &on_disk, remaining)
        && staged_state(project, &on_disk, &project.store.staged_edits()?).is_ok()
    {
        let message =
            format!("other staged changes depend on this change ({error}); nothing was discarded");
        return Err(Error::new(Kind::Conflict, message).hint(EditHint::ResetDependentChanges));
    }
    Ok(())
}

/// `encrypt` and `decrypt` stage a move as two edits: one sets the key, and the other removes it
/// from the old file. If only the removal stays staged, applying it deletes the value.
fn warn_about_incomplete_moves(
    project: &Project,
    discarded: &[StagedEdit],
    remaining: &[StagedEdit],
) {
    let no_longer_set: HashSet<_> =
        discarded.iter().filter(|edit| edit.op != EditOp::Unset).map(|edit| &edit.key).collect();
    for edit in remaining {
        if edit.op == EditOp::Unset && no_longer_set.contains(&edit.key) {
            let file = edit.file.to_string();
            project.notes.note(EditNote::RemovalStillStaged { key: edit.display_key(), file });
            project.notes.hint(EditHint::ResetRemoval { quoted_name: edit.shell_argument() });
        }
    }
}
