//! Runs the finder inside the scanner's single pass, without normalising ordinary text.
//!
//! The scanner reports each position where the next four bytes could start a secret. The length of
//! the word there rules out most of these candidates. Only a word that continues into an escape
//! sequence or a wrapped line is normalised and searched.

use std::collections::HashMap;
use std::ops::Range;

use super::base64_text::wrapped_block_before;
use super::collection::Secrets;
use super::escapes::starts_escape;
use super::finder::{Finder, Match, SearchText};
use super::keywords::PrefixFilter;
use super::normalize::{FULL_BASE64_LINE, MAX_ESCAPE_GROWTH, Normalized, is_special, is_wrap_at};
use super::record::{Flags, Record};

/// How many bytes after a candidate are examined. If that does not decide, the text is normalised.
const LOOKAHEAD: usize = 128;

/// What is known about the secrets in one bucket.
#[derive(Clone, Copy, Default)]
struct BucketSummary {
    /// A lower limit for the number of bytes before the first whitespace or quote in a secret.
    shortest_word: usize,
    /// The length of the longest secret.
    longest: usize,
    /// The length of the longest secret that has whitespace or quotes and fits in `LOOKAHEAD`.
    /// Longer secrets are documents, whose lines and tokens are indexed separately.
    longest_phrase: usize,
    /// How all secrets in the bucket start, if that is known and the same.
    start: Option<Start>,
}

/// The first bytes of a secret. A shorter secret is filled up with zeros.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Start([u8; 12]);

impl Start {
    fn of(secret: &[u8]) -> Self {
        Self(std::array::from_fn(|i| secret.get(i).copied().unwrap_or(0)))
    }

    /// Whether `text` cannot be the secret in any form. An escape or a line break can stand
    /// anywhere, but it never starts with a letter or a digit.
    fn rules_out(self, text: &[u8]) -> bool {
        let pairs = self.0.iter().zip(text).enumerate();
        // From a quote, a space or an escape in the secret, the two can differ in any way.
        let mut pairs = pairs.take_while(|(_, (a, _))| !is_special(**a));
        pairs.find(|(_, (a, b))| a != b).is_some_and(|(offset, (a, b))| {
            offset < 4 || a.is_ascii_alphanumeric() && b.is_ascii_alphanumeric()
        })
    }
}

impl BucketSummary {
    fn from_records(records: &[Record]) -> Self {
        let mut bucket = Self { shortest_word: LOOKAHEAD, ..Self::default() };
        for Record { length, flags, .. } in records {
            let length = *length as usize;
            let has_separators = flags.has(Flags::SEPARATORS);
            if !flags.has(Flags::START_ONLY.with(Flags::ESCAPED)) {
                let is_word = flags.has(Flags::HAS_DETAILS) && !has_separators;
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

/// A `Finder` that is prepared for the scanner's pass.
pub struct Prefilter {
    finder: Finder,
    /// Sorted by bucket id.
    buckets: Vec<(u16, BucketSummary)>,
}

impl Prefilter {
    pub fn new(finder: Finder) -> Self {
        let groups = finder.index.records().chunk_by(|a, b| a.bucket == b.bucket);
        let buckets = groups
            .map(|records| (records[0].bucket, BucketSummary::from_records(records)))
            .collect();
        Self { finder, buckets }
    }

    /// Learns how the `current` secrets start. The index has only their buckets, and most text that
    /// falls into a bucket starts differently, so this saves most of the work.
    pub fn knowing(mut self, current: &Secrets) -> Self {
        let index = &self.finder.index;
        let start_of =
            |text: &[u8]| Some((index.record(text, Flags::NONE)?.text_id(), Start::of(text)));
        let starts: HashMap<_, _> =
            current.iter().filter_map(|secret| start_of(secret.text.expose())).collect();
        let groups = index.records().chunk_by(|a, b| a.bucket == b.bucket);
        for (records, (_, bucket)) in groups.zip(&mut self.buckets) {
            let first = starts.get(&records[0].text_id());
            if records.iter().all(|record| starts.get(&record.text_id()) == first) {
                bucket.start = first.copied();
            }
        }
        self
    }

    /// Makes `filter` stop wherever the scanner must call `Search::visit`.
    pub fn add_to(&self, filter: &mut PrefixFilter) {
        for (id, bucket) in &self.buckets {
            match bucket.start {
                Some(Start([a, b, c, d, ..])) => filter.insert_start([a, b, c, d]),
                None => filter.insert(*id),
            }
        }
    }

    /// Starts a search of `text`. Call `visit` for each candidate position, then `finish`.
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
    /// Checks a candidate position from the scanner. Positions must be in ascending order.
    #[inline]
    pub fn visit(&mut self, at: usize, bucket: u16) {
        if self.prefilter.finder.filter.contains(bucket) {
            self.examine(at, bucket);
        }
    }

    /// Kept out of line, so that the loop over all positions stays small.
    #[inline(never)]
    fn examine(&mut self, at: usize, bucket_id: u16) {
        let Prefilter { finder, buckets } = self.prefilter;
        let Ok(index) = buckets.binary_search_by_key(&bucket_id, |(bucket_id, _)| *bucket_id)
        else {
            return;
        };
        let bucket = buckets[index].1;
        let text = self.text;
        if bucket.start.is_some_and(|start| start.rules_out(&text[at..])) {
            return;
        }
        let ahead = &text[at..text.len().min(at + bucket.longest.min(LOOKAHEAD))];
        let special = ahead.iter().position(|byte| is_special(*byte));
        let word_end = special.filter(|offset| !starts_escape(ahead[*offset]));
        if word_end.is_none_or(|length| length >= bucket.shortest_word) {
            finder.search_at(SearchText::Verbatim(text), at, bucket_id, &mut self.found);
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
            // In binary data, the bytes that start an escape occur by chance.
            (Some(offset), None) => !ahead[..offset].iter().any(u8::is_ascii_control),
            (Some(_), Some(length)) => {
                let phrase = &ahead[..ahead.len().min(bucket.longest_phrase)];
                is_wrap_at(text, at + length) || has_escape_or_quoted_quote(phrase)
            }
        };
        if may_be_escaped {
            self.add_region(at, bucket);
        }
    }

    /// Marks enough text for normalising to cover the longest secret that can start at `at`. The
    /// last region is extended if possible, so no byte is read twice.
    fn add_region(&mut self, at: usize, bucket: BucketSummary) {
        let text = self.text;
        // The start of the line decides whether its end is a wrap.
        let start = at.saturating_sub(FULL_BASE64_LINE);
        let mut region = self.regions.pop_if(|last| last.end >= start).unwrap_or(start..at);
        region.end = region.end.max(at);
        let limit = text.len().min(at + bucket.longest * MAX_ESCAPE_GROWTH);
        let phrase_limit = at + bucket.longest_phrase * MAX_ESCAPE_GROWTH;
        while region.end < limit {
            let end = region.end;
            let byte = text[end];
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

    /// Searches the marked regions and returns all matches. They may overlap, and are not sorted.
    pub fn finish(mut self) -> Vec<Match<'a>> {
        for region in self.regions {
            let normalized = Normalized::new(&self.text[region.clone()]);
            let mut found = Vec::new();
            self.prefilter.finder.search(SearchText::Normalized(&normalized), &mut found);
            let in_text =
                |range: &Range<usize>| region.start + range.start..region.start + range.end;
            self.found.extend(found.into_iter().map(|inner| inner.map_ranges(in_text)));
        }
        self.found
    }
}

/// Shells and SQL write a quote inside quotes with more quotes: `'"'"'`, `''` or `""`.
fn has_escape_or_quoted_quote(text: &[u8]) -> bool {
    let is_pair = |pair: &[u8; 2]| matches!(pair, b"'\"" | b"''" | b"\"\"");
    text.iter().any(|byte| starts_escape(*byte)) || text.array_windows().any(is_pair)
}
