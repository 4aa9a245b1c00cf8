//! All that the terminal UI shows of the variables at once: their layers, rules and problems.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use super::{Status, Variable};
use crate::change::{Diff, staged_state};
use crate::check;
use crate::config::{FILE, Rule};
use crate::display::name;
use crate::error::{Error, Result};
use crate::format::{Document, Entry, Template};
use crate::fs::TreePath;
use crate::layers::Definition;
use crate::secret::{Classifier, Shown};
use crate::store::State;
use crate::workspace::Workspace;

pub struct Overview {
    pub status: Status,
    pub variables: Vec<Detail>,
    /// Of what is staged.
    pub diff: Result<Diff>,
    /// Of this environment, whether or not they exist.
    pub layers: Vec<TreePath>,
    /// For each value that has references once the stage is applied, the text that sets it again as a
    /// template. `None` if no text does, or if it would show a secret.
    pub templates: BTreeMap<String, Option<String>>,
    /// Those that have files, and the default.
    pub environments: BTreeSet<String>,
    /// The one that counts where none is named.
    pub usual_environment: String,
    pub is_read_only: bool,
    /// To tell what is typed from what must be hidden.
    pub classifier: Classifier,
    /// While none of these changes, all of the above holds.
    pub landmarks: Vec<PathBuf>,
}

pub struct Detail {
    /// Highest first, and never empty.
    pub layers: Vec<Variable>,
    /// The value as its file has it, if that has references.
    pub template: Option<Shown>,
    pub rule: Option<String>,
    pub problems: Vec<String>,
}

fn describe(rule: &Rule) -> String {
    let parts = [
        rule.required.then(|| "required".to_owned()),
        rule.kind.map(|kind| name(&kind)),
        rule.min.map(|min| format!("at least {min}")),
        rule.max.map(|max| format!("at most {max}")),
        rule.choices.as_ref().map(|choices| format!("one of {}", choices.join(" | "))),
        rule.pattern().ok().flatten().map(|pattern| format!("matches {pattern}")),
        rule.local.then(|| "local".to_owned()),
        rule.description.clone(),
    ];
    let parts: Vec<_> = parts.into_iter().flatten().collect();
    if parts.is_empty() { format!("{FILE}:{}", rule.line) } else { parts.join(", ") }
}

/// Visits the entries that have references, and that no higher layer hides.
fn each_template(workspace: &Workspace, state: &State, mut visit: impl FnMut(&Document, &Entry)) {
    let mut seen = BTreeSet::from_iter(state.overrides.keys().cloned());
    let layers = workspace.scope(state).layers(&workspace.config, state);
    for document in layers.iter().rev().filter_map(|file| state.opened(file).ok()) {
        for (key, entry) in document.by_key() {
            if seen.insert(key.to_owned()) && entry.template.as_literal().is_none() {
                visit(&document, entry);
            }
        }
    }
}

fn templates(workspace: &Workspace, state: &State) -> Result<BTreeMap<String, Option<String>>> {
    // `diff` reports a stage that no longer fits.
    let staged = staged_state(workspace, state, &workspace.store.stage()?);
    let staged = staged.as_ref().unwrap_or(state);
    let (redactor, mut all) =
        (workspace.redactor(&workspace.secrets(&[state, staged]))?, BTreeMap::new());
    each_template(workspace, staged, |document, entry| {
        let text = redactor.written(document, entry).to_string();
        let unescaped = text.replace("\\n", "\n").replace("\\r", "\r").replace("\\\"", "\"");
        let is_same = |text: &String| Template::parse(text) == entry.template;
        all.insert(entry.key.clone(), [text, unescaped].into_iter().find(is_same));
    });
    Ok(all)
}

fn details(workspace: &Workspace, state: &State) -> Result<Vec<Detail>> {
    // `status` reports a file that cannot be read.
    let resolved = workspace.resolve(&workspace.scope(state), state).unwrap_or_default();
    let (redactor, mut problems) = (workspace.redactor_of(state)?, BTreeMap::<_, Vec<_>>::new());
    let checked = check::check(workspace, false, false).map(|checked| checked.problems);
    let unchecked = |error: Error| {
        workspace.notes.note(format!("the variables could not be checked: {error}"));
        Vec::new()
    };
    for problem in checked.unwrap_or_else(unchecked) {
        let text = format!("{}: {}{}", name(&problem.severity), problem.place(), problem.message);
        problems.entry(problem.variable.unwrap_or_default()).or_default().push(text);
    }
    let mut all = resolved.by_name;
    // One that is required and missing is the first thing to see.
    for name in workspace.config.rules.keys().filter(|name| problems.contains_key(*name)) {
        all.entry(name.clone()).or_insert_with(|| {
            vec![Definition::plain(name, crate::layers::Source::Inherited, None)]
        });
    }
    let mut written = BTreeMap::new();
    each_template(workspace, state, |document, entry| {
        written.insert(entry.key.clone(), redactor.written(document, entry));
    });
    let flat: Vec<_> =
        all.values().flat_map(|definitions| definitions.iter().rev().cloned()).collect();
    let mut shown = Variable::show(workspace, redactor, &flat)?.into_iter();
    let detail = |(name, definitions): (&String, &Vec<Definition>)| Detail {
        layers: shown.by_ref().take(definitions.len()).collect(),
        template: written.remove(name),
        rule: workspace.config.rules.get(name).map(describe),
        problems: problems.remove(name).unwrap_or_default(),
    };
    Ok(all.iter().map(detail).collect())
}

pub fn overview(workspace: &Workspace) -> Result<Overview> {
    let (state, root) = (workspace.survey(&[])?, &workspace.repo().root);
    let scope = workspace.scope(&state);
    let usual_environment = workspace.environment(None, &state);
    let files = scope.files(&workspace.config).into_iter().chain(state.files.keys().cloned());
    Ok(Overview {
        status: super::status(workspace)?,
        variables: details(workspace, &state)?,
        diff: super::diff(workspace, None, None, None).map(|staged| staged.diff),
        layers: scope.files(&workspace.config),
        templates: templates(workspace, &state)?,
        environments: super::names::environments(workspace, &state),
        is_read_only: workspace.config.read_only.contains(&scope.environment),
        usual_environment,
        classifier: workspace.classifier.clone(),
        landmarks: files
            .map(|file| file.under(root))
            .chain([root.join(FILE)])
            .chain(workspace.store.landmarks())
            .collect(),
    })
}
