//! Whether a value with no known shape is a secret, by its name, its text and the kind of file.
//!
//! The classifier masks whatever might be one. A finding stops a commit, so this asks for more.

use super::kind::Strictness;
use crate::secret::{Strength, is_uuid, noise_in, strength, words};

/// Every name that makes a claim holds one of these.
#[rustfmt::skip]
pub const NAME_KEYWORDS: &[&str] = &[
    "auth", "bindpw", "credential", "key", "pass", "pepper", "psk", "pwd", "rootpw", "salt", "secret",
    "token", "_pw", "_pat",
];

/// What a name says that its value is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Claim {
    /// Chosen by a person, and so possibly a word.
    Password,
    /// Issued or generated.
    Credential,
    /// Some key or salt, which as often is no secret at all.
    Key,
}

#[rustfmt::skip]
const QUALIFIERS: &[&str] = &[
    "b", "base", "data", "default", "dev", "enc", "encoded", "hex", "live", "local", "new", "old", "plain",
    "primary", "prod", "production", "secondary", "staging", "str", "string", "text", "v", "val", "value",
];
#[rustfmt::skip]
const SECRET_KEYS: &[&str] = &[
    "access", "account", "admin", "api", "app", "application", "auth", "client", "consumer", "cookie",
    "crypt", "deploy", "encrypt", "encryption", "hmac", "in", "jwt", "license", "master", "nonce", "priv",
    "private", "role", "secret", "service", "session", "shared", "signing", "storage", "subscription",
];
#[rustfmt::skip]
const NOT_SECRET: &[&str] = &[
    "cache", "cancel", "change", "continuation", "csrf", "foreign", "gpg", "hashed", "idempotency", "next",
    "page", "pagination", "partition", "primary", "pub", "public", "publishable", "render", "site", "sort",
    "sync", "xsrf",
];

pub fn claim(name: &str) -> Option<Claim> {
    let mut words = words(name);
    while words.len() > 1 && words.last().is_some_and(|last| QUALIFIERS.contains(&last.as_str())) {
        words.pop();
    }
    let last = words.pop()?;
    let ends = |endings: &[&str]| endings.iter().any(|ending| last.ends_with(ending));
    let owner = words.last().map_or("", String::as_str);
    if NOT_SECRET.contains(&owner)
        || words.iter().any(|word| word == "public" || word == "encrypted") && last == "token"
    {
        None
    } else if ["pass", "passwords", "pw", "pwd", "psk", "passcode"].contains(&last.as_str())
        || ends(&[
            "password",
            "passwd",
            "passphrase",
            "bindpw",
            "rootpw",
            "requirepass",
            "masterauth",
            "storepass",
            "keypass",
            "dbpass",
            "sshpass",
        ])
    {
        Some(Claim::Password)
    } else if ends(&["secret", "token", "credential", "credentials"])
        || ["auth", "authorization"].contains(&last.as_str())
    {
        Some(Claim::Credential)
    } else if let Some(start) = last.strip_suffix("key") {
        let is_secret = SECRET_KEYS.contains(if start.is_empty() { &owner } else { &start });
        // A `key` in lower case is usually one of a map.
        let is_variable =
            start.is_empty() && !owner.is_empty() && !name.contains(char::is_lowercase);
        if is_secret { Some(Claim::Credential) } else { is_variable.then_some(Claim::Key) }
    } else {
        ["salt", "pepper", "pat"].contains(&last.as_str()).then_some(Claim::Key)
    }
}

pub fn is_plausible(claim: Claim, value: &str, strictness: Strictness) -> bool {
    let bytes = value.as_bytes();
    if value.len() < 6 || strength(bytes) == Strength::Common || value.contains(char::is_whitespace)
    {
        return false;
    }
    let has = |class: fn(&u8) -> bool| bytes.iter().any(class);
    let (digit, lower, upper) =
        (has(u8::is_ascii_digit), has(u8::is_ascii_lowercase), has(u8::is_ascii_uppercase));
    let symbol = has(|b| b.is_ascii_punctuation() && !b"_-./:".contains(b));
    let classes = [digit, lower, upper, symbol].iter().filter(|has| **has).count();
    let noise = noise_in(bytes) * 100 / value.len();
    let is_random = |length| {
        value.len() >= length
            && noise >= 45
            && (digit && classes >= 2 || lower && upper && noise >= 60)
    };
    let looks_real = match (strictness, claim) {
        (Strictness::Generated, _) => false,
        (Strictness::Config, Claim::Password) => {
            digit
                || symbol
                || lower && upper && noise >= 20
                || is_random(8)
                || is_made_of_words(value)
        }
        (Strictness::Config, Claim::Credential) => {
            is_random(10) || value.len() >= 8 && digit && (lower || upper)
        }
        (Strictness::Config, Claim::Key) => is_random(20),
        (Strictness::Code, Claim::Password) => {
            is_random(10) || value.len() >= 8 && digit && classes >= 3
        }
        (Strictness::Code, Claim::Credential) => is_random(16),
        (Strictness::Sample, Claim::Password) => is_random(12) && classes >= 3,
        (Strictness::Sample, Claim::Credential) => is_random(24),
        (Strictness::Code | Strictness::Sample, Claim::Key) => false,
    };
    looks_real && !is_placeholder(value) && !is_reference(value) && !is_other_data(value)
}

/// `sunshine` or `red-fox-sleeps`, but not a label, a type or the name of a setting.
fn is_made_of_words(value: &str) -> bool {
    #[rustfmt::skip]
    const TERMS: &[&str] = &[
        "always", "boolean", "compat", "disabled", "enabled", "encrypted", "hidden", "ignore", "inherit", "masked",
        "number", "object", "prompt", "string", "undefined", "unknown", "varchar",
    ];
    value.bytes().all(|b| b.is_ascii_lowercase() || b == b'-')
        && value.matches('-').count() != 1
        && !value.starts_with('-')
        && !TERMS.contains(&value)
}

/// `your-api-key-here`, `<token>`, `abc123`: put there to be replaced, or to show the form.
pub fn is_placeholder(value: &str) -> bool {
    #[rustfmt::skip]
    const ANYWHERE: &[&str] = &[
        "changeme", "change-me", "change_me", "changethis", "dummy", "example", "placeholder", "redacted",
        "replaceme", "xxxx", "****", "...", "\u{2026}", "notreal", "abcdef", "123456", "qwerty", "foobar",
    ];
    #[rustfmt::skip]
    const WORDS: &[&str] = &[
        "bar", "change", "fake", "fixme", "foo", "here", "insert", "invalid", "mock", "my", "replace",
        "sample", "some", "test", "testing", "todo", "wrong", "your",
    ];
    const SELF: &[&str] = &["password", "passwd", "secret", "token", "apikey"];
    let lower = value.to_ascii_lowercase();
    let words = words(value);
    let is_plain = value.bytes().all(|b| b.is_ascii_alphabetic() || b"_-.".contains(&b));
    let one_case = value == lower || value == value.to_ascii_uppercase();
    ANYWHERE.iter().any(|filler| lower.contains(filler))
        || is_wordy(value)
            && (one_case || words.len() > 1 && WORDS.contains(&words[0].as_str()))
            && words.iter().any(|word| WORDS.contains(&word.as_str()))
        || is_plain && lower.starts_with("test")
        || is_plain && SELF.iter().any(|word| lower.contains(word))
        || matches!(
            value.as_bytes(),
            [b'<', .., b'>'] | [b'[', .., b']'] | [b'_', b'_', .., b'_', b'_']
        )
        || value.as_bytes().windows(2).filter(|pair| pair[0] == pair[1]).count() * 3
            > value.len() * 2
}

/// It says where the secret is, or holds it encrypted or hashed.
fn is_reference(value: &str) -> bool {
    const INSIDE: &[&str] = &[
        "${",
        "{{",
        "$(",
        "<%",
        "%(",
        "#{",
        "%{",
        "://",
        "process.env",
        "os.environ",
        "ENV[",
        "{}",
    ];
    #[rustfmt::skip]
    const STARTS: &[&str] = &[
        "ENC[", "ENC(", "encrypted:", "arn:", "vault:", "env:", "file:", "ref+", "secret:", "projects/",
        "./", "../", "~/", "pbkdf2", "bcrypt", "argon2", "scrypt", "sha1$", "md5$", "sha256", "sha512",
        "SCRAM-", "workspace:", "catalog:", "npm:", "link:", "@Microsoft.KeyVault", "@string/", "AgA", "AgB", "AgC", "AgD", "%s", "%v",
    ];
    let is_name =
        |text: &str| text.bytes().all(|b| b.is_ascii_alphanumeric() || b"_.:".contains(&b));
    INSIDE.iter().any(|mark| value.contains(mark))
        || STARTS.iter().any(|start| value.starts_with(start))
        || match value.as_bytes() {
            // `$NAME`, or a hash in crypt's form.
            [b'$', ..] => {
                is_name(&value[1..]) && is_wordy(value)
                    || value[1..]
                        .split_once('$')
                        .is_some_and(|(id, _)| id.len() <= 8 && is_name(id))
                        && value.len() > 30
            }
            [b'%', .., b'%'] | [b'@', .., b'@'] | [b'{', .., b'}'] => true,
            [b'{', ..] => value.contains('}'),
            // A YAML alias, anchor or tag, or a path.
            [b'*' | b'&' | b'!' | b'/' | b'@' | b':', ..] => {
                is_wordy(value) && !value.contains(|c: char| c.is_ascii_digit())
                    || value.matches('/').count() > 1 && is_wordy(value)
            }
            _ => false,
        }
}

/// Code, an id, a version or a file's name, which a secret's name is often given too.
fn is_other_data(value: &str) -> bool {
    const FILES: &[&str] =
        &[".crt", ".jks", ".js", ".json", ".key", ".p12", ".pem", ".txt", ".yaml", ".yml"];
    let version = value.trim_start_matches(['^', '~', '>', '<', '=', 'v']);
    let is_version =
        version.split(['.', '-']).take(2).filter(|part| part.parse::<u16>().is_ok()).count() == 2
            && version.contains('.');
    let is_call = value
        .split_once(['(', '['])
        .is_some_and(|(name, _)| name.len() >= 3 && noise_in(name.as_bytes()) * 2 < name.len())
        && value.trim_end_matches([',', ';']).ends_with([')', ']', '(']);
    let is_constant = value.contains('_')
        && value.bytes().all(|b| b.is_ascii_uppercase() || b.is_ascii_digit() || b == b'_');
    is_uuid(value)
        || is_version
        || is_call
        || is_wordy(value) && is_constant
        || FILES.iter().any(|ending| value.ends_with(ending))
        || !value.is_ascii() && !value.contains(|c: char| c.is_ascii_digit())
        || value.starts_with("-----")
        || value.starts_with("0x") && value.len() <= 18
}

/// Among random characters, short words turn up by chance, so most of it must be words.
fn is_wordy(text: &str) -> bool {
    noise_in(text.as_bytes()) * 3 < text.len()
}
