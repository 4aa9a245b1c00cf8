//! Finds and reads the files to import, and tells their formats apart.

use std::path::{Path, PathBuf};

use crate::display::comma_list;
use crate::error::{Error, Kind, Result};
use crate::format::decode;
use crate::fs::{self, TreePath};
use crate::project::Project;

const USUAL_FILES: [&str; 4] =
    [".gitleaks.toml", "gitleaks.toml", ".gitleaksignore", ".secrets.baseline"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    GitleaksConfig,
    GitleaksIgnore,
    Baseline,
}

pub struct SourceFile {
    pub name: String,
    /// `None` if the file is outside the work tree.
    pub tree_path: Option<TreePath>,
    pub text: String,
    pub format: Format,
}

/// Reads `paths`, or the usual files at the root if there are none.
pub fn read_sources(project: &Project, paths: &[PathBuf]) -> Result<Vec<SourceFile>> {
    let mut sources = Vec::new();
    for path in paths {
        let content = fs::read_config(path)?.into_file().map(|file| file.content);
        let name = path.display().to_string();
        let content =
            content.ok_or_else(|| Error::new(Kind::Usage, format!("{name} is not a file")))?;
        sources.push(SourceFile::new(name, tree_path_of(project, path), content.expose())?);
    }
    if !paths.is_empty() {
        return Ok(sources);
    }
    for path in USUAL_FILES.into_iter().filter_map(TreePath::new) {
        if let Some(content) = project.store.read_file(&path)? {
            sources.push(SourceFile::new(path.to_string(), Some(path), content.expose())?);
        }
    }
    if sources.is_empty() {
        let message =
            format!("name the file to import, because none of {} exists", comma_list(USUAL_FILES));
        return Err(Error::new(Kind::Usage, message));
    }
    Ok(sources)
}

fn tree_path_of(project: &Project, path: &Path) -> Option<TreePath> {
    let real = fs::real_path(&std::path::absolute(path).ok()?);
    TreePath::new(real.strip_prefix(&project.repo().root).ok()?)
}

impl SourceFile {
    fn new(name: String, tree_path: Option<TreePath>, bytes: &[u8]) -> Result<Self> {
        let Some((text, _)) = decode(bytes) else {
            return Err(Error::new(Kind::Syntax, format!("{name} is not a text file")));
        };
        let is_toml = || text.parse::<toml::Table>().is_ok_and(|table| !table.is_empty());
        let format = if name.ends_with("ignore") {
            Format::GitleaksIgnore
        } else if name.ends_with(".toml") || is_toml() {
            Format::GitleaksConfig
        } else if name.ends_with("baseline") || text.trim_start().starts_with(['{', '[']) {
            Format::Baseline
        } else {
            Format::GitleaksIgnore
        };
        Ok(Self { name, tree_path, text, format })
    }
}
