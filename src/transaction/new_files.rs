//! Decides whether a file that a change creates is private or is meant to be committed.

use std::collections::BTreeSet;

use super::plan::Plan;
use crate::config::SETTINGS_FILE;
use crate::diagnostic::TransactionNote;
use crate::error::Result;
use crate::format::{Entry, FileFormat};
use crate::fs::TreePath;
use crate::git::GitExposure;
use crate::project::Project;
use crate::resolve::is_template;
use crate::store::{Operation, State};

/// Whether the file is meant to be committed: the settings, an encrypted file, or a template without
/// values.
pub fn is_for_committing(plan: &Plan, path: &TreePath) -> bool {
    FileFormat::of(path).is_meant_to_be_committed()
        || path.as_str() == SETTINGS_FILE
        || (plan.operation != Operation::Restore && is_blank_template(&plan.after, path))
}

/// Makes git ignore the private files among `paths` that `plan` is about to create.
pub fn ignore_private(project: &Project, plan: &Plan, paths: &BTreeSet<TreePath>) -> Result<()> {
    let repo = project.repo();
    for path in paths.iter().filter(|path| plan.before.content(path).is_none()) {
        if !is_for_committing(plan, path) && repo.exposure(path)? == GitExposure::Unignored {
            repo.exclude(path)?;
            project.notes.note(TransactionNote::NewFileIgnored { file: path.to_string() });
        }
    }
    Ok(())
}

/// Whether the file is a template with only keys: no value, comment or other text.
fn is_blank_template(state: &State, path: &TreePath) -> bool {
    let is_blank =
        |entry: &Entry| entry.template.as_literal().is_some_and(|value| value.expose().is_empty());
    is_template(path)
        && state.document(path).is_ok_and(|document| {
            document.entries.iter().all(is_blank)
                && document.comments.is_empty()
                && document.unparsed_lines.is_empty()
        })
}
