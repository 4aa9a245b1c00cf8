//! Finds the keys that changed at each snapshot. They come from the log, so nothing is decrypted.

use std::collections::HashMap;

use super::snapshots::SnapshotInfo;
use crate::error::Result;
use crate::project::{Project, Selection};
use crate::store::{AuditItem, Manifest, Operation};

/// Describes each of the `manifests`, with the change that it was taken before or after. A snapshot
/// that the user asked for belongs to no change.
pub fn describe_snapshots(
    project: &Project,
    selection: &Selection,
    manifests: &[&Manifest],
) -> Result<Vec<SnapshotInfo>> {
    // A snapshot from after a change names its log entry. For a snapshot from before a change, the
    // log entry names the snapshot.
    let mut after_by_entry = HashMap::new();
    let mut before_by_id = HashMap::new();
    let mut snapshots = Vec::new();
    for (index, manifest) in manifests.iter().enumerate() {
        snapshots.push(SnapshotInfo::new(project, selection, manifest));
        if let Some(entry_id) = &manifest.change {
            after_by_entry.insert(entry_id.as_str(), index);
        } else if manifest.operation != Operation::SnapshotCreate {
            before_by_id.insert(manifest.id.as_str(), index);
        }
    }
    let is_covered =
        |item: &&AuditItem| item.file.as_ref().is_none_or(|file| selection.covers(file));
    project.store.visit_audit_entries("", |entry| {
        let after = after_by_entry.remove(entry.id.as_str());
        let before = entry.snapshot.as_deref().and_then(|id| {
            // A later change can reuse the snapshot, which keeps the operation of the first change.
            let is_same_operation = manifests[*before_by_id.get(id)?].operation == entry.operation;
            if is_same_operation { before_by_id.remove(id) } else { None }
        });
        for index in [after, before].into_iter().flatten() {
            snapshots[index].changes = entry.changes.iter().filter(is_covered).cloned().collect();
        }
        !after_by_entry.is_empty() || !before_by_id.is_empty()
    })?;
    Ok(snapshots)
}
