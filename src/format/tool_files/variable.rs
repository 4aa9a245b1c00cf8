//! One variable of a file that another program decrypts or serves.

use crate::diagnostic::FormatHint;
use crate::error::{Error, Kind};
use crate::format::{Document, Entry, Template};
use crate::value::{MASK, Value};

#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct FileVariable {
    pub name: String,
    pub line: usize,
    /// Until the value is decrypted, this is a mask that differs for each ciphertext. So a change
    /// of the value is noticed without the tool.
    #[serde(with = "crate::value::sealed")]
    pub template: Template,
    /// Whether the value is not in the file as plain text.
    pub is_encrypted: bool,
    /// Whether dotenvx would run a `$(command)` in the value.
    pub has_command: bool,
}

impl FileVariable {
    pub fn secret(name: &str, line: usize, template: Template) -> Self {
        Self { name: name.to_owned(), line, template, is_encrypted: true, has_command: false }
    }

    pub(super) fn plain(name: &str, line: usize, template: Template) -> Self {
        Self { is_encrypted: false, ..Self::secret(name, line, template) }
    }

    pub(super) fn not_decrypted(name: &str, line: usize, ciphertext: &str) -> Self {
        let hash = blake3::hash(ciphertext.as_bytes()).to_hex();
        Self::secret(name, line, Template::of(Value::new(format!("{MASK}{}", &hash[..16]))))
    }

    /// The entries of a dotenv document that was secret as a whole.
    pub fn all_of(document: &Document) -> Vec<Self> {
        let secret = |entry: &Entry| Self::secret(&entry.key, entry.line, entry.template.clone());
        document.entries.iter().map(secret).collect()
    }

    /// The error for a value that only a command from `file` could supply.
    pub fn command_error(&self, file: &str) -> Option<Error> {
        if !self.has_command {
            return None;
        }
        let cause =
            format!("{} has a $(command), and git env runs no command from a file", self.name);
        let hint = FormatHint::OverrideCommandValue { key: self.name.clone() };
        Some(Error::at(Kind::NoAccess, file, self.line, cause).hint(hint))
    }
}
