//! Puts the terminal into full-screen raw mode, and restores it however the program ends.

use std::io::{self, IsTerminal, Stdout};
use std::mem::ManuallyDrop;
use std::sync::atomic::{AtomicBool, Ordering};

use ratatui::backend::CrosstermBackend;
use ratatui::crossterm::event::{DisableBracketedPaste, EnableBracketedPaste};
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

pub fn terminal_error(cause: io::Error) -> Error {
    Error::new(Kind::Io, format!("cannot use the terminal: {cause}"))
}

fn enter_full_screen() -> io::Result<()> {
    NEEDS_RESTORE.store(true, Ordering::SeqCst);
    enable_raw_mode()?;
    execute!(io::stdout(), EnterAlternateScreen, EnableBracketedPaste)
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
        let terminal =
            Terminal::new(CrosstermBackend::new(io::stdout())).map_err(terminal_error)?;
        let screen = Self { terminal: ManuallyDrop::new(terminal) };
        enter_full_screen().map_err(terminal_error)?;
        Ok(screen)
    }

    /// Gives the terminal back in its normal mode, so that another program can use it.
    pub fn suspend(&mut self) {
        restore_terminal();
    }

    /// Takes the terminal again after `suspend`. The next frame is drawn in full.
    pub fn resume(&mut self) -> io::Result<()> {
        let _lock = io::stdout().lock();
        if has_panicked() {
            return Ok(());
        }
        enter_full_screen()?;
        // `clear` would ask the terminal for the cursor's position, and wait for the answer.
        let size = self.terminal.size()?;
        self.terminal.resize(size.into())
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
