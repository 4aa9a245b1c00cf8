//! Backups: unencrypted copies of each file's latest versions. They need no key, and they survive
//! when the clone is deleted.
//!
//! The backups directory mirrors the work tree, with a directory of versions in place of each file.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use jiff::civil::DateTime;
use jiff::tz::Offset;
use jiff::{SignedDuration, Timestamp};
use schemars::JsonSchema;
use serde::Serialize;

use super::state_directory::{self, InheritedDirectory};
use super::{Store, StoreWriter};
use crate::diagnostic::{Hint, StoreHint};
use crate::error::{Error, Kind, Result};
use crate::fs::{self, TreePath, real_path};
use crate::value::Content;

const VERSIONS_KEPT: usize = 10;
/// A backup's id, which is also its file name, is its time in UTC.
const ID_FORMAT: &str = "%Y%m%d-%H%M%S%.6f";

/// One saved version of one file.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Backup {
    pub id: String,
    /// The file that was backed up.
    pub file: TreePath,
    #[schemars(with = "String")]
    pub timestamp: Timestamp,
    /// Where the backup is stored.
    pub path: PathBuf,
}

/// Something that exists for a file before a change and after it, such as its content or its
/// backup. A side is `None` if the file does not exist at that time.
pub struct BeforeAndAfter<T> {
    pub before: Option<T>,
    pub after: Option<T>,
}

impl Backup {
    /// Returns `None` if the file name `id` in `directory` is not the name of a backup.
    fn from_file_name(directory: &Path, file: &TreePath, id: &str) -> Option<Self> {
        let timestamp = Offset::UTC.to_timestamp(DateTime::strptime(ID_FORMAT, id).ok()?).ok()?;
        Some(Self { id: id.to_owned(), file: file.clone(), timestamp, path: directory.join(id) })
    }

    /// Reads the saved content. Fails if the backup has been deleted.
    pub fn read(&self) -> Result<Content> {
        let Some(bytes) = fs::read(&self.path)? else {
            let message = format!("the backup {} is gone", self.path.display());
            return Err(Error::new(Kind::Damaged, message));
        };
        Ok(Content::new(bytes))
    }
}

impl Store {
    pub(super) fn backups_dir(&self) -> PathBuf {
        self.worktree_state_dir.join("backups")
    }

    /// A hint that tells the user where the backups are, for when other stored data is lost.
    pub fn backups_hint(&self) -> Hint {
        StoreHint::ListBackups { directory: self.backups_dir().display().to_string() }.into()
    }

    /// This work tree's backups, newest first. This includes the backups that it inherited from a
    /// repository that it was copied from, or that it replaced.
    pub fn backups(&self) -> Result<Vec<Backup>> {
        self.own_and_inherited_backups(state_directory::inherited_dirs(&self.repo_state_dir)?)
    }

    /// Like `backups`, but without the backups inherited from a repository that still exists. Since
    /// the copy was made, that repository may have had values that this work tree never had.
    pub fn unshared_backups(&self) -> Result<Vec<Backup>> {
        let mut inherited = state_directory::inherited_dirs(&self.repo_state_dir)?;
        inherited.retain(|directory| {
            !state_directory::is_used_by_other_repo(&directory.path, &self.repo.common_dir, None)
        });
        self.own_and_inherited_backups(inherited)
    }

    fn own_and_inherited_backups(&self, inherited: Vec<InheritedDirectory>) -> Result<Vec<Backup>> {
        let mut backups = self.own_backups()?;
        for InheritedDirectory { path, until } in inherited {
            for backups_dir in self.backups_dirs_in(&path) {
                let found = list_backups(&backups_dir)?.into_iter();
                backups.extend(found.filter(|backup| backup.timestamp <= until));
            }
        }
        backups.sort_by(|a, b| b.id.cmp(&a.id));
        Ok(backups)
    }

    /// The directories that can hold this work tree's backups in another `state_dir`.
    fn backups_dirs_in(&self, state_dir: &Path) -> BTreeSet<PathBuf> {
        let mut worktree_dirs: Vec<_> =
            state_directory::dirs_named_after(state_dir, &self.repo.root).collect();
        if let Some(name) = self.worktree_state_dir.file_name() {
            worktree_dirs.push(real_path(&state_dir.join(name)));
        }
        worktree_dirs.into_iter().map(|directory| directory.join("backups")).collect()
    }

    /// Reads the backup of `file` with this id, from any state directory. `None` if it is gone.
    pub(super) fn read_backup(&self, file: &TreePath, id: &str) -> Result<Option<Content>> {
        let read =
            |backups_dir: &Path| fs::read(&file.to_path(backups_dir).join(id.replace('/', "")));
        if let Some(bytes) = read(&self.backups_dir())? {
            return Ok(Some(Content::new(bytes)));
        }
        let inherited = state_directory::inherited_dirs(&self.repo_state_dir)?;
        for state_dir in inherited.iter().map(|other| &other.path).chain(&self.extra_state_dirs) {
            for backups_dir in self.backups_dirs_in(state_dir) {
                if let Some(bytes) = read(&backups_dir)? {
                    return Ok(Some(Content::new(bytes)));
                }
            }
        }
        Ok(None)
    }

    /// The backups that this work tree made itself, newest first.
    pub fn own_backups(&self) -> Result<Vec<Backup>> {
        // Called for its checks: it refuses a newer format, and reports a lost directory.
        self.has_state_dir()?;
        list_backups(&self.backups_dir())
    }

    /// The backups of the repository's other work trees, including work trees that were removed.
    pub fn other_worktree_backups(&self) -> Result<Vec<Backup>> {
        let mut others = self.other_worktree_backups_in(&self.repo_state_dir)?;
        for state_dir in &self.extra_state_dirs {
            others.extend(self.other_worktree_backups_in(state_dir)?);
        }
        for inherited in state_directory::inherited_dirs(&self.repo_state_dir)? {
            let found = self.other_worktree_backups_in(&inherited.path)?.into_iter();
            others.extend(found.filter(|backup| backup.timestamp <= inherited.until));
        }
        let own: BTreeSet<_> = self.backups()?.into_iter().map(|backup| backup.path).collect();
        others.retain(|backup| !own.contains(&backup.path));
        Ok(others)
    }

    /// Every backup that can hold this repository's values, except `own_backups`. This includes the
    /// backups of copies of this repository, and of the repositories that it was copied from.
    pub fn related_backups(&self) -> Result<Vec<Backup>> {
        let mut state_dirs: BTreeSet<_> = self.extra_state_dirs.iter().cloned().collect();
        state_dirs.insert(self.repo_state_dir.clone());
        for inherited in state_directory::inherited_dirs(&self.repo_state_dir)? {
            state_dirs.insert(inherited.path);
        }
        state_dirs.extend(state_directory::dirs_inheriting_from(&self.repo_state_dir)?);
        let mut backups = Vec::new();
        for state_dir in &state_dirs {
            backups.extend(self.other_worktree_backups_in(state_dir)?);
        }
        Ok(backups)
    }

    /// The backups in a repository's `state_dir`, except `own_backups`.
    fn other_worktree_backups_in(&self, state_dir: &Path) -> Result<Vec<Backup>> {
        let mut backups = Vec::new();
        for name in fs::list_directory(state_dir)? {
            let worktree_dir = state_dir.join(name);
            // A symlink is only a second name for another work tree's directory.
            if worktree_dir != self.worktree_state_dir && !worktree_dir.is_symlink() {
                backups.extend(list_backups(&worktree_dir.join("backups"))?);
            }
        }
        Ok(backups)
    }

    /// Backs up `content` without the lock, unless any backup of `file` already has it. This keeps a
    /// version that a reader has seen but cannot record.
    pub fn back_up_unrecorded(&self, file: &TreePath, content: &Content) -> Result<()> {
        let backups_dir = self.backups_dir();
        let is_equal = |backup: &Backup| backup.read().is_ok_and(|saved| saved == *content);
        if backups_dir.is_dir() && !versions_of(&backups_dir, file)?.iter().any(is_equal) {
            // The process id keeps the temporary file apart from those of other processes.
            add_version(&backups_dir, usize::MAX - std::process::id() as usize, file, content)?;
        }
        Ok(())
    }

    /// The temporary files that are left from a process that was killed while it wrote a backup.
    pub(super) fn unfinished_backups(&self) -> Vec<PathBuf> {
        let backups_dir = self.backups_dir();
        let names = fs::list_directory(&backups_dir).unwrap_or_default().into_iter();
        let names = names.filter(|name| name.starts_with("unfinished") && name.ends_with(".tmp"));
        names.map(|name| backups_dir.join(name)).filter(|path| path.is_file()).collect()
    }
}

impl StoreWriter<'_> {
    /// Saves `content` as the newest backup of `file`, unless the newest backup already equals it.
    pub fn back_up(&self, file: &TreePath, content: &Content) -> Result<Backup> {
        self.create_state_dir()?;
        add_version(&self.backups_dir(), 0, file, content)
    }

    /// Backs up both versions of each file, and returns the backups in the order of `files`.
    /// Different files are written in parallel.
    pub fn back_up_all(
        &self,
        files: &[(&TreePath, BeforeAndAfter<&Content>)],
    ) -> Result<Vec<BeforeAndAfter<Backup>>> {
        self.create_state_dir()?;
        let backups_dir = self.backups_dir();
        let results = fs::write_concurrently(files, |thread_index, (file, versions)| {
            let back_up = |version: Option<&Content>| match version {
                Some(content) => add_version(&backups_dir, thread_index, file, content).map(Some),
                None => Ok(None),
            };
            // The order matters: the later version must become the newest backup.
            let before = back_up(versions.before)?;
            let after = back_up(versions.after)?;
            Ok(BeforeAndAfter { before, after })
        });
        results.into_iter().collect()
    }

    /// Replaces the content of an existing backup.
    pub fn overwrite_backup(&self, backup: &Backup, content: &Content) -> Result<()> {
        if backup.path.starts_with(&self.repo_state_dir) {
            write_atomically(&self.backups_dir(), 0, backup, content)
        } else {
            // Another state directory may be on another file system, where our temporary file
            // cannot be renamed to.
            fs::write_private(&backup.path, content.expose())
        }
    }

    /// Deletes all but the newest backups of `file`. It must not be called while a journal exists,
    /// because the journal refers to backups.
    pub fn prune_backups(&self, file: &TreePath) -> Result<()> {
        let backups = versions_of(&self.backups_dir(), file)?;
        backups.iter().rev().skip(VERSIONS_KEPT).try_for_each(|backup| fs::discard(&backup.path))
    }
}

/// The backups of `file`, oldest first.
fn versions_of(backups_dir: &Path, file: &TreePath) -> Result<Vec<Backup>> {
    let directory = file.to_path(backups_dir);
    let names = fs::list_directory(&directory)?;
    Ok(names.iter().filter_map(|id| Backup::from_file_name(&directory, file, id)).collect())
}

/// Saves `content` as the newest backup of `file`, or returns the newest backup if it is equal.
fn add_version(
    backups_dir: &Path,
    thread_index: usize,
    file: &TreePath,
    content: &Content,
) -> Result<Backup> {
    let newest = versions_of(backups_dir, file)?.pop();
    if let Some(newest) = &newest
        && newest.read().is_ok_and(|saved| saved == *content)
    {
        return Ok(newest.clone());
    }
    // Versions are ordered by name, so the new name must sort last even if the clock was set back.
    let earliest_allowed =
        newest.and_then(|newest| newest.timestamp.checked_add(SignedDuration::from_micros(1)).ok());
    let timestamp = Timestamp::now().max(earliest_allowed.unwrap_or_default());
    let id = timestamp.strftime(ID_FORMAT).to_string();
    let path = file.to_path(backups_dir).join(&id);
    let backup = Backup { id, file: file.clone(), timestamp, path };
    write_atomically(backups_dir, thread_index, &backup, content)?;
    Ok(backup)
}

/// Each thread uses one temporary file directly in `backups_dir`. So `unfinished_backups` can find
/// the leftovers of a killed process without searching the whole directory tree.
fn write_atomically(
    backups_dir: &Path,
    thread_index: usize,
    backup: &Backup,
    content: &Content,
) -> Result<()> {
    let temporary = backups_dir.join(format!("unfinished-{thread_index}.tmp"));
    fs::write_private_via(&backup.path, &temporary, content.expose())
}

/// The backups of all files in `backups_dir`, newest first.
fn list_backups(backups_dir: &Path) -> Result<Vec<Backup>> {
    let mut backups = Vec::new();
    let mut pending = vec![TreePath::default()];
    while let Some(file) = pending.pop() {
        let directory = file.to_path(backups_dir);
        for name in fs::list_directory(&directory)? {
            if directory.join(&name).is_dir() {
                pending.extend(file.join(&name));
            } else {
                backups.extend(Backup::from_file_name(&directory, &file, &name));
            }
        }
    }
    backups.sort_by(|a, b| b.id.cmp(&a.id));
    Ok(backups)
}
