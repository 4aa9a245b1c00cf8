//! The extra steps of a change while an encrypted file has a merge conflict.

use std::collections::BTreeSet;

use super::plan::Plan;
use crate::diagnostic::ConflictHint;
use crate::error::{Error, Kind, Result};
use crate::fs::TreePath;
use crate::project::Project;
use crate::store::{ConflictedFile, Operation};

/// Refuses a change that would settle a conflict as a side effect, or that would bring back a
/// conflict together with other readers.
pub fn check_conflict_kept(plan: &Plan, path: &TreePath) -> Result<()> {
    let (before, after) = (plan.before.conflicted_file(path), plan.after.conflicted_file(path));
    if let Some(after) = &after
        && plan.operation.restores_earlier_state()
    {
        check_readers_kept(plan, after)?;
    }
    let Some(before) = before else { return Ok(()) };
    // `apply` writes only edits that have passed this check, or that are refused as outdated.
    let names_its_keys = matches!(
        plan.operation,
        Operation::Resolve | Operation::Set | Operation::Unset | Operation::Apply
    );
    let is_kept = after.is_some_and(|after| {
        let (old, new) = (&before.envelope, &after.envelope);
        new.names_two_keys()
            || (!old.names_two_keys()
                && old.keys.is_subset(&new.keys)
                && old.readers.is_subset(&new.readers))
    });
    if names_its_keys || is_kept {
        return Ok(());
    }
    let message = format!("{}; nothing was changed", before.error());
    Err(Error::new(Kind::Conflict, message).hint(ConflictHint::SettleOrAbort))
}

/// An earlier version with markers is restored byte for byte, so it must not be from before a
/// change of access. Sides with different keys cannot be used until they are merged again.
fn check_readers_kept(plan: &Plan, restored: &ConflictedFile) -> Result<()> {
    let path = restored.envelope.path();
    let (Ok(Some(current)), Ok(earlier)) =
        (plan.before.key_and_readers(path), restored.key_and_readers())
    else {
        return Ok(());
    };
    let earlier_readers = BTreeSet::from_iter(earlier.reader_names());
    if current.key_id() == earlier.key_id()
        && current.reader_names().iter().all(|name| earlier_readers.contains(name))
    {
        return Ok(());
    }
    let message = format!(
        "that version of {path} has a merge conflict, and is from before its readers or its \
         encryption key changed; nothing was changed"
    );
    Err(Error::new(Kind::Refused, message).hint(ConflictHint::SetValueInstead))
}

/// Whether `plan` settles the last key in conflict of a file. The restarts for the keys that were
/// settled earlier had to wait for this.
pub fn settles_last_key(plan: &Plan) -> bool {
    plan.before.conflicted_files().any(|before| {
        let after = plan.after.conflicted_file(before.envelope.path());
        !before.envelope.keys.is_empty() && after.is_none_or(|it| it.envelope.keys.is_empty())
    })
}

/// Runs after `path` was changed. Says what is still in conflict, or which git commands come next.
pub fn report_progress(project: &Project, plan: &Plan, path: &TreePath, adds: bool) -> Result<()> {
    if let Some(file) = plan.after.conflicted_file(path) {
        project.notes.note(file.error());
    } else if plan.before.conflicted_file(path).is_some() {
        let command = project.conflict_origin(path)?.command;
        let file = path.relative_to(&project.repo().current_directory).to_string();
        project.notes.hint(ConflictHint::Finish { file: (!adds).then_some(file), command });
    }
    Ok(())
}
