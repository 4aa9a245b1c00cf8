//! A repository's record of where its state folder and its identity are.
//!
//! The record lies in the git directory, so it goes with the repository when that is moved or copied,
//! and it does not depend on the variables of the process that reads it.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::record;
use super::user_folders::{DATA, STATE};
use crate::crypto::Keyring;
use crate::error::Result;
use crate::git::Repo;

/// Each list has the preferred entry first. There are several if the repository is also used from a
/// container, or by another user.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Locations {
    pub states: Vec<String>,
    pub identities: Vec<Identities>,
}

/// The identities that were used with one HOME. Another HOME stands for another person.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Identities {
    home: String,
    /// Folders that hold an identity.
    pub folders: Vec<String>,
    /// The file that `GIT_ENV_IDENTITY` named in the last change that was made with it.
    pub named_file: Option<String>,
}

impl Locations {
    fn path(common_dir: &Path) -> PathBuf {
        common_dir.join("env/locations.json")
    }

    pub fn read(common_dir: &Path) -> Result<Self> {
        Ok(record::read_replaceable(&Self::path(common_dir))?.unwrap_or_default())
    }

    pub fn write(&self, common_dir: &Path) -> Result<()> {
        record::write(&Self::path(common_dir), self)
    }

    /// Those of this process's HOME. If that variable is not set either, the first that were recorded.
    pub fn own_identities(&self) -> Identities {
        let home = std::env::var_os("HOME").unwrap_or_default().to_string_lossy().into_owned();
        let recorded = self.identities.iter().find(|it| home.is_empty() || it.home == home);
        recorded.cloned().unwrap_or(Identities { home, ..Identities::default() })
    }

    pub fn set_own_identities(&mut self, own: Identities) {
        match self.identities.iter_mut().find(|it| it.home == own.home) {
            Some(recorded) => *recorded = own,
            None => self.identities.push(own),
        }
    }

    /// The folder with the identity that this repository encrypts to, or where one is to be made.
    pub fn identity_folder(&self) -> Result<PathBuf> {
        self.identity_folders().into_iter().next().map_or_else(|| DATA.preferred(), Ok)
    }

    /// The folders that hold an identity, with the preferred one first.
    fn identity_folders(&self) -> Vec<PathBuf> {
        let recorded = self.own_identities().folders.into_iter().map(PathBuf::from);
        let mut folders = Vec::new();
        for folder in DATA.named().into_iter().chain(recorded).chain(DATA.preferred().ok()) {
            if !folders.contains(&folder) && Keyring::exists_in(&folder) && is_users_own(&folder) {
                folders.push(folder);
            }
        }
        folders
    }

    pub fn keyring(&self) -> Result<Keyring> {
        let folders = self.identity_folders();
        // A user whose only identity is named by a variable must not get a second one without it.
        if folders.is_empty()
            && let Some(file) = self.own_identities().named_file.map(PathBuf::from)
            && file.is_file()
        {
            return Ok(Keyring::named(&file));
        }
        Ok(Keyring::new(&self.identity_folder()?, &folders))
    }
}

/// For the commands that also work outside a repository.
pub fn own_keyring() -> Result<Keyring> {
    DATA.remember();
    match Repo::discover() {
        Ok(repo) => Locations::read(&repo.common_dir)?.keyring(),
        Err(_) => Locations::default().keyring(),
    }
}

/// Under sudo, a write to another user's folder would leave files there that its owner cannot read.
pub fn is_users_own(folder: &Path) -> bool {
    let is_configured = |base: Option<PathBuf>| base.is_some_and(|base| folder.starts_with(base));
    let bases = [&DATA, &STATE];
    folder.metadata().is_ok_and(|it| it.uid() == nix::unistd::geteuid().as_raw())
        || bases.iter().any(|base| is_configured(base.named()) || is_configured(base.usual()))
}

/// Moves `path` to the front of `list`.
pub fn prefer(list: &mut Vec<String>, path: &Path) {
    let path = path.to_string_lossy().into_owned();
    list.retain(|known| *known != path);
    list.insert(0, path);
}
