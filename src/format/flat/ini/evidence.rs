//! Finds out from the text of an INI file which program reads it.

use super::dialect::{Dialect, Interpolation, Style, is_read_raw, percent_reference};
use super::line::{long_quoted_value, quoted_length};
use crate::format::flat::collector::Collector;

/// The style of a file whose name identifies no reader. `found` is its reading in the unknown
/// dialect.
pub fn style_of(found: &Collector) -> Style {
    let Collector { text, flat, .. } = found;
    let mut style = Style::default();
    let has_section = |wanted: &str| flat.sections().any(|section| section == wanted);
    style.ignores_sections = has_section("PHP");
    let mut is_php = style.ignores_sections || text.lines().take(1).any(|it| it.contains("<?php"));
    let mut is_python = has_section("DEFAULT");
    let (mut has_references, mut has_doubled_percent, mut has_single_percent) =
        (false, false, false);
    for (entry, assignment) in found.entries.iter().zip(&flat.assignments) {
        let raw = &text[entry.value.clone()];
        if long_quoted_value(raw).is_some() {
            continue;
        }
        let section = flat.section_of(assignment);
        let separator = &text[assignment.name_span.end..entry.value.start];
        let is_quoted = quoted_length(raw) == Some(raw.len());
        // In another dialect, a line without `=` could not be a key of its own.
        let has_plain_continuation = raw.split(['\n', '\r']).skip(1).map(str::trim).any(|line| {
            !line.is_empty() && !line.contains('=') && !line.starts_with(['#', ';', '['])
        });
        // Python reads a quoted value of several lines too, if they are indented.
        let has_unindented_line = raw
            .split(['\n', '\r'])
            .skip(1)
            .any(|line| line.starts_with(|first: char| !first.is_whitespace()));
        is_php |= assignment.name.ends_with("[]")
            || raw.starts_with("E_ALL")
            || is_quoted && has_plain_continuation && has_unindented_line;
        is_python |= section.is_some()
            && (separator.trim_start().starts_with(": ") || !is_quoted && has_plain_continuation);
        style.has_quoted_values |= is_quoted;
        let mut before_quote_or_comment = raw.split(['"', '\'', ';', '\n', '\r']);
        style.has_unquoted_equals |=
            before_quote_or_comment.next().is_some_and(|it| it.contains('='));
        let after = text[entry.value.end..entry.span.end].trim_start();
        style.has_semicolon_comments |= after.starts_with("; ");
        style.has_hash_comments |= after.starts_with("# ");
        let mut rest = if is_quoted || is_read_raw(section) { "" } else { raw };
        while let Some(at) = rest.find('%') {
            let length = if rest[at..].starts_with("%%") {
                has_doubled_percent = true;
                2
            } else if let Some((_, length)) = percent_reference(&rest[at..]) {
                has_references = true;
                length
            } else {
                has_single_percent = true;
                1
            };
            rest = &rest[at + length..];
        }
    }
    let interpolates = has_references || has_doubled_percent;
    style.interpolation = match (interpolates, has_single_percent) {
        (true, false) => Some(Interpolation::Basic),
        (false, true) => Some(Interpolation::Off),
        _ => None,
    };
    is_python |=
        has_references || has_doubled_percent && !has_single_percent && !style.has_quoted_values;
    style.dialect = match (is_php, is_python) {
        (true, false) => Dialect::Php,
        (false, true) => Dialect::Python,
        _ => Dialect::Unknown,
    };
    style
}
