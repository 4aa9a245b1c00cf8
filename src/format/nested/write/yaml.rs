//! Edits in YAML's block style, where indentation is the structure.

use super::scalars::{double_quoted, needs_escape};
use super::writer::YamlIndents;
use super::{Draft, Writer};
use crate::format::encoding::line_end;
use crate::format::line_ranges;
use crate::format::nested::Type;
use crate::format::nested::data::Data;
use crate::format::nested::tree::{Body, Layout, NodeId};

/// Formats data in block style, with the indentation that the file uses.
#[derive(Clone, Copy)]
struct BlockFormatter<'w, 'a> {
    writer: &'w Writer<'a>,
    map_step: usize,
    list_step: usize,
    /// Whether multi-line text may be written as a block scalar. The text after a block scalar can
    /// change its meaning, so drafts are made both ways.
    allow_block_scalars: bool,
}

impl BlockFormatter<'_, '_> {
    /// A key or a dash at `column` with its value, without the indentation of its first line.
    fn child(self, name: Option<&str>, data: &Data, column: usize) -> String {
        let head = name.map_or("-".into(), |name| self.writer.name(name) + ":");
        head + &self.value(data, column, name.is_none())
    }

    /// What follows the colon or the dash of a child at `column`.
    fn value(self, data: &Data, column: usize, after_dash: bool) -> String {
        let (step, children): (_, Vec<_>) = match data {
            Data::Scalar(kind, text) => {
                let is_multiline =
                    self.allow_block_scalars && *kind == Type::String && text.contains('\n');
                let block = if is_multiline {
                    block_scalar('|', text, column + self.map_step)
                } else {
                    None
                };
                return format!(
                    " {}",
                    block.unwrap_or_else(|| self.writer.scalar(*kind, text, "", false))
                );
            }
            Data::List(items) => (self.list_step, items.iter().map(|data| (None, data)).collect()),
            Data::Map(members) => {
                (self.map_step, members.iter().map(|(name, data)| (Some(&**name), data)).collect())
            }
        };
        if children.is_empty() {
            return format!(" {}", self.writer.in_brackets(data, None));
        }
        let column = column + if after_dash { 2 } else { step };
        let newline = format!("\n{}", " ".repeat(column));
        let lines: Vec<_> =
            children.iter().map(|(name, data)| self.child(*name, data, column)).collect();
        format!("{}{}", if after_dash { " " } else { &newline }, lines.join(&newline))
    }
}

/// `text` as a block scalar indented to `column`, or `None` if that style cannot express `text`.
fn block_scalar(indicator: char, text: &str, column: usize) -> Option<String> {
    let body = text.strip_suffix('\n').unwrap_or(text);
    let last = body.rsplit('\n').next().unwrap_or(body);
    if body.starts_with(char::is_whitespace)
        || last.trim().is_empty()
        || body.contains(|c| needs_escape(c) && !"\n\t".contains(c))
    {
        return None;
    }
    // Folding would join the lines.
    let indicator = if body.contains('\n') { '|' } else { indicator };
    let chomping = if body.len() == text.len() { "-" } else { "" };
    let line =
        |line: &str| format!("\n{}{line}", " ".repeat(if line.is_empty() { 0 } else { column }));
    Some(format!("{indicator}{chomping}{}", body.split('\n').map(line).collect::<String>()))
}

impl<'a> Writer<'a> {
    fn column(&self, id: NodeId) -> usize {
        self.line_prefix(self.tree[id].head.start).len()
    }

    /// Two formatters: the first may write block scalars, and the second never does.
    fn formatters(&self) -> [BlockFormatter<'_, 'a>; 2] {
        let step = |body: Body| {
            let nodes = self.tree.nodes.iter().enumerate();
            let mut nested = nodes.filter(|(_, node)| {
                node.body == body && node.layout == Layout::Block && !node.head.is_empty()
            });
            nested.find_map(|(id, node)| {
                self.column(*node.children.first()?).checked_sub(self.column(id))
            })
        };
        let YamlIndents { map_step, list_step } = *self.lookups.yaml_indents.get_or_init(|| {
            let map_step = step(Body::Map).unwrap_or(2);
            YamlIndents { map_step, list_step: step(Body::List).unwrap_or(map_step) }
        });
        [true, false].map(|allow_block_scalars| BlockFormatter {
            writer: self,
            map_step,
            list_step,
            allow_block_scalars,
        })
    }

    pub(super) fn replace_in_block(&self, parent: NodeId, id: NodeId, data: &Data) -> Vec<Draft> {
        let node = &self.tree[id];
        let column = self.column(id);
        let old = &self.text[node.span.clone()];
        let is_block_scalar = node.layout == Layout::Block && !node.is_container();
        let mut values = Vec::new();
        match data {
            Data::Scalar(Type::String, text) if is_block_scalar => {
                let mut lines = line_ranges(old)
                    .skip(1)
                    .map(|line| &old[line])
                    .filter(|line| !line.trim().is_empty());
                let depth = lines
                    .next()
                    .map_or(column + 2, |line| line.len() - line.trim_start_matches(' ').len());
                values.extend(
                    old.chars().next().and_then(|indicator| block_scalar(indicator, text, depth)),
                );
            }
            Data::Scalar(kind, text) if old.starts_with(['"', '\'']) => {
                values.push(self.scalar(*kind, text, old, false))
            }
            Data::List(_) | Data::Map(_)
                if node.is_container() && node.layout == Layout::Inline =>
            {
                values.push(self.in_brackets(data, None))
            }
            _ => {}
        }
        for value in &mut values {
            value.insert(0, ' ');
        }
        let after_dash = self.tree[parent].body == Body::List;
        values.extend(self.formatters().map(|formatter| formatter.value(data, column, after_dash)));
        if let Data::Scalar(Type::String, text) = data {
            values.push(format!(" {}", double_quoted(text)));
        }

        // A comment on the key's line stays there, ahead of any lines of the new value.
        let comment_from = match node.layout {
            Layout::Block if is_block_scalar => {
                node.span.start + old.find(char::is_whitespace).unwrap_or(old.len())
            }
            Layout::Block if self.end_of_line(node.after_separator) < node.span.start => {
                node.after_separator
            }
            _ => node.span.end,
        };
        let comment = &self.text[comment_from..self.end_of_line(comment_from)];
        let draft = |value: String| {
            let (first, rest) = value.split_at(value.find('\n').unwrap_or(value.len()));
            // The spacing before a value stays too.
            let in_place =
                !first.is_empty() && !old.is_empty() && comment_from != node.after_separator;
            let (from, first) = if in_place {
                (node.span.start, &first[1..])
            } else {
                (node.after_separator, first)
            };
            vec![(from..self.end_of_line(node.span.end), [first, comment, rest].concat())]
        };
        values.into_iter().map(draft).collect()
    }

    pub(super) fn insert_in_block(
        &self,
        parent: NodeId,
        name: Option<&str>,
        data: &Data,
    ) -> Vec<Draft> {
        let Some(&last) = self.tree[parent].children.last() else {
            return self
                .formatters()
                .map(|formatter| self.append_lines(&formatter.child(name, data, 0)))
                .into();
        };
        let column = self.column(last);
        let before = &self.text[self.tree[last].span.clone()];
        let mut lines =
            self.formatters().map(|formatter| formatter.child(name, data, column)).to_vec();
        if let (None, Data::Scalar(kind, text), true) =
            (name, data, before.starts_with(['"', '\'']))
        {
            lines.insert(0, format!("- {}", self.scalar(*kind, text, before, false)));
        }
        let mut places =
            name.map(|name| self.commented_defaults(parent, name, ':')).unwrap_or_default();
        places.push(self.tree[parent].span.end);
        // If the last child is a block scalar that ends the file without a line ending, a new line
        // below would change its value. So also try the place above the last child.
        let above =
            self.text[..self.tree[last].head.start - column].trim_end_matches(['\r', '\n']).len();
        if name.is_some() && above > 0 && self.tree[last].span.end == self.text.len() {
            places.push(above);
        }
        let draft =
            |at: usize, lines: &String| self.below(at, &format!("{}{lines}", " ".repeat(column)));
        places.into_iter().flat_map(|at| lines.iter().map(move |lines| draft(at, lines))).collect()
    }

    pub(super) fn remove_from_block(&self, parent: NodeId, id: NodeId) -> Draft {
        let extent = self.extent(id);
        let node = &self.tree[parent];
        let is_only_child =
            node.children.len() == 1 && (parent != self.tree.root || node.body == Body::List);
        // An empty block would be read as null, so brackets replace its only child.
        let empty = if node.body == Body::Map { "{}" } else { "[]" };
        if is_only_child
            && (!self.starts_line(extent.start)
                || self.line_prefix(node.after_separator).trim().is_empty()
                || self.line_prefix(node.after_separator) == "---")
        {
            return vec![(extent, empty.into())];
        }
        if !self.starts_line(extent.start) {
            // The node shares its line with a dash, so the next key moves up next to that dash.
            let rest = self.text[line_end(self.text, extent.end).1..].trim_start();
            return vec![(extent.start..self.text.len() - rest.len(), String::new())];
        }
        let mut draft = Draft::new();
        if is_only_child {
            draft.push((node.after_separator..node.after_separator, format!(" {empty}")));
        }
        draft.extend(self.without_lines(&[extent]));
        draft
    }
}
