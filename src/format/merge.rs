//! How two versions of a document differ, and taking a change back out of a third.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffOp, DiffTag, capture_diff_slices_deadline};

use super::{Document, Entry, Path, Setting, Type, is_within, line_ranges};
use crate::error::{Error, Kind, Result};

impl Document {
    /// The entries of each side, less those that both start and end with.
    pub fn unlike<'a>(&'a self, new: &'a Self) -> [&'a [Entry]; 2] {
        let same = |(a, b): &(&Entry, &Entry)| {
            a.key == b.key && a.label == b.label && Entry::read_alike(Some(a), Some(b))
        };
        let start = self.entries.iter().zip(&new.entries).take_while(same).count();
        let [olds, news] = [self, new].map(|document| &document.entries[start..]);
        let end = olds.iter().rev().zip(news.iter().rev()).take_while(same).count();
        [&olds[..olds.len() - end], &news[..news.len() - end]]
    }

    /// The keys that read differently, with their entries on either side, in the files' own order.
    pub fn differing_entries<'a>(
        &'a self,
        new: &'a Self,
    ) -> Vec<(&'a str, [Option<&'a Entry>; 2])> {
        let [olds, news] = self.unlike(new);
        let suspects = news.iter().chain(olds);
        let mut sides: BTreeMap<_, _> =
            suspects.clone().map(|entry| (entry.key.as_str(), [None; 2])).collect();
        // A dotenv file can have the same key again, outside the part that differs.
        let searched =
            if self.is_nested() { [olds, news] } else { [&self.entries[..], &new.entries] };
        for (side, entries) in searched.into_iter().enumerate() {
            for entry in entries {
                if let Some(found) = sides.get_mut(entry.key.as_str()) {
                    found[side] = Some(entry);
                }
            }
        }
        let in_order = suspects.filter_map(|entry| sides.remove_entry(entry.key.as_str()));
        in_order.filter(|(_, [a, b])| !Entry::read_alike(*a, *b)).collect()
    }

    /// The settings that give any version of this file what `new` has wherever it differs from this.
    pub fn settings_toward(&self, new: &Self) -> Vec<(String, Setting)> {
        let mut settings = Vec::new();
        for (key, [was, becomes]) in self.differing_entries(new) {
            let setting = match (becomes, new.spelling(key)) {
                // It follows its anchor, or is a list or map that has been filled.
                _ if becomes.or(was).is_some_and(|entry| entry.borrowed) => continue,
                (None, Some(_)) => continue,
                (Some(_), Some(spelling)) => (key.to_owned(), Setting::Spelled(spelling)),
                (_, None) => {
                    let mut places = self.parents(key).into_iter();
                    (places.find(|parent| !new.has(parent)).unwrap_or(key.into()), Setting::Unset)
                }
            };
            settings.extend((settings.last() != Some(&setting)).then_some(setting));
        }
        settings
    }

    /// The paths that lead to `key`, outermost first.
    fn parents(&self, key: &str) -> Vec<String> {
        let steps = Path::parse(key).filter(|_| self.is_nested()).unwrap_or_default().0;
        (1..steps.len()).map(|depth| Path(steps[..depth].to_vec()).to_string()).collect()
    }

    /// By line index. Past the deadline it is still right, only longer than it need be.
    pub fn differing_lines(&self, new: &Self) -> Vec<DiffOp> {
        let deadline = Instant::now() + Duration::from_secs(1);
        capture_diff_slices_deadline(Algorithm::Myers, &self.lines(), &new.lines(), Some(deadline))
    }

    fn lines(&self) -> Vec<&str> {
        let text = self.text.expose();
        line_ranges(text).map(|line| &text[line]).collect()
    }

    /// This document, less the change from `before` to `after`. Also returns the keys of that
    /// change that have been edited again, and so are left alone.
    pub fn without_change(&self, before: &Self, after: &Self) -> Result<(Self, Vec<String>)> {
        let replay = Replay::new(self, after, before);
        let merged = replay.by_lines().map_or_else(|| replay.by_keys(), Ok)?;
        Ok((merged, replay.clashes))
    }

    /// This document with the change from `before` to `after`, comments and all, or `None` if it has
    /// been edited in the same places.
    pub fn with_change(&self, before: &Self, after: &Self) -> Option<Self> {
        Some(Replay::new(self, before, after))
            .filter(|replay| replay.clashes.is_empty())?
            .by_lines()
    }
}

/// The change `from` one version `to` another, to be made in a third.
struct Replay<'a> {
    now: &'a Document,
    from: &'a Document,
    to: &'a Document,
    /// The keys that are to change, with what they become.
    moving: Vec<(&'a str, Option<&'a Entry>)>,
    clashes: Vec<String>,
}

impl<'a> Replay<'a> {
    fn new(now: &'a Document, from: &'a Document, to: &'a Document) -> Self {
        let (entries, mut moving, mut clashes) = (now.by_key(), Vec::new(), Vec::new());
        for (key, [was, becomes]) in from.differing_entries(to) {
            if Entry::read_alike(entries.get(key).copied(), was) {
                moving.push((key, becomes));
            } else if !Entry::read_alike(entries.get(key).copied(), becomes) {
                clashes.push(key.to_owned());
            }
        }
        // A list or a map is an entry only while it is empty, which others may have changed.
        let is_filled = |key: &str| {
            let inside = entries
                .range(key..)
                .map(|(other, _)| *other)
                .take_while(|other| other.starts_with(key));
            inside.filter(|other| is_within(other, key)).any(|other| from.get(other).is_none())
        };
        moving.retain(|(key, becomes)| {
            becomes.is_none_or(|entry| entry.kind != Some(Type::Json)) || !is_filled(key)
        });
        Self { now, from, to, moving, clashes }
    }

    /// Whether exactly the right keys change.
    fn is_right(&self, merged: &Document) -> bool {
        let (entries, moving) = (merged.by_key(), BTreeMap::from_iter(self.moving.iter().copied()));
        let is_expected = |(key, sides): &(&str, [Option<&Entry>; 2])| {
            moving.contains_key(key)
                || sides.iter().flatten().all(|entry| entry.kind == Some(Type::Json))
        };
        // A line that somebody has put back by hand is not put back a second time.
        let repeats = |document: &Document| document.entries.len() - document.by_key().len();
        self.now.differing_entries(merged).iter().all(is_expected)
            && repeats(merged)
                <= repeats(self.now) + repeats(self.to).saturating_sub(repeats(self.from))
            && moving
                .iter()
                .all(|(key, becomes)| Entry::read_alike(entries.get(key).copied(), *becomes))
    }

    /// This also moves comments, and puts a removed key back above those that refer to it.
    fn by_lines(&self) -> Option<Document> {
        let merged = self.now.with_text(&merge_lines(self.from, [self.to, self.now])?).ok();
        merged.filter(|merged| self.is_right(merged))
    }

    fn by_keys(&self) -> Result<Document> {
        let (removals, settings): (Vec<(&str, _)>, Vec<(&str, _)>) =
            self.moving.iter().copied().partition(|(_, becomes)| becomes.is_none());
        let removals = self.widest_removals(removals.into_iter().map(|(key, _)| key).collect());
        let mut edits: Vec<_> = removals.into_iter().map(|key| (key, Setting::Unset)).collect();
        for (key, entry) in settings {
            if entry.is_some_and(|entry| !entry.borrowed) {
                let setting = self.to.spelling(key).map_or(Setting::Unset, Setting::Spelled);
                edits.push((key.to_owned(), setting));
            }
        }
        let merged = self.now.clone().edited_all(&edits)?;
        self.is_right(&merged).then_some(merged).ok_or_else(|| {
            let message = format!(
                "{} has been edited in the same places since; nothing was undone",
                self.now.path
            );
            Error::new(Kind::Conflict, message)
                .hint("`git env backup list` shows its earlier versions")
        })
    }

    /// The paths to remove so that `keys` are gone. A parent that came with its keys and holds nothing
    /// else is removed in their place. The last comes first, so that a list's items keep their places.
    fn widest_removals(&self, keys: Vec<&str>) -> Vec<String> {
        let removed: HashSet<_> = keys.iter().copied().collect();
        let others = self.now.entries.iter().filter(|entry| !removed.contains(&*entry.key));
        let mut others: Vec<_> = others.map(|entry| entry.key.as_str()).collect();
        others.sort_unstable();
        let holds_others = |parent: &str| {
            let has_key_from = |start: String| {
                let next = others.get(others.partition_point(|key| **key < *start));
                next.is_some_and(|key| key.starts_with(&start))
            };
            others.binary_search(&parent).is_ok()
                || has_key_from(format!("{parent}."))
                || has_key_from(format!("{parent}["))
        };
        let widest = |key: &str| {
            let mut parents = self.now.parents(key).into_iter();
            let goes = |parent: &String| !self.to.has(parent) && !holds_others(parent);
            parents.find(goes).unwrap_or_else(|| key.to_owned())
        };
        let mut seen = HashSet::new();
        keys.into_iter().rev().map(widest).filter(|path| seen.insert(path.clone())).collect()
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
    let (lines, mut merged, mut at) = (base.lines(), String::new(), 0);
    for (replaced, text) in hunks {
        merged += &(lines.get(at..replaced.start)?.concat() + &text);
        at = replaced.end;
    }
    Some(merged + &lines[at..].concat())
}
