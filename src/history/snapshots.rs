//! Creates, deletes and prunes snapshots.

use std::collections::BTreeSet;
use std::time::Duration;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use crate::diagnostic::HistoryNote;
use crate::display::variant_name;
use crate::error::{Error, Kind, Result};
use crate::fs::TreePath;
use crate::project::{Progress, Project, Selection, WriteSession, changed_names};
use crate::secret::find_tokens;
use crate::service::launched_variables;
use crate::store::{
    AuditEntry, AuditItem, BeforeAndAfter, Manifest, Operation, Retention, SnapshotKind,
    SnapshotStore, SnapshotUpdate, State,
};

#[derive(Debug, Serialize, JsonSchema)]
pub struct SnapshotInfo {
    pub id: String,
    pub name: Option<String>,
    #[schemars(with = "String")]
    pub timestamp: Timestamp,
    pub kind: SnapshotKind,
    pub operation: Operation,
    pub files: Vec<TreePath>,
    pub this_worktree: bool,
    /// What the change altered that the snapshot was taken before or after.
    pub changes: Vec<AuditItem>,
}

impl SnapshotInfo {
    /// Describes a snapshot for display. Only the files that `selection` covers are listed.
    /// `describe_snapshots` also fills in `changes`.
    pub(super) fn new(project: &Project, selection: &Selection, manifest: &Manifest) -> Self {
        let Manifest { id, name, timestamp, kind, operation, files, worktree, .. } =
            manifest.clone();
        let mut files = manifest.service_files.clone().unwrap_or_else(|| files.to_vec());
        files.retain(|file| selection.covers(file));
        let this_worktree = worktree == project.store.worktree_id();
        Self { id, name, timestamp, kind, operation, files, this_worktree, changes: Vec::new() }
    }

    /// Names the keys in `changes`. A file that changed in another way is named by its path.
    pub fn changed_names(&self) -> String {
        changed_names(&self.changes)
    }

    /// Returns the name of a manual snapshot, or a text such as "before set" for an automatic one.
    pub fn label(&self) -> String {
        match self.kind {
            SnapshotKind::Manual => self.name.clone().unwrap_or_else(|| "manual".into()),
            kind => format!("{} {}", variant_name(&kind), self.operation.label()),
        }
    }
}

/// The ids of the snapshots that were removed, or that a dry run would remove.
#[derive(Debug, Serialize)]
pub struct RemovedSnapshots {
    pub removed: Vec<String>,
    pub dry_run: bool,
}

/// Creates a manual snapshot of all config files, and backs up each file.
pub fn create_snapshot(
    project: &Project,
    selection: &Selection,
    name: Option<&str>,
    progress: &mut dyn Progress,
) -> Result<SnapshotInfo> {
    if let Some(name) = name {
        check_name(name)?;
    }
    let session = project.begin_write(progress)?;
    let state = project.load_all_files(selection, &[])?;
    for error in state.unreadable.values() {
        project.notes.note(HistoryNote::SnapshotSkipsFile { cause: error.message.clone() });
    }
    if state.files.is_empty() {
        project.notes.note(HistoryNote::SnapshotIsEmpty);
    }
    back_up_files(&session, &state)?;
    project.store.remember_secrets(&project.secrets(selection, &[&state]))?;
    let manifest = write_snapshot(&session, selection, &state, name)?;

    let snapshot = Some(manifest.id.clone());
    project.store.append_audit_entry(&AuditEntry {
        snapshot,
        ..project.new_audit_entry(Operation::SnapshotCreate)?
    })?;
    Ok(SnapshotInfo::new(project, selection, &manifest))
}

fn check_name(name: &str) -> Result<()> {
    let is_valid = (1..=200).contains(&name.len())
        && !name.contains(char::is_control)
        && find_tokens(name.as_bytes()).is_empty();
    if is_valid {
        return Ok(());
    }
    let message =
        "a snapshot's name must be one line of 1 to 200 bytes, and must contain no secret";
    Err(Error::new(Kind::Usage, message))
}

/// A snapshot is lost together with the clone or the user's identity. The backups survive both.
fn back_up_files(session: &WriteSession, state: &State) -> Result<()> {
    let store = session.store()?;
    let mut versions = Vec::new();
    for (path, file) in &state.files {
        versions.push((path, BeforeAndAfter { before: None, after: Some(&file.content) }));
    }
    store.back_up_all(&versions)?;
    state.files.keys().try_for_each(|path| store.prune_backups(path))
}

fn write_snapshot(
    session: &WriteSession,
    selection: &Selection,
    state: &State,
    name: Option<&str>,
) -> Result<Manifest> {
    let project = session.project;
    session.store()?.update_snapshots(|snapshots| {
        if name.is_some() && snapshots.in_this_worktree().any(|older| older.name.as_deref() == name)
        {
            project.notes.note(HistoryNote::SnapshotNameReused);
        }
        let mut update = SnapshotUpdate::default();
        let archive = snapshots.build_archive(state, launched_variables(project)?)?;
        let unnamed = snapshots.new_manifest(
            &archive,
            SnapshotKind::Manual,
            Operation::SnapshotCreate,
            &update,
        )?;
        // The snapshot holds all files, but remembers which of them belong to the selected service.
        let mut service_files = None;
        if selection.service.is_some() {
            let files = unnamed.files.iter().filter(|file| selection.covers(file));
            service_files = Some(files.cloned().collect());
        }
        let manifest = Manifest { name: name.map(Into::into), service_files, ..unnamed };
        update.put.push((manifest.clone(), archive));
        Ok((update, manifest))
    })
}

/// Deletes the given snapshots. If one of them does not exist, none is deleted.
pub fn delete_snapshots(
    project: &Project,
    ids_or_names: &[String],
    dry_run: bool,
    progress: &mut dyn Progress,
) -> Result<RemovedSnapshots> {
    remove_snapshots(project, Operation::SnapshotDelete, dry_run, progress, |snapshots| {
        ids_or_names.iter().map(|query| Ok(snapshots.find(query)?.id)).collect()
    })
}

/// Removes the automatic snapshots that have expired. `ttl` and `keep_newest` override the limits
/// that the project normally uses.
pub fn prune_snapshots(
    project: &Project,
    ttl: Option<Duration>,
    keep_newest: Option<usize>,
    dry_run: bool,
    progress: &mut dyn Progress,
) -> Result<RemovedSnapshots> {
    let configured = Retention::new(project.config.snapshot_ttl);
    let retention = Retention {
        ttl: ttl.unwrap_or(configured.ttl),
        keep_newest: keep_newest.unwrap_or(configured.keep_newest),
    };
    remove_snapshots(project, Operation::SnapshotPrune, dry_run, progress, |snapshots| {
        Ok(retention.expired(&snapshots.manifests.iter().collect::<Vec<_>>(), Timestamp::now()))
    })
}

/// Removes the snapshots whose ids `choose` returns, and audits that as `operation`.
fn remove_snapshots(
    project: &Project,
    operation: Operation,
    dry_run: bool,
    progress: &mut dyn Progress,
    choose: impl Fn(&SnapshotStore) -> Result<BTreeSet<String>>,
) -> Result<RemovedSnapshots> {
    let session = project.begin_write_or_dry_run(dry_run, progress)?;
    let removed = if dry_run {
        choose(&project.store.snapshots()?)?
    } else {
        session.store()?.update_snapshots(|snapshots| {
            let remove = choose(snapshots)?;
            Ok((SnapshotUpdate { remove: remove.clone(), ..SnapshotUpdate::default() }, remove))
        })?
    };
    if !dry_run && !removed.is_empty() {
        // An audit entry has room for the id of only one snapshot.
        let snapshot = if removed.len() == 1 { removed.first().cloned() } else { None };
        project
            .store
            .append_audit_entry(&AuditEntry { snapshot, ..project.new_audit_entry(operation)? })?;
    }
    Ok(RemovedSnapshots { removed: removed.into_iter().collect(), dry_run })
}
