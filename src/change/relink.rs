//! Brings a deleted symlink back as a link, when a restore would otherwise make a plain file.

use std::path::Path;

use crate::error::Result;
use crate::fs::{self, Found, TreePath};
use crate::store::{Archive, LinkChange, LinkChanges, Manifest, State};
use crate::workspace::Workspace;

/// The snapshot that says which files were symlinks.
pub struct Relinker<'a> {
    pub workspace: &'a Workspace,
    pub manifest: &'a Manifest,
    pub archive: &'a Archive,
}

impl Relinker<'_> {
    /// The links to make, among the files that `after` brings back. A target inside the work tree is
    /// added to both states, so that it is checked and shown under its own name.
    pub fn plan(&self, before: &mut State, after: &mut State) -> Result<LinkChanges> {
        let mut links = LinkChanges::new();
        for (path, target) in &self.archive.links {
            if before.content(path).is_some() || after.content(path).is_none() {
                continue;
            }
            // The link itself is still there, and only its target is missing.
            if self.workspace.store.link_place(path)?.is_symlink() {
                continue;
            }
            match self.link(path, target, [before, after])? {
                Some(link) => {
                    self.workspace.notes.note(format!("{path} comes back as a symlink to {target}"));
                    links.insert(path.clone(), link);
                }
                None => self.workspace.notes.note(format!(
                    "{path} was a symlink to {target}, which is gone or not allowed, so it comes back as a plain file"
                )),
            }
        }
        Ok(links)
    }

    fn link(
        &self,
        path: &TreePath,
        target: &str,
        [before, after]: [&mut State; 2],
    ) -> Result<Option<LinkChange>> {
        let store = &self.workspace.store;
        let way = store.locate(&path.folder())?.join(target);
        let Ok(real) = store.locate_anywhere(&way, path.as_str()) else { return Ok(None) };
        let inside = real.strip_prefix(&store.repo.root).ok().and_then(TreePath::new);
        if inside.is_none() && !self.may_leave_work_tree(path, &real)? {
            return Ok(None);
        }
        let target_content = match fs::read_config(&real)? {
            Found::File(file) => Some(file.content),
            Found::Missing if inside.as_ref().is_some_and(|it| after.content(it).is_some()) => None,
            Found::Missing | Found::Other(_) => return Ok(None),
        };
        if let (Some(inside), Some(content)) = (&inside, after.content(path).cloned()) {
            self.workspace.read_into(before, [inside]);
            if after.content(inside).is_none() {
                after.take_from(before, inside);
            }
            after.put(inside, content);
        } else if target_content.as_ref() != after.content(path) {
            fs::check_writable(&real, path.as_str())?;
            let target = real.display();
            self.workspace.notes.note(format!("{target} has changed since, and is restored too"));
        }
        Ok(Some(LinkChange { target: target.to_owned(), target_content }))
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
