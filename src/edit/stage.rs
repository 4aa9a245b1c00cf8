//! The stage is a list of edits, each for one key or for a whole file. This file creates edits,
//! selects them, and computes the content that files have after them. It writes nothing to disk.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::rc::Rc;

use crate::diagnostic::EditHint;
use crate::error::{Error, Kind, Result};
use crate::format::{Document, EditOp, Path};
use crate::fs::TreePath;
use crate::project::Project;
use crate::secret::Redactor;
use crate::store::{StagedEdit, State};
use crate::transaction::SymlinkAliases;
use crate::value::Value;

/// Creates an edit of one key, with the caller as its author. The edit records the value that the
/// key has in `on_disk`, so that `apply` can detect a later manual edit.
pub fn key_edit(
    project: &Project,
    on_disk: &State,
    file: &TreePath,
    key: &str,
    op: EditOp,
) -> StagedEdit {
    let document = on_disk.document(file).ok();
    StagedEdit {
        file: file.clone(),
        key: key.to_owned(),
        op,
        base: document.as_ref().and_then(|document| document.raw_value(key)),
        enclosing_list: document.and_then(|document| document.enclosing_list(key)),
        author: project.caller.author.clone(),
        correlation_id: project.caller.correlation_id.clone(),
        renames: Vec::new(),
    }
}

/// Creates an edit that replaces a whole file with `new`. `old_text` is the text that the edit is
/// based on, or `None` for a new file.
pub fn whole_file_edit(project: &Project, new: &Document, old_text: Option<Value>) -> StagedEdit {
    StagedEdit {
        file: new.path.clone(),
        key: new.path.to_string(),
        op: EditOp::Whole(new.text.clone()),
        base: old_text,
        enclosing_list: None,
        author: project.caller.author.clone(),
        correlation_id: project.caller.correlation_id.clone(),
        renames: Vec::new(),
    }
}

/// The files that `edits` change, sorted and without duplicates.
pub fn files_changed_by(edits: &[StagedEdit]) -> Vec<TreePath> {
    let files: BTreeSet<_> = edits.iter().map(|edit| edit.file.clone()).collect();
    files.into_iter().collect()
}

/// Groups `edits` by file, and keeps their order within each file.
pub fn group_by_file(edits: &[StagedEdit]) -> BTreeMap<&TreePath, Vec<&StagedEdit>> {
    let mut by_file = BTreeMap::<_, Vec<_>>::new();
    for edit in edits {
        by_file.entry(&edit.file).or_default().push(edit);
    }
    by_file
}

/// Returns `state` with `edits` applied. It does not check for conflicts with manual edits.
pub fn staged_state(project: &Project, state: &State, edits: &[StagedEdit]) -> Result<State> {
    apply_to_state(project, state, edits, Err)
}

/// Returns `state` with `edits` applied, but leaves a file unchanged if one of its edits fails.
pub fn staged_state_ignoring_errors(
    project: &Project,
    state: &State,
    edits: &[StagedEdit],
) -> Result<State> {
    apply_to_state(project, state, edits, |_| Ok(()))
}

/// Returns `state` with `edits` applied. `on_error` decides whether an error in one file stops the
/// work on the other files.
fn apply_to_state(
    project: &Project,
    state: &State,
    edits: &[StagedEdit],
    on_error: impl Fn(Error) -> Result<()>,
) -> Result<State> {
    let mut after = state.clone();
    if edits.is_empty() {
        return Ok(after);
    }
    let by_file = group_by_file(edits);
    let symlink_aliases =
        SymlinkAliases::new(project, state.files.keys().chain(by_file.keys().copied()));
    for (path, edits) in by_file {
        let mut edit_file = |edits| {
            if let Some(edited) = document_after_edits(&after, path, edits)? {
                project.put_document(&mut after, Rc::new(edited))?;
                symlink_aliases.copy_to_aliases(&mut after, path, &BTreeSet::new());
            }
            Ok(())
        };
        if let Err(error) = edit_file(edits) {
            on_error(error)?;
        }
    }
    Ok(after)
}

/// The file at `path` with `edits` applied, or `None` if they change nothing.
fn document_after_edits(
    state: &State,
    path: &TreePath,
    mut edits: Vec<&StagedEdit>,
) -> Result<Option<Document>> {
    // An index in a key refers to the list as it is in the file. Removing an item shifts the later
    // indexes, so removals come last, and start at the end of the list.
    edits.sort_by_cached_key(|edit| removed_list_item(edit).map(Reverse));
    let mut replaced_document = None;
    let mut key_edits = Vec::new();
    for edit in edits {
        let EditOp::Whole(text) = &edit.op else {
            key_edits.push((edit.key.as_str(), &edit.op));
            continue;
        };
        let staged = Document::parse_replacement(path, state.content(path), text.expose())?;
        replaced_document = Some(match merge_with_manual_edits(state, edit, &staged) {
            Merge::Merged(merged) => *merged,
            Merge::NotNeeded | Merge::Conflict => staged,
        });
    }
    match replaced_document {
        Some(document) => Ok(document.edit_all_if_different(&key_edits)?.or(Some(document))),
        None => state.document(path)?.edit_all_if_different(&key_edits),
    }
}

/// The path of the list item that `edit` removes, or `None` for any other edit.
fn removed_list_item(edit: &StagedEdit) -> Option<Path> {
    if edit.op == EditOp::Unset && edit.key.ends_with(']') { Path::parse(&edit.key) } else { None }
}

/// `edits` without those that remove a list item. After the remaining edits are applied, every
/// index still refers to the same item as in the file.
pub fn without_list_item_removals(edits: &[StagedEdit]) -> Vec<StagedEdit> {
    edits.iter().filter(|edit| removed_list_item(edit).is_none()).cloned().collect()
}

/// The result of merging the staged text of a whole file with later manual edits of that file.
pub enum Merge {
    /// The file was not edited manually, or it already has the staged text.
    NotNeeded,
    Merged(Box<Document>),
    Conflict,
}

/// Merges `staged`, the new text from the whole-file `edit`, with the file as it is in `state`.
pub fn merge_with_manual_edits(state: &State, edit: &StagedEdit, staged: &Document) -> Merge {
    let current_text = state.text(&edit.file);
    if current_text == edit.base || current_text.as_ref() == Some(&staged.text) {
        return Merge::NotNeeded;
    }
    if current_text.is_some()
        && let Some(base_text) = &edit.base
        && let Ok(base) = staged.with_text(base_text.expose())
        && let Ok(current) = state.document(&edit.file)
        && let Some(merged) = current.with_change(&base, staged)
    {
        return Merge::Merged(Box::new(merged));
    }
    Merge::Conflict
}

/// The staged edits, divided by whether the user named them.
pub struct SplitStage {
    pub selected: Vec<StagedEdit>,
    pub remaining: Vec<StagedEdit>,
}

impl SplitStage {
    /// The files of a rename are selected together, because a part of it would break the config.
    pub fn new(edits: Vec<StagedEdit>, is_selected: impl Fn(&StagedEdit) -> bool) -> Self {
        let has_rename = edits.iter().any(|edit| edit.is_rename() && is_selected(edit));
        let (selected, remaining) = edits
            .into_iter()
            .partition(|edit| is_selected(edit) || (has_rename && edit.is_rename()));
        Self { selected, remaining }
    }
}

/// Selects the staged edits of `names`, or all edits if `names` is empty. A name is a key or a
/// file. With `only_file`, a key matches only in that file. A name without an edit is an error.
pub fn split_stage(
    project: &Project,
    names: &[String],
    only_file: Option<&TreePath>,
) -> Result<SplitStage> {
    let edits = project.store.staged_edits()?;
    let names_as_paths: Vec<_> =
        names.iter().map(|name| project.to_tree_path(name.as_ref()).ok()).collect();
    let passes_file_filter = |edit: &StagedEdit| only_file.is_none_or(|file| *file == edit.file);
    let staged_files: BTreeSet<_> = edits.iter().map(|edit| &edit.file).collect();
    let staged_keys: HashSet<_> =
        edits.iter().filter(|edit| passes_file_filter(edit)).flat_map(StagedEdit::names).collect();
    for (name, path) in names.iter().zip(&names_as_paths) {
        let is_staged_file = path.as_ref().is_some_and(|path| staged_files.contains(path));
        if staged_keys.contains(name) || is_staged_file {
            continue;
        }
        let redacted_name = Redactor::by_shape().name(&Value::new(name));
        let printable_keys = edits
            .iter()
            .filter(|edit| edit.display_key() == edit.key)
            .map(|edit| edit.key.as_str());
        return Err(Error::new(
            Kind::UnknownKey,
            format!("no change to {redacted_name} is staged"),
        )
        .hint(EditHint::ShowStagedChanges)
        .suggest(name, printable_keys));
    }
    let named_keys: HashSet<_> = names.iter().collect();
    let named_files: BTreeSet<_> = names_as_paths.iter().flatten().collect();
    Ok(SplitStage::new(edits, |edit| {
        names.is_empty()
            || named_files.contains(&edit.file)
            || (passes_file_filter(edit) && edit.names().any(|name| named_keys.contains(name)))
    }))
}
