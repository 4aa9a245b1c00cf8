//! Follows the items of lists, which move when others are added or removed.

use std::collections::HashMap;

use crate::format::{Document, Entry, Path, Step, is_identity};
use crate::value::Value;

/// An item as the keys below it, and their values.
type Item<'a> = Vec<(&'a str, Value)>;

pub struct Lists<'a> {
    documents: [&'a Document; 2],
    /// Each list of the shown and of the new document, by its key.
    items: [HashMap<&'a str, Vec<Item<'a>>>; 2],
    /// For each new list, the index that each of its items had.
    matched: HashMap<String, Vec<Option<usize>>>,
}

impl<'a> Lists<'a> {
    pub fn new(shown: &'a Document, new: &'a Document) -> Self {
        let mut items = [shown, new].map(lists_of);
        // A file of one document may have become one of several, or the reverse.
        if shown.has_documents() != new.has_documents() {
            let (single, lists) =
                if new.has_documents() { (shown, &mut items[0]) } else { (new, &mut items[1]) };
            lists.insert(
                "",
                vec![
                    single
                        .entries
                        .iter()
                        .map(|entry| (&*entry.key, single.written(entry)))
                        .collect(),
                ],
            );
        }
        Self { documents: [shown, new], items, matched: HashMap::new() }
    }

    pub fn former_key(&mut self, key: &str) -> Option<String> {
        let [was_stream, is_stream] = self.documents.map(Document::has_documents);
        if !self.documents[1].is_nested() || !key.contains('[') && !was_stream {
            return Some(key.to_owned());
        }
        let (mut old, mut new, mut steps) = (Path::default(), Path::default(), Path::parse(key)?.0);
        steps.splice(0..0, (was_stream && !is_stream).then_some(Step::Index(0)));
        for (depth, step) in steps.into_iter().enumerate() {
            let former = match step {
                Step::Index(index) => Step::Index(self.former_index(&old, &new, index, depth)?),
                Step::Name(_) => step.clone(),
            };
            old.0.extend((depth > 0 || was_stream || !is_stream).then_some(former));
            new.0.extend((depth > 0 || is_stream || !was_stream).then_some(step));
        }
        Some(old.to_string())
    }

    fn former_index(
        &mut self,
        old: &Path,
        new: &Path,
        index: usize,
        depth: usize,
    ) -> Option<usize> {
        let items = |side: usize, list: &Path| {
            self.items[side].get(&*list.to_string()).map_or(&[][..], Vec::as_slice)
        };
        let matched = self
            .matched
            .entry(format!("{depth} {new}"))
            .or_insert_with(|| match_items(items(0, old), items(1, new)));
        *matched.get(index)?
    }
}

fn lists_of(document: &Document) -> HashMap<&str, Vec<Item<'_>>> {
    let mut lists = HashMap::<_, Vec<Item>>::new();
    for entry in document.entries.iter().filter(|_| document.is_nested()) {
        for (at, _) in entry.key.match_indices('[') {
            let Some((index, rest)) = entry.key[at + 1..].split_once(']') else { continue };
            let Some(index) =
                index.parse::<usize>().ok().filter(|index| *index < document.entries.len())
            else {
                continue;
            };
            let items = lists.entry(&entry.key[..at]).or_default();
            items.resize(items.len().max(index + 1), Vec::new());
            items[index].push((rest.trim_start_matches('.'), document.written(entry)));
            items[index].extend(rest.is_empty().then(|| ("#", comments_of(document, entry))));
        }
    }
    lists
}

/// The comments right above and after an item, which may be all that tells it from the others.
fn comments_of(document: &Document, entry: &Entry) -> Value {
    let (text, comments) = (document.text.expose(), &document.comments);
    let at = comments.partition_point(|comment| comment.start < entry.span.start);
    let gap =
        |from: usize, to: usize| text.get(from..to).filter(|gap| gap.len() < 200).unwrap_or("x");
    let starts_line = |start: usize| text[..start].trim_end_matches([' ', '\t']).ends_with('\n');
    let above = comments[..at]
        .last()
        .filter(|c| gap(c.end, entry.span.start).trim().is_empty() && starts_line(c.start));
    let after = comments
        .get(at)
        .filter(|c| gap(entry.span.end, c.start).trim_matches([' ', ',']).is_empty());
    Value::new(
        above.into_iter().chain(after).map(|comment| &text[comment.clone()]).collect::<String>(),
    )
}

/// For each of `news`, the one of `olds` that it is.
fn match_items<'a>(olds: &[Item<'a>], news: &[Item<'a>]) -> Vec<Option<usize>> {
    let identity = |item: &Item<'a>| -> Item<'a> {
        let assigned = |(key, value): &(&'a str, Value)| {
            Some((*key, Value::new(value.expose().split_once('=').filter(|_| key.is_empty())?.0)))
        };
        item.iter()
            .filter_map(|field| {
                is_identity(field.0).then(|| field.clone()).or_else(|| assigned(field))
            })
            .collect()
    };
    let (mut matched, mut taken) = (vec![None; news.len()], vec![false; olds.len()]);
    for (round, mark) in
        [&Item::clone as &dyn Fn(&Item<'a>) -> Item<'a>, &identity].into_iter().enumerate()
    {
        let has_moved =
            matched.iter().enumerate().any(|(is, was)| was.is_some_and(|was| was != is));
        let mut groups = HashMap::<Item, [Vec<usize>; 2]>::new();
        for (side, items) in [olds, news].into_iter().enumerate() {
            let is_free = |at: usize| if side == 0 { !taken[at] } else { matched[at].is_none() };
            let free = items.iter().enumerate().filter(|(at, _)| is_free(*at));
            free.for_each(|(at, item)| groups.entry(mark(item)).or_default()[side].push(at));
        }
        for (mark, [was, is]) in groups.into_iter().filter(|(_, [was, is])| was.len() == is.len()) {
            // Items that look alike go by their order. One that was changed and has no name to be
            // known by must be the only one, and be where it was.
            let is_sure =
                round == 0 || was.len() == 1 && (!mark.is_empty() || was == is && !has_moved);
            for (was, is) in was.into_iter().zip(is).filter(|_| is_sure) {
                (matched[is], taken[was]) = (Some(was), true);
            }
        }
    }
    matched
}
