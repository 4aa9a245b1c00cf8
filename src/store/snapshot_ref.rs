//! Stores an update of the snapshots: first as copies in the state folder, and then on the ref.

use std::collections::{BTreeMap, BTreeSet};

use super::snapshot_catalog::{Catalog, REF};
use super::snapshot_copies::{Published, StoredSnapshot};
use super::{Manifest, Store, manifest};
use crate::error::{Error, Kind, Result};
use crate::git::{Head, Objects, TreeEdit, Writer};
use crate::shell::shell_word;

/// Beside a `git gc`, objects can vanish between any two steps.
const ATTEMPTS: usize = 4;

/// One update, on its way to the disk. The caller holds the shared lock.
pub struct Publication<'a> {
    pub store: &'a Store,
    pub catalog: &'a Catalog,
    /// All snapshots after the update, oldest first.
    pub manifests: Vec<&'a Manifest>,
    pub put: BTreeMap<String, StoredSnapshot>,
    pub remove: &'a BTreeSet<String>,
}

impl Publication<'_> {
    pub fn run(self, objects: &mut Objects, writer: Option<Writer>) -> Result<()> {
        let Self { store, catalog, .. } = self;
        let unread = store.copy_from_git(catalog, objects)?;
        let is_new =
            |id: &&String| !catalog.copies.contains(*id) && !catalog.only_in_git.contains_key(*id);
        let new: Vec<_> = self.put.keys().filter(is_new).collect();
        let drop_new = |_: &Error| new.iter().for_each(|id| _ = store.remove_copy(id));
        self.write_copies().inspect_err(drop_new)?;
        match self.move_ref(objects, writer, unread) {
            // A new snapshot is safe in its copy, and a damaged object store must not stop a restore.
            // A deletion or a purge is not done until the ref has it.
            Err(error) if error.kind == Kind::Git && !new.is_empty() => {
                let folder = store.copies_folder();
                store.notes.note(format!(
                    "{REF} could not be updated ({error}); the snapshots are kept in {}",
                    folder.display()
                ));
                Ok(())
            }
            moved => moved.inspect_err(drop_new),
        }
    }

    fn write_copies(&self) -> Result<()> {
        self.put.iter().try_for_each(|(id, snapshot)| self.store.write_copy(id, snapshot))?;
        self.remove.iter().try_for_each(|id| self.store.remove_copy(id))
    }

    fn move_ref(
        &self,
        objects: &mut Objects,
        mut started: Option<Writer>,
        unread: BTreeSet<String>,
    ) -> Result<()> {
        let Self { store, catalog, .. } = *self;
        let mut copies = store.copy_ids()?;
        let listed: Vec<_> =
            self.manifests.iter().copied().filter(|it| copies.remove(&it.id)).collect();
        let ids = listed.iter().map(|manifest| manifest.id.clone()).chain(copies).collect();
        let (index, mut published) =
            (manifest::write_index(&listed)?, Published { commit: None, ids, unread });

        let (mut head, mut is_current) = (catalog.head.clone(), catalog.is_ref_current);
        let mut attempts_left = ATTEMPTS;
        loop {
            let mut writer = started.take().map_or_else(|| store.repo.writer(REF), Ok)?;
            is_current = is_current && writer.is_complete();
            let base = head.as_ref().filter(|_| is_current);
            let edits = self.edits(base, &published.ids, &index)?;
            let commit =
                store.repo.commit_tree((&mut writer, objects), base, edits, "git env snapshots");
            let moved = commit.and_then(|commit| {
                // Before the ref moves, since nothing else will remember what could not be read there.
                published.commit = Some(commit.clone());
                store.write_published(&published)?;
                writer.update_ref(REF, &commit, head.as_ref().map(|head| head.commit.as_str()))
            });
            attempts_left -= 1;
            match moved {
                Ok(()) => break,
                Err(error) if error.kind != Kind::Git => return Err(error),
                Err(error) if attempts_left == 0 => return Err(self.explain(error)),
                Err(_) => {}
            }
            *objects = store.repo.objects()?;
            (head, is_current) =
                (store.despite_damage(objects, |objects| objects.head(REF))?, false);
            if head.is_none() && published.commit.is_some() {
                store.repo.delete_broken_ref(REF)?;
            }
        }
        if !is_current && catalog.published.commit.is_some() {
            store
                .notes
                .note(format!("{REF} was changed or damaged by something else, and is rebuilt"));
        }
        Ok(())
    }

    /// What turns `base` into the new tree. With no base, that is every snapshot.
    fn edits(&self, base: Option<&Head>, ids: &[String], index: &[u8]) -> Result<Vec<TreeEdit>> {
        let mut edits = vec![TreeEdit::File("index.json", index.to_vec())];
        edits.extend(self.remove.iter().cloned().map(TreeEdit::RemoveFolder));
        for id in ids {
            let snapshot = match self.put.get(id) {
                Some(snapshot) => Some(snapshot.clone()),
                None if base.is_none() => self.store.read_copy(id)?,
                None => None,
            };
            edits.extend(
                snapshot.map(|snapshot| TreeEdit::Folder(id.clone(), snapshot.into_files())),
            );
        }
        Ok(edits)
    }

    fn explain(&self, error: Error) -> Error {
        let lock = self.store.repo.common_dir.join(format!("{REF}.lock"));
        if !lock.exists() {
            return error;
        }
        Error::new(Kind::Io, format!("cannot update {REF}, because {} exists", lock.display()))
            .hint(format!(
                "a git command that was killed leaves that file; if none is running, run `rm {}`",
                shell_word(lock.display())
            ))
    }
}
