//! Edits between brackets: all of JSON, YAML's flow style, and TOML's arrays and inline tables.

use std::ops::Range;

use super::scalars::double_quoted;
use super::{Draft, Writer};
use crate::format::nested::data::Data;
use crate::format::nested::tree::{Body, Id};
use crate::format::nested::{Syntax, Type};

impl Writer<'_> {
    fn separator(&self) -> &'static str {
        if self.tree.syntax == Syntax::Toml { " = " } else { ": " }
    }

    /// On one line, or given the `indentation` of the line that it starts on, a child to each line.
    pub(super) fn in_brackets(&self, data: &Data, indentation: Option<&str>) -> String {
        let deeper = indentation.map(|outer| format!("{outer}{}", self.indent_unit()));
        let inner = |data| self.in_brackets(data, deeper.as_deref());
        let (open, children, close): (_, Vec<_>, _) = match data {
            Data::Scalar(kind, text) => return self.scalar(*kind, text, "", true),
            Data::List(items) => ('[', items.iter().map(inner).collect(), ']'),
            Data::Map(members) => {
                let member = |(name, data): &(String, _)| {
                    [self.name(name), self.in_brackets(data, deeper.as_deref())]
                        .join(self.separator())
                };
                ('{', members.iter().map(member).collect(), '}')
            }
        };
        match (indentation, &deeper) {
            _ if children.is_empty() => format!("{open}{close}"),
            (Some(outer), Some(deeper)) => {
                format!(
                    "{open}\n{deeper}{}\n{outer}{close}",
                    children.join(&format!(",\n{deeper}"))
                )
            }
            _ if open == '{' && self.tree.syntax == Syntax::Toml => {
                format!("{{ {} }}", children.join(", "))
            }
            _ => format!("{open}{}{close}", children.join(", ")),
        }
    }

    fn indent_unit(&self) -> &str {
        let first = self.tree[self.tree.root].children.first().map(|id| self.tree[*id].head.start);
        first.map(|at| self.indentation(at)).filter(|unit| !unit.is_empty()).unwrap_or("  ")
    }

    /// The indentation at a JSON node that has its own line, whose children then get theirs.
    fn spread(&self, id: Id) -> Option<&str> {
        let start = self.tree[id].head.start;
        (self.tree.syntax == Syntax::Json && self.starts_line(start))
            .then(|| self.indentation(start))
    }

    pub(super) fn replace_inline(&self, id: Id, data: &Data) -> Vec<Draft> {
        let node = &self.tree[id];
        let old = &self.text[node.span.clone()];
        let spellings = match data {
            Data::Scalar(Type::String, text) => {
                vec![self.scalar(Type::String, text, old, true), double_quoted(text)]
            }
            _ => {
                let stays_short = !node.children.is_empty() && !old.contains('\n');
                vec![self.in_brackets(data, self.spread(id).filter(|_| !stays_short))]
            }
        };
        // YAML lets `{a: }` and `{a}` stand for null.
        let gap = match self.text[..node.span.start].ends_with(':') {
            _ if !old.is_empty() => "",
            false if node.span.start == node.head.end => ": ",
            _ => " ",
        };
        spellings.into_iter().map(|new| vec![(node.span.clone(), format!("{gap}{new}"))]).collect()
    }

    /// The comment that starts before `at` and ends after it.
    fn comment_around(&self, at: usize) -> Option<&Range<usize>> {
        let comments = &self.document.comments;
        let next = comments.get(comments.partition_point(|comment| comment.end <= at));
        next.filter(|comment| comment.start < at)
    }

    /// Where the comma is that follows `at`, past blanks and comments.
    fn comma_after(&self, mut at: usize) -> Option<usize> {
        let comments = &self.document.comments;
        loop {
            at = self.text.len() - self.text[at..].trim_start().len();
            match comments.binary_search_by_key(&at, |comment| comment.start) {
                Ok(index) => at = comments[index].end,
                Err(_) => return self.text[at..].starts_with(',').then_some(at),
            }
        }
    }

    /// `key` is as it will be written. `follows_new` is as for `insert`.
    pub(super) fn insert_in_brackets(
        &self,
        parent: Id,
        key: Option<String>,
        data: &Data,
        follows_new: bool,
    ) -> Draft {
        let close = self.tree[parent].span.end - 1;
        let children = self.written_children(parent);
        let Some(&last) = children.last() else { return self.fill_brackets(parent, key, data) };
        let (node, Range { start, end }) = (&self.tree[last], self.extent(last));
        let between = self.text.get(node.head.end..node.span.start).unwrap_or_default();
        let is_usual = [":", "="].contains(&between.trim_matches(' ')) && between.len() <= 3;
        let separator =
            if is_usual && self.tree.syntax != Syntax::Yaml { between } else { self.separator() };
        let value = match (data, &node.body) {
            // An item is quoted like the one before it.
            (Data::Scalar(kind, text), Body::Scalar(..)) if key.is_none() => {
                self.scalar(*kind, text, &self.text[node.span.clone()], true)
            }
            _ => self.in_brackets(data, self.spread(last)),
        };
        let child = key.map(|key| key + separator).unwrap_or_default() + &value;
        if !self.starts_line(start) {
            let is_tight =
                separator == ":" || children.len() > 1 && self.text[..start].ends_with(',');
            return vec![(end..end, format!(",{}{child}", if is_tight { "" } else { " " }))];
        }
        let (line, comma) =
            (format!("\n{}{child}", self.indentation(start)), self.comma_after(end));
        let mut at = self.end_of_line(comma.unwrap_or(end));
        // A block comment that starts on that line may run on below it.
        while let Some(comment) = self.comment_around(at) {
            at = self.end_of_line(comment.end);
        }
        match comma {
            _ if at > close => vec![(end..end, format!(",{line}"))],
            Some(_) => vec![(at..at, line + ",")],
            None if follows_new => vec![(at..at, format!(",{line}"))],
            None => vec![(end..end, ",".into()), (at..at, line)],
        }
    }

    fn fill_brackets(&self, parent: Id, key: Option<String>, data: &Data) -> Draft {
        let span = self.tree[parent].span.clone();
        let inside = span.start + 1..span.end - 1;
        let outer = self.spread(parent);
        let deeper = outer.map(|outer| format!("{outer}{}", self.indent_unit()));
        let padding = if key.is_some() && self.tree.syntax == Syntax::Toml { " " } else { "" };
        let child = key.map(|key| key + self.separator()).unwrap_or_default()
            + &self.in_brackets(data, deeper.as_deref());
        let [before, after] =
            [deeper.as_deref(), outer].map(|at| at.map_or(padding.into(), |at| format!("\n{at}")));
        match self.text[inside.clone()].trim() {
            "" => vec![(inside, format!("{before}{child}{after}"))],
            _ => vec![(inside.start..inside.start, format!("{before}{child}"))],
        }
    }

    pub(super) fn remove_from_brackets(&self, parent: Id, child: Range<usize>) -> Draft {
        let (children, span) = (self.written_children(parent), &self.tree[parent].span);
        let own_comma = self.comma_after(child.end);
        let end = own_comma.map_or(child.end, |comma| comma + 1);
        let before = children.partition_point(|id| self.tree[*id].span.end <= child.start);
        let previous = children[..before].last().map(|id| self.tree[*id].span.end);
        let previous_comma =
            previous.filter(|_| own_comma.is_none()).and_then(|end| self.comma_after(end));
        let (inside, nothing) = (span.start + 1..span.end - 1, String::new);
        let is_blank = |range: Range<usize>| {
            self.text.get(range).is_some_and(|text| text.trim_start().is_empty())
        };
        if is_blank(inside.start..child.start) && is_blank(end..inside.end) {
            return vec![(inside, nothing())];
        }
        let rest = self.text[end..].trim_start_matches([' ', '\t']);
        let ends_line =
            rest.is_empty() || rest.starts_with(['\n', '\r', '#']) || rest.starts_with("//");
        let mut draft = Vec::from_iter(previous_comma.map(|comma| (comma..comma + 1, nothing())));
        if self.starts_line(child.start) && ends_line {
            draft.extend(self.without_lines(std::slice::from_ref(&(child.start..end))));
        } else if own_comma.is_some() && !ends_line {
            draft.push((child.start..self.text.len() - rest.len(), nothing()));
        } else {
            draft.push((self.text[..child.start].trim_end_matches(' ').len()..end, nothing()));
        }
        draft
    }
}
