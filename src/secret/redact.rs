//! The redactor masks the secrets in values, keys and free text. It is the only way to turn a value
//! into text that can be printed.

use std::ops::Range;

use aho_corasick::AhoCorasick;
use serde_json::Value as Json;

use super::classify::Classifier;
use super::collection::Secrets;
use super::index::PastSecrets;
use super::matcher::Matcher;
use super::ranges::{merge_ranges, on_char_boundaries, shift_ranges};
use super::redacted::Redacted;
use super::references::WithoutReferences;
use super::tokens::find_tokens;
use super::unfinished::{BUCKET_BYTES, is_end_of_word};
use super::unparsed_config::{Line, ParsedContext, secrets_in_unparsed_config};
use super::urls::unfinished_url_passwords;
use crate::format::{
    Document, EncryptionTool, Entry, Label, is_only_secret_reference, is_variable_name, is_within,
    line_ranges,
};
use crate::value::{MASK, Value};

/// Turns values into `Redacted` text. See redact_file.rs for the methods that redact whole files.
pub struct Redactor {
    pub(super) classifier: Classifier,
    pub(super) matcher: Matcher,
    pub(super) reveal: bool,
}

impl Redactor {
    /// A redactor that masks by name, by shape, and wherever a `current` or `past` secret occurs.
    pub fn new(classifier: Classifier, current: &Secrets, past: &PastSecrets) -> Self {
        let classifier = classifier.with_secret_names(&past.secret_names);
        Self { matcher: Matcher::new(&classifier, current, past), classifier, reveal: false }
    }

    /// A redactor that masks only by name and shape, for use before a project's secrets are known.
    pub fn by_shape() -> Self {
        Self::new(Classifier::default(), &Secrets::default(), &PastSecrets::default())
    }

    /// Turns masking off. The caller must have recorded the reveal in the audit log.
    pub fn revealing(self) -> Self {
        Self { reveal: true, ..self }
    }

    /// The current secrets that this redactor was built with.
    pub fn secrets(&self) -> &Secrets {
        &self.matcher.current
    }

    /// Whether any part of `value` is masked under this name.
    pub fn is_secret(&self, name: &str, value: &Value) -> bool {
        !self.ranges_in_value(name, value.expose()).is_empty()
    }

    /// Whether `value` contains a known secret of a variable of the project that `is_chosen`.
    pub fn has_secret_of(&self, value: &Value, is_chosen: impl Fn(&str) -> bool) -> bool {
        let mut matches = self.matcher.secrets_in(value.expose().as_bytes());
        matches.any(|found| found.is_distinct && !found.is_inherited && is_chosen(found.name))
    }

    /// The value of the variable `name`, with its secrets masked.
    pub fn value(&self, name: &str, value: &Value) -> Redacted {
        self.resolved_value(name, None, value, &[]).0
    }

    /// Redacts a resolved value, and says whether it contains a secret (also when revealing).
    /// `pieces` are the secrets that references inserted. They are masked even if they are common
    /// words.
    pub fn resolved_value(
        &self,
        key: &str,
        label: Option<&Label>,
        value: &Value,
        pieces: &[Value],
    ) -> (Redacted, bool) {
        self.value_with_inserted_references(key, label, value, pieces, &[])
    }

    /// Like `resolved_value`, for a value into which `${NAME}` has inserted `references` to secret
    /// managers. The text no longer shows where they start and end.
    pub fn value_with_inserted_references(
        &self,
        key: &str,
        label: Option<&Label>,
        value: &Value,
        pieces: &[Value],
        references: &[Value],
    ) -> (Redacted, bool) {
        let text = value.expose();
        let spans = merge_ranges(occurrences(text, references));
        let mut ranges = match WithoutReferences::at(text, spans.clone()) {
            Some(rest) if !references.contains(value) => {
                rest.outside_references(self.ranges_in_labelled_value(key, label, &rest.text))
            }
            Some(_) => Vec::new(),
            None => self.ranges_in_labelled_value(key, label, text),
        };
        for span in spans {
            ranges.extend(shift_ranges(self.ranges_in_value("", &text[span.clone()]), span.start));
        }
        ranges.extend(occurrences(text, pieces));
        let ranges = merge_ranges(ranges);
        (self.mask(text, 0..text.len(), &ranges), !ranges.is_empty())
    }

    /// A reference to a secret manager, with any credential in it masked.
    pub fn secret_reference(&self, reference: &Value) -> Redacted {
        self.value("", reference)
    }

    /// Masks tokens and the project's own secrets, and nothing that only looks like a secret. This
    /// is for paths and for text that git env generated.
    pub fn known_secrets_only(&self, value: &Value) -> Redacted {
        let text = value.expose();
        self.mask(text, 0..text.len(), &merge_ranges(self.certain_secret_ranges(text).collect()))
    }

    /// Redacts a value as it is written in its file. A value that is only `${NAME}` is not a
    /// secret.
    pub fn raw_value(&self, document: &Document, entry: &Entry) -> Redacted {
        let written = document.unexpanded_value(entry);
        let text = written.expose();
        self.mask(text, 0..text.len(), &self.ranges_to_show_masked(entry, &written))
    }

    /// The text behind each mask of `raw_value`, in order.
    pub fn secrets_in_raw_value(&self, document: &Document, entry: &Entry) -> Vec<Value> {
        let written = document.unexpanded_value(entry);
        let ranges = self.ranges_to_show_masked(entry, &written);
        ranges.into_iter().map(|range| Value::new(&written.expose()[range])).collect()
    }

    /// The text of a table or a list in a structured file. `None` if a key or a value in it is a
    /// secret.
    pub fn subtree_without_secrets(&self, document: &Document, key: &str) -> Option<Redacted> {
        let mut inside = document.entries.iter().filter(|entry| is_within(&entry.key, key));
        if inside
            .any(|entry| self.masks_entry(document, entry) || self.key(&entry.key) != entry.key)
        {
            return None;
        }
        Some(Redacted(document.raw_value(key)?.expose().to_owned()))
    }

    /// Redacts free text, such as a log, a command line or the user's input.
    pub fn text(&self, text: &Value) -> Redacted {
        let text = text.expose();
        self.mask(text, 0..text.len(), &merge_ranges(self.ranges_in_free_text(text)))
    }

    /// Redacts the part `span` of a program's output. The text around it is searched but not
    /// returned, so that a secret which overlaps `span` is masked too.
    pub fn output(&self, text: &Value, span: Range<usize>) -> Redacted {
        self.mask(text.expose(), span, &merge_ranges(self.ranges_in_free_text(text.expose())))
    }

    /// Redacts everything that a program has written so far. If the output stops in the middle of a
    /// secret, the start of that secret is masked.
    pub fn output_so_far(&self, text: &Value) -> Redacted {
        let text = text.expose();
        let mut ranges = self.ranges_in_free_text(text);
        if let Some(start) = self.matcher.unfinished_start(text.as_bytes(), BUCKET_BYTES) {
            // Punctuation at the end of a complete line, as in `" +`, belongs to the wrapping.
            let is_wrapping =
                |c: char| c.is_whitespace() || text.ends_with('\n') && "\"'+,;>\\".contains(c);
            ranges.push(text.floor_char_boundary(start)..text.trim_end_matches(is_wrapping).len());
        }
        self.mask(text, 0..text.len(), &merge_ranges(ranges))
    }

    /// If `text` may end in the middle of a secret, the offset where that secret starts.
    pub fn unfinished_secret(&self, text: &Value) -> Option<usize> {
        if self.reveal {
            return None;
        }
        let bytes = text.expose().as_bytes();
        let start =
            self.matcher.unfinished_start(bytes, 1).filter(|at| !is_end_of_word(bytes, *at))?;
        Some(text.expose().floor_char_boundary(start))
    }

    /// `value` with each secret replaced by a reference, for a file that is committed. The
    /// reference names the variable that is known to hold the secret, or else `fallback_name`.
    pub fn with_references(
        &self,
        name: Option<&str>,
        value: &Value,
        fallback_name: &str,
    ) -> Redacted {
        let text = value.expose();
        let ranges = merge_ranges(match name {
            Some(name) => self.ranges_in_value(name, text),
            None => self.ranges_in_free_text(text),
        });
        let matches = self.matcher.finder.find(text.as_bytes());
        let mut redacted = text.to_owned();
        for range in ranges.into_iter().rev() {
            // If the secret is the default in `${NAME:-secret}`, keep only `${NAME}`.
            let opening = text[..text.ceil_char_boundary(range.start + 2)].rfind("${");
            let reference = opening
                .and_then(|start| Some(start..start + text[start..].find('}')? + 1))
                .filter(|reference| reference.end >= range.end);
            let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
            let variable = match &reference {
                Some(reference) => text[reference.start + 2..].split(|c| !is_word(c)).next(),
                None if name.is_some() && range.len() == text.len() => None,
                // A password that is known only from inside a URL has no variable of its own.
                None => matches
                    .iter()
                    .filter(|found| found.range == range)
                    .map(|found| found.name)
                    .find(|name| name.chars().all(is_word) && self.classifier.is_secret_name(name)),
            };
            let replaced = reference.unwrap_or(range);
            if redacted.get(..replaced.end) == text.get(..replaced.end) {
                redacted.replace_range(
                    replaced,
                    &format!("${{{}}}", variable.unwrap_or(fallback_name)),
                );
            }
        }
        Redacted(redacted)
    }

    /// Whether any string in `value`, at any depth, has a secret where a reference belongs.
    pub fn has_secret_in_json(&self, value: &Json) -> bool {
        match value {
            Json::String(text) => {
                self.with_references(None, &Value::new(text), "PASSWORD").as_str() != text
            }
            Json::Array(items) => items.iter().any(|item| self.has_secret_in_json(item)),
            Json::Object(fields) => fields.values().any(|field| self.has_secret_in_json(field)),
            _ => false,
        }
    }

    /// Redacts `prefix`, the text before a secret on its line, and appends a mask for the secret.
    pub fn prefix_and_mask(&self, prefix: &Value) -> Redacted {
        let text = format!("{}{MASK}", prefix.expose());
        let mut ranges = self.ranges_in_free_text(&text);
        ranges.push(prefix.expose().len()..text.len());
        self.mask(&text, 0..text.len(), &merge_ranges(ranges))
    }

    /// Redacts text that the user typed as a name, because it may be a value typed by mistake.
    pub fn name(&self, typed: &Value) -> Redacted {
        let text = typed.expose();
        let is_name = is_variable_name(text)
            && text.len() <= 256
            && self.ranges_in_free_text(text).is_empty();
        Redacted(if is_name { text } else { MASK }.to_owned())
    }

    /// Whether any part of this entry's value is masked.
    pub fn masks_entry(&self, document: &Document, entry: &Entry) -> bool {
        !self.ranges_in_entry(entry, &document.unexpanded_value(entry)).is_empty()
    }

    /// The ranges of `text` that are certainly secret: known kinds of token, and the project's
    /// secrets.
    pub fn certain_secret_ranges(&self, text: &str) -> impl Iterator<Item = Range<usize>> {
        let tokens = find_tokens(text.as_bytes()).into_iter().map(|token| token.range);
        on_char_boundaries(text, tokens).chain(self.known_secret_ranges(text, false))
    }

    pub(super) fn ranges_in_entry(&self, entry: &Entry, written: &Value) -> Vec<Range<usize>> {
        if entry.is_trivial_value() || entry.is_only_reference() {
            return Vec::new();
        }
        self.ranges_in_labelled_value(&entry.key, entry.label.as_ref(), written.expose())
    }

    /// Like `ranges_in_entry`, but another tool's ciphertext gets one mask. It is no secret, but
    /// tells a reader nothing.
    pub(super) fn ranges_to_show_masked(
        &self,
        entry: &Entry,
        written: &Value,
    ) -> Vec<Range<usize>> {
        if EncryptionTool::is_ciphertext(written.expose()) {
            return Vec::from_iter(Some(0..written.expose().len()));
        }
        self.ranges_in_entry(entry, written)
    }

    fn ranges_in_labelled_value(
        &self,
        key: &str,
        label: Option<&Label>,
        text: &str,
    ) -> Vec<Range<usize>> {
        if label == Some(&Label::Encrypted)
            && !self.classifier.is_declared_non_secret(key)
            && !is_only_secret_reference(text)
        {
            return merge_ranges(Vec::from_iter(Some(0..text.len())));
        }
        let (name, start) = self.classifier.effective_name(key, label, text);
        shift_ranges(self.ranges_in_value(name, &text[start..]), start).collect()
    }

    fn ranges_in_value(&self, name: &str, text: &str) -> Vec<Range<usize>> {
        if !self.classifier.is_declared_non_secret(name) {
            return self.ranges_with_classifier(&self.classifier, name, text);
        }
        if self.matcher.is_only_inherited(name, text) {
            return self.ranges_with_classifier(&self.classifier.strict(), name, text);
        }
        merge_ranges(
            on_char_boundaries(text, self.matcher.ranges_in_non_secret_value(text.as_bytes()))
                .collect(),
        )
    }

    fn ranges_with_classifier(
        &self,
        classifier: &Classifier,
        name: &str,
        text: &str,
    ) -> Vec<Range<usize>> {
        if classifier.is_whole_value_secret(name, text) {
            return std::iter::once(0..text.len()).collect();
        }
        // A value of several lines is often a config file or a script.
        let is_multiline = text.contains('\n');
        let mut ranges = classifier.secret_ranges_in_value(name, text, is_multiline);
        ranges.extend(self.known_secret_ranges(text, false));
        match WithoutReferences::new(text) {
            Some(rest) => ranges.extend(
                rest.outside_references(Vec::from_iter(unfinished_url_passwords(&rest.text))),
            ),
            None => ranges.extend(unfinished_url_passwords(text)),
        }
        if is_multiline {
            let trimmed = |line: Range<usize>| {
                let spaces = line.len() - text[line.clone()].trim_start().len();
                let start = line.start + spaces;
                Line { indentation: spaces, range: start..start + text[line].trim().len() }
            };
            let lines = line_ranges(text).map(trimmed);
            ranges.extend(secrets_in_unparsed_config(
                classifier,
                text,
                lines,
                ParsedContext::default(),
            ));
        }
        merge_ranges(ranges)
    }

    pub(super) fn ranges_in_free_text(&self, text: &str) -> Vec<Range<usize>> {
        self.classifier
            .secret_ranges_by_shape(text, true)
            .into_iter()
            .chain(self.known_secret_ranges(text, true))
            .chain(unfinished_url_passwords(text))
            .collect()
    }

    fn known_secret_ranges(
        &self,
        text: &str,
        is_free_text: bool,
    ) -> impl Iterator<Item = Range<usize>> {
        // The index may have a reference from the time when those were taken for secrets.
        on_char_boundaries(text, self.matcher.ranges_to_mask(text.as_bytes(), is_free_text))
            .filter(|range| !is_only_secret_reference(&text[range.clone()]))
    }

    /// `text[span]`, with a mask for each range that overlaps it. `ranges` must be sorted and
    /// disjoint.
    fn mask(&self, text: &str, span: Range<usize>, ranges: &[Range<usize>]) -> Redacted {
        let ranges = if self.reveal {
            &[]
        } else {
            &ranges[ranges.partition_point(|range| range.end <= span.start)..]
        };
        let mut redacted = String::new();
        let mut at = span.start;
        for range in ranges.iter().take_while(|range| range.start < span.end) {
            redacted.push_str(&text[at..range.start.max(at)]);
            redacted.push_str(MASK);
            at = range.end.min(span.end);
        }
        Redacted(redacted + &text[at..span.end])
    }
}

/// Every occurrence of any of `pieces` in `text`.
fn occurrences(text: &str, pieces: &[Value]) -> Vec<Range<usize>> {
    /// For this many pieces or fewer, separate searches are cheaper than building an automaton.
    const MAX_SEPARATE_SEARCHES: usize = 16;
    let pieces = pieces.iter().map(Value::expose);
    if pieces.len() > MAX_SEPARATE_SEARCHES
        && let Ok(automaton) = AhoCorasick::new(pieces.clone())
    {
        return automaton.find_overlapping_iter(text).map(|found| found.range()).collect();
    }
    pieces
        .flat_map(|piece| text.match_indices(piece).map(|(at, found)| at..at + found.len()))
        .collect()
}
