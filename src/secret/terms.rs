//! Recognises values that consist only of technical terms. Any other word could be a password that
//! a person has chosen, so under a secret name, only these words show that a value is a setting.

use super::names::name_words;

#[rustfmt::skip]
const TERMS: &[&str] = &[
    // Algorithms and encodings.
    "aes", "argon", "ascii", "base", "bcrypt", "binary", "cbc", "chacha", "ctr", "ec", "ecdsa",
    "ed", "es", "gcm", "hex", "hmac", "hs", "json", "md", "p", "pbkdf", "pem", "pkcs", "plain",
    "poly", "prime", "raw", "rs", "rsa", "scrypt", "secp", "sha", "sodium", "utf", "v",
    // Modes and protocols.
    "always", "auto", "debug", "default", "error", "http", "https", "info", "lax", "ldap", "native",
    "never", "oauth", "oidc", "saml", "smtp", "ssh", "ssl", "starttls", "strict", "tls", "warn",
    // Names of fields, and of the places where secrets are kept.
    "access", "api", "app", "at", "auth", "aws", "cache", "client", "cookie", "created",
    "credentials", "csrf", "database", "db", "email", "hash", "id", "key", "lock", "login", "minio",
    "mysql", "name", "password", "postgres", "postgresql", "proxy", "redis", "refresh", "registry",
    "reset", "s", "secret", "session", "slug", "token", "updated", "user", "uuid",
];

/// Whether `value` is made of technical terms and their numbers, as `aes-256-gcm` and `user_id` are.
pub fn is_technical_term(value: &str) -> bool {
    const LONG_NUMBERS: &[&str] = &["1305", "2048", "25519", "4096"];
    let mut numbers = value.split(|c: char| !c.is_ascii_digit());
    let words = name_words(value);
    value.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-.".contains(&byte))
        && numbers.all(|number| number.len() <= 3 || LONG_NUMBERS.contains(&number))
        && !words.is_empty()
        && words.iter().all(|word| TERMS.contains(&word.as_str()))
}
