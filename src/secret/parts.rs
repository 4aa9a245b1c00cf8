//! Extracts the smaller secrets inside a secret, which a program can print separately: the items of
//! a list, the lines of a key, and decoded base64.

use base64::prelude::{BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD, Engine};

use super::names::name_words;
use super::normalize::is_base64;
use super::randomness::{count_random_chars, random_strings};

/// An item of a secret list that is this long is a secret, even if it reads like words.
const MIN_SECRET_ITEM_LENGTH: usize = 12;

/// The lines of a multi-line secret, except for short lines and PEM's `-----BEGIN` markers.
pub fn lines(text: &str) -> impl Iterator<Item = &str> {
    let lines = text.lines().map(str::trim);
    lines.filter(|line| line.len() >= 12 && !line.starts_with("-----"))
}

/// The items of `API_TOKENS=a,b`, and the password of each `user:password`.
pub fn list_items<'a>(name: &str, text: &'a str) -> Vec<&'a str> {
    const SEPARATORS: [char; 3] = [',', ';', '|'];
    if !text.contains(|c: char| SEPARATORS.contains(&c) || c == ':' || c.is_whitespace()) {
        return Vec::new();
    }
    let words = name_words(name);
    let name_has_ending =
        |endings: &[&str]| words.iter().any(|word| endings.iter().any(|end| word.ends_with(end)));
    let unquoted = |item: &'a str| item.trim_matches([' ', '"', '\'', '[', ']', '{', '}']);
    let password = |item: &'a str| Some(unquoted(item.split_once(':')?.1));

    let lists_secrets = name_has_ending(&["tokens", "secrets", "passwords"]);
    if lists_secrets || name_has_ending(&["keys", "list"]) {
        let items =
            text.split(|c: char| SEPARATORS.contains(&c) || c.is_whitespace()).map(unquoted);
        let items = items.filter(|item| !item.contains("://") && !item.ends_with(':'));
        // CACHE_KEYS=customers,products holds ordinary words.
        let is_word = |item: &str| {
            item.bytes().all(|byte| byte.is_ascii_alphabetic())
                && count_random_chars(item.as_bytes()) < 4
        };
        let items: Vec<_> = items.flat_map(|item| [Some(item), password(item)]).flatten().collect();
        let keeps_words = lists_secrets || items.iter().any(|item| looks_like_credential(item));
        return items.into_iter().filter(|item| keeps_words || !is_word(item)).collect();
    }
    // Under any other name the separator may be one character of a password, or part of a document.
    let items = text.split(SEPARATORS).map(unquoted);
    let items: Vec<_> = items.map(|item| password(item).unwrap_or(item)).collect();
    if items.iter().all(|item| looks_like_credential(item)) {
        return items;
    }
    let is_token_list =
        text.contains(SEPARATORS) && text.split(SEPARATORS).map(str::trim).all(is_single_token);
    if is_token_list {
        let is_secret =
            |item: &&str| item.len() >= MIN_SECRET_ITEM_LENGTH || looks_like_credential(item);
        return items.into_iter().filter(is_secret).collect();
    }
    if text.split_whitespace().all(is_single_token) {
        return text.split_whitespace().filter(|item| looks_like_credential(item)).collect();
    }
    Vec::new()
}

/// Whether `item` is one token, without the punctuation of a document or a connection string.
fn is_single_token(item: &str) -> bool {
    item.trim_end_matches('=').bytes().all(|byte| is_base64(byte) || byte == b'.')
}

fn looks_like_credential(text: &str) -> bool {
    let is_mixed =
        text.contains(|c: char| c.is_ascii_digit()) && text.contains(char::is_alphabetic);
    text.len() >= 8
        && !text.contains(|c: char| c.is_whitespace() || c == '"')
        && !text.starts_with("//")
        && (is_mixed || count_random_chars(text.as_bytes()) >= 8)
}

/// Decodes `text` if it is base64. It may be wrapped, or have Laravel's `base64:` prefix.
pub fn decode_base64(text: &str) -> Option<Vec<u8>> {
    let text = text.strip_prefix("base64:").unwrap_or(text).trim_end().trim_end_matches('=');
    if text.len() < 6 || !text.contains(|c: char| c.is_ascii_uppercase()) {
        return None;
    }
    let joined = text.replace(['\n', '\r'], "");
    let decoded = BASE64_STANDARD_NO_PAD.decode(&joined);
    decoded.or_else(|_| BASE64_URL_SAFE_NO_PAD.decode(&joined)).ok()
}

/// `bytes` as a trimmed string, if they are readable text.
pub fn as_text(bytes: &[u8]) -> Option<&str> {
    let text = str::from_utf8(bytes).ok()?.trim();
    (!text.contains(|c: char| c.is_control() && !c.is_ascii_whitespace())).then_some(text)
}

/// The secrets in the decoded text of a base64 secret. That text is often `user:password`, or a
/// whole file in which most lines are not secret.
pub fn secrets_in_decoded(text: &str) -> impl Iterator<Item = &str> {
    let password = match text.split_once(':') {
        Some((_, rest)) if !text.contains([' ', '\n', '"']) && !rest.starts_with("//") => {
            Some(rest)
        }
        _ => None,
    };
    [text].into_iter().chain(password).chain(random_strings(text).map(|part| &text[part]))
}
