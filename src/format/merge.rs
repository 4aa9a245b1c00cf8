//! How two versions of a document differ, and taking a change back out of a third.

use std::collections::BTreeMap;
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
                    (
                        places.find(|parent| new.spelling(parent).is_none()).unwrap_or(key.into()),
                        Setting::Unset,
                    )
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
        let (removals, settings): (Vec<_>, Vec<_>) =
            self.moving.iter().partition(|(_, becomes)| becomes.is_none());
        let mut merged = self.now.clone();
        // From the end, so that a list's other items keep their places.
        for (key, _) in removals.into_iter().rev() {
            let key = self.widest_removal(&merged, key);
            merged = merged.edited(&key, &Setting::Unset)?;
        }
        for (key, _) in
            settings.into_iter().filter(|(_, entry)| entry.is_some_and(|entry| !entry.borrowed))
        {
            merged = merged
                .edited(key, &self.to.spelling(key).map_or(Setting::Unset, Setting::Spelled))?;
        }
        self.is_right(&merged).then_some(merged).ok_or_else(|| {
            let message = format!(
                "{} has been edited in the same places since; nothing was undone",
                self.now.path
            );
            Error::new(Kind::Conflict, message)
                .hint("`git env backup list` shows its earlier versions")
        })
    }

    /// `key`, or the parent that came with it and holds nothing else.
    fn widest_removal(&self, document: &Document, key: &str) -> String {
        let goes = |parent: &String| {
            let mut inside = document.entries.iter().filter(|entry| is_within(&entry.key, parent));
            self.to.spelling(parent).is_none() && inside.all(|entry| entry.key == key)
        };
        document.parents(key).into_iter().find(goes).unwrap_or_else(|| key.to_owned())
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
