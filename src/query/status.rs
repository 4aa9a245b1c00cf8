//! `status`: what is staged, what was edited by hand, and what runs.

use serde::Serialize;

use crate::change::{Change, compare, staged_state};
use crate::error::{Error, Result};
use crate::fs::TreePath;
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
    pub services: Vec<ServiceInfo>,
    /// Files that cannot be read. The rest of the status is given all the same.
    pub problems: Vec<Error>,
}

pub fn status(workspace: &Workspace) -> Result<Status> {
    let edits = workspace.store.stage()?;
    let mut shelf = workspace.store.shelf()?;
    let newest = shelf.own().next().cloned();
    let paths = edits
        .iter()
        .map(|edit| &edit.file)
        .chain(newest.iter().flat_map(|manifest| &manifest.files));
    let state = workspace.survey(&paths.cloned().collect::<Vec<_>>())?;
    let scope = workspace.scope(&state);

    let mut problems: Vec<Error> = Vec::new();
    let mut problem = |error: Error| {
        if problems.iter().all(|known| known.message != error.message) {
            problems.push(error);
        }
    };
    match workspace.resolve(&scope, &state) {
        Ok(resolved) => resolved
            .remarks
            .into_iter()
            .take(24)
            .for_each(|(_, remark)| workspace.notes.note(remark)),
        Err(error) => problem(error),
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
        services: service::describe(workspace, &state)?,
        problems,
    })
}
