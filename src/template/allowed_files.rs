//! `template allow`: edits the list of files outside the work tree that tracked symlinks and
//! `$file:` references may read.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::diagnostic::TemplateHint;
use crate::error::{Error, Kind, Result};
use crate::fs::real_path;
use crate::project::Project;

#[derive(Debug, Serialize)]
pub struct AllowedFiles {
    pub allowed: BTreeSet<PathBuf>,
}

/// Adds `path` to the list, or removes it if `is_allowed` is false. Returns the list, which is not
/// changed if `path` is `None`.
pub fn allow_file(
    project: &Project,
    path: Option<&Path>,
    is_allowed: bool,
) -> Result<AllowedFiles> {
    if let Some(path) = path {
        set_allowed(project, path, is_allowed)?;
    }
    Ok(AllowedFiles { allowed: project.store.allowed_files()? })
}

fn set_allowed(project: &Project, typed_path: &Path, is_allowed: bool) -> Result<()> {
    let absolute =
        std::path::absolute(typed_path).map_err(|cause| Error::io("find", typed_path, cause))?;
    let path = real_path(&absolute);
    let name = typed_path.display();
    if is_allowed && path.is_dir() {
        let message = format!("{name} is a directory, and only files can be allowed");
        return Err(Error::new(Kind::Usage, message).hint(TemplateHint::AllowEachFile));
    }
    if is_allowed && project.repo().is_in_git_directory(&path) {
        let message = format!("{name} is in a git directory, and cannot be allowed");
        return Err(Error::new(Kind::Refused, message));
    }
    if !is_allowed && !project.store.allowed_files()?.contains(&path) {
        let message = format!("{name} is not in the list of allowed files");
        return Err(Error::new(Kind::Refused, message));
    }
    project.store.set_file_allowed(&path, is_allowed)?;
    Ok(())
}
