//! Lists the names for shell completion. It never returns a config value.

use std::collections::BTreeSet;

use super::lookup::staged_keys;
use super::packages::resolve_package;
use crate::error::Result;
use crate::format::is_dotenv;
use crate::hub;
use crate::project::{PackageSearch, Project, Selection};
use crate::store::State;

/// The kind of name that an argument takes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CompletionKind {
    Keys,
    /// Keys followed by `=`. A secret key has no `=`.
    Assignments,
    /// The keys of every environment, here and in the packages below.
    KeysInAllLayers,
    /// The keys that have a staged change or a temporary override.
    Staged,
    Services,
    Snapshots,
    Environments,
    /// The members of the hub.
    Members,
}

/// The environments that are defined, and the environment that is used if the user names none.
pub(super) fn environments(
    project: &Project,
    selection: &Selection,
    state: &State,
) -> BTreeSet<String> {
    let mut names = project.defined_environments(selection, state);
    names.insert(project.environment(None, state));
    names
}

/// The keys that a layer or a package sets, that have a rule, or that an agent has asked for.
fn known_keys(project: &Project, selection: &Selection) -> Result<BTreeSet<String>> {
    let state = project.load_layers(selection, &[])?;
    let resolved = project.resolve(&project.scope(selection, &state), &state)?;
    let mut keys: BTreeSet<_> = resolved.by_name.into_keys().collect();
    let PackageSearch { packages, state, .. } = project.search_packages(selection, state)?;
    for package in &packages {
        keys.extend(resolve_package(project, package, &state).1.by_name.into_keys());
    }
    keys.extend(project.config.rules.keys().cloned());
    for request in project.store.requests()? {
        if !request.is_declined {
            keys.insert(request.name);
        }
    }
    Ok(keys)
}

/// Lists all names of one `kind`.
pub fn completions(
    project: &Project,
    selection: &Selection,
    kind: CompletionKind,
) -> Result<BTreeSet<String>> {
    let store = &project.store;
    Ok(match kind {
        CompletionKind::Keys => known_keys(project, selection)?,
        CompletionKind::Assignments => {
            // `set KEY` without `=` asks for the value at a hidden prompt, which is safer for a
            // secret than the command line.
            let complete =
                |key: String| if project.classifier.is_secret_name(&key) { key } else { key + "=" };
            known_keys(project, selection)?.into_iter().map(complete).collect()
        }
        CompletionKind::KeysInAllLayers => {
            let mut keys = known_keys(project, selection)?;
            for document in project.load_all_files(selection, &[])?.documents() {
                if is_dotenv(&document.path) && selection.directory.contains(&document.path) {
                    keys.extend(document.by_key().into_keys().map(String::from));
                }
            }
            keys
        }
        CompletionKind::Staged => {
            staged_keys(project)?.into_iter().chain(store.overrides()?.into_keys()).collect()
        }
        CompletionKind::Services => {
            let recorded = store.service_records()?.into_iter().map(|record| record.name);
            recorded.chain(project.config.services.keys().cloned()).collect()
        }
        CompletionKind::Snapshots => store
            .snapshots()?
            .in_this_worktree()
            .flat_map(|snapshot| snapshot.name.iter().chain([&snapshot.id]))
            .cloned()
            .collect(),
        CompletionKind::Environments => {
            environments(project, selection, &project.load_all_files(selection, &[])?)
        }
        CompletionKind::Members => {
            hub::list(project)?.members.into_iter().map(|member| member.name).collect()
        }
    })
}
