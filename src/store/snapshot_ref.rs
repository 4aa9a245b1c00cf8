//! Writes an update of the snapshots: first to the copies in the state directory, then to the
//! snapshot ref (`refs/env/snapshots`).

use std::collections::{BTreeMap, BTreeSet};

use super::snapshot_catalog::{Catalog, RefRecord, SNAPSHOT_REF, is_valid_id};
use super::snapshot_copies::{KEYS_FILE, StoredSnapshot};
use super::{Manifest, Store, manifest};
use crate::diagnostic::{StoreHint, StoreNote};
use crate::error::{Error, Kind, Result};
use crate::git::{ObjectReader, RefTarget, TreeEdit};

/// Updating the ref is retried, because a concurrent `git gc` can delete objects at any moment.
const MAX_ATTEMPTS: usize = 4;
/// The objects of replaced commits are removed in batches of this many commits.
const MAX_SUPERSEDED_COMMITS: usize = 50;

/// An update that is ready to be written. The caller must hold the shared lock.
pub struct PreparedUpdate<'a> {
    pub store: &'a Store,
    /// The snapshots before the update.
    pub catalog: &'a Catalog,
    /// The manifests of all snapshots after the update, oldest first.
    pub manifests: Vec<&'a Manifest>,
    /// The snapshots to add or replace, by id.
    pub put: BTreeMap<String, StoredSnapshot>,
    /// The ids of the snapshots to remove.
    pub remove: &'a BTreeSet<String>,
}

impl PreparedUpdate<'_> {
    /// Writes the update. If that fails, the copies of the new snapshots are removed again.
    pub fn write(self, objects: &mut ObjectReader) -> Result<()> {
        let Self { store, catalog, .. } = self;
        let unreadable = store.copy_from_git(catalog, objects)?;
        let is_new =
            |id: &&String| !catalog.copies.contains(*id) && !catalog.only_in_git.contains_key(*id);
        let new_ids: Vec<_> = self.put.keys().filter(is_new).collect();
        let remove_new_copies = |_: &Error| {
            for id in &new_ids {
                _ = store.remove_copy(id);
            }
        };
        self.write_copies().inspect_err(remove_new_copies)?;
        match self.update_ref(objects, unreadable) {
            // A new snapshot is safe in its copy, and a damaged object database must not prevent a
            // restore. But a deletion or a purge is complete only when the ref is updated too.
            Err(error) if error.kind == Kind::Git && !new_ids.is_empty() => {
                store.notes.note(StoreNote::SnapshotRefNotUpdated {
                    name: SNAPSHOT_REF,
                    cause: error.message,
                    copies_dir: store.copies_dir().display().to_string(),
                });
                Ok(())
            }
            result => result.inspect_err(remove_new_copies),
        }
    }

    fn write_copies(&self) -> Result<()> {
        self.put.iter().try_for_each(|(id, snapshot)| self.store.write_copy(id, snapshot))?;
        self.remove.iter().try_for_each(|id| self.store.remove_copy(id))
    }

    /// Points the ref at a commit that holds exactly the snapshots that have a copy.
    fn update_ref(&self, objects: &mut ObjectReader, unreadable: BTreeSet<String>) -> Result<()> {
        let Self { store, catalog, .. } = *self;
        // A copy whose manifest cannot be parsed goes into the commit, but not into the index.
        let mut unindexed_ids = store.copy_ids()?;
        let mut indexed = Vec::new();
        for &manifest in &self.manifests {
            if unindexed_ids.remove(&manifest.id) {
                indexed.push(manifest);
            }
        }
        let ids = indexed.iter().map(|manifest| manifest.id.clone()).chain(unindexed_ids).collect();
        let index = manifest::encode_index(&indexed)?;
        let mut superseded = catalog.ref_record.superseded.clone();
        let mut to_remove = Vec::new();
        // A ref that something else has changed may lead to snapshots that have no copy yet.
        if catalog.is_ref_current && unreadable.is_empty() {
            superseded.extend(catalog.ref_record.commit.clone());
            if superseded.len() >= MAX_SUPERSEDED_COMMITS {
                to_remove = std::mem::take(&mut superseded);
            }
        }
        let mut ref_record = RefRecord { commit: None, ids, unreadable, superseded };

        let mut head = catalog.head.clone();
        let mut can_reuse_tree = catalog.is_ref_current;
        let mut attempts_left = MAX_ATTEMPTS;
        loop {
            can_reuse_tree = can_reuse_tree && store.repo.has_all_objects(SNAPSHOT_REF)?;
            let base = if can_reuse_tree { head.as_ref() } else { None };
            let edits = self.tree_edits(base, &ref_record.ids, &index)?;
            let commit = store.repo.commit_tree(objects, base, &edits, "git env snapshots");
            let result = commit.and_then(|commit| {
                // `ref.json` is written before the ref moves. After the move, nothing else points
                // to the objects that git could not read.
                ref_record.commit = Some(commit.clone());
                store.write_ref_record(&ref_record)?;
                let old_commit = head.as_ref().map(|head| head.commit.as_str());
                store.repo.update_ref(SNAPSHOT_REF, &commit, old_commit)
            });
            attempts_left -= 1;
            match result {
                Ok(()) => break,
                Err(error) if error.kind != Kind::Git => return Err(error),
                Err(error) if attempts_left == 0 => return Err(self.explain_stale_lock(error)),
                Err(_) => {}
            }
            // The next attempt builds the whole tree from the copies.
            can_reuse_tree = false;
            *objects = store.repo.object_reader()?;
            head =
                store.ignoring_corruption(objects, |objects| objects.ref_target(SNAPSHOT_REF))?;
            if head.is_none() && ref_record.commit.is_some() {
                store.repo.delete_broken_ref(SNAPSHOT_REF)?;
            }
        }
        if !can_reuse_tree && catalog.ref_record.commit.is_some() {
            store.notes.note(StoreNote::SnapshotRefRebuilt { name: SNAPSHOT_REF });
        }
        if !to_remove.is_empty() {
            // Different snapshots have equal lists of keys. After an error, `git gc` does the work.
            _ = store.repo.remove_superseded(&to_remove, KEYS_FILE);
        }
        Ok(())
    }

    /// The edits that turn `base` into the new tree. Without a base, they add every snapshot.
    fn tree_edits(
        &self,
        base: Option<&RefTarget>,
        ids: &[String],
        index: &[u8],
    ) -> Result<Vec<TreeEdit>> {
        let mut edits = vec![TreeEdit::File("index.json", index.to_vec())];
        // An id from a damaged index could name another part of the tree, or all of it.
        let removed = self.remove.iter().filter(|id| is_valid_id(id));
        edits.extend(removed.cloned().map(TreeEdit::RemoveDirectory));
        for id in ids {
            let snapshot = match self.put.get(id) {
                Some(snapshot) => Some(snapshot.clone()),
                None if base.is_none() => self.store.read_copy(id)?,
                None => None,
            };
            if let Some(snapshot) = snapshot {
                edits.push(TreeEdit::Directory(id.clone(), snapshot.into_files()));
            }
        }
        Ok(edits)
    }

    /// If git's lock file for the ref exists, replaces `error` with an error that names that file.
    fn explain_stale_lock(&self, error: Error) -> Error {
        let lock = self.store.repo.common_dir.join(format!("{SNAPSHOT_REF}.lock"));
        if !lock.exists() {
            return error;
        }
        let path = lock.display().to_string();
        Error::new(Kind::Io, format!("cannot update {SNAPSHOT_REF}, because {path} exists"))
            .hint(StoreHint::RemoveStaleLock { path })
    }
}
