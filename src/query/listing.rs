//! `list`: the variables of the selected layers and of the packages below them, or of one file.

use schemars::JsonSchema;
use serde::Serialize;

use super::files::load_layers_and_file;
use super::lookup::Lookup;
use super::packages::{PackageInfo, resolve_packages};
use super::structured_file::StructuredFile;
use super::variable::Variable;
use crate::config::name_filter;
use crate::diagnostic::QueryHint;
use crate::error::Result;
use crate::format::FileFormat;
use crate::fs::TreePath;
use crate::project::{Package, PackageSearch, Project, Selection};
use crate::resolve::{Definition, Resolved};
use crate::store::State;

#[derive(Debug, Serialize, JsonSchema)]
pub struct Listing {
    pub environment: String,
    /// The variables of the selected directory itself. Each name appears once.
    pub variables: Vec<Variable>,
    /// The packages below the selected directory.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub packages: Vec<PackageListing>,
    /// The layers whose variables are not known, because they were not read.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unread_layers: Vec<TreePath>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct PackageListing {
    #[serde(flatten)]
    pub package: PackageInfo,
    /// The variables that the package's own files set.
    pub variables: Vec<Variable>,
}

/// Lists the variables whose names match `pattern`.
pub fn list(
    project: &Project,
    selection: &Selection,
    pattern: Option<&str>,
    file: Option<&TreePath>,
) -> Result<Listing> {
    let name_matches = name_filter(pattern);
    let (state, packages) = match file {
        Some(file) if FileFormat::of(file).is_standalone_config() => {
            let structured = StructuredFile::load(project, selection, file)?;
            project.note_staged_changes(&name_matches)?;
            let environment = structured.environment.clone();
            let variables = structured.list(name_matches)?;
            return Ok(Listing {
                environment,
                variables,
                packages: Vec::new(),
                unread_layers: Vec::new(),
            });
        }
        Some(file) => (load_layers_and_file(project, selection, file)?, Vec::new()),
        None => load_layers_and_packages(project, selection)?,
    };
    let lookup = Lookup::new(project, selection, state, file, None, &name_matches)?;
    project.note_staged_changes(&name_matches)?;

    // All definitions are converted in one call, so that a reveal is one entry of the audit log.
    let mut rows = listed_definitions(&lookup.resolved, &name_matches);
    let own_count = rows.len();
    let mut counts = Vec::new();
    for (info, resolved) in resolve_packages(project, &packages, &lookup.state, &name_matches)? {
        if let Some(problem) = &info.problem {
            project.notes.note(problem.clone());
        }
        project.note_parse_warnings(&resolved, None);
        let package_rows = listed_definitions(&resolved, &name_matches);
        counts.push((info, package_rows.len()));
        rows.extend(package_rows);
    }
    let (definitions, overridden): (Vec<_>, Vec<_>) = rows.into_iter().unzip();
    let environment = lookup.environment.clone();
    let unread_layers = lookup.resolved.unread_layers.clone();
    let converted = lookup.into_variables(&definitions)?.into_iter().zip(overridden);
    let mut converted = converted.map(|(variable, overrides)| Variable { overrides, ..variable });
    let mut take = |count| converted.by_ref().take(count).collect();
    let variables = take(own_count);
    let packages = counts
        .into_iter()
        .map(|(package, count)| PackageListing { package, variables: take(count) });
    Ok(Listing { environment, variables, packages: packages.collect(), unread_layers })
}

fn load_layers_and_packages(
    project: &Project,
    selection: &Selection,
) -> Result<(State, Vec<Package>)> {
    let layers = project.load_layers(selection, &[])?;
    let PackageSearch { packages, state, .. } = project.search_packages(selection, layers)?;
    let has_environment_file = |package: &Package| {
        let files = package.scope.environment_files(&project.config);
        files.iter().any(|file| package.files.contains(file))
    };
    if !packages.iter().any(has_environment_file) {
        project.check_selected_files(selection, &state)?;
    }
    if packages.is_empty() {
        project.search_and_note_layers_below(selection, &state);
        hint_other_files(project, selection, &state);
    }
    Ok((state, packages))
}

/// Names the other config files if there is no layer. The MCP tool has its own list for agents.
fn hint_other_files(project: &Project, selection: &Selection, layers: &State) {
    if project.caller.is_agent()
        || !project.existing_layers(&project.scope(selection, layers), layers).is_empty()
    {
        return;
    }
    let all = project.notes.muted(|| project.load_all_files(selection, &[])).unwrap_or_default();
    let files = selection.files_outside_layers(&all, None);
    if !files.is_empty() {
        project.notes.hint(QueryHint::ListOtherFiles { files });
    }
}

/// The effective definition of each variable that is set, with the sources that it overrides.
fn listed_definitions(
    resolved: &Resolved,
    name_matches: impl Fn(&str) -> bool,
) -> Vec<(Definition, Vec<String>)> {
    let mut rows = Vec::new();
    for definition in resolved.effective_definitions() {
        if definition.value.is_some() && name_matches(&definition.name) {
            let overridden = resolved.by_name[&definition.name].iter().rev().skip(1);
            let sources = overridden.map(|lower| lower.source.to_string()).collect();
            rows.push((definition.clone(), sources));
        }
    }
    rows
}
