//! The terminal UI. This thread only handles keys and draws; every operation runs on another, with a
//! work tree that it opens for itself, so the screen stays live through a restart.

mod actions;
mod app;
mod draw;
mod field;
mod keys;
mod rows;
mod screen;
mod views;
mod work;

use std::time::Duration;

use crate::error::{Error, Kind, Result};
use crate::process::Ending;
use crate::workspace::Caller;
use app::App;
use screen::Screen;

/// How long a key is waited for, before looking for what else has happened.
const TICK: Duration = Duration::from_millis(40);

/// Returns when the user quits, or with the number of the signal that ended it.
pub fn run(caller: Caller, has_colours: bool) -> Result<Option<u8>> {
    if caller.reveal {
        return Err(Error::new(Kind::Usage, "--reveal is not for the terminal UI")
            .hint("there, `m` unmasks one value"));
    }
    let ending = Ending::catch();
    let (mut screen, mut app) = (Screen::open()?, App::new(caller, has_colours, &ending));
    let events = screen::events();
    let mut converse = || -> std::io::Result<()> {
        let mut is_drawn = false;
        while !app.is_done() && ending.signal().is_none() && screen::is_there() {
            if app.catch_up() || !is_drawn {
                screen.draw(|frame| draw::frame(frame, &mut app))?;
            }
            is_drawn = true;
            // Keys that came together, as from a held arrow, are drawn once.
            for event in events.recv_timeout(TICK).into_iter().chain(events.try_iter()) {
                keys::handle(&mut app, event?);
                is_drawn = false;
            }
        }
        Ok(())
    };
    let result = converse();
    drop(screen);
    drop(app);
    match (result, ending.signal()) {
        _ if screen::has_panicked() => Err(Error::new(Kind::Io, "the terminal UI failed inside")),
        (Err(cause), None) => {
            Err(Error::new(Kind::Io, format!("cannot use the terminal: {cause}")))
        }
        (_, signal) => Ok(signal),
    }
}
