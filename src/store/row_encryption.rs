//! Encrypts and decrypts single rows of a team's encrypted file with its data key.

use crate::crypto::DataKey;
use crate::error::Result;
use crate::format::{Row, SHORT_KEY_ID_LENGTH};

// A context binds a ciphertext to its purpose, so that it cannot be moved to another line. These
// three strings are part of the file format: changing them makes existing files unreadable.

pub fn access_context(name: &str, public_key: &str, wrapped_key: &str) -> String {
    format!("access {name} {public_key} {wrapped_key}")
}

fn value_context(name: &str) -> String {
    format!("value {name}")
}

pub fn vouch_context(key: &DataKey) -> String {
    format!("vouch {}", key.id)
}

/// Encrypts `text`, and puts the start of the key's id in front of the ciphertext.
pub fn encrypt(key: &DataKey, context: &str, text: &str) -> Result<String> {
    Ok(format!("{}:{}", &key.id[..SHORT_KEY_ID_LENGTH], key.encrypt(context, text)?))
}

/// Returns `None` if `data` was altered, or was encrypted with another key or context.
pub fn decrypt(key: &DataKey, context: &str, data: &str) -> Option<String> {
    key.decrypt(context, data.strip_prefix(&key.id[..SHORT_KEY_ID_LENGTH])?.strip_prefix(':')?)
}

/// Whether the key id at the start of `data` names a key that `key` has replaced.
pub fn uses_retired_key(key: &DataKey, data: &str) -> bool {
    key.previous_ids().any(|earlier| data.starts_with(&earlier[..SHORT_KEY_ID_LENGTH]))
}

/// The data of the row for a value.
pub fn encrypt_value(key: &DataKey, name: &str, raw_value: &str) -> Result<String> {
    encrypt(key, &value_context(name), raw_value)
}

/// Returns `None` if the row was altered, or was encrypted with another key.
pub fn decrypt_value(key: &DataKey, row: &Row) -> Option<String> {
    decrypt(key, &value_context(&row.name), &row.data)
}
