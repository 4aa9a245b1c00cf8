//! Finds the changes that a pull made to an encrypted file, and that need no key: a line that was
//! deleted, or that is the same as a line which an earlier commit had replaced.
//!
//! A teammate who removes a value or returns to an old one makes exactly the same change, so the
//! result says what happened, and not whether it was intended. The cost is linear in the size of
//! the versions.

use std::collections::{BTreeSet, HashSet};

use super::events::{Event, find_aliases, line, list_events};
use super::newest::NewerLines;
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
    /// The commits that were made in this clone.
    pub own: &'a BTreeSet<String>,
}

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
    let mut history = RowHistory::read(versions, path, listed, after.is_empty())?;
    // A pulled commit that branches off an old one must not seem older than the known commits.
    history.steps.sort_by_key(|step| origins.pulled.contains(&step.git.commit.id));
    let aliases = find_aliases(versions, &origins.pulled, path, &history.steps);

    let mut found = Vec::new();
    let events = list_events(&history.steps, &origins.pulled, &aliases);
    let mut newer_lines = NewerLines::new(versions, path, &origins.pull.to, &history.steps);
    let mut is_file_restored = false;
    for (subject, events) in &events {
        let line_before = before.as_ref().map(|rows| line(rows, subject, &aliases));
        let current = line(&after, subject, &aliases);
        let Some((event, replacement)) = find_return(events, line_before, current) else {
            continue;
        };
        let has_same_key = [&event.step.parents[event.parent], &event.step.rows]
            .iter()
            .all(|rows| rows.get(&Subject::DataKey) == after.get(&Subject::DataKey));
        let (name, restore_from) = match subject {
            Subject::Reader(name) => (Some(name.clone()), None),
            Subject::DataKey | Subject::Value(_) => {
                let name = if let Subject::Value(name) = subject { Some(name) } else { None };
                let lines = [line_before.flatten(), current];
                (name.cloned(), newer_lines.commit_with_newer_line(name, events, lines))
            }
        };
        let kind = match (subject, current.is_some(), restore_from.is_some()) {
            (Subject::Reader(_), false, _) if has_same_key => ReversalKind::ReaderDeleted,
            // A line that never had a valid value is no loss.
            (Subject::Reader(_), ..) | (_, false, false) => continue,
            (Subject::DataKey, true, true) => ReversalKind::FilePutBack,
            (Subject::DataKey, true, false) => ReversalKind::FileRestored,
            (Subject::DataKey, false, true) => ReversalKind::FileDeleted,
            (Subject::Value(_), true, true) => ReversalKind::ValuePutBack,
            (Subject::Value(_), true, false) => ReversalKind::ValueRestored,
            (Subject::Value(_), false, true) => ReversalKind::ValueDeleted,
        };
        // The return of the file explains the return of its values.
        is_file_restored |= kind == ReversalKind::FileRestored;
        if is_file_restored && kind == ReversalKind::ValueRestored {
            continue;
        }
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
        if **subject == Subject::DataKey && !is_file_restored {
            break;
        }
    }
    found.retain(|(_, event, _)| !origins.own.contains(event.step.git.commit.id.as_str()));
    if !found.is_empty() {
        let own = own_steps_outside(versions, origins, path, &history)?;
        found.retain(|(subject, event, _)| !own.iter().any(|own| event.is_copy_of(own, subject)));
    }
    let is_complete = !history.unread_commits.iter().any(|commit| origins.pulled.contains(commit));
    Ok((found.into_iter().map(|(.., reversal)| reversal).collect(), is_complete))
}

fn label(step: &Step) -> CommitLabel {
    let commit = &step.git.commit;
    CommitLabel { id: commit.id.clone(), author: commit.author.clone(), timestamp: commit.time }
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

/// The user's own changes to the file that are not in HEAD's history, because a squash or a rebase
/// on the server has replaced their commits.
fn own_steps_outside(
    versions: &mut Versions,
    origins: &Origins,
    path: &TreePath,
    history: &RowHistory,
) -> Result<Vec<Step>> {
    let merged: HashSet<_> = history.steps.iter().map(|step| step.git.commit.id.as_str()).collect();
    let outside = origins.own.iter().map(String::as_str).filter(|commit| !merged.contains(commit));
    let listed = versions.project.repo().version_steps_of(outside, path)?;
    Ok(RowHistory::read(versions, path, listed, true)?.steps)
}
