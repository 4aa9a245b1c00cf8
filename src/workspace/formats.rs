//! What a file's name and content cannot say alone: whether the settings make it a dotenv file, and
//! whether another tool encrypts it.

use super::Workspace;
use crate::config::matches_pattern;
use crate::error::Result;
use crate::format::{EncryptionTool, has_dotenv_name, is_dotenv, unknown_format};
use crate::fs::TreePath;
use crate::store::State;

impl Workspace {
    /// Whether a pattern of the `layers` setting names `file`, in any folder and environment.
    pub(super) fn is_declared_layer(&self, file: &TreePath) -> bool {
        let matches = |pattern: &String| {
            matches_pattern(&format!("*/{}", pattern.replace("{env}", "*")), &format!("/{file}"))
        };
        is_dotenv(file) && self.config.layers.iter().flatten().any(matches)
    }

    /// Refuses to treat `file` as a dotenv file unless its name or the `layers` setting says that
    /// it is one. The dotenv parser accepts any text, so it would not notice a Makefile.
    pub fn check_format(&self, file: &TreePath) -> Result<()> {
        if is_dotenv(file) && !has_dotenv_name(file) && !self.is_declared_layer(file) {
            return Err(unknown_format(file));
        }
        Ok(())
    }

    /// The other tool that keeps `file` encrypted in commits. Git is meant to track such a file.
    pub fn encryption_tool(
        &self,
        state: &State,
        file: &TreePath,
    ) -> Result<Option<EncryptionTool>> {
        if let Some(tool) = state.encrypted_by(file) {
            return Ok(Some(tool));
        }
        Ok(self.repo().is_unlocked_git_crypt(file)?.then_some(EncryptionTool::GitCrypt))
    }
}
