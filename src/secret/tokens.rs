//! Runs the token rules over bytes.

use std::ops::Range;
use std::sync::{LazyLock, OnceLock};

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use regex::bytes::{Regex, RegexBuilder};

use super::rules::{RULES, Rule};

pub struct Token {
    pub rule: &'static Rule,
    pub range: Range<usize>,
    /// It has the shape, but is filler from a manual. It is still masked, but never reported.
    pub is_example: bool,
}

struct Matcher {
    keywords: AhoCorasick,
    /// For each keyword, the index of its rule.
    owners: Vec<usize>,
    /// Compiling them all would cost more than the rest of a command.
    patterns: Vec<OnceLock<Regex>>,
}

static MATCHER: LazyLock<Matcher> = LazyLock::new(|| {
    let owned =
        RULES.iter().enumerate().flat_map(|(at, rule)| rule.keywords.iter().map(move |k| (at, k)));
    let (owners, keywords): (Vec<usize>, Vec<&&str>) = owned.unzip();
    let keywords =
        AhoCorasick::builder().kind(Some(AhoCorasickKind::ContiguousNFA)).build(keywords);
    Matcher {
        keywords: keywords.expect("the built-in keywords fit an automaton"),
        owners,
        patterns: RULES.iter().map(|_| OnceLock::new()).collect(),
    }
});

/// Every token of a known kind in `text`, rule by rule.
pub fn find_tokens(text: &[u8]) -> Vec<Token> {
    // No rule matches anything shorter, and most config values are.
    if text.len() < 20 {
        return Vec::new();
    }
    let mut woken = [false; RULES.len()];
    for hit in MATCHER.keywords.find_overlapping_iter(text) {
        woken[MATCHER.owners[hit.pattern()]] = true;
    }
    let mut tokens = Vec::new();
    for (at, rule) in RULES.iter().enumerate().filter(|(at, _)| woken[*at]) {
        let pattern = MATCHER.patterns[at].get_or_init(|| {
            let pattern = RegexBuilder::new(rule.pattern).unicode(false).build();
            pattern.expect("a test compiles every built-in pattern")
        });
        for found in pattern.captures_iter(text) {
            let range = found.get(1).unwrap_or_else(|| found.get_match()).range();
            if starts_a_word(text, range.start) {
                tokens.push(Token { rule, is_example: is_example(&text[range.clone()]), range });
            }
        }
    }
    tokens
}

/// A prefix in the middle of a longer run of letters is chance. After `\n` or `%3D` it is not.
fn starts_a_word(text: &[u8], at: usize) -> bool {
    match text[..at] {
        [.., b'\\', b'n' | b'r' | b't'] | [.., b'%', _, _] | [] => true,
        [.., last] => !last.is_ascii_alphanumeric() || !text[at].is_ascii_alphanumeric(),
    }
}

fn is_example(token: &[u8]) -> bool {
    let mut repeats = token.chunk_by(|a, b| a == b);
    // Real keys hold long runs of `A`, which is zero in base64.
    repeats.any(|run| run.len() >= 8 && b"xX0".contains(&run[0]))
        || memchr::memmem::find(token, b"EXAMPLE").is_some()
}
