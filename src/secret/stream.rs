//! Masks secrets in output that arrives in pieces, and need not be text.
//!
//! The end of what has come is held back while it could be the start of a secret. For the project's
//! present secrets that is known exactly, so they are masked however long the pause in them is. Past
//! ones and tokens can only be told once they are whole, so an unfinished word waits for a pause.

use std::ops::Range;
use std::sync::Arc;

use super::redact::merged;
use super::{Classifier, Finder, LONGEST_TOKEN, PastSecrets, Secrets, find_tokens};
use crate::value::{MASK, Value};

struct Known {
    finder: Finder,
    classifier: Classifier,
    /// Sorted.
    present: Vec<Value>,
    longest: usize,
}

#[derive(Clone)]
pub struct StreamMask {
    known: Arc<Known>,
    held: Vec<u8>,
    /// Whether what was last let through ended in a letter or digit.
    follows_word: bool,
}

/// What is known of the bytes that are still to come.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Flow {
    Continues,
    Pauses,
    Ends,
}

impl StreamMask {
    pub fn new(classifier: &Classifier, secrets: &Secrets, past: &PastSecrets) -> Self {
        let mut present: Vec<_> = secrets.iter().map(|secret| secret.value.clone()).collect();
        present.sort();
        present.dedup();
        let longest = present.iter().map(|secret| secret.expose().len()).max().unwrap_or(0);
        let known = Known {
            finder: past.finder(secrets),
            classifier: classifier.clone(),
            present,
            longest,
        };
        Self { known: Arc::new(known), held: Vec::new(), follows_word: false }
    }

    /// Takes the next bytes, and gives those that are safe to pass on.
    pub fn pass(&mut self, bytes: &[u8], flow: Flow) -> Vec<u8> {
        self.held.extend(bytes);
        let parts = self.secrets();
        let mut cut = match flow {
            Flow::Ends => self.held.len(),
            Flow::Pauses => self.start_of_possible_secret(),
            Flow::Continues => self.start_of_possible_secret().min(self.start_of_last_word()),
        };
        cut = parts
            .iter()
            .find(|part| part.start < cut && cut < part.end)
            .map_or(cut, |part| part.start);
        let (mut passed, mut at) = (Vec::with_capacity(cut), 0);
        for part in parts.iter().take_while(|part| part.end <= cut) {
            passed.extend(self.held[at..part.start].iter().chain(MASK.as_bytes()));
            at = part.end;
        }
        passed.extend(&self.held[at..cut]);
        self.follows_word = self
            .held
            .drain(..cut)
            .next_back()
            .map_or(self.follows_word, |last| last.is_ascii_alphanumeric());
        passed
    }

    fn secrets(&self) -> Vec<Range<usize>> {
        let (text, Known { finder, classifier, .. }) = (&self.held[..], &*self.known);
        let is_word = |at: Option<&u8>| at.is_some_and(u8::is_ascii_alphanumeric);
        let stands_alone = |at: &Range<usize>| {
            !(if at.start == 0 { self.follows_word } else { is_word(text.get(at.start - 1)) })
                && !is_word(text.get(at.end))
        };
        let known = finder.sightings(text, classifier, stands_alone);
        let tokens = find_tokens(text).into_iter().map(|token| token.range);
        merged(
            known.chain(tokens).chain(classifier.custom_matches(text).map(|(_, at)| at)).collect(),
        )
    }

    /// The earliest place from which all that is held is a present secret, or the start of one.
    fn start_of_possible_secret(&self) -> usize {
        let (Known { present, longest, .. }, end) = (&*self.known, self.held.len());
        let begins_one = |start: &usize| {
            let rest = &self.held[*start..];
            let next =
                present.get(present.partition_point(|secret| secret.expose().as_bytes() < rest));
            next.is_some_and(|secret| secret.expose().as_bytes().starts_with(rest))
        };
        (end.saturating_sub(*longest)..end).find(begins_one).unwrap_or(end)
    }

    fn start_of_last_word(&self) -> usize {
        let near = self.held.len().saturating_sub(LONGEST_TOKEN);
        self.held[near..].iter().rposition(u8::is_ascii_whitespace).map_or(near, |at| near + at + 1)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::properties::seeded(300))]
        #[test]
        fn the_output_is_the_same_wherever_it_is_cut(cuts in prop::collection::vec((1..12usize, any::<bool>()), 60)) {
            let mut secrets = Secrets::default();
            for secret in ["plum tree 71", "plum tree 71 and more", "first-line\nsecond", "4711"] {
                secrets.insert("TOKEN", &Value::new(secret));
            }
            let mut mask = StreamMask::new(&Classifier::default(), &secrets, &PastSecrets::default());
            let mut rest = &b"\xff plum plum tree 71 and more|first-line\nsecond 4711 x47110 plum tree 71 and plum tr"[..];
            let mut passed = Vec::new();
            for (length, pauses) in cuts {
                let piece = rest.split_off(..length.min(rest.len())).unwrap();
                passed.extend(mask.pass(piece, if pauses { Flow::Pauses } else { Flow::Continues }));
            }
            passed.extend(mask.pass(rest, Flow::Ends));
            prop_assert_eq!(passed, [&b"\xff"[..], format!(" plum {MASK}|{MASK} {MASK} x47110 {MASK} and plum tr").as_bytes()].concat());
        }
    }
}
