//! Brings a deleted symlink back as a link, when a restore would otherwise make a plain file.

use std::path::Path;

use crate::error::Result;
use crate::fs::{self, TreePath};
use crate::store::{Archive, LinkChanges, Manifest, State};
use crate::workspace::Workspace;

/// The snapshot that says which files were symlinks.
pub struct Relinker<'a> {
    pub workspace: &'a Workspace,
    pub manifest: &'a Manifest,
    pub archive: &'a Archive,
}

impl Relinker<'_> {
    /// The links to make, among the files that `after` brings back.
    pub fn plan(&self, before: &mut State, after: &mut State) -> Result<LinkChanges> {
        let Workspace { store, notes, .. } = self.workspace;
        let mut links = LinkChanges::new();
        for (path, target) in &self.archive.links {
            let comes_back = before.content(path).is_none() && after.content(path).is_some();
            // A link that is still there only lacks its target.
            if !comes_back || store.link_place(path)?.is_symlink() {
                continue;
            }
            let way = store.locate(&path.folder())?.join(target);
            let is_possible = match store.locate_anywhere(&way, path.as_str()) {
                Err(_) => false,
                Ok(real) => {
                    match real.strip_prefix(&store.repo.root).ok().and_then(TreePath::new) {
                        Some(inside) => self.restore_target(path, &inside, before, after),
                        None => self.keep_outside_target(path, &real, after)?,
                    }
                }
            };
            if is_possible {
                notes.note(format!("{path} comes back as a symlink to {target}"));
                links.insert(path.clone(), target.clone());
            } else {
                notes.note(format!(
                    "{path} was a symlink to {target}, which is gone or not allowed, so it comes back as a plain file"
                ));
            }
        }
        Ok(links)
    }

    /// Restores a `target` inside the work tree under its own name, so that it is checked, shown and backed
    /// up like any file. Returns whether there is such a file.
    fn restore_target(
        &self,
        path: &TreePath,
        target: &TreePath,
        before: &mut State,
        after: &mut State,
    ) -> bool {
        self.workspace.read_into(before, [target]);
        if after.content(target).is_none() {
            after.take_from(before, target);
        }
        let (Some(_), Some(content)) = (after.content(target), after.content(path).cloned()) else {
            return false;
        };
        after.put(target, content);
        true
    }

    /// A target outside the work tree may be shared with others, and may have newer values that no diff of
    /// a missing file would show. So it stays as it is. Returns whether the link can be made.
    fn keep_outside_target(&self, path: &TreePath, real: &Path, after: &mut State) -> Result<bool> {
        if !self.may_leave_work_tree(path, real)? {
            return Ok(false);
        }
        let Some(file) = fs::read_config(real)?.into_file() else { return Ok(false) };
        if after.content(path) != Some(&file.content) {
            let notes = &self.workspace.notes;
            notes.note(format!(
                "{} has changed since, and keeps its present values",
                real.display()
            ));
            notes.hint("to write the earlier values there, run the same restore again");
        }
        after.put(path, file.content);
        Ok(true)
    }

    /// A link that came with a clone must not return as one of the user's own. Nor is a snapshot from
    /// elsewhere trusted with a place on this machine.
    fn may_leave_work_tree(&self, path: &TreePath, real: &Path) -> Result<bool> {
        let store = &self.workspace.store;
        if store.allowed_files()?.contains(real) {
            return Ok(true);
        }
        Ok(self.manifest.worktree == store.worktree_id()
            && !self.archive.committed.contains_key(path)
            && !store.repo.tracks_link(path.as_str().as_ref())?)
    }
}
