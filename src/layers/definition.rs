//! One value of one name, and where it comes from.

use std::fmt;

use super::Fault;
use crate::config::FILE;
use crate::error::{Error, Kind};
use crate::format::{Document, Entry, Label, Type};
use crate::fs::TreePath;
use crate::secret::{Classifier, Redactor, Secrets, Shown, Strength, strength};
use crate::value::{MASK, Value};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Source {
    Inherited,
    File {
        path: TreePath,
        line: usize,
    },
    /// A line of an `[overrides.NAME]` table.
    Profile {
        name: String,
        line: usize,
    },
    Temporary,
    CommandLine,
}

impl Source {
    pub fn file(&self) -> Option<&TreePath> {
        if let Self::File { path, .. } = self { Some(path) } else { None }
    }

    pub fn line(&self) -> Option<usize> {
        if let Self::File { line, .. } | Self::Profile { line, .. } = self {
            Some(*line)
        } else {
            None
        }
    }

    /// The file that has its line, which may be the settings.
    pub fn holder(&self) -> Option<TreePath> {
        if matches!(self, Self::Profile { .. }) {
            TreePath::new(FILE)
        } else {
            self.file().cloned()
        }
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Inherited => f.write_str("inherited"),
            Self::File { path, .. } => path.fmt(f),
            Self::Profile { name, .. } => write!(f, "overrides.{name}"),
            Self::Temporary => f.write_str("temporary"),
            Self::CommandLine => f.write_str("command line"),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Definition {
    pub name: String,
    pub source: Source,
    /// `None` where a temporary override hides the name.
    pub value: Option<Value>,
    /// The names that it refers to.
    pub references: Vec<String>,
    /// The secrets that those brought into it.
    pub secret_pieces: Vec<Value>,
    /// As a nested file's entry has them.
    pub kind: Option<Type>,
    pub label: Option<Label>,
    /// It is known to hold nothing to hide, whatever its name.
    pub is_open: bool,
    /// The names that it expected to find, and did not.
    pub undefined: Vec<String>,
    /// Why its value is not what it is meant to be, and must not be given to a program.
    pub fault: Option<Fault>,
}

impl Definition {
    pub fn plain(name: &str, source: Source, value: Option<Value>) -> Self {
        Self {
            name: name.to_owned(),
            source,
            value,
            references: Vec::new(),
            secret_pieces: Vec::new(),
            kind: None,
            label: None,
            is_open: false,
            undefined: Vec::new(),
            fault: None,
        }
    }

    /// An entry as its file has it, with no reference expanded.
    pub fn written(document: &Document, entry: &Entry) -> Self {
        let source = Source::File { path: document.path.clone(), line: entry.line };
        Self {
            kind: entry.kind,
            label: entry.label.clone(),
            is_open: entry.is_switch() || entry.is_only_reference(),
            fault: document.lock_of(entry).map(|error| Fault::Locked(error.clone().into())),
            ..Self::plain(&entry.key, source, Some(document.written(entry)))
        }
    }

    /// The value as it may be shown, and whether it has a secret.
    pub fn judged(&self, redactor: &Redactor) -> Option<(Shown, bool)> {
        let value = self.value.as_ref()?;
        Some(match self.is_open {
            _ if self.lock().is_some() => (redactor.open(&Value::new(MASK)), true),
            true => (redactor.open(value), false),
            false => redactor.judged(&self.name, self.label.as_ref(), value, &self.secret_pieces),
        })
    }

    pub fn is_secret(&self, redactor: &Redactor) -> bool {
        self.judged(redactor).is_some_and(|(_, is_secret)| is_secret)
    }

    /// In a nested file, a step of the name can be a secret.
    pub fn shown_name(&self, redactor: &Redactor) -> String {
        if self.kind.is_some() { redactor.key(&self.name) } else { self.name.clone() }
    }

    /// The classifier to judge its value with. `secret = false` does not cover the shell's variables.
    pub fn classifier(&self, project: &Classifier) -> Classifier {
        if self.source == Source::Inherited { project.strict() } else { project.clone() }
    }

    /// Adds its secrets, also those that are so only because of where they came from.
    pub fn teach(&self, secrets: &mut Secrets, classifier: &Classifier) {
        if let Some(value) = self.value.as_ref().filter(|_| !self.is_open && self.lock().is_none())
        {
            if self.source == Source::Inherited {
                secrets.learn_inherited(classifier, &self.name, value);
            } else if classifier.is_cleared(&self.name) {
                // Its declaration does not cover what a reference brought in.
                for piece in &self.secret_pieces {
                    secrets.insert_inherited(&self.name, piece);
                }
            } else {
                secrets.learn(classifier, &self.name, value);
                // A secret from a reference is known already, but a weak one only beside its own name.
                let is_weak = || strength(value.expose().as_bytes()) == Strength::Common;
                if self.secret_pieces.contains(value) && (self.references.is_empty() || is_weak()) {
                    secrets.insert(&self.name, value);
                }
            }
        }
    }

    /// Why the user cannot have its value, if that is for lack of access.
    pub fn lock(&self) -> Option<&Error> {
        if let Some(Fault::Locked(error)) = &self.fault { Some(error) } else { None }
    }

    pub fn error(&self, redactor: &Redactor) -> Option<Error> {
        if let Some(error) = self.lock() {
            return Some(error.clone());
        }
        let (message, hint) = self.fault.as_ref()?.describe(&self.name, redactor);
        let error = match self.source.holder().zip(self.source.line()) {
            Some((file, line)) => Error::at(Kind::Invalid, file, line, message),
            None => Error::new(Kind::Invalid, message),
        };
        Some(Error { hint, ..error })
    }

    pub fn shown(&self, redactor: &Redactor) -> Option<Shown> {
        self.judged(redactor).map(|(shown, _)| shown)
    }
}
