//! Turns a request of `set` or `unset` into edits: which file each key goes to, and which copies of
//! an old value change with it.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::rc::Rc;

use super::copies::{CopyFinder, ValueChange, ValueCopy};
use super::new_key::{check_has_no_value, check_is_not_existing_key};
use super::propose::Timing;
use super::set_request::SetRequest;
use super::target::TargetFiles;
use super::value_formatter::EditBuilder;
use super::warnings::warn_about_package_overrides;
use crate::diagnostic::{EditHint, EditNote, FormatHint, Hint, KeyAndPlace, ToolEdit};
use crate::display::comma_list;
use crate::error::{Error, Kind, Result};
use crate::format::{Document, EditOp, FileFormat};
use crate::fs::TreePath;
use crate::project::{Project, Selection};
use crate::secret::Redactor;
use crate::service;
use crate::store::{StagedEdit, State};
use crate::transaction::{Options, reason_to_redirect_secret};
use crate::value::Value;

/// Collects the edits for one request.
pub(super) struct SetPlanner<'a> {
    project: &'a Project,
    selection: &'a Selection,
    request: &'a SetRequest,
    options: &'a Options,
    on_disk: &'a State,
    /// The files with the staged edits applied.
    pending: &'a State,
    redactor: Redactor,
    edits: Vec<StagedEdit>,
    /// The values that the request replaces. Other files may hold copies of the old values.
    value_changes: Vec<ValueChange>,
    /// Caches whether git could commit a file.
    committable: BTreeMap<TreePath, bool>,
}

impl<'a> SetPlanner<'a> {
    pub fn new(
        project: &'a Project,
        selection: &'a Selection,
        request: &'a SetRequest,
        options: &'a Options,
        on_disk: &'a State,
        pending: &'a State,
    ) -> Result<Self> {
        let mut secrets = service::collect_secrets(project, selection, &[on_disk, pending]);
        for (key, op) in &request.assignments {
            secrets.collect_from_value(
                &project.classifier,
                key,
                &op.template().unwrap_or_default().expand_without_variables(),
            );
        }
        Ok(Self {
            project,
            selection,
            request,
            options,
            on_disk,
            pending,
            redactor: project.redactor(&secrets)?,
            edits: Vec::new(),
            value_changes: Vec::new(),
            committable: BTreeMap::new(),
        })
    }

    pub fn plan(mut self) -> Result<Vec<StagedEdit>> {
        // The search for a key or a value in all files cannot see into a conflict.
        if self.request.everywhere
            && let Some(file) = self.pending.conflicted_files().next()
        {
            return Err(file.error());
        }
        // If the user named a file, the layers are not resolved, so errors in them do not matter.
        let targets = match self.request.file {
            Some(_) => None,
            None => Some(TargetFiles::new(self.project, self.selection, self.pending)?),
        };
        let mut package_targets = BTreeMap::new();
        for directory in BTreeSet::from_iter(self.request.packages.values()) {
            let selection = self.selection.in_directory(directory.clone());
            let targets = TargetFiles::in_package(self.project, &selection, self.pending)?;
            package_targets.insert(directory, targets);
        }
        let mut requested_keys = HashSet::new();
        for (key, op) in &self.request.assignments {
            let package = self.request.packages.get(key);
            let targets = package.and_then(|it| package_targets.get(it)).or(targets.as_ref());
            let key = match &self.request.file {
                Some(file) if FileFormat::of(file).is_standalone_config() => {
                    self.key_path(file, key, op)?
                }
                _ => key.clone(),
            };
            let result = match op {
                EditOp::Unset => self.unset(&key, targets),
                _ => self.set(&key, op, targets),
            };
            result.map_err(|error| name_edit_in_hint(error, &key, op))?;
            requested_keys.insert(key);
        }
        self.update_or_report_copies(&requested_keys.iter().map(String::as_str).collect())?;
        warn_about_package_overrides(self.project, self.selection, self.pending, &self.edits);
        Ok(keep_last_by_key(self.edits, |edit| (edit.file.clone(), edit.key.clone())))
    }

    /// Checks a key path that the user typed for a standalone file, and returns its normal form.
    fn key_path(&self, file: &TreePath, typed_key: &str, op: &EditOp) -> Result<String> {
        let document = self.pending.document(file)?;
        let key = document.normalize_key(typed_key)?;
        if !document.has(&key) {
            check_is_not_existing_key(&self.redactor, &document, typed_key)?;
            check_has_no_value(&self.project.classifier, &document, typed_key)?;
        }
        if self.redactor.key(&key) != key {
            let message = "the key that you named looks like a secret, and keys are printed and \
                           logged; nothing was changed";
            return Err(Error::new(Kind::Refused, message).hint(EditHint::UseEditor));
        }
        op.check(&key)?;
        Ok(key)
    }

    fn add_edit(&mut self, file: &TreePath, key: &str, op: &EditOp) -> Result<()> {
        let Self { project, selection, on_disk, pending, .. } = *self;
        let builder = EditBuilder { project, selection, on_disk, pending };
        self.edits.push(builder.build(file, key, op)?);
        Ok(())
    }

    /// Adds the edits that remove `key`. `targets` is `None` if the user named a file.
    fn unset(&mut self, key: &str, targets: Option<&TargetFiles>) -> Result<()> {
        // Fail if the value comes from a file that cannot be opened for editing.
        if let Some(targets) = targets
            && let Some(highest_layer) = targets.layers_defining(key).first()
        {
            self.pending.editable_document(highest_layer)?;
        }
        let documents: Vec<_> = match &self.request.file {
            Some(file) if !self.request.everywhere => vec![self.pending.document(file)?],
            _ => self.pending.documents().collect(),
        };
        if self.request.everywhere {
            self.check_removable_everywhere(key)?;
        }
        let files_with_key: Vec<_> = documents
            .iter()
            .filter(|document| document.has(key))
            .map(|document| document.path.clone())
            .collect();
        let files_to_edit = match targets {
            Some(targets) if !self.request.everywhere => {
                let mut layers = targets.layers_defining(key).into_iter();
                Vec::from_iter(layers.find(|layer| targets.belongs_to_environment(layer)))
            }
            _ => {
                let is_declared = |file: &&TreePath| !self.pending.undeclared.contains(file);
                files_with_key.iter().filter(is_declared).cloned().collect()
            }
        };
        if files_to_edit.is_empty() {
            if let Some(file) = &self.request.file {
                let readers = self.project.ini_readers_of(file);
                self.pending.document(file)?.check_readers_agree(key, &readers)?;
            }
            return Err(self.not_set_error(key, targets, &documents, &files_with_key));
        }
        for file in &files_to_edit {
            self.add_edit(file, key, &EditOp::Unset)?;
        }
        Ok(())
    }

    /// `unset --everywhere` must not succeed while a file that another tool encrypted has the key.
    fn check_removable_everywhere(&self, key: &str) -> Result<()> {
        for file in self.pending.files.keys() {
            if let Ok(document) = self.pending.document(file)
                && document.is_encrypted_by_other_tool()
                && document.get(key).is_some()
            {
                self.pending.check_editable(file)?;
            }
        }
        Ok(())
    }

    /// The error for `unset` of a key that the selected files do not have. Its hint names the other
    /// `files_with_key`, or a similar key in `documents`.
    fn not_set_error(
        &self,
        key: &str,
        targets: Option<&TargetFiles>,
        documents: &[Rc<Document>],
        files_with_key: &[TreePath],
    ) -> Error {
        let searched_files = match targets {
            None => Vec::from_iter(self.request.file.clone()),
            Some(_) if self.request.everywhere => {
                documents.iter().map(|document| document.path.clone()).collect()
            }
            Some(targets) => targets.existing_layers_of_environment(),
        };
        let place = if !searched_files.is_empty() {
            comma_list(&searched_files)
        } else if self.selection.is_environment_named {
            "this environment's own files".to_owned()
        } else {
            "any file that this directory uses".to_owned()
        };
        // `key_path` has already checked that a key path holds no secret.
        let redacted_key = match &self.request.file {
            Some(file) if FileFormat::of(file).is_standalone_config() => key.to_owned(),
            _ => self.redactor.name(&Value::new(key)).to_string(),
        };
        let unread = match targets {
            Some(targets) => targets.unread_layers().first(),
            None => self.request.file.as_ref().filter(|file| self.pending.hides_names(file)),
        };
        if let Some(file) = unread {
            let message = format!(
                "it is not known whether {file} sets {redacted_key}, and git env cannot change that file"
            );
            return Error::new(Kind::Refused, message);
        }
        let error = Error::new(Kind::UnknownKey, format!("{redacted_key} is not set in {place}"));
        if !files_with_key.is_empty() {
            let files = files_with_key.iter().map(TreePath::to_string).collect();
            return error.hint(EditHint::KeyIsInOtherFiles { files });
        }
        let entries = documents.iter().flat_map(|document| &document.entries);
        let keys: BTreeSet<_> = entries.map(|entry| entry.key.as_str()).collect();
        error.suggest(key, keys.into_iter().filter(|key| self.redactor.key(key) == *key))
    }

    /// Whether `op` writes a secret. A value that is only a reference is not a secret.
    fn writes_secret(&self, key: &str, op: &EditOp) -> bool {
        let Some(text) = op.text() else { return false };
        !op.template().is_some_and(|template| template.is_only_reference())
            && self.redactor.is_secret(key, text)
    }

    /// Adds the edit that sets `key`. `targets` is `None` if the user named a file.
    fn set(&mut self, key: &str, op: &EditOp, targets: Option<&TargetFiles>) -> Result<()> {
        if targets.is_some_and(|targets| targets.layers_defining(key).is_empty()) {
            self.check_belongs_in_layer(key)?;
        }
        let mut file = match targets {
            Some(targets) => targets.file_for(key)?,
            None => self.request.file.clone().unwrap_or_default(),
        };
        let old_template = match self.on_disk.document(&file) {
            Ok(document) => document.get(key).map(|entry| entry.template.clone()),
            Err(_) => None,
        };
        let is_new_secret = self.writes_secret(key, op) && old_template != op.template();
        if is_new_secret
            && !self.options.allow_tracked
            && let Some(targets) = targets
        {
            file = targets.redirect_to_local_file(key, file)?;
        }
        self.add_edit(&file, key, op)?;
        if targets.is_some_and(|targets| targets.layers_defining(key).is_empty())
            && !self.request.packages.contains_key(key)
        {
            self.warn_if_defined_in_subdirectory(key);
        }

        if let EditOp::Literal(new) | EditOp::Typed(_, new) = op
            && let Some(old) = old_template.as_ref().and_then(|template| template.as_literal())
        {
            self.value_changes.push(ValueChange {
                file,
                key: key.to_owned(),
                old: old.clone(),
                new: new.clone(),
                is_secret: !self.project.classifier.secrets_in(key, old).is_empty(),
            });
        }
        Ok(())
    }

    /// Refuses a new key such as `server.port` that another file has. Its app would not read it from
    /// a layer. A name that a shell can set is allowed, because scripts create such variables.
    fn check_belongs_in_layer(&self, key: &str) -> Result<()> {
        let is_shell_name = key.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        if is_shell_name || self.request.operation.is_some() {
            return Ok(());
        }
        let files = self.selection.files_outside_layers(self.pending, Some(key));
        if files.is_empty() {
            return Ok(());
        }
        let message =
            format!("{key} is a key of another file, and no layer has it; nothing was changed");
        Err(Error::new(Kind::Refused, message).hint(EditHint::KeyIsInOtherFiles { files }))
    }

    /// If a new variable already exists in a subdirectory, the user may mean to change it there.
    fn warn_if_defined_in_subdirectory(&self, key: &str) {
        let project = self.project;
        let files = project.layers_below(self.selection, self.pending, Some(key));
        let Some(directory) = files.first().map(TreePath::parent) else { return };
        let service = project.config.services.values().find(|service| service.dir == directory);
        project.notes.note(EditNote::KeyAlsoInSubdirectory {
            key: key.to_owned(),
            files: files.iter().map(TreePath::to_string).collect(),
        });
        project.notes.hint(EditHint::ChangeKeyInSubdirectory {
            directory: directory.relative_to(&project.repo().current_directory).to_string(),
            service: service.map(|service| service.name.clone()),
        });
    }

    fn git_could_commit(&mut self, file: &TreePath) -> Result<bool> {
        if let Some(&known) = self.committable.get(file) {
            return Ok(known);
        }
        let could_commit = reason_to_redirect_secret(self.project, self.pending, file)?.is_some();
        self.committable.insert(file.clone(), could_commit);
        Ok(could_commit)
    }

    /// Looks for copies of the replaced secrets, or with `--everywhere`, of all replaced values.
    fn update_or_report_copies(&mut self, requested_keys: &HashSet<&str>) -> Result<()> {
        let mut changes =
            keep_last_by_key(std::mem::take(&mut self.value_changes), |change| change.key.clone());
        changes.retain(|change| {
            change.old != change.new && (change.is_secret || self.request.everywhere)
        });
        if changes.is_empty() {
            return Ok(());
        }
        let classifier = &self.project.classifier;
        let mut finder = CopyFinder::new(classifier, self.pending, &changes, requested_keys)?;
        for change in &changes {
            self.update_or_report_copies_of(&mut finder, change)?;
        }
        Ok(())
    }

    /// Reports the other entries that hold the old value, or with `--everywhere`, changes them.
    fn update_or_report_copies_of(
        &mut self,
        finder: &mut CopyFinder,
        change: &ValueChange,
    ) -> Result<()> {
        let Self { project, request, .. } = *self;
        let mut unchanged_copies = Vec::new();
        let mut everywhere_would_help = false;
        for ValueCopy { file, key, mut replacement } in finder.copies(change) {
            if let Some(value) = &replacement
                && self.writes_secret(&key, &EditOp::Literal(value.clone()))
                && !self.options.allow_tracked
                && self.git_could_commit(&file)?
            {
                // The new secret must not be written to a file that git could commit.
                replacement = None;
            }
            if let Some(value) = replacement {
                if request.everywhere {
                    self.add_edit(&file, &key, &EditOp::Literal(value.clone()))?;
                    finder.record_replacement(file, key, value);
                    continue;
                }
                everywhere_would_help = true;
            }
            let key = self.redactor.stored_key(&*self.pending.document(&file)?, &key).to_string();
            unchanged_copies.push(KeyAndPlace { key, place: file.to_string() });
        }
        if !unchanged_copies.is_empty() {
            let key = change.key.clone();
            project.notes.note(EditNote::OldValueHasCopies { key, copies: unchanged_copies });
        }
        if everywhere_would_help {
            let undo_first = request.timing != Timing::Stage && !self.options.dry_run;
            project.notes.hint(EditHint::SetEverywhere { undo_first });
        }
        Ok(())
    }
}

/// Completes the command of the tool that has encrypted a file, so that it can be copied as it is.
fn name_edit_in_hint(mut error: Error, key: &str, op: &EditOp) -> Error {
    if let Some(Hint::Format(
        FormatHint::UseDotenvx { edit, .. } | FormatHint::UseSops { edit, .. },
    )) = &mut error.hint
    {
        let key = key.to_owned();
        *edit = if *op == EditOp::Unset { ToolEdit::Unset(key) } else { ToolEdit::Set(key) };
    }
    error
}

/// Removes each item that has the same key as a later item. The order stays the same.
pub fn keep_last_by_key<T, K: Ord>(items: Vec<T>, key_of: impl Fn(&T) -> K) -> Vec<T> {
    let mut seen = BTreeSet::new();
    let mut kept: Vec<_> =
        items.into_iter().rev().filter(|item| seen.insert(key_of(item))).collect();
    kept.reverse();
    kept
}
