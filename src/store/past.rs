//! Keeps the index of past secrets, outside the repository.

use super::{Store, record};
use crate::error::Result;
use crate::secret::{PastSecrets, Secrets};

impl Store {
    fn stored_secrets(&self) -> Result<Option<PastSecrets>> {
        record::read_replaceable(&self.shared_state.join("secrets.json"))
    }

    pub fn past_secrets(&self) -> Result<PastSecrets> {
        Ok(self.stored_secrets()?.unwrap_or_default())
    }

    pub fn remember_secrets(&self, secrets: &Secrets) -> Result<()> {
        self.update_secrets(|past| past.add(&secrets.with_base64()))
    }

    /// A service's log can hold what it inherited, and be read from a shell that has none of it.
    pub fn remember_launch(&self, own: &Secrets, inherited: &Secrets) -> Result<()> {
        self.update_secrets(|past| past.add(own) | past.add_inherited(inherited))
    }

    fn update_secrets(&self, change: impl FnOnce(&mut PastSecrets) -> bool) -> Result<()> {
        self.make_state_folder()?;
        let _lock = self.lock_shared()?;
        let mut past = self.stored_secrets()?.map_or_else(PastSecrets::with_new_key, Ok)?;
        if change(&mut past) {
            record::write(&self.shared_state.join("secrets.json"), &past)?;
        }
        Ok(())
    }
}
