//! What can be brought back: the snapshots and the backups.

use schemars::JsonSchema;
use serde::Serialize;

use super::Variable;
use crate::change::SnapshotInfo;
use crate::error::{Error, Kind, Result};
use crate::fs::TreePath;
use crate::layers::{Definition, Source};
use crate::notes::counted;
use crate::store::Backup;
use crate::workspace::Workspace;

#[derive(Debug, Serialize, JsonSchema)]
pub struct Snapshots {
    pub snapshots: Vec<SnapshotInfo>,
}

#[derive(Debug, Serialize)]
pub struct SnapshotContents {
    #[serde(flatten)]
    pub snapshot: SnapshotInfo,
    pub environment: String,
    /// As each file spells them, without expanding references.
    pub variables: Vec<Variable>,
    /// The services that were running.
    pub services: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct Backups {
    pub backups: Vec<Backup>,
}

/// This work tree's, or `all`, newest first.
pub fn snapshots(workspace: &Workspace, all: bool) -> Result<Snapshots> {
    let shelf = workspace.store.shelf()?;
    let mut snapshots: Vec<_> =
        shelf.manifests.iter().rev().map(|m| SnapshotInfo::new(workspace, m)).collect();
    snapshots.retain(|snapshot| all || snapshot.this_worktree);
    let others = shelf.manifests.len() - snapshots.len();
    snapshots.retain(|snapshot| workspace.service.is_none() || !snapshot.files.is_empty());
    if others > 0 {
        workspace.notes.hint(format!(
            "`--all` also shows {} of other work trees",
            counted(others, "snapshot")
        ));
    }
    Ok(Snapshots { snapshots })
}

/// The `wanted` snapshot, or this work tree's newest.
pub fn show_snapshot(workspace: &Workspace, wanted: Option<&str>) -> Result<SnapshotContents> {
    let mut shelf = workspace.store.shelf()?;
    let none = || Error::new(Kind::UnknownSnapshot, "this work tree has no snapshot");
    let manifest = wanted.map_or_else(
        || shelf.own().next().cloned().ok_or_else(none),
        |wanted| shelf.find(wanted),
    )?;
    let archive = shelf.load(&manifest)?;
    let state = &archive.state;
    let mut definitions = Vec::new();
    for document in state.documents().filter(|document| workspace.covers(&document.path)) {
        definitions
            .extend(document.entries.iter().map(|entry| Definition::written(&document, entry)));
    }
    let overrides = state.overrides.iter();
    definitions.extend(
        overrides.map(|(key, value)| Definition::plain(key, Source::Temporary, value.clone())),
    );
    let redactor = workspace.redactor_of(state)?;
    Ok(SnapshotContents {
        snapshot: SnapshotInfo::new(workspace, &manifest),
        environment: workspace.environment(None, state),
        variables: Variable::show(workspace, redactor, &definitions)?,
        services: archive.services.keys().cloned().collect(),
    })
}

/// This work tree's, or `all`, newest first.
pub fn backups(workspace: &Workspace, file: Option<&TreePath>, all: bool) -> Result<Backups> {
    let mut backups = workspace.store.backups()?;
    if all {
        backups.extend(workspace.store.other_backups()?);
        backups.sort_by(|a, b| b.id.cmp(&a.id));
    }
    backups.retain(|backup| file.is_none_or(|file| backup.file == *file));
    Ok(Backups { backups })
}
