//! Secrets that show by the structure around them, in lines that no parser has read: commented-out
//! config, and config inside a multi-line value.

use std::ops::Range;

use super::Classifier;

/// What the live part of a file says about lines that lie within it.
#[derive(Default)]
pub struct Surroundings<'a> {
    /// Keys that a line lies below, if it is indented at least so far.
    pub parents: Vec<(usize, &'a str)>,
    /// What the last `name:` said, for a `value:` to come.
    pub pair: Option<&'a str>,
}

/// A key whose value is on the lines below it.
struct Open<'a> {
    indentation: usize,
    name: &'a str,
    /// They are text, not keys. With quotes to close it, indentation does not matter.
    text: Option<&'static str>,
}

/// `lines` are ranges of `text` that have been trimmed, each with its indentation.
pub fn secrets_by_outline<'a>(
    classifier: &Classifier,
    text: &'a str,
    lines: impl Iterator<Item = (usize, Range<usize>)>,
    Surroundings { mut parents, mut pair }: Surroundings<'a>,
) -> Vec<Range<usize>> {
    let (mut found, mut open) = (Vec::new(), Vec::<Open>::new());
    let mut is_kubernetes_secret = false;
    for (indentation, range) in lines.filter(|(_, range)| !range.is_empty()) {
        let whole = &text[range.clone()];
        let line = whole.strip_prefix("- ").map_or(whole, str::trim_start);
        let indentation = indentation + whole.len() - line.len();
        let quotes = open.last().and_then(|open| open.text).filter(|quotes| !quotes.is_empty());
        open.retain(|open| quotes.is_some() || open.indentation < indentation);
        let is_secret = |name: &str, value: &str, live: bool| {
            let value = value.trim_end_matches(',').trim_matches(['"', '\'']);
            let path = open
                .iter()
                .rev()
                .take(16)
                .rev()
                .map(|open| open.name)
                .chain([name])
                .collect::<Vec<_>>()
                .join(".");
            let mut above = parents.iter().filter(|(least, _)| live && indentation >= *least);
            classifier.is_named_secret(&path, value)
                || above.any(|(_, parent)| {
                    classifier.is_named_secret(&format!("{parent}.{path}"), value)
                })
        };
        let tail = |part: &str| range.end - part.len()..range.end;
        if open.last().is_some_and(|open| open.text.is_some()) {
            found.extend(is_secret("", "text", true).then(|| tail(whole)));
            open.pop_if(|_| quotes.is_some_and(|quotes| whole.contains(quotes)));
            continue;
        }
        pair =
            field(line, "name").map(|rest| rest.split([',', '}']).next().unwrap_or(rest)).or(pair);
        is_kubernetes_secret =
            field(line, "kind").map_or(is_kubernetes_secret, |kind| kind == "Secret");
        let paired = field(line, "value")
            .zip(pair)
            .filter(|(_, name)| classifier.is_named_secret(name, "text"));
        found.extend(paired.map(|(value, _)| tail(value)));
        match assignment(line) {
            Some((name, value))
                if ["", "{", "[", "|", "|-", "|+", ">", ">-", ">+", "'''", "\"\"\""]
                    .contains(&value) =>
            {
                let text = ["'''", "\"\"\""]
                    .into_iter()
                    .find(|quotes| *quotes == value)
                    .or(value.starts_with(['|', '>']).then_some(""));
                let name = if is_kubernetes_secret && ["data", "stringData"].contains(&name) {
                    "secret"
                } else {
                    name
                };
                open.push(Open { indentation, name: paired.map_or(name, |(_, name)| name), text });
            }
            Some((name, value)) => {
                let is_sentence = name.starts_with(char::is_uppercase)
                    && value.contains(' ')
                    && !value.starts_with(['"', '\'']);
                found.extend(is_secret(name, value, !is_sentence).then(|| tail(value)));
            }
            None if line.starts_with('[') && line.ends_with(']') && !line.contains(',') => {
                parents = vec![(0, line)]
            }
            None if line.contains(char::is_alphanumeric) => {
                let is_item = line.len() < whole.len() || line.starts_with(['"', '\'']);
                found.extend(is_secret("", line, is_item).then(|| tail(line)));
            }
            None => {}
        }
    }
    found
}

/// `name: value`, `"name": value` or `name = value`.
fn assignment(line: &str) -> Option<(&str, &str)> {
    let unquoted = line.trim_start_matches(['"', '\'']);
    let (name, rest) =
        unquoted.split_at(unquoted.find(|c: char| !c.is_alphanumeric() && !"_-.".contains(c))?);
    let is_quoted = unquoted.len() < line.len();
    let rest = if is_quoted { rest.strip_prefix(['"', '\''])? } else { rest }.trim_start();
    let colon = rest
        .strip_prefix(':')
        .filter(|value| is_quoted || value.is_empty() || value.starts_with(' '));
    // What ends in `=` is more likely base64 than a name.
    let value =
        colon.or(rest.strip_prefix('=').filter(|value| !value.trim_matches('=').is_empty()))?;
    (!name.is_empty()).then_some((name, value.trim_start()))
}

/// The rest of the line after the key `name`, which may be one of several between brackets.
fn field<'a>(line: &'a str, name: &str) -> Option<&'a str> {
    let starts = line.match_indices(['{', ',']).map(|(at, _)| line[at + 1..].trim_start());
    let mut fields = [line].into_iter().chain(starts).filter_map(assignment);
    fields.find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value)
}
