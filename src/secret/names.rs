//! Splits the name of a variable into words, and decides from them whether its value is a secret.

use std::sync::LazyLock;

/// Words that make a name secret, but only as whole words: DB_PASS, and not BYPASS.
#[rustfmt::skip]
const SECRET_WORDS: &[&str] = &[
    "auth", "authorization", "bearer", "cookie", "cred", "credential", "dsn", "jwt", "key",
    "mnemonic", "otp", "pass", "passcode", "pat", "pepper", "pin", "psk", "pw", "pwd", "salt",
    "sig", "signature", "webhook",
];

/// Words that also count at the end of a longer one: PGPASSWORD, BINDPW, APIKEY.
#[rustfmt::skip]
const SECRET_ENDINGS: &[&str] = &[
    "accesskey", "apikey", "appkey", "authkey", "basicauth", "bindpw", "dbpass", "dbpwd",
    "encryptionkey", "masterauth", "masterkey", "passphrase", "passwd", "password", "privatekey",
    "privkey", "requirepass", "rootpw", "secret", "secretkey", "signingkey", "sshpass", "storepass",
    "token",
];

/// First words that make a longer name secret, as in AWS_ANYTHING.
const SECRET_PREFIXES: &[&str] = &["aws", "github"];

/// Last words of a name whose value is not secret if it is a number, as in TOKEN_TTL=15m.
#[rustfmt::skip]
const QUANTITY_WORDS: &[&str] = &[
    "age", "attempts", "bits", "cost", "count", "days", "duration", "expiration", "expire",
    "expires", "expiry", "hours", "in", "interval", "leeway", "length", "lifetime", "limit", "max",
    "min", "minutes", "ms", "port", "retries", "rounds", "seconds", "size", "timeout", "tokens",
    "ttl", "version",
];
/// Last words of a name whose value is not secret if it is a path or a URL, as in KEY_FILE=./key.
#[rustfmt::skip]
const LOCATION_WORDS: &[&str] = &[
    "audience", "callback", "credentials", "dir", "endpoint", "file", "host", "issuer", "path",
    "uri", "url",
];
/// Last words of a name whose value is not secret if it is plain text, as in AUTH_METHOD=ldap.
#[rustfmt::skip]
const LABEL_WORDS: &[&str] = &[
    "acl", "actor", "alg", "algo", "algorithm", "arn", "attribute", "audience", "backend", "branch",
    "broker", "bucket", "claim", "domain", "driver", "email", "env", "field", "format", "guard",
    "header", "host", "issuer", "mechanism", "method", "mode", "model", "name", "org", "output",
    "owner", "policy", "prefix", "profile", "provider", "realm", "ref", "region", "repo",
    "repository", "samesite", "scheme", "scope", "source", "stage", "strategy", "table", "type",
    "user", "username", "version", "zone",
];

/// The words of `DB_PASSWORD2`, `apiKey` or `x-auth-token`, in lower case and without digits.
pub fn name_words(name: &str) -> Vec<String> {
    with_words(name, |words| words.iter().map(|word| (*word).to_owned()).collect())
}

/// Calls `use_words` with the words of `name`. The words share one string to save allocations,
/// because a large file has thousands of names.
fn with_words<T>(name: &str, use_words: impl FnOnce(&[&str]) -> T) -> T {
    let mut spaced = String::with_capacity(name.len() + 8);
    let mut previous = '_';
    let mut chars = name.chars().peekable();
    while let Some(c) = chars.next() {
        if c.is_alphabetic() {
            let next_is_lower = chars.peek().is_some_and(|next| next.is_lowercase());
            let starts_camel_case_word =
                c.is_uppercase() && (previous.is_lowercase() || next_is_lower);
            if starts_camel_case_word || !previous.is_alphabetic() {
                spaced.push(' ');
            }
            if c.is_ascii() {
                spaced.push(c.to_ascii_lowercase());
            } else {
                spaced.extend(c.to_lowercase());
            }
        }
        previous = c;
    }
    use_words(&Vec::from_iter(spaced.split_ascii_whitespace()))
}

fn is_secret_word(word: &str) -> bool {
    let listed = |word: &str| {
        may_contain_secret_word(word)
            && (SECRET_ENDINGS.iter().any(|ending| word.ends_with(ending))
                || SECRET_WORDS.contains(&word))
    };
    listed(word) || word.strip_suffix('s').is_some_and(listed)
}

/// A quick test that is false for most names that are not secret. It does not split the name.
fn may_contain_secret_word(name: &str) -> bool {
    /// A bit set of the last three letters of each secret word, with five bits for each letter. A
    /// two-letter word is entered once for every possible letter before it.
    static SUFFIX_BITS: LazyLock<Box<[u8]>> = LazyLock::new(|| {
        let mut suffix_bits = vec![0; (1 << 15) / 8];
        for word in [SECRET_WORDS, SECRET_ENDINGS, SECRET_PREFIXES].concat() {
            for before in 0..32 {
                let suffix = word.bytes().fold(before, push_letter);
                suffix_bits[suffix / 8] |= 1 << (suffix % 8);
            }
        }
        suffix_bits.into()
    });
    fn push_letter(suffix: usize, byte: u8) -> usize {
        (suffix << 5 | usize::from(byte & 31)) & 0x7fff
    }
    let suffix_bits = &**SUFFIX_BITS;
    let mut suffixes = name.bytes().scan(0, |suffix, byte| {
        *suffix = push_letter(*suffix, byte);
        Some(*suffix)
    });
    !name.is_ascii() || suffixes.any(|suffix| suffix_bits[suffix / 8] >> (suffix % 8) & 1 == 1)
}

/// Whether a variable of this name could be a secret, whatever its value.
pub(super) fn may_be_secret(name: &str) -> bool {
    may_contain_secret_word(name) && with_words(name, words_indicate_secret)
}

fn words_indicate_secret(words: &[&str]) -> bool {
    // `KeyError: 'PORT'` must stay readable, because it says why a service did not start.
    if words.last().is_some_and(|word| ["error", "exception", "warning"].contains(word)) {
        return false;
    }
    let follows_public = |at: usize| at > 0 && matches!(words[at - 1], "public" | "publishable");
    let secret = |(at, word): (usize, &&str)| {
        is_secret_word(word) && !(*word == "key" && follows_public(at))
    };
    words.iter().enumerate().any(secret) || words.len() > 1 && SECRET_PREFIXES.contains(&words[0])
}

/// Whether `value` is a secret by its name alone.
pub fn is_secret_by_name(name: &str, value: &str) -> bool {
    let use_words = |words: &[&str]| {
        words_indicate_secret(words)
            && !is_boolean_or_null(value)
            && !describes_a_secret(words, value)
    };
    may_contain_secret_word(name) && with_words(name, use_words)
}

/// Whether `value` looks more like a password than like a name.
pub(super) fn looks_like_password(value: &str) -> bool {
    value.len() >= 10
        && value.bytes().all(|byte| byte.is_ascii_alphanumeric())
        && value.bytes().filter(u8::is_ascii_digit).count() >= 2
        && value.contains(char::is_uppercase)
        && value.contains(char::is_lowercase)
}

fn is_boolean_or_null(value: &str) -> bool {
    #[rustfmt::skip]
    const KEYWORDS: &[&str] = &[
        "", "0", "1", "disabled", "enabled", "false", "nil", "no", "none", "null", "off", "on",
        "true", "undefined", "yes",
    ];
    KEYWORDS.iter().any(|keyword| keyword.eq_ignore_ascii_case(value.trim()))
}

/// Whether `value` is a number with an optional unit, such as `15m` or `30 days`.
fn is_quantity(value: &str) -> bool {
    let number = value.trim_end_matches(|c: char| c.is_ascii_alphabetic() || c == ' ');
    (1..=12).contains(&number.len())
        && value.len() - number.len() <= 8
        && number.chars().all(|c| c.is_ascii_digit() || "._-".contains(c))
}

/// Whether the variable is a setting about a secret, such as TOKEN_TTL=15m or AUTH_METHOD=ldap.
/// Both the last word of the name and the value must fit.
fn describes_a_secret(words: &[&str], value: &str) -> bool {
    let Some(last) = words.last().copied() else { return false };
    let has_word = |names: &[&str]| words.iter().any(|word| names.contains(word));
    // A webhook's URL is itself the secret, and a header with a value is more than a header name.
    if has_word(&["webhook", "dsn", "secret"]) && value.contains("://")
        || last == "header" && !value.chars().all(|c| c.is_ascii_alphabetic() || "-_".contains(c))
    {
        return false;
    }
    // In a manifest, `next-auth` is a package, `id-token` a permission and `secretKeyRef` a
    // pointer.
    let is_version = value
        .trim_start_matches(['^', '~', '>', '<', '=', ' '])
        .starts_with(|c: char| c.is_ascii_digit() || c == '*');
    if has_word(&["dependencies"]) && (is_version || value.starts_with("workspace:"))
        || has_word(&["permissions"]) && ["read", "write"].contains(&value)
        || matches!(words, [.., "key", "ref", _])
    {
        return true;
    }
    // In PASSWORD_PROD_USER or API_KEY_BACKEND, the last word may say whose secret it is.
    let is_word = !value.contains(|c: char| c.is_ascii_digit() || c.is_uppercase());
    let is_user = last.starts_with("user");
    let last_word_is_owner = has_word(&["pass", "passwd", "password", "pwd"])
        && (!is_word || is_user)
        || is_user && value.contains(':')
        || ["backend", "env", "owner", "stage", "user"].contains(&last)
            && looks_like_password(value);

    let is_plain = value.chars().all(|c| c.is_alphanumeric() || " _-./:@,\\".contains(c));
    let is_location = value.contains("://")
        || is_plain && (value.starts_with('/') || value.contains('.') && last != "credentials")
        || ["./", "~/"].iter().any(|start| value.starts_with(start));
    QUANTITY_WORDS.contains(&last) && is_quantity(value)
        || LOCATION_WORDS.contains(&last) && is_location
        || LABEL_WORDS.contains(&last.strip_suffix('s').unwrap_or(last))
            && is_plain
            && !last_word_is_owner
}
