//! Shows what the watch reports: saves in an editor, their new errors, and the restarts they cause.

use std::io::{self, Write};
use std::sync::mpsc::TryRecvError;

use super::app::App;
use super::message::{Message, Tone, error_messages, service_messages};
use crate::display::{comma_list, escape_control_characters};
use crate::project::{Project, Selection, changed_names};
use crate::watch::{Event, Watch};
use crate::wording::Wording;

pub struct Saves {
    watch: Watch,
    is_restarting: bool,
}

impl Saves {
    pub fn watch(project: &Project, selection: &Selection) -> Self {
        project.start_history();
        Self { watch: Watch::start(project, selection), is_restarting: false }
    }

    /// Turns the new events into messages. Returns true if the screen must be drawn again.
    pub fn show(&mut self, app: &mut App) -> bool {
        let mut has_changed = false;
        loop {
            let event = match self.watch.events.try_recv() {
                Ok(event) => event,
                Err(TryRecvError::Empty) => return has_changed,
                Err(TryRecvError::Disconnected) => match self.watch.finish() {
                    Ok(()) => return has_changed,
                    Err(error) => Event::Error { error },
                },
            };
            has_changed = true;
            match event {
                Event::Restarting { .. } => self.is_restarting = true,
                Event::Restart(_) => self.is_restarting = false,
                // The messages about the previous save are out of date.
                Event::Edit(_) if !app.worker.is_writing() && !self.is_restarting => {
                    app.messages.clear();
                }
                _ => {}
            }
            if matches!(event, Event::Edit(_) | Event::Restart(_)) {
                app.reload();
            }
            let mut new = messages(&event);
            if matches!(event, Event::Notes { .. }) {
                new.retain(|note| app.messages.iter().all(|shown| shown.text != note.text));
            }
            app.messages.extend(new);
        }
    }

    /// Ends the watch. The terminal must be restored first, because a restart may take a while.
    pub fn finish(mut self) {
        if self.is_restarting {
            // A closed terminal must not cause a panic, as it would with `eprintln!`.
            _ = writeln!(io::stderr(), "waiting for a restart to finish; Ctrl-C cancels it");
        }
        _ = self.watch.finish();
        for event in self.watch.events.try_iter().filter(|event| matches!(event, Event::Restart(_)))
        {
            for message in messages(&event) {
                _ = writeln!(io::stderr(), "{}", escape_control_characters(&message.text));
            }
        }
    }
}

fn messages(event: &Event) -> Vec<Message> {
    match event {
        Event::Watching { .. } | Event::Waiting => Vec::new(),
        Event::Edit(edit) => {
            let names = changed_names(edit.changes.iter().map(|change| &change.item));
            vec![Message::new(Tone::Plain, format!("recorded {}: {names}", edit.text()))]
        }
        Event::Check { problems, .. } => problems
            .iter()
            .map(|problem| format!("error: {}{}", problem.location_prefix(), problem.message))
            .map(|text| Message::new(Tone::Error, text))
            .collect(),
        Event::Restarting { services } => {
            vec![Message::new(Tone::Dim, format!("restarting {}...", comma_list(services)))]
        }
        Event::NotRestarted { services } => services.iter().flat_map(service_messages).collect(),
        Event::Restart(outcome) => outcome.services.iter().flat_map(service_messages).collect(),
        Event::Error { error } => error_messages(error),
        Event::Notes { notes, .. } => {
            notes.iter().map(|note| Message::warning(note.text())).collect()
        }
    }
}
