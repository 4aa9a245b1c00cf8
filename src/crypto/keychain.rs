//! The system's credential store: the Secret Service on Linux, and the keychain on macOS.

use crate::error::{Error, Kind, Result};

const SERVICE: &str = "git-env";

/// One secret in the store. Any use of it may put a prompt on the user's screen.
pub struct Item(keyring::Entry);

fn failed(cause: &keyring::Error) -> Error {
    let why = match cause {
        keyring::Error::NoEntry => "the keychain does not have the identity".into(),
        keyring::Error::PlatformFailure(cause) | keyring::Error::NoStorageAccess(cause) => {
            format!("no keychain is available ({cause})")
        }
        // The other kinds may quote what was read.
        _ => "the keychain gave no usable answer".into(),
    };
    Error::new(Kind::Identity, why)
}

impl Item {
    pub fn new(account: &str) -> Result<Self> {
        keyring::Entry::store_status().as_ref().map_err(failed)?;
        keyring::Entry::new(SERVICE, account).map(Self).map_err(|cause| failed(&cause))
    }

    pub fn read(&self) -> Result<String> {
        self.0.get_password().map_err(|cause| failed(&cause))
    }

    pub fn write(&self, text: &str) -> Result<()> {
        self.0.set_password(text).map_err(|cause| failed(&cause))
    }

    pub fn remove(&self) -> Result<()> {
        self.0.delete_credential().map_err(|cause| failed(&cause))
    }
}
