//! Finds the last change of each variable, in the log and in git's history.

use std::collections::{BTreeMap, HashMap};

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use super::file_blame::blame_file;
use super::last_commit::LastCommit;
use super::version_reader::VersionReader;
use crate::error::Result;
use crate::fs::TreePath;
use crate::git::GitAction;
use crate::project::Project;
use crate::store::{AuditEntry, Operation};

/// A variable in one file, or a temporary override if there is no file.
pub struct BlameTarget {
    pub file: Option<TreePath>,
    /// The name as the log has it.
    pub variable: String,
    /// `None` if the variable has been removed.
    pub line: Option<usize>,
}

// The last change of a variable. All fields are empty if it is older than the history. A doc comment
// would enter the JSON schema.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct LastChange {
    #[schemars(with = "Option<String>")]
    pub timestamp: Option<Timestamp>,
    pub operation: Option<Operation>,
    pub author: Option<String>,
    /// The id of the log entry.
    pub entry: Option<String>,
    /// For the operation `git`: the commit that changed the variable.
    pub commit: Option<String>,
    /// When the author made that commit.
    #[schemars(with = "Option<String>")]
    pub commit_timestamp: Option<Timestamp>,
    /// Whether that commit cannot be compared with its parent, so an earlier one may be the author.
    pub may_be_older: bool,
    /// Set if no commit has the change: what the user did with git.
    pub git_action: Option<GitAction>,
}

impl LastChange {
    pub(super) fn from_entry(entry: &AuditEntry, file: Option<&TreePath>) -> Self {
        Self {
            timestamp: Some(entry.time_of(file)),
            operation: Some(entry.operation),
            author: Some(entry.author.clone()),
            entry: Some(entry.id.clone()),
            commit: entry.commit.clone(),
            commit_timestamp: None,
            may_be_older: false,
            git_action: entry.git_action,
        }
    }

    /// A pull brings many commits and the log names only the newest, so git is asked for the exact
    /// commit. The time stays that of the log entry, which is when this work tree got the change.
    fn set_commit(&mut self, last: &LastCommit) {
        let origin = &last.commit;
        self.may_be_older = last.may_be_older;
        self.git_action = None;
        self.timestamp = self.timestamp.or(Some(origin.time));
        self.operation = Some(Operation::Git);
        self.author = Some(origin.author.clone());
        self.commit = Some(origin.id.clone());
        self.commit_timestamp = Some(origin.time);
    }
}

/// The last change in this work tree of each of the `targets`, in the same order.
pub fn last_changes(project: &Project, targets: &[BlameTarget]) -> Result<Vec<LastChange>> {
    let mut changes = last_logged_changes(project, targets)?;
    let mut indexes_by_file = BTreeMap::<_, Vec<_>>::new();
    for (index, target) in targets.iter().enumerate() {
        if let Some(file) = &target.file
            && matches!(changes[index].operation, None | Some(Operation::Git))
        {
            indexes_by_file.entry(file).or_default().push(index);
        }
    }
    if indexes_by_file.is_empty() {
        return Ok(changes);
    }
    let mut reader = VersionReader::new(project)?;
    for (file, indexes) in indexes_by_file {
        let variable = |index: &usize| (targets[*index].variable.as_str(), targets[*index].line);
        let variables: Vec<_> = indexes.iter().map(variable).collect();
        let commits = blame_file(&mut reader, file, &variables)?;
        for (index, commit) in indexes.into_iter().zip(commits) {
            if let Some(commit) = commit {
                changes[index].set_commit(&commit);
            }
        }
    }
    Ok(changes)
}

/// Reads the log from its end, until every target is found.
fn last_logged_changes(project: &Project, targets: &[BlameTarget]) -> Result<Vec<LastChange>> {
    let mut changes = vec![LastChange::default(); targets.len()];
    let mut pending = HashMap::<_, HashMap<_, Vec<_>>>::new();
    for (index, target) in targets.iter().enumerate() {
        let variables = pending.entry(target.file.clone()).or_default();
        variables.entry(target.variable.as_str()).or_default().push(index);
    }
    let worktree = project.store.worktree_id();
    project.store.visit_audit_entries(worktree, |entry| {
        if entry.worktree == worktree && entry.changed_config() {
            for item in &entry.changes {
                let (Some(variables), Some(name)) = (pending.get_mut(&item.file), &item.variable)
                else {
                    continue;
                };
                for index in variables.remove(name.as_str()).unwrap_or_default() {
                    changes[index] = LastChange::from_entry(&entry, item.file.as_ref());
                }
                if variables.is_empty() {
                    pending.remove(&item.file);
                }
            }
        }
        !pending.is_empty()
    })?;
    Ok(changes)
}
