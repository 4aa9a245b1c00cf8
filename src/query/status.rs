//! `status`: what is staged, what was edited by hand, and what runs.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::change::{Change, WaitingRequest, compare, requests, staged_state};
use crate::error::{Error, Result};
use crate::format::is_encrypted;
use crate::fs::TreePath;
use crate::git::Exposure;
use crate::hub;
use crate::layers::{Definition, Resolved};
use crate::service::{self, ServiceInfo};
use crate::store::{Action, State, Touched};
use crate::workspace::Workspace;

#[derive(Debug, Serialize)]
pub struct Status {
    pub environment: String,
    /// The layers in scope that exist, lowest first.
    pub files: Vec<TreePath>,
    pub staged: Vec<Change>,
    /// This work tree's newest snapshot, and how the files differ from it.
    pub snapshot: Option<String>,
    pub hand_edits: Vec<Change>,
    pub temporary: Vec<Change>,
    /// The variables that agents are waiting for.
    pub requests: Vec<WaitingRequest>,
    /// The local values that keep a shared one from counting.
    pub hiding: Vec<Hiding>,
    /// In a new work tree, the ignored config files that the main one has.
    pub lacking: Vec<TreePath>,
    pub services: Vec<ServiceInfo>,
    /// Files that cannot be read. The rest of the status is given all the same.
    pub problems: Vec<Error>,
}

#[derive(Debug, Serialize)]
pub struct Hiding {
    pub variable: String,
    pub source: String,
    /// The encrypted file.
    pub shared: TreePath,
    pub is_equal: bool,
}

fn hiding(workspace: &Workspace, resolved: &Resolved) -> Vec<Hiding> {
    let is_shared = |definition: &&Definition| definition.source.file().is_some_and(is_encrypted);
    let mut is_tracked = BTreeMap::new();
    let hides = |definitions: &Vec<Definition>| {
        let winner = definitions.last().filter(|winner| !is_shared(winner))?;
        let hidden = definitions.iter().rfind(is_shared)?;
        // A committed layer that does so is the team's own choice.
        let ask = |file| workspace.repo().exposure(file).is_ok_and(|it| it == Exposure::Tracked);
        let is_committed = winner
            .source
            .file()
            .is_some_and(|file| *is_tracked.entry(file.clone()).or_insert_with(|| ask(file)));
        Some(Hiding {
            variable: winner.name.clone(),
            source: winner.source.to_string(),
            shared: hidden.source.file().filter(|_| !is_committed)?.clone(),
            is_equal: winner.value == hidden.value,
        })
    };
    resolved.by_name.values().filter_map(hides).collect()
}

pub fn status(workspace: &Workspace) -> Result<Status> {
    let edits = workspace.store.stage()?;
    let mut shelf = workspace.store.shelf()?;
    let newest = shelf.own().next().cloned();
    let paths = edits
        .iter()
        .map(|edit| &edit.file)
        .chain(newest.iter().flat_map(|manifest| &*manifest.files));
    let state = workspace.survey(&paths.cloned().collect::<Vec<_>>())?;
    let scope = workspace.scope(&state);

    let mut problems: Vec<Error> = Vec::new();
    let mut problem = |error: Error| {
        if problems.iter().all(|known| known.message != error.message) {
            problems.push(error);
        }
    };
    let resolved = workspace.resolve(&scope, &state).map_err(&mut problem).unwrap_or_default();
    workspace.mention_remarks(&resolved, None);
    if let Err(error) = resolved.require_access() {
        workspace.notes.note(error.message);
        error.hint.into_iter().for_each(|hint| workspace.notes.hint(hint));
    }
    // The main work tree may be gone or broken, which is no fault of this one's.
    let is_new = workspace.repo().is_linked() && newest.is_none();
    let lacking = is_new.then(|| hub::lacking(workspace).ok()).flatten().unwrap_or_default();
    if !lacking.is_empty() {
        workspace.notes.hint("`git env hub sync` brings them, and `git env hook install --worktrees` does so for each new work tree");
    }
    let pending = staged_state(workspace, &state, &edits)
        .map_err(&mut problem)
        .unwrap_or_else(|()| state.clone());
    // A broken file that is not in scope stops nothing here.
    for error in state.problems() {
        if problems.iter().all(|known| known.message != error.message) {
            workspace.notes.note(error.message);
        }
    }
    let kept = match newest.as_ref().map(|manifest| shelf.load(manifest)).transpose() {
        Ok(archive) => archive.map(|archive| State { files: archive.state.files, ..state.clone() }),
        Err(error) if error.is_loss() => {
            workspace.notes.note(error.message);
            workspace.notes.hint(workspace.store.backups_hint());
            None
        }
        Err(error) => return Err(error),
    };

    let newest = newest.filter(|_| kept.is_some());
    let mut kept = kept.unwrap_or_else(|| state.clone());
    let redactor = workspace.redactor(&workspace.secrets(&[&kept, &state, &pending]))?;
    // A file that is gone is one line, not one for each of its keys.
    let mut hand_edits = Vec::new();
    for path in
        kept.differing_files(&state).into_iter().filter(|path| state.content(path).is_none())
    {
        kept.files.remove(&path);
        workspace.notes.hint(format!("{path} is gone; `git env snapshot restore` brings it back"));
        hand_edits.push(Change::new(
            Touched { file: Some(path), variable: None, action: Action::Removed },
            [None, None],
        ));
    }
    hand_edits.extend(compare(&kept, &state, &redactor));
    workspace.mention_unread(&scope, &state, None);
    workspace.mention_layers_below(&state);
    let mut files = scope.layers(&workspace.config, &state);
    files.retain(|path| state.content(path).is_some());
    Ok(Status {
        environment: scope.environment,
        files,
        staged: compare(&state, &pending, &redactor),
        snapshot: newest.map(|manifest| manifest.id),
        hand_edits,
        temporary: compare(
            &State { overrides: Default::default(), ..state.clone() },
            &state,
            &redactor,
        ),
        requests: requests(workspace, &state, &redactor)?,
        hiding: hiding(workspace, &resolved),
        lacking,
        services: service::describe(workspace, &state)?,
        problems,
    })
}
