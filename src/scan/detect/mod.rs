//! The rules that find secrets in a text. They know nothing of git, or of where the text is from.
//!
//! `detector` makes the one pass over the bytes, and hands each keyword to a rule. `named_secrets`
//! is the rule for values under names such as `password`, and `own` the one for the project's own
//! values. `stream` turns the hits into occurrences with line numbers.

mod assignment;
mod cursor;
mod detector;
mod file_kind;
mod framework_settings;
mod harmless;
#[cfg(test)]
mod key_tests;
mod kubernetes;
#[cfg(test)]
mod kubernetes_tests;
mod kubernetes_values;
mod letter_pairs;
mod logins;
mod mapping;
mod named_secrets;
mod nested_values;
mod own;
mod own_settings;
mod plausible;
mod position;
mod read_options;
mod related_files;
mod secret_name;
mod short_passwords;
mod stream;
#[cfg(test)]
mod tests;
#[cfg(test)]
mod token_tests;
mod url_password;

pub use detector::{Detector, Evidence};
pub use file_kind::{FileKind, Strictness};
pub use harmless::is_placeholder;
pub use nested_values::MAX_NESTED_LENGTH;
pub use own::OwnSecrets;
pub use position::Extent;
pub use read_options::ReadOptions;
pub use stream::{Occurrence, WINDOW_SIZE, has_only_carriage_returns};
