//! What `Detector::read` needs to know about the project, to look inside LFS files and archives.

use globset::GlobSet;

use crate::git::LfsStore;

#[derive(Default)]
pub struct ReadOptions {
    /// The setting `scan.allow_paths`. Here it applies to the members of archives.
    pub allow_paths: GlobSet,
    /// `None` outside a repository.
    pub lfs_store: Option<LfsStore>,
}
