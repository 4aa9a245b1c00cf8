//! Finds the errors in one directory: values that break a `[vars]` rule, and references that cannot
//! be resolved.

use super::typo::is_likely_typo;
use super::value_rules::{Violation, violations};
use super::{Problem, secret_references};
use crate::config::{Rule, SETTINGS_FILE};
use crate::diagnostic::CheckHint;
use crate::error::{Result, closest_match};
use crate::format::FileFormat;
use crate::fs::TreePath;
use crate::project::{Project, Selection};
use crate::resolve::{Definition, Failure, Resolved, Source};
use crate::store::State;

/// The rule id for a required variable that is unset or empty.
pub const REQUIRED: &str = "required";

/// Whether the variable `name` is set and is not empty.
pub fn has_value(resolved: &Resolved, name: &str) -> bool {
    resolved
        .get(name)
        .and_then(|definition| definition.value.as_ref())
        .is_some_and(|value| !value.expose().is_empty())
}

/// Whether `problem` is about an unset required variable that another directory provides.
///
/// A rule without `dirs` does not say which package needs the variable, so any package may set it.
/// `is_set` says whether one of the other directories sets a variable.
pub fn is_set_elsewhere(
    project: &Project,
    problem: &Problem,
    is_set: &dyn Fn(&str) -> bool,
) -> bool {
    let Some(name) = &problem.variable else { return false };
    let is_unset = problem.rule == REQUIRED && problem.value.is_none();
    is_unset
        && project.config.rules.get(name).is_some_and(|rule| rule.dirs.is_empty())
        && is_set(name)
}

/// The errors in `resolved`, which has the variables of `directory`. This starts no process, and is
/// fast if there are no rules.
pub fn find_errors(
    project: &Project,
    selection: &Selection,
    state: &State,
    directory: &TreePath,
    resolved: &Resolved,
) -> Result<Vec<Problem>> {
    let mut problems = reference_errors(project, selection, state, resolved)?;
    problems.extend(secret_references::reference_errors(project, directory, resolved));
    let declared_files = state.files.keys().filter(|file| !state.undeclared.contains(file));
    let standalone_files: Vec<_> =
        declared_files.filter(|file| FileFormat::of(file).is_standalone_config()).collect();
    for (name, rule) in &project.config.rules {
        let is_turned_off = rule.unless.iter().any(|condition| {
            let definition = effective_definition(project, resolved, &condition.variable);
            condition.holds_for(definition.and_then(|it| it.value).unwrap_or_default().expose())
        });
        if is_turned_off {
            continue;
        }
        let mut definitions = Vec::from_iter(effective_definition(project, resolved, name));
        definitions.extend(standalone_definitions(state, &standalone_files, name));
        definitions.retain(|definition| definition.value.is_some());
        if definitions.is_empty()
            && rule.is_required_in(directory)
            && resolved.unread_layers.is_empty()
        {
            problems.push(unset_error(project, name, rule, directory, resolved));
        }
        // The text of a reference says nothing about the value that it stands for.
        definitions.retain(|definition| !definition.has_reference && !definition.needs_fetching);
        for definition in definitions.iter().filter(|definition| definition.failure.is_none()) {
            problems.extend(value_errors(name, rule, directory, definition)?);
        }
    }
    Ok(problems)
}

/// The definition of `name` from the layers, or else from the shell.
fn effective_definition(project: &Project, resolved: &Resolved, name: &str) -> Option<Definition> {
    if let Some(definition) = resolved.get(name) {
        return Some(definition.clone());
    }
    let value = project.inherited.get(name)?;
    Some(Definition::new(name, Source::Inherited, Some(value.clone())))
}

/// The definitions of `name` in the JSON, YAML and TOML `files`. They are searched only if `name`
/// looks like a key path, and not like the name of an environment variable.
fn standalone_definitions(state: &State, files: &[&TreePath], name: &str) -> Vec<Definition> {
    let is_key_path = name.contains(['.', '[']) || name.contains(char::is_lowercase);
    if !is_key_path {
        return Vec::new();
    }
    let documents = files.iter().filter_map(|file| state.document(file).ok());
    documents
        .filter_map(|document| Some(Definition::from_entry(&document, document.get(name)?)))
        .collect()
}

/// One error for each part of `rule` that the value of `definition` breaks.
fn value_errors(
    name: &str,
    rule: &Rule,
    directory: &TreePath,
    definition: &Definition,
) -> Result<Vec<Problem>> {
    let value = definition.value.clone().unwrap_or_default();
    let violations = match value.expose() {
        "" if rule.is_required_in(directory) => {
            vec![Violation { rule_id: REQUIRED, requirement: "is required, and is empty".into() }]
        }
        "" => Vec::new(),
        text => violations(rule, text)?,
    };
    let subject = match definition.source {
        Source::File { .. } | Source::Profile { .. } => name.to_owned(),
        Source::Inherited => format!("{name}, from your shell,"),
        Source::Temporary => format!("{name}, as a temporary override,"),
        Source::CommandLine => format!("{name}, from --set,"),
    };
    let mut problems = Vec::new();
    for Violation { rule_id, requirement } in violations {
        let message = format!("{subject} {requirement}");
        let mut problem = Problem::error(rule_id, message).at_definition(definition);
        problem.value = Some(value.clone());
        if let Some(description) = rule.description.clone() {
            let name = name.to_owned();
            problem = problem.hint(CheckHint::VariableDescription { name, description });
        }
        problems.push(problem);
    }
    Ok(problems)
}

/// One error for each cause of a failed reference.
fn reference_errors(
    project: &Project,
    selection: &Selection,
    state: &State,
    resolved: &Resolved,
) -> Result<Vec<Problem>> {
    if resolved.effective_definitions().all(|definition| definition.failure.is_none()) {
        return Ok(Vec::new());
    }
    let redactor = project.redactor_for_state(selection, state)?;
    let mut problems = Vec::new();
    for definition in resolved.effective_definitions() {
        let Some(failure) = &definition.failure else { continue };
        let rule_id = match failure {
            // Fixing the other variable fixes this variable too.
            Failure::DependsOn(_) => continue,
            // A lack of access is reported for the file, and not for each variable.
            Failure::NoAccess(_) => continue,
            // A cycle is reported only for its first variable.
            Failure::Cycle(names) if names[0] != definition.name => continue,
            Failure::Cycle(_) => "cycle",
            // The variable may be in a layer that was not read.
            Failure::Missing { .. } if !resolved.unread_layers.is_empty() => continue,
            Failure::Missing { .. } | Failure::Unavailable(_) => "reference",
        };
        let error = failure.to_error(&definition.name, &redactor);
        problems.push(Problem::from_error(rule_id, error).at_definition(definition));
    }
    Ok(problems)
}

/// The error for a required variable that is not set. It points to the rule in the settings file.
fn unset_error(
    project: &Project,
    name: &str,
    rule: &Rule,
    directory: &TreePath,
    resolved: &Resolved,
) -> Problem {
    let required_in =
        rule.dirs.iter().find(|dir| dir.contains(directory) && !dir.as_str().is_empty());
    let message = match required_in {
        Some(dir) => format!("{name} is required in {dir}, and is not set"),
        None => format!("{name} is required, and is not set"),
    };
    let hint = match closest_match(name, resolved.by_name.keys().map(String::as_str)) {
        Some(similar) if is_likely_typo(similar, name) => {
            CheckHint::SimilarVariableIsSet { name: name.to_owned(), similar: similar.to_owned() }
        }
        _ => CheckHint::SetRequiredVariable {
            name: name.to_owned(),
            description: rule.description.clone(),
            is_secret: project.classifier.expects_secret(name),
        },
    };
    let settings_file = TreePath::new(SETTINGS_FILE).unwrap_or_default();
    Problem::error(REQUIRED, message).at(&settings_file, rule.line, name).hint(hint)
}
