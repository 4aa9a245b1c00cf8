//! Checks that edits changed nothing but their own keys.

use std::collections::BTreeMap;

use super::tree::{Body, NodeId};
use super::{NestedSyntax, Step, Tree};

/// Compares the trees before and after an edit, without expanding aliases.
pub struct Comparison<'a> {
    pub old: &'a Tree,
    pub new: &'a Tree,
    /// Whether the edits remove their keys. Otherwise they set them.
    pub removes: bool,
}

impl Comparison<'_> {
    /// Whether the trees are the same except at `paths`, whose indexes are those of the old tree.
    pub fn equal_except(&self, paths: &[&[Step]]) -> bool {
        self.equal_below(self.old.root, Some(self.new.root), paths)
    }

    fn nodes_equal(&self, old: NodeId, new: NodeId) -> bool {
        let a = &self.old[old];
        let b = &self.new[new];
        let same_body = match (&a.body, &b.body) {
            (Body::Alias(a), Body::Alias(b)) => self.old[*a].name == self.new[*b].name,
            (a, b) => a == b,
        };
        same_body && a.name == b.name && self.all_equal(&a.children, &b.children)
    }

    fn all_equal(&self, old: &[NodeId], new: &[NodeId]) -> bool {
        old.len() == new.len() && old.iter().zip(new).all(|(a, b)| self.nodes_equal(*a, *b))
    }

    /// Whether the nodes `old` and `new` are the same, except at `paths` below them. `new` is
    /// `None` if the node is gone, as a TOML table is after its last key was removed.
    fn equal_below(&self, old: NodeId, new: Option<NodeId>, paths: &[&[Step]]) -> bool {
        let mut by_step = BTreeMap::<&Step, Vec<&[Step]>>::new();
        for path in paths {
            let Some((step, rest)) = path.split_first() else { return true };
            by_step.entry(step).or_default().push(rest);
        }
        let mut new_steps = Vec::new();
        let mut removed_items = 0;
        for (step, rests) in &by_step {
            let new_step = match step {
                Step::Index(_) if self.removes && rests.iter().any(|rest| rest.is_empty()) => {
                    removed_items += 1;
                    continue;
                }
                Step::Index(index) => Step::Index(index - removed_items),
                Step::Name(_) => (*step).clone(),
            };
            let new_child = new.and_then(|new| self.new.child(new, &new_step));
            let old_child = self.old.child(old, step);
            if old_child.is_some_and(|child| !self.equal_below(child, new_child, rests)) {
                return false;
            }
            new_steps.push(new_step);
        }
        let old_others = children_except(self.old, old, by_step.into_keys());
        match new {
            Some(new) => {
                self.new[new].is_container()
                    && self.all_equal(&old_others, &children_except(self.new, new, &new_steps))
            }
            None => self.old.syntax == NestedSyntax::Toml && old_others.is_empty(),
        }
    }
}

/// The children of `parent` that none of `steps` leads to. The steps are in ascending order.
fn children_except<'a>(
    tree: &Tree,
    parent: NodeId,
    steps: impl IntoIterator<Item = &'a Step>,
) -> Vec<NodeId> {
    let mut names = Vec::new();
    let mut indexes = Vec::new();
    for step in steps {
        match step {
            Step::Name(name) => names.push(name.as_str()),
            Step::Index(index) => indexes.push(*index),
        }
    }
    let is_other = |(index, child): &(usize, &NodeId)| {
        indexes.binary_search(index).is_err() && names.binary_search(&&*tree[**child].name).is_err()
    };
    tree[parent].children.iter().enumerate().filter(is_other).map(|(_, child)| *child).collect()
}
