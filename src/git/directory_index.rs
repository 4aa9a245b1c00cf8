//! Repeats the search for `.env*` files with one `stat` for each directory.
//!
//! Creating, renaming or deleting a file changes the time of its directory. So only the directories
//! whose time differs from the last search are read again, and git is asked only about new ones.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::Repo;
use super::command::{BatchProcess, spawn_error};
use super::search::{check_ignore, read_directory};
use crate::error::Result;
use crate::fs::{ChangeTime, ChangeTimes, TreePath};

/// An editor changes a directory's time with each save. Reading this many directories again costs
/// less than storing the index.
const MAX_OUTDATED_DIRECTORIES: usize = 16;

/// What the last search found. A time is `None` if it cannot be relied on.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct DirectoryIndex {
    /// Every directory that is not ignored, sorted. A path here is only compared and given to
    /// `stat`, so it is a plain string, which is faster to load than a `TreePath`.
    directories: Vec<(String, Option<ChangeTime>)>,
    /// The ignored subdirectories of `directories`.
    ignored: BTreeSet<String>,
    /// The `.gitignore` files, and `info/exclude`.
    rule_files: BTreeMap<String, Option<ChangeTime>>,
    env_files: BTreeSet<TreePath>,
    /// The `env_files` that git tracks, and would not ignore.
    committed: BTreeSet<TreePath>,
    /// The other config files that an ignore rule matches. Git may track them all the same. The
    /// field has no default, so that an index from before it existed is made again.
    ignored_config: BTreeSet<TreePath>,
    /// The files with the names of such config that no ignore rule matches.
    unignored_config: BTreeSet<String>,
}

/// A search that has brought the index up to date.
pub struct IndexUpdate {
    pub index: DirectoryIndex,
    pub is_worth_storing: bool,
}

impl DirectoryIndex {
    /// Every `.env*` file outside the ignored directories.
    pub fn env_files(&self) -> &BTreeSet<TreePath> {
        &self.env_files
    }

    pub fn ignored_config(&self) -> &BTreeSet<TreePath> {
        &self.ignored_config
    }

    pub fn is_committed(&self, env_file: &TreePath) -> bool {
        self.committed.contains(env_file)
    }
}

impl Repo {
    /// Stops counting a file as committed if git no longer tracks it. No directory's time shows
    /// that, so this costs a git process.
    pub fn forget_untracked_env_files(&self, update: &mut IndexUpdate) -> Result<()> {
        let tracked = BTreeSet::from_iter(self.tracked_env_files()?);
        update.is_worth_storing |= !update.index.committed.is_subset(&tracked);
        update.index.committed.retain(|file| tracked.contains(file));
        Ok(())
    }

    /// Brings `index` up to date. An empty index is filled by a search of the whole work tree.
    pub fn update_directory_index(&self, index: DirectoryIndex) -> Result<IndexUpdate> {
        let times = ChangeTimes::under(&self.root)?;
        let has_same_rules = index.rule_files.iter().all(|(file, time)| times.of(file) == *time);
        let mut search = Search { repo: self, times, index, ignore_checker: None };
        if has_same_rules
            && !search.index.directories.is_empty()
            && let Some(is_worth_storing) = search.read_changed_directories()?
        {
            return Ok(IndexUpdate { index: search.index, is_worth_storing });
        }
        search.index = DirectoryIndex::default();
        search.add_rule_file(self.common_dir.join("info/exclude").to_string_lossy().into());
        search.read_new_directories(vec![TreePath::default()])?;
        search.find_committed_files()?;
        Ok(IndexUpdate { index: search.index, is_worth_storing: true })
    }
}

struct Search<'a> {
    repo: &'a Repo,
    times: ChangeTimes,
    index: DirectoryIndex,
    /// Started at the first question, because most updates have none.
    ignore_checker: Option<BatchProcess>,
}

impl Search<'_> {
    /// Returns whether the index is worth storing, or `None` if only a new search can update it.
    fn read_changed_directories(&mut self) -> Result<Option<bool>> {
        let mut changed = Vec::new();
        let mut removed = Vec::new();
        self.index.directories.retain_mut(|(directory, stored)| {
            let time = self.times.of_directory(directory);
            if time.is_none() {
                removed.extend(TreePath::new(&directory));
            } else if time != *stored {
                changed.extend(TreePath::new(&directory));
                *stored = time.filter(|time| time.is_settled());
            }
            time.is_some()
        });
        // A symlink that has replaced a directory can lead to subdirectories with the same names.
        if removed.iter().any(|directory| directory.to_path(&self.repo.root).is_symlink()) {
            return Ok(None);
        }

        let old_files = self.index.env_files.clone();
        let outdated: BTreeSet<_> = changed.iter().chain(&removed).collect();
        self.index.env_files.retain(|file| !outdated.contains(&file.parent()));
        let old_config = self.index.ignored_config.clone();
        self.index.ignored_config.retain(|file| !outdated.contains(&file.parent()));
        let outdated_names: BTreeSet<_> = outdated.iter().map(|it| it.as_str()).collect();
        let is_outdated = |file: &String| {
            outdated_names.contains(file.rsplit_once('/').map_or("", |(parent, _)| parent))
        };
        let mut missing_unignored: BTreeSet<_> =
            self.index.unignored_config.extract_if(.., is_outdated).collect();
        let mut unknown = Vec::new();
        let mut unknown_config = Vec::new();
        for directory in &changed {
            let Ok(listing) = read_directory(&self.repo.root, directory) else { continue };
            let is_new_rule_file =
                |file: &TreePath| !self.index.rule_files.contains_key(file.as_str());
            let has_become_repository = listing.has_git && self.has_known_subdirectory(directory);
            if has_become_repository || listing.rule_file.as_ref().is_some_and(is_new_rule_file) {
                return Ok(None);
            }
            self.index.env_files.extend(listing.env_files);
            for file in listing.possible_config {
                if old_config.contains(&file) {
                    self.index.ignored_config.insert(file);
                } else if let Some(known) = missing_unignored.take(file.as_str()) {
                    self.index.unignored_config.insert(known);
                } else {
                    unknown_config.push(file);
                }
            }
            unknown.extend(listing.subdirectories.into_iter().filter(|path| !self.is_known(path)));
        }
        let has_new_paths = !unknown.is_empty() || !unknown_config.is_empty();
        self.add_possible_config(unknown_config)?;
        let included = self.without_ignored(unknown)?;
        self.read_new_directories(included)?;
        if !self.index.env_files.is_subset(&old_files) {
            self.find_committed_files()?;
        }
        Ok(Some(
            has_new_paths
                || !missing_unignored.is_empty()
                || self.index.ignored_config != old_config
                || self.index.env_files != old_files
                || outdated.len() > MAX_OUTDATED_DIRECTORIES,
        ))
    }

    fn is_known(&self, directory: &TreePath) -> bool {
        let DirectoryIndex { directories, ignored, .. } = &self.index;
        directories.binary_search_by(|(known, _)| known.as_str().cmp(directory.as_str())).is_ok()
            || ignored.contains(directory.as_str())
    }

    fn has_known_subdirectory(&self, directory: &TreePath) -> bool {
        let prefix = format!("{directory}/");
        self.index.directories.iter().any(|(known, _)| known.starts_with(&prefix))
    }

    /// Adds the directories of `level`, and all below them that are not ignored.
    fn read_new_directories(&mut self, mut level: Vec<TreePath>) -> Result<()> {
        let mut possible_config = Vec::new();
        while !level.is_empty() {
            let mut subdirectories = Vec::new();
            for directory in level {
                // The time comes first, so that a change while the directory is read is seen later.
                let time = self.times.of_directory(directory.as_str());
                let time = time.filter(|time| time.is_settled());
                self.index.directories.push((directory.as_str().to_owned(), time));
                // As in git, a directory that cannot be read is skipped.
                let Ok(listing) = read_directory(&self.repo.root, &directory) else { continue };
                if let Some(file) = listing.rule_file {
                    self.add_rule_file(file.as_str().to_owned());
                }
                self.index.env_files.extend(listing.env_files);
                possible_config.extend(listing.possible_config);
                subdirectories.extend(listing.subdirectories);
            }
            level = self.without_ignored(subdirectories)?;
        }
        self.index.directories.sort();
        self.add_possible_config(possible_config)
    }

    fn add_possible_config(&mut self, files: Vec<TreePath>) -> Result<()> {
        let (included, ignored) = self.split_by_rules(files)?;
        self.index.unignored_config.extend(included.iter().map(|file| file.as_str().to_owned()));
        self.index.ignored_config.extend(ignored);
        Ok(())
    }

    fn add_rule_file(&mut self, file: String) {
        let time = self.times.of(&file).filter(|time| time.is_settled());
        self.index.rule_files.insert(file, time);
    }

    fn without_ignored(&mut self, directories: Vec<TreePath>) -> Result<Vec<TreePath>> {
        let (included, ignored) = self.split_by_rules(directories)?;
        self.index.ignored.extend(ignored.iter().map(|path| path.as_str().to_owned()));
        Ok(included)
    }

    fn find_committed_files(&mut self) -> Result<()> {
        let tracked = self.repo.tracked_env_files()?.into_iter();
        let tracked = tracked.filter(|file| self.index.env_files.contains(file)).collect();
        self.index.committed = self.split_by_rules(tracked)?.0.into_iter().collect();
        Ok(())
    }

    /// The `paths` that git would not ignore, and those that it would.
    fn split_by_rules(&mut self, paths: Vec<TreePath>) -> Result<(Vec<TreePath>, Vec<TreePath>)> {
        if paths.is_empty() {
            return Ok(Default::default());
        }
        let checker = match &mut self.ignore_checker {
            Some(checker) => checker,
            unstarted => unstarted.insert(self.repo.start_ignore_checker()?),
        };
        let check = check_ignore(checker, paths).map_err(spawn_error)?;
        Ok((check.included, check.ignored))
    }
}
