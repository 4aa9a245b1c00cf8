//! One key's change: whether it can be made, and which draft makes it.

use std::collections::HashSet;

use super::compare::Comparison;
use super::data::Data;
use super::path::key_of;
use super::read::NO_ANCHOR;
use super::tree::{Body, Id, Layout};
use super::write::{Draft, Writer};
use super::{Step, Tree, Type};
use crate::error::{Error, Kind, Result};
use crate::format::{Document, Setting, line_number};
use crate::shell::shell_word;
use crate::value::Value;

pub fn refusal(document: &Document, key: &str, why: &str) -> Error {
    Error::new(Kind::Refused, format!("cannot change {key} in {}: {why}", document.path))
}

pub struct Edit<'a, 'd> {
    pub writer: &'a Writer<'d>,
    pub key: &'a str,
    pub steps: &'a [Step],
}

impl Edit<'_, '_> {
    /// A writer for the next step of the same edit.
    fn writer_for<'a>(&'a self, document: &'a Document) -> Result<Writer<'a>> {
        let tree = document.tree.as_ref().ok_or_else(|| self.unfit())?;
        Ok(Writer::new(document, tree, self.writer.newline))
    }

    fn refusal(&self, why: &str) -> Error {
        refusal(self.writer.document, self.key, why)
    }

    fn name(&self, depth: usize) -> String {
        if depth == 0 { "the top of the file".into() } else { key_of(&self.steps[..depth]) }
    }

    /// Refuses to reach into what the first `depth` steps borrow from another place in the file.
    fn check_not_borrowed(&self, depth: usize) -> Result<()> {
        let Some(source) = self.writer.tree.find(self.writer.tree.root, &self.steps[..depth])
        else {
            return Ok(());
        };
        let line =
            line_number(self.writer.document.text.expose(), self.writer.tree[source].head.start);
        let error = self.refusal(&format!("{} comes through an anchor", self.name(depth)));
        Err(error.hint(format!("change it for all who share it, under the key on line {line}")))
    }

    pub fn set(&self, data: &Data) -> Result<Document> {
        let (tree, chain) = (self.writer.tree, self.writer.tree.chain(self.steps));
        if let Some(&id) = chain.get(self.steps.len())
            && tree.is_toml_table(id)
        {
            return self.set_table(id, data);
        }
        self.first_right(self.drafts(&chain, data, 0)?, |new| {
            new.find(new.root, self.steps).is_some_and(|id| Data::of(new, id) == *data)
                && Comparison { old: tree, new, removes: false }.agree_except(&[self.steps])
        })
    }

    /// The ways to write `data` at the key, whose nodes are `chain` as far as they exist. Other
    /// edits of the same batch have already `added` so many children to the last of those nodes.
    pub fn drafts(&self, chain: &[Id], data: &Data, added: usize) -> Result<Vec<Draft>> {
        let tree = self.writer.tree;
        let (depth, last) = (chain.len() - 1, &tree[chain[chain.len() - 1]]);
        let nested = |from: usize| {
            data.clone()
                .nested(&self.steps[from..])
                .ok_or_else(|| self.refusal("a new list starts at [0]"))
        };
        Ok(match (self.steps.get(depth), &last.body) {
            (None, _) if tree[chain[depth - 1]].layout == Layout::Stream => {
                return Err(self.whole_document());
            }
            (None, _) => self.writer.replace(chain, data),
            (Some(_), _) if last.layout == Layout::Stream => return Err(self.whole_document()),
            (Some(_), Body::Alias(_)) => {
                return self.check_not_borrowed(depth).and(Err(self.unfit()));
            }
            (Some(_), Body::Scalar(Type::Null, _)) => self.writer.replace(chain, &nested(depth)?),
            (Some(_), Body::Scalar(kind, _)) => {
                return Err(self.refusal(&format!(
                    "{} is {}, and has no keys",
                    self.name(depth),
                    kind.described()
                )));
            }
            (Some(Step::Index(index)), Body::List) if *index > last.children.len() + added => {
                return Err(self.refusal(&format!(
                    "the next item of {} is [{}]",
                    self.name(depth),
                    last.children.len()
                )));
            }
            (Some(step @ Step::Index(_)), Body::List) | (Some(step @ Step::Name(_)), Body::Map) => {
                if depth + 1 < self.steps.len() {
                    self.check_not_borrowed(depth + 1)?;
                }
                self.writer.insert(
                    chain,
                    &self.steps[..depth],
                    step,
                    &nested(depth + 1)?,
                    added > 0,
                )
            }
            (Some(_), body) => {
                let what = if *body == Body::List {
                    "a list, whose items go by index"
                } else {
                    "a map, whose keys go by name"
                };
                return Err(self.refusal(&format!("{} is {what}", self.name(depth))));
            }
        })
    }

    /// A TOML table has no one place that a new value could take.
    fn set_table(&self, id: Id, data: &Data) -> Result<Document> {
        if let (Data::Map(new), Data::Map(old)) = (data, Data::of(self.writer.tree, id))
            && !new.is_empty()
        {
            let sets = new
                .iter()
                .map(|(name, data)| (name, Setting::Typed(Type::Json, Value::new(data.to_json()))));
            let kept: HashSet<_> = new.iter().map(|(name, _)| name).collect();
            let gone = old.iter().filter(|(name, _)| !kept.contains(name));
            let key = |name: &String| key_of(&[self.steps, &[Step::Name(name.clone())]].concat());
            let settings = sets.chain(gone.map(|(name, _)| (name, Setting::Unset)));
            let settings: Vec<_> = settings.map(|(name, setting)| (key(name), setting)).collect();
            return self.writer.document.clone().edited_all(&settings);
        }
        if matches!(self.steps.last(), Some(Step::Index(_))) {
            return Err(self
                .refusal("it is a table with a header")
                .hint("set its keys one by one"));
        }
        let document = self.unset()?;
        Edit { writer: &self.writer_for(&document)?, ..*self }.set(data)
    }

    /// Removes duplicates too, so that no earlier one takes over.
    pub fn unset(&self) -> Result<Document> {
        let chain = self.writer.tree.chain(self.steps);
        if chain.len() <= self.steps.len() {
            let is_alias = matches!(self.writer.tree[chain[chain.len() - 1]].body, Body::Alias(_));
            return self
                .check_not_borrowed(chain.len() - usize::from(is_alias))
                .and(Err(self.unfit()));
        }
        if self.writer.tree[chain[chain.len() - 2]].layout == Layout::Stream {
            return Err(self.whole_document());
        }
        let mut document = self.remove_one(&chain)?;
        while let Some(tree) =
            document.tree.as_ref().filter(|_| matches!(self.steps.last(), Some(Step::Name(_))))
        {
            let chain = tree.chain(self.steps);
            if chain.len() <= self.steps.len() {
                break;
            }
            let writer = self.writer_for(&document)?;
            let smaller = Edit { writer: &writer, ..*self }.remove_one(&chain)?;
            document = smaller;
        }
        Ok(document)
    }

    fn remove_one(&self, chain: &[Id]) -> Result<Document> {
        let old = self.writer.tree;
        self.first_right(self.writer.remove(chain), |new| {
            let is_smaller = new.nodes.len() < old.nodes.len() || new[new.root].children.is_empty();
            is_smaller && Comparison { old, new, removes: true }.agree_except(&[self.steps])
        })
    }

    fn first_right(
        &self,
        drafts: Vec<Draft>,
        is_right: impl Fn(&Tree) -> bool,
    ) -> Result<Document> {
        let mut error = self.unfit();
        for draft in drafts {
            match self.writer.document.with_text(&self.writer.apply(&draft)) {
                Ok(edited) if edited.tree.as_ref().is_some_and(&is_right) => return Ok(edited),
                Err(cause) if cause.kind == Kind::TooLarge => return Err(cause),
                Err(cause) if cause.message.contains(NO_ANCHOR) => {
                    error = self.refusal("it holds an anchor that other keys use");
                }
                _ => {}
            }
        }
        Err(error)
    }

    fn unfit(&self) -> Error {
        self.refusal("no edit of the text would change that key and nothing else")
            .hint(self.edit_hint())
    }

    fn whole_document(&self) -> Error {
        self.refusal("a whole document is not added, replaced or removed by key")
            .hint(self.edit_hint())
    }

    fn edit_hint(&self) -> String {
        format!("use `git env edit {}`", shell_word(&self.writer.document.path))
    }
}
