//! Parses public keys, and encrypts data to them.

use age::pq::Recipient;

use super::digest;
use crate::diagnostic::PlatformHint;
use crate::error::{Error, Kind, Result};

pub(super) fn encrypt_for(recipient: &Recipient, plaintext: &[u8]) -> Result<Vec<u8>> {
    age::encrypt(recipient, plaintext)
        .map_err(|cause| Error::new(Kind::Identity, format!("cannot encrypt: {cause}")))
}

/// Parses a teammate's public key, even if an email or a chat has split it into lines. The error
/// never includes `text`, because the user may have given a private key by mistake.
pub fn parse_public_key(text: &str) -> Result<Recipient> {
    let joined: String = text.trim_start_matches('\u{feff}').split_whitespace().collect();
    joined.parse().map_err(|_| {
        let message = match &joined {
            text if text.contains("AGE-SECRET-KEY-") => {
                "the given text is a private key, which must never be shared"
            }
            text if text.starts_with("age1pq1") => "the given public key is incomplete or mistyped",
            _ => "the given text is not a post-quantum age public key, which starts with age1pq1",
        };
        Error::new(Kind::Usage, message).hint(PlatformHint::AskForPublicKey)
    })
}

/// A short hash of a public key, which people can compare.
pub fn fingerprint(public_key: &str) -> String {
    digest(public_key.as_bytes(), 32)
}
