//! `Package`: everything that is detected about one directory with a manifest.

use std::collections::BTreeMap;

use super::backends::Backend;
use super::doubt::Doubt;
use super::fact::Fact;
use super::port::Port;
use crate::fs::TreePath;

/// What a package is for. The order matters: every kind after `Cli` runs a server.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ProjectKind {
    Library,
    Cli,
    Frontend,
    WebApi,
    /// More than one of `Cli`, `Frontend` and `WebApi`.
    Hybrid,
}

impl ProjectKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Library => "library",
            Self::Cli => "cli",
            Self::Frontend => "frontend",
            Self::WebApi => "web-api",
            Self::Hybrid => "hybrid",
        }
    }

    /// The kind of a project that is both `self` and `other`.
    pub fn combine(self, other: Self) -> Self {
        if self == other || self.min(other) == Self::Library {
            self.max(other)
        } else {
            Self::Hybrid
        }
    }
}

/// One line of a Procfile, such as `worker: node worker.js`.
pub struct ProcfileProcess {
    pub name: String,
    pub command: Fact,
    /// Why it may be wrong to run it in development.
    pub doubt: Option<Doubt>,
}

/// A library or an app. The fields from `build` to `start` are shell commands.
#[derive(Default)]
pub struct Package {
    pub dir: TreePath,
    pub name: Option<String>,
    pub description: Option<String>,
    pub language: Option<Fact>,
    /// The version of the language, not of the package.
    pub language_version: Option<Fact>,
    /// The package manager or build tool, such as npm or cargo.
    pub package_manager: Option<Fact>,
    pub kind: Option<Fact<ProjectKind>>,
    /// The library or framework that reads the dotenv files of the package.
    pub loader: Option<Fact>,
    pub build: Option<Fact>,
    pub test: Option<Fact>,
    pub lint: Option<Fact>,
    pub migrate: Option<Fact>,
    pub seed: Option<Fact>,
    pub start: Option<Fact>,
    /// Why `start` may be wrong.
    pub doubt: Option<Doubt>,
    /// The directory to run `start` in, if it is not `dir`.
    pub start_dir: Option<TreePath>,
    /// A command that must run before `start`. It is fast when it has already run once.
    pub before_start: Option<String>,
    /// The command that installs the libraries, if the user must run it manually.
    pub install: Option<Fact>,
    /// Whether `start` may first compile the package or install its libraries.
    pub is_slow_to_start: bool,
    pub port: Option<Fact<Port>>,
    /// Whether the package's own code chooses the port, and not a tool or an option.
    pub may_read_port: bool,
    /// The URL path of the health check.
    pub health_path: Option<Fact>,
    /// The Procfile processes that run next to the server.
    pub workers: Vec<ProcfileProcess>,
    /// The databases and message brokers that the package uses.
    pub backends: Vec<Fact<Backend>>,
    /// Whether this is the root of a monorepo.
    pub(super) has_members: bool,
    /// Whether `start` is the framework's or the package's own command for development.
    pub(super) has_development_command: bool,
    /// Whether the package is a library that its script for development compiles after each change.
    pub(super) is_built_in_development: bool,
    pub(super) libraries: Vec<Fact>,
    /// The place that shows that the package has an executable.
    pub(super) executable: Option<Fact<()>>,
    /// For a command that only names a script, such as `npm start`, the text of that script.
    pub(super) scripts: BTreeMap<String, String>,
}

impl Package {
    /// A package about which nothing is known.
    pub fn new(dir: TreePath) -> Self {
        Self { dir, ..Self::default() }
    }

    /// Whether the package is of a kind that runs a server: a frontend, a web API or a hybrid.
    pub fn has_server_kind(&self) -> bool {
        self.kind.as_ref().is_some_and(|kind| kind.value > ProjectKind::Cli)
    }

    /// The start command, unless it may be wrong.
    pub fn sure_start(&self) -> Option<&Fact> {
        self.start.as_ref().filter(|_| self.doubt.is_none())
    }

    /// The directory of the package's service.
    pub fn service_dir(&self) -> &TreePath {
        self.start_dir.as_ref().unwrap_or(&self.dir)
    }

    /// Removes the start command and what belongs to it, because something else runs the package.
    pub(super) fn remove_start(&mut self) {
        self.start = None;
        self.port = None;
        self.health_path = None;
        self.workers.clear();
    }

    /// Adds `command` to the commands that run before the start.
    pub(super) fn add_before_start(&mut self, command: &str) {
        // In `a || b && c || d`, a failure of `b` would run `d`.
        let group = |text: &str| {
            if text.contains("||") && !text.starts_with('(') {
                format!("({text})")
            } else {
                text.into()
            }
        };
        self.before_start = Some(match &self.before_start {
            Some(first) => format!("{} && {}", group(first), group(command)),
            None => command.to_owned(),
        });
    }

    /// The text of the script that `command` runs, or "" if it runs none.
    pub(super) fn script_of(&self, command: &str) -> &str {
        let is_run = |name: &str| {
            command.strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with(' '))
        };
        self.scripts.iter().find(|(name, _)| is_run(name)).map_or("", |(_, text)| text)
    }

    /// Looks up a library that the package depends on.
    pub(super) fn library(&self, name: &str) -> Option<&Fact> {
        self.libraries.iter().find(|library| library.value == name)
    }
}
