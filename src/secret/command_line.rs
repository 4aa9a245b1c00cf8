//! Reads the arguments and the input of a command. The command may be in a script, in a log or
//! inside a string of source code, so quotes may be escaped or unbalanced.

use std::ops::Range;

/// A command is read for at most this many bytes, which keeps the search linear.
pub const MAX_COMMAND_LENGTH: usize = 600;

/// One argument of a command.
pub struct Argument {
    /// Its text, without quotes.
    pub range: Range<usize>,
    /// The position after its closing quote.
    pub end: usize,
    pub is_quoted: bool,
}

/// The argument that starts exactly at `at`.
pub fn argument_at(text: &[u8], at: usize) -> Argument {
    let rest = &text[at..text.len().min(at + MAX_COMMAND_LENGTH)];
    let quote_length = match rest {
        [b'\\', b'"' | b'\'', ..] => 2,
        [b'"' | b'\'', ..] => 1,
        _ => 0,
    };
    let (quote, inside) = rest.split_at(quote_length);
    let ends_here = |offset: &usize| match &inside[*offset..] {
        [b'\n' | b'\r', ..] => true,
        [b'\\', b'"' | b'\'' | b'\n' | b'\r', ..] if quote.is_empty() => true,
        [byte, ..] if quote.is_empty() => b" \t\"'`;|".contains(byte),
        next => next.starts_with(quote),
    };
    let length = (0..inside.len()).find(ends_here).unwrap_or(inside.len());
    let start = at + quote_length;
    let closing = if inside[length..].starts_with(quote) { quote_length } else { 0 };
    let end = start + length + closing;
    Argument { range: start..start + length, end, is_quoted: quote_length > 0 }
}

/// The arguments from `at` to the end of the command, which may continue over several lines.
pub fn arguments(text: &[u8], mut at: usize) -> impl Iterator<Item = Argument> {
    let limit = text.len().min(at + MAX_COMMAND_LENGTH);
    std::iter::from_fn(move || {
        loop {
            at += match text.get(at..limit)? {
                [b' ' | b'\t', ..] => 1,
                // The line continuations of sh, PowerShell and cmd.
                [b'\\' | b'`' | b'^', b'\n', ..] => 2,
                [b'\\' | b'`' | b'^', b'\r', b'\n', ..] => 3,
                [b'`' | b'$', ..] if substitution_end(text, at).is_some() => break,
                [b'"' | b'\'', ..] if is_stray_quote(text, at) => 1,
                [b'\\', b'"' | b'\'', b' ', ..] if is_joined(text, at) => 2,
                [] | [b'\n' | b'\r' | b';' | b'|' | b'`', ..] | [b'&', b'&', ..] => return None,
                _ => break,
            };
        }
        let argument = match substitution_end(text, at) {
            Some(end) => {
                let end =
                    if text[end..].starts_with(b":") { argument_at(text, end).end } else { end };
                Argument { range: at..end, end, is_quoted: false }
            }
            None => argument_at(text, at),
        };
        at = argument.end.max(at + 1);
        Some(argument)
    })
}

/// The position after the command substitution that starts at `at`. A backtick that no program
/// follows is the end of a piece of code in a document.
fn substitution_end(text: &[u8], at: usize) -> Option<usize> {
    let closing = match text[at..] {
        [b'`', b'a'..=b'z' | b'/' | b'.', b'!'..=b'~', ..] => b'`',
        [b'$', b'(', ..] => b')',
        _ => return None,
    };
    closing_on_line(text, at + 1, closing).map(|found| found + 1)
}

fn closing_on_line(text: &[u8], from: usize, closing: u8) -> Option<usize> {
    let rest = &text[from..text.len().min(from + MAX_COMMAND_LENGTH)];
    memchr::memchr2(closing, b'\n', rest).map(|at| from + at).filter(|at| text[*at] == closing)
}

/// Whether no space is before `at`.
fn is_joined(text: &[u8], at: usize) -> bool {
    text[..at].last().is_some_and(|byte| !byte.is_ascii_whitespace())
}

/// Whether the quote at `at` opens nothing: it closes the program's path, as in `"$BIN/mysql" -p`,
/// or is an apostrophe.
fn is_stray_quote(text: &[u8], at: usize) -> bool {
    is_joined(text, at)
        && match text[at + 1..] {
            [b' ' | b'\t', ..] => true,
            [b'A'..=b'Z' | b'a'..=b'z', ..] => closing_on_line(text, at + 1, text[at]).is_none(),
            _ => false,
        }
}

/// The arguments after the `keyword` that ends at `from`, until the keyword comes again. The rest
/// is read for that later keyword, so a text that repeats a keyword is read only once.
pub fn arguments_until_repeat(
    text: &[u8],
    from: usize,
    keyword: &[u8],
) -> impl Iterator<Item = Argument> {
    let mut has_repeated = false;
    arguments(text, from).take_while(move |argument| {
        let end = text.len().min(argument.end + usize::from(keyword.ends_with(b" ")));
        !std::mem::replace(&mut has_repeated, text[..end].ends_with(keyword))
    })
}

/// The literal text that a pipe sends to the command that contains `at`: `echo TEXT | command`, or
/// in PowerShell `"TEXT" | command`.
pub fn piped_text(text: &[u8], at: usize) -> Option<Range<usize>> {
    let limit = at.saturating_sub(MAX_COMMAND_LENGTH);
    memchr::memchr(b'|', &text[limit..at])?;
    let is_separator = |position: &usize| match text[*position] {
        b'\n' => !matches!(text[..*position].trim_ascii_end(), [.., b'\\' | b'|']),
        byte => b"|;&".contains(&byte),
    };
    let pipe = (limit..at).rev().find(is_separator).filter(|found| text[*found] == b'|')?;
    let is_blank = |byte: &u8| byte.is_ascii_whitespace() || *byte == b'\\';
    let end = limit + text[limit..pipe].iter().rposition(|byte| !is_blank(byte))? + 1;
    let line_start = memchr::memrchr(b'\n', &text[limit..end]).map_or(limit, |at| limit + at + 1);
    let line = &text[line_start..end];
    let program =
        ["echo ", "printf "].iter().filter_map(|it| memchr::memmem::rfind(line, it.as_bytes()));
    let Some(program) = program.max() else {
        let (quote, inside) = line.split_last().filter(|(last, _)| b"\"'".contains(last))?;
        let opening = memchr::memrchr(*quote, inside)?;
        let is_expression = matches!(inside[..opening].trim_ascii_end(), [] | [.., b'=' | b'(']);
        return is_expression.then_some(line_start + opening + 1..end - 1);
    };
    let last = arguments(text, line_start + program).skip(1).last().filter(|it| it.end == end)?;
    let newline_length = if text[last.range.clone()].ends_with(b"\\n") { 2 } else { 0 };
    Some(last.range.start..last.range.end - newline_length)
}

/// The here-string of the command at `at`, or the first line of its here-document.
pub fn redirected_text(text: &[u8], at: usize) -> Option<Range<usize>> {
    memchr::memchr(b'<', &text[at..text.len().min(at + MAX_COMMAND_LENGTH)])?;
    let redirection = arguments(text, at).find(|it| text[it.range.clone()].starts_with(b"<<"))?;
    let start = redirection.range.start;
    if text[start..].starts_with(b"<<<") {
        return Some(arguments(text, start + 3).next()?.range);
    }
    let rest = &text[start..text.len().min(start + MAX_COMMAND_LENGTH)];
    Some(arguments(text, start + memchr::memchr(b'\n', rest)? + 1).next()?.range)
}
