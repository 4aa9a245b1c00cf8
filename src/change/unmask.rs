//! Gives the masks in a file that comes back the values that they stood for.
//!
//! A mask belongs to its key, not to its line, since many lines read `password: ***redacted***`.
//! Where it cannot be told which value is meant, nothing is guessed.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use similar::DiffTag;

use crate::error::{Error, Kind, Result};
use crate::format::{Document, Entry, Path, Setting, Step, line_number, line_ranges};
use crate::secret::{Mask, Redactor};
use crate::value::{MASK, Value};

/// `new` with the values of `real` for its masks.
pub fn unmask(redactor: &Redactor, real: &Document, new: Document) -> Result<Document> {
    let (text, masks) = redactor.file(real);
    let shown = real
        .with_text(text.as_str())
        .map_err(|_| stranger(&new, new.text.expose().find(MASK).unwrap_or(0)))?;
    let mut restorer = Restorer {
        marks: marks(real, &shown, &masks),
        shown: &shown,
        new: &new,
        splices: BTreeMap::new(),
    };
    let origins = restorer.origins()?;
    let (mut exact, mut values) = (Vec::new(), Vec::new());
    for (entry, origin) in &origins {
        values.push(entry.value.clone());
        exact.extend(restorer.value(entry, origin)?.then_some((&entry.key, &origin.key)));
    }
    values.sort_by_key(|value| value.start);
    restorer.rest(&values, &origins)?;

    let (mut text, mut at) = (String::new(), 0);
    for (start, (end, replacement)) in &restorer.splices {
        text.extend([&new.text.expose()[at..*start], replacement]);
        at = *end;
    }
    let mut restored = new.with_text(&(text + &new.text.expose()[at..]))?;
    // Its old spelling may mean something else where a value stands now.
    let (olds, news) = (real.by_key(), restored.by_key());
    exact.retain(|(key, origin)| {
        olds.contains_key(origin.as_str())
            && !Entry::read_alike(
                news.get(key.as_str()).copied(),
                olds.get(origin.as_str()).copied(),
            )
    });
    for (key, origin) in exact {
        restored = restored
            .edited(key, &real.spelling(origin).map_or(Setting::Unset, Setting::Spelled))?;
    }
    let count = |document: &Document| document.text.expose().matches(MASK).count();
    match restored.text.expose().find(MASK).filter(|_| count(&restored) > count(real)) {
        Some(at) => Err(stranger(&restored, at)),
        None => Ok(restored),
    }
}

fn stranger(document: &Document, at: usize) -> Error {
    let cause = "it is not clear which value this mask stands for; nothing was changed";
    Error::at(Kind::Refused, &document.path, line_number(document.text.expose(), at), cause).hint(
        "a mask keeps its value only under the key that it was shown with; write the value itself",
    )
}

/// A mask in the text that was shown.
struct Mark {
    /// With any quotes that came with it.
    place: Range<usize>,
    real: Value,
}

fn marks(real: &Document, shown: &Document, masks: &[Mask]) -> Vec<Mark> {
    let (mut at, mut shown_at) = (0, 0);
    let mark = |mask: &Mask| {
        let start = shown_at + mask.real.start - at;
        (at, shown_at) = (mask.real.end, start + mask.shown.len());
        Mark { place: start..shown_at, real: Value::new(&real.text.expose()[mask.real.clone()]) }
    };
    let mut marks: Vec<_> = masks.iter().map(mark).collect();
    // The file may itself hold the words of the mask.
    let is_known = |at: &usize| {
        marks
            .get(marks.partition_point(|mark| mark.place.end <= *at))
            .is_some_and(|mark| mark.place.contains(at))
    };
    let own: Vec<_> = shown
        .text
        .expose()
        .match_indices(MASK)
        .map(|(at, _)| at)
        .filter(|at| !is_known(at))
        .collect();
    marks.extend(
        own.into_iter().map(|at| Mark { place: at..at + MASK.len(), real: Value::new(MASK) }),
    );
    marks.sort_by_key(|mark| mark.place.start);
    marks
}

struct Restorer<'a> {
    shown: &'a Document,
    new: &'a Document,
    marks: Vec<Mark>,
    /// By where each starts in the new text: where it ends, and what replaces it.
    splices: BTreeMap<usize, (usize, String)>,
}

impl<'a> Restorer<'a> {
    fn marks_in(&self, span: &Range<usize>) -> &[Mark] {
        let before = |at: usize| self.marks.partition_point(|mark| mark.place.start < at);
        &self.marks[before(span.start)..before(span.end)]
    }

    fn masks_in(&self, span: &Range<usize>) -> Vec<usize> {
        self.new.text.expose()[span.clone()]
            .match_indices(MASK)
            .map(|(at, _)| span.start + at)
            .collect()
    }

    /// Each new entry whose value has a mask, with the shown one that it comes from.
    fn origins(&self) -> Result<Vec<(&'a Entry, &'a Entry)>> {
        let own = |document: &'a Document| {
            let mut by_key = BTreeMap::<&str, Vec<&Entry>>::new();
            let all =
                document.shadowed.iter().chain(&document.entries).filter(|entry| !entry.borrowed);
            all.filter(|entry| document.text.expose()[entry.value.clone()].contains(MASK))
                .for_each(|entry| by_key.entry(&entry.key).or_default().push(entry));
            by_key
        };
        let (olds, mut lists, mut origins) =
            (own(self.shown), Lists::new(self.shown, self.new), Vec::new());
        for (key, entries) in own(self.new) {
            let candidates = lists
                .former_key(key)
                .and_then(|key| olds.get(key.as_str()))
                .map_or(&[][..], Vec::as_slice);
            // Of duplicates, the last stays the one that counts.
            for (back, entry) in entries.into_iter().rev().enumerate() {
                let origin = candidates
                    .iter()
                    .rev()
                    .nth(back)
                    .filter(|origin| self.has_same_label(entry, origin));
                origins
                    .push((entry, *origin.ok_or_else(|| stranger(self.new, entry.value.start))?));
            }
        }
        Ok(origins)
    }

    fn has_same_label(&self, entry: &Entry, origin: &Entry) -> bool {
        label(self.new, entry) == label(self.shown, origin)
    }

    /// Says whether the value is to be exactly what it was.
    fn value(&mut self, entry: &Entry, origin: &Entry) -> Result<bool> {
        let (spelled, shown) = (
            &self.new.text.expose()[entry.value.clone()],
            &self.shown.text.expose()[origin.value.clone()],
        );
        let (masks, marks) = (self.masks_in(&entry.value), self.marks_in(&origin.value));
        let is_same = self.new.written(entry) == self.shown.written(origin);
        let quote = |spelled: &str| spelled.chars().next().filter(|c| "\"'`|>".contains(*c));
        let fits = marks.iter().all(|mark| mark.place.len() == MASK.len())
            && masks.len() == marks.len()
            && quote(spelled) == quote(shown);
        let splices: Vec<_> = if spelled == shown {
            let moved = |at: usize| entry.value.start + at - origin.value.start;
            marks
                .iter()
                .map(|mark| {
                    (
                        moved(mark.place.start),
                        (moved(mark.place.end), mark.real.expose().to_owned()),
                    )
                })
                .collect()
        } else if fits && (is_same || shown != MASK) {
            masks
                .into_iter()
                .zip(marks)
                .map(|(at, mark)| (at, (at + MASK.len(), mark.real.expose().to_owned())))
                .collect()
        } else if is_same {
            Vec::new()
        } else {
            return Err(stranger(self.new, entry.value.start));
        };
        self.splices.extend(splices);
        let counts = |document: &Document, entry: &Entry| {
            let is_among = document.entries.as_ptr_range().contains(&std::ptr::from_ref(entry));
            is_among
                && (document.is_nested()
                    || spelled != shown
                        && document.get(&entry.key).is_some_and(|last| last.line == entry.line))
        };
        Ok(is_same && counts(self.new, entry) && counts(self.shown, origin))
    }

    /// The masks outside `values`: in comments, keys and stray lines. They go by their lines.
    fn rest(&mut self, values: &[Range<usize>], origins: &[(&Entry, &Entry)]) -> Result<()> {
        let [olds, news] = [self.shown, self.new]
            .map(|document| line_ranges(document.text.expose()).collect::<Vec<_>>());
        let line_of =
            |lines: &[Range<usize>], at: usize| lines.partition_point(|line| line.end < at);
        let mut former = HashMap::new();
        for op in
            self.shown.differing_lines(self.new).iter().filter(|op| op.tag() == DiffTag::Equal)
        {
            former.extend(op.new_range().zip(op.old_range()));
        }
        let shown_entries = self.shown.by_key();
        for entry in self.new.entries.iter().filter(|entry| !entry.borrowed) {
            let same =
                shown_entries.get(entry.key.as_str()).map(|same| line_of(&olds, same.value.end));
            same.map(|same| former.entry(line_of(&news, entry.value.end)).or_insert(same));
        }
        former.extend(origins.iter().map(|(entry, origin)| {
            (line_of(&news, entry.value.end), line_of(&olds, origin.value.end))
        }));

        let mut shown_values: Vec<_> = self
            .shown
            .entries
            .iter()
            .chain(&self.shown.shadowed)
            .map(|entry| entry.value.clone())
            .collect();
        shown_values.sort_by_key(|value| value.start);
        let is_outside = |values: &[Range<usize>], at: usize| {
            values[..values.partition_point(|value| value.start <= at)]
                .last()
                .is_none_or(|value| value.end <= at)
        };
        for (number, line) in news.iter().enumerate() {
            let mut masks = self.masks_in(line);
            masks.retain(|at| is_outside(values, *at));
            let Some(&first) = masks.first() else { continue };
            let text = self.new.text.expose()[line.clone()].trim();
            let moved = || {
                let mut same = olds
                    .iter()
                    .filter(|old| self.shown.text.expose()[(*old).clone()].trim() == text);
                same.next().filter(|_| same.next().is_none())
            };
            let old = former.get(&number).and_then(|number| olds.get(*number)).or_else(moved);
            let marks = old
                .map_or(&[][..], |old| self.marks_in(old))
                .iter()
                .filter(|mark| is_outside(&shown_values, mark.place.start));
            let marks: Vec<_> = marks.collect();
            // A line that was commented out has the masks of a value, which is not yet lost.
            let marks = if marks.is_empty() { self.commented_out(text, &olds) } else { marks };
            if marks.len() != masks.len() {
                return Err(stranger(self.new, first));
            }
            let splice = |(at, mark): (usize, &Mark)| {
                let quotes = usize::from(
                    mark.place.len() == MASK.len() + 2
                        && self.new.text.expose()[..at].ends_with('"')
                        && self.new.text.expose()[at + MASK.len()..].starts_with('"'),
                );
                (at - quotes, (at + MASK.len() + quotes, mark.real.expose().to_owned()))
            };
            let splices: Vec<_> = masks.into_iter().zip(marks).map(splice).collect();
            self.splices.extend(splices);
        }
        Ok(())
    }

    /// The marks of the one shown line that `comment` is, with a comment's mark put before it.
    fn commented_out(&self, comment: &str, olds: &[Range<usize>]) -> Vec<&Mark> {
        let Some(live) = comment.strip_prefix('#').or(comment.strip_prefix("//")) else {
            return Vec::new();
        };
        let mut same = olds
            .iter()
            .filter(|old| self.shown.text.expose()[(*old).clone()].trim() == live.trim());
        let only = same.next().filter(|_| same.next().is_none());
        only.map_or(Vec::new(), |old| self.marks_in(old).iter().collect())
    }
}

fn label(document: &Document, entry: &Entry) -> Option<Value> {
    match entry.label.as_ref()? {
        crate::format::Label::Name(name) => Some(name.clone()),
        crate::format::Label::Assignment(length) => {
            Some(Value::new(&document.written(entry).expose()[..*length]))
        }
        crate::format::Label::IsName => None,
    }
}

/// Follows the items of lists, which move when others are added or removed.
struct Lists<'a> {
    documents: [&'a Document; 2],
    /// For each new list, the index that each of its items had.
    matched: HashMap<String, Vec<Option<usize>>>,
}

/// An item as the keys below it, and their values.
type Item<'a> = Vec<(&'a str, Value)>;

impl<'a> Lists<'a> {
    fn new(shown: &'a Document, new: &'a Document) -> Self {
        Self { documents: [shown, new], matched: HashMap::new() }
    }

    fn former_key(&mut self, key: &str) -> Option<String> {
        if !self.documents[1].is_nested() || !key.contains('[') {
            return Some(key.to_owned());
        }
        let (mut old, mut new) = (Path::default(), Path::default());
        for step in Path::parse(key)?.0 {
            old.0.push(match step {
                Step::Index(index) => {
                    let [shown, now] = self.documents;
                    let matched = self
                        .matched
                        .entry(new.to_string())
                        .or_insert_with(|| match_items(&items(shown, &old), &items(now, &new)));
                    Step::Index((*matched.get(index)?)?)
                }
                Step::Name(_) => step.clone(),
            });
            new.0.push(step);
        }
        Some(old.to_string())
    }
}

fn items<'a>(document: &'a Document, list: &Path) -> Vec<Item<'a>> {
    let (start, mut items) = (format!("{list}["), Vec::<Item>::new());
    for entry in &document.entries {
        let Some((index, rest)) =
            entry.key.strip_prefix(&start).and_then(|rest| rest.split_once(']'))
        else {
            continue;
        };
        let index = index.parse().unwrap_or(0);
        items.resize(items.len().max(index + 1), Vec::new());
        items[index].push((rest, document.written(entry)));
    }
    items
}

/// For each of `news`, the one of `olds` that it is.
fn match_items<'a>(olds: &[Item<'a>], news: &[Item<'a>]) -> Vec<Option<usize>> {
    let whole = |item: &Item<'a>| item.clone();
    let identity = |item: &Item<'a>| {
        let is_name = |key: &str| {
            [".name", ".id", ".key", ".user", ".username", ".kind", ".metadata.name"]
                .iter()
                .any(|name| name.eq_ignore_ascii_case(key))
        };
        let assigned = |(key, value): &(&'a str, Value)| {
            Some((*key, Value::new(value.expose().split_once('=').filter(|_| key.is_empty())?.0)))
        };
        item.iter()
            .filter_map(|field| is_name(field.0).then(|| field.clone()).or_else(|| assigned(field)))
            .collect::<Item>()
    };
    let (mut matched, mut taken) = (vec![None; news.len()], vec![false; olds.len()]);
    // Items that look alike are told apart by their order, but only if none came or went. The last
    // round pairs one item with no name that was changed.
    for (round, mark) in
        [&whole as &dyn Fn(&Item<'a>) -> Item<'a>, &identity].into_iter().enumerate()
    {
        let mut groups = HashMap::<Item, [Vec<usize>; 2]>::new();
        olds.iter()
            .enumerate()
            .filter(|(at, _)| !taken[*at])
            .for_each(|(at, item)| groups.entry(mark(item)).or_default()[0].push(at));
        news.iter()
            .enumerate()
            .filter(|(at, _)| matched[*at].is_none())
            .for_each(|(at, item)| groups.entry(mark(item)).or_default()[1].push(at));
        for [was, is] in groups.into_values().filter(|[was, is]| {
            was.len() == is.len() && (round == 0 || was.len() == 1 || was == is)
        }) {
            for (was, is) in was.into_iter().zip(is) {
                (matched[is], taken[was]) = (Some(was), true);
            }
        }
    }
    matched
}
