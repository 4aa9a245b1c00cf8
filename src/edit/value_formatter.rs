//! Decides how a value is written: its type in a JSON, YAML or TOML file, and in other files, the
//! quotes and escapes that the programs which read them need.

use super::new_key::names_credential;
use super::stage::key_edit;
use crate::diagnostic::{EditHint, EditNote, ValueType};
use crate::display::comma_list;
use crate::error::{Error, Kind, Result};
use crate::format::{Document, EditOp, Loader, Template, Type, is_portable_value};
use crate::fs::TreePath;
use crate::project::{Project, Selection};
use crate::store::{StagedEdit, State};
use crate::value::Value;

/// Creates edits whose values are formatted for the file that they are written to.
pub struct EditBuilder<'a> {
    pub project: &'a Project,
    pub selection: &'a Selection,
    /// The files on disk. An edit records the old value from this state.
    pub on_disk: &'a State,
    /// The files with the staged edits applied. A value is formatted for this state.
    pub pending: &'a State,
}

impl EditBuilder<'_> {
    /// Creates the edit that performs `op` on `key` in `file`.
    pub fn build(&self, file: &TreePath, key: &str, op: &EditOp) -> Result<StagedEdit> {
        let Self { project, selection, on_disk, pending } = *self;
        let document = pending.editable_document(file)?;
        let formatter =
            ValueFormatter { project, selection, state: pending, document: &document, key };
        Ok(key_edit(project, on_disk, file, key, formatter.format(op)?))
    }
}

/// Formats a new value for one key of one document.
pub struct ValueFormatter<'a> {
    pub project: &'a Project,
    pub selection: &'a Selection,
    pub state: &'a State,
    pub document: &'a Document,
    pub key: &'a str,
}

impl ValueFormatter<'_> {
    /// Returns `op` with its type or quoting decided, so that a later `apply` writes exactly what
    /// the diff showed.
    pub fn format(&self, op: &EditOp) -> Result<EditOp> {
        if self.document.format().has_typed_values() {
            return match op {
                EditOp::Literal(text) | EditOp::Template(text) => self.choose_type(text),
                _ => Ok(op.clone()),
            };
        }
        if self.document.format().is_standalone_config() {
            return self.choose_flat_form(op);
        }
        match op {
            EditOp::Literal(text) | EditOp::Typed(Type::String, text) => self.choose_quoting(text),
            EditOp::Typed(..) => {
                let path = &self.document.path;
                let message = format!("{path} is a dotenv file, where every value is a string");
                Err(Error::new(Kind::Usage, message).hint(EditHint::OmitTypeFlag))
            }
            EditOp::Template(text) => {
                if !Template::parse(text.expose()).needs_git_env()
                    && let Some(loader) =
                        self.loaders().iter().find(|loader| !loader.expands_references())
                {
                    let (key, loader) = (self.key.to_owned(), loader.title());
                    self.project.notes.note(EditNote::LoaderDoesNotExpand { key, loader });
                }
                Ok(op.clone())
            }
            _ => Ok(op.clone()),
        }
    }

    /// Chooses how a value is written in a `.properties` or INI file.
    fn choose_flat_form(&self, op: &EditOp) -> Result<EditOp> {
        let Self { project, document, key, .. } = *self;
        let readers = project.ini_readers_of(&document.path);
        let op = &match op {
            EditOp::Literal(text)
                if document.takes_for_php_keyword(key, text) && self.is_secret(text) =>
            {
                EditOp::Typed(Type::String, text.clone())
            }
            _ => op.clone(),
        };
        let formatted = document.edit_for_readers(key, op, &readers)?;
        if document.adds_php_boolean(key, op, &readers) {
            project.notes.note(EditNote::TypeChosen { key: key.into(), new: ValueType::Boolean });
        }
        if *op != EditOp::Unset && document.is_joined_to_bom(key) {
            let file = document.path.to_string();
            project.notes.note(EditNote::JavaReadsBomAsKey { key: key.into(), file });
        }
        Ok(formatted)
    }

    /// Whether `text` is a secret, although it may look like a boolean. A key that holds a boolean
    /// without quotes is a switch, whatever its name is: PHP would read `"no"` as true.
    fn is_secret(&self, text: &Value) -> bool {
        let Self { project, document, key, .. } = *self;
        let is_switch = document.raw_value(key).is_some_and(|old| {
            ["true", "false", "on", "off", "yes", "no"]
                .iter()
                .any(|it| it.eq_ignore_ascii_case(old.expose()))
        });
        !project.classifier.secrets_in(key, text).is_empty()
            || names_credential(key) && project.classifier.is_secret_name(key) && !is_switch
    }

    /// The loaders that are known to read the document. The loader of the nearest app is first.
    fn loaders(&self) -> Vec<Loader> {
        self.project.loaders_of(self.selection, &self.document.path, self.state)
    }

    /// Chooses the type that `text` is written with in a JSON, YAML or TOML file.
    fn choose_type(&self, text: &Value) -> Result<EditOp> {
        let key = self.key;
        let (old_type, mut new_type) =
            self.document.current_and_new_type(key, text).unwrap_or((None, Type::String));
        if old_type == Some(Type::Json)
            && new_type != Type::Json
            && self.document.get(key).is_none()
        {
            let message = format!(
                "{key} contains other keys, which this value would replace; nothing was changed"
            );
            return Err(Error::new(Kind::Refused, message).hint(EditHint::SetInnerKeyOrType));
        }
        // A password that consists of digits is a string, and not a number.
        let last_segment = key.rsplit('.').next().unwrap_or(key);
        if new_type == Type::Number
            && old_type != Some(Type::Number)
            && !self.project.classifier.secrets_in(last_segment, text).is_empty()
        {
            new_type = Type::String;
        }
        self.report_type(old_type, new_type, text);
        if new_type == Type::Number {
            return Ok(EditOp::Typed(new_type, self.document.number_in_current_type(key, text)));
        }
        Ok(EditOp::Typed(new_type, text.clone()))
    }

    /// Tells the user which type was chosen, unless the key keeps its type without any loss.
    fn report_type(&self, old_type: Option<Type>, new_type: Type, text: &Value) {
        let key = self.key.to_owned();
        let new = type_for_note(new_type);
        let has_trailing_zero = text.expose().contains('.') && text.expose().ends_with('0');
        let note = match old_type {
            None | Some(Type::Null) => EditNote::TypeChosen { key, new },
            Some(old) if old != new_type => {
                EditNote::TypeChanged { key, old: type_for_note(old), new }
            }
            Some(Type::Number) if has_trailing_zero => EditNote::TrailingZeroIgnored { key },
            Some(_) => return,
        };
        self.project.notes.note(note);
    }

    /// Quotes `value` so that all known loaders read it correctly. If that is impossible, it is
    /// quoted for the loaders of the nearest app.
    fn choose_quoting(&self, value: &Value) -> Result<EditOp> {
        let Self { document, key, .. } = *self;
        let loaders = self.loaders();
        let op = if loaders.is_empty() {
            EditOp::Literal(value.clone())
        } else if let Some(op) = document.edit_for_loaders(key, value, &loaders) {
            op
        } else {
            let mut nearest =
                self.project.nearest_loaders_of(self.selection, &document.path, self.state);
            if nearest.is_empty() {
                nearest.extend(loaders.first());
            }
            let op = document.edit_for_loaders(key, value, &nearest);
            op.ok_or_else(|| self.unreadable_value_error(value, &nearest))?
        };
        if document.format().is_readable_by_apps() {
            self.warn_about_misreading(value, &op, &loaders);
        }
        Ok(op)
    }

    /// Says why no quoting of `value` suits all `loaders`.
    fn unreadable_value_error(&self, value: &Value, loaders: &[Loader]) -> Error {
        let Self { document, key, .. } = *self;
        let path = &document.path;
        if let Some(loader) =
            loaders.iter().find(|loader| !document.has_readable_line(key, **loader))
        {
            let message = format!(
                "{} would misread the line of {key} in {path}, whatever its value is; nothing was \
                 changed",
                loader.title()
            );
            return Error::new(Kind::Refused, message).hint(EditHint::WritePlainAssignment);
        }
        let cannot_read =
            |loader: &&Loader| document.edit_for_loaders(key, value, &[**loader]).is_none();
        if let Some(loader) = loaders.iter().find(cannot_read) {
            let message = format!(
                "{} cannot read the new value of {key} from {path} with any kind of quoting",
                loader.title()
            );
            return Error::new(Kind::Refused, message).hint(EditHint::EncodeValueOrUseFile);
        }
        let message = format!(
            "{path} is read by {}, and no quoting of the new value of {key} suits all of them; \
             nothing was changed",
            comma_list(loaders.iter().map(|loader| loader.title()))
        );
        Error::new(Kind::Refused, message).hint(EditHint::EncodeValueOrDeclareLoader)
    }

    /// Warns if a loader would not read `value` after `op`. If the app's loaders are not known, the
    /// common loaders are checked.
    fn warn_about_misreading(&self, value: &Value, op: &EditOp, known_loaders: &[Loader]) {
        let is_loader_unknown = known_loaders.is_empty();
        if is_loader_unknown && is_portable_value(value.expose()) {
            return;
        }
        let candidates = if is_loader_unknown { &Loader::COMMON[..] } else { known_loaders };
        let misreaders = self.document.loaders_that_misread(self.key, op, value, candidates);
        let key = self.key.to_owned();
        let notes = &self.project.notes;
        if !misreaders.is_empty() {
            let loaders = misreaders.into_iter().map(|loader| loader.title().to_owned()).collect();
            notes.note(EditNote::MisreadByLoaders { key, loaders });
        } else if is_loader_unknown {
            notes.note(EditNote::MisreadByNewerDotenvExpand { key });
        }
        if is_loader_unknown {
            notes.hint(EditHint::DeclareLoader);
        }
    }
}

fn type_for_note(value_type: Type) -> ValueType {
    match value_type {
        Type::String => ValueType::String,
        Type::Number => ValueType::Number,
        Type::Bool => ValueType::Boolean,
        Type::Null => ValueType::Null,
        Type::Date => ValueType::Date,
        Type::Json => ValueType::ListOrMap,
    }
}
