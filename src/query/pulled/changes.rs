//! Lists the keys and readers of one shared file that differ before and after a pull.

use std::collections::BTreeSet;

use super::versions::Versions;
use crate::error::Result;
use crate::format::FileFormat;
use crate::fs::TreePath;
use crate::git::{FileCommit, Pull};
use crate::project::{Project, Selection, list_changes};
use crate::store::{Action, EncryptedChanges, PulledFile, ReaderAction, State};
use crate::value::Content;

/// Something that a change of a file is about.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Item {
    Key(String),
    Reader(String),
    DataKey,
    /// The keys of the file could not be compared.
    WholeFile,
}

pub fn items_of(file: &PulledFile) -> BTreeSet<Item> {
    let keys = [&file.added, &file.changed, &file.removed];
    let readers = [
        &file.readers_added,
        &file.readers_changed,
        &file.readers_removed,
        &file.readers_without_access,
    ];
    let mut items: BTreeSet<_> = keys.into_iter().flatten().cloned().map(Item::Key).collect();
    items.extend(readers.into_iter().flatten().cloned().map(Item::Reader));
    items.extend(file.rotated.then_some(Item::DataKey));
    if items.is_empty() {
        items.insert(Item::WholeFile);
    }
    items
}

/// Returns `file` without `items`, or `None` if nothing else has changed.
pub fn without_items(mut file: PulledFile, items: &BTreeSet<Item>) -> Option<PulledFile> {
    if items_of(&file).is_subset(items) {
        return None;
    }
    for keys in [&mut file.added, &mut file.changed, &mut file.removed] {
        keys.retain(|key| !items.contains(&Item::Key(key.clone())));
    }
    for readers in [
        &mut file.readers_added,
        &mut file.readers_changed,
        &mut file.readers_removed,
        &mut file.readers_without_access,
    ] {
        readers.retain(|name| !items.contains(&Item::Reader(name.clone())));
    }
    file.rotated &= !items.contains(&Item::DataKey);
    file.values_unknown &= file.rotated;
    Some(file)
}

/// What `pull` changed in `path`, except what only the user's `own` commits changed. `log` has the
/// commits that the pull brought.
pub fn changed_by_others(
    versions: &mut Versions,
    pull: &Pull,
    path: &TreePath,
    log: &[FileCommit],
    own: &BTreeSet<String>,
) -> Option<PulledFile> {
    let file = pulled_file(versions, [&pull.from, &pull.to], path)?;
    let mut changed_by = |is_own: bool| {
        let mut items = BTreeSet::new();
        for FileCommit { commit, .. } in log.iter().filter(|it| it.path == *path) {
            // Compared with its first parent, the user's merge has the changes of other people.
            if own.contains(&commit.id) == is_own
                && (!is_own || commit.parents.len() == 1)
                && let Some(parent) = commit.parents.first()
            {
                items.extend(
                    pulled_file(versions, [parent, &commit.id], path).iter().flat_map(items_of),
                );
            }
        }
        items
    };
    let mut own_items = &changed_by(true) & &items_of(&file);
    if !own_items.is_empty() {
        own_items = &own_items - &changed_by(false);
    }
    without_items(file, &own_items)
}

/// Compares `path` in two commits. Returns `None` if only comments or the layout differ.
pub fn pulled_file(
    versions: &mut Versions,
    commits: [&str; 2],
    path: &TreePath,
) -> Option<PulledFile> {
    match commits.map(|commit| versions.content(commit, path)) {
        [Ok(old), Ok(new)] => compare(versions, [old, new], path),
        _ => Some(PulledFile { file: path.clone(), ..PulledFile::default() }),
    }
}

/// Like `pulled_file`, for two contents. `None` is a missing file.
pub fn compare(
    versions: &mut Versions,
    contents: [Option<Content>; 2],
    path: &TreePath,
) -> Option<PulledFile> {
    let unlisted = PulledFile { file: path.clone(), ..PulledFile::default() };
    let mut file = unlisted.clone();
    let is_compared = if FileFormat::of(path).has_envelope() {
        add_encrypted_changes(versions, contents, &mut file).is_ok()
    } else {
        add_plain_changes(versions.project, contents, &mut file).unwrap_or(false)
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
    [old, new]: [Option<Content>; 2],
    file: &mut PulledFile,
) -> Result<()> {
    let old = versions.parse(&file.file, old.as_ref())?;
    let new = versions.parse(&file.file, new.as_ref())?;
    let changes = EncryptedChanges::between(&old, &new);
    changes.values.into_iter().for_each(|(key, action)| add_key(file, key, action));
    for reader in changes.readers {
        match reader.action {
            ReaderAction::Removed if !reader.gives_access => {}
            _ if !reader.gives_access => file.readers_without_access.push(reader.name),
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
    project: &Project,
    contents: [Option<Content>; 2],
    file: &mut PulledFile,
) -> Result<bool> {
    let path = &file.file.clone();
    let mut states = [State::default(), State::default()];
    for (state, content) in states.iter_mut().zip(contents) {
        if let Some(content) = content {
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
