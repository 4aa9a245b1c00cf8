//! Finds what may be a password in a command, without reading the command's arguments. It still
//! works where odd quoting misleads that reading. It also matches prose, so only masking uses it.

use std::ops::Range;

use super::command_line::argument_at;

/// How far after its keyword a password is looked for.
const MAX_DISTANCE: usize = 300;

/// Pairs of (keyword that identifies a command, text directly before its password).
#[rustfmt::skip]
const MARKERS: &[(&str, &str)] = &[
    ("mysql", " -p"), ("mariadb", " -p"),
    ("sshpass ", " -p "), ("docker login ", " -p "), ("mongosh ", " -p "), ("redis-cli ", " -a "),
    ("curl ", " -u "), ("curl ", " --user "),
    ("IDENTIFIED ", " BY "), ("identified ", " by "),
    ("PASSWORD '", "PASSWORD "), ("password '", "password "),
    ("requirepass ", "requirepass "), ("masterauth ", "masterauth "),
];

/// The argument after each marker that is on the same line as its keyword.
pub fn possible_passwords(text: &str) -> Vec<Range<usize>> {
    // Every marker needs one of these byte pairs. Most texts have none.
    let is_in_marker =
        |pair: &[u8; 2]| matches!(pair, [b' ', b'-' | b'\'' | b'B' | b'b'] | [b's' | b'h', b' ']);
    let bytes = text.as_bytes();
    let mut found = Vec::new();
    if !bytes.array_windows().any(is_in_marker) {
        return found;
    }
    for (keyword, marker) in MARKERS {
        for (at, _) in text.match_indices(keyword) {
            let rest = &bytes[at..bytes.len().min(at + MAX_DISTANCE)];
            let line = &rest[..memchr::memchr3(b'\n', b'\r', b'|', rest).unwrap_or(rest.len())];
            let Some(offset) = memchr::memmem::find(line, marker.as_bytes()) else { continue };
            let mut password = argument_at(bytes, at + offset + marker.len()).range;
            if *keyword == "curl " {
                let Some(colon) = memchr::memchr(b':', &bytes[password.clone()]) else { continue };
                password.start += colon + 1;
            }
            if *marker != " -p" || !is_port(&bytes[password.clone()]) {
                found.push(password);
            }
        }
    }
    found
}

/// Whether the text after `-p` is a port, as in `docker run --name mysql -p3306:3306`.
pub fn is_port(text: &[u8]) -> bool {
    text.iter().all(|byte| byte.is_ascii_digit() || b":.".contains(byte))
}
