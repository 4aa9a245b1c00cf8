//! The values of a dotenvx file, with the quotes and references that dotenvx knows.

use std::collections::BTreeMap;
use std::ops::Range;

use super::variable::FileVariable;
use crate::format::foreign::{DOTENVX_PREFIX, DOTENVX_PUBLIC_KEY};
use crate::format::template::{Operator, Part, parse_reference};
use crate::format::{Document, Template};
use crate::fs::TreePath;
use crate::value::{Content, Value, Variables};

pub const DOTENVX_KEYS_FILE: &str = ".env.keys";

pub struct DotenvxFile {
    pub public_keys: Variables,
    rows: Vec<Row>,
}

struct Row {
    name: String,
    line: usize,
    /// The position of the value with its quotes.
    position: Range<usize>,
    /// The value without its quotes.
    text: Value,
    is_single_quoted: bool,
    /// The value, if it has a reference that only git env knows, such as `${git:branch}`.
    own_template: Option<Template>,
}

impl DotenvxFile {
    pub fn parse(document: &Document) -> Self {
        let source = document.text.expose();
        let rows = document.entries.iter().map(|entry| {
            let raw = &source[entry.value.clone()];
            Row {
                name: entry.key.clone(),
                line: entry.line,
                position: entry.value.clone(),
                text: Value::new(unquote(raw)),
                is_single_quoted: raw.starts_with('\''),
                own_template: entry.template.needs_git_env().then(|| entry.template.clone()),
            }
        });
        Self { public_keys: hex_keys(source, DOTENVX_PUBLIC_KEY), rows: rows.collect() }
    }

    pub fn ciphertexts(&self) -> Vec<&Value> {
        self.rows.iter().filter(|row| row.is_encrypted()).map(|row| &row.text).collect()
    }

    /// The variables. A ciphertext that is not in `plain_texts` gives a mask.
    pub fn variables(&self, plain_texts: &BTreeMap<Value, Value>) -> Vec<FileVariable> {
        let variable = |row: &Row| {
            let text = match plain_texts.get(&row.text) {
                Some(plain_text) => plain_text.expose(),
                None if row.is_encrypted() => {
                    return FileVariable::not_decrypted(&row.name, row.line, row.text.expose());
                }
                None => row.text.expose(),
            };
            let template = match &row.own_template {
                Some(template) => template.clone(),
                None if row.is_single_quoted => Template::literal(text),
                None => parse_references(text),
            };
            let command = text.split_once("$(").filter(|(_, rest)| rest.contains(')'));
            FileVariable {
                is_encrypted: row.is_encrypted(),
                has_command: command.is_some() && !row.is_single_quoted,
                ..FileVariable::plain(&row.name, row.line, template)
            }
        };
        self.rows.iter().map(variable).collect()
    }

    /// The text of `document`, with each ciphertext replaced by its plain text.
    pub fn decrypted_text(
        &self,
        document: &Document,
        plain_texts: &BTreeMap<Value, Value>,
    ) -> Value {
        let source = document.text.expose();
        let mut text = String::new();
        let mut position = 0;
        for row in &self.rows {
            let Some(plain_text) = plain_texts.get(&row.text).map(Value::expose) else { continue };
            let quote = match (row.is_single_quoted, plain_text.contains(['"', '\\'])) {
                (true, _) => '\'',
                (false, true) => '`',
                (false, false) => '"',
            };
            text.push_str(&source[position..row.position.start]);
            text.push_str(&format!("{quote}{plain_text}{quote}"));
            position = row.position.end;
        }
        Value::new(text + &source[position..])
    }
}

impl Row {
    fn is_encrypted(&self) -> bool {
        self.text.expose().starts_with(DOTENVX_PREFIX)
    }
}

/// The private keys in the `content` of a `.env.keys`. Nothing else is taken from that file.
pub fn dotenvx_private_keys(content: &Content) -> Variables {
    let document = Document::parse(&TreePath::new(DOTENVX_KEYS_FILE).unwrap_or_default(), content);
    document.map(|it| hex_keys(it.text.expose(), "DOTENV_PRIVATE_KEY")).unwrap_or_default()
}

/// The assignments in `text` whose names start with `prefix`, and whose values are keys in hex.
fn hex_keys(text: &str, prefix: &str) -> Variables {
    let key = |line: &str| {
        let (name, value) = line.split_once('=')?;
        let name = name.trim().trim_start_matches("export ").trim();
        let value = value.split('#').next()?.trim().trim_matches(['"', '\'', '`']);
        let is_key = name.starts_with(prefix)
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c))
            && !value.is_empty()
            && value.chars().all(|c| c.is_ascii_hexdigit() || c == ',');
        is_key.then(|| (name.to_owned(), Value::new(value)))
    };
    text.lines().filter_map(key).collect()
}

fn unquote(raw: &str) -> String {
    let raw = raw.replace("\r\n", "\n");
    let inside = |quote: char| raw.strip_prefix(quote)?.strip_suffix(quote);
    if let Some(text) = inside('\'') {
        text.replace("\\'", "'")
    } else if let Some(text) = inside('"') {
        text.replace("\\n", "\n").replace("\\r", "\r").replace("\\t", "\t")
    } else {
        // dotenvx starts a comment at any `#`, even without a space before it.
        let unquoted = || raw.split('#').next().unwrap_or_default().trim();
        inside('`').unwrap_or_else(unquoted).to_owned()
    }
}

/// `\$` is the only escape, and a variable that is not defined is empty.
fn parse_references(mut rest: &str) -> Template {
    let mut parts = Vec::new();
    let mut text = String::new();
    let mut allow_braces = true;
    while let Some((before, after)) = rest.split_once('$') {
        let escaped = before.strip_suffix('\\');
        text.push_str(escaped.unwrap_or(before));
        rest = after;
        let reference = if escaped.is_some() {
            None
        } else {
            parse_reference(after, false, 0, &mut allow_braces)
        };
        let Some((part, after)) = reference else {
            text.push('$');
            continue;
        };
        rest = after;
        parts.push(Part::Text(Value::new(std::mem::take(&mut text))));
        parts.push(match part {
            // With an empty default, no message names it. It may be a part of a password.
            Part::Plain(name) => Part::Braced {
                name: name.expose().to_owned(),
                operator: Operator::Default { also_if_empty: false },
                operand: Template::default(),
            },
            other => other,
        });
    }
    parts.retain(|part| !matches!(part, Part::Text(text) if text.expose().is_empty()));
    Template::from_parts(parts, text + rest)
}
