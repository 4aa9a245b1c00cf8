//! Finds the keys that a template lists and that the layers do not define.

use serde::Serialize;

use super::selected::selected_templates;
use crate::detect::EnvTemplate;
use crate::diagnostic::TemplateNote;
use crate::format::Entry;
use crate::fs::TreePath;
use crate::project::{Project, Selection};
use crate::resolve::{Resolved, Scope};
use crate::store::State;

/// The keys of one template that `template fill` would add.
#[derive(Debug, Serialize)]
pub struct MissingKeys {
    pub template: TreePath,
    pub variables: Vec<String>,
    /// The file that the template is for.
    #[serde(skip)]
    pub target: TreePath,
}

impl MissingKeys {
    /// One note for all templates, or `None` if no key is missing. With `needs_root`, it tells the
    /// user to go to the root of the work tree.
    pub fn note(all: &[Self], needs_root: bool) -> Option<TemplateNote> {
        if all.is_empty() {
            return None;
        }
        let keys_by_template =
            all.iter().map(|keys| (keys.template.to_string(), keys.variables.clone())).collect();
        Some(TemplateNote::MissingKeys { keys_by_template, needs_root })
    }
}

/// The missing keys of the selected templates among `env_files`. `staged` is `on_disk` with the
/// staged changes applied.
///
/// A template is skipped if it or one of its layers cannot be read. Other commands report that.
pub fn find_missing_keys(
    project: &Project,
    selection: &Selection,
    env_files: &[TreePath],
    on_disk: &State,
    staged: &State,
) -> Vec<MissingKeys> {
    let recorded = project.store.recorded_files().ok().flatten();
    let missing_keys = |template: &EnvTemplate| {
        // If git has overwritten and then deleted the file, it should be restored instead.
        if on_disk.content(&template.target).is_none()
            && recorded.as_ref().is_some_and(|it| it.overwritten.contains_key(&template.target))
        {
            return None;
        }
        let scope = scope_of_template(project, selection, template, staged)?;
        let resolved = project.resolve(&scope, staged).ok()?;
        let entries = missing_entries(project, template, &scope, &resolved, on_disk);
        let variables: Vec<_> = entries.iter().map(|entry| entry.key.clone()).collect();
        let (template, target) = (template.path().clone(), template.target.clone());
        (!variables.is_empty()).then_some(MissingKeys { template, variables, target })
    };
    project.notes.muted(|| {
        selected_templates(project, selection, env_files).iter().filter_map(missing_keys).collect()
    })
}

/// The scope that reads the layer of `template`. `None` if that layer is for another environment.
pub fn scope_of_template(
    project: &Project,
    selection: &Selection,
    template: &EnvTemplate,
    state: &State,
) -> Option<Scope> {
    let scope = project.scope_for_directory(selection, &template.target.parent(), None, state);
    scope.candidate_files(&project.config).contains(&template.target).then_some(scope)
}

/// The entries of `template` that are not among the `resolved` variables, which include the staged
/// changes. A key whose removal is only staged still has a value `on_disk`, so it is not missing.
pub fn missing_entries<'a>(
    project: &Project,
    template: &'a EnvTemplate,
    scope: &Scope,
    resolved: &Resolved,
    on_disk: &State,
) -> Vec<&'a Entry> {
    // A layer that was not read may have any of them, and a template's value must not hide that.
    if !resolved.unread_layers.is_empty() {
        return Vec::new();
    }
    let mut entries = template.entries();
    entries.retain(|entry| resolved.get(&entry.key).is_none());
    if !entries.is_empty() {
        let resolved_on_disk = project.resolve(scope, on_disk).unwrap_or_default();
        entries.retain(|entry| resolved_on_disk.get(&entry.key).is_none());
    }
    entries
}
