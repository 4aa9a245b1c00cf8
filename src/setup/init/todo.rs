//! The tasks that `init` leaves to the user, and their text. The text is here and not in `wording`,
//! because it is also written into the user's settings and contract.

use std::fmt;

use crate::config::SETTINGS_FILE;
use crate::detect::Doubt;
use crate::diagnostic::SetupNote;
use crate::display::{comma_list, pluralize};
use crate::fs::TreePath;
use crate::setup::contract;
use crate::shell::shell_word;

/// A task that `init` leaves to the user. A `source` is the place where a fact was found, such as
/// `package.json:3`.
#[derive(PartialEq)]
pub enum Todo {
    // The to-dos of this group are stored in the settings or in the contract. `contract export`
    // recognizes a stored to-do by its exact text. Do not change their text: the contracts of
    // existing projects would then list the same task twice.
    /// The contract sets `variable` to a secret, which was not copied to the settings.
    ContractSecretNotCopied { variable: String },
    /// `service` was not added to the settings, because one of its commands contains a secret.
    CommandHasSecret { service: String, source: String },
    /// No start command was detected, and the user entered none.
    NoStartCommand { package: PackageLabel },
    /// Another service has the same port, and no variable or option is known that changes it.
    PortConflict { package: PackageLabel, port: u16, source: String },
    /// The new services and rules could not be added to the existing settings file.
    SettingsNotUpdated { service_count: usize, rule_count: usize },

    // The to-dos of this group are not written into the settings.
    /// The service has no readiness check, because its port is unknown.
    NoPort { package: PackageLabel },
    /// No variable or option is known that changes the port.
    FixedPort { package: PackageLabel, port: u16, source: String },
    /// `service` was not declared. `command` starts it.
    Suggested { service: String, command: String, doubt: Doubt },
    /// A server uses `database`, such as PostgreSQL, but no variable for its URL was detected.
    NoDatabaseVariable { database: &'static str, source: String },
    /// Git tracks a `.local` file or a file of private keys.
    PrivateFileIsTracked { file: TreePath, has_committed_secret: bool },
    /// A tracked file of defaults has real secrets under `keys`.
    SecretInTrackedFile { file: TreePath, keys: Vec<String>, is_committed: bool },
    /// An ignore rule of the project matches the settings file.
    SettingsAreIgnored,
    /// The Laravel app in `dir` has no `APP_KEY`.
    AppKeyNotGenerated { dir: TreePath },
    /// `file` contains a secret, and a `!` rule overrides the ignore rule for it.
    SecretFileCannotBeIgnored { file: TreePath },
    /// A container needs `file`, a layer that was not created because other layers exist.
    ContainerFileMissing { file: TreePath, template: TreePath },
    /// The content of the env files could not be computed. `cause` is the error message.
    EnvFilesNotPlanned { cause: String },
    /// The env files could not be written. `cause` is the error message.
    EnvFilesNotWritten { cause: String },
    /// The git hooks could not be installed. `cause` is the error message.
    HooksNotInstalled { cause: String },
}

impl Todo {
    /// Whether the to-do is also written into a new settings file, as a comment.
    pub fn is_for_settings(&self) -> bool {
        !matches!(self, Self::NoPort { .. } | Self::FixedPort { .. } | Self::Suggested { .. })
    }

    /// The note that `contract export` reports, if this to-do is about a secret in the contract.
    pub fn contract_note(&self) -> Option<SetupNote> {
        let contract = contract::PATH.to_owned();
        match self {
            Self::ContractSecretNotCopied { variable } => {
                Some(SetupNote::ContractSecretNotCopied { contract, variable: variable.clone() })
            }
            Self::CommandHasSecret { service, source } if *source == contract => {
                Some(SetupNote::ContractCommandHasSecret { contract, service: service.clone() })
            }
            _ => None,
        }
    }
}

impl fmt::Display for Todo {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            // Stored texts, which must not change. See the comment in `Todo`.
            Self::ContractSecretNotCopied { variable } => write!(
                f,
                "{} gives {variable} a secret, which is not carried over; `git env set {}` \
                 sets it",
                contract::PATH,
                shell_word(variable)
            ),
            Self::CommandHasSecret { service, source } => write!(
                f,
                "a command of {service} ({source}) holds a secret; declare it in {SETTINGS_FILE} \
                 with `$NAME` in its place"
            ),
            Self::NoStartCommand { package } => write!(
                f,
                "no start command was found for {package}; declare one in {SETTINGS_FILE}, as \
                 [services.NAME] with a `command`"
            ),
            Self::PortConflict { package, port, source } => write!(
                f,
                "{package} has port {port} ({source}), and so does another service; give one of \
                 them another"
            ),
            Self::SettingsNotUpdated { service_count, rule_count } => write!(
                f,
                "{} and {} could not be added to {SETTINGS_FILE} without changing other settings; \
                 `git env init --dry-run` shows them",
                pluralize(*service_count, "service"),
                pluralize(*rule_count, "rule")
            ),

            // Texts that are not written into the settings.
            Self::NoPort { package } => write!(
                f,
                "no port was found for {package}, so it counts as ready once it has run for a \
                 second; give it a `ready`"
            ),
            Self::FixedPort { package, port, source } => write!(
                f,
                "{package} always listens on port {port} ({source}), so only one work tree can run \
                 it at a time; to change that, take the port from a variable and mark it `local`"
            ),
            Self::Suggested { service, command, doubt } => write!(
                f,
                "{service} (`{command}`) is not declared, because {}; if you need it, declare it \
                 in {SETTINGS_FILE}",
                doubt.reason()
            ),
            Self::NoDatabaseVariable { database, source } => write!(
                f,
                "the project uses {database} ({source}), but no variable for the database URL was \
                 found; check how the project connects to the database"
            ),
            Self::PrivateFileIsTracked { file, has_committed_secret } => write!(
                f,
                "git tracks {file}, which should stay private; untrack the file with \
                 `git rm --cached {}`, and run `git env init` again{}",
                shell_word(file),
                if *has_committed_secret { "; then replace its secrets" } else { "" }
            ),
            Self::SecretInTrackedFile { file, keys, is_committed } => write!(
                f,
                "git tracks {file}, which has a secret in {}; move each value to {file}.local{}",
                comma_list(keys),
                if *is_committed { ", and replace each one that was committed" } else { "" }
            ),
            Self::AppKeyNotGenerated { dir } => write!(
                f,
                "Laravel needs an APP_KEY; run `php artisan key:generate`{}",
                if dir.as_str().is_empty() { String::new() } else { format!(" in {dir}") }
            ),
            Self::SecretFileCannotBeIgnored { file } => write!(
                f,
                "{file} contains a secret, but a `!` rule prevents git from ignoring the file; \
                 remove that rule from .gitignore"
            ),
            Self::ContainerFileMissing { file, template } => {
                write!(f, "Compose needs {file}, which does not exist; create it from {template}")
            }
            Self::SettingsAreIgnored => {
                write!(f, "git ignores {SETTINGS_FILE}; add it with `git add -f {SETTINGS_FILE}`")
            }
            Self::EnvFilesNotPlanned { cause } => {
                write!(f, "the env files were not created: {cause}")
            }
            Self::EnvFilesNotWritten { cause } => {
                write!(f, "{cause}; fix this, and then run `git env template fill`")
            }
            Self::HooksNotInstalled { cause } => {
                write!(f, "the git hooks could not be installed: {cause}")
            }
        }
    }
}

/// How a to-do, an assumption or a question refers to a package. This is part of the stored texts.
#[derive(Clone, PartialEq)]
pub enum PackageLabel {
    /// The package is the only server, so it is called "the project".
    OnlyServer,
    /// The package is one of several servers, so it is named by its service.
    Service(String),
}

impl fmt::Display for PackageLabel {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::OnlyServer => f.write_str("the project"),
            Self::Service(name) => f.write_str(name),
        }
    }
}
