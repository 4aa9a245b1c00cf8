//! Finds the local values that hide a value which the team shares.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::format::FileFormat;
use crate::fs::TreePath;
use crate::git::GitExposure;
use crate::project::Project;
use crate::resolve::{Definition, Resolved};

/// A local value that overrides a value from a shared file.
#[derive(Debug, Serialize)]
pub struct LocalOverride {
    pub variable: String,
    /// Where the local value is set.
    pub source: String,
    /// The shared file.
    pub shared: TreePath,
    /// Whether the local value equals the shared value.
    pub is_equal: bool,
}

/// The variables for which an untracked layer or a temporary override replaces the value from the
/// team's encrypted file.
pub fn find_local_overrides(project: &Project, resolved: &Resolved) -> Vec<LocalOverride> {
    find_overrides_of(project, resolved, |file| FileFormat::of(file).is_meant_to_be_committed())
}

/// Like `find_local_overrides`, for the files that `is_shared` accepts.
pub fn find_overrides_of(
    project: &Project,
    resolved: &Resolved,
    is_shared: impl Fn(&TreePath) -> bool,
) -> Vec<LocalOverride> {
    let shared_file =
        |definition: &Definition| definition.source.file().filter(|file| is_shared(file)).cloned();
    let mut tracked_cache = BTreeMap::new();
    let mut is_tracked = |file: &TreePath| {
        let ask_git = || matches!(project.repo().exposure(file), Ok(GitExposure::Tracked));
        *tracked_cache.entry(file.clone()).or_insert_with(ask_git)
    };
    let mut overrides = Vec::new();
    for definitions in resolved.by_name.values() {
        let Some(effective) = definitions.last() else { continue };
        if shared_file(effective).is_some() {
            continue;
        }
        let highest_shared =
            definitions.iter().rev().find_map(|lower| Some((lower, shared_file(lower)?)));
        let Some((overridden, shared)) = highest_shared else { continue };
        // An override in a committed layer is the team's decision, so it is not reported.
        if effective.source.file().is_some_and(&mut is_tracked) {
            continue;
        }
        overrides.push(LocalOverride {
            variable: effective.name.clone(),
            source: effective.source.to_string(),
            shared,
            is_equal: effective.value == overridden.value,
        });
    }
    overrides
}
