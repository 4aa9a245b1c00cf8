//! What is a secret, and how text is shown without one. One classifier serves both the redactor
//! and the scanner.

mod classify;
mod commands;
mod files;
mod keywords;
mod known;
mod names;
mod outline;
mod past;
mod redact;
mod rules;
mod shapes;
mod stream;
#[cfg(test)]
pub mod tests;
mod tokens;

pub use classify::Classifier;
pub use commands::{command_cues, command_password};
pub use keywords::Keywords;
pub use known::{Secrets, Strength, strength, url_encoded};
pub use names::words;
pub use past::{Finder, PastSecrets};
pub use redact::{Redactor, Shown};
pub use shapes::{is_uuid, noise_in, scheme_length, url_passwords};
pub use stream::{Flow, StreamMask};
pub use tokens::{LONGEST_TOKEN, TokenCue, find_tokens, token_keywords};
