//! Operations on a tree by key: normalizing a key, reading its value and type, and editing it.

use super::data::Data;
use super::edit::{Edit, refusal};
use super::path::key_of;
use super::tree::{Body, DEPTH_LIMIT, Layout, NodeId};
use super::write::Writer;
use super::{NestedSyntax, Path, Step, Tree, Type};
use crate::diagnostic::FormatHint;
use crate::error::{Error, Kind, Result};
use crate::format::encoding::line_ending_of;
use crate::format::{Document, EditOp};
use crate::value::Value;

impl Tree {
    /// Converts `typed` to its canonical form. The user may write a list index as `.0`, omit the
    /// quotes around an existing name with dots, and omit the document index if only one YAML
    /// document has the key.
    pub(in crate::format) fn normalize_key(
        &self,
        document: &Document,
        typed: &str,
    ) -> Result<String> {
        let Path(mut steps) = parse_key(typed)?;
        if self[self.root].layout == Layout::MultiDocument && matches!(steps[0], Step::Name(_)) {
            let documents = self[self.root].children.iter().enumerate();
            let matching: Vec<_> =
                documents.filter(|(_, id)| self.find(**id, &steps).is_some()).collect();
            let [(index, _)] = matching[..] else {
                let count = self[self.root].children.len();
                let kind = if matching.is_empty() { Kind::UnknownKey } else { Kind::Usage };
                let message = format!(
                    "{} has {count} documents, and {} of them have that key",
                    document.path,
                    matching.len()
                );
                return Err(Error::new(kind, message).hint(FormatHint::StartKeyWithDocumentIndex));
            };
            steps.insert(0, Step::Index(index));
        }
        let mut at = 0;
        while at < steps.len()
            && let Some(id) = self.find(self.root, &steps[..at])
        {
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

    fn node_at(&self, key: &str) -> Option<NodeId> {
        self.find(self.root, &Path::parse(key)?.0)
    }

    pub(in crate::format) fn type_at(&self, key: &str) -> Option<Type> {
        Some(if let Body::Scalar(kind, _) = self[self.node_at(key)?].body {
            kind
        } else {
            Type::Json
        })
    }

    /// The value at `key` as JSON. Numbers, booleans and dates are returned as they are written,
    /// because JSON cannot express all of them.
    pub(in crate::format) fn raw_value(&self, key: &str) -> Option<Value> {
        Some(Value::new(match Data::of(self, self.node_at(key)?) {
            Data::Scalar(Type::Number | Type::Bool | Type::Date, text) => text,
            data => data.to_json(),
        }))
    }

    pub(in crate::format) fn is_multi_document(&self) -> bool {
        self[self.root].layout == Layout::MultiDocument
    }

    /// The current type of `key` if `text` is valid for that type, or else the type inferred from
    /// `text`.
    pub(in crate::format) fn type_for(&self, key: &str, text: &str) -> Type {
        let inferred = Type::inferred(text, self.syntax);
        match self.type_at(key) {
            Some(Type::String) => Type::String,
            Some(old) if !text.is_empty() && Type::of_unquoted(text, self.syntax) == old => old,
            _ => inferred,
        }
    }

    /// The data that the edit writes to `key`, or `None` for a removal.
    pub(super) fn intended_data(
        &self,
        document: &Document,
        key: &str,
        op: &EditOp,
    ) -> Result<Option<Data>> {
        let (kind, text) = match op {
            EditOp::Unset | EditOp::Whole(_) => return Ok(None),
            EditOp::Raw(text) => {
                let text = text.expose();
                let bare = || Data::Scalar(Type::of_unquoted(text, self.syntax), text.into());
                return Ok(Some(Data::from_json(text).unwrap_or_else(bare)));
            }
            EditOp::Typed(kind, text) => (*kind, text.expose()),
            EditOp::Literal(text) | EditOp::Template(text) => {
                (self.type_for(key, text.expose()), text.expose())
            }
        };
        let data = match kind {
            Type::Json => Data::from_json(text),
            _ => (kind == Type::String || Type::of_unquoted(text, self.syntax) == kind)
                .then(|| Data::Scalar(kind, text.into())),
        };
        let expected = if kind == Type::Json {
            "valid JSON".into()
        } else {
            format!("{} in {}", kind.description(), self.syntax.name())
        };
        let data = data.ok_or_else(|| {
            Error::new(Kind::Usage, format!("the value for {key} is not {expected}"))
        })?;
        if self.syntax == NestedSyntax::Toml && data.has_null() {
            return Err(
                refusal(document, key, "TOML has no null").hint(FormatHint::UnsetInsteadOfNull)
            );
        }
        Ok(Some(data))
    }

    pub(in crate::format) fn already_satisfies(
        &self,
        document: &Document,
        key: &str,
        op: &EditOp,
    ) -> bool {
        let current = self.node_at(key).map(|id| Data::of(self, id));
        self.intended_data(document, key, op).is_ok_and(|intended_data| {
            match (current, intended_data) {
                (Some(Data::Scalar(Type::Null, _)), Some(Data::Scalar(Type::Null, _))) => true,
                (current, intended_data) => current == intended_data,
            }
        })
    }

    /// `document` with `op` applied to `key`. `self` is the tree of `document`.
    pub(in crate::format) fn edit_key(
        &self,
        document: &Document,
        key: &str,
        op: &EditOp,
    ) -> Result<Document> {
        let writer = Writer::new(document, self, line_ending_of(document.text.expose()));
        let edit = Edit { writer: &writer, key, steps: &parse_key(key)?.0 };
        match self.intended_data(document, key, op)? {
            Some(data) => edit.set(&data),
            None => edit.unset(),
        }
    }
}

fn parse_key(key: &str) -> Result<Path> {
    // The user may have typed a value in place of the key, so the message does not repeat it.
    let path = Path::parse(key).ok_or_else(|| {
        Error::new(Kind::Usage, "the key is not a valid path").hint(FormatHint::KeyPathSyntax)
    })?;
    if path.0.len() > DEPTH_LIMIT {
        return Err(Error::new(
            Kind::TooLarge,
            format!("the key is nested deeper than the limit of {DEPTH_LIMIT} levels"),
        ));
    }
    Ok(path)
}
