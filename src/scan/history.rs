//! `scan --history`: each blob once, and each secret with the first commit that has it.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::Scan;
use super::blobs::{Job, scan_blobs};
use super::introduced::Changeset;
use super::kind::FileKind;
use super::own::OwnSecrets;
use super::scanner::{Scanner, Seen};
use super::tree::allowed_path;
use crate::error::Result;
use crate::git::FileChange;
use crate::threads::joined;
use crate::workspace::{Progress, Workspace};

/// The commits of `revisions`, as `git log` takes them, or with none, of every branch and tag.
pub fn history(
    workspace: &Workspace,
    revisions: &[String],
    progress: &mut dyn Progress,
) -> Result<Scan> {
    let everything = ["--exclude=refs/env/*", "--all"];
    let named = ["--end-of-options"].into_iter().chain(revisions.iter().map(String::as_str));
    scan_commits(
        workspace,
        &if revisions.is_empty() { everything.into() } else { named.collect::<Vec<_>>() },
        false,
        progress,
    )
}

/// What a push would send that no remote has, given the lines that git hands a pre-push hook.
pub fn outgoing(workspace: &Workspace, updates: &str, progress: &mut dyn Progress) -> Result<Scan> {
    let is_id =
        |id: &&str| id.bytes().all(|b| b.is_ascii_hexdigit()) && id.bytes().any(|b| b != b'0');
    let (mut new, mut known, mut objects) = (Vec::new(), Vec::new(), workspace.repo().objects()?);
    // The local name comes first and may hold spaces, as in `HEAD@{1 day ago}`.
    for update in updates.lines().map(|line| line.rsplit(' ').collect::<Vec<_>>()) {
        let [theirs, name, ours, ..] = update[..] else { continue };
        if is_id(&ours) && !name.starts_with("refs/env/") {
            new.push(ours);
        }
        if is_id(&theirs) && objects.find(theirs)?.is_some() {
            known.push(theirs);
        }
    }
    if new.is_empty() {
        return Ok(Scan::default());
    }
    scan_commits(workspace, &[new, vec!["--not", "--remotes"], known].concat(), true, progress)
}

fn scan_commits(
    workspace: &Workspace,
    revisions: &[&str],
    is_hook: bool,
    progress: &mut dyn Progress,
) -> Result<Scan> {
    let repo = workspace.repo();
    let mut objects = repo.objects()?;
    let (commits, env_files) = std::thread::scope(|scope| {
        let env_files = scope.spawn(|| repo.env_files());
        let commits =
            repo.commits(revisions, |done, total| progress.count("reading commits", done, total));
        (commits, joined(env_files))
    });
    let commits = commits?;
    let scanner = Scanner::new(workspace, OwnSecrets::load(workspace, &env_files?, &mut objects)?);

    let mut by_path = BTreeMap::<&str, Vec<Job<(usize, usize)>>>::new();
    for (number, commit) in commits.iter().enumerate() {
        for (index, FileChange { path, blob, .. }) in commit.changes.iter().enumerate() {
            by_path.entry(path).or_default().extend(blob.iter().map(|blob| Job {
                path,
                blob,
                tag: (number, index),
            }));
        }
    }
    let (mut jobs, mut skipped) = (Vec::new(), Vec::new());
    for (path, versions) in by_path {
        match scanner.settings.allows_path(path) {
            true => skipped.push(allowed_path(path)),
            false => jobs.extend(versions.into_iter().zip(std::iter::repeat(FileKind::of(path)))),
        }
    }
    // Each blob is read where it first appears, and again only where it is judged differently.
    jobs.sort_by_key(|(job, _)| job.tag);
    let mut met = HashSet::new();
    let mut jobs: Vec<_> = jobs
        .into_iter()
        .filter(|(job, kind)| met.insert((job.blob, *kind)))
        .map(|(job, _)| job)
        .collect();
    // A file's versions are deltas of one another, newest first, and git caches what it just built.
    jobs.sort_by_key(|job| (job.path, std::cmp::Reverse(job.tag)));
    let counter = &mut |done, total| progress.count("scanning", done, total);
    let found = scan_blobs(repo, &scanner.detector, &jobs, &mut objects, counter)?;

    let (mut seen, mut settled) = (Vec::new(), BTreeSet::new());
    for of_commit in found.chunk_by(|(a, _), (b, _)| a.0 == b.0) {
        let commit = &commits[of_commit[0].0.0];
        let mut changeset = Changeset::new(&scanner.detector, &commit.changes, is_hook);
        for ((_, index), sightings) in of_commit {
            let change = &commit.changes[*index];
            let first_met: BTreeSet<_> = sightings
                .iter()
                .map(|s| &s.secret)
                .filter(|s| settled.insert((&change.path, *s)))
                .collect();
            if !first_met.is_empty() {
                let mut sightings = changeset.sort_out(change, sightings.clone(), &mut objects)?;
                sightings
                    .iter_mut()
                    .for_each(|(sighting, is_new)| *is_new &= first_met.contains(&sighting.secret));
                seen.push(Seen {
                    path: change.path.clone(),
                    commit: Some(commit.id.clone()),
                    sightings,
                });
            }
        }
    }
    let mut scan = scanner.report(seen, jobs.len(), skipped)?;
    scan.findings.reverse();
    Ok(scan)
}
