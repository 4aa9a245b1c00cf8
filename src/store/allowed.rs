//! The files outside the work tree that a tracked symlink or `$file:` may reach. Their paths can be
//! parts of values, so they are kept outside the repository, where no clone can bring its own.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Store, record};
use crate::error::Result;

#[derive(Default, Serialize, Deserialize)]
struct Allowed {
    paths: BTreeSet<PathBuf>,
}

impl Store {
    fn allowed_path(&self) -> PathBuf {
        self.shared_state.join("allowed.json")
    }

    pub fn allowed_files(&self) -> Result<BTreeSet<PathBuf>> {
        Ok(record::read_replaceable::<Allowed>(&self.allowed_path())?.unwrap_or_default().paths)
    }

    pub fn allow_file(&self, path: &Path, is_allowed: bool) -> Result<()> {
        self.make_state_folder()?;
        let _lock = self.lock_shared()?;
        let mut paths = self.allowed_files()?;
        if is_allowed {
            paths.insert(path.to_owned())
        } else {
            paths.remove(path)
        };
        record::write(&self.allowed_path(), &Allowed { paths })
    }
}
