//! Reads and writes records. A record is a JSON object with a `version` field, and every stored
//! format is built from records.

use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::diagnostic::StoreHint;
use crate::error::{Error, Kind, Result};
use crate::fs;

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    version: u32,
    #[serde(flatten)]
    body: T,
}

/// The body of a record that has no fields except its version.
#[derive(Serialize, Deserialize)]
pub struct VersionOnly {}

/// Serializes `body` as JSON, with the current format version as its first field.
pub fn encode(body: &impl Serialize) -> Result<Vec<u8>> {
    serde_json::to_vec(&Versioned { version: VERSION, body })
        .map_err(|cause| Error::new(Kind::Io, format!("cannot encode a record: {cause}")))
}

/// Parses a record, and refuses a newer version. `description` names the record in error messages.
/// They never include the parser's own message, because it can quote the data.
pub fn decode<T: DeserializeOwned>(bytes: &[u8], description: &str) -> Result<T> {
    let damaged = |_| Error::new(Kind::Damaged, format!("{description} is damaged"));
    let version = read_version(bytes).map_err(damaged)?;
    if version > VERSION {
        let message = format!("{description} was written by a newer git env, in format {version}");
        return Err(Error::new(Kind::NewerFormat, message).hint(StoreHint::Upgrade));
    }
    serde_json::from_slice(bytes).map_err(damaged)
}

fn read_version(bytes: &[u8]) -> serde_json::Result<u32> {
    #[derive(Deserialize)]
    struct Header {
        version: u32,
    }
    // `encode` writes the version first. Checking for that avoids parsing the record twice.
    if bytes.starts_with(format!("{{\"version\":{VERSION},").as_bytes()) {
        return Ok(VERSION);
    }
    let header: Header = serde_json::from_slice(bytes)?;
    Ok(header.version)
}

/// Reads the record in a file. Returns `None` if the file does not exist.
pub fn read<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    let Some(bytes) = fs::read(path)? else { return Ok(None) };
    decode(&bytes, &path.to_string_lossy()).map(Some)
}

/// Like `read`, but a damaged file counts as missing. Only for records that can be created again.
pub fn read_unless_damaged<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    match read(path) {
        Err(error) if error.kind == Kind::Damaged => Ok(None),
        result => result,
    }
}

/// Writes a record to a file that only the user can read.
pub fn write(path: &Path, body: &impl Serialize) -> Result<()> {
    fs::write_private(path, &encode(body)?)
}
