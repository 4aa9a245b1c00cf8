//! Finds the keys that differ between two versions of one file, and reverts some of them.

use std::collections::{BTreeSet, HashSet};

use crate::error::Result;
use crate::format::{Document, EditOp, FileFormat, Path, Step, is_within};
use crate::fs::TreePath;
use crate::store::State;

/// The keys of `file` that differ, in file order. None of them lies inside another one. Returns
/// `None` if reverting keys cannot give the file its earlier values.
pub fn differing_keys(earlier: &State, current: &State, file: &TreePath) -> Option<Vec<String>> {
    let old = earlier.readable_document(file).ok()?;
    let new = current.readable_document(file).ok()?;
    let mut keys = Vec::new();
    for (key, [old_entry, new_entry]) in old.differing_entries(&new) {
        // A value that comes from a YAML anchor changes together with the anchor.
        if !new_entry.or(old_entry).is_some_and(|entry| entry.via_alias) {
            keys.extend(revertible_key(&old, &new, key));
        }
    }
    let keys = outermost_keys(keys, FileFormat::of(file));
    let is_created_or_deleted = earlier.content(file).is_none() || current.content(file).is_none();
    if keys.iter().any(String::is_empty) || (keys.is_empty() && is_created_or_deleted) {
        return None;
    }
    let mut reverted = current.clone();
    revert_keys(earlier, &mut reverted, file, &keys.iter().map(String::as_str).collect()).ok()?;
    let result = reverted.readable_document(file).ok()?;
    // A created file is deleted when all of its keys are reverted, so what remains is of no concern.
    let has_earlier_values =
        earlier.content(file).is_none() || old.differing_entries(&result).is_empty();
    has_earlier_values.then_some(keys)
}

/// The key to revert for a differing entry. The empty key stands for the whole file. Returns `None`
/// for an empty map that has keys in the other version, because those keys differ too.
fn revertible_key(old: &Document, new: &Document, key: &str) -> Option<String> {
    if !new.format().has_key_paths() {
        return Some(key.to_owned());
    }
    let steps = Path::parse(key).unwrap_or_default().0;
    let prefix = |length: usize| Path(steps[..length].to_vec()).to_string();
    let is_index = |step: &Step| matches!(step, Step::Index(_));
    if let (Some(first), Some(last)) =
        (steps.iter().position(is_index), steps.iter().rposition(is_index))
    {
        // Once items were added, removed or moved, an index does not name the same item in both
        // versions. Reverting single indexes would then make a list that never existed.
        let item = prefix(last + 1);
        let is_same_item = old.has(&item)
            && new.has(&item)
            && new.points_to_same_item(key, old.enclosing_list(key).as_ref());
        if !is_same_item {
            return Some(prefix(first));
        }
    }
    let is_map = |document: &Document| {
        document.raw_value(key).is_some_and(|json| json.expose().starts_with('{'))
    };
    if is_map(old) && is_map(new) { None } else { Some(key.to_owned()) }
}

/// Removes repeated keys, and the keys that lie inside another key.
fn outermost_keys(mut keys: Vec<String>, format: FileFormat) -> Vec<String> {
    let all: HashSet<_> = keys.iter().cloned().collect();
    let mut seen = HashSet::new();
    keys.retain(|key| {
        !format.enclosing_keys(key).any(|outer| all.contains(outer)) && seen.insert(key.clone())
    });
    keys
}

/// Gives the `keys` of `file` in `state` the values that they have in `earlier`. A file that has
/// been deleted comes back with only these keys.
pub fn revert_keys(
    earlier: &State,
    state: &mut State,
    file: &TreePath,
    keys: &BTreeSet<&str>,
) -> Result<()> {
    if keys.is_empty() {
        return Ok(());
    }
    let old = earlier.readable_document(file)?;
    let format = old.format();
    let is_reverted = |key: &str| {
        keys.contains(key) || format.enclosing_keys(key).any(|outer| keys.contains(outer))
    };
    let mut edits = Vec::new();
    if state.content(file).is_none() {
        state.copy_file_from(earlier, file);
        let others =
            old.entries.iter().filter(|entry| !entry.via_alias && !is_reverted(&entry.key));
        // The last key comes first, so that no removal shifts the index of another one.
        let others = others.rev().map(|entry| outermost_list(&entry.key, format).to_owned());
        let others = outermost_keys(others.collect(), format);
        edits.extend(others.into_iter().map(|key| (key, EditOp::Unset)));
    } else {
        let new = state.readable_document(file)?;
        for key in keys {
            let edit = match old.raw_value(key) {
                Some(value) => (key.to_string(), EditOp::Raw(value)),
                None => (path_to_remove(&old, &new, key, is_reverted).to_owned(), EditOp::Unset),
            };
            if edits.last() != Some(&edit) {
                edits.push(edit);
            }
        }
    }
    let edited = Document::clone(&*state.readable_document(file)?).edit_all(&edits)?;
    state.set_document(edited.into())
}

/// The key of the outermost list that contains `key`, or else `key` itself.
fn outermost_list(key: &str, format: FileFormat) -> &str {
    let is_list =
        |outer: &&str| key[outer.len()..].starts_with('[') && Path::parse(outer).is_some();
    format.enclosing_keys(key).find(is_list).unwrap_or(key)
}

/// A map that was added together with its keys is removed together with the last of them.
fn path_to_remove<'k>(
    old: &Document,
    new: &Document,
    key: &'k str,
    is_reverted: impl Fn(&str) -> bool,
) -> &'k str {
    let becomes_empty = |outer: &&str| {
        let mut inside = new.entries.iter().filter(|entry| is_within(&entry.key, outer));
        new.has(outer) && !old.has(outer) && inside.all(|entry| is_reverted(&entry.key))
    };
    new.format().enclosing_keys(key).find(becomes_empty).unwrap_or(key)
}
