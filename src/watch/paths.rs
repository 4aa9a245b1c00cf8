//! Decides which directories are watched, and which of their events matter.
//!
//! Directories are watched instead of files, because many editors replace a file when they save it.
//! No watch is recursive, so an ignored directory is left out unless it holds a config file.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::mpsc::Sender;

use notify::event::ModifyKind;
use notify::{ErrorKind, EventKind, EventKindMask, PathOp, RecommendedWatcher, Watcher};

use super::inbox::Message;
use crate::config::Config;
use crate::diagnostic::{WatchHint, WatchNote};
use crate::error::{Error, Kind, Result};
use crate::format::{FileFormat, has_dotenv_name, is_local_config};
use crate::fs::{ResolvedPath, TreePath};
use crate::project::{Project, Selection};

/// What a file system event means for the watch.
pub enum PathEvent {
    Irrelevant,
    /// A config file or the settings file may have changed.
    Save {
        has_content: bool,
    },
    /// Other directories may have to be watched now.
    Layout,
}

pub struct WatchedPaths {
    watcher: RecommendedWatcher,
    watched: BTreeSet<PathBuf>,
    /// The directories that git does not ignore. `None` if they must be listed again.
    searched: Option<BTreeSet<PathBuf>>,
    /// The real path of each config file, and each symlink on the way to it. They need not exist.
    files: BTreeSet<PathBuf>,
}

impl WatchedPaths {
    pub fn new(messages: Sender<Message>) -> Result<Self> {
        // Without the events for opening and closing a file, our own reads do not wake the watch.
        let config = notify::Config::default().with_event_kinds(EventKindMask::CORE);
        let send = move |event| _ = messages.send(Message::FileSystem(event));
        let watcher = RecommendedWatcher::new(send, config).map_err(watch_error)?;
        Ok(Self { watcher, watched: BTreeSet::new(), searched: None, files: BTreeSet::new() })
    }

    pub fn directory_count(&self) -> usize {
        self.watched.len()
    }

    /// Watches the directories that matter now. Returns true if one was added: it may have changed
    /// just before that, so the caller must read the files again.
    pub fn update(&mut self, project: &Project, selection: &Selection) -> Result<bool> {
        let root = &project.repo().root;
        let searched = match self.searched.take() {
            Some(searched) => searched,
            None => {
                let directories = project.repo().searched_directories()?;
                directories.iter().map(|directory| directory.to_path(root)).collect()
            }
        };
        self.files = config_locations(project, selection)?;
        let existing_parent = |file: &PathBuf| {
            Some(file.ancestors().skip(1).find(|parent| parent.is_dir())?.to_owned())
        };
        let required: BTreeSet<_> = self.files.iter().filter_map(existing_parent).collect();

        self.unwatch(|directory| !required.contains(directory) && !searched.contains(directory));
        let count_before = self.watched.len();
        self.watch(&required).map_err(watch_error)?;
        if self.watch(&searched).is_err() {
            project.notes.note(WatchNote::SomeDirectoriesNotWatched);
            project.notes.hint(WatchHint::RaiseLimit);
        }
        self.searched = Some(searched);
        Ok(self.watched.len() > count_before)
    }

    /// Skips a directory that is gone or cannot be read, as git does.
    fn watch(&mut self, directories: &BTreeSet<PathBuf>) -> notify::Result<()> {
        let mut added: BTreeSet<_> = directories.difference(&self.watched).cloned().collect();
        let mut operations: Vec<_> = added.iter().map(PathOp::watch_non_recursive).collect();
        let mut result = Ok(());
        while !operations.is_empty()
            && let Err(error) = self.watcher.update_paths(std::mem::take(&mut operations))
        {
            let mut failed = Vec::from_iter(error.origin);
            if is_inaccessible(&error.source) {
                operations = error.remaining;
            } else {
                failed.extend(error.remaining);
                result = Err(error.source);
            }
            failed.iter().for_each(|operation| _ = added.remove(operation.as_path()));
        }
        self.watched.extend(added);
        result
    }

    fn unwatch(&mut self, is_unwanted: impl Fn(&PathBuf) -> bool) {
        for directory in self.watched.extract_if(.., |directory| is_unwanted(directory)) {
            // This fails for a deleted directory, whose watch has already ended.
            _ = self.watcher.unwatch(&directory);
        }
    }

    /// Classifies `event`, and forgets what the event has made out of date.
    pub fn interpret(
        &mut self,
        project: &Project,
        event: notify::Result<notify::Event>,
    ) -> Vec<PathEvent> {
        match event {
            Ok(event) if !event.need_rescan() => {
                let interpret = |path: &PathBuf| self.interpret_path(project, event.kind, path);
                event.paths.iter().map(interpret).collect()
            }
            // Events were lost, so anything may have changed.
            _ => {
                self.unwatch(|_| true);
                self.searched = None;
                vec![PathEvent::Layout]
            }
        }
    }

    fn interpret_path(&mut self, project: &Project, kind: EventKind, path: &Path) -> PathEvent {
        let in_tree = path.strip_prefix(&project.repo().root).ok().and_then(TreePath::new);
        let changes_names = !matches!(
            kind,
            EventKind::Access(_) | EventKind::Modify(ModifyKind::Data(_) | ModifyKind::Metadata(_))
        );
        let was_watched = changes_names && self.watched.contains(path);
        if was_watched {
            // A watch follows a directory that is moved, and does not cover its replacement.
            self.unwatch(|directory| directory.starts_with(path));
            self.searched = None;
        }
        let leads_to_file = changes_names && self.files.iter().any(|file| file.starts_with(path));
        if leads_to_file
            || self.files.contains(path)
            || in_tree.as_ref().is_some_and(|file| is_recorded(project, file))
        {
            if path.is_dir() {
                self.searched = None;
            }
            return PathEvent::Save {
                has_content: path.metadata().is_ok_and(|file| file.len() > 0),
            };
        }
        let is_in_searched_directory = match (&self.searched, path.parent()) {
            (Some(searched), Some(parent)) => searched.contains(parent),
            _ => in_tree.is_some(),
        };
        let changes_search = path.ends_with(".gitignore")
            || (changes_names && path.is_dir() && !path.ends_with(".git"));
        if was_watched || (is_in_searched_directory && changes_search) {
            self.searched = None;
            return PathEvent::Layout;
        }
        PathEvent::Irrelevant
    }
}

/// Whether a change to `file` may be recorded. Another command may have changed the file for the first
/// time just now, so the list of such files is read again.
fn is_recorded(project: &Project, file: &TreePath) -> bool {
    let may_be_managed = FileFormat::of(file).is_standalone_config() || has_dotenv_name(file);
    project.is_config_file(file)
        || is_local_config(file)
        || (may_be_managed && project.store.managed_files().is_ok_and(|files| files.contains(file)))
}

/// The value for `WatchedPaths::files`.
fn config_locations(project: &Project, selection: &Selection) -> Result<BTreeSet<PathBuf>> {
    let root = &project.repo().root;
    let mut files = project.known_config_paths(selection)?;
    files.insert(Config::path());
    let mut locations = BTreeSet::new();
    for file in files {
        match ResolvedPath::resolve_from(root, file.as_str().as_ref()) {
            Some(ResolvedPath { target, links })
                if project.store.checked_real_path(&file).is_ok() =>
            {
                locations.insert(target);
                locations.extend(links);
            }
            // A symlink that git env may not follow is not followed here either.
            Some(ResolvedPath { links, .. }) => locations.extend(links.into_iter().take(1)),
            None => _ = locations.insert(file.to_path(root)),
        }
    }
    Ok(locations)
}

fn is_inaccessible(error: &notify::Error) -> bool {
    use io::ErrorKind::{NotADirectory, NotFound, PermissionDenied};
    match &error.kind {
        ErrorKind::Io(cause) => matches!(cause.kind(), NotFound | NotADirectory | PermissionDenied),
        kind => matches!(kind, ErrorKind::PathNotFound),
    }
}

fn watch_error(error: notify::Error) -> Error {
    let cause = match error.kind {
        ErrorKind::MaxFilesWatch => "the system's limit on watched directories is reached".into(),
        _ => error.to_string(),
    };
    Error::new(Kind::Io, format!("cannot watch the config files: {cause}"))
        .hint(WatchHint::RaiseLimit)
}
