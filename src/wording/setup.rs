//! The text for the notes and hints of `setup`.

use super::Wording;
use crate::config::SETTINGS_FILE;
use crate::diagnostic::{SetupHint, SetupNote};
use crate::shell::shell_word;

impl Wording for SetupNote {
    fn text(&self) -> String {
        match self {
            Self::ContractUnreadable { cause } => format!("{cause}; this file was skipped"),
            Self::ContractHasInvalidSettings { contract, cause } => {
                format!("{contract} was skipped, because its settings are not valid: {cause}")
            }
            Self::ContractSecretNotCopied { contract, variable } => format!(
                "{contract} sets {variable} to a secret, which was not copied; set it with \
                 `git env set {}`",
                shell_word(variable)
            ),
            Self::ContractCommandHasSecret { contract, service } => format!(
                "a command of {service} in {contract} holds a secret; declare the service in \
                 {SETTINGS_FILE}, with a variable such as `$NAME` instead of the secret"
            ),
            Self::DependencyNotInCompose { source, dependency } => format!(
                "the project needs {dependency} ({source}), but no Compose file runs it; start it \
                 yourself"
            ),
        }
    }
}

impl Wording for SetupHint {
    fn text(&self) -> String {
        match self {
            Self::FixOrDeleteContract => "fix or delete the file; nothing was written".into(),
            Self::ConfirmReplacingScript => "use `--yes` to replace it; a backup is kept".into(),
        }
    }
}
