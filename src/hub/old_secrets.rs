//! `hub sync KEY --everywhere`: replaces the old secrets of a key in other members,
//! under any key and in any config file.

use std::collections::BTreeSet;

use super::members::{self, Member, OpenedMember};
use super::sync::{SyncOutcome, TargetOutcome};
use super::sync_request::SyncRequest;
use super::third_trees::TargetsBefore;
use crate::diagnostic::{OtherTreeNote, TreeName};
use crate::edit::{
    self, EditBuilder, Holder, Occasion, OldSecretSearch, Timing, TreeFiles, first_unreadable,
    holders_note, load_every_config_file, value_in,
};
use crate::error::{Error, Kind, Result};
use crate::fs::TreePath;
use crate::history::{prune_purged_secrets, purged_secrets_in};
use crate::project::{Project, Selection, environment_of};
use crate::store::{Operation, State};
use crate::transaction::{Observer, Options, Outcome};
use crate::value::Value;

/// Runs one transaction in each target. A value that holds no old secret of the keys stays.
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
    if !options.dry_run {
        source.start_history();
    }
    let state = load_every_config_file(&source, &State::default())?;
    check_keys(&source, &state, &request.keys)?;
    let from_name = (source.repo().root != project.repo().root).then(|| label(from));
    let replacement = Replacement {
        current: (project, selection),
        from: from_name,
        source: &source,
        state: &state,
        request,
        options,
    };
    let before = TargetsBefore::read(project, if options.dry_run { &[] } else { &targets });
    let update = |member: &Member| {
        let mut notes = Vec::new();
        let mut left = Left::default();
        let result = member.open(project, selection).and_then(|target| {
            let result = replacement.run(member, &target, &mut left, observer);
            notes = target.project.notes.take().notes;
            result
        });
        let override_error = left
            .has_override
            .then(|| Error::new(Kind::Refused, "a temporary override still has the old secret"));
        TargetOutcome {
            name: member.name.clone(),
            path: member.path.clone(),
            error: result.as_ref().err().cloned().or(override_error),
            outcome: result.ok(),
            notes,
            failed: Vec::from_iter(left.files),
        }
    };
    let targets = targets.into_iter().map(update).collect();
    before.note_old_secrets(project);
    if !options.dry_run
        && let Err(error) = prune_purged_secrets(&source, &state, observer)
    {
        project.notes.note(error);
    }
    Ok(SyncOutcome { from: from.name.clone(), dry_run: options.dry_run, targets })
}

fn label(member: &Member) -> TreeName {
    TreeName { name: member.name.clone(), path: member.path.clone() }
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

/// The places of a target that do not get the new secret.
#[derive(Default)]
struct Left {
    files: BTreeSet<TreePath>,
    has_override: bool,
}

struct Replacement<'a> {
    /// Where the user is.
    current: (&'a Project, &'a Selection),
    /// The name of the source, if the user is not in it.
    from: Option<TreeName>,
    source: &'a Project,
    /// The files of the source.
    state: &'a State,
    request: &'a SyncRequest,
    options: &'a Options,
}

impl Replacement<'_> {
    fn run(
        &self,
        member: &Member,
        OpenedMember { project: target, selection }: &OpenedMember,
        left: &mut Left,
        observer: &mut dyn Observer,
    ) -> Result<Outcome> {
        let Self { source, state: source_state, request, options, .. } = *self;
        let state = load_every_config_file(target, source_state)?;
        let (from, to) = (TreeFiles::new(source, source_state), TreeFiles::new(target, &state));
        let mut secrets = from.earlier_secrets(&request.keys)?;
        secrets.extend(purged_secrets_in(source, source_state, &request.keys, &to)?);
        let is_same_repository = target.repo().common_dir == source.repo().common_dir;
        // In a repository that the user did not name, the same key may be for another account.
        if is_same_repository || !request.all {
            secrets = from.with_hidden_secrets(&to, &request.keys, secrets);
        }
        let secrets = Vec::from_iter(secrets);
        let holders = OldSecretSearch::new(&from, &secrets)?.holders(&to)?;
        left.files.extend(self.note_other_values(member, &from, &to, &holders)?);
        let (to_edit, manual): (Vec<_>, Vec<_>) =
            holders.into_iter().partition(|holder| holder.edit.is_some());

        let mut note = holders_note(source, &to, label(member), &manual, Occasion::Applied)?;
        if let Some(OtherTreeNote::HoldsOldSecret { from, .. }) = &mut note {
            from.clone_from(&self.from);
        }
        note.into_iter().for_each(|note| target.notes.note(note));
        left.files.extend(manual.iter().filter_map(|holder| holder.file.clone()));
        left.files.extend(state.unreadable.keys().cloned());
        left.has_override = manual.iter().any(|holder| holder.file.is_none());
        if let Some(error) = first_unreadable(&state) {
            let tree = member.name.clone();
            target.notes.note(OtherTreeNote::NotChecked { tree, cause: error.message });
        }

        // The target may not know that these keys hold secrets, and its diff must mask them.
        let mut config = target.config.clone();
        config.secrets.extend(to_edit.iter().filter_map(|it| Some((it.key.clone()?, true))));
        if is_same_repository {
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

    /// Names the values of the keys that are neither the source's nor old, and returns their files.
    /// Only the user knows whether such a value is out of date or the target's own.
    fn note_other_values(
        &self,
        member: &Member,
        source: &TreeFiles,
        target: &TreeFiles,
        holders: &[Holder],
    ) -> Result<Vec<TreePath>> {
        let (project, selection) = self.current;
        let mut files = Vec::new();
        for key in &self.request.keys {
            for file in source.files_with_other_secret(target, key) {
                let is_here = |it: &Holder| {
                    it.file.as_ref() == Some(&file) && it.key.as_ref() == Some(key) && !it.is_staged
                };
                if holders.iter().any(is_here) {
                    continue;
                }
                let name = file.file_name();
                let selector = if name != ".env" && source.file_in_effect(&file, key) == file {
                    Some(("-f", format!("./{name}")))
                } else {
                    environment_of(name).map(|environment| ("-e", environment.to_owned()))
                };
                let directory = file.parent().to_path(&project.repo().root);
                let redactor =
                    target.project.redactor_for_state(&Selection::root(), target.state)?;
                target.project.notes.note(OtherTreeNote::HasOtherValue {
                    tree: label(member),
                    from: self.from.clone(),
                    file: file.to_string(),
                    key: redactor.key(key),
                    directory: (file.parent() != selection.directory)
                        .then(|| directory.to_string_lossy().into_owned()),
                    selector,
                });
                files.push(file);
            }
        }
        Ok(files)
    }
}
