//! What is a secret, and how text is shown without one. One classifier serves both the redactor
//! and the scanner.

mod base64_text;
mod classify;
mod commands;
mod escapes;
mod files;
mod finder;
mod keywords;
mod known;
mod login_files;
mod matcher;
mod names;
mod normalize;
mod outline;
mod parts;
mod past;
mod prefilter;
mod record;
mod redact;
mod rules;
mod shapes;
mod stream;
#[cfg(test)]
pub mod tests;
mod tokens;
mod unfinished;

pub use classify::Classifier;
pub use commands::{command_cues, command_password};
pub use finder::{Finder, Match};
pub use keywords::Keywords;
pub use known::{Secret, Secrets, Strength, strength, url_encoded};
pub use login_files::Logins;
pub use names::words;
pub use normalize::Normalized;
pub use past::PastSecrets;
pub use prefilter::Prefilter;
pub use redact::{Redactor, Shown};
pub use shapes::{is_uuid, noise_in, scheme_length, url_passwords};
pub use stream::{Flow, StreamMask};
pub use tokens::{LONGEST_TOKEN, TokenCue, find_tokens, token_keywords};
