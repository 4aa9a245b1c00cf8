//! Tests findings against the `[[scan.allow]]` settings.

use regex::bytes::Regex;

use super::detect::{Evidence, Occurrence};
use crate::config::{AllowList, compile_allow_pattern};
use crate::error::Result;

/// An `AllowList` whose patterns are compiled.
pub struct CompiledAllowList<'a> {
    list: &'a AllowList,
    paths: Vec<Regex>,
    values: Vec<Regex>,
    assignments: Vec<Regex>,
    lines: Vec<Regex>,
}

impl<'a> CompiledAllowList<'a> {
    pub fn new(list: &'a AllowList) -> Result<Self> {
        let compile = |patterns: &[String]| -> Result<Vec<_>> {
            patterns.iter().map(|pattern| compile_allow_pattern(pattern)).collect()
        };
        Ok(Self {
            list,
            paths: compile(&list.paths)?,
            values: compile(&list.values)?,
            assignments: compile(&list.assignments)?,
            lines: compile(&list.lines)?,
        })
    }

    /// `path` is `None` for a message. A condition on something that is not known does not hold.
    pub fn allows(&self, path: Option<&str>, commit: Option<&str>, found: &Occurrence) -> bool {
        let matches = |patterns: &[Regex], text: Option<&[u8]>| {
            holds(patterns, |pattern| text.is_some_and(|text| pattern.is_match(text)))
        };
        let secret = found.secret.expose();
        holds(&self.list.rules, |rule| *rule == found.rule)
            && holds(&self.list.prefixes, |prefix| secret.starts_with(prefix.as_bytes()))
            && holds(&self.list.commits, |id| commit.is_some_and(|c| c.eq_ignore_ascii_case(id)))
            && matches(&self.paths, path.map(str::as_bytes))
            && matches(&self.values, Some(secret))
            && matches(&self.assignments, Some(assignment(found).unwrap_or(secret)))
            && matches(&self.lines, found.position.line_text())
    }
}

/// Whether a condition is not set, or one of its `items` passes the `test`.
fn holds<T>(items: &[T], test: impl Fn(&T) -> bool) -> bool {
    items.is_empty() || items.iter().any(test)
}

/// The text from the name to the closing quote, for a secret that was found by its name.
fn assignment(found: &Occurrence) -> Option<&[u8]> {
    let name = found.name.as_ref().filter(|_| found.evidence == Evidence::Context)?;
    let (line, offset) = found.position.line.as_ref()?;
    let line = line.expose();
    let start = memchr::memmem::rfind(line.get(..*offset)?, name.as_bytes())?;
    let end = offset + found.secret.expose().len();
    line.get(start..end + usize::from(matches!(line.get(end), Some(b'"' | b'\'' | b'`'))))
}
