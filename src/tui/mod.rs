//! The terminal UI. The main thread only handles keys and draws. Every operation runs on another
//! thread and opens its own `Project`, so the screen still responds while a service restarts.

mod action;
mod app;
mod canvas;
mod dialog;
mod draw;
mod jobs;
mod keys;
mod message;
mod page;
mod prompt;
mod rows;
mod screen;
mod text;
mod text_field;
mod variables_view;
mod views;
mod worker;

use std::io;
use std::rc::Rc;
use std::sync::mpsc::Receiver;
use std::time::Duration;

use ratatui::crossterm::event::Event;

use crate::error::{Error, Kind, Result};
use crate::process::ShutdownSignals;
use crate::project::{Caller, Selection};
use app::App;
use screen::Screen;

/// How long to wait for a key before checking for signals and for results of other threads.
const KEY_TIMEOUT: Duration = Duration::from_millis(40);

/// Runs the UI until the user quits. If a signal ends the UI, returns the signal's number.
pub fn run(caller: Caller, selection: Selection, has_colors: bool) -> Result<Option<u8>> {
    if caller.reveal {
        return Err(Error::new(Kind::Usage, "--reveal does not work with the terminal UI")
            .hint_text("in the UI, press `m` to reveal the selected value"));
    }
    let signals = Rc::new(ShutdownSignals::catch());
    let mut screen = Screen::open()?;
    let mut app = App::new(caller, selection, has_colors, Rc::clone(&signals));
    let events = screen::read_events();
    let result = event_loop(&mut screen, &mut app, &events);
    // Restore the terminal first, because dropping the app waits for a change in progress.
    drop(screen);
    drop(app);
    if screen::has_panicked() {
        return Err(Error::new(Kind::Io, "internal error in the terminal UI"));
    }
    match (result, signals.signal()) {
        (Err(cause), None) => Err(screen::terminal_error(cause)),
        (_, signal) => Ok(signal),
    }
}

fn event_loop(
    screen: &mut Screen,
    app: &mut App,
    events: &Receiver<io::Result<Event>>,
) -> io::Result<()> {
    let mut needs_redraw = true;
    while !app.is_done() && app.signals.signal().is_none() && screen::is_usable() {
        if app.update() || needs_redraw {
            screen.draw(|frame| draw::draw_frame(frame, app))?;
        }
        needs_redraw = false;
        // Handle all waiting keys before the next frame. A held arrow key sends many at once.
        for event in events.recv_timeout(KEY_TIMEOUT).into_iter().chain(events.try_iter()) {
            keys::handle_event(app, event?);
            needs_redraw = true;
        }
    }
    Ok(())
}
