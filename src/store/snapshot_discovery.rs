//! Builds the catalog of snapshots from the copies in the state directory and from the snapshot
//! ref (`refs/env/snapshots`).
//!
//! Usually the ref is where git env left it, and its index lists every snapshot. Otherwise every
//! copy and every tree on the ref is read, and the next update rebuilds the ref.

use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use super::snapshot_catalog::{Catalog, RefRecord, SNAPSHOT_REF, is_valid_id};
use super::snapshot_copies::{ARCHIVE_FILE, KEYS_FILE, MANIFEST_FILE, StoredSnapshot};
use super::{Manifest, Store, manifest, record};
use crate::error::{Kind, Result};
use crate::git::{ObjectReader, RefTarget};

impl Store {
    /// The current catalog. The cached catalog is reused if the ref and the copies are unchanged.
    pub(super) fn read_catalog(&self, objects: &mut ObjectReader) -> Result<Rc<Catalog>> {
        let head = self.ignoring_corruption(objects, |objects| objects.ref_target(SNAPSHOT_REF))?;
        let ref_record = self.read_ref_record()?;
        let copies = self.copy_ids()?;
        let is_up_to_date = |cached: &Rc<Catalog>| {
            cached.damaged_copies.is_empty()
                && cached.head == head
                && cached.ref_record == ref_record
                && cached.copies == copies
        };
        let catalog = match self.cached_catalog.take().filter(is_up_to_date) {
            Some(cached) => cached,
            None => Rc::new(self.build_catalog(objects, head, ref_record, copies)?),
        };
        self.cached_catalog.set(Some(Rc::clone(&catalog)));
        Ok(catalog)
    }

    fn build_catalog(
        &self,
        objects: &mut ObjectReader,
        head: Option<RefTarget>,
        ref_record: RefRecord,
        copies: BTreeSet<String>,
    ) -> Result<Catalog> {
        let commit = match &head {
            Some(head) => Some(head.commit.clone()),
            None => self.repo.ref_value(SNAPSHOT_REF)?,
        };
        let index = match &commit {
            Some(commit) => self.read_index(objects, commit)?,
            None => None,
        };
        let matches_ref_record = commit == ref_record.commit
            && copies.len() == ref_record.ids.len()
            && ref_record.ids.iter().all(|id| copies.contains(id));
        let mut catalog = Catalog { head, ref_record, copies, ..Catalog::default() };
        for name in catalog.ref_record.unreadable.clone() {
            self.add_snapshots_only_in_git(objects, &name, &mut catalog)?;
        }
        catalog.is_ref_current =
            matches_ref_record && index.is_some() && catalog.only_in_git.is_empty();
        let index = index.unwrap_or_default();
        if catalog.is_ref_current {
            catalog.manifests = index.into();
            return Ok(catalog);
        }

        let mut manifests = self.read_manifests_of_copies(&mut catalog)?;
        if let Some(commit) = commit
            && (!matches_ref_record || !catalog.damaged_copies.is_empty())
        {
            self.add_snapshots_only_in_git(objects, &commit, &mut catalog)?;
        }
        manifests.extend(self.read_manifests_only_in_git(objects, &catalog, &index)?);
        // A recorded order is more reliable than timestamps, because the clock can be set back.
        manifests.sort_by_key(|manifest| manifest.timestamp);
        apply_order(&mut manifests, index.iter().map(|manifest| &manifest.id));
        apply_order(&mut manifests, catalog.ref_record.ids.iter());
        catalog.manifests = manifests.into();
        Ok(catalog)
    }

    /// Reads the manifest of each snapshot copy.
    /// Moves each damaged copy from `catalog.copies` to `catalog.damaged_copies`.
    fn read_manifests_of_copies(&self, catalog: &mut Catalog) -> Result<Vec<Manifest>> {
        let mut manifests = Vec::new();
        for id in catalog.copies.clone() {
            match self.read_copy(&id)? {
                Some(copy) => manifests.extend(parse_manifest(&id, &copy.manifest)),
                None => {
                    catalog.copies.remove(&id);
                    catalog.damaged_copies.insert(id);
                }
            }
        }
        Ok(manifests)
    }

    /// Takes each manifest from `index` if it is there, and otherwise from the snapshot's tree.
    fn read_manifests_only_in_git(
        &self,
        objects: &mut ObjectReader,
        catalog: &Catalog,
        index: &[Manifest],
    ) -> Result<Vec<Manifest>> {
        let index_by_id = manifests_by_id(index);
        let mut manifests = Vec::new();
        for (id, tree) in &catalog.only_in_git {
            if let Some(&manifest) = index_by_id.get(id) {
                manifests.push(manifest.clone());
            } else if let Some(bytes) =
                self.read_blob(objects, &format!("{tree}/{MANIFEST_FILE}"))?
            {
                manifests.extend(parse_manifest(id, &bytes));
            }
        }
        Ok(manifests)
    }

    /// Returns `None` if the index is missing or damaged.
    fn read_index(
        &self,
        objects: &mut ObjectReader,
        commit: &str,
    ) -> Result<Option<Vec<Manifest>>> {
        let Some(bytes) = self.read_blob(objects, &format!("{commit}:index.json"))? else {
            return Ok(None);
        };
        match manifest::decode_index(&bytes, SNAPSHOT_REF) {
            Err(error) if error.kind == Kind::NewerFormat => Err(error),
            index => Ok(index.ok()),
        }
    }

    /// Adds the snapshots that have no copy to `catalog.only_in_git`, or to `catalog.unreadable` if
    /// git cannot read them. `name` is a whole `COMMIT`, or `COMMIT:ID` for one snapshot.
    fn add_snapshots_only_in_git(
        &self,
        objects: &mut ObjectReader,
        name: &str,
        catalog: &mut Catalog,
    ) -> Result<()> {
        let (commit, ids) = match name.split_once(':') {
            Some((commit, id)) => (commit, Some(vec![id.to_owned()])),
            None => (
                name,
                self.ignoring_corruption(objects, |objects| objects.top_level_directories(name))?,
            ),
        };
        let Some(ids) = ids else {
            catalog.unreadable.insert(name.to_owned());
            return Ok(());
        };
        for id in ids.into_iter().filter(|id| is_valid_id(id) && !catalog.copies.contains(id)) {
            let tree = format!("{commit}:{id}");
            let archive = format!("{tree}/{ARCHIVE_FILE}");
            if self.ignoring_corruption(objects, |objects| objects.find(&archive))?.is_some() {
                catalog.only_in_git.insert(id, tree);
            } else {
                catalog.unreadable.insert(tree);
            }
        }
        Ok(())
    }

    /// Creates a copy of each snapshot that only git has. Returns the commits and trees that git
    /// could not read. The caller must hold the shared lock.
    pub(super) fn copy_from_git(
        &self,
        catalog: &Catalog,
        objects: &mut ObjectReader,
    ) -> Result<BTreeSet<String>> {
        catalog.damaged_copies.iter().try_for_each(|id| self.rename_damaged_copy(id))?;
        let manifests = manifests_by_id(&catalog.manifests);
        let mut unreadable = catalog.unreadable.clone();
        for (id, tree) in &catalog.only_in_git {
            let Some(mut snapshot) = self.read_from_git(objects, tree)? else {
                unreadable.insert(tree.clone());
                continue;
            };
            // If the tree's manifest is damaged, use the manifest from the index.
            if let Some(manifest) = manifests.get(id)
                && parse_manifest(id, &snapshot.manifest).is_none()
            {
                snapshot.manifest = record::encode(manifest)?;
            }
            self.write_copy(id, &snapshot)?;
        }
        Ok(unreadable)
    }

    /// Reads the snapshot in `tree` (`COMMIT:ID`). Returns `None` if git cannot read its archive.
    pub(super) fn read_from_git(
        &self,
        objects: &mut ObjectReader,
        tree: &str,
    ) -> Result<Option<StoredSnapshot>> {
        let mut read = |name| self.read_blob(objects, &format!("{tree}/{name}"));
        let Some(archive) = read(ARCHIVE_FILE)? else { return Ok(None) };
        let manifest = read(MANIFEST_FILE)?.unwrap_or_default();
        let keys = read(KEYS_FILE)?.unwrap_or_default();
        Ok(Some(StoredSnapshot { manifest, keys, archive }))
    }

    fn read_blob(&self, objects: &mut ObjectReader, name: &str) -> Result<Option<Vec<u8>>> {
        let blob = self.ignoring_corruption(objects, |objects| objects.read(name))?;
        Ok(blob.map(|blob| blob.bytes))
    }

    /// Runs `query`, and treats a corrupt object as a missing object. Git exits when it reads a
    /// corrupt object, so `objects` is opened again after an error.
    pub(super) fn ignoring_corruption<T>(
        &self,
        objects: &mut ObjectReader,
        query: impl FnOnce(&mut ObjectReader) -> Result<Option<T>>,
    ) -> Result<Option<T>> {
        if let Ok(found) = query(objects) {
            return Ok(found);
        }
        *objects = self.repo.object_reader()?;
        Ok(None)
    }
}

/// Returns `None` if this release cannot parse the manifest, or if it has another id. The snapshot
/// is then not listed, but it is still kept.
fn parse_manifest(id: &str, bytes: &[u8]) -> Option<Manifest> {
    record::decode::<Manifest>(bytes, id).ok().filter(|manifest| manifest.id == id)
}

fn manifests_by_id(manifests: &[Manifest]) -> HashMap<&String, &Manifest> {
    manifests.iter().map(|manifest| (&manifest.id, manifest)).collect()
}

/// Sorts the manifests that are in `ordered_ids` into that order. The others keep their positions.
fn apply_order<'a>(manifests: &mut [Manifest], ordered_ids: impl Iterator<Item = &'a String>) {
    let rank: HashMap<_, _> = ordered_ids.zip(0_usize..).collect();
    let positions: Vec<_> =
        (0..manifests.len()).filter(|&index| rank.contains_key(&manifests[index].id)).collect();
    let mut sorted: Vec<_> = positions.iter().map(|&index| manifests[index].clone()).collect();
    sorted.sort_by_key(|manifest| rank[&manifest.id]);
    for (index, manifest) in positions.into_iter().zip(sorted) {
        manifests[index] = manifest;
    }
}
