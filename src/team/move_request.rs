//! The common part of `encrypt` and `decrypt`, which move values between a plain layer and the
//! encrypted layer in the same directory: select the values, and check the effect of the move.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::rc::Rc;

use super::encrypted_files::hint_for_named_file;
use crate::diagnostic::TeamHint;
use crate::display::comma_list;
use crate::edit::{Timing, staged_state};
use crate::error::{Error, Kind, Result};
use crate::format::{Document, FileFormat};
use crate::fs::TreePath;
use crate::project::{Project, Selection, environment_of};
use crate::resolve::is_layer_name;
use crate::store::{StagedEdit, State};
use crate::value::Value;

/// The arguments of `encrypt` or `decrypt`.
pub struct MoveRequest {
    /// The names of the variables to move. If this is empty, `encrypt` takes every secret, and
    /// `decrypt` takes every value.
    pub keys: Vec<String>,
    /// Either the plain file or the encrypted file. The other file's name follows from it.
    pub file: Option<TreePath>,
    pub timing: Timing,
}

/// The kind of file that values are taken from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum SourceKind {
    Plain,
    Encrypted,
}

/// A variable to move, and the file to take it from.
pub(super) struct SourceVariable {
    pub source: Rc<Document>,
    pub key: String,
}

/// The name of `file` without `.encrypted` and `.local`, such as `.env.staging`.
fn base_name(file: &TreePath) -> &str {
    file.file_name().trim_end_matches(".encrypted").trim_end_matches(".local")
}

/// The file in the same directory as `file` that has the same base name and this `suffix`.
pub(super) fn sibling_with_suffix(file: &TreePath, suffix: &str) -> TreePath {
    file.parent().join(format!("{}{suffix}", base_name(file))).unwrap_or_default()
}

/// Only a file that is named like a layer has an encrypted file beside it.
pub(super) fn check_can_be_encrypted(file: &TreePath) -> Result<()> {
    if is_layer_name(file) {
        return Ok(());
    }
    let message = format!("{file} is not a dotenv layer with a name such as .env or .env.NAME");
    Err(Error::new(Kind::Usage, message).hint(TeamHint::OnlyLayersCanBeEncrypted))
}

impl MoveRequest {
    /// The files to take values from, the most likely first. The result is never empty.
    pub(super) fn source_files(
        &self,
        project: &Project,
        selection: &Selection,
        state: &State,
        kind: SourceKind,
    ) -> Result<Vec<Rc<Document>>> {
        let wants_encrypted = kind == SourceKind::Encrypted;
        let has_right_kind =
            |file: &TreePath| FileFormat::of(file).has_envelope() == wants_encrypted;
        let scope = project.scope(selection, state);
        self.file.iter().try_for_each(check_can_be_encrypted)?;
        let mut files = match &self.file {
            Some(file) if has_right_kind(file) => vec![file.clone()],
            Some(file) => {
                vec![sibling_with_suffix(file, if wants_encrypted { ".encrypted" } else { "" })]
            }
            None if selection.is_environment_named => scope.environment_files(&project.config),
            None => scope.layers(&project.config, state),
        };
        files.retain(|file| has_right_kind(file) && state.content(file).is_some());
        files.reverse();
        if self.keys.is_empty() {
            // Prefer the nearest directory. Among plain files, prefer `.env` to the files that are
            // for one environment or one machine.
            files.sort_by_key(|file| {
                let is_for_one_environment = !wants_encrypted && base_name(file) != ".env";
                (
                    Reverse(file.parent()),
                    is_for_one_environment,
                    file.file_name().ends_with(".local"),
                )
            });
        }
        if files.is_empty() {
            project.note_layers_below(selection, state);
            let adjective = if wants_encrypted { "encrypted" } else { "unencrypted" };
            let message = format!("there is no {adjective} file to take values from");
            let target = self.file.as_ref().map(|file| sibling_with_suffix(file, ".encrypted"));
            let hint = hint_for_named_file(project, selection, target.as_ref());
            let hint = hint.unwrap_or(TeamHint::NameFileOrEnvironment);
            return Err(Error::new(Kind::Refused, message).hint(hint));
        }
        files.iter().map(|file| state.readable_document(file)).collect()
    }

    /// Finds each variable that the user named in the first of `sources` that has it.
    pub(super) fn find_named_variables(
        &self,
        project: &Project,
        selection: &Selection,
        state: &State,
        sources: &[Rc<Document>],
    ) -> Result<Vec<SourceVariable>> {
        let mut found = Vec::new();
        for key in BTreeSet::from_iter(&self.keys) {
            let Some(source) = sources.iter().find(|source| source.get(key).is_some()) else {
                let redacted = project.redactor_for_state(selection, state)?.name(&Value::new(key));
                let files = comma_list(sources.iter().map(|source| &source.path));
                let entries = sources.iter().flat_map(|source| &source.entries);
                return Err(Error::new(
                    Kind::UnknownKey,
                    format!("{redacted} is not set in {files}"),
                )
                .suggest(key, entries.map(|entry| entry.key.as_str())));
            };
            found.push(SourceVariable { source: Rc::clone(source), key: key.clone() });
        }
        Ok(found)
    }
}

/// The variables of one environment whose final value a move would change.
pub(super) struct ChangedVariables {
    pub environment: String,
    pub keys: Vec<String>,
}

/// Finds the variables whose final value `edits` would change, in every environment. A move should
/// change none, but the value can land above or below another layer that sets the same variable.
pub(super) fn variables_changed_by_move(
    project: &Project,
    selection: &Selection,
    before: &State,
    edits: &[StagedEdit],
) -> Result<Vec<ChangedVariables>> {
    let after = staged_state(project, before, edits)?;
    let directory = edits.first().map(|edit| edit.file.parent()).unwrap_or_default();
    let mut environments: BTreeSet<_> = after
        .files
        .keys()
        .filter_map(|file| environment_of(file.file_name()).map(String::from))
        .collect();
    environments.insert(project.scope(selection, before).environment);

    let mut changed = Vec::new();
    for environment in environments {
        let resolve = |state| {
            project.resolve(
                &project.scope_in_environment(&directory, None, Some(&environment), state),
                state,
            )
        };
        let Ok(old) = resolve(before) else { continue };
        let Ok(new) = resolve(&after) else { continue };
        let new_values = new.values();
        let keys: Vec<_> = old
            .effective_definitions()
            .filter(|definition| new_values.get(&definition.name) != Some(&definition.value))
            .map(|definition| definition.name.clone())
            .collect();
        if !keys.is_empty() {
            changed.push(ChangedVariables { environment, keys });
        }
    }
    Ok(changed)
}
