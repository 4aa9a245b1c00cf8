//! Detects conflicts between staged edits and manual edits that were made after them.

use std::collections::BTreeSet;

use super::stage::{Merge, merge_with_manual_edits};
use crate::diagnostic::EditHint;
use crate::error::{Error, Kind, Result};
use crate::format::{Document, EditOp};
use crate::store::{StagedEdit, State};
use crate::value::Value;

/// Fails if applying `edits` to `state` would overwrite a manual edit, or change the wrong list
/// item.
pub fn check_conflicts(state: &State, edits: &[StagedEdit]) -> Result<()> {
    let replaced_files: BTreeSet<_> =
        edits.iter().filter(|edit| edit.is_whole_file()).map(|edit| &edit.file).collect();
    for edit in edits {
        if let EditOp::Whole(text) = &edit.op {
            check_whole_file_edit(state, edit, text)?;
            continue;
        }
        match state.document(&edit.file) {
            Ok(document) => check_key_edit(&document, edit)?,
            // The stage can hold new text that repairs a broken file, and edits of that text.
            Err(_) if replaced_files.contains(&edit.file) => {}
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

fn check_whole_file_edit(state: &State, edit: &StagedEdit, text: &Value) -> Result<()> {
    let staged = Document::parse_replacement(&edit.file, None, text.expose())?;
    match merge_with_manual_edits(state, edit, &staged) {
        Merge::NotNeeded | Merge::Merged(_) => Ok(()),
        Merge::Conflict => Err(Error::new(Kind::Conflict, manual_edit_message(edit))
            .hint(EditHint::KeepManualEditOrWriteAgain { quoted_name: edit.shell_argument() })),
    }
}

fn check_key_edit(document: &Document, edit: &StagedEdit) -> Result<()> {
    let StagedEdit { file, key, .. } = edit;
    if !document.points_to_same_item(key, edit.enclosing_list.as_ref()) {
        let name = edit.display_key();
        let message = format!(
            "{file}: list items have moved since the change to {name} was staged; nothing was \
             changed"
        );
        return Err(Error::new(Kind::Conflict, message)
            .hint(EditHint::ResetAndStageAgain { quoted_name: edit.shell_argument() }));
    }
    // A manual edit is harmless if it only changed the quoting, or if it made the staged change.
    let value_when_staged = edit.base.clone().map_or(EditOp::Unset, EditOp::Raw);
    if document.raw_value(key) == edit.base
        || document.has_same_meaning(key, &value_when_staged)
        || document.has_same_meaning(key, &edit.op)
    {
        return Ok(());
    }
    let cause = manual_edit_message(edit);
    let error = match document.get(key) {
        Some(entry) => Error::at(Kind::Conflict, file, entry.line, cause),
        None => Error::new(Kind::Conflict, format!("{file}: {cause}")),
    };
    Err(error.hint(EditHint::KeepManualEditOrSetAgain {
        key: edit.display_key(),
        quoted_name: edit.shell_argument(),
    }))
}

fn manual_edit_message(edit: &StagedEdit) -> String {
    format!(
        "{} was edited manually after a change to it was staged; nothing was changed",
        edit.display_key()
    )
}
