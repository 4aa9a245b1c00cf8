//! `run`: prepares a command and its variables. The front end starts the command, because the
//! front end owns the terminal.

use std::ffi::OsString;

use super::environment::{CommandOverrides, Fetch, ReferenceConsent, ResolvedEnvironment};
use super::value_files::pass_as_files;
use crate::check::{self, Problem};
use crate::diagnostic::RunNote;
use crate::error::{Error, Result};
use crate::process::{DIRENV_STATE, GuardedDirectory, Program};
use crate::project::{Project, Selection};
use crate::resolve::{AccessErrors, Source};
use crate::secret::{Secrets, StreamMask};
use crate::store::Overrides;

pub struct RunRequest {
    /// The program and its arguments.
    pub command: Vec<OsString>,
    pub overrides: CommandOverrides,
    /// Do not run the command if a variable breaks its `[vars]` rule.
    pub check_rules: bool,
    /// Pass the secrets to the command.
    pub with_secrets: bool,
    /// Redact the secrets in the command's output.
    pub redact_output: bool,
}

/// A command that has passed the checks, and that the front end can start.
pub struct ReadyCommand {
    pub program: Program,
    /// Set if the program's output must be redacted. Each output stream needs its own clone.
    pub mask: Option<StreamMask>,
    /// The files of `--as-file`. They are removed when this is dropped.
    pub files: Option<GuardedDirectory>,
    /// The selection that the variables come from. A profile can change its environment.
    pub selection: Selection,
}

pub enum PreparedCommand {
    Ready(Box<ReadyCommand>),
    /// The program must not start, because variables break their rules.
    Invalid(Vec<Problem>),
}

/// Resolves and checks the variables for the command, without starting it.
pub fn prepare(
    project: &Project,
    selection: &Selection,
    request: RunRequest,
    user: &mut dyn ReferenceConsent,
) -> Result<PreparedCommand> {
    let fetch = if request.with_secrets { Fetch::Everything(Some(user)) } else { Fetch::Nothing };
    let environment =
        ResolvedEnvironment::load(project, selection, &request.overrides, &request.command, fetch)?;
    let ResolvedEnvironment { selection, state, resolved, wanted } = &environment;
    if request.with_secrets {
        AccessErrors::check(environment.wanted_definitions())?;
    }
    let withholds = !request.with_secrets || !wanted.is_everything();
    // Collecting the secrets takes time, so it is skipped if they are not needed.
    let secrets = if withholds || request.redact_output {
        environment.secrets(project)
    } else {
        Secrets::default()
    };
    let mut problems = Vec::new();
    if request.check_rules {
        problems = check::errors_before_running(project, selection, state, resolved)?;
        environment.keep_wanted_problems(project, &mut problems)?;
    }
    let mut program = Program {
        command: request.command,
        variables: resolved.values(),
        keeps_non_utf8: request.with_secrets,
    };
    program.variables.retain(|name, _| wanted.has(name));
    if !wanted.is_everything() {
        let removed = environment.names_withheld_by_only(project, &secrets)?;
        program.variables.extend(removed.into_iter().map(|name| (name, None)));
    }
    if withholds || !request.overrides.as_files.is_empty() {
        // An `.envrc` can also load the secrets without `git env direnv`, as with `dotenv`.
        program.variables.extend(DIRENV_STATE.map(|name| (name.to_owned(), None)));
    }

    if !request.with_secrets {
        let secret_names = environment.secret_names(project, &secrets)?;
        // A problem with a secret does not matter, because the command does not receive secrets.
        let is_secret =
            |name: &String| secret_names.contains(name) || project.classifier.is_secret_name(name);
        problems.retain(|problem| !problem.variable.as_ref().is_some_and(is_secret));
        if !secret_names.is_empty() {
            project.notes.note(RunNote::SecretsNotPassed { names: secret_names.clone() });
        }
        // `None` removes the variable from the environment that the command inherits.
        program.variables.extend(secret_names.into_iter().map(|name| (name, None)));
    }
    if !problems.is_empty() {
        problems.iter_mut().for_each(|it| project.fit_to_repo(&mut it.message, &mut it.hint));
        return Ok(PreparedCommand::Invalid(problems));
    }
    note_overridden_shell_variables(project, &environment);
    if !request.overrides.keeps_references {
        check::note_near_references(project, resolved);
    }
    let mask = if request.redact_output {
        Some(output_mask(project, &environment, &secrets)?)
    } else {
        None
    };
    let files = pass_as_files(project, &environment, &request.overrides.as_files, &mut program)?;
    let selection = environment.selection;
    Ok(PreparedCommand::Ready(Box::new(ReadyCommand { program, mask, files, selection })))
}

/// The variables that `run` gives to a command, and the secrets that the command could print.
#[derive(Default)]
pub struct CommandVariables {
    pub values: Overrides,
    pub secrets: Secrets,
    /// Why a reference was not fetched. Its variable is missing from `values`.
    pub fetch_error: Option<Error>,
}

/// Resolves the variables for `command`, without checking them against their rules.
pub fn command_variables(
    project: &Project,
    selection: &Selection,
    command: &[OsString],
) -> Result<CommandVariables> {
    let overrides = CommandOverrides::default();
    let environment = ResolvedEnvironment::load(
        project,
        selection,
        &overrides,
        command,
        Fetch::Everything(None),
    )?;
    let resolved = &environment.resolved;
    let mut values = resolved.values();
    let mut fetch_error = None;
    // The command may decrypt such a value itself, as `dotenvx run` does.
    for definition in resolved.effective_definitions() {
        if let Some(error) = definition.access_error() {
            values.remove(&definition.name);
            if definition.has_reference || definition.is_in_conflict() {
                fetch_error.get_or_insert_with(|| error.clone());
            }
        }
    }
    Ok(CommandVariables { values, secrets: environment.secrets(project), fetch_error })
}

/// Adds a note that names the variables for which a file overrides a different value of the shell.
fn note_overridden_shell_variables(project: &Project, environment: &ResolvedEnvironment) {
    let mut names = Vec::new();
    for definition in environment.wanted_definitions() {
        if matches!(definition.source, Source::File { .. })
            && let Some(shell_value) = project.inherited.get(&definition.name)
            && Some(shell_value) != definition.value.as_ref()
        {
            names.push(definition.name.clone());
        }
    }
    if !names.is_empty() {
        project.notes.note(RunNote::FilesOverrideShell { names });
    }
}

/// A mask for `secrets`, for past secrets, and for the secrets of other environments and packages.
fn output_mask(
    project: &Project,
    environment: &ResolvedEnvironment,
    secrets: &Secrets,
) -> Result<StreamMask> {
    let selection = &environment.selection;
    let all_files = project.load_remaining_files(selection, environment.state.clone())?;
    let mut all_secrets = project.secrets(selection, &[&all_files]);
    all_secrets.add(secrets);
    let past_secrets = project.store.past_secrets()?;
    Ok(StreamMask::new(&project.classifier, &all_secrets.with_encodings(), &past_secrets))
}
