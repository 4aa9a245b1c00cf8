//! Adds new edits to the stage, or applies them at once. Every kind of edit ends up here.

use std::collections::BTreeSet;

use super::conflicts::check_conflicts;
use super::followers::{Follow, NO_FOLLOWERS, PlannedEdits};
use super::other_trees::note_replaced_secrets;
use super::rename::check_renames_current;
use super::stage::{staged_state, without_list_item_removals};
use super::warnings::warn_about_effects;
use crate::diagnostic::EditNote;
use crate::error::Result;
use crate::format::FileFormat;
use crate::project::{Selection, WriteSession};
use crate::service;
use crate::store::{Operation, ReferenceId, StagedEdit, State, Status, renames_in};
use crate::transaction::{
    Comparison, Observer, Options, Outcome, Plan, admit_references, check_other_authors_edits_kept,
    check_plan, comparison_redactor, validation_errors,
};

/// When new edits are written to the files.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Timing {
    /// Add the new edits to the stage, for a later `apply`.
    #[default]
    Stage,
    /// Apply only the new edits. Edits that were staged earlier stay staged.
    Apply,
    /// Apply the new edits together with the edits that were staged earlier.
    ApplyAll,
}

/// New edits, with the files and the stage that they are based on.
pub struct Proposal {
    /// The name of the change in the audit log.
    pub operation: Operation,
    /// The files as they are on disk.
    pub before: State,
    /// The edits that were staged earlier, without those that the new edits replace.
    pub staged: Vec<StagedEdit>,
    /// The number of staged edits that the new edits replace.
    pub replaced_count: usize,
    /// The new edits.
    pub edits: Vec<StagedEdit>,
    pub timing: Timing,
    /// The references to secret managers that the user typed for the new edits.
    pub typed_references: Vec<ReferenceId>,
}

/// Stages or applies the new edits of `proposal`, depending on its timing.
pub fn propose(
    session: &WriteSession,
    selection: &Selection,
    proposal: Proposal,
    options: &Options,
    observer: &mut dyn Observer,
) -> Result<Outcome> {
    propose_with_followers(session, selection, proposal, NO_FOLLOWERS, options, observer)
}

/// Like `propose`. The values that `follow` adds are written with the edits, but are never staged.
pub fn propose_with_followers(
    session: &WriteSession,
    selection: &Selection,
    proposal: Proposal,
    follow: Follow,
    options: &Options,
    observer: &mut dyn Observer,
) -> Result<Outcome> {
    if session.project.caller.is_agent() {
        check_other_authors_edits_kept(session.project, &proposal.staged)?;
    }
    match proposal.timing {
        Timing::Stage => add_to_stage(session, selection, proposal, follow, options, observer),
        Timing::Apply | Timing::ApplyAll => {
            apply_now(session, selection, proposal, follow, options, observer)
        }
    }
}

/// Writes the new edits to the files. With `Timing::ApplyAll`, the staged edits are written too.
fn apply_now(
    session: &WriteSession,
    selection: &Selection,
    proposal: Proposal,
    follow: Follow,
    options: &Options,
    observer: &mut dyn Observer,
) -> Result<Outcome> {
    let project = session.project;
    let mut rewrites_stage = proposal.replaced_count > 0;
    let Proposal { operation, mut before, mut staged, mut edits, timing, typed_references, .. } =
        proposal;
    if timing == Timing::ApplyAll {
        check_conflicts(&before, &staged)?;
        check_renames_current(project, selection, &before, &staged)?;
        rewrites_stage |= !staged.is_empty();
        edits.splice(0..0, std::mem::take(&mut staged));
    }
    let is_preview = options.dry_run;
    let change = PlannedEdits { project, selection, edits: &edits, remaining: &staged, is_preview };
    let (after, remaining) = change.result(follow, &mut before)?;
    rewrites_stage |= remaining != staged;
    warn_about_effects(project, selection, &before, &after, &edits)?;
    if !staged.is_empty() {
        project.notes.note(EditNote::StillStaged {
            keys: staged.iter().map(StagedEdit::display_key).collect(),
        });
    }
    let mut plan = Plan {
        renames: renames_in(&edits),
        typed_references,
        ..Plan::new(operation, before, after)
    };
    if rewrites_stage {
        plan.stage = Some(remaining);
    }
    let outcome = session.execute(selection, &plan, options, observer)?;
    note_replaced_secrets(project, &plan, outcome.status);
    Ok(outcome)
}

/// Checks the new edits and stores them in the stage. No config file changes.
fn add_to_stage(
    session: &WriteSession,
    selection: &Selection,
    proposal: Proposal,
    follow: Follow,
    options: &Options,
    observer: &mut dyn Observer,
) -> Result<Outcome> {
    let project = session.project;
    let Proposal { operation, before: mut on_disk, mut staged, edits, typed_references, .. } =
        proposal;
    let prerequisites = prerequisites_of(&edits, &staged);
    let all = &[&prerequisites[..], &edits].concat();
    let change =
        PlannedEdits { project, selection, edits: all, remaining: &staged, is_preview: true };
    let (after, _) = change.result(follow, &mut on_disk)?;
    let before = staged_state(project, &on_disk, &prerequisites)?;
    warn_about_effects(project, selection, &before, &after, &edits)?;
    let plan = Plan {
        renames: renames_in(&edits),
        typed_references,
        ..Plan::new(operation, before, after)
    };

    let redactor = comparison_redactor(project, selection, &plan.before, &plan.after)?;
    check_plan(project, &plan, options, &redactor)?;
    admit_references(project, selection, &plan, options)?;
    if let Some(problems) = validation_errors(project, selection, &plan, options)? {
        project.notes.note(EditNote::ApplyWillRefuse { problems });
    }
    let Comparison { mut changes, diff } = Comparison::new(&plan.before, &plan.after, &redactor);
    let with_new_settings = project.with_changed_settings(&plan.before, &plan.after);
    let changed_project = with_new_settings.as_ref().unwrap_or(project);
    let affected =
        service::affected_services(changed_project, selection, &plan.before, &plan.after, false)?;
    for change in &mut changes {
        change.restart_required =
            affected.iter().any(|service| service.is_affected_by(&change.item));
    }

    // An edit that changes nothing is not staged. The indexes in its key refer to the lists as they
    // are before any staged removal of an item.
    let with_original_indexes =
        staged_state(project, &on_disk, &without_list_item_removals(&prerequisites))?;
    let changes_something = |edit: &StagedEdit| {
        if edit.is_whole_file() {
            return plan.before.content(&edit.file) != plan.after.content(&edit.file);
        }
        let document = with_original_indexes.document(&edit.file);
        document.is_ok_and(|document| !document.already_satisfies(&edit.key, &edit.op))
    };
    staged.extend(edits.into_iter().filter(changes_something));
    if !options.dry_run {
        project.store.remember_pending_secrets()?;
        project.store.remember_secret_names(plan.renamed_secrets(changed_project))?;
        session.store()?.write_stage(&staged)?;
    }
    observer.planned(&diff);
    let status = if changes.is_empty() {
        Status::Unchanged
    } else if options.dry_run {
        Status::Planned
    } else {
        Status::Staged
    };
    note_replaced_secrets(project, &plan, status);
    Ok(Outcome::new(status, options, changes, diff))
}

/// The staged edits that `new_edits` may depend on. The variables of a dotenv file are independent
/// of each other. Any other edit may depend on an earlier edit of the same file.
fn prerequisites_of(new_edits: &[StagedEdit], staged: &[StagedEdit]) -> Vec<StagedEdit> {
    let edited_files: BTreeSet<_> = new_edits.iter().map(|edit| &edit.file).collect();
    let is_prerequisite = |edit: &&StagedEdit| {
        (edit.is_whole_file() || FileFormat::of(&edit.file).is_standalone_config())
            && edited_files.contains(&edit.file)
    };
    staged.iter().filter(is_prerequisite).cloned().collect()
}
