//! Reads the `[references]` table, which says how values are fetched from secret managers.

use std::time::Duration;

use serde::Deserialize;

use super::reader::{SettingsReader, SpannedString};
use crate::error::Result;

#[derive(Clone, Debug, Default)]
pub struct ReferenceSettings {
    /// How long a fetched value is kept. With `None`, there is no cache.
    pub cache: Option<Duration>,
    /// How long a provider may take to answer.
    pub timeout: Option<Duration>,
    /// `fetch = false`: programs get the references as they are written.
    pub is_fetching_off: bool,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub(super) struct RawReferences {
    cache: Option<SpannedString>,
    timeout: Option<SpannedString>,
    fetch: Option<bool>,
}

impl SettingsReader<'_> {
    pub(super) fn references(&self, raw: &RawReferences) -> Result<ReferenceSettings> {
        Ok(ReferenceSettings {
            cache: self.duration(raw.cache.as_ref())?,
            timeout: self.duration(raw.timeout.as_ref())?,
            is_fetching_off: raw.fetch == Some(false),
        })
    }
}
