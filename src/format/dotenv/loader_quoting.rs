//! Finds a way to write a value that several loaders read correctly.

use super::loader::{Loader, LoaderResult};
use super::parse::unquote;
use super::quote;
use crate::format::encoding::line_ending_of;
use crate::format::{Document, EditOp};
use crate::value::Value;

/// The last lines of a trial. A loader that misses the end of a value finds its closing quote here,
/// as it would in a later line of the real file.
const LATER_QUOTES: &str = "\n# \"\n# '\n# `\n";

impl Document {
    /// The edit that writes `value` to `key` so that all `loaders` read it exactly. Returns `None`
    /// if no way of quoting suits all of them.
    pub fn edit_for_loaders(&self, key: &str, value: &Value, loaders: &[Loader]) -> Option<EditOp> {
        let current = self.raw_value(key);
        let quote = current.as_ref().and_then(|current| unquote(current.expose()).0);
        let newline = line_ending_of(self.text.expose());
        let usual = quote::quote_literal(value.expose(), quote);
        let others = [usual].into_iter().chain(quote::alternatives(value.expose()));
        let raw_values =
            current.into_iter().chain(others.map(|text| Value::new(text.replace('\n', newline))));
        let trials = raw_values
            .filter_map(|raw_value| Some((self.trial_document(key, &raw_value)?, raw_value)));
        let mut correct = trials.filter(|(trial, _)| {
            loaders.iter().all(|loader| trial.is_read_exactly(*loader, key, value))
        });
        // Prefer a raw value that git env's default rules also read correctly.
        let first = correct.next()?;
        let suits_default_rules = |(trial, _): &(Self, Value)| {
            trial.already_satisfies(key, &EditOp::Literal(value.clone()))
        };
        let use_first =
            suits_default_rules(&first) || self.raw_value(key).as_ref() == Some(&first.1);
        if use_first {
            return Some(EditOp::Raw(first.1));
        }
        let (_, raw_value) = correct.find(suits_default_rules).unwrap_or(first);
        Some(EditOp::Raw(raw_value))
    }

    /// The `loaders` that would not read `value` after the edit.
    pub fn loaders_that_misread(
        &self,
        key: &str,
        op: &EditOp,
        value: &Value,
        loaders: &[Loader],
    ) -> Vec<Loader> {
        let quote = self.raw_value(key).and_then(|current| unquote(current.expose()).0);
        let raw_value = match op {
            EditOp::Raw(raw_value) => raw_value.clone(),
            _ => Value::new(quote::quote_literal(value.expose(), quote)),
        };
        let trial = self.trial_document(key, &raw_value);
        let misreads = |loader: &Loader| {
            !trial.as_ref().is_some_and(|trial| trial.is_read_exactly(*loader, key, value))
        };
        loaders.iter().copied().filter(misreads).collect()
    }

    /// Whether `loader` can read any value from the line of `key`. The name itself, or the text
    /// around the value, can prevent that.
    pub fn has_readable_line(&self, key: &str, loader: Loader) -> bool {
        self.edit_for_loaders(key, &Value::new("x"), &[loader]).is_some()
    }

    fn is_read_exactly(&self, loader: Loader, key: &str, value: &Value) -> bool {
        let Some(entry) = self.get(key) else { return false };
        let LoaderResult::Value(template) = loader.read(self, entry) else { return false };
        // A template that names no variable gives the same value in every environment.
        template.is_constant()
            && template.expand_without_variables() == *value
            && loader.is_safe_to_write(self, entry)
    }

    /// A document that contains only the line of `key`, with this raw value. The rest of the line
    /// is kept, because some loaders take a comment as a part of the value. Returns `None` if the
    /// text does not parse as exactly one value.
    fn trial_document(&self, key: &str, raw_value: &Value) -> Option<Self> {
        let text = self.text.expose();
        let raw_text = raw_value.expose();
        let (start, line) = match self.get(key) {
            Some(entry) => {
                let before = &text[entry.span.start..entry.value.start];
                let after = &text[entry.value.end..entry.span.end];
                (entry.span.start, [before, raw_text, after].concat())
            }
            None => (text.len(), format!("{key}={raw_text}")),
        };
        // Only the first line follows the byte order mark.
        let line_above = if start == 0 { "" } else { "\n" };
        let trial = self.with_text(&[line_above, &line, LATER_QUOTES].concat()).ok()?;
        (trial.raw_value(key).as_ref() == Some(raw_value)).then_some(trial)
    }
}
