//! Finds secrets by their keys and indentation in config that no parser has read: commented-out
//! config, and config inside a multi-line value.

use std::ops::Range;

use super::classify::Classifier;

/// Values after which the real value starts on the next line.
const BLOCK_STARTS: &[&str] = &["", "{", "[", "|", "|-", "|+", ">", ">-", ">+", "'''", "\"\"\""];

/// Only this many enclosing keys are part of a key path, which keeps the search linear.
const MAX_PATH_DEPTH: usize = 16;

/// One line of unparsed config.
#[derive(Clone)]
pub struct Line {
    pub indentation: usize,
    /// The line without the whitespace at its ends.
    pub range: Range<usize>,
}

/// A key that contains every line with at least `min_indentation`.
pub struct ParentKey<'a> {
    pub min_indentation: usize,
    pub key: &'a str,
}

/// What the parsed part of a file says about the unparsed lines inside it.
#[derive(Default)]
pub struct ParsedContext<'a> {
    pub parents: Vec<ParentKey<'a>>,
    /// The value of the last `name:` field, which names the next `value:` field.
    pub last_name_field: Option<&'a str>,
}

/// A key whose value is on the lines below it.
struct OpenKey<'a> {
    indentation: usize,
    name: &'a str,
    body: Body,
}

/// What the lines below an open key contain.
#[derive(Clone, Copy)]
enum Body {
    /// More keys, or list items.
    Structure,
    /// Text that ends where the indentation ends.
    IndentedText,
    /// Text that ends at these quotes, whatever its indentation.
    QuotedText(&'static str),
}

impl Body {
    /// `block_start` is one of `BLOCK_STARTS`.
    fn after(block_start: &str) -> Self {
        match block_start {
            "'''" => Self::QuotedText("'''"),
            "\"\"\"" => Self::QuotedText("\"\"\""),
            _ if block_start.starts_with(['|', '>']) => Self::IndentedText,
            _ => Self::Structure,
        }
    }
}

/// The values in `lines` of `text` that are secret because of their key or an enclosing key.
pub fn secrets_in_unparsed_config<'a>(
    classifier: &Classifier,
    text: &'a str,
    lines: impl Iterator<Item = Line>,
    ParsedContext { mut parents, mut last_name_field }: ParsedContext<'a>,
) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    let mut open_keys = Vec::<OpenKey>::new();
    let mut is_kubernetes_secret = false;
    for Line { indentation, range } in lines.filter(|line| !line.range.is_empty()) {
        let whole_line = &text[range.clone()];
        let line = whole_line.strip_prefix("- ").map_or(whole_line, str::trim_start);
        let indentation = indentation + whole_line.len() - line.len();
        if !matches!(open_keys.last(), Some(OpenKey { body: Body::QuotedText(_), .. })) {
            open_keys.retain(|key| key.indentation < indentation);
        }
        let is_secret = |name: &str, value: &str, use_parents: bool| {
            let value = value.trim_end_matches(',').trim_matches(['"', '\'']);
            let path = key_path(&open_keys, name);
            let is_secret_under = |parent: &ParentKey| {
                indentation >= parent.min_indentation
                    && classifier.is_whole_value_secret(&format!("{}.{path}", parent.key), value)
            };
            classifier.is_whole_value_secret(&path, value)
                || use_parents && parents.iter().any(is_secret_under)
        };
        let suffix_range = |suffix: &str| range.end - suffix.len()..range.end;

        let body = open_keys.last().map_or(Body::Structure, |key| key.body);
        if !matches!(body, Body::Structure) {
            if is_secret("", "text", true) {
                found.push(suffix_range(whole_line));
            }
            if let Body::QuotedText(quotes) = body
                && whole_line.contains(quotes)
            {
                open_keys.pop();
            }
            continue;
        }

        if let Some(rest) = field_value(line, "name") {
            last_name_field = Some(rest.split([',', '}']).next().unwrap_or(rest));
        }
        if let Some(kind) = field_value(line, "kind") {
            is_kubernetes_secret = kind == "Secret";
        }
        let mut secret_name_field = None;
        if let Some(value) = field_value(line, "value")
            && let Some(name) = last_name_field
            && classifier.is_whole_value_secret(name, "text")
        {
            found.push(suffix_range(value));
            secret_name_field = Some(name);
        }

        match split_assignment(line) {
            Some((name, value)) if BLOCK_STARTS.contains(&value) => {
                let is_secret_data = is_kubernetes_secret && ["data", "stringData"].contains(&name);
                let name =
                    secret_name_field.unwrap_or(if is_secret_data { "secret" } else { name });
                open_keys.push(OpenKey { indentation, name, body: Body::after(value) });
            }
            Some((name, value)) => {
                let is_sentence = name.starts_with(char::is_uppercase)
                    && value.contains(' ')
                    && !value.starts_with(['"', '\'']);
                if is_secret(name, value, !is_sentence) {
                    found.push(suffix_range(value));
                }
            }
            // A table header of TOML or INI.
            None if line.starts_with('[') && line.ends_with(']') && !line.contains(',') => {
                parents = vec![ParentKey { min_indentation: 0, key: line }];
            }
            None if line.contains(char::is_alphanumeric) => {
                let is_list_item = line.len() < whole_line.len() || line.starts_with(['"', '\'']);
                if is_secret("", line, is_list_item) {
                    found.push(suffix_range(line));
                }
            }
            None => {}
        }
    }
    found
}

/// The names of the innermost open keys and `name`, joined with dots.
fn key_path(open_keys: &[OpenKey], name: &str) -> String {
    let innermost = &open_keys[open_keys.len().saturating_sub(MAX_PATH_DEPTH)..];
    innermost.iter().map(|key| key.name).chain([name]).collect::<Vec<_>>().join(".")
}

/// The name and the value in `name: value`, `"name": value` or `name = value`.
fn split_assignment(line: &str) -> Option<(&str, &str)> {
    let unquoted = line.trim_start_matches(['"', '\'']);
    let (name, rest) =
        unquoted.split_at(unquoted.find(|c: char| !c.is_alphanumeric() && !"_-.".contains(c))?);
    let is_quoted = unquoted.len() < line.len();
    let rest = if is_quoted { rest.strip_prefix(['"', '\''])? } else { rest }.trim_start();
    let colon = rest
        .strip_prefix(':')
        .filter(|value| is_quoted || value.is_empty() || value.starts_with(' '));
    // Text that ends in `=` is more likely base64 than an assignment.
    let value =
        colon.or(rest.strip_prefix('=').filter(|value| !value.trim_matches('=').is_empty()))?;
    (!name.is_empty()).then_some((name, value.trim_start()))
}

/// The rest of the line after the key `name`, which may be one of several keys in braces.
fn field_value<'a>(line: &'a str, name: &str) -> Option<&'a str> {
    let starts = line.match_indices(['{', ',']).map(|(at, _)| line[at + 1..].trim_start());
    let mut fields = [line].into_iter().chain(starts).filter_map(split_assignment);
    fields.find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value)
}
