//! The entries that `log` shows, from the audit log and from git's commits.

use std::cmp::Reverse;
use std::collections::HashMap;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use super::commit_matches::Matches;
use super::key_commits::CommittedChange;
use super::revision_changes::key_change;
use crate::git::{CommitInfo, GitAction};
use crate::project::Change;
use crate::secret::Redactor;
use crate::store::{AuditEntry, Operation, Status};

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct LogEntry {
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
    /// The read-only environments that the operation changed, or was not allowed to change.
    pub read_only: Vec<String>,
    /// The commit that has the change, or else the commit from which git wrote the files.
    pub commit: Option<String>,
    /// When the author made the commit that has the change.
    #[schemars(with = "Option<String>")]
    pub commit_timestamp: Option<Timestamp>,
    /// Set if git changed the files without new commits: what the user did with git.
    pub git_action: Option<GitAction>,
    pub this_worktree: bool,
}

impl LogEntry {
    pub(super) fn new(entry: AuditEntry, mut changes: Vec<Change>, worktree: &str) -> Self {
        for change in &mut changes {
            change.restart_required = !entry.services.is_empty();
        }
        Self {
            this_worktree: entry.worktree == worktree,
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
            commit: entry.commit,
            commit_timestamp: None,
            git_action: entry.git_action,
        }
    }

    /// The entry of a commit, without its changes. If a logged `checkout` brought the commit, the
    /// entry keeps its id and its time, which is when the work tree got the change.
    fn of_commit(commit: &CommitInfo, checkout: Option<&Self>) -> Self {
        let id = checkout.map_or(&commit.id, |entry| &entry.id);
        Self {
            id: id.clone(),
            timestamp: checkout.map_or(commit.time, |entry| entry.timestamp),
            operation: Operation::Git,
            status: Status::Done,
            correlation_id: id.clone(),
            author: commit.author.clone(),
            changes: Vec::new(),
            services: Vec::new(),
            snapshot: checkout.and_then(|entry| entry.snapshot.clone()),
            undoes: Vec::new(),
            read_only: Vec::new(),
            commit: Some(commit.id.clone()),
            commit_timestamp: Some(commit.time),
            git_action: None,
            this_worktree: checkout.is_none_or(|entry| entry.this_worktree),
        }
    }
}

/// Adds the `committed` changes to the `logged` entries, so that each change is shown once. Both
/// lists and the result are newest first.
pub(super) fn with_commits(
    logged: Vec<LogEntry>,
    committed: &[CommittedChange],
    matches: &Matches,
    redactor: &Redactor,
) -> Vec<LogEntry> {
    // The entries of the commits, by the logged entry that brought them.
    let mut brought = HashMap::<Option<usize>, Vec<LogEntry>>::new();
    for (index, change) in committed.iter().enumerate() {
        if matches.recorded.contains(&index) {
            continue;
        }
        let checkout = matches.brought_by.get(&index).copied();
        let entries = brought.entry(checkout).or_default();
        if entries.last().is_none_or(|last| last.commit.as_ref() != Some(&change.commit.id)) {
            entries.push(LogEntry::of_commit(&change.commit, checkout.map(|at| &logged[at])));
        }
        let versions = change.versions.each_ref().map(|version| &**version);
        if let Some(entry) = entries.last_mut() {
            entry.changes.push(key_change(&change.file, &change.key, versions, redactor));
        }
    }
    let mut others = brought.remove(&None).unwrap_or_default();
    others.sort_by_key(|entry| Reverse(entry.timestamp));
    let mut others = others.into_iter().peekable();
    let mut entries = Vec::new();
    for (index, mut entry) in logged.into_iter().enumerate() {
        while let Some(newer) = others.next_if(|other| other.timestamp > entry.timestamp) {
            entries.push(newer);
        }
        entries.extend(brought.remove(&Some(index)).unwrap_or_default());
        if let Some(&at) = matches.committed_as.get(&index) {
            entry.commit = Some(committed[at].commit.id.clone());
            entry.commit_timestamp = Some(committed[at].commit.time);
        }
        entry.changes.retain(|change| {
            let key = change.item.file.clone().zip(change.item.variable.clone());
            key.is_none_or(|key| !matches.replaced.contains(&(index, key)))
        });
        entries.push(entry);
    }
    entries.extend(others);
    entries
}
