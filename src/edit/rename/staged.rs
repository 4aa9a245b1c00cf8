//! Keeps a rename consistent with the rest of the stage, and with the files until it is applied.

use super::plan::{Renamed, plan_renames};
use crate::diagnostic::EditHint;
use crate::edit::stage::{files_changed_by, staged_state};
use crate::error::{Error, Kind, Result};
use crate::format::{EditOp, is_within, references_in, word_offsets};
use crate::project::{Project, Selection};
use crate::shell::shell_word;
use crate::store::{Rename, StagedEdit, State, renames_in};

/// Fails if the staged renames among `edits` no longer give the result that running them now would
/// give. That happens if a file has gained the old name, a reference to it, or the new name.
pub fn check_renames_current(
    project: &Project,
    selection: &Selection,
    on_disk: &State,
    edits: &[StagedEdit],
) -> Result<()> {
    let renames = renames_in(edits);
    let Some(first) = renames.first() else { return Ok(()) };
    let hint = || EditHint::ResetAndStageAgain { quoted_name: shell_word(&first.old) };
    let Renamed { before, after } = project
        .notes
        .muted(|| plan_renames(project, selection, on_disk, &renames, None))
        .map_err(|error| error.hint(hint()))?;
    let edits: Vec<_> = edits.iter().filter(|edit| edit.is_rename()).cloned().collect();
    let staged = staged_state(project, &before, &edits)?;

    let mut paths = before.differing_files(&after).into_iter().chain(files_changed_by(&edits));
    let Some(path) = paths.find(|path| after.text(path) != staged.text(path)) else {
        return Ok(());
    };
    let message = format!(
        "{path} has changed since the rename of {} was staged; nothing was changed",
        first.old
    );
    Err(Error::new(Kind::Conflict, message).hint(hint()))
}

/// Refuses to replace `edits` if one of them belongs to a rename, which would then be incomplete.
pub fn check_no_rename_staged(edits: &[StagedEdit]) -> Result<()> {
    let Some(edit) = edits.iter().find(|edit| edit.is_rename()) else { return Ok(()) };
    let old = &edit.renames[0].old;
    let message = format!("the rename of {old} is staged in {}; nothing was changed", edit.file);
    Err(Error::new(Kind::Conflict, message)
        .hint(EditHint::ApplyOrResetFirst { quoted_name: shell_word(old) }))
}

/// Refuses a rename if one of the `staged` edits has either name, or replaces a file that the rename
/// changes.
pub(super) fn check_independent(
    staged: &[StagedEdit],
    renames: &[Rename],
    new_edits: &[StagedEdit],
) -> Result<()> {
    let names: Vec<_> = renames.iter().flat_map(|rename| [&rename.old, &rename.new]).collect();
    let has_name = |edit: &StagedEdit, name: &str| match &edit.op {
        EditOp::Whole(text) => word_offsets(text.expose(), name).next().is_some(),
        _ if is_within(&edit.key, name) => true,
        EditOp::Template(text) | EditOp::Raw(text) => {
            references_in(text.expose()).any(|other| other == name)
                || text.expose().trim_end_matches('"').ends_with(&format!(":{name}"))
        }
        EditOp::Literal(_) | EditOp::Typed(..) | EditOp::Unset => false,
    };
    let is_affected = |edit: &&StagedEdit| {
        let replaces_file = edit.is_whole_file()
            && !edit.is_rename()
            && new_edits.iter().any(|new| new.file == edit.file);
        replaces_file || names.iter().any(|name| has_name(edit, name))
    };
    let Some(edit) = staged.iter().find(is_affected) else { return Ok(()) };
    let message = format!(
        "a change to {} is staged, and the rename would affect it; nothing was changed",
        edit.display_key()
    );
    Err(Error::new(Kind::Conflict, message)
        .hint(EditHint::ApplyOrResetFirst { quoted_name: edit.shell_argument() }))
}
