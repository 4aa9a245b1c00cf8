//! `git env ui`: opens the terminal UI. This is the only file of the CLI that uses `crate::tui`.

use crate::cli::ui::{Exit, Ui};
use crate::error::Result;
use crate::project::{Project, Selection};

#[cfg(feature = "tui")]
pub fn run(ui: &mut Ui, project: &Project, selection: &Selection) -> Result<Exit> {
    let signal = crate::tui::run(project, selection.clone(), ui.stdout_has_color())?;
    ui.flush_with_notes();
    // Like a shell, report the signal that ended the program as 128 plus its number.
    Ok(signal.map_or(Exit::Done, |number| Exit::Other(128 + number)))
}

#[cfg(not(feature = "tui"))]
pub fn run(_: &mut Ui, _: &Project, _: &Selection) -> Result<Exit> {
    Err(crate::error::Error::missing_feature(crate::error::Kind::Usage, "tui"))
}
