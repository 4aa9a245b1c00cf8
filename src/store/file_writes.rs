//! Writes the user's config files without losing an edit that another program makes at the same
//! time.

use super::StoreWriter;
use crate::diagnostic::StoreNote;
use crate::error::{Error, Kind, Result};
use crate::fs::{self, ReplaceBatch, TreePath};
use crate::value::Content;

/// A write to one file. A content of `None` means that the file does not exist.
pub struct FileWrite<'a> {
    pub path: &'a TreePath,
    /// The content that the file must have before the write.
    pub expected: Option<&'a Content>,
    /// The content to write.
    pub new_content: Option<&'a Content>,
    /// The mode to use if the file is created.
    pub mode: u32,
}

impl StoreWriter<'_> {
    /// Writes the files in order. Stops at the first file that does not have the expected content.
    pub fn write_files(&self, writes: &[FileWrite]) -> Result<()> {
        let mut batch = ReplaceBatch::default();
        let mut written = Vec::new();
        let write_result = self.write_until_error(writes, &mut batch, &mut written);
        // The remaining steps also run after an error, and the first error is returned. Syncing to
        // disk comes first, which gives a program that still has an old file open time to finish.
        let mut result = write_result.and(batch.finish());
        for write in written {
            result = result.and(self.preserve_concurrent_edit(write));
        }
        result
    }

    /// Adds each write that reached its file to `written`, also if an error follows.
    fn write_until_error<'a>(
        &self,
        writes: &'a [FileWrite<'a>],
        batch: &mut ReplaceBatch,
        written: &mut Vec<&'a FileWrite<'a>>,
    ) -> Result<()> {
        for write in writes {
            let current = self.read_file(write.path)?;
            // An earlier write of this change may have reached the same file through a symlink.
            if current.as_ref() == write.new_content {
                continue;
            }
            if current.as_ref() != write.expected {
                return Err(Error::changed_concurrently(write.path));
            }
            if let Err(error) = self.write_one(batch, write) {
                _ = self.remove_temporary_file(write.path, &[write.expected, write.new_content]);
                return Err(error);
            }
            written.push(write);
            if self.read_file(write.path)?.as_ref() != write.new_content {
                let message =
                    format!("{} does not contain the text that was just written to it", write.path);
                return Err(Error::new(Kind::Conflict, message));
            }
        }
        Ok(())
    }

    fn write_one(&self, batch: &mut ReplaceBatch, write: &FileWrite) -> Result<()> {
        let real_path = self.checked_real_path(write.path)?;
        match write.new_content {
            Some(content) => batch.replace(&real_path, content.expose(), write.mode),
            None => batch.remove(&real_path),
        }
    }

    /// Keeps an edit that another program made between our comparison and our `write`.
    ///
    /// The edit is always backed up. If it only appended lines, they are added to the new content.
    /// Any other edit replaces the new content, and the change fails.
    fn preserve_concurrent_edit(&self, write: &FileWrite) -> Result<()> {
        let path = write.path;
        let real_path = self.checked_real_path(path)?;
        let edited = match fs::read_displaced(&real_path)?.map(Content::new) {
            Some(replaced) if Some(&replaced) != write.expected => replaced,
            _ => return fs::discard_temporary(&real_path),
        };
        self.back_up(path, &edited)?;
        if let Some(lines) = appended_lines(write, &edited) {
            fs::append(&real_path, lines)?;
            self.note_edit_kept(path);
            return fs::discard_temporary(&real_path);
        }
        let mut batch = ReplaceBatch::default();
        self.write_one(&mut batch, &FileWrite { new_content: Some(&edited), ..*write })?;
        batch.finish()?;
        self.remove_temporary_file(path, &[write.new_content, Some(&edited)])?;
        Err(Error::changed_concurrently(path))
    }

    /// Removes the temporary file that an unfinished write left next to `path`. If its content is
    /// not the start of one of `known_versions`, it is somebody's edit, and is backed up first.
    pub(super) fn remove_temporary_file(
        &self,
        path: &TreePath,
        known_versions: &[Option<&Content>],
    ) -> Result<()> {
        let real_path = self.checked_real_path(path)?;
        if let Some(leftover) = fs::read_displaced(&real_path)?
            && !known_versions.iter().flatten().any(|known| known.expose().starts_with(&leftover))
        {
            let backup = self.back_up(path, &Content::new(leftover))?;
            self.notes.note(StoreNote::EditBackedUp { file: path.to_string(), backup: backup.id });
        }
        fs::discard_temporary(&real_path)
    }
}

/// The text that `edited` has after the expected content. Returns `None` if the edit changed more
/// than that, or if the old or the new content does not end with a complete line.
fn appended_lines<'a>(write: &FileWrite, edited: &'a Content) -> Option<&'a [u8]> {
    let old = write.expected?.expose();
    let new = write.new_content?.expose();
    let ends_with_whole_line = |text: &[u8]| text.last().is_none_or(|last| *last == b'\n');
    if ends_with_whole_line(old) && ends_with_whole_line(new) {
        edited.expose().strip_prefix(old)
    } else {
        None
    }
}
