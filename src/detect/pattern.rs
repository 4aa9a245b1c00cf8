//! Regular expressions over source text, compiled at first use.

use std::ops::Range;
use std::sync::OnceLock;

use regex::bytes::{Captures, Regex, RegexBuilder};

pub struct Pattern {
    source: &'static str,
    compiled: OnceLock<Regex>,
}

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

    pub fn is_in(&self, text: &str) -> bool {
        self.regex().is_match(text.as_bytes())
    }

    pub fn all<'a>(&'a self, text: &'a str) -> impl Iterator<Item = Match<'a>> {
        self.regex().captures_iter(text.as_bytes()).map(move |captures| Match { text, captures })
    }

    pub fn first<'a>(&'a self, text: &'a str) -> Option<Match<'a>> {
        self.all(text).next()
    }

    /// The text of the first group that takes part in the first match.
    pub fn capture<'a>(&'a self, text: &'a str) -> Option<&'a str> {
        self.first(text).map(|found| found.taken())
    }
}

impl<'a> Match<'a> {
    pub fn range(&self) -> Range<usize> {
        self.captures.get_match().range()
    }

    pub fn group(&self, index: usize) -> Option<&'a str> {
        self.text.get(self.captures.get(index)?.range())
    }

    /// The first group that took part.
    pub fn taken(&self) -> &'a str {
        (1..self.captures.len()).find_map(|index| self.group(index)).unwrap_or("")
    }

    pub fn line(&self) -> usize {
        1 + memchr::memchr_iter(b'\n', &self.text.as_bytes()[..self.range().start]).count()
    }

    /// Its line up to it. A line of minified code has no end worth seeking.
    pub fn before(&self) -> &'a str {
        let start = self.text.floor_char_boundary(self.range().start);
        let near = &self.text[self.text.floor_char_boundary(start.saturating_sub(200))..start];
        near.rsplit('\n').next().unwrap_or("")
    }

    /// A few lines' worth of what follows it.
    pub fn after(&self) -> &'a str {
        let rest = &self.text[self.text.ceil_char_boundary(self.range().end)..];
        &rest[..rest.floor_char_boundary(300)]
    }

    pub fn is_commented(&self) -> bool {
        let before = self.before().trim_start();
        !before.starts_with("#[")
            && (["//", "#", "* ", "/*"].iter().any(|mark| before.starts_with(mark))
                || [" // ", " # "].iter().any(|mark| before.contains(mark)))
    }
}
