//! Reads the value of an `export` line where a shell and a dotenv loader would disagree.

/// How the value of an `export` line is read.
pub enum Reading {
    /// As in any dotenv file.
    Dotenv,
    /// The value has escapes that only a shell's export has, and stands for this text.
    Text(String),
    /// The value has a shell's syntax, but may be meant for a dotenv loader, or needs a shell.
    Unclear,
}

/// Reads `raw`, which is the value with its quotes.
pub fn read(raw: &str) -> Reading {
    if raw.starts_with('\'') {
        return Reading::Dotenv;
    }
    if raw.starts_with('"') {
        return if raw.contains("\\`") { Reading::Unclear } else { Reading::Dotenv };
    }
    let mut text = String::new();
    let (mut has_escape, mut has_reference, mut is_in_braces) = (false, false, false);
    let mut chars = raw.chars();
    while let Some(c) = chars.next() {
        match c {
            '\\' => match chars.next() {
                Some(next) if !next.is_alphanumeric() => {
                    has_escape |= next != '$';
                    text.push(next);
                }
                // A shell drops the backslash of `C:\new`, which nobody means.
                _ => return Reading::Unclear,
            },
            '\'' | '"' | '`' | ';' => return Reading::Unclear,
            '$' if chars.as_str().starts_with('(') => return Reading::Unclear,
            // Only the default in `${NAME:-a b}` may have a space.
            ' ' | '\t' if !is_in_braces => return Reading::Unclear,
            _ => {
                has_reference |= c == '$';
                is_in_braces = c != '}' && (is_in_braces || c == '{' && text.ends_with('$'));
                text.push(c);
            }
        }
    }
    match (has_escape, has_reference) {
        (false, _) => Reading::Dotenv,
        (true, false) => Reading::Text(text),
        (true, true) => Reading::Unclear,
    }
}
