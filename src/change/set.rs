//! `set` and `unset`: turns a request into edits, and stages or applies them.

use std::collections::BTreeSet;

use super::copies::{Copy, Rotation};
use super::execute::execute;
use super::guard::{self, exposure};
use super::plan::{Observer, Options, Outcome, Plan};
use super::stage::{check_clashes, files_of, staged_state};
use super::target::Targets;
use super::{Comparison, effect, redactor_for};
use crate::error::{Error, Kind, Result};
use crate::format::{Setting, is_pasted_token, suits_every_loader};
use crate::fs::TreePath;
use crate::notes::listed;
use crate::secret::Redactor;
use crate::service;
use crate::store::{Edit, Operation, State, Status};
use crate::value::Value;
use crate::workspace::Workspace;

#[derive(Debug, Default)]
pub struct Request {
    pub settings: Vec<(String, Setting)>,
    pub file: Option<TreePath>,
    /// Also change the other files that hold the old value, or for `unset`, the key.
    pub everywhere: bool,
    /// Apply at once instead of staging.
    pub apply: bool,
    /// When applying, take along what was staged before.
    pub with_staged: bool,
}

pub(super) fn check_settings(settings: &[(String, Setting)]) -> Result<()> {
    for (index, (key, setting)) in settings.iter().enumerate() {
        // What stands where a name should may be a value, so it is not repeated.
        let is_token =
            matches!(setting, Setting::Literal(rest) if is_pasted_token(key, rest.expose(), false));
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
    check_settings(&request.settings)?;
    let _lock = options.lock(workspace, observer)?;
    let mut staged = workspace.store.stage()?;
    let before =
        workspace.survey(&[files_of(&staged), Vec::from_iter(request.file.clone())].concat())?;
    let mut edits = Planner::new(
        workspace,
        request,
        options,
        &before,
        &staged_state(workspace, &before, &staged)?,
    )?
    .edits()?;

    let was_staged = staged.len();
    staged.retain(|old| edits.iter().all(|new| (&new.file, &new.key) != (&old.file, &old.key)));
    if request.apply && request.with_staged {
        check_clashes(&before, &staged)?;
        edits.splice(0..0, std::mem::take(&mut staged));
    }
    let after = staged_state(workspace, &before, &edits)?;
    effect::explain(workspace, &before, &after, &edits)?;
    let unsets = request.settings.iter().all(|(_, setting)| *setting == Setting::Unset);
    let mut plan = Plan::new(if unsets { Operation::Unset } else { Operation::Set }, before, after);
    if request.apply {
        if !staged.is_empty() {
            let keys = listed(staged.iter().map(|edit| &edit.key));
            workspace.notes.note(format!("still staged, and not applied: {keys}"));
        }
        plan.stage = (staged.len() < was_staged).then_some(staged);
        return execute(workspace, &plan, options, observer);
    }

    let redactor = redactor_for(workspace, &plan.before, &plan.after)?;
    guard::check(workspace, &plan, options, &redactor)?;
    let Comparison { mut changes, diff } = Comparison::new(&plan.before, &plan.after, &redactor);
    let affected = service::affected(workspace, &plan.before, &plan.after, false)?;
    for change in &mut changes {
        change.restart_required = affected.iter().any(|service| service.feels(&change.touched));
    }
    let changes_something = |edit: &Edit| {
        changes.iter().any(|c| {
            c.touched.file.as_ref() == Some(&edit.file)
                && c.touched.variable.as_ref() == Some(&edit.key)
        })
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

struct Planner<'a> {
    workspace: &'a Workspace,
    request: &'a Request,
    options: &'a Options,
    /// The files as they are, and as they would be with the stage applied.
    files: &'a State,
    pending: &'a State,
    redactor: Redactor,
    edits: Vec<Edit>,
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
        for (key, setting) in &self.request.settings {
            match setting {
                Setting::Unset => self.unset(key, targets.as_ref())?,
                _ => self.set(key, setting, targets.as_ref())?,
            }
        }
        Ok(self.edits)
    }

    fn push(&mut self, file: &TreePath, key: &str, setting: Setting) -> Result<()> {
        let caller = &self.workspace.caller;
        self.edits.retain(|earlier| (&earlier.file, earlier.key.as_str()) != (file, key));
        self.edits.push(Edit {
            file: file.clone(),
            key: key.to_owned(),
            setting,
            base: self.files.document(file)?.spelling(key),
            author: caller.author.clone(),
            correlation_id: caller.correlation_id.clone(),
        });
        Ok(())
    }

    fn unset(&mut self, key: &str, targets: Option<&Targets>) -> Result<()> {
        let mut documents: Vec<_> = match &self.request.file {
            Some(file) if !self.request.everywhere => vec![self.pending.document(file)?],
            _ => self.pending.documents().collect(),
        };
        let names: BTreeSet<_> =
            documents.iter().flat_map(|d| &d.entries).map(|e| e.key.clone()).collect();
        documents.retain(|document| document.get(key).is_some());
        let holders: Vec<_> = documents.into_iter().map(|document| document.path).collect();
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
            let place =
                self.request.file.as_ref().map_or("these layers".into(), TreePath::to_string);
            let error = Error::new(
                Kind::UnknownKey,
                format!("{} is not set in {place}", self.redactor.name(&Value::new(key))),
            );
            return Err(match holders.is_empty() {
                true => error.suggest(key, names.iter().map(String::as_str)),
                false => error.hint(format!("it is in {}; name the file with -f", listed(holders))),
            });
        }
        chosen.iter().try_for_each(|file| self.push(file, key, Setting::Unset))
    }

    fn is_secret(&self, key: &str, setting: &Setting) -> bool {
        let (Setting::Literal(text) | Setting::Template(text)) = setting else { return false };
        !setting.template().is_some_and(|t| t.is_only_reference())
            && self.redactor.is_secret(key, text)
    }

    fn set(&mut self, key: &str, setting: &Setting, targets: Option<&Targets>) -> Result<()> {
        let chosen = match (targets, &self.request.file) {
            (Some(targets), _) => targets.choose(key)?,
            (None, file) => file.clone().unwrap_or_default(),
        };
        let old = self.files.document(&chosen)?.get(key).map(|entry| entry.template.clone());
        let shelter = self.is_secret(key, setting)
            && !self.options.allow_tracked
            && old != setting.template();
        let file = match targets.filter(|_| shelter) {
            Some(targets) => targets.shelter(key, chosen, self.files)?,
            None => chosen,
        };
        self.push(&file, key, setting.clone())?;

        let Setting::Literal(new) = setting else { return Ok(()) };
        if !suits_every_loader(new.expose()) {
            let note = format!(
                "no spelling of {key}'s value reads the same in every dotenv loader; check what your app gets"
            );
            self.workspace.notes.note(note);
        }
        match old.as_ref().and_then(|old| old.as_literal()).filter(|old| *old != new) {
            Some(old) => {
                let classifier = &self.workspace.classifier;
                self.follow_copies(&Rotation { classifier, file: &file, key, old, new })
            }
            None => Ok(()),
        }
    }

    /// Names, or under `--everywhere` changes, the other places that hold the old value.
    fn follow_copies(&mut self, rotation: &Rotation) -> Result<()> {
        let Self { workspace, request, .. } = *self;
        if !rotation.is_of_secret() && !request.everywhere {
            return Ok(());
        }
        let (mut left, mut could_follow) = (Vec::new(), false);
        // Two secrets of one request can lie in the same URL.
        let so_far = staged_state(workspace, self.pending, &self.edits)?;
        for Copy { file, key, replacement } in rotation.copies(&so_far) {
            let setting = replacement.map(Setting::Literal);
            let is_secret = setting.as_ref().is_some_and(|setting| self.is_secret(&key, setting));
            let barred = is_secret
                && !self.options.allow_tracked
                && exposure(workspace, self.files, &file)?.is_some();
            match setting.filter(|_| !barred) {
                // The request has a value of its own for that key.
                _ if key != rotation.key
                    && request.settings.iter().any(|(named, _)| *named == key) => {}
                Some(setting) if request.everywhere => self.push(&file, &key, setting)?,
                setting => {
                    could_follow |= setting.is_some();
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
            let first = if request.apply && !self.options.dry_run {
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
