//! Finds the `.env*` files of a work tree, templates such as `example.env`, and the other config
//! files that git ignores.
//!
//! `git ls-files --others` could do this, but it uses one core and looks up each name in the index.
//! So this file reads the directories, one level at a time, and only asks git which are ignored.

use std::collections::HashSet;
use std::io::{self, BufRead, Write};
use std::path::{Path, PathBuf};
use std::{panic, thread};

use gix_discover::path::from_gitdir_file;
use rayon::prelude::*;

use super::Repo;
use super::command::{BatchProcess, fields, run, run_unchecked, spawn_error};
use super::files::{INCLUDE_ENV_FILES, is_env_file};
use crate::error::Result;
use crate::format::{
    generated_directory, is_local_config, is_other_template_name, may_be_local_config,
};
use crate::fs::{TreePath, path_from_bytes};

/// Up to this many directories of one level are read without starting the thread pool.
const MAX_SEQUENTIAL_DIRECTORIES: usize = 32;

/// The result of a search for `.env*` files.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct EnvFileSearch {
    /// Every `.env*` file that is tracked or is outside the ignored directories, sorted.
    pub files: Vec<TreePath>,
    /// The other config files there that git ignores and does not track, sorted.
    pub config: Vec<TreePath>,
    /// Some of the files of both lists that are known to be `GitExposure::Ignored`.
    pub ignored: Vec<TreePath>,
}

/// What was found in one directory, or in several.
#[derive(Default)]
pub(super) struct Listing {
    pub env_files: Vec<TreePath>,
    /// The files that are config if git ignores them.
    pub possible_config: Vec<TreePath>,
    directories_read: Vec<TreePath>,
    /// The subdirectories that have not been read yet.
    pub subdirectories: Vec<TreePath>,
    /// Directories with a `.git`. Only git can tell a nested repository from a leftover.
    possible_repositories: Vec<TreePath>,
    /// Only for a single directory: whether it has a `.git`, and its `.gitignore`.
    pub has_git: bool,
    pub rule_file: Option<TreePath>,
}

/// Paths, divided by git's ignore rules. Both lists are sorted.
#[derive(Default)]
pub(super) struct IgnoreCheck {
    pub included: Vec<TreePath>,
    pub ignored: Vec<TreePath>,
}

impl Repo {
    /// Every `.env*` file that is tracked or is outside the ignored directories. The file itself
    /// may be ignored.
    pub fn env_files(&self) -> Result<Vec<TreePath>> {
        self.search_env_files().map(|search| search.files)
    }

    /// Finds the files that `env_files` returns, and the other config files that git ignores.
    pub fn search_env_files(&self) -> Result<EnvFileSearch> {
        if self.lacks_git() {
            return Ok(self.walk_without_git().search);
        }
        let mut ignore_checker = self.start_ignore_checker()?;
        // In a large repository, reading the index takes about as long as reading the directories.
        let (walked, tracked) = thread::scope(|scope| {
            let tracked = scope.spawn(|| run(self.git().args(["ls-files", "-z"]), b""));
            let walked = self.walk(&mut ignore_checker);
            (walked, tracked.join().unwrap_or_else(|cause| panic::resume_unwind(cause)))
        });
        // If git is broken, only the error from `ls-files` gives the cause, so it comes first.
        let index = tracked?;
        let all_tracked: Vec<_> = fields(&index).filter_map(|it| str::from_utf8(it).ok()).collect();
        let named_env = all_tracked.iter().filter(|path| file_name(path).starts_with(".env"));
        let tracked = env_files_among(named_env.map(PathBuf::from));
        let Listing { env_files: mut files, possible_config, mut possible_repositories, .. } =
            walked?;

        // A submodule that is not checked out has no `.git`.
        for submodule in self.submodules(&files)? {
            if files.extract_if(.., |file| submodule.contains(file)).count() > 0 {
                possible_repositories.push(submodule);
            }
        }
        // A command that writes these files must know which of them are ignored. Asking now saves a
        // second git process.
        let tracked_set: HashSet<_> = tracked.iter().collect();
        let mut config = untracked_config(possible_config, &all_tracked);
        let untracked = files
            .iter()
            .filter(|file| !tracked_set.contains(file))
            .chain(&config)
            .cloned()
            .collect();
        let mut ignored =
            check_ignore(&mut ignore_checker, untracked).map_err(spawn_error)?.ignored;
        ignored.retain(|file| !file.to_path(&self.root).is_symlink());

        config.retain(|file| ignored.binary_search(file).is_ok());
        config.sort();
        files.extend(self.untracked_env_files_in(&possible_repositories)?);
        files.extend(tracked);
        files.sort();
        files.dedup();
        Ok(EnvFileSearch { files, config, ignored })
    }

    /// The directories that the search for `.env*` files reads: all that git does not ignore.
    pub fn searched_directories(&self) -> Result<Vec<TreePath>> {
        Ok(self.walk(&mut self.start_ignore_checker()?)?.directories_read)
    }

    pub(super) fn start_ignore_checker(&self) -> Result<BatchProcess> {
        let mut git = self.git();
        git.args(["check-ignore", "-z", "--no-index", "--verbose", "--non-matching", "--stdin"]);
        BatchProcess::start(git.env("GIT_FLUSH", "1"))
    }

    pub(super) fn tracked_env_files(&self) -> Result<Vec<TreePath>> {
        let output = run(self.git().args(["ls-files", "-z", "--", "*.env*"]), b"")?;
        Ok(env_files_among(fields(&output).map(path_from_bytes)))
    }

    /// Lets git search these directories. Git skips those that are repositories.
    fn untracked_env_files_in(&self, directories: &[TreePath]) -> Result<Vec<TreePath>> {
        if directories.is_empty() {
            return Ok(Vec::new());
        }
        let pathspecs: Vec<_> =
            directories.iter().map(|directory| format!(":(literal){directory}")).collect();
        let mut arguments = [&["--others"], &INCLUDE_ENV_FILES[..], &["--"]].concat();
        arguments.extend(pathspecs.iter().map(String::as_str));
        Ok(env_files_among(self.list_files(&arguments)?.into_iter()))
    }

    /// The directories that `.gitmodules` lists. Empty if all of `files` are at the root, where no
    /// submodule can contain them.
    fn submodules(&self, files: &[TreePath]) -> Result<Vec<TreePath>> {
        if files.iter().all(|file| !file.as_str().contains('/'))
            || !self.root.join(".gitmodules").is_file()
        {
            return Ok(Vec::new());
        }
        let arguments =
            ["config", "-z", "--file", ".gitmodules", "--get-regexp", r"^submodule\..*\.path$"];
        let output = run_unchecked(self.git().args(arguments), b"")?.stdout;
        let path = |field| TreePath::new(str::from_utf8(field).ok()?.split_once('\n')?.1);
        Ok(fields(&output).filter_map(path).collect())
    }

    /// Reads every directory that is not ignored.
    fn walk(&self, ignore_checker: &mut BatchProcess) -> Result<Listing> {
        // As in git, a directory that cannot be read is skipped.
        let list = |directory: &TreePath| read_directory(&self.root, directory).ok();
        let mut found = Listing::default();
        let mut level = vec![TreePath::default()];
        while !level.is_empty() {
            let listings: Vec<_> = if level.len() <= MAX_SEQUENTIAL_DIRECTORIES {
                level.iter().filter_map(list).collect()
            } else {
                level.par_iter().filter_map(list).collect()
            };
            let mut subdirectories = Vec::new();
            for listing in listings {
                found.env_files.extend(listing.env_files);
                found.possible_config.extend(listing.possible_config);
                found.possible_repositories.extend(listing.possible_repositories);
                subdirectories.extend(listing.subdirectories);
            }
            found.directories_read.append(&mut level);
            level = check_ignore(ignore_checker, subdirectories).map_err(spawn_error)?.included;
        }
        Ok(found)
    }
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// The `files` that git does not track, other than those among build output or dependencies.
/// `tracked` is sorted, as git's index is.
fn untracked_config(mut files: Vec<TreePath>, tracked: &[&str]) -> Vec<TreePath> {
    let has_tracked_files = |directory: TreePath| {
        let prefix = format!("{directory}/");
        let start = tracked.partition_point(|path| *path < prefix.as_str());
        let mut inside = tracked[start..].iter().take_while(|path| path.starts_with(&prefix));
        // A file such as `.gitkeep` only keeps an empty directory in git.
        inside.any(|path| !file_name(path).starts_with('.'))
    };
    files.retain(|file| {
        tracked.binary_search(&file.as_str()).is_err()
            && generated_directory(file).is_none_or(has_tracked_files)
    });
    files
}

fn env_files_among(paths: impl Iterator<Item = PathBuf>) -> Vec<TreePath> {
    let files = paths.filter(|path| is_env_file(path)).filter_map(TreePath::new);
    files.filter(|file| !is_local_config(file)).collect()
}

pub(super) fn read_directory(root: &Path, directory: &TreePath) -> io::Result<Listing> {
    let mut listing = Listing::default();
    for entry in directory.to_path(root).read_dir()? {
        let entry = entry?;
        let Ok(kind) = entry.file_type() else { continue };
        let name = entry.file_name();
        if name == ".git" {
            if directory.as_str().is_empty() {
                continue;
            }
            // A `.git` file that leads to a git directory marks a submodule or another work tree.
            let is_repository = kind.is_file()
                && from_gitdir_file(&entry.path()).is_ok_and(|target| target.join("HEAD").exists());
            let possible_repositories =
                if is_repository { vec![] } else { vec![directory.clone()] };
            return Ok(Listing { possible_repositories, has_git: true, ..Listing::default() });
        }
        if !kind.is_dir()
            && name.to_str().is_some_and(may_be_local_config)
            && let Some(file) = directory.join(&name).filter(is_local_config)
        {
            listing.possible_config.push(file);
        } else if name.as_encoded_bytes().starts_with(b".env") {
            // A directory named `.env` is a Python virtualenv, and is not searched.
            if kind.is_file() || kind.is_symlink() {
                listing.env_files.extend(directory.join(&name));
            }
        } else if kind.is_dir() {
            listing.subdirectories.extend(directory.join(&name));
        } else if name == ".gitignore" {
            listing.rule_file = directory.join(&name);
        } else if name.to_str().is_some_and(is_other_template_name) {
            listing.env_files.extend(directory.join(&name));
        }
    }
    Ok(listing)
}

/// Asks a running `git check-ignore` which of `paths` are ignored.
pub(super) fn check_ignore(
    ignore_checker: &mut BatchProcess,
    mut paths: Vec<TreePath>,
) -> io::Result<IgnoreCheck> {
    if paths.is_empty() {
        return Ok(IgnoreCheck::default());
    }
    // With sorted paths, git reads each directory's rules once. With `./`, git reads no name as
    // pathspec magic.
    paths.sort();
    let input: String = paths.iter().flat_map(|path| ["./", path.as_str(), "\0"]).collect();
    let BatchProcess { requests, responses, .. } = ignore_checker;
    thread::scope(|scope| {
        // The questions may not fit in the pipe, so they are written while the answers are read.
        // If the write fails, git has ended, and reading the answers fails too.
        scope.spawn(|| _ = requests.write_all(input.as_bytes()));
        let mut check = IgnoreCheck::default();
        for path in paths {
            if read_is_ignored(responses)? {
                check.ignored.push(path);
            } else {
                check.included.push(path);
            }
        }
        Ok(check)
    })
}

/// Reads one answer of `git check-ignore`. It has four fields: the matching rule's file, line and
/// pattern (all empty if no rule matches), and the path.
fn read_is_ignored(responses: &mut impl BufRead) -> io::Result<bool> {
    responses.skip_until(0)?;
    responses.skip_until(0)?;
    let mut pattern = Vec::new();
    responses.read_until(0, &mut pattern)?;
    if responses.skip_until(0)? == 0 {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    Ok(pattern != b"\0" && !pattern.starts_with(b"!"))
}
