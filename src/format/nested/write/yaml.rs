//! Edits in YAML's block style, where indentation is the structure.

use super::scalars::{double_quoted, needs_escape};
use super::{Draft, Writer};
use crate::format::encoding::line_end;
use crate::format::line_ranges;
use crate::format::nested::Type;
use crate::format::nested::data::Data;
use crate::format::nested::tree::{Body, Id, Layout};

/// Lays data out in lines, with the steps of indentation that the file uses.
#[derive(Clone, Copy)]
struct Blocks<'w, 'a> {
    writer: &'w Writer<'a>,
    map_step: usize,
    list_step: usize,
    /// Whether text with line ends may be a block scalar. What follows it could spoil one.
    literals: bool,
}

impl Blocks<'_, '_> {
    /// A key or a dash at `column` with its value, without the indentation of its first line.
    fn child(self, name: Option<&str>, data: &Data, column: usize) -> String {
        let head = name.map_or("-".into(), |name| self.writer.name(name) + ":");
        head + &self.value(data, column, name.is_none())
    }

    /// What follows the colon or the dash of a child at `column`.
    fn value(self, data: &Data, column: usize, after_dash: bool) -> String {
        let (step, children): (_, Vec<_>) = match data {
            Data::Scalar(kind, text) => {
                let is_long = self.literals && *kind == Type::String && text.contains('\n');
                let block =
                    is_long.then(|| block_scalar('|', text, column + self.map_step)).flatten();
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
    fn column(&self, id: Id) -> usize {
        self.lead(self.tree[id].head.start).len()
    }

    fn blocks(&self) -> [Blocks<'_, 'a>; 2] {
        let step = |body: Body| {
            let nodes = self.tree.nodes.iter().enumerate();
            let mut nested = nodes
                .filter(|(_, n)| n.body == body && n.layout == Layout::Block && !n.head.is_empty());
            nested.find_map(|(id, node)| {
                self.column(*node.children.first()?).checked_sub(self.column(id))
            })
        };
        let [map_step, list_step] = *self.lookups.yaml_steps.get_or_init(|| {
            let map_step = step(Body::Map).unwrap_or(2);
            [map_step, step(Body::List).unwrap_or(map_step)]
        });
        [true, false].map(|literals| Blocks { writer: self, map_step, list_step, literals })
    }

    pub(super) fn replace_in_block(&self, parent: Id, id: Id, data: &Data) -> Vec<Draft> {
        let (node, column) = (&self.tree[id], self.column(id));
        let old = &self.text[node.span.clone()];
        let is_block_scalar = node.layout == Layout::Block && !node.is_container();
        let mut values = Vec::new();
        match data {
            Data::Scalar(Type::String, text) if is_block_scalar => {
                let mut lines = line_ranges(old)
                    .skip(1)
                    .map(|line| &old[line])
                    .filter(|l| !l.trim().is_empty());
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
        values.iter_mut().for_each(|value| value.insert(0, ' '));
        let after_dash = self.tree[parent].body == Body::List;
        values.extend(self.blocks().map(|blocks| blocks.value(data, column, after_dash)));
        if let Data::Scalar(Type::String, text) = data {
            values.push(format!(" {}", double_quoted(text)));
        }

        // A comment on the key's line stays there, ahead of any lines of the new value.
        let comment_from = match node.layout {
            Layout::Block if is_block_scalar => {
                node.span.start + old.find(char::is_whitespace).unwrap_or(old.len())
            }
            Layout::Block if self.end_of_line(node.slot) < node.span.start => node.slot,
            _ => node.span.end,
        };
        let comment = &self.text[comment_from..self.end_of_line(comment_from)];
        let draft = |value: String| {
            let (first, rest) = value.split_at(value.find('\n').unwrap_or(value.len()));
            // The spacing before a value stays too.
            let in_place = !first.is_empty() && !old.is_empty() && comment_from != node.slot;
            let (from, first) =
                if in_place { (node.span.start, &first[1..]) } else { (node.slot, first) };
            vec![(from..self.end_of_line(node.span.end), [first, comment, rest].concat())]
        };
        values.into_iter().map(draft).collect()
    }

    pub(super) fn insert_in_block(
        &self,
        parent: Id,
        name: Option<&str>,
        data: &Data,
    ) -> Vec<Draft> {
        let Some(&last) = self.tree[parent].children.last() else {
            return self
                .blocks()
                .map(|blocks| self.append_lines(&blocks.child(name, data, 0)))
                .into();
        };
        let (column, before) = (self.column(last), &self.text[self.tree[last].span.clone()]);
        let mut lines = self.blocks().map(|blocks| blocks.child(name, data, column)).to_vec();
        if let (None, Data::Scalar(kind, text), true) =
            (name, data, before.starts_with(['"', '\'']))
        {
            lines.insert(0, format!("- {}", self.scalar(*kind, text, before, false)));
        }
        let mut places =
            name.map(|name| self.commented_defaults(parent, name, ':')).unwrap_or_default();
        places.push(self.tree[parent].span.end);
        // A line after it would add to a block scalar that ends the file without a line end.
        let above =
            self.text[..self.tree[last].head.start - column].trim_end_matches(['\r', '\n']).len();
        places.extend(
            (name.is_some() && above > 0 && self.tree[last].span.end == self.text.len())
                .then_some(above),
        );
        let draft =
            |at: usize, lines: &String| self.below(at, &format!("{}{lines}", " ".repeat(column)));
        places.into_iter().flat_map(|at| lines.iter().map(move |lines| draft(at, lines))).collect()
    }

    pub(super) fn remove_from_block(&self, parent: Id, id: Id) -> Draft {
        let (extent, node) = (self.extent(id), &self.tree[parent]);
        let is_only =
            node.children.len() == 1 && (parent != self.tree.root || node.body == Body::List);
        // With nothing in it, a block would read as null.
        let empty = if node.body == Body::Map { "{}" } else { "[]" };
        if is_only
            && (!self.starts_line(extent.start)
                || self.lead(node.slot).trim().is_empty()
                || self.lead(node.slot) == "---")
        {
            return vec![(extent, empty.into())];
        }
        if !self.starts_line(extent.start) {
            // It shares its line with a dash, and what comes next moves up beside that.
            let rest = self.text[line_end(self.text, extent.end).1..].trim_start();
            return vec![(extent.start..self.text.len() - rest.len(), String::new())];
        }
        let mut draft =
            Vec::from_iter(is_only.then(|| (node.slot..node.slot, format!(" {empty}"))));
        draft.extend(self.without_lines(&[extent]));
        draft
    }
}
