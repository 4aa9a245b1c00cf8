//! Fetches the values that launches lack, just before services start. Planning a launch only looks,
//! so this is the one place where a service calls a secret manager, dotenvx or sops.

use std::borrow::Cow;

use super::affected::AffectedService;
use super::launch::plan_again;
use super::remote_values::{KnownAnswers, Pending};
use super::undeliverable::check_deliverable;
use crate::diagnostic::ServiceNote;
use crate::display::comma_list;
use crate::error::{Error, Kind, Result};
use crate::project::Project;
use crate::resolve::AccessErrors;
use crate::source::Fetched;
use crate::store::{AuditEntry, KeptAnswers, Launch, State, Status};

/// A launch, and the answers that it may use instead of fetching them again.
pub struct FetchRequest<'a> {
    pub launch: &'a mut Launch,
    pub reusable: KeptAnswers,
}

impl<'a> FetchRequest<'a> {
    /// Keeps the answers that `launch` has taken from the launch that it replaces.
    pub fn reusing(launch: &'a mut Launch) -> Self {
        Self { reusable: launch.fetched.answers.clone(), launch }
    }

    fn has_work(&self) -> bool {
        let fetched = &self.launch.fetched;
        !fetched.is_complete() || !fetched.answers.is_empty()
    }

    fn plan(
        &self,
        project: &Project,
        state: &State,
        fresh: Option<&Fetched>,
    ) -> Result<(Launch, Pending)> {
        plan_again(project, self.launch, state, KnownAnswers { kept: Some(&self.reusable), fresh })
    }
}

/// Completes the launches, which were planned from `state`, with one call to each provider. Returns
/// one result for each. A launch whose result is an error is left as it was.
pub fn fetch_launches(
    project: &Project,
    state: &State,
    requests: &mut [FetchRequest],
) -> Vec<Result<()>> {
    let mut state = Cow::Borrowed(state);
    let mut pending = Vec::new();
    for request in requests.iter().filter(|request| request.has_work()) {
        // The plan may have read files of another environment, or the env files of a container.
        let layers = request.launch.needs.layers.iter();
        let unloaded: Vec<_> = layers.filter(|file| !state.has_layer(file)).collect();
        let files = &request.launch.service.files;
        let hashed = request.launch.input_hashes.keys().filter(|path| files.contains(path));
        let hashed: Vec<_> = hashed.filter(|file| state.content(file).is_none()).collect();
        if !unloaded.is_empty() || !hashed.is_empty() {
            project.load_files(state.to_mut(), unloaded.into_iter().chain(hashed));
        }
        // An error comes up again below, where it is assigned to its launch.
        if let Ok((_, lacking)) = request.plan(project, &state, None) {
            pending.extend(lacking.stacks);
        }
    }
    let stacks: Vec<_> = pending.iter().map(|it| it.layer_stack(project, &state)).collect();
    let fresh = if stacks.is_empty() {
        Ok(Fetched::default())
    } else {
        project
            .resolve_and_keep_answers(&stacks, &|index, it| pending[index].wants(it))
            .map(|(_, fetched)| fetched)
    };
    let mut errors = AccessErrors::default();
    let complete = |request: &mut FetchRequest| {
        if !request.has_work() {
            return Ok(None);
        }
        let (launch, lacking) = request.plan(project, &state, fresh.as_ref().ok())?;
        if !launch.fetched.is_complete() {
            errors.extend(lacking.errors);
            return Ok(Some(missing_values_error(&launch)));
        }
        project.require_consent(&state, &lacking.answered)?;
        // Only now is it known which values the app cannot load by itself.
        check_deliverable(&launch)?;
        *request.launch = launch;
        Ok(None)
    };
    // `Some` stands for a launch that still lacks values.
    let results: Vec<Result<Option<Error>>> = requests.iter_mut().map(complete).collect();
    // A command stops at the first error, so that error names the failures of all launches.
    let cause = fresh.err().or_else(|| errors.to_error_with_names());
    let explain = |lacking: Error| Err(cause.clone().unwrap_or(lacking));
    results.into_iter().map(|result| result?.map_or(Ok(()), explain)).collect()
}

/// Fails if `launch` has a reference or a mask in place of a value.
pub fn check_fetched(launch: &Launch) -> Result<()> {
    if launch.fetched.is_complete() { Ok(()) } else { Err(missing_values_error(launch)) }
}

fn missing_values_error(launch: &Launch) -> Error {
    let layers = launch.fetched.unread_layers.iter().map(|file| file.to_string());
    let names = comma_list(launch.fetched.missing.iter().cloned().chain(layers));
    let service = &launch.service.name;
    Error::new(Kind::NoAccess, format!("{service} needs {names}, which could not be fetched"))
}

/// Fetches what the `services` need for the change from `before` to `after`.
pub fn fetch_for_change(
    project: &Project,
    [before, after]: [&State; 2],
    services: &mut [AffectedService],
) -> Result<()> {
    let mut after = Cow::Borrowed(after);
    if services.iter().any(|it| !it.new.fetched.is_unused()) {
        after.to_mut().note_removed_since(before);
    }
    let restarts =
        services.iter_mut().map(|it| (Some(&mut it.old), FetchRequest::reusing(&mut it.new)));
    fetch_for_restarts(project, [before, &after], restarts.collect())
        .into_iter()
        .collect::<Result<()>>()?;
    for AffectedService { old, new, .. } in services {
        new.fetched.replaced = old.fetched.answers.clone();
    }
    Ok(())
}

/// Completes each new launch, and the old launch that a rollback would start in its place. Returns
/// the result for each new launch.
///
/// An old launch lacks values only if another program has started the service. Its failure is
/// reported by the rollback, if there is one, because the change may be the fix for a wrong reference.
pub fn fetch_for_restarts(
    project: &Project,
    [before, after]: [&State; 2],
    restarts: Vec<(Option<&mut Launch>, FetchRequest)>,
) -> Vec<Result<()>> {
    let (old_launches, mut requests): (Vec<_>, Vec<_>) = restarts.into_iter().unzip();
    let results = fetch_launches(project, after, &mut requests);
    let mut rollbacks = Vec::new();
    for ((old, new), result) in old_launches.into_iter().zip(&requests).zip(&results) {
        if result.is_err() {
            continue;
        }
        note_overriding_shell_values(project, new.launch);
        if let Some(launch) = old.filter(|old| !old.fetched.is_complete()) {
            rollbacks.push(FetchRequest { launch, reusable: new.launch.fetched.answers.clone() });
        }
    }
    fetch_launches(project, before, &mut rollbacks);
    results
}

/// A shell under `dotenvx run` or `op run` keeps its values after their source has changed. Without
/// this note, a restart would seem to have delivered the new values.
fn note_overriding_shell_values(project: &Project, launch: &Launch) {
    if !project.config.inherited_wins || launch.service.is_discovered {
        return;
    }
    let is_from_shell = |name: &&String| {
        let value = launch.variables.get(*name).and_then(Option::as_ref);
        value.is_some() && value == launch.inherited.get(*name)
    };
    let variables: Vec<_> =
        launch.fetched.variables.keys().filter(is_from_shell).cloned().collect();
    if !variables.is_empty() {
        let service = launch.service.name.clone();
        project.notes.note(ServiceNote::ShellOverridesFetchedValues { service, variables });
    }
}

/// The answers that `service start` or `restart` may take from the `last` launch. There are none,
/// unless the command completes the rollback of a change that was killed.
pub fn answers_after_recovery(project: &Project, last: Option<&Launch>) -> Result<KeptAnswers> {
    let Some(last) = last.filter(|last| !project.caller.refresh && !last.fetched.is_unused())
    else {
        return Ok(KeptAnswers::default());
    };
    let (store, name) = (&project.store, &last.service.name);
    let is_about_service =
        |entry: &AuditEntry| entry.worktree == store.worktree_id() && entry.services.contains(name);
    let newest = store.newest_audit_entries(name, 1, is_about_service)?;
    let mut answers = KeptAnswers::default();
    if newest.iter().any(|entry| entry.status == Status::Recovered) {
        answers.add(&last.fetched.answers);
        answers.add(&last.fetched.replaced);
    }
    Ok(answers)
}
