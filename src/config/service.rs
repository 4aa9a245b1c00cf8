//! The definition of a service: how to start it, stop it, and check that it is ready.
//! Definitions are also stored as JSON, so the serialized names must not change.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use regex::bytes::{Regex, RegexBuilder};
use serde::{Deserialize, Serialize};

use super::names::matches_pattern;
use crate::format::{Loader, is_dotenv};
use crate::fs::TreePath;

/// A `loader` setting. `None` means that it is not set, so the loader is detected from the
/// manifest. `Some(None)` is `loader = "none"`: no particular loader reads the files.
pub type LoaderSetting = Option<Option<Loader>>;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Service {
    pub name: String,
    /// The directory that the commands run in.
    pub dir: TreePath,
    /// The command that runs the service. For an external service, this is the `start` command.
    pub command: String,
    /// Set if another program, such as Compose or pm2, runs the service.
    #[serde(rename = "outside")]
    pub external: Option<ExternalCommands>,
    /// A command that runs before each start.
    pub before_start: Option<String>,
    /// The command that migrates the database. Git env never runs it, and only copies it into the
    /// generated setup script.
    #[serde(skip)]
    pub migrate: Option<String>,
    /// The command that seeds the database. Like `migrate`, it is only for the setup script.
    #[serde(skip)]
    pub seed: Option<String>,
    #[serde(skip)]
    pub loader: LoaderSetting,
    /// Whether git env passes the layers' variables to the process. If not, the process loads the
    /// files itself.
    pub inject: bool,
    /// Whether git env fetches references, and has the files of dotenvx and sops decrypted.
    #[serde(default = "fetches_by_default")]
    pub fetch: bool,
    /// Config files that the service reads in addition to the layers.
    pub files: Vec<TreePath>,
    /// Patterns for the keys whose change restarts the service. `None` means all keys.
    pub uses: Option<Vec<String>>,
    pub depends_on: Vec<String>,
    pub stop_timeout: Duration,
    pub ready: Ready,
    /// Whether the user started the service manually. `command` then comes from its process.
    #[serde(rename = "is_found")]
    pub is_discovered: bool,
    /// For a task runner, the other directories in which it runs servers.
    pub packages: Vec<TreePath>,
}

fn fetches_by_default() -> bool {
    true
}

/// The commands that control an external service, which a program such as Compose or pm2 runs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ExternalCommands {
    /// If this is `None`, a restart runs the stop command and then the start command.
    pub restart: Option<String>,
    pub stop: String,
    pub status: String,
}

/// The `ready` table of a service: which check to run, for how long, and how often.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Ready {
    pub check: ReadinessCheck,
    pub timeout: Duration,
    pub interval: Option<Duration>,
}

/// How to check that a service is ready. Addresses may refer to the service's variables.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum ReadinessCheck {
    Http {
        url: String,
        status: Option<u16>,
    },
    Tcp {
        host: String,
        port: String,
    },
    Log {
        pattern: String,
    },
    Command {
        command: String,
    },
    /// The process is still running after one second.
    Process,
    /// Used when no check is declared. A service that listened on a port before must listen again.
    /// Any other service must still be running after one second.
    #[serde(rename = "usual")]
    Automatic,
    None,
}

impl Service {
    /// The texts of its start command and its readiness check, in which variables are expanded.
    pub fn command_and_check(&self) -> Vec<String> {
        let check = match &self.ready.check {
            ReadinessCheck::Http { url, .. } => url.clone(),
            ReadinessCheck::Tcp { host, port } => format!("{host}:{port}"),
            ReadinessCheck::Command { command } => command.clone(),
            _ => String::new(),
        };
        vec![self.command.clone(), check]
    }

    /// An unnamed service with default settings, for a process that was discovered running.
    pub fn discovered() -> Self {
        Self {
            name: String::new(),
            dir: TreePath::default(),
            command: String::new(),
            external: None,
            before_start: None,
            migrate: None,
            seed: None,
            loader: None,
            inject: false,
            fetch: true,
            files: Vec::new(),
            uses: None,
            depends_on: Vec::new(),
            stop_timeout: Duration::from_secs(5),
            ready: Ready {
                check: ReadinessCheck::Automatic,
                timeout: Duration::from_secs(30),
                interval: None,
            },
            is_discovered: true,
            packages: Vec::new(),
        }
    }

    /// Whether a change to `key` restarts the service.
    pub fn uses_key(&self, key: &str) -> bool {
        self.uses
            .as_ref()
            .is_none_or(|patterns| patterns.iter().any(|pattern| matches_pattern(pattern, key)))
    }

    /// Whether `file` is listed in `files`, or is a layer of the service in any environment.
    pub fn has_file(&self, file: &TreePath) -> bool {
        let is_in_layer_directory = [&self.dir]
            .into_iter()
            .chain(&self.packages)
            .any(|dir| dir.ancestors().contains(&file.parent()));
        self.files.contains(file) || is_in_layer_directory && is_dotenv(file)
    }
}

/// The direct and indirect dependencies of the service `name`. Terminates even on a cycle.
pub(super) fn all_dependencies(
    services: &BTreeMap<String, Service>,
    name: &str,
) -> BTreeSet<String> {
    let mut dependencies = BTreeSet::new();
    let mut pending = vec![name];
    while let Some(name) = pending.pop() {
        let Some(service) = services.get(name) else { continue };
        for dependency in &service.depends_on {
            if dependencies.insert(dependency.clone()) {
                pending.push(dependency);
            }
        }
    }
    dependencies
}

/// Compiles the pattern of a log check. Returns `None` if it is not a valid regular expression.
pub fn compile_log_pattern(pattern: &str) -> Option<Regex> {
    RegexBuilder::new(pattern).unicode(false).multi_line(true).build().ok()
}
