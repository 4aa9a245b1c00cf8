//! Recognises the ordinary values that frameworks keep under names with a word such as `key` or
//! `token`, as in `key-serializer` or `server.ssl.key-store`. Source code repeats such values.

use crate::format::{FileFormat, Syntax, is_dotenv};
use crate::fs::TreePath;
use crate::project::{Project, Selection};
use crate::secret::{
    Secrets, Strength, count_random_chars, ends_with_password_word, name_words, strength,
};
use crate::store::State;

/// The password and the alias of the debug key that every Android SDK has.
const ANDROID_DEFAULTS: &[&str] = &["android", "androiddebugkey"];

/// The project's secrets, divided by whether their files are likely to have such settings.
#[derive(Default)]
pub struct FrameworkSettings {
    /// From `.properties` and INI files, and from undeclared files other than dotenv files.
    possible: Secrets,
    /// From the other files. These are secrets whatever they look like.
    excluded: Secrets,
}

impl FrameworkSettings {
    /// `all` has the secrets of `state`.
    pub fn new(project: &Project, selection: &Selection, state: &State, all: &Secrets) -> Self {
        let has_settings = |path: &TreePath| {
            matches!(FileFormat::of(path).syntax, Some(Syntax::Properties | Syntax::Ini))
                || state.undeclared.contains(path) && !is_dotenv(path)
        };
        if !state.files.keys().any(has_settings) {
            return Self { possible: Secrets::default(), excluded: all.clone() };
        }
        let (with_settings, others) = state.files.keys().cloned().partition(has_settings);
        let secrets = |paths| project.secrets(selection, &[&state.only_files(paths)]);
        Self { possible: secrets(&with_settings), excluded: secrets(&others) }
    }

    /// Whether `value`, which the project has or once had under `name`, is a setting.
    pub fn contains(&self, name: &str, value: &str) -> bool {
        let has_name = |secrets: &Secrets| secrets.iter().any(|secret| *secret.name == *name);
        // The file of a past value is not known, but a name with a dot is rare in a dotenv file.
        is_framework_setting(&name_words(name), value)
            && (has_name(&self.possible) || name.contains('.') && !has_name(&self.excluded))
            && self.excluded.iter().all(|secret| secret.as_text() != Some(value))
    }
}

/// Whether `value` is a setting under the name that has these `words`.
fn is_framework_setting(words: &[String], value: &str) -> bool {
    let has_word = |wanted: &[&str]| words.iter().any(|word| wanted.contains(&word.as_str()));
    // The value of `password` or `secret` itself can look like anything.
    let names_a_secret =
        ends_with_password_word(words) || words.last().is_some_and(|last| last == "secret");
    is_substitution(value)
        || ANDROID_DEFAULTS.contains(&value)
        || (!names_a_secret
            && (is_bare_variable(value)
                || is_class_name(value)
                || is_location(value)
                || is_duration_or_rate(value)
                || (has_word(&["log", "logging", "loglevel"]) && is_log_level(value))
                || (has_word(&["head", "header", "prefix", "scheme"]) && is_header_word(value))))
}

/// Whether `value` is like `$API_TOKEN`.
fn is_bare_variable(value: &str) -> bool {
    value.strip_prefix('$').is_some_and(|name| {
        name.contains('_') && name.bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'_')
    })
}

/// Whether the app replaces `value` with a variable, and `value` has no real secret as its default.
fn is_substitution(value: &str) -> bool {
    let Some(inside) = value.strip_prefix("${").and_then(|rest| rest.strip_suffix('}')) else {
        return false;
    };
    let (name, default) = inside.split_once(':').unwrap_or((inside, ""));
    let default = default.trim_start_matches('-');
    name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.-".contains(&byte))
        && (default.is_empty() || strength(default.as_bytes()) <= Strength::Common)
}

fn is_log_level(value: &str) -> bool {
    const LEVELS: &[&str] =
        &["critical", "debug", "error", "fatal", "information", "trace", "verbose", "warning"];
    LEVELS.iter().any(|level| level.eq_ignore_ascii_case(value))
}

/// Whether `value` is the full name of a Java or .NET class.
fn is_class_name(value: &str) -> bool {
    const ROOTS: &[&str] =
        &["Microsoft", "System", "com", "dev", "io", "jakarta", "java", "javax", "net", "org"];
    let parts: Vec<_> = value.split('.').collect();
    let [root, _, .., class] = parts[..] else { return false };
    ROOTS.contains(&root)
        && class.starts_with(|c: char| c.is_ascii_uppercase())
        && parts.iter().all(|part| is_words(part))
}

/// Whether `value` says where a key is, as `classpath:keystore.p12` and `keystore.p12` do.
fn is_location(value: &str) -> bool {
    const KEY_FILES: &[&str] = &[".crt", ".jks", ".key", ".keystore", ".p12", ".pem", ".pfx"];
    let path = ["classpath:", "file:", "./", "/"]
        .iter()
        .find_map(|start| value.strip_prefix(start))
        .or_else(|| KEY_FILES.iter().find_map(|extension| value.strip_suffix(extension)));
    // Base64 can start with a slash too, but it has capital letters.
    path.is_some_and(|path| {
        !path.contains(|c: char| c.is_ascii_uppercase())
            && path.split(['/', '.', '-', '_']).all(is_words)
    })
}

/// Whether `value` is like `5 minutes` or `100/1s`.
fn is_duration_or_rate(value: &str) -> bool {
    const UNITS: &[&str] = &["", "d", "day", "h", "hour", "m", "min", "minute", "second", "week"];
    let unit = value.trim_start_matches(|c: char| c.is_ascii_digit() || "/ ".contains(c));
    value.starts_with(|c: char| c.is_ascii_digit())
        && !unit.is_empty()
        && value.len() - unit.len() <= 8
        && UNITS.contains(&unit.trim_end_matches('s'))
}

/// Whether `value` is the name of an HTTP header or scheme, such as `Remote-User` or `Bearer`.
fn is_header_word(value: &str) -> bool {
    value.trim().split('-').all(|word| {
        let mut letters = word.chars();
        letters.next().is_some_and(|first| first.is_ascii_uppercase())
            && letters.all(|letter| letter.is_ascii_lowercase())
            && is_words(word)
    })
}

fn is_words(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_alphanumeric()) && count_random_chars(text.as_bytes()) < 8
}
