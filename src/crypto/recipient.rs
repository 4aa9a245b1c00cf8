//! Other people's public keys.

use age::pq::Recipient;

use crate::error::{Error, Kind, Result};

pub(super) fn seal_for(recipient: &Recipient, clear: &[u8]) -> Result<Vec<u8>> {
    age::encrypt(recipient, clear)
        .map_err(|cause| Error::new(Kind::Identity, format!("cannot encrypt: {cause}")))
}

/// Reads a teammate's public key, also one that a mail or a chat has broken into lines. What was
/// given is never repeated: it may be the private one.
pub fn public_key_of(text: &str) -> Result<Recipient> {
    let joined: String = text.trim_start_matches('\u{feff}').split_whitespace().collect();
    joined.parse().map_err(|_| {
        let why = match &joined {
            text if text.contains("AGE-SECRET-KEY-") => {
                "that is a private key, which is never shared"
            }
            text if text.starts_with("age1pq1") => "that public key is cut short or mistyped",
            _ => "that is not a post-quantum age public key, which starts age1pq1",
        };
        Error::new(Kind::Usage, why).hint("its owner prints the right one with `git env key show`")
    })
}
