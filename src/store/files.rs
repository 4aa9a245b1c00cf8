//! Writes the user's config files without losing what another program writes at the same moment.

use super::Store;
use crate::error::{Error, Kind, Result};
use crate::fs::{self, Batch, TreePath};
use crate::value::Content;

/// One file's part in a change. `None` is a file that does not exist.
pub struct FileWrite<'a> {
    pub path: &'a TreePath,
    /// What the file must hold now.
    pub expected: Option<&'a Content>,
    pub wanted: Option<&'a Content>,
    /// The mode of a file that is new.
    pub mode: u32,
}

impl Store {
    /// Stops at the first file that does not hold what is expected. The caller holds the lock.
    pub fn write_files(&self, writes: &[FileWrite]) -> Result<()> {
        let (mut batch, mut written) = (Batch::default(), Vec::new());
        let result = writes.iter().try_for_each(|write| {
            let found = self.read_file(write.path)?;
            // Through a symlink, an earlier write of this change may have done it already.
            if found.as_ref() == write.wanted {
                return Ok(());
            }
            if found.as_ref() != write.expected {
                return Err(Error::changed_meanwhile(write.path));
            }
            if let Err(error) = self.write_one(&mut batch, write) {
                _ = self.clear_leftover(write.path, [write.expected, write.wanted]);
                return Err(error);
            }
            written.push(write);
            if self.read_file(write.path)?.as_ref() != write.wanted {
                let message = format!("{} does not read back as it was written", write.path);
                return Err(Error::new(Kind::Conflict, message));
            }
            Ok(())
        });
        // Waiting for the disk first gives a program that still has the old file open time to finish.
        let result = result.and(batch.finish());
        written.into_iter().map(|write| self.keep_displaced(write)).fold(result, Result::and)
    }

    fn write_one(&self, batch: &mut Batch, write: &FileWrite) -> Result<()> {
        let real = self.locate(write.path)?;
        match write.wanted {
            Some(content) => batch.replace(&real, content.expose(), write.mode),
            None => batch.remove(&real),
        }
    }

    /// If the file was edited between the comparison and the write, backs that edit up and returns it
    /// to the file. Lines that were only appended are carried over; any other edit fails the change.
    fn keep_displaced(&self, write: &FileWrite) -> Result<()> {
        let (path, real) = (write.path, self.locate(write.path)?);
        let displaced = fs::displaced(&real)?.map(Content::new);
        let Some(edited) = displaced.filter(|displaced| Some(displaced) != write.expected) else {
            return fs::discard_temporary(&real);
        };
        self.back_up(path, &edited)?;
        if let Some(lines) = appended_lines(write, &edited) {
            fs::append(&real, lines)?;
            self.notes.note(format!("{path} was edited by hand meanwhile, and that edit is kept"));
            return fs::discard_temporary(&real);
        }
        let mut batch = Batch::default();
        self.write_one(&mut batch, &FileWrite { wanted: Some(&edited), ..*write })?;
        batch.finish()?;
        self.clear_leftover(path, [write.wanted, Some(&edited)])?;
        Err(Error::changed_meanwhile(path))
    }

    /// Removes what an unfinished write left beside a file. If that is not a part of a `known` version,
    /// it is somebody's edit, and is backed up first.
    pub(super) fn clear_leftover(
        &self,
        path: &TreePath,
        known: [Option<&Content>; 2],
    ) -> Result<()> {
        let real = self.locate(path)?;
        if let Some(left) = fs::displaced(&real)?
            && !known.iter().flatten().any(|version| version.expose().starts_with(&left))
        {
            let backup = self.back_up(path, &Content::new(left))?;
            self.notes.note(format!(
                "{path} was edited just as it was replaced; backup {} has that edit",
                backup.id
            ));
        }
        fs::discard_temporary(&real)
    }
}

/// The whole lines that `edited` has after the expected text, if they can follow the new text too.
fn appended_lines<'a>(write: &FileWrite, edited: &'a Content) -> Option<&'a [u8]> {
    let (old, new) = (write.expected?.expose(), write.wanted?.expose());
    let ends_with_whole_line = |text: &[u8]| text.last().is_none_or(|last| *last == b'\n');
    if ends_with_whole_line(old) && ends_with_whole_line(new) {
        edited.expose().strip_prefix(old)
    } else {
        None
    }
}
