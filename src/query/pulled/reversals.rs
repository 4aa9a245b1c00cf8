//! Finds the changes that a pull made to an encrypted file, and that need no key: a line that was
//! deleted, or that is the same as a line which an earlier commit had replaced.
//!
//! A teammate who removes a value or returns to an old one makes exactly the same change, so the
//! result says what happened, and not whether it was intended. The cost is linear in the size of
//! the versions, and only a change of the data key needs any decryption.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::rows::{RowHistory, Rows, Step, Subject, rows_of};
use super::versions::Versions;
use crate::error::Result;
use crate::fs::TreePath;
use crate::git::Pull;
use crate::store::{CommitLabel, Reversal, ReversalKind};

/// The commits that decide whether a change is news.
pub struct Origins<'a> {
    pub pull: &'a Pull,
    /// The commits that the pull added to HEAD's history.
    pub pulled: BTreeSet<String>,
    /// The commits that were made in this work tree.
    pub own: &'a BTreeSet<&'a str>,
}

/// A line that differs between a commit and one of its parents. `None` is a missing line.
struct Event<'a> {
    /// The position of the commit in the history.
    index: usize,
    step: &'a Step,
    parent: usize,
    old: Option<&'a str>,
    new: Option<&'a str>,
    /// False if the commit is a merge that took the line from another parent.
    is_written: bool,
    is_pulled: bool,
}

/// For the ciphertext of a value that got a new data key, its ciphertext under the first key.
type Aliases<'a> = HashMap<&'a str, &'a str>;

/// Returns the reversals in `path`, and whether every version that the pull brought was read.
pub fn find_reversals(
    versions: &mut Versions,
    origins: &Origins,
    path: &TreePath,
) -> Result<(Vec<Reversal>, bool)> {
    let mut rows_in = |commit| -> Result<_> {
        Ok(versions.content(commit, path)?.map_or(Some(Rows::new()), |it| rows_of(path, &it)))
    };
    // Every command reports a damaged file.
    let Some(after) = rows_in(&origins.pull.to)? else { return Ok((Vec::new(), true)) };
    let before = rows_in(&origins.pull.from)?;
    let listed = versions.project.repo().version_steps(&origins.pull.to, path)?;
    let history = RowHistory::read(versions, path, listed, after.is_empty())?;
    let aliases = find_aliases(versions, origins, path, &history.steps);

    let mut found = Vec::new();
    let events = list_events(&history.steps, origins, &aliases);
    for (subject, events) in &events {
        let line_before = before.as_ref().map(|rows| line(rows, subject, &aliases));
        let current = line(&after, subject, &aliases);
        let Some((event, replacement)) = find_return(events, line_before, current) else {
            continue;
        };
        let has_same_key = [&event.step.parents[event.parent], &event.step.rows]
            .iter()
            .all(|rows| rows.get(&Subject::DataKey) == after.get(&Subject::DataKey));
        let (kind, name) = match (subject, current) {
            (Subject::DataKey, Some(_)) => (ReversalKind::FilePutBack, None),
            (Subject::DataKey, None) => (ReversalKind::FileDeleted, None),
            (Subject::Reader(name), None) if has_same_key => {
                (ReversalKind::ReaderDeleted, Some(name.clone()))
            }
            (Subject::Reader(_), _) => continue,
            (Subject::Value(name), Some(_)) => (ReversalKind::ValuePutBack, Some(name.clone())),
            (Subject::Value(name), None) => (ReversalKind::ValueDeleted, Some(name.clone())),
        };
        let restore_from = match subject {
            Subject::Value(_) => commit_with_newer_value(events, event, line_before, origins.pull),
            _ => event.parent_commit(),
        };
        let reversal = Reversal {
            file: path.clone(),
            kind,
            name,
            commit: label(event.step),
            replaced_by: current.and(replacement).map(|event| label(event.step)),
            restore_from,
        };
        found.push((subject, event, reversal));
        // The data key comes first. If it went back, so did every other line.
        if **subject == Subject::DataKey {
            break;
        }
    }
    found.retain(|(_, event, _)| !origins.own.contains(event.step.git.commit.as_str()));
    if !found.is_empty() {
        let own = own_steps_outside(versions, origins, path, &history)?;
        found.retain(|(subject, event, _)| !own.iter().any(|own| event.is_copy_of(own, subject)));
    }
    let is_complete = !history.unread_commits.iter().any(|commit| origins.pulled.contains(commit));
    Ok((found.into_iter().map(|(.., reversal)| reversal).collect(), is_complete))
}

fn line<'a>(rows: &'a Rows, subject: &Subject, aliases: &Aliases<'a>) -> Option<&'a str> {
    let text = rows.get(subject)?.as_str();
    Some(aliases.get(text).copied().unwrap_or(text))
}

fn label(step: &Step) -> CommitLabel {
    let git = &step.git;
    CommitLabel { id: git.commit.clone(), author: git.author.clone(), timestamp: git.time }
}

/// Links the ciphertexts across each new data key that the pull brought, so that a rotation cannot
/// hide a value that was put back before it. Values that cannot be compared count as unchanged.
fn find_aliases<'a>(
    versions: &mut Versions,
    origins: &Origins,
    path: &TreePath,
    steps: &'a [Step],
) -> Aliases<'a> {
    let mut aliases = Aliases::new();
    let mut data_keys = HashSet::new();
    for Step { git, rows, parents } in steps {
        data_keys.extend(parents.iter().map(|rows| rows.get(&Subject::DataKey)));
        let has_new_key = data_keys.insert(rows.get(&Subject::DataKey));
        let Some((parent, _)) = git.parents.first() else { continue };
        if !has_new_key || !origins.pulled.contains(&git.commit) {
            continue;
        }
        let [Ok(old), Ok(new)] = [parent, &git.commit].map(|id| versions.in_commit(id, path))
        else {
            continue;
        };
        for (subject, ciphertext) in rows.iter() {
            if let Subject::Value(name) = subject
                && let Some(earlier) = line(&parents[0], subject, &aliases)
                && old.value(name).equals(&new.value(name)) != Some(false)
            {
                aliases.insert(ciphertext, earlier);
            }
        }
    }
    aliases
}

/// The events of each line, oldest first.
fn list_events<'a>(
    steps: &'a [Step],
    origins: &Origins,
    aliases: &Aliases<'a>,
) -> BTreeMap<&'a Subject, Vec<Event<'a>>> {
    let mut events = BTreeMap::<_, Vec<_>>::new();
    for (index, step) in steps.iter().enumerate() {
        let is_pulled = origins.pulled.contains(&step.git.commit);
        for (parent, old_rows) in step.parents.iter().enumerate() {
            let removed = old_rows.keys().filter(|subject| !step.rows.contains_key(subject));
            for subject in step.rows.keys().chain(removed) {
                let [old, new] = [old_rows, &step.rows].map(|rows| line(rows, subject, aliases));
                if old != new {
                    let is_written =
                        step.parents.iter().all(|it| line(it, subject, aliases) != new);
                    let event = Event { index, step, parent, old, new, is_written, is_pulled };
                    events.entry(subject).or_default().push(event);
                }
            }
        }
    }
    events
}

/// The pulled event that returned to the `current` line, and the event that had replaced that line.
/// `before` is the line before the pull, if that version could be read.
fn find_return<'e, 'a>(
    events: &'e [Event<'a>],
    before: Option<Option<&str>>,
    current: Option<&str>,
) -> Option<(&'e Event<'a>, Option<&'e Event<'a>>)> {
    let replacement = events.iter().rfind(|event| event.is_written && event.old == current);
    // A deleted line may have been added before the part of the history that was read.
    if replacement.is_none() && current.is_some() {
        return None;
    }
    // Otherwise the merge of an old branch would repeat what an earlier pull has reported.
    if before == Some(current) && !replacement.is_some_and(|event| event.is_pulled) {
        return None;
    }
    let is_return = |event: &&Event| {
        event.is_pulled
            && event.new == current
            && Some(event.index) > replacement.map(|it| it.index)
    };
    let mut returns = events.iter().filter(is_return);
    // If no commit wrote the line, a merge has discarded the side with the newer line.
    let event = returns.clone().find(|event| event.is_written).or_else(|| returns.next())?;
    Some((event, replacement))
}

/// The commit from which a value should be restored. The parent of `reversal` is the last choice,
/// because it may have another old value. Only a new ciphertext shows that its writer had the key.
fn commit_with_newer_value(
    events: &[Event],
    reversal: &Event,
    before: Option<Option<&str>>,
    pull: &Pull,
) -> Option<String> {
    let mut seen = HashSet::new();
    let mut newest = None;
    for event in events {
        seen.extend(event.old);
        let is_new = event.new.is_some_and(|line| seen.insert(line));
        if is_new && event.is_pulled && event.new != reversal.new {
            newest = Some(event.step.git.commit.clone());
        }
    }
    let is_newer_before = before.flatten().is_some_and(|line| Some(line) != reversal.new);
    newest.or_else(|| is_newer_before.then(|| pull.from.clone())).or(reversal.parent_commit())
}

/// The user's own changes to the file that are not in HEAD's history, because a squash or a rebase
/// on the server has replaced their commits.
fn own_steps_outside(
    versions: &mut Versions,
    origins: &Origins,
    path: &TreePath,
    history: &RowHistory,
) -> Result<Vec<Step>> {
    let merged: HashSet<_> = history.steps.iter().map(|step| step.git.commit.as_str()).collect();
    let outside = origins.own.iter().copied().filter(|commit| !merged.contains(commit));
    let listed = versions.project.repo().version_steps_of(outside, path)?;
    Ok(RowHistory::read(versions, path, listed, true)?.steps)
}

impl Event<'_> {
    /// The parent, if it has the line.
    fn parent_commit(&self) -> Option<String> {
        self.old.and(self.step.git.parents.get(self.parent)).map(|(commit, _)| commit.clone())
    }

    /// Whether `other` has the same author, and made the same change to the line.
    fn is_copy_of(&self, other: &Step, subject: &Subject) -> bool {
        other.git.author == self.step.git.author
            && other.rows.get(subject) == self.step.rows.get(subject)
            && other.parents[0].get(subject) == self.step.parents[self.parent].get(subject)
    }
}
