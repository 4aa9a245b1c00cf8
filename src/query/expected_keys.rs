//! Finds the directories that expect a key which no layer sets yet.

use std::collections::{BTreeMap, BTreeSet};

use crate::config::has_app_manifest;
use crate::detect::load_templates;
use crate::error::Result;
use crate::format::Document;
use crate::format::Template;
use crate::fs::{self, TreePath};
use crate::project::{PackageSearch, Project, Selection, is_layer_or_template};
use crate::resolve::is_layer_name;

/// A sync creates a file for a linked work tree's local values, even if no app reads that file.
pub fn has_only_local_values(project: &Project, file: &TreePath) -> bool {
    if !project.repo().is_linked() {
        return false;
    }
    let Ok(Some(content)) = project.store.read_file(file) else { return false };
    Document::parse(file, &content).is_ok_and(|it| {
        !it.entries.is_empty() && it.entries.iter().all(|entry| project.config.is_local(&entry.key))
    })
}

/// Whether the selected directory, or one above it, has an app or dotenv files of its own.
pub fn is_in_app(project: &Project, selection: &Selection) -> bool {
    let root = &project.repo().root;
    let is_own_file =
        |file: &TreePath| is_layer_or_template(file) && !has_only_local_values(project, file);
    let has_env_file = |directory: &TreePath| {
        let names = fs::list_directory(&directory.to_path(root)).unwrap_or_default();
        names.iter().filter_map(|name| directory.join(name)).any(|it| is_own_file(&it))
    };
    selection.directory.ancestors().iter().any(has_env_file) || runs_app(project, selection)
}

/// Whether a service or a manifest shows an app in the selected directory, or in one above it.
pub fn runs_app(project: &Project, selection: &Selection) -> bool {
    selection.directory.ancestors().iter().any(|directory| {
        // A container at the root of a monorepo is usually only the database of its apps.
        project.config.services.values().any(|it| it.dir == *directory && it.external.is_none())
            || has_app_manifest(&project.repo().root, directory)
    })
}

/// The directories that expect each key.
pub struct ExpectedKeys(BTreeMap<String, BTreeSet<TreePath>>);

impl ExpectedKeys {
    pub fn is_expected_in(&self, directory: &TreePath, key: &str) -> bool {
        self.0.get(key).is_some_and(|directories| directories.contains(directory))
    }

    pub fn is_expected_at_or_above(&self, directory: &TreePath, key: &str) -> bool {
        self.0.get(key).into_iter().flatten().any(|other| other.contains(directory))
    }
}

/// For each key, the directories that expect it: in a template, in a file of another environment,
/// in a `[vars]` rule, as a service's `${NAME:-default}`, or in an agent's request.
pub fn find_expected_keys(
    project: &Project,
    PackageSearch { state, env_files, .. }: &PackageSearch,
) -> Result<ExpectedKeys> {
    let mut expected = BTreeMap::<String, BTreeSet<TreePath>>::new();
    let mut add = |key: &str, directory| expected.entry(key.into()).or_default().insert(directory);
    for template in project.notes.muted(|| load_templates(project, env_files)) {
        for key in template.known_keys() {
            add(key, template.target.parent());
        }
    }
    for document in state.documents().filter(|document| is_layer_name(&document.path)) {
        for entry in document.entries.iter() {
            add(&entry.key, document.path.parent());
        }
    }
    for (key, rule) in &project.config.rules {
        for directory in &rule.dirs {
            add(key, directory.clone());
        }
    }
    for service in project.config.services.values() {
        for text in service.command_and_check() {
            for (key, _) in Template::parse(&text).defaults() {
                add(key, service.dir.clone());
            }
        }
    }
    for request in project.store.requests()?.into_iter().filter(|request| !request.is_declined) {
        add(&request.name, request.directory);
    }
    Ok(ExpectedKeys(expected))
}
