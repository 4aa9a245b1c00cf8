//! The stage: edits by key, which are laid over the files as they are when they are applied.

use std::collections::BTreeSet;

use serde::Serialize;

use super::execute::execute;
use super::links;
use super::plan::{Observer, Options, Outcome, Plan};
use crate::error::{Error, Kind, Result};
use crate::format::{Document, Setting};
use crate::fs::TreePath;
use crate::secret::Redactor;
use crate::store::{Edit, Operation, State};
use crate::value::Value;
use crate::workspace::{Progress, Workspace};

/// `state` with the edits made, whether or not they clash with hand edits.
pub fn staged_state(workspace: &Workspace, state: &State, edits: &[Edit]) -> Result<State> {
    let mut after = state.clone();
    for path in files_of(edits) {
        let original = after.document(&path)?;
        let mut edits = edits.iter().filter(|edit| edit.file == path);
        let edited = edits.try_fold(original.clone(), |document, edit| {
            document.edited(&edit.key, &edit.setting)
        })?;
        if edited.text != original.text {
            after.put(&path, edited.content()?);
            links::mirror(workspace, &mut after, &path, &BTreeSet::new());
        }
    }
    Ok(after)
}

pub(super) fn files_of(edits: &[Edit]) -> Vec<TreePath> {
    edits.iter().map(|edit| edit.file.clone()).collect::<BTreeSet<_>>().into_iter().collect()
}

/// Refuses edits whose key was changed by hand after they were staged.
pub(super) fn check_clashes(state: &State, edits: &[Edit]) -> Result<()> {
    for path in files_of(edits) {
        let document = state.document(&path)?;
        if let Some(edit) = edits.iter().find(|edit| edit.file == path && clashes(&document, edit))
        {
            let key = &edit.key;
            let place = document
                .get(key)
                .map_or(path.to_string(), |entry| format!("{path}:{}", entry.line));
            let message = format!(
                "{place}: {key} was edited by hand after it was staged; nothing was changed"
            );
            return Err(Error::new(Kind::Conflict, message).hint(format!(
                "keep the hand edit with `git env reset {key}`, or set {key} again"
            )));
        }
    }
    Ok(())
}

fn clashes(document: &Document, edit: &Edit) -> bool {
    let now = document.get(&edit.key).map(|entry| entry.template.clone());
    now != edit.base.clone().and_then(|base| Setting::Spelled(base).template())
        && now != edit.setting.template()
}

/// Writes what is staged, or with `keys`, only that part of it.
pub fn apply(
    workspace: &Workspace,
    keys: &[String],
    options: &Options,
    observer: &mut dyn Observer,
) -> Result<Outcome> {
    let _lock = options.lock(workspace, observer)?;
    let (chosen, rest) = split_stage(workspace, keys)?;
    if chosen.is_empty() {
        workspace.notes.note("nothing is staged");
    }
    let before = workspace.survey(&files_of(&chosen))?;
    check_clashes(&before, &chosen)?;
    let after = staged_state(workspace, &before, &chosen)?;
    let ids: BTreeSet<_> = chosen.iter().map(|edit| edit.correlation_id.clone()).collect();
    let plan = Plan {
        stage: (!chosen.is_empty()).then_some(rest),
        correlation_id: ids.first().filter(|_| ids.len() == 1).cloned().flatten(),
        ..Plan::new(Operation::Apply, before, after)
    };
    execute(workspace, &plan, options, observer)
}

#[derive(Debug, Serialize)]
pub struct Dropped {
    pub dropped: Vec<DroppedEdit>,
    pub dry_run: bool,
}

#[derive(Debug, Serialize)]
pub struct DroppedEdit {
    pub file: TreePath,
    pub variable: String,
}

/// Drops the staged edits of `keys`, or with none, all of them.
pub fn reset(
    workspace: &Workspace,
    keys: &[String],
    dry_run: bool,
    progress: &mut dyn Progress,
) -> Result<Dropped> {
    let _lock = Options { dry_run, ..Options::default() }.lock(workspace, progress)?;
    let (chosen, rest) = split_stage(workspace, keys)?;
    if !dry_run {
        workspace.store.write_stage(&rest)?;
    }
    let dropped =
        chosen.into_iter().map(|edit| DroppedEdit { file: edit.file, variable: edit.key });
    Ok(Dropped { dropped: dropped.collect(), dry_run })
}

fn split_stage(workspace: &Workspace, keys: &[String]) -> Result<(Vec<Edit>, Vec<Edit>)> {
    let edits = workspace.store.stage()?;
    if let Some(key) = keys.iter().find(|key| edits.iter().all(|edit| edit.key != **key)) {
        let shown = Redactor::by_shape().name(&Value::new(key));
        return Err(Error::new(Kind::UnknownKey, format!("no change to {shown} is staged"))
            .hint("`git env status` shows what is")
            .suggest(key, edits.iter().map(|edit| edit.key.as_str())));
    }
    Ok(edits.into_iter().partition(|edit| keys.is_empty() || keys.contains(&edit.key)))
}
