//! The user's identity, the data keys of encrypted files, and random and hashed bytes.

mod data_key;
mod keychain;
mod keyring;
mod recipient;

pub use data_key::DataKey;
pub use keyring::{Keeper, Keyring};
pub use recipient::public_key_of;

use crate::error::{Error, Kind, Result};

pub fn random_bytes<const N: usize>() -> Result<[u8; N]> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).map_err(|cause| {
        Error::new(Kind::Io, format!("the system gave no random bytes: {cause}"))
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

/// The first `digits` hex digits of an unkeyed hash. Of a value, it may only be stored encrypted.
pub fn digest(bytes: &[u8], digits: usize) -> String {
    blake3::hash(bytes).to_hex().chars().take(digits).collect()
}
