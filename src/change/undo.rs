//! `undo`: takes back applied changes, newest first, and keeps what was edited by hand since.

use std::collections::BTreeSet;

use super::execute::execute;
use super::plan::{Observer, Options, Outcome, Plan};
use crate::error::{Error, Kind, Result};
use crate::format::Format;
use crate::fs::TreePath;
use crate::notes::listed;
use crate::store::{AuditEntry, ChangeRecord, LinkChanges, Operation, State, Status};
use crate::workspace::Workspace;

/// Takes back the last change, or with a correlation id, all that carry it.
pub fn undo(
    workspace: &Workspace,
    options: &Options,
    observer: &mut dyn Observer,
) -> Result<Outcome> {
    let _lock = options.lock(workspace, observer)?;
    let entries = standing_changes(workspace)?;
    let paths: Vec<_> =
        entries.iter().flat_map(|entry| &entry.changes).filter_map(|t| t.file.clone()).collect();
    let before = workspace.survey(&paths)?;
    let (mut after, mut links) = (before.clone(), LinkChanges::new());
    for entry in &entries {
        // Taking a reader's line away would leave them the key, and putting one back a retired key.
        if entry.operation.is_of_access() {
            workspace
                .notes
                .note("who can read a file is changed only by `git env key add` and `key remove`");
            continue;
        }
        let record = workspace.store.change_record(&entry.id)?.ok_or_else(|| {
            Error::new(Kind::Refused, format!("the record of change {} has expired", entry.id))
                .hint("`git env snapshot list` and `git env backup list` may still have the files")
        })?;
        reverse(workspace, &record, &mut after)?;
        // Where the change made a symlink, the link goes and its target stays.
        let root = &workspace.repo().root;
        links.extend(record.links.into_iter().filter(|(path, target)| {
            after.content(path).is_none()
                && path.under(root).read_link().is_ok_and(|found| found == **target)
        }));
    }
    if after.same_as(&before) {
        workspace
            .notes
            .note("nothing is left of that change; `git env undo` again goes further back");
    }
    mention_index(workspace, &before, &after, options)?;
    let undoes = entries.into_iter().map(|entry| entry.id).collect();
    execute(
        workspace,
        &Plan { undoes, links, ..Plan::new(Operation::Undo, before, after) },
        options,
        observer,
    )
}

/// After `--git-add`, the next commit would still hold what is being taken back.
fn mention_index(
    workspace: &Workspace,
    before: &State,
    after: &State,
    options: &Options,
) -> Result<()> {
    let mut objects = workspace.repo().objects()?;
    for path in before.differing_files(after).iter().filter(|_| !options.git_add) {
        let Some(staged) = objects.read(&format!(":0:{path}"))? else { continue };
        let is_committed =
            objects.find(&format!("HEAD:{path}"))?.is_some_and(|blob| blob.id == staged.id);
        if !is_committed
            && before.content(path).is_some_and(|content| content.expose() == staged.bytes)
        {
            workspace
                .notes
                .note(format!("git's index still has the change to {path}; `git add` updates it"));
        }
    }
    Ok(())
}

fn standing_changes(workspace: &Workspace) -> Result<Vec<AuditEntry>> {
    let worktree = workspace.store.worktree_id();
    let mut entries = workspace.store.audit_entries(worktree)?;

    let undone: BTreeSet<_> = entries.iter().flat_map(|entry| entry.undoes.clone()).collect();
    entries.retain(|entry| {
        matches!(entry.status, Status::Applied | Status::AppliedNotRestarted)
            && entry.worktree == worktree
            && entry.operation != Operation::Undo
            && (!workspace.caller.is_agent() || entry.author == workspace.caller.author)
            && !entry.changes.is_empty()
            && !undone.contains(&entry.id)
    });
    let whose = if workspace.caller.is_agent() { " of yours" } else { "" };
    let nothing = Error::new(Kind::Refused, format!("there is no change{whose} to undo"));
    let Some(wanted) = &workspace.caller.correlation_id else {
        entries.truncate(1);
        let hint = "for a hand edit, try `git env snapshot restore`";
        return if entries.is_empty() { Err(nothing.hint(hint)) } else { Ok(entries) };
    };
    let (chosen, others): (Vec<_>, Vec<_>) =
        entries.into_iter().partition(|e| e.correlation_id == *wanted);
    if chosen.is_empty() {
        let nothing = Error { message: format!("{nothing} with that correlation id"), ..nothing };
        return Err(
            nothing.suggest(wanted, others.iter().map(|entry| entry.correlation_id.as_str()))
        );
    }
    Ok(chosen)
}

fn reverse(workspace: &Workspace, record: &ChangeRecord, state: &mut State) -> Result<()> {
    let ChangeRecord { before, after, .. } = record;
    for path in before.differing_files(after) {
        reverse_file(workspace, record, &path, state)?;
    }
    for key in before.overrides.keys().chain(after.overrides.keys()) {
        if state.overrides.get(key) == after.overrides.get(key) {
            match before.overrides.get(key) {
                Some(value) => state.overrides.insert(key.clone(), value.clone()),
                None => state.overrides.remove(key),
            };
        }
    }
    if state.environment == after.environment {
        state.environment.clone_from(&before.environment);
    }
    Ok(())
}

fn reverse_file(
    workspace: &Workspace,
    record: &ChangeRecord,
    path: &TreePath,
    state: &mut State,
) -> Result<()> {
    if let Some(error) = state.unreadable.get(path) {
        return Err(error.clone());
    }
    if state.content(path) == record.after.content(path) {
        state.take_from(&record.before, path);
        return Ok(());
    }
    if record.links.contains_key(path) && state.content(path).is_some() {
        workspace
            .notes
            .note(format!("{path} was edited since it came back, so it is left as it is"));
        return Ok(());
    }
    if state.content(path).is_none() {
        return Err(Error::new(
            Kind::Conflict,
            format!("{path} has been deleted since the change; nothing was undone"),
        )
        .hint("bring it back with `git env snapshot restore`"));
    }
    let (Ok(before), Ok(after)) = (record.before.document(path), record.after.document(path))
    else {
        let why =
            if Format::of(path).is_some() { "did not parse then" } else { "has no keys to go by" };
        workspace.notes.note(format!("{path} was edited since and {why}, so it is left as it is"));
        return Ok(());
    };
    let (reversed, kept) = state.document(path)?.without_change(&before, &after)?;
    if !kept.is_empty() {
        let redactor = workspace.redactor_of(state)?;
        let kept = listed(kept.iter().map(|key| redactor.stored_key(&after, key)));
        workspace.notes.note(format!("changed again since, and left as it is in {path}: {kept}"));
    }
    state.put_document(reversed.into())
}
