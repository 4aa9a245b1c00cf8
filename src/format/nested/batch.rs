//! Changes many keys of a nested file, and parses it only a few times.
//!
//! The edits are made in rounds. A round takes the edits whose text changes do not depend on each
//! other, and applies the first `Draft` of each. It then parses the text and checks the values. The
//! other edits wait for the next round.
//!
//! Every function here returns `None` when the edits cannot be made this way. The caller then
//! splits the batch, down to single edits.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap, HashSet};

use super::compare::Comparison;
use super::data::Data;
use super::edit::Edit;
use super::tree::{Body, DEPTH_LIMIT, Layout, NodeId};
use super::write::{Draft, Writer};
use super::{Path, Step, Tree};
use crate::format::edit_op::KeyEdit;
use crate::format::encoding::line_ending_of;
use crate::format::{Document, EditOp};

/// An edit with its key parsed into `steps`.
struct PathEdit<'a> {
    key: &'a str,
    steps: Vec<Step>,
    op: &'a EditOp,
}

/// `document` with `edits` made in order.
pub fn edit_batch(document: &Document, edits: &[KeyEdit]) -> Option<Document> {
    let newline = line_ending_of(document.text.expose());
    let is_removal = |(_, op): &KeyEdit| **op == EditOp::Unset;
    let mut edited = None;
    for run in edits.chunk_by(|a, b| is_removal(a) == is_removal(b)) {
        let mut waiting = Vec::new();
        for (key, op) in run {
            let Path(steps) = Path::parse(key).filter(|path| path.0.len() <= DEPTH_LIMIT)?;
            waiting.push(PathEdit { key, steps, op });
        }
        let removes = is_removal(&run[0]);
        if removes && !are_independent_removals(&waiting) {
            return None;
        }
        while !waiting.is_empty() {
            let current = edited.as_ref().unwrap_or(document);
            let writer = Writer::new(current, current.tree.as_ref()?, newline);
            let round = match removes {
                true => removal_round(&writer, waiting)?,
                false => assignment_round(&writer, waiting)?,
            };
            waiting = round.waiting;
            edited = round.edited.or(edited);
        }
    }
    edited
}

/// The result of one round, and the edits that wait for the next round.
struct Round<'a> {
    /// `None` if no edit of this round changed anything.
    edited: Option<Document>,
    waiting: Vec<PathEdit<'a>>,
}

/// The paths that earlier edits of the batch change, and the parents of those paths.
#[derive(Default)]
struct ChangedPaths {
    paths: HashSet<Vec<Step>>,
    parents: HashSet<Vec<Step>>,
}

impl ChangedPaths {
    /// Whether `path` is a changed path, or lies above or below one.
    fn overlaps(&self, path: &[Step]) -> bool {
        self.parents.contains(path)
            || (0..=path.len()).any(|depth| self.paths.contains(&path[..depth]))
    }

    fn insert(&mut self, path: &[Step]) {
        self.parents.extend((0..path.len()).map(|depth| path[..depth].to_vec()));
        self.paths.insert(path.to_vec());
    }
}

/// Replaces and adds values. An edit waits if an earlier one changes or creates part of its path.
fn assignment_round<'a>(writer: &Writer, edits: Vec<PathEdit<'a>>) -> Option<Round<'a>> {
    let Writer { document, tree, .. } = *writer;
    if depend_through_anchors(tree, &edits) {
        return None;
    }
    let mut changed_paths = ChangedPaths::default();
    let mut added = HashMap::<NodeId, usize>::new();
    let mut drafts = Vec::new();
    let mut applied = Vec::new();
    let mut waiting = Vec::new();
    for edit in edits {
        let path_nodes = tree.path_nodes(&edit.steps);
        let depth = path_nodes.len() - 1;
        let last = path_nodes[path_nodes.len() - 1];
        let adds_child = depth < edit.steps.len() && tree[last].is_container();
        let is_deep = depth + 1 < edit.steps.len();
        // The node that the edit replaces or creates.
        let target = &edit.steps[..depth + usize::from(adds_child)];
        if changed_paths.overlaps(target) {
            changed_paths.insert(target);
            waiting.push(edit);
            continue;
        }
        if tree.already_satisfies(document, edit.key, edit.op) {
            continue;
        }
        let data = tree.intended_data(document, edit.key, edit.op).ok()??;
        if depth == edit.steps.len() && tree.is_toml_table(last) {
            return None;
        }
        // The first child of a parent sets the layout, which the children of later rounds follow.
        let is_first_child = adds_child && writer.adds_first_child(last, is_deep, &data);
        let reserved = if is_first_child { &edit.steps[..depth] } else { target };
        let is_blocked = changed_paths.overlaps(reserved);
        changed_paths.insert(reserved);
        if is_blocked {
            waiting.push(edit);
            continue;
        }
        let added_siblings = added.entry(last).or_default();
        let single = Edit { writer, key: edit.key, steps: &edit.steps };
        let draft = single.drafts(&path_nodes, &data, *added_siblings).ok()?.into_iter().next()?;
        *added_siblings += usize::from(adds_child);
        // Where splices meet, a deeper one comes first, and a new TOML header comes last.
        let starts_table = tree.is_toml_table(last)
            && draft.iter().any(|(_, text)| text.starts_with('\n') && text.trim().starts_with('['));
        drafts.push(((starts_table, Reverse(depth)), draft));
        applied.push((edit.steps, data));
    }
    if applied.is_empty() {
        return Some(Round { edited: None, waiting });
    }
    drafts.sort_by_key(|(order, _)| *order);
    let edited = apply(writer, drafts.into_iter().flat_map(|(_, draft)| draft).collect())?;
    let new = edited.tree.as_ref()?;
    let paths: Vec<_> = applied.iter().map(|(steps, _)| &steps[..]).collect();
    let has_intended_value = |(steps, data): &(Vec<Step>, Data)| {
        new.find(new.root, steps).is_some_and(|id| Data::of(new, id) == *data)
    };
    let is_correct = applied.iter().all(has_intended_value)
        && Comparison { old: tree, new, removes: false }.equal_except(&paths);
    is_correct.then_some(Round { edited: Some(edited), waiting })
}

/// Whether one of `edits` changes a YAML anchor while another looks at a value that may come from
/// an anchor. The order of the two then matters.
fn depend_through_anchors(tree: &Tree, edits: &[PathEdit]) -> bool {
    let is_alias = |id: NodeId| matches!(tree[id].body, Body::Alias(_));
    let anchors: HashSet<_> =
        (0..tree.nodes.len()).filter(|id| is_alias(*id)).map(|id| tree.resolve_alias(id)).collect();
    if anchors.is_empty() {
        return false;
    }
    let mut changes_anchor = false;
    let mut reads_anchor = false;
    for edit in edits {
        let path_nodes = tree.path_nodes(&edit.steps);
        let last = path_nodes[path_nodes.len() - 1];
        let exists = path_nodes.len() > edit.steps.len();
        let replaces_container = exists && tree[last].is_container();
        let may_be_merged = !exists && !tree.merged_maps(last).is_empty();
        changes_anchor |= path_nodes.iter().any(|id| anchors.contains(id))
            || replaces_container && has_node(tree, last, &|id| anchors.contains(&id));
        reads_anchor |= is_alias(last)
            || may_be_merged
            || replaces_container && has_node(tree, last, &is_alias);
    }
    changes_anchor && reads_anchor
}

/// Whether `id` or any node below it satisfies `predicate`.
fn has_node(tree: &Tree, id: NodeId, predicate: &dyn Fn(NodeId) -> bool) -> bool {
    predicate(id) || tree[id].children.iter().any(|child| has_node(tree, *child, predicate))
}

/// Whether each path means the same in the document as it does after the removals before it.
fn are_independent_removals(edits: &[PathEdit]) -> bool {
    let mut changed_paths = ChangedPaths::default();
    let mut lowest_removed = HashMap::<&[Step], usize>::new();
    for PathEdit { steps, .. } in edits {
        let has_moved = |(depth, step): (usize, &Step)| {
            let removed = lowest_removed.get(&steps[..depth]);
            matches!((step, removed), (Step::Index(index), Some(removed)) if removed <= index)
        };
        if changed_paths.overlaps(steps) || steps.iter().enumerate().any(has_moved) {
            return false;
        }
        changed_paths.insert(steps);
        if let [list @ .., Step::Index(index)] = &steps[..] {
            lowest_removed.insert(list, *index);
        }
    }
    true
}

/// Removes keys and items. Two neighbours share a comma or a line end, so one of them waits. Each
/// round still makes at least a third of the removals that are left.
fn removal_round<'a>(writer: &Writer, edits: Vec<PathEdit<'a>>) -> Option<Round<'a>> {
    let tree = writer.tree;
    // The positions of the removed children, by parent.
    let mut removed = HashMap::<NodeId, BTreeSet<usize>>::new();
    let mut splices = Draft::new();
    let mut applied = Vec::new();
    let mut waiting = Vec::new();
    for edit in edits {
        if tree.find(tree.root, &edit.steps).is_none() {
            continue;
        }
        let path_nodes = tree.path_nodes(&edit.steps);
        let [.., parent, id] = path_nodes[..] else { return None };
        if path_nodes.len() <= edit.steps.len() || tree[parent].layout == Layout::MultiDocument {
            return None;
        }
        let position = tree[parent].children.binary_search(&id).ok()?;
        let siblings = removed.entry(parent).or_default();
        if siblings.range(position.saturating_sub(1)..=position + 1).next().is_some() {
            waiting.push(edit);
            continue;
        }
        siblings.insert(position);
        splices.extend(writer.remove(&path_nodes).into_iter().next()?);
        applied.push(edit);
    }
    if applied.is_empty() {
        return Some(Round { edited: None, waiting });
    }
    let edited = apply(writer, splices)?;
    let new = edited.tree.as_ref()?;
    let paths: Vec<_> = applied.iter().map(|edit| &edit.steps[..]).collect();
    let is_smaller = new.nodes.len() < tree.nodes.len() || new[new.root].children.is_empty();
    if !is_smaller || !(Comparison { old: tree, new, removes: true }).equal_except(&paths) {
        return None;
    }

    let removed: HashMap<NodeId, Vec<usize>> =
        removed.into_iter().map(|(parent, set)| (parent, Vec::from_iter(set))).collect();
    for edit in &mut waiting {
        renumber(tree, &removed, &mut edit.steps);
    }
    // An earlier duplicate of a removed key must be removed too.
    for mut edit in applied {
        renumber(tree, &removed, &mut edit.steps);
        let is_name = matches!(edit.steps.last(), Some(Step::Name(_)));
        if is_name && new.path_nodes(&edit.steps).len() > edit.steps.len() {
            waiting.push(edit);
        }
    }
    Some(Round { edited: Some(edited), waiting })
}

/// Lowers each index in `steps` by the number of items that were removed before it in its list.
fn renumber(old: &Tree, removed: &HashMap<NodeId, Vec<usize>>, steps: &mut [Step]) {
    for (parent, step) in old.path_nodes(steps).into_iter().zip(steps) {
        if let (Step::Index(index), Some(positions)) = (step, removed.get(&parent)) {
            *index -= positions.partition_point(|position| position < index);
        }
    }
}

/// Parses the text with all of `splices` made. Splices that start at one place keep their order.
fn apply(writer: &Writer, mut splices: Draft) -> Option<Document> {
    splices.sort_by_key(|(range, _)| range.start);
    writer.document.with_text(&writer.apply(&splices)).ok()
}
