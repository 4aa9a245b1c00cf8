//! Collects the notes and hints of one command.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;

use super::all::{Hint, Note};
use super::other_trees::OtherTreeHint;

/// Notes and hints in the order in which they were reported.
#[derive(Debug, Default)]
pub struct Diagnostics {
    pub notes: Vec<Note>,
    pub hints: Vec<Hint>,
}

/// A handle to one shared list. The front end reads it whether the operation succeeds or fails.
#[derive(Clone, Default)]
pub struct Notes(Rc<RefCell<Diagnostics>>);

impl Notes {
    /// Reports something that the user should know.
    pub fn note(&self, note: impl Into<Note>) {
        self.0.borrow_mut().notes.push(note.into());
    }

    /// Takes back a note that is no longer true.
    pub fn retract(&self, note: &Note) {
        self.0.borrow_mut().notes.retain(|other| other != note);
    }

    /// Reports something that the user can do next.
    pub fn hint(&self, hint: impl Into<Hint>) {
        self.0.borrow_mut().hints.push(hint.into());
    }

    /// Runs `step`, and drops the notes and hints that it reports.
    pub fn muted<T>(&self, step: impl FnOnce() -> T) -> T {
        let earlier = self.0.take();
        let result = step();
        self.0.replace(earlier);
        result
    }

    /// Drops the hints so far. They were about one step, and do not hold for the whole command.
    pub fn clear_hints(&self) {
        self.0.borrow_mut().hints.clear();
    }

    /// Drops the hints that `keep` does not accept.
    pub fn retain_hints(&self, keep: impl Fn(&Hint) -> bool) {
        self.0.borrow_mut().hints.retain(keep);
    }

    /// The free ports that the hints so far offer. Two services must not be offered the same port.
    pub fn offered_ports(&self) -> BTreeSet<u16> {
        let offered = |hint: &Hint| match hint {
            Hint::OtherTree(OtherTreeHint::SetFreePort { free_port, .. }) => Some(*free_port),
            _ => None,
        };
        self.0.borrow().hints.iter().filter_map(offered).collect()
    }

    /// Empties the list, and returns each note and hint once.
    pub fn take(&self) -> Diagnostics {
        let Diagnostics { notes, hints } = self.0.take();
        Diagnostics { notes: without_repeats(notes), hints: without_repeats(hints) }
    }
}

fn without_repeats<T: Clone + Ord>(mut items: Vec<T>) -> Vec<T> {
    let mut seen = BTreeSet::new();
    items.retain(|item| seen.insert(item.clone()));
    items
}
