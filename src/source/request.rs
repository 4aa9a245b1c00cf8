//! The requests that `resolve` sends to the sources, and their answers.

use std::collections::BTreeMap;

use crate::error::{Error, Kind, Result};
use crate::format::Dynamic;
use crate::fs::TreePath;
use crate::value::Value;

/// One value that the layers need from outside.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Request {
    /// A built-in value, such as `${git:commit}`.
    Dynamic(Dynamic),
    /// `$file:TARGET`, written in `referring_file`.
    File {
        referring_file: TreePath,
        target: Value,
        /// The variable is declared `secret = false`. Its value then counts as a secret only if it
        /// is a secret in the file that it comes from.
        is_declared_public: bool,
    },
}

/// The value for one `Request`.
pub struct Answer {
    pub value: Value,
    pub is_secret: bool,
}

/// One result for each request. A failure matters only to the variables that use that value.
pub type Answers = BTreeMap<Request, Result<Answer>>;

/// The error for a request whose value cannot be fetched.
pub fn unavailable(message: String) -> Error {
    Error::new(Kind::Invalid, message)
}
