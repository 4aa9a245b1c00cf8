//! Finds the config files that git ignores. Git does not copy them into a new work tree, so
//! `hub sync` does.

use std::collections::BTreeSet;

use super::members;
use crate::error::Result;
use crate::format::FileFormat;
use crate::fs::TreePath;
use crate::git::GitExposure;
use crate::project::{Project, Selection};
use crate::store::State;

/// All config files of one work tree.
pub(super) struct ConfigFiles {
    pub state: State,
    /// The files of `state` that git ignores, including unreadable files.
    pub ignored: BTreeSet<TreePath>,
}

impl ConfigFiles {
    pub fn load(project: &Project, selection: &Selection) -> Result<Self> {
        let candidates = project.ignored_config_files()?;
        let state = project.load_all_files(selection, &candidates)?;
        let mut ignored = BTreeSet::from_iter(candidates);
        // The settings can name a file inside an ignored directory, which git does not list.
        for file in state.files.keys().chain(state.unreadable.keys()) {
            if !ignored.contains(file) && project.exposure(&state, file)? == GitExposure::Ignored {
                ignored.insert(file.clone());
            }
        }
        ignored.retain(|file| {
            !FileFormat::of(file).is_meant_to_be_committed()
                && (state.content(file).is_some() || state.unreadable.contains_key(file))
        });
        Ok(Self { state, ignored })
    }
}

/// The ignored config files that exist in the main work tree, but not in this work tree. A file is
/// skipped if its directory does not exist here.
pub fn files_missing_from_worktree(
    project: &Project,
    selection: &Selection,
) -> Result<Vec<TreePath>> {
    let members = members::list(project)?;
    let main = match members.main() {
        Ok(main) if !main.is_current => main.open(project, selection)?,
        _ => return Ok(Vec::new()),
    };
    let ignored = ConfigFiles::load(&main.project, &main.selection)?.ignored;
    let root = &project.repo().root;
    let is_missing =
        |file: &TreePath| !file.to_path(root).exists() && file.parent().to_path(root).is_dir();
    Ok(ignored.into_iter().filter(is_missing).collect())
}
