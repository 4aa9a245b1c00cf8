//! The list of other repositories in this repository's hub. Their paths are valid only on this
//! machine, so the list is kept outside the repository.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{Store, record};
use crate::error::Result;

#[derive(Default, Serialize, Deserialize)]
struct Hub {
    repositories: BTreeSet<PathBuf>,
}

impl Store {
    fn hub_path(&self) -> PathBuf {
        self.repo_state_dir.join("hub.json")
    }

    /// The repositories that `hub add` registered.
    pub fn hub_repositories(&self) -> Result<BTreeSet<PathBuf>> {
        let hub = record::read_unless_damaged::<Hub>(&self.hub_path())?;
        Ok(hub.unwrap_or_default().repositories)
    }

    /// Edits the list of repositories. Returns the result of `update`: whether the list changed.
    pub fn update_hub_repositories(
        &self,
        update: impl FnOnce(&mut BTreeSet<PathBuf>) -> bool,
    ) -> Result<bool> {
        self.create_state_dir()?;
        let _lock = self.lock_shared()?;
        let mut repositories = self.hub_repositories()?;
        let is_changed = update(&mut repositories);
        record::write(&self.hub_path(), &Hub { repositories })?;
        Ok(is_changed)
    }
}
