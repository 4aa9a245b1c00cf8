//! Runs the finder inside the scanner's single pass, without normalising ordinary text.
//!
//! The pass stops wherever the next four bytes could start a secret. Most such places are ruled out
//! by the length of the word there. Only a word that runs into an escape sequence or a wrapped line
//! is normalised and searched.

use std::ops::Range;

use super::base64_text::wrapped_block_before;
use super::escapes::starts_escape;
use super::finder::{Finder, Match, View};
use super::normalize::{FULL_LINE, MOST_GROWTH, Normalized, is_special, is_wrap_at};
use super::record::{Flags, Record};

/// How far ahead a place is examined before the text is normalised anyway.
const LOOKAHEAD: usize = 128;

/// What the secrets that start in one bucket have in common.
#[derive(Clone, Copy, Default)]
struct Bucket {
    /// The fewest bytes that come before any whitespace or quote in one of them.
    shortest_word: usize,
    longest: usize,
    /// The longest of those that have separators and fit in the lookahead. Longer ones are documents,
    /// whose lines and tokens are secrets of their own.
    longest_phrase: usize,
}

impl Bucket {
    fn of(records: &[Record]) -> Self {
        let mut bucket = Self { shortest_word: LOOKAHEAD, ..Self::default() };
        for Record { length, flags, .. } in records {
            let (length, has_separators) = (*length as usize, flags.has(Flags::SEPARATORS));
            if !flags.has(Flags::START_ONLY.with(Flags::ESCAPED)) {
                let is_word = flags.has(Flags::DESCRIBED) && !has_separators;
                bucket.shortest_word = bucket.shortest_word.min(if is_word { length } else { 0 });
            }
            bucket.longest = bucket.longest.max(length);
            if has_separators && length <= LOOKAHEAD {
                bucket.longest_phrase = bucket.longest_phrase.max(length);
            }
        }
        bucket
    }
}

pub struct Prefilter {
    finder: Finder,
    /// Sorted.
    buckets: Vec<(u16, Bucket)>,
}

impl Prefilter {
    pub fn new(finder: Finder) -> Self {
        let groups = finder.index.records().chunk_by(|a, b| a.bucket == b.bucket);
        let buckets = groups.map(|records| (records[0].bucket, Bucket::of(records))).collect();
        Self { finder, buckets }
    }

    pub fn count(&self) -> usize {
        self.finder.count()
    }

    /// The buckets that the pass must stop at.
    pub fn buckets(&self) -> impl Iterator<Item = u16> {
        self.buckets.iter().map(|(bucket, _)| *bucket)
    }

    pub fn search<'a, 't>(&'a self, text: &'t [u8]) -> Search<'a, 't> {
        Search { prefilter: self, text, found: Vec::new(), regions: Vec::new(), unwrapped_until: 0 }
    }
}

/// The search of one text.
pub struct Search<'a, 't> {
    prefilter: &'a Prefilter,
    text: &'t [u8],
    found: Vec<Match<'a>>,
    /// The parts of the text to normalise. They are sorted and do not overlap.
    regions: Vec<Range<usize>>,
    /// The end of the last block of wrapped base64 that was searched.
    unwrapped_until: usize,
}

impl<'a> Search<'a, '_> {
    /// Takes a position at which the pass stopped. Positions must come in order.
    #[inline]
    pub fn visit(&mut self, at: usize, bucket: u16) {
        if self.prefilter.finder.sieve.has(bucket) {
            self.examine(at, bucket);
        }
    }

    /// Kept out of line, so that the loop over all positions stays small.
    #[inline(never)]
    fn examine(&mut self, at: usize, number: u16) {
        let Prefilter { finder, buckets } = self.prefilter;
        let Ok(index) = buckets.binary_search_by_key(&number, |(number, _)| *number) else {
            return;
        };
        let (bucket, text) = (buckets[index].1, self.text);
        let ahead = &text[at..text.len().min(at + bucket.longest.min(LOOKAHEAD))];
        let special = ahead.iter().position(|byte| is_special(*byte));
        let word_end = special.filter(|offset| !starts_escape(ahead[*offset]));
        if word_end.is_none_or(|length| length >= bucket.shortest_word) {
            finder.search_at(View::Verbatim(text), at, number, &mut self.found);
        }
        if let Some(length) = word_end
            && at >= self.unwrapped_until
            && let Some(block) = wrapped_block_before(text, at + length)
        {
            self.unwrapped_until = block.source_end();
            finder.search_wrapped(&block, &mut self.found);
        }
        let may_be_escaped = match (special, word_end) {
            (None, _) => bucket.longest > LOOKAHEAD,
            (Some(_), None) => true,
            (Some(_), Some(length)) => {
                let phrase = &ahead[..ahead.len().min(bucket.longest_phrase)];
                is_wrap_at(text, at + length) || has_escape_or_quoted_quote(phrase)
            }
        };
        if may_be_escaped {
            self.add_region(at, bucket);
        }
    }

    /// Covers the longest secret that can start at `at`. No byte is looked at twice.
    fn add_region(&mut self, at: usize, bucket: Bucket) {
        let text = self.text;
        // The start of the line decides whether its end is a wrap.
        let start = at.saturating_sub(FULL_LINE);
        let mut region = self.regions.pop_if(|last| last.end >= start).unwrap_or(start..at);
        region.end = region.end.max(at);
        let limit = text.len().min(at + bucket.longest * MOST_GROWTH);
        let phrase_limit = at + bucket.longest_phrase * MOST_GROWTH;
        while region.end < limit {
            let (byte, end) = (text[region.end], region.end);
            let continues = !byte.is_ascii_whitespace()
                || byte != b'\n' && end < phrase_limit
                || end > at && text[end - 1].is_ascii_whitespace()
                || is_wrap_at(text, end);
            if !continues {
                break;
            }
            region.end += 1;
        }
        self.regions.push(region);
    }

    /// The matches may overlap, and are in no order.
    pub fn finish(mut self) -> Vec<Match<'a>> {
        for region in self.regions {
            let (normalized, mut found) = (Normalized::new(&self.text[region.clone()]), Vec::new());
            self.prefilter.finder.search(View::Normalized(&normalized), &mut found);
            let in_text =
                |range: &Range<usize>| region.start + range.start..region.start + range.end;
            self.found.extend(found.into_iter().map(|it| it.moved(in_text)));
        }
        self.found
    }
}

/// Shells and SQL write a quote inside quotes with more quotes: `'"'"'`, `''` or `""`.
fn has_escape_or_quoted_quote(text: &[u8]) -> bool {
    let is_pair = |pair: &[u8; 2]| matches!(pair, b"'\"" | b"''" | b"\"\"");
    text.iter().any(|byte| starts_escape(*byte)) || text.array_windows().any(is_pair)
}
