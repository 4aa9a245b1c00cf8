//! Chooses the quotes and escapes for scalars and keys.

use std::fmt::Write;

use super::Writer;
use crate::format::Document;
use crate::format::nested::{NestedSyntax, Type};
use crate::value::Value;

/// Whether some parser rejects `c`, or reads it as a line ending, unless it is escaped.
pub fn needs_escape(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

/// `text` as a double-quoted string that is valid in JSON, YAML and TOML.
pub fn double_quoted(text: &str) -> String {
    let mut raw_value = String::from('"');
    for c in text.chars() {
        match c {
            '"' | '\\' => raw_value.extend(['\\', c]),
            '\n' => raw_value.push_str(r"\n"),
            '\r' => raw_value.push_str(r"\r"),
            '\t' => raw_value.push_str(r"\t"),
            _ if needs_escape(c) => _ = write!(raw_value, r"\u{:04x}", u32::from(c)),
            _ => raw_value.push(c),
        }
    }
    raw_value + "\""
}

/// Whether every YAML parser reads `text` without quotes as that same string.
fn is_plain(text: &str, in_brackets: bool) -> bool {
    // YAML 1.1 reads `22:22` as a number in base 60, and a lone `y` as true.
    let is_base_60_digit = |part: &str| part.parse::<f64>().is_ok_and(|number| number < 60.0);
    let is_time = text.split_once(':').is_some_and(|(whole, parts)| {
        Type::of_unquoted(whole, NestedSyntax::Yaml) == Type::Number
            && parts.split(':').all(is_base_60_digit)
    });
    let is_short_date =
        text.split('-').count() == 3 && text.split('-').all(|n| n.parse::<u16>().is_ok());
    let start = text.strip_prefix("--").or(text.strip_prefix('-')).unwrap_or(text);
    Type::of_unquoted(text, NestedSyntax::Yaml) == Type::String
        && !(is_time || is_short_date || ["y", "n", "Y", "N", "<<", "="].contains(&text))
        && start.starts_with(|c: char| !"-?:,[]{}#&*!|>'\"%@` ".contains(c))
        && !(text.trim() != text || text.ends_with(':') || text.starts_with("..."))
        && !(text.contains(": ") || text.contains(" #") || text.contains(needs_escape))
        && !(in_brackets && text.contains([',', '[', ']', '{', '}', '?']))
}

/// Whether a number of YAML or TOML is a float, such as `0.5`, `1e3` or `inf`.
fn is_float(number: &str) -> bool {
    let digits = number.trim_start_matches(['+', '-']);
    let is_hexadecimal = digits.starts_with("0x") || digits.starts_with("0X");
    !is_hexadecimal && digits.contains(['.', 'e', 'E']) || matches!(digits, "inf" | "nan")
}

/// A leading zero is excluded, because YAML 1.1 reads `010` as octal.
fn is_decimal_integer(number: &str) -> bool {
    let digits = number.trim_start_matches(['+', '-']);
    digits.bytes().all(|byte| byte.is_ascii_digit() || byte == b'_')
        && (digits == "0" || !digits.starts_with('0'))
}

impl Document {
    /// How to write `number` so that `key` keeps its type: `1` becomes `1.0` where it replaces a
    /// float. YAML and TOML have separate types for integers and floats; JSON has only one.
    pub fn number_in_current_type(&self, key: &str, number: &Value) -> Value {
        let has_floats = self.tree.as_ref().is_some_and(|tree| tree.syntax != NestedSyntax::Json);
        let old = self.get(key).filter(|entry| entry.kind == Some(Type::Number));
        let was_float = old.is_some_and(|entry| is_float(self.unexpanded_value(entry).expose()));
        if has_floats && was_float && is_decimal_integer(number.expose()) {
            return Value::new(format!("{}.0", number.expose()));
        }
        number.clone()
    }
}

impl Writer<'_> {
    /// `name` as a key, in quotes if the syntax requires them.
    pub(super) fn name(&self, name: &str) -> String {
        let is_bare = match self.tree.syntax {
            NestedSyntax::Json => false,
            NestedSyntax::Yaml => is_plain(name, true),
            NestedSyntax::Toml => {
                !name.is_empty()
                    && name.bytes().all(|b| b.is_ascii_alphanumeric() || b"_-".contains(&b))
            }
        };
        if is_bare { name.into() } else { double_quoted(name) }
    }

    /// The text of a scalar. It keeps the quote style of the `old` raw value if possible.
    pub(super) fn scalar(&self, kind: Type, text: &str, old: &str, in_brackets: bool) -> String {
        let is_clean = |allowed: &str| !text.contains(|c| needs_escape(c) && !allowed.contains(c));
        // Readers of TOML differ on whether a CRLF in a string keeps its CR.
        let allowed_in_multiline = if self.newline == "\n" { "\n\t" } else { "\t" };
        // TOML drops a line end that follows the opening quotes.
        let starts_below =
            text.starts_with('\n') || old.get(3..).is_some_and(|old| old.starts_with(['\r', '\n']));
        let triple_quoted = |quotes: &str| {
            format!("{quotes}{}{text}{quotes}", if starts_below { "\n" } else { "" })
        };
        match (self.tree.syntax, old.as_bytes()) {
            _ if kind != Type::String => text.into(),
            (NestedSyntax::Yaml, [b'\'', ..]) if is_clean("") => {
                format!("'{}'", text.replace('\'', "''"))
            }
            (NestedSyntax::Yaml, [b'"' | b'\'', ..]) => double_quoted(text),
            (NestedSyntax::Yaml, _) if is_plain(text, in_brackets) => text.into(),
            (NestedSyntax::Toml, [b'\'', b'\'', b'\'', ..])
                if is_clean(allowed_in_multiline)
                    && !text.contains("''")
                    && !text.ends_with('\'') =>
            {
                triple_quoted("'''")
            }
            (NestedSyntax::Toml, [b'"', b'"', b'"', ..])
                if is_clean(allowed_in_multiline) && !text.contains(['"', '\\']) =>
            {
                triple_quoted("\"\"\"")
            }
            (NestedSyntax::Toml, [b'\'', ..]) if is_clean("") && !text.contains('\'') => {
                format!("'{text}'")
            }
            _ => double_quoted(text),
        }
    }
}
