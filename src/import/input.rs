//! The bytes to import, and where they came from.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use crate::error::{Error, Kind, Result};
use crate::format::{Document, Syntax};
use crate::fs::{self, TreePath};
use crate::project::Project;
use crate::secret::Secrets;
use crate::value::{Content, Value};

#[derive(Clone)]
pub struct Input {
    /// The name for messages.
    pub(super) name: String,
    pub(super) content: Content,
    /// The absolute path, if the input is a regular file.
    pub(super) path: Option<PathBuf>,
    /// The same file, if it is in the work tree.
    pub(super) file: Option<TreePath>,
}

impl Input {
    pub fn from_stdin(content: Content) -> Self {
        Self { name: "stdin".into(), content, path: None, file: None }
    }

    /// Reads a file of any name in any place, or a pipe.
    pub fn read(project: &Project, typed: &Path) -> Result<Self> {
        // The user may have typed `KEY=secret` in place of a file.
        let redactor = project.redactor(&Secrets::default())?;
        let typed_text = Value::new(typed.to_string_lossy());
        let root = &project.repo().root;
        let path = project.repo().current_directory.to_path(root).join(typed);
        let name = if path.exists() {
            redactor.known_secrets_only(&typed_text).to_string()
        } else {
            redactor.text(&typed_text).to_string()
        };
        if !path.is_file() {
            let content = fs::read_to_end(&path, &name)?;
            return Ok(Self { name, content, path: None, file: None });
        }
        let file = project.to_tree_path(&path).ok();
        // A symlink from a clone must not lead the import to one of the user's other files.
        let in_tree = file.as_ref().map(|file| project.store.read_file(file)).transpose()?;
        let content = match in_tree.flatten() {
            Some(content) => content,
            None => fs::read_to_end(&path, &name)?,
        };
        let file = file.or_else(|| project.to_tree_path(&fs::real_path(&path)).ok());
        Ok(Self { name, content, path: Some(path), file })
    }

    /// Parses `text` with `syntax`, whatever the name of the input is.
    pub(super) fn parse(&self, syntax: Syntax, text: &str) -> Result<Document> {
        let name = if syntax == Syntax::Json { "input.json" } else { "input.env" };
        let path = TreePath::new(name).unwrap_or_default();
        // The parser's hints are about the project's own files, so they are dropped.
        Document::parse_replacement(&path, None, text)
            .map_err(|error| Error::new(error.kind, error.message.replacen(name, &self.name, 1)))
    }

    pub(super) fn error_at(&self, line: usize, cause: impl Display) -> Error {
        Error::at(Kind::Syntax, &self.name, line, format!("{cause}; nothing was imported"))
    }
}
