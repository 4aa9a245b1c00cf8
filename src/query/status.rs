//! `status`: reports the staged changes, the manual edits, and the state of the services.

use std::collections::BTreeSet;

use serde::Serialize;

use super::local_overrides::{LocalOverride, find_local_overrides};
use super::packages::{PackageInfo, resolve_package};
use crate::agent::{WaitingRequest, waiting_requests};
use crate::diagnostic::{HubNote, QueryHint};
use crate::edit::staged_state;
use crate::error::{Error, Kind, Result};
use crate::fs::TreePath;
use crate::history::state_before_manual_edits;
use crate::hub;
use crate::project::{Change, Project, Selection, list_changes};
use crate::resolve::Resolved;
use crate::secret::Redactor;
use crate::service::{self, ServiceInfo};
use crate::store::{Action, AuditItem, Operation, SnapshotKind, State};
use crate::team::{AccessRequest, FileConflict, access_requests, list_conflicts};
use crate::template::{MissingKeys, find_missing_keys};

#[derive(Debug, Serialize)]
pub struct Status {
    pub environment: String,
    /// The layers in scope that exist, lowest first.
    pub files: Vec<TreePath>,
    /// The ignored config files below the selected directory that are not layers.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub found_files: Vec<TreePath>,
    /// The `found_files` that have a syntax error.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unparsed_files: Vec<TreePath>,
    /// The packages below the selected directory.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub packages: Vec<PackageStatus>,
    /// The encrypted files that have a merge conflict.
    pub conflicts: Vec<FileConflict>,
    pub staged: Vec<Change>,
    /// The id of this work tree's newest snapshot, not counting the snapshots after manual edits.
    pub snapshot: Option<String>,
    /// The manual edits: how they changed the files since the last applied change or named snapshot.
    pub hand_edits: Vec<Change>,
    /// The temporary overrides.
    pub temporary: Vec<Change>,
    /// The variables that agents are waiting for.
    pub requests: Vec<WaitingRequest>,
    /// The people who wait for access to the encrypted files.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub access_requests: Vec<AccessRequest>,
    /// The local values that override a value from the team's encrypted file.
    #[serde(rename = "hiding")]
    pub local_overrides: Vec<LocalOverride>,
    /// In a new work tree, the ignored config files that exist only in the main work tree.
    #[serde(rename = "lacking")]
    pub missing_files: Vec<TreePath>,
    /// The keys that a template has, and that `template fill` would add.
    pub missing_keys: Vec<MissingKeys>,
    pub services: Vec<ServiceInfo>,
    /// The errors of files that cannot be read. The rest of the status is still reported.
    pub problems: Vec<Error>,
}

#[derive(Debug, Serialize)]
pub struct PackageStatus {
    #[serde(flatten)]
    pub package: PackageInfo,
    /// The number of variables that the package's own files set.
    pub variable_count: usize,
}

/// Collects the status of the selection. A file that cannot be read does not fail the command, and
/// is reported in `Status::problems` or in a note.
pub fn status(project: &Project, selection: &Selection) -> Result<Status> {
    project.start_history();
    let edits = project.store.staged_edits()?;
    let paths: Vec<_> = edits.iter().map(|edit| edit.file.clone()).collect();
    let layers = project.load_layers(selection, &paths)?;
    let search = project.repo().search_env_files()?;
    let state = project.load_searched_files(selection, layers, &search)?;
    let snapshot = snapshot_before_manual_edits(project)?;
    let scope = project.scope(selection, &state);

    let mut problems = Vec::new();
    let resolved = project.resolve(&scope, &state).unwrap_or_else(|error| {
        problems.push(error);
        Resolved::default()
    });
    project.note_parse_warnings(&resolved, None);
    if let Err(error) = resolved.require_access()
        && error.kind != Kind::Conflict
    {
        if let Some(hint) = error.hint.clone() {
            project.notes.hint(hint);
        }
        project.notes.note(error);
    }
    if let Some(borrowed) = project.store.borrowed_settings()? {
        project.notes.note(HubNote::UsesBorrowedSettings { source: borrowed.source });
    }
    let is_new_worktree = project.repo().is_linked() && snapshot.is_none();
    let missing_files =
        if is_new_worktree { find_missing_files(project, selection) } else { Vec::new() };
    let staged = staged_state(project, &state, &edits).unwrap_or_else(|error| {
        if !is_reported(&problems, &error) {
            problems.push(error);
        }
        state.clone()
    });
    // A broken file that is not a layer of the selection is only a note.
    for error in state.file_errors() {
        if !is_reported(&problems, &error) {
            project.notes.note(error);
        }
    }

    let baseline = state_before_manual_edits(project, &state)?;
    note_overwritten_files(project, &state)?;
    // A template would give the main work tree's ports and no secrets, so the sync comes first.
    let mut missing_keys = Vec::new();
    if missing_files.is_empty() {
        missing_keys = find_missing_keys(project, selection, &search.files, &state, &staged);
    }
    // A deleted file should be restored, and not filled again from its template.
    missing_keys.retain(|MissingKeys { target, .. }| {
        state.content(target).is_some() || baseline.content(target).is_none()
    });
    let redactor = project.redactor(&project.secrets(selection, &[&baseline, &state, &staged]))?;
    let manual_edits = find_manual_edits(project, baseline, &state, &redactor);

    project.note_unread_files(&scope, &state, None);
    service::note_unread_layers(project, selection, &state, None);
    let mut local_overrides = find_local_overrides(project, &resolved);
    let mut packages = Vec::new();
    let mut all_resolved = vec![resolved];
    for package in project.packages(selection, &state, &search.files) {
        let (package, resolved) = resolve_package(project, &package, &state);
        if let Some(problem) = package.problem.clone().filter(|it| !is_reported(&problems, it)) {
            project.notes.note(problem);
        }
        local_overrides.extend(find_local_overrides(project, &resolved));
        packages.push(PackageStatus { package, variable_count: resolved.by_name.len() });
        all_resolved.push(resolved);
    }
    project.note_missing_consent(project.layer_stack(&[], None, &state), &all_resolved);
    if packages.is_empty() {
        project.note_layers_below(selection, &state);
    }
    let mut files = scope.layers(&project.config, &state);
    files.retain(|path| state.has_layer(path));
    let layers: BTreeSet<_> =
        packages.iter().flat_map(|it| &it.package.files).chain(&files).collect();
    let is_listed = |file: &&TreePath| selection.directory.contains(file) && !layers.contains(file);
    let found_files: Vec<_> = state.found.iter().filter(is_listed).cloned().collect();
    let has_syntax_error =
        |file: &&TreePath| state.document(file).is_err_and(|it| it.kind == Kind::Syntax);
    let unparsed_files = found_files.iter().filter(has_syntax_error).cloned().collect();
    let without_overrides = State { overrides: Default::default(), ..state.clone() };
    Ok(Status {
        environment: scope.environment,
        files,
        found_files,
        unparsed_files,
        packages,
        conflicts: list_conflicts(project, &state)?,
        staged: list_changes(&state, &staged, &redactor),
        snapshot,
        hand_edits: manual_edits,
        temporary: list_changes(&without_overrides, &state, &redactor),
        requests: waiting_requests(project, selection, &state, &redactor)?,
        access_requests: access_requests(project),
        local_overrides,
        missing_files,
        missing_keys,
        services: service::describe(project, selection, &state)?,
        problems,
    })
}

fn snapshot_before_manual_edits(project: &Project) -> Result<Option<String>> {
    let snapshots = project.store.snapshots()?;
    let found = snapshots.in_this_worktree().find(|manifest| {
        manifest.operation != Operation::HandEdit || manifest.kind != SnapshotKind::After
    });
    Ok(found.map(|manifest| manifest.id.clone()))
}

/// Adds a note for each ignored file that is still missing because git overwrote it.
fn note_overwritten_files(project: &Project, state: &State) -> Result<()> {
    let Some(recorded) = project.store.recorded_files()? else { return Ok(()) };
    for (path, snapshot) in &recorded.overwritten {
        if state.content(path).is_none() && project.store.snapshots()?.find(snapshot).is_ok() {
            project.note_overwritten_file(path, snapshot, true);
        }
    }
    Ok(())
}

fn is_reported(problems: &[Error], error: &Error) -> bool {
    problems.iter().any(|problem| problem.message == error.message)
}

/// The ignored config files that exist only in the main work tree. Adds a hint if there are any.
fn find_missing_files(project: &Project, selection: &Selection) -> Vec<TreePath> {
    // A deleted or broken main work tree must not fail the status of this work tree.
    let files = hub::files_missing_from_worktree(project, selection).unwrap_or_default();
    if !files.is_empty() {
        project.notes.hint(QueryHint::SyncMissingFiles);
    }
    files
}

/// The changes from `baseline` to `current`. A deleted file is reported as one change, and not as
/// one change for each of its keys.
fn find_manual_edits(
    project: &Project,
    mut baseline: State,
    current: &State,
    redactor: &Redactor,
) -> Vec<Change> {
    let mut changes = Vec::new();
    baseline.copy_conflicted_files_from(current);
    for path in baseline.differing_files(current) {
        if current.content(&path).is_none() {
            baseline.files.remove(&path);
            let file = path.relative_to(&project.repo().current_directory);
            project.notes.hint(QueryHint::RestoreDeletedFile { file });
            let deleted = AuditItem { file: Some(path), variable: None, action: Action::Removed };
            changes.push(Change::from_item(deleted));
        }
    }
    changes.extend(list_changes(&baseline, current, redactor));
    changes
}
