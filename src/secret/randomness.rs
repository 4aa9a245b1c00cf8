//! Tells random strings from readable words, in linear time.

use std::ops::Range;

use super::ranges::runs;

/// Runs of 20 or more token characters that mostly do not read as words.
pub fn random_strings(text: &str) -> impl Iterator<Item = Range<usize>> {
    let tokens = runs(text, |b| b.is_ascii_alphanumeric() || b"+/_-".contains(&b));
    tokens.filter(|run| run.len() >= 20 && is_random(&text[run.clone()])).map(|run| {
        let padding = text[run.end..].bytes().take(2).take_while(|b| *b == b'=').count();
        // In `example.com/KEY`, the run starts with `com/`, which is not part of the secret.
        let host = text[run.clone()].split_once('/').map(|(host, _)| host).filter(|host| {
            text[..run.start].ends_with('.') && host.bytes().all(|b| b.is_ascii_lowercase())
        });
        run.start + host.map_or(0, |host| host.len() + 1)..run.end + padding
    })
}

/// Whether `text` has the groups of a UUID. Only their lengths are checked.
pub fn is_uuid(text: &str) -> bool {
    text.split('-').map(str::len).eq([8, 4, 4, 4, 12])
}

fn is_random(run: &str) -> bool {
    // Short pieces and numbers, as in `us-east-1` or `2024-07-18`, are no evidence, so skip them.
    let pieces =
        run.split('/').filter(|part| !is_uuid(part)).flat_map(|part| part.split(['+', '_', '-']));
    let pieces =
        pieces.filter(|piece| piece.len() >= 6 && !piece.bytes().all(|b| b.is_ascii_digit()));
    let mut total = 0;
    let mut random_chars = 0;
    for piece in pieces {
        total += piece.len();
        random_chars += count_random_chars(piece.as_bytes());
    }
    random_chars >= 12 && random_chars * 5 >= total * 2
}

/// The number of letters and digits in `text` that are outside pronounceable words.
pub fn count_random_chars(text: &[u8]) -> usize {
    let random_chars = |piece: &[u8]| {
        let is_hex = piece.len() >= 16 && piece.iter().all(u8::is_ascii_hexdigit);
        piece.len() - if is_hex { 0 } else { length_in_words(piece) }
    };
    text.split(|b| !b.is_ascii_alphanumeric()).map(random_chars).sum()
}

/// The number of bytes in pronounceable words, in a piece such as `camelCase2Text`.
fn length_in_words(piece: &[u8]) -> usize {
    let same_word = |a: &u8, b: &u8| {
        a.is_ascii_alphabetic() && b.is_ascii_lowercase()
            || a.is_ascii_uppercase() && b.is_ascii_uppercase()
    };
    let is_vowel = |b: &u8| b"aeiouy".contains(&b.to_ascii_lowercase());
    let is_word = |word: &&[u8]| {
        let vowels = word.iter().filter(|b| is_vowel(b)).count();
        let one_case =
            word[1..].iter().all(u8::is_ascii_lowercase) || word.iter().all(u8::is_ascii_uppercase);
        word.len() >= 3
            && one_case
            && vowels * 4 >= word.len()
            && word.split(is_vowel).all(|consonants| consonants.len() <= 4)
    };
    piece.chunk_by(same_word).filter(is_word).map(<[u8]>::len).sum()
}
