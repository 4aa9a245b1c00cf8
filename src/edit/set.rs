//! `set` and `unset`: checks a request, has its edits planned, and stages or applies them.

use std::collections::BTreeMap;

use super::followers::{Follow, NO_FOLLOWERS};
use super::propose::propose_with_followers;
use super::set_planner::SetPlanner;
use super::set_request::SetRequest;
use super::submit::prepare;
use crate::check::note_new_near_references;
use crate::diagnostic::{EditHint, ProviderHint, ReferenceHint};
use crate::error::{Error, Kind, Result};
use crate::format::{EditOp, FileFormat, is_pasted_token};
use crate::project::{Project, Selection};
use crate::secret::Redactor;
use crate::store::{Operation, ReferenceId, StagedEdit, State};
use crate::transaction::{Observer, Options, Outcome};
use crate::value::Value;

/// Checks that each key is a valid variable name, and that its value can be stored.
pub fn check_assignments(assignments: &[(String, EditOp)]) -> Result<()> {
    for (index, (key, op)) in assignments.iter().enumerate() {
        // The user may have pasted a secret in place of the name, so the error does not print it.
        let is_token = matches!(op, EditOp::Literal(rest) if is_pasted_token(key, rest.expose()));
        if is_token || Redactor::by_shape().name(&Value::new(key)).as_str() != key {
            let message =
                format!("argument {} does not start with the name of a variable", index + 1);
            return Err(Error::new(Kind::Usage, message).hint(EditHint::VariableNameSyntax));
        }
        op.check(key)?;
    }
    Ok(())
}

/// Sets or removes the keys of `request`.
pub fn set(
    project: &Project,
    selection: &Selection,
    request: &SetRequest,
    options: &Options,
    observer: &mut dyn Observer,
) -> Result<Outcome> {
    set_with_followers(project, selection, request, options, observer, |_, _| Ok(()), NO_FOLLOWERS)
}

/// Like `set`, with the values that `follow` adds. `redirect` receives the files on disk, and may
/// move the edits of the request to other files.
pub fn set_with_followers(
    project: &Project,
    selection: &Selection,
    request: &SetRequest,
    options: &Options,
    observer: &mut dyn Observer,
    redirect: impl FnOnce(&State, &mut [StagedEdit]) -> Result<()>,
    follow: Follow,
) -> Result<Outcome> {
    // The keys of a standalone file are not variable names. `SetPlanner::key_path` checks them.
    let mut has_near_reference = false;
    if !request.file.as_ref().is_some_and(|file| FileFormat::of(file).is_standalone_config()) {
        check_assignments(&request.assignments)?;
        let assignments = request.assignments.iter();
        let values = assignments.filter_map(|(key, op)| Some((key.as_str(), op.text()?.expose())));
        has_near_reference = note_new_near_references(project, values);
    }
    let only_unsets = request.assignments.iter().all(|(_, op)| *op == EditOp::Unset);
    let default_operation = if only_unsets { Operation::Unset } else { Operation::Set };
    let operation_and_timing = (request.operation.unwrap_or(default_operation), request.timing);
    let plan_edits = |on_disk: &State, pending: &State| {
        let mut edits =
            SetPlanner::new(project, selection, request, options, on_disk, pending)?.plan()?;
        redirect(on_disk, &mut edits)?;
        Ok(edits)
    };
    let session = project.begin_write_or_dry_run(options.dry_run, observer)?;
    let files = request.file.as_slice();
    let mut proposal = prepare(project, selection, operation_and_timing, files, plan_edits)?;
    if request.operation.is_none() {
        proposal.typed_references = typed_references(&request.assignments, &proposal.edits);
    }
    propose_with_followers(&session, selection, proposal, follow, options, observer).map_err(
        |error| {
            // With `--allow plain`, the misspelled reference would be stored as the value.
            if has_near_reference && error.hint == Some(ReferenceHint::AllowPlainValue.into()) {
                return error.hint(ProviderHint::CorrectReference);
            }
            error
        },
    )
}

/// The references in `assignments`, for each file to which `edits` write them.
fn typed_references(assignments: &[(String, EditOp)], edits: &[StagedEdit]) -> Vec<ReferenceId> {
    let typed: BTreeMap<_, _> = assignments.iter().map(|(key, op)| (key, op)).collect();
    let references = edits.iter().filter_map(|edit| {
        Some(ReferenceId::all_in(&edit.key, typed.get(&edit.key)?.text()?, &edit.file.parent()))
    });
    references.flatten().collect()
}
