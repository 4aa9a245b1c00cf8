//! Hashes of the purged secrets that another work tree still held. After a purge, nothing else can
//! tell `hub sync --everywhere` which text to replace there.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{Store, StoreWriter};
use crate::crypto::digest;
use crate::error::Result;
use crate::fs::{self, TreePath};
use crate::value::Value;

const DIGEST_DIGITS: usize = 32;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct PurgedSecret {
    pub key: String,
    pub file: TreePath,
    /// The secret was a part of the value, such as a URL's password.
    pub is_part: bool,
    length: usize,
    digest: String,
}

#[derive(Default, Serialize, Deserialize)]
struct PurgedSecrets {
    secrets: BTreeSet<PurgedSecret>,
}

impl PurgedSecret {
    pub fn new(key: &str, file: &TreePath, is_part: bool, secret: &Value) -> Self {
        let bytes = secret.expose().as_bytes();
        let digest = digest(bytes, DIGEST_DIGITS);
        Self { key: key.to_owned(), file: file.clone(), is_part, length: bytes.len(), digest }
    }

    /// The secret, if `text` contains it.
    pub fn find_in(&self, text: &Value) -> Option<Value> {
        let text = text.expose();
        let starts = 0..=text.len().checked_sub(self.length)?;
        let mut windows = starts.filter_map(|start| text.get(start..start + self.length));
        windows.find(|it| digest(it.as_bytes(), DIGEST_DIGITS) == self.digest).map(Value::new)
    }
}

impl Store {
    fn purged_secrets_path(&self) -> PathBuf {
        self.common_env_dir.join("purged.age")
    }

    pub fn purged_secrets(&self) -> Result<BTreeSet<PurgedSecret>> {
        let Some(bytes) = fs::read(&self.purged_secrets_path())? else {
            return Ok(BTreeSet::new());
        };
        let record: PurgedSecrets = self.decrypt_record(&bytes, "the list of purged secrets")?;
        Ok(record.secrets)
    }
}

impl StoreWriter<'_> {
    pub fn write_purged_secrets(&self, secrets: BTreeSet<PurgedSecret>) -> Result<()> {
        if secrets.is_empty() {
            return fs::remove(&self.purged_secrets_path());
        }
        let record = self.encrypt_record(&PurgedSecrets { secrets })?;
        fs::write_private(&self.purged_secrets_path(), &record)
    }
}
