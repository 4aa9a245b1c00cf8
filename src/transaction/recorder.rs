//! Records a change: a snapshot before it, a snapshot after it, and an encrypted change record.

use std::collections::BTreeMap;

use super::plan::Plan;
use crate::diagnostic::TransactionNote;
use crate::error::Result;
use crate::project::Project;
use crate::service::launched_variables;
use crate::store::{
    Archive, ChangeRecord, Manifest, Overrides, Retention, SnapshotKind, SnapshotStore,
    SnapshotUpdate, StoreWriter,
};

/// Writes the snapshots and the change record for one plan.
pub struct Recorder<'a> {
    project: &'a Project,
    store: &'a StoreWriter<'a>,
    plan: &'a Plan,
    /// The variables that each running service had before the change.
    service_variables_before: BTreeMap<String, Overrides>,
}

/// The ids of the snapshots before and after a change.
pub struct SnapshotIds {
    pub before: String,
    pub after: String,
}

impl<'a> Recorder<'a> {
    /// Must be called before any service restarts.
    pub fn new(project: &'a Project, store: &'a StoreWriter<'a>, plan: &'a Plan) -> Result<Self> {
        Ok(Self { project, store, plan, service_variables_before: launched_variables(project)? })
    }

    /// Records a change that was applied, and removes expired snapshots.
    pub fn record_applied(&self, change_id: &str) -> Result<SnapshotIds> {
        let Self { project, plan, .. } = *self;
        self.write_change_record(change_id)?;
        let service_variables = launched_variables(project)?;
        self.store.update_snapshots(|snapshots| {
            let mut update = SnapshotUpdate::default();
            let before_id = self.snapshot_before(snapshots, &mut update)?;

            let after = snapshots.build_archive(&plan.after, service_variables.clone())?;
            let mut manifest =
                snapshots.new_manifest(&after, SnapshotKind::After, plan.operation, &update)?;
            manifest.previous = Some(before_id.clone());
            manifest.change = Some(change_id.to_owned());
            let ids = SnapshotIds { before: before_id, after: manifest.id.clone() };
            update.put.push((manifest, after));
            Retention::new(project.config.snapshot_ttl).remove_expired(snapshots, &mut update);
            Ok((update, ids))
        })
    }

    /// Records a change that was rolled back, so that `git env log` can show the values that were
    /// tried. Returns the id of a snapshot of the restored files.
    pub fn record_rolled_back(&self, change_id: &str) -> Result<String> {
        self.write_change_record(change_id)?;
        self.store.update_snapshots(|snapshots| {
            let mut update = SnapshotUpdate::default();
            let id = self.snapshot_before(snapshots, &mut update)?;
            Ok((update, id))
        })
    }

    fn write_change_record(&self, change_id: &str) -> Result<()> {
        let Plan { before, after, links, .. } = self.plan;
        self.store.write_change_record(change_id, &ChangeRecord::new(before, after, links))
    }

    /// Returns the id of a snapshot of the state before the change. Most changes start where the
    /// last change ended, and reuse its snapshot. Otherwise a new snapshot is added to `update`.
    fn snapshot_before(
        &self,
        snapshots: &mut SnapshotStore,
        update: &mut SnapshotUpdate,
    ) -> Result<String> {
        let service_variables = self.service_variables_before.clone();
        let mut before = snapshots.build_archive(&self.plan.before, service_variables)?;
        // A symlink that this change removed can no longer be read from the disk.
        for (path, target) in &self.plan.links {
            if before.state.files.contains_key(path) {
                before.links.insert(path.clone(), target.clone());
            }
        }
        if let Some(newest) = self.newest_if_equal(snapshots, &before)? {
            return Ok(newest.id);
        }
        let manifest =
            snapshots.new_manifest(&before, SnapshotKind::Before, self.plan.operation, update)?;
        update.put.push((manifest.clone(), before));
        Ok(manifest.id)
    }

    /// Returns the newest snapshot of this work tree, if it holds the same state as `archive`.
    fn newest_if_equal(
        &self,
        snapshots: &mut SnapshotStore,
        archive: &Archive,
    ) -> Result<Option<Manifest>> {
        let Project { notes, store, .. } = self.project;
        let Some(newest) = snapshots.in_this_worktree().next().cloned() else { return Ok(None) };
        let stored = match snapshots.load(&newest) {
            Ok(stored) => stored,
            Err(error) if error.is_data_loss() => {
                notes.note(TransactionNote::NewestSnapshotUnreadable { cause: error.message });
                notes.hint(store.backups_hint());
                return Ok(None);
            }
            Err(error) => return Err(error),
        };
        let is_equal = stored.state.same_as(&archive.state)
            && stored.committed == archive.committed
            && stored.links == archive.links;
        Ok(is_equal.then_some(newest))
    }
}
