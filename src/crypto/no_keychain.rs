//! Replaces `keychain.rs` in a build without the `keychain` feature.

use crate::error::{Error, Kind, Result};

/// A keychain item. This enum has no variants, because `new` always fails.
pub enum Item {}

impl Item {
    pub fn new(_account: &str) -> Result<Self> {
        Err(Error::missing_feature(Kind::Identity, "keychain"))
    }

    pub fn read(&self) -> Result<String> {
        match *self {}
    }

    pub fn write(&self, _text: &str) -> Result<()> {
        match *self {}
    }

    pub fn remove(&self) -> Result<()> {
        match *self {}
    }
}
