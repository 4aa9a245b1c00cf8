//! Draws the whole screen: the tabs, the current view, the messages, the key help and any dialog.

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::{Color, Modifier};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, Clear, Padding, Paragraph, Wrap};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::app::App;
use super::canvas::{ScrollOrigin, draw_scrolled};
use super::dialog::{Dialog, PreviewDialog, Question};
use super::help::{HELP, key_help};
use super::message::Message;
use super::page::View;
use super::text::{MAX_SPAN_BYTES, PLAIN, message_lines, span, wrap_lines};
use super::text_field::TextField;
use super::views;
use crate::diagnostic::StoreNote;
use crate::value::MASK;
use crate::wording::Wording;

/// The largest number of dots that stand for a hidden value.
const MAX_DOTS: usize = 12;

pub fn draw_frame(frame: &mut Frame, app: &mut App) {
    let area = frame.area();
    // The messages take at most a third of the screen. The oldest lines are left out.
    let mut lines = message_lines(&app.messages);
    if app.is_during_bisect() {
        lines.extend(message_lines(&[Message::warning(StoreNote::BisectRunning.text())]));
    }
    let mut messages = wrap_lines(lines, area.width);
    messages.drain(..messages.len().saturating_sub(usize::from(area.height / 3)));
    let heights = [
        Constraint::Length(1),
        Constraint::Fill(1),
        Constraint::Length(messages.len() as u16),
        Constraint::Length(1),
    ];
    let [top, body, message_area, bottom] = Layout::vertical(heights).areas(area);
    frame.render_widget(tab_bar(app), top);
    views::draw(frame, app, body);
    frame.render_widget(Paragraph::new(messages), message_area);
    frame.render_widget(span(key_help(app), PLAIN.dim()), bottom);
    match &mut app.dialog {
        None => {}
        Some(Dialog::Help) => draw_help(frame),
        Some(Dialog::Confirm(question, _)) => draw_confirmation(frame, question),
        Some(Dialog::Preview(dialog)) => draw_preview(frame, body, dialog),
        Some(Dialog::EditAgain(_)) => {
            draw_confirmation(frame, "Nothing was staged. Open your edits in the editor again?")
        }
        Some(Dialog::Prompt(Question::ExportSecrets(file), _)) => draw_confirmation(
            frame,
            &format!("Include secrets in {file}? This is recorded in the log."),
        ),
        Some(Dialog::Prompt(Question::Search, field)) => {
            frame.render_widget(Clear, bottom);
            draw_input(frame, bottom, "/", field);
        }
        Some(Dialog::Prompt(question, field)) => draw_prompt(frame, question, field),
    }
    if !app.has_colors {
        frame.buffer_mut().content.iter_mut().for_each(|cell| cell.fg = Color::Reset);
    }
}

fn tab_bar(app: &App) -> Line<'static> {
    let staged = app.loaded_overview().map_or(0, |overview| overview.status.staged.len());
    let tab = |view: View| {
        let count = if view == View::Changes && staged > 0 {
            format!(" ({staged})")
        } else {
            String::new()
        };
        let title = view.title();
        if view == app.view {
            span(&format!("[{title}{count}]"), PLAIN.bold().cyan())
        } else {
            span(&format!(" {title}{count} "), PLAIN)
        }
    };
    Line::from_iter([span("git env  ", Modifier::BOLD)].into_iter().chain(View::ALL.map(tab)))
}

fn draw_help(frame: &mut Frame) {
    let line = |(keys, description): &(&str, &str)| {
        Line::from(vec![span(&format!("{keys:17}"), Modifier::BOLD), span(description, PLAIN)])
    };
    let area = draw_dialog_box(frame, "Keys", HELP.len() as u16);
    frame.render_widget(Paragraph::new(Vec::from_iter(HELP.iter().map(line))), area);
}

/// Draws an empty box in the middle of the screen, and returns the area inside the box.
fn draw_dialog_box(frame: &mut Frame, title: &str, lines: u16) -> Rect {
    let area = frame.area().centered(Constraint::Max(74), Constraint::Max(lines + 2));
    let block = Block::bordered()
        .title(span(&format!(" {title} "), Modifier::BOLD))
        .padding(Padding::horizontal(1));
    let inside = block.inner(area);
    frame.render_widget(Clear, area);
    frame.render_widget(block, area);
    inside
}

fn draw_confirmation(frame: &mut Frame, question: &str) {
    let area = draw_dialog_box(frame, "Confirm", 2);
    frame.render_widget(
        Paragraph::new(span(&format!("{question} [y/N]"), PLAIN)).wrap(Wrap { trim: true }),
        area,
    );
}

/// Covers the view with the question, and with the preview below it.
fn draw_preview(frame: &mut Frame, area: Rect, dialog: &mut PreviewDialog) {
    let question = span(&format!("{} [y/N]", dialog.question), PLAIN.bold());
    let question = wrap_lines(vec![question.into()], area.width);
    let heights = [Constraint::Length(question.len() as u16), Constraint::Fill(1)];
    let [question_area, preview_area] = Layout::vertical(heights).areas(area);
    frame.render_widget(Clear, area);
    frame.render_widget(Paragraph::new(question), question_area);
    let lines = dialog.lines.clone();
    draw_scrolled(
        frame,
        preview_area,
        "This would change",
        lines,
        &mut dialog.scroll,
        ScrollOrigin::Start,
    );
}

fn draw_prompt(frame: &mut Frame, question: &Question, field: &TextField) {
    let title = match question {
        Question::Value { row, is_hidden: true, .. } => format!("{} (hidden)", row.title()),
        Question::Value { row, keeps_secrets: true, .. } if field.text.contains(MASK) => {
            format!("{} ({MASK} keeps its value)", row.title())
        }
        Question::Value { row, is_template: true, .. } => {
            format!("{} (with references)", row.title())
        }
        Question::Value { row, .. } => row.title(),
        Question::Name(Some(package)) => format!("Name of the new variable in {package}"),
        Question::SnapshotName => "Name of the new snapshot (optional)".into(),
        Question::ExportFile => "Export to".into(),
        _ => "Name of the new variable".into(),
    };
    let area = draw_dialog_box(frame, &title, 1);
    if let Question::Value { is_hidden: true, .. } = question {
        draw_input(frame, area, "", &TextField::new(&as_dots(&field.text)));
    } else {
        draw_input(frame, area, "", field);
    }
}

/// The text that is shown in place of a hidden value.
fn as_dots(text: &str) -> String {
    let dots = "\u{2022}".repeat(text.chars().count().min(MAX_DOTS));
    match text.lines().count() {
        0 | 1 => dots,
        lines => format!("{dots} {lines} lines"),
    }
}

/// Draws a text field on one line, scrolled sideways so that the cursor is visible.
fn draw_input(frame: &mut Frame, area: Rect, prefix: &str, TextField { text, cursor }: &TextField) {
    let start = text.ceil_char_boundary(cursor.saturating_sub(MAX_SPAN_BYTES / 2));
    let before_cursor = span(&text[start..*cursor], PLAIN).content;
    let after_cursor = span(&text[*cursor..], PLAIN).content;
    let max_width = usize::from(area.width).saturating_sub(prefix.len() + 1);
    let mut visible = &*before_cursor;
    let mut width = visible.width();
    while width > max_width {
        let Some(first) = visible.chars().next() else { break };
        visible = &visible[first.len_utf8()..];
        width = width.saturating_sub(first.width().unwrap_or(0));
    }
    frame.render_widget(Span::raw([prefix, visible, &after_cursor].concat()), area);
    frame.set_cursor_position((area.x + (prefix.len() + width) as u16, area.y));
}
