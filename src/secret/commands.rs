//! Passwords in commands and foreign config, where no `name=value` points at them.

use std::ops::Range;

/// A word that says what kind of line it is, and what then comes right before the password.
#[rustfmt::skip]
const LEADS: &[(&str, &str)] = &[
    // With a space after it, mysql asks for the password, and what follows is the database.
    ("mysql", " -p"), ("mariadb", " -p"),
    ("sshpass ", " -p "), ("docker login ", " -p "), ("mongosh ", " -p "), ("redis-cli ", " -a "),
    ("curl ", " -u "), ("curl ", " --user "),
    ("IDENTIFIED ", " BY "), ("identified ", " by "),
    ("PASSWORD '", "PASSWORD "), ("password '", "password "),
    ("requirepass ", "requirepass "), ("masterauth ", "masterauth "),
];

pub fn command_cues() -> impl Iterator<Item = &'static str> {
    LEADS.chunk_by(|a, b| a.0 == b.0).map(|same| same[0].0)
}

/// The password on the line that starts at `at` with one of `command_cues`.
pub fn command_password(text: &[u8], at: usize) -> Option<Range<usize>> {
    let rest = &text[at..text.len().min(at + 300)];
    let line = &rest[..memchr::memchr3(b'\n', b'\r', b'|', rest).unwrap_or(rest.len())];
    let mut leads = LEADS.iter().filter(|(cue, _)| line.starts_with(cue.as_bytes()));
    let (cue, mut start) = leads.find_map(|(cue, lead)| {
        Some((*cue, memchr::memmem::find(line, lead.as_bytes())? + lead.len()))
    })?;
    let quote = line.get(start).copied().filter(|byte| b"\"'".contains(byte));
    start += usize::from(quote.is_some());
    let ends = |byte: &u8| quote.map_or(b" \"'`;".contains(byte), |quote| *byte == quote);
    let end = line[start..].iter().position(ends).map_or(line.len(), |length| start + length);
    if cue == "curl " {
        start += memchr::memchr(b':', &line[start..end])? + 1;
    }
    // `-p3306:3306` is a port, as in `docker run --name mysql`.
    let is_port = cue.starts_with('m')
        && line[start..end].iter().all(|byte| byte.is_ascii_digit() || b":.".contains(byte));
    (!is_port && start < end).then_some(at + start..at + end)
}

/// All of those in `text`, and what stands in an XML element that `is_secret` by its name.
pub fn command_passwords(text: &str, is_secret: impl Fn(&str, &str) -> bool) -> Vec<Range<usize>> {
    if memchr::memchr2(b' ', b'<', text.as_bytes()).is_none() {
        return Vec::new();
    }
    // Few texts have any of the leads, and these pairs of bytes are quick to rule them out by.
    let may_lead = text
        .as_bytes()
        .array_windows()
        .any(|pair| matches!(pair, [b' ', b'-' | b'\'' | b'B' | b'b'] | [b's' | b'h', b' ']));
    let cues = command_cues().filter(|_| may_lead).flat_map(|cue| text.match_indices(cue));
    let mut found: Vec<_> =
        cues.filter_map(|(at, _)| command_password(text.as_bytes(), at)).collect();
    found.retain(|at| text.get(at.clone()).is_some_and(|password| !password.starts_with('$')));
    let mut start = 0;
    for piece in text.split('<') {
        let element = piece
            .split_once('>')
            .filter(|_| start > 0 && text[start + piece.len()..].starts_with("</"));
        if let Some((_, value)) = element.filter(|(tag, value)| {
            !tag.starts_with('/') && is_secret(tag.split(' ').next().unwrap_or(tag), value.trim())
        }) {
            found.push(start + piece.len() - value.len()..start + piece.len());
        }
        start += piece.len() + 1;
    }
    found
}
