//! The text for the notes and hints of `setup`.

use super::Wording;
use crate::config::SETTINGS_FILE;
use crate::diagnostic::{SetupHint, SetupNote};
use crate::display::pluralize;
use crate::shell::shell_word;

impl Wording for SetupNote {
    fn text(&self) -> String {
        match self {
            Self::ContractUnreadable { cause } => {
                format!("{cause}; init continues without this contract file")
            }
            Self::SettingsHaveGuesses { count } => format!(
                "{SETTINGS_FILE} has {} that an earlier init only guessed; run \
                 `git env init --drop-guesses`, with `--dry-run` to see the list first",
                pluralize(*count, "setting")
            ),
            Self::ContractHasInvalidSettings { contract, cause } => {
                format!("{contract} was skipped, because its settings are not valid: {cause}")
            }
            Self::ContractSecretNotCopied { contract, variable } => format!(
                "{contract} sets {variable} to a secret, which was not copied; set it with \
                 `git env set {}`",
                shell_word(variable)
            ),
            Self::ContractCommandHasSecret { contract, service } => format!(
                "a command of the service {service} in {contract} contains a secret; declare the \
                 service in {SETTINGS_FILE}, with a variable such as `$NAME` instead of the secret"
            ),
            Self::ComposeFailed { file } => format!(
                "`docker compose config` failed for {file}, so its services were read without Compose"
            ),
            Self::ComposeIncomplete { problem } => {
                format!("{problem}; Compose services may be missing")
            }
        }
    }
}

impl Wording for SetupHint {
    fn text(&self) -> String {
        match self {
            Self::DropGuesses => {
                "an earlier init only guessed that a variable is required; remove such rules with \
                 `git env init --drop-guesses`, or use `--no-check` to run the command anyway"
                    .into()
            }
            Self::FixOrDeleteContract => {
                "fix or delete the contract file; nothing was written".into()
            }
            Self::ConfirmReplacingScript => {
                "use `--yes` to replace the script; a backup is kept".into()
            }
        }
    }
}
