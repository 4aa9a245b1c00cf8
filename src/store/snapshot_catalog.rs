//! Which snapshots exist, from the copies in the state folder and from whatever the ref still holds.
//!
//! Usually the ref is where git env left it, and its index says it all. Otherwise every copy and every
//! folder on the ref is read, and the next update builds the ref anew.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;

use super::snapshot_copies::{ARCHIVE, KEYS, MANIFEST, Published, StoredSnapshot};
use super::{Manifest, Store, manifest, record};
use crate::error::{Kind, Result};
use crate::git::{Head, Objects};

pub const REF: &str = "refs/env/snapshots";
pub const ID_PREFIX: &str = "env-snap-";

#[derive(Default)]
pub struct Catalog {
    pub head: Option<Head>,
    pub published: Published,
    /// Whether the ref holds exactly the copies, so that an update can build on it.
    pub is_ref_current: bool,
    /// Oldest first.
    pub manifests: Rc<[Manifest]>,
    /// The snapshots that have a copy, those whose manifest cannot be understood included.
    pub copies: BTreeSet<String>,
    pub damaged_copies: BTreeSet<String>,
    /// The snapshots that only git has, each with its folder as `COMMIT:ID`.
    pub only_in_git: BTreeMap<String, String>,
    /// As in `Published`, as of now.
    pub unread: BTreeSet<String>,
}

impl Store {
    pub(super) fn read_catalog(&self, objects: &mut Objects) -> Result<Rc<Catalog>> {
        let head = self.despite_damage(objects, |objects| objects.head(REF))?;
        let (published, copies) = (self.published()?, self.copy_ids()?);
        let is_same = |known: &Rc<Catalog>| {
            known.damaged_copies.is_empty()
                && known.head == head
                && known.published == published
                && known.copies == copies
        };
        let catalog = match self.catalog.take().filter(is_same) {
            Some(known) => known,
            None => Rc::new(self.build_catalog(objects, head, published, copies)?),
        };
        self.catalog.set(Some(Rc::clone(&catalog)));
        Ok(catalog)
    }

    fn build_catalog(
        &self,
        objects: &mut Objects,
        head: Option<Head>,
        published: Published,
        copies: BTreeSet<String>,
    ) -> Result<Catalog> {
        let commit = match &head {
            Some(head) => Some(head.commit.clone()),
            None => self.repo.ref_value(REF)?,
        };
        let index = match &commit {
            Some(commit) => self.read_index(objects, commit)?,
            None => None,
        };
        let is_as_published = commit == published.commit
            && copies.len() == published.ids.len()
            && published.ids.iter().all(|id| copies.contains(id));
        let mut catalog = Catalog { head, published, copies, ..Catalog::default() };
        for name in catalog.published.unread.clone() {
            self.find_in_git(objects, &name, &mut catalog)?;
        }
        catalog.is_ref_current =
            is_as_published && index.is_some() && catalog.only_in_git.is_empty();
        if catalog.is_ref_current {
            catalog.manifests = index.unwrap_or_default().into();
            return Ok(catalog);
        }

        let mut manifests = Vec::new();
        for id in catalog.copies.clone() {
            match self.read_copy(&id)? {
                Some(copy) => manifests.extend(understood(&id, &copy.manifest)),
                None => {
                    catalog.copies.remove(&id);
                    catalog.damaged_copies.insert(id);
                }
            }
        }
        if let Some(commit) = commit
            && (!is_as_published || !catalog.damaged_copies.is_empty())
        {
            self.find_in_git(objects, &commit, &mut catalog)?;
        }
        let index = index.unwrap_or_default();
        let indexed: HashMap<_, _> =
            index.iter().map(|manifest| (&manifest.id, manifest)).collect();
        for (id, folder) in &catalog.only_in_git {
            match indexed.get(id) {
                Some(manifest) => manifests.push((*manifest).clone()),
                None => {
                    let bytes = self.read_object(objects, &format!("{folder}/{MANIFEST}"))?;
                    manifests.extend(bytes.and_then(|bytes| understood(id, &bytes)));
                }
            }
        }
        manifests.sort_by_key(|manifest| manifest.timestamp);
        put_in_order(&mut manifests, index.iter().map(|manifest| &manifest.id));
        put_in_order(&mut manifests, catalog.published.ids.iter());
        catalog.manifests = manifests.into();
        Ok(catalog)
    }

    /// `None` if the index is missing or damaged.
    fn read_index(&self, objects: &mut Objects, commit: &str) -> Result<Option<Vec<Manifest>>> {
        let Some(bytes) = self.read_object(objects, &format!("{commit}:index.json"))? else {
            return Ok(None);
        };
        match manifest::read_index(&bytes, REF) {
            Err(error) if error.kind == Kind::NewerFormat => Err(error),
            index => Ok(index.ok()),
        }
    }

    /// Adds the snapshots that have no copy, of a `COMMIT` or just one `COMMIT:ID`.
    fn find_in_git(&self, objects: &mut Objects, name: &str, catalog: &mut Catalog) -> Result<()> {
        let (commit, ids) = match name.split_once(':') {
            Some((commit, id)) => (commit, Some(vec![id.to_owned()])),
            None => (name, self.despite_damage(objects, |objects| objects.folders(name))?),
        };
        let Some(ids) = ids else {
            catalog.unread.insert(name.to_owned());
            return Ok(());
        };
        for id in ids.into_iter().filter(|id| is_id(id) && !catalog.copies.contains(id)) {
            let folder = format!("{commit}:{id}");
            let archive = format!("{folder}/{ARCHIVE}");
            if self.despite_damage(objects, |objects| objects.find(&archive))?.is_some() {
                catalog.only_in_git.insert(id, folder);
            } else {
                catalog.unread.insert(folder);
            }
        }
        Ok(())
    }

    /// Makes a copy of each snapshot that only git has, and returns what git could not read. The caller
    /// holds the shared lock.
    pub(super) fn copy_from_git(
        &self,
        catalog: &Catalog,
        objects: &mut Objects,
    ) -> Result<BTreeSet<String>> {
        catalog.damaged_copies.iter().try_for_each(|id| self.set_copy_aside(id))?;
        let listed: HashMap<_, _> = catalog.manifests.iter().map(|it| (&it.id, it)).collect();
        let mut unread = catalog.unread.clone();
        for (id, folder) in &catalog.only_in_git {
            let Some(mut snapshot) = self.read_from_git(objects, folder)? else {
                unread.insert(folder.clone());
                continue;
            };
            if let Some(manifest) = listed.get(id)
                && understood(id, &snapshot.manifest).is_none()
            {
                snapshot.manifest = record::encode(manifest)?;
            }
            self.write_copy(id, &snapshot)?;
        }
        Ok(unread)
    }

    /// The snapshot in a `COMMIT:ID`. `None` if git cannot read its archive.
    pub(super) fn read_from_git(
        &self,
        objects: &mut Objects,
        folder: &str,
    ) -> Result<Option<StoredSnapshot>> {
        let mut read = |name| self.read_object(objects, &format!("{folder}/{name}"));
        let Some(archive) = read(ARCHIVE)? else { return Ok(None) };
        let (manifest, keys) =
            (read(MANIFEST)?.unwrap_or_default(), read(KEYS)?.unwrap_or_default());
        Ok(Some(StoredSnapshot { manifest, keys, archive }))
    }

    fn read_object(&self, objects: &mut Objects, name: &str) -> Result<Option<Vec<u8>>> {
        Ok(self.despite_damage(objects, |objects| objects.read(name))?.map(|object| object.bytes))
    }

    /// Git exits when it meets a corrupt object. That counts as a missing one, and git is started again.
    pub(super) fn despite_damage<T>(
        &self,
        objects: &mut Objects,
        ask: impl FnOnce(&mut Objects) -> Result<Option<T>>,
    ) -> Result<Option<T>> {
        ask(objects).or_else(|_| {
            *objects = self.repo.objects()?;
            Ok(None)
        })
    }
}

/// An id becomes a file name, and anyone could have written the ref.
fn is_id(name: &str) -> bool {
    name.starts_with(ID_PREFIX) && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
}

/// `None` for a manifest that this release cannot list. Its snapshot is kept all the same.
fn understood(id: &str, manifest: &[u8]) -> Option<Manifest> {
    record::decode::<Manifest>(manifest, id).ok().filter(|manifest| manifest.id == id)
}

/// Puts the manifests that are `known` in that order. The others keep their places.
fn put_in_order<'a>(manifests: &mut [Manifest], known: impl Iterator<Item = &'a String>) {
    let rank: HashMap<_, _> = known.zip(0_usize..).collect();
    let places: Vec<_> =
        (0..manifests.len()).filter(|at| rank.contains_key(&manifests[*at].id)).collect();
    let mut ranked: Vec<_> = places.iter().map(|at| manifests[*at].clone()).collect();
    ranked.sort_by_key(|manifest| rank[&manifest.id]);
    for (at, manifest) in places.into_iter().zip(ranked) {
        manifests[at] = manifest;
    }
}
