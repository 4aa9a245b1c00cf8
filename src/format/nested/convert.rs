//! Converts between text, the nodes of a tree and `Data`, and infers the `Type` of text.

use super::data::{Data, Type};
use super::tree::{Body, NodeId};
use super::{NestedSyntax, Step, Tree, read};

impl Type {
    /// The name of the type for a message, such as "a number".
    pub fn description(self) -> &'static str {
        match self {
            Self::String => "a string",
            Self::Number => "a number",
            Self::Bool => "a boolean",
            Self::Null => "null",
            Self::Date => "a date",
            Self::Json => "a list or a map",
        }
    }

    /// The most likely type of `text`. `007` and `1.10` are strings, because as numbers they would
    /// lose digits.
    pub fn inferred(text: &str, syntax: NestedSyntax) -> Self {
        let round_trips = text.parse::<i64>().is_ok_and(|number| number.to_string() == text)
            || text.contains('.') && text.parse::<f64>().is_ok_and(|n| format!("{n:?}") == text);
        match text {
            "true" | "false" => Self::Bool,
            "null" if syntax != NestedSyntax::Toml => Self::Null,
            _ if round_trips => Self::Number,
            _ if text.starts_with(['[', '{']) && Data::from_json(text).is_some() => Self::Json,
            _ => Self::String,
        }
    }

    /// The type that `text` would have if it were written without quotes.
    pub fn of_unquoted(text: &str, syntax: NestedSyntax) -> Self {
        match syntax {
            NestedSyntax::Yaml => read::yaml_type(text),
            NestedSyntax::Toml => read::toml_type(text),
            NestedSyntax::Json => match Data::from_json(text) {
                Some(Data::Scalar(kind, read)) if read == text => kind,
                _ => Self::String,
            },
        }
    }
}

impl Data {
    /// The value of the node `id`, with YAML aliases and merge keys expanded.
    pub fn of(tree: &Tree, id: NodeId) -> Self {
        match &tree[id].body {
            Body::Alias(target) => Self::of(tree, *target),
            Body::Scalar(kind, text) => Self::Scalar(*kind, text.expose().to_owned()),
            Body::List => {
                Self::List(tree[id].children.iter().map(|child| Self::of(tree, *child)).collect())
            }
            Body::Map => {
                let members = tree.members(id).into_iter().filter(|member| !member.shadowed);
                Self::Map(
                    members
                        .map(|member| (tree[member.id].name.to_string(), Self::of(tree, member.id)))
                        .collect(),
                )
            }
        }
    }

    pub fn from_json(text: &str) -> Option<Self> {
        let tree = read::json_value(text)?;
        Some(Self::of(&tree, tree.root))
    }

    /// Wraps this value in new maps and lists, so that it is at `steps`. Returns `None` if an index
    /// is not 0.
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

    /// The value as JSON on one line. A scalar that JSON cannot express, such as a date or `0x1F`,
    /// becomes a string.
    pub fn to_json(&self) -> String {
        let string = |text: &str| serde_json::Value::from(text).to_string();
        let joined = |items: Vec<String>| items.join(", ");
        match self {
            Self::Scalar(Type::Null, _) => "null".into(),
            Self::Scalar(Type::String, text) => string(text),
            Self::Scalar(kind, text) if Type::of_unquoted(text, NestedSyntax::Json) == *kind => {
                text.clone()
            }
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
