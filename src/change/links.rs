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

/// Gives what `state` has at `path` to that file's other names, except to those in `settled`.
pub fn mirror(
    workspace: &Workspace,
    state: &mut State,
    path: &TreePath,
    settled: &BTreeSet<TreePath>,
) {
    let Some(content) = state.content(path).cloned() else { return };
    let real = target(workspace, path);
    let names = state.files.iter_mut().filter(|(name, _)| !settled.contains(name));
    for (_, file) in names.filter(|(name, _)| target(workspace, name) == real) {
        file.content = content.clone();
    }
}

/// Refuses a change that would overwrite or remove a file through another of its names.
pub fn check(workspace: &Workspace, before: &State, after: &State) -> Result<()> {
    let names: BTreeSet<_> = before.files.keys().chain(after.files.keys()).collect();
    let mut by_target = HashMap::<_, Vec<_>>::new();
    names
        .into_iter()
        .for_each(|name| by_target.entry(target(workspace, name)).or_default().push(name));
    for path in before.differing_files(after) {
        let mut twins = by_target.get(&target(workspace, &path)).into_iter().flatten();
        if let Some(twin) = twins.find(|twin| after.content(twin) != after.content(&path)) {
            let message = format!(
                "{path} and {twin} are one file through a symlink, and would have to differ"
            );
            return Err(Error::new(Kind::Refused, message)
                .hint("nothing was changed; remove the link first"));
        }
    }
    Ok(())
}
