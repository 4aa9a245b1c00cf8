//! Tells random strings from readable words, in linear time.

use std::ops::Range;

use super::ranges::runs;

/// Runs of 20 or more token characters that mostly do not read as words.
pub fn random_strings(text: &str) -> impl Iterator<Item = Range<usize>> {
    let tokens = runs(text, |b| b.is_ascii_alphanumeric() || b"+/_-".contains(&b));
    tokens.filter(|run| run.len() >= 20 && is_mostly_unreadable(&text[run.clone()])).map(|run| {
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

fn is_mostly_unreadable(run: &str) -> bool {
    // Short pieces and numbers, as in `us-east-1` or `2024-07-18`, are no evidence, so skip them.
    let pieces =
        run.split('/').filter(|part| !is_uuid(part)).flat_map(|part| part.split(['+', '_', '-']));
    let pieces =
        pieces.filter(|piece| piece.len() >= 6 && !piece.bytes().all(|b| b.is_ascii_digit()));
    let is_path = run.contains('/') && !run.contains('+');
    let mut total = 0;
    let mut random_chars = 0;
    for piece in pieces {
        total += piece.len();
        if !(is_camel_case_name(piece) || is_path && is_file_name(piece)) {
            random_chars += count_random_chars(piece.as_bytes());
        }
    }
    random_chars >= 12 && random_chars * 5 >= total * 2
}

/// Whether `piece`, which is part of a path, is a name such as `psycopg2` or `FreshRSS`.
fn is_file_name(piece: &str) -> bool {
    let word = piece.trim_end_matches(|c: char| c.is_ascii_uppercase());
    let after_initial = word.strip_prefix(|c: char| c.is_ascii_uppercase());
    is_lower_case_name(piece)
        || after_initial.is_some_and(|rest| rest.len() >= 4 && is_lower_case_name(rest))
            && piece.len() <= 10
}

/// Whether `piece` is a name such as `psycopg2`, which nobody can pronounce.
fn is_lower_case_name(piece: &str) -> bool {
    let letters = piece.trim_end_matches(|c: char| c.is_ascii_digit());
    piece.len() < 16
        && piece.len() - letters.len() <= 3
        && letters.bytes().all(|b| b.is_ascii_lowercase())
}

/// Whether `piece` is a name such as `FetchSSHBlocklistJob`. Random letters change their case more
/// often, and the words between the capitals cannot be pronounced.
fn is_camel_case_name(piece: &str) -> bool {
    let count = |wanted: fn(&u8) -> bool| piece.bytes().filter(wanted).count();
    let upper = count(u8::is_ascii_uppercase);
    piece.bytes().all(|b| b.is_ascii_alphabetic())
        && (1..=piece.len() * 3 / 10).contains(&upper)
        && count(|b| b"aeiouyAEIOU".contains(b)) * 5 >= piece.len()
        && piece.split(|c: char| c.is_ascii_uppercase()).all(|lower| lower.len() != 1)
        && count(|b| b"jqxzJQXZ".contains(b)) <= 1 + piece.len() / 24
        && piece.as_bytes().chunk_by(|_, next| next.is_ascii_lowercase()).all(is_word_or_initial)
}

/// Whether `word` is one letter of an abbreviation, or has its consonants as an English word does.
fn is_word_or_initial(word: &[u8]) -> bool {
    #[rustfmt::skip]
    const STARTS: &[&str] = &[
        "bl", "br", "ch", "chr", "cl", "cr", "dr", "fl", "fr", "gl", "gr", "kn", "ph", "pl", "pr",
        "sc", "sch", "scr", "sh", "sk", "sl", "sm", "sn", "sp", "spl", "spr", "st", "str", "sw",
        "th", "thr", "tr", "tw", "wh", "wr",
    ];
    let mut consonants = word.split(|b| b"aeiouyAEIOUY".contains(b));
    let start = consonants.next().unwrap_or_default();
    (start.len() <= 1 || STARTS.iter().any(|it| it.as_bytes().eq_ignore_ascii_case(start)))
        && consonants.all(|run| run.len() <= 4)
}

/// Whether a program generated `word`, which is in a place where keys are common. It needs less
/// evidence than `random_strings`: one piece of `min_length` characters that is not a name.
pub fn may_be_short_key(word: &str, min_length: usize) -> bool {
    let is_generated = |piece: &str| {
        let letters = piece.trim_end_matches(|c: char| c.is_ascii_digit());
        let has_inner_digit = letters.contains(|c: char| c.is_ascii_digit());
        piece.len() >= min_length
            && !letters.is_empty()
            && !is_camel_case_name(letters)
            && !is_lower_case_name(piece)
            && count_random_chars(piece.as_bytes()) * if has_inner_digit { 4 } else { 3 }
                >= piece.len()
    };
    // In the URL-safe alphabet, `-` and `_` can cut a key into short pieces.
    let has_both_cases = word.contains(char::is_uppercase) && word.contains(char::is_lowercase);
    word.split(|c: char| !c.is_ascii_alphanumeric()).any(is_generated)
        || word.len() >= min_length && has_both_cases && is_mostly_unreadable(word)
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
