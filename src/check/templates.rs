//! Warnings from comparing the variables with the templates, such as `.env.example`.

use std::collections::BTreeSet;

use super::Problem;
use super::directories::{ResolvedDirectory, variables_for};
use super::typo::is_likely_typo;
use crate::config::Config;
use crate::detect::{self, EnvTemplate};
use crate::diagnostic::CheckHint;
use crate::format::Entry;
use crate::fs::TreePath;
use crate::project::Project;
use crate::resolve::Definition;

/// To find typos, each variable is compared with at most this many unset names.
const MAX_TYPO_CANDIDATES: usize = 1000;

/// An entry of a template whose variable is not set.
struct UnsetEntry<'a> {
    template_path: &'a TreePath,
    entry: &'a Entry,
}

/// Finds placeholders, typos, and variables that only the template or only the layers have.
///
/// A name in `reported` is not reported as unset again. Names that are reported here as unset or
/// as a typo are added to `reported`.
pub fn compare(
    project: &Project,
    directories: &[ResolvedDirectory],
    templates: &[EnvTemplate],
    reported: &mut BTreeSet<String>,
) -> Vec<Problem> {
    let config = &project.config;
    let unset_entries = unset_entries(project, directories, templates);
    let keys_by_template: Vec<_> =
        templates.iter().map(|template| (template, template.known_keys())).collect();
    let is_in_a_template = |file: &TreePath, key: &str| {
        keys_by_template.iter().any(|(template, keys)| {
            template.target.parent().contains(&file.parent()) && keys.contains(key)
        })
    };

    let mut problems = Vec::new();
    for ResolvedDirectory { resolved, .. } in directories {
        let unset_with_rule = config.rules.keys().filter(|name| resolved.get(name).is_none());
        let unset_names: Vec<_> = unset_entries
            .iter()
            .map(|unset| &unset.entry.key)
            .chain(unset_with_rule)
            .take(MAX_TYPO_CANDIDATES)
            .collect();
        for definition in resolved.effective_definitions() {
            let Some(file) = definition.source.file() else { continue };
            let key = &definition.name;
            problems.extend(placeholder_warning(config, templates, definition));
            if is_in_a_template(file, key) {
                continue;
            }
            if !config.rules.contains_key(key)
                && let Some(&intended) = unset_names.iter().find(|name| is_likely_typo(key, name))
            {
                let message = format!("{key} may be a typo for {intended}, which is not set");
                problems.push(Problem::warning("typo", message).at_definition(definition));
                reported.extend([key.clone(), intended.clone()]);
            } else {
                problems.extend(not_in_template_warning(templates, file, definition));
            }
        }
    }
    for UnsetEntry { template_path, entry } in unset_entries {
        if reported.insert(entry.key.clone()) {
            let message = format!("{} is in the template, and is not set", entry.key);
            let problem = Problem::warning("not_set", message)
                .at(template_path, entry.line, &entry.key)
                .hint(CheckHint::AddKeysFromTemplate);
            problems.push(problem);
        }
    }
    problems
}

/// The template entries that neither the layers nor the shell set. Templates for the files of other
/// environments are skipped.
fn unset_entries<'a>(
    project: &Project,
    directories: &[ResolvedDirectory],
    templates: &'a [EnvTemplate],
) -> Vec<UnsetEntry<'a>> {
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
                unset.push(UnsetEntry { template_path: template.path(), entry });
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
    Some(Problem::warning("placeholder", message).at_definition(definition))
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
