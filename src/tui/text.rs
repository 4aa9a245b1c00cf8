//! Turns strings into styled lines that are safe to draw.

use ratatui::style::Style;
use ratatui::text::{Line, Span};
use unicode_width::UnicodeWidthChar;

use super::message::{Message, Tone, error_messages};
use crate::display::{escape_control_characters, variant_name};
use crate::error::Error;
use crate::project::Change;
use crate::secret::Redacted;
use crate::transaction::{Diff, LineKind};

pub type Lines = Vec<Line<'static>>;

pub const PLAIN: Style = Style::new();

/// Longer text is cut, because it would not fit on a screen.
pub const MAX_SPAN_BYTES: usize = 8000;

/// Makes a span from untrusted text: limits its length and escapes control characters.
pub fn span(text: &str, style: impl Into<Style>) -> Span<'static> {
    let text = &text[..text.floor_char_boundary(MAX_SPAN_BYTES)];
    Span::styled(escape_control_characters(text).replace('\t', r"\t"), style)
}

pub fn tone_style(tone: Tone) -> Style {
    match tone {
        Tone::Plain => PLAIN,
        Tone::Dim => PLAIN.dim(),
        Tone::Success => PLAIN.green(),
        Tone::Warning => PLAIN.yellow(),
        Tone::Error => PLAIN.red(),
    }
}

pub fn dim_lines(text: &str) -> Lines {
    vec![span(text, tone_style(Tone::Dim)).into()]
}

pub fn message_lines(messages: &[Message]) -> Lines {
    messages.iter().map(|message| span(&message.text, tone_style(message.tone)).into()).collect()
}

pub fn error_lines(error: &Error) -> Lines {
    message_lines(&error_messages(error))
}

/// Breaks lines at `width`, so that the caller can count them and no part of a value is hidden.
pub fn wrap_lines(lines: Lines, width: u16) -> Lines {
    let mut wrapped = Vec::new();
    for line in lines {
        let mut current = Line::default();
        let mut used_width = 0;
        for Span { content, style } in line.spans {
            let mut start = 0;
            for (offset, character) in content.char_indices() {
                let character_width = character.width().unwrap_or(0);
                used_width += character_width;
                if used_width > usize::from(width.max(2)) {
                    current.push_span(Span::styled(content[start..offset].to_owned(), style));
                    wrapped.push(std::mem::take(&mut current));
                    start = offset;
                    used_width = character_width;
                }
            }
            current.push_span(Span::styled(content[start..].to_owned(), style));
        }
        wrapped.push(current);
    }
    wrapped
}

pub fn diff_lines(diff: &Diff, if_empty: &str) -> Lines {
    let line = |(kind, text): &(LineKind, String)| {
        let style = match kind {
            LineKind::Header => PLAIN.bold(),
            LineKind::Hunk => PLAIN.cyan(),
            LineKind::Context => PLAIN,
            LineKind::Removed => PLAIN.red(),
            LineKind::Added => PLAIN.green(),
        };
        Line::from(span(text, style))
    };
    if diff.lines.is_empty() { dim_lines(if_empty) } else { diff.lines.iter().map(line).collect() }
}

/// One changed key, with its old and new value.
pub fn change_line(change: &Change) -> Line<'static> {
    let item = &change.item;
    let file = item.file.as_ref().map(|file| format!("{file} ")).unwrap_or_default();
    Line::from(vec![
        span(&format!("  {} {file}", variant_name(&item.action)), PLAIN),
        span(item.variable.as_deref().unwrap_or(""), PLAIN.bold()),
        span(&format!(" {}", old_and_new_value(change)), PLAIN),
    ])
}

/// `old -> new`, or the only value of a key that was added or removed.
pub fn old_and_new_value(Change { previous, current, .. }: &Change) -> String {
    let values: Vec<_> = [previous, current].into_iter().flatten().map(Redacted::as_str).collect();
    values.join(" -> ")
}
