//! Leaves the traces of a change: its snapshots before and after, and its encrypted record.

use std::collections::BTreeMap;

use super::plan::Plan;
use super::snapshots::{Retention, archive};
use crate::error::Result;
use crate::service::launched_variables;
use crate::store::{Archive, ChangeRecord, Manifest, Overrides, Shelf, SnapshotKind, Update};
use crate::workspace::Workspace;

pub struct Recorder<'a> {
    workspace: &'a Workspace,
    plan: &'a Plan,
    /// What the services ran on before the change.
    launched: BTreeMap<String, Overrides>,
}

impl<'a> Recorder<'a> {
    pub fn new(workspace: &'a Workspace, plan: &'a Plan) -> Result<Self> {
        Ok(Self { workspace, plan, launched: launched_variables(workspace)? })
    }

    /// Returns the ids of the snapshots before and after the change with this `id`.
    pub fn applied(&self, id: &str) -> Result<(String, String)> {
        let Self { workspace, plan, .. } = *self;
        self.write_record(id)?;
        let launched_now = launched_variables(workspace)?;
        workspace.store.update_snapshots(|shelf| {
            let mut update = Update::default();
            let previous = self.snapshot_before(shelf, &mut update)?;
            let after = archive(workspace, shelf, &plan.after, launched_now.clone())?;
            let manifest = shelf.describe(&after, SnapshotKind::After, plan.operation, &update)?;
            let ids = (previous.clone(), manifest.id.clone());
            update.put.push((
                Manifest { previous: Some(previous), change: Some(id.to_owned()), ..manifest },
                after,
            ));

            let all: Vec<_> =
                shelf.manifests.iter().chain(update.put.iter().map(|(m, _)| m)).collect();
            update.remove = Retention::usual(workspace).expired(&all, jiff::Timestamp::now());
            Ok((update, ids))
        })
    }

    /// The values that were tried stay readable through `log`, and the files that stay are kept.
    pub fn rolled_back(&self, id: &str) -> Result<String> {
        self.write_record(id)?;
        self.workspace.store.update_snapshots(|shelf| {
            let mut update = Update::default();
            self.snapshot_before(shelf, &mut update).map(|id| (update, id))
        })
    }

    fn write_record(&self, id: &str) -> Result<()> {
        let Plan { before, after, links, .. } = self.plan;
        self.workspace.store.write_change_record(id, &ChangeRecord::new(before, after, links))
    }

    /// Most changes start where the last one ended, and need no snapshot of their own from before.
    fn snapshot_before(&self, shelf: &mut Shelf, update: &mut Update) -> Result<String> {
        let mut before = archive(self.workspace, shelf, &self.plan.before, self.launched.clone())?;
        // A link that this change removed can no longer be read from the disk.
        let links =
            self.plan.links.iter().filter(|(path, _)| before.state.files.contains_key(path));
        before.links.extend(links.map(|(path, target)| (path.clone(), target.clone())));
        if let Some(newest) = self.newest_if_same(shelf, &before)? {
            return Ok(newest.id);
        }
        let manifest =
            shelf.describe(&before, SnapshotKind::Before, self.plan.operation, update)?;
        update.put.push((manifest.clone(), before));
        Ok(manifest.id)
    }

    fn newest_if_same(&self, shelf: &mut Shelf, before: &Archive) -> Result<Option<Manifest>> {
        let Workspace { notes, store, .. } = self.workspace;
        let Some(newest) = shelf.own().next().cloned() else { return Ok(None) };
        match shelf.load(&newest) {
            Ok(kept) => Ok((kept.state.same_as(&before.state)
                && kept.committed == before.committed
                && kept.links == before.links)
                .then_some(newest)),
            Err(error) if error.is_loss() => {
                notes.note(format!("{error}; new snapshots are made all the same"));
                notes.hint(store.backups_hint());
                Ok(None)
            }
            Err(error) => Err(error),
        }
    }
}
