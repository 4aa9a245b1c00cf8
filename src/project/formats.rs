//! Questions about a file that need the settings or git: whether it is a config file, whether it
//! is in dotenv format, and whether another tool encrypts it.

use super::Project;
use crate::config::matches_pattern;
use crate::error::Result;
use crate::format::{
    DOTENVX_KEYS_FILE, EncryptionTool, has_dotenv_name, is_dotenv, unknown_format,
};
use crate::fs::TreePath;
use crate::resolve::is_layer_name;
use crate::store::State;

impl Project {
    /// Whether `file` is one of the app's config files, by its name or by the settings.
    pub fn is_config_file(&self, file: &TreePath) -> bool {
        let service_files = self.config.services.values().flat_map(|service| &service.files);
        is_layer_name(file)
            || file.file_name() == DOTENVX_KEYS_FILE
            || self.is_declared_layer(file)
            || self.config.files.iter().chain(service_files).any(|declared| declared == file)
    }

    /// Whether a pattern of the `layers` setting names `file`, in any directory and environment.
    pub(super) fn is_declared_layer(&self, file: &TreePath) -> bool {
        let matches = |pattern: &String| {
            matches_pattern(&format!("*/{}", pattern.replace("{env}", "*")), &format!("/{file}"))
        };
        is_dotenv(file) && self.config.layers.iter().flatten().any(matches)
    }

    /// Fails if `file` would be parsed as dotenv although neither its name nor the `layers` setting
    /// says that it is dotenv. The parser accepts any text, so it would not reject a Makefile.
    pub fn check_format(&self, file: &TreePath) -> Result<()> {
        if is_dotenv(file) && !has_dotenv_name(file) && !self.is_declared_layer(file) {
            return Err(unknown_format(file));
        }
        Ok(())
    }

    /// The other tool that encrypts `file` in commits, if any. Git is expected to track such files.
    pub fn encryption_tool(
        &self,
        state: &State,
        file: &TreePath,
    ) -> Result<Option<EncryptionTool>> {
        if let Some(tool) = state.encrypted_by(file) {
            return Ok(Some(tool));
        }
        if self.repo().is_unlocked_git_crypt(file)? {
            return Ok(Some(EncryptionTool::GitCrypt));
        }
        Ok(None)
    }
}
