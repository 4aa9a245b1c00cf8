//! Checks for reasons why an installed hook would not run. Each check returns the reason, if any,
//! as text for the `problem` field of `hook status`.

use std::path::{Path, PathBuf};

use crate::fs::is_executable;

/// A hook that is set up to call git env.
pub struct HookSetup {
    /// The script or settings file that contains the call.
    pub path: PathBuf,
    /// Why the call would not run.
    pub problem: Option<String>,
}

pub fn check_executable(path: &Path) -> Option<String> {
    (!is_executable(path)).then(|| format!("{} is missing or not executable", path.display()))
}

/// Checks that the hook can start git-env: from `recorded_path`, or else through PATH.
pub fn check_program_found(recorded_path: Option<&Path>) -> Option<String> {
    let search_path = std::env::var_os("PATH").unwrap_or_default();
    let is_found = recorded_path.is_some_and(is_executable)
        || std::env::split_paths(&search_path)
            .any(|directory| is_executable(&directory.join("git-env")));
    (!is_found).then(|| "git-env is not on PATH".into())
}

/// Checks that the environment `variable`, such as `HUSKY=0`, does not disable a hook manager.
pub fn check_manager_enabled(variable: &str) -> Option<String> {
    let is_disabled = std::env::var(variable).is_ok_and(|value| value == "0" || value == "false");
    is_disabled.then(|| format!("the environment variable {variable} turns hooks off"))
}
