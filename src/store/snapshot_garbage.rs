//! Removes the archives of replaced, expired and deleted snapshots from git's object database. They
//! stay there as unreachable objects, and can hold a value that the user wants to purge.

use std::collections::BTreeSet;
use std::io::Read;

use super::snapshot_catalog::SNAPSHOT_REF;
use super::{Archive, StoreWriter};
use crate::diagnostic::StoreHint;
use crate::display::comma_list;
use crate::error::{Error, Kind, Result};
use crate::git::ObjectReader;

const AGE_HEADER: &[u8] = b"age-encryption.org/v1\n";

impl StoreWriter<'_> {
    /// Removes each unreachable archive for which `should_remove` returns true. Fails if old
    /// archives remain in a place from which git env cannot remove them.
    pub fn remove_unreachable_archives(
        &self,
        mut should_remove: impl FnMut(Archive) -> Result<bool>,
    ) -> Result<()> {
        let _lock = self.lock_shared()?;
        self.repo.drop_reflog(SNAPSHOT_REF)?;
        let mut objects = self.repo.object_reader()?;
        let mut ids = BTreeSet::new();
        for id in self.repo.unreachable_blobs()? {
            if let Some(archive) = self.read_blob_as_archive(&mut objects, &id)?
                && should_remove(archive)?
            {
                ids.insert(id);
            }
        }
        self.repo.remove_objects(&ids)?;
        self.check_nothing_remains(&ids)
    }

    /// Returns `None` unless the user's identity decrypts the blob and a snapshot is inside. This
    /// keeps the user's own blobs from being removed.
    fn read_blob_as_archive(
        &self,
        objects: &mut ObjectReader,
        id: &str,
    ) -> Result<Option<Archive>> {
        let blob = self.ignoring_corruption(objects, |objects| objects.stream(id, read_if_age))?;
        let Some(ciphertext) = blob.flatten() else { return Ok(None) };
        let Ok(plaintext) = self.keyring.decrypt(&ciphertext, "") else { return Ok(None) };
        Ok(Archive::unpack(&plaintext, "").ok())
    }

    /// Fails if git still finds one of `removed_ids`, or if another ref has a snapshot commit.
    fn check_nothing_remains(&self, removed_ids: &BTreeSet<String>) -> Result<()> {
        let mut objects = self.repo.object_reader()?;
        if removed_ids.iter().any(|id| matches!(objects.find(id), Ok(Some(_)))) {
            return Err(incomplete_purge("a repository that shares its git objects with this one")
                .hint(StoreHint::PurgeAlternateRepository));
        }
        let mut other_refs = self.repo.refs_to_own_commits()?;
        other_refs.retain(|name| name != SNAPSHOT_REF);
        match other_refs.first() {
            None => Ok(()),
            Some(name) => Err(incomplete_purge(&comma_list(&other_refs))
                .hint(StoreHint::DeleteRefAndPurgeAgain { name: name.clone() })),
        }
    }
}

fn incomplete_purge(location: &str) -> Error {
    let message = format!("the purge is not complete: {location} still has old snapshots");
    Error::new(Kind::Refused, message)
}

/// Reads `blob` only if it is an age file. Other blobs can have any size, so they are not loaded.
fn read_if_age(blob: &mut dyn Read) -> std::io::Result<Option<Vec<u8>>> {
    let mut bytes = Vec::new();
    blob.take(AGE_HEADER.len() as u64).read_to_end(&mut bytes)?;
    if bytes != AGE_HEADER {
        return Ok(None);
    }
    blob.read_to_end(&mut bytes)?;
    Ok(Some(bytes))
}
