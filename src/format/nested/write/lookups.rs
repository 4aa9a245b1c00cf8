//! What the writer has to search the whole file for. Each answer is worked out once, so that a batch
//! of edits does not search the file for every key.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::ops::Range;
use std::rc::Rc;

use super::Writer;
use crate::format::nested::tree::{Id, Layout};

#[derive(Default)]
pub(super) struct Lookups<'a> {
    /// How far a YAML file indents a nested map, and a nested list.
    pub yaml_steps: OnceCell<[usize; 2]>,
    written_children: RefCell<HashMap<Id, Rc<[Id]>>>,
    has_dotted_child: RefCell<HashMap<Id, bool>>,
    /// Where each key, dash and header starts, in ascending order.
    heads: OnceCell<Vec<usize>>,
    /// The comments in the file's order, by the `leading_name` of their text.
    comments: OnceCell<HashMap<&'a str, Vec<Range<usize>>>>,
}

impl<'a> Writer<'a> {
    /// What is written between the brackets. In TOML, a dotted key is several nodes and one of these.
    pub(super) fn written_children(&self, id: Id) -> Rc<[Id]> {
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

    pub(super) fn has_dotted_child(&self, id: Id) -> bool {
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
