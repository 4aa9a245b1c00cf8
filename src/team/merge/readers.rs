//! Merges the readers of an encrypted file by name.
//!
//! A removed reader still has the old key, and can use it to add any public key on an old branch.
//! Nothing in such a line shows who wrote it. So a merge gives a newer key only to the readers that
//! both sides have, and to those whom the user added in this clone.

use std::collections::BTreeMap;

use super::keys::MergedKey;
use super::version::{Version, Versions};
use crate::crypto::DataKey;
use crate::diagnostic::{Notes, TeamHint, TeamNote};
use crate::error::{Error, Kind, Result};
use crate::fs::TreePath;
use crate::project::Project;
use crate::store::{Reader, grant_access};

/// The data of each access line, by the reader's name.
pub type AccessLines = BTreeMap<String, String>;

pub fn merge_readers(
    path: &TreePath,
    versions: &Versions,
    merged_key: &MergedKey,
    notes: &Notes,
) -> Result<AccessLines> {
    let base = versions.base.as_ref();
    match merged_key {
        MergedKey::Shared => merge_under_one_key(versions),
        MergedKey::Newer { newer, older, project } => {
            if let Some(base) = base {
                note_unexpected_readers(path, base, [newer, older], notes);
            }
            let lines = readers_of(newer);
            let lines = lines.values().map(|reader| (reader.name.into(), reader.data.into()));
            let mut merge = KeyChange {
                project,
                path,
                base,
                key: newer.file.key()?,
                notes,
                lines: lines.collect(),
            };
            merge.add_readers_only_in(older, newer)?;
            Ok(merge.lines)
        }
        MergedKey::Fresh { key, project } => {
            let Versions { ours, theirs, .. } = versions;
            let mut merge =
                KeyChange { project, path, base, key, notes, lines: AccessLines::new() };
            let their_keys = theirs.public_keys();
            for reader in ours.file.readers() {
                if reader.has_access() && their_keys.contains(reader.public_key) {
                    merge.grant(&reader)?;
                }
            }
            merge.add_readers_only_in(ours, theirs)?;
            merge.add_readers_only_in(theirs, ours)?;
            Ok(merge.lines)
        }
    }
}

/// Names the readers of the `newer` side whom the `older` side and the common ancestor disagree
/// about. They stay, because they have the newer key whether or not they have a line.
fn note_unexpected_readers(
    path: &TreePath,
    base: &Version,
    [newer, older]: [&Version; 2],
    notes: &Notes,
) {
    let (in_base, in_older) = (base.public_keys(), older.public_keys());
    for reader in newer.file.readers().filter(Reader::has_access) {
        if in_base.contains(reader.public_key) && !in_older.contains(reader.public_key) {
            let (file, name) = (path.to_string(), reader.name.to_owned());
            notes.note(TeamNote::MergeKeptReaderOfNewerKey { file, name });
        }
    }
}

/// If a name has several lines, one that gives access is taken.
fn readers_of(version: &Version) -> BTreeMap<&str, Reader<'_>> {
    let mut readers: Vec<_> = version.file.readers().collect();
    readers.sort_by_key(Reader::has_access);
    readers.into_iter().map(|reader| (reader.name, reader)).collect()
}

/// Whoever has a line on either side has the key already, so no line gives anybody more access.
fn merge_under_one_key(versions: &Versions) -> Result<AccessLines> {
    let base = versions.base.iter().find(|base| base.has_same_key(&versions.ours));
    let base = base.map(readers_of).unwrap_or_default();
    let (ours, theirs) = (readers_of(&versions.ours), readers_of(&versions.theirs));
    let mut lines = AccessLines::new();
    for name in ours.keys().chain(theirs.keys()) {
        let is_unchanged =
            |side: Option<&Reader>| side.map(|it| it.data) == base.get(name).map(|it| it.data);
        let reader = match (ours.get(name), theirs.get(name)) {
            (ours, theirs) if is_unchanged(theirs) => ours,
            (ours, theirs) if is_unchanged(ours) => theirs,
            (Some(ours), Some(theirs)) if ours.public_key != theirs.public_key => {
                let message = format!("the sides have different public keys for the reader {name}");
                return Err(Error::new(Kind::Conflict, message).hint(TeamHint::KeepOneAccessLine));
            }
            (Some(ours), Some(theirs)) => Some(if ours.has_access() { ours } else { theirs }),
            (ours, theirs) => ours.or(theirs),
        };
        lines.extend(reader.map(|reader| (reader.name.into(), reader.data.into())));
    }
    Ok(lines)
}

/// The readers of a merge whose result has a `key` that at least one side does not have.
struct KeyChange<'a> {
    project: &'a Project,
    path: &'a TreePath,
    base: Option<&'a Version>,
    key: &'a DataKey,
    notes: &'a Notes,
    lines: AccessLines,
}

impl KeyChange<'_> {
    fn grant(&mut self, reader: &Reader) -> Result<()> {
        self.lines
            .insert(reader.name.into(), grant_access(self.key, reader.name, reader.public_key)?);
        Ok(())
    }

    /// The mark in the key survives a squash. The history also shows a line that was deleted in an
    /// editor, and a removal by an earlier version of git env, which left no mark.
    fn was_removed(&self, public_key: &str) -> Result<bool> {
        Ok(self.key.follows_removal_of(public_key)
            || self.project.repo().was_ever_removed(self.path, public_key)?)
    }

    /// Decides about each reader of `side` who has no access on the `other` side.
    fn add_readers_only_in(&mut self, side: &Version, other: &Version) -> Result<()> {
        let in_other = other.public_keys();
        let in_base = self.base.map(Version::public_keys).unwrap_or_default();
        let trusted = self.project.store.trusted_keys()?;
        for reader in readers_of(side).into_values() {
            let Reader { public_key, data, .. } = reader;
            if !reader.has_access() || in_other.contains(public_key) || in_base.contains(public_key)
            {
                continue;
            }
            let (file, name) = (self.path.to_string(), reader.name.to_owned());
            if self.was_removed(public_key)? {
                self.notes.note(TeamNote::MergeLeftOutRemovedReader { file, name });
            } else if self.lines.get(&name).is_some_and(|line| !line.starts_with(public_key)) {
                self.notes.note(TeamNote::MergeLeftOutNamesake { file, name });
            } else if trusted.was_reader_added_here(self.path, public_key) {
                self.grant(&reader)?;
                self.notes.note(TeamNote::MergeGaveNewKey { file, name });
            } else {
                // The old line gives no access. It keeps the public key for `key add`.
                self.lines.insert(name.clone(), data.to_owned());
                self.notes.note(TeamNote::MergedReaderNeedsAccess { file, name });
            }
        }
        Ok(())
    }
}
