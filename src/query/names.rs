//! The names that a shell can complete. Never a value.

use std::collections::BTreeSet;

use crate::error::Result;
use crate::hub;
use crate::store::State;
use crate::workspace::Workspace;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Names {
    Keys,
    /// Keys, each with its `=`.
    Assignments,
    Staged,
    Services,
    Snapshots,
    Environments,
    Members,
}

/// Those that are defined, and the one in use.
pub(super) fn environments(workspace: &Workspace, state: &State) -> BTreeSet<String> {
    let mut names = workspace.defined_environments(state);
    names.insert(workspace.environment(None, state));
    names
}

pub fn names(workspace: &Workspace, names: Names) -> Result<BTreeSet<String>> {
    let store = &workspace.store;
    Ok(match names {
        Names::Keys | Names::Assignments => {
            let state = workspace.view(&[])?;
            let defined = workspace.resolve(&workspace.scope(&state), &state)?.by_name.into_keys();
            let asked = store
                .requests()?
                .into_iter()
                .filter(|it| !it.is_declined)
                .map(|request| request.name);
            let all = defined.chain(workspace.config.rules.keys().cloned()).chain(asked);
            // A secret is better typed at the hidden prompt, which a name alone leads to.
            let takes_value = |name: &String| {
                names == Names::Assignments && !workspace.classifier.is_secret_name(name)
            };
            all.map(|name| if takes_value(&name) { name + "=" } else { name }).collect()
        }
        Names::Staged => super::staged_keys(workspace)?
            .into_iter()
            .chain(store.overrides()?.into_keys())
            .collect(),
        Names::Services => {
            let recorded = store.service_records()?.into_iter().map(|record| record.name);
            recorded.chain(workspace.config.services.keys().cloned()).collect()
        }
        Names::Snapshots => {
            store.shelf()?.own().flat_map(|it| it.name.iter().chain([&it.id])).cloned().collect()
        }
        Names::Environments => environments(workspace, &workspace.survey(&[])?),
        Names::Members => {
            hub::list(workspace)?.members.into_iter().map(|member| member.name).collect()
        }
    })
}
