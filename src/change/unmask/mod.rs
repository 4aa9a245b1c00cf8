//! Gives the masks in a file that comes back the values that they stood for.
//!
//! All masks look alike, so each is known by what is around it: a value's by its key, a comment's by
//! its line. Where that leaves any doubt which secret is meant, nothing is guessed.

mod comments;
mod items;
mod values;

use std::collections::BTreeMap;
use std::ops::Range;

use crate::error::{Error, Kind, Result};
use crate::format::{Document, Entry, Setting, line_number};
use crate::fs::TreePath;
use crate::secret::Redactor;
use crate::value::{MASK, Value};

/// `text` with the values of `real` for its masks.
pub fn unmask(redactor: &Redactor, real: &Document, text: &str) -> Result<Document> {
    let shown = Shown::of(redactor, real, text)?;
    // First, since a line that was uncommented may not parse until it has its value.
    let new = real.with_text(&comments::restore(&shown, text)?)?;
    let (splices, exact) = values::restore(&shown, &new)?;
    let mut restored = new.with_text(&spliced(new.text.expose(), &splices))?;

    // Its old spelling may mean something else where a value stands now.
    let (olds, news) = (real.by_key(), restored.by_key());
    let misread = |(key, origin): &(&str, &str)| {
        olds.contains_key(origin)
            && !Entry::read_alike(news.get(key).copied(), olds.get(origin).copied())
    };
    let respelled = |(key, origin): (&str, &str)| {
        (key.to_owned(), real.spelling(origin).map_or(Setting::Unset, Setting::Spelled))
    };
    let settings: Vec<_> = exact.into_iter().filter(misread).map(respelled).collect();
    restored = restored.edited_all(&settings)?;
    let (text, own) = (restored.text.expose(), real.text.expose().matches(MASK).count());
    match text.match_indices(MASK).nth(own) {
        Some((at, _)) => Err(doubt(&real.path, text, at)),
        None => Ok(restored),
    }
}

fn doubt(path: &TreePath, text: &str, at: usize) -> Error {
    let cause = "it is not clear which value this mask stands for; nothing was changed";
    Error::at(Kind::Refused, path, line_number(text, at), cause)
        .hint("change one thing at a time, write the value itself, or work with `--reveal`")
}

/// The file as it was shown.
struct Shown {
    document: Document,
    marks: Vec<Mark>,
}

/// One mask in that.
struct Mark {
    /// With any quotes that came with it.
    place: Range<usize>,
    real: Value,
}

/// By where each starts in a text: where it ends, and what replaces it.
type Splices = BTreeMap<usize, (usize, Value)>;

impl Shown {
    fn of(redactor: &Redactor, real: &Document, new: &str) -> Result<Self> {
        let (text, masks) = redactor.file(real);
        let document = real
            .with_text(text.as_str())
            .map_err(|_| doubt(&real.path, new, new.find(MASK).unwrap_or(0)))?;
        let (mut marks, mut at, mut shown_at) = (BTreeMap::new(), 0, 0);
        for mask in masks {
            let start = shown_at + mask.real.start - at;
            (at, shown_at) = (mask.real.end, start + mask.shown.len());
            let mark =
                Mark { place: start..shown_at, real: Value::new(&real.text.expose()[mask.real]) };
            marks.insert(start + usize::from(mask.shown.starts_with('"')), mark);
        }
        // The file may itself hold the words of the mask.
        for at in masks_in(text.as_str(), 0..text.as_str().len()) {
            marks
                .entry(at)
                .or_insert_with(|| Mark { place: at..at + MASK.len(), real: Value::new(MASK) });
        }
        Ok(Self { document, marks: marks.into_values().collect() })
    }

    fn text(&self) -> &str {
        self.document.text.expose()
    }

    fn marks_in(&self, span: &Range<usize>) -> &[Mark] {
        let before = |at: usize| self.marks.partition_point(|mark| mark.place.start < at);
        &self.marks[before(span.start)..before(span.end)]
    }

    /// What the file has where `span` was shown.
    fn real(&self, span: &Range<usize>) -> Value {
        let splice = |mark: &Mark| {
            (mark.place.start - span.start, (mark.place.end - span.start, mark.real.clone()))
        };
        Value::new(spliced(
            &self.text()[span.clone()],
            &self.marks_in(span).iter().map(splice).collect(),
        ))
    }
}

impl Mark {
    /// For the mask at `at` in `text`. Quotes that came with the mask go with it.
    fn splice(&self, text: &str, at: usize) -> (usize, (usize, Value)) {
        let is_quoted = text[..at].ends_with('"') && text[at + MASK.len()..].starts_with('"');
        let quotes = usize::from(is_quoted && self.place.len() == MASK.len() + 2);
        (at - quotes, (at + MASK.len() + quotes, self.real.clone()))
    }
}

fn masks_in(text: &str, span: Range<usize>) -> Vec<usize> {
    memchr::memmem::find_iter(&text.as_bytes()[span.clone()], MASK)
        .map(|at| span.start + at)
        .collect()
}

fn spliced(text: &str, splices: &Splices) -> String {
    let (mut result, mut at) = (String::with_capacity(text.len()), 0);
    for (start, (end, replacement)) in splices {
        result.extend([&text[at..at.max(*start)], replacement.expose()]);
        at = at.max(*end);
    }
    result + &text[at..]
}
