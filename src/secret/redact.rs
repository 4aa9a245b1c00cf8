//! The only way from a value to text that can be printed.

use std::fmt;
use std::ops::Range;

use serde::Serialize;

use super::past::Finder;
use super::{Classifier, PastSecrets, Secrets, Strength, strength};
use crate::format::{Document, Entry, is_key, line_ranges};
use crate::value::{MASK, Value};

/// Text that is fit to print: it has been redacted, or the user asked to see it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(transparent)]
pub struct Shown(String);

impl Shown {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn lines(&self) -> Vec<Self> {
        self.0.lines().map(|line| Self(line.to_owned())).collect()
    }
}

impl fmt::Display for Shown {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

pub struct Redactor {
    classifier: Classifier,
    known: Finder,
    reveal: bool,
}

impl Redactor {
    /// Masks by name and shape, and wherever one of the `present` or `past` secrets turns up.
    pub fn new(classifier: Classifier, present: &Secrets, mut past: PastSecrets) -> Self {
        past.add(present);
        Self { classifier, known: past.into_finder(), reveal: false }
    }

    /// For text that is shown before a project's secrets are known.
    pub fn by_shape() -> Self {
        Self::new(Classifier::default(), &Secrets::default(), PastSecrets::default())
    }

    /// Masks nothing from here on. The caller has recorded that in the audit log.
    pub fn revealing(self) -> Self {
        Self { reveal: true, ..self }
    }

    /// Whether any part of `value` is masked under this name.
    pub fn is_secret(&self, name: &str, value: &Value) -> bool {
        !self.parts_of_value(name, value.expose()).is_empty()
    }

    pub fn value(&self, name: &str, value: &Value) -> Shown {
        self.built_value(name, value, &[])
    }

    /// A value that references put together from `pieces` that are secret, however common.
    pub fn built_value(&self, name: &str, value: &Value, pieces: &[Value]) -> Shown {
        let text = value.expose();
        let mut parts = self.parts_of_value(name, text);
        for piece in pieces.iter().map(Value::expose) {
            parts.extend(text.match_indices(piece).map(|(at, _)| at..at + piece.len()));
        }
        self.mask(text, 0..text.len(), &merged(parts))
    }

    /// A value as a file has it, where `${NAME}` alone is a pointer and not a secret.
    pub fn written(&self, document: &Document, entry: &Entry) -> Shown {
        let written = document.written(entry);
        if entry.template.is_only_reference() {
            return Shown(written.expose().to_owned());
        }
        self.value(&entry.key, &written)
    }

    /// Free text: a log, a command line, something that the user typed.
    pub fn text(&self, text: &Value) -> Shown {
        let text = text.expose();
        self.mask(text, 0..text.len(), &merged(self.parts_of_prose(text)))
    }

    /// The text that comes before a secret on its line, and a mask for the secret.
    pub fn lead_to_secret(&self, lead: &Value) -> Shown {
        let text = format!("{}{MASK}", lead.expose());
        let mut parts = self.parts_of_prose(&text);
        parts.push(lead.expose().len()..text.len());
        self.mask(&text, 0..text.len(), &merged(parts))
    }

    /// What the user typed where a name belongs, which by a slip can be a value.
    pub fn name(&self, typed: &Value) -> Shown {
        let text = typed.expose();
        let is_name = is_key(text) && text.len() <= 256 && self.parts_of_prose(text).is_empty();
        Shown(if is_name { text } else { MASK }.to_owned())
    }

    /// Some lines of a file, given by index in ascending order, without their line ends.
    pub fn lines(&self, document: &Document, wanted: &[usize]) -> Vec<Shown> {
        let text = document.text.expose();
        let all: Vec<_> = line_ranges(text).collect();
        let lines: Vec<_> = wanted.iter().filter_map(|index| all.get(*index).cloned()).collect();
        let is_wanted = |span: &Range<usize>| {
            let first = lines.partition_point(|line| line.end <= span.start);
            lines.get(first).is_some_and(|line| line.start < span.end)
        };

        // A stray line may be the rest of a secret that lost its quotes.
        let mut parts: Vec<_> = document.strays.iter().map(|(_, span)| span.clone()).collect();
        for entry in document.entries.iter().filter(|entry| is_wanted(&entry.span)) {
            parts.extend(self.parts_of_entry(document, entry));
        }
        // Comments in a row are read together, since a commented-out value can span them.
        let adjoin = |a: &Range<usize>, b: &Range<usize>| text[a.end..b.start].trim().is_empty();
        for block in document.comments.chunk_by(adjoin) {
            let span = block[0].start..block[block.len() - 1].end;
            if is_wanted(&span) {
                parts.extend(shifted(self.parts_of_prose(&text[span.clone()]), span.start));
            }
        }
        let parts = merged(parts);
        let trimmed = |line: Range<usize>| {
            line.start..line.start + text[line].trim_end_matches(['\r', '\n']).len()
        };
        lines.iter().map(|line| self.mask(text, trimmed(line.clone()), &parts)).collect()
    }

    fn parts_of_entry(&self, document: &Document, entry: &Entry) -> Vec<Range<usize>> {
        let text = document.text.expose();
        let (written, spelled) = (document.written(entry), &text[entry.value.clone()]);
        let parts = self.parts_of_value(&entry.key, written.expose());
        let is_named = self.classifier.is_named_secret(&entry.key, "a value");
        let mut masks = match spelled.find(written.expose()) {
            _ if parts.is_empty() || entry.template.is_only_reference() => Vec::new(),
            Some(at) if !parts.contains(&(0..written.expose().len())) => {
                shifted(parts, entry.value.start + at).collect()
            }
            _ => vec![entry.value.clone()],
        };
        // A comment after a secret is often the one before it, or its own tail after a ` #`.
        let tail = &text[entry.value.end..entry.span.end];
        if let Some(hash) = tail.find('#').filter(|_| is_named || !masks.is_empty()) {
            let comment = tail[hash + 1..].trim_start();
            masks.push(entry.span.end - comment.len()..entry.span.end);
        }
        masks
    }

    fn parts_of_value(&self, name: &str, text: &str) -> Vec<Range<usize>> {
        if self.classifier.is_cleared(name) {
            return Vec::new();
        }
        if self.classifier.is_named_secret(name, text) {
            return std::iter::once(0..text.len()).collect();
        }
        merged(
            self.classifier
                .shaped_parts(text, false)
                .into_iter()
                .chain(self.sightings(text, false))
                .collect(),
        )
    }

    fn parts_of_prose(&self, text: &str) -> Vec<Range<usize>> {
        self.classifier
            .shaped_parts(text, true)
            .into_iter()
            .chain(self.sightings(text, true))
            .collect()
    }

    fn sightings(&self, text: &str, prose: bool) -> impl Iterator<Item = Range<usize>> {
        let stands_alone = move |at: &Range<usize>| {
            !text[..at.start].ends_with(char::is_alphanumeric)
                && !text[at.end..].starts_with(char::is_alphanumeric)
        };
        let found = self.known.find(text.as_bytes()).into_iter();
        found.filter(|(_, name)| !self.classifier.is_cleared(name)).map(|(at, _)| at).filter(
            move |at| {
                strength(&text.as_bytes()[at.clone()]) == Strength::Distinct
                    || prose && stands_alone(at)
            },
        )
    }

    /// `text[span]`, with a mask for each of the sorted, disjoint `parts` that reaches into it.
    fn mask(&self, text: &str, span: Range<usize>, parts: &[Range<usize>]) -> Shown {
        let parts = if self.reveal {
            &[]
        } else {
            &parts[parts.partition_point(|p| p.end <= span.start)..]
        };
        let (mut shown, mut at) = (String::new(), span.start);
        for part in parts.iter().take_while(|part| part.start < span.end) {
            shown.push_str(&text[at..part.start.max(at)]);
            shown.push_str(MASK);
            at = part.end.min(span.end);
        }
        Shown(shown + &text[at..span.end])
    }
}

fn shifted(parts: Vec<Range<usize>>, by: usize) -> impl Iterator<Item = Range<usize>> {
    parts.into_iter().map(move |part| part.start + by..part.end + by)
}

fn merged(mut parts: Vec<Range<usize>>) -> Vec<Range<usize>> {
    parts.retain(|part| !part.is_empty());
    parts.sort_by_key(|part| part.start);
    parts.dedup_by(|next, kept| {
        let touches = next.start <= kept.end;
        if touches {
            kept.end = kept.end.max(next.end);
        }
        touches
    });
    parts
}
