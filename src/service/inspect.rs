//! `service inspect`: what a live process holds, beside what the files give.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Serialize;

use super::ServiceInfo;
use super::launch::{environment, layers_of, plan};
use super::roll::{Known, Roll};
use super::secrets;
use crate::config::name_filter;
use crate::error::Result;
use crate::fs::{self, TreePath};
use crate::layers::Definition;
use crate::process::{environment_of, listening};
use crate::secret::{Redactor, Shown};
use crate::store::State;
use crate::value::{Value, Variables};
use crate::workspace::Workspace;

#[derive(Debug, Serialize, JsonSchema)]
pub struct Inspection {
    pub services: Vec<Inspected>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Inspected {
    #[serde(flatten)]
    pub info: ServiceInfo,
    pub command: Option<Shown>,
    pub files: Vec<ConfigFile>,
    pub variables: Vec<LiveVariable>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct ConfigFile {
    pub path: TreePath,
    pub exists: bool,
    pub writable: bool,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct LiveVariable {
    pub name: String,
    /// `None` if it was not started with one. Its own loader may have set it since.
    pub value: Option<Shown>,
    pub file_value: Option<Shown>,
    /// Both have it and disagree, or it holds one that the files have lost.
    pub differs: bool,
    pub is_secret: bool,
}

/// The named service, or all that run. A single word that names none is taken for the pattern.
pub fn inspect(
    workspace: &Workspace,
    name: Option<&str>,
    pattern: Option<&str>,
) -> Result<Inspection> {
    let state = workspace.survey(&[])?;
    let roll = Roll::call(workspace, &state)?;
    let is_pattern = |word: &&str| {
        pattern.is_none()
            && roll.get(workspace, word).is_err()
            && word.contains(|c: char| c == '*' || c.is_ascii_uppercase())
    };
    let (name, pattern) =
        name.filter(is_pattern).map_or((name, pattern), |word| (None, Some(word)));
    let chosen = match name {
        Some(name) => vec![roll.get(workspace, name)?],
        None => roll.services.iter().filter(|known| known.is_running).collect(),
    };
    let live: Vec<_> = chosen.iter().map(|known| live_variables(known)).collect();
    let redactor = workspace.reveal(
        secrets::redactor_with(workspace, &state, &live)?,
        Vec::new(),
        chosen.iter().map(|known| known.name.clone()).collect(),
    )?;
    let inspected = |(known, live): (&Known, Variables)| {
        one(workspace, &state, known, &live, &redactor, pattern)
    };
    Ok(Inspection { services: chosen.into_iter().zip(live).map(inspected).collect() })
}

/// Of the process that serves. Where none is in sight, what it was launched with.
fn live_variables(known: &Known) -> Variables {
    let listener = || listening(&known.members).last().map(|(pid, _)| *pid);
    let server = known
        .found
        .as_ref()
        .map(|found| found.server)
        .or_else(listener)
        .or(known.members.last().copied());
    let launched = || known.launched.as_ref().filter(|_| known.is_running).map(environment);
    server
        .map(environment_of)
        .filter(|variables| !variables.is_empty())
        .or_else(launched)
        .unwrap_or_default()
}

fn one(
    workspace: &Workspace,
    state: &State,
    known: &Known,
    live: &Variables,
    redactor: &Redactor,
    pattern: Option<&str>,
) -> Inspected {
    let (service, launched) =
        (known.service(), known.launched.as_ref().filter(|_| known.found.is_none()));
    let now = service.map(|service| plan(workspace, service, state, launched)).transpose();
    let now = now.unwrap_or_else(|error| {
        workspace.notes.note(error.message);
        None
    });
    let (wanted, fits) =
        (now.map(|launch| launch.variables).unwrap_or_default(), name_filter(pattern));
    // What is secret by where it comes from need not look like one.
    let scope = service.map(|service| workspace.scope_from(&service.dir, Some(service), state));
    let resolved =
        scope.and_then(|scope| workspace.resolve(&scope, state).ok()).unwrap_or_default();
    let variable = |name: &String| {
        let definition = resolved.get(name);
        let (held, written) = (live.get(name), wanted.get(name).and_then(Option::as_ref));
        let [value, file_value] = [held, written]
            .map(|value| value.map(|value| judged(redactor, name, value, definition)));
        let was_given = launched.is_some_and(|launch| launch.variables.contains_key(name));
        let is_owed = launched.is_some_and(|launch| known.is_running && launch.service.inject);
        let is_secret =
            [&value, &file_value].into_iter().flatten().any(|(_, is_secret)| *is_secret);
        LiveVariable {
            name: name.clone(),
            differs: held != written
                && if held.is_some() { written.is_some() || was_given } else { is_owed },
            is_secret,
            value: value.map(|(shown, _)| shown),
            file_value: file_value.map(|(shown, _)| shown),
        }
    };
    let names: BTreeSet<_> = live.keys().chain(wanted.keys()).filter(|name| fits(name)).collect();
    let file = |path: TreePath| {
        let place = path.under(&workspace.repo().root);
        ConfigFile {
            exists: place.is_file(),
            writable: fs::check_writable(&place, "").is_ok(),
            path,
        }
    };
    let files = service
        .map(|service| [layers_of(workspace, service, state), service.files.clone()].concat());
    Inspected {
        info: ServiceInfo::new(workspace, state, known),
        command: service
            .filter(|service| !service.command.is_empty())
            .map(|service| redactor.text(&Value::new(&service.command))),
        files: files.into_iter().flatten().map(file).collect(),
        variables: names.into_iter().map(variable).collect(),
    }
}

fn judged(
    redactor: &Redactor,
    name: &str,
    value: &Value,
    definition: Option<&Definition>,
) -> (Shown, bool) {
    let pieces = definition.map_or(&[][..], |definition| &definition.secret_pieces);
    let is_whole =
        definition.and_then(|it| it.value.as_ref()).is_some_and(|own| pieces.contains(own));
    match pieces {
        [] if secrets::is_a_place(name, value) => (redactor.open(value), false),
        // The process may hold an earlier value.
        _ if is_whole && !value.expose().is_empty() => {
            redactor.judged(name, None, value, std::slice::from_ref(value))
        }
        _ => redactor.judged(name, None, value, pieces),
    }
}
