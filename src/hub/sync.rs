//! `hub sync`: carries values from one member to others, each through its own transaction.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Serialize;

use super::delivery::{Delivery, mention_local};
use super::files;
use super::members::{Member, Members};
use crate::change::{self, Observer, Options, Outcome, Request, Timing, portable};
use crate::error::{Error, Kind, Result};
use crate::format::Setting;
use crate::fs::TreePath;
use crate::layers::Resolved;
use crate::secret::Redactor;
use crate::store::{Operation, State};
use crate::value::{MASK, Value};
use crate::workspace::Workspace;

#[derive(Debug, Default)]
pub struct SyncRequest {
    /// With none, every ignored config file.
    pub keys: Vec<String>,
    pub file: Option<TreePath>,
    pub from: Option<String>,
    pub to: Vec<String>,
    pub all: bool,
    /// Only whole files that a target lacks.
    pub only_missing: bool,
    /// Also remove the keys that the source lacks.
    pub prune: bool,
    /// Stage named keys in each target, and do not apply them.
    pub only_stages: bool,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Synced {
    pub from: String,
    pub dry_run: bool,
    pub targets: Vec<SyncedTarget>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct SyncedTarget {
    pub name: String,
    pub path: String,
    #[serde(flatten)]
    pub outcome: Option<Outcome>,
    pub error: Option<Error>,
    pub notes: Vec<String>,
    /// The files that could not be brought, for a reason in `notes`.
    pub failed: Vec<TreePath>,
}

impl Synced {
    pub fn is_success(&self) -> bool {
        self.targets.iter().all(|target| {
            target.failed.is_empty() && target.outcome.as_ref().is_some_and(Outcome::is_success)
        })
    }
}

impl SyncRequest {
    /// Values go from the main work tree to this one, and where targets are named, from this one.
    fn ends<'a>(&self, members: &'a Members) -> Result<(&'a Member, Vec<&'a Member>)> {
        let has_targets = self.all || !self.to.is_empty();
        let source = match &self.from {
            Some(name) => members.find(name)?,
            None if has_targets => members.find(".")?,
            None => members.main()?,
        };
        let mut targets = match self.all {
            true => members.members.iter().collect(),
            false if !has_targets => vec![members.find(".")?],
            false => self.to.iter().map(|name| members.find(name)).collect::<Result<_>>()?,
        };
        let mut seen = BTreeSet::from([&source.path]);
        targets.retain(|target| seen.insert(&target.path));
        if targets.is_empty() {
            return Err(Error::new(Kind::Usage, format!("{} is the source, and there is no other target", source.name))
                .hint("name one with `--to` or `--all`, or another source with `--from`; `git env hub list` shows them"));
        }
        Ok((source, targets))
    }
}

struct Source<'a> {
    workspace: Workspace,
    request: &'a SyncRequest,
    state: State,
    ignored: BTreeSet<TreePath>,
    /// Of the named keys.
    settings: Vec<(String, Setting)>,
    /// The keys that are secret here as a whole, which a target's own settings may not say.
    secrets: BTreeSet<String>,
}

/// A target that fails is reported, and the others go on.
pub fn sync(
    workspace: &Workspace,
    request: &SyncRequest,
    options: &Options,
    observer: &mut dyn Observer,
) -> Result<Synced> {
    let members = super::list(workspace)?;
    let (from, targets) = request.ends(&members)?;
    let source = Source::read(from.open(workspace)?, request)?;
    let said = source.workspace.notes.take().notes;
    said.iter().for_each(|note| workspace.notes.note(format!("in {}: {note}", from.name)));
    let mut sync_one = |member: &Member| {
        let (mut notes, mut failed) = (Vec::new(), Vec::new());
        let result = member.open(workspace).and_then(|mut target| {
            let outcome = source.send(&mut target, options, &mut failed, observer);
            notes = target.notes.take().notes;
            outcome
        });
        let (name, path, error) =
            (member.name.clone(), member.path.clone(), result.as_ref().err().cloned());
        SyncedTarget { name, path, outcome: result.ok(), error, notes, failed }
    };
    let targets = targets.into_iter().map(&mut sync_one).collect();
    Ok(Synced { from: from.name.clone(), dry_run: options.dry_run, targets })
}

impl<'a> Source<'a> {
    fn read(workspace: Workspace, request: &'a SyncRequest) -> Result<Self> {
        let (mut state, mut ignored) = files::survey(&workspace)?;
        workspace.read_into(&mut state, &request.file);
        state.overrides.clear();
        let own = workspace.scope(&state).own_files(&workspace.config);
        let is_own = |file: &TreePath| own.iter().any(|own| own.name() == file.name());
        ignored.retain(|file| match &request.file {
            Some(named) => named == file,
            None => !workspace.caller.named_environment || is_own(file),
        });
        if ignored.is_empty() && request.keys.is_empty() {
            workspace.notes.note("there is no such ignored config file to bring");
        }
        let redactor = workspace.redactor_of(&state)?;
        let mut secrets = BTreeSet::new();
        for document in state.documents() {
            let hidden = document
                .entries
                .iter()
                .filter(|it| redactor.written(&document, it).as_str() == MASK);
            secrets.extend(hidden.map(|entry| entry.key.clone()));
        }
        let mut source = Self { workspace, request, state, ignored, settings: Vec::new(), secrets };
        source.settings = source.named_settings(&redactor)?;
        Ok(source)
    }

    fn named_settings(&self, redactor: &Redactor) -> Result<Vec<(String, Setting)>> {
        let Self { workspace, state, request, .. } = self;
        // With a file named, no layer needs to parse.
        let resolved = match request.file.is_none() && !request.keys.is_empty() {
            true => workspace.resolve(&workspace.scope(state), state)?,
            false => Resolved::default(),
        };
        request.keys.iter().map(|key| self.setting(key, &resolved, redactor)).collect()
    }

    fn setting(
        &self,
        key: &str,
        resolved: &Resolved,
        redactor: &Redactor,
    ) -> Result<(String, Setting)> {
        let Self { workspace, state, .. } = self;
        let mut definitions = resolved.by_name.get(key).into_iter().flatten().rev();
        let supplier = definitions.find_map(|definition| definition.source.file().cloned());
        let file = self.request.file.clone().or(supplier);
        if let Some(document) = file.map(|file| state.opened(&file)).transpose()? {
            let key = document.key(key)?;
            if document.spelling(&key).is_some() {
                return portable(workspace, state, &document, &key).map(|setting| (key, setting));
            }
        }
        let (shown, documents) =
            (redactor.text(&Value::new(key)), Vec::from_iter(state.documents()));
        let plain = documents.iter().filter(|document| !document.is_nested());
        Err(Error::new(Kind::UnknownKey, format!("{shown} is not set in the source's files"))
            .suggest(key, plain.flat_map(|document| &document.entries).map(|entry| &*entry.key)))
    }

    fn send(
        &self,
        target: &mut Workspace,
        options: &Options,
        failed: &mut Vec<TreePath>,
        observer: &mut dyn Observer,
    ) -> Result<Outcome> {
        let mut config = target.config.clone();
        for key in self.secrets.iter().filter(|key| !target.classifier.is_secret_name(key)) {
            config.secrets.insert(key.clone(), true);
        }
        // A work tree on an older branch may lack the settings that make a key local, or a file read-only.
        for (name, rule) in self.workspace.config.rules.iter().filter(|(_, rule)| rule.local) {
            let own = config.rules.entry(name.clone()).or_default();
            (own.local, own.kind) = (true, own.kind.or(rule.kind));
        }
        if target.repo().common_dir == self.workspace.repo().common_dir {
            config.read_only.extend(self.workspace.config.read_only.iter().cloned());
        }
        target.reconfigure(config);
        if self.request.keys.is_empty() {
            let Self { workspace, state, ignored, request, .. } = self;
            return Delivery { source: workspace, state, ignored, request, target, options }
                .run(failed, observer);
        }
        let (local, settings): (Vec<_>, _) =
            self.settings.iter().cloned().partition(|(key, _)| target.config.is_local(key));
        mention_local(target, local.iter().map(|(key, _)| key));
        let timing = if self.request.only_stages { Timing::Stage } else { Timing::Apply };
        let file = self.request.file.clone();
        let request =
            Request { settings, file, everywhere: false, timing, operation: Some(Operation::Sync) };
        change::set(target, &request, options, observer)
    }
}
