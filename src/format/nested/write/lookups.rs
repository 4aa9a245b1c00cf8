//! Searches of the whole file that the writer needs. Each result is cached, so that a batch of
//! edits does not search the file again for every key.

use std::collections::HashMap;
use std::ops::Range;
use std::rc::Rc;

use super::Writer;
use crate::format::nested::tree::{Layout, NodeId};

impl<'a> Writer<'a> {
    /// The inline children of a node, in text order. A dotted TOML key is represented by its last
    /// node.
    pub(super) fn written_children(&self, id: NodeId) -> Rc<[NodeId]> {
        if let Some(children) = self.lookups.written_children.borrow().get(&id) {
            return Rc::clone(children);
        }
        let mut children = Vec::new();
        for &child in &self.tree[id].children {
            match self.tree[child].layout {
                Layout::Dotted => children.extend_from_slice(&self.written_children(child)),
                Layout::Inline => children.push(child),
                _ => {}
            }
        }
        children.sort_by_key(|child| self.tree[*child].head.start);
        let children = Rc::from(children);
        self.lookups.written_children.borrow_mut().insert(id, Rc::clone(&children));
        children
    }

    pub(super) fn has_dotted_child(&self, id: NodeId) -> bool {
        *self.lookups.has_dotted_child.borrow_mut().entry(id).or_insert_with(|| {
            self.tree[id].children.iter().any(|child| self.tree[*child].layout == Layout::Dotted)
        })
    }

    /// Where the first key, dash or header at or after `from` starts.
    pub(super) fn next_head(&self, from: usize) -> Option<usize> {
        let heads = self.lookups.heads.get_or_init(|| {
            let mut heads: Vec<_> = self.tree.nodes.iter().map(|node| node.head.start).collect();
            heads.sort_unstable();
            heads
        });
        heads.get(heads.partition_point(|head| *head < from)).copied()
    }

    /// The text of a comment after its `#`.
    pub(super) fn comment_text(&self, comment: &Range<usize>) -> &'a str {
        self.text[comment.clone()].trim_start_matches(['#', ' '])
    }

    /// The comments that start `within` a range and may be an assignment to `name`.
    pub(super) fn comments_named(
        &self,
        name: &str,
        within: Range<usize>,
    ) -> impl Iterator<Item = Range<usize>> {
        let by_name = self.lookups.comments.get_or_init(|| {
            let mut by_name = HashMap::<_, Vec<_>>::new();
            for comment in &self.document.comments {
                let name = leading_name(self.comment_text(comment));
                by_name.entry(name).or_default().push(comment.clone());
            }
            by_name
        });
        let comments = by_name.get(leading_name(name)).map_or(&[][..], Vec::as_slice);
        let first = comments.partition_point(|comment| comment.start < within.start);
        comments[first..].iter().take_while(move |comment| comment.start < within.end).cloned()
    }
}

/// The text before the first `:` or `=`.
fn leading_name(text: &str) -> &str {
    text.split([':', '=']).next().unwrap_or(text).trim_end()
}
