//! The cache of values that were fetched from secret managers.

use super::Store;
use crate::error::Result;
use crate::fs;

impl Store {
    /// Removes every cached value of this repository. Returns whether there was any.
    pub fn clear_secret_cache(&self) -> Result<bool> {
        let directory = self.repo_state_dir.join("references");
        let mut had_values = false;
        for name in fs::list_directory(&directory)?.iter().filter(|name| name.contains(".age")) {
            fs::remove(&directory.join(name))?;
            had_values = true;
        }
        Ok(had_values)
    }
}
