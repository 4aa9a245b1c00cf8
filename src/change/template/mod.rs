//! `template`: keeps files such as `.env.example` and the layers in step, in both directions.

mod answers;
mod fill;
mod update;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

pub use answers::Question;
pub use fill::Filling;
use serde::Serialize;
pub use update::update_template;

use crate::detect::{self, EnvTemplate};
use crate::error::{Error, Kind, Result};
use crate::fs::{TreePath, real_path};
use crate::layers::is_template;
use crate::store::State;
use crate::workspace::Workspace;

/// The templates that bear on the current folder: its own, its parents' and its packages'.
fn templates_in_view(workspace: &Workspace, found: &[TreePath]) -> Vec<EnvTemplate> {
    let mut templates = detect::templates(workspace, found);
    templates.retain(|template| {
        let folder = template.target.folder();
        (folder.holds(&workspace.folder) || workspace.folder.holds(&folder))
            && workspace.covers(&template.target)
    });
    templates
}

pub fn is_blank_template(state: &State, path: &TreePath) -> bool {
    let is_blank = |entry: &crate::format::Entry| {
        entry.template.as_literal().is_some_and(|value| value.expose().is_empty())
    };
    is_template(path)
        && state.document(path).is_ok_and(|document| {
            document.entries.iter().all(is_blank)
                && document.comments.is_empty()
                && document.strays.is_empty()
        })
}

#[derive(Debug, Serialize)]
pub struct AllowedFiles {
    pub allowed: BTreeSet<PathBuf>,
}

/// Lets tracked symlinks and `$file:` references reach `path`, or no longer. With none, only lists.
pub fn allow_file(
    workspace: &Workspace,
    path: Option<&Path>,
    is_allowed: bool,
) -> Result<AllowedFiles> {
    if let Some(typed) = path {
        let path = real_path(
            &std::path::absolute(typed).map_err(|cause| Error::io("find", typed, cause))?,
        );
        if is_allowed && path.is_dir() {
            return Err(Error::new(Kind::Usage, format!("{} is a folder", typed.display()))
                .hint("allow each file by itself"));
        }
        if is_allowed && workspace.repo().is_in_git_directory(&path) {
            let message =
                format!("{} is in a git directory, and cannot be allowed", typed.display());
            return Err(Error::new(Kind::Refused, message));
        }
        if !is_allowed && !workspace.store.allowed_files()?.contains(&path) {
            return Err(Error::new(
                Kind::Refused,
                format!("{} is not allowed as it is", typed.display()),
            ));
        }
        workspace.store.allow_file(&path, is_allowed)?;
    }
    Ok(AllowedFiles { allowed: workspace.store.allowed_files()? })
}
