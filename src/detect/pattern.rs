//! Regular expressions for searching source code. Each is compiled when it is first used.

use std::ops::Range;
use std::sync::OnceLock;

use regex::bytes::{Captures, Regex, RegexBuilder};

/// A regular expression that can be a `static`. It is ASCII-only, and `^` and `$` match at each
/// line.
pub struct Pattern {
    source: &'static str,
    compiled: OnceLock<Regex>,
}

/// One match of a `Pattern`, with access to the text around it.
pub struct Match<'a> {
    text: &'a str,
    captures: Captures<'a>,
}

impl Pattern {
    pub const fn new(source: &'static str) -> Self {
        Self { source, compiled: OnceLock::new() }
    }

    fn regex(&self) -> &Regex {
        let build =
            || RegexBuilder::new(self.source).unicode(false).multi_line(true).crlf(true).build();
        self.compiled.get_or_init(|| build().expect("the pattern is a constant"))
    }

    pub fn is_match(&self, text: &str) -> bool {
        self.regex().is_match(text.as_bytes())
    }

    pub fn all<'a>(&'a self, text: &'a str) -> impl Iterator<Item = Match<'a>> {
        self.regex().captures_iter(text.as_bytes()).map(move |captures| Match { text, captures })
    }

    /// The parts of `text` between the matches.
    pub fn split<'a>(&'a self, text: &'a str) -> impl Iterator<Item = &'a str> {
        self.regex().split(text.as_bytes()).filter_map(|part| str::from_utf8(part).ok())
    }

    pub fn first<'a>(&'a self, text: &'a str) -> Option<Match<'a>> {
        self.all(text).next()
    }

    /// The first capture of the first match.
    pub fn capture<'a>(&'a self, text: &'a str) -> Option<&'a str> {
        self.first(text).map(|found| found.first_capture())
    }
}

impl<'a> Match<'a> {
    pub fn range(&self) -> Range<usize> {
        self.captures.get_match().range()
    }

    pub fn group(&self, index: usize) -> Option<&'a str> {
        self.text.get(self.captures.get(index)?.range())
    }

    /// The text of the first capture group that matched, or "" if no group matched.
    pub fn first_capture(&self) -> &'a str {
        (1..self.captures.len()).find_map(|index| self.group(index)).unwrap_or("")
    }

    /// The number of the line on which the match starts, counted from 1.
    pub fn line(&self) -> usize {
        1 + memchr::memchr_iter(b'\n', &self.text.as_bytes()[..self.range().start]).count()
    }

    /// The text between the start of the line and the match. It is limited to about 200 bytes,
    /// because a line of minified code can be very long.
    pub fn before(&self) -> &'a str {
        let start = self.text.floor_char_boundary(self.range().start);
        let near = &self.text[self.text.floor_char_boundary(start.saturating_sub(200))..start];
        near.rsplit('\n').next().unwrap_or("")
    }

    /// Up to 300 bytes of the text after the match, which is a few lines.
    pub fn after(&self) -> &'a str {
        let rest = &self.text[self.text.ceil_char_boundary(self.range().end)..];
        &rest[..rest.floor_char_boundary(300)]
    }

    /// Guesses whether the match is in a comment. `#[` starts an attribute, not a comment.
    pub fn is_commented(&self) -> bool {
        let before = self.before().trim_start();
        !before.starts_with("#[")
            && (["//", "#", "* ", "/*"].iter().any(|mark| before.starts_with(mark))
                || [" // ", " # "].iter().any(|mark| before.contains(mark)))
    }
}
