//! `edit`: lets the user change a private copy of a file in an editor, and stages the result.

use std::path::{Path, PathBuf};

use super::conflicts::check_conflicts;
use super::new_content::parse_new_content;
use super::propose::{Proposal, Timing, propose};
use super::rename::check_no_rename_staged;
use super::stage::{files_changed_by, staged_state, whole_file_edit};
use super::target::TargetFiles;
use crate::diagnostic::EditHint;
use crate::error::{Error, Kind, Result};
use crate::fs::{self, TreePath};
use crate::project::{Project, Selection};
use crate::store::{Operation, StagedEdit, State};
use crate::transaction::{Observer, Options, Outcome};
use crate::value::{Content, Value};

/// A private copy of a file for an editor to work on. It includes the file's staged edits, and its
/// secrets are redacted unless the caller reveals them.
pub struct Draft {
    /// The file that the draft is a copy of.
    pub file: TreePath,
    /// The location of the copy, which is outside the work tree and the git directory.
    pub copy_path: PathBuf,
    /// The content of the copy before the editor ran.
    initial_content: Content,
    /// The text of the real file when the copy was made, to detect manual edits since then.
    text_on_disk: Option<Value>,
    /// The state that the copy was made from. Redacted secrets are restored from it.
    source_state: State,
    /// The staged edits that the copy includes. The finished draft replaces them.
    included_edits: Vec<StagedEdit>,
}

impl Draft {
    /// Creates a draft of `file`, or by default, of the file that a new key would be written to.
    pub fn open(project: &Project, selection: &Selection, file: Option<TreePath>) -> Result<Self> {
        let mut included_edits = project.store.staged_edits()?;
        let mut extra_files = files_changed_by(&included_edits);
        extra_files.extend(file.clone());
        let on_disk = project.load_all_files(selection, &extra_files)?;
        let file = match file {
            Some(file) => file,
            None => TargetFiles::file_for_new_key(project, selection, &on_disk)?,
        };
        if let Some(conflicted) = on_disk.conflicted_file(&file) {
            return Err(conflicted.error());
        }
        included_edits.retain(|edit| edit.file == file);
        check_no_rename_staged(&included_edits)?;
        check_conflicts(&on_disk, &included_edits)?;
        let source_state = staged_state(project, &on_disk, &included_edits)?;
        let hint = EditHint::EditWithReveal { file: file.to_string() };
        let text = project.redacted_file(selection, &source_state, &file, hint)?;
        Ok(Self {
            copy_path: project.store.new_draft(file.file_name(), text.as_str().as_bytes())?,
            initial_content: Content::new(text.as_str()),
            text_on_disk: on_disk.text(&file),
            file,
            source_state,
            included_edits,
        })
    }

    /// Opens the copy in git's editor, and waits until the editor exits.
    pub fn run_editor(&self, project: &Project) -> Result<()> {
        crate::process::run_editor(&project.repo().editor()?, &self.copy_path)
    }

    fn read_content(&self) -> Result<Content> {
        Ok(fs::read_config(&self.copy_path)?
            .into_file()
            .map(|file| file.content)
            .unwrap_or_default())
    }

    /// Whether the copy still has the content that it was created with.
    pub fn is_unchanged(&self) -> bool {
        self.read_content().is_ok_and(|content| content == self.initial_content)
    }

    /// Stages or applies the current text of the copy.
    pub fn propose(
        &self,
        project: &Project,
        selection: &Selection,
        timing: Timing,
        options: &Options,
        observer: &mut dyn Observer,
    ) -> Result<Outcome> {
        let file = &self.file;
        let new =
            parse_new_content(project, selection, &self.source_state, file, &self.read_content()?)?;
        let session = project.begin_write_or_dry_run(options.dry_run, observer)?;
        let mut staged = project.store.staged_edits()?;
        let before = project
            .load_all_files(selection, &[files_changed_by(&staged), vec![file.clone()]].concat())?;
        let staged_count_before = staged.len();
        staged.retain(|edit| !self.includes(edit));
        if staged.iter().any(|edit| edit.file == *file && edit.is_whole_file()) {
            let message =
                format!("another command staged new text for {file} while you were editing it");
            return Err(Error::new(Kind::Conflict, message));
        }
        let edits = vec![whole_file_edit(project, &new, self.text_on_disk.clone())];
        check_conflicts(&before, &edits)?;
        let proposal = Proposal {
            operation: Operation::Write,
            before,
            replaced_count: staged_count_before - staged.len(),
            staged,
            edits,
            timing,
            typed_references: Vec::new(),
        };
        propose(&session, selection, proposal, options, observer)
    }

    /// Whether the staged `edit` was already part of the copy when the editor opened it.
    fn includes(&self, edit: &StagedEdit) -> bool {
        let is_same = |included: &StagedEdit| included.key == edit.key && included.op == edit.op;
        edit.file == self.file && self.included_edits.iter().any(is_same)
    }

    /// Says where the copy is, and how to stage it. `file` is the real file as the user would type it.
    pub fn saved_hint(&self, file: &Path) -> EditHint {
        EditHint::WriteSavedDraft {
            file: file.display().to_string(),
            draft: self.copy_path.display().to_string(),
        }
    }

    /// Deletes the copy.
    pub fn discard(self, project: &Project) -> Result<()> {
        project.store.remove_draft(&self.copy_path)
    }
}
