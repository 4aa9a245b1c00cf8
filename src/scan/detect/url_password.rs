//! Finds the password in a URL, and decides whether it is a real one.

use std::ops::Range;

use percent_encoding::{percent_decode, percent_decode_str};

use super::file_kind::Strictness;
use super::plausible::{is_generated, is_plausible};
use super::secret_name::SecretKind;
use crate::secret::url_passwords;

/// A URL with a password has one of these.
pub const URL_KEYWORDS: [&str; 5] = ["://", "%3A%2F%2F", "%3a%2f%2f", "@tcp(", "jdbc:oracle:"];

/// The password of the URL around `at`. Sets `url_end` to the end of that URL.
pub fn url_password(
    text: &[u8],
    at: usize,
    strictness: Strictness,
    url_end: &mut usize,
) -> Option<Range<usize>> {
    if text[at] == b'%' {
        return encoded_url_password(text, at, strictness, url_end);
    }
    let in_url = |byte: &&u8| byte.is_ascii_graphic() && !b"\"'`<>".contains(byte);
    let rest = &text[at..text.len().min(at + 400)];
    // Nearly every URL has no `@` at all.
    let at_sign = memchr::memchr3(b'@', b' ', b'\n', rest).filter(|first| rest[*first] == b'@')?;
    let start = at - text[..at].iter().rev().take(100).take_while(in_url).count();
    // In a list of URLs, stop at the next URL, which is checked for its own `://`.
    let next = memchr::memmem::find(&rest[1..], b"://").map_or(rest.len(), |next| next + 1);
    *url_end = at + rest[..next].iter().take_while(in_url).count();
    if at + at_sign >= *url_end {
        return None;
    }
    let url = str::from_utf8(&text[start..*url_end]).ok()?;
    let range = url_passwords(url).pop()?;
    let before = &url[..range.start];
    let password = &url[range.clone()];
    let host = &url[range.end..];
    let decoded = percent_decode_str(password).decode_utf8_lossy();
    let is_example = ["example.", "@host", "@your", "@foo"].iter().any(|sign| host.contains(sign))
        && strictness > Strictness::Ci
        && !is_generated(SecretKind::Key, password);
    let repeats_user = before.strip_suffix(':').is_some_and(|user| user.ends_with(password));
    // In `https://TEXT@host`, the text may be a token, but it is more often a user name.
    let secret_kind = if before.ends_with("//") { SecretKind::Key } else { SecretKind::Password };
    let is_local_default = is_local(host) && password.bytes().all(|b| b.is_ascii_lowercase());
    // In generated files too, a random password counts.
    let strictness = strictness.min(Strictness::Test);
    let is_real = !is_example
        && !is_local_default
        && !repeats_user
        && is_plausible(secret_kind, &decoded, strictness);
    is_real.then(|| start + range.start..start + range.end)
}

/// Like `url_password`, for a URL that is itself URL-encoded. The result covers the user's name too.
fn encoded_url_password(
    text: &[u8],
    at: usize,
    strictness: Strictness,
    url_end: &mut usize,
) -> Option<Range<usize>> {
    let in_url = |byte: &&u8| byte.is_ascii_alphanumeric() || b"%-_.~!*".contains(byte);
    let encoded = &text[at..at + text[at..].iter().take(400).take_while(in_url).count()];
    *url_end = at + encoded.len();
    let login = "%3A%2F%2F".len()..memchr::memmem::rfind(encoded, b"%40")?;
    let decoded: Vec<u8> = b"x".iter().copied().chain(percent_decode(encoded)).collect();
    url_password(&decoded, 1, strictness, &mut 0).map(|_| at + login.start..at + login.end)
}

/// Whether `host`, which starts with `@`, is this machine or a container beside it.
fn is_local(host: &str) -> bool {
    let name = host.split([':', '/', '?']).next().unwrap_or(host);
    name == "@127.0.0.1" || !name.contains('.')
}
