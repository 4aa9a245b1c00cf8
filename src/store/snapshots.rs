//! Finds, loads and updates snapshots. Each snapshot has a copy in the state directory, and a tree
//! in the single commit on the snapshot ref (`refs/env/snapshots`).

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::rc::Rc;

use jiff::Timestamp;

use super::snapshot_catalog::{Catalog, ID_PREFIX, SNAPSHOT_REF};
use super::snapshot_copies::StoredSnapshot;
use super::snapshot_ref::PreparedUpdate;
use super::{
    Archive, Manifest, Operation, Overrides, SnapshotKind, State, Store, StoreWriter, record,
};
use crate::crypto::random_id;
use crate::diagnostic::{StoreHint, StoreNote};
use crate::error::{Error, Kind, Result};
use crate::format::Document;
use crate::fs::TreePath;
use crate::git::ObjectReader;
use crate::secret::{Classifier, Redactor, Secrets};

/// Read access to the snapshots that existed when this value was created.
pub struct SnapshotStore<'a> {
    store: &'a Store,
    objects: ObjectReader,
    /// The cache for `blob_id_in_head`.
    head_blob_ids: HashMap<TreePath, Option<String>>,
    catalog: Rc<Catalog>,
    /// The manifests of all work trees' snapshots, oldest first.
    pub manifests: Rc<[Manifest]>,
}

/// Changes to the snapshots that are written as one commit.
#[derive(Default)]
pub struct SnapshotUpdate {
    /// The snapshots to add. If an id already exists, its archive is replaced.
    pub put: Vec<(Manifest, Archive)>,
    /// The ids of the snapshots to remove.
    pub remove: BTreeSet<String>,
    /// Rebuilds the snapshot ref if another program changed it, even without `put` or `remove`.
    pub repairs_ref: bool,
}

impl Store {
    /// Opens the snapshots for reading.
    pub fn snapshots(&self) -> Result<SnapshotStore<'_>> {
        let mut snapshots = self.read_snapshots()?;
        if !snapshots.catalog.only_in_git.is_empty() {
            // An error is ignored, because reading must also work where nothing can be written.
            _ = self.create_missing_copies(&mut snapshots.objects);
        }
        Ok(snapshots)
    }

    /// A snapshot that only git has could be lost, so even a read-only command creates its copy.
    fn create_missing_copies(&self, objects: &mut ObjectReader) -> Result<()> {
        self.create_state_dir()?;
        let _lock = self.lock_shared()?;
        let catalog = self.read_catalog(objects)?;
        self.copy_from_git(&catalog, objects)?;
        Ok(())
    }

    /// Reads the catalog, and tells the user if snapshots are missing from it.
    fn read_snapshots(&self) -> Result<SnapshotStore<'_>> {
        let mut objects = self.repo.object_reader()?;
        let catalog = self.read_catalog(&mut objects)?;
        if !catalog.unreadable.is_empty() && catalog.unreadable != catalog.ref_record.unreadable {
            self.notes.note(StoreNote::SnapshotsUnreadable { name: SNAPSHOT_REF });
            self.notes.hint(StoreHint::CheckRepository);
        } else if catalog.manifests.is_empty()
            && !catalog.is_ref_current
            && !self.audit_entries(ID_PREFIX)?.is_empty()
        {
            self.notes.note(StoreNote::AllSnapshotsLost { name: SNAPSHOT_REF });
            self.notes.hint(self.backups_hint());
        }
        let manifests = Rc::clone(&catalog.manifests);
        Ok(SnapshotStore {
            store: self,
            objects,
            head_blob_ids: HashMap::new(),
            catalog,
            manifests,
        })
    }

    fn encode_snapshot(
        &self,
        manifest: &Manifest,
        archive: &Archive,
        redactor: &Redactor,
    ) -> Result<StoredSnapshot> {
        let documents = archive.state.documents();
        let keys: String = documents.map(|document| key_lines(&document, redactor)).collect();
        Ok(StoredSnapshot {
            manifest: record::encode(manifest)?,
            keys: keys.into_bytes(),
            archive: self.keyring.encrypt(&archive.pack(manifest.timestamp)?)?,
        })
    }
}

impl StoreWriter<'_> {
    /// Removes the snapshot that was taken after the change `change_id`. A change can still fail
    /// after that snapshot is taken, and a restore must not bring the failed change back.
    pub(super) fn remove_snapshot_of_change(&self, change_id: &str) -> Result<()> {
        self.update_snapshots(|snapshots| {
            let mut update = SnapshotUpdate::default();
            for manifest in snapshots.manifests.iter() {
                if manifest.change.as_deref() == Some(change_id) {
                    update.remove.insert(manifest.id.clone());
                }
            }
            Ok((update, ()))
        })
    }

    /// Calls `build_update` with the current snapshots, and writes the update that it returns. The
    /// shared lock is held for both steps. The `T` from `build_update` is passed on to the caller.
    pub fn update_snapshots<T>(
        &self,
        build_update: impl FnOnce(&mut SnapshotStore) -> Result<(SnapshotUpdate, T)>,
    ) -> Result<T> {
        self.create_state_dir()?;
        let _lock = self.lock_shared()?;
        let mut snapshots = self.read_snapshots()?;
        let (update, result) = build_update(&mut snapshots)?;
        let needs_repair = update.repairs_ref && !snapshots.catalog.is_ref_current;
        if update.put.is_empty() && update.remove.is_empty() && !needs_repair {
            return Ok(result);
        }

        let mut manifests: Vec<_> = snapshots.manifests.iter().collect();
        manifests.retain(|manifest| !update.remove.contains(&manifest.id));
        let kept_ids: HashSet<_> = manifests.iter().map(|manifest| manifest.id.as_str()).collect();
        let redactor =
            Redactor::new(Classifier::default(), &Secrets::default(), &*self.past_secrets()?);
        let mut put = BTreeMap::new();
        for (manifest, archive) in &update.put {
            put.insert(manifest.id.clone(), self.encode_snapshot(manifest, archive, &redactor)?);
            if !kept_ids.contains(manifest.id.as_str()) {
                manifests.push(manifest);
            }
        }
        let catalog = &snapshots.catalog;
        PreparedUpdate { store: self, catalog, manifests, put, remove: &update.remove }
            .write(&mut snapshots.objects)?;
        Ok(result)
    }
}

impl SnapshotStore<'_> {
    /// The manifests of this work tree's snapshots, newest first.
    pub fn in_this_worktree(&self) -> impl Iterator<Item = &Manifest> {
        self.manifests.iter().rev().filter(|manifest| manifest.worktree == self.store.worktree_id())
    }

    /// Finds a snapshot by its id, by its name, or by a unique abbreviation of its id. If several
    /// snapshots have the name, it prefers this work tree, and then the newest snapshot.
    pub fn find(&self, query: &str) -> Result<Manifest> {
        if let Some(found) = self.manifests.iter().find(|manifest| manifest.id == query) {
            return Ok(found.clone());
        }
        let mut by_preference = self.in_this_worktree().chain(self.manifests.iter().rev());
        if let Some(found) = by_preference.find(|manifest| manifest.name.as_deref() == Some(query))
        {
            return Ok(found.clone());
        }
        let all = self.manifests.iter();
        let matches: Vec<_> = all.filter(|manifest| is_abbreviation(query, &manifest.id)).collect();
        match matches[..] {
            [only] => Ok(only.clone()),
            [] => {
                let all = self.manifests.iter();
                let names = all.flat_map(|manifest| manifest.name.iter().chain([&manifest.id]));
                Err(Error::new(Kind::UnknownSnapshot, format!("there is no snapshot {query}"))
                    .hint(StoreHint::ListSnapshots)
                    .suggest(query, names.map(String::as_str)))
            }
            _ => {
                let message = format!("{query} matches the ids of {} snapshots", matches.len());
                let ids = matches.iter().map(|manifest| manifest.id.clone()).collect();
                let hint = StoreHint::MatchingSnapshots { ids };
                Err(Error::new(Kind::UnknownSnapshot, message).hint(hint))
            }
        }
    }

    /// The id of the file's blob in HEAD, or `None` if the file is not committed.
    pub fn blob_id_in_head(&mut self, path: &TreePath) -> Result<Option<String>> {
        if let Some(cached) = self.head_blob_ids.get(path) {
            return Ok(cached.clone());
        }
        let id = self.objects.find(&format!("HEAD:{path}"))?.map(|blob| blob.id);
        self.head_blob_ids.insert(path.clone(), id.clone());
        Ok(id)
    }

    /// Builds the content of a snapshot of `state`. `services` has each running service's variables.
    pub fn build_archive(
        &mut self,
        state: &State,
        services: BTreeMap<String, Overrides>,
    ) -> Result<Archive> {
        let mut committed = BTreeMap::new();
        let mut links = BTreeMap::new();
        for path in state.files.keys() {
            committed.extend(self.blob_id_in_head(path)?.map(|id| (path.clone(), id)));
            links.extend(self.store.link_target(path).map(|target| (path.clone(), target)));
        }
        let skipped = state.unreadable.keys().cloned().collect();
        Ok(Archive {
            state: state.clone(),
            committed,
            skipped,
            links,
            lacks_overrides: false,
            services,
        })
    }

    /// Loads a snapshot's contents from its copy, or from git if the copy is missing or damaged.
    pub fn load(&mut self, manifest: &Manifest) -> Result<Archive> {
        let description = format!("snapshot {}", manifest.id);
        let plaintext = self.decrypt_archive(&manifest.id, &description)?;
        let mut archive = Archive::unpack(&plaintext, &description)?;
        archive.state.keyring = Some(self.store.keyring.clone());
        if archive.lacks_overrides && manifest.worktree == self.store.worktree_id() {
            // With the current overrides in their place, a restore or a diff leaves them alone.
            archive.state.overrides = self.store.overrides()?;
        }
        Ok(archive)
    }

    fn decrypt_archive(&mut self, id: &str, description: &str) -> Result<Vec<u8>> {
        let store = self.store;
        let copy_error = match store.read_copy(id)? {
            Some(copy) => match store.decrypt(&copy.archive, description) {
                Err(error) if error.kind == Kind::Damaged => error,
                result => return result,
            },
            None => Error::new(Kind::Damaged, format!("{description} is missing"))
                .hint(store.backups_hint()),
        };
        let tree_on_ref = self.catalog.head.as_ref().map(|head| format!("{}:{id}", head.commit));
        if let Some(tree) = self.catalog.only_in_git.get(id).or(tree_on_ref.as_ref())
            && let Some(stored) = store.read_from_git(&mut self.objects, tree)?
        {
            return store.decrypt(&stored.archive, description);
        }
        Err(copy_error)
    }

    /// Creates the manifest for a new snapshot of this work tree. Its id differs from the ids of
    /// all stored snapshots, and of the snapshots that `pending` will add.
    pub fn new_manifest(
        &self,
        archive: &Archive,
        kind: SnapshotKind,
        operation: Operation,
        pending: &SnapshotUpdate,
    ) -> Result<Manifest> {
        let timestamp = Timestamp::now();
        let is_taken = |id: &str| {
            self.manifests.iter().any(|manifest| manifest.id == id)
                || pending.put.iter().any(|(manifest, _)| manifest.id == id)
        };
        let id = loop {
            let id =
                format!("{ID_PREFIX}{}-{}", timestamp.strftime("%Y%m%d-%H%M%S"), random_id::<2>()?);
            if !is_taken(&id) {
                break id;
            }
        };
        Ok(Manifest {
            id,
            name: None,
            timestamp,
            worktree: self.store.worktree_id().into(),
            kind,
            operation,
            previous: None,
            change: None,
            service_files: None,
            files: archive.state.files.keys().cloned().collect(),
        })
    }
}

/// Whether `query` is the start of `id` (with or without `ID_PREFIX`), or its random last part.
fn is_abbreviation(query: &str, id: &str) -> bool {
    let without_prefix = id.strip_prefix(ID_PREFIX).unwrap_or(id);
    !query.is_empty()
        && (id.starts_with(query)
            || without_prefix.starts_with(query)
            || without_prefix.rsplit('-').next() == Some(query))
}

/// The lines of the unencrypted `keys.txt` for one file. For a nested file, only the top-level keys
/// are listed, because deeper keys are often data, such as user names.
fn key_lines(document: &Document, redactor: &Redactor) -> String {
    let format = document.format();
    let mut keys: Vec<_> =
        document.entries.iter().map(|entry| format.top_level_key(&entry.key)).collect();
    // Equal keys are usually neighbours, so the first `dedup` leaves much less to sort.
    keys.dedup();
    keys.sort_unstable();
    keys.dedup();
    keys.retain(|key| redactor.ranges_in_key(key, format.is_standalone_config()).is_empty());
    keys.into_iter().flat_map(|key| [document.path.as_str(), "\t", key, "\n"]).collect()
}
