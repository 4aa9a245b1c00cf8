//! Masks in values, which go by their keys, and the few that are left beside those.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use similar::DiffTag;

use super::items::Lists;
use super::{Mark, Shown, Splices, doubt, masks_in};
use crate::error::{Error, Result};
use crate::format::{Document, Entry, Label, line_ranges};
use crate::value::{MASK, Value};

/// Also gives the keys that are to read exactly as another did.
pub fn restore<'a>(
    shown: &'a Shown,
    new: &'a Document,
) -> Result<(Splices, Vec<(&'a str, &'a str)>)> {
    let mut restorer = Restorer { shown, new, splices: Splices::new() };
    let (origins, mut exact) = (restorer.origins()?, Vec::new());
    for (entry, origin) in &origins {
        let is_same = new.written(entry) == shown.document.written(origin);
        restorer.value(entry, origin, is_same)?;
        let counts = |document: &Document, entry: &Entry| {
            document.entries.as_ptr_range().contains(&std::ptr::from_ref(entry))
        };
        if is_same && new.is_nested() && counts(new, entry) && counts(&shown.document, origin) {
            exact.push((entry.key.as_str(), origin.key.as_str()));
        }
    }
    restorer.rest(&origins)?;
    Ok((restorer.splices, exact))
}

struct Restorer<'a> {
    shown: &'a Shown,
    new: &'a Document,
    splices: Splices,
}

/// Duplicates in the file's order.
fn own_entries(document: &Document) -> BTreeMap<&str, Vec<&Entry>> {
    let mut by_key = BTreeMap::<&str, Vec<&Entry>>::new();
    let own = document.shadowed.iter().chain(&document.entries).filter(|entry| !entry.borrowed);
    own.for_each(|entry| by_key.entry(&entry.key).or_default().push(entry));
    by_key
}

impl<'a> Restorer<'a> {
    fn doubt(&self, at: usize) -> Error {
        doubt(&self.new.path, self.new.text.expose(), at)
    }

    /// Each new entry whose value has a mask, with the shown one that it comes from.
    fn origins(&self) -> Result<Vec<(&'a Entry, &'a Entry)>> {
        let (shown, new) = (&self.shown.document, self.new);
        let (olds, mut lists, mut origins) =
            (own_entries(shown), Lists::new(shown, new), Vec::new());
        for (key, entries) in own_entries(new) {
            for (at, entry) in entries
                .iter()
                .enumerate()
                .filter(|(_, entry)| new.text.expose()[entry.value.clone()].contains(MASK))
            {
                let former = lists
                    .former_key(key)
                    .and_then(|key| olds.get(key.as_str()))
                    .map_or(&[][..], Vec::as_slice);
                let masked: Vec<_> = former
                    .iter()
                    .filter(|old| !self.shown.marks_in(&old.value).is_empty())
                    .collect();
                // Duplicates are told apart by their order, if none came or went.
                let origin = match masked.first() {
                    _ if former.len() == entries.len() => former.get(at),
                    Some(first)
                        if masked.iter().all(|old| {
                            self.shown.real(&old.value) == self.shown.real(&first.value)
                        }) =>
                    {
                        Some(*first)
                    }
                    _ => None,
                };
                let origin = origin.filter(|origin| label(new, entry) == label(shown, origin));
                origins.push((*entry, *origin.ok_or_else(|| self.doubt(entry.value.start))?));
            }
        }
        Ok(origins)
    }

    fn value(&mut self, entry: &Entry, origin: &Entry, is_same: bool) -> Result<()> {
        let text = self.new.text.expose();
        let (spelled, shown) =
            (&text[entry.value.clone()], &self.shown.text()[origin.value.clone()]);
        let (masks, marks) =
            (masks_in(text, entry.value.clone()), self.shown.marks_in(&origin.value));
        let quote = |spelled: &str| spelled.chars().next().filter(|c| "\"'`|>".contains(*c));
        let is_block = matches!(quote(spelled), Some('|' | '>'));
        let is_whole = shown.trim_matches(['"', '\'']) == MASK;
        if spelled == shown || is_same && !is_block && !shown.contains('\n') {
            // Whatever quotes a formatter gave the mask, the value keeps its own.
            self.splices
                .insert(entry.value.start, (entry.value.end, self.shown.real(&origin.value)));
        } else if quote(spelled) == quote(shown)
            && !is_whole
            && marks.iter().all(|mark| mark.place.len() == MASK.len())
        {
            let paired =
                pair(spelled, shown, marks).ok_or_else(|| self.doubt(entry.value.start))?;
            self.splices
                .extend(masks.into_iter().zip(paired).map(|(at, mark)| mark.splice(text, at)));
        } else if !is_same || !self.new.is_nested() {
            return Err(self.doubt(entry.value.start));
        }
        Ok(())
    }

    /// The masks outside values: in keys, stray lines and comments after values. They go by line.
    fn rest(&mut self, origins: &[(&Entry, &Entry)]) -> Result<()> {
        let (shown, new, text) = (&self.shown.document, self.new, self.new.text.expose());
        let [olds, news] =
            [shown, new].map(|document| line_ranges(document.text.expose()).collect::<Vec<_>>());
        let last_line = |lines: &[Range<usize>], entry: &Entry| {
            lines.partition_point(|line| line.end < entry.value.end)
        };
        let mut former = HashMap::new();
        for op in shown.differing_lines(new).iter().filter(|op| op.tag() == DiffTag::Equal) {
            former.extend(op.new_range().zip(op.old_range()));
        }
        let shown_entries = shown.by_key();
        for entry in new.entries.iter().filter(|entry| !entry.borrowed) {
            if let Some(same) = shown_entries.get(entry.key.as_str()) {
                former.entry(last_line(&news, entry)).or_insert(last_line(&olds, same));
            }
        }
        former.extend(
            origins
                .iter()
                .map(|(entry, origin)| (last_line(&news, entry), last_line(&olds, origin))),
        );

        let [old_values, new_values] = [shown, new].map(|document| {
            let values = document
                .entries
                .iter()
                .chain(&document.shadowed)
                .map(|entry| (entry.value.start, entry.value.end));
            values.collect::<BTreeMap<_, _>>()
        });
        let is_outside = |values: &BTreeMap<usize, usize>, at: usize| {
            values.range(..=at).next_back().is_none_or(|(_, end)| *end <= at)
        };
        let comments = &new.comments;
        for (number, line) in news.iter().enumerate() {
            let mut masks = masks_in(text, line.clone());
            masks.retain(|at| is_outside(&new_values, *at));
            let Some(&first) = masks.first() else { continue };
            let old = former.get(&number).and_then(|number| olds.get(*number));
            let marks = old.map_or(&[][..], |old| self.shown.marks_in(old)).iter();
            let marks: Vec<_> =
                marks.filter(|mark| is_outside(&old_values, mark.place.start)).collect();
            // A key that is a secret has nothing to be known by, once one of its kind comes or goes.
            let in_comment = comments[..comments.partition_point(|c| c.start <= first)]
                .last()
                .is_some_and(|c| c.contains(&first));
            let has_doubt = !in_comment && new.is_nested() && !self.keys_are_in_order();
            if marks.len() != masks.len() || has_doubt {
                return Err(self.doubt(first));
            }
            self.splices
                .extend(masks.into_iter().zip(marks).map(|(at, mark)| mark.splice(text, at)));
        }
        Ok(())
    }

    fn keys_are_in_order(&self) -> bool {
        let [olds, news] = [&self.shown.document, self.new].map(|document| {
            document
                .entries
                .iter()
                .chain(&document.shadowed)
                .map(|entry| &entry.key)
                .filter(|key| key.contains(MASK))
        });
        olds.eq(news)
    }
}

/// For each mask of a value that was changed around them, the one that it was.
fn pair<'a>(spelled: &str, shown: &str, marks: &'a [Mark]) -> Option<Vec<&'a Mark>> {
    let [olds, news] = [shown, spelled].map(|text| {
        let pieces: Vec<_> = text.split(MASK).collect();
        pieces[..pieces.len() - 1].iter().map(|lead| name_before(lead)).collect::<Vec<_>>()
    });
    let places = |names: &[&'_ str]| {
        let mut places = HashMap::<String, Vec<usize>>::new();
        names
            .iter()
            .enumerate()
            .for_each(|(at, name)| places.entry((*name).to_owned()).or_default().push(at));
        places
    };
    let (old_places, new_places) = (places(&olds), places(&news));
    // Masks with the same name are told apart by their order, if nothing can have moved among them.
    let [old_lines, new_lines] =
        [shown, spelled].map(|text| text.lines().map(str::trim).collect::<Vec<_>>());
    let [old_part, new_part] = [&old_lines, &new_lines].map(|lines| {
        &lines[..lines.iter().rposition(|line| line.contains(MASK)).map_or(0, |last| last + 1)]
    });
    let differing = old_part.iter().zip(new_part).filter(|(old, new)| old != new).count();
    let is_small = old_part.len() == new_part.len() && differing <= usize::from(old_part.len() > 1)
        || is_subsequence(old_part, new_part);
    let is_in_order = olds == news && (is_small || marks.len() == 1);
    let origin =
        |(at, name): (usize, &&str)| match (&old_places.get(*name)?[..], &new_places[*name][..]) {
            _ if is_in_order => marks.get(at),
            ([only], [_]) if !name.is_empty() => marks.get(*only),
            _ => None,
        };
    news.iter().enumerate().map(origin).collect()
}

fn is_subsequence(lines: &[&str], of: &[&str]) -> bool {
    let mut rest = of.iter();
    lines.iter().all(|line| rest.any(|other| other == line))
}

/// The last word on the line before a mask. A URL's user can change, and its password stays.
fn name_before(lead: &str) -> &str {
    let is_name = |c: char| c.is_alphanumeric() || "_-.".contains(c);
    let line = lead.rsplit(['\n', '\r']).next().unwrap_or(lead);
    if line.ends_with(':') && line.trim_end_matches(':').trim_end_matches(is_name).ends_with("://")
    {
        return "://";
    }
    let line = line.trim_end_matches(|c| !is_name(c));
    &line[line.trim_end_matches(is_name).len()..]
}

fn label(document: &Document, entry: &Entry) -> Option<Value> {
    match entry.label.as_ref()? {
        Label::Name(name) => Some(name.clone()),
        Label::Assignment(length) => Some(Value::new(&document.written(entry).expose()[..*length])),
        Label::Encrypted | Label::IsName | Label::Aliased(_) => None,
    }
}
