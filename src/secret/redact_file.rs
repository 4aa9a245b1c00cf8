//! Masks the secrets in a config file. The result has the same lines and is still valid in its
//! format, so it can be edited and written back.

use std::cell::LazyCell;
use std::collections::BTreeSet;
use std::ops::Range;

use super::flat_files::{commented_secrets, secrets_across_comments, without_line_marks};
use super::parallel::map_entry_chunks;
use super::ranges::{merge_ranges, shift_ranges};
use super::redact::Redactor;
use super::redacted::Redacted;
use super::unparsed_config::{Line, ParentKey, ParsedContext, secrets_in_unparsed_config};
use crate::format::{Document, EncryptionTool, Entry, Label, Syntax, line_ranges, line_start};
use crate::value::MASK;

/// One mask, within one line.
#[derive(Clone, Debug)]
pub struct Mask {
    /// The range of the file's text that the mask replaces.
    pub original_range: Range<usize>,
    /// The text that is shown. It includes quotes if the format needs them around the mask.
    pub replacement: &'static str,
}

/// Says whether a range of the file will be shown. Other ranges need not be searched.
type RangeFilter<'a> = &'a (dyn Fn(&Range<usize>) -> bool + Sync);

/// The secrets that were found in some entries of a file.
#[derive(Default)]
struct EntrySecrets {
    ranges: Vec<Range<usize>>,
    /// The starts of the ranges that cover an unquoted value, whose mask needs quotes.
    needs_quotes: Vec<usize>,
}

impl Redactor {
    /// The whole redacted file, and its masks in order.
    pub fn file(&self, document: &Document) -> (Redacted, Vec<Mask>) {
        let text = document.text.expose();
        let masks = self.find_masks(document, &|_| true);
        (apply_masks(text, 0..text.len(), &masks), masks)
    }

    /// The redacted lines with the `wanted` indexes, which must be ascending, without line endings.
    pub fn lines(&self, document: &Document, wanted: &[usize]) -> Vec<Redacted> {
        let text = document.text.expose();
        let all: Vec<_> = line_ranges(text).collect();
        let lines: Vec<_> = wanted.iter().filter_map(|index| all.get(*index).cloned()).collect();
        let masks = self.find_masks(document, &|span| {
            let first = lines.partition_point(|line| line.end <= span.start);
            lines.get(first).is_some_and(|line| line.start < span.end)
        });
        let trimmed = |line: Range<usize>| {
            line.start..line.start + text[line].trim_end_matches(['\r', '\n']).len()
        };
        lines.into_iter().map(|line| apply_masks(text, trimmed(line), &masks)).collect()
    }

    /// The masks for the parts of `document` that `is_wanted` selects, in order.
    fn find_masks(&self, document: &Document, is_wanted: RangeFilter) -> Vec<Mask> {
        if self.reveal {
            return Vec::new();
        }
        let text = document.text.expose();
        // An unparsed line may be the rest of a secret that lost its quotes.
        let mut ranges: Vec<_> =
            document.unparsed_lines.iter().map(|(_, span)| span.clone()).collect();
        // The starts of the ranges whose mask needs quotes to be valid in the format.
        let mut needs_quotes = BTreeSet::new();
        let search = |entries: &[Entry]| self.secrets_in_entries(document, entries, is_wanted);
        let mut chunks = map_entry_chunks(&document.entries, search);
        chunks.push(search(&document.shadowed));
        for chunk in chunks {
            ranges.extend(chunk.ranges);
            needs_quotes.extend(chunk.needs_quotes);
        }
        // A key that is itself a secret is masked wherever its text occurs in the file.
        for name in self.secret_keys(document) {
            for (at, _) in text.match_indices(name) {
                let is_whole_key = (at == 0
                    || text[..at].ends_with([' ', '\n', '\r', '.', '[', '{']))
                    && text[at + name.len()..].starts_with([' ', ':', '=', '.', ']']);
                if is_whole_key
                    && document.format().has_key_paths()
                    && !ranges.iter().any(|part| part.contains(&at))
                {
                    needs_quotes.insert(at);
                }
                ranges.push(at..at + name.len());
            }
        }
        ranges.extend(self.ranges_in_comments(document, is_wanted));
        merge_ranges(ranges)
            .into_iter()
            .flat_map(|part| masks_per_line(text, needs_quotes.contains(&part.start), part))
            .map(|mask| Mask {
                original_range: without_line_marks(document, mask.original_range),
                ..mask
            })
            .filter(|mask| !mask.original_range.is_empty())
            .collect()
    }

    /// The secrets in the values of `entries` and in the comments next to those values.
    fn secrets_in_entries(
        &self,
        document: &Document,
        entries: &[Entry],
        is_wanted: RangeFilter,
    ) -> EntrySecrets {
        let text = document.text.expose();
        let mut found = EntrySecrets::default();
        for entry in entries {
            let comment = trailing_comment(document, entry);
            let end = comment.as_ref().map_or(entry.span.end, |comment| comment.end);
            if !is_wanted(&(entry.span.start..end)) {
                continue;
            }
            found.ranges.extend(secrets_across_comments(&self.classifier, document, entry));
            let value_ranges = self.ranges_in_value_source(document, entry);
            if document.format().has_typed_values() && value_ranges.contains(&entry.value) {
                found.needs_quotes.push(entry.value.start);
            }
            // A comment after a secret often holds the previous secret, or the rest of a secret
            // that contains ` #`.
            let has_secret_name = || {
                (entry.kind.is_none() || !entry.is_trivial_value() || entry.value.is_empty())
                    && self.classifier.is_secret_name(&entry.key)
            };
            if let Some(comment) = comment
                && (!value_ranges.is_empty() || has_secret_name())
            {
                found.ranges.push(comment);
            }
            if value_ranges.is_empty() {
                continue;
            }
            // Also mask the comments between the key and its secret value.
            let first =
                document.comments.partition_point(|comment| comment.start < entry.span.start);
            let comments = document.comments[first..].iter();
            for comment in comments.take_while(|comment| comment.start < entry.value.start) {
                found.ranges.extend(comment_lines(text, comment.clone()).map(|line| line.range));
            }
            found.ranges.extend(value_ranges);
        }
        found
    }

    /// The parts of the file's keys that are themselves secrets.
    fn secret_keys<'a>(&self, document: &'a Document) -> BTreeSet<&'a str> {
        let is_path = document.format().is_standalone_config();
        let entries = document.entries.iter().chain(&document.shadowed);
        entries
            .flat_map(|entry| {
                self.ranges_in_key(&entry.key, is_path).into_iter().map(|part| &entry.key[part])
            })
            .collect()
    }

    /// The ranges of the file's text to mask for the value of `entry`.
    fn ranges_in_value_source(&self, document: &Document, entry: &Entry) -> Vec<Range<usize>> {
        let text = document.text.expose();
        let unexpanded = document.unexpanded_value(entry);
        let ranges = self.ranges_to_show_masked(entry, &unexpanded);
        let unexpanded = unexpanded.expose();
        let inside_quotes = document.quoted_range(entry);
        let source_range = inside_quotes.clone().unwrap_or(entry.value.clone());
        let source = &text[source_range.clone()];
        let keeps_quotes =
            document.format().is_standalone_config() || source.contains(['\n', '\r']);
        let whole_value =
            || vec![if keeps_quotes { source_range.clone() } else { entry.value.clone() }];
        // If the secret cannot be located exactly in the source, the whole value is masked.
        match ranges.first() {
            None => Vec::new(),
            Some(first) if first.len() == unexpanded.len() => whole_value(),
            // In YAML, `*` at the start would make an alias.
            Some(first)
                if first.start == 0
                    && inside_quotes.is_none()
                    && document.format().has_typed_values() =>
            {
                whole_value()
            }
            _ if source == unexpanded => shift_ranges(ranges, source_range.start).collect(),
            _ if ranges.len() > 64 => whole_value(),
            _ => match locate_in_source(source, unexpanded, ranges) {
                Some(found) => shift_ranges(found, source_range.start).collect(),
                None => whole_value(),
            },
        }
    }

    /// The secrets in comments. Consecutive comments are searched together, because a commented-out
    /// value can span several of them.
    fn ranges_in_comments(&self, document: &Document, is_wanted: RangeFilter) -> Vec<Range<usize>> {
        let text = document.text.expose();
        let sorted_entries = LazyCell::new(|| {
            let mut entries: Vec<_> =
                document.entries.iter().filter(|entry| !entry.via_alias).collect();
            entries.sort_by_key(|entry| entry.span.start);
            entries
        });
        let are_adjacent =
            |a: &Range<usize>, b: &Range<usize>| text[a.end..b.start].trim().is_empty();
        let mut found = Vec::new();
        for block in document.comments.chunk_by(are_adjacent) {
            let span = block[0].start..block[block.len() - 1].end;
            if !is_wanted(&span) {
                continue;
            }
            let lines: Vec<_> =
                block.iter().flat_map(|comment| comment_lines(text, comment.clone())).collect();
            let mut ranges: Vec<_> =
                shift_ranges(self.ranges_in_free_text(&text[span.clone()]), span.start).collect();
            if document.format().has_key_paths() {
                let context = parsed_context(document, &sorted_entries, &span);
                ranges.extend(secrets_in_unparsed_config(
                    &self.classifier,
                    text,
                    lines.iter().cloned(),
                    context,
                ));
            } else if document.format().is_standalone_config() {
                ranges.extend(commented_secrets(&self.classifier, document, &lines));
            }
            // sops encrypts comments too.
            let whole_lines = lines.iter().map(|line| line.range.clone());
            ranges
                .extend(whole_lines.filter(|it| EncryptionTool::is_ciphertext(&text[it.clone()])));
            // Mask only the text of each line, and keep the comment markers.
            for part in merge_ranges(ranges) {
                let overlapping_lines =
                    lines[lines.partition_point(|line| line.range.end <= part.start)..].iter();
                let overlapping_lines =
                    overlapping_lines.take_while(|line| line.range.start < part.end);
                found.extend(overlapping_lines.map(|Line { range, .. }| {
                    range.start.max(part.start)..range.end.min(part.end)
                }));
            }
        }
        found
    }
}

/// Finds the `ranges` of the unescaped `value` in `source`, the value's text in the file. `None` if
/// an escape sequence hides any occurrence of their text.
fn locate_in_source(
    source: &str,
    value: &str,
    ranges: Vec<Range<usize>>,
) -> Option<Vec<Range<usize>>> {
    let mut found = Vec::new();
    let pieces = ranges.into_iter().flat_map(|part| value[part].lines()).map(str::trim);
    for piece in pieces.filter(|piece| !piece.is_empty()) {
        let count_before = found.len();
        found.extend(source.match_indices(piece).map(|(at, _)| at..at + piece.len()));
        if found.len() - count_before != value.matches(piece).count() {
            return None;
        }
    }
    Some(found)
}

/// The keys that a `block` of comments would belong to if it were not commented out.
fn parsed_context<'a>(
    document: &Document,
    sorted_entries: &[&'a Entry],
    block: &Range<usize>,
) -> ParsedContext<'a> {
    let at = sorted_entries.partition_point(|entry| entry.span.start < block.start);
    let parent = |entry: &'a Entry| &entry.key[..entry.key.rfind(['.', '[']).unwrap_or(0)];
    let is_toml = document.format().syntax == Some(Syntax::Toml);
    let mut context = ParsedContext::default();
    if let Some(previous) = at.checked_sub(1).map(|at| sorted_entries[at]) {
        let key = if previous.is_trivial_value() { &previous.key } else { parent(previous) };
        context.parents.push(ParentKey { min_indentation: usize::from(!is_toml), key });
        context.last_name_field = match &previous.label {
            Some(Label::Name(name)) => Some(name.expose()),
            _ if previous.key.to_lowercase().ends_with("name") => {
                previous.template.as_literal().map(|name| name.expose())
            }
            _ => None,
        };
    }
    let is_in_kubernetes_secret = |entry: &&Entry| match &entry.label {
        Some(Label::Name(name)) => name.expose() == "Secret",
        _ => false,
    };
    if sorted_entries[at.saturating_sub(1)..].iter().take(2).any(is_in_kubernetes_secret) {
        context.parents.push(ParentKey { min_indentation: 1, key: "secret" });
    }
    if let Some(next) = sorted_entries.get(at) {
        let gap = &document.text.expose()[block.end..next.span.start.max(block.end)];
        if gap.trim().is_empty() {
            context.parents.push(ParentKey { min_indentation: 0, key: parent(next) });
        }
    }
    context
}

/// The text of the comment after a value, or after the `|` or `>` that starts a YAML block.
fn trailing_comment(document: &Document, entry: &Entry) -> Option<Range<usize>> {
    let text = document.text.expose();
    let comments = &document.comments;
    if text[entry.value.end..].starts_with(['\n', '\r'])
        && !text[entry.value.start..].starts_with(['|', '>'])
    {
        return None;
    }
    let comment =
        comments.get(comments.partition_point(|comment| comment.start < entry.value.start))?;
    let gap = text.get(entry.value.end..comment.start).unwrap_or_default();
    let is_near = gap.chars().all(|c| matches!(c, ',' | ' ' | '\t' | '\u{a0}'));
    if !is_near {
        return None;
    }
    comment_lines(text, comment.clone()).next().map(|line| line.range)
}

/// Each line of a comment without its markers, indented as if it were not commented out.
fn comment_lines(text: &str, comment: Range<usize>) -> impl Iterator<Item = Line> {
    let source = &text[comment.clone()];
    let marker_length = if source.starts_with('/') { 2 } else { 1 };
    let end = comment.end - if source.starts_with("/*") { 2 } else { 0 };
    let start = (comment.start + marker_length).min(end);
    let search_start = text.floor_char_boundary(comment.start.saturating_sub(256));
    let column = comment.start
        - search_start
        - line_start(&text[search_start..], comment.start - search_start);
    line_ranges(&text[start..end]).map(move |line| {
        let body = &text[start + line.start..start + line.end];
        let spaces = body.len() - body.trim_start().len();
        let from = start + line.start + spaces;
        let indentation = if line.start == 0 { column + spaces.saturating_sub(1) } else { spaces };
        Line { indentation, range: from..from + body.trim().len() }
    })
}

/// A mask for each line of `part`. Indentation is kept, because it has meaning in YAML.
fn masks_per_line(text: &str, needs_quotes: bool, part: Range<usize>) -> Vec<Mask> {
    let piece = |line: Range<usize>| {
        let body =
            text[part.start + line.start..part.start + line.end].trim_end_matches(['\r', '\n']);
        let starts_inside_line = line.start == 0 && line_start(text, part.start) < part.start;
        let indentation = if starts_inside_line {
            0
        } else {
            body.len() - body.trim_start_matches([' ', '\t']).len()
        };
        part.start + line.start + indentation..part.start + line.start + body.len()
    };
    let pieces: Vec<_> =
        line_ranges(&text[part.clone()]).map(piece).filter(|piece| !piece.is_empty()).collect();
    let last = pieces.len().saturating_sub(1);
    let mask = |(index, range)| {
        let opens_quote = needs_quotes && index == 0;
        let closes_quote = needs_quotes && index == last;
        let mask_text = match (opens_quote, closes_quote) {
            (false, false) => MASK,
            (false, true) => "***redacted***\"",
            (true, false) => "\"***redacted***",
            (true, true) => "\"***redacted***\"",
        };
        Mask { original_range: range, replacement: mask_text }
    };
    pieces.into_iter().enumerate().map(mask).collect()
}

fn apply_masks(text: &str, span: Range<usize>, masks: &[Mask]) -> Redacted {
    let masks = &masks[masks.partition_point(|mask| mask.original_range.end <= span.start)..];
    let mut redacted = String::new();
    let mut at = span.start;
    for mask in masks.iter().take_while(|mask| mask.original_range.start < span.end) {
        redacted.extend([&text[at..mask.original_range.start], mask.replacement]);
        at = mask.original_range.end;
    }
    Redacted(redacted + &text[at..span.end])
}
