//! What each key does. Keys that are typed into a prompt are passed on to `prompt`.

use ratatui::crossterm::event::{Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers};

use super::action::Action;
use super::app::App;
use super::dialog::{Dialog, Question};
use super::page::{Page, View};
use super::prompt;
use super::rows::{Filter, Row};
use super::text_field::TextField;
use crate::format::EditOp;
use crate::service::ServiceAction;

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
            None if app.worker.is_writing() => app.signals.set_interrupted(true),
            None => app.wants_to_quit = true,
        }
        return;
    }
    match dialog {
        None if !key.modifiers.intersects(KeyModifiers::CONTROL | KeyModifiers::ALT) => {
            handle_view_key(app, key.code);
        }
        Some(Dialog::Confirm(_, action)) if key.code == KeyCode::Char('y') => app.submit(action),
        Some(Dialog::Prompt(Question::Search, _)) if key.code == KeyCode::Esc => show_all_rows(app),
        Some(Dialog::Prompt(question, field)) => prompt::handle_key(app, key, question, field),
        _ => {}
    }
}

fn handle_view_key(app: &mut App, key: KeyCode) {
    if !app.worker.is_writing() {
        app.messages.clear();
    }
    let count = View::ALL.len();
    match key {
        KeyCode::Char('q') => app.wants_to_quit = true,
        KeyCode::Char('?') => app.dialog = Some(Dialog::Help),
        KeyCode::Char('r') => {
            app.revealed = None;
            app.reload();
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
        _ if app.view == View::Variables => handle_variables_key(app, key),
        _ => handle_other_view_key(app, key),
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
    let count = match (&app.page, app.view) {
        (_, View::Variables) => app.matching_rows.len(),
        (Page::Snapshots { snapshots, .. }, _) => snapshots.len(),
        (Page::Services { services, .. }, _) => services.len(),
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

fn handle_variables_key(app: &mut App, key: KeyCode) {
    let prompt = |question, text: &str| Some(Dialog::Prompt(question, TextField::new(text)));
    match (key, app.selected_row()) {
        (KeyCode::Char('a'), _) => app.dialog = prompt(Question::Name, ""),
        (KeyCode::Char('/'), _) => app.dialog = prompt(Question::Search, &app.search),
        (KeyCode::Char('x'), _) => app.dialog = prompt(Question::ExportFile, "export.env"),
        (KeyCode::Char('f'), _) => set_filter(app, app.filter.next()),
        (KeyCode::Esc, _) => show_all_rows(app),
        (KeyCode::Char('e') | KeyCode::Enter, Some(row)) => {
            prompt::ask_for_value(app, row.name.clone(), None);
        }
        (KeyCode::Char('m'), _) if app.revealed.is_some() => app.revealed = None,
        (KeyCode::Char('m'), Some(row)) if row.is_secret() => app.reveal(row.name.clone()),
        (KeyCode::Char('d'), Some(row)) => app.submit(delete_action(row)),
        _ => {}
    }
}

fn set_filter(app: &mut App, filter: Filter) {
    let selected_name = app.selected_row().map(|row| row.name.clone());
    app.filter = filter;
    app.revealed = None;
    app.filter_rows(selected_name);
}

fn show_all_rows(app: &mut App) {
    app.search.clear();
    set_filter(app, Filter::All);
}

/// What `d` does. If the row has a staged change, a request or a temporary override, it removes
/// that. Otherwise it stages the removal of the variable.
fn delete_action(row: &Row) -> Action {
    let name = row.name.clone();
    if row.staged.is_some() || row.request.is_some() {
        let file = row.staged.as_ref().and_then(|change| change.item.file.clone());
        Action::DiscardStaged { keys: vec![name], file }
    } else if row.effective_definition().is_some_and(|effective| effective.source == "temporary") {
        Action::RemoveOverride(name)
    } else {
        Action::Stage { edits: vec![(name, EditOp::Unset)], directory: None }
    }
}

fn handle_other_view_key(app: &mut App, key: KeyCode) {
    match (app.view, key, &app.page) {
        (View::Changes, KeyCode::Char('a') | KeyCode::Enter, _) => app.submit(Action::Apply),
        (View::Changes, KeyCode::Char('d'), _) => {
            let action = Action::DiscardStaged { keys: Vec::new(), file: None };
            app.dialog = Some(Dialog::Confirm("Discard all staged changes?".into(), action));
        }
        (View::Changes | View::Log, KeyCode::Char('u'), _) => app.confirm_undo(),
        (_, KeyCode::Enter, Page::Snapshots { snapshots, .. }) => {
            let Some(snapshot) = snapshots.get(app.selected_index()) else { return };
            let action = Action::RestoreSnapshot(snapshot.id.clone());
            app.dialog = Some(Dialog::Confirm(format!("Restore {}?", snapshot.id), action));
        }
        (_, KeyCode::Enter | KeyCode::Char('s'), Page::Services { services, .. }) => {
            let Some(service) = services.get(app.selected_index()) else { return };
            let (service_action, verb) = match key {
                KeyCode::Enter => (ServiceAction::Restart, "Restart"),
                _ => (ServiceAction::Stop, "Stop"),
            };
            let action = Action::ControlService(service_action, service.name.clone());
            if service.found {
                let question = format!("{verb} {}, which was started manually?", service.name);
                app.dialog = Some(Dialog::Confirm(question, action));
            } else {
                app.submit(action);
            }
        }
        _ => {}
    }
}
