//! Finds passwords in URLs and database addresses, in linear time.

use std::ops::Range;

use super::ranges::runs;
use crate::format::Template;

/// The password of each `scheme://user:password@host`, even if it contains unescaped symbols.
pub fn url_passwords(text: &str) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    for word in runs(text, |b| !b.is_ascii_whitespace()) {
        let mut start = word.start;
        let mut scheme = None::<&str>;
        for part in text[word].split("://") {
            let password = match scheme {
                Some(scheme) => {
                    let is_web =
                        ["http", "https", "ws", "wss"].iter().any(|web| scheme.ends_with(web));
                    password_after_scheme(part, is_web)
                }
                None => password_without_scheme(part),
            };
            found.extend(password.map(|at| start + at.start..start + at.end));
            start += part.len() + "://".len();
            scheme = Some(part);
        }
    }
    found.retain(|password| !is_reference(&text[password.clone()]));
    found
}

/// The password in the text after `://`. `is_web` is true for HTTP and WebSocket URLs.
fn password_after_scheme(after_scheme: &str, is_web: bool) -> Option<Range<usize>> {
    // A password can contain `@`, so it ends at the last `@`. But an `@` in the query, as in
    // `?from=a@b`, does not count.
    let first = after_scheme.find('@')?;
    let last = after_scheme.rfind('@')?;
    let query = after_scheme[first..last].split_once('?').filter(|(_, query)| query.contains('='));
    let end = match query {
        Some((before_query, _)) => first + before_query.rfind('@')?,
        None => last,
    };
    let login = &after_scheme[..end];
    let Some((user, password)) = login.split_once(':') else {
        // A long user name without a password is a token.
        let is_long =
            end >= 16 || is_web && end >= 8 && login.contains(|c: char| c.is_ascii_digit());
        return (is_long && !login.contains(['/', '.'])).then_some(0..end);
    };
    // `http://host:80/@me` has a port and a path, but `postgres://user:12/ab@host` has a password.
    let has_port = password.split_once('/').is_some_and(|(port, _)| port.parse::<u16>().is_ok());
    let is_path = has_port && (is_web || password.contains('?'));
    (!user.contains('/') && !is_path && !password.is_empty()).then_some(user.len() + 1..end)
}

/// The password in `user:password@host:5432`, in Go's `user:password@tcp(host)`, or in Oracle's
/// `user/password@host`.
fn password_without_scheme(word: &str) -> Option<Range<usize>> {
    let (login, address) = word.rsplit_once('@')?;
    if login.contains("jdbc:oracle:") {
        return Some(login.find('/')? + 1..login.len());
    }
    let port = address.split(['/', '"', '\'']).next()?.rsplit_once(':').map(|(_, port)| port);
    let is_server =
        address.starts_with("tcp(") || address.starts_with("unix(") || port?.parse::<u16>().is_ok();
    password_after_scheme(word, false).filter(|password| is_server && password.start > 0)
}

/// Whether `text` is only a reference such as `${NAME}`.
pub fn is_reference(text: &str) -> bool {
    text.starts_with("${") && Template::parse(text).is_only_reference()
}
