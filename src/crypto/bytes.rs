//! Random bytes, hashes and hex encoding.

use crate::error::{Error, Kind, Result};

/// `N` bytes from the system's secure random number generator.
pub fn random_bytes<const N: usize>() -> Result<[u8; N]> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).map_err(|cause| {
        Error::new(Kind::Io, format!("cannot get random bytes from the system: {cause}"))
    })?;
    Ok(bytes)
}

/// `N` random bytes in hex.
pub fn random_id<const N: usize>() -> Result<String> {
    Ok(hex(&random_bytes::<N>()?))
}

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// The first `digits` hex digits of an unkeyed hash. The digest of a config value may be stored
/// only in encrypted form, because a short value can be guessed from it.
pub fn digest(bytes: &[u8], digits: usize) -> String {
    blake3::hash(bytes).to_hex().chars().take(digits).collect()
}
