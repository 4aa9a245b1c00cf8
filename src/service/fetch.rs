//! Fetches the values that launches lack, just before services start. Planning a launch only looks,
//! so this is the one place where a service calls a secret manager, dotenvx or sops.

use std::borrow::Cow;

use super::affected::AffectedService;
use super::launch::plan_again;
use super::remote_values::{KnownAnswers, Pending};
use super::undeliverable::check_deliverable;
use crate::display::comma_list;
use crate::error::{Error, Kind, Result};
use crate::project::Project;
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
        !fetched.missing.is_empty() || !fetched.answers.is_empty()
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
    mut requests: Vec<FetchRequest>,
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
            .fetch_answers(&stacks, &|index, it| pending[index].wants(it))
            .map(|(_, fetched)| fetched)
    };
    let complete = |request: &mut FetchRequest| {
        if !request.has_work() {
            return Ok(());
        }
        let (launch, lacking) = request.plan(project, &state, fresh.as_ref().ok())?;
        if !launch.fetched.missing.is_empty() {
            let error = fresh.as_ref().err().cloned().or(lacking.failure.map(name_variable));
            return Err(error.unwrap_or_else(|| unfetched_error(&launch)));
        }
        // Only now is it known which values the app cannot load by itself.
        check_deliverable(&launch)?;
        *request.launch = launch;
        Ok(())
    };
    requests.iter_mut().map(complete).collect()
}

/// The error of an encrypted file does not say which variable was needed.
fn name_variable((name, error): (String, Error)) -> Error {
    if error.message.contains(&name) {
        return error;
    }
    Error { message: format!("{name} cannot be fetched: {error}"), ..error }
}

/// Fails if `launch` has a reference or a mask in place of a value.
pub fn check_fetched(launch: &Launch) -> Result<()> {
    if launch.fetched.missing.is_empty() { Ok(()) } else { Err(unfetched_error(launch)) }
}

fn unfetched_error(launch: &Launch) -> Error {
    let (service, names) = (&launch.service.name, comma_list(&launch.fetched.missing));
    Error::new(Kind::NoAccess, format!("{service} needs {names}, which could not be fetched"))
}

/// Fetches what the `services` need for the change from `before` to `after`.
pub fn fetch_for_change(
    project: &Project,
    [before, after]: [&State; 2],
    services: &mut [AffectedService],
) -> Result<()> {
    if services.iter().all(|it| it.old.fetched.is_unused() && it.new.fetched.is_unused()) {
        return Ok(());
    }
    let mut after = after.clone();
    after.note_removed_since(before);
    let requests = services.iter_mut().map(|it| FetchRequest::reusing(&mut it.new)).collect();
    fetch_launches(project, &after, requests).into_iter().collect::<Result<()>>()?;
    fetch_for_rollback(project, before, services.iter_mut().map(|it| (&mut it.old, &it.new)));
    for AffectedService { old, new, .. } in services {
        new.fetched.replaced = old.fetched.answers.clone();
    }
    Ok(())
}

/// Completes the old launch in each pair of an old and a new launch. It lacks values only if
/// another program has started the service. A failure is reported by the rollback, if there is one,
/// because the change may be the fix for a wrong reference.
pub fn fetch_for_rollback<'a>(
    project: &Project,
    state: &State,
    pairs: impl Iterator<Item = (&'a mut Launch, &'a Launch)>,
) {
    let requests = pairs
        .filter(|(old, _)| !old.fetched.missing.is_empty())
        .map(|(launch, new)| FetchRequest { launch, reusable: new.fetched.answers.clone() });
    fetch_launches(project, state, requests.collect());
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
