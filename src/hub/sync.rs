//! `hub sync`: copies values from one member to other members, with one transaction per target.

use schemars::JsonSchema;
use serde::Serialize;

use super::members::{self, Member};
use super::sync_request::SyncRequest;
use super::sync_source::SyncSource;
use super::third_trees::TargetsBefore;
use crate::diagnostic::Note;
use crate::error::{Error, Result};
use crate::fs::TreePath;
use crate::project::{Project, Selection};
use crate::transaction::{Observer, Options, Outcome};

#[derive(Debug, Serialize, JsonSchema)]
pub struct SyncOutcome {
    pub from: String,
    pub dry_run: bool,
    pub targets: Vec<TargetOutcome>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct TargetOutcome {
    pub name: String,
    pub path: String,
    #[serde(flatten)]
    pub outcome: Option<Outcome>,
    pub error: Option<Error>,
    #[schemars(with = "Vec<String>")]
    pub notes: Vec<Note>,
    /// The files that could not be copied. `notes` gives the reasons.
    pub failed: Vec<TreePath>,
}

impl SyncOutcome {
    pub fn is_success(&self) -> bool {
        self.targets.iter().all(|target| {
            target.failed.is_empty()
                && target.error.is_none()
                && target.outcome.as_ref().is_some_and(Outcome::is_success)
        })
    }
}

/// Copies files or keys from the source to each target. If a target fails, its error is part of
/// the result, and the other targets are still synced.
pub fn sync(
    project: &Project,
    selection: &Selection,
    request: &SyncRequest,
    options: &Options,
    observer: &mut dyn Observer,
) -> Result<SyncOutcome> {
    let members = members::list(project)?;
    let from = request.source(&members)?;
    let targets = request.targets(&members, from)?;
    let source = SyncSource::load(from.open(project, selection)?, request)?;
    // After a change in an editor, only the history shows that the copied secrets were the source's.
    if !options.dry_run {
        source.project.start_history();
    }
    for note in source.project.notes.take().notes {
        project.notes.note(Note::InMember { member: from.name.clone(), note: Box::new(note) });
    }
    let can_replace = !options.dry_run && !request.only_missing;
    let before = TargetsBefore::read(project, if can_replace { &targets } else { &[] });
    let sync_target = |member: &Member| {
        let mut notes = Vec::new();
        let mut failed = Vec::new();
        let result = member.open(project, selection).and_then(|target| {
            let result = source.copy_to(&members, &target, options, &mut failed, observer);
            notes = target.project.notes.take().notes;
            result
        });
        TargetOutcome {
            name: member.name.clone(),
            path: member.path.clone(),
            error: result.as_ref().err().cloned(),
            outcome: result.ok(),
            notes,
            failed,
        }
    };
    let targets = targets.into_iter().map(sync_target).collect();
    before.note_old_secrets(project);
    Ok(SyncOutcome { from: from.name.clone(), dry_run: options.dry_run, targets })
}
