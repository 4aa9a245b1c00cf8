//! A file with its secrets masked. It keeps its lines and stays valid in its format, so that it can
//! be edited and written back.

use std::cell::LazyCell;
use std::collections::BTreeSet;
use std::ops::Range;

use super::known::in_halves;
use super::outline::{Surroundings, secrets_by_outline};
use super::redact::{merged, shifted};
use super::{Redactor, Shown};
use crate::format::{Document, Entry, Format, Label, Syntax, line_ranges, line_start};
use crate::value::MASK;

/// One mask, within one line.
#[derive(Clone, Debug)]
pub struct Mask {
    /// What it stands for in the file's text.
    pub real: Range<usize>,
    /// With a quote before or after it, where it stands for a value that has none.
    pub shown: &'static str,
}

/// By whether a quote opens, and closes.
const MASKS: [[&str; 2]; 2] =
    [[MASK, "***redacted***\""], ["\"***redacted***", "\"***redacted***\""]];

type Wanted<'a> = &'a (dyn Fn(&Range<usize>) -> bool + Sync);

impl Redactor {
    /// The whole file, and the masks in it, in order.
    pub fn file(&self, document: &Document) -> (Shown, Vec<Mask>) {
        let (text, masks) = (document.text.expose(), self.masks(document, &|_| true));
        (with_masks(text, 0..text.len(), &masks), masks)
    }

    /// Some lines of a file, given by index in ascending order, without their line ends.
    pub fn lines(&self, document: &Document, wanted: &[usize]) -> Vec<Shown> {
        let text = document.text.expose();
        let all: Vec<_> = line_ranges(text).collect();
        let lines: Vec<_> = wanted.iter().filter_map(|index| all.get(*index).cloned()).collect();
        let masks = self.masks(document, &|span| {
            let first = lines.partition_point(|line| line.end <= span.start);
            lines.get(first).is_some_and(|line| line.start < span.end)
        });
        let trimmed = |line: Range<usize>| {
            line.start..line.start + text[line].trim_end_matches(['\r', '\n']).len()
        };
        lines.into_iter().map(|line| with_masks(text, trimmed(line), &masks)).collect()
    }

    fn masks(&self, document: &Document, is_wanted: Wanted) -> Vec<Mask> {
        if self.reveal {
            return Vec::new();
        }
        let text = document.text.expose();
        // A stray line may be the rest of a secret that lost its quotes.
        let mut parts: Vec<_> = document.strays.iter().map(|(_, span)| span.clone()).collect();
        // The starts of those that stand for a bare value, where the format needs quotes.
        let mut bare = BTreeSet::new();
        let judge = |entries: &[Entry]| self.parts_of_entries(document, entries, is_wanted);
        for (more, starts) in
            in_halves(&document.entries, judge).into_iter().chain([judge(&document.shadowed)])
        {
            parts.extend(more);
            bare.extend(starts);
        }
        for name in self.secret_names(document) {
            for (at, _) in text.match_indices(name) {
                let is_whole = (at == 0 || text[..at].ends_with([' ', '\n', '\r', '.', '[', '{']))
                    && text[at + name.len()..].starts_with([' ', ':', '=', '.', ']']);
                let in_value = || parts.iter().any(|part| part.contains(&at));
                bare.extend((is_whole && !in_value()).then_some(at));
                parts.push(at..at + name.len());
            }
        }
        parts.extend(self.parts_of_comments(document, is_wanted));
        merged(parts)
            .into_iter()
            .flat_map(|part| by_line(text, bare.contains(&part.start), part))
            .collect()
    }

    /// Also gives the starts of those that need quotes.
    fn parts_of_entries(
        &self,
        document: &Document,
        entries: &[Entry],
        is_wanted: Wanted,
    ) -> (Vec<Range<usize>>, Vec<usize>) {
        let (text, mut parts, mut bare) = (document.text.expose(), Vec::new(), Vec::new());
        for entry in entries {
            let comment = trailing_comment(document, entry);
            if !is_wanted(&(entry.span.start..comment.as_ref().map_or(entry.span.end, |c| c.end))) {
                continue;
            }
            let masks = self.parts_of_spelling(document, entry);
            if document.is_nested() && masks.contains(&entry.value) {
                bare.push(entry.value.start);
            }
            // A comment after a secret is often the one before it, or its own tail after a ` #`.
            let is_named = || {
                entry.kind.is_none_or(|_| !entry.is_switch() || entry.value.is_empty())
                    && self.classifier.is_secret_name(&entry.key)
            };
            parts.extend(comment.filter(|_| !masks.is_empty() || is_named()));
            let comments = &document.comments
                [document.comments.partition_point(|c| c.start < entry.span.start)..];
            let before = comments
                .iter()
                .take_while(|comment| !masks.is_empty() && comment.start < entry.value.start);
            parts.extend(
                before
                    .flat_map(|comment| comment_lines(text, comment.clone()))
                    .map(|(_, line)| line),
            );
            parts.extend(masks);
        }
        (parts, bare)
    }

    /// The tokens that a nested file has for keys.
    fn secret_names<'a>(&self, document: &'a Document) -> BTreeSet<&'a str> {
        let entries =
            document.entries.iter().chain(&document.shadowed).filter(|_| document.is_nested());
        entries
            .flat_map(|entry| {
                self.classifier.parts_of_key(&entry.key).into_iter().map(|part| &entry.key[part])
            })
            .collect()
    }

    fn parts_of_spelling(&self, document: &Document, entry: &Entry) -> Vec<Range<usize>> {
        let (text, written) = (document.text.expose(), document.written(entry));
        let (written, parts) = (written.expose(), self.parts_of_entry(entry, &written));
        let inside = document.inside(entry);
        let place = inside.clone().unwrap_or(entry.value.clone());
        let spelled = &text[place.clone()];
        let keeps_quotes = document.is_nested() || spelled.contains(['\n', '\r']);
        let whole = || vec![if keeps_quotes { place.clone() } else { entry.value.clone() }];
        match parts.first() {
            None => Vec::new(),
            Some(first) if first.len() == written.len() => whole(),
            // In YAML, `*` at the start would make an alias.
            Some(first) if first.start == 0 && inside.is_none() && document.is_nested() => whole(),
            _ if spelled == written => shifted(parts, place.start).collect(),
            _ if parts.len() > 64 => whole(),
            _ => {
                let pieces =
                    parts.into_iter().flat_map(|part| written[part].lines()).map(str::trim);
                let places = |piece: &str| {
                    let found = spelled.match_indices(piece).map(|(at, _)| at..at + piece.len());
                    // An escape hides it from this search, maybe only in one place of several.
                    Some(found.collect::<Vec<_>>())
                        .filter(|found| found.len() == written.matches(piece).count())
                };
                let found: Option<Vec<_>> =
                    pieces.filter(|piece| !piece.is_empty()).map(places).collect();
                found.map_or_else(whole, |found| shifted(found.concat(), place.start).collect())
            }
        }
    }

    /// Comments in a row are read together, since a commented-out value can span them.
    fn parts_of_comments(&self, document: &Document, is_wanted: Wanted) -> Vec<Range<usize>> {
        let text = document.text.expose();
        let in_order = LazyCell::new(|| {
            let mut entries: Vec<_> =
                document.entries.iter().filter(|entry| !entry.borrowed).collect();
            entries.sort_by_key(|entry| entry.span.start);
            entries
        });
        let adjoin = |a: &Range<usize>, b: &Range<usize>| text[a.end..b.start].trim().is_empty();
        let mut found = Vec::new();
        for block in document.comments.chunk_by(adjoin) {
            let span = block[0].start..block[block.len() - 1].end;
            if !is_wanted(&span) {
                continue;
            }
            let lines: Vec<_> =
                block.iter().flat_map(|comment| comment_lines(text, comment.clone())).collect();
            let mut parts: Vec<_> =
                shifted(self.parts_of_prose(&text[span.clone()]), span.start).collect();
            if document.is_nested() {
                let around = surroundings(document, &in_order, &span);
                parts.extend(secrets_by_outline(
                    &self.classifier,
                    text,
                    lines.iter().cloned(),
                    around,
                ));
            }
            // The marks that make them comments stay.
            for part in merged(parts) {
                let touched =
                    lines[lines.partition_point(|(_, line)| line.end <= part.start)..].iter();
                let touched = touched.take_while(|(_, line)| line.start < part.end);
                found.extend(
                    touched.map(|(_, line)| line.start.max(part.start)..line.end.min(part.end)),
                );
            }
        }
        found
    }
}

fn surroundings<'a>(
    document: &Document,
    in_order: &[&'a Entry],
    block: &Range<usize>,
) -> Surroundings<'a> {
    let at = in_order.partition_point(|entry| entry.span.start < block.start);
    let parent = |entry: &'a Entry| &entry.key[..entry.key.rfind(['.', '[']).unwrap_or(0)];
    let is_toml = Format::of(&document.path) == Some(Format::Nested(Syntax::Toml));
    let mut around = Surroundings::default();
    if let Some(previous) = at.checked_sub(1).map(|at| in_order[at]) {
        let is_open = previous.is_switch();
        around
            .parents
            .push((usize::from(!is_toml), if is_open { &previous.key } else { parent(previous) }));
        around.pair = match &previous.label {
            Some(Label::Name(name)) => Some(name.expose()),
            _ => previous
                .template
                .as_literal()
                .map(|name| name.expose())
                .filter(|_| previous.key.to_lowercase().ends_with("name")),
        };
    }
    let in_secret = |entry: &&&Entry| matches!(&entry.label, Some(Label::Name(name)) if name.expose() == "Secret");
    around.parents.extend(
        in_order[at.saturating_sub(1)..].iter().take(2).find(in_secret).map(|_| (1, "secret")),
    );
    let follows = |next: &&&Entry| {
        document.text.expose()[block.end..next.span.start.max(block.end)].trim().is_empty()
    };
    around.parents.extend(in_order.get(at).filter(follows).map(|next| (0, parent(next))));
    around
}

/// The text of the comment after a value, or after its block header.
fn trailing_comment(document: &Document, entry: &Entry) -> Option<Range<usize>> {
    let (text, comments) = (document.text.expose(), &document.comments);
    if text[entry.value.end..].starts_with(['\n', '\r'])
        && !text[entry.value.start..].starts_with(['|', '>'])
    {
        return None;
    }
    let comment =
        comments.get(comments.partition_point(|comment| comment.start < entry.value.start))?;
    let gap = text.get(entry.value.end..comment.start).unwrap_or_default();
    let is_near = gap.chars().all(|c| matches!(c, ',' | ' ' | '\t' | '\u{a0}'));
    is_near.then(|| comment_lines(text, comment.clone()).next().map(|(_, line)| line)).flatten()
}

/// Each line of a comment without its marks, and the indentation that it would have without them.
fn comment_lines(text: &str, comment: Range<usize>) -> impl Iterator<Item = (usize, Range<usize>)> {
    let spelled = &text[comment.clone()];
    let marks = if spelled.starts_with('#') { 1 } else { 2 };
    let end = comment.end - if spelled.starts_with("/*") { 2 } else { 0 };
    let start = (comment.start + marks).min(end);
    let near = text.floor_char_boundary(comment.start.saturating_sub(256));
    let column = comment.start - near - line_start(&text[near..], comment.start - near);
    line_ranges(&text[start..end]).map(move |line| {
        let body = &text[start + line.start..start + line.end];
        let (spaces, from) =
            (body.len() - body.trim_start().len(), start + line.end - body.trim_start().len());
        (
            if line.start == 0 { column + spaces.saturating_sub(1) } else { spaces },
            from..from + body.trim().len(),
        )
    })
}

/// A mask for each line of `part`. Indentation stays, since in YAML it is structure.
fn by_line(text: &str, quoted: bool, part: Range<usize>) -> Vec<Mask> {
    let piece = |line: Range<usize>| {
        let body =
            text[part.start + line.start..part.start + line.end].trim_end_matches(['\r', '\n']);
        let is_start = line.start == 0 && line_start(text, part.start) < part.start;
        let kept =
            if is_start { 0 } else { body.len() - body.trim_start_matches([' ', '\t']).len() };
        part.start + line.start + kept..part.start + line.start + body.len()
    };
    let pieces: Vec<_> =
        line_ranges(&text[part.clone()]).map(piece).filter(|piece| !piece.is_empty()).collect();
    let last = pieces.len().saturating_sub(1);
    let mask = |(at, real)| Mask {
        real,
        shown: MASKS[usize::from(quoted && at == 0)][usize::from(quoted && at == last)],
    };
    pieces.into_iter().enumerate().map(mask).collect()
}

fn with_masks(text: &str, span: Range<usize>, masks: &[Mask]) -> Shown {
    let masks = &masks[masks.partition_point(|mask| mask.real.end <= span.start)..];
    let (mut shown, mut at) = (String::new(), span.start);
    for mask in masks.iter().take_while(|mask| mask.real.start < span.end) {
        shown.extend([&text[at..mask.real.start], mask.shown]);
        at = mask.real.end;
    }
    Shown(shown + &text[at..span.end])
}
