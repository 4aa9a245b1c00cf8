//! The directories outside any repository that hold the user's state and identity.
//!
//! XDG variables can move these directories, but some programs, such as MCP clients, start git env
//! without those variables. So the configured directories are also recorded in a fixed place.

use std::collections::BTreeMap;
use std::env;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::record;
use crate::error::{Error, Kind, Result};
use crate::fs;

/// An XDG base directory. Its methods return the `git-env` directory inside it.
pub struct XdgBase {
    variable: &'static str,
    /// The path relative to HOME that is used if the variable is not set.
    default: &'static str,
}

pub const STATE_HOME: XdgBase = XdgBase { variable: "XDG_STATE_HOME", default: ".local/state" };
pub const DATA_HOME: XdgBase = XdgBase { variable: "XDG_DATA_HOME", default: ".local/share" };

#[derive(Default, Serialize, Deserialize)]
struct RememberedDirectories {
    #[serde(rename = "folders")]
    by_variable: BTreeMap<String, PathBuf>,
}

impl XdgBase {
    /// The directory that the variable selects, if the variable is set.
    pub fn configured_dir(&self) -> Option<PathBuf> {
        Some(absolute_path_from_env(self.variable)?.join("git-env"))
    }

    /// The default directory under HOME.
    pub fn default_dir(&self) -> Option<PathBuf> {
        Some(path_in_home(self.default)?.join("git-env"))
    }

    /// The directory that the variable selected when it was last set.
    pub fn remembered_dir(&self) -> Option<PathBuf> {
        read_remembered().by_variable.remove(self.variable)
    }

    /// The directory in which to store new data.
    pub fn preferred_dir(&self) -> Result<PathBuf> {
        if let Some(configured) = self.configured_dir() {
            return Ok(configured);
        }
        let default = xdg_base_dir(self.variable, self.default)?.join("git-env");
        if default.exists() {
            return Ok(default);
        }
        Ok(self.remembered_dir().filter(|directory| directory.is_dir()).unwrap_or(default))
    }

    /// Like `preferred_dir`. `None` if there is no HOME, or if it is another user's and is closed.
    pub fn usable_dir(&self) -> Option<PathBuf> {
        self.preferred_dir()
            .ok()
            .filter(|directory| !fs::is_closed_to_user(&directory.join("identity")))
    }

    /// Records the configured directory. Errors are ignored, because HOME may be read-only.
    pub fn remember(&self) {
        let Some(configured) = self.configured_dir() else { return };
        let Some(path) = remembered_path() else { return };
        if Some(&configured) == self.default_dir().as_ref() {
            return;
        }
        let mut remembered = read_remembered();
        let previous = remembered.by_variable.insert(self.variable.to_owned(), configured.clone());
        if previous != Some(configured) {
            _ = record::write(&path, &remembered);
        }
    }
}

fn remembered_path() -> Option<PathBuf> {
    Some(absolute_path_from_env("HOME")?.join(".config/git-env/folders.json"))
}

fn read_remembered() -> RememberedDirectories {
    remembered_path().and_then(|path| record::read(&path).ok()?).unwrap_or_default()
}

/// The value of `variable`, if it is an absolute path.
fn absolute_path_from_env(variable: &str) -> Option<PathBuf> {
    env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute())
}

fn path_in_home(path: &str) -> Option<PathBuf> {
    env::home_dir().filter(|home| home.is_absolute()).map(|home| home.join(path))
}

/// An XDG base directory: the value of `variable`, or else the path `default` under HOME.
pub fn xdg_base_dir(variable: &str, default: &str) -> Result<PathBuf> {
    absolute_path_from_env(variable)
        .or_else(|| path_in_home(default))
        .ok_or_else(|| Error::new(Kind::Io, format!("neither HOME nor {variable} is set")))
}
