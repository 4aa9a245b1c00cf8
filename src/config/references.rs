//! Reads the `[references]` table, which says how values are fetched from secret managers.

use std::time::Duration;

use serde::Deserialize;
use toml::Spanned;

use super::duration::parse_duration;
use super::reader::{SettingsReader, SpannedString};
use crate::error::Result;

/// The settings come with a clone, which must not decide that secrets stay on the disk for years.
const MAX_CACHE_DAYS: u64 = 30;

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
    /// Any type is accepted here, so that `cache = false` gets a message of its own.
    cache: Option<Spanned<toml::Value>>,
    timeout: Option<SpannedString>,
    fetch: Option<bool>,
}

impl SettingsReader<'_> {
    pub(super) fn references(&self, raw: &RawReferences) -> Result<ReferenceSettings> {
        Ok(ReferenceSettings {
            cache: raw.cache.as_ref().map(|time| self.cache_time(time)).transpose()?,
            timeout: self.duration(raw.timeout.as_ref())?,
            is_fetching_off: raw.fetch == Some(false),
        })
    }

    fn cache_time(&self, raw: &Spanned<toml::Value>) -> Result<Duration> {
        let cause = match raw.get_ref().as_str().and_then(parse_duration) {
            Some(time) if time <= Duration::from_secs(MAX_CACHE_DAYS * 24 * 60 * 60) => {
                return Ok(time);
            }
            Some(_) => format!("`cache` is limited to {MAX_CACHE_DAYS} days"),
            None => "`cache` is a length of time, such as \"8h\"; to turn the cache off, remove this line".into(),
        };
        Err(self.error(raw.span(), &cause))
    }
}
