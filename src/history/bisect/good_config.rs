//! Chooses the good config, if the user has not named one.

use std::collections::BTreeSet;

use jiff::Timestamp;

use super::outcome::GoodOrigin;
use super::request::BisectRequest;
use crate::diagnostic::HistoryHint;
use crate::error::{Error, Kind, Result};
use crate::fs::TreePath;
use crate::history::earlier_config::{Earlier, EarlierConfig, just_before};
use crate::history::past_state::IfTooOld;
use crate::project::Project;
use crate::service::TrialService;
use crate::store::{AuditEntry, Operation, State, Status};

pub struct ChosenConfig {
    pub config: EarlierConfig,
    pub origin: GoodOrigin,
}

pub fn choose(
    project: &Project,
    current: &mut State,
    request: &BisectRequest,
    services: &[TrialService],
) -> Result<ChosenConfig> {
    let load = |current: &mut State, earlier: &Earlier, origin| -> Result<_> {
        let config = EarlierConfig::load(project, current, earlier, IfTooOld::UseOldest)?;
        Ok(ChosenConfig { config, origin })
    };
    if let Some(named) = &request.good {
        return load(current, named, GoodOrigin::Named);
    }
    let entries = project.store.audit_entries_after(|_| false)?;
    let has_command = !request.command.is_empty();
    let mut names: BTreeSet<_> = services.iter().map(TrialService::name).collect();
    if has_command {
        names.extend(project.config.services.keys().map(String::as_str));
    }
    if let Some(time) = last_ready_time(&entries, &names) {
        let chosen = load(current, &Earlier::Time(time), GoodOrigin::ServicesReady)?;
        // A command can fail although the services are ready with the current config.
        if !has_command || !chosen.config.state.same_as(current) {
            return Ok(chosen);
        }
    }
    let guessed = project.guessed_files(current, &current.undeclared)?;
    let message = if !has_command {
        "the log has no moment at which the services were ready"
    } else if let Some(oldest) = latest_changes(&entries, &guessed).last() {
        let origin = if oldest.operation.is_recording() {
            GoodOrigin::BeforeEdits
        } else {
            GoodOrigin::BeforeLastChange
        };
        return load(current, &Earlier::Time(just_before(oldest.earliest_time())), origin);
    } else if entries.iter().any(AuditEntry::changed_config) {
        "only undeclared files have changed, and a bisect does not write them"
    } else {
        "the log has no change to the config"
    };
    Err(Error::new(Kind::Usage, message).hint(HistoryHint::NameGoodConfig))
}

/// The oldest of the moments at which each service was last ready. `entries` are newest first.
fn last_ready_time(entries: &[AuditEntry], services: &BTreeSet<&str>) -> Option<Timestamp> {
    let last_ready = |name: &&str| {
        let has_service = |entry: &AuditEntry| entry.services.iter().any(|other| other == name);
        entries.iter().position(|entry| made_services_ready(entry) && has_service(entry))
    };
    services.iter().filter_map(last_ready).filter_map(|index| launch_time(entries, index)).min()
}

/// A moment at which the files had the values that `entries[index]` started its services with.
fn launch_time(entries: &[AuditEntry], index: usize) -> Option<Timestamp> {
    let start = &entries[index];
    // An edit that was made while a service was starting has an earlier time than that start. A
    // watch logs it before the start, and any other command after the start.
    let planned = entries.iter().position(|entry| Some(&entry.id) == start.planned_after.as_ref());
    let later = &entries[..planned.unwrap_or(index)];
    let later_changes = later.iter().filter(|entry| entry.changed_config());
    later_changes.map(|entry| just_before(entry.earliest_time())).chain([start.timestamp]).min()
}

fn made_services_ready(entry: &AuditEntry) -> bool {
    match entry.operation {
        Operation::ServiceStart | Operation::ServiceRestart => entry.status == Status::Done,
        _ => entry.status == Status::Applied,
    }
}

/// The last applied change, or else the manual edits and git's changes since that change or since a
/// named snapshot. Both `entries` and the result are newest first. Edits of only the `guessed` files
/// do not count.
fn latest_changes<'a>(
    entries: &'a [AuditEntry],
    guessed: &BTreeSet<TreePath>,
) -> Vec<&'a AuditEntry> {
    let is_guessed_edit = |entry: &AuditEntry| {
        let mut files = entry.changes.iter().map(|change| change.file.as_ref());
        entry.operation.is_recording()
            && files.all(|file| file.is_some_and(|it| guessed.contains(it)))
    };
    let mut latest = Vec::new();
    for entry in entries.iter().filter(|entry| !is_guessed_edit(entry)) {
        let is_applied = entry.changed_config() && !entry.operation.is_recording();
        if !latest.is_empty() && (is_applied || entry.operation == Operation::SnapshotCreate) {
            break;
        }
        if is_applied {
            return vec![entry];
        }
        if entry.changed_config() {
            latest.push(entry);
        }
    }
    latest
}
