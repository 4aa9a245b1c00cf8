//! The keys of the dialogs, and the keys that work in every view. Other keys are passed on to
//! `prompt` or `view_keys`.

use ratatui::crossterm::event::{Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers};

use super::action::Action;
use super::app::App;
use super::dialog::{Dialog, EditorRequest, PreviewDialog, Question};
use super::page::{Page, View};
use super::text_field::TextField;
use super::{prompt, view_keys};

/// How many rows Page Up and Page Down move.
const PAGE_ROWS: isize = 10;
/// How many lines `J` and `K` scroll.
const SCROLL_LINES: usize = 3;

pub fn handle_event(app: &mut App, event: Event) {
    match (event, app.dialog.take()) {
        (Event::Key(key), dialog) if key.kind != KeyEventKind::Release => {
            handle_key(app, key, dialog);
        }
        (Event::Paste(text), Some(Dialog::Prompt(question, field))) => {
            prompt::handle_paste(app, &text, question, field);
        }
        (_, dialog) => app.dialog = dialog,
    }
}

/// `dialog` has been taken out of `app`, so it closes unless a handler opens it again.
fn handle_key(app: &mut App, key: KeyEvent, dialog: Option<Dialog>) {
    if key.code == KeyCode::Char('c') && key.modifiers == KeyModifiers::CONTROL {
        match dialog {
            Some(_) => {}
            None if app.worker.is_writing() => {
                app.worker.lock_wait.cancel();
                app.signals.set_interrupted(true);
            }
            None => app.wants_to_quit = true,
        }
        return;
    }
    match dialog {
        None if !key.modifiers.intersects(KeyModifiers::CONTROL | KeyModifiers::ALT) => {
            handle_view_key(app, key.code);
        }
        Some(Dialog::Confirm(_, action)) if key.code == KeyCode::Char('y') => app.submit(action),
        Some(Dialog::Preview(dialog)) => handle_preview_key(app, key.code, dialog),
        Some(Dialog::EditAgain(draft)) if key.code == KeyCode::Char('y') => {
            app.request_editor(EditorRequest::Again(draft));
        }
        Some(Dialog::Prompt(Question::Search, _)) if key.code == KeyCode::Esc => {
            view_keys::show_all_rows(app)
        }
        Some(Dialog::Prompt(question, field)) => prompt::handle_key(app, key, question, field),
        _ => {}
    }
}

fn handle_preview_key(app: &mut App, key: KeyCode, mut dialog: PreviewDialog) {
    let lines = match key {
        KeyCode::Char('y') => return app.submit(dialog.action),
        KeyCode::Down | KeyCode::Char('j' | 'J') => 1,
        KeyCode::Up | KeyCode::Char('k' | 'K') => -1,
        KeyCode::PageDown | KeyCode::Char(' ') => PAGE_ROWS,
        KeyCode::PageUp => -PAGE_ROWS,
        _ => return,
    };
    dialog.scroll = dialog.scroll.saturating_add_signed(lines);
    app.dialog = Some(Dialog::Preview(dialog));
}

fn handle_view_key(app: &mut App, key: KeyCode) {
    if !app.worker.is_writing() {
        app.messages.clear();
    }
    let count = View::ALL.len();
    match key {
        KeyCode::Char('q') => {
            // An edit just before `q` must not be lost because the lock was taken for a moment.
            if app.worker.lock_wait.is_reported() {
                app.worker.lock_wait.cancel();
            }
            app.wants_to_quit = true;
        }
        KeyCode::Char('?') => app.dialog = Some(Dialog::Help),
        KeyCode::Char('r') => {
            app.revealed = None;
            app.reload();
        }
        KeyCode::Char('c') => {
            app.dialog = Some(Dialog::Prompt(Question::SnapshotName, TextField::default()))
        }
        KeyCode::Char('E') => show_next_environment(app),
        KeyCode::Char('U') => confirm_use_environment(app),
        KeyCode::Tab => show_view(app, View::ALL[(app.view as usize + 1) % count]),
        KeyCode::BackTab => show_view(app, View::ALL[(app.view as usize + count - 1) % count]),
        KeyCode::Char(digit @ '1'..='5') => {
            show_view(app, View::ALL[digit as usize - '1' as usize]);
        }
        KeyCode::Down | KeyCode::Char('j') => move_selection(app, 1),
        KeyCode::Up | KeyCode::Char('k') => move_selection(app, -1),
        KeyCode::PageDown | KeyCode::Char(' ') => move_selection(app, PAGE_ROWS),
        KeyCode::PageUp => move_selection(app, -PAGE_ROWS),
        KeyCode::End | KeyCode::Char('G') => move_selection(app, isize::MAX),
        KeyCode::Home | KeyCode::Char('g') => move_selection(app, isize::MIN),
        KeyCode::Char(letter @ ('J' | 'K')) => {
            // The output of a service scrolls from its end, and other panes from their start.
            let forward = if app.view == View::Services { 'K' } else { 'J' };
            app.pane_scroll = if letter == forward {
                app.pane_scroll + SCROLL_LINES
            } else {
                app.pane_scroll.saturating_sub(SCROLL_LINES)
            };
        }
        // Lets a test check that the terminal is restored after a panic.
        #[cfg(debug_assertions)]
        KeyCode::F(12) => _ = std::thread::spawn(|| panic!("F12 was pressed")),
        _ => view_keys::handle_key(app, key),
    }
}

fn show_view(app: &mut App, view: View) {
    app.view = view;
    app.page = Page::Loading;
    app.pane_scroll = 0;
    app.revealed = None;
    app.page_load.is_needed = true;
}

fn move_selection(app: &mut App, rows: isize) {
    let staged = app.loaded_overview().map_or(0, |overview| overview.status.staged.len());
    let count = match (&app.page, app.view) {
        (_, View::Variables) => app.matching_rows.len(),
        (_, View::Changes) if staged > 0 => staged,
        (Page::Snapshots { .. } | Page::Services { .. } | Page::Log(_), _) => {
            app.page.row_ids().len()
        }
        // The view is plain text or is still loading. The drawing code limits the position.
        _ => usize::MAX,
    };
    let position = &mut app.positions[app.view as usize];
    position.selected = position.selected.saturating_add_signed(rows).min(count.saturating_sub(1));
    app.pane_scroll = 0;
    app.revealed = None;
    app.page_load.is_needed |= matches!(app.view, View::Snapshots | View::Services);
}

/// Works like `-e`: changes which environment is shown and edited, but does not switch the work
/// tree to that environment.
fn show_next_environment(app: &mut App) {
    let Some(overview) = app.loaded_overview() else { return };
    let current = app.selection.environment.as_ref().unwrap_or(&overview.default_environment);
    let next =
        overview.environments.iter().find(|name| *name > current).or(overview.environments.first());
    app.selection.environment = next.filter(|name| **name != overview.default_environment).cloned();
    app.selection.is_environment_named = app.selection.environment.is_some();
    app.revealed = None;
    app.reload();
}

fn confirm_use_environment(app: &mut App) {
    let Some(overview) = app.loaded_overview() else { return };
    let name = overview.status.environment.clone();
    let question = format!("Switch this work tree to {name}, and restart the affected services?");
    app.dialog = Some(Dialog::Confirm(question, Action::UseEnvironment(name)));
}
