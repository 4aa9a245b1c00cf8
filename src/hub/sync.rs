//! `hub sync`: copies values from one member to other members, with one transaction per target.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Serialize;

use super::ignored_files::ConfigFiles;
use super::members::{self, Member, OpenedMember};
use super::sync_files::FileSync;
use super::sync_request::SyncRequest;
use crate::config::Config;
use crate::diagnostic::{HubNote, Note};
use crate::edit::{self, SetRequest, Timing, copy_value};
use crate::error::{Error, Kind, Result};
use crate::format::EditOp;
use crate::fs::TreePath;
use crate::project::{Project, Selection};
use crate::resolve::Resolved;
use crate::secret::Redactor;
use crate::store::{Operation, State};
use crate::transaction::{Observer, Options, Outcome};
use crate::value::{MASK, Value};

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
            target.failed.is_empty() && target.outcome.as_ref().is_some_and(Outcome::is_success)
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
    for note in source.project.notes.take().notes {
        project.notes.note(Note::InMember { member: from.name.clone(), note: Box::new(note) });
    }
    let sync_target = |member: &Member| {
        let mut notes = Vec::new();
        let mut failed = Vec::new();
        let result = member.open(project, selection).and_then(|target| {
            let result = source.copy_to(&target, options, &mut failed, observer);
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
    Ok(SyncOutcome { from: from.name.clone(), dry_run: options.dry_run, targets })
}

/// The member that a sync copies from. It is read once for all targets.
struct SyncSource<'a> {
    project: Project,
    selection: Selection,
    request: &'a SyncRequest,
    state: State,
    /// The files to copy if the request names no keys.
    files: BTreeSet<TreePath>,
    /// For each key that the request names, the edit that sets it in a target.
    key_edits: Vec<(String, EditOp)>,
    /// The keys whose whole value is secret in the source. A target's settings may not say so.
    secret_keys: BTreeSet<String>,
}

impl<'a> SyncSource<'a> {
    fn load(member: OpenedMember, request: &'a SyncRequest) -> Result<Self> {
        let OpenedMember { project, selection } = member;
        let ConfigFiles { mut state, ignored: mut files } =
            ConfigFiles::load(&project, &selection)?;
        project.load_files(&mut state, &request.file);
        state.overrides.clear();

        let environment_files =
            project.scope(&selection, &state).environment_files(&project.config);
        if let Some(requested) = &request.file {
            files.retain(|file| file == requested);
        } else if selection.is_environment_named {
            files.retain(|file| {
                environment_files.iter().any(|other| other.file_name() == file.file_name())
            });
        }
        if files.is_empty() && request.keys.is_empty() {
            project.notes.note(HubNote::NoFilesToCopy);
        }

        let redactor = project.redactor_for_state(&selection, &state)?;
        let secret_keys = fully_secret_keys(&state, &redactor);
        let mut source =
            Self { project, selection, request, state, files, key_edits: Vec::new(), secret_keys };
        source.key_edits = source.edits_for_requested_keys(&redactor)?;
        Ok(source)
    }

    fn edits_for_requested_keys(&self, redactor: &Redactor) -> Result<Vec<(String, EditOp)>> {
        let Self { project, selection, state, request, .. } = self;
        // If the request names a file, a syntax error in another layer must not stop the sync.
        let resolved = if request.file.is_none() && !request.keys.is_empty() {
            project.resolve(&project.scope(selection, state), state)?
        } else {
            Resolved::default()
        };
        request.keys.iter().map(|key| self.edit_for_key(key, &resolved, redactor)).collect()
    }

    /// Reads `key` from the requested file, or else from the highest layer that defines it.
    fn edit_for_key(
        &self,
        key: &str,
        resolved: &Resolved,
        redactor: &Redactor,
    ) -> Result<(String, EditOp)> {
        let Self { project, selection, state, .. } = self;
        let mut definitions = resolved.by_name.get(key).into_iter().flatten().rev();
        let highest_layer = definitions.find_map(|definition| definition.source.file());
        if let Some(file) = self.request.file.as_ref().or(highest_layer) {
            let document = state.readable_document(file)?;
            let key = document.normalize_key(key)?;
            if document.raw_value(&key).is_some() {
                let edit = copy_value(project, selection, state, &document, &key)?;
                return Ok((key, edit));
            }
        }
        let redacted_key = redactor.text(&Value::new(key));
        let documents = Vec::from_iter(state.documents());
        let known_keys = documents
            .iter()
            .filter(|document| document.format().defines_variables())
            .flat_map(|document| &document.entries)
            .map(|entry| &*entry.key);
        let message = format!("{redacted_key} is not set in the source's files");
        Err(Error::new(Kind::UnknownKey, message).suggest(key, known_keys))
    }

    /// The settings of `target`, plus the source's secret keys, local keys and read-only
    /// environments. A work tree on an older branch may not have these settings yet.
    fn config_for_target(&self, target: &Project) -> Config {
        let mut config = target.config.clone();
        for key in self.secret_keys.iter().filter(|key| !target.classifier.is_secret_name(key)) {
            config.secrets.insert(key.clone(), true);
        }
        for (name, source_rule) in self.project.config.rules.iter().filter(|(_, rule)| rule.local) {
            let target_rule = config.rules.entry(name.clone()).or_default();
            target_rule.local = true;
            target_rule.kind = target_rule.kind.or(source_rule.kind);
        }
        let is_same_repository = target.repo().common_dir == self.project.repo().common_dir;
        if is_same_repository {
            config.read_only.extend(self.project.config.read_only.iter().cloned());
        }
        config
    }

    /// Syncs one target. Adds the files that could not be copied to `failed`.
    fn copy_to(
        &self,
        member: &OpenedMember,
        options: &Options,
        failed: &mut Vec<TreePath>,
        observer: &mut dyn Observer,
    ) -> Result<Outcome> {
        let target = &member.project.with_config(self.config_for_target(&member.project));
        if !self.request.keys.is_empty() {
            return self.copy_keys(target, &member.selection, options, observer);
        }
        let file_sync = FileSync {
            source: &self.project,
            source_state: &self.state,
            files: &self.files,
            request: self.request,
            target,
            target_selection: &member.selection,
            options,
        };
        file_sync.run(failed, observer)
    }

    /// Sets the requested keys in `target`, except for the keys that are local.
    fn copy_keys(
        &self,
        target: &Project,
        selection: &Selection,
        options: &Options,
        observer: &mut dyn Observer,
    ) -> Result<Outcome> {
        let (local_edits, edits): (Vec<_>, Vec<_>) =
            self.key_edits.iter().cloned().partition(|(key, _)| target.config.is_local(key));
        if !local_edits.is_empty() {
            let keys = local_edits.into_iter().map(|(key, _)| key).collect();
            target.notes.note(HubNote::LocalKeysNotCopied { keys });
        }
        let request = SetRequest {
            assignments: edits,
            file: self.request.file.clone(),
            everywhere: false,
            timing: if self.request.stage_only { Timing::Stage } else { Timing::Apply },
            operation: Some(Operation::Sync),
            ..SetRequest::default()
        };
        edit::set(target, selection, &request, options, observer)
    }
}

/// The keys whose whole value `redactor` redacts, in any file of `state`.
fn fully_secret_keys(state: &State, redactor: &Redactor) -> BTreeSet<String> {
    let mut keys = BTreeSet::new();
    for document in state.documents() {
        for entry in document.entries.iter() {
            if redactor.raw_value(&document, entry).as_str() == MASK {
                keys.insert(entry.key.clone());
            }
        }
    }
    keys
}
