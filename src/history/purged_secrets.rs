//! The purged secrets that other work trees still hold.

use std::cell::LazyCell;
use std::collections::BTreeSet;
use std::path::PathBuf;

use super::value_history::{ValueHistory, none_if_lost};
use crate::edit::{
    Extent, OldSecret, TreeFiles, first_unreadable, load_every_config_file, notes_before_purge,
    secret_parts, staged_state_ignoring_errors, value_in,
};
use crate::error::Result;
use crate::fs::TreePath;
use crate::project::{Progress, Project};
use crate::secret::url_encoded;
use crate::store::{PurgedSecret, State};
use crate::value::Value;

/// The purged secrets of `keys` that are in the values of `other`, the files of another work tree.
pub fn purged_secrets_in(
    project: &Project,
    current: &State,
    keys: &[String],
    other: &TreeFiles,
) -> Result<BTreeSet<OldSecret>> {
    let mut secrets = BTreeSet::new();
    let values = LazyCell::new(|| all_values(other));
    for purged in project.store.purged_secrets()?.iter().filter(|it| keys.contains(&it.key)) {
        let PurgedSecret { key, file, is_part, .. } = purged;
        let found = values.as_ref().map_err(Clone::clone)?.iter().find_map(|it| purged.find_in(it));
        let Some(old) = found else { continue };
        let mut new = value_in(current, file, key);
        if *is_part {
            let parts = new.map(|new| secret_parts(&project.classifier, key, &new));
            new = parts.filter(|parts| parts.len() == 1).and_then(|mut parts| parts.pop_first());
        }
        if new.as_ref().is_none_or(|new| *new != old && url_encoded(new) != old) {
            let extent = if *is_part { Extent::Part } else { Extent::Whole };
            secrets.insert(OldSecret { key: key.clone(), file: file.clone(), old, new, extent });
        }
    }
    Ok(secrets)
}

/// Names the other work trees that hold a value which a purge of `key` removes. Returns the hashes
/// by which a later sync finds those values there.
pub(super) fn note_trees_with_purged_values(
    project: &Project,
    current: &State,
    key: &str,
    history: &ValueHistory,
) -> Result<Vec<PurgedSecret>> {
    if !project.has_other_trees() {
        return Ok(Vec::new());
    }
    let source = TreeFiles::new(project, current);
    let mut secrets = source.earlier_secrets(&[key.to_owned()])?;
    secrets.retain(|secret| !history.in_use.contains(&secret.old));
    // Backups expire before snapshots do, so the file of an older value is not known.
    let files: Vec<_> =
        current.files.keys().filter(|file| value_in(current, file, key).is_some()).collect();
    let values: BTreeSet<_> = files.iter().filter_map(|it| value_in(current, it, key)).collect();
    let (file, new) = match files.first() {
        Some(file) if values.len() == 1 => ((*file).clone(), values.first()),
        _ => (TreePath::default(), None),
    };
    let known: BTreeSet<_> = secrets.iter().map(|secret| secret.old.clone()).collect();
    let classifier = &project.classifier;
    let parts_in_use: BTreeSet<_> =
        history.in_use.iter().flat_map(|value| secret_parts(classifier, key, value)).collect();
    for old in history.all.difference(&history.in_use).filter(|old| !known.contains(old)) {
        let older = OldSecret::between(classifier, (&file, key), old, new).into_iter();
        secrets.extend(older.filter(|it| !parts_in_use.contains(&it.old)));
    }

    // A hash finds a secret in any value, so it is kept only for the secret itself.
    secrets.retain(|secret| secret.extent != Extent::Enclosing);
    let notes = notes_before_purge(&source, &secrets)?;
    if notes.is_empty() {
        return Ok(Vec::new());
    }
    notes.into_iter().for_each(|note| project.notes.note(note));
    let hashes = secrets.iter().flat_map(|secret| {
        let is_part = secret.extent == Extent::Part;
        [secret.old.clone(), url_encoded(&secret.old)]
            .map(|form| PurgedSecret::new(key, &secret.file, is_part, &form))
    });
    let mut hashes: Vec<_> = hashes.collect();
    let others = project.other_trees()?.into_iter().map(|tree| tree.root);
    retain_held(project, current, others, &mut hashes);
    Ok(hashes)
}

/// The stored hashes whose secret a work tree still holds, with those in `added`. `None` if the
/// stored list needs no change.
pub(super) fn updated_hashes(
    project: &Project,
    current: &State,
    added: Vec<PurgedSecret>,
) -> Result<Option<BTreeSet<PurgedSecret>>> {
    let stored = none_if_lost(project.store.purged_secrets())?.unwrap_or_default();
    let mut kept = Vec::from_iter(stored.iter().cloned());
    if !kept.is_empty() {
        let others = project.other_trees()?.into_iter().map(|tree| tree.root);
        retain_held(project, current, others.chain([project.repo().root.clone()]), &mut kept);
    }
    let updated: BTreeSet<_> = kept.into_iter().chain(added).collect();
    Ok((updated != stored).then_some(updated))
}

/// Drops the hashes of the purged secrets that no work tree holds any more.
pub fn prune_purged_secrets(
    project: &Project,
    current: &State,
    progress: &mut dyn Progress,
) -> Result<()> {
    match updated_hashes(project, current, Vec::new())? {
        Some(hashes) => project.begin_write(progress)?.store()?.write_purged_secrets(hashes),
        None => Ok(()),
    }
}

/// Keeps the `hashes` whose secret is in a work tree at `roots`. One that cannot be read may hold any.
fn retain_held(
    project: &Project,
    current: &State,
    roots: impl Iterator<Item = PathBuf>,
    hashes: &mut Vec<PurgedSecret>,
) {
    let mut values = BTreeSet::new();
    for root in roots.filter(|root| root.exists()) {
        let found = project.look_at(&root).and_then(|(tree, _)| {
            let state = load_every_config_file(&tree, current)?;
            first_unreadable(&state).map_or_else(|| all_values(&TreeFiles::new(&tree, &state)), Err)
        });
        let Ok(found) = found else { return };
        values.extend(found);
    }
    hashes.retain(|hash| values.iter().any(|value| hash.find_in(value).is_some()));
}

/// The values in the files, in the staged edits and in the temporary overrides.
fn all_values(&TreeFiles { project, state, .. }: &TreeFiles) -> Result<BTreeSet<Value>> {
    let pending = staged_state_ignoring_errors(project, state, &project.store.staged_edits()?)?;
    let mut values: BTreeSet<_> = state.overrides.values().flatten().cloned().collect();
    for document in state.documents().chain(pending.documents()) {
        values.extend(document.entries.iter().map(|entry| document.unexpanded_value(entry)));
    }
    Ok(values)
}
