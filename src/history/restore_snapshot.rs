//! `snapshot restore`: restores whole files, byte for byte, from a snapshot or as they were at an
//! earlier time.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::past_state::{IfTooOld, state_at};
use super::restore_plan::RestorePlanner;
use crate::diagnostic::HistoryHint;
use crate::display::local_time;
use crate::error::{Error, Kind, Result};
use crate::fs::TreePath;
use crate::project::{Project, Selection};
use crate::store::{Manifest, Operation, SnapshotKind, SnapshotUpdate};
use crate::transaction::{Observer, Options, Outcome};

/// Restores the `wanted` snapshot, or the snapshot that the user most likely means. With a `file`,
/// restores only that file.
pub fn restore_snapshot(
    project: &Project,
    selection: &Selection,
    wanted: Option<&str>,
    file: Option<&TreePath>,
    options: &Options,
    observer: &mut dyn Observer,
) -> Result<Outcome> {
    let session = project.begin_write_or_dry_run(options.dry_run, observer)?;
    let mut planner = RestorePlanner::new(project, selection, file)?;
    planner.is_named = wanted.is_some();
    let manifest = match wanted {
        Some(wanted) => planner.snapshots.find(wanted)?,
        // A snapshot of one service is limited to that service only if the user names it.
        None => Manifest { service_files: None, ..planner.default_snapshot()? },
    };
    let archive = planner.snapshots.load(&manifest)?;
    if let Some(file) = file.filter(|file| archive.state.content(file).is_none()) {
        return Err(file_not_in_snapshot(&manifest, file));
    }
    let plan = planner.into_plan(&manifest, &archive)?;
    let outcome = session.execute(selection, &plan, options, observer)?;
    Ok(Outcome { restored: Some(manifest.id), ..outcome })
}

/// Restores the config as it was at `time`, like a snapshot that was taken then. With a `file`,
/// restores only that file.
pub fn restore_time(
    project: &Project,
    selection: &Selection,
    time: Timestamp,
    file: Option<&TreePath>,
    options: &Options,
    observer: &mut dyn Observer,
) -> Result<Outcome> {
    let session = project.begin_write_or_dry_run(options.dry_run, observer)?;
    let mut planner = RestorePlanner::new(project, selection, file)?;
    let past = state_at(project, &planner.current, time, IfTooOld::Fail)?;
    let description = format!("the config of {}", local_time(time));
    if let Some(file) = file.filter(|file| past.state.content(file).is_none()) {
        let message = format!("{description} does not have {file}");
        return Err(Error::new(Kind::UnknownSnapshot, message));
    }
    let mut archive = planner.snapshots.build_archive(&past.state, BTreeMap::new())?;
    archive.links.extend(past.deleted_links);
    archive.links.retain(|path, _| !past.relinked.contains(path));
    planner.checked_out = past.checked_out;
    planner.created = planner
        .current
        .files
        .keys()
        .filter(|path| past.state.content(path).is_none())
        .cloned()
        .collect();
    let (kind, no_others) = (SnapshotKind::Before, SnapshotUpdate::default());
    let manifest =
        planner.snapshots.new_manifest(&archive, kind, Operation::Restore, &no_others)?;
    let plan = planner.into_plan(&manifest, &archive)?;
    let outcome = session.execute(selection, &plan, options, observer)?;
    Ok(Outcome { restored: Some(description), ..outcome })
}

fn file_not_in_snapshot(manifest: &Manifest, file: &TreePath) -> Error {
    let files = manifest.files.iter().map(TreePath::to_string).collect();
    Error::new(Kind::UnknownSnapshot, format!("snapshot {} does not hold {file}", manifest.id))
        .hint(HistoryHint::FilesInSnapshot { files })
        .suggest(file.as_str(), manifest.files.iter().map(TreePath::as_str))
}
