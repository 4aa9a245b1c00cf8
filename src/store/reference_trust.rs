//! Which references to secret managers are the user's own, and which the user has allowed.
//!
//! The record is kept outside the repository, so that a clone cannot bring one. It has only hashes
//! of the references, because a token may have been pasted into one.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{Store, record};
use crate::error::Result;
use crate::value::Value;

/// What is known about one reference under one variable's name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ReferenceTrust {
    /// The user wrote it. It needs no consent in a file that git does not track.
    pub is_own: bool,
    /// It may be fetched from any file.
    pub is_allowed: bool,
}

impl ReferenceTrust {
    /// Someone else may have written the reference, so it needs consent in every file.
    pub const FOREIGN: Self = Self { is_own: false, is_allowed: false };
    pub const OWN: Self = Self { is_own: true, is_allowed: false };
}

#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct KnownReferences {
    /// By the variable's name, and then by the hash of the reference.
    variables: BTreeMap<String, BTreeMap<String, ReferenceTrust>>,
}

impl KnownReferences {
    pub fn get(&self, variable: &str, reference: &Value) -> Option<ReferenceTrust> {
        self.variables.get(variable)?.get(&hash(reference)).copied()
    }

    /// The trust of a reference, which is `first` if the reference was not known.
    pub fn get_or_insert(
        &mut self,
        variable: &str,
        reference: &Value,
        first: ReferenceTrust,
    ) -> &mut ReferenceTrust {
        let references = self.variables.entry(variable.to_owned()).or_default();
        references.entry(hash(reference)).or_insert(first)
    }

    /// Makes every reference of the chosen variables need consent, also those of other branches.
    pub fn deny(&mut self, is_chosen: impl Fn(&str) -> bool) {
        for (_, references) in self.variables.iter_mut().filter(|(name, _)| is_chosen(name)) {
            references.values_mut().for_each(|trust| *trust = ReferenceTrust::FOREIGN);
        }
    }
}

fn hash(reference: &Value) -> String {
    blake3::hash(reference.expose().as_bytes()).to_hex().to_string()
}

impl Store {
    fn known_references_path(&self) -> PathBuf {
        self.repo_state_dir.join("references.json")
    }

    pub fn known_references(&self) -> Result<KnownReferences> {
        Ok(record::read_unless_damaged(&self.known_references_path())?.unwrap_or_default())
    }

    pub fn update_known_references(&self, update: impl FnOnce(&mut KnownReferences)) -> Result<()> {
        self.create_state_dir()?;
        let _lock = self.lock_shared()?;
        let old = self.known_references()?;
        let mut new = old.clone();
        update(&mut new);
        if new == old { Ok(()) } else { record::write(&self.known_references_path(), &new) }
    }
}
