//! Decides when one of the project's passwords counts as a leak although it is an ordinary word.

use std::collections::BTreeSet;
use std::io::Read;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::OnceLock;

use crate::fs;
use crate::git::Repo;
use crate::secret::{count_random_chars, ends_with_password_word, name_words, url_passwords};
use crate::store::State;
use crate::value::Value;

/// Passwords that installers and tutorials choose, and that programs also use as plain words.
#[rustfmt::skip]
const DEFAULT_PASSWORDS: &[&str] = &[
    "1234567", "abc123", "access", "backend", "deploy", "develop", "django", "enable", "github",
    "gitlab", "grafana", "jenkins", "letmein", "manager", "master", "neo4j", "nothing", "oracle",
    "passwd", "private", "public", "rabbit", "sandbox", "secure", "server", "service", "sqlite",
    "string", "symfony", "system", "travis", "ubuntu", "unknown", "unused", "vagrant", "welcome",
];

/// Whether the short secret `value` of the variable `name` was chosen as a password. Many other
/// short values are masked only to be safe.
pub fn is_chosen_password(name: &str, value: &str) -> bool {
    const ENVIRONMENTS: &[&str] = &["dev", "local", "prod", "production", "staging", "test"];
    const OTHER_WORDS: &[&str] = &["dsn", "secret", "token", "uri", "url"];
    let mut words = name_words(name);
    words.pop_if(|last| ENVIRONMENTS.contains(&last.as_str()));
    let is_one_class = value.bytes().all(|byte| byte.is_ascii_alphabetic())
        || value.bytes().all(|byte| byte.is_ascii_digit());
    value.len() >= if is_one_class { 6 } else { 5 }
        && !value.ends_with("000")
        && !DEFAULT_PASSWORDS.iter().any(|default| default.eq_ignore_ascii_case(value))
        && (ends_with_password_word(&words)
            || words.last().is_some_and(|last| OTHER_WORDS.contains(&last.as_str())))
}

/// Whether `range` of `text` is a whole string literal, the password of an address or a connection
/// string, or, if the file `allows_unquoted_values`, a whole value.
pub fn is_whole_value(text: &[u8], range: &Range<usize>, allows_unquoted_values: bool) -> bool {
    let before = &text[range.start.saturating_sub(200)..range.start];
    let before = &before[memchr::memrchr(b'\n', before).map_or(0, |at| at + 1)..];
    let after = &text[range.end..text.len().min(range.end + 200)];
    let after = &after[..memchr::memchr(b'\n', after).unwrap_or(after.len())];
    match (before, after) {
        ([left @ .., b'\\', open], [b'\\', close, right @ ..])
        | ([left @ .., open], [close, right @ ..])
            if open == close && b"\"'".contains(open) =>
        {
            !is_in_sentence(left, right)
        }
        // Documents put names in backticks, so an operator must come first.
        ([left @ .., b'`'], [b'`', ..]) => matches!(left.trim_ascii_end(), [.., b'=' | b'(']),
        ([.., b':' | b'/'], [b'@', ..]) => {
            let start = before.rsplit(u8::is_ascii_whitespace).next().unwrap_or(before);
            let address = &text[range.start - start.len()..range.end + after.len()];
            let passwords = url_passwords(&String::from_utf8_lossy(address));
            passwords.contains(&(start.len()..start.len() + range.len()))
                || before.ends_with(b":") && memchr::memmem::find(start, b"://").is_some()
        }
        _ if is_in_connection_string(before, after) => true,
        // `NAME=value` inside a string or a connection string.
        ([.., name, b'='], [b'"' | b'\'', ..]) => name.is_ascii_alphanumeric(),
        _ if !allows_unquoted_values => false,
        ([.., b'>'], [b'<', b'/', ..]) => true,
        ([.., name, b'='], [] | [b' ' | b'\t' | b'\r' | b';' | b'&', ..]) if *name != b' ' => true,
        _ => matches!(after.trim_ascii(), [] | [b'#', ..]) && is_start_of_assignment(before),
    }
}

/// Whether the text between `before` and `after` is the password in a string such as
/// `"host=db password=tuna port=5432"`. Outside a string, it would be the name of a variable.
fn is_in_connection_string(before: &[u8], after: &[u8]) -> bool {
    let Some(left) = before.trim_ascii_end().strip_suffix(b"=") else { return false };
    let is_in_name = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    let name = left.trim_ascii_end().rsplit(|byte| !is_in_name(byte)).next().unwrap_or(left);
    let is_open = |quote: &u8| memchr::memchr_iter(*quote, before).count() % 2 == 1;
    matches!(after, [] | [b' ' | b';' | b'&' | b',' | b'\\' | b'"' | b'\'' | b'`', ..])
        && b"\"'`".iter().any(is_open)
        && ends_with_password_word(&name_words(&String::from_utf8_lossy(name)))
}

/// Whether the quotes between `left` and `right` are in prose, as in `the "tuna" is a fish`.
fn is_in_sentence(left: &[u8], right: &[u8]) -> bool {
    const KEYWORDS: &[&str] = &["case", "echo", "else", "is", "or", "return", "then", "yield"];
    let Some(left) = left.strip_suffix(b" ") else { return false };
    let word = left.rsplit(u8::is_ascii_whitespace).next().unwrap_or(left);
    let is_prose_word = word.last().is_some_and(u8::is_ascii_lowercase)
        && word.iter().all(u8::is_ascii_alphabetic)
        && !word.to_ascii_lowercase().ends_with(b"password")
        && !KEYWORDS.iter().any(|keyword| keyword.as_bytes() == word);
    is_prose_word && matches!(right, [b' ', b'a'..=b'z', ..] | [b'.' | b',', b' ', ..] | [b'.'])
}

/// Whether `line` is `name: ` or `name = `, and nothing more.
fn is_start_of_assignment(line: &[u8]) -> bool {
    let line = line.trim_ascii();
    let [name @ .., b':' | b'='] = line.strip_prefix(b"- ").unwrap_or(line) else { return false };
    let name = name.trim_ascii_end();
    !name.is_empty() && name.iter().all(|b| b.is_ascii_alphanumeric() || b"_-.".contains(b))
}

/// The names of the project, its users and its databases. A password that equals one of them is
/// already all over the project's files.
#[derive(Default)]
pub struct PublicNames {
    in_config: Vec<Value>,
    /// The work tree, and the main work tree.
    directories: Vec<PathBuf>,
    /// Collected on first use, because most scans find none of the project's secrets.
    words: OnceLock<BTreeSet<String>>,
}

impl PublicNames {
    pub fn new(repo: &Repo, state: &State) -> Self {
        const ENDINGS: &[&str] =
            &["database", "db", "login", "name", "project", "schema", "user", "dsn", "uri", "url"];
        let is_name = |key: &str| {
            let ends_with = |ending: &&str| {
                let start = key.len().saturating_sub(ending.len());
                key.as_bytes()[start..].eq_ignore_ascii_case(ending.as_bytes())
            };
            // PASSWORD_DB is a password.
            ENDINGS.iter().any(ends_with) && {
                let words = name_words(key);
                !(1..words.len()).any(|end| ends_with_password_word(&words[..end]))
                    && !words.iter().any(|word| ["secret", "token", "key"].contains(&word.as_str()))
            }
        };
        let mut in_config = Vec::new();
        for document in state.documents() {
            let names = document.entries.iter().filter(|entry| is_name(&entry.key));
            in_config.extend(names.map(|entry| entry.template.expand_without_variables()));
        }
        let main_work_tree = repo.common_dir.parent().map(PathBuf::from);
        let directories = [repo.root.clone()].into_iter().chain(main_work_tree).collect();
        Self { in_config, directories, words: OnceLock::new() }
    }

    /// Whether `secret` is one of the names or a word of one. A random text never counts, since it
    /// is a secret wherever else it was put.
    pub fn contains(&self, secret: &str) -> bool {
        let is_word = secret.bytes().all(|b| b.is_ascii_alphabetic() || b"_-".contains(&b))
            && count_random_chars(secret.as_bytes()) < 12;
        is_word && self.words.get_or_init(|| self.collect()).contains(&secret.to_lowercase())
    }

    fn collect(&self) -> BTreeSet<String> {
        let mut names: Vec<_> =
            self.in_config.iter().map(|it| without_secrets(it.expose())).collect();
        let directory_names = self.directories.iter().filter_map(|path| path.file_name());
        names.extend(directory_names.map(|name| name.to_string_lossy().into_owned()));
        for manifest in ["package.json", "composer.json", "Cargo.toml", "pyproject.toml", "go.mod"]
        {
            names.extend(self.name_in_manifest(manifest));
        }
        let whole = names
            .iter()
            .flat_map(|text| text.split(|c: char| !c.is_alphanumeric() && !"_-".contains(c)));
        whole.flat_map(|name| name.split(['_', '-']).chain([name])).map(str::to_lowercase).collect()
    }

    /// The first line of the manifest that gives a name.
    fn name_in_manifest(&self, file: &str) -> Option<String> {
        let source = fs::open_regular(&self.directories.first()?.join(file)).ok()?;
        let mut start = Vec::new();
        source.take(4096).read_to_end(&mut start).ok()?;
        String::from_utf8_lossy(&start).lines().find_map(|line| {
            let line = line.trim_start_matches([' ', '\t', '{', '"']);
            let rest = line.strip_prefix("name").or_else(|| line.strip_prefix("module "))?;
            rest.split(',').next().map(str::to_owned)
        })
    }
}

/// For a URL, only its user and the name of its database. Any other part may be a secret.
fn without_secrets(value: &str) -> String {
    let Some((scheme, _)) = value.split_once("://") else {
        return if value.contains(['=', '@']) { String::new() } else { value.to_owned() };
    };
    let Some(password) = url_passwords(value).into_iter().next() else { return String::new() };
    let user = value.get(scheme.len()..password.start).unwrap_or("");
    let address = value[password.end..].split(['?', ';']).next().unwrap_or("");
    format!("{user} {}", address.split_once('/').map_or("", |(_, database)| database))
}
