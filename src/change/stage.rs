//! The stage: edits by key, which are laid over the files as they are when they are applied.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::rc::Rc;

use serde::Serialize;

use super::execute::execute;
use super::links::Names;
use super::plan::{Observer, Options, Outcome, Plan};
use crate::error::{Error, Kind, Result};
use crate::format::{Document, Path, Setting};
use crate::fs::TreePath;
use crate::secret::Redactor;
use crate::store::{Edit, Operation, State};
use crate::value::Value;
use crate::workspace::{Progress, Workspace};

/// `state` with the edits made, whether or not they clash with hand edits.
pub fn staged_state(workspace: &Workspace, state: &State, edits: &[Edit]) -> Result<State> {
    make_edits(workspace, state, edits, Err)
}

/// The same, except that a file whose edits cannot be made stays as it is.
pub(super) fn staged_state_where_possible(
    workspace: &Workspace,
    state: &State,
    edits: &[Edit],
) -> Result<State> {
    make_edits(workspace, state, edits, |_| Ok(()))
}

fn make_edits(
    workspace: &Workspace,
    state: &State,
    edits: &[Edit],
    on_error: impl Fn(Error) -> Result<()>,
) -> Result<State> {
    let (mut after, by_file) = (state.clone(), by_file(edits));
    if edits.is_empty() {
        return Ok(after);
    }
    let names = Names::new(workspace, state.files.keys().chain(by_file.keys().copied()));
    for (path, edits) in by_file {
        let mut edit_file = |edits| {
            if let Some(edited) = edited_document(&after, path, edits)? {
                workspace.put_document(&mut after, Rc::new(edited))?;
                names.mirror(&mut after, path, &BTreeSet::new());
            }
            Ok(())
        };
        edit_file(edits).or_else(&on_error)?;
    }
    Ok(after)
}

/// The file at `path` with its `edits` made, or `None` if they change nothing.
fn edited_document(
    state: &State,
    path: &TreePath,
    mut edits: Vec<&Edit>,
) -> Result<Option<Document>> {
    // An index counts the items as the file has them, so those that go do so last, from the end.
    edits.sort_by_cached_key(|edit| removed_item(edit).map(Reverse));
    let (mut rewritten, mut by_key) = (None, Vec::new());
    for edit in edits {
        if let Setting::Whole(text) = &edit.setting {
            let whole = Document::replacing(path, state.content(path), text.expose())?;
            rewritten = Some(merged(state, edit, &whole).flatten().unwrap_or(whole));
        } else {
            by_key.push((edit.key.as_str(), &edit.setting));
        }
    }
    match rewritten {
        Some(whole) => Ok(whole.changed_all(&by_key)?.or(Some(whole))),
        None => state.document(path)?.changed_all(&by_key),
    }
}

/// The edits of each file, in their order.
pub(super) fn by_file(edits: &[Edit]) -> BTreeMap<&TreePath, Vec<&Edit>> {
    let mut by_file = BTreeMap::<_, Vec<_>>::new();
    for edit in edits {
        by_file.entry(&edit.file).or_default().push(edit);
    }
    by_file
}

/// A change to one key in the caller's name, which remembers what `files` have there now.
pub(super) fn edit_of(
    workspace: &Workspace,
    files: &State,
    file: &TreePath,
    key: &str,
    setting: Setting,
) -> Edit {
    let document = files.document(file).ok();
    Edit {
        file: file.clone(),
        key: key.to_owned(),
        setting,
        base: document.as_ref().and_then(|document| document.spelling(key)),
        around: document.and_then(|document| document.list_around(key)),
        author: workspace.caller.author.clone(),
        correlation_id: workspace.caller.correlation_id.clone(),
    }
}

fn removed_item(edit: &Edit) -> Option<Path> {
    Path::parse(&edit.key).filter(|_| edit.setting == Setting::Unset && edit.key.ends_with(']'))
}

/// With these made, every index still means what it does in the file.
pub(super) fn without_removed_items(edits: &[Edit]) -> Vec<Edit> {
    edits.iter().filter(|edit| removed_item(edit).is_none()).cloned().collect()
}

pub(super) fn files_of(edits: &[Edit]) -> Vec<TreePath> {
    edits.iter().map(|edit| edit.file.clone()).collect::<BTreeSet<_>>().into_iter().collect()
}

/// If the file was edited by hand after `whole` was staged for it: both together, if they fit.
fn merged(state: &State, edit: &Edit, whole: &Document) -> Option<Option<Document>> {
    let now = state.text(&edit.file);
    (now != edit.base && now.as_ref() != Some(&whole.text)).then(|| {
        let base = whole.with_text(edit.base.as_ref()?.expose()).ok()?;
        state.document(&edit.file).ok().filter(|_| now.is_some())?.with_change(&base, whole)
    })
}

/// Refuses edits whose key was changed by hand after they were staged.
pub(super) fn check_clashes(state: &State, edits: &[Edit]) -> Result<()> {
    let rewritten: BTreeSet<_> =
        edits.iter().filter(|edit| edit.is_whole()).map(|edit| &edit.file).collect();
    for edit in edits {
        let Edit { file, key, .. } = edit;
        let (name, word) = (edit.name(), edit.word());
        let (place, again) = match (&edit.setting, state.document(file)) {
            (Setting::Whole(text), _) => {
                match merged(state, edit, &Document::replacing(file, None, text.expose())?) {
                    Some(None) => (String::new(), "write it again".into()),
                    _ => continue,
                }
            }
            // A file that does not parse can have its repair staged, and edits on top of that.
            (_, Err(_)) if rewritten.contains(file) => continue,
            (_, Err(error)) => return Err(error),
            (_, Ok(document)) if !document.keeps_place(key, edit.around.as_ref()) => {
                let message = format!(
                    "{file}: items have moved since {name} was staged; nothing was changed"
                );
                return Err(Error::new(Kind::Conflict, message)
                    .hint(format!("drop it with `git env reset {word}`, and stage it again")));
            }
            (setting, Ok(document)) => {
                let base = edit.base.clone().map_or(Setting::Unset, Setting::Spelled);
                if document.spelling(key) == edit.base
                    || document.holds(key, &base)
                    || document.holds(key, setting)
                {
                    continue;
                }
                let line = document.get(key).map(|entry| format!(":{}", entry.line));
                (format!("{file}{}: ", line.unwrap_or_default()), format!("set {name} again"))
            }
        };
        let message =
            format!("{place}{name} was edited by hand after it was staged; nothing was changed");
        return Err(Error::new(Kind::Conflict, message)
            .hint(format!("keep the hand edit with `git env reset {word}`, or {again}")));
    }
    Ok(())
}

/// Writes what is staged, or with `keys`, only that part of it.
pub fn apply(
    workspace: &Workspace,
    keys: &[String],
    options: &Options,
    observer: &mut dyn Observer,
) -> Result<Outcome> {
    let _lock = options.lock(workspace, observer)?;
    let (chosen, rest) = split_stage(workspace, keys, None)?;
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
    /// The variables that an agent had asked for.
    pub declined: Vec<String>,
    pub dry_run: bool,
}

#[derive(Debug, Serialize)]
pub struct DroppedEdit {
    pub file: TreePath,
    pub variable: String,
}

/// Drops the staged edits of `keys`, or with none, all of them; in any file, or `only` in one.
pub fn reset(
    workspace: &Workspace,
    keys: &[String],
    only: Option<&TreePath>,
    dry_run: bool,
    progress: &mut dyn Progress,
) -> Result<Dropped> {
    let _lock = workspace.lock_unless(dry_run, progress)?;
    let (mut requests, staged) = (workspace.store.requests()?, workspace.store.stage()?);
    let is_declined =
        |name: &String| keys.contains(name) && staged.iter().all(|edit| edit.key != *name);
    let mut declined = Vec::new();
    for request in requests.iter_mut().filter(|it| !it.is_declined && is_declined(&it.name)) {
        request.is_declined = true;
        declined.push(request.name.clone());
    }
    let others: Vec<_> = keys.iter().filter(|key| !declined.contains(key)).cloned().collect();
    let (chosen, rest) = if others.is_empty() && !keys.is_empty() {
        (Vec::new(), staged)
    } else {
        split_stage(workspace, &others, only)?
    };
    let files = workspace.view(&files_of(&rest))?;
    if let Err(error) = staged_state(workspace, &files, &rest)
        && staged_state(workspace, &files, &workspace.store.stage()?).is_ok()
    {
        let message =
            format!("other staged changes build on that one ({error}); nothing was dropped");
        return Err(Error::new(Kind::Conflict, message).hint("name those too, or their file"));
    }
    // `encrypt` and `decrypt` stage a move as two edits.
    let settings = chosen.iter().filter(|edit| edit.setting != Setting::Unset);
    let dropped_keys: HashSet<_> = settings.map(|edit| &edit.key).collect();
    let was_moving =
        |removal: &&Edit| removal.setting == Setting::Unset && dropped_keys.contains(&removal.key);
    for removal in rest.iter().filter(was_moving) {
        let (name, file) = (removal.name(), &removal.file);
        workspace
            .notes
            .note(format!("{name} is still staged to leave {file}, and now goes nowhere"));
        workspace.notes.hint(format!("keep it there with `git env reset {}`", removal.word()));
    }
    if !dry_run {
        workspace.store.write_stage(&rest)?;
        (!declined.is_empty()).then(|| workspace.store.write_requests(&requests)).transpose()?;
    }
    let dropped =
        chosen.into_iter().map(|edit| DroppedEdit { variable: edit.name(), file: edit.file });
    Ok(Dropped { dropped: dropped.collect(), declined, dry_run })
}

fn split_stage(
    workspace: &Workspace,
    keys: &[String],
    only: Option<&TreePath>,
) -> Result<(Vec<Edit>, Vec<Edit>)> {
    let edits = workspace.store.stage()?;
    // A file's name stands for all that is staged for it.
    let files: Vec<_> = keys.iter().map(|key| workspace.path(key.as_ref()).ok()).collect();
    let is_in_reach = |edit: &Edit| only.is_none_or(|file| *file == edit.file);
    let staged_files: BTreeSet<_> = edits.iter().map(|edit| &edit.file).collect();
    let staged_keys: HashSet<_> =
        edits.iter().filter(|edit| is_in_reach(edit)).map(|edit| &edit.key).collect();
    let is_staged = |(key, file): &(&String, &Option<TreePath>)| {
        staged_keys.contains(key) || file.as_ref().is_some_and(|file| staged_files.contains(file))
    };
    if let Some((key, _)) = keys.iter().zip(&files).find(|named| !is_staged(named)) {
        let shown = Redactor::by_shape().name(&Value::new(key));
        return Err(Error::new(Kind::UnknownKey, format!("no change to {shown} is staged"))
            .hint("`git env status` shows what is")
            .suggest(key, edits.iter().filter(|it| it.name() == it.key).map(|it| &*it.key)));
    }
    let named_keys: HashSet<_> = keys.iter().collect();
    let named_files: BTreeSet<_> = files.iter().flatten().collect();
    Ok(edits.into_iter().partition(|edit| {
        keys.is_empty()
            || named_files.contains(&edit.file)
            || is_in_reach(edit) && named_keys.contains(&edit.key)
    }))
}
