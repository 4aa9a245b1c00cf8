//! Layers that are named pipes. A read may prompt the user, so only the commands that fetch open
//! one, and each of them opens it once.

use std::time::Duration;

use super::Project;
use crate::diagnostic::{FormatHint, ProjectHint, ProjectNote};
use crate::error::{Error, Kind, Result};
use crate::format::{Document, FileVariable};
use crate::fs::{self, PipeError, TreePath};
use crate::resolve::LayerStack;

/// Long enough for the user to answer a password manager's prompt.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);

impl Project {
    /// The layers of `stack` that are named pipes. This looks at the disk, because a state that was
    /// stored does not know them.
    pub fn pipes_in<'a>(&self, stack: &LayerStack<'a>) -> Vec<&'a TreePath> {
        let is_pipe = |file: &&TreePath| {
            stack.state.content(file).is_none()
                && fs::is_named_pipe(&file.to_path(&self.repo().root))
        };
        stack.files.iter().filter(is_pipe).collect()
    }

    pub(super) fn note_unread_pipe(&self, file: &TreePath) {
        if !self.cache.pipes.borrow().contains_key(file) {
            self.notes.note(ProjectNote::PipeNotRead { file: file.to_string() });
        }
    }

    /// The variables that the pipe `file` serves.
    pub fn pipe_variables(&self, file: &TreePath) -> Result<Vec<FileVariable>> {
        self.retract_unread_layer_note(file);
        let mut pipes = self.cache.pipes.borrow_mut();
        pipes.entry(file.clone()).or_insert_with(|| self.read_pipe(file)).clone()
    }

    fn read_pipe(&self, file: &TreePath) -> Result<Vec<FileVariable>> {
        let failure = |cause: &str| {
            Error::new(Kind::NoAccess, format!("cannot read the named pipe {file}: {cause}"))
        };
        let timeout = self.config.references.timeout.unwrap_or(DEFAULT_TIMEOUT);
        let content = match fs::read_named_pipe(&self.store.checked_real_path(file)?, timeout) {
            Ok(content) => content,
            Err(PipeError::NoWriter) => {
                let error = failure(&format!("no program wrote to it within {timeout:?}"));
                return Err(error.hint(ProjectHint::StartPipeWriter));
            }
            Err(PipeError::TimedOut) => {
                let error = failure(&format!("its writer did not finish within {timeout:?}"));
                return Err(error.hint(FormatHint::RaiseFetchTimeout));
            }
            Err(PipeError::Io(cause)) => return Err(failure(&cause.to_string())),
        };
        let document = Document::parse(file, &content)?;
        if let Some(tool) = document.encrypted_by() {
            return Err(failure(&format!("it gave values that {} has encrypted", tool.name())));
        }
        if document.entries.is_empty() {
            return Err(failure("it gave no variables").hint(ProjectHint::StartPipeWriter));
        }
        Ok(FileVariable::all_of(&document))
    }
}
