//! Checks the references to secret managers without fetching them, and finds text that was meant as
//! a reference.

use super::Problem;
use crate::error::{Error, Kind};
use crate::format::{NearReference, find_near_reference};
use crate::fs::TreePath;
use crate::project::Project;
use crate::resolve::{Definition, Resolved, Source};
use crate::source::{SecretReference, UserProviders, check_reference};

/// The rule ids of the two warnings.
pub const PROVIDER: &str = "provider";
pub const NEAR_REFERENCE: &str = "near_reference";

/// A command other than `check` adds no more notes than this.
const MAX_NOTES: usize = 5;

/// One error for each reference that is malformed or refused. This starts no process.
pub fn reference_errors(
    project: &Project,
    directory: &TreePath,
    resolved: &Resolved,
) -> Vec<Problem> {
    let mut problems = Vec::new();
    for (definition, reference) in unfetched_references(project, directory, resolved) {
        if let Err(error) = check_reference(reference, &project.repo().root) {
            let problem = Problem::from_error(
                "secret_reference",
                error.for_fetched_variable(&definition.name),
            );
            let value = Some(reference.text.clone());
            problems.push(Problem { value, ..problem.at_definition(definition) });
        }
    }
    problems
}

/// The near misses, and the references for which this user has no provider. A teammate may have it.
pub fn reference_warnings(
    project: &Project,
    providers: &UserProviders,
    directory: &TreePath,
    resolved: &Resolved,
) -> Vec<Problem> {
    let mut problems = Vec::new();
    for (definition, reference) in unfetched_references(project, directory, resolved) {
        if let Err(error) = providers.check(reference) {
            let Error { message, hint, .. } = error.for_fetched_variable(&definition.name);
            let problem = Problem::warning(PROVIDER, message).at_definition(definition);
            problems.push(Problem { hint, ..problem });
        }
    }
    if !is_left_to_services(project, directory) {
        problems.extend(near_references(project, resolved));
    }
    problems
}

/// Adds notes about the near misses that a program is about to get.
pub fn note_near_references(project: &Project, resolved: &Resolved) {
    for problem in near_references(project, resolved).take(MAX_NOTES) {
        let message = format!("{}{}", problem.location_prefix(), problem.message);
        project.notes.note(Error::new(Kind::Invalid, message));
    }
}

/// Adds notes about the near misses among new values, by their names. Returns whether there is any.
pub fn note_new_near_references<'a>(
    project: &Project,
    values: impl Iterator<Item = (&'a str, &'a str)>,
) -> bool {
    let mut has_any = false;
    let messages = values.filter_map(|(name, value)| near_reference_message(project, name, value));
    for message in messages.take(MAX_NOTES) {
        project.notes.note(Error::new(Kind::Invalid, message));
        has_any = true;
    }
    has_any
}

fn near_references(project: &Project, resolved: &Resolved) -> impl Iterator<Item = Problem> {
    resolved.effective_definitions().filter_map(|definition| {
        // `Bearer ${KEY}` shows the reference of KEY, and a fetched secret can have any text.
        let has_other_text = (definition.has_reference && !definition.references.is_empty())
            || (definition.is_fetched() && definition.secret_references().next().is_some());
        if has_other_text || definition.source == Source::Inherited {
            return None;
        }
        let value = definition.value.as_ref()?.expose();
        let message = near_reference_message(project, &definition.name, value)?;
        Some(Problem::warning(NEAR_REFERENCE, message).at_definition(definition))
    })
}

/// `None` also if the app resolves its references itself, and so may have another syntax.
fn near_reference_message(project: &Project, name: &str, value: &str) -> Option<String> {
    let as_text =
        |form: &str| format!("looks like a reference, but the app gets it as text; {form}");
    let problem = match find_near_reference(value)? {
        NearReference::OnePassword => {
            as_text("write op://VAULT/ITEM/FIELD, with nothing around it")
        }
        NearReference::OnePasswordInText => {
            as_text("inside other text, write ref+op://VAULT/ITEM/FIELD+")
        }
        NearReference::Other => as_text("write ref+SCHEME://PATH"),
        NearReference::Unclosed => {
            "has a reference that runs on into the host; end it with `+`".into()
        }
    };
    let is_off = project.config.references.is_fetching_off
        || project.config.rules.get(name).is_some_and(|rule| rule.is_fetching_off);
    if is_off {
        return None;
    }
    Some(format!("{name} {problem}"))
}

/// The references that `run` would fetch, each with the definition in which it is written.
fn unfetched_references<'a>(
    project: &Project,
    directory: &TreePath,
    resolved: &'a Resolved,
) -> Vec<(&'a Definition, &'a SecretReference)> {
    let mut references = Vec::new();
    if is_left_to_services(project, directory) {
        return references;
    }
    for definition in resolved.effective_definitions() {
        // In `op://${VAULT}/db/password`, another shell may supply the part that is missing here.
        if definition.needs_fetching
            && definition.failure.is_none()
            && definition.undefined.is_empty()
        {
            let own = definition.secret_references().filter(|it| it.variable == definition.name);
            references.extend(own.map(|written| (definition, &written.reference)));
        }
    }
    references
}

/// Whether there are services in or below `directory`, and all of them have `fetch = false`.
fn is_left_to_services(project: &Project, directory: &TreePath) -> bool {
    let services = || project.config.services.values().filter(|it| directory.contains(&it.dir));
    services().next().is_some() && services().all(|service| !service.fetch)
}
