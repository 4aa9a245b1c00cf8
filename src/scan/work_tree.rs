//! `scan [PATH...]`: scans the files that git tracks or would add, including hidden files.

use std::convert::Infallible;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use super::detect::OwnSecrets;
use super::finding::{Contents, Scan, Skipped};
use super::git_crypt::skip_encrypted_files;
use super::nearby::nearby_env_files;
use super::parallel::{join, scan_in_batches};
use super::scanner::{FileSecrets, Scanner};
use crate::error::{Error, Result};
use crate::fs::{self, TreePath, real_path};
use crate::project::{Progress, Project, Selection};

/// How many files a thread takes at a time.
const FILES_PER_BATCH: usize = 8;

/// Scans `paths`, or the whole work tree if `paths` is empty.
pub fn work_tree(
    project: &Project,
    selection: &Selection,
    paths: &[PathBuf],
    progress: &mut dyn Progress,
) -> Result<Scan> {
    let repo = project.repo();
    let RequestedPaths { inside_repo, outside_repo } = RequestedPaths::split(paths, &repo.root)?;
    let is_requested = |file: &PathBuf| {
        paths.is_empty() || inside_repo.iter().any(|path| file.starts_with(path.as_str()))
    };
    let mut objects = repo.object_reader()?;
    // Relative paths open faster, because the system looks up each directory of a path.
    let is_at_root = std::env::current_dir().is_ok_and(|current| current == repo.root);
    let root = if is_at_root { Path::new("") } else { &repo.root };

    // Listing the untracked files takes as long as scanning the tracked files, so both run at once.
    let (tracked_scan, untracked) = std::thread::scope(|scope| {
        let tracked = scope.spawn(|| repo.tracked_files());
        let untracked = scope.spawn(|| repo.untracked_files());
        let scan_tracked = || -> Result<_> {
            let mut search = repo.search_env_files()?;
            search.files.extend(nearby_env_files(project));
            let own = OwnSecrets::load(project, selection, &search, &mut objects)?;
            let scanner = Scanner::new(project, own);
            let mut files = join(tracked)?;
            files.retain(is_requested);
            let results = scan_files(&scanner, root, &files, progress);
            Ok((scanner, files, results))
        };
        (scan_tracked(), join(untracked))
    });
    let (scanner, tracked, mut results) = tracked_scan?;
    let scanner = &scanner;
    let mut untracked = untracked?;
    untracked.retain(is_requested);

    // An ignored path is scanned too, if the user asks for it by name.
    let is_listed_by_git = |path: &TreePath| {
        tracked.iter().chain(&untracked).any(|file| file.starts_with(path.as_str()))
    };
    let ignored: Vec<_> = inside_repo
        .iter()
        .filter(|path| !is_listed_by_git(path))
        .map(|path| path.to_path(&repo.root))
        .collect();
    for file in list_files_under(&ignored, &mut results.skipped) {
        if let Ok(relative) = file.strip_prefix(&repo.root) {
            untracked.push(relative.to_owned());
        }
    }
    results.add(scan_files(scanner, root, &untracked, progress));
    let encrypted = skip_encrypted_files(repo, &mut results.files, &mut objects)?;
    results.files_scanned -= encrypted.len();
    results.skipped.extend(encrypted);
    let outside_files = list_files_under(&outside_repo, &mut results.skipped);
    results.add(scan_files(scanner, Path::new(""), &outside_files, progress));
    results.report(scanner)
}

/// The paths that the user asked to scan.
struct RequestedPaths {
    inside_repo: Vec<TreePath>,
    outside_repo: Vec<PathBuf>,
}

impl RequestedPaths {
    /// Separates the `paths` under `root` from the others. Fails if a path does not exist.
    fn split(paths: &[PathBuf], root: &Path) -> Result<Self> {
        let mut inside_repo = Vec::new();
        let mut outside_repo = Vec::new();
        for path in paths {
            let real = real_path(&absolute_existing_path(path)?);
            match real.strip_prefix(root).ok().and_then(TreePath::new) {
                Some(tree_path) => inside_repo.push(tree_path),
                None => outside_repo.push(path.clone()),
            }
        }
        Ok(Self { inside_repo, outside_repo })
    }
}

/// Scans `paths` when there is no repository. If `paths` is empty, scans the current directory.
pub fn without_repository(paths: &[PathBuf], progress: &mut dyn Progress) -> Result<Scan> {
    for path in paths {
        absolute_existing_path(path)?;
    }
    let scanner = Scanner::without_project();
    let mut results = PartialScan::default();
    let current_directory = [PathBuf::from(".")];
    let paths = if paths.is_empty() { &current_directory } else { paths };
    let mut files = list_files_under(paths, &mut results.skipped);
    for file in &mut files {
        *file = file.strip_prefix(".").unwrap_or(file).to_owned();
    }
    results.add(scan_files(&scanner, Path::new(""), &files, progress));
    results.report(&scanner)
}

/// Makes `path` absolute. Fails if it does not exist.
fn absolute_existing_path(path: &Path) -> Result<PathBuf> {
    path.metadata()
        .and_then(|_| std::path::absolute(path))
        .map_err(|cause| Error::io("scan", path, cause))
}

/// The files that `git add` would take if each of `paths` were a repository. Paths that cannot be
/// read are added to `skipped`.
fn list_files_under(paths: &[PathBuf], skipped: &mut Vec<Skipped>) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for path in paths {
        let mut walker = ignore::WalkBuilder::new(path);
        walker.standard_filters(false).git_ignore(true).require_git(false);
        for entry in walker.filter_entry(|entry| entry.file_name() != ".git").build() {
            match entry {
                Ok(entry) if entry.depth() == 0 && entry.path().is_file() => {
                    files.push(if path.is_symlink() { real_path(path) } else { path.clone() })
                }
                Ok(entry) if entry.file_type().is_some_and(|kind| kind.is_dir()) => {}
                Ok(entry) => files.push(entry.into_path()),
                Err(cause) => skipped.push(Skipped::unreadable(&path.to_string_lossy(), cause)),
            }
        }
    }
    files.sort();
    files.dedup();
    files
}

/// The results for some of the files of a scan.
#[derive(Default)]
struct PartialScan {
    files: Vec<FileSecrets>,
    skipped: Vec<Skipped>,
    files_scanned: usize,
}

impl PartialScan {
    fn add(&mut self, other: Self) {
        self.files.extend(other.files);
        self.skipped.extend(other.skipped);
        self.files_scanned += other.files_scanned;
    }

    fn report(mut self, scanner: &Scanner) -> Result<Scan> {
        self.files.sort_by(|a, b| a.path.cmp(&b.path));
        scanner.report(self.files, self.files_scanned, self.skipped)
    }
}

/// Scans `files`, whose paths are relative to `directory`, on several threads.
fn scan_files(
    scanner: &Scanner,
    directory: &Path,
    files: &[PathBuf],
    progress: &mut dyn Progress,
) -> PartialScan {
    // Only these parts of the scanner can be shared between threads.
    let Scanner { detector, settings, .. } = scanner;
    let scan_batch = |buffer: &mut Vec<u8>, batch: &[PathBuf]| {
        let mut results = PartialScan::default();
        for file in batch {
            let path = file.to_string_lossy();
            if settings.allows_path(&path) {
                results.skipped.push(Skipped::by_settings(&path));
                continue;
            }
            let read = |source| detector.read(&path, source, buffer);
            match fs::open_regular(&directory.join(file)).and_then(read) {
                Ok(Contents { occurrences, skipped }) => {
                    results.skipped.extend(skipped);
                    results.files_scanned += 1;
                    if !occurrences.is_empty() {
                        results.files.push(FileSecrets::all_new(path.into_owned(), occurrences));
                    }
                }
                Err(cause) => results.skipped.extend(skipped_for_error(&path, &cause)),
            }
        }
        Ok::<_, Infallible>(results)
    };
    let on_progress = &mut |done, total| progress.count("scanning", done, total);
    let Ok(batches) = scan_in_batches(files, FILES_PER_BATCH, on_progress, scan_batch);
    let mut results = PartialScan::default();
    for batch in batches {
        results.add(batch);
    }
    results
}

/// Explains why `path` could not be read. `None` for a symlink, which has no content to scan.
fn skipped_for_error(path: &str, cause: &io::Error) -> Option<Skipped> {
    let reason = match cause.kind() {
        ErrorKind::NotFound | ErrorKind::NotADirectory => "it is deleted, or not checked out",
        _ if fs::is_symlink_error(cause) => return None,
        ErrorKind::IsADirectory => "it is a repository of its own",
        ErrorKind::Unsupported => "it is a pipe or a device",
        _ => return Some(Skipped::unreadable(path, cause)),
    };
    Some(Skipped::on_purpose(path, reason))
}
