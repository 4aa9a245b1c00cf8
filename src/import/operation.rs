//! Turns the variables of an input into a request for `set`, and says what the user can do next.

use std::collections::{BTreeSet, HashSet};

use serde::Serialize;

use super::destination::{Chooser, Destination, Target};
use super::input::Input;
use super::read::{Contents, read_input};
use super::secrets::protect_encrypted_values;
use super::variable::Variable;
use crate::diagnostic::{ImportHint, ImportNote, TeamNote};
use crate::edit::{
    KeyPackages, SetRequest, TargetFiles, Timing, files_changed_by, staged_state_ignoring_errors,
};
use crate::error::{Error, Kind, Result};
use crate::format::{EditOp, FileFormat, has_secret_reference};
use crate::git::GitExposure;
use crate::hub;
use crate::project::{Project, Selection, environment_of};
use crate::query::{PackageChooser, Reach, packages_to_change};
use crate::store::{Action, Operation, State, Status};
use crate::transaction::{Observer, Options, Outcome};
use crate::value::Content;

/// The arguments of `import`.
pub struct ImportRequest {
    pub input: Input,
    pub target: Target,
    pub timing: Timing,
}

#[derive(Serialize)]
pub struct ImportOutcome {
    #[serde(flatten)]
    pub outcome: Outcome,
    /// The number of variables that already had the imported value.
    pub unchanged: usize,
    /// The names that were not imported.
    pub skipped: Vec<String>,
}

/// Stages or applies the variables of the input. No variable is removed.
pub fn import(
    project: &Project,
    selection: &Selection,
    ImportRequest { input, target, timing }: &ImportRequest,
    options: &Options,
    user: &mut (impl Observer + PackageChooser),
) -> Result<ImportOutcome> {
    let staged = project.store.staged_edits()?;
    let on_disk = project.load_all_files(selection, &files_changed_by(&staged))?;
    let state = &staged_state_ignoring_errors(project, &on_disk, &staged)?;
    let contents = &read_input(project, state, input)?;
    let destination = Chooser { project, state, input, contents }.choose(selection, target)?;
    let import = Import { project, state, input, contents, destination: &destination };
    import.check_references_can_be_copied()?;
    protect_encrypted_values(project, &destination.selection.directory, &contents.variables)?;

    let assignments = import.assignments();
    let current = selection;
    let Destination { selection, file } = &destination;
    let packages = match file {
        Some(_) => KeyPackages::new(),
        None => packages_to_change(project, selection, &assignments, Reach::OneFile, user)?,
    };
    let request = SetRequest {
        assignments,
        file: file.clone(),
        packages,
        everywhere: false,
        timing: *timing,
        operation: Some(Operation::Import),
    };
    let outcome = hub::set(project, selection, &request, options, user)?;
    if outcome.status == Status::Unchanged && !options.dry_run {
        project.store.remember_pending_secrets()?;
    }
    import.note_other_environment(&outcome, current);
    import.note_replaced_overrides(&outcome, target);
    if !matches!(outcome.status, Status::RolledBack | Status::Planned) {
        import.report_next_steps(outcome.status)?;
    }
    let changed: HashSet<_> = outcome.changes.iter().flat_map(|it| &it.item.variable).collect();
    let unchanged = contents.variables.iter().filter(|it| !changed.contains(&it.name)).count();
    Ok(ImportOutcome { outcome, unchanged, skipped: contents.skipped.clone() })
}

struct Import<'a> {
    project: &'a Project,
    state: &'a State,
    input: &'a Input,
    contents: &'a Contents,
    destination: &'a Destination,
}

impl Import<'_> {
    /// In the user's own layer, a reference is followed without the consent that a tracked file
    /// needs. Its path also starts from the directory of that layer.
    fn check_references_can_be_copied(&self) -> Result<()> {
        let Self { project, state, input, .. } = *self;
        let Destination { selection, file } = self.destination;
        for Variable { name, op, line, .. } in &self.contents.variables {
            let template = op.as_ref().and_then(EditOp::template).unwrap_or_default();
            let Some(referenced_file) = template.as_file() else { continue };
            let layer = match file {
                Some(file) => file.clone(),
                None => TargetFiles::file_for_new_key(project, selection, state)?,
            };
            match &input.file {
                Some(source) if source.parent() == layer.parent() => {
                    project.sources.check_reference_can_be_copied(source, referenced_file)?;
                }
                _ => {
                    let cause = format!(
                        "{name} is a `$file:` reference, which can be imported only from a file \
                         beside {layer}; nothing was imported"
                    );
                    return Err(Error::at(Kind::Refused, &input.name, *line, cause)
                        .hint(ImportHint::ExportAsJson));
                }
            }
        }
        Ok(())
    }

    /// The edit of each variable. A reference stays a reference if the app's loader expands it.
    fn assignments(&self) -> Vec<(String, EditOp)> {
        let Self { project, state, .. } = *self;
        let Destination { selection, file } = self.destination;
        let loaders = match file {
            Some(file) => project.loaders_of(selection, file, state),
            None => Vec::from_iter(project.scope(selection, state).loader()),
        };
        let expands_references = loaders.iter().all(|loader| loader.expands_references());
        let mut assignments = Vec::new();
        let mut with_references = Vec::new();
        let mut replaced = Vec::new();
        for variable in &self.contents.variables {
            let op = match &variable.expanded {
                Some(text) if !expands_references => {
                    if !matches!(variable.op, Some(EditOp::Literal(_))) {
                        replaced.push(variable.name.clone());
                    }
                    Some(EditOp::Literal(text.clone()))
                }
                _ => variable.op.clone(),
            };
            if variable.has_outside_reference {
                with_references.push(variable.name.clone());
            }
            assignments.extend(op.map(|op| (variable.name.clone(), op)));
        }
        if !with_references.is_empty() {
            let is_protected = self.contents.is_protected;
            project
                .notes
                .note(ImportNote::OutsideReferences { keys: with_references, is_protected });
        }
        if !replaced.is_empty() {
            project.notes.note(ImportNote::ReferencesExpanded { keys: replaced });
        }
        assignments
    }

    /// Names each changed file that the app does not get without `-e`.
    fn note_other_environment(&self, outcome: &Outcome, selected: &Selection) {
        let Self { project, destination, .. } = *self;
        let files: BTreeSet<_> = outcome.changes.iter().flat_map(|it| &it.item.file).collect();
        let without_flag = selected.environment.as_deref();
        let without_flag = without_flag.filter(|_| !selected.is_environment_named);
        for file in files {
            // Some files are layers only if they exist.
            let mut state = self.state.clone();
            if !state.has_layer(file) {
                state.set_content(file, Content::new(""));
            }
            let scope_in = |environment: Option<&str>| {
                let service = selected.service.as_ref();
                let directory = &destination.selection.directory;
                let parent = file.parent();
                let directory = if parent.contains(directory) { directory } else { &parent };
                project.scope_in_environment(directory, service, environment, &state)
            };
            let has_file =
                |environment| scope_in(environment).layers(&project.config, &state).contains(file);
            if has_file(without_flag) {
                continue;
            }
            let others =
                [destination.selection.environment.as_deref(), environment_of(file.file_name())];
            let other = others.into_iter().flatten().find(|name| has_file(Some(*name)));
            project.notes.note(ImportNote::NotInCurrentEnvironment {
                file: file.to_string(),
                current: scope_in(without_flag).environment,
                other: other.map(String::from),
            });
        }
    }

    /// A personal layer may hold values that the user chose in place of those of the source.
    fn note_replaced_overrides(&self, outcome: &Outcome, target: &Target) {
        let (Some(file), Target::Default) = (&self.destination.file, target) else { return };
        let items = outcome.changes.iter().map(|change| &change.item);
        let replaced =
            items.filter(|it| it.action == Action::Changed && it.file.as_ref() == Some(file));
        let keys: Vec<_> = replaced.filter_map(|item| item.variable.clone()).collect();
        if !keys.is_empty() {
            let is_staged = outcome.status == Status::Staged;
            let file = file.to_string();
            self.project.notes.note(ImportNote::ReplacesOwnValues { file, keys, is_staged });
        }
    }

    fn report_next_steps(&self, status: Status) -> Result<()> {
        let Self { project, state, input, contents, .. } = *self;
        let Destination { selection, file } = self.destination;
        let notes = &project.notes;
        let is_encrypted = file.as_ref().is_some_and(|file| FileFormat::of(file).has_envelope());
        if is_encrypted {
            notes.note(TeamNote::LoadersCannotDecrypt);
        }
        let mut values = contents.variables.iter().filter_map(|it| it.op.as_ref()?.text());
        if values.any(|value| has_secret_reference(value.expose())) {
            notes.hint(ImportHint::AllowReferences);
        }
        let layers = project.scope(selection, state).layers(&project.config, state);
        let position = |file| layers.iter().position(|layer| layer == file);
        let source = input.file.as_ref().filter(|_| contents.is_protected);
        let (Some(source), Some(file)) = (source, file) else {
            self.note_plain_source();
            return Ok(());
        };
        if position(source).is_none() || position(file) < position(source) {
            return Ok(());
        }
        notes.note(ImportNote::SourceIsOverridden {
            source: source.to_string(),
            file: file.to_string(),
        });
        let here = &project.repo().current_directory;
        let is_tracked = project.exposure(state, source)? == GitExposure::Tracked;
        let (source, file) = (source.relative_to(here), file.relative_to(here));
        let is_staged = status == Status::Staged;
        notes.hint(if is_encrypted {
            ImportHint::ShareAndRemoveSource { source, file, is_tracked, is_staged }
        } else {
            ImportHint::KeepSourceOrEncrypt { source, file }
        });
        Ok(())
    }

    fn note_plain_source(&self) {
        let Self { project, input, contents, .. } = *self;
        let has_secret = |variable: &Variable| {
            let value = variable.op.as_ref().and_then(EditOp::text);
            value.is_some_and(|it| !project.classifier.secrets_in(&variable.name, it).is_empty())
        };
        if input.path.is_some()
            && !contents.is_protected
            && contents.variables.iter().any(has_secret)
        {
            project.notes.note(ImportNote::SourceHasPlainSecrets { source: input.name.clone() });
        }
    }
}
