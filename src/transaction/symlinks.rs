//! Through symlinks, one file can have several paths, called aliases here. A plan must give the
//! same content to all aliases of a file.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;

use super::plan::Plan;
use crate::diagnostic::TransactionHint;
use crate::error::{Error, Kind, Result};
use crate::fs::{TreePath, real_path};
use crate::project::Project;
use crate::store::State;

/// Returns the absolute path of the file, with all symlinks resolved.
pub fn real_location(project: &Project, path: &TreePath) -> PathBuf {
    real_path(&path.to_path(&project.repo().root))
}

/// Paths, grouped by the file that they lead to. It is built once for a whole change.
pub struct SymlinkAliases<'a> {
    project: &'a Project,
    by_target: HashMap<PathBuf, BTreeSet<TreePath>>,
}

impl<'a> SymlinkAliases<'a> {
    /// Groups `paths` by their real location.
    pub fn new<'p>(project: &'a Project, paths: impl IntoIterator<Item = &'p TreePath>) -> Self {
        let mut by_target = HashMap::<_, BTreeSet<_>>::new();
        for path in paths {
            by_target.entry(real_location(project, path)).or_default().insert(path.clone());
        }
        Self { project, by_target }
    }

    /// Returns every known path that leads to the same file as `path`.
    fn aliases_of(&self, path: &TreePath) -> impl Iterator<Item = &TreePath> {
        self.by_target.get(&real_location(self.project, path)).into_iter().flatten()
    }

    /// Copies the content of `path` in `state` to each alias of the file that is not in `except`.
    pub fn copy_to_aliases(&self, state: &mut State, path: &TreePath, except: &BTreeSet<TreePath>) {
        let Some(content) = state.content(path).cloned() else { return };
        for alias in self.aliases_of(path).filter(|alias| !except.contains(alias)) {
            if let Some(file) = state.files.get_mut(alias) {
                file.content = content.clone();
            }
        }
    }
}

/// Refuses a plan that would overwrite or remove a file through one of its aliases.
pub fn check_aliases_agree(project: &Project, plan: &Plan) -> Result<()> {
    // A symlink that the plan creates or removes is not an alias of its target.
    let without_changed_links = |state: &State| {
        let mut state = state.clone();
        state.files.retain(|path, _| !plan.links.contains_key(path));
        state
    };
    let before = without_changed_links(&plan.before);
    let after = without_changed_links(&plan.after);

    let paths: BTreeSet<_> = before.files.keys().chain(after.files.keys()).collect();
    let aliases = SymlinkAliases::new(project, paths);
    for path in before.differing_files(&after) {
        let content = after.content(&path);
        if let Some(alias) = aliases.aliases_of(&path).find(|alias| after.content(alias) != content)
        {
            let message = format!(
                "{path} and {alias} are one file through a symlink, but this change would give \
                 them different content; nothing was changed"
            );
            return Err(Error::new(Kind::Refused, message).hint(TransactionHint::RemoveSymlink));
        }
    }
    Ok(())
}
