//! Reads the part of git's config that the user wrote, without what a clone can bring.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::{ConfigEntry, Repo};
use crate::error::Result;
use crate::fs::{ResolvedPath, real_path};

pub struct UserConfig {
    /// In the order in which git reads them.
    pub entries: Vec<ConfigEntry>,
    /// The entries that were left out, because a file of a work tree has or includes them.
    pub ignored: Vec<ConfigEntry>,
    /// Every file whose content decides the entries, whether it exists or not.
    pub files: BTreeSet<PathBuf>,
}

impl Repo {
    /// The entries whose key starts with `prefix`. `global_files` are the user's own even inside a
    /// work tree, because the home directory can be one.
    pub fn user_config(
        &self,
        prefix: &str,
        home: &Path,
        global_files: &[PathBuf],
    ) -> Result<UserConfig> {
        let pattern = format!(r"^({}|include\.path$|includeif\..*\.path$)", regex::escape(prefix));
        let mut roots = vec![self.root.clone()];
        roots.extend(self.worktrees()?.iter().map(|worktree| real_path(&worktree.root)));
        let is_in_work_tree = |path: &PathBuf| {
            !path.starts_with(&self.common_dir) && roots.iter().any(|root| path.starts_with(root))
        };
        let mut config =
            UserConfig { entries: Vec::new(), ignored: Vec::new(), files: BTreeSet::new() };
        let mut included_by_clone = BTreeSet::new();
        for entry in self.config_entries(&pattern)? {
            let is_from_clone = entry.file.as_ref().is_some_and(|file| {
                !global_files.contains(file)
                    && ResolvedPath::resolve(file).is_none_or(|path| {
                        included_by_clone.contains(&path.target)
                            || path.links.iter().chain([&path.target]).any(is_in_work_tree)
                    })
            });
            config.files.extend(entry.file.clone());
            if !entry.key.starts_with(prefix) {
                let included = included_file(&entry, home);
                if is_from_clone {
                    included_by_clone.insert(real_path(&included));
                }
                config.files.insert(included);
                if entry.key.starts_with("includeif.onbranch:") {
                    config.files.insert(self.git_dir.join("HEAD"));
                }
            } else if is_from_clone {
                config.ignored.push(entry);
            } else {
                config.entries.push(entry);
            }
        }
        Ok(config)
    }
}

fn included_file(entry: &ConfigEntry, home: &Path) -> PathBuf {
    match entry.value.strip_prefix("~/") {
        Some(rest) => home.join(rest),
        None => entry.file.as_deref().and_then(Path::parent).unwrap_or(home).join(&entry.value),
    }
}
