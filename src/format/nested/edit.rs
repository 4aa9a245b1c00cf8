//! Changes one key of a nested file: checks that the change is possible, and picks the first draft
//! that gives the intended result.

use std::collections::HashSet;

use super::compare::Comparison;
use super::data::Data;
use super::failure::NO_ANCHOR;
use super::path::key_of;
use super::tree::{Body, Layout, NodeId};
use super::write::{Draft, Writer};
use super::{Step, Tree, Type};
use crate::diagnostic::FormatHint;
use crate::error::{Error, Kind, Result};
use crate::format::{Document, EditOp, line_number};
use crate::value::Value;

/// The error for a key that cannot be changed.
pub fn refusal(document: &Document, key: &str, reason: &str) -> Error {
    Error::new(Kind::Refused, format!("cannot change {key} in {}: {reason}", document.path))
}

/// The edit of one key. `steps` is the parsed form of `key`.
pub struct Edit<'a, 'd> {
    pub writer: &'a Writer<'d>,
    pub key: &'a str,
    pub steps: &'a [Step],
}

impl Edit<'_, '_> {
    /// A writer for the next step of the same edit.
    fn writer_for<'a>(&'a self, document: &'a Document) -> Result<Writer<'a>> {
        let tree = document.tree.as_ref().ok_or_else(|| self.no_safe_edit_error())?;
        Ok(Writer::new(document, tree, self.writer.newline))
    }

    fn refusal(&self, reason: &str) -> Error {
        refusal(self.writer.document, self.key, reason)
    }

    /// Describes the first `depth` steps of the key, for a message.
    fn describe_prefix(&self, depth: usize) -> String {
        if depth == 0 { "the top of the file".into() } else { key_of(&self.steps[..depth]) }
    }

    /// Fails if the first `depth` steps lead to a value. Callers have already found that the value
    /// is not written at that path, so it can only come from a YAML anchor.
    fn check_not_via_alias(&self, depth: usize) -> Result<()> {
        let Some(source) = self.writer.tree.find(self.writer.tree.root, &self.steps[..depth])
        else {
            return Ok(());
        };
        let line =
            line_number(self.writer.document.text.expose(), self.writer.tree[source].head.start);
        let error =
            self.refusal(&format!("{} comes from a YAML anchor", self.describe_prefix(depth)));
        Err(error.hint(FormatHint::EditAnchor { line }))
    }

    /// The document with `data` at the key. Missing parents are created.
    pub fn set(&self, data: &Data) -> Result<Document> {
        let tree = self.writer.tree;
        let path_nodes = self.writer.tree.path_nodes(self.steps);
        if let Some(&id) = path_nodes.get(self.steps.len())
            && tree.is_toml_table(id)
        {
            return self.set_table(id, data);
        }
        self.first_correct_draft(self.drafts(&path_nodes, data, 0)?, |new| {
            new.find(new.root, self.steps).is_some_and(|id| Data::of(new, id) == *data)
                && Comparison { old: tree, new, removes: false }.equal_except(&[self.steps])
        })
    }

    /// The possible ways to write `data` at the key. `path_nodes` holds the nodes along the key
    /// that exist. `added` is the number of children that other edits of the same batch have
    /// already added to the last of those nodes.
    pub fn drafts(&self, path_nodes: &[NodeId], data: &Data, added: usize) -> Result<Vec<Draft>> {
        let tree = self.writer.tree;
        let depth = path_nodes.len() - 1;
        let last = &tree[path_nodes[path_nodes.len() - 1]];
        let nested = |from: usize| {
            data.clone()
                .nested(&self.steps[from..])
                .ok_or_else(|| self.refusal("a new list starts at [0]"))
        };
        Ok(match (self.steps.get(depth), &last.body) {
            (None, _) if tree[path_nodes[depth - 1]].layout == Layout::MultiDocument => {
                return Err(self.whole_document_error());
            }
            (None, _) => self.writer.replace(path_nodes, data),
            (Some(_), _) if last.layout == Layout::MultiDocument => {
                return Err(self.whole_document_error());
            }
            (Some(_), Body::Alias(_)) => {
                self.check_not_via_alias(depth)?;
                return Err(self.no_safe_edit_error());
            }
            (Some(_), Body::Scalar(Type::Null, _)) => {
                self.writer.replace(path_nodes, &nested(depth)?)
            }
            (Some(_), Body::Scalar(kind, _)) => {
                return Err(self.refusal(&format!(
                    "{} is {}, and has no keys",
                    self.describe_prefix(depth),
                    kind.description()
                )));
            }
            (Some(Step::Index(index)), Body::List) if *index > last.children.len() + added => {
                return Err(self.refusal(&format!(
                    "the next item of {} is [{}]",
                    self.describe_prefix(depth),
                    last.children.len()
                )));
            }
            (Some(step @ Step::Index(_)), Body::List) | (Some(step @ Step::Name(_)), Body::Map) => {
                if depth + 1 < self.steps.len() {
                    self.check_not_via_alias(depth + 1)?;
                }
                self.writer.insert(
                    path_nodes,
                    &self.steps[..depth],
                    step,
                    &nested(depth + 1)?,
                    added > 0,
                )
            }
            (Some(_), body) => {
                let what = if *body == Body::List {
                    "a list, so select an item by its index"
                } else {
                    "a map, so select a key by its name"
                };
                return Err(self.refusal(&format!("{} is {what}", self.describe_prefix(depth))));
            }
        })
    }

    /// Replaces a TOML table key by key, because its text can be spread over the file.
    fn set_table(&self, id: NodeId, data: &Data) -> Result<Document> {
        if let (Data::Map(new), Data::Map(old)) = (data, Data::of(self.writer.tree, id))
            && !new.is_empty()
        {
            let sets = new
                .iter()
                .map(|(name, data)| (name, EditOp::Typed(Type::Json, Value::new(data.to_json()))));
            let kept: HashSet<_> = new.iter().map(|(name, _)| name).collect();
            let removed = old.iter().filter(|(name, _)| !kept.contains(name));
            let key = |name: &String| key_of(&[self.steps, &[Step::Name(name.clone())]].concat());
            let ops = sets.chain(removed.map(|(name, _)| (name, EditOp::Unset)));
            let ops: Vec<_> = ops.map(|(name, op)| (key(name), op)).collect();
            return self.writer.document.clone().edit_all(&ops);
        }
        if matches!(self.steps.last(), Some(Step::Index(_))) {
            return Err(self
                .refusal("this list item is a TOML table with its own header")
                .hint(FormatHint::SetTableKeysSeparately));
        }
        let document = self.unset()?;
        Edit { writer: &self.writer_for(&document)?, ..*self }.set(data)
    }

    /// Removes the key and its duplicates, so that an earlier duplicate does not become effective.
    pub fn unset(&self) -> Result<Document> {
        let path_nodes = self.writer.tree.path_nodes(self.steps);
        if path_nodes.len() <= self.steps.len() {
            let is_alias =
                matches!(self.writer.tree[path_nodes[path_nodes.len() - 1]].body, Body::Alias(_));
            self.check_not_via_alias(path_nodes.len() - usize::from(is_alias))?;
            return Err(self.no_safe_edit_error());
        }
        if self.writer.tree[path_nodes[path_nodes.len() - 2]].layout == Layout::MultiDocument {
            return Err(self.whole_document_error());
        }
        let mut document = self.remove_one(&path_nodes)?;
        if !matches!(self.steps.last(), Some(Step::Name(_))) {
            return Ok(document);
        }
        while let Some(tree) = &document.tree {
            let path_nodes = tree.path_nodes(self.steps);
            if path_nodes.len() <= self.steps.len() {
                break;
            }
            let writer = self.writer_for(&document)?;
            let smaller = Edit { writer: &writer, ..*self }.remove_one(&path_nodes)?;
            document = smaller;
        }
        Ok(document)
    }

    fn remove_one(&self, path_nodes: &[NodeId]) -> Result<Document> {
        let old = self.writer.tree;
        self.first_correct_draft(self.writer.remove(path_nodes), |new| {
            let is_smaller = new.nodes.len() < old.nodes.len() || new[new.root].children.is_empty();
            is_smaller && Comparison { old, new, removes: true }.equal_except(&[self.steps])
        })
    }

    /// Returns the result of the first draft that parses and passes `is_correct`.
    fn first_correct_draft(
        &self,
        drafts: Vec<Draft>,
        is_correct: impl Fn(&Tree) -> bool,
    ) -> Result<Document> {
        let mut error = self.no_safe_edit_error();
        for draft in drafts {
            match self.writer.document.with_text(&self.writer.apply(&draft)) {
                Ok(edited) if edited.tree.as_ref().is_some_and(&is_correct) => return Ok(edited),
                Err(cause) if cause.kind == Kind::TooLarge => return Err(cause),
                Err(cause) if cause.message.contains(NO_ANCHOR) => {
                    error = self.refusal("the value contains a YAML anchor that other keys use");
                }
                _ => {}
            }
        }
        Err(error)
    }

    fn no_safe_edit_error(&self) -> Error {
        self.refusal("git env found no way to change only this key").hint(self.edit_hint())
    }

    fn whole_document_error(&self) -> Error {
        self.refusal("a whole YAML document cannot be added, replaced or removed by key")
            .hint(self.edit_hint())
    }

    fn edit_hint(&self) -> FormatHint {
        FormatHint::EditWholeFile { path: self.writer.document.path.to_string() }
    }
}
