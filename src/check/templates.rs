//! Warnings from comparing the variables with the templates, such as `.env.example`.

use std::collections::BTreeSet;

use super::Problem;
use super::directories::{ResolvedDirectory, variables_for};
use super::project_values::ProjectValues;
use super::typo::is_likely_typo;
use crate::config::Config;
use crate::detect::{self, EnvTemplate};
use crate::diagnostic::{CheckHint, TemplateNote};
use crate::fs::TreePath;
use crate::project::Project;
use crate::resolve::Definition;
use crate::secret::Classifier;

/// To find typos, each variable is compared with at most this many unset names.
const MAX_TYPO_CANDIDATES: usize = 1000;

/// Finds placeholders, typos, and variables that the project does not list. A key that only a
/// template has is optional: if it is not, a rule requires it.
///
/// The names that are reported here as a typo are added to `reported`.
pub fn compare(
    project: &Project,
    directories: &[ResolvedDirectory],
    templates: &[EnvTemplate],
    project_values: &ProjectValues,
    reported: &mut BTreeSet<String>,
) -> Vec<Problem> {
    let config = &project.config;
    let unset_keys = unset_keys(project, directories, templates);
    let mut problems = Vec::new();
    for ResolvedDirectory { resolved, .. } in directories {
        let unset_with_rule = config.rules.keys().filter(|name| resolved.get(name).is_none());
        let unset_names: Vec<_> =
            unset_keys.iter().copied().chain(unset_with_rule).take(MAX_TYPO_CANDIDATES).collect();
        for definition in resolved.effective_definitions() {
            let Some(file) = definition.source.file() else { continue };
            let key = &definition.name;
            problems.extend(placeholder_warning(config, templates, definition));
            if project_values.has_key(file, key) || config.rules.contains_key(key) {
                continue;
            }
            if let Some(&intended) = unset_names.iter().find(|name| is_likely_typo(key, name)) {
                let message = format!("{key} may be a typo for {intended}, which is not set");
                problems.push(Problem::warning("typo", message).at_definition(definition));
                reported.extend([key.clone(), intended.clone()]);
            } else {
                problems.extend(not_in_template_warning(templates, file, definition));
            }
        }
    }
    problems
}

/// Adds a note for the first template whose directory has no layer yet, as in a new clone.
pub fn note_missing_layer(
    project: &Project,
    directories: &[ResolvedDirectory],
    templates: &[EnvTemplate],
    layers: &BTreeSet<TreePath>,
) {
    let is_missing = |template: &&EnvTemplate| {
        layers.iter().all(|layer| layer.parent() != template.target.parent())
            && !unset_keys(project, directories, std::slice::from_ref(template)).is_empty()
    };
    if let Some(template) = templates.iter().find(is_missing) {
        let (template, target) = (template.path().to_string(), template.target.to_string());
        project.notes.note(TemplateNote::NotCopiedYet { template, target });
    }
}

/// The keys of the templates that neither the layers nor the shell set. Templates for the files of
/// other environments are skipped.
fn unset_keys<'a>(
    project: &Project,
    directories: &[ResolvedDirectory],
    templates: &'a [EnvTemplate],
) -> Vec<&'a String> {
    let mut unset = Vec::new();
    for template in templates {
        let Some(directory) = variables_for(directories, &template.target.parent()) else {
            continue;
        };
        if !directory.scope.candidate_files(&project.config).contains(&template.target) {
            continue;
        }
        for entry in template.entries() {
            if directory.resolved.get(&entry.key).is_none()
                && !project.inherited.contains_key(&entry.key)
            {
                unset.push(&entry.key);
            }
        }
    }
    unset
}

/// Warns if a required variable still has a template's placeholder, such as `changeme`.
fn placeholder_warning(
    config: &Config,
    templates: &[EnvTemplate],
    definition: &Definition,
) -> Option<Problem> {
    let key = &definition.name;
    let value = definition.value.as_ref()?;
    if !config.rules.get(key)?.required || !detect::is_placeholder(value) {
        return None;
    }
    let mut template_entries = templates.iter().filter_map(|template| template.document.get(key));
    if !template_entries.any(|entry| entry.template.as_literal() == Some(value)) {
        return None;
    }
    let message = format!("{key} still has the template's placeholder");
    let description = config.rules.get(key)?.description.clone();
    let is_secret = Classifier::new(config.secrets.clone(), &config.scan).expects_secret(key);
    let hint = CheckHint::SetRequiredVariable { name: key.clone(), description, is_secret };
    Some(Problem::warning("placeholder", message).at_definition(definition).hint(hint))
}

/// The warning for a variable that no template has. `None` if there is no template beside `file`.
fn not_in_template_warning(
    templates: &[EnvTemplate],
    file: &TreePath,
    definition: &Definition,
) -> Option<Problem> {
    let template = templates.iter().find(|template| template.target.parent() == file.parent())?;
    let message = format!("{} is not in {}", definition.name, template.path());
    let problem = Problem::warning("not_in_template", message).at_definition(definition);
    Some(problem.hint(CheckHint::AddKeysToTemplate))
}
