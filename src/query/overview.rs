//! Loads everything that the terminal UI shows about the variables: layers, rules and problems.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use super::completion::environments;
use super::diff::{DiffRange, diff};
use super::status::{Status, status};
use super::variable::Variable;
use crate::check;
use crate::config::{Rule, SETTINGS_FILE};
use crate::diagnostic::QueryNote;
use crate::display::variant_name;
use crate::edit::{partly_redacted_value, staged_state};
use crate::error::Result;
use crate::format::{Document, Entry, Template};
use crate::fs::TreePath;
use crate::project::{Project, Selection};
use crate::resolve::{Definition, Source};
use crate::secret::{Classifier, Redacted};
use crate::store::State;
use crate::transaction::Diff;

/// The data of the terminal UI's Variables and Changes views.
pub struct Overview {
    pub status: Status,
    pub variables: Vec<VariableDetails>,
    /// The diff of the staged changes.
    pub diff: Result<Diff>,
    /// The layers of the selected environment, including files that do not exist.
    pub layers: Vec<TreePath>,
    pub editable: EditableValues,
    /// The environments that have files, and the default environment.
    pub environments: BTreeSet<String>,
    /// The environment that is used if the user names none.
    pub default_environment: String,
    pub is_read_only: bool,
    /// Whether the values may be those of a bisect's trial.
    pub is_during_bisect: bool,
    /// Decides whether a value must be hidden while the user types it.
    pub classifier: Classifier,
    /// The overview must be loaded again when one of these paths changes.
    pub watched_paths: Vec<PathBuf>,
}

/// The text to edit for the variables whose value is not plain text, with the stage applied.
#[derive(Default)]
pub struct EditableValues {
    /// The values that have references. The text is `None` if it contains a secret, or if typing it
    /// would set a different value.
    pub templates: BTreeMap<String, Option<String>>,
    /// The values of which only a part is secret, such as a URL with a password.
    pub partly_redacted: BTreeMap<String, Redacted>,
}

/// Everything that is known about one variable.
pub struct VariableDetails {
    /// The variable's definition in each layer, highest first. It is never empty.
    pub layers: Vec<Variable>,
    /// The value as it is written in its file, if it has references.
    pub template: Option<Redacted>,
    /// A description of the variable's `[vars]` rule.
    pub rule: Option<String>,
    pub problems: Vec<String>,
}

/// Lists the requirements of `rule`, or gives its location if it has none.
fn describe_rule(rule: &Rule) -> String {
    let parts = [
        rule.required.then(|| "required".to_owned()),
        rule.kind.map(|kind| variant_name(&kind)),
        rule.min.map(|min| format!("at least {min}")),
        rule.max.map(|max| format!("at most {max}")),
        rule.allowed_values.as_ref().map(|choices| format!("one of {}", choices.join(" | "))),
        rule.pattern().ok().flatten().map(|pattern| format!("matches {pattern}")),
        rule.local.then(|| "local".to_owned()),
        rule.description.clone(),
    ];
    let parts: Vec<_> = parts.into_iter().flatten().collect();
    if parts.is_empty() { format!("{SETTINGS_FILE}:{}", rule.line) } else { parts.join(", ") }
}

/// Visits the entries that are not overridden by a higher layer.
fn for_each_effective_entry(
    project: &Project,
    selection: &Selection,
    state: &State,
    mut visit: impl FnMut(&Document, &Entry),
) {
    let mut seen = BTreeSet::from_iter(state.overrides.keys().cloned());
    let layers = project.scope(selection, state).layers(&project.config, state);
    for document in layers.iter().rev().filter_map(|file| state.readable_document(file).ok()) {
        for (key, entry) in document.by_key() {
            if seen.insert(key.to_owned()) {
                visit(&document, entry);
            }
        }
    }
}

/// Computes `Overview::editable`.
fn editable_values(
    project: &Project,
    selection: &Selection,
    state: &State,
) -> Result<EditableValues> {
    // If the stage cannot be applied to the files, `Overview::diff` has the error.
    let staged = staged_state(project, state, &project.store.staged_edits()?);
    let staged = staged.as_ref().unwrap_or(state);
    let redactor = project.redactor(&project.secrets(selection, &[state, staged]))?;
    let mut editable = EditableValues::default();
    for_each_effective_entry(project, selection, staged, |document, entry| {
        if let Some(text) = partly_redacted_value(&redactor, document, entry) {
            editable.partly_redacted.insert(entry.key.clone(), text);
        }
        if entry.template.as_literal().is_some() {
            return;
        }
        let text = redactor.raw_value(document, entry).to_string();
        let unescaped = text.replace("\\n", "\n").replace("\\r", "\r").replace("\\\"", "\"");
        let gives_same_template = |text: &String| Template::parse(text) == entry.template;
        editable
            .templates
            .insert(entry.key.clone(), [text, unescaped].into_iter().find(gives_same_template));
    });
    Ok(editable)
}

/// Runs `check`, and groups its messages by variable name.
fn problems_by_variable(project: &Project, selection: &Selection) -> BTreeMap<String, Vec<String>> {
    let mut problems = BTreeMap::<_, Vec<_>>::new();
    let report = match check::check(project, selection, false, false) {
        Ok(report) => report,
        Err(error) => {
            project.notes.note(QueryNote::CheckFailed { cause: error.message });
            return problems;
        }
    };
    for problem in report.problems {
        let text = format!(
            "{}: {}{}",
            variant_name(&problem.severity),
            problem.location_prefix(),
            problem.message
        );
        problems.entry(problem.variable.unwrap_or_default()).or_default().push(text);
    }
    problems
}

/// Computes `Overview::variables`, sorted by name.
fn variable_details(
    project: &Project,
    selection: &Selection,
    state: &State,
) -> Result<Vec<VariableDetails>> {
    // If a file cannot be read, `Overview::status` has the error.
    let resolved = project.resolve(&project.scope(selection, state), state).unwrap_or_default();
    let redactor = project.redactor_for_state(selection, state)?;
    let mut problems = problems_by_variable(project, selection);
    let mut by_name = resolved.by_name;
    // A required variable that is not set has no definition, but the user must see its problem.
    for name in project.config.rules.keys().filter(|name| problems.contains_key(*name)) {
        let placeholder = || vec![Definition::new(name, Source::Inherited, None)];
        by_name.entry(name.clone()).or_insert_with(placeholder);
    }
    let mut templates = BTreeMap::new();
    for_each_effective_entry(project, selection, state, |document, entry| {
        if entry.template.as_literal().is_none() {
            templates.insert(entry.key.clone(), redactor.raw_value(document, entry));
        }
    });
    // All definitions are converted in one call, and then split by variable again.
    let all_definitions: Vec<_> =
        by_name.values().flat_map(|definitions| definitions.iter().rev().cloned()).collect();
    let mut variables =
        Variable::from_definitions(project, redactor, &all_definitions)?.into_iter();
    let mut details = Vec::new();
    for (name, definitions) in &by_name {
        details.push(VariableDetails {
            layers: variables.by_ref().take(definitions.len()).collect(),
            template: templates.remove(name),
            rule: project.config.rules.get(name).map(describe_rule),
            problems: problems.remove(name).unwrap_or_default(),
        });
    }
    Ok(details)
}

/// Loads the `Overview` of the selection.
pub fn overview(project: &Project, selection: &Selection) -> Result<Overview> {
    let state = project.load_all_files(selection, &[])?;
    let scope = project.scope(selection, &state);
    let layers = scope.candidate_files(&project.config);
    let root = &project.repo().root;
    let mut watched_paths: Vec<_> =
        layers.iter().chain(state.files.keys()).map(|file| file.to_path(root)).collect();
    watched_paths.push(root.join(SETTINGS_FILE));
    watched_paths.extend(project.store.paths_to_watch());
    Ok(Overview {
        is_during_bisect: project.store.files_of_other_bisect().is_some(),
        default_environment: project.environment(None, &state),
        status: status(project, selection)?,
        variables: variable_details(project, selection, &state)?,
        diff: diff(project, selection, DiffRange::Staged, None).map(|staged| staged.diff),
        layers,
        editable: editable_values(project, selection, &state)?,
        environments: environments(project, selection, &state),
        is_read_only: project.config.read_only.contains(&scope.environment),
        classifier: project.classifier.clone(),
        watched_paths,
    })
}
