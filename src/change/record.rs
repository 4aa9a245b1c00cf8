//! Leaves the traces of a change: its snapshots before and after, and its encrypted record.

use std::collections::BTreeMap;

use super::plan::Plan;
use super::snapshots::{Retention, archive};
use crate::error::Result;
use crate::service::launched_variables;
use crate::store::{Archive, ChangeRecord, Manifest, Overrides, Shelf, SnapshotKind, Update};
use crate::workspace::Workspace;

pub fn record_values(workspace: &Workspace, plan: &Plan, id: &str) -> Result<()> {
    workspace.store.write_change_record(id, &ChangeRecord::new(&plan.before, &plan.after))
}

/// Returns the ids of the snapshots before and after. `launched` is what services ran on before.
pub fn record(
    workspace: &Workspace,
    plan: &Plan,
    id: &str,
    launched: &BTreeMap<String, Overrides>,
) -> Result<(String, String)> {
    record_values(workspace, plan, id)?;
    let launched_now = launched_variables(workspace)?;
    workspace.store.update_snapshots(|shelf| {
        let mut update = Update::default();
        let before = archive(shelf, &plan.before, launched.clone())?;
        let previous = match newest_if_same(workspace, shelf, &before)? {
            Some(newest) => newest.id,
            None => {
                let manifest =
                    shelf.describe(&before, SnapshotKind::Before, plan.operation, &update)?;
                update.put.push((manifest.clone(), before));
                manifest.id
            }
        };
        let after = archive(shelf, &plan.after, launched_now.clone())?;
        let manifest = shelf.describe(&after, SnapshotKind::After, plan.operation, &update)?;
        let ids = (previous.clone(), manifest.id.clone());
        update.put.push((Manifest { previous: Some(previous), ..manifest }, after));

        let all: Vec<_> = shelf.manifests.iter().chain(update.put.iter().map(|(m, _)| m)).collect();
        update.remove = Retention::usual(workspace).expired(&all, jiff::Timestamp::now());
        Ok((update, ids))
    })
}

/// Most changes start where the last one ended, and need no snapshot of their own from before.
fn newest_if_same(
    workspace: &Workspace,
    shelf: &mut Shelf,
    before: &Archive,
) -> Result<Option<Manifest>> {
    let Some(newest) = shelf.own().next().cloned() else { return Ok(None) };
    match shelf.load(&newest) {
        Ok(kept) => Ok((kept.state.same_as(&before.state) && kept.committed == before.committed)
            .then_some(newest)),
        Err(error) if error.is_loss() => {
            workspace.notes.note(format!("{error}; new snapshots are made all the same"));
            workspace.notes.hint(workspace.store.backups_hint());
            Ok(None)
        }
        Err(error) => Err(error),
    }
}
