//! The kinds of token that are recognised by their shape. To add a kind, add an entry to a list.
//!
//! Providers change the lengths of their tokens, so the patterns accept a range of lengths.

mod checks;
mod cloud;
mod code;
mod keys;
mod rule;
mod services;

use std::sync::LazyLock;

pub use checks::Confidence;
#[cfg(test)]
pub use checks::{base62_checksum, grafana_checksum};
pub use rule::Rule;

/// All built-in rules.
pub static RULES: LazyLock<Vec<&Rule>> = LazyLock::new(|| {
    [code::RULES, cloud::RULES, services::RULES, keys::RULES].into_iter().flatten().collect()
});
