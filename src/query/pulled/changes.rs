//! Lists the keys and readers of one shared file that differ before and after a pull.

use super::versions::Versions;
use crate::error::Result;
use crate::format::FileFormat;
use crate::fs::TreePath;
use crate::project::{Selection, list_changes};
use crate::store::{Action, EncryptedChanges, PulledFile, ReaderAction, State};

/// `commits` are HEAD before and after the pull. Returns `None` if only comments or the layout differ.
pub fn pulled_file(
    versions: &mut Versions,
    commits: [&str; 2],
    path: &TreePath,
) -> Option<PulledFile> {
    let unlisted = PulledFile { file: path.clone(), ..PulledFile::default() };
    let mut file = unlisted.clone();
    let is_compared = if FileFormat::of(path).has_envelope() {
        add_encrypted_changes(versions, commits, &mut file).is_ok()
    } else {
        add_plain_changes(versions, commits, &mut file).unwrap_or(false)
    };
    (!is_compared || file != unlisted).then_some(file)
}

fn add_key(file: &mut PulledFile, key: String, action: Action) {
    match action {
        Action::Added => file.added.push(key),
        Action::Removed => file.removed.push(key),
        _ => file.changed.push(key),
    }
}

fn add_encrypted_changes(
    versions: &mut Versions,
    commits: [&str; 2],
    file: &mut PulledFile,
) -> Result<()> {
    let old = versions.in_commit(commits[0], &file.file)?;
    let new = versions.in_commit(commits[1], &file.file)?;
    let changes = EncryptedChanges::between(&old, &new);
    changes.values.into_iter().for_each(|(key, action)| add_key(file, key, action));
    for reader in changes.readers {
        match reader.action {
            ReaderAction::Added => file.readers_added.push(reader.name),
            ReaderAction::Removed => file.readers_removed.push(reader.name),
            ReaderAction::KeyReplaced | ReaderAction::LineChanged => {
                file.readers_changed.push(reader.name);
            }
        }
    }
    file.rotated = changes.data_key.is_some();
    file.values_unknown = !changes.uncompared.is_empty();
    Ok(())
}

/// Returns false if the keys of the two versions cannot be compared.
fn add_plain_changes(
    versions: &mut Versions,
    commits: [&str; 2],
    file: &mut PulledFile,
) -> Result<bool> {
    let (project, path) = (versions.project, &file.file.clone());
    let mut states = [State::default(), State::default()];
    for (state, commit) in states.iter_mut().zip(commits) {
        if let Some(content) = versions.content(commit, path)? {
            state.set_content(path, content);
        }
    }
    let [before, after] = &states;
    // A key of a JSON or YAML file can itself be a secret.
    let redactor = project.redactor(&project.secrets(&Selection::root(), &[before, after]))?;
    for change in list_changes(before, after, &redactor) {
        if let Some(key) = change.item.variable {
            add_key(file, key, change.item.action);
        }
    }
    Ok(states.iter().all(|state| state.readable_document(path).is_ok()))
}
