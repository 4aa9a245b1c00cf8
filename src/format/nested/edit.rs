//! One key's change: whether it can be made, and which draft makes it.

use super::compare::Comparison;
use super::data::Data;
use super::path::key_of;
use super::read::NO_ANCHOR;
use super::tree::{Body, Id, Layout};
use super::write::{Draft, Writer};
use super::{Step, Syntax, Tree, Type};
use crate::error::{Error, Kind, Result};
use crate::format::{Document, Setting, line_number};
use crate::shell::shell_word;
use crate::value::Value;

pub fn refusal(document: &Document, key: &str, why: &str) -> Error {
    Error::new(Kind::Refused, format!("cannot change {key} in {}: {why}", document.path))
}

pub struct Edit<'a> {
    pub document: &'a Document,
    pub tree: &'a Tree,
    pub key: &'a str,
    pub steps: &'a [Step],
    /// Of the file before any step of the edit, which may leave no line to go by.
    pub newline: &'a str,
}

impl Edit<'_> {
    fn writer(&self) -> Writer<'_> {
        Writer {
            document: self.document,
            tree: self.tree,
            text: self.document.text.expose(),
            newline: self.newline,
        }
    }

    fn refusal(&self, why: &str) -> Error {
        refusal(self.document, self.key, why)
    }

    fn name(&self, depth: usize) -> String {
        if depth == 0 { "the top of the file".into() } else { key_of(&self.steps[..depth]) }
    }

    /// Refuses to reach into what the first `depth` steps borrow from another place in the file.
    fn check_not_borrowed(&self, depth: usize) -> Result<()> {
        let Some(source) = self.tree.find(self.tree.root, &self.steps[..depth]) else {
            return Ok(());
        };
        let line = line_number(self.document.text.expose(), self.tree[source].head.start);
        let error = self.refusal(&format!("{} comes through an anchor", self.name(depth)));
        Err(error.hint(format!("change it for all who share it, under the key on line {line}")))
    }

    pub fn set(&self, data: &Data) -> Result<Document> {
        let (tree, chain) = (self.tree, self.tree.chain(self.steps));
        let (depth, last) = (chain.len() - 1, &tree[chain[chain.len() - 1]]);
        let nested = |from: usize| {
            data.clone()
                .nested(&self.steps[from..])
                .ok_or_else(|| self.refusal("a new list starts at [0]"))
        };
        let drafts = match (self.steps.get(depth), &last.body) {
            (None, _) if tree[chain[depth - 1]].layout == Layout::Stream => {
                return Err(self.whole_document());
            }
            (None, _) if tree.syntax == Syntax::Toml && last.layout != Layout::Inline => {
                return self.set_table(chain[depth], data);
            }
            (None, _) => self.writer().replace(&chain, data),
            (Some(_), _) if last.layout == Layout::Stream => return Err(self.whole_document()),
            (Some(_), Body::Alias(_)) => {
                return self.check_not_borrowed(depth).and(Err(self.unfit()));
            }
            (Some(_), Body::Scalar(Type::Null, _)) => {
                self.writer().replace(&chain, &nested(depth)?)
            }
            (Some(_), Body::Scalar(kind, _)) => {
                return Err(self.refusal(&format!(
                    "{} is {}, and has no keys",
                    self.name(depth),
                    kind.described()
                )));
            }
            (Some(Step::Index(index)), Body::List) if *index > last.children.len() => {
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
                self.writer().insert(&chain, &self.steps[..depth], step, &nested(depth + 1)?)
            }
            (Some(_), body) => {
                let what = if *body == Body::List {
                    "a list, whose items go by index"
                } else {
                    "a map, whose keys go by name"
                };
                return Err(self.refusal(&format!("{} is {what}", self.name(depth))));
            }
        };
        self.first_right(drafts, |new| {
            new.find(new.root, self.steps).is_some_and(|id| Data::of(new, id) == *data)
                && Comparison { old: tree, new, removes: false }.agree_beside(
                    tree.root,
                    Some(new.root),
                    self.steps,
                )
        })
    }

    /// A TOML table has no one place that a new value could take.
    fn set_table(&self, id: Id, data: &Data) -> Result<Document> {
        if let (Data::Map(new), Data::Map(old)) = (data, Data::of(self.tree, id))
            && !new.is_empty()
        {
            let sets = new
                .iter()
                .map(|(name, data)| (name, Setting::Typed(Type::Json, Value::new(data.to_json()))));
            let gone = old.iter().filter(|(name, _)| new.iter().all(|(other, _)| other != name));
            return sets.chain(gone.map(|(name, _)| (name, Setting::Unset))).try_fold(
                self.document.clone(),
                |document, (name, setting)| {
                    document.edited(
                        &key_of(&[self.steps, &[Step::Name(name.clone())]].concat()),
                        &setting,
                    )
                },
            );
        }
        if matches!(self.steps.last(), Some(Step::Index(_))) {
            return Err(self
                .refusal("it is a table with a header")
                .hint("set its keys one by one"));
        }
        let document = self.unset()?;
        let tree = document.tree.as_ref().ok_or_else(|| self.unfit())?;
        Edit { document: &document, tree, ..*self }.set(data)
    }

    /// Removes duplicates too, so that no earlier one takes over.
    pub fn unset(&self) -> Result<Document> {
        let chain = self.tree.chain(self.steps);
        if chain.len() <= self.steps.len() {
            let is_alias = matches!(self.tree[chain[chain.len() - 1]].body, Body::Alias(_));
            return self
                .check_not_borrowed(chain.len() - usize::from(is_alias))
                .and(Err(self.unfit()));
        }
        if self.tree[chain[chain.len() - 2]].layout == Layout::Stream {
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
            document = Edit { document: &document, tree, ..*self }.remove_one(&chain)?;
        }
        Ok(document)
    }

    fn remove_one(&self, chain: &[Id]) -> Result<Document> {
        let old = self.tree;
        self.first_right(self.writer().remove(chain), |new| {
            let is_smaller = new.nodes.len() < old.nodes.len() || new[new.root].children.is_empty();
            is_smaller
                && Comparison { old, new, removes: true }.agree_beside(
                    old.root,
                    Some(new.root),
                    self.steps,
                )
        })
    }

    fn first_right(
        &self,
        drafts: Vec<Draft>,
        is_right: impl Fn(&Tree) -> bool,
    ) -> Result<Document> {
        let mut error = self.unfit();
        for draft in drafts {
            match self.document.with_text(&self.writer().apply(&draft)) {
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
        format!("use `git env edit {}`", shell_word(&self.document.path))
    }
}
