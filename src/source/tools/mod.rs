//! Has dotenvx and sops decrypt their files.
//!
//! A file may come from a clone. So a tool never sees the file itself, but a copy of its ciphertext
//! that can neither run a command nor choose a server. Plain text only ever comes back on a pipe.

mod decrypt;
mod dotenvx;
mod program;
mod sops;

pub use decrypt::wrapped_text;
pub use program::EncryptionTools;
