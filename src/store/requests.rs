//! The variables that agents have asked the user to set. The file is encrypted, because the reason
//! for a request is free text.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Store, StoreWriter};
use crate::error::Result;
use crate::fs::{self, TreePath};
use crate::value::{Value, sealed};

/// An agent's request for the value of one variable.
#[derive(Clone, Serialize, Deserialize)]
pub struct Request {
    /// The name of the variable.
    pub name: String,
    #[serde(with = "sealed")]
    pub reason: Value,
    pub author: String,
    pub timestamp: Timestamp,
    /// The directory for which the variable's layers are resolved.
    #[serde(rename = "folder")]
    pub directory: TreePath,
    /// The variable's value at the time of the request. Any other value answers the request, even
    /// a value from a manual edit.
    #[serde(with = "sealed")]
    pub base: Option<Value>,
    /// A declined request stays in the list, so that the agent can see the answer.
    #[serde(default)]
    pub is_declined: bool,
}

#[derive(Default, Serialize, Deserialize)]
struct StoredRequests {
    requests: Vec<Request>,
}

impl Store {
    fn requests_path(&self) -> PathBuf {
        self.worktree_env_dir.join("requests.age")
    }

    /// Reads the requests of this work tree.
    pub fn requests(&self) -> Result<Vec<Request>> {
        let stored: StoredRequests =
            self.read_encrypted_or_default(&self.requests_path(), "the requests of agents")?;
        Ok(stored.requests)
    }
}

impl StoreWriter<'_> {
    /// Replaces all requests of this work tree.
    pub fn write_requests(&self, requests: &[Request]) -> Result<()> {
        if requests.is_empty() {
            return fs::remove(&self.requests_path());
        }
        let ciphertext = self.encrypt_record(&StoredRequests { requests: requests.to_vec() })?;
        fs::write_private(&self.requests_path(), &ciphertext)
    }
}
