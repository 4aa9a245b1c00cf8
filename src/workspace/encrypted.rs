//! What happens when an encrypted file is read from the work tree, or first written to.

use std::rc::Rc;

use super::Workspace;
use crate::crypto::Keeper;
use crate::error::{Error, Kind, Result};
use crate::format::{Document, damage, is_encrypted, is_reader_name};
use crate::fs::TreePath;
use crate::secret::Secrets;
use crate::store::{Standing, State, Vault};

impl Workspace {
    /// Holds the file's key against those that are known, and tells the hook's index of its secrets.
    /// Whatever else is wrong with it is left for the command that needs it to report.
    pub(super) fn admit(&self, state: &State, path: &TreePath) {
        let Some(content) = state.content(path).filter(|_| is_encrypted(path)) else { return };
        let vault = match state.vault(path) {
            Ok(Some(vault)) => vault,
            Ok(None) if self.store.has_met(path) => {
                let cause = "this was a file of git env's, and is now empty or something else";
                return state.refuse(path, damage(path, 1, cause));
            }
            _ => return,
        };
        let Ok(key) = vault.key() else { return };
        let standing = match self.judge_key(path, &vault) {
            Ok(Standing::UnknownFile) => return state.refuse(path, unknown_file(path, &vault)),
            Ok(Standing::Stranger) => return state.refuse(path, stranger(path, &vault)),
            Err(error) => return state.refuse(path, error),
            Ok(standing) => standing,
        };
        vault
            .intruders()
            .for_each(|(line, what)| self.notes.note(format!("{path}:{line}: {what}")));
        let Ok(document) = state.document(path) else { return };
        if standing == Standing::Retired {
            self.notes.note(format!(
                "{path} has a key from before somebody was removed, and takes no new values"
            ));
        }
        let learn = || {
            (standing == Standing::New).then(|| self.store.trust_key(path, key)).transpose()?;
            if self.store.has_learned(path, content) {
                return Ok(());
            }
            let mut secrets = Secrets::default();
            secrets.learn_document(&self.classifier, &document);
            self.store.remember_secrets(&secrets)?;
            self.store.note_learned(path, content)
        };
        // Reading goes on where nothing can be written, as in a container.
        _ = learn();
    }

    /// For the scanner, whose `state` has no identity: opens the encrypted files that came with a pull
    /// and have not been read since, if that needs no keychain.
    pub fn learn_pulled_secrets(&self, state: &State) {
        let keyring = &self.store.keyring;
        let is_new =
            |path: &TreePath, content| is_encrypted(path) && !self.store.has_learned(path, content);
        for (path, _) in state.files.iter().filter(|(path, file)| is_new(path, &file.content)) {
            let open = State {
                files: state.files.clone(),
                keyring: Some(Rc::clone(keyring)),
                ..State::default()
            };
            if keyring.keeper() != Keeper::Keychain {
                self.notes.muted(|| self.admit(&open, path));
            } else if self.store.has_met(path) {
                self.notes.note(format!("the newest values of {path} are not looked for until `git env status` has read them"));
            }
        }
    }

    /// `State::put_document`, which also starts an encrypted file that is not there yet.
    pub fn put_document(&self, state: &mut State, document: Rc<Document>) -> Result<()> {
        let path = &document.path;
        if is_encrypted(path) && state.content(path).is_none_or(|old| old.expose().is_empty()) {
            state.put(path, Vault::create(path, &self.own_name()?, &self.store.keyring)?);
            self.vouch_for(state, path)?;
        }
        state.put_document(document)
    }

    /// What teammates see in the file, and are told to ask.
    fn own_name(&self) -> Result<String> {
        let (repo, login) = (self.repo(), std::env::var("USER").ok());
        let names = [repo.setting("user.name")?, repo.setting("user.email")?, login];
        let mut names = names.into_iter().flatten().map(|name| name.replace(' ', "-"));
        Ok(names.find(|name| is_reader_name(name)).unwrap_or("owner".into()))
    }
}

fn stranger(path: &TreePath, vault: &Vault) -> Error {
    let cause = "the file's key was replaced by someone who cannot show that they had the last one";
    Error::at(Kind::Damaged, path, vault.key_line(), cause).hint(
        "see who did it with `git log`, and who reads it with `git env key list`; `git env key trust` accepts it",
    )
}

fn unknown_file(path: &TreePath, vault: &Vault) -> Error {
    let cause = "this file is new in this clone, and no key that you trust vouches for it; whoever made it could read what you set there";
    Error::at(Kind::Damaged, path, vault.key_line(), cause).hint(
        "see who added it with `git log`; if it is a teammate's, accept it with `git env key trust`",
    )
}
