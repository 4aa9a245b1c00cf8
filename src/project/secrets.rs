//! Collects the secrets of a project, builds the redactor that masks them, and audits `--reveal`.

use std::collections::BTreeSet;

use super::{Project, Selection};
use crate::config::SETTINGS_FILE;
use crate::diagnostic::Hint;
use crate::error::{Kind, Result};
use crate::fs::TreePath;
use crate::resolve::Definition;
use crate::secret::{Redacted, Redactor, Secrets};
use crate::store::{Action, AuditEntry, AuditItem, Operation, State};

impl Project {
    /// The secrets in `states`, both as they are written and as references and loaders build them.
    pub fn secrets(&self, selection: &Selection, states: &[&State]) -> Secrets {
        let mut secrets = Secrets::default();
        self.collect_secrets(selection, &mut secrets, states);
        secrets
    }

    /// Adds the secrets in `states` to `secrets`.
    pub fn collect_secrets(&self, selection: &Selection, secrets: &mut Secrets, states: &[&State]) {
        let mut seen = BTreeSet::new();
        for state in states {
            // In these directories, a resolved value may differ from the text in the file.
            let mut directories_to_resolve = BTreeSet::new();
            for (path, file) in &state.files {
                // In the settings, `vars.API_KEY.type` only describes a secret.
                if !seen.insert((path, &file.content)) || path.as_str() == SETTINGS_FILE {
                    continue;
                }
                let Ok(document) = state.document(path) else {
                    // Nobody is asked to fix an undeclared file, so it may never parse.
                    if state.undeclared.contains(path)
                        && let Some(text) = state.text(path)
                    {
                        secrets.collect_from_unparsed_file(&self.classifier, &text);
                    }
                    continue;
                };
                secrets.collect_from_entries(&self.classifier, document.entries_in_conflict());
                if document.decryption_error.is_some() || document.conflicts.is_some() {
                    secrets.collect_from_entries(&self.classifier, document.readable_entries());
                    continue;
                }
                self.cache.secrets.collect(&self.classifier, &document, secrets);
                if document.format().defines_variables()
                    && document.entries.iter().any(|entry| entry.loader_dependent.is_some())
                {
                    directories_to_resolve.insert(path.parent());
                }
            }
            for directory in directories_to_resolve {
                self.collect_resolved_secrets(selection, state, &directory, secrets);
            }
            for (name, value) in &state.overrides {
                secrets.collect_from_value(
                    &self.classifier,
                    name,
                    &value.clone().unwrap_or_default(),
                );
            }
        }
    }

    /// Adds the secrets that a loader or a reference builds in `directory`.
    fn collect_resolved_secrets(
        &self,
        selection: &Selection,
        state: &State,
        directory: &TreePath,
        secrets: &mut Secrets,
    ) {
        let scope = self.scope_for_directory(selection, directory, None, state);
        let Ok(resolved) = self.resolve(&scope, state) else { return };
        for definition in resolved.effective_definitions() {
            let is_built = scope.app.is_some()
                || !definition.references.is_empty()
                || !definition.secret_pieces.is_empty();
            if is_built {
                definition.collect_secrets(secrets, &self.classifier);
            }
        }
    }

    /// A redactor that masks `secrets`, and also the secrets that the project had in the past.
    pub fn redactor(&self, secrets: &Secrets) -> Result<Redactor> {
        // A secret from the shell is normally masked because of its name. `secret = false` turns
        // that off, so the shell's values for such names are added here.
        let mut secrets = secrets.clone();
        for (name, value) in &self.inherited {
            if self.classifier.is_declared_non_secret(name) {
                secrets.collect_from_inherited(&self.classifier, name, value);
            }
        }
        Ok(Redactor::new(self.classifier.clone(), &secrets, &*self.store.past_secrets()?))
    }

    /// A redactor that masks the secrets in `state`, and the secrets that the project had before.
    pub fn redactor_for_state(&self, selection: &Selection, state: &State) -> Result<Redactor> {
        self.redactor(&self.secrets(selection, &[state]))
    }

    /// Calls `reveal` for the `definitions` that have a secret.
    pub fn reveal_definitions<'a>(
        &self,
        redactor: Redactor,
        definitions: impl IntoIterator<Item = &'a Definition>,
    ) -> Result<Redactor> {
        if !self.caller.reveal {
            return Ok(redactor);
        }
        let secrets = definitions.into_iter().filter(|definition| definition.is_secret(&redactor));
        let to_audit_record = |secret: &Definition| AuditItem {
            file: secret.source.file().cloned(),
            variable: Some(secret.redacted_name(&redactor)),
            action: Action::Revealed,
        };
        let revealed = secrets.map(to_audit_record).collect();
        self.reveal(redactor, revealed, Vec::new())
    }

    /// The text of a whole file, with its secrets masked unless the caller uses `--reveal`.
    ///
    /// The secrets in a file with a syntax error cannot be found. Without `--reveal`, such a file
    /// gives its syntax error, with `syntax_error_hint` as the hint.
    pub fn redacted_file(
        &self,
        selection: &Selection,
        state: &State,
        file: &TreePath,
        syntax_error_hint: impl Into<Hint>,
    ) -> Result<Redacted> {
        let redactor = || {
            let whole_file =
                AuditItem { file: Some(file.clone()), variable: None, action: Action::Revealed };
            self.reveal(self.redactor_for_state(selection, state)?, vec![whole_file], Vec::new())
        };
        let error = match state.editable_document(file) {
            Ok(document) => {
                if let Err(conflict) = document.check_no_conflict() {
                    self.notes.note(conflict);
                }
                return Ok(redactor()?.file(&document).0);
            }
            Err(error) => error,
        };
        let Some(text) = state.text(file) else { return Err(error) };
        if error.kind != Kind::Syntax {
            return Err(error);
        }
        if !self.caller.reveal {
            return Err(error.hint(syntax_error_hint));
        }
        Ok(redactor()?.text(&text))
    }

    /// With `--reveal`, writes to the audit log that `revealed` and `services` are shown, and
    /// returns a redactor that masks nothing. Without it, or if both lists are empty, returns
    /// `redactor` unchanged.
    pub fn reveal(
        &self,
        redactor: Redactor,
        revealed: Vec<AuditItem>,
        services: Vec<String>,
    ) -> Result<Redactor> {
        if !self.caller.reveal || (revealed.is_empty() && services.is_empty()) {
            return Ok(redactor);
        }
        let changes = revealed
            .into_iter()
            .map(|touched| AuditItem { action: Action::Revealed, ..touched })
            .collect();
        self.store.append_reveal(&AuditEntry {
            changes,
            services,
            ..self.new_audit_entry(Operation::Reveal)?
        })?;
        Ok(redactor.revealing())
    }
}
