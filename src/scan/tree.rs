//! `scan [PATH...]`: the files that git tracks or would add, hidden ones included.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use super::finding::{Scan, Skipped};
use super::own::{OwnSecrets, nearby_env_files};
use super::scanner::{Scanner, Seen};
use crate::error::{Error, Result};
use crate::fs::{self, TreePath, real_path};
use crate::git::{Objects, is_env_file};
use crate::threads::{joined, share_counted};
use crate::workspace::{Progress, Workspace};

/// Scans `paths`, or with none, the whole work tree.
pub fn tree(workspace: &Workspace, paths: &[PathBuf], progress: &mut dyn Progress) -> Result<Scan> {
    let repo = workspace.repo();
    let (mut inside, mut outside) = (Vec::new(), Vec::new());
    for path in paths {
        let real = real_path(&existing(path)?);
        match real.strip_prefix(&repo.root).ok().and_then(TreePath::new) {
            Some(place) => inside.push(place),
            None => outside.push(path.clone()),
        }
    }
    let is_wanted = |file: &PathBuf| {
        paths.is_empty() || inside.iter().any(|place| file.starts_with(place.as_str()))
    };
    let mut objects = repo.objects()?;
    // Each folder in a path costs time at every file.
    let root = if std::env::current_dir().is_ok_and(|here| here == repo.root) {
        Path::new("")
    } else {
        &repo.root
    };

    // Finding the untracked files takes as long as scanning the tracked ones, so both go on at once.
    let (tracked, untracked) = std::thread::scope(|scope| {
        let tracked = scope.spawn(|| repo.tracked_files());
        let untracked = scope.spawn(|| repo.untracked_files());
        let scan_tracked = || -> Result<_> {
            let mut env_files = nearby_env_files(workspace, std::iter::empty());
            let mut scanner =
                Scanner::new(workspace, OwnSecrets::load(workspace, &env_files, &mut objects)?);
            let mut files = joined(tracked)?;
            let committed: Vec<_> =
                files.iter().filter(|file| is_env_file(file)).filter_map(TreePath::new).collect();
            learn(workspace, &mut scanner, &mut env_files, committed, &mut objects)?;
            files.retain(is_wanted);
            Ok((Tally::of(&scanner, root, &files, progress), scanner, files, env_files))
        };
        (scan_tracked(), joined(untracked))
    });
    let ((mut tally, mut scanner, tracked, mut env_files), mut untracked) = (tracked?, untracked?);
    if learn(workspace, &mut scanner, &mut env_files, untracked.env_files, &mut objects)? {
        tally = Tally::of(&scanner, root, &tracked, progress);
    }
    untracked.files.retain(is_wanted);
    // What is ignored is scanned all the same when it is asked for by name.
    let is_listed = |place: &&TreePath| {
        tracked.iter().chain(&untracked.files).any(|file| file.starts_with(place.as_str()))
    };
    let ignored: Vec<_> = inside
        .iter()
        .filter(|place| !is_listed(place))
        .map(|place| place.under(&repo.root))
        .collect();
    let named = walk(&ignored, &mut tally.skipped);
    untracked.files.extend(
        named.iter().filter_map(|file| Some(file.strip_prefix(&repo.root).ok()?.to_owned())),
    );
    tally.add(Tally::of(&scanner, root, &untracked.files, progress));
    let loose = walk(&outside, &mut tally.skipped);
    tally.add(Tally::of(&scanner, Path::new(""), &loose, progress));
    tally.report(&scanner)
}

/// Takes `more` env files into account, and says whether that changes what the scanner finds.
fn learn<'a>(
    workspace: &'a Workspace,
    scanner: &mut Scanner<'a>,
    known: &mut Vec<TreePath>,
    more: Vec<TreePath>,
    objects: &mut Objects,
) -> Result<bool> {
    if more.iter().all(|file| known.contains(file)) {
        return Ok(false);
    }
    known.extend(more);
    let own = OwnSecrets::load(workspace, known, objects)?;
    let differs = !own.finds_the_same_as(&scanner.detector.own);
    *scanner = Scanner::new(workspace, own);
    Ok(differs)
}

/// Scans `paths`, or the current folder, where there is no repository.
pub fn loose_files(paths: &[PathBuf], progress: &mut dyn Progress) -> Result<Scan> {
    paths.iter().try_for_each(|path| existing(path).map(drop))?;
    let (scanner, mut tally, here) = (Scanner::plain(), Tally::default(), [PathBuf::from(".")]);
    let mut files = walk(if paths.is_empty() { &here } else { paths }, &mut tally.skipped);
    files.iter_mut().for_each(|file| *file = file.strip_prefix(".").unwrap_or(file).to_owned());
    tally.add(Tally::of(&scanner, Path::new(""), &files, progress));
    tally.report(&scanner)
}

fn existing(path: &Path) -> Result<PathBuf> {
    path.metadata()
        .and_then(|_| std::path::absolute(path))
        .map_err(|cause| Error::io("scan", path, cause))
}

/// The files that `git add` would take if each of `paths` were a repository.
fn walk(paths: &[PathBuf], skipped: &mut Vec<Skipped>) -> Vec<PathBuf> {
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
                Err(cause) => skipped.push(Skipped {
                    path: path.display().to_string(),
                    reason: cause.to_string(),
                    is_error: true,
                }),
            }
        }
    }
    files.sort();
    files.dedup();
    files
}

pub(super) fn allowed_path(path: &str) -> Skipped {
    Skipped { path: path.to_owned(), reason: "scan.allow_paths covers it".into(), is_error: false }
}

#[derive(Default)]
struct Tally {
    seen: Vec<Seen>,
    skipped: Vec<Skipped>,
    scanned: usize,
}

impl Tally {
    fn of(
        scanner: &Scanner,
        folder: &Path,
        files: &[PathBuf],
        progress: &mut dyn Progress,
    ) -> Self {
        let (detector, settings) = (&scanner.detector, &scanner.settings);
        let counter = &mut |done, total| progress.count("scanning", done, total);
        let parts = share_counted(files, 8, counter, |batches| {
            let (mut buffer, mut tally) = (Vec::new(), Self::default());
            for file in batches.flatten() {
                let path = file.to_string_lossy();
                if settings.allows_path(&path) {
                    tally.skipped.push(allowed_path(&path));
                    continue;
                }
                let read = |source| detector.read(&path, source, &mut buffer);
                match fs::open_regular(&folder.join(file)).and_then(read) {
                    Ok(sightings) => {
                        tally.scanned += 1;
                        tally.seen.extend(
                            (!sightings.is_empty())
                                .then(|| Seen::all_new(path.into_owned(), sightings)),
                        );
                    }
                    Err(cause) => {
                        let skip = |(reason, is_error)| Skipped {
                            path: path.into_owned(),
                            reason,
                            is_error,
                        };
                        tally.skipped.extend(reason_for(&cause).map(skip));
                    }
                }
            }
            tally
        });
        let mut all = Self::default();
        parts.into_iter().for_each(|part| all.add(part));
        all
    }

    fn add(&mut self, other: Self) {
        self.seen.extend(other.seen);
        self.skipped.extend(other.skipped);
        self.scanned += other.scanned;
    }

    fn report(mut self, scanner: &Scanner) -> Result<Scan> {
        self.seen.sort_by(|a, b| a.path.cmp(&b.path));
        scanner.report(self.seen, self.scanned, self.skipped)
    }
}

/// A symlink has no content to miss.
fn reason_for(cause: &io::Error) -> Option<(String, bool)> {
    match cause.kind() {
        ErrorKind::NotFound | ErrorKind::NotADirectory => {
            Some(("it is deleted, or not checked out".into(), false))
        }
        _ if cause.raw_os_error() == Some(nix::libc::ELOOP) => None,
        ErrorKind::IsADirectory => Some(("it is a repository of its own".into(), false)),
        ErrorKind::Unsupported => Some(("it is a pipe or a device".into(), false)),
        _ => Some((cause.to_string(), true)),
    }
}
