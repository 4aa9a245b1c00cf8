//! The terminal UI. The main thread only handles keys and draws. Every operation runs on another
//! thread and opens its own `Project`, so the screen still responds while a service restarts.

mod action;
mod app;
mod canvas;
mod changes_view;
mod dialog;
mod draw;
mod editor;
mod help;
mod input;
mod jobs;
mod keys;
mod log_view;
mod message;
mod page;
mod prompt;
mod rows;
mod saves;
mod screen;
mod text;
mod text_field;
mod variables_view;
mod view_keys;
mod views;
mod worker;

use std::io;
use std::rc::Rc;

use crate::diagnostic::Note;
use crate::error::{Error, Kind, Result};
use crate::process::ShutdownSignals;
use crate::project::{Project, Selection};
use app::App;
use input::Input;
use saves::Saves;
use screen::Screen;

/// Runs the UI until the user quits. If a signal ends the UI, returns the signal's number.
/// The project's notes get the messages that the user still needs after the screen is gone.
pub fn run(project: &Project, selection: Selection, has_colors: bool) -> Result<Option<u8>> {
    let caller = project.caller.clone();
    if caller.reveal {
        return Err(Error::new(Kind::Usage, "--reveal does not work with the terminal UI")
            .hint_text("in the UI, press `m` to reveal the selected value"));
    }
    let signals = Rc::new(ShutdownSignals::catch());
    let mut screen = Screen::open()?;
    let mut saves = Saves::watch(project, &selection);
    let mut app = App::new(caller, selection, has_colors, Rc::clone(&signals));
    let result = event_loop(&mut screen, &mut app, &mut saves);
    let notes = app.saved_drafts.drain(..).chain(app.exit_note.take());
    notes.for_each(|text| project.notes.note(Note::FrontEnd(text)));
    // Restore the terminal first, because dropping the app waits for a change in progress.
    drop(screen);
    app.worker.lock_wait.cancel();
    saves.finish();
    drop(app);
    if screen::has_panicked() {
        return Err(Error::new(Kind::Io, "internal error in the terminal UI"));
    }
    match (result, signals.signal()) {
        (Err(cause), None) => Err(screen::terminal_error(cause)),
        (_, signal) => Ok(signal),
    }
}

fn event_loop(screen: &mut Screen, app: &mut App, saves: &mut Saves) -> io::Result<()> {
    let mut input = Input::start();
    let mut needs_redraw = true;
    while !app.is_done() && app.signals.signal().is_none() && screen::is_usable() {
        needs_redraw |= saves.show(app);
        if app.update() || needs_redraw {
            screen.draw(|frame| draw::draw_frame(frame, app))?;
        }
        needs_redraw = false;
        for event in input.next_events()? {
            keys::handle_event(app, event);
            needs_redraw = true;
            if let Some(request) = app.editor_request.take() {
                editor::run(screen, app, request)?;
                // The keys that were read together with this key were not meant for the UI.
                break;
            }
        }
    }
    Ok(())
}
