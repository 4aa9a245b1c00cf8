//! Sends events to the front end. An error or a note that every refresh finds again is sent only once.

use std::sync::mpsc::Sender;

use super::event::Event;
use crate::diagnostic::{Diagnostics, Note};
use crate::error::Error;

pub struct Outbox {
    events: Sender<Event>,
    /// The notes of the last refresh.
    last_notes: Vec<Note>,
    /// The messages of the errors of the last refresh.
    last_errors: Vec<String>,
}

impl Outbox {
    pub fn new(events: Sender<Event>) -> Self {
        Self { events, last_notes: Vec::new(), last_errors: Vec::new() }
    }

    pub fn send(&self, event: Event) {
        // Sending fails only if the front end has gone, and then it stops the watch.
        _ = self.events.send(event);
    }

    pub fn send_new_errors(&mut self, errors: Vec<Error>) {
        let messages = errors.iter().map(|error| error.message.clone()).collect();
        let earlier = std::mem::replace(&mut self.last_errors, messages);
        for error in errors.into_iter().filter(|error| !earlier.contains(&error.message)) {
            self.send(Event::Error { error });
        }
    }

    /// A hint is sent only with a new note, or if there is no note that it could belong to.
    pub fn send_new_notes(&mut self, Diagnostics { mut notes, hints }: Diagnostics) {
        let earlier = std::mem::replace(&mut self.last_notes, notes.clone());
        let had_notes = !notes.is_empty();
        notes.retain(|note| !earlier.contains(note));
        if !had_notes || !notes.is_empty() {
            self.send_notes(Diagnostics { notes, hints });
        }
    }

    pub fn send_notes(&self, Diagnostics { notes, hints }: Diagnostics) {
        if !notes.is_empty() || !hints.is_empty() {
            self.send(Event::Notes { notes, hints });
        }
    }
}
