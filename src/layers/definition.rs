//! One value of one name, and where it comes from.

use std::fmt;

use crate::format::{Document, Entry, Label, Type};
use crate::fs::TreePath;
use crate::secret::{Redactor, Shown};
use crate::value::Value;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Source {
    Inherited,
    File { path: TreePath, line: usize },
    Temporary,
}

impl Source {
    pub fn file(&self) -> Option<&TreePath> {
        if let Self::File { path, .. } = self { Some(path) } else { None }
    }

    pub fn line(&self) -> Option<usize> {
        if let Self::File { line, .. } = self { Some(*line) } else { None }
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Inherited => f.write_str("inherited"),
            Self::File { path, .. } => path.fmt(f),
            Self::Temporary => f.write_str("temporary"),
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
        }
    }

    /// An entry as its file has it, with no reference expanded.
    pub fn written(document: &Document, entry: &Entry) -> Self {
        let source = Source::File { path: document.path.clone(), line: entry.line };
        Self {
            kind: entry.kind,
            label: entry.label.clone(),
            is_open: entry.is_switch() || entry.is_only_reference(),
            ..Self::plain(&entry.key, source, Some(document.written(entry)))
        }
    }

    /// The value as it may be shown, and whether it has a secret.
    pub fn judged(&self, redactor: &Redactor) -> Option<(Shown, bool)> {
        let value = self.value.as_ref()?;
        Some(match self.is_open {
            true => (redactor.open(value), false),
            false => redactor.judged(&self.name, self.label.as_ref(), value, &self.secret_pieces),
        })
    }

    pub fn shown(&self, redactor: &Redactor) -> Option<Shown> {
        self.judged(redactor).map(|(shown, _)| shown)
    }
}
