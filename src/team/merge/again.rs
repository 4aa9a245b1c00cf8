//! `resolve` with no side: merges a conflicted file again, by name, from the versions in git's index.
//! This is for a merge that ran without the driver, or before the user had access.

use super::version::Versions;
use super::whole_file::{MergeOptions, merge_versions};
use crate::diagnostic::{ConflictHint, TeamHint};
use crate::display::comma_list;
use crate::error::{Error, Kind, Result};
use crate::format::MIN_MARKER_SIZE;
use crate::fs::TreePath;
use crate::project::{Project, Selection};
use crate::store::{ConflictedFile, Operation};
use crate::team::encrypted_files::{is_selected, load_files};
use crate::team::resolve_conflicts::no_conflict_error;
use crate::transaction::{Observer, Options, Outcome, Plan};
use crate::value::Content;

/// Fails if every conflict needs the user's choice.
pub fn merge_again(
    project: &Project,
    selection: &Selection,
    file: Option<&TreePath>,
    options: &Options,
    observer: &mut dyn Observer,
) -> Result<Outcome> {
    let session = project.begin_write_or_dry_run(options.dry_run, observer)?;
    let before = load_files(project, selection, file)?;
    let mut files = Vec::from_iter(before.conflicted_files());
    files.retain(|conflicted| is_selected(selection, file, conflicted.envelope.path()));
    let Some(first) = files.first() else { return Err(no_conflict_error(file)) };
    let mut after = before.clone();
    for conflicted in &files {
        if let Some(content) = merge_file(project, conflicted, options.dry_run)? {
            after.set_content(conflicted.envelope.path(), content);
        }
    }
    if after.same_as(&before) {
        let (path, keys) = (first.envelope.path(), comma_list(&first.envelope.keys));
        let message = format!("in {path}, both sides changed {keys}; nothing was changed");
        return Err(Error::new(Kind::Conflict, message).hint(ConflictHint::ChooseSide));
    }
    session.execute(selection, &Plan::new(Operation::Resolve, before, after), options, observer)
}

/// Returns `None` if the merge would leave the same conflicts.
fn merge_file(
    project: &Project,
    conflicted: &ConflictedFile,
    dry_run: bool,
) -> Result<Option<Content>> {
    let envelope = &conflicted.envelope;
    let path = envelope.path();
    let mut objects = project.repo().object_reader()?;
    let mut read = |stage: u8| -> Result<Option<Content>> {
        Ok(objects.read(&format!(":{stage}:{path}"))?.map(|blob| Content::new(blob.bytes)))
    };
    let (base, Some(ours), Some(theirs)) = (read(1)?, read(2)?, read(3)?) else {
        let hint = if envelope.mixes_keys() || !envelope.readers.is_empty() {
            ConflictHint::RepairByHand { has_two_keys: envelope.names_two_keys() }
        } else {
            conflicted.next_step()
        };
        let message = format!("git's index does not have the two sides of {path}");
        return Err(Error::new(Kind::Conflict, message).hint(hint));
    };
    let contents = [base.unwrap_or_default(), ours, theirs];
    let versions = Versions::open(path, &contents, Some(&project.store.keyring))?;
    let is_only_about_values = !envelope.mixes_keys() && envelope.readers.is_empty();
    let has_merged_key =
        |id: &str| project.store.trusted_keys().is_ok_and(|it| it.is_from_merge(id));
    // The driver has made this file with a key of its own, under which keys may have been settled.
    if is_only_about_values && has_merged_key(&envelope.sides[0].key.name) {
        return Ok(None);
    }
    let options =
        MergeOptions { marker_size: MIN_MARKER_SIZE, dry_run, partly_settled: Some(envelope) };
    let merged = merge_versions(Some(project), path, &versions, &options, &project.notes);
    let merged = merged.map_err(|error| match error.kind {
        Kind::NoAccess => error.hint(TeamHint::AskReaderToMerge),
        _ => error,
    })?;
    let is_same = is_only_about_values
        && !merged.conflicts.is_empty()
        && merged.conflicts.iter().eq(&envelope.keys);
    Ok((!is_same).then_some(merged.content))
}
