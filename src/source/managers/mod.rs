//! Fetches secrets from secret managers, through their own command-line programs.
//!
//! A reference only names a secret. The server, the account and the program all come from the
//! user's own environment and git config.

mod aws;
mod calls;
mod check;
mod custom;
mod environment;
mod failure;
mod fetch;
mod group;
mod keys;
mod one_password;
mod pass;
mod provider;
mod reference;
mod secret;
mod sops;
mod vault;
mod wanted;

pub use check::{UserProviders, check_reference};
pub use fetch::SecretManagers;
