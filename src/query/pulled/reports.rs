//! Examines the pulls that have no report yet, and keeps the reports of the last days.

use std::collections::BTreeSet;

use jiff::{SignedDuration, Timestamp};

use super::changes::changed_by_others;
use super::removed_readers::{remaining_access, removed_readers};
use super::reversals::{Origins, find_reversals};
use super::versions::Versions;
use crate::error::Result;
use crate::format::FileFormat;
use crate::fs::TreePath;
use crate::git::{Pull, PullKind};
use crate::project::{Project, Selection};
use crate::secret::Redactor;
use crate::store::{FileVersion, PullReport, PullReports, Reversal, ReversalKind};
use crate::value::Value;

/// How long a report is kept. That covers a weekend, and a few days away.
const REPORT_LIFETIME: SignedDuration = SignedDuration::from_hours(7 * 24);

pub struct Reports {
    /// The reports that an earlier command has shown, oldest first.
    pub earlier: Vec<PullReport>,
    pub new: Vec<PullReport>,
    /// Older reports, which are kept because a reader whom they removed has another file.
    pub expired: Vec<PullReport>,
}

/// Brings the stored reports up to date. In the last hook of a pull, git has not yet removed its
/// own state.
pub fn update_reports(versions: &mut Versions, is_last_hook: bool) -> Result<Reports> {
    let project = versions.project;
    let is_rebasing = !is_last_hook && project.repo().is_rebasing();
    let is_merging = !is_last_hook && project.repo().has_stopped_merge();
    let store = &project.store;
    let oldest = Timestamp::now() - REPORT_LIFETIME;
    let is_kept = store.keeps_pull_reports();
    let stored = if is_kept { store.pull_reports()? } else { None };
    let stamp = project.repo().reflog_stamp();
    let has_moved = stored.as_ref().is_none_or(|stored| stored.reflog_stamp != stamp);
    let PullReports { reflog_position, examined, pulls, .. } = stored.unwrap_or_default();
    let (earlier, mut expired): (Vec<_>, _) = pulls.into_iter().partition(|it| it.noticed > oldest);
    expired.retain(|report| {
        !remaining_access(versions, &report.removed_readers, true).is_ok_and(|it| it.is_empty())
    });
    let mut reports = Reports { earlier, new: Vec::new(), expired };
    if !has_moved && !store.has_unreported_pull() {
        return Ok(reports);
    }

    let reflog = project.repo().reflog()?;
    let Some(mut pulls) = reflog.pulls_since(&reflog_position, is_rebasing) else {
        return Ok(reports);
    };
    if !reflog.has_position(&reflog_position) {
        pulls.retain(|pull| pull.time > oldest.max(examined));
    }
    reports.new = examine_all(versions, pulls)?;
    if is_kept && store.may_record() {
        let all = [&reports.expired, &reports.earlier, &reports.new];
        // The user must get the report even if it cannot be stored.
        _ = store.write_pull_reports(&PullReports {
            reflog_position: reflog.position(),
            examined: Timestamp::now(),
            reflog_stamp: stamp,
            pulls: all.into_iter().flatten().cloned().collect(),
        });
        if store.has_unreported_pull() && !is_merging {
            _ = store.clear_unreported_pull();
        }
    }
    Ok(reports)
}

/// Pulls that follow each other directly get one report.
pub fn examine_all(versions: &mut Versions, pulls: Vec<Pull>) -> Result<Vec<PullReport>> {
    if pulls.is_empty() {
        return Ok(Vec::new());
    }
    let repo = versions.project.repo();
    let own = repo.own_commits()?;
    let mut joined: Vec<Pull> = Vec::new();
    for pull in pulls.into_iter().filter_map(|pull| repo.without_known_commits(pull, &own)) {
        let separate = match joined.last_mut() {
            Some(last) => last.join(pull),
            None => Some(pull),
        };
        joined.extend(separate);
    }
    joined.iter().filter_map(|pull| examine(versions, pull, &own).transpose()).collect()
}

/// Returns `None` if the pull did nothing to the shared config.
fn examine(
    versions: &mut Versions,
    pull: &Pull,
    own: &BTreeSet<String>,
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
    if pull.kind == PullKind::PlainRebase
        && repo.commits_not_in(&pull.from, [pull.base.as_str()])?.is_empty()
    {
        // The user has only edited their own commits.
        return Ok(None);
    }

    let mut log = Vec::new();
    if !changed.is_empty() {
        let range = [pull.to.clone(), format!("^{}", pull.from)];
        (log, _) = repo.file_log(&range, &Vec::from_iter(&changed), None)?;
    }
    let files: Vec<_> = changed
        .iter()
        .filter_map(|path| changed_by_others(versions, pull, path, &log, own))
        .collect();
    let mut report = PullReport {
        noticed: Timestamp::now(),
        arrived: pull.time,
        from: pull.from.clone(),
        to: pull.to.clone(),
        base: pull.base.clone(),
        removed_readers: files
            .iter()
            .flat_map(|it| removed_readers(versions, pull, it, &log))
            .collect(),
        files,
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
        redact_authors(project, &mut report.reversals);
    }
    let is_empty =
        report.files.is_empty() && report.reversals.is_empty() && report.partly_checked.is_empty();
    Ok((!is_empty).then_some(report))
}

/// An author's name is any text, so it can hold a secret.
fn redact_authors(project: &Project, reversals: &mut [Reversal]) {
    if reversals.is_empty() {
        return;
    }
    let selection = Selection::root();
    let redactor = project
        .read_without_trusting(&selection)
        .and_then(|state| project.redactor_for_state(&selection, &state))
        .unwrap_or_else(|_| Redactor::by_shape());
    for Reversal { commit, replaced_by, .. } in reversals {
        for label in replaced_by.iter_mut().chain([commit]) {
            label.author = redactor.text(&Value::new(&label.author)).as_str().to_owned();
        }
    }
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
