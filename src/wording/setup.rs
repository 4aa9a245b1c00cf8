//! The text for the notes and hints of `setup`.

use super::Wording;
use crate::config::SETTINGS_FILE;
use crate::diagnostic::{SetupHint, SetupNote};
use crate::shell::shell_word;

impl Wording for SetupNote {
    fn text(&self) -> String {
        match self {
            Self::ContractUnreadable { cause } => {
                format!("{cause}; init continues without this contract file")
            }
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
            Self::DependencyNotInCompose { source, dependency } => format!(
                "the project needs {dependency} ({source}), but no Compose file runs it; start \
                 {dependency} manually"
            ),
        }
    }
}

impl Wording for SetupHint {
    fn text(&self) -> String {
        match self {
            Self::FixOrDeleteContract => {
                "fix or delete the contract file; nothing was written".into()
            }
            Self::ConfirmReplacingScript => {
                "use `--yes` to replace the script; a backup is kept".into()
            }
        }
    }
}
