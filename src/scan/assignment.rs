//! Finds the value that is assigned to a name, in the syntax of any common file format.
//!
//! It reads outwards from the name and uses no grammar. So a file does not have to be valid, and
//! only the few places that mention a secret cost any time.

use std::ops::Range;

use super::file_kind::FileKind;

/// A longer value is assumed not to be a password. This also limits the work for each keyword on a
/// very long line.
const MAX_VALUE_LENGTH: usize = 600;

/// An empty list of terminators, which means that the value must have quotes.
const QUOTES_REQUIRED: &[u8] = b"";

/// The positions of a name and its value. The value does not include its quotes.
pub struct Assignment {
    pub name: Range<usize>,
    pub value: Range<usize>,
    pub is_quoted: bool,
}

fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'.')
}

/// A position in the text, which moves forwards while an assignment is read.
struct Cursor<'a> {
    text: &'a [u8],
    at: usize,
}

impl<'a> Cursor<'a> {
    /// The text after the cursor, limited to the length of the longest value.
    fn rest(&self) -> &'a [u8] {
        &self.text[self.at..self.text.len().min(self.at + MAX_VALUE_LENGTH)]
    }

    /// Skips at most `limit` bytes for which `wanted` is true, and returns their number.
    fn skip(&mut self, limit: usize, wanted: impl Fn(u8) -> bool) -> usize {
        let count =
            self.text[self.at..].iter().take(limit).take_while(|byte| wanted(**byte)).count();
        self.at += count;
        count
    }

    fn skip_blanks(&mut self) -> usize {
        self.skip(64, |byte| byte == b' ' || byte == b'\t')
    }

    /// Skips `text` if it comes next, ignoring case. Returns whether it did.
    fn skip_text(&mut self, text: &[u8]) -> bool {
        let found =
            self.rest().get(..text.len()).is_some_and(|here| here.eq_ignore_ascii_case(text));
        self.at += if found { text.len() } else { 0 };
        found
    }

    /// Runs `step`, and moves the cursor back if it returns false.
    fn attempt(&mut self, step: impl FnOnce(&mut Self) -> bool) -> bool {
        let start = self.at;
        let succeeded = step(self);
        if !succeeded {
            self.at = start;
        }
        succeeded
    }

    /// Skips from the end of `name: X` or `<key>X</key>` to the value in the field that follows,
    /// such as `value: Y`. Returns whether there is such a field.
    fn skip_to_value_field(&mut self) -> bool {
        let skip_fields = |cursor: &mut Self| {
            _ = cursor.skip_text(b"</key>") || cursor.skip_text(b"</name>");
            cursor.skip(100, |byte| byte.is_ascii_whitespace() || b",\"{".contains(&byte));
            if cursor.skip_text(b"<string>") {
                return true;
            }
            // In Terraform and Azure templates, these fields may come before the value.
            while [&b"type"[..], b"description", b"sensitive"]
                .iter()
                .any(|field| cursor.skip_text(field))
            {
                cursor.skip(200, |byte| byte != b'\n');
                cursor.skip(100, |byte| byte.is_ascii_whitespace() || byte == b'"');
            }
            cursor.skip_text(b"<");
            let is_value_field = [&b"value"[..], b"ParameterValue", b"defaultValue", b"default"]
                .iter()
                .any(|field| cursor.skip_text(field));
            cursor.skip_text(b"\"");
            cursor.skip_blanks();
            is_value_field && cursor.skip(1, |byte| b":=>".contains(&byte)) == 1
        };
        self.attempt(skip_fields)
    }

    /// Skips what YAML allows between a colon and its value: an anchor, `|` or `>`, and a newline.
    fn skip_to_yaml_value(&mut self) {
        self.skip_blanks();
        self.attempt(|cursor| {
            cursor.skip_text(b"&") && cursor.skip(64, is_name_byte) > 0 && cursor.skip_blanks() > 0
        });
        self.attempt(|cursor| {
            cursor.skip(2, |byte| b">|-+".contains(&byte));
            let is_indented = cursor.skip(2, |byte| byte == b'\r' || byte == b'\n') > 0
                && cursor.skip_blanks() > 0;
            cursor.skip_text(b"- ");
            let line = cursor
                .rest()
                .split(|byte| *byte == b'\n')
                .next()
                .unwrap_or_default()
                .trim_ascii_end();
            is_indented && !line.contains(&b' ') && !line.ends_with(b":") && !line.starts_with(b"#")
        });
    }

    /// Skips a type annotation such as `str` or `&'static str`, and the `=` after it.
    fn skip_type(&mut self) -> bool {
        self.attempt(|cursor| {
            let length =
                cursor.skip(24, |byte| byte.is_ascii_alphanumeric() || b" &'[]?".contains(&byte));
            length > 2 && cursor.text[cursor.at - 1] == b' ' && cursor.skip_text(b"= ")
        })
    }
}

/// The assignment to the name that has a keyword at `at`, if there is one.
///
/// This runs for every keyword in every file, so it rejects the common cases first.
pub fn assignment_at(text: &[u8], at: usize, kind: FileKind) -> Option<Assignment> {
    let mut cursor = Cursor { text, at };
    cursor.skip(48, is_name_byte);
    // Most keywords are in the middle of an expression.
    if matches!(text.get(cursor.at), None | Some(b')' | b';' | b',' | b'}' | b'[' | b'/')) {
        return None;
    }
    let name_end = cursor.at;
    let name_is_quoted = cursor.attempt(|cursor| {
        cursor.skip_text(b"\\");
        cursor.skip(1, |byte| byte == b'"' || byte == b'\'') == 1
    });
    cursor.skip_text(b"]");
    let has_space = cursor.skip_blanks() > 0;
    // These are closures because most branches below do not need to search backwards.
    let name_start =
        || at - text[..at].iter().rev().take(64).take_while(|byte| is_name_byte(**byte)).count();
    let byte_before_name = || text[..name_start()].last().copied().unwrap_or(b'\n');

    // Each branch skips one kind of separator, and gives the bytes that end an unquoted value.
    let line_end: &[u8] = if kind.allows_unquoted_values { b"\r\n" } else { QUOTES_REQUIRED };
    let terminators: &[u8] = match cursor.rest() {
        // A comparison or a path: `==`, `=~`, `::`.
        [b'=', b'=' | b'~', ..] | [b':', b':', ..] => return None,
        // `=>`, `:=` and `?=`.
        [b'=', b'>', ..] | [b':' | b'?', b'=', ..] => {
            cursor.at += 2;
            line_end
        }
        [b'=', ..] => {
            cursor.at += 1;
            match byte_before_name() {
                // A connection string: `Server=x;Pwd=y`.
                b';' if !has_space => b"\r\n;\"'<",
                // The query of a URL: `?token=x&a=b`.
                b'?' | b'&' if !has_space => b"\r\n&\"' <)`#\\",
                // The whole assignment is in quotes: `"PASSWORD=x"`.
                quote @ (b'"' | b'\'') if !name_is_quoted && !has_space => {
                    if quote == b'"' {
                        b"\r\n;\""
                    } else {
                        b"\r\n;'"
                    }
                }
                _ => line_end,
            }
        }
        // A shell default: `${PASSWORD:-x}`.
        [b':', b'-', ..] if byte_before_name() == b'{' => {
            cursor.at += 2;
            b"}\r\n"
        }
        // `name: value`. A space or quote must follow the colon, to rule out `http://auth:8080`.
        [b':', b' ' | b'\t' | b'"' | b'\'' | b'\\' | b'\r' | b'\n' | b'{', ..] => {
            cursor.at += 1;
            let is_block = cursor.rest().trim_ascii_start().starts_with(b"{")
                || cursor.rest().starts_with(b"\n");
            if !(is_block && cursor.skip_to_value_field()) {
                if kind.allows_unquoted_values {
                    cursor.skip_to_yaml_value()
                } else {
                    _ = cursor.skip_type()
                }
            }
            if byte_before_name() == b'"' && !name_is_quoted { b"\r\n\"" } else { line_end }
        }
        // The name and the value are separate fields: `<add key="Password" value="x"/>`.
        [b'\n' | b'\r' | b',' | b'<' | b'{' | b'v' | b'V', ..]
            if (kind.allows_unquoted_values || name_is_quoted) && cursor.skip_to_value_field() =>
        {
            if text[cursor.at - 1] == b'>' {
                b"<"
            } else {
                line_end
            }
        }
        // `define('DB_PASSWORD', 'x')` and `getenv("TOKEN", "x")`.
        [b',', ..]
            if name_is_quoted
                && text[..name_start()].iter().rev().skip(1).find(|byte| **byte != b' ')
                    == Some(&b'(') =>
        {
            cursor.at += 1;
            QUOTES_REQUIRED
        }
        // A setter or builder method: `setPassword("x")` and `.password("x")`.
        [b'(', ..]
            if text[name_start()..].starts_with(b"set")
                || text[name_start()..at].ends_with(b".set")
                || text[name_start()..at].ends_with(b".") =>
        {
            cursor.at += 1;
            QUOTES_REQUIRED
        }
        // A fallback: `env.SECRET || 'x'`.
        [b'|', b'|', ..] | [b'?', b'?', ..] => {
            cursor.at += 2;
            QUOTES_REQUIRED
        }
        // XML: `<password>x<` or `<entry name="password">x<`.
        [b'>', ..]
            if byte_before_name() == b'<' || byte_before_name() == b':' || name_is_quoted =>
        {
            cursor.at += 1;
            b"<"
        }
        // XML with attributes: `<password encoding="plain">x<`.
        _ if has_space && byte_before_name() == b'<' => {
            cursor.skip(80, |byte| byte != b'>' && byte != b'\n');
            if !cursor.skip_text(b">") {
                return None;
            }
            b"<"
        }
        // An option: `--password x`.
        _ if has_space
            && text[name_start()..].starts_with(b"--")
            && kind.allows_unquoted_values =>
        {
            b"\r\n \"'"
        }
        // A directive: `requirepass x` or `ENV PASSWORD x`.
        _ if has_space && kind.allows_space_separator && starts_line(text, name_start()) => b"\r\n",
        // Gradle's `storePassword "x"` and SQL's `PASSWORD 'x'`.
        [b'"' | b'\'', ..] if has_space && !name_is_quoted => QUOTES_REQUIRED,
        _ => return None,
    };
    cursor.skip_blanks();
    let terminators = if cursor.skip_text(b"<![CDATA[") { b"]" } else { terminators };
    // Treat `"""` like a single opening quote.
    cursor.attempt(|cursor| cursor.skip_text(b"\"\"") && cursor.rest().starts_with(b"\""));
    if let Some(value) = quoted_value(&cursor) {
        return Some(Assignment { name: name_start()..name_end, value, is_quoted: true });
    }
    let value = unquoted_value(&cursor, terminators)?;
    Some(Assignment { name: name_start()..name_end, value, is_quoted: false })
}

/// Whether only indentation, or a word such as `ENV` or `set -x`, comes before `at` on its line.
fn starts_line(text: &[u8], at: usize) -> bool {
    let prefix = &text[at.saturating_sub(40)..at];
    let prefix = prefix[memchr::memrchr(b'\n', prefix).map_or(0, |end| end + 1)..].trim_ascii();
    prefix.is_empty() || prefix == b"ENV" || prefix.starts_with(b"set") || prefix == b"env"
}

/// The content of the string literal at the cursor, if it ends on the same line.
fn quoted_value(cursor: &Cursor) -> Option<Range<usize>> {
    let rest = cursor.rest();
    let has_prefix = matches!(rest, [b'b' | b'r' | b'u' | b'@' | b'\\', b'"' | b'\'', ..]);
    // A string inside another string has escaped quotes: `\"value\"`.
    let is_nested = has_prefix && rest[0] == b'\\';
    let (&quote, inside) = rest[usize::from(has_prefix)..].split_first()?;
    if !b"\"'`".contains(&quote) {
        return None;
    }
    let mut escaped = false;
    let length = inside.iter().position(|&byte| {
        let closes = byte == b'\n' || byte == quote && (!escaped || is_nested);
        escaped = byte == b'\\' && !escaped;
        closes
    })?;
    let start = cursor.at + usize::from(has_prefix) + 1;
    (inside[length] == quote).then(|| start..start + length.saturating_sub(usize::from(is_nested)))
}

/// The value at the cursor, up to one of the `terminators`. `None` if quotes are required.
fn unquoted_value(cursor: &Cursor, terminators: &[u8]) -> Option<Range<usize>> {
    if terminators.is_empty() {
        return None;
    }
    let rest = cursor.rest();
    // After `=`, a space ends the value as in a shell, except in a connection string.
    let is_one_word = cursor.text[cursor.at - 1] == b'=' && !terminators.contains(&b';');
    let is_end = |at: &usize| match rest[*at..] {
        [b' ', ..] if is_one_word => true,
        // An escaped newline inside a string.
        [b'\\', b'n' | b'r', ..] if terminators.contains(&b'"') => true,
        // A comment, a line continuation, or the next command or option.
        [b' ' | b'\t', b'#' | b';' | b'\\' | b'&' | b'-', ..] => true,
        _ => terminators.contains(&rest[*at]),
    };
    let length = rest[..(0..rest.len()).find(is_end).unwrap_or(rest.len())].trim_ascii_end().len();
    (1..MAX_VALUE_LENGTH).contains(&length).then(|| cursor.at..cursor.at + length)
}
