//! Finds the project's current and past secrets in text, both unchanged and normalised. The
//! redactor, `run --redact`, service logs and the scanner all use this search.

use std::ops::Range;

use super::base64_text::{Base64Text, decodes_to_text, long_runs, wrapped_blocks};
use super::collection::Secrets;
use super::index::{PastSecrets, UNMISTAKABLE_LENGTH};
use super::keywords::PrefixFilter;
use super::normalize::{Normalized, is_base64, is_separator, is_special};
use super::record::{Flags, Record};
use super::strength::{Strength, strength};

/// How many times nested base64 is decoded. The registry logins in a Kubernetes Secret, for
/// example, are encoded twice.
const BASE64_DEPTH: usize = 3;

/// One occurrence of a secret.
pub struct Match<'a> {
    /// The text that was recognised.
    pub range: Range<usize>,
    /// The text to mask: `range`, plus any base64 characters that encode both a part of the secret
    /// and the bytes next to it.
    pub mask_range: Range<usize>,
    /// The variable that the secret belongs to.
    pub name: &'a str,
    /// Whether the secret came from outside the project's files, for example from the shell.
    pub is_inherited: bool,
    /// Whether the text is unusual enough to count as the secret wherever it occurs.
    pub is_distinct: bool,
    /// Whether there is no letter or digit directly before or after the match.
    pub is_whole_word: bool,
}

impl Match<'_> {
    /// This match, with its positions translated to another text.
    pub(super) fn map_ranges(self, translate: impl Fn(&Range<usize>) -> Range<usize>) -> Self {
        Self { range: translate(&self.range), mask_range: translate(&self.mask_range), ..self }
    }
}

/// The index of all secrets, and a filter that rules out most positions of a text quickly.
pub struct Finder {
    pub(super) index: PastSecrets,
    pub(super) filter: PrefixFilter,
}

impl Finder {
    pub fn new(past: &PastSecrets, current: &Secrets) -> Self {
        let mut index = past.clone();
        let mut filter = PrefixFilter::new();
        index.add(current);
        index.records().iter().for_each(|record| filter.insert(record.bucket));
        Self { index, filter }
    }

    /// The number of records in the index.
    pub fn count(&self) -> usize {
        self.index.records().len()
    }

    /// All secrets in `text`. The matches may overlap, and are not sorted.
    pub fn find(&self, text: &[u8]) -> Vec<Match<'_>> {
        self.find_at_depth(text, 0)
    }

    /// `depth` is how many times base64 was decoded to get `text`.
    fn find_at_depth(&self, text: &[u8], depth: usize) -> Vec<Match<'_>> {
        let mut found = Vec::new();
        if self.count() == 0 {
            return found;
        }
        self.search(SearchText::Verbatim(text), &mut found);
        if text.iter().any(|byte| is_special(*byte)) {
            self.search(SearchText::Normalized(&Normalized::new(text)), &mut found);
        }
        for block in wrapped_blocks(text) {
            self.search_wrapped(&block, &mut found);
            self.search_decoded(&block, depth, &mut found);
        }
        for run in long_runs(text).filter(|run| decodes_to_text(&text[run.clone()])) {
            self.search_decoded(&Base64Text::single(text, run), depth, &mut found);
        }
        found
    }

    /// Adds the secrets that the lines of `block` hold when they are joined.
    pub(super) fn search_wrapped<'a>(&'a self, block: &Base64Text, found: &mut Vec<Match<'a>>) {
        let mut joined = Vec::new();
        self.search(SearchText::Verbatim(&block.bytes), &mut joined);
        found.extend(joined.into_iter().map(|inner| inner.map_ranges(|range| block.source(range))));
    }

    /// Decodes `base64` and searches the result. This finds secrets that were encoded twice.
    fn search_decoded<'a>(&'a self, base64: &Base64Text, depth: usize, found: &mut Vec<Match<'a>>) {
        if depth < BASE64_DEPTH
            && let Some(decoded) = base64.decoded()
        {
            let inside = self.find_at_depth(&decoded, depth + 1).into_iter();
            found.extend(
                inside.map(|inner| inner.map_ranges(|range| base64.source_of_decoded(range))),
            );
        }
    }

    /// Adds the secrets in `searched` to `found`. It does not decode base64.
    pub(super) fn search<'a>(&'a self, searched: SearchText, found: &mut Vec<Match<'a>>) {
        self.filter.for_each_candidate(searched.bytes(), |start, bucket| {
            self.search_at(searched, start, bucket, found)
        });
    }

    /// Adds the secrets that begin at `start`. `bucket` is the bucket of the text at `start`.
    pub(super) fn search_at<'a>(
        &'a self,
        searched: SearchText,
        start: usize,
        bucket: u16,
        found: &mut Vec<Match<'a>>,
    ) {
        let bytes = searched.bytes();
        for length in
            self.index.lengths_in(bucket).take_while(|length| start + length <= bytes.len())
        {
            let range = start..start + length;
            for record in self.index.lookup(&bytes[range.clone()]) {
                found.extend(self.confirm(searched, range.clone(), record));
            }
        }
    }

    /// The match for a range that has the hash of `record`, if the range also fits the record's
    /// flags.
    fn confirm(
        &self,
        searched: SearchText,
        range: Range<usize>,
        record: &Record,
    ) -> Option<Match<'_>> {
        let bytes = searched.bytes();
        let flags = record.flags;
        // The secret `devpassword` is not in "dev password", and `dev password` is not in
        // "devpassword". A long secret counts wherever a program has broken it into lines.
        let allows_separators = flags.has(Flags::SEPARATORS) || range.len() >= UNMISTAKABLE_LENGTH;
        if searched.has_separator(&range) && !allows_separators
            || flags.has(Flags::ESCAPED) && searched.source(&range).len() == range.len()
        {
            return None;
        }
        let has_context = flags.has(Flags::CONTEXT);
        let secret = if has_context { without_context(bytes, range)? } else { range };
        let mut mask = secret.clone();
        let is_joined_to_next = |left: usize| !searched.has_separator(&(left..left + 2));
        if flags.has(Flags::CUT_START) {
            let before = (0..mask.start).rev().take(4);
            mask.start -=
                before.take_while(|at| is_base64(bytes[*at]) && is_joined_to_next(*at)).count();
        }
        if flags.has(Flags::CUT_END) {
            let is_encoded = |at: usize| is_base64(bytes[at]) || bytes[at] == b'=';
            let after = (mask.end..bytes.len()).take(4);
            mask.end += after.take_while(|at| is_encoded(*at) && is_joined_to_next(at - 1)).count();
        }
        Some(Match {
            range: searched.source(&secret),
            mask_range: searched.source(&mask),
            name: self.index.name_of(record),
            is_inherited: flags.has(Flags::INHERITED),
            is_distinct: !has_context && strength(&bytes[secret.clone()]) == Strength::Distinct,
            is_whole_word: searched.starts_word(secret.start) && searched.ends_word(secret.end),
        })
    }
}

/// The secret in `NAME=secret`, `NAME:secret` or `:secret@`.
fn without_context(bytes: &[u8], range: Range<usize>) -> Option<Range<usize>> {
    let separator = bytes[range.clone()].iter().position(|byte| b"=:".contains(byte))?;
    let secret = range.start + separator + 1..range.end - usize::from(separator == 0);
    (!secret.is_empty()).then_some(secret)
}

/// A text to search, either unchanged or normalised.
#[derive(Clone, Copy)]
pub(super) enum SearchText<'a> {
    Verbatim(&'a [u8]),
    Normalized(&'a Normalized),
}

impl<'a> SearchText<'a> {
    pub fn bytes(self) -> &'a [u8] {
        match self {
            Self::Verbatim(bytes) => bytes,
            Self::Normalized(normalized) => &normalized.bytes,
        }
    }

    /// The part of the original text that `range` stands for.
    pub fn source(self, range: &Range<usize>) -> Range<usize> {
        match self {
            Self::Verbatim(_) => range.clone(),
            Self::Normalized(normalized) => normalized.source(range),
        }
    }

    /// Whether whitespace or a quote was removed from inside `range`.
    fn has_separator(self, range: &Range<usize>) -> bool {
        matches!(self, Self::Normalized(normalized) if normalized.has_separator(range))
    }

    /// Whether no whitespace or quote is between the byte at `at` and the text before it.
    fn touches_previous(self, at: usize) -> bool {
        match self {
            Self::Verbatim(bytes) => !is_separator(bytes[at - 1]),
            Self::Normalized(normalized) => normalized.touches_previous(at),
        }
    }

    /// Whether no letter or digit comes directly before `at`.
    pub fn starts_word(self, at: usize) -> bool {
        at == 0 || !self.bytes()[at - 1].is_ascii_alphanumeric() || !self.touches_previous(at)
    }

    /// Whether no letter or digit directly follows the text that ends at `end`.
    fn ends_word(self, end: usize) -> bool {
        !self.bytes().get(end).is_some_and(u8::is_ascii_alphanumeric) || !self.touches_previous(end)
    }
}
