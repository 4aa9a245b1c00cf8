//! `use`: switches this work tree's environment.

use std::collections::BTreeSet;

use serde::Serialize;

use super::Change;
use super::execute::execute;
use super::plan::{Observer, Options, Outcome, Plan};
use crate::error::{Error, Kind, Result};
use crate::layers::{Resolved, TEST_ENVIRONMENT};
use crate::notes::listed;
use crate::service;
use crate::store::{Operation, State, Status};
use crate::workspace::{Workspace, check_environment};

#[derive(Debug, Serialize)]
pub struct Environments {
    /// The one in force.
    pub environment: String,
    pub environments: BTreeSet<String>,
}

pub fn environments(workspace: &Workspace) -> Result<Environments> {
    let state = workspace.survey(&[])?;
    let environment = workspace.scope(&state).environment;
    let mut environments = workspace.defined_environments(&state);
    environments.insert(environment.clone());
    Ok(Environments { environment, environments })
}

fn check_defined(workspace: &Workspace, state: &State, name: &str) -> Result<()> {
    let defined = workspace.defined_environments(state);
    if defined.contains(name) || name == TEST_ENVIRONMENT {
        return Ok(());
    }
    let message = format!(
        "there is no environment {name} (available: {}); nothing was changed",
        listed(&defined)
    );
    Err(Error::new(Kind::Refused, message)
        .hint(format!(
            "to start it, give it a value with `git env set -e {name} KEY=VALUE --apply`"
        ))
        .suggest(name, defined.iter().map(String::as_str)))
}

pub fn use_environment(
    workspace: &Workspace,
    name: &str,
    options: &Options,
    observer: &mut dyn Observer,
) -> Result<Outcome> {
    check_environment(name)?;
    let _lock = options.lock(workspace, observer)?;
    let scope_of = |environment: String| {
        workspace.scope_at(&workspace.folder, None, Some(&environment), &State::default())
    };
    let target = scope_of(name.to_owned());
    let before = workspace.survey(&target.files(&workspace.config))?;
    let own_files = target.own_files(&workspace.config);
    if own_files.iter().all(|file| before.content(file).is_none()) {
        check_defined(workspace, &before, name)?;
    }
    let is_default = workspace.environment(None, &State::default()) == name;
    let after = State { environment: (!is_default).then(|| name.to_owned()), ..before.clone() };
    let new = workspace.resolve(&target, &after)?;
    // One can always switch away from an environment whose files are broken.
    let old = workspace.resolve(&scope_of(workspace.environment(None, &before)), &before).ok();

    workspace.mention_unread(&target, &after, None);
    let is_own = |definition: &crate::layers::Definition| {
        definition.source.file().is_some_and(|f| own_files.contains(f))
    };
    let hidden = new
        .winners()
        .filter(|winner| !is_own(winner) && new.by_name[&winner.name].iter().any(is_own));
    let hidden: Vec<_> =
        hidden.map(|winner| format!("{} ({})", winner.name, winner.source)).collect();
    if !hidden.is_empty() {
        workspace.notes.note(format!("a higher layer hides {name}'s value of {}", listed(hidden)));
    }
    if workspace.caller.environment.as_deref().is_some_and(|named| named != name) {
        workspace.notes.note("GIT_ENV or -e names another environment, and outranks this choice");
    }

    let plan = Plan::new(Operation::Use, before, after);
    let mut outcome = execute(workspace, &plan, options, observer)?;
    if let Some(old) = old.filter(|_| outcome.status != Status::Unchanged) {
        let restarts = outcome.changes.iter().any(|change| change.restart_required);
        let effects = effects(workspace, &plan.before, [&old, &new])?.into_iter();
        outcome
            .changes
            .extend(effects.map(|change| Change { restart_required: restarts, ..change }));
    }
    Ok(outcome)
}

/// The variables that come out differently, each with the file that supplies it.
fn effects(
    workspace: &Workspace,
    state: &State,
    [old, new]: [&Resolved; 2],
) -> Result<Vec<Change>> {
    let redactor = workspace.redactor(&service::secrets(workspace, &[state]))?;
    let names: BTreeSet<_> = old.by_name.keys().chain(new.by_name.keys()).collect();
    let change = |name: &String| {
        let sides = [old.get(name), new.get(name)];
        let [was, is] = sides.map(|side| side.and_then(|definition| definition.value.as_ref()));
        let shown = sides.map(|side| side?.shown(&redactor));
        (was != is).then(|| {
            Change::of(sides[1].or(sides[0]).and_then(|d| d.source.file()), Some(name), shown)
        })
    };
    Ok(names.into_iter().filter_map(change).collect())
}
