//! Whether the config is valid. Errors come from the `[vars]` rules and from references that cannot
//! be met, and stop `run` and `apply`. Warnings are only for `check` itself.
//!
//! No message holds a value, secret or not.

mod files;
mod gates;
mod keys;
mod rules;

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Serialize;

pub use gates::{before_running, introduced};
pub use rules::errors;

use crate::detect;
use crate::error::{Error, Kind, Result};
use crate::format::is_encrypted;
use crate::fs::TreePath;
use crate::layers::{Definition, Resolved, Scope, is_layer_name};
use crate::store::State;
use crate::value::Value;
use crate::workspace::Workspace;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    Error,
    Warning,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
pub struct Problem {
    pub severity: Severity,
    pub file: Option<TreePath>,
    pub line: Option<usize>,
    pub variable: Option<String>,
    pub rule: &'static str,
    pub message: String,
    pub hint: Option<String>,
    /// The value that breaks the rule. Another that breaks it too is a new problem.
    #[serde(skip)]
    value: Option<Value>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Checked {
    pub ok: bool,
    pub environment: String,
    /// The layers that were read.
    pub files: BTreeSet<TreePath>,
    pub errors: usize,
    pub warnings: usize,
    pub problems: Vec<Problem>,
}

impl Problem {
    fn warning(rule: &'static str, message: String) -> Self {
        Self {
            severity: Severity::Warning,
            file: None,
            line: None,
            variable: None,
            rule,
            message,
            hint: None,
            value: None,
        }
    }

    fn error(rule: &'static str, message: String) -> Self {
        Self { severity: Severity::Error, ..Self::warning(rule, message) }
    }

    fn unreadable(file: &TreePath, error: Error) -> Self {
        let placed =
            error.message.strip_prefix(&format!("{file}:")).and_then(|rest| rest.split_once(": "));
        let placed = placed.and_then(|(line, cause)| Some((Some(line.parse().ok()?), cause)));
        let (line, cause) = placed.unwrap_or((None, &error.message));
        let rule = if error.kind == Kind::NoAccess { "access" } else { "syntax" };
        Self {
            file: Some(file.clone()),
            line,
            hint: error.hint.clone(),
            ..Self::error(rule, cause.to_owned())
        }
    }

    fn at(self, file: &TreePath, line: usize, variable: &str) -> Self {
        Self {
            file: Some(file.clone()),
            line: Some(line),
            variable: Some(variable.to_owned()),
            ..self
        }
    }

    fn of(self, definition: &Definition) -> Self {
        Self {
            file: definition.source.holder(),
            line: definition.source.line(),
            variable: Some(definition.name.clone()),
            ..self
        }
    }

    fn hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }

    /// `FILE:LINE: `, as far as they are known.
    pub fn place(&self) -> String {
        let line = self.line.map(|line| format!(":{line}")).unwrap_or_default();
        self.file.as_ref().map(|file| format!("{file}{line}: ")).unwrap_or_default()
    }
}

/// What the layers come to in one folder.
struct Vantage {
    scope: Scope,
    resolved: Resolved,
}

/// The folders that see layers of their own, or that the settings name.
fn folders(workspace: &Workspace, state: &State) -> BTreeSet<TreePath> {
    let config = &workspace.config;
    let layered = state
        .files
        .keys()
        .chain(state.unreadable.keys())
        .filter(|file| is_layer_name(file))
        .map(TreePath::folder);
    let named = config
        .services
        .values()
        .map(|service| &service.dir)
        .chain(config.rules.values().flat_map(|rule| &rule.dirs));
    layered.chain(named.chain([&workspace.folder]).cloned()).collect()
}

/// Checks the current folder's layers, and those of the folders below it.
pub fn check(workspace: &Workspace, with_code: bool, is_strict: bool) -> Result<Checked> {
    let (found, mut state) = (workspace.repo().env_files()?, workspace.view(&[])?);
    workspace.read_all_into(&mut state, &found)?;
    let is_near = |folder: &TreePath| {
        workspace.folder.holds(folder)
            && workspace.service.as_ref().is_none_or(|service| service.dir == *folder)
    };
    let mut templates = detect::templates(workspace, &found);
    templates.retain(|template| {
        is_near(&template.target.folder()) || template.target.folder().holds(&workspace.folder)
    });
    let mut places = folders(workspace, &state);
    places.extend(templates.iter().map(|template| template.target.folder()));

    let (mut problems, mut vantages, mut layers) = (Vec::new(), Vec::new(), BTreeSet::new());
    for folder in places.iter().filter(|folder| is_near(folder)) {
        let scope = workspace.scope_from(folder, workspace.service.as_ref(), &state);
        let own = scope.layers(&workspace.config, &state);
        // The files that can be read are still checked, but a key is not missing if it may be in another.
        let (readable, broken): (Vec<_>, Vec<_>) =
            own.into_iter().partition(|file| state.document(file).is_ok());
        problems.extend(
            broken
                .iter()
                .filter_map(|file| Some(Problem::unreadable(file, state.document(file).err()?))),
        );
        let resolved = Resolved::new(workspace.stack(&readable, scope.loader(), &state))?;
        let errors = rules::errors(workspace, &state, folder, &resolved)?;
        problems.extend(
            errors.into_iter().filter(|error| broken.is_empty() || error.rule != rules::REQUIRED),
        );
        layers.extend(readable.into_iter().filter(|file| state.content(file).is_some()));
        vantages.extend(broken.is_empty().then_some(Vantage { scope, resolved }));
    }
    let is_set =
        |name: &str| vantages.iter().any(|vantage| rules::has_value(&vantage.resolved, name));
    problems.retain(|problem| !rules::is_met_elsewhere(workspace, problem, &is_set));
    for file in
        state.files.keys().filter(|file| crate::format::is_nested(file) && is_near(&file.folder()))
    {
        problems.extend(state.document(file).err().map(|error| Problem::unreadable(file, error)));
    }
    workspace.config.rules.values().try_for_each(|rule| rule.pattern().map(drop))?;

    let redactor = workspace.redactor_of(&state)?;
    let all = state
        .files
        .keys()
        .filter(|file| layers.contains(file) || is_layer_name(file) && is_near(&file.folder()));
    for file in all {
        problems.extend(files::exposure(workspace, &state, file, &redactor)?);
    }
    for file in &layers {
        problems.extend(match is_encrypted(file) {
            true => files::access(&state, file)?,
            false => files::lines(workspace, &state, &*state.document(file)?),
        });
    }
    problems.extend(
        vantages
            .iter()
            .flat_map(|vantage| keys::values(workspace, &state, &vantage.resolved, &redactor)),
    );
    let reported = problems
        .iter()
        .filter(|problem| problem.rule == rules::REQUIRED)
        .filter_map(|problem| problem.variable.clone())
        .collect();
    let mut keys = keys::Keys { workspace, state: &state, vantages: &vantages, reported };
    problems.extend(keys.against_templates(&templates));
    if with_code {
        problems.extend(keys.against_code()?);
    }

    problems.sort();
    problems.dedup();
    let errors = problems.iter().filter(|problem| problem.severity == Severity::Error).count();
    let warnings = problems.len() - errors;
    workspace.mention_unread(&workspace.scope(&state), &state, None);
    workspace.mention_stage(|_| true)?;
    let environment = workspace.scope(&state).environment;
    Ok(Checked {
        ok: errors == 0 && (warnings == 0 || !is_strict),
        environment,
        files: layers,
        errors,
        warnings,
        problems,
    })
}
