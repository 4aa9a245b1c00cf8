//! `write`: replaces the text of a whole file. The new text is staged like any other change.

use super::new_content::parse_new_content;
use super::propose::{Proposal, Timing, propose};
use super::rename::check_no_rename_staged;
use super::stage::{files_changed_by, whole_file_edit};
use crate::diagnostic::EditNote;
use crate::error::Result;
use crate::format::Document;
use crate::fs::TreePath;
use crate::project::{Project, Selection};
use crate::store::{Operation, StagedEdit, State};
use crate::transaction::{Observer, Options, Outcome};
use crate::value::Content;

/// Stages or applies `content` as the new text of `file`. Secrets that appear as
/// `***redacted***` in `content` keep their current values.
pub fn write(
    project: &Project,
    selection: &Selection,
    file: &TreePath,
    content: &Content,
    timing: Timing,
    options: &Options,
    observer: &mut dyn Observer,
) -> Result<Outcome> {
    let session = project.begin_write_or_dry_run(options.dry_run, observer)?;
    let mut staged = project.store.staged_edits()?;
    let before = project
        .load_all_files(selection, &[files_changed_by(&staged), vec![file.clone()]].concat())?;
    let new = parse_new_content(project, selection, &before, file, content)?;
    let replaced = take_replaced_edits(&mut staged, &before, file, &new);
    check_no_rename_staged(&replaced)?;
    if !replaced.is_empty() {
        let keys = replaced.iter().map(StagedEdit::display_key).collect();
        project.notes.note(EditNote::ReplacesStagedChanges { keys });
    }
    let proposal = Proposal {
        operation: Operation::Write,
        edits: vec![whole_file_edit(project, &new, before.text(file))],
        before,
        replaced_count: replaced.len(),
        staged,
        timing,
        typed_references: Vec::new(),
    };
    propose(&session, selection, proposal, options, observer)
}

/// Removes the edits that the `new` text of `file` replaces from `staged`, and returns them.
///
/// An edit stays staged if the new text does not change its key, because the author of the text did
/// not see the edit. If the whole file was already staged, all of its edits are replaced.
fn take_replaced_edits(
    staged: &mut Vec<StagedEdit>,
    on_disk: &State,
    file: &TreePath,
    new: &Document,
) -> Vec<StagedEdit> {
    let whole_file_is_staged = staged.iter().any(|edit| edit.file == *file && edit.is_whole_file());
    let old = on_disk.document(file);
    let stays_staged = |edit: &StagedEdit| {
        !whole_file_is_staged
            && old.as_ref().is_ok_and(|old| old.raw_value(&edit.key) == new.raw_value(&edit.key))
            && new.points_to_same_item(&edit.key, edit.enclosing_list.as_ref())
    };
    staged.extract_if(.., |edit| edit.file == *file && !stays_staged(edit)).collect()
}
