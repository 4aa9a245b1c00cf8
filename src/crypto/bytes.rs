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

/// `length` random characters from `alphabet`, which must be ASCII. All are equally likely.
pub fn random_text(alphabet: &[u8], length: usize) -> Result<String> {
    // The bytes from this number up would make the first characters more likely.
    let limit = 256 - 256 % alphabet.len();
    let mut text = String::new();
    while text.len() < length {
        let numbers = random_bytes::<64>()?.into_iter().map(usize::from).filter(|it| *it < limit);
        text.extend(numbers.map(|number| char::from(alphabet[number % alphabet.len()])));
    }
    text.truncate(length);
    Ok(text)
}

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// The first `digits` hex digits of an unkeyed hash. The digest of a config value may be stored
/// only in encrypted form, because a short value can be guessed from it.
pub fn digest(bytes: &[u8], digits: usize) -> String {
    blake3::hash(bytes).to_hex().chars().take(digits).collect()
}
