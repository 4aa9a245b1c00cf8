//! Masks secrets in output that arrives in pieces and may be binary.
//!
//! The end of the output is held back while it could be the start of a secret, however long the
//! program pauses. The last released bytes are kept as context and searched again with the new
//! bytes. So even if the start of a secret was not recognised, its rest is masked.

use std::ops::Range;
use std::sync::Arc;

use super::classify::Classifier;
use super::collection::Secrets;
use super::escapes::LONGEST_ESCAPE;
use super::index::PastSecrets;
use super::matcher::Matcher;
use super::ranges::merge_ranges;
use super::tokens::{LONGEST_TOKEN, find_tokens};
use super::unfinished::{BUCKET_BYTES, ends_in_wrapped_line, is_end_of_word};
use crate::value::MASK;

/// How many released bytes are kept for searching.
const MAX_CONTEXT_LENGTH: usize = 512;

/// Masks the secrets in one output stream of a program.
#[derive(Clone)]
pub struct StreamMask {
    matcher: Arc<Matcher>,
    /// The context (bytes that were already released), followed by the bytes that are held back.
    buffer: Vec<u8>,
    context_length: usize,
    /// If the output so far ends in a mask, how far into the buffer that mask reaches.
    mask_end: Option<usize>,
    /// Whether the last call to `feed` had `Flow::Pauses`.
    is_paused: bool,
}

/// Whether more bytes will follow.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Flow {
    /// More output is expected at once.
    Continues,
    /// The program has stopped writing for now, for example at a prompt.
    Pauses,
    /// The pause has lasted so long that the end of a word should no longer wait.
    Rests,
    /// The stream is closed.
    Ends,
    /// The stream is closed, and the program may have been killed while it wrote a secret.
    IsCutOff,
}

impl StreamMask {
    pub fn new(classifier: &Classifier, secrets: &Secrets, past: &PastSecrets) -> Self {
        Self {
            matcher: Arc::new(Matcher::new(classifier, secrets, past)),
            buffer: Vec::new(),
            context_length: 0,
            mask_end: None,
            is_paused: false,
        }
    }

    /// Adds the next bytes of the stream, and returns the masked bytes that are safe to print.
    pub fn feed(&mut self, bytes: &[u8], flow: Flow) -> Vec<u8> {
        let was_paused = std::mem::replace(&mut self.is_paused, flow == Flow::Pauses);
        self.buffer.extend(bytes);
        let has_no_held_bytes = self.buffer.len() == self.context_length;
        let is_still_paused = was_paused && self.is_paused && bytes.is_empty();
        if has_no_held_bytes || is_still_paused {
            return Vec::new();
        }
        let ranges = self.secret_ranges(flow);
        let release_end = self.safe_end(&ranges, flow).max(self.context_length);

        let mut output = Vec::with_capacity(release_end - self.context_length);
        let mut at = self.context_length;
        for range in ranges
            .iter()
            .filter(|range| range.end > self.context_length && range.start < release_end)
        {
            let continues_mask = range.start <= self.context_length && self.mask_end.is_some();
            if !continues_mask && release_end > self.context_length {
                output.extend(&self.buffer[at..range.start.max(at)]);
                output.extend(MASK.as_bytes());
            }
            at = range.end;
        }
        if release_end > self.context_length {
            output.extend(&self.buffer[at.min(release_end)..release_end]);
            self.mask_end = (at >= release_end).then_some(at);
        }
        self.keep_as_context(release_end);
        output
    }

    /// Turns the bytes before `release_end` into context, of which `MAX_CONTEXT_LENGTH` are kept.
    fn keep_as_context(&mut self, release_end: usize) {
        let dropped = release_end.saturating_sub(MAX_CONTEXT_LENGTH);
        self.buffer.drain(..dropped);
        self.context_length = release_end - dropped;
        self.mask_end = self.mask_end.map(|end| end - dropped);
    }

    /// The sorted, disjoint parts of the buffer to mask.
    fn secret_ranges(&self, flow: Flow) -> Vec<Range<usize>> {
        let mut ranges = self.matcher.ranges_to_mask(&self.buffer, true);
        ranges.extend(find_tokens(&self.buffer).into_iter().map(|token| token.range));
        ranges.extend(self.matcher.classifier.custom_matches(&self.buffer).map(|(_, range)| range));
        ranges.extend(self.mask_end.map(|end| self.context_length..end));
        if flow == Flow::IsCutOff
            && let Some(start) = self.matcher.unfinished_start(&self.buffer, BUCKET_BYTES)
        {
            ranges.extend(
                Some(start..self.buffer.trim_ascii_end().len()).filter(|it| !it.is_empty()),
            );
        }
        merge_ranges(ranges)
    }

    /// How many bytes of the buffer can be released, because later output cannot make them part of
    /// a secret.
    fn safe_end(&self, ranges: &[Range<usize>], flow: Flow) -> usize {
        let end = self.buffer.len();
        if matches!(flow, Flow::Ends | Flow::IsCutOff) {
            return end;
        }
        let mut release_end = self.matcher.unfinished_start(&self.buffer, 1).unwrap_or(end);
        if flow == Flow::Rests && is_end_of_word(&self.buffer, release_end) {
            release_end = end;
        }
        if flow == Flow::Continues {
            release_end = release_end.min(self.start_of_last_word());
        }
        // A match at the very end may still grow, so hold it back, but only up to `LONGEST_TOKEN`.
        let unfinished_match = ranges.iter().find(|range| {
            range.start < release_end && (release_end < range.end || range.end == end)
        });
        match unfinished_match {
            Some(range) if range.len() <= LONGEST_TOKEN => range.start,
            _ => release_end,
        }
    }

    /// Where to stop when more output is expected at once. Holding back the last word then costs
    /// nothing, and lets the project's custom rules match the whole word.
    fn start_of_last_word(&self) -> usize {
        let text = &self.buffer;
        let search_start = text.len().saturating_sub(LONGEST_TOKEN);
        let Some(space) = text[search_start..].iter().rposition(u8::is_ascii_whitespace) else {
            return search_start;
        };
        if ends_in_wrapped_line(&text[..search_start + space]) {
            // A secret may start in the last characters of that line.
            return search_start + space - LONGEST_ESCAPE;
        }
        search_start + space + 1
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

    fn current(values: &[&str]) -> StreamMask {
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
            passed.extend(mask.feed(piece, if *pauses { Flow::Pauses } else { Flow::Continues }));
        }
        passed.extend(mask.feed(text, Flow::Ends));
        passed
    }

    fn cuts() -> impl Strategy<Value = Vec<(usize, bool)>> {
        prop::collection::vec((1..12usize, any::<bool>()), 60)
    }

    proptest! {
        #![proptest_config(crate::proptest_config::seeded(300))]
        #[test]
        fn the_output_is_the_same_wherever_it_is_cut(cuts in cuts()) {
            let mask = current(&["plum tree 71", "plum tree 71 and more", "first-line\nsecond", "4711"]);
            let text = b"\xff plum plum tree 71 and more|first-line\nsecond 4711 x47110 plum tree 71 and plum tr";
            let expected = format!(" plum {MASK}|{MASK} {MASK} x47110 {MASK} and plum tr");
            prop_assert_eq!(in_pieces(mask, text, &cuts), [&b"\xff"[..], expected.as_bytes()].concat());
        }

        #[test]
        fn escaped_and_past_secrets_are_masked_wherever_they_are_cut(cuts in cuts()) {
            let long = assemble("<b62:60>", 1);
            let token = assemble("ghp_<crc:30>", 2);
            let encoded = BASE64_STANDARD.encode(&long);
            let text = format!(
                "a Ot!ter&91 b Ot%21ter%2691 c Ot!ter\\u0026amp;91 d plum\\ tree\\ 71 e 4711 f {token}\n{}\n{}\nend",
                &encoded[..76],
                &encoded[76..],
            );
            for mask in [current, past].map(|mask| mask(&["Ot!ter&91", "plum tree 71", "4711", &long])) {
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
        for mask in [current(&values), past(&values)] {
            for text in
                ["Open http://localhost:3000? ", "port 3000\n", "TOKEN: ", "name?", "group "]
            {
                assert_eq!(
                    mask.clone().feed(text.as_bytes(), Flow::Pauses),
                    text.as_bytes(),
                    "{text}"
                );
            }
        }
    }

    #[test]
    fn a_long_pause_releases_the_end_of_a_word_but_not_the_start_of_a_secret() {
        let mut mask = current(&["grape tree 71"]);
        assert_eq!(mask.feed(b"listening", Flow::Pauses), b"listenin");
        assert_eq!(mask.feed(b"", Flow::Rests), b"g");
        assert_eq!(mask.feed(b" for g", Flow::Rests), b" for ");
        assert_eq!(mask.feed(b"rape tr", Flow::IsCutOff), MASK.as_bytes());
    }

    #[test]
    fn an_unknown_private_key_is_masked_line_by_line() {
        let key = assemble(
            "-----BEGIN PRIVATE KEY-----\n<b64:64>\n<b64:64>\n-----END PRIVATE KEY-----\n",
            1,
        );
        let cuts: Vec<_> = key.split_inclusive('\n').map(|line| (line.len(), true)).collect();
        assert_eq!(in_pieces(current(&[]), key.as_bytes(), &cuts), format!("{MASK}\n").as_bytes());
    }

    #[test]
    fn endless_repetition_of_a_secret_is_not_held() {
        let mut mask = current(&["zzzzzzzz"]);
        let mut output = Vec::new();
        for _ in 0..12 {
            output.extend(mask.feed(&[b'z'; 4096], Flow::Continues));
            assert!(mask.buffer.len() <= LONGEST_TOKEN + MAX_CONTEXT_LENGTH);
        }
        output.extend(mask.feed(b"!", Flow::Ends));
        assert_eq!(output, format!("{MASK}!").as_bytes());
    }
}
