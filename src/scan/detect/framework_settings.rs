//! Recognises the ordinary values that frameworks keep under names with a word such as `key` or
//! `token`, as in `key-serializer` or `server.ssl.key-store`. Source code repeats such values.

use crate::secret::{Strength, count_random_chars, ends_with_password_word, strength};

/// Whether `value` is a setting under the name that has these `words`.
pub fn is_framework_setting(words: &[String], value: &str) -> bool {
    let has_word = |wanted: &[&str]| words.iter().any(|word| wanted.contains(&word.as_str()));
    // The value of `password` or `secret` itself can look like anything.
    let names_a_secret =
        ends_with_password_word(words) || words.last().is_some_and(|last| last == "secret");
    is_substitution(value)
        || (has_word(&["log", "logging", "loglevel"]) && is_log_level(value))
        || (!names_a_secret
            && (is_class_name(value)
                || is_location(value)
                || is_duration_or_rate(value)
                || (has_word(&["head", "header", "prefix", "scheme"]) && is_header_word(value))))
}

/// Whether the app replaces `value` with a variable, and `value` has no real secret as its default.
fn is_substitution(value: &str) -> bool {
    let Some(inside) = value.strip_prefix("${").and_then(|rest| rest.strip_suffix('}')) else {
        return value.strip_prefix('$').is_some_and(|name| {
            name.contains('_') && name.bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'_')
        });
    };
    let (name, default) = inside.split_once(':').unwrap_or((inside, ""));
    let default = default.trim_start_matches('-');
    name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.-".contains(&byte))
        && (default.is_empty() || strength(default.as_bytes()) <= Strength::Common)
}

fn is_log_level(value: &str) -> bool {
    const LEVELS: &[&str] =
        &["critical", "debug", "error", "fatal", "information", "trace", "verbose", "warning"];
    LEVELS.iter().any(|level| level.eq_ignore_ascii_case(value))
}

/// Whether `value` is the full name of a Java or .NET class.
fn is_class_name(value: &str) -> bool {
    const ROOTS: &[&str] =
        &["Microsoft", "System", "com", "dev", "io", "jakarta", "java", "javax", "net", "org"];
    let parts: Vec<_> = value.split('.').collect();
    let [root, _, .., class] = parts[..] else { return false };
    ROOTS.contains(&root)
        && class.starts_with(|c: char| c.is_ascii_uppercase())
        && parts.iter().all(|part| is_words(part))
}

/// Whether `value` says where a key is, as `classpath:keystore.p12` and `keystore.p12` do.
fn is_location(value: &str) -> bool {
    const KEY_FILES: &[&str] = &[".crt", ".jks", ".key", ".keystore", ".p12", ".pem", ".pfx"];
    let path = ["classpath:", "file:", "./", "/"]
        .iter()
        .find_map(|start| value.strip_prefix(start))
        .or_else(|| KEY_FILES.iter().find_map(|extension| value.strip_suffix(extension)));
    // Base64 can start with a slash too, but it has capital letters.
    path.is_some_and(|path| {
        !path.contains(|c: char| c.is_ascii_uppercase())
            && path.split(['/', '.', '-', '_']).all(is_words)
    })
}

/// Whether `value` is like `5 minutes` or `100/1s`.
fn is_duration_or_rate(value: &str) -> bool {
    const UNITS: &[&str] = &["", "d", "day", "h", "hour", "m", "min", "minute", "second", "week"];
    let unit = value.trim_start_matches(|c: char| c.is_ascii_digit() || "/ ".contains(c));
    value.starts_with(|c: char| c.is_ascii_digit())
        && !unit.is_empty()
        && value.len() - unit.len() <= 8
        && UNITS.contains(&unit.trim_end_matches('s'))
}

/// Whether `value` is the name of an HTTP header or scheme, such as `Remote-User` or `Bearer`.
fn is_header_word(value: &str) -> bool {
    value.trim().split('-').all(|word| {
        let mut letters = word.chars();
        letters.next().is_some_and(|first| first.is_ascii_uppercase())
            && letters.all(|letter| letter.is_ascii_lowercase())
            && is_words(word)
    })
}

fn is_words(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_alphanumeric()) && count_random_chars(text.as_bytes()) < 8
}
