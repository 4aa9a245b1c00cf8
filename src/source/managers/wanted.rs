//! A reference that has passed its provider's checks and is ready to be fetched.

use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};

use super::failure::Failure;
use super::provider::Provider;
use super::reference::Reference;
use super::secret::{Answer, checked_value};
use super::{aws, one_password, sops, vault};
use crate::error::Result;
use crate::source::SecretReference;
use crate::value::{Content, Value};

pub struct Wanted<'a> {
    pub written: &'a SecretReference,
    pub reference: Reference,
    /// The content of a sops file. Empty for the other providers.
    pub file: Content,
    /// Identifies the value in the cache, and among commands that fetch at the same time.
    pub key: String,
}

impl<'a> Wanted<'a> {
    pub fn new(written: &'a SecretReference, root: &Path) -> Result<Self> {
        let mut reference = Reference::parse(written.text.expose())?;
        let mut file = Content::default();
        match reference.provider {
            Provider::OnePassword => one_password::check(&reference)?,
            Provider::Vault | Provider::OpenBao => vault::prepare(&mut reference)?,
            Provider::Aws => aws::prepare(&mut reference)?,
            Provider::Sops => {
                file = sops::read_file(&mut reference.request, &written.directory, root)?;
            }
            Provider::Pass | Provider::Custom(_) => {}
        }
        Ok(Self { written, reference, file, key: String::new() })
    }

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
