//! Lists the files of a project without git. It follows the `.gitignore` files that are there, and
//! skips installed dependencies, because an image often has no such file.

use std::env;
use std::path::Path;
use std::rc::Rc;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::repo::NoGit;
use super::search::read_directory;
use super::{EnvFileSearch, Repo};
use crate::fs::{self, TreePath, real_path};

const DEPENDENCY_DIRECTORIES: &str =
    ".git .cache .next .venv __pycache__ node_modules site-packages vendor venv";
/// An image may have its project in `/`, beside these directories.
const SYSTEM_DIRECTORIES: &str =
    "bin boot dev etc home lib lib64 media mnt opt proc root run sbin sys tmp usr var";

#[derive(Default)]
pub(super) struct Walk {
    pub search: EnvFileSearch,
    /// The files that no rule ignores.
    pub files: Vec<TreePath>,
}

impl Repo {
    pub(super) fn walk_without_git(&self) -> Walk {
        // Without a mark, these two directories are not a project with packages.
        let is_flat = self.no_git == Some(NoGit::NoProjectRoot)
            && (self.root.parent().is_none()
                || env::home_dir().is_some_and(|home| real_path(&home) == self.root));
        let mut walk = Walk::default();
        let mut pending = vec![(TreePath::default(), Vec::new())];
        while let Some((directory, mut rules)) = pending.pop() {
            // As in git, a directory that cannot be read is skipped, and so is another repository.
            let Ok(listing) = read_directory(&self.root, &directory) else { continue };
            if listing.has_git {
                continue;
            }
            rules.extend(listing.rule_file.and_then(|file| self.read_rules(&file)).map(Rc::new));
            let is_ignored = |path: &TreePath, is_directory: bool| {
                let path = path.to_path(&self.root);
                let mut matches = rules.iter().rev().map(|it| it.matched(&path, is_directory));
                matches.find(|it| !it.is_none()).is_some_and(|it| it.is_ignore())
            };
            walk.search.files.extend(listing.env_files);
            let config = listing.possible_config.into_iter();
            walk.search.config.extend(config.filter(|file| is_ignored(file, false)));
            let files = self.files_in(&directory).into_iter();
            walk.files.extend(files.filter(|file| !is_ignored(file, false)));
            for child in listing.subdirectories {
                let is_skipped = is_flat
                    || DEPENDENCY_DIRECTORIES.split(' ').any(|name| name == child.file_name())
                    || self.belongs_to_system(Path::new(child.as_str()));
                if !is_skipped && !is_ignored(&child, true) {
                    pending.push((child, rules.clone()));
                }
            }
        }
        walk.search.files.sort();
        walk.search.config.sort();
        walk
    }

    /// Whether `path`, which is relative to the root, is in one of the system's own directories.
    pub(super) fn belongs_to_system(&self, path: &Path) -> bool {
        self.root.parent().is_none()
            && SYSTEM_DIRECTORIES.split(' ').any(|name| path.starts_with(name))
    }

    fn files_in(&self, directory: &TreePath) -> Vec<TreePath> {
        let entries = directory.to_path(&self.root).read_dir().into_iter().flatten().flatten();
        let files = entries.filter(|entry| entry.file_type().is_ok_and(|kind| !kind.is_dir()));
        files.filter_map(|entry| directory.join(entry.file_name())).collect()
    }

    /// Like git, this does not follow a `.gitignore` that is a symlink.
    fn read_rules(&self, file: &TreePath) -> Option<Gitignore> {
        let path = file.to_path(&self.root);
        if path.is_symlink() {
            return None;
        }
        let content = fs::read_config(&path).ok()?.into_file()?.content;
        let mut builder = GitignoreBuilder::new(path.parent()?);
        for line in String::from_utf8_lossy(content.expose()).lines() {
            // A rule that is not valid matches nothing.
            _ = builder.add_line(None, line);
        }
        builder.build().ok()
    }
}
