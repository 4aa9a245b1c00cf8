//! New edits join the stage, or are applied at once.

use std::collections::BTreeSet;

use super::execute::execute;
use super::plan::{Observer, Options, Outcome, Plan};
use super::stage::{check_clashes, staged_state, without_removed_items};
use super::{Comparison, agent, effect, guard, redactor_for};
use crate::error::Result;
use crate::format::is_nested;
use crate::notes::listed;
use crate::service;
use crate::store::{Edit, Operation, State, Status};
use crate::workspace::Workspace;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Timing {
    #[default]
    Stage,
    Apply,
    /// Apply, and take along what was staged before.
    ApplyAll,
}

pub struct Proposal {
    pub operation: Operation,
    /// The files as they are.
    pub before: State,
    /// What was staged, less the `replaced` edits that the new ones stand in for.
    pub staged: Vec<Edit>,
    pub replaced: usize,
    pub edits: Vec<Edit>,
    pub timing: Timing,
}

/// The caller holds the lock.
pub fn propose(
    workspace: &Workspace,
    proposal: Proposal,
    options: &Options,
    observer: &mut dyn Observer,
) -> Result<Outcome> {
    workspace
        .caller
        .is_agent()
        .then(|| agent::check_stage(workspace, &proposal.staged))
        .transpose()?;
    if proposal.timing == Timing::Stage {
        return stage(workspace, proposal, options, observer);
    }
    let Proposal { operation, before, mut staged, replaced, mut edits, timing } = proposal;
    let stage_changes = replaced > 0 || timing == Timing::ApplyAll && !staged.is_empty();
    if timing == Timing::ApplyAll {
        check_clashes(&before, &staged)?;
        edits.splice(0..0, std::mem::take(&mut staged));
    }
    let after = staged_state(workspace, &before, &edits)?;
    effect::explain(workspace, &before, &after, &edits)?;
    if !staged.is_empty() {
        let keys = listed(staged.iter().map(Edit::name));
        workspace.notes.note(format!("still staged, and not applied: {keys}"));
    }
    let plan =
        Plan { stage: stage_changes.then_some(staged), ..Plan::new(operation, before, after) };
    execute(workspace, &plan, options, observer)
}

fn stage(
    workspace: &Workspace,
    Proposal { operation, before: ref files, mut staged, edits, .. }: Proposal,
    options: &Options,
    observer: &mut dyn Observer,
) -> Result<Outcome> {
    // The keys of a dotenv file stand alone. Any other edit may build on an earlier one.
    let edited_files: BTreeSet<_> = edits.iter().map(|new| &new.file).collect();
    let is_beneath =
        |old: &&Edit| (old.is_whole() || is_nested(&old.file)) && edited_files.contains(&old.file);
    let beneath: Vec<_> = staged.iter().filter(is_beneath).cloned().collect();
    let before = staged_state(workspace, files, &beneath)?;
    let after = staged_state(workspace, files, &[&beneath[..], &edits].concat())?;
    effect::explain(workspace, &before, &after, &edits)?;
    let plan = Plan::new(operation, before, after);

    let redactor = redactor_for(workspace, &plan.before, &plan.after)?;
    guard::check(workspace, &plan, options, &redactor)?;
    if let Some(why) = guard::invalidity(workspace, &plan, options)? {
        workspace.notes.note(format!("as it stands, `git env apply` will refuse this: {why}"));
    }
    let Comparison { mut changes, diff } = Comparison::new(&plan.before, &plan.after, &redactor);
    let affected = service::affected(workspace, &plan.before, &plan.after, false)?;
    for change in &mut changes {
        change.restart_required = affected.iter().any(|service| service.feels(&change.touched));
    }
    let numbered = staged_state(workspace, files, &without_removed_items(&beneath))?;
    let changes_something = |edit: &Edit| match edit.is_whole() {
        true => plan.before.content(&edit.file) != plan.after.content(&edit.file),
        false => numbered
            .document(&edit.file)
            .is_ok_and(|document| !document.holds(&edit.key, &edit.setting)),
    };
    staged.extend(edits.into_iter().filter(changes_something));
    if !options.dry_run {
        workspace.store.write_stage(&staged)?;
    }
    observer.planned(&diff);
    let status = match (changes.is_empty(), options.dry_run) {
        (true, _) => Status::Unchanged,
        (false, true) => Status::Planned,
        (false, false) => Status::Staged,
    };
    Ok(Outcome::new(status, options, changes, diff))
}
