//! Decides what is a secret, finds secrets in text, and masks them. The redactor and the scanner
//! share this code.
//!
//! `Classifier` recognises a secret by its name and shape. `Secrets` collects the secrets of a
//! project, and `PastSecrets` stores their hashes. `Finder` finds them in any text. `Redactor` uses
//! all of these to turn a `Value` into `Redacted` text, and `StreamMask` masks a program's output.

mod assignments;
mod base64_search;
mod base64_text;
mod classify;
mod collection;
mod command_line;
mod commands;
mod encoded_tokens;
mod encodings;
mod escapes;
mod finder;
mod flat_files;
mod hashes;
mod index;
#[cfg(test)]
mod index_tests;
mod keywords;
mod login_files;
mod loose_commands;
mod matcher;
mod named_values;
mod names;
mod normalize;
mod parallel;
mod parts;
mod password_words;
mod plain_settings;
mod prefilter;
mod randomness;
mod ranges;
mod record;
mod redact;
mod redact_file;
mod redact_key;
mod redacted;
mod references;
mod rules;
mod sql;
mod stream;
mod strength;
mod terms;
#[cfg(test)]
pub mod tests;
mod tokens;
mod unfinished;
mod unparsed_config;
mod unparsed_file;
mod urls;
mod value_shapes;

pub use assignments::scheme_length;
pub use classify::Classifier;
pub use collection::{Secret, Secrets};
pub use commands::{command_keywords, command_password};
pub use encoded_tokens::find_encoded_tokens;
pub use encodings::url_encoded;
pub use finder::{Finder, Match};
pub use index::PastSecrets;
pub use keywords::Keywords;
pub use login_files::LoginFormat;
pub use names::{ends_with_password_word, name_words};
pub use normalize::Normalized;
#[cfg(test)]
pub use password_words::OTHER_PASSWORD_WORDS;
pub use password_words::ends_with_other_password_word;
pub use prefilter::Prefilter;
pub use randomness::{count_random_chars, is_uuid};
pub use redact::Redactor;
pub use redacted::Redacted;
pub use stream::{Flow, StreamMask};
pub use strength::{Strength, strength};
pub use terms::is_technical_term;
pub use tokens::{LONGEST_TOKEN, Token, TokenKeyword, find_tokens, token_keywords};
pub use urls::{unfinished_url_passwords, url_passwords};
