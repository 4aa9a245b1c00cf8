//! Warnings about the lines of a dotenv file: lines that are not assignments, duplicate variables,
//! and values that loaders read differently.

use std::collections::BTreeMap;

use super::Problem;
use super::project_values::ProjectValues;
use crate::diagnostic::CheckHint;
use crate::display::comma_list;
use crate::format::{Document, Entry, ExpansionRequest, Loader, LoaderResult, Template};
use crate::project::{Project, Selection};
use crate::store::State;
use crate::value::Value;

const UNPARSED_LINE: &str = "this line is not an assignment; some loaders skip it, and others \
    reject the whole file; if it continues the value above, join the two lines";

/// The warnings about the lines of one dotenv file.
pub fn check_lines(
    project: &Project,
    selection: &Selection,
    state: &State,
    project_values: &ProjectValues,
    document: &Document,
) -> Vec<Problem> {
    // If another tool encrypted the file, that tool reads it instead of a dotenv loader.
    if document.is_encrypted_by_other_tool() {
        return Vec::new();
    }
    let file = &document.path;
    let known_loaders = project.loaders_of(selection, file, state);
    let mut problems = Vec::new();
    for (line, _) in document.invalid_lines(&known_loaders) {
        problems.push(Problem::warning("loaders", UNPARSED_LINE.into()).in_file(file, Some(line)));
    }
    let mut previous_entries = BTreeMap::new();
    for entry in &document.entries {
        let key = &entry.key;
        if let Some(previous) = previous_entries.insert(key, entry)
            && loses_value(document, previous, entry)
        {
            let line = previous.line;
            let message = format!("{key} is a duplicate of line {line}, and overrides it");
            problems.push(Problem::warning("duplicate", message).at(file, entry.line, key));
        }
        // The project wrote this line for its own loader, so a guess at that loader adds nothing.
        if known_loaders.is_empty() && project_values.has_entry(document, entry) {
            continue;
        }
        // git env reads such a reference whole, and the app gets the secret.
        if document.has_unquoted_reference_with_hash(entry)
            && !project.config.references.is_fetching_off
            && !project.config.rules.get(key).is_some_and(|rule| rule.is_fetching_off)
        {
            continue;
        }
        if let Some(problem) = loader_warning(document, entry, &known_loaders) {
            problems.push(problem.at(file, entry.line, key));
        }
    }
    problems
}

/// Whether `entry` discards the value of `previous`. It does not if that value is empty or the same,
/// or if `entry` builds on it, as in `A=${A}:x`.
fn loses_value(document: &Document, previous: &Entry, entry: &Entry) -> bool {
    let old = document.unexpanded_value(previous);
    let marker = format!("\0{}\0", entry.key);
    !old.expose().is_empty()
        && old != document.unexpanded_value(entry)
        && !expand_with_markers(&entry.template).is_some_and(|new| new.expose().contains(&marker))
}

/// Warns if a loader reads `entry` differently from git env.
fn loader_warning(document: &Document, entry: &Entry, known_loaders: &[Loader]) -> Option<Problem> {
    let key = &entry.key;
    if entry.template.needs_git_env() {
        let loader = known_loaders.first()?.title();
        let message =
            format!("only git env can expand {key}, and {loader} reads it as text or as empty");
        return Some(Problem::warning("loaders", message).hint(CheckHint::StartWithGitEnv));
    }
    let loaders =
        if known_loaders.is_empty() { likely_loaders(entry) } else { known_loaders.to_vec() };
    let intended = known_loaders.first().map(|loader| loader.intended_template(document, entry));
    let expected = expand_with_markers(intended.as_ref().unwrap_or(&entry.template));
    let reads_differently = |loader: &Loader| match loader.read(document, entry) {
        LoaderResult::Value(template) => expand_with_markers(&template) != expected,
        LoaderResult::Skipped | LoaderResult::Refused => true,
    };
    let titles: Vec<_> = loaders.into_iter().filter(reads_differently).map(Loader::title).collect();
    if titles.is_empty() {
        return None;
    }
    let message = format!("{key} is read differently by {}", comma_list(titles));
    Some(Problem::warning("loaders", message).hint(CheckHint::RewriteValue { name: key.clone() }))
}

/// The loaders to compare with if the app's loader is not known.
///
/// Laravel rejects many values, and plain dotenv expands no references. A warning about that helps
/// only the projects that are known to use these loaders.
fn likely_loaders(entry: &Entry) -> Vec<Loader> {
    let is_likely = |loader: &Loader| match loader {
        Loader::Laravel => false,
        Loader::Dotenv => entry.template.as_literal().is_some(),
        _ => true,
    };
    Loader::COMMON.into_iter().filter(is_likely).collect()
}

/// Expands each variable in `template` to a unique marker, so that two templates can be compared.
fn expand_with_markers(template: &Template) -> Option<Value> {
    let expanded = template.expand_with(&mut |reference| match reference {
        // python-dotenv's `${:-$}` names no variable.
        ExpansionRequest::Variable { name: "", .. } => Ok(None),
        ExpansionRequest::Variable { name, .. } => Ok(Some(Value::new(format!("\0{name}\0")))),
        _ => Ok(None),
    });
    expanded.ok()
}
