//! Regular expressions over text. The project builds `regex` without Unicode tables, so they match
//! bytes.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

pub struct Pattern(pub LazyLock<Regex>);

/// Joins its arguments into one expression.
macro_rules! pattern {
    ($($part:literal),+ $(,)?) => {
        Pattern(std::sync::LazyLock::new(|| {
            regex::bytes::Regex::new(concat!("(?-u)", $($part),+)).unwrap()
        }))
    };
}
pub(super) use pattern;

impl Pattern {
    pub fn is_match(&self, text: &str) -> bool {
        self.0.is_match(text.as_bytes())
    }

    /// For each match, the ranges of the first `N` groups that took part in it.
    pub fn groups<const N: usize>(&self, text: &str) -> Vec<[Range<usize>; N]> {
        let matches = self.0.captures_iter(text.as_bytes());
        matches
            .filter_map(|groups| {
                let ranges = groups.iter().skip(1).flatten().map(|group| group.range());
                ranges.take(N).collect::<Vec<_>>().try_into().ok()
            })
            .collect()
    }
}
