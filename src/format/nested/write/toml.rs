//! Edits TOML tables, whose keys can be spread over several headers and dotted keys.

use std::ops::Range;

use super::{Draft, Writer};
use crate::format::encoding::line_start;
use crate::format::nested::Step;
use crate::format::nested::data::Data;
use crate::format::nested::tree::{Body, Layout, NodeId};

impl Writer<'_> {
    /// The dotted key for the names in `steps`, followed by `name`. List indexes are left out.
    fn dotted_key(&self, steps: &[Step], name: Option<&str>) -> String {
        let names = steps
            .iter()
            .filter_map(|step| if let Step::Name(name) = step { Some(&**name) } else { None });
        names.chain(name).map(|name| self.name(name)).collect::<Vec<_>>().join(".")
    }

    /// The index in `path_nodes` of the table header or brackets that contain the last node.
    fn enclosing_depth(&self, path_nodes: &[NodeId]) -> usize {
        path_nodes.iter().rposition(|id| self.tree[*id].layout != Layout::Dotted).unwrap_or(0)
    }

    /// Drafts that add a child to the last node in `path_nodes`. `name` is `None` for a list item.
    pub(super) fn insert_in_table(
        &self,
        path_nodes: &[NodeId],
        steps: &[Step],
        name: Option<&str>,
        data: &Data,
        follows_new: bool,
    ) -> Vec<Draft> {
        let parent = path_nodes[path_nodes.len() - 1];
        let depth = self.enclosing_depth(path_nodes);
        let key = self.dotted_key(&steps[depth..], name);
        if self.tree[path_nodes[depth]].layout == Layout::Inline {
            return vec![self.insert_in_brackets(
                path_nodes[depth],
                name.map(|_| key),
                data,
                follows_new,
            )];
        }
        let node = &self.tree[parent];
        let statements = self.written_children(parent);
        let last_key_start =
            statements.last().map_or(node.head.start, |last| self.tree[*last].head.start);
        let new_section = |path: String, data: &Data| {
            let header = self.indentation(node.head.start);
            let lines = self.sections(&path, data, header, self.indentation(last_key_start));
            match parent == self.tree.root {
                true if self.text.trim().is_empty() => self.append_lines(lines.trim_start()),
                true => self.append_lines(&lines),
                false => self.below(node.span.end, &lines),
            }
        };
        let path = self.dotted_key(steps, name);
        let uses_dots = node.layout == Layout::Dotted || self.has_dotted_child(parent);
        match (name, data) {
            (None, Data::Map(_)) => {
                return vec![new_section(path, &Data::List(vec![data.clone()]))];
            }
            (None, _) => return Vec::new(),
            _ if is_section(data) && (!uses_dots || node.layout == Layout::Implicit) => {
                return vec![new_section(path, data)];
            }
            (Some(name), _) if node.layout == Layout::Implicit => {
                return vec![new_section(
                    self.dotted_key(steps, None),
                    &Data::Map(vec![(name.into(), data.clone())]),
                )];
            }
            _ => {}
        }
        let lines = self.assignments(&key, data, self.indentation(last_key_start)).join("\n");
        let defaults = self.commented_defaults(parent, &key, '=').into_iter();
        let last = match statements.last() {
            Some(last) => self.below(self.tree[*last].span.end, &lines),
            None if parent == self.tree.root => self.above_first_header(&lines),
            None => self.below(node.head.end, &lines),
        };
        defaults.map(|at| self.below(at, &lines)).chain([last]).collect()
    }

    /// Inserts `lines` above the first header and the comments directly above that header.
    fn above_first_header(&self, lines: &str) -> Draft {
        let Some(first) = self.tree[self.tree.root].children.first() else {
            return self.append_lines(lines);
        };
        let mut at = line_start(self.text, self.tree[*first].span.start);
        for comment in self.document.comments.iter().rev() {
            if self.text.get(comment.end..at).is_some_and(|gap| ["\n", "\r\n"].contains(&gap)) {
                at = line_start(self.text, comment.start);
            }
        }
        vec![(at..at, format!("{lines}\n\n"))]
    }

    fn assignments(&self, key: &str, data: &Data, indentation: &str) -> Vec<String> {
        match data {
            Data::Map(members) if !members.is_empty() => {
                let member = |(name, data): &(String, Data)| {
                    self.assignments(&format!("{key}.{}", self.name(name)), data, indentation)
                };
                members.iter().flat_map(member).collect()
            }
            _ => vec![format!("{indentation}{key} = {}", self.in_brackets(data, None))],
        }
    }

    /// Formats `data` as tables with headers. A blank line precedes each header. `outer` is the
    /// indentation of the headers, and `inner` is the indentation of the keys.
    fn sections(&self, path: &str, data: &Data, outer: &str, inner: &str) -> String {
        let section = |header: String, data: &Data| {
            let Data::Map(members) = data else { return String::new() };
            let lines = members
                .iter()
                .flat_map(|(name, data)| self.assignments(&self.name(name), data, inner));
            [format!("\n{outer}{header}")].into_iter().chain(lines).collect::<Vec<_>>().join("\n")
        };
        match data {
            Data::Map(members) if members.len() == 1 && is_section(&members[0].1) => self.sections(
                &format!("{path}.{}", self.name(&members[0].0)),
                &members[0].1,
                outer,
                inner,
            ),
            Data::List(items) => items
                .iter()
                .map(|item| section(format!("[[{path}]]"), item))
                .collect::<Vec<_>>()
                .join("\n"),
            _ => section(format!("[{path}]"), data),
        }
    }

    /// Removes the last node in `path_nodes`. Inside brackets this removes only one assignment, and
    /// the caller repeats the call until none is left.
    pub(super) fn remove_from_table(&self, path_nodes: &[NodeId]) -> Draft {
        let id = path_nodes[path_nodes.len() - 1];
        let outer = path_nodes[self.enclosing_depth(&path_nodes[..path_nodes.len() - 1])];
        let mut parts = self.statements(id);
        parts.sort_by_key(|part| part.start);
        match parts.first() {
            Some(first) if self.tree[outer].layout == Layout::Inline => {
                self.remove_from_brackets(outer, first.clone())
            }
            _ => self.without_lines(&parts),
        }
    }

    /// The headers and assignments that make up a node.
    fn statements(&self, id: NodeId) -> Vec<Range<usize>> {
        let node = &self.tree[id];
        if node.layout == Layout::Inline {
            return vec![self.extent(id)];
        }
        let header =
            (node.layout == Layout::Section && node.body == Body::Map).then(|| node.head.clone());
        header
            .into_iter()
            .chain(node.children.iter().flat_map(|child| self.statements(*child)))
            .collect()
    }
}

/// Whether `data` gets its own header: a map or a list of maps, unless it is empty.
pub(super) fn is_section(data: &Data) -> bool {
    match data {
        Data::Scalar(..) => false,
        Data::Map(members) => !members.is_empty(),
        Data::List(items) => {
            !items.is_empty() && items.iter().all(|item| matches!(item, Data::Map(_)))
        }
    }
}
