//! The variables that agents have asked the user for. A reason is free text, so they are encrypted.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Store;
use crate::error::Result;
use crate::fs::{self, TreePath};
use crate::value::{Value, sealed};

#[derive(Clone, Serialize, Deserialize)]
pub struct Request {
    pub name: String,
    #[serde(with = "sealed")]
    pub reason: Value,
    pub author: String,
    pub timestamp: Timestamp,
    /// Where the layers are seen from.
    pub folder: TreePath,
    /// What it was then. Any other value answers it, also one from a hand edit.
    #[serde(with = "sealed")]
    pub base: Option<Value>,
    /// Kept so that the agent can learn it.
    #[serde(default)]
    pub is_declined: bool,
}

#[derive(Default, Serialize, Deserialize)]
struct Requests {
    requests: Vec<Request>,
}

impl Store {
    pub fn requests(&self) -> Result<Vec<Request>> {
        Ok(self
            .read_sealed::<Requests>(&self.own.join("requests.age"), "the requests of agents")?
            .requests)
    }

    pub fn write_requests(&self, requests: &[Request]) -> Result<()> {
        let path = self.own.join("requests.age");
        match requests {
            [] => fs::remove(&path),
            _ => fs::write_private(&path, &self.seal(&Requests { requests: requests.to_vec() })?),
        }
    }
}
