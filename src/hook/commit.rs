//! The work that the commit hooks do besides the scan.

use super::lfs::repair_before_commit;
use super::record::record_stopped_merge;
use crate::project::Project;

/// Called before the scan of git's index. A scan that the user runs does none of this work.
pub fn before_commit(project: &Project) {
    // Git sets this variable for the commit hooks.
    if std::env::var_os("GIT_INDEX_FILE").is_some() {
        repair_before_commit(project);
        record_stopped_merge(project);
    }
}
