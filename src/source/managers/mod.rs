//! Fetches secrets from secret managers, through their own command-line programs.

use std::collections::{BTreeMap, BTreeSet};

use super::SecretReference;
use crate::config::ReferenceSettings;
use crate::error::{Error, Kind, Result};
use crate::store::Store;
use crate::value::{Value, Variables};

/// What a call to the secret managers needs from the command that makes it.
pub struct SecretManagers<'a> {
    pub store: &'a Store,
    pub settings: &'a ReferenceSettings,
    /// The environment of the programs. It never has a value from the project's files.
    pub environment: &'a Variables,
    /// Whether the cache is skipped.
    pub refresh: bool,
}

impl SecretManagers<'_> {
    /// One result for each reference. The caller has checked that the user allows them.
    pub fn fetch(
        &self,
        references: &BTreeSet<SecretReference>,
    ) -> BTreeMap<SecretReference, Result<Value>> {
        // SKELETON: `providers` replaces this.
        let answer = |reference: &SecretReference| {
            let _ = (self.store, self.settings.cache, self.settings.timeout, self.refresh);
            let path = self.environment.get("PATH").cloned().unwrap_or_default();
            let arguments = ["read", "--no-newline", reference.text.expose()].map(String::from);
            let variables = Variables::from([("PATH".to_owned(), path)]);
            let timeout = std::time::Duration::from_secs(9);
            let root = &self.store.repo.root;
            match crate::process::capture_output("op", &arguments, root, &variables, timeout) {
                Ok(output) if output.is_success => Ok(output.stdout),
                _ => Err(Error::new(Kind::NoAccess, "1Password failed")),
            }
        };
        references.iter().map(|reference| (reference.clone(), answer(reference))).collect()
    }
}
