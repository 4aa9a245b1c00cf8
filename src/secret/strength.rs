//! Rates how easily the text of a secret could be mistaken for ordinary text.

/// How certain it is that an occurrence of a secret's text really is that secret.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Strength {
    /// A value such as `postgres` or `123`. Masking it everywhere would hide ordinary text, and the
    /// reader could guess the secret from the context.
    Common,
    /// A short word or number. It is masked in logs and comments, but only as a whole word.
    Short,
    /// Unusual enough to be masked wherever it occurs.
    Distinct,
}

#[rustfmt::skip]
const COMMON_VALUES: &[&str] = &[
    "0000", "1234", "12345", "123456", "12345678", "123456789", "admin", "admin123",
    "administrator", "basic", "bearer", "change-me", "change_me", "changeit", "changeme",
    "database", "debug", "default", "demo", "development", "docker", "dummy", "elastic", "example",
    "fake", "guest", "internal", "laravel", "local", "localhost", "mariadb", "minio", "minioadmin",
    "mongo", "mongodb", "mysql", "optional", "pass", "password", "password1", "password123",
    "placeholder", "postgres", "postgresql", "production", "rabbitmq", "redis", "required", "root",
    "secret", "session", "staging", "test", "testing", "todo", "token", "user", "username",
];

pub fn strength(text: &[u8]) -> Strength {
    if text.len() < 4 || COMMON_VALUES.iter().any(|word| word.as_bytes().eq_ignore_ascii_case(text))
    {
        return Strength::Common;
    }
    if text.len() >= 8 {
        return Strength::Distinct;
    }
    let is_one_character_class =
        text.iter().all(u8::is_ascii_lowercase) || text.iter().all(u8::is_ascii_digit);
    if text.len() >= 6 && !is_one_character_class { Strength::Distinct } else { Strength::Short }
}
