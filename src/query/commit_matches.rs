//! Finds the log entries that already tell of the changes that commits made.

use std::collections::{BTreeMap, HashMap, HashSet};

use jiff::Timestamp;

use super::key_commits::{CommittedChange, KeyCommits};
use crate::error::Result;
use crate::fs::TreePath;
use crate::git::GitAction;
use crate::secret::Redactor;
use crate::store::{AuditEntry, ChangeRecord, KeyValue, Operation};

/// A file, and a variable as the log names it.
pub type FileKey = (TreePath, String);

/// How the commits relate to the log. The numbers are indexes of entries and of committed changes.
#[derive(Default)]
pub struct Matches {
    /// For a change that was made in this clone: the commit that has it.
    pub committed_as: HashMap<usize, usize>,
    /// The committed changes that were made in this clone.
    pub recorded: HashSet<usize>,
    /// For a committed change: the entry of the pull or the checkout that brought it.
    pub brought_by: HashMap<usize, usize>,
    /// The changes of such entries that are left out, because the commits tell more.
    pub replaced: HashSet<(usize, FileKey)>,
}

/// What one log entry did to one key.
struct LoggedChange<'a> {
    index: usize,
    entry: &'a AuditEntry,
    time: Timestamp,
    /// The old and the new value. `None` if the change record has expired. A value is `None` if the
    /// key was in conflict, or its file could not be parsed.
    values: Option<[Option<KeyValue>; 2]>,
}

impl KeyCommits<'_> {
    /// `entries` are newest first, and `records` has the change record of each.
    pub fn match_entries(
        &mut self,
        entries: &[AuditEntry],
        records: &[Option<ChangeRecord>],
        redactor: &Redactor,
    ) -> Result<Matches> {
        let mut commits = BTreeMap::<FileKey, Vec<usize>>::new();
        for (index, change) in self.changes.iter().enumerate() {
            let name = redactor.stored_key(&change.versions[1].document, &change.key);
            commits.entry((change.file.clone(), name)).or_default().push(index);
        }
        let logged = self.logged_changes(entries, records, &commits);
        let has_own_change =
            logged.values().flatten().any(|it| it.entry.operation != Operation::Git);
        let repo = self.reader.project.repo();
        let email = if has_own_change { repo.config_value("user.email")? } else { None };
        let mut matcher = Matcher { changes: &self.changes, email, ..Matcher::default() };
        for (key, logged) in &logged {
            for (position, change) in logged.iter().enumerate() {
                if change.entry.operation == Operation::Git {
                    matcher.match_checkout(key, change, &commits[key]);
                } else {
                    let mut later = logged[position + 1..].iter();
                    let next = later.find(|next| next.entry.worktree == change.entry.worktree);
                    matcher.match_own_change(change, next.map(|next| next.time), &commits[key]);
                }
            }
        }
        Ok(matcher.matches)
    }

    /// For each key in `commits`, the entries that changed it, oldest first.
    fn logged_changes<'e>(
        &mut self,
        entries: &'e [AuditEntry],
        records: &[Option<ChangeRecord>],
        commits: &BTreeMap<FileKey, Vec<usize>>,
    ) -> BTreeMap<FileKey, Vec<LoggedChange<'e>>> {
        let mut logged = BTreeMap::<_, Vec<_>>::new();
        for (index, (entry, record)) in entries.iter().zip(records).enumerate().rev() {
            let mut parsed = BTreeMap::new();
            for item in entry.changes.iter().filter(|_| entry.changed_config()) {
                let Some(key) = item.file.clone().zip(item.variable.clone()) else { continue };
                let Some(&[newest, ..]) = commits.get(&key).map(Vec::as_slice) else { continue };
                let versions = parsed.entry(key.0.clone()).or_insert_with(|| {
                    let ChangeRecord { before, after, .. } = record.as_ref()?;
                    let mut parse = |content| self.reader.parse_sides(&key.0, content).ok();
                    let new = parse(after.content(&key.0));
                    Some([parse(before.content(&key.0)), new])
                });
                let name = &self.changes[newest].key;
                let values = versions
                    .as_ref()
                    .map(|both| both.each_ref().map(|it| it.as_ref()?.value(name)));
                let time = entry.time_of(Some(&key.0));
                logged.entry(key).or_default().push(LoggedChange { index, entry, time, values });
            }
        }
        logged
    }
}

/// Commits are matched by their values and times, and not by their ids, which a rebase changes.
#[derive(Default)]
struct Matcher<'a> {
    changes: &'a [CommittedChange],
    /// The user's address in git's config.
    email: Option<String>,
    matches: Matches,
}

impl Matcher<'_> {
    fn is_unmatched(&self, index: usize) -> bool {
        !self.matches.recorded.contains(&index) && !self.matches.brought_by.contains_key(&index)
    }

    /// Finds the user's commit of the same value, from the time in which the file had that value.
    fn match_own_change(&mut self, own: &LoggedChange, end: Option<Timestamp>, commits: &[usize]) {
        let period = own.time.as_second()..=end.unwrap_or(Timestamp::MAX).as_second();
        let is_match = |index: &&usize| {
            let CommittedChange { commit, current, .. } = &self.changes[**index];
            [commit.time, commit.committer_time].iter().any(|it| period.contains(&it.as_second()))
                && self.is_unmatched(**index)
                && self.email.as_ref().is_none_or(|email| commit.emails.contains(email))
                && own.values.as_ref().is_none_or(|[_, new]| {
                    new.as_ref().is_some_and(|new| new.equals(current) != Some(false))
                })
        };
        if let Some(&index) = commits.iter().rev().find(is_match) {
            self.matches.recorded.insert(index);
            self.matches.committed_as.entry(own.index).or_insert(index);
        }
    }

    /// Finds the commits that lead from the old value to the new value. There are none if git went
    /// back to an older commit, or brought the same commits a second time.
    fn match_checkout(&mut self, key: &FileKey, checkout: &LoggedChange, commits: &[usize]) {
        let mut brought: Vec<_> = commits.to_vec();
        let goes_back =
            checkout.entry.same_commit || checkout.entry.git_action == Some(GitAction::Abort);
        brought.retain(|index| !goes_back && self.is_unmatched(*index));
        let mut may_be_rotation = false;
        match &checkout.values {
            Some([Some(old), Some(new)]) => {
                may_be_rotation = old.equals(new).is_none();
                brought = self.chain(old, new, &brought);
            }
            Some(_) => return,
            None => brought.retain(|it| self.changes[*it].commit.committer_time <= checkout.time),
        }
        if may_be_rotation || !brought.is_empty() {
            self.matches.replaced.insert((checkout.index, key.clone()));
        }
        self.matches.brought_by.extend(brought.into_iter().map(|index| (index, checkout.index)));
    }

    /// The `commits`, newest first, that changed a value step by step from `old` to `new`.
    fn chain(&self, old: &KeyValue, new: &KeyValue, commits: &[usize]) -> Vec<usize> {
        let mut chain = Vec::new();
        let mut wanted = new;
        for &index in commits {
            let CommittedChange { previous, current, .. } = &self.changes[index];
            if current.equals(wanted) == Some(false) {
                continue;
            }
            // Across a data key that the user lacks, only this comparison finds the start.
            if current.equals(old) == Some(true) {
                return chain;
            }
            chain.push(index);
            wanted = previous;
            if wanted.equals(old) == Some(true) {
                return chain;
            }
        }
        Vec::new()
    }
}
