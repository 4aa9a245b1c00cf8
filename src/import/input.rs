//! The bytes to import, and where they came from.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use crate::error::{Error, Kind, Result};
use crate::format::{Document, Syntax};
use crate::fs::{self, TreePath};
use crate::project::{Project, Selection};
use crate::secret::Secrets;
use crate::value::{Content, Value};

/// The line of a variable whose place in the input is not known.
pub const NO_LINE: usize = 0;

#[derive(Clone)]
pub struct Input {
    /// The name for messages.
    pub(super) name: String,
    pub(super) content: Content,
    /// The absolute path, if the input is a regular file or a layer.
    pub(super) path: Option<PathBuf>,
    /// The input's path from the root of the work tree. `None` if it is not a file there.
    pub(super) file: Option<TreePath>,
    /// Whether `file` is a layer that is a named pipe. The project reads it, and `content` is empty.
    pub(super) is_served: bool,
    /// Whether line numbers mean something to the user.
    pub(super) has_lines: bool,
}

impl Input {
    pub fn from_stdin(content: Content) -> Self {
        Self::new("stdin".into(), content)
    }

    fn new(name: String, content: Content) -> Self {
        Self { name, content, path: None, file: None, is_served: false, has_lines: true }
    }

    /// Reads a file of any name in any place, or a pipe.
    pub fn read(project: &Project, selection: &Selection, typed: &Path) -> Result<Self> {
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
        let file = project.to_tree_path(&path).ok();
        if let Some(layer) = &file
            && fs::is_named_pipe(&path)
            && (project.is_config_file(layer)
                || project.known_config_paths(selection)?.contains(layer))
        {
            let unread = Self::new(name, Content::new(""));
            return Ok(Self { path: Some(path), file, is_served: true, ..unread });
        }
        if !path.is_file() {
            let content = fs::read_to_end(&path, &name)?;
            return Ok(Self::new(name, content));
        }
        // A symlink from a clone must not lead the import to one of the user's other files.
        let in_tree = file.as_ref().map(|file| project.store.read_file(file)).transpose()?;
        let content = match in_tree.flatten() {
            Some(content) => content,
            None => fs::read_to_end(&path, &name)?,
        };
        let file = file.or_else(|| project.to_tree_path(&fs::real_path(&path)).ok());
        Ok(Self { path: Some(path), file, ..Self::new(name, content) })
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
        if !self.has_lines || line == NO_LINE {
            return Error::new(
                Kind::Syntax,
                format!("{}: {cause}; nothing was imported", self.name),
            );
        }
        Error::at(Kind::Syntax, &self.name, line, format!("{cause}; nothing was imported"))
    }
}
