//! Checks the names, and stages or applies the renamed files.

use serde::Serialize;

use super::loan::Renewal;
use super::mentions::{Mention, find_mentions};
use super::other_trees::note_trees_with_old_key;
use super::plan::{Renamed, plan_renames};
use super::staged::check_independent;
use crate::edit::propose::{Proposal, Timing, propose};
use crate::edit::stage::{files_changed_by, whole_file_edit};
use crate::error::{Error, Kind, Result};
use crate::format::{FileFormat, Path, is_variable_name};
use crate::project::{Project, Selection};
use crate::secret::Redactor;
use crate::store::{Operation, Rename, StagedEdit, Status, renames_in};
use crate::transaction::{Observer, Options, Outcome};
use crate::value::Value;

#[derive(Debug, Serialize)]
pub struct RenameOutcome {
    #[serde(flatten)]
    pub outcome: Outcome,
    /// The lines that still have an old name.
    pub mentions: Vec<Mention>,
}

/// Stages or applies `requested`, in order and as one change.
pub fn rename(
    project: &Project,
    selection: &Selection,
    requested: &[Rename],
    timing: Timing,
    options: &Options,
    observer: &mut dyn Observer,
) -> Result<RenameOutcome> {
    let renewal = Renewal::find(project, requested, timing)?;
    let project = renewal.as_ref().map_or(project, |renewal| &renewal.project);
    let session = project.begin_write_or_dry_run(options.dry_run, observer)?;
    let mut staged = project.store.staged_edits()?;
    let mut extra_files = files_changed_by(&staged);
    extra_files.extend(requested.iter().filter_map(|rename| rename.file.clone()));
    let mut on_disk = project.load_all_files(selection, &extra_files)?;
    let redactor = project.redactor_for_state(selection, &on_disk)?;
    for rename in requested {
        check_names(rename, &redactor)?;
    }

    // Two renames may change the same line, so the staged renames are planned again with this one.
    let mut replaced = Vec::new();
    if timing != Timing::Apply {
        replaced.extend(staged.extract_if(.., |edit| edit.is_rename()));
    }
    let renames = [renames_in(&replaced), requested.to_vec()].concat();
    check_independent(&staged, requested, &[])?;
    let renewed = renewal.as_ref().map(|renewal| renewal.text.as_str());
    let Renamed { before, after } = plan_renames(project, selection, &on_disk, &renames, renewed)?;

    let mut edits = Vec::new();
    for path in before.differing_files(&after) {
        let edit = whole_file_edit(project, &*after.document(&path)?, before.text(&path));
        edits.push(StagedEdit { renames: renames.clone(), ..edit });
        on_disk.copy_file_from(&before, &path);
    }
    check_independent(&staged, &[], &edits)?;
    let mut mentions = Vec::new();
    for rename in requested {
        mentions.extend(find_mentions(project, selection, rename, &after)?);
    }

    let includes_other_edits = timing == Timing::ApplyAll && !staged.is_empty();
    let proposal = Proposal {
        operation: if includes_other_edits { Operation::Apply } else { Operation::Rename },
        before: on_disk,
        staged,
        replaced_count: replaced.len(),
        edits,
        timing,
        typed_references: Vec::new(),
    };
    let mut outcome = propose(&session, selection, proposal, options, observer)?;
    if let Some(renewal) = &renewal
        && matches!(outcome.status, Status::Applied | Status::AppliedNotRestarted)
    {
        renewal.store()?;
    }
    if !includes_other_edits {
        outcome.renames = renames;
    }
    if outcome.status == Status::RolledBack {
        mentions.clear();
    } else {
        requested.iter().for_each(|rename| note_trees_with_old_key(project, rename));
    }
    Ok(RenameOutcome { outcome, mentions })
}

/// A name that fails is not printed, because it may be a value that was typed by mistake.
fn check_names(Rename { old, new, file, .. }: &Rename, redactor: &Redactor) -> Result<()> {
    let has_paths = file.as_ref().is_some_and(|file| FileFormat::of(file).is_standalone_config());
    let is_valid = |name: &str| {
        if has_paths {
            Path::parse(name).is_some() && redactor.printable_key(name, true) == name
        } else {
            redactor.name(&Value::new(name)).as_str() == name && is_variable_name(name)
        }
    };
    let rule = if has_paths {
        "a key is a path such as servers[0].host"
    } else {
        "a name has letters, digits and `_`, and does not start with a digit"
    };
    let message = if !is_valid(old) {
        format!("the old name is not valid, or looks like a secret: {rule}")
    } else if !is_valid(new) || (!has_paths && new.starts_with(|c: char| c.is_ascii_digit())) {
        format!("the new name is not valid, or looks like a secret: {rule}")
    } else if old == new {
        format!("the old and the new name are both {old}")
    } else {
        return Ok(());
    };
    Err(Error::new(Kind::Usage, message))
}
