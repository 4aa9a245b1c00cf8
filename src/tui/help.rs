//! The text that lists the keys: the help dialog, and the bottom line of the screen.

use super::app::App;
use super::dialog::{Dialog, Question};
use super::page::View;

/// The lines of the help dialog: the keys, and what they do.
pub const HELP: &[(&str, &str)] = &[
    ("Tab, 1-5", "change the view"),
    ("j k g G, arrows", "move; J and K scroll the lower pane"),
    ("E", "show and edit the next environment"),
    ("U", "switch this work tree to the shown environment"),
    ("c", "create a snapshot"),
    ("r", "reload (changed files also reload automatically)"),
    ("q", "quit; Ctrl-C also stops waiting for a service"),
    ("e, Enter", "edit a variable, or answer an agent's request"),
    ("v", "open the variable's file in your editor"),
    ("a", "add a variable; Ctrl-J starts a new line in a value"),
    ("d", "delete a variable, its staged change or its request"),
    ("o", "apply only this staged change (also in Changes)"),
    ("/  f  Esc", "search, filter, show all"),
    ("m", "reveal a secret (recorded in the log)"),
    ("x", "export to a .env, .json or .sh file"),
    ("", ""),
    ("Changes", "a applies all, d discards all, u undoes the last one"),
    ("Snapshots", "Enter restores"),
    ("Services", "Enter restarts or starts, s stops"),
    ("Log", "u undoes the selected entry"),
];

/// The bottom line, which lists the keys that work at the moment.
pub fn key_help(app: &App) -> &'static str {
    match (&app.dialog, app.view) {
        (Some(Dialog::Help), _) => "press any key to close the help",
        (Some(Dialog::Preview(_)), _) => "y yes  n no  j k scroll  Esc cancel",
        (
            Some(
                Dialog::Confirm(..)
                | Dialog::EditAgain(_)
                | Dialog::Prompt(Question::ExportSecrets(_), _),
            ),
            _,
        ) => "y yes  n no  Esc cancel",
        (Some(_), _) => "Enter accept  Esc cancel  Ctrl-U clear",
        _ if app.worker.is_writing() && app.worker.lock_wait.is_reported() => {
            "waiting for another command; Ctrl-C cancels this change, q cancels it and quits"
        }
        _ if app.worker.is_writing() && app.wants_to_quit => {
            "quitting after this change; Ctrl-C stops waiting for a service and rolls back"
        }
        _ if app.worker.is_writing() => {
            "working; Ctrl-C stops waiting for a service and rolls back"
        }
        (_, View::Variables) if app.selected_row().is_some_and(|row| row.staged.is_some()) => {
            "o apply only this  d discard  e edit  v editor  a add  / search  ? help  q quit"
        }
        (_, View::Variables) => {
            "e edit  v editor  a add  d delete  m reveal  / search  f filter  ? help  q quit"
        }
        (_, View::Changes) => {
            "a apply all  o apply only this  d discard all  u undo  ? help  q quit"
        }
        (_, View::Snapshots) => "Enter restore  c create  J K scroll  ? help  q quit",
        (_, View::Services) => "Enter restart  s stop  J K scroll  ? help  q quit",
        (_, View::Log) => "u undo this entry  J K scroll  ? help  q quit",
    }
}
