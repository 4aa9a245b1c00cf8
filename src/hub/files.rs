//! The config files that git does not carry from one work tree to another.

use std::collections::BTreeSet;

use crate::error::Result;
use crate::format::{is_encrypted, is_nested};
use crate::fs::TreePath;
use crate::git::Exposure;
use crate::layers::{is_layer_name, is_template};
use crate::secret::words;
use crate::store::State;
use crate::workspace::Workspace;

/// Ignored JSON is as often a report or a lock file, so it counts only if its path says that it is config.
fn is_config_by_name(file: &TreePath) -> bool {
    #[rustfmt::skip]
    const WORDS: &[&str] = &[
        "appsettings", "conf", "config", "credentials", "local", "override", "secret", "secrets", "settings",
    ];
    let name = file.name();
    let says_so = words(&format!("{} {name}", file.folder().name()))
        .iter()
        .any(|word| WORDS.contains(&word.as_str()));
    !is_template(file)
        && (is_layer_name(file)
            || name.ends_with(".env")
            || name == ".dev.vars"
            || is_nested(file) && says_so)
}

/// The work tree's config, and which of its files git ignores.
pub(super) fn survey(workspace: &Workspace) -> Result<(State, BTreeSet<TreePath>)> {
    let (repo, mut ignored) = (workspace.repo(), workspace.repo().ignored_files()?);
    ignored.retain(is_config_by_name);
    let (state, mut ignored) = (workspace.survey(&ignored)?, BTreeSet::from_iter(ignored));
    // One that the settings name may lie in an ignored folder.
    for file in state.files.keys().chain(state.unreadable.keys()) {
        if !ignored.contains(file) && repo.exposure(file)? == Exposure::Ignored {
            ignored.insert(file.clone());
        }
    }
    ignored.retain(|file| {
        !is_encrypted(file)
            && (state.content(file).is_some() || state.unreadable.contains_key(file))
    });
    Ok((state, ignored))
}

/// For a linked work tree, the ignored config files that the main one has and it lacks.
pub fn lacking(workspace: &Workspace) -> Result<Vec<TreePath>> {
    let members = super::list(workspace)?;
    let Some(main) = members.main().ok().filter(|main| !main.is_current) else {
        return Ok(Vec::new());
    };
    let (root, (_, ignored)) = (&workspace.repo().root, survey(&main.open(workspace)?)?);
    let is_lacking =
        |file: &TreePath| !file.under(root).exists() && file.folder().under(root).is_dir();
    Ok(ignored.into_iter().filter(is_lacking).collect())
}
