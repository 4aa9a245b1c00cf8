//! The contents of a snapshot. They are packed as a tar file, so that a user can recover them with
//! only `age` and `tar`.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Read};

use serde::{Deserialize, Serialize};

use super::{Overrides, State, record};
use crate::error::{Error, Kind, Result};
use crate::fs::{FileData, TreePath};
use crate::value::{Content, sealed};

/// The tar entry that holds everything except the config files.
const METADATA_FILE: &str = "snapshot.json";
/// The directory in the tar file that holds the config files.
const FILES_DIR: &str = "files";

/// The contents of a snapshot. It holds values, so it must be encrypted whenever it is stored.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Archive {
    pub state: State,
    /// The id of each file's blob in HEAD, to detect that a tracked file got a new commit since.
    pub committed: BTreeMap<TreePath, String>,
    /// Files that existed but could not be read. A restore must not treat them as newly created.
    pub skipped: BTreeSet<TreePath>,
    /// The target of each file that was a symlink.
    pub links: BTreeMap<TreePath, String>,
    /// Whether the temporary overrides could not be decrypted when the snapshot was taken.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub lacks_overrides: bool,
    /// The variables that each running service was launched with.
    #[serde(with = "sealed")]
    pub services: BTreeMap<String, Overrides>,
}

impl Archive {
    /// Builds the tar file, with `time` as the modification time of every entry.
    pub(super) fn pack(&self, time: jiff::Timestamp) -> Result<Vec<u8>> {
        let mut metadata = self.clone();
        let files = std::mem::take(&mut metadata.state.files);
        let mut tar = tar::Builder::new(Vec::new());
        let mut append = |path: &str, mode, bytes: &[u8]| {
            let mut header = tar::Header::new_gnu();
            header.set_mode(mode);
            header.set_mtime(time.as_second().unsigned_abs());
            header.set_size(bytes.len() as u64);
            tar.append_data(&mut header, path, bytes)
        };
        let to_error = |cause| Error::new(Kind::Io, format!("cannot pack a snapshot: {cause}"));
        append(METADATA_FILE, 0o600, &record::encode(&metadata)?).map_err(to_error)?;
        for (path, file) in &files {
            let name = format!("{FILES_DIR}/{path}");
            append(&name, file.mode, file.content.expose()).map_err(to_error)?;
        }
        tar.into_inner().map_err(to_error)
    }

    /// Reads a tar file that `pack` built. `description` names the snapshot in error messages.
    pub(super) fn unpack(tar: &[u8], description: &str) -> Result<Self> {
        let entries = TarEntries::read(tar)
            .map_err(|_| Error::new(Kind::Damaged, format!("{description} is damaged")))?;
        let mut archive: Self = record::decode(&entries.metadata, description)?;
        archive.state.files = entries.files;
        Ok(archive)
    }
}

#[derive(Default)]
struct TarEntries {
    metadata: Vec<u8>,
    files: BTreeMap<TreePath, FileData>,
}

impl TarEntries {
    /// Skips entries with unknown names.
    fn read(tar: &[u8]) -> io::Result<Self> {
        let mut found = Self::default();
        for entry in tar::Archive::new(tar).entries()? {
            let mut entry = entry?;
            let mut bytes = Vec::new();
            entry.read_to_end(&mut bytes)?;
            if let Ok(path) = entry.path()?.strip_prefix(FILES_DIR) {
                let path = TreePath::new(path).ok_or(io::ErrorKind::InvalidData)?;
                let file = FileData { content: Content::new(bytes), mode: entry.header().mode()? };
                found.files.insert(path, file);
            } else if *entry.path_bytes() == *METADATA_FILE.as_bytes() {
                found.metadata = bytes;
            }
        }
        Ok(found)
    }
}
