//! What PHP's `parse_ini_file` makes of a value without quotes.

const BOOLEANS: [&str; 6] = ["true", "false", "on", "off", "yes", "no"];
const NULLS: [&str; 2] = ["null", "none"];

/// PHP replaces the name of a constant with its value. These are the constants that it has by default.
#[rustfmt::skip]
const CONSTANT_PREFIXES: &[&str] = &[
    "CASE_", "CURL", "DATE_", "DIRECTORY_", "E_", "ENT_", "FILE_", "FILTER_", "INI_", "JSON_", "LC_",
    "LIBXML_", "LOCK_", "LOG_", "M_", "MB_", "MYSQLI_", "OPENSSL_", "PASSWORD_", "PATH_", "PHP_",
    "PREG_", "SEEK_", "SORT_", "STR_", "STREAM_", "T_", "UPLOAD_", "ZEND_", "ZLIB_",
];
#[rustfmt::skip]
const CONSTANTS: &[&str] = &[
    "INF", "NAN", "SIGHUP", "SIGINT", "SIGKILL", "SIGQUIT", "SIGTERM", "SIGUSR1", "SIGUSR2",
    "STDERR", "STDIN", "STDOUT",
];

fn is_one_of(word: &str, words: &[&str]) -> bool {
    words.iter().any(|other| other.eq_ignore_ascii_case(word))
}

pub fn is_reserved_word(word: &str) -> bool {
    is_one_of(word, &BOOLEANS) || is_one_of(word, &NULLS)
}

/// Whether `word` is written like a constant, which the app or an extension may define.
pub fn may_be_constant(word: &str) -> bool {
    word.starts_with(|c: char| c.is_ascii_uppercase())
        && word.bytes().all(|byte| matches!(byte, b'A'..=b'Z' | b'0'..=b'9' | b'_'))
}

fn is_constant(word: &str) -> bool {
    CONSTANTS.contains(&word)
        || may_be_constant(word) && CONSTANT_PREFIXES.iter().any(|it| word.starts_with(it))
}

/// Whether the user means `text` as PHP reads it without quotes: as a boolean, or as error levels
/// such as `E_ALL & ~E_NOTICE`. `old` is the raw value that it replaces. A string stays a string.
pub fn is_keyword_in_place_of(text: &str, old: Option<&str>) -> bool {
    let old = old.unwrap_or_default();
    let operands = || text.split(|c| " &|^~!()".contains(c)).filter(|word| !word.is_empty());
    if operands().next().is_some() && operands().all(|it| it.starts_with("E_") && is_constant(it)) {
        return true;
    }
    let was_switch = is_reserved_word(old) || old.bytes().all(|byte| byte.is_ascii_digit());
    is_one_of(text, &BOOLEANS) && was_switch
        || is_one_of(text, &BOOLEANS[..2]) && !old.starts_with(['"', '\''])
        || is_one_of(text, &NULLS) && is_one_of(old, &NULLS)
}

/// Whether PHP reads `text` unchanged without quotes. With `has_references`, it may expand `${NAME}`.
pub fn is_plain_text(text: &str, has_references: bool) -> bool {
    let is_safe_dollar = |(at, _): (usize, &str)| {
        text[at + 1..].starts_with(|c: char| c.is_alphanumeric() || has_references && c == '{')
    };
    text.trim() == text
        && !text.contains(|c: char| c.is_control() || ";=&|^~!()\"'".contains(c))
        && text.match_indices('$').all(is_safe_dollar)
        && !text.split(' ').any(|word| is_reserved_word(word) || is_constant(word))
}
