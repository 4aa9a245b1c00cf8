//! The copy of each snapshot in the state folder, which no git command can reach.
//!
//! A copy is a tar file with the same three files as the snapshot's folder on the ref.

use std::collections::BTreeSet;
use std::io::{self, Read};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{Store, record};
use crate::crypto::random_id;
use crate::error::{Error, Result};
use crate::fs;

pub const MANIFEST: &str = "manifest.json";
pub const KEYS: &str = "keys.txt";
pub const ARCHIVE: &str = "files.tar.age";

/// A snapshot as it is stored. It is carried as bytes, so that nothing in it is lost on the way.
#[derive(Clone, Default)]
pub struct StoredSnapshot {
    pub manifest: Vec<u8>,
    pub keys: Vec<u8>,
    /// Encrypted.
    pub archive: Vec<u8>,
}

impl StoredSnapshot {
    pub fn into_files(self) -> Vec<(&'static str, Vec<u8>)> {
        vec![(MANIFEST, self.manifest), (KEYS, self.keys), (ARCHIVE, self.archive)]
    }

    fn pack(self) -> io::Result<Vec<u8>> {
        let mut tar = tar::Builder::new(Vec::new());
        for (name, bytes) in self.into_files() {
            let mut header = tar::Header::new_gnu();
            header.set_mode(fs::PRIVATE);
            header.set_size(bytes.len() as u64);
            tar.append_data(&mut header, name, &bytes[..])?;
        }
        tar.into_inner()
    }

    /// `None` if the tar file is damaged or cut short.
    fn unpack(bytes: &[u8]) -> Option<Self> {
        let mut tar = tar::Archive::new(bytes);
        let mut entries = tar.entries().ok()?;
        let mut next = || {
            let (mut entry, mut bytes) = (entries.next()?.ok()?, Vec::new());
            (entry.read_to_end(&mut bytes).ok()? as u64 == entry.size()).then_some(bytes)
        };
        Some(Self { manifest: next()?, keys: next()?, archive: next()? })
    }
}

/// What was last put on the ref.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Published {
    pub commit: Option<String>,
    /// The snapshots in that commit, oldest first. Their timestamps can be out of order.
    pub ids: Vec<String>,
    /// What an earlier value of the ref held and git could not read: `COMMIT`, or `COMMIT:ID` for one
    /// snapshot. These have no copy, so they are tried again each time.
    pub unread: BTreeSet<String>,
}

impl Store {
    pub(super) fn copies_folder(&self) -> PathBuf {
        self.shared_state.join("snapshots")
    }

    fn copy_path(&self, id: &str) -> PathBuf {
        self.copies_folder().join(format!("{id}.tar"))
    }

    pub(super) fn copy_ids(&self) -> Result<BTreeSet<String>> {
        let names = fs::list(&self.copies_folder())?;
        Ok(names.iter().filter_map(|name| Some(name.strip_suffix(".tar")?.to_owned())).collect())
    }

    /// `None` if it is missing or damaged.
    pub(super) fn read_copy(&self, id: &str) -> Result<Option<StoredSnapshot>> {
        Ok(fs::read(&self.copy_path(id))?.and_then(|bytes| StoredSnapshot::unpack(&bytes)))
    }

    pub(super) fn write_copy(&self, id: &str, snapshot: &StoredSnapshot) -> Result<()> {
        let path = self.copy_path(id);
        let bytes = snapshot.clone().pack().map_err(|cause| Error::io("write", &path, cause))?;
        fs::write_private_by(&path, &self.copies_folder().join("unfinished.tmp"), &bytes)?;
        self.remove_other_copies(id)
    }

    pub(super) fn remove_copy(&self, id: &str) -> Result<()> {
        fs::discard(&self.copy_path(id))?;
        self.remove_other_copies(id)
    }

    /// A copy in another of the repository's state folders must not outlive a deletion or a purge.
    fn remove_other_copies(&self, id: &str) -> Result<()> {
        let name = format!("snapshots/{id}.tar");
        self.other_states.iter().try_for_each(|state| fs::discard(&state.join(&name)))
    }

    /// Gives a damaged copy another name, so that it is neither tried again nor overwritten.
    pub(super) fn set_copy_aside(&self, id: &str) -> Result<()> {
        let path = self.copy_path(id);
        let aside = path.with_extension(format!("damaged-{}", random_id::<4>()?));
        fs::rename(&path, &aside)?;
        self.notes.note(format!("a damaged copy of a snapshot is kept as {}", aside.display()));
        Ok(())
    }

    pub(super) fn published(&self) -> Result<Published> {
        Ok(record::read_replaceable(&self.copies_folder().join("ref.json"))?.unwrap_or_default())
    }

    pub(super) fn write_published(&self, published: &Published) -> Result<()> {
        record::write(&self.copies_folder().join("ref.json"), published)
    }
}
