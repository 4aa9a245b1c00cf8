//! Handles typing in a prompt, and decides when the typed text must be hidden.

use ratatui::crossterm::event::{KeyCode, KeyEvent};

use super::action::Action;
use super::app::App;
use super::dialog::{Dialog, Question};
use super::message::{Message, Tone, error_messages};
use super::page::View;
use super::rows::RowId;
use super::text_field::TextField;
use crate::format::{EditOp, parse_pasted_assignments};
use crate::query::Overview;
use crate::secret::unfinished_url_passwords;
use crate::value::{MASK, Value};

/// Handles a key in a prompt. The prompt closes unless this function opens it again.
pub fn handle_key(app: &mut App, key: KeyEvent, question: Question, mut field: TextField) {
    match (key.code, question) {
        (KeyCode::Esc, _) | (KeyCode::Enter, Question::Search) => {}
        (code @ (KeyCode::Char('y' | 'n') | KeyCode::Enter), Question::ExportSecrets(file)) => {
            app.submit(Action::Export { file, with_secrets: code == KeyCode::Char('y') });
        }
        (KeyCode::Enter, Question::Name(_) | Question::ExportFile)
            if field.text.trim().is_empty() => {}
        (KeyCode::Enter, Question::Name(package)) => {
            ask_for_value(app, RowId { package, name: field.text.trim().to_owned() }, None);
        }
        (KeyCode::Enter, Question::SnapshotName) => {
            let name = Some(field.text.trim().to_owned()).filter(|name| !name.is_empty());
            app.submit(Action::CreateSnapshot(name));
        }
        (KeyCode::Enter, Question::ExportFile) => {
            show_prompt(app, Question::ExportSecrets(field.text), TextField::default());
        }
        (
            KeyCode::Enter,
            Question::Value { row, is_template, keeps_secrets, unchanged_text, .. },
        ) => {
            if unchanged_text.as_ref() == Some(&field.text) {
                let text = "nothing was typed, so the value stays the same";
                app.messages = vec![Message::new(Tone::Plain, text)];
            } else if keeps_secrets && field.text.contains(MASK) {
                app.submit(Action::StageKeepingSecrets { row, edited: Value::new(field.text) });
            } else {
                stage_value(app, row, Value::new(field.text), is_template);
            }
        }
        (_, question) => {
            field.handle_key(key);
            show_prompt(app, question, field);
        }
    }
}

/// Inserts pasted text. `NAME=value` lines in the prompt for a name are staged at once.
pub fn handle_paste(app: &mut App, text: &str, question: Question, mut field: TextField) {
    field.paste(text);
    if let Question::Name(package) = &question
        && field.text.contains('=')
    {
        match parse_pasted_assignments(&Value::new(field.text)) {
            Ok(edits) => app.submit(Action::Stage { edits, directory: package.clone() }),
            Err(error) => app.messages = error_messages(&error),
        }
    } else {
        show_prompt(app, question, field);
    }
}

/// Stages the typed value. If an agent requested it, it is staged from the agent's directory.
fn stage_value(app: &mut App, id: RowId, value: Value, is_template: bool) {
    let edit = if is_template { EditOp::Template(value) } else { EditOp::Literal(value) };
    let row = app.rows.iter().find(|row| row.id == id);
    let directory = row.and_then(|row| row.request.as_ref()).map(|request| request.dir.clone());
    app.submit(Action::Stage { edits: vec![(id.name, edit)], directory: directory.or(id.package) });
}

/// Opens the prompt for the value of a row. For a secret, the prompt starts empty and hidden.
/// Otherwise it starts with the value as it is written, including its references, and with a mask
/// for a secret part such as the password of a URL. If the user has already `typed` a part of the
/// value, the prompt starts with that text instead.
pub fn ask_for_value(app: &mut App, id: RowId, typed: Option<&str>) {
    let row = app.rows.iter().find(|row| row.id == id);
    let overview = app.loaded_overview();
    let group = overview.and_then(|it| it.groups.iter().find(|group| group.package == id.package));
    let template = group.and_then(|group| group.editable.templates.get(&id.name));
    let is_requested = row.is_some_and(|row| row.request.is_some());
    if let Some(text) = group.and_then(|group| group.editable.partly_redacted.get(&id.name))
        && typed.is_none()
        && !is_requested
    {
        let field = TextField::new(text.as_str());
        let question = Question::Value {
            row: id,
            is_hidden: false,
            is_template: template.is_some(),
            keeps_secrets: true,
            unchanged_text: Some(text.to_string()),
        };
        return show_prompt(app, question, field);
    }
    let staged = row.and_then(|row| row.staged.as_ref()?.current.as_ref());
    let current = match template {
        Some(template) => template.as_deref().unwrap_or(MASK),
        None => staged.or(row.and_then(|row| row.value())).map_or("", |text| text.as_str()),
    };
    let is_literal_secret = template.is_none() && row.is_some_and(|row| row.is_secret());
    let is_new_secret = current.is_empty()
        && overview.is_some_and(|overview| overview.classifier.is_secret_name(&id.name));
    let is_hidden = current.contains(MASK) || is_requested || is_literal_secret || is_new_secret;
    let is_template = template.is_some() && !is_hidden && typed.is_none();
    let initial = if is_hidden { "" } else { current };
    let field = TextField::new(typed.unwrap_or(initial));
    let unchanged_text = (is_hidden || !current.is_empty()).then(|| initial.to_owned());
    show_prompt(
        app,
        Question::Value { row: id, is_hidden, is_template, keeps_secrets: false, unchanged_text },
        field,
    );
}

/// Shows a prompt, after reacting to the text that has been typed so far.
fn show_prompt(app: &mut App, mut question: Question, field: TextField) {
    match &mut question {
        Question::Search => {
            app.search = field.text.clone();
            app.positions[View::Variables as usize].selected = 0;
            app.revealed = None;
            app.filter_rows(None);
        }
        Question::Name(package) => {
            if let Some((name, value)) = field.text.split_once('=') {
                let name = name.trim().trim_start_matches("export ").to_owned();
                return ask_for_value(app, RowId { package: package.clone(), name }, Some(value));
            }
        }
        Question::Value { row, is_hidden, is_template, .. } if !*is_hidden => {
            let looks_secret = |overview: &Overview| {
                let secrets = overview.classifier.secrets_in(&row.name, &Value::new(&field.text));
                secrets.iter().any(|secret| *secret != Value::new(MASK))
            };
            *is_hidden = !unfinished_url_passwords(&field.text.replace(MASK, "")).is_empty()
                || (!*is_template && app.loaded_overview().is_some_and(looks_secret));
        }
        _ => {}
    }
    app.dialog = Some(Dialog::Prompt(question, field));
}
