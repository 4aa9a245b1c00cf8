//! One key's change: what it means, whether it can be made, and that nothing else came of it.

use super::data::Data;
use super::path::key_of;
use super::tree::{Body, DEPTH_LIMIT, Id, Layout};
use super::write::{Draft, Writer};
use super::{Path, Step, Syntax, Tree, Type};
use crate::error::{Error, Kind, Result};
use crate::format::{Document, Setting};
use crate::value::Value;

impl Tree {
    /// `typed` as listings spell it. A number steps into a list, and in a file of several
    /// documents, a key that only one of them has needs no index.
    pub(in crate::format) fn key(&self, document: &Document, typed: &str) -> Result<String> {
        let Path(mut steps) = parse(typed)?;
        if self[self.root].layout == Layout::Stream && matches!(steps[0], Step::Name(_)) {
            let documents = self[self.root].children.iter().enumerate();
            let holders: Vec<_> =
                documents.filter(|(_, id)| self.find(**id, &steps).is_some()).collect();
            let [(index, _)] = holders[..] else {
                let (count, kind) = (
                    self[self.root].children.len(),
                    if holders.is_empty() { Kind::UnknownKey } else { Kind::Usage },
                );
                let message = format!(
                    "{} has {count} documents, and {} of them have that key",
                    document.path,
                    holders.len()
                );
                return Err(Error::new(kind, message)
                    .hint("start the key with the index of one, as in [0].metadata.name"));
            };
            steps.insert(0, Step::Index(index));
        }
        for at in 0..steps.len() {
            let is_list =
                self.find(self.root, &steps[..at]).is_some_and(|id| self[id].body == Body::List);
            if let (true, Step::Name(name)) = (is_list, &steps[at])
                && let Ok(index) = name.parse()
            {
                steps[at] = Step::Index(index);
            }
        }
        Ok(key_of(&steps))
    }

    fn at(&self, key: &str) -> Option<Id> {
        self.find(self.root, &Path::parse(key)?.0)
    }

    pub(in crate::format) fn type_at(&self, key: &str) -> Option<Type> {
        Some(if let Body::Scalar(kind, _) = self[self.at(key)?].body { kind } else { Type::Json })
    }

    /// The value at `key` as JSON, or if it is a scalar that JSON lacks, as it is written.
    pub(in crate::format) fn spelling(&self, key: &str) -> Option<Value> {
        Some(Value::new(match Data::of(self, self.at(key)?) {
            Data::Scalar(Type::Number | Type::Bool | Type::Date, text) => text,
            data => data.to_json(),
        }))
    }

    /// The type that `key` has now if `text` can have it, or else the one that `text` suggests.
    pub(in crate::format) fn type_for(&self, key: &str, text: &str) -> Type {
        let inferred = Type::inferred(text, self.syntax);
        match self.type_at(key) {
            Some(Type::String) => Type::String,
            Some(old) if !text.is_empty() && Type::of_bare(text, self.syntax) == old => old,
            _ => inferred,
        }
    }

    /// `None` for a removal.
    fn wanted(&self, document: &Document, key: &str, setting: &Setting) -> Result<Option<Data>> {
        let (kind, text) = match setting {
            Setting::Unset | Setting::Whole(_) => return Ok(None),
            Setting::Spelled(text) => {
                let text = text.expose();
                let bare = || Data::Scalar(Type::of_bare(text, self.syntax), text.into());
                return Ok(Some(Data::from_json(text).unwrap_or_else(bare)));
            }
            Setting::Typed(kind, text) => (*kind, text.expose()),
            Setting::Literal(text) | Setting::Template(text) => {
                (self.type_for(key, text.expose()), text.expose())
            }
        };
        let data = match kind {
            Type::Json => Data::from_json(text),
            _ => (kind == Type::String || Type::of_bare(text, self.syntax) == kind)
                .then(|| Data::Scalar(kind, text.into())),
        };
        let wanted = if kind == Type::Json {
            "valid JSON".into()
        } else {
            format!("{} in {}", kind.described(), self.syntax.name())
        };
        let data = data.ok_or_else(|| {
            Error::new(Kind::Usage, format!("the value for {key} is not {wanted}"))
        })?;
        if self.syntax == Syntax::Toml && data.has_null() {
            return Err(refusal(document, key, "TOML has no null")
                .hint("remove the key with `git env unset`"));
        }
        Ok(Some(data))
    }

    pub(in crate::format) fn holds(
        &self,
        document: &Document,
        key: &str,
        setting: &Setting,
    ) -> bool {
        let now = self.at(key).map(|id| Data::of(self, id));
        self.wanted(document, key, setting).is_ok_and(|wanted| match (now, wanted) {
            (Some(Data::Scalar(Type::Null, _)), Some(Data::Scalar(Type::Null, _))) => true,
            (now, wanted) => now == wanted,
        })
    }

    pub(in crate::format) fn edited(
        &self,
        document: &Document,
        key: &str,
        setting: &Setting,
    ) -> Result<Document> {
        let edit = Edit { document, tree: self, key, steps: &parse(key)?.0 };
        match self.wanted(document, key, setting)? {
            Some(data) => edit.set(&data),
            None => edit.unset(),
        }
    }
}

fn parse(key: &str) -> Result<Path> {
    // What stands where a key should may be a value, so it is not repeated.
    let path = Path::parse(key).ok_or_else(|| {
        Error::new(Kind::Usage, "that is not the path of a key")
            .hint(r#"write it as a.b, servers[0].host or "key.with.dots""#)
    })?;
    if path.0.len() > DEPTH_LIMIT {
        return Err(Error::new(
            Kind::TooLarge,
            format!("that key nests past the limit of {DEPTH_LIMIT} levels"),
        ));
    }
    Ok(path)
}

fn refusal(document: &Document, key: &str, why: &str) -> Error {
    Error::new(Kind::Refused, format!("cannot change {key} in {}: {why}", document.path))
}

struct Edit<'a> {
    document: &'a Document,
    tree: &'a Tree,
    key: &'a str,
    steps: &'a [Step],
}

impl Edit<'_> {
    fn writer(&self) -> Writer<'_> {
        Writer { document: self.document, tree: self.tree, text: self.document.text.expose() }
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
        let mut there = self.tree.steps_to(self.tree.root, source).unwrap_or_default();
        there.extend_from_slice(&self.steps[depth..]);
        let error = self.refusal(&format!("{} comes through an anchor", self.name(depth)));
        Err(error.hint(format!("change it for all who share it, at {}", key_of(&there))))
    }

    fn set(&self, data: &Data) -> Result<Document> {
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
                return self.set_table(data);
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
    fn set_table(&self, data: &Data) -> Result<Document> {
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
    fn unset(&self) -> Result<Document> {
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
                Err(cause) if cause.message.contains("has no anchor") => {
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
        format!("use `git env edit {}`", crate::error::shell_word(&self.document.path))
    }
}

/// Two trees as they are written, with aliases not expanded.
struct Comparison<'a> {
    old: &'a Tree,
    new: &'a Tree,
    removes: bool,
}

impl Comparison<'_> {
    fn agree(&self, old: Id, new: Id) -> bool {
        let (a, b) = (&self.old[old], &self.new[new]);
        let same_body = match (&a.body, &b.body) {
            (Body::Alias(a), Body::Alias(b)) => self.old[*a].name == self.new[*b].name,
            (a, b) => a == b,
        };
        same_body && a.name == b.name && self.all_agree(&a.children, &b.children)
    }

    fn all_agree(&self, old: &[Id], new: &[Id]) -> bool {
        old.len() == new.len() && old.iter().zip(new).all(|(a, b)| self.agree(*a, *b))
    }

    /// Whether all but what lies at `steps` is the same. A TOML table goes when its last key does.
    fn agree_beside(&self, old: Id, new: Option<Id>, steps: &[Step]) -> bool {
        let Some((step, rest)) = steps.split_first() else { return true };
        let others = |tree: &Tree, id: Id, is_left_out: bool| -> Vec<Id> {
            let is_target = |(index, child): &(usize, &Id)| match step {
                Step::Name(name) => *tree[**child].name == **name,
                Step::Index(wanted) => is_left_out && index == wanted,
            };
            tree[id]
                .children
                .iter()
                .enumerate()
                .filter(|child| !is_target(child))
                .map(|(_, id)| *id)
                .collect()
        };
        let is_gone = self.removes && rest.is_empty();
        let new_others = new.map(|new| others(self.new, new, !is_gone)).unwrap_or_default();
        (new.is_some() || self.old.syntax == Syntax::Toml)
            && new.is_none_or(|new| self.new[new].is_container())
            && self.all_agree(&others(self.old, old, true), &new_others)
            && self.old.child(old, step).is_none_or(|child| {
                self.agree_beside(child, new.and_then(|new| self.new.child(new, step)), rest)
            })
    }
}
