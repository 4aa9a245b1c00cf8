//! Versioned JSON, plain or encrypted: the envelope of every stored format.

use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::Store;
use crate::error::{Error, Kind, Result};
use crate::fs;

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    version: u32,
    #[serde(flatten)]
    body: T,
}

/// A record that says nothing but its version.
#[derive(Serialize, Deserialize)]
pub struct Empty {}

pub fn encode(body: &impl Serialize) -> Result<Vec<u8>> {
    serde_json::to_vec(&Versioned { version: VERSION, body })
        .map_err(|cause| Error::new(Kind::Io, format!("cannot encode a record: {cause}")))
}

/// `what` names the record in an error, which never quotes the parser: that would quote the data.
pub fn decode<T: DeserializeOwned>(bytes: &[u8], what: &str) -> Result<T> {
    #[derive(Deserialize)]
    struct Version {
        version: u32,
    }
    let damaged = |_| Error::new(Kind::Damaged, format!("{what} is damaged"));
    // What this version wrote says so at its start, which spares reading all of it twice.
    let Version { version } =
        match bytes.starts_with(format!("{{\"version\":{VERSION},").as_bytes()) {
            true => Version { version: VERSION },
            false => serde_json::from_slice(bytes).map_err(damaged)?,
        };
    if version > VERSION {
        let message = format!("{what} was written by a newer git env, in format {version}");
        return Err(
            Error::new(Kind::NewerFormat, message).hint("upgrade git env; nothing was changed")
        );
    }
    serde_json::from_slice(bytes).map_err(damaged)
}

pub fn read<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    fs::read(path)?.map(|bytes| decode(&bytes, &path.to_string_lossy())).transpose()
}

/// Like `read`, for a record that can be made again: a damaged one counts as missing.
pub fn read_replaceable<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    read(path).or_else(|error| if error.kind == Kind::Damaged { Ok(None) } else { Err(error) })
}

pub fn write(path: &Path, body: &impl Serialize) -> Result<()> {
    fs::write_private(path, &encode(body)?)
}

impl Store {
    pub(super) fn seal(&self, body: &impl Serialize) -> Result<Vec<u8>> {
        self.keyring.seal(&encode(body)?)
    }

    pub(super) fn unseal<T: DeserializeOwned>(&self, sealed: &[u8], what: &str) -> Result<T> {
        decode(&self.decrypt(sealed, what)?, what)
    }

    pub(super) fn decrypt(&self, sealed: &[u8], what: &str) -> Result<Vec<u8>> {
        self.keyring.open(sealed, what).map_err(|error| match error.hint {
            Some(_) => error,
            None => error.hint(self.backups_hint()),
        })
    }
}

impl Error {
    /// Whether stored data is beyond reach, so that work must go on without it.
    pub fn is_loss(&self) -> bool {
        matches!(self.kind, Kind::Identity | Kind::Damaged)
    }
}
