//! Recognises the ordinary values that settings have: numbers, words, paths and schedules.

use super::randomness::{count_random_chars, may_be_short_key};

/// Whether `value` looks more like a password than like a name.
pub(super) fn looks_like_password(value: &str) -> bool {
    value.len() >= 10
        && value.bytes().all(|byte| byte.is_ascii_alphanumeric())
        && value.bytes().filter(u8::is_ascii_digit).count() >= 2
        && value.contains(char::is_uppercase)
        && value.contains(char::is_lowercase)
}

pub(super) fn is_boolean_or_null(value: &str) -> bool {
    #[rustfmt::skip]
    const KEYWORDS: &[&str] = &[
        "", "0", "1", "disabled", "enabled", "false", "nil", "no", "none", "null", "off", "on",
        "true", "undefined", "yes",
    ];
    KEYWORDS.iter().any(|keyword| keyword.eq_ignore_ascii_case(value.trim()))
}

/// Whether `value` is a number with an optional unit, such as `15m` or `30 days`.
pub(super) fn is_quantity(value: &str) -> bool {
    #[rustfmt::skip]
    const UNITS: &[&str] = &[
        "bit", "byte", "char", "day", "hour", "milli", "min", "minute", "month", "sec", "second",
        "week", "year",
    ];
    let number = value.trim_end_matches(|c: char| c.is_ascii_alphabetic() || c == ' ');
    let unit = value[number.len()..].trim().trim_end_matches(['s', 'S']);
    (1..=12).contains(&number.len())
        && (unit.len() <= 2 || UNITS.iter().any(|known| known.eq_ignore_ascii_case(unit)))
        && number.chars().all(|c| c.is_ascii_digit() || "._-".contains(c))
}

/// Whether `value` has four or more digits, and is not a round number such as 3600 or 65536.
pub(super) fn looks_like_pin(value: &str) -> bool {
    let digits: String = value.chars().filter(char::is_ascii_digit).collect();
    digits.len() >= 4 && !digits.ends_with("00") && !digits.parse().is_ok_and(u64::is_power_of_two)
}

/// Whether `value` is the full name of a class, such as `App\Hasher` or `org.shop.Hasher`.
pub(super) fn is_class_name(value: &str) -> bool {
    let class = value.rsplit(['.', '\\']).next().unwrap_or(value);
    (value.contains('\\') || value.matches('.').count() >= 2)
        && class.starts_with(char::is_uppercase)
        && !value.contains(':')
        && is_words(value)
}

/// Whether `value` ends as the name of a file with keys or settings does.
pub(super) fn has_file_extension(value: &str) -> bool {
    #[rustfmt::skip]
    const EXTENSIONS: &[&str] = &[
        "asc", "conf", "crt", "db", "der", "env", "gpg", "ini", "jks", "json", "key", "keystore",
        "p12", "p8", "pem", "pfx", "properties", "pub", "toml", "txt", "xml", "yaml", "yml",
    ];
    value.rsplit_once('.').is_some_and(|(_, extension)| EXTENSIONS.contains(&extension))
}

/// Whether `value` has none of the symbols that passwords have and names do not.
pub(super) fn is_plain(value: &str) -> bool {
    value.chars().all(|c| c.is_alphanumeric() || " _-./:@,\\".contains(c))
}

/// Whether `value` is plain, apart from the references in it, as in `session_${PORT}`.
pub(super) fn is_label(value: &str) -> bool {
    is_plain(value) || value.contains("${") && is_plain(&value.replace("${", "").replace('}', ""))
}

/// Whether `value` is a sentence that does not give a value, as "it is" or a colon would.
pub(super) fn is_sentence(value: &str) -> bool {
    let is_word = |word: &str| {
        let word = word.trim_matches(['(', ')', ',', '.']);
        (is_words(word) || word.len() <= 2) && !word.contains(':') && !["is", "was"].contains(&word)
    };
    value.starts_with(char::is_uppercase)
        && value.split(' ').count() >= 4
        && value.split(' ').all(is_word)
}

/// Whether `value` is a name made of words and small numbers, such as `created_at` or `user:v2`.
pub(super) fn is_words(value: &str) -> bool {
    let is_word = |piece: &str| {
        let letters = piece.trim_end_matches(|c: char| c.is_ascii_digit()).to_ascii_lowercase();
        piece.len() <= 4
            || piece.len() <= 6 && ["aes", "base", "es", "hs", "rs", "sha"].contains(&&*letters)
            || piece.bytes().all(|byte| byte.is_ascii_alphabetic())
                && count_random_chars(piece.as_bytes()) * 3 <= piece.len()
    };
    let pieces = || value.split(|c: char| !c.is_alphanumeric());
    // A licence key has short pieces too, but several of them have digits.
    let with_digits = pieces().filter(|piece| piece.contains(|c: char| c.is_ascii_digit()));
    is_plain(value)
        && value.contains(char::is_alphabetic)
        && !value.contains(' ')
        && pieces().all(is_word)
        && with_digits.count() <= 1
}

/// Whether `value` is a URL or a file's path. The path may start with a variable.
pub(super) fn is_location(value: &str) -> bool {
    let after_variable = match value.as_bytes() {
        [b'$', b'{', ..] => value.split_once('}'),
        [b'%', ..] => value[1..].split_once('%'),
        _ => None,
    };
    let path = after_variable.map_or(value, |(_, path)| path);
    value.contains("://")
        || ["./", "~/"].iter().any(|start| value.starts_with(start))
        || is_plain(path) && path.starts_with('/')
}

/// Whether `value` is a schedule for cron, such as `0 5 * * *` or `@daily`.
pub(super) fn is_schedule(value: &str) -> bool {
    let is_field = |field: &str| field.bytes().all(|byte| b"0123456789*/,-?".contains(&byte));
    let fields: Vec<_> = value.split(' ').take(8).collect();
    (5..=7).contains(&fields.len())
        && value.contains('*')
        && fields[..4].iter().copied().all(is_field)
        || ["@hourly", "@daily", "@weekly", "@monthly", "@yearly"].contains(&value)
}

/// Whether `value` is a name or a filter in LDAP, such as `ou=people,dc=example` or `(uid=%s)`.
pub(super) fn is_ldap_query(value: &str) -> bool {
    let is_part = |part: &str| {
        let attribute = part.trim().split_once('=').map_or("", |(attribute, _)| attribute);
        ["c", "cn", "dc", "o", "ou", "uid"].iter().any(|it| it.eq_ignore_ascii_case(attribute))
    };
    value.split(',').all(is_part)
        || value.starts_with('(') && value.ends_with(')') && value.contains('=')
}

/// Whether `value` is the address of a mail server, a queue or a database, and has no login. With any
/// other scheme, the host or the path may be a key.
pub(super) fn is_address_without_login(value: &str) -> bool {
    #[rustfmt::skip]
    const SCHEMES: &[&str] = &[
        "amqp", "amqps", "doctrine", "file", "flock", "in-memory", "mariadb", "memcached", "mongodb",
        "mysql", "native", "null", "pgsql", "postgres", "postgresql", "redis", "rediss", "sendmail",
        "smtp", "smtps", "sqlite", "sync", "tcp", "udp",
    ];
    #[rustfmt::skip]
    const OPTIONS: &[&str] = &[
        "", "auto_setup", "charset", "encryption", "queue_name", "serverVersion", "sslmode",
        "table_name", "timeout", "verify_peer",
    ];
    let Some((scheme, rest)) = value.split_once("://") else { return false };
    let (address, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (server, path) = address.split_once('/').unwrap_or((address, ""));
    let has_port_or_none = server.split_once(':').is_none_or(|(_, it)| it.parse::<u16>().is_ok());
    let is_setting = |text: &str| text.len() <= 4 || is_words(text);
    let is_option = |option: &str| {
        let (name, value) = option.split_once('=').unwrap_or((option, ""));
        OPTIONS.contains(&name) && is_setting(value)
    };
    SCHEMES.contains(&scheme)
        && !rest.contains('@')
        && is_plain(server)
        && !may_be_short_key(server, 8)
        && has_port_or_none
        && path.split('/').all(is_setting)
        && query.split('&').all(is_option)
}

/// Whether `value` is Symfony's reference to a variable, as in `%env(int:TOKEN_TTL)%`.
pub(super) fn is_symfony_reference(value: &str) -> bool {
    let name = value.strip_prefix("%env(").and_then(|rest| rest.strip_suffix(")%"));
    name.is_some_and(is_plain)
}
