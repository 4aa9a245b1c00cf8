//! Tells the user which layers an app does not read by itself, so that only git env delivers them.

use std::cell::LazyCell;
use std::collections::BTreeSet;

use super::app_process::app_of_command;
use super::discover::discover;
use super::discovered::DiscoveredService;
use crate::diagnostic::{ProjectNote, ServiceHint, TransactionHint};
use crate::format::Loader;
use crate::fs::TreePath;
use crate::process::ProcessIndex;
use crate::project::{AppRun, Project, Selection};
use crate::resolve::{Resolved, Scope, is_layer_name};
use crate::store::State;

/// Adds a note for each layer whose values an app gets only from git env, unless git env starts
/// that app. This covers the selected directory and, without a `key`, the apps below it.
///
/// Returns whether the selected directory may have such a layer. With a `key`, only the layers that its
/// value is built from count.
pub fn note_unread_layers(
    project: &Project,
    selection: &Selection,
    state: &State,
    key: Option<&str>,
) -> bool {
    let servers = LazyCell::new(|| discover(project, selection, state).unwrap_or_default());
    let mut selected_has_unread_layers = false;
    for directory in app_directories(project, selection, state, key.is_none()) {
        let is_selected = directory == selection.directory;
        let service = selection.service.as_ref().filter(|_| is_selected);
        let scope = project.scope_for_directory(selection, &directory, service, state);
        let Some(app) = &scope.app else { continue };
        if scope.named.has_unknown_files {
            selected_has_unread_layers |= is_selected;
            continue;
        }
        let Ok(resolved) = project.resolve(&scope, state) else { continue };
        let mut files = files_with_values(&resolved, key);
        // The usual project has only this file, and then the processes need not be searched.
        let is_usual = |file: &TreePath| {
            app.directory.join(".env").as_ref() == Some(file)
                && scope.app_finds_file(&project.config, state, file)
        };
        if app.loader != Loader::Symfony && files.iter().all(is_usual) {
            continue;
        }
        let server = servers.iter().find(|server| server.apps.contains_key(&app.directory));
        let loaded = files_loaded_in(project, &scope, state, server);
        files.retain(|file| !loaded.contains(file));
        selected_has_unread_layers |= is_selected && !files.is_empty();
        if files.is_empty() {
            continue;
        }
        match server {
            // A server that `git env run` started already has the values.
            Some(server) if !server.lacks_values(project, state) => continue,
            Some(server) => project
                .notes
                .hint(TransactionHint::TakeOverService { service: server.service.name.clone() }),
            None if is_started_by_git_env(project, &app.directory) => continue,
            None => project.notes.hint(ServiceHint::StartWithGitEnv),
        }
        for file in files {
            let (loader, file) = (app.loader.title(), file.to_string());
            project.notes.note(ProjectNote::AppDoesNotFindFile { loader, file });
        }
    }
    selected_has_unread_layers
}

/// The selected directory and, with `include_packages`, the directories below it that have a layer
/// or a service.
fn app_directories(
    project: &Project,
    selection: &Selection,
    state: &State,
    include_packages: bool,
) -> BTreeSet<TreePath> {
    let with_layers = state.files.keys().filter(|file| is_layer_name(file)).map(TreePath::parent);
    let with_services = project.config.services.values().map(|service| service.dir.clone());
    with_layers
        .chain(with_services)
        .filter(|directory| include_packages && selection.directory.contains(directory))
        .chain([selection.directory.clone()])
        .collect()
}

/// The files that supply the effective values, or those of `key` and of its references.
fn files_with_values(resolved: &Resolved, key: Option<&str>) -> BTreeSet<TreePath> {
    let mut pending = match key {
        Some(key) => vec![key],
        None => resolved.by_name.keys().map(String::as_str).collect(),
    };
    let mut seen = BTreeSet::new();
    let mut files = BTreeSet::new();
    while let Some(name) = pending.pop() {
        if let Some(definition) = resolved.get(name)
            && seen.insert(name)
        {
            files.extend(definition.source.file().cloned());
            pending.extend(definition.references.iter().map(String::as_str));
        }
    }
    files
}

/// The files that the app of `scope` loads in `server`. An app that is not running is assumed to be
/// started with its `dev` script, from the current shell.
fn files_loaded_in(
    project: &Project,
    scope: &Scope,
    state: &State,
    server: Option<&DiscoveredService>,
) -> Vec<TreePath> {
    let Some(app) = &scope.app else { return Vec::new() };
    let directory = &app.directory;
    let running = server.and_then(|server| server.apps.get(directory)).cloned();
    let process = running.unwrap_or_else(|| app_of_command(project, directory, "npm run dev"));
    let environment = server.map_or(&project.inherited, |server| &server.inherited);
    let run = AppRun { directory, process: &process, environment };
    let loaders = [&app.loader].into_iter().chain(&app.other_loaders);
    loaders
        .flat_map(|loader| project.files_loaded_by_app(scope, Some(*loader), run, state))
        .collect()
}

/// Whether the app in `directory` is declared, or runs in a service that git env has taken over.
fn is_started_by_git_env(project: &Project, directory: &TreePath) -> bool {
    if project.config.services.values().any(|service| service.dir == *directory) {
        return true;
    }
    let process_index = ProcessIndex::lazy();
    project.store.service_records().unwrap_or_default().into_iter().any(|mut record| {
        let launch = project.store.decrypt_launch(&record).ok().flatten();
        launch.is_some_and(|launch| launch.apps.contains_key(directory))
            && !record.tree.members_in(&process_index).is_empty()
    })
}
