//! Why a secret manager gave no value. It is stored for the commands that wait for the same answer.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FetchFailure {
    NotInstalled,
    CannotStart,
    SignedOut,
    NoKey,
    NoRegion,
    Declined,
    Unreachable,
    TimedOut,
    Interrupted,
    /// The calls before this one failed, and each may have shown a prompt.
    NotAsked,
    Missing,
    MissingField,
    Ambiguous,
    Denied,
    /// gpg-agent has too little protected memory for the calls that run at once.
    Busy,
    NoVersions,
    NotSingleValue,
    NotStructured,
    /// YAML would leave out a part of the line, such as the text after a `#`.
    ShortenedByYaml,
    NotText,
    NotBase64,
    TooLarge,
    NoOutput,
    UnexpectedOutput,
    /// The exit status, or `None` if a signal ended the program.
    Exit(Option<i32>),
}
