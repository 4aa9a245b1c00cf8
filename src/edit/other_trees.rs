//! Tells the user which other work trees still hold a secret that this work tree has replaced.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::old_secret::{OldSecret, value_in};
use super::old_secrets::{Holder, OldSecretSearch};
use super::secret_sources::TreeFiles;
use super::stage::files_changed_by;
use crate::diagnostic::{OtherTreeNote, SecretPlace, TreeName};
use crate::error::{Error, Result};
use crate::project::{Project, Selection};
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
    // A sync adds its notes after its last target, so that it names none that it goes on to update.
    if plan.operation == Operation::Sync || !project.has_other_trees() {
        return;
    }
    let notes = notes_after_change(project, &plan.before, &plan.after, occasion);
    notes_or_report(project, notes).into_iter().for_each(|note| project.notes.note(note));
}

/// A failed search becomes a note of `project`, because the change itself has succeeded.
pub fn notes_or_report(project: &Project, notes: Result<Vec<OtherTreeNote>>) -> Vec<OtherTreeNote> {
    notes.unwrap_or_else(|error| {
        let message = format!("the other work trees were not checked: {error}");
        project.notes.note(Error { message, ..error });
        Vec::new()
    })
}

/// The notes about each key whose secret is replaced or hidden between `before` and `after`. They
/// name every old secret of such a key, because a work tree may have missed an earlier change.
pub fn notes_after_change(
    project: &Project,
    before: &State,
    after: &State,
    occasion: Occasion,
) -> Result<Vec<OtherTreeNote>> {
    let (earlier, source) = (TreeFiles::new(project, before), TreeFiles::new(project, after));
    let (mut secrets, mut keys) = (BTreeSet::new(), BTreeSet::new());
    for file in &before.differing_files(after) {
        let Ok(document) = after.readable_document(file) else { continue };
        for key in BTreeSet::from_iter(document.entries.iter().map(|entry| &entry.key)) {
            let Some(new) = value_in(after, file, key) else { continue };
            let gone = |old| OldSecret::between(&project.classifier, (file, key), &old, Some(&new));
            if let Some(old) = value_in(before, file, key) {
                secrets.extend(gone(old));
            } else if before.files.keys().any(|it| value_in(before, it, key).is_some())
                && earlier.value_in_effect(file, key).is_some_and(|old| !gone(old).is_empty())
            {
                keys.insert(key.clone());
            }
        }
    }
    keys.extend(secrets.iter().map(|secret| secret.key.clone()));
    if keys.is_empty() {
        return Ok(Vec::new());
    }
    let keys = Vec::from_iter(keys);
    secrets.extend(source.earlier_secrets(&keys)?);
    notes_for(&source, occasion, &|target| {
        source.with_hidden_secrets(target, &keys, secrets.clone())
    })
}

/// The notes about the other work trees that hold one of `secrets`.
pub fn notes_before_purge(
    source: &TreeFiles,
    secrets: &BTreeSet<OldSecret>,
) -> Result<Vec<OtherTreeNote>> {
    if secrets.is_empty() {
        return Ok(Vec::new());
    }
    notes_for(source, Occasion::Purge, &|_| secrets.clone())
}

/// A note for each other work tree that holds one of its `old_secrets`, or cannot be checked.
fn notes_for(
    source: &TreeFiles,
    occasion: Occasion,
    old_secrets: &dyn Fn(&TreeFiles) -> BTreeSet<OldSecret>,
) -> Result<Vec<OtherTreeNote>> {
    let mut notes = Vec::new();
    for tree in source.project.other_trees()? {
        let check = source.project.look_at(&tree.root).and_then(|(other, settings_error)| {
            let state = load_every_config_file(&other, source.state)?;
            let target = TreeFiles::new(&other, &state);
            let secrets = Vec::from_iter(old_secrets(&target));
            let holders = OldSecretSearch::new(source, &secrets)?.holders(&target)?;
            notes.extend(holders_note(source.project, &target, tree.label(), &holders, occasion)?);
            settings_error.or_else(|| first_unreadable(&state)).map_or(Ok(()), Err)
        });
        if let Err(error) = check {
            notes.push(OtherTreeNote::NotChecked { tree: tree.name, cause: error.message });
        }
    }
    Ok(notes)
}

/// The config files of `tree`, with its ignored config files, and those that `source` has.
pub fn load_every_config_file(tree: &Project, source: &State) -> Result<State> {
    let mut extra = tree.ignored_config_files()?;
    extra.extend(files_changed_by(&tree.store.staged_edits()?));
    extra.extend(source.files.keys().filter(|file| !source.undeclared.contains(file)).cloned());
    tree.load_all_files(&Selection::root(), &extra)
}

/// The error of the first file that cannot be read, parsed or decrypted.
pub fn first_unreadable(state: &State) -> Option<Error> {
    let locked = |file| state.document(file).ok()?.decryption_error.clone();
    state.file_errors().next().or_else(|| state.files.keys().find_map(locked))
}

/// The note about the `holders` in the files of another work tree. `None` if there is no holder.
pub fn holders_note(
    source: &Project,
    &TreeFiles { project: tree, state, .. }: &TreeFiles,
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
            (Some(file), _) if holder.is_staged => SecretPlace::Staged { file },
            (Some(file), Some(key)) if holder.is_same_in_source => {
                let source = source.repo().root.to_string_lossy().into_owned();
                SecretPlace::AlsoInSource { file, key, source }
            }
            (Some(file), Some(key)) => SecretPlace::Entry { file, key },
            (Some(file), None) => SecretPlace::Text { file },
            (None, key) => SecretPlace::Override { key: key.unwrap_or_default() },
        }
    };
    let printable = |keys: BTreeSet<&String>| keys.iter().map(|key| redactor.key(key)).collect();
    let (synced, manual): (Vec<_>, Vec<_>) = holders.iter().partition(|it| it.edit.is_some());
    let purged = if occasion == Occasion::Purge { keys_to_purge(holders) } else { BTreeSet::new() };
    Ok(Some(OtherTreeNote::HoldsOldSecret {
        tree: label,
        from: None,
        keys: printable(holders.iter().flat_map(|holder| &holder.source_keys).collect()),
        synced: synced.into_iter().map(place).collect(),
        manual: Vec::from_iter(BTreeSet::from_iter(manual.into_iter().map(place))),
        is_pending: occasion == Occasion::Pending,
        keys_to_purge: printable(purged),
    }))
}

/// Leaves out a key whose purge would find nothing after the purges of the other keys.
fn keys_to_purge(holders: &[Holder]) -> BTreeSet<&String> {
    let mut holders = Vec::from_iter(holders);
    holders.sort_by_key(|holder| Reverse(holder.purged_everywhere.len()));
    let (mut keys, mut purged) = (BTreeSet::new(), BTreeSet::new());
    for holder in holders {
        if !holder.secrets.is_subset(&purged) {
            keys.extend(holder.key.as_ref().or(holder.source_keys.first()));
            purged.extend(holder.purged_everywhere.iter().cloned());
        }
    }
    keys
}
