//! What each key does.

use ratatui::crossterm::event::{Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers};

use super::actions::{Action, tell_error};
use super::app::{App, Dialog, Page, Question, Tone, View};
use super::field::Field;
use super::rows::Filter;
use crate::format::{Setting, assignments};
use crate::service::Order;
use crate::value::{MASK, Value};

const PAGE: isize = 10;

pub fn handle(app: &mut App, event: Event) {
    match (event, app.dialog.take()) {
        (Event::Key(key), dialog) if key.kind == KeyEventKind::Release => app.dialog = dialog,
        (Event::Key(key), dialog)
            if key.code == KeyCode::Char('c') && key.modifiers == KeyModifiers::CONTROL =>
        {
            match dialog {
                Some(_) => {}
                None if app.worker.is_writing() => app.ending.interrupt(true),
                None => app.wants_to_quit = true,
            }
        }
        (Event::Key(key), None)
            if !key.modifiers.intersects(KeyModifiers::CONTROL | KeyModifiers::ALT) =>
        {
            press(app, key.code)
        }
        (Event::Key(key), Some(Dialog::Confirm(_, action))) if key.code == KeyCode::Char('y') => {
            app.act(action)
        }
        (Event::Key(key), Some(Dialog::Ask(question, field))) => answer(app, key, question, field),
        (Event::Key(_), _) => {}
        (Event::Paste(text), Some(Dialog::Ask(question, mut field))) => {
            field.paste(&text);
            match question {
                Question::Name if field.text.contains('=') => {
                    match assignments(&Value::new(field.text)) {
                        Ok(settings) => app.act(Action::Stage(settings, None)),
                        Err(error) => app.messages = tell_error(&error),
                    }
                }
                _ => go_on(app, question, field),
            }
        }
        (_, dialog) => app.dialog = dialog,
    }
}

fn press(app: &mut App, key: KeyCode) {
    if !app.worker.is_writing() {
        app.messages.clear();
    }
    let count = View::ALL.len();
    match key {
        KeyCode::Char('q') => app.wants_to_quit = true,
        KeyCode::Char('?') => app.dialog = Some(Dialog::Help),
        KeyCode::Char('r') => {
            app.unmasked = None;
            app.reload()
        }
        KeyCode::Char('E') => next_environment(app),
        KeyCode::Char('U') => {
            let name = app.loaded().map(|overview| overview.status.environment.clone());
            app.dialog = name.map(|name| {
                Dialog::Confirm(
                    format!("Switch this work tree to {name}, and restart what that affects?"),
                    Action::Use(name),
                )
            });
        }
        KeyCode::Tab => show(app, View::ALL[(app.view as usize + 1) % count]),
        KeyCode::BackTab => show(app, View::ALL[(app.view as usize + count - 1) % count]),
        KeyCode::Char(digit @ '1'..='5') => show(app, View::ALL[digit as usize - '1' as usize]),
        KeyCode::Down | KeyCode::Char('j') => step(app, 1),
        KeyCode::Up | KeyCode::Char('k') => step(app, -1),
        KeyCode::PageDown | KeyCode::Char(' ') => step(app, PAGE),
        KeyCode::PageUp => step(app, -PAGE),
        KeyCode::End | KeyCode::Char('G') => step(app, isize::MAX),
        KeyCode::Home | KeyCode::Char('g') => step(app, isize::MIN),
        KeyCode::Char('J') => {
            app.pane_top = if app.view == View::Services {
                app.pane_top.saturating_sub(3)
            } else {
                app.pane_top + 3
            }
        }
        KeyCode::Char('K') => {
            app.pane_top = if app.view == View::Services {
                app.pane_top + 3
            } else {
                app.pane_top.saturating_sub(3)
            }
        }
        // Lets a test see the terminal come back after a panic.
        #[cfg(debug_assertions)]
        KeyCode::F(12) => _ = std::thread::spawn(|| panic!("F12 was pressed")),
        _ if app.view == View::Variables => in_variables(app, key),
        _ => in_other_views(app, key),
    }
}

fn show(app: &mut App, view: View) {
    (app.view, app.page, app.pane_top, app.unmasked) = (view, Page::Loading, 0, None);
    app.page_load.is_due = true;
}

/// Where a view has no list, or none yet, drawing holds this to its length.
fn step(app: &mut App, by: isize) {
    let count = match (&app.page, app.view) {
        (_, View::Variables) => app.listed.len(),
        (Page::Snapshots(all, _), _) => all.len(),
        (Page::Services(all, _), _) => all.len(),
        _ => usize::MAX,
    };
    let place = &mut app.places[app.view as usize];
    place.selected = place.selected.saturating_add_signed(by).min(count.saturating_sub(1));
    (app.pane_top, app.unmasked) = (0, None);
    app.page_load.is_due |= matches!(app.view, View::Snapshots | View::Services);
}

/// Like `-e`: what is shown, and where edits go. The work tree's own environment stays.
fn next_environment(app: &mut App) {
    let Some(overview) = app.loaded() else { return };
    let now = app.caller.environment.as_ref().unwrap_or(&overview.usual_environment);
    let next =
        overview.environments.iter().find(|name| *name > now).or(overview.environments.first());
    app.caller.environment = next.filter(|name| **name != overview.usual_environment).cloned();
    (app.caller.named_environment, app.unmasked) = (app.caller.environment.is_some(), None);
    app.reload();
}

fn in_variables(app: &mut App, key: KeyCode) {
    let selected = app.row().map(|row| row.name.clone());
    match (key, app.row()) {
        (KeyCode::Char('a'), _) => app.dialog = Some(Dialog::Ask(Question::Name, Field::default())),
        (KeyCode::Char('/'), _) => {
            app.dialog = Some(Dialog::Ask(Question::Search, Field::with(&app.search)))
        }
        (KeyCode::Char('x'), _) => {
            app.dialog = Some(Dialog::Ask(Question::ExportFile, Field::with("export.env")))
        }
        (KeyCode::Char('f'), _) => {
            (app.filter, app.unmasked) = (app.filter.next(), None);
            app.relist(selected);
        }
        (KeyCode::Esc, _) => {
            (app.filter, app.search, app.unmasked) = (Filter::All, String::new(), None);
            app.relist(selected);
        }
        (KeyCode::Char('e') | KeyCode::Enter, Some(row)) => {
            ask_for_value(app, row.name.clone(), None)
        }
        (KeyCode::Char('m'), _) if app.unmasked.is_some() => app.unmasked = None,
        (KeyCode::Char('m'), Some(row)) if row.is_secret() => app.unmask(row.name.clone()),
        (KeyCode::Char('d'), Some(row)) => app.act(match row.winner() {
            _ if row.staged.is_some() || row.request.is_some() => {
                let file = row.staged.as_ref().and_then(|change| change.touched.file.clone());
                Action::Reset(vec![row.name.clone()], file)
            }
            Some(winner) if winner.source == "temporary" => Action::DropOverride(row.name.clone()),
            _ => Action::Stage(vec![(row.name.clone(), Setting::Unset)], None),
        }),
        _ => {}
    }
}

/// A secret starts empty and hidden. Any other value starts as it is written, references and all.
fn ask_for_value(app: &mut App, name: String, start: Option<&str>) {
    let row = app.rows.iter().find(|row| row.name == name);
    let template = app.loaded().and_then(|overview| overview.templates.get(&name));
    let staged = row.and_then(|row| row.staged.as_ref()?.current.as_ref());
    let text = match template {
        Some(template) => template.as_deref().unwrap_or(MASK),
        None => staged.or(row.and_then(|row| row.value())).map_or("", |text| text.as_str()),
    };
    let is_hidden = text.contains(MASK)
        || row.is_some_and(|row| row.request.is_some() || row.is_secret() && template.is_none())
        || text.is_empty()
            && app.loaded().is_some_and(|overview| overview.classifier.is_secret_name(&name));
    let is_template = template.is_some() && !is_hidden && start.is_none();
    let shown = if is_hidden { "" } else { text };
    let (field, old) = (
        Field::with(start.unwrap_or(shown)),
        (is_hidden || !text.is_empty()).then(|| shown.to_owned()),
    );
    go_on(app, Question::Value { name, is_hidden, is_template, old }, field);
}

/// Whether a URL has come to its password, which the classifier knows only once the `@` follows.
fn reaches_password(text: &str) -> bool {
    let authority =
        text.split_once("://").and_then(|(_, rest)| rest.split(['/', '@', '$', '[']).next());
    let after_name = authority.and_then(|authority| authority.split_once(':'));
    after_name
        .is_some_and(|(_, rest)| rest.contains(char::is_alphabetic) && !rest.contains([',', ' ']))
}

/// Keeps a question open with what has been typed.
fn go_on(app: &mut App, mut question: Question, field: Field) {
    match &mut question {
        Question::Search => {
            (app.search, app.places[View::Variables as usize].selected, app.unmasked) =
                (field.text.clone(), 0, None);
            app.relist(None);
        }
        Question::Name => {
            if let Some((name, value)) = field.text.split_once('=') {
                return ask_for_value(
                    app,
                    name.trim().trim_start_matches("export ").to_owned(),
                    Some(value),
                );
            }
        }
        Question::Value { name, is_hidden, is_template, .. } if !*is_hidden => {
            let looks_secret = |overview: &crate::query::Overview| {
                !overview.classifier.secrets_in(name, &Value::new(&field.text)).is_empty()
            };
            *is_hidden = reaches_password(&field.text)
                || !*is_template && app.loaded().is_some_and(looks_secret);
        }
        _ => {}
    }
    app.dialog = Some(Dialog::Ask(question, field));
}

fn answer(app: &mut App, key: KeyEvent, question: Question, mut field: Field) {
    match (key.code, question) {
        (KeyCode::Esc, Question::Search) => in_variables(app, KeyCode::Esc),
        (KeyCode::Esc, _) | (KeyCode::Enter, Question::Search) => {}
        (code @ (KeyCode::Char('y' | 'n') | KeyCode::Enter), Question::ExportSecrets(file)) => {
            app.act(Action::Export { file, with_secrets: code == KeyCode::Char('y') })
        }
        (KeyCode::Enter, Question::Name | Question::ExportFile) if field.text.trim().is_empty() => {
        }
        (KeyCode::Enter, Question::Name) => ask_for_value(app, field.text.trim().to_owned(), None),
        (KeyCode::Enter, Question::ExportFile) => {
            go_on(app, Question::ExportSecrets(field.text), Field::default())
        }
        (KeyCode::Enter, Question::Value { old, .. }) if old.as_ref() == Some(&field.text) => {
            app.messages = vec![(Tone::Plain, "nothing was typed, so the value stays".into())];
        }
        (KeyCode::Enter, Question::Value { name, is_template, .. }) => {
            let setting = if is_template { Setting::Template } else { Setting::Literal };
            let request =
                app.rows.iter().find(|row| row.name == name).and_then(|row| row.request.as_ref());
            app.act(Action::Stage(
                vec![(name, setting(Value::new(field.text)))],
                request.map(|request| request.dir.clone()),
            ));
        }
        (_, question) => {
            field.press(key);
            go_on(app, question, field);
        }
    }
}

fn in_other_views(app: &mut App, key: KeyCode) {
    let confirm = |question: &str, action| Some(Dialog::Confirm(question.to_owned(), action));
    app.dialog = match (app.view, key, &app.page) {
        (View::Changes, KeyCode::Char('a') | KeyCode::Enter, _) => return app.act(Action::Apply),
        (View::Changes, KeyCode::Char('d'), _) => {
            confirm("Drop all that is staged?", Action::Reset(Vec::new(), None))
        }
        (View::Changes | View::Log, KeyCode::Char('u'), _) => return app.offer_undo(),
        (_, KeyCode::Enter, Page::Snapshots(all, _)) => all
            .get(app.selected())
            .and_then(|it| confirm(&format!("Restore {}?", it.id), Action::Restore(it.id.clone()))),
        (_, KeyCode::Enter | KeyCode::Char('s'), Page::Services(all, _)) => {
            let Some(service) = all.get(app.selected()) else { return };
            let (order, verb) = if key == KeyCode::Enter {
                (Order::Restart, "Restart")
            } else {
                (Order::Stop, "Stop")
            };
            let action = Action::Control(order, service.name.clone());
            match service.found {
                true => {
                    confirm(&format!("{verb} {}, which was started by hand?", service.name), action)
                }
                false => return app.act(action),
            }
        }
        _ => None,
    };
}
