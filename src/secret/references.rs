//! Judges text that has references to secret managers. A reference only says where a secret is, so
//! it is treated like `${NAME}`. The text around it, and a credential inside it, can be secret.

use std::ops::Range;

use super::ranges::shift_ranges;
use super::urls::url_passwords;
use crate::format::find_secret_references;

/// A text in which a placeholder of the same length stands for each reference.
pub(super) struct WithoutReferences {
    pub text: String,
    /// The places of the references, in order.
    spans: Vec<Range<usize>>,
}

impl WithoutReferences {
    /// `None` if `original` has no reference. In free text, such as a log, a space or a quote ends a
    /// reference, because a secret may follow on the same line.
    pub fn new(original: &str, is_free_text: bool) -> Option<Self> {
        let found = find_secret_references(original);
        if found.is_empty() {
            return None;
        }
        let is_end = |c: char| "\r\n".contains(c) || is_free_text && " \t\"',;".contains(c);
        let mut text = original.to_owned();
        let mut spans = Vec::new();
        for Range { start, end } in found.into_iter().map(|reference| reference.span) {
            let length = original[start..end].find(is_end).unwrap_or(end - start);
            let placeholder = format!("${{{}}}", "X".repeat(length - "${}".len()));
            text.replace_range(start..start + length, &placeholder);
            spans.push(start..start + length);
        }
        Some(Self { text, spans })
    }

    /// The parts of `ranges` that are not in a reference.
    pub fn outside_references(&self, ranges: Vec<Range<usize>>) -> Vec<Range<usize>> {
        let mut outside = Vec::new();
        for Range { mut start, end } in ranges {
            let first = self.spans.partition_point(|span| span.end <= start);
            for span in self.spans[first..].iter().take_while(|span| span.start < end) {
                outside.push(start..span.start);
                start = span.end;
            }
            outside.push(start..end);
        }
        outside.retain(|range| !range.is_empty());
        outside
    }

    /// The passwords in the references of `original`, and what `judge_query` finds after a `?`.
    pub fn credentials_in_references(
        &self,
        original: &str,
        judge_query: impl Fn(&str) -> Vec<Range<usize>>,
    ) -> Vec<Range<usize>> {
        let mut found = Vec::new();
        for span in &self.spans {
            let reference = original[span.clone()].trim_end_matches('+');
            found.extend(shift_ranges(url_passwords(reference), span.start));
            let without_pointer = reference.split('#').next().unwrap_or(reference);
            if let Some(at) = without_pointer.find('?') {
                found.extend(shift_ranges(judge_query(&without_pointer[at..]), span.start + at));
            }
        }
        found
    }
}
