//! A tree by its keys: finding one, its type, and what a setting asks of it.

use super::data::Data;
use super::edit::{Edit, refusal};
use super::path::key_of;
use super::tree::{Body, DEPTH_LIMIT, Id, Layout};
use super::write::Writer;
use super::{Path, Step, Syntax, Tree, Type};
use crate::error::{Error, Kind, Result};
use crate::format::encoding::newline_of;
use crate::format::{Document, Setting};
use crate::value::Value;

impl Tree {
    /// `typed` as listings spell it. A number steps into a list, a name with dots that is there
    /// needs no quotes, and a key that only one of several documents has needs no index.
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
        let mut at = 0;
        while let Some(id) = self.find(self.root, &steps[..at]).filter(|_| at < steps.len()) {
            let names: Vec<_> = steps[at..]
                .iter()
                .map_while(|step| if let Step::Name(name) = step { Some(&**name) } else { None })
                .collect();
            let joined = |count: usize| Step::Name(names[..count].join("."));
            if let (Body::List, Some(Ok(index))) =
                (&self[id].body, names.first().map(|name| name.parse()))
            {
                steps[at] = Step::Index(index);
            } else if let Some(count) =
                (1..=names.len()).find(|count| self.find(id, &[joined(*count)]).is_some())
            {
                let step = joined(count);
                steps.splice(at..at + count, [step]);
            }
            at += 1;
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

    pub(in crate::format) fn has_documents(&self) -> bool {
        self[self.root].layout == Layout::Stream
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
    pub(super) fn wanted(
        &self,
        document: &Document,
        key: &str,
        setting: &Setting,
    ) -> Result<Option<Data>> {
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
        let writer = Writer::new(document, self, newline_of(document.text.expose()));
        let edit = Edit { writer: &writer, key, steps: &parse(key)?.0 };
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
