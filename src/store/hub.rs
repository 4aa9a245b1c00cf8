//! The other repositories that belong to this one's hub. Their paths are this machine's, so they are
//! kept outside the repository.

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
    pub fn registered(&self) -> Result<BTreeSet<PathBuf>> {
        let hub = record::read_replaceable::<Hub>(&self.shared_state.join("hub.json"))?;
        Ok(hub.unwrap_or_default().repositories)
    }

    /// `change` says whether it changed anything, and so does this.
    pub fn update_registered(
        &self,
        change: impl FnOnce(&mut BTreeSet<PathBuf>) -> bool,
    ) -> Result<bool> {
        self.make_state_folder()?;
        let _lock = self.lock_shared()?;
        let mut repositories = self.registered()?;
        let changed = change(&mut repositories);
        record::write(&self.shared_state.join("hub.json"), &Hub { repositories }).map(|()| changed)
    }
}
