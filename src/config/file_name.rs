//! The name of the settings file.

/// The settings file, which is in the root of the work tree.
pub const SETTINGS_FILE: &str = ".git-env.toml";
