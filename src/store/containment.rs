//! Resolves the real path of a config file, and checks that git env may use that path.
//!
//! A clone can bring symlinks to any place on the machine. So a link that git tracks is followed
//! out of the work tree only to a file that the user has allowed, and no link is followed into a
//! git directory.

use std::path::{Path, PathBuf};

use super::Store;
use crate::diagnostic::{ContainerHint, StoreHint};
use crate::error::{Error, Kind, Result};
use crate::fs::{self, FileLookup, ResolvedPath, TreePath};
use crate::value::Content;

impl Store {
    /// The real path of a config file. Fails if git env may not read and write that path. The file
    /// does not have to exist.
    pub fn checked_real_path(&self, path: &TreePath) -> Result<PathBuf> {
        self.check_symlinks(
            ResolvedPath::resolve_from(&self.repo.root, path.as_str().as_ref()),
            path.as_str(),
        )
    }

    /// Like `checked_real_path`, for a path that may be outside the work tree. Error messages show
    /// `name` instead of the path.
    pub fn checked_real_path_anywhere(&self, path: &Path, name: &str) -> Result<PathBuf> {
        self.check_symlinks(ResolvedPath::resolve(path), name)
    }

    /// Reads a config file with its mode, after checking its real path.
    pub fn read_config(&self, path: &TreePath) -> Result<FileLookup> {
        let real_path = self.checked_real_path(path)?;
        fs::read_config(&real_path).map_err(|error| {
            if self.repo.lacks_git() && fs::is_read_denied(&real_path) {
                return error.hint(ContainerHint::LeaveOutUnreadableFile);
            }
            error
        })
    }

    /// Like `read_config`, but returns only the content, or `None` if no file was found.
    pub fn read_file(&self, path: &TreePath) -> Result<Option<Content>> {
        Ok(self.read_config(path)?.into_file().map(|file| file.content))
    }

    /// Returns the real path at the end of `resolved`, which is `None` for a symlink loop.
    fn check_symlinks(&self, resolved: Option<ResolvedPath>, name: &str) -> Result<PathBuf> {
        let Some(ResolvedPath { target, links }) = resolved else {
            return Err(Error::new(Kind::Io, format!("the symlinks of {name} form a loop")));
        };
        if self.repo.is_in_git_directory(&target) {
            let message = format!("cannot use {name}: it points into a git directory");
            return Err(Error::new(Kind::Refused, message).hint(StoreHint::UseFileOutsideGitDir));
        }
        if target.starts_with(&self.repo.root) || links.is_empty() {
            return Ok(target);
        }
        if self.is_file_allowed(&target)? {
            return Ok(target);
        }
        // Every link in the chain is checked, because a tracked link can point to a link that the
        // user created.
        for link in links.iter().filter_map(|link| link.strip_prefix(&self.repo.root).ok()) {
            if self.repo.tracks_link(link)? || self.is_copy_of_tracked_link(link)? {
                if self.repo.lacks_git() {
                    return Err(outside_file_error(Kind::Refused, name, &target));
                }
                return Err(tracked_link_error(name, link, &target));
            }
        }
        Ok(target)
    }

    /// Whether `link` has the same target as a tracked link. A tracked link must not become trusted
    /// through `mv`, `cp` or `git rm --cached`.
    fn is_copy_of_tracked_link(&self, link: &Path) -> Result<bool> {
        let targets = match self.tracked_link_targets.get() {
            Some(targets) => targets,
            None => {
                let targets = self.repo.tracked_link_targets()?;
                self.tracked_link_targets.get_or_init(|| targets)
            }
        };
        Ok(self.repo.root.join(link).read_link().is_ok_and(|target| targets.contains(&target)))
    }
}

/// The error for a file outside a project that is read without git.
pub fn outside_file_error(kind: Kind, name: &str, target: &Path) -> Error {
    let message = format!(
        "{name} was not read: it leads outside the project, and without git it is not known who \
         wrote that path"
    );
    let path = target.display().to_string();
    Error::new(kind, message).hint(ContainerHint::AllowFile { path })
}

fn tracked_link_error(name: &str, link: &Path, target: &Path) -> Error {
    let message = format!(
        "cannot use {name}: {} is a symlink that git tracks, and it points outside the work tree",
        link.display()
    );
    Error::new(Kind::Refused, message)
        .hint(StoreHint::AllowLinkTarget { target: target.display().to_string() })
}
