//! Splices one change into the text. Where there are several ways to write it, each is a draft, the
//! most like the rest of the file first; the caller takes the first that reads back right.

mod brackets;
mod lookups;
mod scalars;
mod toml;
mod yaml;

use std::ops::Range;

use self::lookups::Lookups;
use super::data::Data;
use super::tree::{Id, Layout};
use super::{Step, Syntax, Tree};
use crate::format::Document;
use crate::format::encoding::{line_end, line_start};

/// Ranges of the text, in order, and what replaces each.
pub type Draft = Vec<(Range<usize>, String)>;

pub struct Writer<'a> {
    pub document: &'a Document,
    pub tree: &'a Tree,
    pub text: &'a str,
    /// Of the file before any edit, since an edit may leave no line to go by.
    pub newline: &'a str,
    lookups: Lookups<'a>,
}

impl<'a> Writer<'a> {
    pub fn new(document: &'a Document, tree: &'a Tree, newline: &'a str) -> Self {
        Self { document, tree, text: document.text.expose(), newline, lookups: Lookups::default() }
    }

    pub fn apply(&self, draft: &Draft) -> String {
        let (mut text, mut at) = (String::with_capacity(self.text.len() + 256), 0);
        for (range, new) in draft {
            text.push_str(&self.text[at..range.start.max(at)]);
            text.push_str(&new.replace("\r\n", "\n").replace('\n', self.newline));
            at = at.max(range.end);
        }
        text + &self.text[at..]
    }

    /// A new value for the last node of `chain`.
    pub fn replace(&self, chain: &[Id], data: &Data) -> Vec<Draft> {
        let (parent, id) = (chain[chain.len() - 2], chain[chain.len() - 1]);
        match self.tree.syntax {
            Syntax::Yaml if self.tree[parent].layout != Layout::Inline => {
                self.replace_in_block(parent, id, data)
            }
            Syntax::Toml if self.tree[id].layout != Layout::Inline => Vec::new(),
            _ => self.replace_inline(id, data),
        }
    }

    /// A new child for the last node of `chain`, which `steps` lead to. It `follows_new` if another
    /// edit of the same batch has already added a child there.
    pub fn insert(
        &self,
        chain: &[Id],
        steps: &[Step],
        step: &Step,
        data: &Data,
        follows_new: bool,
    ) -> Vec<Draft> {
        let parent = chain[chain.len() - 1];
        let name = if let Step::Name(name) = step { Some(name.as_str()) } else { None };
        match (self.tree.syntax, self.tree[parent].layout) {
            (Syntax::Toml, _) => self.insert_in_table(chain, steps, name, data, follows_new),
            (Syntax::Yaml, Layout::Block) => self.insert_in_block(parent, name, data),
            (Syntax::Json, Layout::Block) => {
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

    /// Whether a new child of `parent` has no sibling whose layout it can follow. The child
    /// `is_deep` if `data` goes below further new keys.
    pub fn adds_first_child(&self, parent: Id, is_deep: bool, data: &Data) -> bool {
        let has_own_header = self.tree.is_toml_table(parent) && (is_deep || toml::is_section(data));
        self.tree[parent].children.is_empty()
            || self.tree.syntax == Syntax::Toml
                && !has_own_header
                && self.written_children(parent).is_empty()
    }

    /// Takes out the last node of `chain`.
    pub fn remove(&self, chain: &[Id]) -> Vec<Draft> {
        let (parent, id) = (chain[chain.len() - 2], chain[chain.len() - 1]);
        match (self.tree.syntax, self.tree[parent].layout) {
            (Syntax::Toml, _) => vec![self.remove_from_table(chain)],
            (Syntax::Yaml, Layout::Block) => {
                // A block scalar that now comes last may need the line end that the file lacked.
                let draft = self.remove_from_block(parent, id);
                let end = self.text.len()..self.text.len();
                vec![draft.clone(), [draft, vec![(end, "\n".into())]].concat()]
            }
            _ => vec![self.remove_from_brackets(parent, self.extent(id))],
        }
    }

    /// From its key to the end of its value.
    fn extent(&self, id: Id) -> Range<usize> {
        self.tree[id].head.start..self.tree[id].span.end
    }

    /// What comes before `at` on its line.
    fn lead(&self, at: usize) -> &str {
        &self.text[line_start(self.text, at)..at]
    }

    fn starts_line(&self, at: usize) -> bool {
        let before = self.text[..at].trim_end_matches([' ', '\t']);
        before.is_empty() || before.ends_with(['\n', '\r'])
    }

    fn indentation(&self, at: usize) -> &str {
        let lead = self.lead(at);
        &lead[..lead.len() - lead.trim_start_matches([' ', '\t']).len()]
    }

    fn end_of_line(&self, at: usize) -> usize {
        line_end(self.text, at).0
    }

    /// `lines` after the line that holds `at`. They go before its line end, which the last may lack.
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

    /// The comments in `parent`, up to the next key or header, that are a default for `name`: `# name: 1`.
    fn commented_defaults(&self, parent: Id, name: &str, separator: char) -> Vec<usize> {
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
