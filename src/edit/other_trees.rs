//! Tells the user which other work trees still hold a secret that this work tree has replaced.

use std::collections::BTreeSet;

use super::old_secrets::{Holder, OldSecret, OldSecretSearch, value_in};
use crate::diagnostic::{OtherTreeNote, SecretPlace, TreeName};
use crate::error::{Error, Result};
use crate::project::{Project, Selection, is_config_by_name};
use crate::store::{Operation, State, Status};
use crate::transaction::Plan;

/// What the user has done in this work tree.
#[derive(Clone, Copy, PartialEq)]
pub enum Occasion {
    /// The change is staged, or is a dry run.
    Pending,
    Applied,
    /// An update of another work tree makes new backups there, which need a purge too.
    Purge,
}

/// Adds the notes for the secrets that `plan` replaces. `status` is the result of the plan.
pub fn note_replaced_secrets(project: &Project, plan: &Plan, status: Status) {
    let occasion = match status {
        Status::Applied | Status::AppliedNotRestarted => Occasion::Applied,
        Status::Staged | Status::Planned => Occasion::Pending,
        _ => return,
    };
    if plan.operation == Operation::Sync || !project.has_other_trees() {
        return;
    }
    let mut secrets = Vec::new();
    for file in &plan.before.differing_files(&plan.after) {
        let Ok(document) = plan.before.readable_document(file) else { continue };
        for key in BTreeSet::from_iter(document.entries.iter().map(|entry| &entry.key)) {
            if let Some(old) = value_in(&plan.before, file, key)
                && let Some(new) = value_in(&plan.after, file, key)
            {
                secrets.extend(OldSecret::between(
                    &project.classifier,
                    (file, key),
                    &old,
                    Some(&new),
                ));
            }
        }
    }
    note_trees_with(project, &plan.after, &secrets, occasion);
}

/// Adds a note for each other work tree that holds one of `secrets`, or cannot be checked. Returns
/// whether there was such a work tree.
pub fn note_trees_with(
    project: &Project,
    source: &State,
    secrets: &[OldSecret],
    occasion: Occasion,
) -> bool {
    if secrets.is_empty() {
        return false;
    }
    let prepared = OldSecretSearch::new(source, secrets)
        .and_then(|search| Ok((search, project.other_trees()?)));
    let (search, trees) = match prepared {
        Ok(prepared) => prepared,
        Err(error) => {
            let message = format!("the other work trees were not checked: {error}");
            project.notes.note(Error { message, ..error });
            return true;
        }
    };
    let mut notes = Vec::new();
    for tree in trees {
        let check = project.look_at(&tree.root).and_then(|(other, settings_error)| {
            let state = load_every_config_file(&other, source)?;
            let holders = search.holders(&other, &state)?;
            notes.extend(holders_note(&other, &state, tree.label(), &holders, occasion)?);
            settings_error.or_else(|| first_unreadable(&state)).map_or(Ok(()), Err)
        });
        if let Err(error) = check {
            notes.push(OtherTreeNote::NotChecked { tree: tree.name, cause: error.message });
        }
    }
    let has_notes = !notes.is_empty();
    notes.into_iter().for_each(|note| project.notes.note(note));
    has_notes
}

/// The config files of `tree`, with its ignored config files, and those that `source` has.
pub fn load_every_config_file(tree: &Project, source: &State) -> Result<State> {
    let mut extra = tree.repo().ignored_files()?;
    extra.retain(is_config_by_name);
    extra.extend(source.files.keys().cloned());
    tree.load_all_files(&Selection::root(), &extra)
}

/// The error of the first file that cannot be read, parsed or decrypted.
pub fn first_unreadable(state: &State) -> Option<Error> {
    let locked = |file| state.document(file).ok()?.decryption_error.clone();
    state.file_errors().next().or_else(|| state.files.keys().find_map(locked))
}

/// The note about the `holders` in `state`, the files of `tree`. `None` if there is no holder.
pub fn holders_note(
    tree: &Project,
    state: &State,
    label: TreeName,
    holders: &[Holder],
    occasion: Occasion,
) -> Result<Option<OtherTreeNote>> {
    if holders.is_empty() {
        return Ok(None);
    }
    let redactor = tree.redactor_for_state(&Selection::root(), state)?;
    let place = |holder: &Holder| {
        let key = holder.key.as_deref().map(|key| redactor.key(key));
        match (holder.file.as_ref().map(ToString::to_string), key) {
            (Some(file), Some(key)) => SecretPlace::Entry { file, key },
            (Some(file), None) => SecretPlace::Text { file },
            (None, key) => SecretPlace::Override { key: key.unwrap_or_default() },
        }
    };
    let printable = |keys: BTreeSet<&String>| keys.iter().map(|key| redactor.key(key)).collect();
    let (synced, manual): (Vec<_>, Vec<_>) = holders.iter().partition(|it| it.edit.is_some());
    let purged = holders.iter().filter(|_| occasion == Occasion::Purge);
    Ok(Some(OtherTreeNote::HoldsOldSecret {
        tree: label,
        keys: printable(holders.iter().flat_map(|holder| &holder.source_keys).collect()),
        synced: synced.into_iter().map(place).collect(),
        manual: manual.into_iter().map(place).collect(),
        is_pending: occasion == Occasion::Pending,
        keys_to_purge: printable(
            purged.filter_map(|it| it.key.as_ref().or(it.source_keys.first())).collect(),
        ),
    }))
}
