//! A parsed file of any format: its text, and the place of everything in it.

mod edit;
mod limits;
mod name_index;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

pub(super) use edit::KeyEdit;
use limits::check_counts;
pub(super) use limits::{ENTRY_LIMIT, too_many};
pub(super) use name_index::NameIndex;

use super::encoding::{Encoding, decode, line_end};
use super::nested::{self, Tree};
use super::{Entry, Format, Setting, Type, dotenv, is_encrypted, line_number};
use crate::error::{Error, Kind, Result};
use crate::fs::TreePath;
use crate::value::{Content, SIZE_LIMIT, Value, too_large};

#[derive(Clone, Debug)]
pub struct Document {
    pub path: TreePath,
    pub text: Value,
    /// In the file's order. A dotenv file's duplicates are among them.
    pub entries: Vec<Entry>,
    /// Those of a nested file that a duplicate key hides.
    pub shadowed: Vec<Entry>,
    /// Comments on lines of their own, and after values, in order.
    pub comments: Vec<Range<usize>>,
    /// Lines that are neither an assignment nor a comment, by number. They are kept as they are.
    pub strays: Vec<(usize, Range<usize>)>,
    /// Of an encrypted file, why the user cannot read it. `lock_of` says which values that affects.
    pub locked: Option<Error>,
    pub(super) encoding: Encoding,
    /// `None` for a dotenv file.
    pub(super) tree: Option<Tree>,
    /// Finds `entries` by key.
    pub(super) index: Arc<NameIndex>,
}

impl Document {
    pub fn parse(path: &TreePath, content: &Content) -> Result<Self> {
        let format = format_of(path)?;
        check_plain(path)?;
        super::foreign::check_readable(path, content.expose())?;
        let (text, encoding) = decode(content.expose()).ok_or_else(|| {
            Error::new(Kind::Syntax, format!("{path} is not text in UTF-8, UTF-16 or Latin-1"))
                .hint("save it as UTF-8, or bring back an earlier version with `git env snapshot restore`")
        })?;
        Self::read(path, format, &text, encoding)
    }

    /// `text` in the encoding of the file's `old` content, which need not parse.
    pub fn replacing(path: &TreePath, old: Option<&Content>, text: &str) -> Result<Self> {
        let encoding = old.and_then(|old| decode(old.expose())).map(|(_, encoding)| encoding);
        Self::read(path, format_of(path)?, text, encoding.unwrap_or(Encoding::Utf8 { bom: false }))
    }

    /// Other text in the same file and encoding.
    pub fn with_text(&self, text: &str) -> Result<Self> {
        Self::read(&self.path, format_of(&self.path)?, text, self.encoding)
    }

    fn read(path: &TreePath, format: Format, text: &str, encoding: Encoding) -> Result<Self> {
        if text.len() > SIZE_LIMIT {
            return Err(too_large(format!("{path} would grow")));
        }
        check_counts(path, format, text)?;
        let mut document = match format {
            Format::Dotenv => dotenv::parse(path, Value::new(text), encoding),
            Format::Nested(syntax) => nested::parse(path, syntax, Value::new(text), encoding),
        }?;
        document.lock_if_foreign();
        Ok(document)
    }

    pub fn content(&self) -> Result<Content> {
        check_plain(&self.path)?;
        self.encoding.encode(self.text.expose()).map(Content::new).ok_or_else(|| {
            let message =
                format!("{} is saved as Latin-1, which lacks a character of the value", self.path);
            Error::new(Kind::Refused, message).hint("save the file as UTF-8 first")
        })
    }

    pub fn is_nested(&self) -> bool {
        self.tree.is_some()
    }

    /// Whether it is YAML with several documents, whose keys start with an index.
    pub fn has_documents(&self) -> bool {
        self.tree.as_ref().is_some_and(Tree::has_documents)
    }

    /// What `keeps_place` needs to know later, if `key` leads through a list.
    pub fn list_around(&self, key: &str) -> Option<Value> {
        self.tree.as_ref()?.list_around(key)
    }

    /// Whether `key` still leads through the same items as when `list_around` gave `around`.
    pub fn keeps_place(&self, key: &str, around: Option<&Value>) -> bool {
        self.tree.as_ref().zip(around).is_none_or(|(tree, around)| tree.keeps_place(key, around))
    }

    /// The line of the first comma that JSONC allows and JSON does not.
    pub fn trailing_comma(&self) -> Option<usize> {
        Some(line_number(self.text.expose(), self.tree.as_ref()?.trailing_comma?))
    }

    /// A key that the user typed, as entries spell it.
    pub fn key(&self, typed: &str) -> Result<String> {
        self.tree.as_ref().map_or(Ok(typed.to_owned()), |tree| tree.key(self, typed))
    }

    /// The entry of `key` that counts: the last.
    pub fn get(&self, key: &str) -> Option<&Entry> {
        self.entries_of(key).next_back()
    }

    /// Every entry of `key`, in the file's order.
    pub fn entries_of(&self, key: &str) -> impl DoubleEndedIterator<Item = &Entry> + use<'_> {
        let positions = self.index.positions(&self.entries, |entry| &entry.key, key);
        positions.into_iter().map(|position| &self.entries[position])
    }

    /// Whether `key` has a value. In a nested file, that can also be a list or a map.
    pub fn has(&self, key: &str) -> bool {
        match &self.tree {
            Some(tree) => tree.type_at(key).is_some(),
            None => self.get(key).is_some(),
        }
    }

    /// The entries that count, by key.
    pub fn by_key(&self) -> BTreeMap<&str, &Entry> {
        self.entries.iter().map(|entry| (entry.key.as_str(), entry)).collect()
    }

    /// The value of `key` in a form that `Setting::Spelled` writes back. In a dotenv file that is
    /// its own text, quotes and all, and in a nested one, JSON.
    pub fn spelling(&self, key: &str) -> Option<Value> {
        match &self.tree {
            Some(tree) => tree.spelling(key),
            None => self.get(key).map(|entry| Value::new(&self.text.expose()[entry.value.clone()])),
        }
    }

    /// The value for people to read: its text, or if it refers to others, as it is written.
    pub fn written(&self, entry: &Entry) -> Value {
        let unquoted = || Value::new(dotenv::unquote(&self.text.expose()[entry.value.clone()]).1);
        entry.template.as_literal().cloned().unwrap_or_else(unquoted)
    }

    /// What lies between the value's quotes, or below its block header. `None` if it is bare.
    pub fn inside(&self, entry: &Entry) -> Option<Range<usize>> {
        let (text, Range { start, end }) = (self.text.expose(), entry.value.clone());
        let marks = match &text.as_bytes()[start..end] {
            _ if !self.is_nested() => dotenv::unquote(&text[start..end]).0.map(|_| 1)?,
            [b'|' | b'>', ..] => return Some(line_end(text, start).1.min(end)..end),
            [b'"', b'"', b'"', ..] => 3,
            [b'\'', b'\'', b'\'', ..]
                if Format::of(&self.path) == Some(Format::Nested(nested::Syntax::Toml)) =>
            {
                3
            }
            [b'"' | b'\'', ..] => 1,
            _ => return None,
        };
        Some(start + marks..end - marks)
    }

    /// In a nested file, the type that `key` has, and the one that `text` would give it.
    pub fn types(&self, key: &str, text: &Value) -> Option<(Option<Type>, Type)> {
        self.tree.as_ref().map(|tree| (tree.type_at(key), tree.type_for(key, text.expose())))
    }

    /// Whether `key` already is as `setting` asks.
    pub fn holds(&self, key: &str, setting: &Setting) -> bool {
        match (&self.tree, setting, self.get(key)) {
            (Some(tree), ..) => tree.holds(self, key, setting),
            (None, Setting::Spelled(spelled), Some(entry)) if entry.disputed.is_some() => {
                entry.disputed.as_ref() == Some(spelled)
            }
            (None, _, entry) => entry.map(|entry| &entry.template) == setting.template().as_ref(),
        }
    }
}

/// An encrypted file's bytes are never taken for its text, nor its text written as its bytes.
fn check_plain(path: &TreePath) -> Result<()> {
    match is_encrypted(path) {
        true => Err(Error::new(Kind::Refused, format!("{path} is encrypted"))),
        false => Ok(()),
    }
}

fn format_of(path: &TreePath) -> Result<Format> {
    Format::of(path).ok_or_else(|| super::unknown_format(path))
}
