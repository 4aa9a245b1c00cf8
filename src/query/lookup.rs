//! `get` and `explain`: look up a variable in the resolved layers, or in one file.

use schemars::JsonSchema;
use serde::Serialize;

use super::files::load_layers_and_file;
use super::key_owner::package_to_read;
use super::package_choice::PackageChooser;
use super::structured_file::StructuredFile;
use super::variable::Variable;
use crate::diagnostic::{EditHint, QueryHint, QueryNote};
use crate::display::comma_list;
use crate::error::{Error, Kind, Result};
use crate::format::{FileFormat, Loader, Type, is_within};
use crate::fs::TreePath;
use crate::project::{Project, Selection};
use crate::resolve::{AccessErrors, Definition, LayerStack, Resolved, Source};
use crate::secret::Redactor;
use crate::service;
use crate::store::{StagedEdit, State};
use crate::value::Value;

/// The most notes that one command adds about values that cannot be resolved.
const MAX_ERROR_NOTES: usize = 24;

#[derive(Debug, Serialize, JsonSchema)]
pub struct Explanation {
    #[serde(flatten)]
    pub variable: Variable,
    pub environment: String,
    /// The loader whose rules were followed.
    pub loader: Option<Loader>,
    /// Whether the loader arrives at this value by itself.
    #[serde(skip)]
    pub is_read_by_loader: bool,
    /// The variables that its value is built from.
    pub references: Vec<String>,
    /// The definitions that this value overrides, highest first.
    #[serde(rename = "hides")]
    pub overridden: Vec<Variable>,
}

/// The resolved variables of the selected layers, or of one file as if it were the only layer.
pub(super) struct Lookup<'a> {
    project: &'a Project,
    selection: Selection,
    pub environment: String,
    loader: Option<Loader>,
    pub state: State,
    pub resolved: Resolved,
    redactor: Redactor,
    is_single_file: bool,
}

impl<'a> Lookup<'a> {
    /// Resolves `key` for `command`: in `file`, or in the selected layers, or else in the package
    /// that has the key.
    fn for_key(
        project: &'a Project,
        selection: &Selection,
        file: Option<&TreePath>,
        (command, key): (&'static str, &str),
        chooser: &mut dyn PackageChooser,
    ) -> Result<Self> {
        if let Some(path) = file {
            let state = load_layers_and_file(project, selection, path)?;
            return Self::new(project, selection, state, file, Some(key), &|name| name == key);
        }
        let mut state = project.load_layers(selection, &[])?;
        let package = package_to_read(project, selection, &state, (command, key), chooser)?;
        if let Some(package) = &package {
            state = project.load_layers(package, &[])?;
        }
        let selection = package.as_ref().unwrap_or(selection);
        project.check_selected_files(selection, &state)?;
        Self::new(project, selection, state, None, Some(key), &|name| name == key)
    }

    /// Resolves the layers, or only `file`. With a `key`, adds only the notes about that key.
    /// With `--reveal`, fetches the values of the variables that will be shown.
    pub fn new(
        project: &'a Project,
        selection: &Selection,
        state: State,
        file: Option<&TreePath>,
        key: Option<&str>,
        is_shown: &dyn Fn(&str) -> bool,
    ) -> Result<Self> {
        let resolve = |stack: LayerStack| {
            if project.caller.reveal {
                project.resolve_and_fetch(stack, &|definition| is_shown(&definition.name))
            } else {
                project.resolve_key(key, stack)
            }
        };
        let scope = project.scope(selection, &state);
        let resolved = match file {
            None => {
                project.note_unread_files(&scope, &state, key);
                let layers = scope.layers(&project.config, &state);
                resolve(project.layer_stack(&layers, scope.loader(), &state))?
            }
            Some(file) => {
                let without_overrides = State { overrides: Default::default(), ..state.clone() };
                let loader = project.loaders_of(selection, file, &state).first().copied();
                let stack =
                    project.layer_stack(std::slice::from_ref(file), loader, &without_overrides);
                resolve(LayerStack { inherited_wins: false, ..stack })?
            }
        };
        project.note_parse_warnings(&resolved, key);
        let redactor = project.redactor_for_state(selection, &state)?;
        Ok(Self {
            project,
            selection: selection.clone(),
            loader: scope.loader(),
            environment: scope.environment,
            state,
            resolved,
            redactor,
            is_single_file: file.is_some(),
        })
    }

    /// All definitions of `key`, highest first. This includes the value inherited from the shell,
    /// unless only one file is read.
    fn definitions(&self, key: &str) -> Vec<Definition> {
        let mut definitions = self.resolved.by_name.get(key).cloned().unwrap_or_default();
        definitions.reverse();
        let has_inherited =
            definitions.iter().any(|definition| definition.source == Source::Inherited);
        if !self.is_single_file
            && !has_inherited
            && let Some(value) = self.project.inherited.get(key)
        {
            definitions.push(self.resolved.shell_definition(key, value, &self.project.classifier));
        }
        definitions
    }

    /// Fails if the value of `key` may come from a layer that was not read. The shell's value is no
    /// answer then, and may be a copy of that layer's secret.
    fn check_known(&self, key: &str) -> Result<()> {
        let resolved = &self.resolved;
        let is_known = resolved.get(key).is_some_and(|it| {
            it.source != Source::Inherited
                && !resolved.built_from_unread_layers().contains(&it.name)
        });
        if is_known || resolved.unread_layers.is_empty() {
            return Ok(());
        }
        let (key, files) =
            (self.redactor.name(&Value::new(key)), comma_list(&resolved.unread_layers));
        let message = format!("the value of {key} is not known without reading {files}");
        Err(Error::new(Kind::Withheld, message).hint(QueryHint::RepeatWithReveal))
    }

    /// The error for a `key` that is not set. Its hint names the layers in subdirectories that set
    /// the key, or else a similar key.
    fn unknown_key_error(&self, key: &str) -> Error {
        let (project, selection) = (self.project, &self.selection);
        let message = format!("{} is not set", self.redactor.name(&Value::new(key)));
        let error = Error::new(Kind::UnknownKey, message);
        let all_files = if self.is_single_file {
            State::default()
        } else {
            project.note_encrypted_file_that_is_no_layer(selection, &self.state);
            project.notes.muted(|| project.load_all_files(selection, &[])).unwrap_or_default()
        };
        let files = project.layers_below(selection, &all_files, Some(key));
        let Some(directory) = files.first().map(TreePath::parent) else {
            let files = selection.files_outside_layers(&all_files, Some(key));
            if !files.is_empty() {
                let message = format!("{} in environment {}", error.message, self.environment);
                return Error::new(error.kind, message).hint(EditHint::KeyIsInOtherFiles { files });
            }
            return error.suggest(key, self.resolved.by_name.keys().map(String::as_str));
        };
        let service = project.config.services.values().find(|service| service.dir == directory);
        error.hint(QueryHint::KeyInSubdirectory {
            files: files.iter().map(TreePath::to_string).collect(),
            directory: directory.relative_to(&project.repo().current_directory).to_string(),
            service: service.map(|service| service.name.clone()),
        })
    }

    /// Prepares `definitions` for output, and adds a note for each value that cannot be resolved.
    /// With `--reveal`, fails if a value cannot be decrypted or fetched.
    pub fn into_variables(self, definitions: &[Definition]) -> Result<Vec<Variable>> {
        if self.project.caller.reveal {
            // A key in conflict is marked as such, and must not hide the other keys.
            AccessErrors::check(definitions.iter().filter(|it| !it.is_in_conflict()))?;
        }
        let errors = definitions.iter().filter_map(|definition| definition.error(&self.redactor));
        for error in errors.take(MAX_ERROR_NOTES) {
            self.project.notes.note(error);
        }
        Variable::from_definitions(self.project, self.redactor, definitions)
    }
}

/// The keys that have a staged change, in a form that is safe to print.
pub fn staged_keys(project: &Project) -> Result<Vec<String>> {
    Ok(project.store.staged_edits()?.iter().map(StagedEdit::display_key).collect())
}

/// Returns one variable. Without `--reveal`, a secret is an error instead of a redacted value,
/// because a script must never use the redacted text as if it were the value. The same holds
/// for a reference that has not been fetched.
pub fn get(
    project: &Project,
    selection: &Selection,
    key: &str,
    file: Option<&TreePath>,
    chooser: &mut dyn PackageChooser,
) -> Result<Variable> {
    let variable = find_variable(project, selection, key, file, chooser)?;
    if !(variable.is_secret || variable.needs_fetching) || project.caller.reveal {
        return Ok(variable);
    }
    let verb = if variable.kind == Some(Type::Json) { "contains" } else { "is" };
    let message = if variable.is_reference && variable.needs_fetching {
        format!("{} comes from a secret manager, and is fetched only with --reveal", variable.name)
    } else {
        format!("{} {verb} a secret, and is not shown", variable.name)
    };
    let hint = match file {
        Some(_) => QueryHint::RepeatWithReveal,
        None => QueryHint::RevealVariable { key: variable.name },
    };
    Err(Error::new(Kind::Withheld, message).hint(hint))
}

/// Looks up `key` in `file`, or else in the selected layers. Fails if it has no valid value.
fn find_variable(
    project: &Project,
    selection: &Selection,
    key: &str,
    file: Option<&TreePath>,
    chooser: &mut dyn PackageChooser,
) -> Result<Variable> {
    if let Some(file) = file
        && FileFormat::of(file).is_standalone_config()
    {
        let structured = StructuredFile::load(project, selection, file)?;
        let key = structured.document.normalize_key(key)?;
        project.note_staged_changes(|staged| is_within(staged, &key) || staged == file.as_str())?;
        return structured.get(&key);
    }
    let lookup = Lookup::for_key(project, selection, file, ("get", key), chooser)?;
    project.note_staged_changes(|staged| staged == key)?;
    lookup.check_known(key)?;
    let definition = match lookup.definitions(key).into_iter().next() {
        Some(definition) if definition.value.is_some() => definition,
        _ => return Err(lookup.unknown_key_error(key)),
    };
    AccessErrors::check([&definition])?;
    if let Some(error) = definition.error(&lookup.redactor) {
        return Err(error);
    }
    Ok(lookup.into_variables(&[definition])?.remove(0))
}

/// Explains where the value of `key` comes from, and which values it overrides. With `file`, the
/// explanation has only the value, because no other layer is involved.
pub fn explain(
    project: &Project,
    selection: &Selection,
    key: &str,
    file: Option<&TreePath>,
    chooser: &mut dyn PackageChooser,
) -> Result<Explanation> {
    if file.is_some() {
        let state = project.load_layers(selection, &[])?;
        let environment = project.scope(selection, &state).environment;
        return Ok(Explanation {
            variable: find_variable(project, selection, key, file, chooser)?,
            environment,
            loader: None,
            is_read_by_loader: false,
            references: Vec::new(),
            overridden: Vec::new(),
        });
    }
    let lookup = Lookup::for_key(project, selection, None, ("explain", key), chooser)?;
    project.note_staged_changes(|staged| staged == key)?;
    lookup.check_known(key)?;
    let definitions = lookup.definitions(key);
    let Some(effective) = definitions.first() else { return Err(lookup.unknown_key_error(key)) };
    let mut references = effective.references.clone();
    references.dedup();

    let loader = lookup.loader;
    let shell_has_other_value = definitions
        .iter()
        .any(|other| other.source == Source::Inherited && other.value != effective.value);
    if let Some(loader) = loader
        && effective.source.file().is_some()
        && shell_has_other_value
    {
        let key = key.to_owned();
        project.notes.note(QueryNote::LoaderPrefersShellValue { key, loader: loader.title() });
    }
    let has_unread_layer =
        service::note_unread_layers(project, &lookup.selection, &lookup.state, Some(key));
    let is_read_by_loader = effective.source.file().is_some() && !has_unread_layer;
    let environment = lookup.environment.clone();
    let mut variables = lookup.into_variables(&definitions)?;
    let variable = variables.remove(0);
    Ok(Explanation {
        variable,
        environment,
        loader,
        is_read_by_loader,
        references,
        overridden: variables,
    })
}
