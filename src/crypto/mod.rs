//! The user's identity, the data keys of encrypted files, and random and hashed bytes.

mod bytes;
mod data_key;
#[cfg_attr(not(feature = "keychain"), path = "no_keychain.rs")]
mod keychain;
mod keyring;
mod new_identity;
mod recipient;

pub use bytes::{digest, hex, random_bytes, random_id, random_text};
pub use data_key::DataKey;
pub use keyring::{IdentityStore, Keyring};
pub use new_identity::NewIdentity;
pub use recipient::{fingerprint, parse_public_key};
