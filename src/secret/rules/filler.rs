//! Recognises the text that people type where a token's random part would be.

/// Whether `text` has filler such as `xxxxxxxx`, `abcdefghi` or `EXAMPLE`.
pub fn has_filler(text: &[u8]) -> bool {
    // Real keys hold long runs of `A`, which is zero in base64, and of `/`, which is all ones.
    let has_repeated_run = text
        .chunk_by(|a, b| a == b)
        .any(|run| run.len() >= 8 && (b"xX".contains(&run[0]) || run[0].is_ascii_digit()));
    let has_ascending_run = text.chunk_by(|a, b| a.wrapping_add(1) == *b).any(|run| run.len() >= 9);
    let contains = |word: &[u8]| memchr::memmem::find(text, word).is_some();
    has_repeated_run || has_ascending_run || contains(b"EXAMPLE") || contains(b"example")
}
