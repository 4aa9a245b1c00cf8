//! The common steps of the commands that edit keys: take the lock, load the files, and combine the
//! new edits with the edits that are already staged.

use std::collections::{BTreeMap, BTreeSet};

use super::propose::{Proposal, Timing, propose};
use super::stage::{files_changed_by, staged_state_ignoring_errors, without_list_item_removals};
use crate::diagnostic::EditHint;
use crate::error::{Error, Kind, Result};
use crate::format::{EditOp, FileFormat, Path};
use crate::fs::TreePath;
use crate::project::{Project, Selection};
use crate::store::{Operation, StagedEdit, State};
use crate::transaction::{Observer, Options, Outcome};

/// Stages or applies the edits that `plan_edits` returns.
///
/// `plan_edits` receives the files twice: first as they are on disk, and then with the staged edits
/// applied. Both states include `extra_files`, besides the project's usual config files.
pub fn submit(
    project: &Project,
    selection: &Selection,
    operation_and_timing: (Operation, Timing),
    extra_files: &[TreePath],
    options: &Options,
    observer: &mut dyn Observer,
    plan_edits: impl FnOnce(&State, &State) -> Result<Vec<StagedEdit>>,
) -> Result<Outcome> {
    let session = project.begin_write_or_dry_run(options.dry_run, observer)?;
    let proposal = prepare(project, selection, operation_and_timing, extra_files, plan_edits)?;
    propose(&session, selection, proposal, options, observer)
}

/// The part of `submit` that plans the edits. The caller holds the lock.
pub fn prepare(
    project: &Project,
    selection: &Selection,
    (operation, timing): (Operation, Timing),
    extra_files: &[TreePath],
    plan_edits: impl FnOnce(&State, &State) -> Result<Vec<StagedEdit>>,
) -> Result<Proposal> {
    let mut staged = project.store.staged_edits()?;
    let before =
        project.load_all_files(selection, &[&files_changed_by(&staged), extra_files].concat())?;
    // A staged edit of a file that no longer parses must not block changes to other files.
    let pending =
        staged_state_ignoring_errors(project, &before, &without_list_item_removals(&staged))?;
    let edits = plan_edits(&before, &pending)?;

    let staged_count_before = staged.len();
    let new_keys = edits.iter().map(|new| (&new.file, new.key.as_str())).collect();
    staged.retain(|old| !is_replaced(old, &new_keys, timing));
    check_overlaps(&staged, &edits, timing)?;
    Ok(Proposal {
        operation,
        before,
        replaced_count: staged_count_before - staged.len(),
        staged,
        edits,
        timing,
        typed_references: Vec::new(),
    })
}

/// Whether a new edit of one of `new_keys` replaces the staged edit `old`.
fn is_replaced(old: &StagedEdit, new_keys: &BTreeSet<(&TreePath, &str)>, timing: Timing) -> bool {
    if old.is_whole_file() {
        return false;
    }
    // An edit that appends a list item stays staged, because later edits may use that index.
    let appends_item = old.base.is_none() && old.key.contains('[') && timing != Timing::Apply;
    let has_new_edit = |key: &str| new_keys.contains(&(&old.file, key));
    (has_new_edit(&old.key) && !appends_item)
        || FileFormat::of(&old.file).enclosing_keys(&old.key).any(has_new_edit)
}

/// Refuses a new edit if a staged edit of a parent key or of the whole file would undo it, or would
/// make it change another list item.
fn check_overlaps(staged: &[StagedEdit], new_edits: &[StagedEdit], timing: Timing) -> Result<()> {
    let mut blocking_by_file = BTreeMap::new();
    let mut blocking_by_key = BTreeMap::new();
    for old in staged {
        let removes_list_item = old.op == EditOp::Unset && old.key.ends_with(']');
        if timing == Timing::Apply || removes_list_item {
            if old.is_whole_file() {
                blocking_by_file.entry(&old.file).or_insert(old);
            } else {
                blocking_by_key.entry((&old.file, old.key.as_str())).or_insert(old);
            }
        }
    }
    for new in new_edits.iter().filter(|new| FileFormat::of(&new.file).has_key_paths()) {
        let blocking_edit = blocking_by_file.get(&new.file).or_else(|| {
            Path::prefixes(&new.key).find_map(|parent| blocking_by_key.get(&(&new.file, parent)))
        });
        if let Some(old) = blocking_edit {
            let message = format!(
                "a change to {} is staged, and it includes {}; nothing was changed",
                old.display_key(),
                new.display_key()
            );
            return Err(Error::new(Kind::Conflict, message)
                .hint(EditHint::ApplyOrResetFirst { quoted_name: old.shell_argument() }));
        }
    }
    Ok(())
}
