//! Finds the secrets of `.properties` and INI files that are not in a value as git env reads it:
//! those in lines that are commented out, and those that another program would read.

use std::ops::Range;

use super::classify::Classifier;
use super::ranges::shift_ranges;
use super::unparsed_config::Line;
use crate::format::{Document, Entry, Syntax, is_continued};

/// The secrets in the text of an INI value together with its comments. A `;` in the password of a
/// URL starts a comment in PHP, but Python reads the whole URL.
pub fn secrets_across_comments(
    classifier: &Classifier,
    document: &Document,
    entry: &Entry,
) -> Vec<Range<usize>> {
    if document.format().syntax != Some(Syntax::Ini) {
        return Vec::new();
    }
    let written = document.text.expose()[entry.value.start..entry.span.end].trim_end();
    if !written.contains([';', '#']) || classifier.is_declared_non_secret(&entry.key) {
        return Vec::new();
    }
    let ranges =
        classifier.secret_ranges_in_value(&entry.key, written, written.contains(['\n', '\r']));
    shift_ranges(ranges, entry.value.start).collect()
}

/// The values in the comment `lines` that would be secrets if the lines were not commented out.
pub fn commented_secrets(
    classifier: &Classifier,
    document: &Document,
    lines: &[Line],
) -> Vec<Range<usize>> {
    let text = document.text.expose();
    let is_properties = document.format().syntax == Some(Syntax::Properties);
    let mut section = lines.first().and_then(|line| document.section_at(line.range.start));
    let mut found = Vec::new();
    // The indentation of the last secret's key, while its value can go on in the next line.
    let mut open_secret = None;
    for Line { indentation, range } in lines {
        let line = text[range.clone()].trim_start_matches(['#', ';', '!', ' ', '\t']);
        let value = if open_secret.is_some_and(|open| is_properties || *indentation > open) {
            &text[range.clone()]
        } else if let Some((header, _)) = line.strip_prefix('[').and_then(|it| it.split_once(']')) {
            (section, open_secret) = (Some(header), None);
            continue;
        } else {
            let is_secret = |(name, value): &(&str, &str)| {
                let key = section.map_or((*name).to_owned(), |section| format!("{section}.{name}"));
                let value = value.trim_matches(['"', '\'']);
                if value.is_empty() {
                    classifier.is_secret_name(&key)
                } else {
                    classifier.is_whole_value_secret(&key, value) && !is_reference(value)
                }
            };
            let secret = split_assignment(line, is_properties).filter(is_secret);
            open_secret = secret.map(|_| *indentation);
            secret.map_or("", |(_, value)| value)
        };
        if !value.is_empty() {
            found.push(range.end - value.len()..range.end);
        }
        open_secret = open_secret.filter(|_| !is_properties || is_continued(line));
    }
    found
}

fn is_reference(value: &str) -> bool {
    value.starts_with("${") && value.ends_with('}') && !value.contains(':')
}

/// The name and the value of a line that is more likely an assignment than a sentence.
fn split_assignment(line: &str, is_properties: bool) -> Option<(&str, &str)> {
    let (name, rest) = line.split_at(line.find(['=', ':', ' ', '\t'])?);
    let rest = rest.trim_start();
    if let Some(value) = rest.strip_prefix(['=', ':']) {
        let is_sentence =
            rest.starts_with(':') && value.trim().contains(' ') && !name.contains(['.', '_']);
        return (!is_sentence && !value.starts_with("//")).then_some((name, value.trim_start()));
    }
    if !is_properties {
        // An INI name can have spaces.
        let (name, value) = line.split_once('=')?;
        return (name.split_whitespace().count() <= 3)
            .then_some((name.trim_end(), value.trim_start()));
    }
    // A space separates too, but `Password settings` is a heading.
    let is_heading = name.starts_with(char::is_uppercase) && rest.chars().all(char::is_alphabetic);
    let is_dotted = name.trim_end_matches('.').contains('.');
    (is_dotted || !rest.contains(' ') && !is_heading).then_some((name, rest))
}

/// `range`, which lies in one line, without the marks that give the line its role: the backslash
/// of a continuation, and the start of a comment inside an INI value.
pub fn without_line_marks(document: &Document, mut range: Range<usize>) -> Range<usize> {
    let text = document.text.expose();
    match document.format().syntax {
        Some(Syntax::Properties) => {
            let ends_line = range.end == text.len() || text[range.end..].starts_with(['\n', '\r']);
            range.end -= usize::from(ends_line && is_continued(&text[..range.end]));
        }
        Some(Syntax::Ini) => {
            let starts_line =
                text[..range.start].trim_end_matches([' ', '\t']).ends_with(['\n', '\r']);
            range.start += usize::from(starts_line && text[range.clone()].starts_with([';', '#']));
        }
        _ => {}
    }
    range
}
