//! Notes that explain why a value may not be what the user expects: skipped lines, files that the
//! app does not read, and changes that are only staged.

use std::collections::BTreeSet;

use super::Project;
use crate::diagnostic::{Note, ProjectNote};
use crate::error::Result;
use crate::format::{FileFormat, Loader};
use crate::fs::TreePath;
use crate::resolve::{Resolved, Scope};
use crate::store::{StagedEdit, State};

/// A badly broken file has a warning on every line, which would hide the command's output.
const MAX_PARSE_WARNINGS: usize = 24;

impl Project {
    /// Adds a note for each warning in `resolved`, up to `MAX_PARSE_WARNINGS`. With a `key`, the
    /// warnings about other variables are skipped.
    pub fn note_parse_warnings(&self, resolved: &Resolved, key: Option<&str>) {
        let relevant = resolved.warnings.iter().filter(|warning| {
            key.is_none() || warning.key.is_none() || warning.key.as_deref() == key
        });
        for warning in relevant.take(MAX_PARSE_WARNINGS) {
            self.notes.note(warning.note.clone());
        }
    }

    /// Adds a note for each file that looks like a layer, but that the app's loader does not read.
    /// With a `key`, only for the files that set it.
    pub fn note_unread_files(&self, scope: &Scope, state: &State, key: Option<&str>) {
        if key.is_none() {
            self.note_foreign_encrypted_files(state);
        }
        self.note_wrapped_layers(scope, state);
        let Some(loader) = scope.loader().map(Loader::title) else { return };
        if scope.named.has_unknown_files {
            return;
        }
        let layers = scope.layers(&self.config, state);
        for path in scope.candidate_files(&self.config) {
            if !FileFormat::of(&path).is_readable_by_apps() || state.content(&path).is_none() {
                continue;
            }
            if let Some(key) = key
                && !state.document(&path).is_ok_and(|document| document.get(key).is_some())
            {
                continue;
            }
            if !layers.contains(&path) {
                self.notes.note(ProjectNote::LoaderIgnoresFile { loader, file: path.to_string() });
            }
        }
    }

    /// Takes back the note that the pipe or the wrapped `file` was not read.
    pub fn retract_unread_layer_note(&self, file: &TreePath) {
        self.notes.retract(&Note::from(ProjectNote::PipeNotRead { file: file.to_string() }));
        self.notes.retract(&Note::from(ProjectNote::WrappedFileNotRead { file: file.to_string() }));
    }

    /// With `--reveal`, such a layer is decrypted.
    fn note_wrapped_layers(&self, scope: &Scope, state: &State) {
        if self.caller.reveal || !state.files.keys().any(|file| state.is_wrapped_by_sops(file)) {
            return;
        }
        for file in scope.layers(&self.config, state) {
            if state.is_wrapped_by_sops(&file) {
                self.notes.note(ProjectNote::WrappedFileNotRead { file: file.to_string() });
            }
        }
    }

    /// Adds a note for each file that is named like an encrypted layer, but has another format.
    fn note_foreign_encrypted_files(&self, state: &State) {
        for path in state.files.keys() {
            if FileFormat::of(path).has_envelope() && matches!(state.encrypted_file(path), Ok(None))
            {
                let file = path.to_string();
                self.notes.note(ProjectNote::SkippedForeignEncryptedFile { file });
            }
        }
    }

    /// Adds a note if a change is staged for a key that passes `is_relevant`. This is for commands
    /// that read the files, which do not contain the staged changes yet.
    pub fn note_staged_changes(&self, is_relevant: impl Fn(&str) -> bool) -> Result<()> {
        let edits = self.store.staged_edits()?;
        let relevant = edits.iter().filter(|edit| edit.names().any(|name| is_relevant(name)));
        let mut keys: Vec<_> =
            relevant.map(StagedEdit::display_key).map(|name| name.to_string()).collect();
        // A key has one edit for each file, as after `encrypt`.
        let mut seen = BTreeSet::new();
        keys.retain(|key| seen.insert(key.clone()));
        if !keys.is_empty() {
            self.notes.note(ProjectNote::StagedChangesNotApplied { keys });
        }
        Ok(())
    }
}
