//! The types of values, and values that are independent of any file.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The type of a value in a nested file.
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

/// A value without text positions, and with its aliases expanded.
#[derive(Clone, PartialEq, Eq)]
pub enum Data {
    Scalar(Type, String),
    List(Vec<Data>),
    Map(Vec<(String, Data)>),
}
