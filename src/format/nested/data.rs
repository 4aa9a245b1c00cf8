//! Values apart from any file, and the types that text can have.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::tree::{Body, Id};
use super::{Step, Syntax, Tree, read};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Type {
    String,
    Number,
    Bool,
    Null,
    Date,
    /// A list or a map, or any value that is given as JSON.
    Json,
}

impl Type {
    pub fn described(self) -> &'static str {
        match self {
            Self::String => "a string",
            Self::Number => "a number",
            Self::Bool => "a boolean",
            Self::Null => "null",
            Self::Date => "a date",
            Self::Json => "a list or a map",
        }
    }

    /// What `text` most likely means where nothing else says. `007` and `1.10` would lose digits.
    pub fn inferred(text: &str, syntax: Syntax) -> Self {
        let round_trips = text.parse::<i64>().is_ok_and(|number| number.to_string() == text)
            || text.contains('.') && text.parse::<f64>().is_ok_and(|n| format!("{n:?}") == text);
        match text {
            "true" | "false" => Self::Bool,
            "null" if syntax != Syntax::Toml => Self::Null,
            _ if round_trips => Self::Number,
            _ if text.starts_with(['[', '{']) && Data::from_json(text).is_some() => Self::Json,
            _ => Self::String,
        }
    }

    /// What `text` would be if it stood in a file without quotes.
    pub fn of_bare(text: &str, syntax: Syntax) -> Self {
        match syntax {
            Syntax::Yaml => read::yaml_type(text),
            Syntax::Toml => read::toml_type(text),
            Syntax::Json => match Data::from_json(text) {
                Some(Data::Scalar(kind, read)) if read == text => kind,
                _ => Self::String,
            },
        }
    }
}

#[derive(Clone, PartialEq, Eq)]
pub enum Data {
    Scalar(Type, String),
    List(Vec<Data>),
    Map(Vec<(String, Data)>),
}

impl Data {
    pub fn of(tree: &Tree, id: Id) -> Self {
        match &tree[id].body {
            Body::Alias(target) => Self::of(tree, *target),
            Body::Scalar(kind, text) => Self::Scalar(*kind, text.expose().to_owned()),
            Body::List => {
                Self::List(tree[id].children.iter().map(|c| Self::of(tree, *c)).collect())
            }
            Body::Map => {
                let members = tree.members(id).into_iter().filter(|member| !member.shadowed);
                Self::Map(
                    members.map(|m| (tree[m.id].name.to_string(), Self::of(tree, m.id))).collect(),
                )
            }
        }
    }

    pub fn from_json(text: &str) -> Option<Self> {
        let tree = read::json_value(text)?;
        Some(Self::of(&tree, tree.root))
    }

    /// This value at `steps` in maps and lists that hold nothing else.
    pub fn nested(self, steps: &[Step]) -> Option<Self> {
        steps.iter().rev().try_fold(self, |inner, step| match step {
            Step::Name(name) => Some(Self::Map(vec![(name.clone(), inner)])),
            Step::Index(0) => Some(Self::List(vec![inner])),
            Step::Index(_) => None,
        })
    }

    pub fn child(&self, step: &Step) -> Option<&Self> {
        match (self, step) {
            (Self::List(items), Step::Index(index)) => items.get(*index),
            (Self::Map(members), Step::Name(name)) => {
                members.iter().find(|member| member.0 == *name).map(|member| &member.1)
            }
            _ => None,
        }
    }

    pub fn has_null(&self) -> bool {
        match self {
            Self::Scalar(kind, _) => *kind == Type::Null,
            Self::List(items) => items.iter().any(Self::has_null),
            Self::Map(members) => members.iter().any(|(_, data)| data.has_null()),
        }
    }

    /// On one line. What JSON has no word for, such as a date or `0x1F`, becomes a string.
    pub fn to_json(&self) -> String {
        let string = |text: &str| serde_json::Value::from(text).to_string();
        let joined = |items: Vec<String>| items.join(", ");
        match self {
            Self::Scalar(Type::Null, _) => "null".into(),
            Self::Scalar(Type::String, text) => string(text),
            Self::Scalar(kind, text) if Type::of_bare(text, Syntax::Json) == *kind => text.clone(),
            Self::Scalar(_, text) => string(text),
            Self::List(items) => format!("[{}]", joined(items.iter().map(Self::to_json).collect())),
            Self::Map(members) => {
                let member =
                    |(name, data): &(String, Self)| format!("{}: {}", string(name), data.to_json());
                format!("{{{}}}", joined(members.iter().map(member).collect()))
            }
        }
    }
}
