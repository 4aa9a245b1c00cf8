//! `Problem`: one error or warning that a check found.

use schemars::JsonSchema;
use serde::Serialize;

use crate::diagnostic::{CheckHint, Hint};
use crate::error::{Error, Kind};
use crate::fs::TreePath;
use crate::resolve::Definition;
use crate::value::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    Error,
    Warning,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
pub struct Problem {
    pub severity: Severity,
    pub file: Option<TreePath>,
    pub line: Option<usize>,
    pub variable: Option<String>,
    /// The id of the check that found the problem, such as `required`.
    pub rule: &'static str,
    pub message: String,
    #[schemars(with = "Option<String>")]
    pub hint: Option<Hint>,
    /// The value that breaks the rule. It is only compared: a different value that breaks the same
    /// rule is a new problem.
    #[serde(skip)]
    pub(super) value: Option<Value>,
}

impl Problem {
    pub(super) fn warning(rule: &'static str, message: String) -> Self {
        Self {
            severity: Severity::Warning,
            file: None,
            line: None,
            variable: None,
            rule,
            message,
            hint: None,
            value: None,
        }
    }

    pub(super) fn error(rule: &'static str, message: String) -> Self {
        Self { severity: Severity::Error, ..Self::warning(rule, message) }
    }

    /// An error with the message and the hint of `error`.
    pub(super) fn from_error(rule: &'static str, error: Error) -> Self {
        Self { hint: error.hint, ..Self::error(rule, error.message) }
    }

    /// The error for a file that cannot be read or parsed.
    pub(super) fn unreadable(file: &TreePath, error: Error) -> Self {
        let rule = if error.kind == Kind::NoAccess { "access" } else { "syntax" };
        let (line, cause) = match split_location(file, &error.message) {
            Some((line, cause)) => (Some(line), cause),
            None => (None, error.message.as_str()),
        };
        Self { hint: error.hint, ..Self::error(rule, cause.to_owned()) }.in_file(file, line)
    }

    /// Sets the location of a problem that is not about one variable.
    pub(super) fn in_file(self, file: &TreePath, line: Option<usize>) -> Self {
        Self { file: Some(file.clone()), line, ..self }
    }

    /// Sets the location and the variable.
    pub(super) fn at(self, file: &TreePath, line: usize, variable: &str) -> Self {
        Self { variable: Some(variable.to_owned()), ..self.in_file(file, Some(line)) }
    }

    /// Takes the location and the variable from `definition`.
    pub(super) fn at_definition(self, definition: &Definition) -> Self {
        Self {
            file: definition.source.defining_file(),
            line: definition.source.line(),
            variable: Some(definition.name.clone()),
            ..self
        }
    }

    pub(super) fn hint(self, hint: CheckHint) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }

    /// The text to print before the message: `FILE:LINE: `, `FILE: `, or nothing.
    pub fn location_prefix(&self) -> String {
        match (&self.file, self.line) {
            (Some(file), Some(line)) => format!("{file}:{line}: "),
            (Some(file), None) => format!("{file}: "),
            (None, _) => String::new(),
        }
    }
}

/// Splits a message of the form `FILE:LINE: CAUSE` into the line and the cause.
fn split_location<'a>(file: &TreePath, message: &'a str) -> Option<(usize, &'a str)> {
    let (line, cause) = message.strip_prefix(&format!("{file}:"))?.split_once(": ")?;
    Some((line.parse().ok()?, cause))
}
