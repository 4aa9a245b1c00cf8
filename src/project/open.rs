//! Defines `Project`, and opens it: finds the work tree, rolls back an interrupted change, and
//! loads the settings. It also converts the paths that the user types.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::env;
use std::path::Path;
use std::rc::Rc;

use super::Caller;
use super::secret_cache::SecretCache;
use crate::config::{App, Config, NamedFiles, SETTINGS_FILE};
use crate::diagnostic::Notes;
use crate::error::{Error, Kind, Result};
use crate::format::FileVariable;
use crate::fs::{TreePath, real_path};
use crate::git::{REPOSITORY_VARIABLES, Repo};
use crate::secret::Classifier;
use crate::source::Sources;
use crate::store::{AuditEntry, Operation, Store};
use crate::value::{Content, Value, Variables};

/// An opened work tree. Its settings and its caller are fixed: `with_caller` and `with_config`
/// return a new `Project`.
///
/// To change a config file, start a `WriteSession` with `begin_write`. Without a session, a
/// `Project` still writes in these cases:
///
/// - Opening it rolls back a change that was interrupted, which rewrites that change's files.
/// - Loading a config file that the user or git has changed records that change.
/// - Loading an encrypted file records its trusted encryption key and its secrets in the store.
/// - Revealing a secret, or refusing a change to a read-only file, adds to the audit log.
pub struct Project {
    pub store: Rc<Store>,
    /// Collects the notes and hints that the front end shows at the end.
    pub notes: Notes,
    pub config: Config,
    /// Decides which variables are secrets.
    pub classifier: Classifier,
    pub caller: Caller,
    /// The environment of this process, without the variables that git added to it.
    pub inherited: Variables,
    /// Fetches the values that come from outside the layers, such as `$file:` references.
    pub sources: Sources,
    pub(super) cache: Cache,
}

/// The location, the settings and the caller of a `Project`. It can be sent to another thread.
pub struct ProjectSeed {
    repo: Repo,
    config: Config,
    caller: Caller,
}

impl ProjectSeed {
    /// Opens the project with empty caches and its own notes. It does not depend on the current
    /// directory, which a checkout may have deleted, and does not roll back an interrupted change.
    pub fn open(self) -> Result<Project> {
        let store = Store::open(self.repo, Notes::default())?;
        Ok(Project::new(Rc::new(store), self.config, self.caller))
    }
}

/// Results that are costly to compute, and that stay the same while a command runs.
#[derive(Default)]
pub(super) struct Cache {
    /// The app that was detected for each directory and service.
    pub apps: RefCell<BTreeMap<AppKey, Option<App>>>,
    /// The dotenv files that the code of each directory's app names.
    pub named_files: RefCell<BTreeMap<TreePath, NamedFiles>>,
    /// Whether the project passes each file to Docker.
    pub docker_files: RefCell<BTreeMap<TreePath, bool>>,
    /// What each named pipe gave when it was read.
    pub pipes: RefCell<BTreeMap<TreePath, Result<Vec<FileVariable>>>>,
    pub secrets: SecretCache,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct AppKey {
    pub directory: TreePath,
    pub service: Option<String>,
}

impl Project {
    /// Opens the work tree that contains the current directory, and rolls back a change that was
    /// interrupted.
    ///
    /// With `needs_settings`, invalid settings are an error. Otherwise they give a note, and the
    /// default settings are used.
    pub fn open(caller: Caller, notes: Notes, needs_settings: bool) -> Result<Self> {
        Self::load(Store::open(Repo::discover()?, notes)?, caller, needs_settings)
    }

    /// Like `open`, for a command that only reads. It needs no repository, no git and no HOME.
    pub fn open_for_reading(caller: Caller, notes: Notes) -> Result<Self> {
        let repo = Repo::discover_for_reading(SETTINGS_FILE)?;
        Self::load(Store::open_for_reading(repo, notes)?, caller, true)
    }

    /// Like `open`, for a process that has inherited the work tree's lock and recovers by itself.
    pub fn open_without_recovery(caller: Caller, notes: Notes) -> Result<Self> {
        Self::load_settings(Store::open(Repo::discover()?, notes)?, caller, false)
    }

    /// Opens another work tree for the same caller, with its own notes. Its current directory is
    /// `directory`, if that exists in the other work tree.
    pub fn open_other(&self, root: &Path, directory: &TreePath) -> Result<Self> {
        Self::load(self.other_store(root, directory)?, self.caller.clone(), true)
    }

    /// Opens another work tree only to read it, so an interrupted change there is not rolled back.
    /// Invalid settings are replaced by the default settings, and their error is returned too.
    pub fn look_at(&self, root: &Path) -> Result<(Self, Option<Error>)> {
        if !root.join(".git").exists() {
            return Err(Error::new(Kind::Io, format!("it is no longer at {}", root.display())));
        }
        let store = self.other_store(root, &TreePath::default())?;
        let settings = Self::read_settings(&store);
        let error = settings.as_ref().err().cloned();
        Ok((Self::new(Rc::new(store), settings.unwrap_or_default(), self.caller.clone()), error))
    }

    fn other_store(&self, root: &Path, directory: &TreePath) -> Result<Store> {
        let mut store = Store::open(Repo::open_at(root, directory)?, Notes::default())?;
        // Another repository has its own record of which identity it uses.
        if store.repo.common_dir == self.repo().common_dir {
            store.keyring = Rc::clone(&self.store.keyring);
        }
        Ok(store)
    }

    fn load(store: Store, caller: Caller, needs_settings: bool) -> Result<Self> {
        // Recover from an interrupted change first, so that no half-applied change is read.
        if store.has_unfinished_change() {
            store.try_recover()?;
        }
        Self::load_settings(store, caller, needs_settings)
    }

    fn load_settings(store: Store, caller: Caller, needs_settings: bool) -> Result<Self> {
        let config = match Self::read_settings(&store) {
            Ok(config) => config,
            Err(error) if needs_settings => return Err(error),
            Err(error) => {
                store.notes.note(error);
                Config::default()
            }
        };
        Ok(Self::new(Rc::new(store), config, caller))
    }

    /// Reads the settings file as it is now.
    pub fn read_settings(store: &Store) -> Result<Config> {
        if let Some(borrowed) = store.borrowed_settings()? {
            return Config::parse(&store.repo.root, &borrowed.text);
        }
        Config::load(&store.repo.root, store.read_config(&Config::path())?)
    }

    /// What is needed to open this project again, later or on another thread.
    pub fn seed(&self) -> ProjectSeed {
        let repo = self.repo().clone();
        ProjectSeed { repo, config: self.config.clone(), caller: self.caller.clone() }
    }

    fn new(store: Rc<Store>, config: Config, caller: Caller) -> Self {
        let classifier = Classifier::new(config.secrets.clone(), &config.scan);
        Self {
            notes: store.notes.clone(),
            sources: Sources::new(Rc::clone(&store), classifier.clone()),
            inherited: inherited_variables(),
            cache: Cache::default(),
            store,
            config,
            classifier,
            caller,
        }
    }

    /// Returns this project with other settings, such as the settings that `init` will write.
    pub fn with_config(&self, config: Config) -> Self {
        Self::new(Rc::clone(&self.store), config, self.caller.clone())
    }

    /// Returns this project for another caller, or for the same caller with other options.
    pub fn with_caller(&self, caller: Caller) -> Self {
        Self::new(Rc::clone(&self.store), self.config.clone(), caller)
    }

    pub fn repo(&self) -> &Repo {
        &self.store.repo
    }

    /// Fails if the file's content is no longer `expected`. `None` stands for a missing file.
    pub fn check_unchanged(&self, path: &TreePath, expected: Option<&Content>) -> Result<()> {
        if self.store.read_file(path)?.as_ref() != expected {
            return Err(Error::changed_concurrently(path));
        }
        Ok(())
    }

    /// Converts a path that the user typed into a path in the work tree. As in git, a relative path
    /// starts from the current directory.
    pub fn to_tree_path(&self, typed: &Path) -> Result<TreePath> {
        let path = if typed.is_absolute() {
            self.absolute_to_tree_path(typed)
        } else {
            self.repo().current_directory.join(typed)
        };
        path.ok_or_else(|| {
            Error::new(Kind::Usage, format!("{} is outside the work tree", typed.display()))
        })
    }

    /// Resolves symlinks in the parent directories only, because the file may be a symlink itself.
    fn absolute_to_tree_path(&self, absolute: &Path) -> Option<TreePath> {
        let real = real_path(absolute.parent()?).join(absolute.file_name()?);
        TreePath::new(real.strip_prefix(&self.repo().root).ok()?)
    }

    /// A new audit log entry, with the caller as its author.
    pub fn new_audit_entry(&self, operation: Operation) -> Result<AuditEntry> {
        self.store.new_audit_entry(
            operation,
            &self.caller.author,
            self.caller.correlation_id.as_deref(),
        )
    }
}

/// The environment of this process. Variables that are not valid UTF-8 are skipped.
fn inherited_variables() -> Variables {
    env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, Value::new(value.to_str()?))))
        .filter(|(name, _)| !REPOSITORY_VARIABLES.contains(&name.as_str()))
        .collect()
}
