//! Defines `WriteSession`, which a command needs to change the files, the stage, the backups or the
//! snapshots.

use super::{Progress, Project};
use crate::error::{Error, Kind, Result};
use crate::fs::{self, TreePath};
use crate::store::{FileWrite, HeldLock, StoreWriter};
use crate::value::Content;

/// Holds the lock of the work tree until it is dropped.
///
/// To change config files, build a `Plan` and pass it to `WriteSession::execute`, which is defined
/// in the `transaction` module.
pub struct WriteSession<'a> {
    pub project: &'a Project,
    /// `None` in a dry run.
    writer: Option<StoreWriter<'a>>,
}

impl Project {
    /// Takes the lock of the work tree, waiting for it if necessary. Then rolls back any change
    /// that was interrupted.
    pub fn begin_write(&self, progress: &mut dyn Progress) -> Result<WriteSession<'_>> {
        let lock_wait = progress.lock_wait();
        let on_wait = || progress.step("waiting for another git env to finish");
        let writer = match lock_wait {
            Some(wait) => wait.lock(&self.store, on_wait)?,
            None => self.store.lock(on_wait)?,
        };
        writer.recover(true)?;
        Ok(WriteSession { project: self, writer: Some(writer) })
    }

    /// Like `begin_write`, but returns `None` if another command holds the lock.
    pub fn try_begin_write(&self) -> Result<Option<WriteSession<'_>>> {
        let Some(writer) = self.store.lock_if_free()? else { return Ok(None) };
        writer.recover(true)?;
        Ok(Some(WriteSession { project: self, writer: Some(writer) }))
    }

    /// Starts a session with the lock that an earlier session in the same work tree has taken.
    pub fn continue_write(&self, lock: &HeldLock) -> WriteSession<'_> {
        WriteSession { project: self, writer: Some(StoreWriter::with_lock(&self.store, lock)) }
    }

    /// Like `begin_write`, but the session of a dry run takes no lock and cannot write.
    pub fn begin_write_or_dry_run(
        &self,
        dry_run: bool,
        progress: &mut dyn Progress,
    ) -> Result<WriteSession<'_>> {
        if dry_run {
            return Ok(WriteSession { project: self, writer: None });
        }
        self.begin_write(progress)
    }
}

impl<'a> WriteSession<'a> {
    /// The store with its write methods. Fails in a dry run, so that a dry run cannot write.
    pub fn store(&self) -> Result<&StoreWriter<'a>> {
        self.writer.as_ref().ok_or_else(|| Error::new(Kind::Refused, "a dry run cannot write"))
    }

    /// Backs up and replaces a file that is not the app's config, such as `.git-env.toml` or
    /// `.gitignore`.
    pub fn write_project_file(
        &self,
        path: &TreePath,
        bytes: &[u8],
        mode_if_new: u32,
    ) -> Result<()> {
        let store = self.store()?;
        let root = &self.project.repo().root;
        if path.resolve_symlinks(root).is_none() {
            let message = format!("{path} leads outside the work tree, and was not written");
            return Err(Error::new(Kind::Refused, message));
        }
        fs::check_writable(&path.to_path(root), path.as_str())?;
        let old = store.read_file(path)?;
        if let Some(old) = &old {
            store.back_up(path, old)?;
            store.prune_backups(path)?;
        }
        let new = Content::new(bytes);
        store.write_files(&[FileWrite {
            path,
            expected: old.as_ref(),
            new_content: Some(&new),
            mode: mode_if_new,
        }])
    }
}
