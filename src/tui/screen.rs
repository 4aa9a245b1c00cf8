//! Takes the terminal over, and gives it back however the program ends.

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

static IS_TAKEN: AtomicBool = AtomicBool::new(false);
static HAS_PANICKED: AtomicBool = AtomicBool::new(false);

pub struct Screen {
    /// Never dropped: after a hang-up that prints to stderr, and panics.
    terminal: ManuallyDrop<Terminal<CrosstermBackend<Stdout>>>,
}

/// On any thread. The terminal has been given back by then, and must not be drawn on.
pub fn has_panicked() -> bool {
    HAS_PANICKED.load(Ordering::SeqCst)
}

/// False after a panic, and once the terminal has hung up, which no signal need tell.
pub fn is_there() -> bool {
    !has_panicked() && io::stdin().is_terminal()
}

/// Read on a thread of their own: after a hang-up, crossterm's read spins and never returns.
pub fn events() -> Receiver<io::Result<Event>> {
    let (sender, events) = sync_channel(1024);
    std::thread::spawn(move || while sender.send(event::read()).is_ok() {});
    events
}

fn give_back() {
    if IS_TAKEN.swap(false, Ordering::SeqCst) {
        // After a hang-up there is no terminal left to mend.
        _ = disable_raw_mode();
        _ = execute!(io::stdout(), DisableBracketedPaste, LeaveAlternateScreen, cursor::Show);
    }
}

impl Screen {
    pub fn open() -> Result<Self> {
        let is_dumb = std::env::var_os("TERM").is_some_and(|name| name == "dumb");
        if !io::stdin().is_terminal() || !io::stdout().is_terminal() || is_dumb {
            return Err(Error::new(Kind::Usage, "`git env ui` needs a terminal")
                .hint("`git env status` and `git env list` print the same"));
        }
        let usual = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            HAS_PANICKED.store(true, Ordering::SeqCst);
            give_back();
            usual(panic);
        }));
        let take = || {
            let terminal = Terminal::new(CrosstermBackend::new(io::stdout()))?;
            let screen = Self { terminal: ManuallyDrop::new(terminal) };
            IS_TAKEN.store(true, Ordering::SeqCst);
            enable_raw_mode()?;
            execute!(io::stdout(), EnterAlternateScreen, EnableBracketedPaste).map(|()| screen)
        };
        take().map_err(|cause| Error::new(Kind::Io, format!("cannot use the terminal: {cause}")))
    }

    pub fn draw(&mut self, draw: impl FnOnce(&mut Frame)) -> io::Result<()> {
        // Another thread's panic gives the terminal back before this frame or after it, never within.
        let _lock = io::stdout().lock();
        if has_panicked() { Ok(()) } else { self.terminal.draw(draw).map(drop) }
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        give_back();
    }
}
