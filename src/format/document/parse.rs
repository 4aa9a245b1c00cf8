//! Converts between the stored bytes of a file and a `Document`, with the parser for its syntax.

use super::Document;
use super::limits::check_counts;
use crate::diagnostic::FormatHint;
use crate::error::{Error, Kind, Result};
use crate::format::encoding::{Encoding, decode};
use crate::format::nested::{self, NestedSyntax};
use crate::format::{FileFormat, Syntax, dotenv, flat, foreign, unknown_format};
use crate::fs::TreePath;
use crate::value::{Content, SIZE_LIMIT, Value, too_large};

impl Document {
    /// Decodes and parses the stored bytes of a file. Fails for a file that git env encrypts.
    pub fn parse(path: &TreePath, content: &Content) -> Result<Self> {
        let syntax = syntax_of(path)?;
        check_not_encrypted(path)?;
        foreign::check_readable(path, content.expose())?;
        let (text, encoding) = decode(content.expose()).ok_or_else(|| {
            Error::new(Kind::Syntax, format!("{path} is not text in UTF-8, UTF-16 or Latin-1"))
                .hint(FormatHint::SaveAsUtf8OrRestore)
        })?;
        Self::read(path, syntax, &text, encoding)
    }

    /// Parses `text` as the new content of a file. The document keeps the encoding of the `old`
    /// content, which does not have to be valid in its syntax.
    pub fn parse_replacement(path: &TreePath, old: Option<&Content>, text: &str) -> Result<Self> {
        let encoding = old.and_then(|old| decode(old.expose())).map(|(_, encoding)| encoding);
        Self::read(path, syntax_of(path)?, text, encoding.unwrap_or(Encoding::PLAIN_UTF_8))
    }

    /// Parses `text` with the path and the encoding of this document.
    pub fn with_text(&self, text: &str) -> Result<Self> {
        Self::read(&self.path, syntax_of(&self.path)?, text, self.encoding)
    }

    fn read(path: &TreePath, syntax: Syntax, text: &str, encoding: Encoding) -> Result<Self> {
        if text.len() > SIZE_LIMIT {
            return Err(too_large(format!("{path} would grow")));
        }
        check_counts(path, syntax, text)?;
        let source = Value::new(text);
        let mut document = match syntax {
            Syntax::Dotenv => dotenv::parse(path, source, encoding),
            Syntax::Json => nested::parse(path, NestedSyntax::Json, source, encoding),
            Syntax::Yaml => nested::parse(path, NestedSyntax::Yaml, source, encoding),
            Syntax::Toml => nested::parse(path, NestedSyntax::Toml, source, encoding),
            Syntax::Properties => flat::parse_properties(path, source, encoding),
            Syntax::Ini => flat::parse_ini(path, source, encoding),
        }?;
        document.detect_foreign_encryption();
        Ok(document)
    }

    /// Fails if the encoding of the file lacks a character of the text. An envelope stores
    /// ciphertext, so it can hold any text.
    pub fn check_encodable(&self) -> Result<()> {
        if !self.format.has_envelope() {
            self.content()?;
        }
        Ok(())
    }

    /// The bytes to store in the file. Fails for a file that git env encrypts.
    pub fn content(&self) -> Result<Content> {
        check_not_encrypted(&self.path)?;
        self.encoding.encode(self.text.expose()).map(Content::new).ok_or_else(|| {
            let message = format!(
                "{} is saved as Latin-1, which cannot store a character of the value",
                self.path
            );
            Error::new(Kind::Refused, message).hint(FormatHint::SaveAsUtf8)
        })
    }
}

/// Refuses an encrypted file, so that ciphertext is never parsed as plain text and plain text is
/// never written to the file.
fn check_not_encrypted(path: &TreePath) -> Result<()> {
    if FileFormat::of(path).has_envelope() {
        return Err(Error::new(Kind::Refused, format!("{path} is encrypted")));
    }
    Ok(())
}

fn syntax_of(path: &TreePath) -> Result<Syntax> {
    FileFormat::of(path).syntax.ok_or_else(|| unknown_format(path))
}
