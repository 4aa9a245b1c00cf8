//! The folders outside any repository that hold the user's state and identity.
//!
//! The XDG variables can move them, and some programs start git env without those variables, as MCP
//! clients do. So the folders that the variables name are also written down at a fixed place.

use std::collections::BTreeMap;
use std::env;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::record;
use crate::error::{Error, Kind, Result};

pub struct UserFolder {
    variable: &'static str,
    default: &'static str,
}

pub const STATE: UserFolder = UserFolder { variable: "XDG_STATE_HOME", default: ".local/state" };
pub const DATA: UserFolder = UserFolder { variable: "XDG_DATA_HOME", default: ".local/share" };

#[derive(Default, Serialize, Deserialize)]
struct Remembered {
    /// By the variable that named each.
    folders: BTreeMap<String, PathBuf>,
}

impl UserFolder {
    /// The folder that the variable names, if it is set.
    pub fn named(&self) -> Option<PathBuf> {
        Some(absolute_path_in(self.variable)?.join("git-env"))
    }

    /// The folder under HOME.
    pub fn usual(&self) -> Option<PathBuf> {
        Some(in_home(self.default)?.join("git-env"))
    }

    /// The folder that the variable named when it was last set.
    pub fn remembered(&self) -> Option<PathBuf> {
        read_remembered().folders.remove(self.variable)
    }

    /// Where something new is stored.
    pub fn preferred(&self) -> Result<PathBuf> {
        if let Some(named) = self.named() {
            return Ok(named);
        }
        let usual = user_base(self.variable, self.default)?.join("git-env");
        if usual.exists() {
            return Ok(usual);
        }
        Ok(self.remembered().filter(|folder| folder.is_dir()).unwrap_or(usual))
    }

    /// Writes down the folder that the variable names. A HOME that cannot be written stops nothing.
    pub fn remember(&self) {
        let Some((named, path)) = self.named().zip(remembered_path()) else { return };
        if Some(&named) == self.usual().as_ref() {
            return;
        }
        let mut remembered = read_remembered();
        if remembered.folders.insert(self.variable.to_owned(), named.clone()) != Some(named) {
            _ = record::write(&path, &remembered);
        }
    }
}

fn remembered_path() -> Option<PathBuf> {
    Some(absolute_path_in("HOME")?.join(".config/git-env/folders.json"))
}

fn read_remembered() -> Remembered {
    remembered_path().and_then(|path| record::read(&path).ok()?).unwrap_or_default()
}

fn absolute_path_in(variable: &str) -> Option<PathBuf> {
    env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute())
}

fn in_home(path: &str) -> Option<PathBuf> {
    env::home_dir().filter(|home| home.is_absolute()).map(|home| home.join(path))
}

/// One of the XDG base folders.
pub fn user_base(variable: &str, default: &str) -> Result<PathBuf> {
    absolute_path_in(variable)
        .or_else(|| in_home(default))
        .ok_or_else(|| Error::new(Kind::Io, format!("neither HOME nor {variable} is set")))
}
