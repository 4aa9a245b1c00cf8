//! The only way from a value to text that can be printed.

use std::fmt;
use std::ops::Range;

use aho_corasick::AhoCorasick;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value as Json;

use super::matcher::Matcher;
use super::outline::{Surroundings, secrets_by_outline};
use super::unfinished::BUCKET_BYTES;
use super::{Classifier, PastSecrets, Secrets, find_tokens};
use crate::format::{Document, Entry, Label, is_key, line_ranges};
use crate::value::{MASK, Value};

/// Text that is fit to print: it has been redacted, or the user asked to see it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(transparent)]
pub struct Shown(pub(super) String);

impl Shown {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn lines(&self) -> Vec<Self> {
        line_ranges(&self.0)
            .map(|line| Self(self.0[line].trim_end_matches(['\r', '\n']).to_owned()))
            .collect()
    }
}

impl fmt::Display for Shown {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

pub struct Redactor {
    pub(super) classifier: Classifier,
    known: Matcher,
    pub(super) reveal: bool,
}

impl Redactor {
    /// Masks by name and shape, and wherever one of the `present` or `past` secrets turns up.
    pub fn new(classifier: Classifier, present: &Secrets, past: &PastSecrets) -> Self {
        Self { known: Matcher::new(&classifier, present, past), classifier, reveal: false }
    }

    /// For text that is shown before a project's secrets are known.
    pub fn by_shape() -> Self {
        Self::new(Classifier::default(), &Secrets::default(), &PastSecrets::default())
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
        self.judged(name, None, value, &[]).0
    }

    /// A value that references may have put together from `pieces` that are secret, however common.
    /// Also says whether it has a secret, shown or not.
    pub fn judged(
        &self,
        key: &str,
        label: Option<&Label>,
        value: &Value,
        pieces: &[Value],
    ) -> (Shown, bool) {
        let text = value.expose();
        let mut parts = self.parts_of_labelled(key, label, text);
        parts.extend(occurrences(text, pieces));
        let parts = merged(parts);
        (self.mask(text, 0..text.len(), &parts), !parts.is_empty())
    }

    /// A value that has been found to hold nothing to hide.
    pub fn open(&self, value: &Value) -> Shown {
        Shown(value.expose().to_owned())
    }

    /// A value as a file has it, where `${NAME}` alone is a pointer and not a secret.
    pub fn written(&self, document: &Document, entry: &Entry) -> Shown {
        let written = document.written(entry);
        self.mask(
            written.expose(),
            0..written.expose().len(),
            &self.parts_of_entry(entry, &written),
        )
    }

    /// Free text: a log, a command line, something that the user typed.
    pub fn text(&self, text: &Value) -> Shown {
        let text = text.expose();
        self.mask(text, 0..text.len(), &merged(self.parts_of_prose(text)))
    }

    /// The part `span` of a program's output. The text around it is only searched, so that a secret
    /// which reaches into `span` is masked too.
    pub fn output(&self, text: &Value, span: Range<usize>) -> Shown {
        self.mask(text.expose(), span, &merged(self.parts_of_prose(text.expose())))
    }

    /// All that a program has written so far. If its last line stops in the middle of a secret, the
    /// part that is there is masked.
    pub fn output_so_far(&self, text: &Value) -> Shown {
        let text = text.expose();
        let mut parts = self.parts_of_prose(text);
        if let Some(start) = self.known.unfinished(text.as_bytes(), BUCKET_BYTES) {
            // Punctuation at the end of a complete line, as in `" +`, belongs to the wrapping.
            let is_wrapping =
                |c: char| c.is_whitespace() || text.ends_with('\n') && "\"'+,;>\\".contains(c);
            parts.push(text.floor_char_boundary(start)..text.trim_end_matches(is_wrapping).len());
        }
        self.mask(text, 0..text.len(), &merged(parts))
    }

    /// Where the secret starts that `text` may end in the middle of.
    pub fn unfinished_secret(&self, text: &Value) -> Option<usize> {
        if self.reveal {
            return None;
        }
        let start = self.known.unfinished(text.expose().as_bytes(), 1)?;
        Some(text.expose().floor_char_boundary(start))
    }

    /// For a file that is committed: `value` with a reference in place of each secret. That names the
    /// variable which is known to hold it, or else is `${stand_in}`.
    pub fn with_references(&self, name: Option<&str>, value: &Value, stand_in: &str) -> Shown {
        let text = value.expose();
        let parts = merged(
            name.map_or_else(|| self.parts_of_prose(text), |name| self.parts_of_value(name, text)),
        );
        let (known, mut shown) = (self.known.finder.find(text.as_bytes()), text.to_owned());
        for part in parts.into_iter().rev() {
            // The default of a reference can be the secret, and its name is none.
            let opening = text[..text.ceil_char_boundary(part.start + 2)].rfind("${");
            let around = opening
                .and_then(|start| Some(start..start + text[start..].find('}')? + 1))
                .filter(|around| around.end >= part.end);
            let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
            let holder = match &around {
                Some(around) => text[around.start + 2..].split(|c| !is_word(c)).next(),
                None if name.is_some() && part.len() == text.len() => None,
                // A password that is known only from inside a URL has no variable of its own.
                None => {
                    known.iter().filter(|it| it.range == part).map(|it| it.name).find(|name| {
                        name.chars().all(is_word) && self.classifier.is_secret_name(name)
                    })
                }
            };
            let place = around.unwrap_or(part);
            if shown.get(..place.end) == text.get(..place.end) {
                shown.replace_range(place, &format!("${{{}}}", holder.unwrap_or(stand_in)));
            }
        }
        Shown(shown)
    }

    /// Whether any string in `value`, at any depth, has a secret where a reference belongs.
    pub fn is_in_json(&self, value: &Json) -> bool {
        match value {
            Json::String(text) => {
                self.with_references(None, &Value::new(text), "PASSWORD").as_str() != text
            }
            Json::Array(items) => items.iter().any(|item| self.is_in_json(item)),
            Json::Object(fields) => fields.values().any(|field| self.is_in_json(field)),
            _ => false,
        }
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

    /// The path of a value, with any step masked that is itself a secret.
    pub fn key(&self, key: &str) -> String {
        // Keys go into the audit log, so this one stays masked under `--reveal` too.
        let parts = self.classifier.parts_of_key(key).into_iter().rev();
        parts
            .fold(key.to_owned(), |key, part| [&key[..part.start], MASK, &key[part.end..]].concat())
    }

    /// The same, for a key of any document. Those of a dotenv file are always names.
    pub fn stored_key(&self, document: &Document, key: &str) -> String {
        if document.is_nested() { self.key(key) } else { key.to_owned() }
    }

    /// Whether any part of this entry's value is masked.
    pub fn hides(&self, document: &Document, entry: &Entry) -> bool {
        !self.parts_of_entry(entry, &document.written(entry)).is_empty()
    }

    /// Where `text` has a token or one of the project's secrets, which leaves no room for doubt.
    pub fn recognised(&self, text: &str) -> impl Iterator<Item = Range<usize>> {
        let tokens = find_tokens(text.as_bytes()).into_iter().map(|token| token.range);
        on_char_boundaries(text, tokens).chain(self.sightings(text, false))
    }

    pub(super) fn parts_of_entry(&self, entry: &Entry, written: &Value) -> Vec<Range<usize>> {
        if entry.is_switch() || entry.is_only_reference() {
            return Vec::new();
        }
        self.parts_of_labelled(&entry.key, entry.label.as_ref(), written.expose())
    }

    fn parts_of_labelled(&self, key: &str, label: Option<&Label>, text: &str) -> Vec<Range<usize>> {
        if label == Some(&Label::Encrypted) && !self.classifier.is_cleared(key) {
            return merged(Vec::from_iter(Some(0..text.len())));
        }
        let (name, start) = self.classifier.naming(key, label, text);
        shifted(self.parts_of_value(name, &text[start..]), start).collect()
    }

    fn parts_of_value(&self, name: &str, text: &str) -> Vec<Range<usize>> {
        if !self.classifier.is_cleared(name) {
            return self.parts_judged_by(&self.classifier, name, text);
        }
        if self.known.is_only_inherited(name, text) {
            return self.parts_judged_by(&self.classifier.strict(), name, text);
        }
        merged(on_char_boundaries(text, self.known.in_cleared_value(text.as_bytes())).collect())
    }

    fn parts_judged_by(
        &self,
        classifier: &Classifier,
        name: &str,
        text: &str,
    ) -> Vec<Range<usize>> {
        if classifier.is_named_secret(name, text) {
            return std::iter::once(0..text.len()).collect();
        }
        // A value of several lines is often a config file or a script.
        let is_long = text.contains('\n');
        let mut parts = classifier.shaped_parts(text, is_long);
        parts.extend(self.sightings(text, false));
        if is_long {
            let trimmed = |line: Range<usize>| {
                let spaces = line.len() - text[line.clone()].trim_start().len();
                (spaces, line.start + spaces..line.start + spaces + text[line].trim().len())
            };
            let lines = line_ranges(text).map(trimmed);
            parts.extend(secrets_by_outline(classifier, text, lines, Surroundings::default()));
        }
        merged(parts)
    }

    pub(super) fn parts_of_prose(&self, text: &str) -> Vec<Range<usize>> {
        self.classifier
            .shaped_parts(text, true)
            .into_iter()
            .chain(self.sightings(text, true))
            .collect()
    }

    fn sightings(&self, text: &str, prose: bool) -> impl Iterator<Item = Range<usize>> {
        on_char_boundaries(text, self.known.masks(text.as_bytes(), prose))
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

/// Every place where one of `pieces` stands in `text`.
fn occurrences(text: &str, pieces: &[Value]) -> Vec<Range<usize>> {
    /// Up to this many, a search for each piece is cheaper than building an automaton.
    const FEW: usize = 16;
    let pieces = pieces.iter().map(Value::expose);
    if pieces.len() > FEW
        && let Ok(automaton) = AhoCorasick::new(pieces.clone())
    {
        return automaton.find_overlapping_iter(text).map(|found| found.range()).collect();
    }
    pieces.flat_map(|piece| text.match_indices(piece).map(|(at, it)| at..at + it.len())).collect()
}

fn on_char_boundaries(
    text: &str,
    parts: impl IntoIterator<Item = Range<usize>>,
) -> impl Iterator<Item = Range<usize>> {
    parts.into_iter().map(|at| text.floor_char_boundary(at.start)..text.ceil_char_boundary(at.end))
}

pub(super) fn shifted(parts: Vec<Range<usize>>, by: usize) -> impl Iterator<Item = Range<usize>> {
    parts.into_iter().map(move |part| part.start + by..part.end + by)
}

pub(super) fn merged(mut parts: Vec<Range<usize>>) -> Vec<Range<usize>> {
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
