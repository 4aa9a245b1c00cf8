//! The access lines of a team's encrypted file. Each holds the data key, encrypted for one reader.

use std::rc::Rc;

use super::row_encryption::{access_context, decrypt, encrypt};
use crate::crypto::{DataKey, Keyring, parse_public_key};
use crate::diagnostic::StoreHint;
use crate::display::comma_list;
use crate::error::{Error, Kind, Result};
use crate::format::{Envelope, Row, SHORT_KEY_ID_LENGTH, damaged_line_error};

/// A person who has an access line in the file.
pub struct Reader<'a> {
    pub name: &'a str,
    pub public_key: &'a str,
    pub line: usize,
    /// Whether somebody who has the data key wrote the line. `None` if the user does not have that
    /// key, and so cannot check.
    pub is_authentic: Option<bool>,
    /// The line after the name.
    pub data: &'a str,
    pub(super) auth_tag: &'a str,
    /// Whether the line claims to be for the file's data key, and not for an earlier key.
    is_for_current_key: bool,
}

impl<'a> Reader<'a> {
    /// `key` is the file's data key, if the user has it.
    pub(super) fn parse(row: &'a Row, key_id: &str, key: Option<&DataKey>) -> Self {
        let AccessFields { public_key, wrapped_key, auth_tag } = AccessFields::parse(row);
        let Row { name, data, line, .. } = row;
        let context = access_context(name, public_key, wrapped_key);
        let is_authentic = key.map(|key| decrypt(key, &context, auth_tag).is_some());
        let is_for_current_key = auth_tag.starts_with(&key_id[..SHORT_KEY_ID_LENGTH]);
        Self { name, public_key, line: *line, is_authentic, data, auth_tag, is_for_current_key }
    }

    /// Whether the line gives access, as far as the user can tell.
    pub fn has_access(&self) -> bool {
        self.is_authentic.unwrap_or(self.is_for_current_key)
    }
}

/// The fields that follow the reader's name in an access line. A missing field is empty.
struct AccessFields<'a> {
    public_key: &'a str,
    /// The data key, encrypted for `public_key`.
    wrapped_key: &'a str,
    /// An empty text encrypted with the data key. It authenticates the rest of the line.
    auth_tag: &'a str,
}

impl<'a> AccessFields<'a> {
    fn parse(row: &'a Row) -> Self {
        let mut fields = row.data.splitn(3, ' ');
        let mut next = || fields.next().unwrap_or("");
        Self { public_key: next(), wrapped_key: next(), auth_tag: next() }
    }
}

/// The fields of a new access line, as `AccessFields` parses them.
pub fn grant_access(key: &DataKey, name: &str, public_key: &str) -> Result<String> {
    let wrapped_key = key.wrap_for(&parse_public_key(public_key)?)?;
    let auth_tag = encrypt(key, &access_context(name, public_key, &wrapped_key), "")?;
    Ok(format!("{public_key} {wrapped_key} {auth_tag}"))
}

/// Decrypts the file's data key from the user's access line.
pub fn unwrap_data_key(envelope: &Envelope, keyring: Option<&Keyring>) -> Result<Rc<DataKey>> {
    let Envelope { path, readers, key: key_row, .. } = envelope;
    let user_public_key = match keyring {
        Some(keyring) => keyring.existing_public_key()?.map(|key| key.to_string()),
        None => None,
    };
    // An access line for another data key is left from a merge. Its reader has to be added again.
    let current_rows: Vec<&Row> = readers
        .iter()
        .filter(|row| {
            AccessFields::parse(row).auth_tag.starts_with(&key_row.name[..SHORT_KEY_ID_LENGTH])
        })
        .collect();
    if current_rows.is_empty() {
        return Err(damaged_line_error(
            path,
            key_row.line,
            "the file gives nobody access to this encryption key",
        ));
    }
    let mut user_rows = current_rows.clone();
    user_rows.retain(|row| Some(AccessFields::parse(row).public_key) == user_public_key.as_deref());
    let (Some(first_row), Some(keyring)) = (user_rows.first(), keyring) else {
        if let Some(cause) = keyring.and_then(Keyring::environment_error) {
            let message = format!("you have no access to {path}, because {cause}");
            return Err(Error { kind: Kind::NoAccess, message, ..cause });
        }
        let names = comma_list(current_rows.iter().map(|row| &row.name));
        let message = format!("you have no access to {path}; ask {names}");
        return Err(Error::new(Kind::NoAccess, message).hint(StoreHint::RequestAccess));
    };
    for row in &user_rows {
        if let Some(key) = keyring.unwrap_data_key(AccessFields::parse(row).wrapped_key)?
            && key.id == key_row.name
        {
            return Ok(key);
        }
    }
    let cause = format!(
        "this line should give you access, but it does not hold the encryption key that \
         line {} names",
        key_row.line
    );
    Err(damaged_line_error(path, first_row.line, &cause))
}
