//! `git env check`: runs all checks, and collects their problems in one report.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Serialize;

use super::directories::{ResolvedDirectory, config_directories};
use super::fetching::fetch_errors;
use super::project_values::ProjectValues;
use super::real_secrets::RealSecrets;
use super::secret_references::reference_warnings;
use super::{Problem, Severity, app_key, code, exposure, lines, rules, templates, values};
use crate::detect::{self, EnvTemplate};
use crate::diagnostic::ContainerNote;
use crate::error::{Kind, Result};
use crate::format::FileFormat;
use crate::fs::TreePath;
use crate::project::{Caller, Project, Selection};
use crate::resolve::{Resolved, Scope, is_layer_name};
use crate::secret::Redactor;
use crate::source::UserProviders;
use crate::store::State;

#[derive(Debug, Serialize, JsonSchema)]
pub struct CheckReport {
    pub ok: bool,
    pub environment: String,
    /// The layers that were read.
    pub files: BTreeSet<TreePath>,
    /// The layers whose variables are not known, because they were not read.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub unread_layers: BTreeSet<TreePath>,
    pub errors: usize,
    pub warnings: usize,
    pub problems: Vec<Problem>,
}

#[derive(Clone, Copy, Default)]
pub struct CheckOptions {
    /// Also compare the variables with the source code.
    pub with_code: bool,
    /// A warning makes the check fail too.
    pub is_strict: bool,
    /// Fetch the values that other programs supply, and check those too.
    pub fetches: bool,
}

/// Checks the layers of the selected directory and of its subdirectories.
pub fn check(
    project: &Project,
    selection: &Selection,
    CheckOptions { with_code, is_strict, fetches }: CheckOptions,
) -> Result<CheckReport> {
    let search = project.repo().search_env_files()?;
    let env_files = &search.files;
    let mut state = project.load_layers(selection, &[])?;
    project.load_found_files(selection, &mut state, &search)?;
    if project.repo().lacks_git() {
        project.require_config_file(selection, &state)?;
    }
    let mut templates = detect::load_templates(project, env_files);
    templates.retain(|template| {
        let directory = template.target.parent();
        (is_selected(selection, &directory) || directory.contains(&selection.directory))
            && !project.is_side_directory(selection, &directory)
    });
    let project_values = ProjectValues::load(project, &state, &templates)?;

    let mut checker = Checker {
        project,
        selection,
        state: &state,
        project_values: &project_values,
        fetches,
        problems: Vec::new(),
        directories: Vec::new(),
        layers: BTreeSet::new(),
        hidden_layers: BTreeSet::new(),
    };
    checker.check_directories(&templates)?;
    checker.check_standalone_files();
    checker.check_environment()?;
    // An invalid pattern in the settings is an error, even if its variable is not set.
    for rule in project.config.rules.values() {
        rule.pattern()?;
    }
    let redactor = project.redactor_for_state(selection, &state)?;
    checker.check_files(&redactor)?;
    checker.check_variables(&templates, &redactor, with_code)?;

    let Checker { mut problems, mut layers, mut hidden_layers, .. } = checker;
    for problem in &mut problems {
        report_at_symlink_target(project, &state, problem);
        project.fit_to_repo(&mut problem.message, &mut problem.hint);
    }
    problems.sort();
    problems.dedup();
    let errors = problems.iter().filter(|problem| problem.severity == Severity::Error).count();
    let warnings = problems.len() - errors;
    let scope = project.scope(selection, &state);
    project.note_unread_files(&scope, &state, None);
    if fetches {
        hidden_layers.iter().for_each(|file| project.retract_unread_layer_note(file));
        layers.append(&mut hidden_layers);
    }
    project.note_encrypted_file_that_is_no_layer(selection, &state);
    project.note_staged_changes(|_| true)?;
    Ok(CheckReport {
        ok: errors == 0 && (warnings == 0 || !is_strict),
        environment: scope.environment,
        files: layers,
        unread_layers: hidden_layers,
        errors,
        warnings,
        problems,
    })
}

/// Packages often link to one shared `.env`. Its problems are then reported once, for that file.
fn report_at_symlink_target(project: &Project, state: &State, problem: &mut Problem) {
    if let Some(file) = &mut problem.file
        && let Some(target) = linked_file(project, state, file)
    {
        *file = target;
    }
}

/// The other config file that `file` is a symlink to.
fn linked_file(project: &Project, state: &State, file: &TreePath) -> Option<TreePath> {
    let target = file.resolve_symlinks(&project.repo().root)?;
    (target != *file && state.content(&target).is_some()).then_some(target)
}

/// Whether `directory` is checked. If a service is selected, only the service's directory is.
fn is_selected(selection: &Selection, directory: &TreePath) -> bool {
    selection.directory.contains(directory)
        && selection.service.as_ref().is_none_or(|service| service.dir == *directory)
}

/// The layers of one checked directory.
struct DirectoryLayers {
    scope: Scope,
    readable: Vec<TreePath>,
    has_unreadable_layer: bool,
}

/// The state of one run of `check`.
struct Checker<'a> {
    project: &'a Project,
    selection: &'a Selection,
    state: &'a State,
    project_values: &'a ProjectValues,
    fetches: bool,
    problems: Vec<Problem>,
    /// The checked directories in which every layer could be read, sorted by path.
    directories: Vec<ResolvedDirectory>,
    /// The layers that exist and could be read.
    layers: BTreeSet<TreePath>,
    /// The other layers: named pipes, and files that sops has wrapped.
    hidden_layers: BTreeSet<TreePath>,
}

impl Checker<'_> {
    /// Finds the errors in each selected directory, and fills `directories` and `layers`.
    fn check_directories(&mut self, templates: &[EnvTemplate]) -> Result<()> {
        let mut directories = config_directories(self.project, self.selection, self.state);
        directories.extend(templates.iter().map(|template| template.target.parent()));
        let mut checked = Vec::new();
        for directory in &directories {
            if is_selected(self.selection, directory)
                && !self.project.is_side_directory(self.selection, directory)
            {
                checked.push(self.read_layers(directory));
            }
        }
        let resolved = self.resolve(&checked)?;
        if !self.fetches {
            self.project
                .note_missing_consent(self.project.layer_stack(&[], None, self.state), &resolved);
        }
        for (layers, resolved) in checked.into_iter().zip(resolved) {
            self.check_directory(layers, resolved)?;
        }
        let is_set = |name: &str| {
            self.directories.iter().any(|directory| rules::has_value(&directory.resolved, name))
        };
        self.problems.retain(|problem| !rules::is_set_elsewhere(self.project, problem, &is_set));
        Ok(())
    }

    /// Finds the layers of `directory`, and reports those that cannot be read.
    fn read_layers(&mut self, directory: &TreePath) -> DirectoryLayers {
        let Self { project, selection, state, .. } = *self;
        let scope =
            project.scope_for_directory(selection, directory, selection.service.as_ref(), state);
        let mut readable = Vec::new();
        let mut has_unreadable_layer = false;
        for file in scope.layers(&project.config, state) {
            match state.document(&file) {
                Ok(_) => readable.push(file),
                Err(_) if state.is_wrapped_by_sops(&file) => readable.push(file),
                Err(error) => {
                    self.problems.push(Problem::unreadable(&file, error));
                    has_unreadable_layer = true;
                }
            }
        }
        DirectoryLayers { scope, readable, has_unreadable_layer }
    }

    /// The variables of each directory. Fetching calls each secret manager once for all of them.
    fn resolve(&self, directories: &[DirectoryLayers]) -> Result<Vec<Resolved>> {
        let Self { project, state, .. } = *self;
        let stacks = directories
            .iter()
            .map(|it| project.layer_stack(&it.readable, it.scope.loader(), state));
        if !self.fetches {
            return stacks.map(|stack| project.resolve_stack(stack)).collect();
        }
        // A cached value would not show that its secret can still be fetched.
        let project = project.with_caller(Caller { refresh: true, ..project.caller.clone() });
        project.resolve_and_fetch_many(&Vec::from_iter(stacks), &|_, _| true)
    }

    fn check_directory(&mut self, layers: DirectoryLayers, resolved: Resolved) -> Result<()> {
        let Self { project, selection, state, .. } = *self;
        let DirectoryLayers { scope, readable, has_unreadable_layer } = layers;
        let mut errors =
            rules::find_errors(project, selection, state, &scope.directory, &resolved)?;
        errors.extend(fetch_errors(&resolved, self.fetches));
        if has_unreadable_layer || !resolved.unread_layers.is_empty() {
            // A required variable may be in the layer that cannot be read.
            errors.retain(|error| error.rule != rules::REQUIRED);
        } else {
            self.directories.push(ResolvedDirectory { scope, resolved });
        }
        self.problems.extend(errors);
        for file in readable {
            if state.hides_names(&file) {
                self.hidden_layers.insert(file);
            } else if state.content(&file).is_some() {
                self.layers.insert(file);
            }
        }
        Ok(())
    }

    /// Reports a named environment that has no file. It is an error where `run` would fail.
    fn check_environment(&mut self) -> Result<()> {
        match self.project.require_environment(self.selection, self.state) {
            Err(error) if error.kind == Kind::Refused => {
                let lacks_git = self.project.repo().lacks_git();
                let severity = if lacks_git { Severity::Error } else { Severity::Warning };
                self.problems
                    .push(Problem { severity, ..Problem::from_error("environment", error) });
                Ok(())
            }
            other => other,
        }
    }

    /// Reports the standalone files that cannot be read. A `.cfg` file need not be INI.
    fn check_standalone_files(&mut self) {
        for file in self.state.files.keys() {
            if FileFormat::of(file).is_standalone_config()
                && !self.state.undeclared.contains(file)
                && is_selected(self.selection, &file.parent())
                && let Err(error) = self.state.document(file)
                && error.kind != Kind::Usage
            {
                self.problems.push(Problem::unreadable(file, error));
            }
        }
    }

    /// Checks who can read the layers of every environment, and checks the lines of the layers of
    /// the selected environment.
    fn check_files(&mut self, redactor: &Redactor) -> Result<()> {
        let Self { project, selection, state, project_values, .. } = *self;
        let secrets = RealSecrets { project, state, redactor, project_values };
        let mut files = BTreeSet::new();
        for file in state.files.keys().chain(state.unreadable.keys()) {
            if self.layers.contains(file)
                || (is_layer_name(file) && is_selected(selection, &file.parent()))
            {
                files.insert(linked_file(project, state, file).unwrap_or_else(|| file.clone()));
            }
        }
        if project.repo().lacks_git() {
            project.notes.note(ContainerNote::NotCheckedWithoutGit);
            files.clear();
        }
        for file in &files {
            let is_in_side_directory =
                !self.layers.contains(file) && project.is_side_directory(selection, &file.parent());
            self.problems.extend(exposure::check_exposure(&secrets, file, is_in_side_directory)?);
        }
        for file in &self.layers {
            if FileFormat::of(file).has_envelope() {
                self.problems.extend(exposure::check_readers(state, file)?);
            } else {
                let document = state.document(file)?;
                self.problems.extend(lines::check_lines(
                    project,
                    selection,
                    state,
                    project_values,
                    &document,
                ));
            }
        }
        Ok(())
    }

    /// Adds the warnings about values, and compares the variables with the templates and the code.
    fn check_variables(
        &mut self,
        templates: &[EnvTemplate],
        redactor: &Redactor,
        with_code: bool,
    ) -> Result<()> {
        let Self { project, selection, state, project_values, .. } = *self;
        let directories = &self.directories;
        let providers = UserProviders::new(project.repo(), &project.inherited);
        for ResolvedDirectory { scope, resolved } in directories {
            self.problems.extend(reference_warnings(
                project,
                &providers,
                &scope.directory,
                resolved,
            ));
            self.problems.extend(values::check_values(
                project,
                state,
                resolved,
                project_values,
                redactor,
            ));
            self.problems.extend(app_key::warning(project, scope, resolved));
        }
        templates::note_missing_layer(
            project,
            directories,
            templates,
            &(&self.layers | &self.hidden_layers),
        );
        // The names that have been reported as missing or as a typo. Each is reported only once.
        let mut reported: BTreeSet<String> = self
            .problems
            .iter()
            .filter(|problem| problem.rule == rules::REQUIRED)
            .filter_map(|problem| problem.variable.clone())
            .collect();
        self.problems.extend(templates::compare(
            project,
            directories,
            templates,
            project_values,
            &mut reported,
        ));
        if with_code {
            self.problems.extend(code::compare(project, selection, state, directories, reported)?);
        }
        Ok(())
    }
}
