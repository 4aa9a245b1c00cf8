//! The checks that a plan must pass before anything is written or staged.

use super::plan::{Options, Plan};
use super::{agent_rules, encrypted_files, leak_check, merge_conflicts, symlinks};
use crate::check::{introduced_errors, is_same_error};
use crate::diagnostic::TransactionHint;
use crate::error::{Error, Kind, Result};
use crate::format::FileFormat;
use crate::fs::{self, FileLookup, TreePath};
use crate::project::{Project, Selection, list_changes, without_values};
use crate::secret::Redactor;

/// Checks that the caller may make the change, that each file can be written, and that no secret
/// goes into a file that git could commit.
pub fn check_plan(
    project: &Project,
    plan: &Plan,
    options: &Options,
    redactor: &Redactor,
) -> Result<()> {
    symlinks::check_aliases_agree(project, plan)?;
    if project.caller.is_agent() {
        agent_rules::check(project, plan, redactor)?;
    }
    let paths = plan.before.differing_files(&plan.after);
    if !options.allow_read_only && !project.read_only_environments_of(&paths).is_empty() {
        let changes = without_values(&list_changes(&plan.before, &plan.after, redactor));
        project.check_read_only(plan.operation, changes, options.intends_to_apply())?;
    }
    for path in paths {
        check_can_write(project, plan, &path)?;
        if FileFormat::of(&path).has_envelope() {
            merge_conflicts::check_conflict_kept(plan, &path)?;
            encrypted_files::check_key_not_retired(project, plan, &path)?;
        } else if !options.allow_tracked && !plan.links.contains_key(&path) {
            leak_check::check_file(project, plan, &path, redactor)?;
        }
    }
    Ok(())
}

/// Refuses a path that is not writable, or that holds something other than a regular file.
fn check_can_write(project: &Project, plan: &Plan, path: &TreePath) -> Result<()> {
    let location = project.store.checked_real_path(path)?;
    if plan.before.content(path).is_none()
        && let FileLookup::NotRegular(file_type) = fs::read_config(&location)?
    {
        let message = format!("{path} is {file_type}, not a file; nothing was changed");
        let hint = if plan.before.pipes.contains(path) {
            TransactionHint::AddLayerAbovePipe { file: path.to_string() }
        } else {
            TransactionHint::NameAnotherFile
        };
        return Err(Error::new(Kind::Refused, message).hint(hint));
    }
    fs::check_writable(&location, path.as_str())
}

/// Describes the validation errors that `plan` introduces, or returns `None` if the plan is
/// acceptable. A plan that returns to an earlier state is always acceptable.
pub fn validation_errors(
    project: &Project,
    selection: &Selection,
    plan: &Plan,
    options: &Options,
) -> Result<Option<String>> {
    if plan.operation.restores_earlier_state() || options.allow_invalid {
        return Ok(None);
    }
    let Plan { before, after, renames, .. } = plan;
    let with_new_settings = project.with_changed_settings(before, after);
    let checked = with_new_settings.as_ref().unwrap_or(project);
    let mut problems = introduced_errors(checked, selection, before, after)?;
    if !problems.is_empty() && !renames.is_empty() {
        // An error that the key already had under its old name is not new.
        for mut earlier in introduced_errors(project, selection, after, before)? {
            for rename in renames {
                if earlier.variable.as_ref() == Some(&rename.old) {
                    earlier.variable = Some(rename.new.clone());
                }
            }
            problems.retain(|problem| !is_same_error(&earlier, problem));
        }
    }
    if problems.is_empty() {
        return Ok(None);
    }
    let messages: Vec<_> = problems
        .iter()
        .map(|problem| format!("{}{}", problem.location_prefix(), problem.message))
        .collect();
    Ok(Some(messages.join("; ")))
}
