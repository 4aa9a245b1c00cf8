//! `decrypt`: copies or moves values from an encrypted layer to a plain layer in its directory.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::move_request::{
    ChangedVariables, MoveRequest, SourceKind, SourceVariable, sibling_with_suffix,
    variables_changed_by_move,
};
use crate::diagnostic::{TeamHint, TeamNote};
use crate::display::comma_list;
use crate::edit::{EditBuilder, copy_value, submit};
use crate::error::{Error, Kind, Result};
use crate::format::{EditOp, Entry, FileFormat};
use crate::fs::TreePath;
use crate::project::{Project, Selection};
use crate::store::{Operation, StagedEdit, State};
use crate::transaction::{Observer, Options, Outcome, reason_to_redirect_secret};

/// Stages or applies plain copies of the requested variables, or by default, of all variables of
/// one file. With `remove`, they are also removed from the encrypted file, for the whole team.
pub fn decrypt(
    project: &Project,
    selection: &Selection,
    request: &MoveRequest,
    remove: bool,
    options: &Options,
    observer: &mut dyn Observer,
) -> Result<Outcome> {
    let operation_and_timing = (Operation::Decrypt, request.timing);
    let plan = |on_disk: &State, pending: &State| {
        plan_edits(&EditBuilder { project, selection, on_disk, pending }, request, remove, options)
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

fn plan_edits(
    builder: &EditBuilder,
    request: &MoveRequest,
    remove: bool,
    options: &Options,
) -> Result<Vec<StagedEdit>> {
    let EditBuilder { project, selection, pending, .. } = *builder;
    let sources = request.source_files(project, selection, pending, SourceKind::Encrypted)?;
    let mut variables = if request.keys.is_empty() {
        let source = &sources[0];
        let variable_of =
            |entry: &Entry| SourceVariable { source: Rc::clone(source), key: entry.key.clone() };
        source.entries.iter().map(variable_of).collect()
    } else {
        request.find_named_variables(project, selection, pending, &sources)?
    };
    // A new variable is inserted above the variables that refer to it, so values with references
    // go first.
    variables.sort_by_cached_key(|SourceVariable { source, key }| {
        source.get(key).is_some_and(|entry| entry.template.is_constant())
    });

    let mut edits = Vec::new();
    let mut target_by_source = BTreeMap::new();
    for SourceVariable { source, key } in variables {
        if !target_by_source.contains_key(&source.path) {
            let target = choose_plain_file(project, pending, request, &source.path, options)?;
            target_by_source.insert(source.path.clone(), target);
        }
        let op = copy_value(project, selection, pending, &source, &key)?;
        edits.push(builder.build(&target_by_source[&source.path], &key, &op)?);
        if remove {
            edits.push(builder.build(&source.path, &key, &EditOp::Unset)?);
        }
    }

    if let Some(ChangedVariables { environment, keys }) =
        variables_changed_by_move(project, selection, pending, &edits)?.pop()
    {
        let message = format!(
            "decrypting would change the value of {} in the environment `{environment}`; nothing \
             was decrypted",
            comma_list(keys)
        );
        return Err(Error::new(Kind::Refused, message).hint(TeamHint::DecryptOtherKeys));
    }
    if !remove && !edits.is_empty() {
        project.notes.note(TeamNote::CopyIsNotUpdated);
    }
    Ok(edits)
}

/// The file for the decrypted values: the plain file that the user named, or else a plain file with
/// the base name of `encrypted`. A file that git could commit requires `allow_tracked`.
fn choose_plain_file(
    project: &Project,
    state: &State,
    request: &MoveRequest,
    encrypted: &TreePath,
    options: &Options,
) -> Result<TreePath> {
    let candidates = match &request.file {
        Some(file) if !FileFormat::of(file).has_envelope() => vec![file.clone()],
        _ => vec![sibling_with_suffix(encrypted, ""), sibling_with_suffix(encrypted, ".local")],
    };
    for file in &candidates {
        if reason_to_redirect_secret(project, state, file)?.is_none() {
            return Ok(file.clone());
        }
    }
    if options.allow_tracked {
        return Ok(candidates[0].clone());
    }
    let message = format!("git could commit {}; nothing was decrypted", comma_list(&candidates));
    Err(Error::new(Kind::Refused, message)
        .hint(TeamHint::IgnoreFileOrAllowTracked { file: candidates[0].to_string() }))
}
