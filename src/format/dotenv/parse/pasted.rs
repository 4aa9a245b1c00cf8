//! Distinguishes the last line of a wrapped base64 secret from a variable with an empty value.
//!
//! Base64 can end in `=` or `==`, so its last line looks like an assignment. Variable names are
//! printed, stored unencrypted and copied into templates, so such a line must not become a name.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::blank::is_blank;

/// A line counts as wrapped base64 only if the line above ends in this many base64 characters.
const MIN_WRAPPED_LENGTH: usize = 16;

/// The number of base64 characters at the end of the last line of `text`.
pub fn base64_at_end(text: &str) -> usize {
    let line =
        text.trim_end_matches(['\n', '\r']).trim_end_matches(is_blank).trim_end_matches('\\');
    let before = line.trim_end_matches(|c: char| c.is_ascii_alphanumeric() || "+/-_".contains(c));
    let end = &line[before.len()..];
    // A hash or a UUID is complete as it is.
    let is_hex = end.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-');
    if is_hex { 0 } else { end.len() }
}

/// Whether the line `key=rest` is base64 with its padding. `above` is the number of base64
/// characters at the end of the previous line.
pub fn is_pasted_line(key: &str, rest: &str, above: usize) -> bool {
    if !key.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte)) {
        return false;
    }
    let after = rest.trim_start_matches('=');
    let padding = 1 + rest.len() - after.len();
    let comment = after.trim_start_matches(is_blank);
    let is_bare = comment.is_empty() || comment.starts_with('#') && comment.len() < after.len();
    let line = Line { key, padding, above };
    if !is_bare {
        // The secret was part of a URL or a connection string, which goes on after it.
        let has_more_text = line.follows_base64() && after.starts_with([';', ',', '@', '&']);
        return (padding == 2 || has_more_text) && line.is_random(8);
    }
    match padding {
        1 => line.is_base64_with_one_equals(),
        2 => line.is_base64_with_two_equals(),
        // Base32 ends in up to six `=`.
        _ => line.is_alphanumeric() && padding <= 6 && (key.len() + padding).is_multiple_of(8),
    }
}

/// A line that is a name followed by one or more `=`.
struct Line<'a> {
    key: &'a str,
    /// The number of `=` after the name.
    padding: usize,
    /// How many base64 characters the line above ends in.
    above: usize,
}

impl Line<'_> {
    /// `NAME=` is common, so the name itself must look random. Below a base64 line, a shorter
    /// random name is enough.
    fn is_base64_with_one_equals(&self) -> bool {
        if self.follows_base64() && self.has_both_cases() && is_camel_case(self.key) {
            return false;
        }
        if self.is_random(if self.follows_base64() { 6 } else { 12 }) {
            return true;
        }
        if !self.has_both_cases() {
            return self.completes_base64()
                && self.is_alphanumeric()
                && self.key.len() >= 12
                && self.has_non_word_percent(50);
        }
        if self.completes_base64()
            && (self.has_non_word_percent(25) || has_many_word_starts(self.key))
        {
            return true;
        }
        if self.is_alphanumeric() && self.completes_base64() {
            // Before one `=`, the last character of base64 has two zero bits.
            return self.key.ends_with(|last| "AEIMQUYcgkosw048".contains(last));
        }
        self.key.len() >= 20 && has_many_word_starts(self.key)
    }

    /// `SEPARATOR==` gives a variable the value `=`. That is rare, so less evidence is needed.
    fn is_base64_with_two_equals(&self) -> bool {
        let has_digit = self.key.contains(|c: char| c.is_ascii_digit());
        if self.has_both_cases() && (self.has_non_word_percent(25) || self.completes_base64()) {
            return true;
        }
        if !self.is_alphanumeric() {
            return self.has_both_cases() && has_digit;
        }
        if has_digit && self.key.len() >= 8
            || self.key.contains(char::is_lowercase) && self.fills_groups_of_four(0)
        {
            return true;
        }
        // Before `==`, the last character of base64 has four zero bits.
        self.completes_base64() && self.key.ends_with(['A', 'Q', 'g', 'w'])
    }

    fn follows_base64(&self) -> bool {
        self.above >= MIN_WRAPPED_LENGTH
    }

    /// Whether this line completes the base64 above it, which has groups of four characters.
    fn completes_base64(&self) -> bool {
        self.follows_base64()
            && (self.fills_groups_of_four(0) || self.fills_groups_of_four(self.above))
    }

    fn fills_groups_of_four(&self, before: usize) -> bool {
        (before + self.key.len() + self.padding).is_multiple_of(4)
    }

    fn is_alphanumeric(&self) -> bool {
        self.key.bytes().all(|byte| byte.is_ascii_alphanumeric())
    }

    fn has_both_cases(&self) -> bool {
        self.key.contains(char::is_lowercase) && self.key.contains(char::is_uppercase)
    }

    /// Whether at least this percentage of the name lies outside words.
    fn has_non_word_percent(&self, percent: usize) -> bool {
        (self.key.len() - length_in_words(self.key)) * 100 >= self.key.len() * percent
    }

    fn is_random(&self, min_length: usize) -> bool {
        self.key.len() >= min_length && self.has_both_cases() && self.has_non_word_percent(40)
    }
}

/// Whether an argument `key=rest` is a token with its padding, and not a name and a value.
pub fn is_pasted_token(key: &str, rest: &str) -> bool {
    is_pasted_line(key, rest, 0)
}

/// Whether `key` is two or more words in a row, as in `adminEmails`, `mysqlPw` or `mailAPI`.
fn is_camel_case(key: &str) -> bool {
    static WORDS: LazyLock<Option<Regex>> = LazyLock::new(|| {
        Regex::new("(?-u)^[A-Za-z][a-z]+[0-9]?([A-Z][a-z]+[0-9]?)*([A-Z][a-z]+[0-9]?|[A-Z]{2,}s?)$")
            .ok()
    });
    length_in_words(key) * 3 >= key.len() * 2
        && WORDS.as_ref().is_some_and(|words| words.is_match(key.as_bytes()))
}

/// Whether a new word would start in `key` at every fifth character or more often.
fn has_many_word_starts(key: &str) -> bool {
    let changes = key.as_bytes().array_windows().filter(|[a, b]| {
        a.is_ascii_lowercase() && b.is_ascii_uppercase()
            || a.is_ascii_digit() && b.is_ascii_alphabetic()
    });
    key.len() >= 12 && changes.count() * 5 >= key.len() && length_in_words(key) * 5 < key.len() * 4
}

/// How much of `camelCase_NAME` lies in pronounceable words and the punctuation between them.
fn length_in_words(key: &str) -> usize {
    #[rustfmt::skip]
    const ABBREVIATIONS: &[&str] = &[
        "cdn", "db", "dns", "dsn", "ftp", "gcp", "http", "https", "id", "ip", "jwt", "pwd", "smtp", "sms",
        "sql", "ssh", "ssl", "tls", "ttl",
    ];
    let bytes = key.as_bytes();
    let starts_word = |at: usize| {
        let before = bytes[at - 1];
        let here = bytes[at];
        let starts_camel_case_word =
            before.is_ascii_lowercase() || bytes.get(at + 1).is_some_and(u8::is_ascii_lowercase);
        !before.is_ascii_alphabetic()
            || !here.is_ascii_alphabetic()
            || here.is_ascii_uppercase() && starts_camel_case_word
    };
    let is_vowel = |byte: &u8| b"aeiouy".contains(&byte.to_ascii_lowercase());
    let is_word = |word: &[u8]| {
        let vowels = word.iter().filter(|byte| is_vowel(byte)).count();
        matches!(word, b"_" | b"-" | b".")
            || word.len() >= 3
                && vowels * 7 >= word.len()
                && word.split(is_vowel).all(|run| run.len() <= 3)
            || ABBREVIATIONS.iter().any(|known| known.as_bytes().eq_ignore_ascii_case(word))
    };
    let mut total = 0;
    let mut start = 0;
    for end in (1..=bytes.len()).filter(|end| *end == bytes.len() || starts_word(*end)) {
        if is_word(&bytes[start..end]) {
            total += end - start;
        }
        start = end;
    }
    total
}

#[cfg(test)]
mod tests {
    use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE, Engine};

    use super::*;

    #[test]
    fn padded_lines_are_not_names() {
        for (line, above) in [
            ("Zq50abcdefgh12345678ABCD==", 0),
            ("Zq50abcdefgh12345678ABCD=", 0),
            ("Zq50abcdefgh12345678ABCD== # old", 0),
            ("Zq50abc-efgh_2345678ABCD==", 0),
            ("Zq50abcdefgh12345678ABCD==;EndpointSuffix=core", 0),
            ("Zq50abcdefgh12345678ABC=@db/shop", 20),
            ("Zq50abc=", 20),
            ("ppyXuwNwpeA=", 32),
            ("QQ==", 64),
            ("MFRGGZDFMZTWQ2LKNNWG23Q=", 32),
            ("MFRGGZDFMY======", 0),
        ] {
            let (key, rest) = line.split_once('=').unwrap();
            assert!(is_pasted_line(key, rest, above), "{line}");
        }
    }

    #[test]
    fn blank_variables_stay_names_even_below_a_token() {
        let names = "API_KEY KEY URL DEBUG EMPTY12 S3_BUCKET AUTH0_CLIENT_ID PGSSLROOTCERT NEXT_PUBLIC_GA4_ID \
            host password address http_proxy s3Bucket dbUrl apiKey smtpPwd jwtSecret Auth0__ClientId \
            ConnectionStrings__Default oauth2ClientId googleMapsApiKey spring.datasource.url \
            awsS3BucketName myApiKeyForTheWebApp adminEmails apiKeys mailAddress corsOrigins allowedUrls \
            smtpTls mysqlPw mailAPI";
        for (name, above) in
            names.split(' ').flat_map(|name| [0, 32, 41, 64].map(|above| (name, above)))
        {
            assert!(!is_pasted_line(name, "", above), "{name} below {above}");
        }
        for name in ["SEP", "DELIMITER", "KV_SEPARATOR", "separator", "kvSeparator"] {
            assert!(!is_pasted_line(name, "=", 64), "{name}");
        }
    }

    #[test]
    fn nearly_every_last_line_of_random_base64_is_recognised() {
        let mut lines = 0;
        let mut missed = Vec::new();
        for seed in 0..4000usize {
            let mut bytes = vec![0; 5 + seed % 40];
            blake3::Hasher::new().update(&seed.to_le_bytes()).finalize_xof().fill(&mut bytes);
            let line = if seed % 2 == 0 {
                BASE64_STANDARD.encode(bytes)
            } else {
                BASE64_URL_SAFE.encode(bytes)
            };
            let Some((key, rest)) = super::super::split_assignment(&line) else { continue };
            lines += 1;
            if !is_pasted_line(key, rest, 64) {
                missed.push(line);
            }
        }
        assert!(lines > 1500 && missed.len() * 100 < lines, "{missed:?} of {lines}");
    }
}
