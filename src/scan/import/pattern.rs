//! Rewrites a regular expression of Go or Python for the `regex` crate, which gives a meaning to some
//! characters that those take literally.

/// With `secret_group`, that group becomes the only one that captures.
pub fn translate(pattern: &str, secret_group: Option<usize>) -> String {
    let mut translated = String::new();
    let mut rest = pattern;
    let mut groups = 0;
    while let Some(next) = rest.chars().next() {
        let (text, length) = match next {
            '\\' => escape(rest),
            '[' => class(rest),
            '{' => match repetition_length(rest) {
                Some(length) => (rest[..length].to_owned(), length),
                None => (r"\{".into(), 1),
            },
            '(' if let Some(length) = capture_start_length(rest) => {
                groups += 1;
                let captures = secret_group.is_none_or(|wanted| wanted == groups);
                (if captures { "(" } else { "(?:" }.into(), length)
            }
            _ => (next.into(), next.len_utf8()),
        };
        translated += &text;
        rest = &rest[length..];
    }
    translated
}

/// The translation and the length of the escape sequence at the start of `text`.
fn escape(text: &str) -> (String, usize) {
    let length = match text[1..].chars().next() {
        Some('Q') => {
            let literal = text[2..].split(r"\E").next().unwrap_or_default();
            return (regex::escape(literal), (literal.len() + 4).min(text.len()));
        }
        // The crate would read these as the start and the end of a word.
        Some(bracket @ ('<' | '>')) => return (bracket.into(), 2),
        Some('Z') => return (r"\z".into(), 2),
        Some('x' | 'p' | 'P') if text[2..].starts_with('{') => {
            text.find('}').map_or(2, |at| at + 1)
        }
        Some(other) => 1 + other.len_utf8(),
        None => 1,
    };
    (text[..length].to_owned(), length)
}

/// The translation and the length of the character class at the start of `text`.
fn class(text: &str) -> (String, usize) {
    let start = if text.starts_with("[^") { 2 } else { 1 };
    let mut translated = text[..start].to_owned();
    let mut at = start;
    let mut can_start_range = false;
    let mut ends_range = false;
    while let Some(next) = text[at..].chars().next() {
        let rest = &text[at..];
        let is_range = next == '-' && can_start_range && !rest.starts_with("-]");
        let (item, length) = match next {
            ']' if at > start => return (translated + "]", at + 1),
            '\\' => escape(rest),
            '[' if let Some(end) = rest.find(":]").filter(|_| rest.starts_with("[:")) => {
                (rest[..end + 2].to_owned(), end + 2)
            }
            '-' if is_range => ("-".into(), 1),
            // The crate has nested classes, and the operators `&&`, `--` and `~~`.
            '[' | ']' | '&' | '-' | '~' => (format!("\\{next}"), 1),
            _ => (next.into(), next.len_utf8()),
        };
        let is_set = ["[:", r"\w", r"\W", r"\d", r"\D", r"\s", r"\S"]
            .iter()
            .any(|set| item.starts_with(set));
        can_start_range = !is_range && !ends_range && !is_set;
        ends_range = is_range;
        translated += &item;
        at += length;
    }
    (translated, at)
}

/// The length of `{N}`, `{N,}` or `{N,M}` at the start of `text`.
fn repetition_length(text: &str) -> Option<usize> {
    let end = text[1..].find(|c: char| !c.is_ascii_digit() && c != ',')? + 1;
    let starts_with_digit = text[1..].starts_with(|c: char| c.is_ascii_digit());
    (starts_with_digit && text[end..].starts_with('}')).then_some(end + 1)
}

/// The length of `(` or `(?P<NAME>` at the start of `text`. `None` for any other kind of group.
fn capture_start_length(text: &str) -> Option<usize> {
    let Some(flags) = text.strip_prefix("(?") else { return Some(1) };
    let name = flags.strip_prefix("P<").or(flags.strip_prefix('<'))?;
    if name.starts_with(['=', '!']) { None } else { text.find('>').map(|end| end + 1) }
}
