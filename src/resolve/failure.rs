//! The reasons why a variable cannot be resolved, and their error messages.

use std::rc::Rc;

use crate::diagnostic::ProjectHint;
use crate::error::{Error, Kind};
use crate::secret::Redactor;
use crate::value::Value;

/// The message about a longer cycle shows only this many names.
const MAX_CYCLE_NAMES: usize = 12;

/// Why a variable has no correct value.
#[derive(Clone, Debug)]
pub enum Failure {
    /// Each name refers to the next name, and the last name refers to the first.
    Cycle(Rc<[String]>),
    /// The variable contains `${NAME:?message}`, and NAME has no value.
    Missing { name: String, message: Value },
    /// A `$file:` reference or a value from git could not be fetched.
    Unavailable(Rc<Error>),
    /// The variable is or uses a value that cannot be decrypted or fetched, or that is in conflict.
    NoAccess(Rc<Error>),
    /// The variable refers to this other variable, which has a failure.
    DependsOn(String),
}

impl Failure {
    /// The error for this failure of the variable `name`. It does not say where `name` is defined.
    pub fn to_error(&self, name: &str, redactor: &Redactor) -> Error {
        let invalid = |message: String| Error::new(Kind::Invalid, message);
        match self {
            Self::Cycle(names) => {
                let mut steps: Vec<_> =
                    names.iter().take(MAX_CYCLE_NAMES).map(String::as_str).collect();
                if names.len() > MAX_CYCLE_NAMES {
                    steps.push("...");
                }
                invalid(format!("references form a cycle: {} -> {}", steps.join(" -> "), names[0]))
            }
            Self::Missing { name: missing, message } => {
                let colon = if message.expose().is_empty() { "" } else { ": " };
                let message = redactor.text(message);
                invalid(format!("{name} needs {missing}, which has no value{colon}{message}"))
                    .hint(ProjectHint::SetMissingVariable { name: missing.clone() })
            }
            Self::Unavailable(error) => {
                Error { hint: error.hint.clone(), ..invalid(format!("in {name}, {error}")) }
            }
            Self::NoAccess(error) => Error::clone(error),
            Self::DependsOn(other) => {
                invalid(format!("{name} refers to {other}, which cannot be resolved"))
                    .hint(ProjectHint::RunCheckForCause)
            }
        }
    }
}
