//! Loads everything that the terminal UI shows about the variables: layers, rules and problems.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use super::completion::environments;
use super::diff::{DiffRange, diff};
use super::packages::resolve_package;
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
use crate::resolve::{Definition, Resolved, Scope, Source};
use crate::secret::{Classifier, Redacted, Redactor};
use crate::store::State;
use crate::transaction::Diff;

/// The data of the terminal UI's Variables and Changes views.
pub struct Overview {
    pub status: Status,
    /// The variables of the selected directory, and then those of each package below it.
    pub groups: Vec<VariableGroup>,
    /// The diff of the staged changes.
    pub diff: Result<Diff>,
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

/// The variables of the selected directory, or of one package.
pub struct VariableGroup {
    /// The directory of the package. `None` for the selected directory.
    pub package: Option<TreePath>,
    /// Sorted by name.
    pub variables: Vec<VariableDetails>,
    /// The group's layers in the selected environment, including files that do not exist.
    pub layers: Vec<TreePath>,
    pub editable: EditableValues,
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
        (!rule.unless.is_empty()).then(|| {
            let conditions = rule
                .unless
                .iter()
                .map(|it| format!("{} is {}", it.variable, it.value.as_deref().unwrap_or("set")));
            format!("unless {}", conditions.collect::<Vec<_>>().join(" or "))
        }),
        rule.local.then(|| "local".to_owned()),
        rule.description.clone(),
    ];
    let parts: Vec<_> = parts.into_iter().flatten().collect();
    if parts.is_empty() { format!("{SETTINGS_FILE}:{}", rule.line) } else { parts.join(", ") }
}

/// Visits the entries that are not overridden by a higher layer.
fn for_each_effective_entry(
    project: &Project,
    scope: &Scope,
    state: &State,
    mut visit: impl FnMut(&Document, &Entry),
) {
    let mut seen = BTreeSet::from_iter(state.overrides.keys().cloned());
    let layers = scope.layers(&project.config, state);
    for document in layers.iter().rev().filter_map(|file| state.editable_document(file).ok()) {
        for (key, entry) in document.by_key() {
            if seen.insert(key.to_owned()) && document.conflict_error_for(key).is_none() {
                visit(&document, entry);
            }
        }
    }
}

/// Computes `VariableGroup::editable`, from the files with the stage applied.
fn editable_values(
    project: &Project,
    scope: &Scope,
    staged: &State,
    redactor: &Redactor,
) -> EditableValues {
    let mut editable = EditableValues::default();
    for_each_effective_entry(project, scope, staged, |document, entry| {
        if let Some(text) = partly_redacted_value(redactor, document, entry) {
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
    editable
}

/// The messages of `check`, by package and variable name.
type Problems = BTreeMap<(Option<TreePath>, String), Vec<String>>;

/// Runs `check`. A problem belongs to the nearest of the `packages` above its file.
fn find_problems(
    project: &Project,
    selection: &Selection,
    packages: &BTreeSet<&TreePath>,
) -> Problems {
    let mut problems = Problems::new();
    let report = match check::check(project, selection, check::CheckOptions::default()) {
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
        let mut directories = problem.file.iter().flat_map(TreePath::ancestors);
        let package = directories.rfind(|directory| packages.contains(directory));
        problems.entry((package, problem.variable.unwrap_or_default())).or_default().push(text);
    }
    problems
}

/// A group whose variables are resolved, but not redacted yet.
struct ResolvedGroup {
    package: Option<TreePath>,
    scope: Scope,
    layers: Vec<TreePath>,
    resolved: Resolved,
}

fn resolve_groups(
    project: &Project,
    selection: &Selection,
    state: &State,
    staged: &State,
) -> Vec<ResolvedGroup> {
    let scope = project.scope(selection, state);
    // If a file cannot be read, `Overview::status` has the error.
    let resolved = project.resolve(&scope, state).unwrap_or_default();
    let layers = scope.candidate_files(&project.config);
    let mut groups = vec![ResolvedGroup { package: None, scope, layers, resolved }];
    // The stage may hold the first file of a package.
    let staged_files: Vec<_> = staged.files.keys().cloned().collect();
    for package in project.packages(selection, state, &staged_files) {
        let (info, resolved) = resolve_package(project, &package, state);
        let mut layers = package.scope.candidate_files(&project.config);
        layers.retain(|file| file.parent() == info.dir || info.files.contains(file));
        let (package, scope) = (Some(info.dir), package.scope);
        groups.push(ResolvedGroup { package, scope, layers, resolved });
    }
    groups
}

/// Computes `Overview::groups`.
fn variable_groups(
    project: &Project,
    selection: &Selection,
    state: &State,
) -> Result<Vec<VariableGroup>> {
    // If the stage cannot be applied to the files, `Overview::diff` has the error.
    let staged = staged_state(project, state, &project.store.staged_edits()?);
    let staged = staged.as_ref().unwrap_or(state);
    let staged_redactor = project.redactor(&project.secrets(selection, &[state, staged]))?;
    let redactor = project.redactor_for_state(selection, state)?;
    let resolved_groups = resolve_groups(project, selection, state, staged);
    let packages = resolved_groups.iter().filter_map(|group| group.package.as_ref()).collect();
    let mut problems = find_problems(project, selection, &packages);

    let mut groups = Vec::new();
    let mut all_definitions = Vec::new();
    let mut layer_counts = Vec::new();
    for ResolvedGroup { package, scope, layers, resolved } in resolved_groups {
        let mut by_name = resolved.by_name;
        // A required variable that is not set has no definition, but the user must see its problem.
        for name in project.config.rules.keys() {
            if problems.contains_key(&(package.clone(), name.clone())) {
                let placeholder = || vec![Definition::new(name, Source::Inherited, None)];
                by_name.entry(name.clone()).or_insert_with(placeholder);
            }
        }
        let mut templates = BTreeMap::new();
        for_each_effective_entry(project, &scope, state, |document, entry| {
            if entry.template.as_literal().is_none() {
                templates.insert(entry.key.clone(), redactor.raw_value(document, entry));
            }
        });
        let mut variables = Vec::new();
        for (name, definitions) in by_name {
            layer_counts.push(definitions.len());
            all_definitions.extend(definitions.into_iter().rev());
            variables.push(VariableDetails {
                layers: Vec::new(),
                template: templates.remove(&name),
                rule: project.config.rules.get(&name).map(describe_rule),
                problems: problems.remove(&(package.clone(), name)).unwrap_or_default(),
            });
        }
        let editable = editable_values(project, &scope, staged, &staged_redactor);
        groups.push(VariableGroup { package, variables, layers, editable });
    }
    // All definitions are converted in one call, and then split by variable again.
    let mut layers = Variable::from_definitions(project, redactor, &all_definitions)?.into_iter();
    let all_details = groups.iter_mut().flat_map(|group| &mut group.variables);
    for (details, count) in all_details.zip(layer_counts) {
        details.layers = layers.by_ref().take(count).collect();
    }
    Ok(groups)
}

/// Loads the `Overview` of the selection.
pub fn overview(project: &Project, selection: &Selection) -> Result<Overview> {
    let state = project.load_all_files(selection, &[])?;
    let scope = project.scope(selection, &state);
    let is_during_bisect = project.store.files_of_other_bisect().is_some();
    let status = status(project, selection)?;
    let groups = variable_groups(project, selection, &state)?;
    let layers = groups.iter().flat_map(|group| &group.layers);
    let root = &project.repo().root;
    let mut watched_paths: Vec<_> =
        layers.chain(state.files.keys()).map(|file| file.to_path(root)).collect();
    watched_paths.push(root.join(SETTINGS_FILE));
    watched_paths.extend(project.store.paths_to_watch());
    Ok(Overview {
        is_during_bisect,
        default_environment: project.environment(None, &state),
        status,
        groups,
        diff: diff(project, selection, DiffRange::Staged, None).map(|staged| staged.diff),
        environments: environments(project, selection, &state),
        is_read_only: project.config.read_only.contains(&scope.environment),
        classifier: project.classifier.clone(),
        watched_paths,
    })
}
