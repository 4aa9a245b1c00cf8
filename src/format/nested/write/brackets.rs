//! Edits between brackets: all of JSON, YAML's flow style, and TOML's arrays and inline tables.

use std::ops::Range;

use super::scalars::double_quoted;
use super::{Draft, Writer};
use crate::format::nested::data::Data;
use crate::format::nested::tree::{Body, NodeId};
use crate::format::nested::{NestedSyntax, Type};

impl Writer<'_> {
    fn separator(&self) -> &'static str {
        if self.tree.syntax == NestedSyntax::Toml { " = " } else { ": " }
    }

    /// Formats `data` with brackets. Without `indentation`, the result is one line. With the
    /// `indentation` of the first line, each child gets its own line.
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
            _ if open == '{' && self.tree.syntax == NestedSyntax::Toml => {
                format!("{{ {} }}", children.join(", "))
            }
            _ => format!("{open}{}{close}", children.join(", ")),
        }
    }

    fn indent_unit(&self) -> &str {
        let first = self.tree[self.tree.root].children.first().map(|id| self.tree[*id].head.start);
        first.map(|at| self.indentation(at)).filter(|unit| !unit.is_empty()).unwrap_or("  ")
    }

    /// The indentation of a JSON node that starts its line. The children of such a node get their
    /// own lines too.
    fn own_line_indentation(&self, id: NodeId) -> Option<&str> {
        let start = self.tree[id].head.start;
        (self.tree.syntax == NestedSyntax::Json && self.starts_line(start))
            .then(|| self.indentation(start))
    }

    pub(super) fn replace_inline(&self, id: NodeId, data: &Data) -> Vec<Draft> {
        let node = &self.tree[id];
        let old = &self.text[node.span.clone()];
        let raw_values = match data {
            Data::Scalar(Type::String, text) => {
                vec![self.scalar(Type::String, text, old, true), double_quoted(text)]
            }
            _ => {
                let stays_on_one_line = !node.children.is_empty() && !old.contains('\n');
                let indentation =
                    if stays_on_one_line { None } else { self.own_line_indentation(id) };
                vec![self.in_brackets(data, indentation)]
            }
        };
        // YAML lets `{a: }` and `{a}` stand for null.
        let gap = if !old.is_empty() {
            ""
        } else if node.span.start == node.head.end && !self.text[..node.span.start].ends_with(':') {
            ": "
        } else {
            " "
        };
        raw_values.into_iter().map(|new| vec![(node.span.clone(), format!("{gap}{new}"))]).collect()
    }

    /// The comment that starts before `at` and ends after it.
    fn comment_around(&self, at: usize) -> Option<&Range<usize>> {
        let comments = &self.document.comments;
        let next = comments.get(comments.partition_point(|comment| comment.end <= at));
        next.filter(|comment| comment.start < at)
    }

    /// The offset of the comma after `at`, skipping white space and comments.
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

    /// Adds a last child to `parent`. `key` is already quoted. `follows_new` is true if another
    /// edit of the same batch has already added a child there.
    pub(super) fn insert_in_brackets(
        &self,
        parent: NodeId,
        key: Option<String>,
        data: &Data,
        follows_new: bool,
    ) -> Draft {
        let close = self.tree[parent].span.end - 1;
        let children = self.written_children(parent);
        let Some(&last) = children.last() else {
            return self.insert_first_child(parent, key, data);
        };
        let node = &self.tree[last];
        let Range { start, end } = self.extent(last);
        let between = self.text.get(node.head.end..node.span.start).unwrap_or_default();
        let is_usual = [":", "="].contains(&between.trim_matches(' ')) && between.len() <= 3;
        let separator = if is_usual && self.tree.syntax != NestedSyntax::Yaml {
            between
        } else {
            self.separator()
        };
        let value = match (data, &node.body) {
            // A new list item is quoted like the previous item.
            (Data::Scalar(kind, text), Body::Scalar(..)) if key.is_none() => {
                self.scalar(*kind, text, &self.text[node.span.clone()], true)
            }
            _ => self.in_brackets(data, self.own_line_indentation(last)),
        };
        let child = key.map(|key| key + separator).unwrap_or_default() + &value;
        if !self.starts_line(start) {
            let omits_space =
                separator == ":" || children.len() > 1 && self.text[..start].ends_with(',');
            return vec![(end..end, format!(",{}{child}", if omits_space { "" } else { " " }))];
        }
        let line = format!("\n{}{child}", self.indentation(start));
        let comma = self.comma_after(end);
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

    /// Adds the first child to an empty list or map.
    fn insert_first_child(&self, parent: NodeId, key: Option<String>, data: &Data) -> Draft {
        let span = self.tree[parent].span.clone();
        let inside = span.start + 1..span.end - 1;
        let outer = self.own_line_indentation(parent);
        let deeper = outer.map(|outer| format!("{outer}{}", self.indent_unit()));
        let padding =
            if key.is_some() && self.tree.syntax == NestedSyntax::Toml { " " } else { "" };
        let child = key.map(|key| key + self.separator()).unwrap_or_default()
            + &self.in_brackets(data, deeper.as_deref());
        let [before, after] =
            [deeper.as_deref(), outer].map(|at| at.map_or(padding.into(), |at| format!("\n{at}")));
        match self.text[inside.clone()].trim() {
            "" => vec![(inside, format!("{before}{child}{after}"))],
            _ => vec![(inside.start..inside.start, format!("{before}{child}"))],
        }
    }

    pub(super) fn remove_from_brackets(&self, parent: NodeId, child: Range<usize>) -> Draft {
        let children = self.written_children(parent);
        let span = &self.tree[parent].span;
        let own_comma = self.comma_after(child.end);
        let end = own_comma.map_or(child.end, |comma| comma + 1);
        let before = children.partition_point(|id| self.tree[*id].span.end <= child.start);
        let previous = children[..before].last().map(|id| self.tree[*id].span.end);
        let previous_comma = match (previous, own_comma) {
            (Some(end), None) => self.comma_after(end),
            _ => None,
        };
        let inside = span.start + 1..span.end - 1;
        let nothing = String::new;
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
