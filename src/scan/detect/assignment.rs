//! Finds where the value of a name starts, in the syntax of any common file format, and in prose.
//!
//! It reads outwards from the name and uses no grammar. So a file does not have to be valid, and
//! only the few places that mention a secret cost any time.

use std::ops::Range;

use super::cursor::{Cursor, is_name_byte, name_start};
use super::file_kind::FileKind;

/// A name, and what follows its separator.
pub struct Assignment<'a> {
    pub name: Range<usize>,
    /// The position of the value.
    pub value: Cursor<'a>,
    pub syntax: Syntax,
}

/// How the text after a name relates to the name.
#[derive(Clone, Copy)]
pub enum Syntax {
    /// The value is assigned to the name. Without quotes, it ends at one of the `terminators`. If
    /// there are none, text without quotes is code.
    Value { terminators: &'static [u8] },
    /// The name is followed by code that may hold its value: the arguments of a call, or a fallback.
    Code,
    /// The next word may be the value, as in "use the token X".
    NextWord,
    /// A sentence says that the next word is the value: "the password is X".
    Statement,
    /// The lines below belong to the name, as they do to a YAML key or an INI section.
    Block,
}

const QUOTES_REQUIRED: Syntax = Syntax::Value { terminators: b"" };

const fn ends_at(terminators: &'static [u8]) -> Syntax {
    Syntax::Value { terminators }
}

/// The assignment to the name that has a keyword at `at` and ends at `name_end`, if there is one.
///
/// This runs for every keyword in every file, so it rejects the common cases first.
pub fn assignment_at(
    text: &[u8],
    at: usize,
    name_end: usize,
    kind: FileKind,
) -> Option<Assignment<'_>> {
    let mut name = name_start(text, at)..name_end;
    // In a string, a name can follow an escaped line break.
    name.start += usize::from(name.start < at && text[..name.start].ends_with(b"\\"));
    if let Some(at) = string_compared_with(&text[..name.start]) {
        return Some(Assignment { name, value: Cursor { text, at }, syntax: QUOTES_REQUIRED });
    }
    // Most keywords are in the middle of an expression.
    if matches!(text.get(name_end), None | Some(b')' | b';' | b'}' | b'/')) {
        return None;
    }
    let mut cursor = Cursor { text, at: name_end };
    let is_quoted = cursor.attempt(|cursor| {
        cursor.skip(1, |byte| byte == b'\\');
        cursor.skip(1, |byte| byte == b'"' || byte == b'\'') == 1
    });
    // The end of `env["NAME"]`, of `char name[32]`, or of Markdown's `**name**`.
    _ = cursor.skip(3, |byte| b"]*`".contains(&byte)) > 0
        || cursor.attempt(|cursor| {
            cursor.skip(1, |byte| byte == b'[') == 1
                && cursor.skip(4, |byte| byte.is_ascii_digit()) < 4
                && cursor.skip_text(b"]")
        });
    let has_space = cursor.skip_blanks() > 0;
    let reader = SeparatorReader { name: name.clone(), is_quoted, has_space, kind };
    let syntax = reader.skip_separator(&mut cursor)?;
    if matches!(syntax, Syntax::Value { .. }) {
        cursor.skip_blanks();
        if cursor.skip_text(b"<![CDATA[") {
            return Some(Assignment { name, value: cursor, syntax: ends_at(b"]") });
        }
    }
    Some(Assignment { name, value: cursor, syntax })
}

/// The start of the string that `before` compares with the name after it, as in `"x".equals(name)`.
fn string_compared_with(before: &[u8]) -> Option<usize> {
    let string = match before {
        [string @ .., b' ', b'=' | b'!', b'=', b' ']
        | [string @ .., b' ', b'=' | b'!', b'=', b'=', b' '] => string,
        _ => before.strip_suffix(b".equals(")?,
    };
    let (quote @ (b'"' | b'\''), inside) = string.split_last()? else { return None };
    let length = inside.iter().rev().take(200).position(|byte| byte == quote)?;
    Some(inside.len() - length - 1)
}

/// What is known when the cursor stands after a name and the blanks that follow it.
struct SeparatorReader {
    name: Range<usize>,
    is_quoted: bool,
    has_space: bool,
    kind: FileKind,
}

impl SeparatorReader {
    /// Skips the separator at the cursor, and says how the value after it is written.
    fn skip_separator(&self, cursor: &mut Cursor) -> Option<Syntax> {
        let Self { is_quoted, has_space, kind, .. } = *self;
        let text = cursor.text;
        let name = &text[self.name.clone()];
        let before_name = &text[..self.name.start];
        let byte_before = before_name.last().copied().unwrap_or(b'\n');
        let line_end = if kind.allows_unquoted_values { ends_at(b"\r\n") } else { QUOTES_REQUIRED };

        let (length, syntax) = match cursor.rest() {
            // A pattern or a path: `=~`, `::`.
            [b'=', b'~', ..] | [b':', b':', ..] => return None,
            // A comparison.
            [b'=' | b'!', b'=', b'=', ..] => (3, QUOTES_REQUIRED),
            [b'=' | b'!', b'=', ..] => (2, QUOTES_REQUIRED),
            // A shell default: `${PASSWORD:-x}`.
            [b':', b'-' | b'=', ..] if byte_before == b'{' => (2, ends_at(b"}\r\n")),
            // Spring's default: `${PASSWORD:x}`. A shell has a message after `:?`.
            [b':', next, ..] if before_name.ends_with(b"${") && !b"?+ ".contains(next) => {
                (1, ends_at(b"}\r\n"))
            }
            [b'=', b'>', ..] | [b':' | b'?', b'=', ..] | [b'<', b'-', ..] => (2, line_end),
            [b'=', ..] => (1, self.after_equals_sign(byte_before).unwrap_or(line_end)),
            // A space or quote must follow the colon, to rule out `http://auth:8080`.
            [
                b':',
                b' ' | b'\t' | b'"' | b'\'' | b'\\' | b'\r' | b'\n' | b'{' | b'[' | b'*',
                ..,
            ] => {
                cursor.at += 1;
                let is_in_string = byte_before == b'"' && !is_quoted;
                let syntax = if is_in_string { ends_at(b"\r\n\"") } else { line_end };
                return Some(self.after_colon(cursor).unwrap_or(syntax));
            }
            // The name and the value are separate fields: `<add key="Password" value="x"/>`.
            [b'\n' | b'\r' | b',' | b'<' | b'{' | b'v' | b'V', ..]
                if (kind.allows_unquoted_values || is_quoted) && skip_to_value_field(cursor) =>
            {
                (0, if text[cursor.at - 1] == b'>' { ends_at(b"<") } else { line_end })
            }
            // A section: `[api_keys]`.
            [b'\n' | b'\r', ..] if byte_before == b'[' && kind.allows_unquoted_values => {
                (0, Syntax::Block)
            }
            // `define('DB_PASSWORD', 'x')` and `getenv("TOKEN", "x")`. In other brackets, the next
            // string is more often another name.
            [b',', ..] if is_quoted => {
                let before_quote = &before_name[before_name.len().saturating_sub(80)..];
                match before_quote.split_last()?.1.trim_ascii_end().last()? {
                    // A plural is the name of a table here.
                    _ if name.ends_with(b"s") && !name.ends_with(b"ss") => return None,
                    b'(' => (1, QUOTES_REQUIRED),
                    b'[' | b'{' => (1, Syntax::NextWord),
                    _ => return None,
                }
            }
            // A fallback after a call: `getenv("TOKEN") or "x"`.
            [b')', ..] if is_quoted => (1, Syntax::Code),
            // A setter or builder method: `setPassword("x")` and `.password("x")`.
            [b'(', ..] if is_setter(name) => (1, QUOTES_REQUIRED),
            [b'(', ..] if !has_space => (0, Syntax::Code),
            // A fallback: `env.SECRET || 'x'`.
            [b'|', b'|', ..] | [b'?', b'?' | b':', ..] => (2, QUOTES_REQUIRED),
            // XML: `<password>x<` or `<entry name="password">x<`.
            [b'>', ..] if matches!(byte_before, b'<' | b':') || is_quoted => (1, ends_at(b"<")),
            _ if !has_space => return None,
            // XML with attributes: `<password encoding="plain">x<`.
            _ if byte_before == b'<' => {
                cursor.skip(80, |byte| byte != b'>' && byte != b'\n');
                return cursor.skip_text(b">").then_some(ends_at(b"<"));
            }
            // An option: `--password x`. One that is a switch is followed by something else.
            _ if name.starts_with(b"--") && kind.allows_unquoted_values && !is_switch(name) => {
                (0, ends_at(b"\r\n \"'"))
            }
            // A directive: `requirepass x` or `ENV PASSWORD x`.
            _ if kind.allows_space_separator && starts_line(before_name) => (0, ends_at(b"\r\n")),
            // Gradle's `storePassword "x"` and SQL's `PASSWORD 'x'`.
            [b'"' | b'\'', ..] if !is_quoted => (0, QUOTES_REQUIRED),
            // A type after the name, as in Go, or a property in C#.
            _ if !kind.allows_unquoted_values && skip_type(cursor) => (0, QUOTES_REQUIRED),
            _ if skip_to_stated_value(cursor) => (0, Syntax::Statement),
            // Another sentence, or a table.
            _ => {
                cursor.skip_any(&["to ", "- ", "| "]);
                (0, Syntax::NextWord)
            }
        };
        cursor.at += length;
        Some(syntax)
    }

    /// The syntax of a value after `=`, if the assignment is a part of a longer text.
    fn after_equals_sign(&self, byte_before_name: u8) -> Option<Syntax> {
        Some(ends_at(match byte_before_name {
            _ if self.has_space => return None,
            // A connection string: `Server=x;Pwd=y`.
            b';' => b"\r\n;\"'<",
            // The query of a URL: `?token=x&a=b`.
            b'?' | b'&' => b"\r\n&\"' <)`#\\",
            // The whole assignment is in quotes: `"PASSWORD=x"`.
            b'"' if !self.is_quoted => b"\r\n;\"",
            b'\'' if !self.is_quoted => b"\r\n;'",
            _ => return None,
        }))
    }

    /// Skips what stands between a colon and its value. Returns a syntax only for a block.
    fn after_colon(&self, cursor: &mut Cursor) -> Option<Syntax> {
        // The end of Markdown's `**Password:**`.
        cursor.skip_text(b"** ");
        cursor.skip_blanks();
        let is_block = matches!(cursor.rest(), [b'{' | b'\r' | b'\n', ..]);
        if is_block && skip_to_value_field(cursor) {
            return None;
        }
        if skip_type(cursor) || !self.kind.allows_unquoted_values {
            return None;
        }
        // YAML allows a tag and an anchor here, and the value on the next line.
        while cursor.attempt(|cursor| {
            cursor.skip_any(&["!!", "&"])
                && cursor.skip(64, is_name_byte) > 0
                && cursor.skip_blanks() > 0
        }) {}
        let is_on_next_line = cursor.attempt(|cursor| {
            cursor.skip(2, |byte| b">|-+".contains(&byte));
            let is_indented = cursor.skip(2, |byte| byte == b'\r' || byte == b'\n') > 0
                && cursor.skip_blanks() > 0;
            let line = cursor.rest_of_line();
            is_indented && !line.contains(&b' ') && !line.ends_with(b":") && !line.starts_with(b"#")
        });
        let is_at_line_end = matches!(cursor.rest(), [b'\r' | b'\n', ..] | [b'#', b' ', ..]);
        (is_at_line_end && !is_on_next_line).then_some(Syntax::Block)
    }
}

/// Skips from the end of `name: X` or `<key>X</key>` to the value in the field that follows, such
/// as `value: Y`. Returns whether there is such a field.
fn skip_to_value_field(cursor: &mut Cursor) -> bool {
    cursor.attempt(|cursor| {
        cursor.skip_any(&["</key>", "</name>"]);
        cursor.skip(100, |byte| byte.is_ascii_whitespace() || matches!(byte, b',' | b'"' | b'{'));
        if cursor.skip_text(b"<string>") {
            return true;
        }
        // In Terraform and Azure templates, these fields may come before the value.
        for _ in 0..3 {
            if cursor.skip_any(&["type", "description", "sensitive"]) {
                cursor.skip(200, |byte| byte != b'\n');
                cursor.skip(100, |byte| byte.is_ascii_whitespace() || byte == b'"');
            }
        }
        cursor.skip_text(b"<");
        let is_value_field =
            cursor.skip_any(&["value", "ParameterValue", "defaultValue", "default"]);
        cursor.skip_text(b"\"");
        cursor.skip_blanks();
        is_value_field && cursor.skip(1, |byte| b":=>".contains(&byte)) == 1
    })
}

/// Skips "is", or a phrase such as "for the staging server is".
fn skip_to_stated_value(cursor: &mut Cursor) -> bool {
    cursor.attempt(|cursor| {
        let max_words = if cursor.skip_any(&["for ", "of ", "on "]) { 4 } else { 0 };
        (0..=max_words).any(|_| {
            let is_verb = cursor.skip_any(&["is: ", "is now ", "is ", "was "]);
            if !is_verb && max_words > 0 {
                cursor.skip(40, |byte| byte.is_ascii_graphic());
                cursor.skip_blanks();
            }
            is_verb
        })
    })
}

/// Skips a type such as `str`, `&'static str` or `{ get; set; }`, and the `=` after it.
fn skip_type(cursor: &mut Cursor) -> bool {
    cursor.attempt(|cursor| {
        let is_type_byte = |byte: u8| byte.is_ascii_alphanumeric() || b" &'[]<>?|.".contains(&byte);
        let has_type = cursor.skip_any(&["{ get; set; } ", "{ get; } ", "{ get; init; } "])
            || cursor.skip(32, is_type_byte) > 2 && cursor.text[cursor.at - 1] == b' ';
        has_type
            && matches!(cursor.rest(), [b'=', b' ' | b'\r' | b'\n', ..])
            && cursor.skip_text(b"=")
    })
}

/// Whether a function of this name takes the secret as its first argument.
fn is_setter(name: &[u8]) -> bool {
    let method = name.rsplit(|byte| *byte == b'.').next().unwrap_or(name);
    let is_builder_method =
        method.len() < name.len() && matches!(method, b"password" | b"secret" | b"token");
    // `setBasicAuth` and `setCredentials` take the user's name first.
    let takes_login = method.ends_with(b"Auth") || method.ends_with(b"Credentials");
    is_builder_method || matches!(method, [b's' | b'S', b'e', b't', ..]) && !takes_login
}

/// Whether an option such as `--disabled-password` takes no value.
fn is_switch(name: &[u8]) -> bool {
    ["--no-", "--disable", "--ask-", "--skip-", "--reset-", "--generate-", "--with"]
        .iter()
        .any(|prefix| name.starts_with(prefix.as_bytes()))
}

/// Whether `before` ends with only indentation on its last line, or with a word such as `ENV`.
fn starts_line(before: &[u8]) -> bool {
    let prefix = &before[before.len().saturating_sub(40)..];
    let prefix = prefix[memchr::memrchr(b'\n', prefix).map_or(0, |end| end + 1)..].trim_ascii();
    prefix.is_empty() || prefix == b"ENV" || prefix.starts_with(b"set") || prefix == b"env"
}
