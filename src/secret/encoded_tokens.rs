//! Finds known tokens in base64 and in URL encoding, by decoding and searching again.

use std::ops::Range;

use percent_encoding::percent_decode;

use super::base64_search::for_each_encoded_text;
use super::rules::Rule;
use super::tokens::{SHORTEST_TOKEN, find_tokens};

/// How many encodings may be nested. A Kubernetes Secret with a Docker login has two.
const MAX_DEPTH: usize = 3;

/// A credible token that is only visible after decoding.
pub struct EncodedToken {
    pub rule: &'static Rule,
    /// The rule's description, with the outermost encoding.
    pub description: &'static str,
    /// The position of the encoded text.
    pub range: Range<usize>,
}

/// The encoded tokens in `text`. The ranges may overlap, and are not sorted.
pub fn find_encoded_tokens(text: &[u8]) -> Vec<EncodedToken> {
    search(text, MAX_DEPTH)
}

fn search(text: &[u8], depth: usize) -> Vec<EncodedToken> {
    let mut found = Vec::new();
    if depth == 0 {
        return found;
    }
    for_each_encoded_text(text, |encoded| {
        for (rule, range) in tokens_in_decoded(&encoded.decoded, depth) {
            let range = encoded.source(&range);
            found.push(EncodedToken { rule, description: rule.description_in_base64, range });
        }
    });
    for word in url_encoded_words(text) {
        let encoded = &text[word.clone()];
        // A form writes a space as `+`.
        let spaced = encoded.iter().map(|byte| if *byte == b'+' { b' ' } else { *byte });
        let decoded: Vec<u8> = percent_decode(&Vec::from_iter(spaced)).collect();
        let tokens = tokens_in_decoded(&decoded, depth);
        if tokens.is_empty() {
            continue;
        }
        let offsets = encoded_offsets(encoded);
        for (rule, range) in tokens {
            let range = word.start + offsets[range.start]..word.start + offsets[range.end];
            found.push(EncodedToken { rule, description: rule.description_in_url, range });
        }
    }
    found
}

fn tokens_in_decoded(decoded: &[u8], depth: usize) -> Vec<(&'static Rule, Range<usize>)> {
    let plain = find_tokens(decoded).into_iter().filter(|token| token.is_credible(decoded));
    let nested = search(decoded, depth - 1).into_iter().map(|token| (token.rule, token.range));
    plain.map(|token| (token.rule, token.range)).chain(nested).collect()
}

fn starts_with_escape(text: &[u8]) -> bool {
    matches!(text, [b'%', high, low, ..] if high.is_ascii_hexdigit() && low.is_ascii_hexdigit())
}

/// The words of `text` that have an escaped ASCII character, and are long enough to hold a token.
fn url_encoded_words(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let in_word = |byte: &&u8| byte.is_ascii_graphic() && !b"\"'`<>&\\".contains(byte);
    let mut word_end = 0;
    memchr::memchr_iter(b'%', text).filter_map(move |at| {
        if at < word_end || !starts_with_escape(&text[at..]) || text[at + 1] > b'7' {
            return None;
        }
        let start = at - text[..at].iter().rev().take_while(in_word).count();
        word_end = at + text[at..].iter().take_while(in_word).count();
        (word_end - start >= SHORTEST_TOKEN).then_some(start..word_end)
    })
}

/// The offset in `encoded` of each decoded byte, and of the end.
fn encoded_offsets(encoded: &[u8]) -> Vec<usize> {
    let next = |at: &usize| {
        (*at < encoded.len()).then(|| at + if starts_with_escape(&encoded[*at..]) { 3 } else { 1 })
    };
    std::iter::successors(Some(0), next).collect()
}
