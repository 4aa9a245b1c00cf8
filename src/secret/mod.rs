//! What is a secret, and how text is shown without one. One classifier serves both the redactor
//! and the scanner.

mod classify;
mod known;
mod names;
mod past;
mod redact;
mod rules;
mod shapes;
#[cfg(test)]
mod tests;
mod tokens;

pub use classify::Classifier;
pub use known::{Secrets, Strength, strength, url_encoded};
pub use past::{Finder, PastSecrets};
pub use redact::{Redactor, Shown};
pub use tokens::find_tokens;
