//! Opens a work tree's store: finds or creates its state directory, and keeps the repository's
//! record of that directory up to date.

use std::cell::{Cell, OnceCell, RefCell};
use std::path::{Path, PathBuf};

use super::Store;
use super::locations::{Locations, move_to_front};
use super::record::{self, VersionOnly};
use super::state_directory::{self, Owner, StateDirectory};
use super::user_directories::{DATA_HOME, STATE_HOME};
use super::worktree_record::{self, WorktreeRecord};
use crate::diagnostic::{Notes, StoreHint, StoreNote};
use crate::error::{Error, Kind, Result};
use crate::fs::{self, Lock};
use crate::git::Repo;

/// Whether the running command only reads the repository, or changes it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Read,
    Write,
}

impl Store {
    /// Opens the store. Nothing is created for a repository that has no state yet.
    ///
    /// If the repository has moved, its new path is recorded. A copy or a new clone of a repository
    /// gets its own state directory.
    pub fn open(repo: Repo, notes: Notes) -> Result<Self> {
        Self::open_for(repo, notes, Access::Write)
    }

    /// Like `open`, for a command that also works without a state directory and an identity.
    pub fn open_for_reading(repo: Repo, notes: Notes) -> Result<Self> {
        Self::open_for(repo, notes, Access::Read)
    }

    fn open_for(repo: Repo, notes: Notes, access: Access) -> Result<Self> {
        let worktree: Option<WorktreeRecord> =
            record::read_unless_damaged(&WorktreeRecord::path(&repo.git_dir))?;
        let mut locations = Locations::read(&repo.common_dir)?;
        let last_common_dir = worktree.as_ref().map(|worktree| Path::new(&worktree.common_dir));
        let mut state_dir = match access {
            Access::Read => StateDirectory::find_for_reading(&repo, &locations, last_common_dir)?,
            Access::Write => StateDirectory::find(&repo.common_dir, &locations, last_common_dir)?,
        };
        if state_dir.owner != Owner::ThisRepo && user_owns(&repo) {
            // If this fails, for example on a read-only disk, the store keeps reading the other
            // repository's state directory.
            state_dir = fork_state_dir(&repo, last_common_dir).unwrap_or(state_dir);
            locations = Locations::read(&repo.common_dir)?;
        }
        let worktree_state_dir =
            worktree_record::find_state_dir(&repo, &state_dir.path, worktree.as_ref());
        let store = Self {
            keyring: match access {
                Access::Read => locations.keyring_for_reading().into(),
                Access::Write => locations.keyring()?.into(),
            },
            worktree_id: worktree.map_or_else(OnceCell::new, |worktree| worktree.id.into()),
            common_env_dir: repo.common_dir.join("env"),
            worktree_env_dir: repo.git_dir.join("env"),
            is_state_read_only: state_dir.owner != Owner::ThisRepo || repo.lacks_git(),
            repo,
            notes,
            worktree_state_dir,
            repo_state_dir: state_dir.path,
            extra_state_dirs: state_dir.extra_paths,
            cached_past_secrets: Cell::default(),
            pending_secrets: RefCell::default(),
            cached_catalog: Cell::default(),
            cached_recorded_files: Cell::default(),
            held_lock: RefCell::default(),
            tracked_link_targets: OnceCell::new(),
        };
        if store.repo_state_dir.is_dir() {
            _ = store.update_locations(&locations, Access::Read);
        } else if DATA_HOME.configured_dir().is_some_and(|directory| directory.is_dir()) {
            DATA_HOME.remember();
        }
        Ok(store)
    }

    fn state_format_path(&self) -> PathBuf {
        self.repo_state_dir.join("format.json")
    }

    /// Whether the repository's state directory exists. Fails if it has a newer format.
    pub(super) fn has_state_dir(&self) -> Result<bool> {
        let format = record::read_unless_damaged::<VersionOnly>(&self.state_format_path())?;
        if format.is_none() {
            self.report_if_state_dir_is_lost()?;
        }
        Ok(format.is_some())
    }

    /// Creates the repository's state directory if necessary. Call this before writing to it.
    pub(super) fn create_state_dir(&self) -> Result<()> {
        if self.repo.lacks_git() {
            return Err(Error::new(Kind::NotARepository, "nothing is recorded without git"));
        }
        if self.is_state_read_only {
            let cause = std::io::Error::other("this state directory belongs to another repository");
            return Err(Error::io("write in", &self.repo_state_dir, cause));
        }
        if self.has_state_dir()? {
            return Ok(());
        }
        let _lock = self.lock_shared()?;
        // The home directory can itself be a git work tree, and backups must not be committed.
        fs::write_private(&self.repo_state_dir.join(".gitignore"), b"*\n")?;
        self.update_locations(&Locations::read(&self.repo.common_dir)?, Access::Read)?;
        record::write(&self.state_format_path(), &VersionOnly {})
    }

    /// Whether there is a place for the records that a reading command makes. A container often has
    /// none: its HOME is missing or read-only, or its project is.
    pub fn can_keep_state(&self) -> bool {
        !self.repo.lacks_git()
            && fs::is_writable_directory(&self.repo_state_dir)
            && fs::is_writable_directory(&self.repo.common_dir)
    }

    pub fn user_owns_repo(&self) -> bool {
        user_owns(&self.repo)
    }

    /// Tells the user if the repository once had a state directory that cannot be found any more.
    fn report_if_state_dir_is_lost(&self) -> Result<()> {
        // Where no new directory can be made, as in a container, no backup goes anywhere else.
        if self.repo_state_dir.is_dir() || !fs::is_writable_directory(&self.repo_state_dir) {
            return Ok(());
        }
        let old_dir = Locations::read(&self.repo.common_dir)?.state_dirs.into_iter().next();
        if old_dir.is_none() && !self.common_env_dir.join("changes").is_dir() {
            return Ok(());
        }
        let new_dir = self.repo_state_dir.display().to_string();
        self.notes.note(StoreNote::StateDirectoryLost { old_dir, new_dir });
        self.notes.hint(StoreHint::SetStateHome);
        Ok(())
    }

    /// Writes the state directory and the identity that are in use to `locations.json`. `recorded`
    /// is the file's content, which is used to skip the lock when nothing has changed.
    pub(super) fn update_locations(&self, recorded: &Locations, access: Access) -> Result<()> {
        if self.is_state_read_only || !self.user_owns_repo() {
            return Ok(());
        }
        let common_dir = &self.repo.common_dir;
        let has_state_dir = self.repo_state_dir.is_dir();
        let must_set_owner =
            has_state_dir && !state_directory::is_owned_by(&self.repo_state_dir, common_dir);
        if !must_set_owner
            && self.with_current_locations(recorded.clone(), has_state_dir, access)? == *recorded
        {
            return Ok(());
        }
        let _lock = lock_locations(&self.repo)?;
        let latest = Locations::read(common_dir)?;
        self.with_current_locations(latest, has_state_dir, access)?.write(common_dir)?;
        if must_set_owner {
            state_directory::set_owner(&self.repo_state_dir, common_dir)?;
            self.copy_trusted_keys_to_git_dir()?;
        }
        STATE_HOME.remember();
        DATA_HOME.remember();
        Ok(())
    }

    /// Returns `locations` with the state directory and the identity that are in use listed first.
    fn with_current_locations(
        &self,
        mut locations: Locations,
        has_state_dir: bool,
        access: Access,
    ) -> Result<Locations> {
        if has_state_dir {
            for directory in self.extra_state_dirs.iter().rev() {
                move_to_front(&mut locations.state_dirs, directory);
            }
            move_to_front(&mut locations.state_dirs, &self.repo_state_dir);
        }
        // An identity that is given to one read-only command must not become the repository's.
        let mut identities = locations.user_identities();
        match self.keyring.named_file() {
            Some(file) if access == Access::Write => {
                identities.named_file = Some(fs::real_path(file).display().to_string());
            }
            None if access == Access::Write || identities.directories.is_empty() => {
                move_to_front(&mut identities.directories, &locations.preferred_identity_dir()?);
            }
            _ => {}
        }
        locations.set_user_identities(identities);
        Ok(locations)
    }
}

/// Whether the current user owns the git directory. Under sudo, or as root in a container, a record
/// that is written there could not be read by the repository's owner. Without git, the directory
/// may be a copy in an image, and nothing is written there either.
fn user_owns(repo: &Repo) -> bool {
    !repo.lacks_git() && fs::is_owned_by_current_user(&repo.common_dir)
}

fn lock_locations(repo: &Repo) -> Result<Lock> {
    Lock::acquire(&repo.common_dir.join("env/locations.lock"))
}

/// Gives the repository its own state directory, unless another command has just done so.
fn fork_state_dir(repo: &Repo, last_common_dir: Option<&Path>) -> Result<StateDirectory> {
    let _lock = lock_locations(repo)?;
    let mut locations = Locations::read(&repo.common_dir)?;
    let mut state_dir = StateDirectory::find(&repo.common_dir, &locations, last_common_dir)?;
    if state_dir.owner != Owner::ThisRepo {
        state_dir = state_dir.fork(&repo.common_dir)?;
        locations.state_dirs = vec![state_dir.path.to_string_lossy().into_owned()];
        locations.write(&repo.common_dir)?;
    }
    Ok(state_dir)
}
