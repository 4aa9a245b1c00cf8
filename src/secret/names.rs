//! Whether a name says that its value is a secret.

use std::sync::LazyLock;

#[rustfmt::skip]
const SECRET_WORDS: &[&str] = &[
    "auth", "authorization", "bearer", "cookie", "cred", "credential", "dsn", "jwt", "key",
    "mnemonic", "otp", "pass", "passcode", "pat", "pepper", "pin", "psk", "pw", "pwd", "salt", "sig",
    "signature", "webhook",
];

/// Words that also count at the end of a longer one: PGPASSWORD, BINDPW, APIKEY.
#[rustfmt::skip]
const SECRET_ENDINGS: &[&str] = &[
    "accesskey", "apikey", "appkey", "authkey", "basicauth", "bindpw", "dbpass", "dbpwd", "encryptionkey",
    "masterauth", "masterkey", "passphrase", "passwd", "password", "privatekey", "privkey", "requirepass", "rootpw", "secret",
    "secretkey", "signingkey", "sshpass", "storepass", "token",
];

const SECRET_PREFIXES: &[&str] = &["aws", "github"];

/// Last words that make a name describe a secret instead of holding it, by the kind of value.
#[rustfmt::skip]
const QUANTITIES: &[&str] = &[
    "age", "attempts", "bits", "cost", "count", "days", "duration", "expiration", "expire",
    "expires", "expiry", "hours", "in", "interval", "leeway", "length", "lifetime", "limit", "max",
    "min", "minutes", "ms", "port", "retries", "rounds", "seconds", "size", "timeout", "tokens",
    "ttl", "version",
];
#[rustfmt::skip]
const PLACES: &[&str] = &[
    "audience", "callback", "credentials", "dir", "endpoint", "file", "host", "issuer", "path", "uri",
    "url",
];
#[rustfmt::skip]
const LABELS: &[&str] = &[
    "acl", "actor", "alg", "algo", "algorithm", "arn", "attribute", "audience", "backend", "branch",
    "broker", "bucket", "claim", "domain", "driver", "email", "env", "field", "format", "guard",
    "header", "host", "issuer", "mechanism", "method", "mode", "model", "name", "org", "output", "owner",
    "policy", "prefix", "profile", "provider", "realm", "ref", "region", "repo", "repository",
    "samesite", "scheme", "scope", "source", "stage", "strategy", "table", "type", "user",
    "username", "version", "zone",
];

/// The words of `DB_PASSWORD2`, `apiKey` or `x-auth-token`, in lower case and without digits.
pub fn words(name: &str) -> Vec<String> {
    with_words(name, |words| words.iter().map(|word| (*word).to_owned()).collect())
}

/// `judge` of those words, which all lie in one string: a large file has thousands of names.
fn with_words<T>(name: &str, judge: impl FnOnce(&[&str]) -> T) -> T {
    let (mut spaced, mut previous) = (String::with_capacity(name.len() + 8), '_');
    let mut chars = name.chars().peekable();
    while let Some(c) = chars.next() {
        if c.is_alphabetic() {
            let next_is_lower = chars.peek().is_some_and(|next| next.is_lowercase());
            let hump = c.is_uppercase() && (previous.is_lowercase() || next_is_lower);
            if hump || !previous.is_alphabetic() {
                spaced.push(' ');
            }
            match c.is_ascii() {
                true => spaced.push(c.to_ascii_lowercase()),
                false => spaced.extend(c.to_lowercase()),
            }
        }
        previous = c;
    }
    judge(&Vec::from_iter(spaced.split_ascii_whitespace()))
}

fn is_secret_word(word: &str) -> bool {
    let listed = |word: &str| {
        has_secret_word(word)
            && (SECRET_ENDINGS.iter().any(|ending| word.ends_with(ending))
                || SECRET_WORDS.contains(&word))
    };
    listed(word) || word.strip_suffix('s').is_some_and(listed)
}

/// False for most names that are not secret, without the cost of splitting them into words.
fn has_secret_word(name: &str) -> bool {
    /// The last three letters of each word, five bits to a letter. A word of two comes after any.
    static ENDS: LazyLock<Box<[u8]>> = LazyLock::new(|| {
        let mut ends = vec![0; (1 << 15) / 8];
        for word in [SECRET_WORDS, SECRET_ENDINGS, SECRET_PREFIXES].concat() {
            for before in 0..32 {
                let end = word.bytes().fold(before, step);
                ends[end / 8] |= 1 << (end % 8);
            }
        }
        ends.into()
    });
    fn step(end: usize, byte: u8) -> usize {
        (end << 5 | usize::from(byte & 31)) & 0x7fff
    }
    let ends = &**ENDS;
    let mut seen = name.bytes().scan(0, |end, byte| {
        *end = step(*end, byte);
        Some(*end)
    });
    !name.is_ascii() || seen.any(|end| ends[end / 8] >> (end % 8) & 1 == 1)
}

/// Whether a variable of this name could be a secret, whatever its value.
pub(super) fn may_be_secret(name: &str) -> bool {
    has_secret_word(name) && with_words(name, says_secret)
}

fn says_secret(words: &[&str]) -> bool {
    // `KeyError: 'PORT'` is the very line that says why a service did not start.
    if words.last().is_some_and(|word| ["error", "exception", "warning"].contains(word)) {
        return false;
    }
    let public = |at: usize| at > 0 && matches!(words[at - 1], "public" | "publishable");
    let secret =
        |(at, word): (usize, &&str)| is_secret_word(word) && !(*word == "key" && public(at));
    words.iter().enumerate().any(secret) || words.len() > 1 && SECRET_PREFIXES.contains(&words[0])
}

/// Whether `value` is a secret by its name alone.
pub fn is_secret_by_name(name: &str, value: &str) -> bool {
    let judge = |words: &[&str]| {
        says_secret(words) && !is_switch(value) && !describes_a_secret(words, value)
    };
    has_secret_word(name) && with_words(name, judge)
}

/// Whether it reads more like a password than like a name.
pub(super) fn is_jumble(value: &str) -> bool {
    value.len() >= 10
        && value.bytes().all(|byte| byte.is_ascii_alphanumeric())
        && value.bytes().filter(u8::is_ascii_digit).count() >= 2
        && value.contains(char::is_uppercase)
        && value.contains(char::is_lowercase)
}

fn is_switch(value: &str) -> bool {
    #[rustfmt::skip]
    const SWITCHES: &[&str] = &[
        "", "0", "1", "disabled", "enabled", "false", "nil", "no", "none", "null", "off", "on",
        "true", "undefined", "yes",
    ];
    SWITCHES.iter().any(|switch| switch.eq_ignore_ascii_case(value.trim()))
}

/// TOKEN_TTL=15m or AUTH_METHOD=ldap. Both the last word and the value must fit.
fn describes_a_secret(words: &[&str], value: &str) -> bool {
    let Some(last) = words.last().copied() else { return false };
    let has = |names: &[&str]| words.iter().any(|word| names.contains(word));
    // A webhook's address is the secret itself, and a header's value is more than its name.
    if has(&["webhook", "dsn", "secret"]) && value.contains("://")
        || last == "header" && !value.chars().all(|c| c.is_ascii_alphabetic() || "-_".contains(c))
    {
        return false;
    }
    // In a manifest, `next-auth` is a package, `id-token` a permission and `secretKeyRef` a pointer.
    let is_version = value
        .trim_start_matches(['^', '~', '>', '<', '=', ' '])
        .starts_with(|c: char| c.is_ascii_digit() || c == '*');
    if has(&["dependencies"]) && (is_version || value.starts_with("workspace:"))
        || has(&["permissions"]) && ["read", "write"].contains(&value)
        || matches!(words, [.., "key", "ref", _])
    {
        return true;
    }
    // In PASSWORD_PROD_USER the last word says whose password it is.
    let is_word = !value.contains(|c: char| c.is_ascii_digit() || c.is_uppercase());
    let is_owned =
        has(&["pass", "passwd", "password", "pwd"]) && (!is_word || last.starts_with("user"));
    let is_owned = is_owned || last.starts_with("user") && value.contains(':');
    // So it may in API_KEY_BACKEND.
    let is_owned = is_owned
        || ["backend", "env", "owner", "stage", "user"].contains(&last) && is_jumble(value);
    let number = value.trim_end_matches(|c: char| c.is_ascii_alphabetic() || c == ' ');
    let is_quantity = (1..=12).contains(&number.len())
        && value.len() - number.len() <= 8
        && number.chars().all(|c| c.is_ascii_digit() || "._-".contains(c));
    let is_plain = value.chars().all(|c| c.is_alphanumeric() || " _-./:@,\\".contains(c));
    let is_place = value.contains("://")
        || is_plain && (value.starts_with('/') || value.contains('.') && last != "credentials")
        || ["./", "~/"].iter().any(|start| value.starts_with(start));
    QUANTITIES.contains(&last) && is_quantity
        || PLACES.contains(&last) && is_place
        || LABELS.contains(&last.strip_suffix('s').unwrap_or(last)) && is_plain && !is_owned
}
