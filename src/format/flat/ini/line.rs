//! The parts of one line of an INI file: a header, a name, quotes and a comment.

use super::dialect::Dialect;

pub const BLANKS: [char; 2] = [' ', '\t'];
pub const COMMENT_MARKS: [char; 2] = [';', '#'];
/// Gitea and Grafana have the first two kinds of quotes, and Python's ConfigObj has the third.
const OTHER_QUOTES: [&str; 3] = ["`", "\"\"\"", "'''"];

/// The name of the section, and the text after its header.
pub fn split_header(body: &str) -> Option<(&str, &str)> {
    let inside = body.strip_prefix('[')?;
    let ends_line = |at: &usize| {
        let rest = inside[at + 1..].trim_start_matches(BLANKS);
        rest.is_empty() || rest.starts_with(COMMENT_MARKS)
    };
    let mut closing = inside.match_indices(']').map(|(at, _)| at);
    let end = closing.find(ends_line).or_else(|| inside.find(']'))?;
    Some((&inside[..end], inside[end + 1..].trim_start_matches(BLANKS)))
}

/// The offset of the `=` or `:` after the name. `None` for a key without a value.
pub fn separator_offset(body: &str, dialect: Dialect) -> Option<usize> {
    let first = body.find(['=', ':'])?;
    if comment_offset(&body[..first], Dialect::Unknown).is_some() {
        return None;
    }
    // Only Python takes the colon in `db:host = x` for the separator.
    let equals = body.find('=').filter(|at| {
        let name = body[..*at].trim_end_matches(BLANKS);
        dialect != Dialect::Python && name.len() < *at && !name.contains(BLANKS)
    });
    Some(equals.unwrap_or(first))
}

/// The length of the quoted string that `text` starts with. It can have several lines.
pub fn quoted_length(text: &str) -> Option<usize> {
    let bytes = text.as_bytes();
    if *bytes.first()? == b'\'' {
        return Some(text[1..].find('\'')? + 2);
    }
    text.strip_prefix('"')?;
    let mut at = 1;
    loop {
        match &bytes[at.min(bytes.len())..] {
            [] => return None,
            [b'"', ..] => return Some(at + 1),
            // PHP reads `"C:\dir\"` at the end of a line as a path that ends in a backslash.
            [b'\\', b'"'] | [b'\\', b'"', b'\n' | b'\r', ..] => return Some(at + 2),
            [b'\\', ..] => at += 2,
            _ => at += 1,
        }
    }
}

/// The length of a value of several lines that `text` starts with, between the quotes of Gitea,
/// Grafana or ConfigObj, and the text between them.
pub fn long_quoted_value(text: &str) -> Option<(usize, &str)> {
    let quote = OTHER_QUOTES.into_iter().find(|quote| text.starts_with(quote))?;
    let (inside, after) = text[quote.len()..].split_once(quote)?;
    let ends_line =
        matches!(after.trim_start_matches(BLANKS).chars().next(), None | Some('\n' | '\r'));
    (ends_line && inside.contains(['\n', '\r'])).then_some((text.len() - after.len(), inside))
}

/// The text of the quoted string `raw`, as PHP reads it.
pub fn unquote(raw: &str) -> String {
    let inside = &raw[1..raw.len() - 1];
    let mut chars = inside.chars().peekable();
    let mut text = String::new();
    while let Some(c) = chars.next() {
        let is_escape = c == '\\' && raw.starts_with('"');
        text.push(chars.next_if(|next| is_escape && matches!(next, '\\' | '"' | '$')).unwrap_or(c));
    }
    text
}

/// Where the comment starts in `rest`, which is the text after a separator or after a quoted string.
pub fn comment_offset(rest: &str, dialect: Dialect) -> Option<usize> {
    if dialect == Dialect::Php {
        let mut at = 0;
        loop {
            at += rest[at..].find([';', '"', '\''])?;
            if rest[at..].starts_with(';') {
                return Some(at);
            }
            // After a quote that is not closed, PHP reads no comment.
            at += quoted_length(&rest[at..])?;
        }
    }
    let value_start = rest.len() - rest.trim_start_matches(BLANKS).len();
    rest.match_indices(COMMENT_MARKS).map(|(at, _)| at).find(|at| {
        // `color = #fff` has a value, and `color = # none` has a comment.
        let is_value = *at == value_start && rest[at + 1..].starts_with(|c| !BLANKS.contains(&c));
        rest[..*at].ends_with(BLANKS) && !is_value
    })
}

/// What other programs may read from `written`, which is a value with the rest of its line.
pub fn other_ini_readings(written: &str) -> Vec<String> {
    let written = written.trim();
    let mut readings = Vec::new();
    let opened = OTHER_QUOTES.iter().find_map(|quote| Some((quote, written.strip_prefix(quote)?)));
    if let Some((quote, inside)) = opened {
        let ends = [inside.find(quote), inside.rfind(quote)];
        readings.extend(ends.into_iter().flatten().map(|end| inside[..end].to_owned()));
    }
    if let Some(length) = quoted_length(written).filter(|_| opened.is_none()) {
        // A program that keeps the quotes reads the same secret between them.
        readings.extend([unquote(&written[..length]), written[1..length - 1].to_owned()]);
    } else {
        let ends = [
            written.find(';'),
            written.find('#'),
            written.find(['\n', '\r']),
            comment_offset(written, Dialect::Unknown),
            Some(written.len()),
        ];
        readings.extend(ends.into_iter().flatten().map(|end| written[..end].trim_end().to_owned()));
    }
    for (doubled, single) in [("%%", "%"), ("$$", "$")] {
        let with_doubled = readings.iter().filter(|text| text.contains(doubled));
        readings.extend(Vec::from_iter(with_doubled.map(|text| text.replace(doubled, single))));
    }
    readings.sort();
    readings.dedup();
    readings
}
