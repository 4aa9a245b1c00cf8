//! The notes and hints of `setup`.

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SetupNote {
    /// `docker compose config` failed for the project of `file`.
    ComposeFailed { file: String },
    /// A part of a Compose project could not be read. `problem` names the file.
    ComposeIncomplete { problem: String },
    /// The settings hold rules or services that `init --drop-guesses` would remove.
    SettingsHaveGuesses { count: usize },
    /// `init` could not load the contract. `cause` is the error message, which names the file.
    ContractUnreadable { cause: String },
    /// The settings that the contract describes are not valid. `cause` is the error message.
    ContractHasInvalidSettings { contract: String, cause: String },
    /// The contract sets `variable` to a secret, which was replaced by a reference.
    ContractSecretNotCopied { contract: String, variable: String },
    /// A service from the contract was skipped, because one of its commands contains a secret.
    ContractCommandHasSecret { contract: String, service: String },
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SetupHint {
    /// A command was refused because of a rule that an earlier `init` guessed.
    DropGuesses,
    FixOrDeleteContract,
    /// A script that git env did not write is replaced only with the user's consent.
    ConfirmReplacingScript,
}
