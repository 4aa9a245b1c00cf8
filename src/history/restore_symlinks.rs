//! Restores a deleted symlink as a symlink, where a restore would otherwise create a regular file.

use std::collections::BTreeSet;
use std::path::Path;

use crate::diagnostic::{HistoryHint, HistoryNote};
use crate::error::Result;
use crate::fs::{self, TreePath};
use crate::project::Project;
use crate::store::{Archive, LinkChanges, Manifest, State};

pub struct SymlinkRestorer<'a> {
    pub project: &'a Project,
    /// The files that were symlinks in the state that is restored.
    pub links: &'a LinkChanges,
    /// The links that the user made in this work tree. The others came from git or another work tree.
    pub own_links: BTreeSet<&'a TreePath>,
}

impl<'a> SymlinkRestorer<'a> {
    pub fn for_snapshot(project: &'a Project, manifest: &Manifest, archive: &'a Archive) -> Self {
        let is_own = |link: &&TreePath| {
            manifest.worktree == project.store.worktree_id()
                && !archive.committed.contains_key(link)
        };
        Self {
            project,
            links: &archive.links,
            own_links: archive.links.keys().filter(is_own).collect(),
        }
    }

    /// Returns the symlinks to create for the deleted files that `after` brings back. Adjusts the
    /// two states for the targets of those symlinks.
    pub fn plan_links(&self, before: &mut State, after: &mut State) -> Result<LinkChanges> {
        let Project { store, notes, .. } = self.project;
        let mut links = LinkChanges::new();
        for (path, target) in self.links {
            let comes_back = before.content(path).is_none() && after.content(path).is_some();
            // If the symlink still exists, only its target is missing.
            if !comes_back || store.symlink_location(path)?.is_symlink() {
                continue;
            }
            let file = path.to_string();
            if self.prepare_target(path, target, before, after)? {
                notes.note(HistoryNote::RestoredAsSymlink { file, target: target.clone() });
                links.insert(path.clone(), target.clone());
            } else {
                notes.note(HistoryNote::SymlinkRestoredAsFile { file, target: target.clone() });
            }
        }
        Ok(links)
    }

    /// Returns whether `link` can be created as a symlink to `target`.
    fn prepare_target(
        &self,
        link: &TreePath,
        target: &str,
        before: &mut State,
        after: &mut State,
    ) -> Result<bool> {
        let store = &self.project.store;
        let unresolved = store.checked_real_path(&link.parent())?.join(target);
        let Ok(target) = store.checked_real_path_anywhere(&unresolved, link.as_str()) else {
            return Ok(false);
        };
        match target.strip_prefix(&store.repo.root).ok().and_then(TreePath::new) {
            Some(inside) => Ok(self.restore_inside_target(link, &inside, before, after)),
            None => self.keep_outside_target(link, &target, after),
        }
    }

    /// Restores a `target` inside the work tree under its own path, so that it is checked, shown
    /// and backed up like any other file. Returns whether the target exists.
    fn restore_inside_target(
        &self,
        link: &TreePath,
        target: &TreePath,
        before: &mut State,
        after: &mut State,
    ) -> bool {
        self.project.load_files(before, [target]);
        if after.content(target).is_none() {
            after.copy_file_from(before, target);
        }
        let (Some(_), Some(content)) = (after.content(target), after.content(link).cloned()) else {
            return false;
        };
        after.set_content(target, content);
        true
    }

    /// Leaves a `target` outside the work tree unchanged. Other projects may share it, and it may
    /// have newer values that the diff would not show. Returns whether the symlink can be created.
    fn keep_outside_target(
        &self,
        link: &TreePath,
        target: &Path,
        after: &mut State,
    ) -> Result<bool> {
        if !self.may_point_outside(link, target)? {
            return Ok(false);
        }
        let Some(file) = fs::read_config(target)?.into_file() else { return Ok(false) };
        if after.content(link) != Some(&file.content) {
            let notes = &self.project.notes;
            let target = target.display().to_string();
            notes.note(HistoryNote::OutsideTargetNotRestored { target });
            notes.hint(HistoryHint::RestoreAgainToOverwriteTarget);
        }
        after.set_content(link, file.content);
        Ok(true)
    }

    /// Whether `link` may point to a `target` outside the work tree. Unless the user has allowed
    /// that target, two kinds of symlink are untrusted: a symlink that came from git, which would
    /// then look like the user's own, and a symlink in a snapshot of another work tree.
    fn may_point_outside(&self, link: &TreePath, target: &Path) -> Result<bool> {
        let store = &self.project.store;
        if store.allowed_files()?.contains(target) {
            return Ok(true);
        }
        Ok(self.own_links.contains(link) && !store.repo.tracks_link(link.as_str().as_ref())?)
    }
}
