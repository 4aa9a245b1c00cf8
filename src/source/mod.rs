//! Values from outside the layers: other files (`$file:`), git, and the clock.
//!
//! To add a source, add a variant to `Request` and answer it in `Sources::fetch`. That method gets
//! all requests of one resolution together, so a slow source needs only one call.

mod dynamic;
mod fetch;
mod files;
mod follow;
mod managers;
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
