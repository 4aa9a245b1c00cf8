//! Recognises files that dotenvx, sops or git-crypt has encrypted. It decrypts nothing.
//!
//! Such a document has a `decryption_error`, so no operation edits it or copies values out of it.
//! The values that the tool left in plain text can still be read.

use memchr::memmem;

use super::encryption::{Encryption, EncryptionTool};
use super::{Document, Entry, FileFormat};
use crate::diagnostic::{FormatHint, SopsLayout, ToolEdit};
use crate::error::{Error, Kind, Result};
use crate::fs::TreePath;

pub(super) const DOTENVX_PREFIX: &str = "encrypted:";
pub(super) const DOTENVX_PUBLIC_KEY: &str = "DOTENV_PUBLIC_KEY";
/// The base64 length of the key, nonce and tag that start every dotenvx ciphertext.
const DOTENVX_MIN_LENGTH: usize = 88;
pub const SOPS_PREFIX: &str = "ENC[AES256_GCM,data:";
pub const GIT_CRYPT_HEADER: &[u8] = b"\0GITCRYPT\0";

impl EncryptionTool {
    pub fn name(self) -> &'static str {
        match self {
            Self::Dotenvx => "dotenvx",
            Self::Sops => "sops",
            Self::GitCrypt => "git-crypt",
        }
    }

    /// The tool that encrypted `bytes` as a whole, so that not even the keys can be read.
    pub fn of_whole_file(path: &TreePath, bytes: &[u8]) -> Option<Self> {
        if bytes.starts_with(GIT_CRYPT_HEADER) {
            return Some(Self::GitCrypt);
        }
        // sops does not know names such as `.env.production`, and wraps those files in JSON.
        let is_wrapped = bytes.starts_with(b"{")
            && !FileFormat::of(path).is_standalone_config()
            && memmem::find(bytes, SOPS_PREFIX.as_bytes()).is_some();
        is_wrapped.then_some(Self::Sops)
    }

    /// The tool whose ciphertext occurs anywhere in `bytes`, which can have any format.
    pub fn found_in(bytes: &[u8]) -> Option<Self> {
        if bytes.starts_with(GIT_CRYPT_HEADER) {
            return Some(Self::GitCrypt);
        }
        if memmem::find(bytes, SOPS_PREFIX.as_bytes()).is_some() {
            return Some(Self::Sops);
        }
        let mut starts = memmem::find_iter(bytes, DOTENVX_PREFIX);
        starts.any(|start| is_dotenvx_ciphertext(&bytes[start..])).then_some(Self::Dotenvx)
    }

    /// Whether `value` is a value that dotenvx or sops has encrypted.
    pub fn is_ciphertext(value: &str) -> bool {
        value.starts_with(SOPS_PREFIX) || is_dotenvx_ciphertext(value.as_bytes())
    }

    /// The error for any attempt to read the encrypted values of `path`, or to change the file.
    pub fn error(self, path: &TreePath) -> Error {
        self.error_for(path, SopsLayout::Wrapped)
    }

    fn error_for(self, file: &TreePath, layout: SopsLayout) -> Error {
        let path = file.to_string();
        let hint = match self {
            Self::Dotenvx => FormatHint::UseDotenvx { path, edit: ToolEdit::Any },
            Self::Sops => FormatHint::UseSops { path, edit: ToolEdit::Any, layout },
            Self::GitCrypt => FormatHint::UnlockGitCrypt,
        };
        let limit = match self {
            Self::GitCrypt => "cannot decrypt or change it",
            _ => "does not change it, and shows its values only with --reveal",
        };
        let message = format!("{file} is encrypted by {}; git env {limit}", self.name());
        Error::new(Kind::NoAccess, message).hint(hint)
    }
}

fn is_dotenvx_ciphertext(text: &[u8]) -> bool {
    let is_base64 = |byte: &u8| byte.is_ascii_alphanumeric() || b"+/=".contains(byte);
    let body = text.strip_prefix(DOTENVX_PREFIX.as_bytes()).unwrap_or_default();
    body.get(..DOTENVX_MIN_LENGTH).is_some_and(|start| start.iter().all(is_base64))
}

/// The value of `entry`, or an empty string if the value has references.
fn literal(entry: &Entry) -> &str {
    entry.template.as_literal().map_or("", |value| value.expose())
}

/// Refuses bytes that another tool has encrypted as a whole.
pub(super) fn check_readable(path: &TreePath, bytes: &[u8]) -> Result<()> {
    match EncryptionTool::of_whole_file(path, bytes) {
        Some(tool) => Err(tool.error(path)),
        None => Ok(()),
    }
}

impl Document {
    /// If another tool has encrypted the values, records that the document cannot be decrypted.
    /// The tool's metadata is removed from the entries, because the app does not read it.
    pub(super) fn detect_foreign_encryption(&mut self) {
        let Some(tool) = self.detect_tool() else { return };
        let has_key_paths = self.format.has_qualified_keys();
        let is_metadata: fn(&str) -> bool = match (tool, has_key_paths, self.is_multi_document()) {
            (EncryptionTool::Sops, false, _) => |key| key.starts_with("sops_"),
            (EncryptionTool::Sops, true, false) => |key| key.starts_with("sops."),
            (EncryptionTool::Sops, true, true) => {
                |key| key.split_once('.').is_some_and(|(_, path)| path.starts_with("sops."))
            }
            _ => |key| key.starts_with(DOTENVX_PUBLIC_KEY),
        };
        self.entries.retain(|entry| !is_metadata(&entry.key));
        let layout = match (has_key_paths, self.path.as_str().ends_with(".env")) {
            (true, _) => SopsLayout::Nested,
            (false, true) => SopsLayout::Dotenv,
            (false, false) => SopsLayout::DotenvWithOtherName,
        };
        self.decryption_error = Some(tool.error_for(&self.path, layout));
        // The marker of sops takes precedence wherever it occurs in the text.
        let has_sops_marker = self.text.expose().contains(SOPS_PREFIX);
        self.format.encryption =
            Encryption::Foreign(if has_sops_marker { EncryptionTool::Sops } else { tool });
    }

    fn detect_tool(&self) -> Option<EncryptionTool> {
        if self.format.has_envelope() {
            return None;
        }
        if self.entries.iter().any(|entry| literal(entry).starts_with(SOPS_PREFIX)) {
            return Some(EncryptionTool::Sops);
        }
        if !self.format.defines_variables() {
            return None;
        }
        // A file with a dotenvx public key belongs to dotenvx, even before it has encrypted values.
        let belongs_to_dotenvx = |entry: &Entry| {
            entry.key.starts_with(DOTENVX_PUBLIC_KEY) && !literal(entry).is_empty()
                || is_dotenvx_ciphertext(literal(entry).as_bytes())
        };
        self.entries.iter().any(belongs_to_dotenvx).then_some(EncryptionTool::Dotenvx)
    }

    /// Whether another tool has encrypted this file's values.
    pub fn is_encrypted_by_other_tool(&self) -> bool {
        self.encrypted_by().is_some()
    }

    /// The other tool that has encrypted this file's values.
    pub fn encrypted_by(&self) -> Option<EncryptionTool> {
        match self.format.encryption {
            Encryption::Foreign(tool) => Some(tool),
            Encryption::None | Encryption::Envelope => None,
        }
    }

    /// Why the value of `entry` cannot be read, or `None` if it can.
    pub fn read_error_for(&self, entry: &Entry) -> Option<&Error> {
        if let Some(error) = self.conflict_error_for(&entry.key) {
            return Some(error);
        }
        let error = self.decryption_error.as_ref()?;
        let is_ciphertext =
            [SOPS_PREFIX, DOTENVX_PREFIX].iter().any(|prefix| literal(entry).starts_with(prefix));
        (is_ciphertext || !self.is_encrypted_by_other_tool()).then_some(error)
    }

    /// The entries whose values can be read, which is all of them unless decryption failed.
    pub fn readable_entries(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(|entry| self.read_error_for(entry).is_none())
    }
}
