//! Finds the values inside what is assigned to a name: the strings of an expression or a list, and
//! the items of a YAML block or an INI section.

use std::ops::Range;

use super::cursor::{Cursor, is_name_byte, name_start};

/// How far an expression or a block is followed.
pub const MAX_NESTED_LENGTH: usize = 2000;

/// A value inside an expression or a block.
pub struct NestedValue {
    pub range: Range<usize>,
    pub role: Role,
}

pub enum Role {
    /// It is used if the code before it gives nothing, as in `read() || "x"`.
    Fallback,
    /// An item of a YAML list.
    Line,
    /// An item of a list in brackets, or an argument of a call.
    Item,
    /// The first argument of the function with this name.
    FirstArgument(Range<usize>),
    /// The value of the field with this name.
    Field(Range<usize>),
}

/// Calls `found` for each string literal of the expression at the cursor, and moves the cursor to
/// the end of the expression.
pub fn expression_strings(cursor: &mut Cursor, mut found: impl FnMut(NestedValue)) {
    let text = cursor.text;
    let start = cursor.at;
    let limit = text.len().min(start + MAX_NESTED_LENGTH);
    let mut depth = 0;
    while cursor.at < limit {
        let before = || text[start..cursor.at].trim_ascii_end();
        match text[cursor.at] {
            b'"' | b'\'' | b'`' => {
                let before = before();
                let Some(range) = cursor.read_string() else { return };
                found(NestedValue { range, role: role_after(text, start, before) });
                continue;
            }
            // After a function's parameters, braces hold statements.
            b'{' if before().ends_with(b"=>") || before().ends_with(b")") && !is_short(cursor) => {
                return;
            }
            b'(' | b'[' | b'{' => depth += 1,
            b')' | b']' | b'}' | b',' if depth == 0 => return,
            b')' | b']' | b'}' => depth -= 1,
            b';' => return,
            b'\n' if depth == 0 && !continues_on_next_line(before(), *cursor) => return,
            _ => {}
        }
        cursor.at += 1;
    }
}

/// Whether the braces at the cursor start with a string, as in Ruby's `fetch("A") { "x" }`.
fn is_short(cursor: &Cursor) -> bool {
    matches!(cursor.rest(), [b'{', b' ', b'"' | b'\'', ..])
}

/// Whether an expression goes on after the line break at the cursor. `before` is its text so far.
fn continues_on_next_line(before: &[u8], mut cursor: Cursor) -> bool {
    cursor.skip_whitespace();
    matches!(before, [.., b'|' | b'?' | b'+' | b'\\'])
        || matches!(cursor.rest(), [b'|', b'|', ..] | [b'?' | b'.' | b':' | b'+', ..])
}

/// The role of a string that follows `before`, which is the part of `text` from `start`.
fn role_after(text: &[u8], start: usize, before: &[u8]) -> Role {
    const FALLBACK_OPERATORS: &[&str] =
        &["||", "??", "?:", " or", "default=", "default:", "unwrap_or(", "orElse("];
    if FALLBACK_OPERATORS.iter().any(|operator| before.ends_with(operator.as_bytes())) {
        return Role::Fallback;
    }
    if let [call @ .., b'('] = before {
        let end = start + call.len();
        return Role::FirstArgument(name_start(text, end).max(start)..end);
    }
    let ([field @ .., b'=', b'>'] | [field @ .., b':' | b'=']) = before else { return Role::Item };
    let field = field.trim_ascii_end();
    let end = start + field.len() - usize::from(matches!(field, [.., b'"' | b'\'']));
    let name = name_start(text, end)..end;
    // The colon of `a ? b : c` has a space before it.
    if name.is_empty() || before.ends_with(b" :") { Role::Item } else { Role::Field(name) }
}

/// Calls `found` for each value in the lines that belong to the name at `name_start`, and moves the
/// cursor, which is on the name's line, to the end of those lines.
pub fn block_values(cursor: &mut Cursor, name_start: usize, mut found: impl FnMut(NestedValue)) {
    let text = cursor.text;
    let limit = text.len().min(cursor.at + MAX_NESTED_LENGTH);
    let is_section = text[..name_start].ends_with(b"[");
    let name_column =
        text[..name_start].iter().rev().take(128).take_while(|b| **b != b'\n').count();
    while let Some(line_end) = memchr::memchr(b'\n', &text[cursor.at.min(limit)..limit]) {
        let mut line = Cursor { text, at: cursor.at + line_end + 1 };
        let column = line.skip_blanks();
        let is_item = line.skip_text(b"- ");
        let is_blank = matches!(line.rest(), [b'\r' | b'\n' | b'#', ..]);
        // The items of a YAML list need no more indentation than their parent.
        let is_inside = if is_section {
            !line.rest().starts_with(b"[")
        } else {
            column + usize::from(is_item) > name_column
        };
        if !is_inside && !is_blank {
            return;
        }
        *cursor = line;
        if !is_blank && let Some(value) = line_value(line, is_item) {
            found(value);
        }
    }
}

/// The value of `name: value` or `name = value`, or else of a list's item.
fn line_value(mut cursor: Cursor, is_item: bool) -> Option<NestedValue> {
    let mut role = Role::Line;
    let is_field = cursor.attempt(|cursor| {
        let start = cursor.at;
        cursor.skip(64, is_name_byte);
        let name = start..cursor.at;
        cursor.skip_blanks();
        // `=` at the end of a line is the padding of base64.
        let has_value = cursor.skip_any(&[": ", "="]) && cursor.rest_of_line().len() > 1;
        if has_value {
            role = Role::Field(name);
        }
        has_value
    });
    if !is_field && !is_item {
        return None;
    }
    cursor.skip_blanks();
    let range = cursor.read_string().or_else(|| cursor.unquoted_value(b"\r\n"))?;
    Some(NestedValue { range, role })
}
