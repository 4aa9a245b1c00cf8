//! Finds passwords that are not written as `name=value`: in commands, SQL, Redis config and XML.

use std::ops::Range;

/// Pairs of (keyword that identifies a command, text directly before its password).
#[rustfmt::skip]
const PASSWORD_SYNTAX: &[(&str, &str)] = &[
    // With a space after `-p`, mysql prompts for the password, and the next word is the database.
    ("mysql", " -p"), ("mariadb", " -p"),
    ("sshpass ", " -p "), ("docker login ", " -p "), ("mongosh ", " -p "), ("redis-cli ", " -a "),
    ("curl ", " -u "), ("curl ", " --user "),
    ("IDENTIFIED ", " BY "), ("identified ", " by "),
    ("PASSWORD '", "PASSWORD "), ("password '", "password "),
    ("requirepass ", "requirepass "), ("masterauth ", "masterauth "),
];

/// The keywords that identify a command which can contain a password.
pub fn command_keywords() -> impl Iterator<Item = &'static str> {
    PASSWORD_SYNTAX.chunk_by(|a, b| a.0 == b.0).map(|same| same[0].0)
}

/// The password in the command that starts at `at` with one of the `command_keywords`.
pub fn command_password(text: &[u8], at: usize) -> Option<Range<usize>> {
    let rest = &text[at..text.len().min(at + 300)];
    let line = &rest[..memchr::memchr3(b'\n', b'\r', b'|', rest).unwrap_or(rest.len())];
    let mut candidates =
        PASSWORD_SYNTAX.iter().filter(|(keyword, _)| line.starts_with(keyword.as_bytes()));
    let (keyword, mut start) = candidates.find_map(|(keyword, prefix)| {
        Some((*keyword, memchr::memmem::find(line, prefix.as_bytes())? + prefix.len()))
    })?;
    let quote = line.get(start).copied().filter(|byte| b"\"'".contains(byte));
    start += usize::from(quote.is_some());
    let ends_password = |byte: &u8| quote.map_or(b" \"'`;".contains(byte), |quote| *byte == quote);
    let end =
        line[start..].iter().position(ends_password).map_or(line.len(), |length| start + length);
    if keyword == "curl " {
        start += memchr::memchr(b':', &line[start..end])? + 1;
    }
    // `-p3306:3306` is a port, as in `docker run --name mysql`.
    let is_port = keyword.starts_with('m')
        && line[start..end].iter().all(|byte| byte.is_ascii_digit() || b":.".contains(byte));
    (!is_port && start < end).then_some(at + start..at + end)
}

/// The passwords of all commands in `text`, and the content of each XML element for which
/// `is_secret(tag, content)` is true.
pub fn command_passwords(text: &str, is_secret: impl Fn(&str, &str) -> bool) -> Vec<Range<usize>> {
    if memchr::memchr2(b' ', b'<', text.as_bytes()).is_none() {
        return Vec::new();
    }
    let mut found = passwords_after_keywords(text);
    found.extend(secret_xml_elements(text, is_secret));
    found
}

fn passwords_after_keywords(text: &str) -> Vec<Range<usize>> {
    // Every prefix in `PASSWORD_SYNTAX` needs one of these byte pairs. Most texts have none.
    let is_prefix_pair =
        |pair: &[u8; 2]| matches!(pair, [b' ', b'-' | b'\'' | b'B' | b'b'] | [b's' | b'h', b' ']);
    if !text.as_bytes().array_windows().any(is_prefix_pair) {
        return Vec::new();
    }
    let keywords = command_keywords().flat_map(|keyword| text.match_indices(keyword));
    let mut found: Vec<_> =
        keywords.filter_map(|(at, _)| command_password(text.as_bytes(), at)).collect();
    found
        .retain(|range| text.get(range.clone()).is_some_and(|password| !password.starts_with('$')));
    found
}

fn secret_xml_elements(text: &str, is_secret: impl Fn(&str, &str) -> bool) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    let mut start = 0;
    for piece in text.split('<') {
        let end = start + piece.len();
        if start > 0
            && text[end..].starts_with("</")
            && let Some((tag, content)) = piece.split_once('>')
            && !tag.starts_with('/')
            && is_secret(tag.split(' ').next().unwrap_or(tag), content.trim())
        {
            found.push(end - content.len()..end);
        }
        start = end + 1;
    }
    found
}
