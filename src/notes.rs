//! Remarks that come up along the way, collected for whichever front end is in charge.

use std::cell::RefCell;
use std::collections::HashSet;
use std::rc::Rc;

use schemars::JsonSchema;
use serde::Serialize;

/// Like an error's message, these hold names and positions, never text from a config file.
#[derive(Debug, Default, Serialize, JsonSchema)]
pub struct Remarks {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub hints: Vec<String>,
}

/// The JSON object of a command or a tool.
#[derive(Serialize, JsonSchema)]
pub struct WithRemarks<T> {
    #[serde(flatten)]
    pub body: T,
    #[serde(flatten)]
    pub remarks: Remarks,
}

/// A handle to one shared list. They are kept whether the operation succeeds or fails.
#[derive(Clone, Default)]
pub struct Notes(Rc<RefCell<Collected>>);

#[derive(Default)]
struct Collected {
    notes: UniqueList,
    hints: UniqueList,
}

/// Texts in the order in which they first came.
#[derive(Default)]
struct UniqueList {
    texts: Vec<String>,
    seen: HashSet<String>,
}

impl UniqueList {
    fn push(&mut self, text: String) {
        if self.seen.insert(text.clone()) {
            self.texts.push(text);
        }
    }
}

impl Notes {
    /// Something that the user should know.
    pub fn note(&self, text: impl Into<String>) {
        self.0.borrow_mut().notes.push(text.into());
    }

    /// Something that the user could type next.
    pub fn hint(&self, text: impl Into<String>) {
        self.0.borrow_mut().hints.push(text.into());
    }

    /// For a step whose remarks do not hold for the whole.
    pub fn muted<T>(&self, step: impl FnOnce() -> T) -> T {
        let (said, result) = (self.0.take(), step());
        self.0.replace(said);
        result
    }

    pub fn take(&self) -> Remarks {
        let Collected { notes, hints } = self.0.take();
        Remarks { notes: notes.texts, hints: hints.texts }
    }
}

/// `1 change`, `2 changes`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// `a, b, c`, cut short after a dozen.
pub fn listed(items: impl IntoIterator<Item = impl ToString>) -> String {
    let mut items = items.into_iter();
    let first = items.by_ref().take(12).map(|item| item.to_string()).collect::<Vec<_>>().join(", ");
    match items.count() {
        0 => first,
        more => format!("{first} and {more} more"),
    }
}
