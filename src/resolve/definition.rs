//! One definition of a variable: its value, where it comes from, and which parts of it are secret.

use std::collections::BTreeSet;
use std::fmt;
use std::rc::Rc;

use super::Failure;
use crate::config::SETTINGS_FILE;
use crate::error::{Error, Kind};
use crate::format::{Document, Entry, Label, Type, has_secret_reference, is_only_secret_reference};
use crate::fs::TreePath;
use crate::secret::{Classifier, Redacted, Redactor, Secrets, Strength, strength};
use crate::source::{Remote, Request, WrittenReference};
use crate::value::Value;

/// Where a definition comes from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Source {
    /// The environment of this process, which usually comes from the shell.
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
    /// A temporary override, which is not written to a config file.
    Temporary,
    /// A `--set` argument.
    CommandLine,
}

impl Source {
    /// The config file that has the definition. `None` for a profile.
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

    /// The file that `line` refers to: a config file, or the settings file for a profile.
    pub fn defining_file(&self) -> Option<TreePath> {
        if matches!(self, Self::Profile { .. }) {
            TreePath::new(SETTINGS_FILE)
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

/// One value for one variable. A variable has several definitions if several layers set it.
#[derive(Clone, Debug)]
pub struct Definition {
    pub name: String,
    pub source: Source,
    /// `None` if a temporary override unsets the variable.
    pub value: Option<Value>,
    /// The variables that the value refers to, and that were found.
    pub references: Vec<String>,
    /// The parts of the value that are known to be secrets, such as secrets from references.
    pub secret_pieces: Vec<Value>,
    /// The type of the value in a JSON, YAML or TOML file. `None` for other sources.
    pub kind: Option<Type>,
    /// The label of the file entry, from `Entry::label`.
    pub label: Option<Label>,
    /// The text to show if the value cannot contain a secret, even if its name suggests one.
    pub public_text: Option<Redacted>,
    /// The variables that the value refers to without a default, and that were not found.
    pub undefined: Vec<String>,
    /// What another program supplies for this value, or for a variable that it refers to.
    pub remotes: BTreeSet<Remote>,
    /// Whether one of `remotes` has not been fetched. `value` then shows the reference or a mask.
    pub needs_fetching: bool,
    /// Whether `value` has the text of a reference to a secret manager, and not its secret. That is
    /// also true where fetching is turned off, and in JSON, YAML and TOML.
    pub has_reference: bool,
    /// The references in `value` that are the whole value of a variable that it refers to.
    pub inserted_references: Vec<Value>,
    /// Why the value could not be resolved. If this is set, no program may be given the value.
    pub failure: Option<Failure>,
    /// Why a reference in this definition's own text was not fetched, without the variable's name.
    pub fetch_error: Option<Rc<Error>>,
}

impl Definition {
    /// A definition that has only a value, with no references and no failure.
    pub fn new(name: &str, source: Source, value: Option<Value>) -> Self {
        Self {
            name: name.to_owned(),
            source,
            has_reference: value.as_ref().is_some_and(|text| has_secret_reference(text.expose())),
            value,
            references: Vec::new(),
            secret_pieces: Vec::new(),
            kind: None,
            label: None,
            public_text: None,
            undefined: Vec::new(),
            remotes: BTreeSet::new(),
            needs_fetching: false,
            inserted_references: Vec::new(),
            failure: None,
            fetch_error: None,
        }
    }

    /// The shell's value of `name`. Under `dotenvx run` or `op run`, that is the plain text of a
    /// protected definition. So it is a secret if the variable `has_protected_definition`.
    pub fn from_shell(
        name: &str,
        value: &Value,
        has_protected_definition: bool,
        classifier: &Classifier,
    ) -> Self {
        let is_secret = has_protected_definition
            && !classifier.is_declared_non_secret(name)
            && !value.expose().is_empty()
            && !is_only_secret_reference(value.expose());
        Self {
            secret_pieces: Vec::from_iter(is_secret.then(|| value.clone())),
            ..Self::new(name, Source::Inherited, Some(value.clone()))
        }
    }

    /// The definition of a file entry as it is written, with its references not expanded.
    pub fn from_entry(document: &Document, entry: &Entry) -> Self {
        let source = Source::File { path: document.path.clone(), line: entry.line };
        Self {
            kind: entry.kind,
            label: entry.label.clone(),
            public_text: Redacted::from_boolean_or_reference(document, entry),
            failure: document
                .read_error_for(entry)
                .map(|error| Failure::NoAccess(error.clone().into())),
            ..Self::new(&entry.key, source, Some(document.unexpanded_value(entry)))
        }
    }

    /// Returns the value with its secrets redacted, and whether it contains a secret.
    pub fn redact_and_classify(&self, redactor: &Redactor) -> Option<(Redacted, bool)> {
        let value = self.value.as_ref()?;
        if self.has_only_mask() {
            return Some((Redacted::mask(), true));
        }
        if let Some(text) = &self.public_text {
            return Some((text.clone(), false));
        }
        let Self { name, label, secret_pieces, inserted_references, .. } = self;
        Some(redactor.value_with_inserted_references(
            name,
            label.as_ref(),
            value,
            secret_pieces,
            inserted_references,
        ))
    }

    /// The request for `$file:TARGET` in this definition. `None` if it is not defined in a file.
    pub(super) fn file_request(&self, target: &Value, classifier: &Classifier) -> Option<Request> {
        Some(Request::File {
            referring_file: self.source.defining_file()?,
            target: target.clone(),
            is_declared_public: classifier.is_declared_non_secret(&self.name),
        })
    }

    /// Whether another program has supplied the value, or a part of it.
    pub fn is_fetched(&self) -> bool {
        !self.remotes.is_empty() && !self.needs_fetching && self.failure.is_none()
    }

    /// Whether the value depends on a file of dotenvx or sops, and is not known yet.
    pub fn awaits_file(&self) -> bool {
        self.needs_fetching && self.remotes.iter().any(|remote| matches!(remote, Remote::File(_)))
    }

    /// Whether a mask stands in place of the value, because it is not or cannot be decrypted.
    pub fn has_only_mask(&self) -> bool {
        self.access_error().is_some() || self.awaits_file()
    }

    /// Whether the value is a secret because of its source: it is encrypted or fetched.
    pub fn is_protected(&self) -> bool {
        !self.remotes.is_empty()
            || self.has_reference
            || self.access_error().is_some()
            || self.value.as_ref().is_some_and(|value| self.secret_pieces.contains(value))
    }

    /// The references to secret managers among `remotes`.
    pub fn secret_references(&self) -> impl Iterator<Item = &WrittenReference> {
        self.remotes.iter().filter_map(|remote| {
            if let Remote::Reference(written) = remote { Some(written) } else { None }
        })
    }

    /// Whether the value is or contains a secret.
    pub fn is_secret(&self, redactor: &Redactor) -> bool {
        self.redact_and_classify(redactor).is_some_and(|(_, is_secret)| is_secret)
    }

    /// The name, safe to show. In a JSON, YAML or TOML file, a part of a key path can be a secret.
    pub fn redacted_name(&self, redactor: &Redactor) -> String {
        redactor.printable_key(&self.name, self.kind.is_some())
    }

    /// The classifier for this value. `secret = false` does not apply to the shell's variables.
    pub fn classifier(&self, configured: &Classifier) -> Classifier {
        if self.source == Source::Inherited { configured.strict() } else { configured.clone() }
    }

    /// Adds the secrets of this value to `secrets`. This includes text that is secret only because
    /// of where it came from, such as an encrypted file.
    pub fn collect_secrets(&self, secrets: &mut Secrets, classifier: &Classifier) {
        let Some(value) = &self.value else { return };
        if self.public_text.is_some() || self.has_only_mask() {
            return;
        }
        let is_plain_setting = |piece: &Value| {
            let mut names = self.references.iter().chain([&self.name]);
            names.any(|name| classifier.is_plain_setting(name, piece))
        };
        // A fetched secret can be a part of a longer value, under a harmless name.
        if self.is_fetched() && !classifier.is_declared_non_secret(&self.name) {
            for piece in self.secret_pieces.iter().filter(|piece| !is_plain_setting(piece)) {
                secrets.insert(&self.name, piece);
            }
        }
        if self.source == Source::Inherited {
            secrets.collect_from_inherited(classifier, &self.name, value);
            self.secret_pieces.iter().for_each(|piece| secrets.insert_inherited(&self.name, piece));
        } else if classifier.is_declared_non_secret(&self.name) {
            // `secret = false` does not apply to the secrets that come from references.
            for piece in &self.secret_pieces {
                secrets.insert_inherited(&self.name, piece);
            }
        } else {
            secrets.collect_from_value(classifier, &self.name, value);
            // A secret from a reference is already recorded under the other variable's name. But a
            // weak secret is redacted only next to a name that it is recorded under, so it is added
            // under this name too.
            let is_weak = || strength(value.expose().as_bytes()) == Strength::Common;
            if self.secret_pieces.contains(value)
                && (self.references.is_empty() || is_weak())
                && !is_plain_setting(value)
            {
                secrets.insert(&self.name, value);
            }
        }
    }

    /// The error to report if the value cannot be decrypted or fetched.
    pub fn access_error(&self) -> Option<&Error> {
        if let Some(Failure::NoAccess(error)) = &self.failure { Some(error) } else { None }
    }

    /// Whether the value is or uses a key that has a merge conflict.
    pub fn is_in_conflict(&self) -> bool {
        self.access_error().is_some_and(|error| error.kind == Kind::Conflict)
    }

    /// The error to report if the value could not be resolved, with the file and the line.
    pub fn error(&self, redactor: &Redactor) -> Option<Error> {
        if let Some(error) = self.access_error() {
            return Some(error.clone());
        }
        let error = self.failure.as_ref()?.to_error(&self.name, redactor);
        let (Some(file), Some(line)) = (self.source.defining_file(), self.source.line()) else {
            return Some(error);
        };
        Some(Error { hint: error.hint, ..Error::at(error.kind, file, line, error.message) })
    }

    /// The value with its secrets redacted.
    pub fn redacted_value(&self, redactor: &Redactor) -> Option<Redacted> {
        self.redact_and_classify(redactor).map(|(redacted, _)| redacted)
    }
}
