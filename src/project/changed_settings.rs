//! A rename changes `.git-env.toml` together with the config files, and so does its undo. The
//! settings file is then in both states of the change, although it is not a config file.

use super::Project;
use crate::config::Config;
use crate::error::Result;
use crate::store::State;

impl Project {
    /// The settings as `state` has them. Without the settings file, they are the defaults.
    pub fn settings_in(&self, state: &State) -> Result<Config> {
        let text = state.text(&Config::path()).unwrap_or_default();
        Config::parse(&self.repo().root, text.expose())
    }

    /// This project with the settings of `after`, or `None` if the change leaves the settings as they
    /// are or makes them invalid. A name that is declared secret on either side is a secret.
    pub fn with_changed_settings(&self, before: &State, after: &State) -> Option<Self> {
        let path = Config::path();
        if before.content(&path) == after.content(&path) {
            return None;
        }
        let mut config = self.settings_in(after).ok()?;
        for (name, is_secret) in &self.config.secrets {
            *config.secrets.entry(name.clone()).or_default() |= is_secret;
        }
        Some(self.with_config(config))
    }
}
