//! One file can go by several names, through symlinks. A plan must say the same of them all.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;

use crate::error::{Error, Kind, Result};
use crate::fs::{TreePath, real_path};
use crate::store::State;
use crate::workspace::Workspace;

pub fn target(workspace: &Workspace, path: &TreePath) -> PathBuf {
    real_path(&path.under(&workspace.repo().root))
}

/// The names of each file, looked up once for a whole change.
pub struct Names<'a> {
    workspace: &'a Workspace,
    by_target: HashMap<PathBuf, BTreeSet<TreePath>>,
}

impl<'a> Names<'a> {
    pub fn new<'p>(
        workspace: &'a Workspace,
        paths: impl IntoIterator<Item = &'p TreePath>,
    ) -> Self {
        let mut by_target = HashMap::<_, BTreeSet<_>>::new();
        for path in paths {
            by_target.entry(target(workspace, path)).or_default().insert(path.clone());
        }
        Self { workspace, by_target }
    }

    /// Every known name of the file at `path`.
    fn of(&self, path: &TreePath) -> impl Iterator<Item = &TreePath> {
        self.by_target.get(&target(self.workspace, path)).into_iter().flatten()
    }

    /// Gives what `state` has at `path` to that file's other names, except to those in `settled`.
    pub fn mirror(&self, state: &mut State, path: &TreePath, settled: &BTreeSet<TreePath>) {
        let Some(content) = state.content(path).cloned() else { return };
        for name in self.of(path).filter(|name| !settled.contains(name)) {
            if let Some(file) = state.files.get_mut(name) {
                file.content = content.clone();
            }
        }
    }
}

/// `Names::mirror`, for a change to a single file.
pub fn mirror(
    workspace: &Workspace,
    state: &mut State,
    path: &TreePath,
    settled: &BTreeSet<TreePath>,
) {
    Names::new(workspace, state.files.keys()).mirror(state, path, settled);
}

/// Refuses a change that would overwrite or remove a file through another of its names.
pub fn check(workspace: &Workspace, before: &State, after: &State) -> Result<()> {
    let paths: BTreeSet<_> = before.files.keys().chain(after.files.keys()).collect();
    let names = Names::new(workspace, paths);
    for path in before.differing_files(after) {
        if let Some(twin) = names.of(&path).find(|twin| after.content(twin) != after.content(&path))
        {
            let message = format!(
                "{path} and {twin} are one file through a symlink, and would have to differ"
            );
            return Err(Error::new(Kind::Refused, message)
                .hint("nothing was changed; remove the link first"));
        }
    }
    Ok(())
}
