//! The system's credential store: the Secret Service on Linux, and the keychain on macOS.

use crate::error::{Error, Kind, Result};

const SERVICE: &str = "git-env";

/// One secret in the keychain. Any use of it may show a prompt on the user's screen.
pub struct Item(keyring::Entry);

fn keychain_error(cause: &keyring::Error) -> Error {
    let message = match cause {
        keyring::Error::NoEntry => "the keychain does not have the identity".into(),
        keyring::Error::PlatformFailure(cause) | keyring::Error::NoStorageAccess(cause) => {
            format!("no keychain is available ({cause})")
        }
        // The messages of other errors may contain the secret, so they are not shown.
        _ => "the keychain returned an unexpected error".into(),
    };
    Error::new(Kind::Identity, message)
}

impl Item {
    pub fn new(account: &str) -> Result<Self> {
        keyring::Entry::store_status().as_ref().map_err(keychain_error)?;
        keyring::Entry::new(SERVICE, account).map(Self).map_err(|cause| keychain_error(&cause))
    }

    pub fn read(&self) -> Result<String> {
        self.0.get_password().map_err(|cause| keychain_error(&cause))
    }

    pub fn write(&self, text: &str) -> Result<()> {
        self.0.set_password(text).map_err(|cause| keychain_error(&cause))
    }

    pub fn remove(&self) -> Result<()> {
        self.0.delete_credential().map_err(|cause| keychain_error(&cause))
    }
}
