//! The files that a trial of a bisect runs without. They are renamed and not deleted, so that they
//! come back with their owner, their ACL and their hard links.

use std::path::Path;

use super::{Journal, JournalFile, StoreWriter};
use crate::diagnostic::StoreNote;
use crate::error::{Error, Result};
use crate::fs::{self, SetAside, TreePath};
use crate::value::Content;

/// The name of a hidden file among the versions of a trial.
const HIDDEN_VERSION: &str = "hidden";

impl StoreWriter<'_> {
    fn set_aside(&self, journal: &Journal, path: &TreePath) -> Result<SetAside> {
        let place = path.to_path(Path::new(&journal.backups_dir)).join(HIDDEN_VERSION);
        Ok(SetAside::new(self.checked_real_path(path)?, place))
    }

    /// Hides the file at `path`. Fails if it does not have the `expected` content.
    pub(super) fn hide_file(
        &self,
        journal: &Journal,
        path: &TreePath,
        expected: Option<&Content>,
    ) -> Result<()> {
        match self.read_file(path)? {
            // The same file may have been hidden through a symlink.
            None => Ok(()),
            Some(content) if Some(&content) == expected => self.set_aside(journal, path)?.hide(),
            Some(_) => Err(Error::changed_concurrently(path)),
        }
    }

    /// Puts `file` back if the trial has hidden it. If the user has made a new file in its place,
    /// that file stays, and the hidden one becomes a backup.
    pub(super) fn put_back_hidden_file(&self, journal: &Journal, file: &JournalFile) -> Result<()> {
        if journal.bisect.is_none() || file.after.is_some() || file.link.is_some() {
            return Ok(());
        }
        let hidden = self.set_aside(journal, &file.path)?;
        hidden.put_back()?;
        if let Some(location) = hidden.location()
            && let Some(bytes) = fs::read(location)?
        {
            let backup = self.back_up(&file.path, &Content::new(bytes))?.id;
            // It can have been edited through a hard link.
            if file.before.as_ref() != Some(&backup) {
                self.notes.note(StoreNote::EditBackedUp { file: file.path.to_string(), backup });
            }
        }
        hidden.discard()
    }
}
