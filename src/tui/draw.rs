//! The frame around a view: the tabs, the messages, the keys, and a dialog on top.

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::{Color, Modifier, Style};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, Clear, Padding, Paragraph, Wrap};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::app::{App, Dialog, Question, Tone, View};
use super::field::Field;
use super::views;
use crate::display::visible;

const HELP: &[(&str, &str)] = &[
    ("Tab, 1-5", "change the view"),
    ("j k g G, arrows", "move; J and K scroll the lower pane"),
    ("E", "look at the next environment, and edit there"),
    ("U", "switch this work tree to it"),
    ("r", "reload; outside edits are noticed without it"),
    ("q", "quit; Ctrl-C also gives up a wait for a service"),
    ("", ""),
    ("e, Enter", "edit a variable, or answer an agent's request"),
    ("a", "add one; Ctrl-J or a paste makes several lines"),
    ("d", "delete it, or drop what is staged or asked for it"),
    ("/  f  Esc", "search, filter, show all"),
    ("m", "unmask it, which is audited"),
    ("x", "export to a .env, .json or .sh file"),
    ("", ""),
    ("Changes", "a applies, d drops all, u undoes the last change"),
    ("Snapshots", "Enter restores"),
    ("Services", "Enter restarts or starts, s stops"),
];

/// More than this of one line cannot be on any screen.
const LONGEST: usize = 8000;

/// Text from anywhere, fit for a cell.
pub fn span(text: &str, style: impl Into<Style>) -> Span<'static> {
    Span::styled(visible(&text[..text.floor_char_boundary(LONGEST)]).replace('\t', r"\t"), style)
}

pub fn style(tone: Tone) -> Style {
    match tone {
        Tone::Plain => Style::new(),
        Tone::Faint => Style::new().dim(),
        Tone::Good => Style::new().green(),
        Tone::Warning => Style::new().yellow(),
        Tone::Bad => Style::new().red(),
    }
}

pub fn toned(lines: &[(Tone, String)]) -> Vec<Line<'static>> {
    lines.iter().map(|(tone, text)| span(text, style(*tone)).into()).collect()
}

/// Breaks lines at the edge, so that their count is known and none of a value is hidden.
pub fn wrapped(lines: Vec<Line<'static>>, width: u16) -> Vec<Line<'static>> {
    let mut all = Vec::new();
    for line in lines {
        let (mut current, mut used) = (Line::default(), 0);
        for Span { content, style } in line.spans {
            let mut start = 0;
            for (at, c) in content.char_indices() {
                used += c.width().unwrap_or(0);
                if used > usize::from(width.max(2)) {
                    current.push_span(Span::styled(content[start..at].to_owned(), style));
                    all.push(std::mem::take(&mut current));
                    (start, used) = (at, c.width().unwrap_or(0));
                }
            }
            current.push_span(Span::styled(content[start..].to_owned(), style));
        }
        all.push(current);
    }
    all
}

pub fn frame(frame: &mut Frame, app: &mut App) {
    let area = frame.area();
    let mut messages = wrapped(toned(&app.messages), area.width);
    messages.drain(..messages.len().saturating_sub(usize::from(area.height / 3)));
    let heights = [
        Constraint::Length(1),
        Constraint::Fill(1),
        Constraint::Length(messages.len() as u16),
        Constraint::Length(1),
    ];
    let [top, body, said, bottom] = Layout::vertical(heights).areas(area);
    frame.render_widget(tabs(app), top);
    views::draw(frame, app, body);
    frame.render_widget(Paragraph::new(messages), said);
    frame.render_widget(span(keys(app), style(Tone::Faint)), bottom);
    match &app.dialog {
        None => {}
        Some(Dialog::Help) => {
            let line = |(keys, what): &(&str, &str)| {
                Line::from(vec![
                    span(&format!("{keys:17}"), Modifier::BOLD),
                    span(what, Style::new()),
                ])
            };
            let place = dialog(frame, "Keys", HELP.len() as u16);
            frame.render_widget(Paragraph::new(Vec::from_iter(HELP.iter().map(line))), place);
        }
        Some(Dialog::Confirm(question, _)) => confirmation(frame, question),
        Some(Dialog::Ask(Question::ExportSecrets(file), _)) => {
            confirmation(frame, &format!("Put the secrets into {file} too? That is audited."))
        }
        Some(Dialog::Ask(Question::Search, field)) => {
            frame.render_widget(Clear, bottom);
            input(frame, bottom, "/", field);
        }
        Some(Dialog::Ask(question, field)) => ask(frame, question, field),
    }
    if !app.has_colours {
        frame.buffer_mut().content.iter_mut().for_each(|cell| cell.fg = Color::Reset);
    }
}

fn tabs(app: &App) -> Line<'static> {
    let staged = app.loaded().map_or(0, |overview| overview.status.staged.len());
    let tab = |view: View| {
        let count = if view == View::Changes && staged > 0 {
            format!(" ({staged})")
        } else {
            String::new()
        };
        let (title, is_shown) = (view.title(), view == app.view);
        if is_shown {
            span(&format!("[{title}{count}]"), Style::new().bold().cyan())
        } else {
            span(&format!(" {title}{count} "), Style::new())
        }
    };
    Line::from_iter([span("git env  ", Modifier::BOLD)].into_iter().chain(View::ALL.map(tab)))
}

fn keys(app: &App) -> &'static str {
    match (&app.dialog, app.view) {
        (Some(Dialog::Help), _) => "any key closes this",
        (Some(Dialog::Confirm(..) | Dialog::Ask(Question::ExportSecrets(_), _)), _) => {
            "y yes  n no  Esc cancel"
        }
        (Some(_), _) => "Enter accept  Esc cancel  Ctrl-U clear",
        _ if app.worker.is_writing() && app.wants_to_quit => {
            "quitting once this is done; Ctrl-C gives up a wait, and rolls back"
        }
        _ if app.worker.is_writing() => "working; Ctrl-C gives up a wait, and rolls back",
        (_, View::Variables) => {
            "e edit  a add  d delete  m unmask  / search  f filter  E env  ? help  q quit"
        }
        (_, View::Changes) => "a apply  d drop all  u undo  ? help  q quit",
        (_, View::Snapshots) => "Enter restore  J K scroll  ? help  q quit",
        (_, View::Services) => "Enter restart  s stop  J K scroll  ? help  q quit",
        (_, View::Log) => "u undo  ? help  q quit",
    }
}

/// Draws an empty box in the middle, and returns its inside.
fn dialog(frame: &mut Frame, title: &str, lines: u16) -> Rect {
    let place = frame.area().centered(Constraint::Max(74), Constraint::Max(lines + 2));
    let block = Block::bordered()
        .title(span(&format!(" {title} "), Modifier::BOLD))
        .padding(Padding::horizontal(1));
    let inside = block.inner(place);
    frame.render_widget(Clear, place);
    frame.render_widget(block, place);
    inside
}

fn confirmation(frame: &mut Frame, question: &str) {
    let place = dialog(frame, "Confirm", 2);
    frame.render_widget(
        Paragraph::new(span(&format!("{question} [y/N]"), Style::new())).wrap(Wrap { trim: true }),
        place,
    );
}

fn ask(frame: &mut Frame, question: &Question, field: &Field) {
    let title = match question {
        Question::Value { name, is_hidden: true, .. } => format!("{name} (hidden)"),
        Question::Value { name, is_template: true, .. } => format!("{name} (with references)"),
        Question::Value { name, .. } => name.clone(),
        Question::ExportFile => "Export to".into(),
        _ => "Name of the new variable".into(),
    };
    let place = dialog(frame, &title, 1);
    if let Question::Value { is_hidden: true, .. } = question {
        let lines = field.text.lines().count();
        let dots = "\u{2022}".repeat(field.text.chars().count().min(12));
        return input(
            frame,
            place,
            "",
            &Field::with(&if lines > 1 { format!("{dots} {lines} lines") } else { dots }),
        );
    }
    input(frame, place, "", field);
}

/// One line, moved so that the cursor is in it.
fn input(frame: &mut Frame, place: Rect, lead: &str, Field { text, cursor }: &Field) {
    let near = text.ceil_char_boundary(cursor.saturating_sub(LONGEST / 2));
    let [before, after] =
        [&text[near..*cursor], &text[*cursor..]].map(|part| span(part, Style::new()).content);
    let (mut before, room) = (&*before, usize::from(place.width).saturating_sub(lead.len() + 1));
    let mut width = before.width();
    while let Some(first) = before.chars().next().filter(|_| width > room) {
        (before, width) =
            (&before[first.len_utf8()..], width.saturating_sub(first.width().unwrap_or(0)));
    }
    frame.render_widget(Span::raw([lead, before, &after].concat()), place);
    frame.set_cursor_position((place.x + (lead.len() + width) as u16, place.y));
}
