//! Compares two versions of a document, and applies or reverts their difference in a third version.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffOp, DiffTag, capture_diff_slices_deadline};

use super::{Document, EditOp, Entry, Path, Type, is_within, line_ranges};
use crate::diagnostic::FormatHint;
use crate::error::{Error, Kind, Result};

/// The effective entry of one key in two versions of a document. `None` if a version lacks the key.
#[derive(Default)]
struct EntryVersions<'a> {
    old: Option<&'a Entry>,
    new: Option<&'a Entry>,
}

impl Document {
    /// The entries of `[self, new]`, without the equal entries at the start and at the end.
    pub fn trim_common_entries<'a>(&'a self, new: &'a Self) -> [&'a [Entry]; 2] {
        let same = |(a, b): &(&Entry, &Entry)| {
            a.key == b.key && a.label == b.label && Entry::have_same_value(Some(a), Some(b))
        };
        let start = self.entries.iter().zip(&new.entries).take_while(same).count();
        let [old_entries, new_entries] = [self, new].map(|document| &document.entries[start..]);
        let end = old_entries.iter().rev().zip(new_entries.iter().rev()).take_while(same).count();
        [&old_entries[..old_entries.len() - end], &new_entries[..new_entries.len() - end]]
    }

    /// The keys whose values differ, in file order, each with its `[old, new]` entries.
    pub fn differing_entries<'a>(
        &'a self,
        new: &'a Self,
    ) -> Vec<(&'a str, [Option<&'a Entry>; 2])> {
        let [old_entries, new_entries] = self.trim_common_entries(new);
        let candidates = new_entries.iter().chain(old_entries);
        let mut versions: BTreeMap<_, _> = candidates
            .clone()
            .map(|entry| (entry.key.as_str(), EntryVersions::default()))
            .collect();
        // A dotenv file can have the same key again, outside the part that differs.
        let search_whole_file = self.format.lists_duplicate_keys();
        let old_to_search = if search_whole_file { &self.entries } else { old_entries };
        let new_to_search = if search_whole_file { &new.entries } else { new_entries };
        for entry in old_to_search {
            if let Some(found) = versions.get_mut(entry.key.as_str()) {
                found.old = Some(entry);
            }
        }
        for entry in new_to_search {
            if let Some(found) = versions.get_mut(entry.key.as_str()) {
                found.new = Some(entry);
            }
        }
        let has_same_lines = |found: &EntryVersions| {
            found.old.zip(found.new).is_some_and(|(old_entry, new_entry)| {
                self.text.expose()[old_entry.span.clone()]
                    == new.text.expose()[new_entry.span.clone()]
            })
        };
        candidates
            .filter_map(|entry| versions.remove_entry(entry.key.as_str()))
            .filter(|(_, found)| !Entry::have_same_value(found.old, found.new))
            // An edit can change which dialect an INI file seems to have, but not these keys.
            .filter(|(_, found)| self.flat.is_none() || !has_same_lines(found))
            .map(|(key, found)| (key, [found.old, found.new]))
            .collect()
    }

    /// The edits that turn this document into `new`. They can be applied to any version of the
    /// file.
    pub fn edits_to_match(&self, new: &Self) -> Vec<(String, EditOp)> {
        let mut ops = Vec::new();
        for (key, [old_entry, new_entry]) in self.differing_entries(new) {
            let op = match (new_entry, new.raw_value(key)) {
                // Skip a value that comes from a YAML anchor.
                _ if new_entry.or(old_entry).is_some_and(|entry| entry.via_alias) => continue,
                // Skip an empty list or map that got items. Those items have their own keys.
                (None, Some(_)) => continue,
                (Some(_), Some(raw_value)) => (key.to_owned(), EditOp::Raw(raw_value)),
                (_, None) => {
                    let removed_parent = self.parents(key).into_iter().find(|path| !new.has(path));
                    (removed_parent.unwrap_or(key.into()), EditOp::Unset)
                }
            };
            if ops.last() != Some(&op) {
                ops.push(op);
            }
        }
        ops
    }

    /// The paths that lead to `key`, outermost first.
    fn parents(&self, key: &str) -> Vec<String> {
        if !self.format.has_key_paths() {
            return Vec::new();
        }
        let steps = Path::parse(key).unwrap_or_default().0;
        (1..steps.len()).map(|depth| Path(steps[..depth].to_vec()).to_string()).collect()
    }

    /// A line diff from this document to `new`. After one second the search stops; the diff is then
    /// still correct, but may not be the shortest.
    pub fn differing_lines(&self, new: &Self) -> Vec<DiffOp> {
        let deadline = Instant::now() + Duration::from_secs(1);
        capture_diff_slices_deadline(Algorithm::Myers, &self.lines(), &new.lines(), Some(deadline))
    }

    fn lines(&self) -> Vec<&str> {
        let text = self.text.expose();
        line_ranges(text).map(|line| &text[line]).collect()
    }

    /// Reverts the change from `before` to `after` in this document. Also returns the keys that
    /// were edited again after that change. Those keys are not reverted.
    pub fn without_change(&self, before: &Self, after: &Self) -> Result<(Self, Vec<String>)> {
        let replay = Replay::new(self, after, before);
        let merged = match replay.merge_by_lines() {
            Some(merged) => merged,
            None => replay.merge_by_keys()?,
        };
        Ok((merged, replay.conflicts))
    }

    /// Applies the change from `before` to `after`, including comments, to this document. Returns
    /// `None` if this document was edited in the same places.
    pub fn with_change(&self, before: &Self, after: &Self) -> Option<Self> {
        let replay = Replay::new(self, before, after);
        if !replay.conflicts.is_empty() {
            return None;
        }
        replay.merge_by_lines()
    }
}

/// Applies the difference between `from` and `to` to the `current` document.
struct Replay<'a> {
    current: &'a Document,
    from: &'a Document,
    to: &'a Document,
    /// The keys to change, each with its new entry, or `None` to remove the key.
    planned: Vec<(&'a str, Option<&'a Entry>)>,
    /// The keys whose current value matches neither `from` nor `to`.
    conflicts: Vec<String>,
}

impl<'a> Replay<'a> {
    fn new(current: &'a Document, from: &'a Document, to: &'a Document) -> Self {
        let entries = current.by_key();
        let mut planned = Vec::new();
        let mut conflicts = Vec::new();
        for (key, [old_entry, new_entry]) in from.differing_entries(to) {
            if Entry::have_same_value(entries.get(key).copied(), old_entry) {
                planned.push((key, new_entry));
            } else if !Entry::have_same_value(entries.get(key).copied(), new_entry) {
                conflicts.push(key.to_owned());
            }
        }
        // A list or a map is an entry only while it is empty. Do not make it empty if another edit
        // has added items to it.
        let is_filled = |key: &str| {
            let inside = entries
                .range(key..)
                .map(|(other, _)| *other)
                .take_while(|other| other.starts_with(key));
            inside.filter(|other| is_within(other, key)).any(|other| from.get(other).is_none())
        };
        planned.retain(|(key, new_entry)| {
            new_entry.is_none_or(|entry| entry.kind != Some(Type::Json)) || !is_filled(key)
        });
        Self { current, from, to, planned, conflicts }
    }

    /// Whether `merged` has all the planned changes and no others.
    fn has_expected_changes(&self, merged: &Document) -> bool {
        let entries = merged.by_key();
        let planned = BTreeMap::from_iter(self.planned.iter().copied());
        let is_expected = |(key, sides): &(&str, [Option<&Entry>; 2])| {
            planned.contains_key(key)
                || sides.iter().flatten().all(|entry| entry.kind == Some(Type::Json))
        };
        // Count duplicate keys, so that a line that was restored manually is not added again.
        let duplicate_count =
            |document: &Document| document.entries.len() - document.by_key().len();
        self.current.differing_entries(merged).iter().all(is_expected)
            && duplicate_count(merged)
                <= duplicate_count(self.current)
                    + duplicate_count(self.to).saturating_sub(duplicate_count(self.from))
            && planned.iter().all(|(key, new_entry)| {
                Entry::have_same_value(entries.get(key).copied(), *new_entry)
            })
    }

    /// Merges line by line. Unlike `merge_by_keys`, this also moves comments, and restores a
    /// removed key above the values that refer to it.
    fn merge_by_lines(&self) -> Option<Document> {
        let merged = self.current.with_text(&merge_lines(self.from, [self.to, self.current])?).ok();
        merged.filter(|merged| self.has_expected_changes(merged))
    }

    fn merge_by_keys(&self) -> Result<Document> {
        let (removals, assignments): (Vec<(&str, _)>, Vec<(&str, _)>) =
            self.planned.iter().copied().partition(|(_, new_entry)| new_entry.is_none());
        let removals = self.paths_to_remove(removals.into_iter().map(|(key, _)| key).collect());
        let mut edits: Vec<_> = removals.into_iter().map(|key| (key, EditOp::Unset)).collect();
        for (key, entry) in assignments {
            if entry.is_some_and(|entry| !entry.via_alias) {
                let op = self.to.raw_value(key).map_or(EditOp::Unset, EditOp::Raw);
                edits.push((key.to_owned(), op));
            }
        }
        let merged = self.current.clone().edit_all(&edits)?;
        if !self.has_expected_changes(&merged) {
            let message = format!(
                "{} has been edited in the same places since that change; nothing was undone",
                self.current.path
            );
            return Err(Error::new(Kind::Conflict, message).hint(FormatHint::ListBackups));
        }
        Ok(merged)
    }

    /// The paths to remove so that `keys` are gone. If a parent was added together with its keys
    /// and contains nothing else, the parent is removed instead. The order is reversed, so that a
    /// removal does not shift the indexes of the remaining paths.
    fn paths_to_remove(&self, keys: Vec<&str>) -> Vec<String> {
        let removed: HashSet<_> = keys.iter().copied().collect();
        let others = self.current.entries.iter().filter(|entry| !removed.contains(&*entry.key));
        let mut others: Vec<_> = others.map(|entry| entry.key.as_str()).collect();
        others.sort_unstable();
        let contains_other_keys = |parent: &str| {
            let has_key_from = |start: String| {
                let next = others.get(others.partition_point(|key| **key < *start));
                next.is_some_and(|key| key.starts_with(&start))
            };
            others.binary_search(&parent).is_ok()
                || has_key_from(format!("{parent}."))
                || has_key_from(format!("{parent}["))
        };
        let outermost_removable = |key: &str| {
            let mut parents = self.current.parents(key).into_iter();
            let is_removable =
                |parent: &String| !self.to.has(parent) && !contains_other_keys(parent);
            parents.find(is_removable).unwrap_or_else(|| key.to_owned())
        };
        let mut seen = HashSet::new();
        keys.into_iter()
            .rev()
            .map(outermost_removable)
            .filter(|path| seen.insert(path.clone()))
            .collect()
    }
}

/// `base` with the changes of both sides, or `None` if they overlap.
fn merge_lines(base: &Document, sides: [&Document; 2]) -> Option<String> {
    let mut hunks: Vec<(Range<usize>, String)> = Vec::new();
    for side in sides {
        let lines = side.lines();
        let changed =
            base.differing_lines(side).into_iter().filter(|op| op.tag() != DiffTag::Equal);
        hunks.extend(changed.map(|op| (op.old_range(), lines[op.new_range()].concat())));
    }
    hunks.sort_by_key(|(replaced, _)| (replaced.start, replaced.end));
    hunks.dedup();
    let lines = base.lines();
    let mut merged = String::new();
    let mut at = 0;
    for (replaced, text) in hunks {
        merged += &(lines.get(at..replaced.start)?.concat() + &text);
        at = replaced.end;
    }
    Some(merged + &lines[at..].concat())
}
