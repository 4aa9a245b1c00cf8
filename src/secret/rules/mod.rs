//! The kinds of token that are recognised by their shape. To add a kind, add an entry to a list.
//!
//! Providers change the lengths of their tokens, so the patterns accept a range of lengths.

mod ai;
mod checks;
mod cloud;
mod code;
mod filler;
mod jwk;
mod keys;
mod keyword;
mod pem;
mod products;
mod rule;
mod services;

use std::sync::LazyLock;

pub use checks::{Confidence, LONGEST_TOKEN, is_placeholder};
#[cfg(test)]
pub use checks::{base62_checksum, grafana_checksum};
pub use keyword::{expand_brackets, fits_outline, split_outline};
pub use pem::Body as PemBody;
pub use rule::Rule;

/// All built-in rules.
pub static RULES: LazyLock<Vec<&Rule>> = LazyLock::new(|| {
    let lists =
        [code::RULES, cloud::RULES, ai::RULES, services::RULES, products::RULES, keys::RULES];
    lists.into_iter().flatten().collect()
});
