//! `list` and `get` for the keys of one file that is not a dotenv file.

use std::rc::Rc;

use super::files::load_layers_and_file;
use super::variable::Variable;
use crate::diagnostic::Hint;
use crate::error::{Error, Kind, Result};
use crate::format::{Document, Entry, Label, Type, is_within};
use crate::fs::TreePath;
use crate::project::{Project, Selection};
use crate::resolve::{Definition, Source};
use crate::secret::Redactor;
use crate::store::State;

pub(super) struct StructuredFile<'a> {
    project: &'a Project,
    pub environment: String,
    pub document: Rc<Document>,
    redactor: Redactor,
    state: State,
}

impl<'a> StructuredFile<'a> {
    pub fn load(project: &'a Project, selection: &'a Selection, file: &TreePath) -> Result<Self> {
        let state = load_layers_and_file(project, selection, file)?;
        let document = state.document(file)?;
        let document = document.as_read_by(&project.ini_readers_of(file)).map_or(document, Rc::new);
        let environment = project.scope(selection, &state).environment;
        let redactor = project.redactor_for_state(selection, &state)?;
        Ok(Self { project, environment, document, redactor, state })
    }

    /// With `--reveal`, has sops decrypt the file if a wanted key is encrypted.
    fn decrypt(&mut self, is_wanted: impl Fn(&str) -> bool) -> Result<()> {
        let encrypted = &self.document;
        let is_needed =
            |entry: &Entry| is_wanted(&entry.key) && encrypted.read_error_for(entry).is_some();
        if encrypted.entries.iter().any(is_needed)
            && let Some(text) = self.project.decrypt_to_reveal(&self.state, &encrypted.path)?
        {
            let mut document = encrypted.with_text(text.expose())?;
            for entry in &mut document.entries {
                entry.label = Some(Label::Encrypted);
            }
            self.document = Rc::new(document);
        }
        Ok(())
    }

    /// Lists the matching keys, in the order in which the file has them.
    pub fn list(mut self, key_matches: impl Fn(&str) -> bool) -> Result<Vec<Variable>> {
        self.decrypt(&key_matches)?;
        let entries = self
            .document
            .entries
            .iter()
            .filter(|entry| key_matches(&entry.key) && !self.document.is_overridden(entry));
        let definitions: Vec<_> =
            entries.map(|entry| Definition::from_entry(&self.document, entry)).collect();
        Variable::from_definitions(self.project, self.redactor, &definitions)
    }

    /// Returns the value of `key`. A list or a map is returned as JSON.
    pub fn get(mut self, key: &str) -> Result<Variable> {
        self.decrypt(|other| is_within(other, key))?;
        let document = &self.document;
        let entries: Vec<_> = if document.format().has_key_paths() {
            document.entries.iter().filter(|entry| is_within(&entry.key, key)).collect()
        } else {
            Vec::from_iter(document.get(key))
        };
        if let Some(error) = entries.iter().find_map(|entry| document.read_error_for(entry)) {
            return Err(error.clone());
        }
        let definition = match entries[..] {
            [] => return Err(self.unknown_key_error(key)),
            [entry] if entry.key == key => Definition::from_entry(document, entry),
            [first, ..] => self.collection_as_json(key, first.line),
        };
        Ok(Variable::from_definitions(self.project, self.redactor, &[definition])?.remove(0))
    }

    fn unknown_key_error(&self, key: &str) -> Error {
        let Self { document, redactor, .. } = self;
        let message = format!("{} is not set in {}", redactor.key(key), document.path);
        let keys = document.entries.iter().map(|entry| entry.key.as_str());
        // A key that contains a secret must not be suggested.
        let public_keys = keys.filter(|key| redactor.key(key) == *key);
        let error = Error::new(Kind::UnknownKey, message);
        match document.key_meant_by(key).filter(|key| redactor.key(key) == *key) {
            Some(meant) => error.hint(Hint::DidYouMean(meant.to_owned())),
            None => error.suggest(key, public_keys),
        }
    }

    /// The list or map at `key` as one JSON value. The whole value is secret if any part of it is.
    fn collection_as_json(&self, key: &str, line: usize) -> Definition {
        let value = self.document.raw_value(key);
        let source = Source::File { path: self.document.path.clone(), line };
        let public_text = self.redactor.subtree_without_secrets(&self.document, key);
        let secret_value = if public_text.is_none() { value.clone() } else { None };
        Definition {
            kind: Some(Type::Json),
            public_text,
            secret_pieces: secret_value.into_iter().collect(),
            ..Definition::new(key, source, value)
        }
    }
}
