//! The kinds of token that are known by their shape. Rules are data: to add one, add an entry.
//!
//! Providers change their lengths, so the patterns take ranges.

mod checks;
mod cloud;
mod code;
mod keys;
mod services;

use std::sync::LazyLock;

pub use checks::Standing;
#[cfg(test)]
pub use checks::{base62_checksum, grafana_checksum};

pub struct Rule {
    /// Reported in findings, and so fixed once released.
    pub id: &'static str,
    pub description: &'static str,
    /// What a match starts with; `[ab]` stands for either. After `*`, what it holds further in.
    pub keywords: &'static [&'static str],
    /// Over bytes, from the match's start. The secret is the first group, or else the whole match.
    pub pattern: &'static str,
    /// What a pattern cannot say, such as a checksum.
    pub check: fn(&[u8]) -> Standing,
    /// Texts in which it must find a sound token, then texts in which it must not. `<b62:36>` stands
    /// for 36 random characters of that alphabet, so that no token is spelled out here.
    #[cfg(test)]
    pub examples: (&'static [&'static str], &'static [&'static str]),
}

macro_rules! rules {
    ($($id:literal $description:literal $keywords:tt $pattern:literal $(if $check:ident)?
        finds $yes:tt not $no:tt;)*) => {
        pub const RULES: &[super::Rule] = &[$(super::Rule {
            id: $id,
            description: $description,
            keywords: &$keywords,
            pattern: $pattern,
            check: [$(super::checks::$check,)? super::checks::none][0],
            #[cfg(test)]
            examples: (&$yes, &$no),
        }),*];
    };
}
use rules;

pub static RULES: LazyLock<Vec<&Rule>> = LazyLock::new(|| {
    [code::RULES, cloud::RULES, services::RULES, keys::RULES].into_iter().flatten().collect()
});
