//! Finds the project's present and past secrets in text, both as it is and normalised. This is the
//! one matcher behind the redactor, `run --redact`, service logs and the scanner.

use std::ops::Range;

use super::base64_text::{Base64Text, decodes_to_text, long_runs, wrapped_blocks};
use super::keywords::Sieve;
use super::known::{Secrets, Strength, strength};
use super::normalize::{Normalized, is_base64, is_separator, is_special};
use super::past::{PastSecrets, UNMISTAKABLE};
use super::record::{Flags, Record};

/// How many layers of base64 are decoded. A Kubernetes Secret with registry logins has two.
const BASE64_DEPTH: usize = 3;

/// One place that holds a secret.
pub struct Match<'a> {
    /// The text that was recognised.
    pub range: Range<usize>,
    /// `range`, and in base64 also the characters that the secret shares with its neighbours.
    pub mask: Range<usize>,
    /// The variable that the secret belongs to.
    pub name: &'a str,
    pub is_inherited: bool,
    /// Whether the text is unusual enough to be the secret wherever it stands.
    pub is_distinct: bool,
    /// Whether no letter or digit adjoins it.
    pub stands_alone: bool,
}

impl Match<'_> {
    /// This match, with its positions translated to another text.
    pub(super) fn moved(self, translate: impl Fn(&Range<usize>) -> Range<usize>) -> Self {
        Self { range: translate(&self.range), mask: translate(&self.mask), ..self }
    }
}

/// The index, ready for searching.
pub struct Finder {
    pub(super) index: PastSecrets,
    pub(super) sieve: Sieve,
}

impl Finder {
    pub fn new(past: &PastSecrets, present: &Secrets) -> Self {
        let (mut index, mut sieve) = (past.clone(), Sieve::new());
        index.add(present);
        index.records().iter().for_each(|record| sieve.mark(record.bucket));
        Self { index, sieve }
    }

    pub fn count(&self) -> usize {
        self.index.records().len()
    }

    /// The matches may overlap, and are in no order.
    pub fn find(&self, text: &[u8]) -> Vec<Match<'_>> {
        self.find_at_depth(text, 0)
    }

    /// `depth` counts the layers of base64 that were decoded to get `text`.
    fn find_at_depth(&self, text: &[u8], depth: usize) -> Vec<Match<'_>> {
        let mut found = Vec::new();
        if self.count() == 0 {
            return found;
        }
        self.search(View::Verbatim(text), &mut found);
        if text.iter().any(|byte| is_special(*byte)) {
            self.search(View::Normalized(&Normalized::new(text)), &mut found);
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
        self.search(View::Verbatim(&block.bytes), &mut joined);
        found.extend(joined.into_iter().map(|it| it.moved(|range| block.source(range))));
    }

    /// Adds the secrets that were escaped or encoded before `base64` was made of them.
    fn search_decoded<'a>(&'a self, base64: &Base64Text, depth: usize, found: &mut Vec<Match<'a>>) {
        if depth < BASE64_DEPTH
            && let Some(decoded) = base64.decoded()
        {
            let inside = self.find_at_depth(&decoded, depth + 1).into_iter();
            found.extend(inside.map(|it| it.moved(|range| base64.source_of_decoded(range))));
        }
    }

    pub(super) fn search<'a>(&'a self, view: View, found: &mut Vec<Match<'a>>) {
        self.sieve.sift(view.bytes(), |start, bucket| self.search_at(view, start, bucket, found));
    }

    /// Adds the secrets that begin at `start`, whose bucket is given.
    pub(super) fn search_at<'a>(
        &'a self,
        view: View,
        start: usize,
        bucket: u16,
        found: &mut Vec<Match<'a>>,
    ) {
        let bytes = view.bytes();
        for length in self.index.lengths_in(bucket).take_while(|it| start + it <= bytes.len()) {
            let place = start..start + length;
            for record in self.index.lookup(&bytes[place.clone()]) {
                found.extend(self.confirm(view, place.clone(), record));
            }
        }
    }

    /// The match for a place that has the hash of `record`, if it also fits the record's flags.
    fn confirm(&self, view: View, place: Range<usize>, record: &Record) -> Option<Match<'_>> {
        let (bytes, flags) = (view.bytes(), record.flags);
        // The secret `devpassword` is not in "dev password", and `dev password` is not in "devpassword".
        // A long secret counts wherever a program has broken it into lines.
        let allows_separators = flags.has(Flags::SEPARATORS) || place.len() >= UNMISTAKABLE;
        if view.has_separator(&place) && !allows_separators
            || flags.has(Flags::ESCAPED) && view.source(&place).len() == place.len()
        {
            return None;
        }
        let has_context = flags.has(Flags::CONTEXT);
        let secret = if has_context { without_context(bytes, place)? } else { place };
        let mut mask = secret.clone();
        let joins = |left: usize| !view.has_separator(&(left..left + 2));
        if flags.has(Flags::CUT_START) {
            let before = (0..mask.start).rev().take(4);
            mask.start -= before.take_while(|at| is_base64(bytes[*at]) && joins(*at)).count();
        }
        if flags.has(Flags::CUT_END) {
            let is_encoded = |at: usize| is_base64(bytes[at]) || bytes[at] == b'=';
            let after = (mask.end..bytes.len()).take(4);
            mask.end += after.take_while(|at| is_encoded(*at) && joins(at - 1)).count();
        }
        Some(Match {
            range: view.source(&secret),
            mask: view.source(&mask),
            name: self.index.name_of(record),
            is_inherited: flags.has(Flags::INHERITED),
            is_distinct: !has_context && strength(&bytes[secret.clone()]) == Strength::Distinct,
            stands_alone: view.starts_word(secret.start) && view.ends_word(secret.end),
        })
    }
}

/// The secret in `NAME=secret`, `NAME:secret` or `:secret@`.
fn without_context(bytes: &[u8], place: Range<usize>) -> Option<Range<usize>> {
    let sign = bytes[place.clone()].iter().position(|byte| b"=:".contains(byte))?;
    let secret = place.start + sign + 1..place.end - usize::from(sign == 0);
    (!secret.is_empty()).then_some(secret)
}

/// One of the two ways in which a text is searched.
#[derive(Clone, Copy)]
pub(super) enum View<'a> {
    Verbatim(&'a [u8]),
    Normalized(&'a Normalized),
}

impl<'a> View<'a> {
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

    /// Whether no letter or digit comes directly at `end`.
    fn ends_word(self, end: usize) -> bool {
        !self.bytes().get(end).is_some_and(u8::is_ascii_alphanumeric) || !self.touches_previous(end)
    }
}
