//! Finds the keys and values of a document, whatever its syntax is.

use std::collections::BTreeMap;
use std::ops::Range;

use super::Document;
use crate::error::Result;
use crate::format::encoding::line_end;
use crate::format::nested::Tree;
use crate::format::{EditOp, Entry, Syntax, Type, dotenv, flat, line_number};
use crate::value::Value;

impl Document {
    /// Whether this is a YAML file with several documents. Its keys start with a document index.
    pub fn is_multi_document(&self) -> bool {
        self.tree.as_ref().is_some_and(Tree::is_multi_document)
    }

    /// The outermost list that contains `key`, as JSON. Pass it to `points_to_same_item` later.
    pub fn enclosing_list(&self, key: &str) -> Option<Value> {
        self.tree.as_ref()?.enclosing_list(key)
    }

    /// Whether the indexes in `key` select the same items as when `enclosing_list` returned
    /// `old_list`.
    pub fn points_to_same_item(&self, key: &str, old_list: Option<&Value>) -> bool {
        self.tree
            .as_ref()
            .zip(old_list)
            .is_none_or(|(tree, old_list)| tree.points_to_same_item(key, old_list))
    }

    /// The line of the first comma that JSONC allows and JSON does not.
    pub fn trailing_comma_line(&self) -> Option<usize> {
        Some(line_number(self.text.expose(), self.tree.as_ref()?.trailing_comma?))
    }

    /// Converts a key that the user typed to the form that `Entry::key` has.
    pub fn normalize_key(&self, typed: &str) -> Result<String> {
        if let Some(flat) = &self.flat {
            return flat::normalize_key(self, flat, typed);
        }
        self.tree.as_ref().map_or(Ok(typed.to_owned()), |tree| tree.normalize_key(self, typed))
    }

    /// The existing key that `typed` names in another way: with `:` or `__` between its steps, as
    /// in .NET, or without its INI section.
    pub fn key_meant_by(&self, typed: &str) -> Option<&str> {
        let dotted = typed.replace("__", ".").replace(':', ".");
        let entry = if dotted == typed {
            self.flat.as_ref()?.entry_in_any_section(&self.entries, typed)
        } else {
            let key = self.normalize_key(&dotted).ok()?;
            self.entries.iter().find(|entry| entry.key.eq_ignore_ascii_case(&key))
        };
        Some(&entry?.key)
    }

    /// Whether this is a flat file in which every key belongs to a section.
    pub fn has_only_keys_in_sections(&self) -> bool {
        self.flat.as_ref().is_some_and(|flat| !flat.has_keys_outside_sections())
    }

    /// The effective entry of `key`, which is the last one.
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

    /// Whether a later assignment of the same key overrides `entry`, which is one of `entries`.
    pub fn is_overridden(&self, entry: &Entry) -> bool {
        self.format.lists_duplicate_keys()
            && self.get(&entry.key).is_some_and(|last| last.line != entry.line)
    }

    /// The effective entry of each key.
    pub fn by_key(&self) -> BTreeMap<&str, &Entry> {
        self.entries.iter().map(|entry| (entry.key.as_str(), entry)).collect()
    }

    /// The value of `key` in the form that `EditOp::Raw` writes back. In a dotenv or flat file this
    /// is the original text, including quotes. In a nested file it is JSON.
    pub fn raw_value(&self, key: &str) -> Option<Value> {
        match &self.tree {
            Some(tree) => tree.raw_value(key),
            None if self.flat.is_some() => Some(Value::new(flat::raw_value(self, self.get(key)?))),
            None => self.get(key).map(|entry| Value::new(&self.text.expose()[entry.value.clone()])),
        }
    }

    /// The value without quotes, and with its references not expanded.
    pub fn unexpanded_value(&self, entry: &Entry) -> Value {
        let unquoted = || Value::new(dotenv::unquote(&self.text.expose()[entry.value.clone()]).1);
        entry.template.as_literal().cloned().unwrap_or_else(unquoted)
    }

    /// The values that other programs may read for `entry` of an INI file, in which they disagree
    /// about quotes, comments, `%` and `$`.
    pub fn other_readings(&self, entry: &Entry) -> Vec<Value> {
        if self.format.syntax != Some(Syntax::Ini) {
            return Vec::new();
        }
        let written = self.text.expose()[entry.value.start..entry.span.end].trim_end();
        if !written.contains([';', '#', '%', '$', '`', '"', '\'', '\n']) {
            return Vec::new();
        }
        let own = self.unexpanded_value(entry);
        flat::other_ini_readings(written)
            .into_iter()
            .map(Value::new)
            .filter(|it| *it != own)
            .collect()
    }

    /// The INI section that the offset `at` is in.
    pub fn section_at(&self, at: usize) -> Option<&str> {
        self.flat.as_ref()?.section_at(at)
    }

    /// The characters that start a comment line, apart from the `//` of JSON.
    pub fn comment_marks(&self) -> &'static [char] {
        match self.format.syntax {
            Some(Syntax::Properties) => &['#', '!'],
            Some(Syntax::Ini) => &['#', ';'],
            _ => &['#'],
        }
    }

    /// Whether the app is known to reject a file in which a key occurs twice.
    pub fn forbids_duplicate_keys(&self) -> bool {
        self.flat.as_ref().is_some_and(|flat| flat.forbids_duplicate_keys())
    }

    /// The range between the quotes of a value, or below its YAML block header. Returns `None` if
    /// the value has neither.
    pub fn quoted_range(&self, entry: &Entry) -> Option<Range<usize>> {
        let text = self.text.expose();
        let Range { start, end } = entry.value.clone();
        let quote_length = match &text.as_bytes()[start..end] {
            _ if self.format.syntax == Some(Syntax::Dotenv) => {
                let (quote, _) = dotenv::unquote(&text[start..end]);
                quote?.len_utf8()
            }
            [first, .., last] if self.format.syntax == Some(Syntax::Ini) => {
                (first == last && b"\"'".contains(first)).then_some(1)?
            }
            _ if self.flat.is_some() => return None,
            [b'|' | b'>', ..] => return Some(line_end(text, start).1.min(end)..end),
            [b'"', b'"', b'"', ..] => 3,
            [b'\'', b'\'', b'\'', ..] if self.format.syntax == Some(Syntax::Toml) => 3,
            [b'"' | b'\'', ..] => 1,
            _ => return None,
        };
        Some(start + quote_length..end - quote_length)
    }

    /// In a nested file, the current type of `key` and the type that setting `text` would give it.
    pub fn current_and_new_type(&self, key: &str, text: &Value) -> Option<(Option<Type>, Type)> {
        self.tree.as_ref().map(|tree| (tree.type_at(key), tree.type_for(key, text.expose())))
    }

    /// Whether the document already is in the state that the edit would produce. A raw dotenv value
    /// must also have the same quotes, because Docker reads them as a part of the value.
    pub fn already_satisfies(&self, key: &str, op: &EditOp) -> bool {
        if let Some(flat) = &self.flat {
            return flat::already_satisfies(self, flat, key, op);
        }
        let quote_of = |raw_value: &Value| dotenv::unquote(raw_value.expose()).0;
        let has_other_quotes = match (&self.tree, op) {
            (None, EditOp::Raw(wanted)) if self.format.is_readable_by_apps() => {
                self.raw_value(key).is_some_and(|current| quote_of(&current) != quote_of(wanted))
            }
            _ => false,
        };
        !has_other_quotes && self.has_same_meaning(key, op)
    }

    /// Like `already_satisfies`, but quotes that most loaders remove make no difference.
    pub fn has_same_meaning(&self, key: &str, op: &EditOp) -> bool {
        if let Some(flat) = &self.flat {
            return flat::already_satisfies(self, flat, key, op);
        }
        match (&self.tree, op, self.get(key)) {
            (Some(tree), ..) => tree.already_satisfies(self, key, op),
            (None, EditOp::Raw(raw_value), Some(entry)) if entry.loader_dependent.is_some() => {
                entry.loader_dependent.as_ref() == Some(raw_value)
            }
            (None, _, entry) => entry.map(|entry| &entry.template) == op.template().as_ref(),
        }
    }
}
