//! Reads and updates the index of past secrets, which is kept outside the repository. The index
//! lets git env recognize a secret that is no longer in any config file.

use std::path::PathBuf;
use std::rc::Rc;

use super::{Store, record};
use crate::error::Result;
use crate::secret::{PastSecrets, Secrets};

impl Store {
    fn past_secrets_path(&self) -> PathBuf {
        self.repo_state_dir.join("secrets.json")
    }

    fn read_past_secrets(&self) -> Result<Option<PastSecrets>> {
        record::read_unless_damaged(&self.past_secrets_path())
    }

    /// The index of past secrets, together with the pending ones.
    pub fn past_secrets(&self) -> Result<Rc<PastSecrets>> {
        let mut index = self.stored_past_secrets()?;
        if let Some((secrets, names)) = &*self.pending_secrets.borrow() {
            let index = Rc::make_mut(&mut index);
            index.add(&secrets.with_encodings());
            index.secret_names.extend(names.iter().cloned());
        }
        Ok(index)
    }

    /// Makes `secrets` and the values of `names` secrets for this process only. A change that is
    /// refused, or is only a dry run, must leave nothing in the index.
    pub fn set_pending_secrets(&self, secrets: Secrets, names: Vec<String>) {
        self.pending_secrets.replace(Some((secrets, names)));
    }

    /// Whether `text` is one of the pending secrets.
    pub fn is_pending_secret(&self, text: &str) -> bool {
        let pending = self.pending_secrets.borrow();
        let mut secrets = pending.iter().flat_map(|(secrets, _)| secrets.iter());
        secrets.any(|secret| secret.as_text() == Some(text))
    }

    /// Adds the pending secrets to the index. This must come before their values are stored.
    pub fn remember_pending_secrets(&self) -> Result<()> {
        let Some((secrets, names)) = self.pending_secrets.take() else { return Ok(()) };
        self.remember_secrets(&secrets)?;
        self.remember_secret_names(names)
    }

    /// The index is read from disk once, and then cached.
    fn stored_past_secrets(&self) -> Result<Rc<PastSecrets>> {
        let index = match self.cached_past_secrets.take() {
            Some(cached) => cached,
            None => Rc::new(self.read_past_secrets()?.unwrap_or_default()),
        };
        self.cached_past_secrets.set(Some(Rc::clone(&index)));
        Ok(index)
    }

    /// Clears the cache, so that a long-running command sees secrets that other commands added.
    pub fn clear_past_secrets_cache(&self) {
        self.cached_past_secrets.set(None);
    }

    /// Adds `secrets` to the index.
    pub fn remember_secrets(&self, secrets: &Secrets) -> Result<()> {
        self.remember_service_secrets(secrets, &Secrets::default())
    }

    /// Adds `names` to those whose values are masked, whatever the settings say about them later.
    pub fn remember_secret_names(&self, names: Vec<String>) -> Result<()> {
        if names.is_empty() {
            return Ok(());
        }
        self.create_state_dir()?;
        let _lock = self.lock_shared()?;
        let mut index = match self.read_past_secrets()? {
            Some(index) => index,
            None => PastSecrets::with_new_key()?,
        };
        index.secret_names.extend(names);
        record::write(&self.past_secrets_path(), &index)?;
        self.cached_past_secrets.set(Some(Rc::new(index)));
        Ok(())
    }

    /// Adds a service's secrets to the index, including those that it `inherited` from the shell.
    /// Its log can contain them, and can be read from another shell that does not have them.
    pub fn remember_service_secrets(&self, own: &Secrets, inherited: &Secrets) -> Result<()> {
        self.create_state_dir()?;
        let mut all = own.clone();
        all.add(inherited);
        let new = self.stored_past_secrets()?.missing(&all);
        if new.iter().next().is_none() {
            return Ok(());
        }
        let _lock = self.lock_shared()?;
        // Read the file again, because another process may have changed it before we got the lock.
        let mut index = match self.read_past_secrets()? {
            Some(index) => index,
            None => PastSecrets::with_new_key()?,
        };
        if index.add(&new.with_encodings()) {
            record::write(&self.past_secrets_path(), &index)?;
        }
        self.cached_past_secrets.set(Some(Rc::new(index)));
        Ok(())
    }
}
