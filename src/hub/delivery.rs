//! A sync of whole files to one target.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::{SyncRequest, ports};
use crate::change::{self, Observer, Options, Outcome, Plan};
use crate::error::{Kind, Result};
use crate::format::Setting;
use crate::fs::{self, TreePath};
use crate::git::Exposure;
use crate::layers::is_layer_name;
use crate::notes::listed;
use crate::secret::Redactor;
use crate::store::{Action, Operation, State, Touched};
use crate::workspace::Workspace;

pub struct Delivery<'a> {
    pub source: &'a Workspace,
    /// The source's files, and those of them that are to go.
    pub state: &'a State,
    pub ignored: &'a BTreeSet<TreePath>,
    pub request: &'a SyncRequest,
    pub target: &'a Workspace,
    pub options: &'a Options,
}

impl Delivery<'_> {
    /// Adds the files that could not be brought to `failed`.
    pub fn run(&self, failed: &mut Vec<TreePath>, observer: &mut dyn Observer) -> Result<Outcome> {
        let Self { target, options, ignored, .. } = *self;
        let _lock = options.lock(target, observer)?;
        let before = target.survey(&Vec::from_iter(ignored.iter().cloned()))?;
        let (mut after, mut links) = (before.clone(), Vec::new());
        for file in ignored {
            match (self.obstacle(&before, file)?, self.link(file)) {
                (Some(why), _) => target.notes.note(format!("{file} is left out: {why}")),
                (None, Some(way)) => {
                    links.extend(before.content(file).is_none().then_some((file, way)))
                }
                (None, None) => {
                    failed.extend((!self.bring(&mut after, file)?).then(|| file.clone()))
                }
            }
            let is_unreadable =
                [self.state, &before].iter().any(|it| it.unreadable.contains_key(file));
            failed.extend(is_unreadable.then(|| file.clone()));
        }
        let new: BTreeSet<_> =
            after.files.keys().filter(|file| before.content(file).is_none()).cloned().collect();
        let is_empty = ignored.iter().all(|file| before.content(file).is_none());
        if !new.is_empty() || is_empty && target.store.shelf()?.own().next().is_none() {
            ports::assign(target, &mut after, &new)?;
        }
        let outcome =
            change::execute(target, &Plan::new(Operation::Sync, before, after), options, observer)?;
        for (file, way) in links.into_iter().filter(|_| outcome.is_success()) {
            let place = file.under(&target.repo().root);
            (!options.dry_run && !place.is_symlink())
                .then(|| fs::link(&place, &way))
                .transpose()?;
            target.notes.note(format!("{file} is a link to {}, as in the source", way.display()));
        }
        Ok(outcome)
    }

    fn obstacle(&self, before: &State, file: &TreePath) -> Result<Option<String>> {
        let repo = self.target.repo();
        Ok(match self.state.unreadable.get(file).or(before.unreadable.get(file)) {
            Some(error) => Some(error.message.clone()),
            None if repo.exposure(file)? == Exposure::Tracked => Some("git tracks it here".into()),
            None if is_layer_name(file) && !file.folder().under(&repo.root).is_dir() => {
                Some("its folder is not here".into())
            }
            None => None,
        })
    }

    /// Where `file` is a link to another of the source's config files, the way to that from its folder.
    fn link(&self, file: &TreePath) -> Option<PathBuf> {
        let (root, place) = (&self.source.repo().root, file.under(&self.source.repo().root));
        let real = file.resolved(root)?;
        (place.is_symlink() && self.state.content(&real).is_some())
            .then(|| real.seen_from(&file.folder()).into())
    }

    /// One that cannot come keeps no other from coming, unless it is all that was asked for. Says whether it went as it should.
    fn bring(&self, state: &mut State, file: &TreePath) -> Result<bool> {
        let (kept, mut original) = (state.content(file).cloned(), State::default());
        original.take_from(state, file);
        let mut attempt = || {
            match self.state.content(file) {
                Some(content) if kept.is_none() => state.put(file, content.clone()),
                content if content != kept.as_ref() && !self.request.only_missing => {
                    self.merge(state, file)?
                }
                _ => {}
            }
            let action = if kept.is_some() { Action::Changed } else { Action::Added };
            let is_barred = !self.options.allow_read_only && state.content(file) != kept.as_ref();
            let whole =
                is_barred.then(|| Touched { file: Some(file.clone()), variable: None, action });
            self.target.check_read_only(
                Operation::Sync,
                Vec::from_iter(whole),
                !self.options.dry_run,
            )
        };
        let Err(error) = attempt() else { return Ok(true) };
        state.take_from(&original, file);
        if self.ignored.len() == 1 {
            return Err(error);
        }
        let hint = error.hint.as_ref().map(|hint| format!("; {hint}")).unwrap_or_default();
        self.target.notes.note(format!("{error}{hint}"));
        // To leave a read-only file is what the settings ask for.
        Ok(error.kind == Kind::ReadOnly)
    }

    /// Gives a file that both have the source's values, key by key.
    fn merge(&self, state: &mut State, file: &TreePath) -> Result<()> {
        let target = self.target;
        let (theirs, ours) = (self.state.opened(file)?, state.opened(file)?);
        let (local, settings): (Vec<_>, Vec<_>) = ours
            .settings_toward(&theirs)
            .into_iter()
            .partition(|(key, _)| target.config.is_local(key));
        let (mut removals, mut settings): (Vec<_>, Vec<_>) =
            settings.into_iter().partition(|(_, setting)| *setting == Setting::Unset);
        let (kept, lacking): (Vec<_>, Vec<_>) =
            local.iter().map(|(key, _)| key).partition(|key| ours.get(key).is_some());
        mention_local(target, kept.into_iter());
        if !lacking.is_empty() {
            target.notes.note(format!(
                "local, and not in {file} yet, so set them there: {}",
                listed(lacking)
            ));
        }
        if self.request.prune {
            // From the end, so that a list's other items keep their places.
            settings.extend(removals.drain(..).rev());
        } else if !removals.is_empty() {
            let keys =
                listed(removals.iter().map(|(key, _)| Redactor::by_shape().stored_key(&ours, key)));
            target.notes.note(format!("kept in {file}, though the source lacks them: {keys}"));
        }
        let edited = (*ours).clone().edited_all(&settings)?;
        state.put_document(edited.into())
    }
}

pub fn mention_local<'k>(target: &Workspace, keys: impl ExactSizeIterator<Item = &'k String>) {
    if keys.len() > 0 {
        target.notes.note(format!("local, and left as they are: {}", listed(keys)));
    }
}
