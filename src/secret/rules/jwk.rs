//! Finds the private members of a JSON web key, in JSON, YAML, source code or an escaped string.
//!
//! The text need not parse. The key's object is the text around its `kty` member, up to the nearest
//! brace, change of indentation or other `kty`.

use std::ops::Range;

use memchr::memmem;

/// How far from `kty` the other members can be. An RSA key of 8,192 bits with a certificate fits.
const REACH: usize = 12 << 10;

/// The members of an RSA key from which its private exponent can be computed.
const RSA_FACTORS: [&str; 5] = ["p", "q", "dp", "dq", "qi"];

/// The text from the first private value to the last, in the key that has `kty` at `at`.
pub fn private_values(text: &[u8], at: usize) -> Option<Range<usize>> {
    let (name, shortest) = match &text[member_value(text, at, "kty")?] {
        b"RSA" | b"EC" | b"OKP" => ("d", 40),
        b"oct" => ("k", 20),
        _ => return None,
    };
    let object = object_around(text, at);
    let value_of = |name: &str| {
        let places = memmem::find_iter(&text[object.clone()], name);
        let mut values = places.filter_map(|at| member_value(text, object.start + at, name));
        values.find(|value| value.len() >= shortest)
    };
    let secret = value_of(name)?;
    let join = |a: Range<usize>, b: Range<usize>| a.start.min(b.start)..a.end.max(b.end);
    Some(RSA_FACTORS.into_iter().filter_map(value_of).fold(secret, join))
}

/// The word that is assigned to `name`, if that name is a whole word at `at`.
fn member_value(text: &[u8], at: usize, name: &str) -> Option<Range<usize>> {
    let in_word = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-".contains(byte);
    if text[..at].last().is_some_and(in_word) && !text[..at].ends_with(b"\\n") {
        return None;
    }
    let skip = |from: usize, bytes: &[u8]| {
        from + text[from..].iter().take(200).take_while(|byte| bytes.contains(byte)).count()
    };
    let separator = skip(at + name.len(), b"\\\"' ");
    let start = match text[separator..] {
        [b':', b' ', b'>' | b'|', b'-', ..] => separator + 4,
        [b':' | b'=', ..] => separator + 1,
        _ => return None,
    };
    let start = skip(start, b">|\\\"'` \t\r\n");
    let in_value = |byte: &&u8| in_word(byte) || b"+/".contains(byte);
    Some(start..start + text[start..].iter().take(REACH).take_while(in_value).count())
}

/// The text that can hold the other members of the object that has `kty` at `at`.
fn object_around(text: &[u8], at: usize) -> Range<usize> {
    let is_boundary = |place: &usize| match text[*place] {
        b'{' | b'}' => true,
        b'k' => text[*place..].starts_with(b"kty") && member_value(text, *place, "kty").is_some(),
        _ => false,
    };
    let limits = at.saturating_sub(REACH)..text.len().min(at + REACH);
    let mut start = (limits.start..at).rev().find(is_boundary).unwrap_or(limits.start);
    let mut end = (at + 1..limits.end).find(is_boundary).unwrap_or(limits.end);

    // In YAML, the object ends at a line with less indentation. A list item's `-` is such a line.
    let Some(line_break) = memchr::memrchr(b'\n', &text[start..at]) else { return start..end };
    let line_start = start + line_break + 1;
    let before = &text[line_start..at];
    if text[start] == b'{' || !before.iter().all(|byte| b" -".contains(byte)) {
        return start..end;
    }
    let is_outside = |line_break: &usize| {
        let line = &text[line_break + 1..];
        let indentation = line.iter().take_while(|byte| **byte == b' ').count();
        let is_blank = matches!(line.get(indentation), Some(b'\r' | b'\n'));
        indentation < before.len() && !is_blank || line.starts_with(b"---")
    };
    end =
        memchr::memchr_iter(b'\n', &text[at..end]).map(|i| at + i).find(is_outside).unwrap_or(end);
    let earlier = memchr::memrchr_iter(b'\n', &text[start..line_start]);
    start = earlier.map(|i| start + i).find(is_outside).unwrap_or(start);
    start..end
}
