//! `encrypt`: moves values from a plain layer to the encrypted layer in the same directory.

use std::rc::Rc;

use super::move_request::{
    ChangedVariables, MoveRequest, SourceKind, SourceVariable, check_can_be_encrypted,
    sibling_with_suffix, variables_changed_by_move,
};
use crate::diagnostic::{TeamHint, TeamNote};
use crate::edit::{EditBuilder, copy_value, submit};
use crate::error::{Error, Kind, Result};
use crate::format::{Document, EditOp, Entry};
use crate::fs::TreePath;
use crate::git::GitExposure;
use crate::project::{Project, Selection, environment_of};
use crate::store::{Operation, StagedEdit, State};
use crate::transaction::{Observer, Options, Outcome};

/// Stages or applies the move of the requested variables, or by default, of all secrets of one
/// file.
pub fn encrypt(
    project: &Project,
    selection: &Selection,
    request: &MoveRequest,
    options: &Options,
    observer: &mut dyn Observer,
) -> Result<Outcome> {
    let operation_and_timing = (Operation::Encrypt, request.timing);
    let plan = |on_disk: &State, pending: &State| {
        plan_edits(&EditBuilder { project, selection, on_disk, pending }, request)
    };
    submit(
        project,
        selection,
        operation_and_timing,
        request.file.as_slice(),
        options,
        observer,
        plan,
    )
}

/// Returns two edits for each variable: the first sets it in the encrypted file, and the second
/// removes it from the plain file.
fn plan_edits(builder: &EditBuilder, request: &MoveRequest) -> Result<Vec<StagedEdit>> {
    let EditBuilder { project, selection, pending, .. } = *builder;
    let sources = request.source_files(project, selection, pending, SourceKind::Plain)?;
    let variables = if request.keys.is_empty() {
        find_secrets(project, selection, pending, &sources)?
    } else {
        request.find_named_variables(project, selection, pending, &sources)?
    };
    let mut edits = Vec::new();
    let mut skipped_names = Vec::new();
    for SourceVariable { source, key } in variables {
        check_can_be_encrypted(&source.path)?;
        let target = sibling_with_suffix(&source.path, ".encrypted");
        let op = copy_value(project, selection, pending, &source, &key)?;
        check_listed_in_layers(project, &target)?;
        let encrypted = pending.readable_document(&target)?;
        // The plain value may be an old copy of a shared value that a teammate has changed. It
        // replaces the shared value only if the user names the variable.
        if encrypted.get(&key).is_some() && !encrypted.already_satisfies(&key, &op) {
            if request.keys.is_empty() {
                skipped_names.push(key);
                continue;
            }
            check_is_no_placeholder(project, pending, &source, &key, &target)?;
        }
        edits.push(builder.build(&target, &key, &op)?);
        edits.push(builder.build(&source.path, &key, &EditOp::Unset)?);
    }

    if !skipped_names.is_empty() {
        project.notes.note(TeamNote::SkippedDifferingValues { keys: skipped_names });
        project.notes.hint(TeamHint::EncryptKeyByName);
    }
    for ChangedVariables { environment, keys } in
        variables_changed_by_move(project, selection, pending, &edits)?
    {
        project.notes.note(TeamNote::MoveChangesValues { environment, keys });
    }
    if let [_, first_removal, ..] = &edits[..] {
        project.notes.note(TeamNote::LoadersCannotDecrypt);
        if project.repo().exposure(&first_removal.file)? == GitExposure::Tracked {
            project
                .notes
                .note(TeamNote::ValuesInGitHistory { file: first_removal.file.to_string() });
        }
    }
    Ok(edits)
}

/// The secrets of the first of `sources` that has secrets to share. Only files in the directory of
/// the first source are considered, and variables that are declared as local are never shared.
fn find_secrets(
    project: &Project,
    selection: &Selection,
    state: &State,
    sources: &[Rc<Document>],
) -> Result<Vec<SourceVariable>> {
    let redactor = project.redactor_for_state(selection, state)?;
    let first_file = &sources[0].path;
    for source in sources.iter().filter(|source| source.path.parent() == first_file.parent()) {
        let is_shareable_secret = |entry: &&Entry| {
            redactor.masks_entry(source, entry) && !project.config.is_local(&entry.key)
        };
        let secrets: Vec<_> = source
            .by_key()
            .into_values()
            .filter(is_shareable_secret)
            .map(|entry| SourceVariable { source: Rc::clone(source), key: entry.key.clone() })
            .collect();
        if !secrets.is_empty() {
            return Ok(secrets);
        }
    }
    project.notes.note(TeamNote::NoSecretsFound { file: first_file.to_string() });
    Ok(Vec::new())
}

/// An empty or committed value is a default, which must not replace the real value in `target`.
fn check_is_no_placeholder(
    project: &Project,
    state: &State,
    source: &Document,
    key: &str,
    target: &TreePath,
) -> Result<()> {
    let is_empty =
        source.get(key).is_some_and(|entry| source.unexpanded_value(entry).expose().is_empty());
    if !is_empty && project.exposure(state, &source.path)? != GitExposure::Tracked {
        return Ok(());
    }
    let message = format!(
        "{key} is already encrypted in {target}, and {} has only a default for it; nothing was changed",
        source.path
    );
    Err(Error::new(Kind::Refused, message)
        .hint(TeamHint::SetEncryptedValue { key: key.to_owned() }))
}

/// Fails if the project has a `layers` setting that does not include `file`.
pub fn check_listed_in_layers(project: &Project, file: &TreePath) -> Result<()> {
    let Some(patterns) = &project.config.layers else { return Ok(()) };
    let name = file.file_name();
    let environment = environment_of(name).unwrap_or("");
    if patterns.iter().any(|pattern| pattern.replace("{env}", environment) == name) {
        return Ok(());
    }
    let message = format!("the `layers` setting does not list {name}, so nothing would read it");
    Err(Error::new(Kind::Refused, message).hint(TeamHint::AddToLayers { file: name.to_owned() }))
}
