//! A reference that has passed its provider's checks and is ready to be fetched.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::failure::Failure;
use super::one_password;
use super::provider::Provider;
use super::reference::Reference;
use super::secret::{Answer, checked_value};
use crate::source::SecretReference;
use crate::value::Value;

pub struct Wanted<'a> {
    pub written: &'a SecretReference,
    pub reference: Reference,
    /// Identifies the value in the cache, and among commands that fetch at the same time.
    pub key: String,
}

impl Wanted<'_> {
    pub fn may_be_cached(&self) -> bool {
        self.reference.provider != Provider::OnePassword
            || !one_password::is_one_time_password(&self.reference.request)
    }

    /// This reference's value in the answer to its request.
    pub fn value_in(&self, answer: &Answer) -> Result<Value, Failure> {
        let value = answer.as_ref().map_err(|failure| *failure)?.select(&self.reference.pointer)?;
        if self.reference.request.option("decode") != Some("base64") {
            return Ok(value);
        }
        let joined = value.expose().replace(['\r', '\n'], "");
        checked_value(&BASE64_STANDARD.decode(joined).map_err(|_| Failure::NotBase64)?)
    }
}
