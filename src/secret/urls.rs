//! Finds passwords and keys in URLs and database addresses, in linear time.

use std::net::Ipv4Addr;
use std::ops::Range;

use super::randomness::{count_random_chars, is_uuid, may_be_short_key};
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

/// The password of each `scheme://user:password` whose `@host` may not have been typed yet. This is
/// only a guess, so such text is masked, but is not remembered as a secret.
pub fn unfinished_url_passwords(text: &str) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    if !text.contains("://") {
        return found;
    }
    for word in runs(text, |b| !b.is_ascii_whitespace() && !b"\"'`@".contains(&b)) {
        let mut start = word.start;
        let mut scheme = None::<&str>;
        for part in text[word].split("://") {
            // In `docker://node:alpine`, a tag follows the colon.
            let has_login = scheme.is_some_and(|name| {
                !["docker", "docker-image", "oci"].iter().any(|image| name.ends_with(image))
            });
            if has_login
                && let Some((user, password)) = part.split_once(':')
                && may_be_user(user)
                && may_be_password(password)
            {
                found.push(start + user.len() + 1..start + part.len());
            }
            start += part.len() + "://".len();
            scheme = Some(part);
        }
    }
    found
}

/// The generated parts of the path and the query of each web address. Whoever knows the address of
/// a webhook can use it, so a shorter part or a UUID counts there too.
pub fn url_keys(text: &str) -> Vec<Range<usize>> {
    const WEBHOOK_SIGNS: &[&str] =
        &["hook", "-ping", "/ping", "heartbeat", "notify", "trigger", "/push/", "incoming"];
    let mut found = Vec::new();
    if !text.contains("://") {
        return found;
    }
    for word in runs(text, |b| !b.is_ascii_whitespace() && !b"\"'`<>".contains(&b)) {
        let url = &text[word.clone()];
        let Some((scheme, address)) = url.split_once("://") else { continue };
        let Some(path) = address.find(['/', '?']).map(|at| &address[at..]) else { continue };
        if !["http", "https", "ws", "wss"].iter().any(|web| scheme.ends_with(web)) {
            continue;
        }
        let is_webhook = WEBHOOK_SIGNS.iter().any(|sign| address.contains(sign));
        let names_hook = address.contains("hook");
        let is_key = |range: &Range<usize>| {
            let part = &path[range.clone()];
            if is_uuid(part) {
                return is_webhook;
            }
            may_be_short_key(part, if is_webhook { 10 } else { 16 })
                || names_hook && is_hook_code(&path[..range.start], part)
        };
        let start = word.end - path.len();
        let parts = runs(path, |b| b.is_ascii_alphanumeric() || b"_-".contains(&b));
        found.extend(parts.filter(is_key).map(|part| start + part.start..start + part.end));
    }
    found
}

/// Whether `part` of a webhook's path is a short code, as in `/catch/1234567/b8x2kq9`. After the
/// number of an account, a code counts even if it can be pronounced.
fn is_hook_code(before: &str, part: &str) -> bool {
    let before = before.strip_suffix('/').unwrap_or("");
    let follows_account = before.bytes().rev().take_while(u8::is_ascii_digit).count() >= 5;
    let letters = part.trim_end_matches(|c: char| c.is_ascii_digit());
    let is_mixed = letters.contains(|c: char| c.is_ascii_digit())
        && count_random_chars(part.as_bytes()) * 2 >= part.len();
    part.len() >= 5
        && part.bytes().all(|byte| byte.is_ascii_alphanumeric())
        && (is_mixed || follows_account && part.len() <= 8)
}

/// The secrets that `find` sees in each URL-encoded address or connection string, once it is
/// decoded.
pub fn secrets_in_url_encoded(
    text: &str,
    find: impl Fn(&str) -> Vec<Range<usize>>,
) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    if !text.contains("%3") {
        return found;
    }
    for word in runs(text, |b| b.is_ascii_graphic() && !b"\"'`&".contains(&b)) {
        if !text[word.clone()].contains("%3") {
            continue;
        }
        let mut decoded = String::new();
        // The position in `text` of each byte of `decoded`, and of its end.
        let mut sources = vec![word.start];
        let mut at = word.start;
        while at < word.end {
            let digits = text[at..word.end].strip_prefix('%').and_then(|rest| rest.get(..2));
            // A space stays encoded, because it would end a password.
            let escaped = digits
                .and_then(|digits| u8::from_str_radix(digits, 16).ok())
                .filter(u8::is_ascii_punctuation);
            decoded.push(char::from(escaped.unwrap_or(text.as_bytes()[at])));
            at += if escaped.is_some() { 3 } else { 1 };
            sources.push(at);
        }
        found.extend(find(&decoded).into_iter().map(|it| sources[it.start]..sources[it.end]));
    }
    found
}

fn may_be_user(text: &str) -> bool {
    !text.contains(['/', '[', '$', '{', '?', '#', ',', ';'])
        && text != "localhost"
        && text.parse::<Ipv4Addr>().is_err()
}

/// Whether the text after the colon is neither a port nor a placeholder for a port.
fn may_be_password(text: &str) -> bool {
    let first_word = text.split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap_or(text);
    let is_port = first_word.parse::<u16>().is_ok()
        || first_word.rsplit('_').next().is_some_and(|word| word.eq_ignore_ascii_case("port"));
    let is_placeholder = text.starts_with(['$', '{', '<', '[', '(', '*', '/', '\\'])
        || ["#{", "%s", "%d", "%v", "%(", "%PORT", "memory:"]
            .iter()
            .any(|start| text.starts_with(start));
    !is_port && !is_placeholder && text.contains(char::is_alphanumeric)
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
    // `C:\app\node_modules\@scope\a.js:12` is a line of a file on Windows.
    if matches!(login.trim_start_matches(['(', '"']).as_bytes(), [_, b':', b'\\', ..])
        && login.ends_with('\\')
    {
        return None;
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
