//! A parsed file: its text, and the place of everything in it.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::encoding::{Encoding, decode};
use super::{Template, dotenv, is_dotenv};
use crate::error::{Error, Kind, Result};
use crate::fs::TreePath;
use crate::value::{Content, MASK, SIZE_LIMIT, Value, sealed};

#[derive(Clone, Debug)]
pub struct Document {
    pub path: TreePath,
    pub text: Value,
    /// In the file's order, duplicates included.
    pub entries: Vec<Entry>,
    /// Comments on lines of their own, and after values.
    pub comments: Vec<Range<usize>>,
    /// Lines that are neither an assignment nor a comment, by number. They are kept as they are.
    pub strays: Vec<(usize, Range<usize>)>,
    pub(super) encoding: Encoding,
}

/// One assignment.
#[derive(Clone, Debug)]
pub struct Entry {
    pub key: String,
    pub line: usize,
    pub template: Template,
    /// Its whole lines, with the last line end.
    pub span: Range<usize>,
    /// The value as spelled, with its quotes.
    pub value: Range<usize>,
}

/// What a key is to become. Serialised only into encrypted records.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Setting {
    /// Exactly this text.
    Literal(#[serde(with = "sealed")] Value),
    /// Text whose references are expanded when it is read.
    Template(#[serde(with = "sealed")] Value),
    /// The file's own syntax, quotes and all, as taken from another version of it.
    Spelled(#[serde(with = "sealed")] Value),
    Unset,
}

impl Setting {
    /// What reading the key must give afterwards.
    pub fn template(&self) -> Option<Template> {
        match self {
            Self::Literal(text) => Some(Template::literal(text.expose())),
            Self::Template(text) => Some(Template::parse(text.expose())),
            Self::Spelled(text) => Some(dotenv::read_spelling(text.expose())),
            Self::Unset => None,
        }
    }

    /// Refuses text that cannot be a value.
    pub fn check(&self, key: &str) -> Result<()> {
        let (Self::Literal(text) | Self::Template(text)) = self else { return Ok(()) };
        let (kind, why) = match text.expose() {
            text if text.contains('\0') => (Kind::Usage, "holds a NUL byte, which no variable can"),
            text if text.contains(MASK) => {
                (Kind::Refused, "holds the mask that stands for a secret")
            }
            text if text.len() > SIZE_LIMIT => (Kind::TooLarge, "is past the limit of 32 MB"),
            _ => return Ok(()),
        };
        Err(Error::new(kind, format!("the value for {key} {why}")))
    }
}

impl Document {
    pub fn parse(path: &TreePath, content: &Content) -> Result<Self> {
        if !is_dotenv(path) {
            return Err(Error::new(Kind::Usage, format!("{path} is not a dotenv file"))
                .hint("only files named like .env, .env.NAME or NAME.env are read by key"));
        }
        let (text, encoding) = decode(content.expose()).ok_or_else(|| {
            Error::new(Kind::Syntax, format!("{path} is not text in UTF-8, UTF-16 or Latin-1"))
                .hint("save it as UTF-8, or bring back an earlier version with `git env snapshot restore`")
        })?;
        dotenv::parse(path, Value::new(text), encoding)
    }

    pub fn content(&self) -> Result<Content> {
        self.encoding.encode(self.text.expose()).map(Content::new).ok_or_else(|| {
            let message =
                format!("{} is saved as Latin-1, which lacks a character of the value", self.path);
            Error::new(Kind::Refused, message).hint("save the file as UTF-8 first")
        })
    }

    /// The assignment of `key` that counts: the last.
    pub fn get(&self, key: &str) -> Option<&Entry> {
        self.entries.iter().rfind(|entry| entry.key == key)
    }

    /// The assignments that count, by key.
    pub fn by_key(&self) -> BTreeMap<&str, &Entry> {
        self.entries.iter().map(|entry| (entry.key.as_str(), entry)).collect()
    }

    /// How the value that counts for `key` is spelled.
    pub fn spelling(&self, key: &str) -> Option<Value> {
        self.get(key).map(|entry| Value::new(&self.text.expose()[entry.value.clone()]))
    }

    /// The value for people to read: its text, or if it refers to others, as it is written.
    pub fn written(&self, entry: &Entry) -> Value {
        let unquoted = || Value::new(dotenv::unquote(&self.text.expose()[entry.value.clone()]).1);
        entry.template.as_literal().cloned().unwrap_or_else(unquoted)
    }

    /// This document with one key changed. The result is read again, and refused unless that key
    /// reads as asked and every other as before.
    pub fn edited(&self, key: &str, setting: &Setting) -> Result<Self> {
        let wanted = setting.template();
        if self.get(key).map(|entry| &entry.template) == wanted.as_ref() {
            return Ok(self.clone());
        }
        let text = dotenv::edit(self, key, setting);
        if text.len() > SIZE_LIMIT {
            let message =
                format!("{} would grow past the limit of {} MB", self.path, SIZE_LIMIT >> 20);
            return Err(Error::new(Kind::TooLarge, message));
        }
        let edited = self.with_text(&text).ok().filter(|edited| {
            edited.get(key).map(|entry| &entry.template) == wanted.as_ref()
                && edited.others(key).eq(self.others(key))
        });
        edited.ok_or_else(|| {
            let message =
                format!("{key} cannot be written to {} so that it reads back the same", self.path);
            Error::new(Kind::Refused, message).hint("edit the file by hand")
        })
    }

    /// Other text in the same file and encoding.
    pub fn with_text(&self, text: &str) -> Result<Self> {
        dotenv::parse(&self.path, Value::new(text), self.encoding)
    }

    fn others<'a>(&'a self, key: &'a str) -> impl Iterator<Item = (&'a str, &'a Template)> {
        let others = self.entries.iter().filter(move |entry| entry.key != key);
        others.map(|entry| (entry.key.as_str(), &entry.template))
    }
}
