//! The text of any note or hint.

use serde::{Serialize, Serializer};

use super::Wording;
use crate::diagnostic::{Hint, Note};
use crate::error::Error;

impl Wording for Note {
    fn text(&self) -> String {
        match self {
            Self::Error(message) | Self::FrontEnd(message) => message.clone(),
            Self::ErrorWithHint { message, hint } => format!("{message}; {}", hint.text()),
            Self::InMember { member, note } => format!("in {member}: {}", note.text()),
            Self::Config(note) => note.text(),
            Self::Conflict(note) => note.text(),
            Self::Container(note) => note.text(),
            Self::Store(note) => note.text(),
            Self::Provider(note) => note.text(),
            Self::Project(note) => note.text(),
            Self::Service(note) => note.text(),
            Self::Transaction(note) => note.text(),
            Self::Edit(note) => note.text(),
            Self::History(note) => note.text(),
            Self::Team(note) => note.text(),
            Self::Template(note) => note.text(),
            Self::Hub(note) => note.text(),
            Self::Import(note) => note.text(),
            Self::OtherTree(note) => note.text(),
            Self::Query(note) => note.text(),
            Self::Reference(note) => note.text(),
            Self::Run(note) => note.text(),
            Self::Scan(note) => note.text(),
            Self::Hook(note) => note.text(),
            Self::Setup(note) => note.text(),
            Self::Watch(note) => note.text(),
        }
    }
}

impl Wording for Hint {
    fn text(&self) -> String {
        match self {
            Self::DidYouMean(name) => format!("did you mean {name}?"),
            Self::FrontEnd(text) => text.clone(),
            Self::Several(hints) => Vec::from_iter(hints.iter().map(Self::text)).join("; "),
            Self::Platform(hint) => hint.text(),
            Self::Format(hint) => hint.text(),
            Self::Config(hint) => hint.text(),
            Self::Conflict(hint) => hint.text(),
            Self::Container(hint) => hint.text(),
            Self::Store(hint) => hint.text(),
            Self::Provider(hint) => hint.text(),
            Self::Project(hint) => hint.text(),
            Self::Check(hint) => hint.text(),
            Self::Service(hint) => hint.text(),
            Self::Transaction(hint) => hint.text(),
            Self::Edit(hint) => hint.text(),
            Self::History(hint) => hint.text(),
            Self::Team(hint) => hint.text(),
            Self::Template(hint) => hint.text(),
            Self::Agent(hint) => hint.text(),
            Self::Hub(hint) => hint.text(),
            Self::Import(hint) => hint.text(),
            Self::OtherTree(hint) => hint.text(),
            Self::Query(hint) => hint.text(),
            Self::Reference(hint) => hint.text(),
            Self::Run(hint) => hint.text(),
            Self::Scan(hint) => hint.text(),
            Self::Hook(hint) => hint.text(),
            Self::Setup(hint) => hint.text(),
            Self::Watch(hint) => hint.text(),
        }
    }
}

/// In JSON, a note is its text.
impl Serialize for Note {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.text())
    }
}

/// In JSON, a hint is its text.
impl Serialize for Hint {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.text())
    }
}

impl Error {
    /// Adds a hint that a front end has put into words itself.
    pub fn hint_text(self, text: impl Into<String>) -> Self {
        self.hint(Hint::FrontEnd(text.into()))
    }
}
