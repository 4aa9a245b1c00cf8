//! The secrets that a key had in each file of this work tree, and what has replaced them.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::value_history::ValueHistory;
use crate::edit::{Extent, Occasion, OldSecret, note_trees_with, secret_parts, value_in};
use crate::error::Result;
use crate::fs::TreePath;
use crate::project::Project;
use crate::secret::url_encoded;
use crate::store::{PurgedSecret, State};

/// The old secrets of `keys` in this work tree's backups. Each gets the value that its own file has
/// in `current`, so that a secret of one environment never replaces a secret of another.
pub fn earlier_secrets(
    project: &Project,
    current: &State,
    keys: &[String],
) -> Result<BTreeSet<OldSecret>> {
    let mut secrets = BTreeSet::new();
    for backup in project.store.unshared_backups()? {
        let file = &backup.file;
        let keyring = Some(Rc::clone(&project.store.keyring));
        let mut state = State { keyring, ..State::default() };
        state.set_content(file, backup.read()?);
        for key in keys {
            if let Some(old) = value_in(&state, file, key)
                && let Some(new) = value_in(current, file, key)
            {
                let classifier = &project.classifier;
                secrets.extend(OldSecret::between(classifier, (file, key), &old, Some(&new)));
            }
        }
    }
    Ok(secrets)
}

/// The purged secrets of `keys` that are in the values of `other`, the files of another work tree.
pub fn purged_secrets_in(
    project: &Project,
    current: &State,
    keys: &[String],
    other: &State,
) -> Result<BTreeSet<OldSecret>> {
    let mut secrets = BTreeSet::new();
    for purged in project.store.purged_secrets()?.iter().filter(|it| keys.contains(&it.key)) {
        let PurgedSecret { key, file, is_part, .. } = purged;
        let found = other.documents().find_map(|document| {
            let mut values = document.entries.iter().map(|entry| document.unexpanded_value(entry));
            values.find_map(|value| purged.find_in(&value))
        });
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
    let mut secrets = earlier_secrets(project, current, &[key.to_owned()])?;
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

    let mut secrets = Vec::from_iter(secrets);
    // A hash finds a secret in any value, so it is kept only for the secret itself.
    secrets.retain(|secret| secret.extent != Extent::Enclosing);
    if !note_trees_with(project, current, &secrets, Occasion::Purge) {
        return Ok(Vec::new());
    }
    let hashes = secrets.iter().flat_map(|secret| {
        let is_part = secret.extent == Extent::Part;
        [secret.old.clone(), url_encoded(&secret.old)]
            .map(|form| PurgedSecret::new(key, &secret.file, is_part, &form))
    });
    Ok(hashes.collect())
}
