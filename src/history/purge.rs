//! `backup purge`: removes the old values of a leaked secret from all backups, snapshots and
//! change records.

use std::collections::BTreeSet;

use serde::Serialize;

use super::purged_secrets::{note_trees_with_purged_values, updated_hashes};
use super::scrubber::Scrubber;
use super::value_history::{ValueHistory, none_if_lost, values_of};
use crate::diagnostic::HistoryNote;
use crate::display::comma_list;
use crate::error::{Error, Kind, Result};
use crate::fs::TreePath;
use crate::project::{Progress, Project, Selection, WriteSession};
use crate::store::{
    Action, AuditEntry, AuditItem, Backup, Operation, SnapshotStore, SnapshotUpdate, State,
};

/// The number of old values, and the numbers of backups, snapshots and records that contained one.
#[derive(Debug, Serialize)]
pub struct PurgeOutcome {
    pub variable: String,
    pub values: usize,
    pub backups: usize,
    pub snapshots: usize,
    pub records: usize,
    pub dry_run: bool,
}

/// Removes every stored value of `key` that is no longer in use. A dry run only counts them.
pub fn purge(
    project: &Project,
    selection: &Selection,
    key: &str,
    dry_run: bool,
    progress: &mut dyn Progress,
) -> Result<PurgeOutcome> {
    let store = &project.store;
    let session = project.begin_write_or_dry_run(dry_run, progress)?;
    let current = project.load_all_files(selection, &[])?;
    // A file that cannot be read may hold a value that is in use, and that would look old.
    if let Some(problem) = current.file_errors().next() {
        return Err(problem);
    }
    let own_change_ids: BTreeSet<_> =
        store.audit_entries(store.worktree_id())?.into_iter().map(|entry| entry.id).collect();
    let history = ValueHistory::read(project, selection, key, &current, &own_change_ids)?;
    // This comes first, because reading another work tree can make a backup there.
    let still_held = note_trees_with_purged_values(project, &current, key, &history)?;
    if !dry_run && let Some(hashes) = updated_hashes(project, &current, still_held)? {
        session.store()?.write_purged_secrets(hashes)?;
    }
    let scrubber = Scrubber::new(project, key, &history, &current);
    let purger = Purger {
        session: &session,
        dry_run,
        this_worktree: &scrubber,
        other_worktrees: &scrubber.without_replacements(),
    };

    let snapshots = purger.purge_snapshots()?;
    let records = purger.purge_change_records(&own_change_ids)?;
    let backups = purger.purge_backups()?;
    // An error here is returned last, because the work that is already done must be audited.
    let unreachable_removed =
        if dry_run { Ok(()) } else { purger.remove_unreachable_snapshots(key, &current) };

    for document in current.documents() {
        if document.format().is_meant_to_be_committed() && document.get(key).is_some() {
            let file = document.path.to_string();
            project.notes.note(HistoryNote::PurgeSkipsEncryptedFile { file });
        }
    }
    let values = scrubber.old_value_count();
    if !dry_run && values > 0 {
        let changes =
            vec![AuditItem { file: None, variable: Some(key.to_owned()), action: Action::Purged }];
        store.append_audit_entry(&AuditEntry {
            changes,
            ..project.new_audit_entry(Operation::BackupPurge)?
        })?;
    }
    unreachable_removed?;
    if !history.unchecked_files.is_empty() {
        let error = incomplete_purge(key, &history);
        if !dry_run {
            return Err(error);
        }
        project.notes.note(error);
    }
    Ok(PurgeOutcome { variable: key.to_owned(), values, backups, snapshots, records, dry_run })
}

fn incomplete_purge(key: &str, history: &ValueHistory) -> Error {
    let files = comma_list(history.unchecked_files.iter().map(TreePath::as_str));
    let message = format!(
        "the purge is not complete: stored versions of {files} may keep an old value of {key}, in a \
         comment or in text with a syntax error"
    );
    Error::new(Kind::Refused, message)
}

/// Runs a `Scrubber` over each kind of stored copy. Each `purge_` method returns the number of
/// copies that contained an old value.
struct Purger<'a> {
    session: &'a WriteSession<'a>,
    dry_run: bool,
    this_worktree: &'a Scrubber<'a>,
    /// Only removes the key: the values of this work tree must not enter other work trees' copies.
    other_worktrees: &'a Scrubber<'a>,
}

impl Purger<'_> {
    fn scrubber(&self, is_this_worktree: bool) -> &Scrubber<'_> {
        if is_this_worktree { self.this_worktree } else { self.other_worktrees }
    }

    fn purge_snapshots(&self) -> Result<usize> {
        let store = &self.session.project.store;
        let scrub_all = |snapshots: &mut SnapshotStore| {
            let mut update = SnapshotUpdate { repairs_ref: true, ..SnapshotUpdate::default() };
            for manifest in snapshots.manifests.clone().iter() {
                let Some(mut archive) = none_if_lost(snapshots.load(manifest))? else { continue };
                let scrubber = self.scrubber(manifest.worktree == store.worktree_id());
                if scrubber.scrub_archive(&mut archive)? {
                    update.put.push((manifest.clone(), archive));
                }
            }
            let count = update.put.len();
            Ok((update, count))
        };
        if self.dry_run {
            let (_, count) = scrub_all(&mut store.snapshots()?)?;
            return Ok(count);
        }
        self.session.store()?.update_snapshots(scrub_all)
    }

    fn purge_change_records(&self, own_change_ids: &BTreeSet<String>) -> Result<usize> {
        let store = &self.session.project.store;
        let mut count = 0;
        for id in &store.change_ids()? {
            let Some(mut record) = none_if_lost(store.change_record(id))?.flatten() else {
                continue;
            };
            let scrubber = self.scrubber(own_change_ids.contains(id));
            let mut has_changed = false;
            for state in record.states_mut() {
                has_changed |= scrubber.scrub_state(state)?;
            }
            if has_changed {
                count += 1;
                if !self.dry_run {
                    self.session.store()?.write_change_record(id, &record)?;
                }
            }
        }
        Ok(count)
    }

    fn purge_backups(&self) -> Result<usize> {
        let store = &self.session.project.store;
        let own = store.own_backups()?;
        let related = store.related_backups()?;
        let own_count = self.purge_backups_with(self.this_worktree, &own)?;
        Ok(own_count + self.purge_backups_with(self.other_worktrees, &related)?)
    }

    fn purge_backups_with(&self, scrubber: &Scrubber, backups: &[Backup]) -> Result<usize> {
        let mut count = 0;
        for backup in backups {
            if let Some(content) = scrubber.scrubbed_file(&backup.file, &backup.read()?)? {
                count += 1;
                if !self.dry_run {
                    self.session.store()?.overwrite_backup(backup, &content)?;
                }
            }
        }
        Ok(count)
    }

    /// Deleted and rewritten snapshots stay in git's object store. This removes each of them that
    /// contains an old value, or any value of `key` that is not in `current`.
    fn remove_unreachable_snapshots(&self, key: &str, current: &State) -> Result<()> {
        let current_values = values_of(key, current);
        self.session.store()?.remove_unreachable_archives(|mut archive| {
            Ok(!values_of(key, &archive.state).is_subset(&current_values)
                || self.this_worktree.scrub_archive(&mut archive)?)
        })
    }
}
