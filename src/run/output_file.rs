//! Checks and writes the file of `export -o`.

use std::path::{Path, PathBuf};

use crate::diagnostic::{RunHint, RunNote};
use crate::error::{Error, Kind, Result};
use crate::format::{EncryptionTool, FileFormat};
use crate::fs::{self, FileLookup, TreePath};
use crate::git::{GitExposure, NoGit};
use crate::project::{Progress, Project};
use crate::secret::Redacted;
use crate::store::{Action, AuditItem, Operation};
use crate::value::Content;

/// A file that an export is allowed to write.
pub(super) struct OutputFile {
    /// The absolute path, with symlinks resolved.
    real_path: PathBuf,
    /// `None` if the file is outside the work tree.
    tree_path: Option<TreePath>,
}

/// The error for an output file that must not be written.
fn refusal(cause: String, hint: RunHint) -> Error {
    Error::new(Kind::Refused, format!("{cause}; nothing was written")).hint(hint)
}

impl OutputFile {
    /// Checks that an export may write to `path`. With `must_be_ignored`, a file that git could
    /// commit is refused.
    pub fn check(project: &Project, path: &Path, must_be_ignored: bool) -> Result<Self> {
        let repo = project.repo();
        let name = path.display().to_string();
        let real_path = project.store.checked_real_path_anywhere(path, &name)?;
        let tree_path = real_path.strip_prefix(&repo.root).ok().and_then(TreePath::new);
        match fs::read_config(&real_path)? {
            FileLookup::NotRegular(file_type) => {
                let cause = format!("{name} is {file_type}");
                return Err(refusal(cause, RunHint::ChooseRegularFileOrPipe));
            }
            FileLookup::File(file) => {
                if let Some(tool) = EncryptionTool::found_in(file.content.expose()) {
                    let cause = format!("{name} is encrypted by {}", tool.name());
                    return Err(refusal(cause, RunHint::ChooseAnotherFile));
                }
            }
            FileLookup::Missing => {}
        }
        fs::check_writable(&real_path, &name)?;
        let Some(file) = &tree_path else { return Ok(Self { real_path, tree_path }) };

        let is_config_or_settings =
            project.is_config_file(file) || file.as_str() == crate::config::SETTINGS_FILE;
        if (is_config_or_settings && real_path.exists()) || FileFormat::of(file).has_envelope() {
            let cause = format!("{name} is one of the project's own config files");
            return Err(refusal(cause, RunHint::ChooseAnotherFileOrUseWrite));
        }
        let change =
            AuditItem { file: Some(file.clone()), variable: None, action: Action::Changed };
        project
            .check_read_only(Operation::Export, vec![change], true)
            .map_err(|error| error.hint(RunHint::ChooseAnotherFile))?;
        let exposure = match repo.no_git {
            Some(NoGit::NoRepository | NoGit::NoProjectRoot)
                if !repo.root.join(".git").exists() =>
            {
                GitExposure::Ignored
            }
            _ => repo.exposure(file)?,
        };
        // A file that does not exist yet will be ignored: `write` adds it to .git/info/exclude.
        let will_be_ignored = exposure == GitExposure::Ignored
            || (exposure == GitExposure::Unignored && !real_path.exists());
        if must_be_ignored && !will_be_ignored {
            let cause = format!("git could commit {name}, and the output has secrets");
            return Err(refusal(cause, RunHint::IgnoreFileOrAllowTracked));
        }
        Ok(Self { real_path, tree_path })
    }

    /// Writes `content`, readable only by the user. Different old content is backed up first. No
    /// backup is possible outside the work tree or without git, so there the user must agree.
    pub fn write(
        &self,
        project: &Project,
        content: &Redacted,
        progress: &mut dyn Progress,
    ) -> Result<()> {
        let bytes = content.as_str().as_bytes();
        let Some(file) = self.tree_path.as_ref().filter(|_| !project.repo().lacks_git()) else {
            if self.old_content()?.is_some_and(|old| would_lose(&old, bytes)) {
                self.confirm_replace_without_backup(progress)?;
            }
            return fs::replace_with_mode(&self.real_path, bytes, fs::PRIVATE_MODE);
        };
        let session = project.begin_write(progress)?;
        let store = session.store()?;
        match self.old_content()? {
            Some(old) if would_lose(&old, bytes) => {
                store.back_up(file, &old)?;
                store.prune_backups(file)?;
                project.notes.note(RunNote::ReplacedFile { file: file.to_string() });
            }
            None if store.repo.exposure(file)? == GitExposure::Unignored => {
                store.repo.exclude(file)?;
                project.notes.note(RunNote::ExcludedNewFile { file: file.to_string() });
            }
            _ => {}
        }
        store.add_exported_file(file)?;
        fs::replace_with_mode(&self.real_path, bytes, fs::PRIVATE_MODE)
    }

    fn old_content(&self) -> Result<Option<Content>> {
        Ok(fs::read_config(&self.real_path)?.into_file().map(|file| file.content))
    }

    fn confirm_replace_without_backup(&self, progress: &mut dyn Progress) -> Result<()> {
        let path = self.real_path.display();
        if progress.ask_consent(&format!("Replace {path} without a backup?")) {
            return Ok(());
        }
        let place = match self.tree_path {
            Some(_) => "without git",
            None => "for a file outside the work tree",
        };
        let cause = format!("{path} exists, and no backup is kept {place}");
        Err(refusal(cause, RunHint::ConfirmReplace))
    }

    /// The path to report: relative to the work tree if the file is inside it, and else absolute.
    pub fn into_reported_path(self) -> PathBuf {
        self.tree_path.map_or(self.real_path, |path| path.as_str().into())
    }
}

fn would_lose(old: &Content, new: &[u8]) -> bool {
    !old.expose().is_empty() && old.expose() != new
}
