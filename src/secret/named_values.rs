//! Decides whether the value under a name with a secret word is the secret, or is only a setting
//! about it. A value is shown only if both its name and its shape say that it is a setting.

use super::hashes::is_named_hash;
use super::names::{
    ends_with_password_word, may_contain_secret_word, mentions_secret, secret_word_positions,
    with_words,
};
use super::terms::is_technical_term;
use super::value_shapes::{
    has_file_extension, is_address_without_login, is_boolean_or_null, is_class_name, is_label,
    is_ldap_query, is_location, is_plain, is_quantity, is_schedule, is_sentence,
    is_symfony_reference, is_words, looks_like_password, looks_like_pin,
};

/// Last words of a name whose value is not secret if it is a number, as in TOKEN_TTL=15m.
#[rustfmt::skip]
const QUANTITY_WORDS: &[&str] = &[
    "age", "attempts", "bits", "bytes", "cost", "count", "days", "delay", "digits", "duration",
    "expiration", "expire", "expires", "expiry", "factor", "hours", "interval", "iterations",
    "leeway", "len", "length", "level", "lifespan", "lifetime", "limit", "max", "maximum", "memory",
    "millis", "min", "minimum", "mins", "minutes", "ms", "parallelism", "period", "port", "retries",
    "rounds", "score", "sec", "seconds", "secs", "size", "skew", "strength", "threshold", "time",
    "timeout", "tolerance", "ttl", "validity", "version", "window", "within",
];
/// Last words of a name whose value is not secret if it is a path, as in KEY_FILE=certs/key.
const FILE_WORDS: &[&str] =
    &["dir", "directory", "file", "filename", "filepath", "folder", "location", "path"];
/// Last words of a name whose value is not secret if it is an address, as in AUTH_HOST=id.example.
const ADDRESS_WORDS: &[&str] =
    &["audience", "callback", "endpoint", "host", "issuer", "uri", "url"];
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
/// Last words of a name whose value is not secret if it is a term, as in PASSWORD_HASHER=bcrypt.
#[rustfmt::skip]
const PROPERTY_WORDS: &[&str] = &[
    "alias", "charset", "cipher", "class", "column", "curve", "digest", "encoder", "encoding",
    "generator", "handler", "hasher", "level", "param", "parameter", "protocol", "route", "secure",
    "selector", "template", "theme", "transport",
];
/// Secret words that also name a whole area of settings, as in AUTH_LDAP_SERVERS.
#[rustfmt::skip]
const AREA_WORDS: &[&str] = &[
    "auth", "authorization", "aws", "cookie", "github", "hmac", "jwt", "otp", "passkey", "passkeys",
    "signature", "totp", "webhook", "webhooks",
];
/// Last words that are settings in such an area. After PASSWORD, they could say whose it is.
#[rustfmt::skip]
const AREA_SETTING_WORDS: &[&str] = &[
    "channel", "cluster", "event", "group", "handler", "label", "origin", "queue", "role", "route",
    "sender", "server", "service", "storage", "store", "subject", "template", "theme", "title",
    "topic", "transport", "workflow",
];
/// Words before `key` that make it the name of a field or an entry, as in SORT_KEY=name.
#[rustfmt::skip]
const LOOKUP_WORDS: &[&str] = &[
    "column", "field", "foreign", "label", "lookup", "partition", "range", "routing", "row",
    "shard", "sort", "tag", "topology", "translation",
];
/// Words before `key` that fit both such a name and a real key, as in PRIMARY_KEY.
#[rustfmt::skip]
const UNCLEAR_LOOKUP_WORDS: &[&str] = &[
    "cache", "idempotency", "index", "lock", "meta", "object", "order", "primary", "project",
    "queue", "unique", "var",
];
/// Words before `id` that make it a public name, as in OAUTH_CLIENT_ID.
const ID_OWNERS: &[&str] =
    &["account", "app", "client", "installation", "key", "project", "run", "tenant"];

/// Whether `value` is a secret by its name alone.
pub fn is_secret_by_name(name: &str, value: &str) -> bool {
    let decide = |words: &[&str]| {
        let mut positions = secret_word_positions(words);
        positions.retain(|at| !has_other_meaning(name, words, *at, value));
        let Some(&last_secret) = positions.last() else { return false };
        let is_area = positions.iter().all(|at| AREA_WORDS.contains(&words[*at]));
        let is_setting = is_boolean_or_null(value)
            || is_symfony_reference(value)
            || is_in_manifest(name, words, value)
            || is_quantity(value)
                && names_a_quantity(words, last_secret)
                && !may_be_pin(words, value)
            || is_area && is_setting_of_area(words, value)
            || describes_a_secret(words, value);
        !is_setting
    };
    may_contain_secret_word(name) && with_words(name, decide)
}

/// Whether the secret word at `at` has its other, harmless meaning with this `value`.
fn has_other_meaning(name: &str, words: &[&str], at: usize, value: &str) -> bool {
    let is_number = |digits| value.len() <= digits && value.bytes().all(|b| b.is_ascii_digit());
    match words[at] {
        "key" | "keys" => {
            let previous = words[..at].last().unwrap_or(&"");
            let is_lookup = LOOKUP_WORDS.contains(previous) && is_words(value)
                || UNCLEAR_LOOKUP_WORDS.contains(previous) && is_technical_term(value);
            // A list of variables, as in `- key: DATABASE_URL`.
            let names_variable = name.ends_with(".key")
                && value.contains('_')
                && value.bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'_');
            is_lookup && !value.contains(':') && !mentions_secret(&words[..at]) || names_variable
        }
        "sortkey" | "routingkey" | "partitionkey" => is_words(value),
        "cachekey" => is_technical_term(value),
        // A hook without a URL is a script or a function.
        "hook" | "hooks" => !value.starts_with("http") || at + 2 < words.len(),
        "dsn" => is_address_without_login(value),
        // The seed of a random number generator, or the first node of a cluster.
        "seed" => is_number(10) || is_location(value) && !value.contains("://") || is_host(value),
        // The session of a desktop.
        "id" => is_number(4),
        // The code for Slovak.
        "sk" => {
            const TEXT_WORDS: &[&str] = &["label", "lang", "locale", "name", "title", "url"];
            words.iter().any(|word| TEXT_WORDS.contains(&word.trim_end_matches('s')))
        }
        _ => false,
    }
}

fn is_host(value: &str) -> bool {
    value.rsplit_once(':').is_some_and(|(host, port)| is_plain(host) && port.parse::<u16>().is_ok())
}

/// In a manifest, `next-auth` is a package, `id-token` a permission and `secretKeyRef` a pointer.
fn is_in_manifest(name: &str, words: &[&str], value: &str) -> bool {
    let is_version = value
        .trim_start_matches(['^', '~', '>', '<', '=', ' '])
        .starts_with(|c: char| c.is_ascii_digit() || c == '*');
    let is_package = words.contains(&"dependencies") || words[0] == "require" && name.contains('/');
    is_package && (is_version || value.starts_with("workspace:"))
        || words.contains(&"permissions") && ["read", "write"].contains(&value)
        || matches!(words, [.., "key", "ref", _])
}

/// `last_secret` is the position of the last secret word.
fn names_a_quantity(words: &[&str], last_secret: usize) -> bool {
    const UNITS: &[&str] = &["days", "hours", "length", "min", "minutes", "seconds", "ttl"];
    let after = &words[last_secret + 1..];
    matches!(words, [.., "in" | "tokens"])
        || after.last().is_some_and(|last| QUANTITY_WORDS.contains(last))
        || after.iter().any(|word| UNITS.contains(word))
}

fn has_password_word(words: &[&str]) -> bool {
    (1..words.len()).any(|end| ends_with_password_word(&words[..end]))
}

/// Whether the number `value` may be the secret itself, as in ADMIN_PIN_LEVEL=4821.
fn may_be_pin(words: &[&str], value: &str) -> bool {
    looks_like_pin(value)
        && !matches!(words, [.., "iterations" | "port" | "rounds" | "version"])
        && (has_password_word(words)
            || words.iter().any(|word| ["code", "pin", "secret"].contains(word)))
}

/// Whether the variable is a setting such as AUTH_LDAP_SEARCH_BASE or GITHUB_SHA.
fn is_setting_of_area(words: &[&str], value: &str) -> bool {
    let Some(last) = words.last() else { return false };
    let may_be_login = value.contains(':') || value.contains('/') && !value.starts_with('/');
    AREA_SETTING_WORDS.contains(&last.trim_end_matches('s')) && is_words(value) && !may_be_login
        || *last == "hash" && is_technical_term(value)
        || ["base", "dn", "filter"].contains(last) && is_ldap_query(value)
        || is_named_hash(words, value)
}

/// Whether the variable is a setting about a secret, such as KEY_FILE=./key or AUTH_METHOD=ldap.
/// Both the last word of the name and the value must fit.
fn describes_a_secret(words: &[&str], value: &str) -> bool {
    let Some(last) = words.last().copied() else { return false };
    let ends_in =
        |list: &[&str]| list.contains(&last) || list.contains(&last.trim_end_matches('s'));
    let has_word = |names: &[&str]| words.iter().any(|word| names.contains(word));
    // A webhook's URL is itself the secret, and a header with a value is more than a header name.
    if has_word(&["webhook", "hook", "hooks", "dsn", "secret"]) && value.contains("://")
        || last == "header" && !value.chars().all(|c| c.is_ascii_alphabetic() || "-_".contains(c))
    {
        return false;
    }
    // In PASSWORD_PROD_USER or API_KEY_BACKEND, the last word may say whose secret it is.
    let is_word = !value.contains(|c: char| c.is_ascii_digit() || c.is_uppercase());
    let is_user = last.starts_with("user");
    let is_password = has_password_word(words);
    let last_word_is_owner = is_password && (!is_word || is_user)
        || is_user && value.contains(':')
        || ["backend", "env", "owner", "stage", "user"].contains(&last)
            && looks_like_password(value);

    let is_dotted_name = is_plain(value) && value.contains('.');
    let is_name = is_words(value) && !value.contains(':');
    // The host or the path of another kind of URL may be a key.
    let is_path = is_location(value)
        && value.split_once("://").is_none_or(|(scheme, _)| {
            ["file", "gs", "s3"].contains(&scheme) || ["dir", "file", "path"].contains(&last)
        });
    let is_relative_path = is_name && value.contains('/');
    let is_file_name = is_dotted_name
        && (has_file_extension(value) || ["dir", "file", "path"].contains(&last))
        || value.contains('_') && is_technical_term(value);
    let is_public_id = matches!(words, [.., owner, "id"] if ID_OWNERS.contains(owner));
    ends_in(FILE_WORDS) && (is_path || is_file_name || is_relative_path)
        || ends_in(ADDRESS_WORDS) && (is_location(value) || is_dotted_name)
        || last == "credentials" && is_location(value)
        || matches!(words, [.., "key", "store"])
            && is_dotted_name
            && (value.contains('/') || has_file_extension(value))
            && (is_path || !value.contains("://"))
        || value.starts_with("classpath:") && is_dotted_name && has_file_extension(value)
        || ends_in(LABEL_WORDS) && is_label(value) && !last_word_is_owner
        || ends_in(PROPERTY_WORDS) && (is_technical_term(value) || is_class_name(value))
        || matches!(words, [.., "key", "alias"]) && is_name && !is_password
        || is_public_id && (is_name || value.parse::<u32>().is_ok())
        || last == "description" && is_sentence(value)
        || has_word(&["schedule", "cron"]) && is_schedule(value)
}
