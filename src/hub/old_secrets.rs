//! `hub sync KEY --everywhere`: replaces the source's earlier secrets of a key in other members,
//! under any key and in any config file.

use std::collections::BTreeSet;

use super::members::{self, Member, OpenedMember};
use super::sync::{SyncOutcome, TargetOutcome};
use super::sync_request::SyncRequest;
use crate::diagnostic::{OtherTreeNote, TreeName};
use crate::edit::{
    self, EditBuilder, Occasion, OldSecretSearch, Timing, first_unreadable, holders_note,
    load_every_config_file, value_in,
};
use crate::error::{Error, Kind, Result};
use crate::fs::TreePath;
use crate::history::{earlier_secrets, purged_secrets_in};
use crate::project::{Project, Selection};
use crate::store::{Operation, State};
use crate::transaction::{Observer, Options, Outcome};
use crate::value::Value;

/// Runs one transaction in each target. A value that is not an earlier secret of the source stays.
pub fn replace_old_secrets(
    project: &Project,
    selection: &Selection,
    request: &SyncRequest,
    options: &Options,
    observer: &mut dyn Observer,
) -> Result<SyncOutcome> {
    let members = members::list(project)?;
    let from = request.source(&members)?;
    let targets = request.targets(&members, from)?;
    let source = from.open(project, selection)?.project;
    let state = load_every_config_file(&source, &State::default())?;
    check_keys(&source, &state, &request.keys)?;
    let replacement = Replacement { source: &source, state: &state, request, options };
    let update = |member: &Member| {
        let mut notes = Vec::new();
        let mut failed = Vec::new();
        let result = member.open(project, selection).and_then(|target| {
            let result = replacement.run(member, &target, &mut failed, observer);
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
    let targets = targets.into_iter().map(update).collect();
    Ok(SyncOutcome { from: from.name.clone(), dry_run: options.dry_run, targets })
}

fn check_keys(source: &Project, state: &State, keys: &[String]) -> Result<()> {
    if keys.is_empty() {
        return Err(Error::new(Kind::Usage, "name the keys whose old secrets are to be replaced"));
    }
    for key in keys {
        let mut values =
            state.files.keys().filter_map(|file| value_in(state, file, key)).peekable();
        let (kind, problem) = if values.peek().is_none() {
            (Kind::UnknownKey, "is not set in the source's files")
        } else if values.all(|value| source.classifier.secrets_in(key, &value).is_empty()) {
            (Kind::Refused, "holds no secret, so it can only be synced by its name")
        } else {
            continue;
        };
        let key = source.redactor_for_state(&Selection::root(), state)?.text(&Value::new(key));
        return Err(Error::new(kind, format!("{key} {problem}")));
    }
    Ok(())
}

struct Replacement<'a> {
    source: &'a Project,
    /// The files of the source.
    state: &'a State,
    request: &'a SyncRequest,
    options: &'a Options,
}

impl Replacement<'_> {
    /// Adds the files that keep an old secret to `failed`.
    fn run(
        &self,
        member: &Member,
        OpenedMember { project: target, selection }: &OpenedMember,
        failed: &mut Vec<TreePath>,
        observer: &mut dyn Observer,
    ) -> Result<Outcome> {
        let Self { source, state: source_state, request, options } = *self;
        let state = load_every_config_file(target, source_state)?;
        let mut secrets = earlier_secrets(source, source_state, &request.keys)?;
        secrets.extend(purged_secrets_in(source, source_state, &request.keys, &state)?);
        let secrets = Vec::from_iter(secrets);
        let search = OldSecretSearch::new(source_state, &secrets)?;
        let (to_edit, left): (Vec<_>, Vec<_>) =
            search.holders(target, &state)?.into_iter().partition(|holder| holder.edit.is_some());

        let label = TreeName { name: member.name.clone(), path: member.path.clone() };
        if let Some(note) = holders_note(target, &state, label, &left, Occasion::Applied)? {
            target.notes.note(note);
        }
        let stale = left.iter().filter(|holder| !holder.is_same_in_source);
        failed.extend(BTreeSet::from_iter(stale.filter_map(|holder| holder.file.clone())));
        failed.extend(state.unreadable.keys().cloned());
        if let Some(error) = first_unreadable(&state) {
            let tree = member.name.clone();
            target.notes.note(OtherTreeNote::NotChecked { tree, cause: error.message });
        }

        // The target may not know that these keys hold secrets, and its diff must mask them.
        let mut config = target.config.clone();
        config.secrets.extend(to_edit.iter().filter_map(|it| Some((it.key.clone()?, true))));
        if target.repo().common_dir == source.repo().common_dir {
            config.read_only.extend(source.config.read_only.iter().cloned());
        }
        let project = &target.with_config(config);
        let files: Vec<_> = to_edit.iter().filter_map(|holder| holder.file.clone()).collect();
        let plan_edits = |on_disk: &State, pending: &State| {
            let builder = EditBuilder { project, selection, on_disk, pending };
            let mut edits = Vec::new();
            for holder in &to_edit {
                if let (Some(file), Some(key), Some(op)) = (&holder.file, &holder.key, &holder.edit)
                {
                    // The search ran before the lock was taken.
                    if on_disk.content(file) != state.content(file) {
                        return Err(Error::changed_concurrently(file));
                    }
                    edits.push(builder.build(file, key, op)?);
                }
            }
            Ok(edits)
        };
        let timing = if request.stage_only { Timing::Stage } else { Timing::Apply };
        let operation = (Operation::Sync, timing);
        edit::submit(project, selection, operation, &files, options, observer, plan_edits)
    }
}
