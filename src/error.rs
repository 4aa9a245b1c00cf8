//! The program's error type. It has a kind for scripts, and a message and a hint for people.
//!
//! A message may contain names and positions, but never text from a config file.

use std::fmt::Display;
use std::io;
use std::path::Path;

use schemars::JsonSchema;
use serde::Serialize;

use crate::diagnostic::{Hint, Note, PlatformHint};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Joins the causes of an error that has several. The command line prints each on its own line.
pub const CAUSE_SEPARATOR: &str = "; also, ";

/// What went wrong. These names are the `kind` field of an error in JSON.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    // These are not doc comments, because doc comments would change the JSON schema.

    // The arguments are wrong.
    Usage,
    NotARepository,
    Io,
    Git,
    // A config file cannot be parsed.
    Syntax,
    // git env's own settings are wrong.
    Config,
    TooLarge,
    // The user's identity is missing, unreadable or not the right one.
    Identity,
    // Stored data is corrupt.
    Damaged,
    // A newer version of git env wrote the data.
    NewerFormat,
    UnknownService,
    UnknownSnapshot,
    UnknownBackup,
    UnknownKey,
    // A secret was requested but not revealed.
    Withheld,
    // A safety check stopped the command.
    Refused,
    ReadOnly,
    // Something else changed the same data.
    Conflict,
    // A service could not be started or stopped.
    Service,
    // A value is not valid, or cannot be resolved.
    Invalid,
    // The user cannot decrypt an encrypted file.
    NoAccess,
}

impl Kind {
    /// Whether the command worked and its answer is no (exit status 1). For the other kinds, the
    /// command could not do its job (exit status 2).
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
    #[schemars(with = "Option<String>")]
    pub hint: Option<Hint>,
}

impl Display for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

/// Reports an error that does not stop the command.
impl From<Error> for Note {
    fn from(error: Error) -> Self {
        Self::Error(error.message)
    }
}

impl Error {
    pub fn new(kind: Kind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), hint: None }
    }

    /// An error at a line of a file, in the form that editors can jump to.
    pub fn at(kind: Kind, file: impl Display, line: usize, cause: impl Display) -> Self {
        Self::new(kind, format!("{file}:{line}: {cause}"))
    }

    /// The error "cannot ACTION PATH: CAUSE".
    pub fn io(action: &str, path: &Path, cause: impl Into<io::Error>) -> Self {
        Self::new(Kind::Io, format!("cannot {action} {}: {}", path.display(), cause.into()))
    }

    /// The error for a file that another program changed after git env read it.
    pub fn changed_concurrently(file: impl Display) -> Self {
        Self::new(
            Kind::Conflict,
            format!("{file} was changed by something else while this command was running"),
        )
        .hint(PlatformHint::RunAgain)
    }

    /// The error for something that requires a cargo feature that this build does not have.
    #[cfg(not(all(feature = "mcp", feature = "tui", feature = "keychain")))]
    pub fn missing_feature(kind: Kind, feature: &str) -> Self {
        Self::new(kind, format!("this git env was built without the cargo feature `{feature}`"))
    }

    /// This error as the reason why the value of `variable` could not be fetched.
    pub fn for_fetched_variable(self, variable: &str) -> Self {
        Self { message: format!("{variable} cannot be fetched: {self}"), ..self }
    }

    /// Sets the hint, which tells the user what to do next.
    pub fn hint(mut self, hint: impl Into<Hint>) -> Self {
        self.hint = Some(hint.into());
        self
    }

    /// Adds a hint after those that the error has, unless it is one of them.
    pub fn add_hint(self, hint: impl Into<Hint>) -> Self {
        let (mut hints, hint) = (self.hints().to_vec(), hint.into());
        if hints.is_empty() {
            return self.hint(hint);
        }
        if hints.contains(&hint) {
            return self;
        }
        hints.push(hint);
        self.hint(Hint::Several(hints))
    }

    pub fn hints(&self) -> &[Hint] {
        match &self.hint {
            Some(Hint::Several(hints)) => hints,
            hint => hint.as_slice(),
        }
    }

    /// A note with the message and the hint, for a place where only notes are shown.
    pub fn to_note_with_hint(&self) -> Note {
        let message = self.message.clone();
        match self.hint.clone() {
            Some(hint) => Note::ErrorWithHint { message, hint },
            None => Note::Error(message),
        }
    }

    /// Replaces the hint with "did you mean", if one of the `candidates` is similar to `typed`.
    pub fn suggest<'a>(self, typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> Self {
        match closest_match(typed, candidates) {
            Some(name) => self.hint(Hint::DidYouMean(name.to_owned())),
            None => self,
        }
    }
}

/// The candidate that the user most likely meant, if `typed` is a typo.
pub fn closest_match<'a>(
    typed: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    let lowercase = typed.to_lowercase();
    let max_distance = (lowercase.len() / 3).clamp(1, 3);
    candidates
        .into_iter()
        .filter(|name| *name != typed && name.len().abs_diff(typed.len()) <= max_distance)
        .map(|name| (strsim::osa_distance(&lowercase, &name.to_lowercase()), name))
        .filter(|(distance, _)| *distance <= max_distance && *distance < lowercase.len())
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, name)| name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_close_name_is_suggested() {
        let names = ["DB_HOST", "DB_PORT", "APP_URL", "B"];
        assert_eq!(closest_match("DB_PROT", names), Some("DB_PORT"));
        assert_eq!(closest_match("app_url", names), Some("APP_URL"));
        assert_eq!(closest_match("TIMEZONE", names), None);
        assert_eq!(closest_match("A", names), None);
    }
}
