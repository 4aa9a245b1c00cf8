//! Snapshots. Each has a copy in the state folder, and a folder in one parentless commit on a hidden ref.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::rc::Rc;

use jiff::Timestamp;

use super::snapshot_catalog::{Catalog, ID_PREFIX, REF};
use super::snapshot_copies::StoredSnapshot;
use super::snapshot_ref::Publication;
use super::{Archive, Manifest, Operation, SnapshotKind, Store, record};
use crate::crypto::random_id;
use crate::error::{Error, Kind, Result};
use crate::format::Document;
use crate::fs::TreePath;
use crate::git::Objects;
use crate::notes::listed;
use crate::secret::Classifier;

/// The snapshots as they stood when this was opened.
pub struct Shelf<'a> {
    store: &'a Store,
    objects: Objects,
    committed: HashMap<TreePath, Option<String>>,
    catalog: Rc<Catalog>,
    /// Of all work trees, oldest first.
    pub manifests: Rc<[Manifest]>,
}

/// One commit's worth of changes. Putting an id that exists replaces its archive.
#[derive(Default)]
pub struct Update {
    pub put: Vec<(Manifest, Archive)>,
    pub remove: BTreeSet<String>,
    /// Builds the ref anew if something else has changed it, even when there is nothing to put or remove.
    pub repairs_ref: bool,
}

impl Store {
    /// Starts the gits that the next update needs, while the caller waits for the disk.
    pub fn expect_update(&self) -> Result<()> {
        self.gits.set(Some((self.repo.objects()?, self.repo.writer(REF)?)));
        Ok(())
    }

    pub fn shelf(&self) -> Result<Shelf<'_>> {
        let mut shelf = self.shelf_in(self.repo.objects()?)?;
        if !shelf.catalog.only_in_git.is_empty() {
            // Looking goes on where nothing can be written.
            _ = self.copy_uncopied(&mut shelf.objects);
        }
        Ok(shelf)
    }

    /// Snapshots that only git has are at risk until they have a copy, so this does not wait for a change.
    fn copy_uncopied(&self, objects: &mut Objects) -> Result<()> {
        self.make_state_folder()?;
        let _lock = self.lock_shared()?;
        let catalog = self.read_catalog(objects)?;
        self.copy_from_git(&catalog, objects).map(drop)
    }

    fn shelf_in(&self, mut objects: Objects) -> Result<Shelf<'_>> {
        let catalog = self.read_catalog(&mut objects)?;
        if !catalog.unread.is_empty() && catalog.unread != catalog.published.unread {
            self.notes.note(format!(
                "git cannot read some of the snapshots on {REF}; they are left out until it can"
            ));
            self.notes.hint("check the repository with `git fsck`");
        } else if catalog.manifests.is_empty()
            && !catalog.is_ref_current
            && !self.audit_entries(ID_PREFIX)?.is_empty()
        {
            self.notes.note(format!("{REF} and the copies of its snapshots are both gone"));
            self.notes.hint(self.backups_hint());
        }
        let manifests = Rc::clone(&catalog.manifests);
        Ok(Shelf { store: self, objects, committed: HashMap::new(), catalog, manifests })
    }

    /// A change can fail after its snapshot is taken, and a restore must not bring it back.
    pub(super) fn drop_snapshot_after(&self, change: &str) -> Result<()> {
        self.update_snapshots(|shelf| {
            let taken = shelf
                .manifests
                .iter()
                .filter(|manifest| manifest.change.as_deref() == Some(change));
            Ok((
                Update {
                    remove: taken.map(|manifest| manifest.id.clone()).collect(),
                    ..Update::default()
                },
                (),
            ))
        })
    }

    /// Stores what `plan` makes of the current snapshots.
    pub fn update_snapshots<T>(
        &self,
        plan: impl FnOnce(&mut Shelf) -> Result<(Update, T)>,
    ) -> Result<T> {
        self.make_state_folder()?;
        let _lock = self.lock_shared()?;
        let (objects, writer) = self.gits.take().unzip();
        let mut shelf = self.shelf_in(objects.map_or_else(|| self.repo.objects(), Ok)?)?;
        let (update, result) = plan(&mut shelf)?;
        let needs_repair = update.repairs_ref && !shelf.catalog.is_ref_current;
        if update.put.is_empty() && update.remove.is_empty() && !needs_repair {
            return Ok(result);
        }

        let mut manifests: Vec<_> =
            shelf.manifests.iter().filter(|it| !update.remove.contains(&it.id)).collect();
        let known: HashSet<_> = manifests.iter().map(|manifest| manifest.id.as_str()).collect();
        let mut put = BTreeMap::new();
        for (manifest, archive) in &update.put {
            put.insert(manifest.id.clone(), self.to_stored(manifest, archive)?);
            if !known.contains(manifest.id.as_str()) {
                manifests.push(manifest);
            }
        }
        let (catalog, remove) = (&shelf.catalog, &update.remove);
        Publication { store: self, catalog, manifests, put, remove }
            .run(&mut shelf.objects, writer)?;
        Ok(result)
    }

    fn to_stored(&self, manifest: &Manifest, archive: &Archive) -> Result<StoredSnapshot> {
        let keys: String = archive.state.documents().map(|document| key_lines(&document)).collect();
        Ok(StoredSnapshot {
            manifest: record::encode(manifest)?,
            keys: keys.into_bytes(),
            archive: self.keyring.seal(&archive.pack(manifest.timestamp)?)?,
        })
    }
}

impl Shelf<'_> {
    /// This work tree's, newest first.
    pub fn own(&self) -> impl Iterator<Item = &Manifest> {
        self.manifests.iter().rev().filter(|manifest| manifest.worktree == self.store.worktree_id())
    }

    /// By id, by name (the newest, and this work tree's first), or by a unique start or end of an id.
    pub fn find(&self, wanted: &str) -> Result<Manifest> {
        let mut by_preference = self.own().chain(self.manifests.iter().rev());
        let exact = self.manifests.iter().find(|manifest| manifest.id == wanted);
        if let Some(found) =
            exact.or_else(|| by_preference.find(|m| m.name.as_deref() == Some(wanted)))
        {
            return Ok(found.clone());
        }
        let fits = |manifest: &&Manifest| {
            let short = manifest.id.strip_prefix(ID_PREFIX).unwrap_or(&manifest.id);
            !wanted.is_empty()
                && (manifest.id.starts_with(wanted)
                    || short.starts_with(wanted)
                    || short.rsplit('-').next() == Some(wanted))
        };
        let unknown = |message| Error::new(Kind::UnknownSnapshot, message);
        match self.manifests.iter().filter(fits).collect::<Vec<_>>()[..] {
            [only] => Ok(only.clone()),
            [] => {
                let names = self.manifests.iter().flat_map(|m| m.name.iter().chain([&m.id]));
                Err(unknown(format!("there is no snapshot {wanted}"))
                    .hint("`git env snapshot list` shows them")
                    .suggest(wanted, names.map(String::as_str)))
            }
            ref several => {
                Err(unknown(format!("{wanted} is the start of {} snapshots", several.len())).hint(
                    format!("choose from {}", listed(several.iter().map(|manifest| &manifest.id))),
                ))
            }
        }
    }

    /// The id of the file's blob in HEAD.
    pub fn committed(&mut self, path: &TreePath) -> Result<Option<String>> {
        if let Some(known) = self.committed.get(path) {
            return Ok(known.clone());
        }
        let id = self.objects.find(&format!("HEAD:{path}"))?.map(|blob| blob.id);
        self.committed.insert(path.clone(), id.clone());
        Ok(id)
    }

    /// From the copy, or from the ref if the copy is missing or damaged.
    pub fn load(&mut self, manifest: &Manifest) -> Result<Archive> {
        let (store, id) = (self.store, &manifest.id);
        let what = format!("snapshot {id}");
        let mut clear = store.read_copy(id)?.map(|copy| store.decrypt(&copy.archive, &what));
        if clear
            .as_ref()
            .is_none_or(|clear| clear.as_ref().is_err_and(|it| it.kind == Kind::Damaged))
        {
            let on_ref = self.catalog.head.as_ref().map(|head| format!("{}:{id}", head.commit));
            if let Some(folder) = self.catalog.only_in_git.get(id).or(on_ref.as_ref())
                && let Some(stored) = store.read_from_git(&mut self.objects, folder)?
            {
                clear = Some(store.decrypt(&stored.archive, &what));
            }
        }
        let missing =
            || Error::new(Kind::Damaged, format!("{what} is missing")).hint(store.backups_hint());
        let mut archive = Archive::unpack(&clear.ok_or_else(missing)??, &what)?;
        archive.state.keyring = Some(self.store.keyring.clone());
        Ok(archive)
    }

    /// The manifest of a new snapshot of this work tree, with an id that `others` does not have.
    pub fn describe(
        &self,
        archive: &Archive,
        kind: SnapshotKind,
        operation: Operation,
        others: &Update,
    ) -> Result<Manifest> {
        let timestamp = Timestamp::now();
        let taken = || self.manifests.iter().chain(others.put.iter().map(|(manifest, _)| manifest));
        let id = loop {
            let id =
                format!("{ID_PREFIX}{}-{}", timestamp.strftime("%Y%m%d-%H%M%S"), random_id::<2>()?);
            if taken().all(|manifest| manifest.id != id) {
                break id;
            }
        };
        let (worktree, files) =
            (self.store.worktree_id().into(), archive.state.files.keys().cloned().collect());
        Ok(Manifest {
            id,
            name: None,
            timestamp,
            worktree,
            kind,
            operation,
            previous: None,
            change: None,
            only: None,
            files,
        })
    }
}

/// Of a nested file only the top level is named: further down, keys are often data, such as users.
fn key_lines(document: &Document) -> String {
    let top = |key: &'_ str| {
        if document.is_nested() { crate::format::top_of(key).len() } else { key.len() }
    };
    let mut keys: Vec<_> =
        document.entries.iter().map(|entry| &entry.key[..top(&entry.key)]).collect();
    keys.dedup();
    keys.sort_unstable();
    keys.dedup();
    keys.retain(|key| !document.is_nested() || Classifier::default().parts_of_key(key).is_empty());
    keys.into_iter().flat_map(|key| [document.path.as_str(), "\t", key, "\n"]).collect()
}
