//! The secrets that a work tree's files hold, and the redactor that knows them.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::Workspace;
use crate::error::{Kind, Result};
use crate::format::Document;
use crate::fs::TreePath;
use crate::layers::{Definition, Resolved};
use crate::secret::{Redactor, Secrets, Shown};
use crate::store::{Action, AuditEntry, Operation, State, Touched};

impl Workspace {
    /// The secrets in these states: as written, and as references and loaders build them.
    pub fn secrets(&self, states: &[&State]) -> Secrets {
        let mut secrets = Secrets::default();
        self.learn_secrets(&mut secrets, states);
        secrets
    }

    pub fn learn_secrets(&self, secrets: &mut Secrets, states: &[&State]) {
        let mut seen = BTreeSet::new();
        for state in states {
            let mut folders = BTreeSet::new();
            for (path, file) in &state.files {
                if !seen.insert((path, &file.content)) {
                    continue;
                }
                let Ok(document) = state.document(path) else { continue };
                if document.locked.is_some() {
                    secrets.learn_entries(&self.classifier, document.readable_entries());
                    continue;
                }
                self.learn_once(secrets, &document);
                if document.entries.iter().any(|entry| entry.disputed.is_some()) {
                    folders.insert(path.folder());
                }
            }
            for folder in folders {
                let scope = self.scope_from(&folder, None, state);
                let resolved = self.resolve(&scope, state);
                let winners = resolved.iter().flat_map(Resolved::winners);
                for built in winners.filter(|d| {
                    scope.app.is_some() || !d.references.is_empty() || !d.secret_pieces.is_empty()
                }) {
                    built.teach(secrets, &self.classifier);
                }
            }
            for (name, value) in &state.overrides {
                secrets.learn(&self.classifier, name, &value.clone().unwrap_or_default());
            }
        }
    }

    fn learn_once(&self, secrets: &mut Secrets, document: &Rc<Document>) {
        let mut learned = self.learned.borrow_mut();
        let same_file = learned.iter().rfind(|(known, _)| known.path == document.path);
        match learned.iter().find(|(known, _)| Rc::ptr_eq(known, document)).or(same_file) {
            Some((known, own)) if Rc::ptr_eq(known, document) => secrets.add(own),
            // Where an earlier version's secrets are among these, only what differs is looked through.
            Some((known, own)) if secrets.includes(own) => {
                let mut more = Secrets::default();
                more.learn_entries(
                    &self.classifier,
                    known.unlike(document)[1].iter().chain(&document.shadowed),
                );
                secrets.add(&more);
            }
            _ => {
                let mut own = Secrets::default();
                own.learn_document(&self.classifier, document);
                secrets.add(&own);
                // `log` goes through thousands.
                let count = learned.len();
                learned.drain(..count.saturating_sub(255));
                learned.push((Rc::clone(document), own));
            }
        }
    }

    /// A redactor that knows these secrets, and those that the project had before.
    pub fn redactor(&self, secrets: &Secrets) -> Result<Redactor> {
        // Other inherited secrets are masked by their names, which `secret = false` would prevent.
        let mut secrets = secrets.clone();
        for (name, value) in &self.inherited {
            if self.classifier.is_cleared(name) {
                secrets.learn_inherited(&self.classifier, name, value);
            }
        }
        Ok(Redactor::new(self.classifier.clone(), &secrets, &*self.store.past_secrets()?))
    }

    /// The same, for the secrets of one state.
    pub fn redactor_of(&self, state: &State) -> Result<Redactor> {
        self.redactor(&self.secrets(&[state]))
    }

    /// `reveal`, for the secrets among `definitions`.
    pub fn reveal_among<'a>(
        &self,
        redactor: Redactor,
        definitions: impl IntoIterator<Item = &'a Definition>,
    ) -> Result<Redactor> {
        let secrets =
            definitions.into_iter().filter(|it| self.caller.reveal && it.is_secret(&redactor));
        let touched = |secret: &Definition| Touched {
            file: secret.source.file().cloned(),
            variable: Some(secret.shown_name(&redactor)),
            action: Action::Revealed,
        };
        let touched = secrets.map(touched).collect();
        self.reveal(redactor, touched, Vec::new())
    }

    /// A whole file, masked. One that does not parse is shown only if the caller reveals, and is
    /// otherwise an error with this `hint`.
    pub fn shown_file(&self, state: &State, file: &TreePath, hint: &str) -> Result<Shown> {
        let redactor = || {
            let whole =
                Touched { file: Some(file.clone()), variable: None, action: Action::Revealed };
            self.reveal(self.redactor_of(state)?, vec![whole], Vec::new())
        };
        let error = match state.opened(file) {
            Ok(document) => return Ok(redactor()?.file(&document).0),
            Err(error) => error,
        };
        match state.text(file).filter(|_| error.kind == Kind::Syntax) {
            Some(text) if self.caller.reveal => Ok(redactor()?.text(&text)),
            Some(_) => Err(error.hint(hint)),
            None => Err(error),
        }
    }

    /// Under `--reveal`, records in the audit log that `what` is shown, and lifts the masks.
    pub fn reveal(
        &self,
        redactor: Redactor,
        what: Vec<Touched>,
        services: Vec<String>,
    ) -> Result<Redactor> {
        if !self.caller.reveal || what.is_empty() && services.is_empty() {
            return Ok(redactor);
        }
        let changes = what
            .into_iter()
            .map(|touched| Touched { action: Action::Revealed, ..touched })
            .collect();
        self.store.audit(&AuditEntry { changes, services, ..self.entry(Operation::Reveal)? })?;
        Ok(redactor.revealing())
    }
}
