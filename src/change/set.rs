//! `set` and `unset`: turns a request into edits, and stages or applies them.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::copies::{Copy, CopyFinder, Rotation};
use super::guard::exposure;
use super::plan::{Observer, Options, Outcome};
use super::propose::Timing;
use super::spelling::spelled_edit;
use super::submit::submit;
use super::target::Targets;
use crate::error::{Error, Kind, Result};
use crate::format::{Setting, is_nested, is_pasted_token};
use crate::fs::TreePath;
use crate::notes::listed;
use crate::secret::Redactor;
use crate::service;
use crate::store::{Edit, Operation, State};
use crate::value::Value;
use crate::workspace::Workspace;

#[derive(Debug, Default)]
pub struct Request {
    pub settings: Vec<(String, Setting)>,
    pub file: Option<TreePath>,
    /// Also change the other files that hold the old value, or for `unset`, the key.
    pub everywhere: bool,
    pub timing: Timing,
    /// What the audit log calls it, if not `set` or `unset`.
    pub operation: Option<Operation>,
}

pub(super) fn check_settings(settings: &[(String, Setting)]) -> Result<()> {
    for (index, (key, setting)) in settings.iter().enumerate() {
        // What stands where a name should may be a value, so it is not repeated.
        let is_token =
            matches!(setting, Setting::Literal(rest) if is_pasted_token(key, rest.expose()));
        if is_token || Redactor::by_shape().name(&Value::new(key)).as_str() != key {
            return Err(Error::new(Kind::Usage, format!("argument {} does not start with the name of a variable", index + 1))
                .hint("a name is letters, digits, `_`, `.` and `-`, as in `git env set API_URL=http://localhost`"));
        }
        setting.check(key)?;
    }
    Ok(())
}

pub fn set(
    workspace: &Workspace,
    request: &Request,
    options: &Options,
    observer: &mut dyn Observer,
) -> Result<Outcome> {
    let nested = request.file.as_ref().filter(|file| is_nested(file));
    if nested.is_none() {
        check_settings(&request.settings)?;
    }
    let unsets = request.settings.iter().all(|(_, setting)| *setting == Setting::Unset);
    let usual = if unsets { Operation::Unset } else { Operation::Set };
    let how = (request.operation.unwrap_or(usual), request.timing);
    submit(workspace, how, request.file.as_slice(), options, observer, |files, pending| {
        Planner::new(workspace, request, options, files, pending)?.edits()
    })
}

struct Planner<'a> {
    workspace: &'a Workspace,
    request: &'a Request,
    options: &'a Options,
    /// The files as they are, and as they would be with the stage applied.
    files: &'a State,
    pending: &'a State,
    redactor: Redactor,
    edits: Vec<Edit>,
    /// The changes of value whose other copies are to be looked for.
    rotations: Vec<Rotation>,
    /// Whether git could commit each file that has been asked about.
    exposed: BTreeMap<TreePath, bool>,
}

impl<'a> Planner<'a> {
    fn new(
        workspace: &'a Workspace,
        request: &'a Request,
        options: &'a Options,
        files: &'a State,
        pending: &'a State,
    ) -> Result<Self> {
        let mut secrets = service::secrets(workspace, &[files, pending]);
        for (key, setting) in &request.settings {
            secrets.learn(
                &workspace.classifier,
                key,
                &setting.template().unwrap_or_default().alone(),
            );
        }
        Ok(Self {
            workspace,
            request,
            options,
            files,
            pending,
            redactor: workspace.redactor(&secrets)?,
            edits: Vec::new(),
            rotations: Vec::new(),
            exposed: BTreeMap::new(),
        })
    }

    fn edits(mut self) -> Result<Vec<Edit>> {
        // With a file named, no other needs to parse.
        let targets = self
            .request
            .file
            .is_none()
            .then(|| Targets::new(self.workspace, self.pending))
            .transpose()?;
        let mut named_keys = HashSet::new();
        for (key, setting) in &self.request.settings {
            let key = &match &self.request.file {
                Some(file) if is_nested(file) => self.path_in(file, key, setting)?,
                _ => key.clone(),
            };
            match setting {
                Setting::Unset => self.unset(key, targets.as_ref())?,
                _ => self.set(key, setting, targets.as_ref())?,
            }
            named_keys.insert(key.clone());
        }
        self.follow_all_copies(&named_keys.iter().map(String::as_str).collect())?;
        Ok(last_of_each(self.edits, |edit| (edit.file.clone(), edit.key.clone())))
    }

    /// A key of a nested file, as listings spell it.
    fn path_in(&self, file: &TreePath, typed: &str, setting: &Setting) -> Result<String> {
        let key = self.pending.document(file)?.key(typed)?;
        if self.redactor.key(&key) != key {
            let message = "that key looks like a secret, and keys are printed and logged; nothing was changed";
            return Err(Error::new(Kind::Refused, message).hint("use `git env edit`"));
        }
        setting.check(&key).map(|()| key)
    }

    fn push(&mut self, file: &TreePath, key: &str, setting: Setting) -> Result<()> {
        let edit = spelled_edit(self.workspace, [self.files, self.pending], file, key, &setting)?;
        self.edits.push(edit);
        Ok(())
    }

    fn unset(&mut self, key: &str, targets: Option<&Targets>) -> Result<()> {
        let supplier = targets.and_then(|targets| targets.holders(key).into_iter().next());
        supplier.map(|file| self.pending.opened(&file)).transpose()?;
        let documents: Vec<_> = match &self.request.file {
            Some(file) if !self.request.everywhere => vec![self.pending.document(file)?],
            _ => self.pending.documents().collect(),
        };
        if self.request.everywhere {
            // "Everywhere" must not succeed while another tool's encrypted file keeps the key.
            for file in self.pending.files.keys() {
                if self
                    .pending
                    .document(file)
                    .is_ok_and(|it| it.is_foreign() && it.get(key).is_some())
                {
                    self.pending.check_editable(file)?;
                }
            }
        }
        let holders = documents.iter().filter(|document| document.has(key));
        let holders: Vec<_> = holders.map(|document| document.path.clone()).collect();
        let chosen: Vec<_> = match targets.filter(|_| !self.request.everywhere) {
            Some(targets) => targets
                .holders(key)
                .into_iter()
                .filter(|f| targets.suits_environment(f))
                .take(1)
                .collect(),
            None => holders.clone(),
        };
        if chosen.is_empty() {
            let layers = if self.workspace.caller.named_environment {
                "this environment's own files"
            } else {
                "these layers"
            };
            let place = self.request.file.as_ref().map_or(layers.into(), TreePath::to_string);
            let is_path = self.request.file.as_ref().is_some_and(is_nested);
            let shown = if is_path {
                key.to_owned()
            } else {
                self.redactor.name(&Value::new(key)).to_string()
            };
            let error = Error::new(Kind::UnknownKey, format!("{shown} is not set in {place}"));
            let names: BTreeSet<_> =
                documents.iter().flat_map(|d| &d.entries).map(|e| e.key.as_str()).collect();
            return Err(match holders.is_empty() {
                true => error.suggest(
                    key,
                    names.into_iter().filter(|name| self.redactor.key(name) == *name),
                ),
                false => error.hint(format!("it is in {}; name the file with -f", listed(holders))),
            });
        }
        chosen.iter().try_for_each(|file| self.push(file, key, Setting::Unset))
    }

    fn is_secret(&self, key: &str, setting: &Setting) -> bool {
        let Some(text) = setting.text() else { return false };
        !setting.template().is_some_and(|t| t.is_only_reference())
            && self.redactor.is_secret(key, text)
    }

    fn set(&mut self, key: &str, setting: &Setting, targets: Option<&Targets>) -> Result<()> {
        let chosen = match (targets, &self.request.file) {
            (Some(targets), _) => targets.choose(key)?,
            (None, file) => file.clone().unwrap_or_default(),
        };
        let old = self
            .files
            .document(&chosen)
            .ok()
            .and_then(|document| Some(document.get(key)?.template.clone()));
        let shelter = self.is_secret(key, setting)
            && !self.options.allow_tracked
            && old != setting.template();
        let file = match targets.filter(|_| shelter) {
            Some(targets) => targets.shelter(key, chosen)?,
            None => chosen,
        };
        self.push(&file, key, setting.clone())?;
        if targets.is_some_and(|targets| targets.holders(key).is_empty()) {
            let holders = self.workspace.layers_below(self.pending, Some(key));
            if let Some(way) = self.workspace.way_to(&holders) {
                self.workspace
                    .notes
                    .note(format!("{key} is new here, and stays as it is in {}", listed(holders)));
                self.workspace.notes.hint(format!("to change it there, {way}"));
            }
        }

        let (Setting::Literal(new) | Setting::Typed(_, new)) = setting else { return Ok(()) };
        if let Some(old) = old.as_ref().and_then(|old| old.as_literal()) {
            let is_secret = !self.workspace.classifier.secrets_in(key, old).is_empty();
            let (key, old, new) = (key.to_owned(), old.clone(), new.clone());
            self.rotations.push(Rotation { file, key, old, new, is_secret });
        }
        Ok(())
    }

    fn is_exposed(&mut self, file: &TreePath) -> Result<bool> {
        if !self.exposed.contains_key(file) {
            self.exposed.insert(file.clone(), exposure(self.workspace, file)?.is_some());
        }
        Ok(self.exposed[file])
    }

    fn follow_all_copies(&mut self, named_keys: &HashSet<&str>) -> Result<()> {
        let mut rotations = last_of_each(std::mem::take(&mut self.rotations), |it| it.key.clone());
        rotations.retain(|it| it.old != it.new && (it.is_secret || self.request.everywhere));
        if rotations.is_empty() {
            return Ok(());
        }
        let classifier = &self.workspace.classifier;
        let mut finder = CopyFinder::new(classifier, self.pending, &rotations, named_keys)?;
        rotations.iter().try_for_each(|rotation| self.follow_copies(&mut finder, rotation))
    }

    /// Names, or under `--everywhere` changes, the other places that hold the old value.
    fn follow_copies(&mut self, finder: &mut CopyFinder, rotation: &Rotation) -> Result<()> {
        let Self { workspace, request, .. } = *self;
        let (mut left, mut could_follow) = (Vec::new(), false);
        for Copy { file, key, replacement } in finder.copies(rotation) {
            let is_secret = replacement
                .as_ref()
                .is_some_and(|value| self.is_secret(&key, &Setting::Literal(value.clone())));
            let barred = is_secret && !self.options.allow_tracked && self.is_exposed(&file)?;
            match replacement.filter(|_| !barred) {
                Some(value) if request.everywhere => {
                    self.push(&file, &key, Setting::Literal(value.clone()))?;
                    finder.replace(file, key, value);
                }
                value => {
                    could_follow |= value.is_some();
                    let key = self.redactor.stored_key(&*self.pending.document(&file)?, &key);
                    left.push(format!("{file} ({key})"));
                }
            }
        }
        if !left.is_empty() {
            workspace.notes.note(format!(
                "the old value of {} is still in {}",
                rotation.key,
                listed(left)
            ));
        }
        if could_follow {
            let first = if request.timing != Timing::Stage && !self.options.dry_run {
                "run `git env undo`, then "
            } else {
                ""
            };
            workspace
                .notes
                .hint(format!("to change its copies too, {first}set it again with `--everywhere`"));
        }
        Ok(())
    }
}

/// `items` without those that a later item with the same key replaces.
pub(super) fn last_of_each<T, K: Ord>(items: Vec<T>, key_of: impl Fn(&T) -> K) -> Vec<T> {
    let mut seen = BTreeSet::new();
    let mut kept: Vec<_> = items.into_iter().rev().filter(|it| seen.insert(key_of(it))).collect();
    kept.reverse();
    kept
}
