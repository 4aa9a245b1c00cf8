//! Finds the readers whom a pull removed from one encrypted file, and who can still read another.
//!
//! `key remove` cannot change a file that a teammate is creating on another branch.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::versions::Versions;
use crate::crypto::fingerprint;
use crate::error::Result;
use crate::format::FileFormat;
use crate::fs::TreePath;
use crate::git::{FileCommit, Pull};
use crate::store::{FileVersion, PulledFile, RemovedReader};

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct RemainingAccess {
    /// The reader's name in `file`.
    pub name: String,
    pub file: TreePath,
    pub removed_from: TreePath,
}

/// The name of each reader who has access, by the fingerprint of the public key.
type Readers = BTreeMap<String, String>;

fn readers_of(version: &FileVersion) -> Readers {
    let readers = version.encrypted.iter().flat_map(|file| file.readers());
    let with_access = readers.filter(|reader| reader.has_access());
    with_access.map(|reader| (fingerprint(reader.public_key), reader.name.to_owned())).collect()
}

/// `None` if the commit has no readable version of the file.
fn readers_in(versions: &mut Versions, commit: &str, path: &TreePath) -> Option<Readers> {
    let version = versions.in_commit(commit, path).ok()?;
    version.encrypted.is_some().then(|| readers_of(&version))
}

/// The public keys that lost their access to `file`. `log` has the commits that the pull brought.
pub fn removed_readers(
    versions: &mut Versions,
    pull: &Pull,
    file: &PulledFile,
    log: &[FileCommit],
) -> Vec<RemovedReader> {
    let path = &file.file;
    let lists = [&file.readers_removed, &file.readers_changed, &file.readers_without_access];
    if lists.iter().all(|names| names.is_empty()) {
        return Vec::new();
    }
    let [Some(mut removed), Some(after)] =
        [&pull.from, &pull.to].map(|commit| readers_in(versions, commit, path))
    else {
        return Vec::new();
    };
    removed.retain(|key, _| !after.contains_key(key));
    let mut commits = BTreeMap::new();
    for FileCommit { commit, .. } in log.iter().rev().filter(|it| it.path == *path) {
        if commits.len() == removed.len() {
            break;
        }
        let Some(readers) = readers_in(versions, &commit.id, path) else { continue };
        for key in removed.keys().filter(|key| !readers.contains_key(*key)) {
            commits.entry(key).or_insert(&commit.id);
        }
    }
    let describe = |key: &String| RemovedReader {
        file: path.clone(),
        fingerprint: key.clone(),
        commit: commits.get(key).copied().unwrap_or(&pull.base).clone(),
    };
    removed.keys().map(describe).collect()
}

/// The files of the work tree that the `removed` readers can still read. With `only_unseen`, a file
/// is left out if it gave that access in the commit of the removal, whose author could have meant that.
pub fn remaining_access(
    versions: &mut Versions,
    removed: &[RemovedReader],
    only_unseen: bool,
) -> Result<BTreeSet<RemainingAccess>> {
    let mut found = BTreeSet::new();
    if removed.is_empty() {
        return Ok(found);
    }
    let mut files = BTreeMap::new();
    for path in versions.project.repo().env_files()? {
        if FileFormat::of(&path).has_envelope() {
            let sides = versions.in_work_tree(&path).unwrap_or_default();
            files.insert(path, sides.iter().flat_map(readers_of).collect::<Readers>());
        }
    }
    for RemovedReader { file: removed_from, fingerprint, commit } in removed {
        if files.get(removed_from).is_some_and(|readers| readers.contains_key(fingerprint)) {
            continue;
        }
        for (file, readers) in &files {
            let Some(name) = readers.get(fingerprint) else { continue };
            let is_left_out = only_unseen
                && readers_in(versions, commit, file)
                    .is_some_and(|it| it.contains_key(fingerprint));
            if !is_left_out {
                let (name, file, removed_from) = (name.clone(), file.clone(), removed_from.clone());
                found.insert(RemainingAccess { name, file, removed_from });
            }
        }
    }
    Ok(found)
}
