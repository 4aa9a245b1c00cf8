//! Decides whether a value that is not a known token is a secret, from its name, its text and the
//! kind of file.
//!
//! The classifier masks every value that might be a secret. A finding blocks a commit, so this
//! module requires more evidence.

use super::file_kind::Strictness;
use crate::secret::{Strength, count_random_chars, is_uuid, name_words, strength};

/// The detector examines a name only if it contains one of these keywords.
#[rustfmt::skip]
pub const NAME_KEYWORDS: &[&str] = &[
    "auth", "bindpw", "credential", "key", "pass", "pepper", "psk", "pwd", "rootpw", "salt", "secret",
    "token", "_pw", "_pat",
];

/// The kind of secret that a variable's name suggests.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SecretKind {
    /// Chosen by a person, so it may be an ordinary word.
    Password,
    /// Issued by a service or generated, so it looks random.
    Credential,
    /// A key or salt of unknown purpose, which is often not secret at all.
    Key,
}

/// Words that are ignored at the end of a name: `password_prod` is treated as `password`.
#[rustfmt::skip]
const QUALIFIERS: &[&str] = &[
    "b", "base", "data", "default", "dev", "enc", "encoded", "hex", "live", "local", "new", "old",
    "plain", "primary", "prod", "production", "secondary", "staging", "str", "string", "text", "v",
    "val", "value",
];
/// Words before `key` that make it a credential, as in `api_key`.
#[rustfmt::skip]
const SECRET_KEY_MODIFIERS: &[&str] = &[
    "access", "account", "admin", "api", "app", "application", "auth", "client", "consumer",
    "cookie", "crypt", "deploy", "encrypt", "encryption", "hmac", "in", "jwt", "license", "master",
    "nonce", "priv", "private", "role", "secret", "service", "session", "shared", "signing",
    "storage", "subscription",
];
/// Words that make the next word harmless, as in `public_key` or `page_token`.
#[rustfmt::skip]
const NON_SECRET_MODIFIERS: &[&str] = &[
    "cache", "cancel", "change", "continuation", "csrf", "foreign", "gpg", "hashed", "idempotency",
    "next", "page", "pagination", "partition", "primary", "pub", "public", "publishable", "render",
    "site", "sort", "sync", "xsrf",
];

#[rustfmt::skip]
const PASSWORD_SUFFIXES: &[&str] = &[
    "password", "passwd", "passphrase", "bindpw", "rootpw", "requirepass", "masterauth",
    "storepass", "keypass", "dbpass", "sshpass",
];

impl SecretKind {
    /// The kind of secret that a variable with this name holds. `None` if it holds no secret.
    pub fn from_name(name: &str) -> Option<Self> {
        let mut words = name_words(name);
        while words.len() > 1
            && words.last().is_some_and(|last| QUALIFIERS.contains(&last.as_str()))
        {
            words.pop();
        }
        let last = words.pop()?;
        let last = last.as_str();
        let previous = words.last().map_or("", String::as_str);
        let has_suffix = |suffixes: &[&str]| suffixes.iter().any(|suffix| last.ends_with(suffix));

        if NON_SECRET_MODIFIERS.contains(&previous)
            || last == "token" && words.iter().any(|word| word == "public" || word == "encrypted")
        {
            return None;
        }
        if ["pass", "passwords", "pw", "pwd", "psk", "passcode"].contains(&last)
            || has_suffix(PASSWORD_SUFFIXES)
        {
            return Some(Self::Password);
        }
        if has_suffix(&["secret", "token", "credential", "credentials"])
            || ["auth", "authorization"].contains(&last)
        {
            return Some(Self::Credential);
        }
        let Some(prefix) = last.strip_suffix("key") else {
            return ["salt", "pepper", "pat"].contains(&last).then_some(Self::Key);
        };
        // The modifier is `api` in both `api_key` and `apikey`.
        let modifier = if prefix.is_empty() { previous } else { prefix };
        if SECRET_KEY_MODIFIERS.contains(&modifier) {
            return Some(Self::Credential);
        }
        // In lower case, `key` usually means the key of a map.
        let is_env_variable =
            prefix.is_empty() && !previous.is_empty() && !name.contains(char::is_lowercase);
        is_env_variable.then_some(Self::Key)
    }
}

/// Whether `value` looks like a real secret of this `kind`, in a file with this `strictness`.
pub fn is_plausible(kind: SecretKind, value: &str, strictness: Strictness) -> bool {
    let bytes = value.as_bytes();
    if value.len() < 6 || strength(bytes) == Strength::Common || value.contains(char::is_whitespace)
    {
        return false;
    }
    let has_class = |class: fn(&u8) -> bool| bytes.iter().any(class);
    let has_digit = has_class(u8::is_ascii_digit);
    let has_lower = has_class(u8::is_ascii_lowercase);
    let has_upper = has_class(u8::is_ascii_uppercase);
    let has_symbol = has_class(|byte| byte.is_ascii_punctuation() && !b"_-./:".contains(byte));
    let class_count =
        [has_digit, has_lower, has_upper, has_symbol].iter().filter(|is_used| **is_used).count();
    let random_percent = count_random_chars(bytes) * 100 / value.len();
    let is_random = |min_length| {
        value.len() >= min_length
            && random_percent >= 45
            && (has_digit && class_count >= 2 || has_lower && has_upper && random_percent >= 60)
    };
    let looks_real = match (strictness, kind) {
        (Strictness::Generated, _) => false,
        (Strictness::Config, SecretKind::Password) => {
            has_digit
                || has_symbol
                || has_lower && has_upper && random_percent >= 20
                || is_random(8)
                || is_word_password(value)
        }
        (Strictness::Config, SecretKind::Credential) => {
            is_random(10) || value.len() >= 8 && has_digit && (has_lower || has_upper)
        }
        (Strictness::Config, SecretKind::Key) => is_random(20),
        (Strictness::Code, SecretKind::Password) => {
            is_random(10) || value.len() >= 8 && has_digit && class_count >= 3
        }
        (Strictness::Code, SecretKind::Credential) => is_random(16),
        (Strictness::Sample, SecretKind::Password) => is_random(12) && class_count >= 3,
        (Strictness::Sample, SecretKind::Credential) => is_random(24),
        (Strictness::Code | Strictness::Sample, SecretKind::Key) => false,
    };
    looks_real && !is_placeholder(value) && !is_reference(value) && !is_other_data(value)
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

/// Whether `value` is meant to be replaced or only shows a format, such as `your-api-key-here` or
/// `<token>`.
pub fn is_placeholder(value: &str) -> bool {
    #[rustfmt::skip]
    const PLACEHOLDER_SUBSTRINGS: &[&str] = &[
        "changeme", "change-me", "change_me", "changethis", "dummy", "example", "placeholder",
        "redacted", "replaceme", "xxxx", "****", "...", "\u{2026}", "notreal", "abcdef", "123456",
        "qwerty", "foobar",
    ];
    #[rustfmt::skip]
    const PLACEHOLDER_WORDS: &[&str] = &[
        "bar", "change", "fake", "fixme", "foo", "here", "insert", "invalid", "mock", "my",
        "replace", "sample", "some", "test", "testing", "todo", "wrong", "your",
    ];
    const SECRET_NAMES: &[&str] = &["password", "passwd", "secret", "token", "apikey"];
    let lower = value.to_ascii_lowercase();
    let words = name_words(value);
    let is_plain = value.bytes().all(|b| b.is_ascii_alphabetic() || b"_-.".contains(&b));
    let is_single_case = value == lower || value == value.to_ascii_uppercase();
    let has_placeholder_word = || {
        is_mostly_words(value)
            && (is_single_case || words.len() > 1 && PLACEHOLDER_WORDS.contains(&words[0].as_str()))
            && words.iter().any(|word| PLACEHOLDER_WORDS.contains(&word.as_str()))
    };
    let is_bracketed = matches!(
        value.as_bytes(),
        [b'<', .., b'>'] | [b'[', .., b']'] | [b'_', b'_', .., b'_', b'_']
    );
    PLACEHOLDER_SUBSTRINGS.iter().any(|substring| lower.contains(substring))
        || has_placeholder_word()
        || is_plain && lower.starts_with("test")
        || is_plain && SECRET_NAMES.iter().any(|word| lower.contains(word))
        || is_bracketed
        || is_repetitive(value)
}

/// Whether more than two thirds of the bytes repeat the byte before them, as in `00000001`.
fn is_repetitive(value: &str) -> bool {
    let repeats = value.as_bytes().windows(2).filter(|pair| pair[0] == pair[1]).count();
    repeats * 3 > value.len() * 2
}

/// Whether `value` only says where the secret is, or is the secret in encrypted or hashed form.
fn is_reference(value: &str) -> bool {
    const REFERENCE_MARKERS: &[&str] = &[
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
    const REFERENCE_PREFIXES: &[&str] = &[
        "ENC[", "ENC(", "encrypted:", "arn:", "vault:", "env:", "file:", "ref+", "secret:",
        "projects/", "./", "../", "~/", "pbkdf2", "bcrypt", "argon2", "scrypt", "sha1$", "md5$",
        "sha256", "sha512", "SCRAM-", "workspace:", "catalog:", "npm:", "link:",
        "@Microsoft.KeyVault", "@string/", "AgA", "AgB", "AgC", "AgD", "%s", "%v",
    ];
    let is_name =
        |text: &str| text.bytes().all(|b| b.is_ascii_alphanumeric() || b"_.:".contains(&b));
    REFERENCE_MARKERS.iter().any(|marker| value.contains(marker))
        || REFERENCE_PREFIXES.iter().any(|prefix| value.starts_with(prefix))
        || match value.as_bytes() {
            // `$NAME`, or a hash in the format of crypt(3), such as `$2b$...`.
            [b'$', ..] => {
                is_name(&value[1..]) && is_mostly_words(value)
                    || value[1..]
                        .split_once('$')
                        .is_some_and(|(id, _)| id.len() <= 8 && is_name(id))
                        && value.len() > 30
            }
            [b'%', .., b'%'] | [b'@', .., b'@'] | [b'{', .., b'}'] => true,
            [b'{', ..] => value.contains('}'),
            // A YAML alias, a YAML anchor, a YAML tag, or a path.
            [b'*' | b'&' | b'!' | b'/' | b'@' | b':', ..] => {
                is_mostly_words(value) && !value.contains(|c: char| c.is_ascii_digit())
                    || value.matches('/').count() > 1 && is_mostly_words(value)
            }
            _ => false,
        }
}

/// Whether `value` is code, an id, a version or a file name. Such values are often assigned to
/// names like `token` too.
fn is_other_data(value: &str) -> bool {
    const FILE_EXTENSIONS: &[&str] =
        &[".crt", ".jks", ".js", ".json", ".key", ".p12", ".pem", ".txt", ".yaml", ".yml"];
    let version = value.trim_start_matches(['^', '~', '>', '<', '=', 'v']);
    let is_version =
        version.split(['.', '-']).take(2).filter(|part| part.parse::<u16>().is_ok()).count() == 2
            && version.contains('.');
    let is_call = value.split_once(['(', '[']).is_some_and(|(name, _)| {
        name.len() >= 3 && count_random_chars(name.as_bytes()) * 2 < name.len()
    }) && value.trim_end_matches([',', ';']).ends_with([')', ']', '(']);
    let is_constant = value.contains('_')
        && value.bytes().all(|b| b.is_ascii_uppercase() || b.is_ascii_digit() || b == b'_');
    is_uuid(value)
        || is_version
        || is_call
        || is_mostly_words(value) && is_constant
        || FILE_EXTENSIONS.iter().any(|extension| value.ends_with(extension))
        || !value.is_ascii() && !value.contains(|c: char| c.is_ascii_digit())
        || value.starts_with("-----")
        || value.starts_with("0x") && value.len() <= 18
}

/// Whether more than two thirds of `text` is not random. A few words would not be enough, because
/// short words occur in random text by chance.
fn is_mostly_words(text: &str) -> bool {
    count_random_chars(text.as_bytes()) * 3 < text.len()
}
