//! Snapshots: one parentless commit on a hidden ref, with a folder for each.

use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use jiff::Timestamp;

use super::{Archive, Manifest, Operation, SnapshotKind, Store, manifest, record};
use crate::crypto::random_id;
use crate::error::{Error, Kind, Result};
use crate::format::Document;
use crate::fs::TreePath;
use crate::git::{Head, Objects, TreeEdit, Writer};
use crate::notes::listed;
use crate::secret::Classifier;

const REF: &str = "refs/env/snapshots";
const ID_PREFIX: &str = "env-snap-";

/// The snapshots as they stood when this was opened.
pub struct Shelf<'a> {
    store: &'a Store,
    objects: Objects,
    committed: HashMap<TreePath, Option<String>>,
    head: Option<Head>,
    /// Of all work trees, oldest first.
    pub manifests: Rc<[Manifest]>,
}

/// One commit's worth of changes. Putting an id that exists replaces its archive.
#[derive(Default)]
pub struct Update {
    pub put: Vec<(Manifest, Archive)>,
    pub remove: BTreeSet<String>,
}

impl Store {
    /// Starts the gits that the next update needs, while the caller waits for the disk.
    pub fn expect_update(&self) -> Result<()> {
        self.gits.set(Some((self.repo.objects()?, self.repo.writer()?)));
        Ok(())
    }

    pub fn shelf(&self) -> Result<Shelf<'_>> {
        self.shelf_in(self.repo.objects()?)
    }

    fn shelf_in(&self, mut objects: Objects) -> Result<Shelf<'_>> {
        let head = objects.head(REF)?;
        let manifests = match self.index.take().filter(|(read, _)| head.as_ref() == Some(read)) {
            Some((_, manifests)) => manifests,
            None => self.read_index(&mut objects, head.as_ref())?.into(),
        };
        self.index.set(head.clone().map(|head| (head, Rc::clone(&manifests))));
        Ok(Shelf { store: self, objects, committed: HashMap::new(), head, manifests })
    }

    fn read_index(&self, objects: &mut Objects, head: Option<&Head>) -> Result<Vec<Manifest>> {
        let index = match head {
            Some(head) => objects.read(&format!("{}:index.json", head.tree))?,
            None => None,
        };
        let index = index.map(|index| manifest::read_index(&index.bytes, REF));
        Ok(match index {
            Some(Err(error)) if error.kind == Kind::NewerFormat => return Err(error),
            Some(Ok(manifests)) => manifests,
            Some(Err(_)) | None => {
                if head.is_some() || !self.audit_entries(ID_PREFIX)?.is_empty() {
                    self.notes.note(format!(
                        "{REF} was deleted or is broken, so earlier snapshots are gone"
                    ));
                    self.notes.hint(self.backups_hint());
                }
                Vec::new()
            }
        })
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

    /// Commits what `plan` makes of the current snapshots. It runs again if the ref moves meanwhile.
    pub fn update_snapshots<T>(
        &self,
        mut plan: impl FnMut(&mut Shelf) -> Result<(Update, T)>,
    ) -> Result<T> {
        let _lock = self.lock_shared()?;
        let mut retries = 0..3;
        loop {
            let (objects, writer) = self.gits.take().unzip();
            let mut shelf = self.shelf_in(objects.map_or_else(|| self.repo.objects(), Ok)?)?;
            let (update, result) = plan(&mut shelf)?;
            if update.put.is_empty() && update.remove.is_empty() {
                return Ok(result);
            }
            let mut writer = writer.map_or_else(|| self.repo.writer(), Ok)?;
            let commit = shelf.commit(update, &mut writer)?;
            let old = shelf.head.as_ref().map(|head| head.commit.as_str());
            match writer.update_ref(REF, &commit, old) {
                Ok(()) => return Ok(result),
                Err(error) if retries.next().is_none() => return Err(error),
                Err(_) if old.is_none() && self.repo.objects()?.head(REF)?.is_none() => {
                    self.repo.delete_broken_ref(REF)?;
                }
                Err(_) => {}
            }
        }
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

    pub fn load(&mut self, manifest: &Manifest) -> Result<Archive> {
        let what = format!("snapshot {}", manifest.id);
        let tree = self.head.as_ref().map_or("", |head| &head.tree);
        let sealed = self
            .objects
            .read(&format!("{tree}:{}/files.tar.age", manifest.id))?
            .ok_or_else(|| {
                Error::new(Kind::Damaged, format!("{what} is missing from the repository"))
                    .hint(self.store.backups_hint())
            })?;
        let mut archive = Archive::unpack(&self.store.decrypt(&sealed.bytes, &what)?, &what)?;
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

    fn commit(&mut self, update: Update, writer: &mut Writer) -> Result<String> {
        let kept = self.manifests.iter().filter(|manifest| !update.remove.contains(&manifest.id));
        let mut snapshots: Vec<_> = kept.collect();
        let mut edits: Vec<_> = update.remove.into_iter().map(TreeEdit::RemoveFolder).collect();
        for (manifest, archive) in &update.put {
            let keys: String =
                archive.state.documents().map(|document| key_lines(&document)).collect();
            let sealed = self.store.keyring.seal(&archive.pack(manifest.timestamp)?)?;
            let files = vec![
                ("manifest.json", record::encode(manifest)?),
                ("keys.txt", keys.into_bytes()),
                ("files.tar.age", sealed),
            ];
            edits.push(TreeEdit::Folder(manifest.id.clone(), files));
            if snapshots.iter().all(|known| known.id != manifest.id) {
                snapshots.push(manifest);
            }
        }
        edits.push(TreeEdit::File("index.json", manifest::write_index(&snapshots)?));
        // With no snapshots to keep, a broken tree is not built on.
        let base = self.head.as_ref().filter(|_| !self.manifests.is_empty());
        self.store.repo.commit_tree((writer, &mut self.objects), base, edits, "git env snapshots")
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
