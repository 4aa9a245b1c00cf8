//! Decides whether a value that is not a known token is a secret, from its text, the kind of its
//! name and the kind of file.
//!
//! The classifier masks every value that might be a secret. A finding blocks a commit, so this
//! module requires more evidence.

use super::file_kind::Strictness;
use super::harmless::{is_harmless, spells_a_secret_name};
use super::letter_pairs::is_random;
use super::secret_name::SecretKind;
use crate::secret::{Strength, is_uuid, strength};

/// Whether `value` looks like a real secret of this `kind`, in a file with this `strictness`.
pub fn is_plausible(kind: SecretKind, value: &str, strictness: Strictness) -> bool {
    if strictness == Strictness::Generated || value.len() < 6 {
        return false;
    }
    let looks_chosen = || {
        !value.contains(char::is_whitespace)
            && looks_chosen(kind, value, strictness)
            && strength(value.as_bytes()) != Strength::Common
            && !is_harmless(value)
    };
    // A UUID is an id more often than a secret, so it counts only if it is assigned to the name.
    if is_uuid(value) {
        return kind != SecretKind::Key && !is_harmless(value);
    }
    is_generated(kind, value) || looks_chosen()
}

/// Whether `value` is a long random string. Such a value counts in any file that people write.
pub fn is_generated(kind: SecretKind, value: &str) -> bool {
    let min_length = if kind == SecretKind::Password { 12 } else { 16 };
    // Some generators put spaces among the symbols, as the one for WordPress's keys does.
    let spaces = value.bytes().filter(u8::is_ascii_whitespace).count();
    let is_one_value =
        spaces == 0 || spaces * 12 <= value.len() && count_symbols(value) > spaces * 2;
    value.len() >= min_length
        && is_one_value
        && value.is_ascii()
        && is_random(value.as_bytes())
        && !is_uuid(value)
        && !is_harmless(value)
        && (value.len() >= 24 || !spells_a_secret_name(value))
}

/// Whether `value` is a passphrase or a wallet's seed: four or more plain words.
pub fn is_phrase(value: &str, strictness: Strictness) -> bool {
    // A sentence about a passphrase has at least one of these.
    const SENTENCE_WORDS: &[&str] = &["and", "for", "not", "that", "the", "this", "used", "with"];
    let words: Vec<_> = value.split(' ').collect();
    let is_plain = |word: &&str| {
        word.len() >= 3
            && word.bytes().all(|byte| byte.is_ascii_lowercase())
            && !SENTENCE_WORDS.contains(word)
    };
    let min_words = if strictness <= Strictness::Ci { 4 } else { 12 };
    words.len() >= min_words && words.iter().all(is_plain) && !is_harmless(value)
}

/// Whether `value`, which is short or readable, is a secret as a person would choose it. Tests are
/// full of such values, so it never counts there.
fn looks_chosen(kind: SecretKind, value: &str, strictness: Strictness) -> bool {
    let has_digit = value.contains(|c: char| c.is_ascii_digit());
    let has_lower = value.contains(|c: char| c.is_ascii_lowercase());
    let has_upper = value.contains(|c: char| c.is_ascii_uppercase());
    let has_symbol = count_symbols(value) > 0;
    let is_word_and_number = value.len() >= 8 && has_digit && (has_lower || has_upper);
    match (strictness, kind) {
        (Strictness::Config | Strictness::Ci, SecretKind::Password) => {
            let accepts_word = strictness == Strictness::Config && is_word_password(value);
            has_digit || has_symbol || is_random(value.as_bytes()) || accepts_word
        }
        (Strictness::Config | Strictness::Ci, SecretKind::Credential) => {
            is_word_and_number || value.len() >= 10 && is_random(value.as_bytes())
        }
        (Strictness::Code | Strictness::Sample, SecretKind::Password) => {
            // `red-fox38` is a password, but `form.password1` is the id of a label.
            let final_digits = value.bytes().rev().take_while(u8::is_ascii_digit).count();
            let is_name = is_resource_name(&value.to_ascii_lowercase()) && final_digits < 2;
            let is_example = strictness == Strictness::Sample && spells_a_secret_name(value);
            is_word_and_number && !is_name && !is_example && !is_ticket(value)
        }
        _ => false,
    }
}

/// Whether `value` is the number of a ticket, such as `AUTH-1234` or `issue#1234`.
fn is_ticket(value: &str) -> bool {
    let prefix = value.trim_end_matches(|c: char| c.is_ascii_digit());
    let is_project = |name: &str| name.bytes().all(|byte| byte.is_ascii_uppercase());
    prefix.strip_suffix('-').is_some_and(is_project)
        || ["bug#", "issue#", "pr#"].contains(&prefix.to_ascii_lowercase().as_str())
}

/// The number of symbols in `value`, other than those that join the words of names and paths.
fn count_symbols(value: &str) -> usize {
    value.bytes().filter(|byte| byte.is_ascii_punctuation() && !b"_-./:".contains(byte)).count()
}

/// Whether `value` is a name such as `oauth2-proxy`, which says where a secret is kept.
pub fn is_resource_name(value: &str) -> bool {
    let is_separator = |c: char| "-_./:".contains(c);
    let is_part = |part: &str| {
        part.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit())
            && part.bytes().filter(u8::is_ascii_digit).count() <= 3
    };
    value.contains(is_separator) && value.split(is_separator).all(is_part)
}

/// Whether `value` is a password such as `sunshine` or `red-fox-sleeps`. Two words with one hyphen
/// are usually a label, and words such as `string` are types or settings.
fn is_word_password(value: &str) -> bool {
    #[rustfmt::skip]
    const SETTING_WORDS: &[&str] = &[
        "always", "boolean", "compat", "disabled", "enabled", "encrypted", "hidden", "ignore",
        "inherit", "masked", "number", "object", "prompt", "string", "undefined", "unknown",
        "varchar",
    ];
    value.bytes().all(|b| b.is_ascii_lowercase() || b == b'-')
        && value.matches('-').count() != 1
        && !value.starts_with('-')
        && !SETTING_WORDS.contains(&value)
}
