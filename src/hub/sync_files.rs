//! `hub sync` without keys: copies the source's ignored config files to one target.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::local::{LocalSync, Origin, Role, Writer};
use super::sync_request::SyncRequest;
use crate::diagnostic::HubNote;
use crate::error::{Kind, Result};
use crate::format::EditOp;
use crate::fs::{self, TreePath};
use crate::git::GitExposure;
use crate::project::{Project, Selection};
use crate::resolve::{has_worktree_header, is_layer_name};
use crate::secret::{Classifier, Redactor};
use crate::store::{Action, AuditItem, Operation, State};
use crate::transaction::{Observer, Options, Outcome, Plan};

/// The inputs for copying whole files from the source to one target.
pub struct FileSync<'a> {
    pub source: &'a Project,
    /// All config files of the source, and its local values.
    pub origin: &'a Origin<'a>,
    /// The files to copy.
    pub files: &'a BTreeSet<TreePath>,
    /// Whether the user named a file or an environment, so that no other file may change.
    pub is_limited: bool,
    pub request: &'a SyncRequest,
    pub target: &'a Project,
    /// The classifier of the target's own settings.
    pub target_classifier: &'a Classifier,
    pub target_selection: &'a Selection,
    pub options: &'a Options,
}

/// How the attempt to copy one file ended.
#[derive(PartialEq)]
enum CopyResult {
    Copied,
    /// The file belongs to a read-only environment. The settings ask for this, so it is no failure.
    SkippedReadOnly,
    Failed,
}

/// A symlink to create in the target.
struct Symlink<'a> {
    file: &'a TreePath,
    /// Relative to the directory of `file`.
    destination: PathBuf,
}

impl FileSync<'_> {
    /// Copies the files in one transaction. Adds the files that could not be copied to `failed`.
    pub fn run(&self, failed: &mut Vec<TreePath>, observer: &mut dyn Observer) -> Result<Outcome> {
        let Self { target, target_selection: selection, options, files, .. } = *self;
        let session = target.begin_write_or_dry_run(options.dry_run, observer)?;
        let before = target.load_all_files(selection, &Vec::from_iter(files.iter().cloned()))?;
        let mut after = before.clone();
        let writer = Writer {
            project: target,
            classifier: self.target_classifier,
            source_classifier: &self.source.classifier,
            before: &before,
            symlinks: BTreeSet::new(),
            only_files: self.is_limited.then_some(files),
            only_missing: self.request.only_missing,
            is_private: Default::default(),
        };
        let local = LocalSync::new(writer, selection, self.origin)?;
        let mut symlinks = Vec::new();
        for file in files {
            if let Some(note) = self.reason_to_skip(&before, file)? {
                target.notes.note(note);
            } else if self.is_layer_on_one_side(&before, file) {
                let document = self.origin.state.document(file);
                if document.is_ok_and(|it| it.entries.iter().any(|it| !local.manages(&it.key))) {
                    target.notes.note(HubNote::SkippedLayerOfOneTree { file: file.to_string() });
                }
            } else if let Some(destination) = self.symlink_destination(file) {
                if before.content(file).is_none() {
                    symlinks.push(Symlink { file, destination });
                }
            } else if self.copy_or_restore(&local, &mut after, file)? == CopyResult::Failed {
                failed.push(file.clone());
            }
            if self.origin.state.unreadable.contains_key(file)
                || before.unreadable.contains_key(file)
            {
                failed.push(file.clone());
            }
        }

        let links = symlinks.iter().map(|link| link.file.clone()).collect();
        let pending = local.finish(links, options.dry_run, &mut after)?;
        let plan = Plan::new(Operation::Sync, before, after);
        let outcome = session.execute(selection, &plan, options, observer)?;
        if outcome.is_success() {
            self.create_symlinks(symlinks)?;
            if !options.dry_run {
                target.store.add_local_fingerprints(pending.derived)?;
            }
        }
        Ok(outcome)
    }

    /// Returns a note that explains why `file` cannot be copied, or `None` if it can be copied.
    fn reason_to_skip(&self, target_state: &State, file: &TreePath) -> Result<Option<HubNote>> {
        let repo = self.target.repo();
        let read_error =
            self.origin.state.unreadable.get(file).or(target_state.unreadable.get(file));
        if let Some(error) = read_error {
            let cause = error.message.clone();
            return Ok(Some(HubNote::SkippedUnreadableFile { file: file.to_string(), cause }));
        }
        if repo.exposure(file)? == GitExposure::Tracked {
            return Ok(Some(HubNote::SkippedTrackedFile { file: file.to_string() }));
        }
        if is_layer_name(file) && !file.parent().to_path(&repo.root).is_dir() {
            return Ok(Some(HubNote::SkippedFileWithoutDirectory { file: file.to_string() }));
        }
        Ok(None)
    }

    /// Whether the header makes `file` a layer in only one of the two work trees. A copy would make
    /// unused values live, or live values unused. Only a linked work tree gets a new header.
    fn is_layer_on_one_side(&self, target_state: &State, file: &TreePath) -> bool {
        let is_layer = |project: &Project, state: &State| {
            let scope = project.scope_in_environment(&file.parent(), None, None, state);
            scope.layers(&project.config, state).contains(file)
        };
        let source_state = self.origin.state;
        let in_target = target_state.content(file).map(has_worktree_header);
        match (source_state.content(file).is_some_and(has_worktree_header), in_target) {
            (true, None) => self.origin.role != Role::Linked,
            (true, Some(false)) => !is_layer(self.target, target_state),
            (false, Some(true)) => !is_layer(self.source, source_state),
            _ => false,
        }
    }

    /// If `file` is a symlink to another config file of the source, returns the path of that file
    /// relative to the directory of `file`.
    fn symlink_destination(&self, file: &TreePath) -> Option<PathBuf> {
        let root = &self.source.repo().root;
        let destination = file.resolve_symlinks(root)?;
        if !file.to_path(root).is_symlink() || self.origin.state.content(&destination).is_none() {
            return None;
        }
        Some(destination.relative_to(&file.parent()).into())
    }

    fn create_symlinks(&self, symlinks: Vec<Symlink>) -> Result<()> {
        for Symlink { file, destination } in symlinks {
            let path = file.to_path(&self.target.repo().root);
            if !self.options.dry_run && !path.is_symlink() {
                fs::create_symlink(&path, &destination)?;
            }
            self.target.notes.note(HubNote::CreatedSymlink {
                file: file.to_string(),
                destination: destination.display().to_string(),
            });
        }
        Ok(())
    }

    /// Copies `file` into `state`, or leaves `state` unchanged if the copy fails.
    ///
    /// A failure becomes a note, so that the other files are still copied. It is returned as an
    /// error only if `file` is the only file to copy.
    fn copy_or_restore(
        &self,
        local: &LocalSync,
        state: &mut State,
        file: &TreePath,
    ) -> Result<CopyResult> {
        let mut original = State::default();
        original.copy_file_from(state, file);
        let Err(error) = self.copy(local, state, file) else { return Ok(CopyResult::Copied) };
        state.copy_file_from(&original, file);
        if self.files.len() == 1 {
            return Err(error);
        }
        self.target.notes.note(error.to_note_with_hint());
        Ok(if error.kind == Kind::ReadOnly {
            CopyResult::SkippedReadOnly
        } else {
            CopyResult::Failed
        })
    }

    /// Adds `file` to `state`, or merges it into the existing file. Fails if this changes a file
    /// of a read-only environment.
    fn copy(&self, local: &LocalSync, state: &mut State, file: &TreePath) -> Result<()> {
        let old_content = state.content(file).cloned();
        match self.origin.state.content(file) {
            Some(content) if old_content.is_none() => state.set_content(file, content.clone()),
            content if content != old_content.as_ref() && !self.request.only_missing => {
                self.merge(local, state, file)?
            }
            _ => {}
        }
        let mut changes = Vec::new();
        if !self.options.allow_read_only && state.content(file) != old_content.as_ref() {
            let action = if old_content.is_some() { Action::Changed } else { Action::Added };
            changes.push(AuditItem { file: Some(file.clone()), variable: None, action });
        }
        self.target.check_read_only(Operation::Sync, changes, !self.options.dry_run)
    }

    /// Copies the source's values, key by key, into a file that exists on both sides.
    fn merge(&self, local: &LocalSync, state: &mut State, file: &TreePath) -> Result<()> {
        let target = self.target;
        let source_document = self.origin.state.readable_document(file)?;
        let target_document = state.readable_document(file)?;
        let mut edits = Vec::new();
        let mut removals = Vec::new();
        let mut existing_local_keys = Vec::new();
        let mut missing_local_keys = Vec::new();
        for (key, edit) in target_document.edits_to_match(&source_document) {
            let is_missing = target_document.get(&key).is_none();
            if edit == EditOp::Unset && (local.manages(&key) || local.is_generated(file, &key)) {
                // An earlier sync has added the key for this work tree.
                continue;
            } else if target.config.is_local(&key) {
                if is_missing && !local.manages(&key) {
                    missing_local_keys.push(key);
                } else if is_missing && local.accepts(file, &key) {
                    // The value is replaced with the target's own before the file is written.
                    edits.push((key, edit));
                } else {
                    existing_local_keys.push(key);
                }
            } else if edit == EditOp::Unset {
                removals.push((key, edit));
            } else {
                edits.push((key, edit));
            }
        }

        if !existing_local_keys.is_empty() {
            target.notes.note(HubNote::LocalKeysNotCopied { keys: existing_local_keys });
        }
        if !missing_local_keys.is_empty() {
            let file = file.to_string();
            target.notes.note(HubNote::LocalKeysMissing { file, keys: missing_local_keys });
        }
        if self.request.prune {
            // Remove from the end, so that the indexes of the other items in a list stay valid.
            edits.extend(removals.into_iter().rev());
        } else if !removals.is_empty() {
            let redactor = Redactor::by_shape();
            let keys = removals.iter().map(|(key, _)| redactor.stored_key(&target_document, key));
            target.notes.note(HubNote::KeptKeysNotInSource {
                file: file.to_string(),
                keys: keys.map(|key| key.to_string()).collect(),
            });
        }
        let edited = (*target_document).clone().edit_all(&edits)?;
        state.set_document(edited.into())
    }
}
