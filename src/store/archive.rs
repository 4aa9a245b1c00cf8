//! What a snapshot holds, packed as a tar file so that `age` and `tar` alone can get it back.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Read};

use serde::{Deserialize, Serialize};

use super::{Overrides, State, record};
use crate::error::{Error, Kind, Result};
use crate::fs::{File, TreePath};
use crate::value::{Content, sealed};

const DETAILS: &str = "snapshot.json";
const FILES: &str = "files";

/// Serialised only into an encrypted snapshot.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Archive {
    pub state: State,
    /// The id of each file's blob in HEAD, to notice when a tracked file has moved on.
    pub committed: BTreeMap<TreePath, String>,
    /// Files that existed but could not be read, which a restore must not take for new ones.
    pub skipped: BTreeSet<TreePath>,
    /// Where each file that was a symlink led.
    pub links: BTreeMap<TreePath, String>,
    /// The variables that each running service was launched with.
    #[serde(with = "sealed")]
    pub services: BTreeMap<String, Overrides>,
}

impl Archive {
    pub(super) fn pack(&self, time: jiff::Timestamp) -> Result<Vec<u8>> {
        let mut details = self.clone();
        let files = std::mem::take(&mut details.state.files);
        let mut tar = tar::Builder::new(Vec::new());
        let mut append = |path: &str, mode, bytes: &[u8]| {
            let mut header = tar::Header::new_gnu();
            header.set_mode(mode);
            header.set_mtime(time.as_second().unsigned_abs());
            header.set_size(bytes.len() as u64);
            tar.append_data(&mut header, path, bytes)
        };
        let failed = |cause| Error::new(Kind::Io, format!("cannot pack a snapshot: {cause}"));
        append(DETAILS, 0o600, &record::encode(&details)?).map_err(failed)?;
        for (path, file) in &files {
            append(&format!("{FILES}/{path}"), file.mode, file.content.expose()).map_err(failed)?;
        }
        tar.into_inner().map_err(failed)
    }

    pub(super) fn unpack(bytes: &[u8], what: &str) -> Result<Self> {
        let (mut details, mut files) = (Vec::new(), BTreeMap::new());
        let mut read = || -> io::Result<()> {
            for entry in tar::Archive::new(bytes).entries()? {
                let (mut entry, mut bytes) = (entry?, Vec::new());
                entry.read_to_end(&mut bytes)?;
                match entry.path()?.strip_prefix(FILES) {
                    Ok(path) => {
                        let path = TreePath::new(path).ok_or(io::ErrorKind::InvalidData)?;
                        files.insert(
                            path,
                            File { content: Content::new(bytes), mode: entry.header().mode()? },
                        );
                    }
                    Err(_) if *entry.path_bytes() == *DETAILS.as_bytes() => details = bytes,
                    Err(_) => {}
                }
            }
            Ok(())
        };
        read().map_err(|_| Error::new(Kind::Damaged, format!("{what} is damaged")))?;
        let mut archive: Self = record::decode(&details, what)?;
        archive.state.files = files;
        Ok(archive)
    }
}
