//! The one check on where a config file really lies.
//!
//! A clone can bring symlinks to any place on the machine. So a link that git tracks is followed out of
//! the work tree only to a file that the user has allowed, and no link is followed into a git directory.

use std::path::{Path, PathBuf};

use super::Store;
use crate::error::{Error, Kind, Result};
use crate::fs::{self, Found, Route, TreePath};
use crate::shell::shell_word;
use crate::value::Content;

impl Store {
    /// The real path of a config file, if it may be read and written. The file need not exist.
    pub fn locate(&self, path: &TreePath) -> Result<PathBuf> {
        self.check_route(Route::from(&self.repo.root, path.as_str().as_ref()), path.as_str())
    }

    /// Like `locate`, for a path that may lie anywhere. `name` stands for it in an error.
    pub fn locate_anywhere(&self, path: &Path, name: &str) -> Result<PathBuf> {
        self.check_route(Route::of(path), name)
    }

    pub fn read_config(&self, path: &TreePath) -> Result<Found> {
        fs::read_config(&self.locate(path)?)
    }

    pub fn read_file(&self, path: &TreePath) -> Result<Option<Content>> {
        Ok(self.read_config(path)?.into_file().map(|file| file.content))
    }

    fn check_route(&self, route: Option<Route>, name: &str) -> Result<PathBuf> {
        let Some(Route { end, links }) = route else {
            return Err(Error::new(Kind::Io, format!("the symlinks of {name} form a loop")));
        };
        if self.repo.is_in_git_directory(&end) {
            let message = format!("{name} leads into a git directory, and is not used");
            return Err(Error::new(Kind::Refused, message).hint("use a file outside it"));
        }
        if end.starts_with(&self.repo.root) || links.is_empty() {
            return Ok(end);
        }
        if self.allowed_files()?.contains(&end) {
            return Ok(end);
        }
        // A tracked link counts wherever it is on the way: it can lead through one of the user's own.
        for link in links.iter().filter_map(|link| link.strip_prefix(&self.repo.root).ok()) {
            if self.repo.tracks_link(link)? || self.is_copy_of_tracked_link(link)? {
                return Err(not_allowed(name, link, &end));
            }
        }
        Ok(end)
    }

    /// A tracked link does not become the user's own by `mv`, `cp` or `git rm --cached`.
    fn is_copy_of_tracked_link(&self, link: &Path) -> Result<bool> {
        let targets = match self.tracked_targets.get() {
            Some(targets) => targets,
            None => {
                let targets = self.repo.tracked_link_targets()?;
                self.tracked_targets.get_or_init(|| targets)
            }
        };
        Ok(self.repo.root.join(link).read_link().is_ok_and(|target| targets.contains(&target)))
    }
}

fn not_allowed(name: &str, link: &Path, target: &Path) -> Error {
    let (link, target) = (link.display(), shell_word(target.display()));
    let message = format!(
        "{name} leads outside the work tree through a symlink that git tracks ({link}), and is not used"
    );
    Error::new(Kind::Refused, message)
        .hint(format!("if you trust that link, run `git env template allow {target}`"))
}
