//! Edits in TOML's tables, whose keys can lie scattered under headers and in dotted keys.

use std::ops::Range;

use super::{Draft, Writer};
use crate::format::encoding::line_start;
use crate::format::nested::Step;
use crate::format::nested::data::Data;
use crate::format::nested::tree::{Body, Id, Layout};

impl Writer<'_> {
    fn dotted(&self, steps: &[Step], name: Option<&str>) -> String {
        let names = steps
            .iter()
            .filter_map(|step| if let Step::Name(name) = step { Some(&**name) } else { None });
        names.chain(name).map(|name| self.name(name)).collect::<Vec<_>>().join(".")
    }

    /// How many steps along `chain` the header or the brackets are that its last node is written in.
    fn enclosing(&self, chain: &[Id]) -> usize {
        chain.iter().rposition(|id| self.tree[*id].layout != Layout::Dotted).unwrap_or(0)
    }

    pub(super) fn insert_in_table(
        &self,
        chain: &[Id],
        steps: &[Step],
        name: Option<&str>,
        data: &Data,
        follows_new: bool,
    ) -> Vec<Draft> {
        let (parent, depth) = (chain[chain.len() - 1], self.enclosing(chain));
        let key = self.dotted(&steps[depth..], name);
        if self.tree[chain[depth]].layout == Layout::Inline {
            return vec![self.insert_in_brackets(
                chain[depth],
                name.map(|_| key),
                data,
                follows_new,
            )];
        }
        let node = &self.tree[parent];
        let statements = self.written_children(parent);
        let anchor = statements.last().map_or(node.head.start, |last| self.tree[*last].head.start);
        let new_section = |path: String, data: &Data| {
            let header = self.indentation(node.head.start);
            let lines = self.sections(&path, data, [header, self.indentation(anchor)]);
            match parent == self.tree.root {
                true if self.text.trim().is_empty() => self.append_lines(lines.trim_start()),
                true => self.append_lines(&lines),
                false => self.below(node.span.end, &lines),
            }
        };
        let path = self.dotted(steps, name);
        let uses_dots = node.layout == Layout::Dotted || self.has_dotted_child(parent);
        match (name, data) {
            (None, Data::Map(_)) => {
                return vec![new_section(path, &Data::List(vec![data.clone()]))];
            }
            (None, _) => return Vec::new(),
            _ if is_section(data) && (!uses_dots || node.layout == Layout::Implied) => {
                return vec![new_section(path, data)];
            }
            (Some(name), _) if node.layout == Layout::Implied => {
                return vec![new_section(
                    self.dotted(steps, None),
                    &Data::Map(vec![(name.into(), data.clone())]),
                )];
            }
            _ => {}
        }
        let lines = self.assignments(&key, data, self.indentation(anchor)).join("\n");
        let defaults = self.commented_defaults(parent, &key, '=').into_iter();
        let last = match statements.last() {
            Some(last) => self.below(self.tree[*last].span.end, &lines),
            None if parent == self.tree.root => self.above_first_header(&lines),
            None => self.below(node.head.end, &lines),
        };
        defaults.map(|at| self.below(at, &lines)).chain([last]).collect()
    }

    /// Also above the comments that lead into that header.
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

    /// Each header comes after a blank line.
    fn sections(&self, path: &str, data: &Data, [outer, inner]: [&str; 2]) -> String {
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
                [outer, inner],
            ),
            Data::List(items) => items
                .iter()
                .map(|item| section(format!("[[{path}]]"), item))
                .collect::<Vec<_>>()
                .join("\n"),
            _ => section(format!("[{path}]"), data),
        }
    }

    /// In brackets this takes out one statement, and the caller asks again while any is left.
    pub(super) fn remove_from_table(&self, chain: &[Id]) -> Draft {
        let (id, outer) =
            (chain[chain.len() - 1], chain[self.enclosing(&chain[..chain.len() - 1])]);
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
    fn statements(&self, id: Id) -> Vec<Range<usize>> {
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

/// Whether it is written under a header of its own: a map, or a list of them.
pub(super) fn is_section(data: &Data) -> bool {
    match data {
        Data::Scalar(..) => false,
        Data::Map(members) => !members.is_empty(),
        Data::List(items) => {
            !items.is_empty() && items.iter().all(|item| matches!(item, Data::Map(_)))
        }
    }
}
