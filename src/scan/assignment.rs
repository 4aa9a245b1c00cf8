//! Finds the value that a name is given, in any of the ways that files give one.
//!
//! It reads from the name outwards and knows no grammar, so that a file need not parse, and only
//! the few places that mention a secret cost anything.

use std::ops::Range;

use super::kind::FileKind;

/// No password is longer. It also bounds the work at each mention on a megabyte line.
const LONGEST: usize = 600;

pub struct Assignment {
    pub name: Range<usize>,
    pub value: Range<usize>,
    pub is_quoted: bool,
}

fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'.')
}

struct Cursor<'a> {
    text: &'a [u8],
    at: usize,
}

impl<'a> Cursor<'a> {
    fn rest(&self) -> &'a [u8] {
        &self.text[self.at..self.text.len().min(self.at + LONGEST)]
    }

    fn skip(&mut self, most: usize, wanted: impl Fn(u8) -> bool) -> usize {
        let count =
            self.text[self.at..].iter().take(most).take_while(|byte| wanted(**byte)).count();
        self.at += count;
        count
    }

    fn skip_blanks(&mut self) -> usize {
        self.skip(64, |byte| byte == b' ' || byte == b'\t')
    }

    fn eat(&mut self, text: &[u8]) -> bool {
        let found =
            self.rest().get(..text.len()).is_some_and(|here| here.eq_ignore_ascii_case(text));
        self.at += if found { text.len() } else { 0 };
        found
    }

    /// Runs `step`, and goes back if it fails.
    fn attempt(&mut self, step: impl FnOnce(&mut Self) -> bool) -> bool {
        let start = self.at;
        step(self) || {
            self.at = start;
            false
        }
    }

    /// From `name: X` or `<key>X</key>` to the start of the `value:` that goes with it.
    fn reach_paired_value(&mut self) -> bool {
        let reach = |cursor: &mut Self| {
            _ = cursor.eat(b"</key>") || cursor.eat(b"</name>");
            cursor.skip(100, |byte| byte.is_ascii_whitespace() || b",\"{".contains(&byte));
            if cursor.eat(b"<string>") {
                return true;
            }
            // Terraform's and ARM's blocks can say these first.
            while [&b"type"[..], b"description", b"sensitive"].iter().any(|field| cursor.eat(field))
            {
                cursor.skip(200, |byte| byte != b'\n');
                cursor.skip(100, |byte| byte.is_ascii_whitespace() || byte == b'"');
            }
            cursor.eat(b"<");
            let named = [&b"value"[..], b"ParameterValue", b"defaultValue", b"default"]
                .iter()
                .any(|field| cursor.eat(field));
            cursor.eat(b"\"");
            cursor.skip_blanks();
            named && cursor.skip(1, |byte| b":=>".contains(&byte)) == 1
        };
        self.attempt(reach)
    }

    /// Over what YAML can put between a colon and its value: an anchor, a block's mark, a new line.
    fn skip_yaml_lead(&mut self) {
        self.skip_blanks();
        self.attempt(|cursor| {
            cursor.eat(b"&") && cursor.skip(64, is_name_byte) > 0 && cursor.skip_blanks() > 0
        });
        self.attempt(|cursor| {
            cursor.skip(2, |byte| b">|-+".contains(&byte));
            let is_indented = cursor.skip(2, |byte| byte == b'\r' || byte == b'\n') > 0
                && cursor.skip_blanks() > 0;
            cursor.eat(b"- ");
            let line = cursor
                .rest()
                .split(|byte| *byte == b'\n')
                .next()
                .unwrap_or_default()
                .trim_ascii_end();
            is_indented && !line.contains(&b' ') && !line.ends_with(b":") && !line.starts_with(b"#")
        });
    }

    /// Over `: str` or `: &'static str`, to the `=` after it.
    fn skip_type(&mut self) -> bool {
        self.attempt(|cursor| {
            let length =
                cursor.skip(24, |byte| byte.is_ascii_alphanumeric() || b" &'[]?".contains(&byte));
            length > 2 && cursor.text[cursor.at - 1] == b' ' && cursor.eat(b"= ")
        })
    }
}

/// The assignment to the name that has a secret word at `at`, if there is one.
pub fn assignment_at(text: &[u8], at: usize, kind: FileKind) -> Option<Assignment> {
    let mut cursor = Cursor { text, at };
    cursor.skip(48, is_name_byte);
    // Most mentions are in the middle of an expression.
    if matches!(text.get(cursor.at), None | Some(b')' | b';' | b',' | b'}' | b'[' | b'/')) {
        return None;
    }
    let end = cursor.at;
    let name_is_quoted = cursor.attempt(|c| {
        c.eat(b"\\");
        c.skip(1, |byte| byte == b'"' || byte == b'\'') == 1
    });
    cursor.eat(b"]");
    let spaced = cursor.skip_blanks() > 0;
    let start =
        || at - text[..at].iter().rev().take(64).take_while(|byte| is_name_byte(**byte)).count();
    let before = || text[..start()].last().copied().unwrap_or(b'\n');

    // What ends a value that has no quotes, or nothing if it must have them.
    let plain: &[u8] = if kind.bare_values { b"\r\n" } else { b"" };
    let ends: &[u8] = match cursor.rest() {
        [b'=', b'=' | b'~', ..] | [b':', b':', ..] => return None,
        [b'=', b'>', ..] | [b':' | b'?', b'=', ..] => {
            cursor.at += 2;
            plain
        }
        [b'=', ..] => {
            cursor.at += 1;
            match before() {
                b';' if !spaced => b"\r\n;\"'<",
                b'?' | b'&' if !spaced => b"\r\n&\"' <)`#\\",
                quote @ (b'"' | b'\'') if !name_is_quoted && !spaced => {
                    if quote == b'"' {
                        b"\r\n;\""
                    } else {
                        b"\r\n;'"
                    }
                }
                _ => plain,
            }
        }
        [b':', b'-', ..] if before() == b'{' => {
            cursor.at += 2;
            b"}\r\n"
        }
        // Without a space or quotes, a colon is more likely that of `http://auth:8080`.
        [b':', b' ' | b'\t' | b'"' | b'\'' | b'\\' | b'\r' | b'\n' | b'{', ..] => {
            cursor.at += 1;
            let is_block = cursor.rest().trim_ascii_start().starts_with(b"{")
                || cursor.rest().starts_with(b"\n");
            if !(is_block && cursor.reach_paired_value()) {
                if kind.bare_values { cursor.skip_yaml_lead() } else { _ = cursor.skip_type() }
            }
            if before() == b'"' && !name_is_quoted { b"\r\n\"" } else { plain }
        }
        [b'\n' | b'\r' | b',' | b'<' | b'{' | b'v' | b'V', ..]
            if (kind.bare_values || name_is_quoted) && cursor.reach_paired_value() =>
        {
            if text[cursor.at - 1] == b'>' { b"<" } else { plain }
        }
        // `define('DB_PASSWORD', 'x')` and `getenv("TOKEN", "x")`.
        [b',', ..]
            if name_is_quoted
                && text[..start()].iter().rev().skip(1).find(|b| **b != b' ') == Some(&b'(') =>
        {
            cursor.at += 1;
            b""
        }
        [b'(', ..]
            if text[start()..].starts_with(b"set")
                || text[start()..at].ends_with(b".set")
                || text[start()..at].ends_with(b".") =>
        {
            cursor.at += 1;
            b""
        }
        [b'|', b'|', ..] | [b'?', b'?', ..] => {
            cursor.at += 2;
            b""
        }
        // An element, or one that an attribute names.
        [b'>', ..] if before() == b'<' || before() == b':' || name_is_quoted => {
            cursor.at += 1;
            b"<"
        }
        _ if spaced && before() == b'<' => {
            cursor.skip(80, |byte| byte != b'>' && byte != b'\n');
            cursor.eat(b">").then_some(b"<")?
        }
        _ if spaced && text[start()..].starts_with(b"--") && kind.bare_values => b"\r\n \"'",
        _ if spaced && kind.spaced_values && starts_line(text, start()) => b"\r\n",
        // Gradle's `storePassword "x"` and SQL's `PASSWORD 'x'`.
        [b'"' | b'\'', ..] if spaced && !name_is_quoted => b"",
        _ => return None,
    };
    cursor.skip_blanks();
    let ends = if cursor.eat(b"<![CDATA[") { b"]" } else { ends };
    // Of three quotes, the last opens the string.
    cursor.attempt(|cursor| cursor.eat(b"\"\"") && cursor.rest().starts_with(b"\""));
    let (value, is_quoted) = quoted(&mut cursor)
        .map(|value| (value, true))
        .or_else(|| Some((bare(&cursor, ends)?, false)))?;
    Some(Assignment { name: start()..end, value, is_quoted })
}

/// Whether only indentation, or a word such as `ENV` or `set -x`, comes before `at` on its line.
fn starts_line(text: &[u8], at: usize) -> bool {
    let lead = &text[at.saturating_sub(40)..at];
    let lead = lead[memchr::memrchr(b'\n', lead).map_or(0, |end| end + 1)..].trim_ascii();
    lead.is_empty() || lead == b"ENV" || lead.starts_with(b"set") || lead == b"env"
}

fn quoted(cursor: &mut Cursor) -> Option<Range<usize>> {
    let prefix = matches!(cursor.rest(), [b'b' | b'r' | b'u' | b'@' | b'\\', b'"' | b'\'', ..]);
    let is_nested = prefix && cursor.rest()[0] == b'\\';
    let (&quote, inside) = cursor.rest()[usize::from(prefix)..]
        .split_first()
        .filter(|(quote, _)| b"\"'`".contains(quote))?;
    let mut escaped = false;
    let length = inside.iter().position(|&byte| {
        let closes = byte == b'\n' || byte == quote && (!escaped || is_nested);
        escaped = byte == b'\\' && !escaped;
        closes
    })?;
    let start = cursor.at + usize::from(prefix) + 1;
    (inside[length] == quote).then(|| start..start + length.saturating_sub(usize::from(is_nested)))
}

fn bare(cursor: &Cursor, ends: &[u8]) -> Option<Range<usize>> {
    let rest = Some(cursor.rest()).filter(|_| !ends.is_empty())?;
    // As a shell reads it, unless it is a field of a connection string.
    let is_one_word = cursor.text[cursor.at - 1] == b'=' && !ends.contains(&b';');
    let is_end = |at: &usize| match rest[*at..] {
        [b' ', ..] if is_one_word => true,
        // Inside a string, the next line.
        [b'\\', b'n' | b'r', ..] if ends.contains(&b'"') => true,
        // A comment, a line's continuation, or the next command or option.
        [b' ' | b'\t', b'#' | b';' | b'\\' | b'&' | b'-', ..] => true,
        _ => ends.contains(&rest[*at]),
    };
    let length = rest[..(0..rest.len()).find(is_end).unwrap_or(rest.len())].trim_ascii_end().len();
    (1..LONGEST).contains(&length).then(|| cursor.at..cursor.at + length)
}
