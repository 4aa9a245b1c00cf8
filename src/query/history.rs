//! Lists the snapshots and the backups, and shows the contents of a snapshot.

use schemars::JsonSchema;
use serde::Serialize;

use super::variable::Variable;
use crate::diagnostic::QueryHint;
use crate::error::{Error, Kind, Result};
use crate::fs::TreePath;
use crate::history::{SnapshotInfo, describe_snapshots};
use crate::project::{Project, Selection};
use crate::resolve::{Definition, Source};
use crate::store::Backup;

#[derive(Debug, Serialize, JsonSchema)]
pub struct Snapshots {
    pub snapshots: Vec<SnapshotInfo>,
}

#[derive(Debug, Serialize)]
pub struct SnapshotContents {
    #[serde(flatten)]
    pub snapshot: SnapshotInfo,
    pub environment: String,
    /// The values as they are written in each file. References are not expanded.
    pub variables: Vec<Variable>,
    /// The services that were running when the snapshot was taken.
    pub services: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct Backups {
    pub backups: Vec<Backup>,
}

/// Lists this work tree's snapshots, newest first. `all` includes the other work trees.
pub fn snapshots(project: &Project, selection: &Selection, all: bool) -> Result<Snapshots> {
    project.record_changed_files(selection)?;
    let catalog = project.store.snapshots()?;
    let mut manifests: Vec<_> = catalog.manifests.iter().rev().collect();
    manifests.retain(|manifest| all || manifest.worktree == project.store.worktree_id());
    let mut snapshots = describe_snapshots(project, selection, &manifests)?;
    let omitted = catalog.manifests.len() - snapshots.len();
    if selection.service.is_some() {
        snapshots.retain(|snapshot| !snapshot.files.is_empty());
    }
    if omitted > 0 {
        project.notes.hint(QueryHint::ListOtherWorktreeSnapshots { count: omitted });
    }
    Ok(Snapshots { snapshots })
}

/// Returns the contents of the `wanted` snapshot, or else of this work tree's newest snapshot.
pub fn show_snapshot(
    project: &Project,
    selection: &Selection,
    wanted: Option<&str>,
) -> Result<SnapshotContents> {
    project.record_changed_files(selection)?;
    let mut catalog = project.store.snapshots()?;
    let manifest = match wanted {
        Some(wanted) => catalog.find(wanted)?,
        None => {
            let newest = catalog.in_this_worktree().next().cloned();
            newest.ok_or_else(|| {
                Error::new(Kind::UnknownSnapshot, "this work tree has no snapshot")
            })?
        }
    };
    let archive = catalog.load(&manifest)?;
    let state = &archive.state;
    let mut definitions = Vec::new();
    let files = state.files.keys().filter(|file| selection.covers(file));
    for document in files.filter_map(|file| state.document(file).ok()) {
        if document.decryption_error.is_some() && !document.is_encrypted_by_other_tool() {
            continue;
        }
        definitions
            .extend(document.entries.iter().map(|entry| Definition::from_entry(&document, entry)));
    }
    for (key, value) in state.overrides.iter() {
        definitions.push(Definition::new(key, Source::Temporary, value.clone()));
    }
    let redactor = project.redactor_for_state(selection, state)?;
    Ok(SnapshotContents {
        snapshot: describe_snapshots(project, selection, &[&manifest])?.remove(0),
        environment: project.environment(None, state),
        variables: Variable::from_definitions(project, redactor, &definitions)?,
        services: archive.services.keys().cloned().collect(),
    })
}

/// Lists this work tree's backups, newest first. `all` includes the other work trees.
pub fn backups(project: &Project, file: Option<&TreePath>, all: bool) -> Result<Backups> {
    project.record_changed_files(&Selection::root())?;
    let mut backups = project.store.backups()?;
    if all {
        backups.extend(project.store.other_worktree_backups()?);
        backups.sort_by(|a, b| b.id.cmp(&a.id));
    }
    backups.retain(|backup| file.is_none_or(|file| backup.file == *file));
    Ok(Backups { backups })
}
