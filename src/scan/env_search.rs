//! Finds the env files and the ignored config in every directory for the commit hook, on another
//! thread, while git reads its index and the scanner is built.

use std::collections::BTreeSet;
use std::{panic, thread};

use super::nearby::{env_files_above, nearby_env_files};
use crate::error::{Error, Result};
use crate::fs::TreePath;
use crate::git::{DirectoryIndex, EnvFileSearch, IndexUpdate};
use crate::project::{Project, Selection};
use crate::resolve::is_layer_name;

/// A running search.
pub struct EnvSearch<'a> {
    project: &'a Project,
    /// The files that `finish` returns unless something has changed since the last commit.
    pub expected: EnvFileSearch,
    update: thread::JoinHandle<Result<IndexUpdate>>,
}

impl<'a> EnvSearch<'a> {
    pub fn start(project: &'a Project) -> Result<Self> {
        let repo = project.repo().clone();
        let index = project.store.directory_index();
        let mut expected = private_env_files(&index);
        expected.extend(nearby_env_files(project));
        let config = index.ignored_config().iter().cloned().collect();
        let leaves_out_a_layer =
            index.env_files().iter().any(|file| is_layer_name(file) && !expected.contains(file));
        let update = thread::Builder::new().spawn(move || {
            let mut update = repo.update_directory_index(index)?;
            // A layer is left out because it was committed, which `git rm --cached` may have changed.
            if leaves_out_a_layer {
                repo.forget_untracked_env_files(&mut update)?;
            }
            Ok(update)
        });
        let update = update.map_err(|cause| Error::io("search", &project.repo().root, cause))?;
        let files = expected.into_iter().collect();
        Ok(Self { project, expected: EnvFileSearch { files, config, ignored: Vec::new() }, update })
    }

    /// All env files that a commit of the `staged` paths is checked against. They include the
    /// `expected` files, other than config that is gone or is no longer ignored. Git is not asked
    /// what it tracks, so the config can have more files than that of a full search.
    pub fn finish<'b>(self, staged: impl Iterator<Item = &'b str>) -> Result<EnvFileSearch> {
        let mut files = BTreeSet::from_iter(env_files_above(self.project, staged));
        let update = self.update.join().unwrap_or_else(|cause| panic::resume_unwind(cause))?;
        if update.is_worth_storing {
            self.project.store.write_directory_index(&update.index);
        }
        files.extend(private_env_files(&update.index));
        let ignored_config = update.index.ignored_config();
        // Only the full search knows which of these files git tracks, so it starts their history.
        if ignored_config.iter().any(|file| self.expected.config.binary_search(file).is_err()) {
            self.project.record_changed_files(&Selection::root())?;
        }
        files.extend(self.expected.files);
        let config = ignored_config.iter().cloned().collect();
        Ok(EnvFileSearch { files: files.into_iter().collect(), config, ignored: Vec::new() })
    }
}

/// The env files of each directory that has a layer which is not committed. Other directories have
/// only defaults that every clone has, and a repository of examples can have hundreds of them.
fn private_env_files(index: &DirectoryIndex) -> BTreeSet<TreePath> {
    let files = index.env_files().iter();
    let private = files.clone().filter(|file| is_layer_name(file) && !index.is_committed(file));
    let directories: BTreeSet<_> = private.map(TreePath::parent).collect();
    files.filter(|file| directories.contains(&file.parent())).cloned().collect()
}
