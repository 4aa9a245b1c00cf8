//! One work tree, opened: what every operation starts from.

mod below;
mod encrypted;
mod environments;
mod formats;
mod read_only;
mod scopes;
mod secrets;
mod surroundings;
mod vouching;

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::env;
use std::path::Path;
use std::rc::Rc;
use std::time::Duration;

use crate::config::{App, Config, Service, is_name};
use crate::error::{Error, Kind, Result, near_miss};
use crate::format::{Document, is_encrypted};
use crate::fs::{self, Found, Lock, TreePath, real_path};
use crate::git::{Exposure, REPOSITORY_VARIABLES, Repo, Search};
use crate::layers::is_layer_name;
use crate::notes::{Notes, listed};
use crate::secret::{Classifier, Secrets, find_tokens};
use crate::store::{AuditEntry, Edit, FileWrite, Operation, State, Store};
use crate::value::{Content, Value, Variables};

const AGENT: &str = "mcp:";

/// Who is asking, and how. The same for every step of one command.
#[derive(Clone, Debug)]
pub struct Caller {
    pub author: String,
    /// From `-e`, or once the workspace is open, from GIT_ENV.
    pub environment: Option<String>,
    /// Whether `-e` named it, which also aims a change at that environment's file.
    pub named_environment: bool,
    pub correlation_id: Option<String>,
    pub reveal: bool,
    /// How long a restarted service may take to become ready, in place of its own setting.
    pub patience: Option<Duration>,
}

impl Caller {
    pub fn user() -> Self {
        Self {
            author: "user".into(),
            environment: None,
            named_environment: false,
            correlation_id: None,
            reveal: false,
            patience: None,
        }
    }

    /// A client of the MCP server, which may do less than the user.
    pub fn agent(client: &str) -> Self {
        let plain =
            client.chars().map(|c| if c.is_alphanumeric() || "_.".contains(c) { c } else { '-' });
        Self { author: format!("{AGENT}{}", plain.take(48).collect::<String>()), ..Self::user() }
    }

    /// As if by `-e`.
    pub fn in_environment(self, environment: Option<String>) -> Self {
        Self { named_environment: environment.is_some(), environment, ..self }
    }

    pub fn is_agent(&self) -> bool {
        self.author.starts_with(AGENT)
    }
}

/// A correlation id is stored in clear, and printed.
pub fn correlation_id(text: &str) -> Result<String, &'static str> {
    let plain = (1..=200).contains(&text.len()) && find_tokens(text.as_bytes()).is_empty();
    plain.then(|| text.to_owned()).ok_or("an id is 1 to 200 bytes, and no secret")
}

/// Hears what a slow operation is waiting for.
pub trait Progress {
    fn step(&mut self, what: &str);

    /// Called often, so it decides for itself when to show anything.
    fn count(&mut self, what: &str, done: usize, total: usize);

    /// Asks for leave. With nobody to ask, it takes `--yes`.
    fn permits(&mut self, question: &str) -> bool;
}

/// Puts open questions to the user.
pub trait Questions {
    /// Whether there is anyone to ask. If not, the others are not called.
    fn asks(&self) -> bool;

    /// A line of text. `None` if it is left empty.
    fn line(&mut self, question: &str) -> Result<Option<Value>>;

    /// The same, without showing what is typed.
    fn hidden(&mut self, question: &str) -> Result<Option<Value>>;

    /// The first letter of one of `choices`. Enter takes the last.
    fn choose(&mut self, question: &str, choices: &[&str]) -> Result<char>;
}

/// By folder and service.
type Apps = BTreeMap<(TreePath, Option<String>), Option<App>>;

pub struct Workspace {
    pub store: Store,
    pub notes: Notes,
    pub config: Config,
    pub classifier: Classifier,
    pub caller: Caller,
    /// The environment of this process, without what git added to it.
    pub inherited: Variables,
    /// Where the layers are seen from: the current folder, or a service's.
    pub folder: TreePath,
    /// The one that `-s` names.
    pub service: Option<Service>,
    apps: RefCell<Apps>,
    answers: surroundings::Answers,
    has_locked: Cell<bool>,
    /// The files that git has said it ignores, in the last survey or since.
    ignored: RefCell<BTreeSet<TreePath>>,
    /// The secrets of each document that has been looked through.
    learned: RefCell<Vec<(Rc<Document>, Secrets)>>,
}

impl Workspace {
    /// Also repairs a change that was cut off, unless its writer is still at work.
    ///
    /// What does not `need_settings` goes on without them if they are broken.
    pub fn open(caller: Caller, notes: Notes, need_settings: bool) -> Result<Self> {
        Self::with(Store::open(Repo::discover()?, notes)?, caller, need_settings)
    }

    /// Another work tree, for the same caller and with notes of its own. It is seen from the same
    /// folder, if it has one of that name.
    pub fn open_other(&self, root: &Path) -> Result<Self> {
        let mut store = Store::open(Repo::at(root, &self.folder)?, Notes::default())?;
        // Another repository has its own record of which identity it uses.
        if store.repo.common_dir == self.repo().common_dir {
            store.keyring = Rc::clone(&self.store.keyring);
        }
        Self::with(store, self.caller.clone(), true)
    }

    fn with(store: Store, mut caller: Caller, need_settings: bool) -> Result<Self> {
        let notes = store.notes.clone();
        if store.is_unsettled()
            && let Some(_lock) = store.try_lock()?
        {
            store.recover(false)?;
        }
        let config = match store
            .read_config(&Config::path())
            .and_then(|found| Config::load(&store.repo.root, found))
        {
            Err(error) if !need_settings => {
                notes.note(error.message);
                Config::default()
            }
            config => config?,
        };
        let inherited: Variables = env::vars_os()
            .filter_map(|(name, value)| {
                Some((name.into_string().ok()?, Value::new(value.to_str()?)))
            })
            .filter(|(name, _)| !REPOSITORY_VARIABLES.contains(&name.as_str()))
            .collect();
        let from_shell = || env::var("GIT_ENV").ok().filter(|name| !name.is_empty());
        caller.environment = caller.environment.or_else(from_shell);
        caller.environment.as_deref().map(check_environment).transpose()?;
        if let Some(name) = caller.environment.as_deref() {
            mention_near_environment(&store, name)?;
        }
        let (classifier, folder) =
            (Classifier::new(config.secrets.clone(), &config.scan), store.repo.folder.clone());
        Ok(Self {
            store,
            notes,
            config,
            classifier,
            caller,
            inherited,
            folder,
            service: None,
            apps: RefCell::default(),
            answers: Default::default(),
            has_locked: Cell::new(false),
            ignored: RefCell::default(),
            learned: RefCell::default(),
        })
    }

    /// Goes on with other settings than those that it was opened with.
    pub fn reconfigure(&mut self, config: Config) {
        self.classifier = Classifier::new(config.secrets.clone(), &config.scan);
        (self.config, self.apps, self.learned) = (config, RefCell::default(), RefCell::default());
    }

    /// Writes a file that is no config file of the app's, such as the settings, after a backup of what
    /// it held. The caller holds the lock.
    pub fn write_aside(&self, path: &TreePath, bytes: &[u8], mode_if_new: u32) -> Result<()> {
        let place = path.under(&self.repo().root);
        if path.resolved(&self.repo().root).is_none() {
            return Err(Error::new(
                Kind::Refused,
                format!("{path} leads outside the work tree, and was not written"),
            ));
        }
        fs::check_writable(&place, path.as_str())?;
        let old = self.store.read_file(path)?;
        if let Some(old) = &old {
            self.store.back_up(path, old)?;
            self.store.trim_backups(path)?;
        }
        let (expected, wanted) = (old.as_ref(), Some(&Content::new(bytes)));
        self.store.write_files(&[FileWrite { path, expected, wanted, mode: mode_if_new }])
    }

    pub fn repo(&self) -> &Repo {
        &self.store.repo
    }

    /// Whether `file` is among those that the command is aimed at.
    pub fn covers(&self, file: &TreePath) -> bool {
        self.service.as_ref().is_none_or(|service| service.has_file(file))
    }

    /// Waits for this work tree's other writers, and settles what a killed one left.
    pub fn lock(&self, progress: &mut dyn Progress) -> Result<Lock> {
        let lock = self.store.lock(|| progress.step("waiting for another git env to finish"))?;
        self.store.recover(true)?;
        self.ignored.take();
        self.has_locked.set(true);
        Ok(lock)
    }

    /// A dry run writes nothing, so it neither needs the lock nor waits for it.
    pub fn lock_unless(&self, dry_run: bool, progress: &mut dyn Progress) -> Result<Option<Lock>> {
        (!dry_run).then(|| self.lock(progress)).transpose()
    }

    /// Git is asked about an ignored file once for each change.
    pub fn exposure(&self, path: &TreePath) -> Result<Exposure> {
        if self.ignored.borrow().contains(path) {
            return Ok(Exposure::Ignored);
        }
        let exposure = self.repo().exposure(path)?;
        self.ignored.borrow_mut().extend((exposure == Exposure::Ignored).then(|| path.clone()));
        Ok(exposure)
    }

    /// Refuses to go on if a file no longer holds what was `read` from it.
    pub fn check_unchanged(&self, path: &TreePath, read: Option<&Content>) -> Result<()> {
        let is_same = self.store.read_file(path)?.as_ref() == read;
        if is_same { Ok(()) } else { Err(Error::changed_meanwhile(path)) }
    }

    /// Whether `file` is one of the app's config files, by its name or by the settings.
    pub fn is_config_file(&self, file: &TreePath) -> bool {
        let of_services = self.config.services.values().flat_map(|service| &service.files);
        is_layer_name(file)
            || self.is_declared_layer(file)
            || self.config.files.iter().chain(of_services).any(|named| named == file)
    }

    /// A path that the user typed, which is relative to the current folder, as in git.
    pub fn path(&self, typed: &Path) -> Result<TreePath> {
        let repo = self.repo();
        let absolute = || {
            let real = real_path(typed.parent()?).join(typed.file_name()?);
            TreePath::new(real.strip_prefix(&repo.root).ok()?)
        };
        let path = if typed.is_absolute() { absolute() } else { repo.folder.join(typed) };
        path.ok_or_else(|| {
            Error::new(Kind::Usage, format!("{} is outside the work tree", typed.display()))
        })
    }

    /// Reads the layers that are in scope, and `extra`. Starts no process.
    pub fn view(&self, extra: &[TreePath]) -> Result<State> {
        let mut state = State {
            overrides: self.store.overrides()?,
            environment: self.store.environment()?,
            keyring: Some(Rc::clone(&self.store.keyring)),
            ..State::default()
        };
        let layers = self.scope(&state).files(&self.config);
        self.read_into(&mut state, layers.iter().chain(extra));
        Ok(state)
    }

    /// Reads every config file in the work tree, of every environment, and `extra`.
    pub fn survey(&self, extra: &[TreePath]) -> Result<State> {
        self.survey_from(self.view(extra)?)
    }

    pub fn survey_from(&self, mut state: State) -> Result<State> {
        let is_writer = self.has_locked.get();
        let earlier = (!is_writer).then(|| self.store.folders()).flatten();
        let Search { files, ignored, folders } = self.repo().search(earlier)?;
        self.ignored.replace(ignored.into_iter().collect());
        is_writer.then(|| self.store.keep_folders(&folders));
        self.read_all_into(&mut state, &files)?;
        Ok(state)
    }

    /// Adds the layers among the `found` files, and all that the settings or past changes name.
    pub fn read_all_into(&self, state: &mut State, found: &[TreePath]) -> Result<()> {
        let mut paths = self.store.managed_files()?;
        paths.extend(
            found.iter().filter(|path| is_layer_name(path)).chain(&self.config.files).cloned(),
        );
        let scope = self.scope(state);
        paths.extend(scope.files(&self.config));
        for service in self.config.services.values() {
            let scope = self.scope_from(&service.dir, Some(service), state);
            paths
                .extend(scope.files(&self.config).into_iter().chain(service.files.iter().cloned()));
        }
        self.read_into(state, &paths);
        Ok(())
    }

    /// Adds the files that `state` does not have yet.
    pub fn read_into<'a>(&self, state: &mut State, paths: impl IntoIterator<Item = &'a TreePath>) {
        let paths: BTreeSet<_> =
            paths.into_iter().filter(|path| !state.files.contains_key(path)).collect();
        for path in paths {
            match self.store.read_config(path) {
                Ok(Found::File(file)) => {
                    state.files.insert(path.clone(), file);
                    self.admit(state, path);
                }
                Ok(Found::Missing) => {}
                Ok(Found::Other(what)) => {
                    self.notes.note(format!("{path} is {what}, and is skipped"))
                }
                Err(error) => _ = state.unreadable.insert(path.clone(), error),
            }
            if let Err(error) = self.check_format(path) {
                state.refuse(path, error);
            }
        }
    }

    /// For a command that reads the files, while changes to the keys that it `concerns` are staged.
    pub fn mention_stage(&self, concerns: impl Fn(&str) -> bool) -> Result<()> {
        let edits = self.store.stage()?;
        let keys: Vec<_> =
            edits.iter().filter(|edit| concerns(&edit.key)).map(Edit::name).collect();
        if !keys.is_empty() {
            self.notes.note(format!(
                "a change to {} is staged, and waits for `git env apply`",
                listed(keys)
            ));
        }
        Ok(())
    }

    /// An audit entry in the caller's name.
    pub fn entry(&self, operation: Operation) -> Result<AuditEntry> {
        self.store.new_entry(operation, &self.caller.author, self.caller.correlation_id.as_deref())
    }
}

pub fn check_environment(name: &str) -> Result<()> {
    let file = TreePath::new(format!(".env.{name}"));
    if is_name(name) && file.is_some_and(|file| is_layer_name(&file) && !is_encrypted(&file)) {
        return Ok(());
    }
    Err(Error::new(Kind::Usage, "that cannot be the name of an environment")
        .hint("use letters, digits, `_` and `-`; endings such as example or bak mark other files"))
}

/// The environment that a layer is named after: `staging`, of `.env.staging.local`.
pub fn environment_of(file_name: &str) -> Option<&str> {
    let stem = file_name.trim_end_matches(".encrypted").trim_end_matches(".local");
    stem.strip_prefix(".env.").filter(|name| check_environment(name).is_ok())
}

/// `-e prod` is valid, since an environment needs no files, but beside `.env.production` a slip.
fn mention_near_environment(store: &Store, name: &str) -> Result<()> {
    let folders = store.repo.folder.descent().into_iter();
    let files = folders
        .map(|folder| fs::list(&folder.under(&store.repo.root)))
        .collect::<Result<Vec<_>>>()?
        .concat();
    let names: Vec<_> = files.iter().filter_map(|file| environment_of(file)).collect();
    let longer = || names.iter().copied().find(|other| other.starts_with(name));
    if let Some(near) =
        near_miss(name, names.iter().copied()).or_else(longer).filter(|_| !names.contains(&name))
    {
        store.notes.note(format!("{name} has no files of its own; did you mean {near}?"));
    }
    Ok(())
}
