//! Produces the text changes for one edit. Each possible way to write the edit is a `Draft`. The
//! draft that best matches the style of the file comes first, and the caller uses the first draft
//! that parses to the intended values.

mod brackets;
mod lookups;
mod scalars;
mod toml;
mod writer;
mod yaml;

use std::ops::Range;

pub use writer::{Draft, Writer};

use super::data::Data;
use super::tree::{Layout, NodeId};
use super::{NestedSyntax, Step};
use crate::format::encoding::{line_end, line_start};

impl Writer<'_> {
    /// The text with `draft` applied. New text gets the line ending of the file.
    pub fn apply(&self, draft: &Draft) -> String {
        let mut text = String::with_capacity(self.text.len() + 256);
        let mut at = 0;
        for (range, new) in draft {
            text.push_str(&self.text[at..range.start.max(at)]);
            text.push_str(&new.replace("\r\n", "\n").replace('\n', self.newline));
            at = at.max(range.end);
        }
        text + &self.text[at..]
    }

    /// Drafts that replace the value of the last node in `path_nodes`.
    pub fn replace(&self, path_nodes: &[NodeId], data: &Data) -> Vec<Draft> {
        let parent = path_nodes[path_nodes.len() - 2];
        let id = path_nodes[path_nodes.len() - 1];
        match self.tree.syntax {
            NestedSyntax::Yaml if self.tree[parent].layout != Layout::Inline => {
                self.replace_in_block(parent, id, data)
            }
            NestedSyntax::Toml if self.tree[id].layout != Layout::Inline => Vec::new(),
            _ => self.replace_inline(id, data),
        }
    }

    /// Drafts that add a child to the last node in `path_nodes`, which `steps` lead to.
    /// `follows_new` is true if another edit of the same batch has already added a child there.
    pub fn insert(
        &self,
        path_nodes: &[NodeId],
        steps: &[Step],
        step: &Step,
        data: &Data,
        follows_new: bool,
    ) -> Vec<Draft> {
        let parent = path_nodes[path_nodes.len() - 1];
        let name = if let Step::Name(name) = step { Some(name.as_str()) } else { None };
        match (self.tree.syntax, self.tree[parent].layout) {
            (NestedSyntax::Toml, _) => {
                self.insert_in_table(path_nodes, steps, name, data, follows_new)
            }
            (NestedSyntax::Yaml, Layout::Block) => self.insert_in_block(parent, name, data),
            (NestedSyntax::Json, Layout::Block) => {
                let whole = Data::Map(vec![(name.unwrap_or_default().into(), data.clone())]);
                vec![self.append_lines(&self.in_brackets(&whole, Some("")))]
            }
            _ => vec![self.insert_in_brackets(
                parent,
                name.map(|name| self.name(name)),
                data,
                follows_new,
            )],
        }
    }

    /// Whether a new child of `parent` has no sibling whose layout it can follow. `is_deep` is
    /// true if the edit also creates keys between that child and `data`.
    pub fn adds_first_child(&self, parent: NodeId, is_deep: bool, data: &Data) -> bool {
        let has_own_header = self.tree.is_toml_table(parent) && (is_deep || toml::is_section(data));
        self.tree[parent].children.is_empty()
            || self.tree.syntax == NestedSyntax::Toml
                && !has_own_header
                && self.written_children(parent).is_empty()
    }

    /// Drafts that remove the last node in `path_nodes`.
    pub fn remove(&self, path_nodes: &[NodeId]) -> Vec<Draft> {
        let parent = path_nodes[path_nodes.len() - 2];
        let id = path_nodes[path_nodes.len() - 1];
        match (self.tree.syntax, self.tree[parent].layout) {
            (NestedSyntax::Toml, _) => vec![self.remove_from_table(path_nodes)],
            (NestedSyntax::Yaml, Layout::Block) => {
                // If the file has no final line ending, a block scalar that becomes the last value
                // may need one. The second draft adds it.
                let draft = self.remove_from_block(parent, id);
                let end = self.text.len()..self.text.len();
                vec![draft.clone(), [draft, vec![(end, "\n".into())]].concat()]
            }
            _ => vec![self.remove_from_brackets(parent, self.extent(id))],
        }
    }

    /// The range from the key of a node to the end of its value.
    fn extent(&self, id: NodeId) -> Range<usize> {
        self.tree[id].head.start..self.tree[id].span.end
    }

    /// The text before the offset `at` on its line.
    fn line_prefix(&self, at: usize) -> &str {
        &self.text[line_start(self.text, at)..at]
    }

    fn starts_line(&self, at: usize) -> bool {
        let before = self.text[..at].trim_end_matches([' ', '\t']);
        before.is_empty() || before.ends_with(['\n', '\r'])
    }

    fn indentation(&self, at: usize) -> &str {
        let line_prefix = self.line_prefix(at);
        &line_prefix[..line_prefix.len() - line_prefix.trim_start_matches([' ', '\t']).len()]
    }

    fn end_of_line(&self, at: usize) -> usize {
        line_end(self.text, at).0
    }

    /// Inserts `lines` after the line that contains `at`. They are inserted before its line ending,
    /// because the last line of a file may not have one.
    fn below(&self, at: usize, lines: &str) -> Draft {
        let end = self.end_of_line(at);
        vec![(end..end, format!("\n{lines}"))]
    }

    fn append_lines(&self, lines: &str) -> Draft {
        match self.text.trim_end().len() {
            0 => vec![(self.text.len()..self.text.len(), format!("{lines}\n"))],
            end => self.below(end, lines),
        }
    }

    /// Removes the whole lines of each of `parts`, which are in order.
    fn without_lines(&self, parts: &[Range<usize>]) -> Draft {
        let lines = |part: &Range<usize>| {
            line_start(self.text, part.start)..line_end(self.text, part.end).1
        };
        let mut ranges: Vec<_> = parts.iter().map(lines).collect();
        ranges.dedup_by(|next, kept| {
            let touches = next.start <= kept.end;
            kept.end = if touches { next.end.max(kept.end) } else { kept.end };
            touches
        });
        if let Some(last) =
            ranges.last_mut().filter(|last| !self.text[..last.end].ends_with(['\n', '\r']))
        {
            let before = &self.text[..last.start];
            let before = before.strip_suffix('\n').unwrap_or(before);
            last.start = before.strip_suffix('\r').unwrap_or(before).len();
        }
        ranges.into_iter().map(|range| (range, String::new())).collect()
    }

    /// The ends of up to three comments such as `# name: 1`, which show a default for `name`. The
    /// search covers `parent` and the text up to the next key or header.
    fn commented_defaults(&self, parent: NodeId, name: &str, separator: char) -> Vec<usize> {
        let Range { start, end } = self.extent(parent);
        let end = self.next_head(end).unwrap_or(self.text.len());
        let start = if parent == self.tree.root { 0 } else { start };
        let is_default = |comment: &Range<usize>| {
            let rest = self.comment_text(comment).strip_prefix(name);
            rest.is_some_and(|rest| rest.trim_start().starts_with(separator))
                && self.starts_line(comment.start)
        };
        let candidates = self.comments_named(name, start..end);
        candidates.filter(is_default).map(|comment| comment.end).take(3).collect()
    }
}
