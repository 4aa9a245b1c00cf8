//! Judges text that has references to secret managers. A reference only says where a secret is, so
//! it is treated like `${NAME}`. The text around it, and a credential inside it, can be secret.

use std::ops::Range;

use super::ranges::{runs, shift_ranges};
use super::urls::url_passwords;
use super::value_shapes::looks_like_password;
use crate::format::find_secret_references;

/// A text in which a placeholder of the same length stands for each reference.
pub(super) struct WithoutReferences {
    pub text: String,
    /// The places of the references, in order.
    spans: Vec<Range<usize>>,
}

impl WithoutReferences {
    /// `None` if `original` has no reference.
    pub fn new(original: &str) -> Option<Self> {
        let found = find_secret_references(original).into_iter();
        Self::at(original, found.map(|it| it.span.start..it.certain_end).collect())
    }

    /// Like `new`, for references that are known to be at `spans`, which are sorted and disjoint.
    pub fn at(original: &str, spans: Vec<Range<usize>>) -> Option<Self> {
        if spans.is_empty() {
            return None;
        }
        let mut text = original.to_owned();
        for span in &spans {
            let placeholder = format!("${{{}}}", "X".repeat(span.len() - "${}".len()));
            text.replace_range(span.clone(), &placeholder);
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
        found.extend(passwords_after_field(original));
        found
    }
}

/// The words at the end of an `op://` value that are more likely a password than a field's name.
fn passwords_after_field(value: &str) -> Vec<Range<usize>> {
    let Some(reference) = find_secret_references(value).pop() else { return Vec::new() };
    let rest = &value[reference.certain_end..reference.span.end];
    let words = runs(rest, |byte| byte.is_ascii_alphanumeric() || byte == b'/');
    let passwords = words.filter(|word| looks_like_password(&rest[word.clone()]));
    shift_ranges(passwords.collect(), reference.certain_end).collect()
}
