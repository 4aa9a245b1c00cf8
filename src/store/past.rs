//! Keeps the index of past secrets, outside the repository.

use std::rc::Rc;

use super::{Store, record};
use crate::error::Result;
use crate::secret::{PastSecrets, Secrets};

impl Store {
    fn stored_secrets(&self) -> Result<Option<PastSecrets>> {
        record::read_replaceable(&self.shared_state.join("secrets.json"))
    }

    /// Read once, and again only after a change.
    pub fn past_secrets(&self) -> Result<Rc<PastSecrets>> {
        let past = self
            .past
            .take()
            .map_or_else(|| Ok(Rc::new(self.stored_secrets()?.unwrap_or_default())), Ok)?;
        self.past.set(Some(Rc::clone(&past)));
        Ok(past)
    }

    /// For a command that runs on while others change the files.
    pub fn forget_past_secrets(&self) {
        self.past.set(None);
    }

    pub fn remember_secrets(&self, secrets: &Secrets) -> Result<()> {
        self.remember_launch(secrets, &Secrets::default())
    }

    /// A service's log can hold what it inherited, and be read from a shell that has none of it.
    pub fn remember_launch(&self, own: &Secrets, inherited: &Secrets) -> Result<()> {
        self.make_state_folder()?;
        let mut all = own.clone();
        all.add(inherited);
        let new = self.past_secrets()?.missing(&all);
        if new.iter().next().is_none() {
            return Ok(());
        }
        let _lock = self.lock_shared()?;
        let mut past = self.stored_secrets()?.map_or_else(PastSecrets::with_new_key, Ok)?;
        if past.add(&new.with_encodings()) {
            record::write(&self.shared_state.join("secrets.json"), &past)?;
        }
        self.past.set(Some(Rc::new(past)));
        Ok(())
    }
}
