//! Secrets that show by their form inside any text: random strings, passwords in URLs, and
//! `password=...`. Each search takes time in proportion to the text.

use std::ops::Range;

use super::Classifier;
use crate::format::Template;

/// The maximal runs of bytes that pass `belongs`.
fn runs(text: &str, belongs: impl Fn(u8) -> bool) -> impl Iterator<Item = Range<usize>> {
    let bytes = text.as_bytes();
    let mut next = 0;
    std::iter::from_fn(move || {
        let start = next + bytes[next..].iter().position(|b| belongs(*b))?;
        next = start + bytes[start..].iter().take_while(|b| belongs(**b)).count();
        Some(start..next)
    })
}

/// Whether `text` is too plain for any search here, or for a token, to find something in it. Most
/// values are, and this is several times quicker than those searches.
pub fn is_shapeless(text: &str) -> bool {
    let bytes = text.as_bytes();
    let is_plain = |byte: &u8| {
        byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'_' | b'-' | b'/' | b' ' | b',')
    };
    let is_word = |word: &[u8]| word.len() < 12 && !word.iter().any(u8::is_ascii_uppercase);
    let is_too_short = || {
        bytes.len() < 18
            || bytes.split(|byte| matches!(byte, b'.' | b' ')).all(|run| run.len() < 18)
                && bytes.split(|byte| !byte.is_ascii_alphanumeric()).all(is_word)
    };
    bytes.iter().all(is_plain) && !bytes.array_windows().any(|pair| pair == b"--") && is_too_short()
}

/// Runs of 20 or more token characters that mostly do not read as words.
pub fn random_strings(text: &str) -> impl Iterator<Item = Range<usize>> {
    let tokens = runs(text, |b| b.is_ascii_alphanumeric() || b"+/_-".contains(&b));
    tokens.filter(|run| run.len() >= 20 && is_random(&text[run.clone()])).map(|run| {
        let padding = text[run.end..].bytes().take(2).take_while(|b| *b == b'=').count();
        // In `example.com/KEY`, the end of the host is no part of it.
        let host = text[run.clone()].split_once('/').map(|(host, _)| host).filter(|host| {
            text[..run.start].ends_with('.') && host.bytes().all(|b| b.is_ascii_lowercase())
        });
        run.start + host.map_or(0, |host| host.len() + 1)..run.end + padding
    })
}

pub fn is_uuid(text: &str) -> bool {
    text.split('-').map(str::len).eq([8, 4, 4, 4, 12])
}

fn is_random(run: &str) -> bool {
    // Short pieces and numbers say nothing either way: `us-east-1`, `2024-07-18`.
    let pieces =
        run.split('/').filter(|part| !is_uuid(part)).flat_map(|part| part.split(['+', '_', '-']));
    let pieces =
        pieces.filter(|piece| piece.len() >= 6 && !piece.bytes().all(|b| b.is_ascii_digit()));
    let (mut total, mut noise) = (0, 0);
    for piece in pieces {
        total += piece.len();
        noise += noise_in(piece.as_bytes());
    }
    noise >= 12 && noise * 5 >= total * 2
}

/// How many of the letters and digits of `text` lie outside pronounceable words.
pub fn noise_in(text: &[u8]) -> usize {
    let noise = |piece: &[u8]| {
        let is_hex = piece.len() >= 16 && piece.iter().all(u8::is_ascii_hexdigit);
        piece.len() - if is_hex { 0 } else { length_in_words(piece) }
    };
    text.split(|b| !b.is_ascii_alphanumeric()).map(noise).sum()
}

/// How much of `camelCase2Text` lies in pronounceable words.
fn length_in_words(piece: &[u8]) -> usize {
    let same_word = |a: &u8, b: &u8| {
        a.is_ascii_alphabetic() && b.is_ascii_lowercase()
            || a.is_ascii_uppercase() && b.is_ascii_uppercase()
    };
    let is_vowel = |b: &u8| b"aeiouy".contains(&b.to_ascii_lowercase());
    let is_word = |word: &&[u8]| {
        let vowels = word.iter().filter(|b| is_vowel(b)).count();
        let one_case =
            word[1..].iter().all(u8::is_ascii_lowercase) || word.iter().all(u8::is_ascii_uppercase);
        word.len() >= 3
            && one_case
            && vowels * 4 >= word.len()
            && word.split(is_vowel).all(|c| c.len() <= 4)
    };
    piece.chunk_by(same_word).filter(is_word).map(<[u8]>::len).sum()
}

/// The password of each `scheme://user:password@host`, symbols and all.
pub fn url_passwords(text: &str) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    for word in runs(text, |b| !b.is_ascii_whitespace()) {
        let (mut start, mut scheme) = (word.start, None::<&str>);
        for part in text[word].split("://") {
            let password = match scheme {
                Some(scheme) => password_of(
                    part,
                    ["http", "https", "ws", "wss"].iter().any(|web| scheme.ends_with(web)),
                ),
                None => password_without_scheme(part),
            };
            found.extend(password.map(|at| start + at.start..start + at.end));
            (start, scheme) = (start + part.len() + "://".len(), Some(part));
        }
    }
    found.retain(|password| !is_reference(&text[password.clone()]));
    found
}

fn password_of(after_scheme: &str, is_web: bool) -> Option<Range<usize>> {
    // A password can hold `@`, but one in the query, as in `?from=a@b`, does not end it.
    let first = after_scheme.find('@')?;
    let last = after_scheme.rfind('@')?;
    let query = after_scheme[first..last].split_once('?').filter(|(_, query)| query.contains('='));
    let end = query.map_or(Some(last), |(rest, _)| Some(first + rest.rfind('@')?))?;
    let login = &after_scheme[..end];
    let Some((user, password)) = login.split_once(':') else {
        // A long name with no password is a token.
        let is_long =
            end >= 16 || is_web && end >= 8 && login.contains(|c: char| c.is_ascii_digit());
        return (is_long && !login.contains(['/', '.'])).then_some(0..end);
    };
    // `http://host:80/@me` has no password, and `postgres://user:12/ab@host` has.
    let has_port = password.split_once('/').is_some_and(|(port, _)| port.parse::<u16>().is_ok());
    let is_path = has_port && (is_web || password.contains('?'));
    (!user.contains('/') && !is_path && !password.is_empty()).then_some(user.len() + 1..end)
}

/// `user:password@host:5432`, Go's `user:password@tcp(host)`, and Oracle's `user/password@host`.
fn password_without_scheme(word: &str) -> Option<Range<usize>> {
    let (login, place) = word.rsplit_once('@')?;
    if login.contains("jdbc:oracle:") {
        return Some(login.find('/')? + 1..login.len());
    }
    let port = place.split(['/', '"', '\'']).next()?.rsplit_once(':').map(|(_, port)| port);
    let is_server =
        place.starts_with("tcp(") || place.starts_with("unix(") || port?.parse::<u16>().is_ok();
    password_of(word, false).filter(|password| is_server && password.start > 0)
}

fn is_reference(text: &str) -> bool {
    text.starts_with("${") && Template::parse(text).is_only_reference()
}

/// The value of each `name=value`, `"name": "value"` or `--name value` whose name says that it is
/// a secret. In `prose`, also of `name is value`, and an unquoted one takes the rest of its line.
pub fn named_values(classifier: &Classifier, text: &str, prose: bool) -> Vec<Range<usize>> {
    let (mut found, mut consumed) = (Vec::new(), 0);
    for name in runs(text, |b| b.is_ascii_alphanumeric() || b"_.-".contains(&b)) {
        let (rest, name) = (&text[name.end..], (name.start >= consumed).then(|| &text[name]));
        let Some(name) = name else { continue };
        let before = &text[..text.len() - rest.len() - name.len()];
        let default = rest.strip_prefix(":-").filter(|_| before.ends_with("${"));
        let value = default.or_else(|| after_separator(name, rest, prose));
        let Some(value) = value.filter(|_| classifier.may_be_secret(name)) else { continue };
        let start = text.len() - value.len();
        let is_field = || {
            let near = &value[..value.floor_char_boundary(256)];
            before.trim_end_matches(' ').ends_with(';')
                || near.lines().next().is_some_and(|line| line.contains(';'))
        };
        let ends: &[char] = match () {
            () if default.is_some() => &['\n', '\r', '}'],
            () if before.ends_with(['?', '&']) => &['\n', '\r', ' ', '\t', '&'],
            () if prose && !before.ends_with(';') => &['\n', '\r'],
            // In a connection string a password can hold spaces and `&`.
            () if is_field() => &['\n', '\r', ';'],
            () => &['\n', '\r', ' ', '\t'],
        };
        let span = value_span(name, value, ends);
        let inside = &value[span.clone()];
        // The first word alone settles `SECRET=false # why`, and leaves the rest to be searched.
        let first = inside.split([' ', '\t']).next().unwrap_or(inside);
        let judged =
            if inside[first.len()..].trim_start().starts_with('#') { first } else { inside };
        let secret = classifier.is_named_secret(name, judged)
            && !is_reference(judged)
            && !["{", "["].contains(&judged.trim());
        if secret {
            found.push(start + span.start..start + span.end);
        }
        consumed = start + if secret || inside.len() > 4096 { span.end } else { 0 };
    }
    found
}

fn after_separator<'a>(name: &str, rest: &'a str, prose: bool) -> Option<&'a str> {
    let unquoted = rest.trim_start_matches(['\\', '"', '\'']);
    let next = unquoted.trim_start_matches([' ', '\t']);
    let spaced = next.len() < unquoted.len();
    // Without a space or quotes, a colon is more likely that of `http://auth:8080`.
    let colon = |after: &&str| unquoted.len() < rest.len() || after.starts_with([' ', '\t']);
    let verb = || ["is ", "was ", "is: ", "was: "].iter().find_map(|verb| next.strip_prefix(verb));
    let value = (next.strip_prefix("=>").or_else(|| next.strip_prefix('=')))
        .or_else(|| next.strip_prefix(':').filter(colon))
        .or_else(|| verb().filter(|_| prose && spaced && name.to_lowercase().contains("pass")))
        .or_else(|| (spaced && name.starts_with("--") && !next.starts_with('-')).then_some(next))?;
    Some(value.trim_start_matches([' ', '\t']))
}

/// Of the `Bearer ` that comes before a credential, or of another usual scheme.
pub fn scheme_length(value: &[u8]) -> Option<usize> {
    let starts = |scheme: &&str| {
        value.get(..scheme.len()).is_some_and(|start| start.eq_ignore_ascii_case(scheme.as_bytes()))
    };
    ["Bearer ", "Basic ", "Token "].into_iter().find(starts).map(str::len)
}

fn value_span(name: &str, value: &str, ends: &[char]) -> Range<usize> {
    if let Some(quote) = value.chars().next().filter(|c| "\"'`".contains(*c)) {
        let mut closers = value.match_indices(quote).skip(1).map(|(at, _)| at);
        let close = closers.find(|at| !value[..*at].ends_with('\\'));
        return 1..close.or_else(|| value.find(['\n', '\r'])).unwrap_or(value.len());
    }
    // ODBC puts a value that holds `;` in braces.
    let ends =
        if value.starts_with('{') && ends.contains(&';') { &['\n', '\r', '}'] } else { ends };
    // Under any other name, `basic` is more likely the password itself.
    let is_header = name.to_ascii_lowercase().ends_with("authorization");
    let scheme = scheme_length(value.as_bytes());
    let start = scheme.filter(|_| is_header || value.starts_with(char::is_uppercase)).unwrap_or(0);
    let end_from = |from: usize| value[from..].find(ends).map_or(value.len(), |end| from + end);
    let end = end_from(start);
    // A first word that is not known may be a scheme or the credential, so it goes with the second.
    let has_more = start == 0
        && value[end..].starts_with(' ')
        && value[..end].bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
        && is_header;
    start..if has_more { end_from(end + 1) } else { end }
}
