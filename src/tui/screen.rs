//! Puts the terminal into full-screen raw mode, and restores it however the program ends.

use std::io::{self, IsTerminal, Stdout};
use std::mem::ManuallyDrop;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, sync_channel};

use ratatui::backend::CrosstermBackend;
use ratatui::crossterm::event::{self, DisableBracketedPaste, EnableBracketedPaste, Event};
use ratatui::crossterm::terminal::{
    EnterAlternateScreen, LeaveAlternateScreen, disable_raw_mode, enable_raw_mode,
};
use ratatui::crossterm::{cursor, execute};
use ratatui::{Frame, Terminal};

use crate::error::{Error, Kind, Result};

static NEEDS_RESTORE: AtomicBool = AtomicBool::new(false);
static HAS_PANICKED: AtomicBool = AtomicBool::new(false);

pub struct Screen {
    /// Never dropped: after a hang-up, its destructor prints to stderr, and that panics.
    terminal: ManuallyDrop<Terminal<CrosstermBackend<Stdout>>>,
}

/// Whether any thread has panicked. A panic restores the terminal, so nothing may be drawn after.
pub fn has_panicked() -> bool {
    HAS_PANICKED.load(Ordering::SeqCst)
}

/// False after a panic, and after the terminal has hung up. A hang-up may not send a signal.
pub fn is_usable() -> bool {
    !has_panicked() && io::stdin().is_terminal()
}

/// Reads key events on a separate thread, because crossterm's `read` loops forever after a hang-up.
pub fn read_events() -> Receiver<io::Result<Event>> {
    let (sender, events) = sync_channel(1024);
    std::thread::spawn(move || while sender.send(event::read()).is_ok() {});
    events
}

pub fn terminal_error(cause: io::Error) -> Error {
    Error::new(Kind::Io, format!("cannot use the terminal: {cause}"))
}

fn restore_terminal() {
    if NEEDS_RESTORE.swap(false, Ordering::SeqCst) {
        // Errors are ignored: after a hang-up, there is no terminal to restore.
        _ = disable_raw_mode();
        _ = execute!(io::stdout(), DisableBracketedPaste, LeaveAlternateScreen, cursor::Show);
    }
}

impl Screen {
    pub fn open() -> Result<Self> {
        let is_dumb = std::env::var_os("TERM").is_some_and(|name| name == "dumb");
        if !io::stdin().is_terminal() || !io::stdout().is_terminal() || is_dumb {
            return Err(Error::new(Kind::Usage, "`git env ui` needs a terminal")
                .hint_text("`git env status` and `git env list` print the same information"));
        }
        let previous_hook = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            HAS_PANICKED.store(true, Ordering::SeqCst);
            restore_terminal();
            previous_hook(panic);
        }));
        let enter_full_screen = || {
            let terminal = Terminal::new(CrosstermBackend::new(io::stdout()))?;
            let screen = Self { terminal: ManuallyDrop::new(terminal) };
            NEEDS_RESTORE.store(true, Ordering::SeqCst);
            enable_raw_mode()?;
            execute!(io::stdout(), EnterAlternateScreen, EnableBracketedPaste).map(|()| screen)
        };
        enter_full_screen().map_err(terminal_error)
    }

    pub fn draw(&mut self, draw: impl FnOnce(&mut Frame)) -> io::Result<()> {
        // The lock keeps a panic on another thread from restoring the terminal during this frame.
        let _lock = io::stdout().lock();
        if has_panicked() { Ok(()) } else { self.terminal.draw(draw).map(drop) }
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        restore_terminal();
    }
}
