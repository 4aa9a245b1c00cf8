//! Recognises the values in the project's own config that are masked to be safe, but are settings.
//! The project really uses them, so a value counts only if nobody would choose it as a password.

use crate::secret::{count_random_chars, ends_with_password_word, is_technical_term, name_words};

/// Whether `value`, under the secret name `name`, is a reference by name, a validation rule, a label
/// or a placeholder.
pub fn is_setting(name: &str, value: &str) -> bool {
    let words = name_words(name);
    is_reference_by_name(&words, value)
        || is_validation_rule(value)
        || is_label(&words, value)
        || describes_a_key(value)
}

/// Whether `value` is a name such as `oauth2-proxy`, which says where a secret is kept.
fn is_reference_by_name(name: &[String], value: &str) -> bool {
    let is_part = |part: &str| {
        part.starts_with(|c: char| c.is_ascii_lowercase())
            && part.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit())
    };
    let is_name = value.split(['-', '_', '.']).all(is_part);
    let is_existing_secret = name.array_windows().any(|pair| pair == &["existing", "secret"]);
    is_name
        && if is_existing_secret {
            count_random_chars(value.as_bytes()) < 10
        } else {
            value.contains(['-', '_']) && is_technical_term(value) && !ends_with_password_word(name)
        }
}

/// Whether `value` is a list of rules such as `required|string|min:12`.
fn is_validation_rule(value: &str) -> bool {
    #[rustfmt::skip]
    const RULES: &[&str] = &[
        "alpha_dash", "alpha_num", "bail", "between", "confirmed", "digits", "filled", "integer",
        "letters", "max", "min", "nullable", "numbers", "numeric", "required", "size", "sometimes",
        "string", "symbols", "uncompromised",
    ];
    let is_rule = |rule: &str| {
        let name = rule.trim_end_matches(|c: char| c.is_ascii_digit() || ":=".contains(c));
        RULES.contains(&name) || name.is_empty() && rule.len() <= 3
    };
    value.contains(['|', ','])
        && value.contains(char::is_alphabetic)
        && value.split(['|', ',']).all(is_rule)
}

/// Whether the variable is a text for the user, as in `PASSWORD_LABEL="Enter your password"`.
fn is_label(name: &[String], value: &str) -> bool {
    const TEXT_WORDS: &[&str] =
        &["description", "help", "label", "message", "placeholder", "prompt", "title", "tooltip"];
    let is_word = |word: &str| {
        let word = word.trim_matches(['(', ')', ',', '.', ':', '!', '?']);
        word.chars().all(|c| c.is_alphabetic() || "'-".contains(c)) || word.parse::<u8>().is_ok()
    };
    name.last().is_some_and(|last| TEXT_WORDS.contains(&last.as_str()))
        && value.contains(' ')
        && value.split_whitespace().all(is_word)
}

/// Whether every word of `value` describes the key to put there, as in `a-random-32-byte-key`.
fn describes_a_key(value: &str) -> bool {
    #[rustfmt::skip]
    const WORDS: &[&str] = &[
        "a", "at", "be", "bit", "byte", "bytes", "change", "char", "character", "characters",
        "chars", "encryption", "exactly", "generate", "here", "hex", "in", "is", "jwt", "key",
        "least", "long", "me", "min", "minimum", "must", "of", "production", "random", "replace",
        "secret", "secure", "some", "string", "super", "this", "to", "token", "with", "your",
    ];
    const KEY_LENGTHS: &[&str] = &["", "16", "24", "32", "48", "64", "128", "256", "512"];
    let words = name_words(value);
    words.len() >= 3
        && words.iter().all(|word| WORDS.contains(&word.as_str()))
        && value.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_- ".contains(&byte))
        && value.split(|c: char| !c.is_ascii_digit()).all(|number| KEY_LENGTHS.contains(&number))
}
