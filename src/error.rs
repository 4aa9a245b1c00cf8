//! The one error type: a kind for programs, a message and a hint for people.
//!
//! A message may hold names and positions, never text from a config file.

use std::fmt::Display;
use std::io;
use std::path::Path;

use schemars::JsonSchema;
use serde::Serialize;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong. These names are the `kind` field of an error in JSON.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Usage,
    NotARepository,
    Io,
    Git,
    Syntax,
    Config,
    TooLarge,
    Identity,
    Damaged,
    NewerFormat,
    UnknownService,
    UnknownSnapshot,
    UnknownBackup,
    UnknownKey,
    Withheld,
    Refused,
    ReadOnly,
    Conflict,
    Service,
    Invalid,
    NoAccess,
}

impl Kind {
    /// Whether the command did its job and the answer is no, as opposed to failing at it.
    pub fn is_refusal(self) -> bool {
        use Kind::*;
        matches!(
            self,
            UnknownKey | Withheld | Refused | ReadOnly | Conflict | Service | Invalid | NoAccess
        )
    }
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Error {
    pub kind: Kind,
    pub message: String,
    pub hint: Option<String>,
}

impl Display for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

impl Error {
    pub fn new(kind: Kind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), hint: None }
    }

    /// An error at a line of a file, in the form that editors can jump to.
    pub fn at(kind: Kind, file: impl Display, line: usize, cause: impl Display) -> Self {
        Self::new(kind, format!("{file}:{line}: {cause}"))
    }

    pub fn io(action: &str, path: &Path, cause: impl Into<io::Error>) -> Self {
        Self::new(Kind::Io, format!("cannot {action} {}: {}", path.display(), cause.into()))
    }

    pub fn changed_meanwhile(file: impl Display) -> Self {
        Self::new(Kind::Conflict, format!("{file} was changed by something else just now"))
            .hint("run the command again")
    }

    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = Some(hint.into());
        self
    }

    /// Replaces the hint with the candidate nearest to `typed`, if any is near.
    pub fn suggest<'a>(self, typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> Self {
        match near_miss(typed, candidates) {
            Some(name) => self.hint(format!("did you mean {name}?")),
            None => self,
        }
    }
}

/// The candidate that `typed` is most likely a slip for.
pub fn near_miss<'a>(
    typed: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    let wanted = typed.to_lowercase();
    let tolerance = (wanted.len() / 3).clamp(1, 3);
    candidates
        .into_iter()
        .filter(|name| *name != typed && name.len().abs_diff(typed.len()) <= tolerance)
        .map(|name| (strsim::osa_distance(&wanted, &name.to_lowercase()), name))
        .filter(|(distance, _)| *distance <= tolerance && *distance < wanted.len())
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, name)| name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_close_name_is_suggested() {
        let names = ["DB_HOST", "DB_PORT", "APP_URL", "B"];
        assert_eq!(near_miss("DB_PROT", names), Some("DB_PORT"));
        assert_eq!(near_miss("app_url", names), Some("APP_URL"));
        assert_eq!(near_miss("TIMEZONE", names), None);
        assert_eq!(near_miss("A", names), None);
    }
}
