//! Values from outside the layers.
//!
//! `Sources` answers what every command may read: other files (`$file:`), git, and the clock.
//! `SecretManagers` and `EncryptionTools` start programs, so only the commands that fetch use them.

mod dynamic;
mod fetch;
mod files;
mod follow;
mod managers;
mod path_variables;
mod remote;
mod request;
mod target;
mod tools;

pub use fetch::Sources;
pub use managers::{SecretManagers, UserProviders, check_reference};
pub use remote::{Fetched, Remote, SecretReference, WrittenReference};
pub use request::{Answers, Request};
pub use target::FileTarget;
pub use tools::{EncryptionTools, wrapped_text};
