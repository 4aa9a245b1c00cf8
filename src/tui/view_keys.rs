//! The keys that belong to one view, and act on its selected row.

use ratatui::crossterm::event::KeyCode;

use super::action::Action;
use super::app::App;
use super::dialog::{Dialog, EditorRequest, Question};
use super::page::{Page, View};
use super::prompt;
use super::rows::{Filter, Row};
use super::text_field::TextField;
use crate::format::EditOp;
use crate::service::ServiceAction;

pub fn handle_key(app: &mut App, key: KeyCode) {
    match app.view {
        View::Variables => handle_variables_key(app, key),
        View::Changes => handle_changes_key(app, key),
        View::Snapshots | View::Services | View::Log => handle_page_key(app, key),
    }
}

fn handle_variables_key(app: &mut App, key: KeyCode) {
    let prompt = |question, text: &str| Some(Dialog::Prompt(question, TextField::new(text)));
    match (key, app.selected_row()) {
        (KeyCode::Char('a'), row) => {
            app.dialog = prompt(Question::Name(row.and_then(|row| row.id.package.clone())), "");
        }
        (KeyCode::Char('/'), _) => app.dialog = prompt(Question::Search, &app.search),
        (KeyCode::Char('x'), _) => app.dialog = prompt(Question::ExportFile, "export.env"),
        (KeyCode::Char('f'), _) => set_filter(app, app.filter.next()),
        (KeyCode::Esc, _) => show_all_rows(app),
        (KeyCode::Char('e') | KeyCode::Enter, Some(row)) => {
            prompt::ask_for_value(app, row.id.clone(), None);
        }
        (KeyCode::Char('m'), _) if app.revealed.is_some() => app.revealed = None,
        (KeyCode::Char('m'), Some(row)) if row.can_be_revealed() => app.reveal(row.id.clone()),
        (KeyCode::Char('v'), row) => {
            app.request_editor(EditorRequest::File(row.and_then(Row::file)))
        }
        (KeyCode::Char('o'), Some(Row { staged: Some(change), .. })) => {
            app.confirm_apply_one(change.item.clone())
        }
        (KeyCode::Char('d'), Some(row)) => app.submit(delete_action(row)),
        _ => {}
    }
}

fn set_filter(app: &mut App, filter: Filter) {
    let selected = app.selected_row().map(|row| row.id.clone());
    app.filter = filter;
    app.revealed = None;
    app.filter_rows(selected);
}

pub fn show_all_rows(app: &mut App) {
    app.search.clear();
    set_filter(app, Filter::All);
}

/// What `d` does. If the row has a staged change, a request or a temporary override, it removes
/// that. Otherwise it stages the removal of the variable.
fn delete_action(row: &Row) -> Action {
    let name = row.id.name.clone();
    if row.staged.is_some() || row.request.is_some() {
        let file = row.staged.as_ref().and_then(|change| change.item.file.clone());
        Action::DiscardStaged { keys: vec![name], file }
    } else if row.effective_definition().is_some_and(|effective| effective.source == "temporary") {
        Action::RemoveOverride(name)
    } else {
        Action::Stage { edits: vec![(name, EditOp::Unset)], directory: row.id.package.clone() }
    }
}

fn handle_changes_key(app: &mut App, key: KeyCode) {
    let staged = app.loaded_overview().map_or(&[][..], |overview| &overview.status.staged);
    let selected = staged.get(app.selected_index()).map(|change| change.item.clone());
    match (key, selected) {
        (KeyCode::Char('a') | KeyCode::Enter, _) => app.submit(Action::Apply),
        (KeyCode::Char('o'), Some(change)) => app.confirm_apply_one(change),
        (KeyCode::Char('d'), _) => {
            let action = Action::DiscardStaged { keys: Vec::new(), file: None };
            app.dialog = Some(Dialog::Confirm("Discard all staged changes?".into(), action));
        }
        (KeyCode::Char('u'), _) => app.confirm_undo(None),
        _ => {}
    }
}

fn handle_page_key(app: &mut App, key: KeyCode) {
    match (key, &app.page) {
        (KeyCode::Char('u'), Page::Log(log)) => {
            let Some(entry) = log.entries.get(app.selected_index()) else { return };
            app.confirm_undo(Some(entry.id.clone()));
        }
        (KeyCode::Enter, Page::Snapshots { snapshots, .. }) => {
            let Some(snapshot) = snapshots.get(app.selected_index()) else { return };
            let action = Action::RestoreSnapshot(snapshot.id.clone());
            app.dialog = Some(Dialog::Confirm(format!("Restore {}?", snapshot.id), action));
        }
        (KeyCode::Enter | KeyCode::Char('s'), Page::Services { services, .. }) => {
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
