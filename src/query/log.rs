//! `log`: the audit log, with each change's values read from its encrypted record.

use std::collections::BTreeSet;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use crate::change::{Change, compare, touched};
use crate::config::matches_pattern;
use crate::error::{Result, near_miss};
use crate::fs::TreePath;
use crate::secret::Secrets;
use crate::service;
use crate::store::{AuditEntry, ChangeRecord, Flaw, Operation, Status, Touched};
use crate::workspace::{Progress, Workspace};

/// All that is given must hold. The caller's correlation id is a filter too.
#[derive(Debug, Default)]
pub struct Filter {
    /// A name, in which `*` stands for any text.
    pub key: Option<String>,
    pub file: Option<TreePath>,
    pub service: Option<String>,
    pub since: Option<Timestamp>,
    pub until: Option<Timestamp>,
    pub limit: Option<usize>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Log {
    pub entries: Vec<Entry>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Entry {
    pub id: String,
    #[schemars(with = "String")]
    pub timestamp: Timestamp,
    pub operation: Operation,
    pub status: Status,
    pub correlation_id: String,
    pub author: String,
    pub changes: Vec<Change>,
    pub services: Vec<String>,
    pub snapshot: Option<String>,
    pub undoes: Vec<String>,
    /// The read-only environments that it changed, or was kept from changing.
    pub read_only: Vec<String>,
    pub this_worktree: bool,
}

#[derive(Debug, Serialize)]
pub struct Verification {
    pub intact: bool,
    pub entries: usize,
    pub first_altered: Option<Flaw>,
}

impl Filter {
    fn covers(&self, touched: &Touched) -> bool {
        let fits =
            |key: &String| touched.variable.as_ref().is_some_and(|name| matches_pattern(key, name));
        self.key.as_ref().is_none_or(fits)
            && self.file.as_ref().is_none_or(|file| touched.file.as_ref() == Some(file))
    }

    fn admits(&self, entry: &AuditEntry) -> bool {
        (self.key.is_none() && self.file.is_none()
            || entry.changes.iter().any(|touched| self.covers(touched)))
            && self.since.is_none_or(|since| entry.timestamp >= since)
            && self.until.is_none_or(|until| entry.timestamp <= until)
    }
}

/// Newest first.
pub fn log(workspace: &Workspace, filter: &Filter, progress: &mut dyn Progress) -> Result<Log> {
    let correlation_id = workspace.caller.correlation_id.as_deref();
    let key = filter.key.as_deref().filter(|key| !key.contains('*'));
    let mentioning = correlation_id.or(key).unwrap_or("");
    // A service that is gone is still known by the entries that name it.
    let is_named = |name: &String| {
        let found = workspace.store.newest_entries(name, 1, |entry| entry.services.contains(name));
        found.map(|found| !found.is_empty())
    };
    let service = match filter.service.as_ref().map(|name| (service::named(workspace, name), name))
    {
        Some((Err(error), name)) if !is_named(name)? => return Err(error),
        service => service.and_then(|(service, _)| service.ok()),
    };
    let concerns = |entry: &AuditEntry| {
        let mut files = entry.changes.iter().filter_map(|touched| touched.file.as_ref());
        let has_file =
            service.as_ref().is_some_and(|service| files.any(|file| service.has_file(file)));
        filter.service.as_ref().is_none_or(|name| entry.services.contains(name) || has_file)
    };
    let most = filter.limit.unwrap_or(usize::MAX);
    let chosen = workspace.store.newest_entries(mentioning, most, |entry| {
        filter.admits(entry)
            && concerns(entry)
            && correlation_id.is_none_or(|id| entry.correlation_id == id)
    })?;
    if let Some(key) = key.filter(|_| chosen.is_empty()) {
        let all = workspace.store.audit_entries("")?;
        let names: BTreeSet<_> = all
            .iter()
            .flat_map(|entry| &entry.changes)
            .filter_map(|t| t.variable.as_deref())
            .collect();
        if let Some(near) = near_miss(key, names.iter().copied()).filter(|_| !names.contains(key)) {
            workspace.notes.hint(format!("did you mean {near}?"));
        }
    }

    // The index of past secrets can be lost, so the records' own secrets are learned as well.
    let (mut secrets, mut done) = (Secrets::default(), 0);
    let mut records: Vec<_> = chosen.iter().map(|_| None).collect();
    workspace.store.each_change_record(chosen.iter().map(|entry| &*entry.id), |at, record| {
        done += 1;
        progress.count("reading changes", done, chosen.len());
        match record {
            Ok(record) => {
                workspace.learn_secrets(&mut secrets, &[&record.before, &record.after]);
                records[at] = Some(record);
            }
            Err(error) if error.is_loss() => {
                workspace.notes.note(format!("{error}; such entries show names only"));
            }
            Err(error) => return Err(error),
        }
        Ok(())
    })?;
    let mut shown: Vec<_> = chosen
        .iter()
        .flat_map(|entry| &entry.changes)
        .filter(|t| filter.covers(t))
        .cloned()
        .collect();
    let mut seen = BTreeSet::new();
    shown.retain(|touched| seen.insert((touched.file.clone(), touched.variable.clone())));
    let redactor = workspace.reveal(workspace.redactor(&secrets)?, shown, Vec::new())?;

    let describe = |(entry, record): (AuditEntry, &Option<ChangeRecord>)| {
        let valued =
            record.as_ref().map(|r| compare(&r.before, &r.after, &redactor)).unwrap_or_default();
        // After a purge, or once its record has expired, an entry has names only.
        let mut changes = match touched(&valued) == entry.changes {
            true => valued,
            false => entry
                .changes
                .into_iter()
                .map(|touched| {
                    let same = valued.iter().find(|change| change.touched == touched).cloned();
                    same.unwrap_or_else(|| Change::new(touched, [None, None]))
                })
                .collect(),
        };
        changes.retain(|change| filter.covers(&change.touched));
        changes.iter_mut().for_each(|change| change.restart_required = !entry.services.is_empty());
        Entry {
            this_worktree: entry.worktree == workspace.store.worktree_id(),
            id: entry.id,
            timestamp: entry.timestamp,
            operation: entry.operation,
            status: entry.status,
            correlation_id: entry.correlation_id,
            author: entry.author,
            changes,
            services: entry.services,
            snapshot: entry.snapshot,
            undoes: entry.undoes,
            read_only: entry.read_only,
        }
    };
    Ok(Log { entries: chosen.into_iter().zip(&records).map(describe).collect() })
}

pub fn verify(workspace: &Workspace) -> Result<Verification> {
    let (entries, first_altered) = workspace.store.verify_audit()?;
    Ok(Verification { intact: first_altered.is_none(), entries, first_altered })
}
