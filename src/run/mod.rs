//! Hands the resolved variables to other programs: `run` to one that it starts, `export` as text.

mod export;
mod profile;

use std::ffi::OsString;

pub use export::{ExportFormat, ExportRequest, Exported, export};

use crate::check::{self, Problem};
use crate::error::Result;
use crate::format::Setting;
use crate::layers::{Definition, Resolved, Source, Stack};
use crate::notes::listed;
use crate::process::Program;
use crate::secret::{Secrets, StreamMask};
use crate::service;
use crate::store::State;
use crate::value::Value;
use crate::workspace::Workspace;

/// What to lay over the files.
#[derive(Default)]
pub struct Choices {
    pub profile: Option<String>,
    pub values: Vec<(String, Value)>,
    /// In place of the `inherited` setting.
    pub inherited_wins: Option<bool>,
}

pub struct Request {
    pub command: Vec<OsString>,
    pub choices: Choices,
    pub checks: bool,
    pub with_secrets: bool,
    pub redacts: bool,
}

pub enum Prepared {
    /// With a mask for each of its two outputs, if they are to be redacted.
    Ready(Program, Option<[StreamMask; 2]>),
    Invalid(Vec<Problem>),
}

struct Environment {
    state: State,
    resolved: Resolved,
}

impl Environment {
    /// A profile can choose the environment, and the workspace is then set to it.
    fn resolve(workspace: &mut Workspace, choices: &Choices, command: &[OsString]) -> Result<Self> {
        choices
            .values
            .iter()
            .try_for_each(|(key, value)| Setting::Literal(value.clone()).check(key))?;
        let profile = profile::choose(workspace, choices.profile.as_deref(), command)?;
        let (workspace, state) = (&*workspace, workspace.view(&[])?);
        workspace.look_for_layers_below(&state);
        let scope = workspace.scope(&state);
        let layers = scope.layers(&workspace.config, &state);
        if workspace.caller.named_environment
            && scope.environment != workspace.environment(None, &State::default())
            && scope.own_files(&workspace.config).iter().all(|file| state.content(file).is_none())
        {
            let name = &scope.environment;
            workspace
                .notes
                .note(format!("{name} has no files here, so only the shared layers count"));
        }
        let resolved = Resolved::new(Stack {
            profile: profile.as_ref().and_then(|name| {
                Some((name.as_str(), workspace.config.overrides.get(name)?.as_slice()))
            }),
            command_line: &choices.values,
            inherited_wins: choices.inherited_wins.unwrap_or(workspace.config.inherited_wins),
            ..workspace.stack(&layers, scope.loader(), &state)
        })?;
        workspace.mention_remarks(&resolved, None);
        workspace.mention_stage(|_| true)?;
        Ok(Self { state, resolved })
    }

    fn secrets(&self, workspace: &Workspace) -> Secrets {
        let mut secrets = service::secrets(workspace, &[&self.state]);
        for definitions in self.resolved.by_name.values() {
            // A step of `A=${A}x` within one file reaches no program, and its parts are known already.
            for in_one_file in definitions.chunk_by(|a, b| a.source.file() == b.source.file()) {
                for (at, definition) in in_one_file.iter().enumerate() {
                    if at + 1 == in_one_file.len() || definition.references.is_empty() {
                        definition.teach(&mut secrets, &workspace.classifier);
                    }
                }
            }
        }
        secrets
    }
}

/// Works out what the command is given. Starting it is left to the front end, which has the terminal.
pub fn prepare(workspace: &mut Workspace, request: Request) -> Result<Prepared> {
    let environment = Environment::resolve(workspace, &request.choices, &request.command)?;
    let (workspace, Environment { state, resolved }) = (&*workspace, &environment);
    request.with_secrets.then(|| resolved.require_access()).transpose()?;
    let secrets =
        (!request.with_secrets || request.redacts).then(|| environment.secrets(workspace));
    let mut problems = if request.checks {
        check::before_running(workspace, state, resolved)?
    } else {
        Vec::new()
    };
    let mut program = Program {
        command: request.command,
        variables: resolved.values(),
        keeps_undecodable: request.with_secrets,
    };

    if let Some(secrets) = secrets.as_ref().filter(|_| !request.with_secrets) {
        let redactor = workspace.redactor(secrets)?;
        let own = resolved
            .winners()
            .filter(|winner| winner.is_secret(&redactor))
            .map(|winner| &winner.name);
        let inherited = workspace.inherited.iter().filter(|(name, value)| {
            resolved.get(name).is_none()
                && !service::is_a_place(name, value)
                && redactor.is_secret(name, value)
        });
        let left_out: Vec<_> = own.chain(inherited.map(|(name, _)| name)).cloned().collect();
        // The command would not have got them anyway.
        let is_moot =
            |name: &String| left_out.contains(name) || workspace.classifier.is_secret_name(name);
        problems.retain(|problem| !problem.variable.as_ref().is_some_and(is_moot));
        if !left_out.is_empty() {
            workspace.notes.note(format!("left out: {}", listed(&left_out)));
        }
        program.variables.extend(left_out.into_iter().map(|name| (name, None)));
    }
    if !problems.is_empty() {
        return Ok(Prepared::Invalid(problems));
    }
    let hides = |winner: &&Definition| {
        matches!(winner.source, Source::File { .. })
            && workspace
                .inherited
                .get(&winner.name)
                .is_some_and(|own| Some(own) != winner.value.as_ref())
    };
    let hidden: Vec<_> = resolved.winners().filter(hides).map(|winner| &winner.name).collect();
    if !hidden.is_empty() {
        workspace.notes.note(format!(
            "the files hide your shell's {}; `--inherited highest` lets the shell win",
            listed(hidden)
        ));
    }
    let masks = match secrets.filter(|_| request.redacts) {
        Some(secrets) => {
            // Those of other environments and packages, too.
            let mut all = workspace.secrets(&[&workspace.survey_from(state.clone())?]);
            all.add(&secrets);
            let mask = StreamMask::new(
                &workspace.classifier,
                &all.with_encodings(),
                &*workspace.store.past_secrets()?,
            );
            Some([mask.clone(), mask])
        }
        None => None,
    };
    Ok(Prepared::Ready(program, masks))
}
