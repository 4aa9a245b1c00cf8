//! Sets up the merge driver for encrypted files in this clone.

use super::Project;
use crate::error::Result;
use crate::format::FileFormat;
use crate::fs::TreePath;
use crate::process::quoted_program_path;
use crate::store::State;

impl Project {
    /// Sets up the driver, or updates the path of git env in it.
    pub fn install_merge_driver(&self) -> Result<()> {
        let mut files = self.repo().env_files()?;
        files.retain(|path| FileFormat::of(path).has_envelope());
        files.extend(TreePath::new(".env.encrypted"));
        self.repo().install_merge_driver(&quoted_program_path()?, &files)
    }

    /// Sets up the driver when a clone first uses an encrypted file, such as `path`.
    pub fn install_merge_driver_once(&self, state: &State, path: &TreePath) {
        let repo = self.repo();
        if !repo.lacks_git() && !repo.has_merge_attribute() && self.store.user_owns_repo()
            // This parses the file, so it comes last. Another program's file needs no driver.
            && !matches!(state.encrypted_file(path), Ok(None))
        {
            // Errors are ignored, because reading must work on a read-only file system.
            _ = self.install_merge_driver();
        }
    }
}
