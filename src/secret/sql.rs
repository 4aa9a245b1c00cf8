//! Finds the passwords in SQL statements that create or change a user, in any case, and also inside
//! a string of source code.

use std::ops::Range;

use super::command_line::{Argument, argument_at};

/// How far before PASSWORD the start of its statement is looked for.
const MAX_STATEMENT_LENGTH: usize = 200;

/// The password of `IDENTIFIED BY x` or `IDENTIFIED WITH plugin BY x`. `end` is the end of the word
/// IDENTIFIED.
pub fn identified_by(text: &[u8], end: usize) -> Option<Range<usize>> {
    if !text[end.checked_sub(10)?..end].eq_ignore_ascii_case(b"identified") {
        return None;
    }
    let after_plugin = after_word(text, end, "with").map(|at| next_argument(text, at).end);
    let start = after_word(text, after_plugin.unwrap_or(end), "by")?;
    let password = next_argument(text, after_word(text, start, "password").unwrap_or(start));
    let is_keyword = [&b"random"[..], b"values"]
        .iter()
        .any(|word| text[password.range.clone()].eq_ignore_ascii_case(word));
    // "Identified by" is also English, so in lower case the text around it must look like SQL.
    let before = &text[(end - 10).saturating_sub(64)..end - 10];
    let previous = before.iter().rfind(|byte| !b" \t".contains(byte));
    let is_clause = matches!(previous, None | Some(b'\n' | b'\'' | b'"'))
        || text[password.end..].starts_with(b";");
    let is_comment = before
        .rsplit(|byte| *byte == b'\n')
        .next()
        .is_some_and(|line| line.trim_ascii_start().starts_with(b"-- "));
    let is_sql = text[..end].ends_with(b"FIED") && (password.is_quoted || !is_comment)
        || password.is_quoted && is_clause
        || is_in_user_statement(text, end);
    (is_sql && !is_keyword).then_some(password.range)
}

/// The password of `ALTER ROLE name PASSWORD 'x'` or `CREATE LOGIN name WITH PASSWORD = N'x'`.
/// `end` is the end of the word PASSWORD.
pub fn password_clause(text: &[u8], end: usize) -> Option<Range<usize>> {
    let separator = text[end..].iter().take(8).take_while(|byte| b" =(".contains(byte)).count();
    let start = end + separator;
    let has_prefix = matches!(text[start..], [b'N' | b'E', b'\'', ..]);
    let start = start + usize::from(has_prefix);
    let is_quoted = matches!(text[start..], [b'\'', ..] | [b'\\', b'\'', ..]);
    (is_quoted && is_in_user_statement(text, end)).then(|| next_argument(text, start).range)
}

/// The argument after the whitespace at `at`. Inside an SQL string, its quotes are doubled.
fn next_argument(text: &[u8], at: usize) -> Argument {
    let start = skip_whitespace(text, at);
    let is_doubled =
        matches!(text[start..], [b'\'', b'\'', next, ..] if next.is_ascii_alphanumeric());
    argument_at(text, start + usize::from(is_doubled))
}

fn skip_whitespace(text: &[u8], at: usize) -> usize {
    at + text[at..].iter().take(64).take_while(|byte| byte.is_ascii_whitespace()).count()
}

/// The position after `word`, if it is the next word after `at`.
fn after_word(text: &[u8], at: usize, word: &str) -> Option<usize> {
    let start = skip_whitespace(text, at);
    let (found, rest) = text[start..].split_at_checked(word.len())?;
    let ends = rest.first().is_some_and(|next| next.is_ascii_whitespace() || b"'\"".contains(next));
    (found.eq_ignore_ascii_case(word.as_bytes()) && ends).then_some(start + word.len())
}

fn is_in_user_statement(text: &[u8], at: usize) -> bool {
    #[rustfmt::skip]
    const STARTS: &[&str] = &[
        "create user ", "alter user ", "create role ", "alter role ", "create login ",
        "alter login ", "set password", "grant ", "connect to ", "database link ", "set role ",
        "administer key ", "keystore open ",
    ];
    let before = &text[at.saturating_sub(MAX_STATEMENT_LENGTH)..at];
    let statement = before[memchr::memrchr(b';', before).unwrap_or(0)..].to_ascii_lowercase();
    STARTS.iter().any(|start| memchr::memmem::find(&statement, start.as_bytes()).is_some())
}
