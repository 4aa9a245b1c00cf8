//! Masks secrets in output that arrives in pieces, and need not be text.
//!
//! The end of the output is held back while it could be the start of a secret, however long the
//! program pauses. The last bytes that were passed on are searched again with the new ones, so that a
//! secret whose start could not be recognised still has its rest masked.

use std::ops::Range;
use std::sync::Arc;

use super::escapes::LONGEST_ESCAPE;
use super::matcher::Matcher;
use super::redact::merged;
use super::unfinished::ends_in_wrapped_line;
use super::{Classifier, LONGEST_TOKEN, PastSecrets, Secrets, find_tokens};
use crate::value::MASK;

/// How many of the bytes that were passed on are kept for searching.
const CONTEXT: usize = 512;

#[derive(Clone)]
pub struct StreamMask {
    matcher: Arc<Matcher>,
    /// The context, and then the bytes that are held back.
    buffer: Vec<u8>,
    /// The length of the context.
    passed: usize,
    /// If the output so far ends in a mask, how far into the buffer that mask reaches.
    mask_end: Option<usize>,
    is_paused: bool,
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
        Self {
            matcher: Arc::new(Matcher::new(classifier, secrets, past)),
            buffer: Vec::new(),
            passed: 0,
            mask_end: None,
            is_paused: false,
        }
    }

    /// Takes the next bytes, and gives those that are safe to pass on.
    pub fn pass(&mut self, bytes: &[u8], flow: Flow) -> Vec<u8> {
        let was_paused = std::mem::replace(&mut self.is_paused, flow == Flow::Pauses);
        self.buffer.extend(bytes);
        if self.buffer.len() == self.passed || was_paused && self.is_paused && bytes.is_empty() {
            return Vec::new();
        }
        let parts = self.secrets();
        let cut = self.safe_end(&parts, flow).max(self.passed);

        let (mut output, mut at) = (Vec::with_capacity(cut - self.passed), self.passed);
        for part in parts.iter().filter(|part| part.end > self.passed && part.start < cut) {
            let continues_mask = part.start <= self.passed && self.mask_end.is_some();
            if !continues_mask && cut > self.passed {
                output.extend(&self.buffer[at..part.start.max(at)]);
                output.extend(MASK.as_bytes());
            }
            at = part.end;
        }
        if cut > self.passed {
            output.extend(&self.buffer[at.min(cut)..cut]);
            self.mask_end = (at >= cut).then_some(at);
        }
        let dropped = cut.saturating_sub(CONTEXT);
        self.buffer.drain(..dropped);
        (self.passed, self.mask_end) = (cut - dropped, self.mask_end.map(|end| end - dropped));
        output
    }

    /// The sorted, disjoint parts of the buffer to mask.
    fn secrets(&self) -> Vec<Range<usize>> {
        let mut parts = self.matcher.masks(&self.buffer, true);
        parts.extend(find_tokens(&self.buffer).into_iter().map(|token| token.range));
        parts.extend(self.matcher.classifier.custom_matches(&self.buffer).map(|(_, range)| range));
        parts.extend(self.mask_end.map(|end| self.passed..end));
        merged(parts)
    }

    /// How much of the buffer cannot become part of a secret through what follows.
    fn safe_end(&self, parts: &[Range<usize>], flow: Flow) -> usize {
        let end = self.buffer.len();
        if flow == Flow::Ends {
            return end;
        }
        let mut cut = self.matcher.unfinished(&self.buffer, 1).unwrap_or(end);
        if flow == Flow::Continues {
            cut = cut.min(self.start_of_last_word());
        }
        // A match at the very end may still grow. One that never ends is not held for ever.
        let open =
            parts.iter().find(|part| part.start < cut && (cut < part.end || part.end == end));
        open.filter(|part| part.len() <= LONGEST_TOKEN).map_or(cut, |part| part.start)
    }

    /// More output is about to come, so waiting costs nothing, and covers the project's own rules.
    fn start_of_last_word(&self) -> usize {
        let (text, near) = (&self.buffer, self.buffer.len().saturating_sub(LONGEST_TOKEN));
        let Some(space) = text[near..].iter().rposition(u8::is_ascii_whitespace) else {
            return near;
        };
        if ends_in_wrapped_line(&text[..near + space]) {
            // A secret may start in the last characters of that line.
            return near + space - LONGEST_ESCAPE;
        }
        near + space + 1
    }
}

#[cfg(test)]
mod tests {
    use base64::prelude::{BASE64_STANDARD, Engine};
    use proptest::prelude::*;

    use super::*;
    use crate::secret::tests::assemble;
    use crate::value::Value;

    fn secrets(values: &[&str]) -> Secrets {
        let mut secrets = Secrets::default();
        values.iter().for_each(|value| secrets.insert("TOKEN", &Value::new(value)));
        secrets
    }

    fn present(values: &[&str]) -> StreamMask {
        StreamMask::new(
            &Classifier::default(),
            &secrets(values).with_encodings(),
            &PastSecrets::default(),
        )
    }

    fn past(values: &[&str]) -> StreamMask {
        let mut index = PastSecrets::default();
        index.add(&secrets(values).with_encodings());
        StreamMask::new(&Classifier::default(), &Secrets::default(), &index)
    }

    /// Passes `text` in pieces of the given lengths, with a pause after some.
    fn in_pieces(mut mask: StreamMask, mut text: &[u8], cuts: &[(usize, bool)]) -> Vec<u8> {
        let mut passed = Vec::new();
        for (length, pauses) in cuts {
            let piece = text.split_off(..(*length).min(text.len())).unwrap();
            passed.extend(mask.pass(piece, if *pauses { Flow::Pauses } else { Flow::Continues }));
        }
        passed.extend(mask.pass(text, Flow::Ends));
        passed
    }

    fn cuts() -> impl Strategy<Value = Vec<(usize, bool)>> {
        prop::collection::vec((1..12usize, any::<bool>()), 60)
    }

    proptest! {
        #![proptest_config(crate::properties::seeded(300))]
        #[test]
        fn the_output_is_the_same_wherever_it_is_cut(cuts in cuts()) {
            let mask = present(&["plum tree 71", "plum tree 71 and more", "first-line\nsecond", "4711"]);
            let text = b"\xff plum plum tree 71 and more|first-line\nsecond 4711 x47110 plum tree 71 and plum tr";
            let expected = format!(" plum {MASK}|{MASK} {MASK} x47110 {MASK} and plum tr");
            prop_assert_eq!(in_pieces(mask, text, &cuts), [&b"\xff"[..], expected.as_bytes()].concat());
        }

        #[test]
        fn escaped_and_past_secrets_are_masked_wherever_they_are_cut(cuts in cuts()) {
            let (long, token) = (assemble("<b62:60>", 1), assemble("ghp_<crc:30>", 2));
            let encoded = BASE64_STANDARD.encode(&long);
            let text = format!(
                "a Ot!ter&91 b Ot%21ter%2691 c Ot!ter\\u0026amp;91 d plum\\ tree\\ 71 e 4711 f {token}\n{}\n{}\nend",
                &encoded[..76],
                &encoded[76..],
            );
            for mask in [present, past].map(|mask| mask(&["Ot!ter&91", "plum tree 71", "4711", &long])) {
                let output = String::from_utf8(in_pieces(mask, text.as_bytes(), &cuts)).unwrap();
                // A token's prefix is no secret, and may be passed on before it is recognised.
                let output = output.replace(MASK, "*").replace(['g', 'h', 'p', '_'], "");
                prop_assert_eq!(output, "a * b * c * d * e * f *\n*\nend");
            }
        }
    }

    #[test]
    fn a_prompt_and_a_whole_line_do_not_wait() {
        let values = ["https://hooks.internal/plum-71", "plum tree 71", "abc", "0123-plum"];
        for mask in [present(&values), past(&values)] {
            for text in
                ["Open http://localhost:3000? ", "port 3000\n", "TOKEN: ", "name?", "group "]
            {
                assert_eq!(
                    mask.clone().pass(text.as_bytes(), Flow::Pauses),
                    text.as_bytes(),
                    "{text}"
                );
            }
        }
    }

    #[test]
    fn an_unknown_private_key_is_masked_line_by_line() {
        let key = assemble(
            "-----BEGIN PRIVATE KEY-----\n<b64:64>\n<b64:64>\n-----END PRIVATE KEY-----\n",
            1,
        );
        let cuts: Vec<_> = key.split_inclusive('\n').map(|line| (line.len(), true)).collect();
        assert_eq!(in_pieces(present(&[]), key.as_bytes(), &cuts), format!("{MASK}\n").as_bytes());
    }

    #[test]
    fn endless_repetition_of_a_secret_is_not_held() {
        let (mut mask, mut output) = (present(&["zzzzzzzz"]), Vec::new());
        for _ in 0..12 {
            output.extend(mask.pass(&[b'z'; 4096], Flow::Continues));
            assert!(mask.buffer.len() <= LONGEST_TOKEN + CONTEXT);
        }
        output.extend(mask.pass(b"!", Flow::Ends));
        assert_eq!(output, format!("{MASK}!").as_bytes());
    }
}
