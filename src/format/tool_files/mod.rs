//! Reads the files of dotenvx and sops in the way that those tools do. It decrypts nothing.

mod dotenvx;
mod metadata;
mod sops;
mod sops_keys;
mod variable;

pub use dotenvx::{DOTENVX_KEYS_FILE, DotenvxFile, dotenvx_private_keys};
pub use sops::{SopsFormat, sops_variables};
pub use sops_keys::disable_untrusted_sops_keys;
pub use variable::FileVariable;
