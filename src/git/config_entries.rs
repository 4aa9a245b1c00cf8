//! Lists entries of git's config, and the hooks that the config defines.

use std::path::PathBuf;

use super::Repo;
use super::command::{exit_error, fields, run_unchecked};
use crate::error::{Error, Result};
use crate::fs::path_from_bytes;

/// The exit status of git for a subcommand or an option that it does not know.
const USAGE_STATUS: i32 = 129;

pub struct ConfigEntry {
    /// The section and the last part are in lower case.
    pub key: String,
    pub value: String,
    /// False for a key that stands alone, without `=`.
    has_value: bool,
    /// The file that has the entry. `None` if it comes from the command line or the environment.
    pub file: Option<PathBuf>,
}

impl ConfigEntry {
    /// The value as git reads a boolean, or `None` if git would refuse it.
    pub fn as_bool(&self) -> Option<bool> {
        match self.value.to_lowercase().as_str() {
            "" => Some(!self.has_value),
            "true" | "yes" | "on" => Some(true),
            "false" | "no" | "off" => Some(false),
            number => number.parse::<i64>().ok().map(|number| number != 0),
        }
    }
}

/// What git does with the hooks that its config defines for one event.
pub enum ConfigHooks {
    /// It runs the hooks with these names.
    Runs(Vec<String>),
    /// It is older than 2.54, and ignores them.
    Unsupported,
    /// It stops with this error.
    Invalid(Error),
}

impl Repo {
    /// The entries whose key matches the regular expression `pattern`, in the order in which git
    /// reads them.
    pub fn config_entries(&self, pattern: &str) -> Result<Vec<ConfigEntry>> {
        let arguments = ["config", "-z", "--show-origin", "--get-regexp", pattern];
        let output = run_unchecked(self.git_for_config().args(arguments), b"")?;
        // Status 1 means that no key matches.
        if !matches!(output.status.code(), Some(0 | 1)) {
            return Err(exit_error(&output));
        }
        let fields: Vec<_> = fields(&output.stdout).collect();
        let parse = |[origin, entry]: &[&[u8]; 2]| {
            let entry = String::from_utf8_lossy(entry);
            let has_value = entry.contains('\n');
            let (key, value) = entry.split_once('\n').unwrap_or((&entry, ""));
            let file = origin.strip_prefix(b"file:").map(path_from_bytes);
            let file = file.map(|file| self.root.join(file));
            ConfigEntry { key: key.to_owned(), value: value.to_owned(), has_value, file }
        };
        Ok(fields.as_chunks().0.iter().map(parse).collect())
    }

    /// Asks git itself, because the ways to turn a hook off differ between its versions.
    pub fn config_hooks(&self, event: &str) -> Result<ConfigHooks> {
        let output = run_unchecked(self.git().args(["hook", "list", "-z", event]), b"")?;
        // A hook that is turned off has a label before its name, so it equals no hook's name.
        let names = fields(&output.stdout).map(|name| String::from_utf8_lossy(name).into_owned());
        Ok(match output.status.code() {
            Some(0 | 1) => ConfigHooks::Runs(names.collect()),
            Some(USAGE_STATUS) => ConfigHooks::Unsupported,
            _ => ConfigHooks::Invalid(exit_error(&output)),
        })
    }
}
