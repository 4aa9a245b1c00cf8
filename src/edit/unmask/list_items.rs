//! Finds the key that an entry had before an edit. The index in a key such as `users[2].password`
//! changes when other list items are added, removed or reordered.

use std::collections::HashMap;

use crate::format::{Document, Entry, Path, Step, is_identifying_key};
use crate::value::Value;

/// A comment belongs to a list item only if the gap between them is shorter than this, in bytes.
const MAX_COMMENT_GAP: usize = 200;

/// A list item, as the keys inside it with their values. A scalar item has an empty key.
type Item<'a> = Vec<(&'a str, Value)>;

/// The items of each list in a file, by the key of the list.
type Lists<'a> = HashMap<&'a str, Vec<Item<'a>>>;

/// Matches the list items of an edited file with the items of the file before the edit.
pub struct ListMatcher<'a> {
    old: &'a Document,
    new: &'a Document,
    old_lists: Lists<'a>,
    new_lists: Lists<'a>,
    /// Caches the old index of each item of a new list, by the depth and the key of the list.
    old_indexes: HashMap<(usize, String), Vec<Option<usize>>>,
}

impl<'a> ListMatcher<'a> {
    pub fn new(old: &'a Document, new: &'a Document) -> Self {
        let mut old_lists = lists_in(old);
        let mut new_lists = lists_in(new);
        // A YAML file with several documents is a list of documents. If only one version has
        // several, the other version is treated as a list with one item. The key of that top-level
        // list is empty.
        if new.is_multi_document() && !old.is_multi_document() {
            old_lists.insert("", vec![whole_file_as_item(old)]);
        } else if old.is_multi_document() && !new.is_multi_document() {
            new_lists.insert("", vec![whole_file_as_item(new)]);
        }
        Self { old, new, old_lists, new_lists, old_indexes: HashMap::new() }
    }

    /// The key in the old file that corresponds to `new_key`, or `None` if that is not certain.
    pub fn old_key(&mut self, new_key: &str) -> Option<String> {
        let was_multi_document = self.old.is_multi_document();
        let is_multi_document = self.new.is_multi_document();
        let has_index = new_key.contains('[') || was_multi_document;
        if !self.new.format().has_key_paths() || !has_index {
            return Some(new_key.to_owned());
        }
        let became_single_document = was_multi_document && !is_multi_document;
        let became_multi_document = is_multi_document && !was_multi_document;
        let mut steps = Path::parse(new_key)?.0;
        if became_single_document {
            steps.insert(0, Step::Index(0));
        }
        let mut old_path = Path::default();
        let mut new_path = Path::default();
        for (depth, step) in steps.into_iter().enumerate() {
            let old_step = match step {
                Step::Index(index) => {
                    Step::Index(self.old_index(&old_path, &new_path, index, depth)?)
                }
                Step::Name(_) => step.clone(),
            };
            // The keys of a file with a single document do not start with a document index.
            if depth > 0 || !became_multi_document {
                old_path.0.push(old_step);
            }
            if depth > 0 || !became_single_document {
                new_path.0.push(step);
            }
        }
        Some(old_path.to_string())
    }

    /// The index in `old_list` of the item that is at `new_index` in `new_list`.
    fn old_index(
        &mut self,
        old_list: &Path,
        new_list: &Path,
        new_index: usize,
        depth: usize,
    ) -> Option<usize> {
        let indexes = self.old_indexes.entry((depth, new_list.to_string())).or_insert_with(|| {
            match_items(items_of(&self.old_lists, old_list), items_of(&self.new_lists, new_list))
        });
        *indexes.get(new_index)?
    }
}

fn items_of<'a, 'b>(lists: &'b Lists<'a>, list: &Path) -> &'b [Item<'a>] {
    lists.get(&*list.to_string()).map_or(&[], Vec::as_slice)
}

fn whole_file_as_item(document: &Document) -> Item<'_> {
    document.entries.iter().map(|entry| (&*entry.key, document.unexpanded_value(entry))).collect()
}

fn lists_in(document: &Document) -> Lists<'_> {
    let mut lists = Lists::new();
    if !document.format().has_key_paths() {
        return lists;
    }
    for entry in &document.entries {
        for (bracket, _) in entry.key.match_indices('[') {
            let Some((index, rest)) = entry.key[bracket + 1..].split_once(']') else { continue };
            let Ok(index) = index.parse::<usize>() else { continue };
            // A number this large is part of a quoted name, and not an index.
            if index >= document.entries.len() {
                continue;
            }
            let items = lists.entry(&entry.key[..bracket]).or_default();
            items.resize(items.len().max(index + 1), Vec::new());
            items[index].push((rest.trim_start_matches('.'), document.unexpanded_value(entry)));
            if rest.is_empty() {
                // The comments of a scalar item are compared like a field with the key `#`.
                items[index].push(("#", adjacent_comments(document, entry)));
            }
        }
    }
    lists
}

/// The comments directly above and after a scalar item. In a list of secrets, they may be the only
/// visible difference between the items.
fn adjacent_comments(document: &Document, entry: &Entry) -> Value {
    let text = document.text.expose();
    let comments = &document.comments;
    let next = comments.partition_point(|comment| comment.start < entry.span.start);
    let short_gap =
        |from: usize, to: usize| text.get(from..to).filter(|gap| gap.len() < MAX_COMMENT_GAP);
    let mut adjacent = String::new();
    if let Some(above) = comments[..next].last()
        && short_gap(above.end, entry.span.start).is_some_and(|gap| gap.trim().is_empty())
        && text[..above.start].trim_end_matches([' ', '\t']).ends_with('\n')
    {
        adjacent.push_str(&text[above.clone()]);
    }
    if let Some(after) = comments.get(next)
        && let Some(gap) = short_gap(entry.span.end, after.start)
        && gap.trim_matches([' ', ',']).is_empty()
    {
        adjacent.push_str(&text[after.clone()]);
    }
    Value::new(adjacent)
}

/// For each new item, the index of the old item that it comes from, if that is certain.
fn match_items<'a>(old_items: &[Item<'a>], new_items: &[Item<'a>]) -> Vec<Option<usize>> {
    let mut old_index_of = vec![None; new_items.len()];

    // First match the unchanged items. Items that look the same are matched by their order.
    for group in group_unmatched(old_items, new_items, &old_index_of, Item::clone).into_values() {
        if group.old.len() == group.new.len() {
            for (old, new) in group.old.into_iter().zip(group.new) {
                old_index_of[new] = Some(old);
            }
        }
    }

    // Then match the changed items by their name. An item without a name matches only if it is the
    // only such item, it has the same index as before, and no other item has moved.
    let any_item_moved =
        old_index_of.iter().enumerate().any(|(new, old)| old.is_some_and(|old| old != new));
    for (name, group) in group_unmatched(old_items, new_items, &old_index_of, identifying_fields) {
        if let (&[old], &[new]) = (&group.old[..], &group.new[..])
            && (!name.is_empty() || (old == new && !any_item_moved))
        {
            old_index_of[new] = Some(old);
        }
    }
    old_index_of
}

/// The indexes of the old and the new items that have the same grouping key.
#[derive(Default)]
struct Group {
    old: Vec<usize>,
    new: Vec<usize>,
}

/// Groups the items that `old_index_of` has not matched yet.
fn group_unmatched<'a>(
    old_items: &[Item<'a>],
    new_items: &[Item<'a>],
    old_index_of: &[Option<usize>],
    key_of: impl Fn(&Item<'a>) -> Item<'a>,
) -> HashMap<Item<'a>, Group> {
    let mut is_old_matched = vec![false; old_items.len()];
    for &old in old_index_of.iter().flatten() {
        is_old_matched[old] = true;
    }
    let mut groups = HashMap::<_, Group>::new();
    for (index, item) in old_items.iter().enumerate() {
        if !is_old_matched[index] {
            groups.entry(key_of(item)).or_default().old.push(index);
        }
    }
    for (index, item) in new_items.iter().enumerate() {
        if old_index_of[index].is_none() {
            groups.entry(key_of(item)).or_default().new.push(index);
        }
    }
    groups
}

/// The parts that name an item: fields such as `name` or `id`, or `KEY` in a scalar `KEY=value`.
fn identifying_fields<'a>(item: &Item<'a>) -> Item<'a> {
    let mut fields = Item::new();
    for (key, value) in item {
        if is_identifying_key(key) {
            fields.push((*key, value.clone()));
        } else if key.is_empty()
            && let Some((name, _)) = value.expose().split_once('=')
        {
            fields.push((*key, Value::new(name)));
        }
    }
    fields
}
