//! `locations.json`: a repository's record of where its state directory and its identity are.
//!
//! The file is in the git directory. So it stays with the repository when that is moved or copied,
//! and it does not depend on the environment variables of the process that reads it.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::record;
use super::user_directories::{DATA_HOME, STATE_HOME};
use crate::config::SETTINGS_FILE;
use crate::crypto::{IdentityStore, Keyring};
use crate::error::Result;
use crate::fs;
use crate::git::Repo;

/// Each list has the preferred entry first. A list has several entries if the repository is also
/// used from a container, or by another user.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Locations {
    #[serde(rename = "states")]
    pub state_dirs: Vec<String>,
    pub identities: Vec<UserIdentities>,
}

/// The identities that were used with one HOME. A different HOME counts as a different person.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct UserIdentities {
    home: String,
    /// The directories that hold an identity.
    #[serde(rename = "folders")]
    pub directories: Vec<String>,
    /// The file that `GIT_ENV_IDENTITY` named in the last change that was made with that variable.
    pub named_file: Option<String>,
}

impl Locations {
    fn path(common_dir: &Path) -> PathBuf {
        common_dir.join("env/locations.json")
    }

    /// Reads `locations.json`. A missing or damaged file gives empty lists.
    pub fn read(common_dir: &Path) -> Result<Self> {
        Ok(record::read_unless_damaged(&Self::path(common_dir))?.unwrap_or_default())
    }

    pub fn write(&self, common_dir: &Path) -> Result<()> {
        record::write(&Self::path(common_dir), self)
    }

    /// The identities for this process's HOME. If HOME is not set, the first recorded entry.
    pub fn user_identities(&self) -> UserIdentities {
        let home = std::env::var_os("HOME").unwrap_or_default().to_string_lossy().into_owned();
        let recorded = self.identities.iter().find(|user| home.is_empty() || user.home == home);
        recorded.cloned().unwrap_or(UserIdentities { home, ..UserIdentities::default() })
    }

    /// Replaces the entry with the same HOME as `identities`, or adds a new entry.
    pub fn set_user_identities(&mut self, identities: UserIdentities) {
        match self.identities.iter_mut().find(|user| user.home == identities.home) {
            Some(recorded) => *recorded = identities,
            None => self.identities.push(identities),
        }
    }

    /// The directory with the identity that this repository encrypts to. If there is no identity
    /// yet, the directory in which to create it.
    pub fn preferred_identity_dir(&self) -> Result<PathBuf> {
        match self.identity_dirs().into_iter().next() {
            Some(directory) => Ok(directory),
            None => DATA_HOME.preferred_dir(),
        }
    }

    /// The directories that hold an identity, with the preferred directory first.
    fn identity_dirs(&self) -> Vec<PathBuf> {
        let mut candidates = Vec::from_iter(DATA_HOME.configured_dir());
        candidates.extend(self.user_identities().directories.into_iter().map(PathBuf::from));
        candidates.extend(DATA_HOME.preferred_dir().ok());
        let mut found = Vec::new();
        for directory in candidates {
            if !found.contains(&directory)
                && Keyring::exists_in(&directory)
                && belongs_to_user(&directory)
            {
                found.push(directory);
            }
        }
        found
    }

    /// Like `keyring`, but without a usable HOME only `GIT_ENV_KEY` and `GIT_ENV_IDENTITY` count.
    pub fn keyring_for_reading(&self) -> Keyring {
        let has_place = DATA_HOME.usable_dir().is_some() || !self.identity_dirs().is_empty();
        match self.keyring() {
            Ok(keyring) if has_place => keyring,
            _ => Keyring::new(Path::new(fs::NOWHERE), &[]),
        }
    }

    /// The keyring with the identities that this user has used in the repository.
    pub fn keyring(&self) -> Result<Keyring> {
        let directories = self.identity_dirs();
        // If the user's only identity came from `GIT_ENV_IDENTITY`, a command that runs without
        // the variable must not create a second identity.
        if directories.is_empty()
            && let Some(file) = self.user_identities().named_file.map(PathBuf::from)
            && file.is_file()
        {
            return Ok(Keyring::from_named_file(&file));
        }
        Ok(Keyring::new(&self.preferred_identity_dir()?, &directories))
    }
}

/// The user's keyring, for the commands that also work outside a repository.
pub fn user_keyring() -> Result<Keyring> {
    DATA_HOME.remember();
    let locations = match Repo::discover_for_reading(SETTINGS_FILE) {
        Ok(repo) => Locations::read(&repo.common_dir)?,
        Err(_) => Locations::default(),
    };
    let keyring = locations.keyring_for_reading();
    if keyring.identity_store() == IdentityStore::Environment {
        return Ok(keyring);
    }
    locations.keyring()
}

/// Whether the current user owns `directory`, or it is inside the user's data or state directory.
/// Under sudo, writing to another user's directory would leave files that its owner cannot read.
pub fn belongs_to_user(directory: &Path) -> bool {
    let is_inside = |base: Option<PathBuf>| base.is_some_and(|base| directory.starts_with(base));
    fs::is_owned_by_current_user(directory)
        || [&DATA_HOME, &STATE_HOME]
            .iter()
            .any(|base| is_inside(base.configured_dir()) || is_inside(base.default_dir()))
}

/// Makes `path` the first entry of `list`, adding it if necessary.
pub fn move_to_front(list: &mut Vec<String>, path: &Path) {
    let path = path.to_string_lossy().into_owned();
    list.retain(|known| *known != path);
    list.insert(0, path);
}
