//! Examines the pulls that have no report yet, and keeps the reports of the last days.

use std::collections::BTreeSet;

use jiff::{SignedDuration, Timestamp};

use super::changes::pulled_file;
use super::reversals::{Origins, find_reversals};
use super::versions::Versions;
use crate::error::Result;
use crate::format::FileFormat;
use crate::fs::TreePath;
use crate::git::Pull;
use crate::project::Project;
use crate::store::{FileVersion, PullReport, PullReports, Reversal, ReversalKind};

/// How long a report is kept. That covers a weekend, and a few days away.
const REPORT_LIFETIME: SignedDuration = SignedDuration::from_hours(7 * 24);

pub struct Reports {
    /// The reports that an earlier command has shown, oldest first.
    pub earlier: Vec<PullReport>,
    pub new: Vec<PullReport>,
}

/// Brings the stored reports up to date. In the last hook of a pull, git has not yet removed its
/// own state. A work tree without a history stores nothing, and gets a report of its last pull.
pub fn update_reports(versions: &mut Versions, is_last_hook: bool) -> Result<Reports> {
    let project = versions.project;
    let is_rebasing = !is_last_hook && project.repo().is_rebasing();
    let is_merging = !is_last_hook && project.repo().has_stopped_merge();
    let store = &project.store;
    let oldest = Timestamp::now() - REPORT_LIFETIME;
    let stored = if store.has_history() { store.pull_reports()? } else { None };
    let PullReports { reflog_position, examined, pulls: mut earlier } = stored.unwrap_or_default();
    earlier.retain(|report| report.noticed > oldest);

    let reflog = project.repo().reflog()?;
    let Some(mut pulls) = reflog.pulls_since(&reflog_position, is_rebasing) else {
        return Ok(Reports { earlier, new: Vec::new() });
    };
    if !reflog.has_position(&reflog_position) {
        pulls.retain(|pull| pull.time > oldest.max(examined));
    }
    if !store.has_history() {
        pulls = Vec::from_iter(pulls.pop());
    }
    let has_pulls = !pulls.is_empty();
    let own = reflog.own_commits();
    let mut new = Vec::new();
    for pull in join_consecutive(pulls) {
        let Some(mut report) = examine(versions, &pull, &own)? else { continue };
        report.reversals.retain(|it| !repairs_any(versions, it, &pull, earlier.iter().chain(&new)));
        new.push(report);
    }
    if store.has_history() && store.may_record() {
        // The user must get the report even if it cannot be stored.
        if has_pulls {
            let pulls = earlier.iter().chain(&new).cloned().collect();
            _ = store.write_pull_reports(&PullReports {
                reflog_position: reflog.position(),
                examined: Timestamp::now(),
                pulls,
            });
        }
        if store.has_unreported_pull() && !is_merging {
            _ = store.clear_unreported_pull();
        }
    }
    Ok(Reports { earlier, new })
}

/// Makes one pull of several that follow each other directly.
fn join_consecutive(pulls: Vec<Pull>) -> Vec<Pull> {
    let mut joined: Vec<Pull> = Vec::new();
    for pull in pulls {
        match joined.last_mut() {
            Some(last)
                if last.to == pull.from && !last.is_plain_rebase && !pull.is_plain_rebase =>
            {
                *last = Pull { from: last.from.clone(), ..pull };
            }
            _ => joined.push(pull),
        }
    }
    joined
}

/// Returns `None` if the pull did nothing to the shared config.
fn examine(
    versions: &mut Versions,
    pull: &Pull,
    own: &BTreeSet<&str>,
) -> Result<Option<PullReport>> {
    let project = versions.project;
    let repo = project.repo();
    let known = known_files(project)?;
    let mut changed = repo.paths_changed_between(&pull.from, &pull.to)?;
    changed.retain(|path| {
        (project.is_config_file(path) || known.contains(path))
            && project.store.link_target(path).is_none()
            && !versions.belongs_to_other_program([&pull.from, &pull.to], path)
    });
    let is_encrypted = |path: &&TreePath| FileFormat::of(path).has_envelope();
    // A file has its old bytes if one commit changed a value, and another one put it back.
    let mut encrypted: Vec<_> =
        known.iter().filter(is_encrypted).filter(|path| !changed.contains(path)).collect();
    if !encrypted.is_empty() && !repo.has_pulled_commit_for(pull, &encrypted)? {
        encrypted.clear();
    }
    encrypted.extend(changed.iter().filter(is_encrypted));
    if changed.is_empty() && encrypted.is_empty() {
        return Ok(None);
    }
    if pull.is_plain_rebase && repo.commits_not_in(&pull.from, [pull.base.as_str()])?.is_empty() {
        // The user has only edited their own commits.
        return Ok(None);
    }

    let mut report = PullReport {
        noticed: Timestamp::now(),
        from: pull.from.clone(),
        to: pull.to.clone(),
        base: pull.base.clone(),
        files: changed
            .iter()
            .filter_map(|path| pulled_file(versions, [&pull.from, &pull.to], path))
            .collect(),
        reversals: Vec::new(),
        partly_checked: Vec::new(),
    };
    if !encrypted.is_empty() {
        let pulled = repo.commits_not_in(&pull.from, [pull.to.as_str()])?;
        let origins = Origins { pull, pulled, own };
        for path in &encrypted {
            let (reversals, is_complete) =
                find_reversals(versions, &origins, path).unwrap_or((Vec::new(), false));
            report.reversals.extend(reversals);
            if !is_complete {
                report.partly_checked.push((*path).clone());
            }
        }
        report.reversals.retain(|reversal| !is_rename(versions, pull, reversal, &encrypted));
    }
    let is_empty =
        report.files.is_empty() && report.reversals.is_empty() && report.partly_checked.is_empty();
    Ok((!is_empty).then_some(report))
}

/// The config files that are recorded, or in a work tree without a history, that exist.
fn known_files(project: &Project) -> Result<BTreeSet<TreePath>> {
    Ok(match project.store.recorded_files()? {
        Some(recorded) => recorded.files.keys().cloned().collect(),
        None => {
            let files = project.repo().env_files()?.into_iter();
            files.filter(|path| project.is_config_file(path)).collect()
        }
    })
}

fn data_key_id(version: &FileVersion) -> Option<&str> {
    version.encrypted.as_ref().map(|file| file.key_id())
}

/// Whether `reversal` is the deletion of a file that is now one of the `others`, with all its values.
fn is_rename(
    versions: &mut Versions,
    pull: &Pull,
    reversal: &Reversal,
    others: &[&TreePath],
) -> bool {
    let (ReversalKind::FileDeleted, Some(commit)) = (reversal.kind, &reversal.restore_from) else {
        return false;
    };
    let Ok(old) = versions.in_commit(commit, &reversal.file) else { return false };
    others.iter().filter_map(|path| versions.in_commit(&pull.to, path).ok()).any(|new| {
        data_key_id(&new) == data_key_id(&old) && old.keys_that_may_differ(&new).is_empty()
    })
}

/// Whether `reversal` is what one of the `reports` has asked for. A teammate who brings the newer
/// value back also returns to an earlier ciphertext.
fn repairs_any<'a>(
    versions: &mut Versions,
    reversal: &Reversal,
    pull: &Pull,
    reports: impl Iterator<Item = &'a PullReport>,
) -> bool {
    let is_same_line =
        |other: &&Reversal| other.file == reversal.file && other.name == reversal.name;
    let reported = reports.flat_map(|report| &report.reversals).filter(is_same_line).last();
    let Some(reported) = reported else { return false };
    let Some(commit) = &reported.restore_from else {
        return reversal.kind == ReversalKind::ValueDeleted;
    };
    match [commit, &pull.to].map(|commit| versions.in_commit(commit, &reversal.file)) {
        [Ok(wanted), Ok(now)] => has_same_line(reversal, &wanted, &now) == Some(true),
        _ => false,
    }
}

/// Whether two versions agree in the line that `reversal` is about. `None` if that is not known.
pub fn has_same_line(reversal: &Reversal, a: &FileVersion, b: &FileVersion) -> Option<bool> {
    let has_same_key = data_key_id(a) == data_key_id(b);
    match (reversal.kind, &reversal.name) {
        (ReversalKind::ReaderDeleted, Some(name)) => {
            let has_reader = |version: &FileVersion| {
                version.encrypted.iter().any(|file| file.reader_names().contains(&name.as_str()))
            };
            Some(has_same_key && has_reader(a) == has_reader(b))
        }
        (_, Some(name)) => a.value(name).equals(&b.value(name)),
        (_, None) => Some(has_same_key),
    }
}
