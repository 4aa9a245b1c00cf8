//! The copy of each snapshot in the state directory, where no git command can delete it.
//!
//! A copy is a tar file with the same three files as the snapshot's git tree on the snapshot ref
//! (`refs/env/snapshots`). The same directory holds `ref.json`, the record of that ref.

use std::collections::BTreeSet;
use std::io::{self, Read};
use std::path::PathBuf;

use super::snapshot_catalog::RefRecord;
use super::{Store, record};
use crate::crypto::random_id;
use crate::diagnostic::StoreNote;
use crate::error::{Error, Result};
use crate::fs;

pub const MANIFEST_FILE: &str = "manifest.json";
pub const KEYS_FILE: &str = "keys.txt";
pub const ARCHIVE_FILE: &str = "files.tar.age";

/// The three files of a snapshot. They are not parsed, so that copying them loses nothing.
#[derive(Clone, Default)]
pub struct StoredSnapshot {
    pub manifest: Vec<u8>,
    /// The unencrypted list of each file's variables or top-level keys.
    pub keys: Vec<u8>,
    /// The encrypted archive.
    pub archive: Vec<u8>,
}

impl StoredSnapshot {
    /// The name and the content of each file.
    pub fn into_files(self) -> Vec<(&'static str, Vec<u8>)> {
        vec![(MANIFEST_FILE, self.manifest), (KEYS_FILE, self.keys), (ARCHIVE_FILE, self.archive)]
    }

    fn pack(self) -> io::Result<Vec<u8>> {
        let mut tar = tar::Builder::new(Vec::new());
        for (name, bytes) in self.into_files() {
            let mut header = tar::Header::new_gnu();
            header.set_mode(fs::PRIVATE_MODE);
            header.set_size(bytes.len() as u64);
            tar.append_data(&mut header, name, &bytes[..])?;
        }
        tar.into_inner()
    }

    /// Returns `None` if the tar file is damaged or truncated.
    fn unpack(bytes: &[u8]) -> Option<Self> {
        let mut tar = tar::Archive::new(bytes);
        let mut entries = tar.entries().ok()?;
        let mut next_file = || {
            let mut entry = entries.next()?.ok()?;
            let mut content = Vec::new();
            let size = entry.read_to_end(&mut content).ok()?;
            if size as u64 == entry.size() { Some(content) } else { None }
        };
        Some(Self { manifest: next_file()?, keys: next_file()?, archive: next_file()? })
    }
}

impl Store {
    pub(super) fn copies_dir(&self) -> PathBuf {
        self.repo_state_dir.join("snapshots")
    }

    fn copy_path(&self, id: &str) -> PathBuf {
        self.copies_dir().join(format!("{id}.tar"))
    }

    /// The ids of the snapshots that have a copy.
    pub(super) fn copy_ids(&self) -> Result<BTreeSet<String>> {
        let names = fs::list_directory(&self.copies_dir())?;
        Ok(names.iter().filter_map(|name| Some(name.strip_suffix(".tar")?.to_owned())).collect())
    }

    /// Returns `None` if the copy is missing or damaged.
    pub(super) fn read_copy(&self, id: &str) -> Result<Option<StoredSnapshot>> {
        Ok(fs::read(&self.copy_path(id))?.and_then(|bytes| StoredSnapshot::unpack(&bytes)))
    }

    /// Creates or replaces the copy of the snapshot `id`.
    pub(super) fn write_copy(&self, id: &str, snapshot: &StoredSnapshot) -> Result<()> {
        let path = self.copy_path(id);
        let bytes = snapshot.clone().pack().map_err(|cause| Error::io("write", &path, cause))?;
        fs::write_private_via(&path, &self.copies_dir().join("unfinished.tmp"), &bytes)?;
        self.remove_extra_copies(id)
    }

    pub(super) fn remove_copy(&self, id: &str) -> Result<()> {
        fs::discard(&self.copy_path(id))?;
        self.remove_extra_copies(id)
    }

    /// Removes the snapshot from the repository's other state directories, so that no old copy
    /// remains after a deletion or a purge.
    fn remove_extra_copies(&self, id: &str) -> Result<()> {
        let name = format!("snapshots/{id}.tar");
        self.extra_state_dirs.iter().try_for_each(|state_dir| fs::discard(&state_dir.join(&name)))
    }

    /// Renames a damaged copy, so that it is neither read again nor overwritten.
    pub(super) fn rename_damaged_copy(&self, id: &str) -> Result<()> {
        let path = self.copy_path(id);
        let new_path = path.with_extension(format!("damaged-{}", random_id::<4>()?));
        fs::rename(&path, &new_path)?;
        self.notes
            .note(StoreNote::DamagedSnapshotCopyKept { path: new_path.display().to_string() });
        Ok(())
    }

    fn ref_record_path(&self) -> PathBuf {
        self.copies_dir().join("ref.json")
    }

    /// Reads what git env last wrote to the snapshot ref. Returns an empty record if `ref.json` is
    /// missing or damaged.
    pub(super) fn read_ref_record(&self) -> Result<RefRecord> {
        Ok(record::read_unless_damaged(&self.ref_record_path())?.unwrap_or_default())
    }

    /// Records the commit that the snapshot ref is about to point to, and its snapshots.
    pub(super) fn write_ref_record(&self, ref_record: &RefRecord) -> Result<()> {
        record::write(&self.ref_record_path(), ref_record)
    }
}
