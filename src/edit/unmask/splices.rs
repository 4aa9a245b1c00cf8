//! Collects replacements for ranges of a text, and applies them in one pass.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::value::Value;

/// Replacements, indexed by the offset where each starts.
#[derive(Default)]
pub struct Splices(BTreeMap<usize, Splice>);

struct Splice {
    end: usize,
    replacement: Value,
}

impl Splices {
    /// Adds a replacement. It takes the place of an earlier replacement with the same start.
    pub fn replace(&mut self, range: Range<usize>, replacement: Value) {
        self.0.insert(range.start, Splice { end: range.end, replacement });
    }

    /// Returns `text` with all replacements made.
    pub fn apply(&self, text: &str) -> String {
        let mut result = String::with_capacity(text.len());
        let mut position = 0;
        for (&start, splice) in &self.0 {
            result.push_str(&text[position..position.max(start)]);
            result.push_str(splice.replacement.expose());
            position = position.max(splice.end);
        }
        result + &text[position..]
    }
}
