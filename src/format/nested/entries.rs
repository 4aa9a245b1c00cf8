//! Flattens a tree into one entry for each scalar, and for each empty list or map.

use std::collections::HashMap;

use super::path::{push_index, push_name};
use super::read::Fault;
use super::tree::{Body, DEPTH_LIMIT, Id};
use super::{Tree, Type};
use crate::format::{Entry, Label, Template, is_key, line_ranges};
use crate::value::{SIZE_LIMIT, Value};

/// Each key repeats the names of its parents, so a small file could ask for gigabytes of them.
const KEYS_LIMIT: usize = 8 * SIZE_LIMIT;

/// The entries that count, and those that a duplicate key hides.
pub fn flatten(tree: &Tree, text: &str) -> Result<[Vec<Entry>; 2], Fault> {
    let mut walk = Walk {
        tree,
        lines: line_ranges(text).map(|line| line.start).collect(),
        key: String::new(),
        line: 0,
        size: 0,
        found: [Vec::with_capacity(tree.nodes.len()), Vec::new()],
    };
    walk.children(tree.root, &Context::default())?;
    label_anchors(&mut walk.found[0]);
    Ok(walk.found)
}

/// A value that is a secret under one of its keys is one under all.
fn label_anchors(entries: &mut [Entry]) {
    let mut keys = HashMap::<usize, String>::new();
    for entry in entries.iter().filter(|entry| entry.borrowed) {
        let keys = keys.entry(entry.value.start).or_default();
        let name =
            if let Some(Label::Name(name)) = &entry.label { name.expose() } else { &entry.key };
        keys.extend((keys.len() < 1024).then_some([" ", name]).into_iter().flatten());
    }
    for entry in entries.iter_mut().filter(|entry| !keys.is_empty() && entry.label.is_none()) {
        entry.label =
            keys.get(&entry.value.start).map(|keys| Label::Aliased(Value::new(keys.trim_start())));
    }
}

struct Walk<'a> {
    tree: &'a Tree,
    /// Where each starts, and the number of the last entry's.
    lines: Vec<usize>,
    line: usize,
    key: String,
    size: usize,
    found: [Vec<Entry>; 2],
}

#[derive(Clone, Default)]
struct Context {
    depth: usize,
    borrowed: bool,
    shadowed: bool,
    label: Option<Label>,
}

impl Walk<'_> {
    fn node(&mut self, id: Id, context: Context) -> Result<(), Fault> {
        let (place, node) = (&self.tree[id], &self.tree[self.tree.real(id)]);
        let context = Context { borrowed: context.borrowed || place.body != node.body, ..context };
        let (kind, text) = match &node.body {
            Body::Scalar(kind, text) => (*kind, text.clone()),
            _ if !node.children.is_empty() => return self.children(self.tree.real(id), &context),
            Body::List => (Type::Json, Value::new("[]")),
            _ => (Type::Json, Value::new("{}")),
        };
        // An alias adds entries that the reader has not counted.
        let count = self.found[0].len() + self.found[1].len() + 1;
        Fault::check_count(count, "entries", place.head.start)?;
        self.size += self.key.len();
        if self.size > KEYS_LIMIT {
            return Err(Fault::too_large(
                place.head.start,
                "its keys, written out in full, are past the limit of 256 MB",
            ));
        }
        // It is nearly always on the line of the last entry, or just below.
        let is_passed =
            |line: usize| self.lines.get(line).is_some_and(|start| *start <= place.head.start);
        let near = (self.line..self.line + 4)
            .find(|line| *line > 0 && is_passed(line - 1) && !is_passed(*line));
        self.line =
            near.unwrap_or_else(|| self.lines.partition_point(|start| *start <= place.head.start));
        self.found[usize::from(context.shadowed)].push(Entry {
            key: self.key.clone(),
            line: self.line,
            template: Template::of(text),
            span: node.head.start..node.span.end,
            value: node.span.clone(),
            kind: Some(kind),
            label: context.label,
            borrowed: context.borrowed,
            disputed: None,
        });
        Ok(())
    }

    fn children(&mut self, id: Id, outer: &Context) -> Result<(), Fault> {
        let (tree, length) = (self.tree, self.key.len());
        if outer.depth > DEPTH_LIMIT {
            return Err(Fault::too_deep(tree[id].head.start));
        }
        let inner = |label: Option<Label>| Context {
            depth: outer.depth + 1,
            label: match (&outer.label, label) {
                (Some(Label::Name(outer)), Some(Label::Name(own)))
                    if outer.expose().len() < 1024 =>
                {
                    Some(Label::Name(Value::new([outer.expose(), own.expose()].join("\n"))))
                }
                (outer, own) => outer.clone().or(own),
            },
            ..*outer
        };
        if tree[id].body == Body::List {
            let mut previous = None;
            let is_redis = tree[id]
                .children
                .iter()
                .take(3)
                .any(|item| string(tree, *item) == Some("redis-cli"));
            for (index, item) in tree[id].children.iter().enumerate() {
                let text = string(tree, *item);
                previous = previous
                    .map(|option| if is_redis && option == "-a" { "--pass" } else { option });
                push_index(&mut self.key, index);
                self.node(*item, inner(item_label(std::mem::replace(&mut previous, text), text)))?;
                self.key.truncate(length);
            }
            return Ok(());
        }
        let members = tree.members(id);
        let sibling = |names: &[&str]| {
            let named = members.iter().filter(|member| is_one_of(&tree[member.id].name, names));
            let all: Vec<_> = named.filter_map(|member| string(tree, member.id)).collect();
            (!all.is_empty()).then(|| Value::new(all.join("\n")))
        };
        let (mut pair_name, mut kind) = (None, None);
        for member in &members {
            let name = &*tree[member.id].name;
            let label = if is_one_of(name, PAIR_VALUES) {
                pair_name.get_or_insert_with(|| sibling(PAIR_NAMES)).clone()
            } else if ["data", "stringData"].contains(&name) {
                kind.get_or_insert_with(|| sibling(&["kind"]))
                    .clone()
                    .filter(|kind| kind.expose().lines().any(|kind| kind == "Secret"))
            } else {
                None
            };
            let mut context = inner(label.map(Label::Name));
            let has_value = || members.iter().any(|m| is_one_of(&tree[m.id].name, PAIR_VALUES));
            if !member.shadowed && is_one_of(name, &["key", "parameterkey"]) && has_value() {
                context.label.get_or_insert(Label::IsName);
            }
            context.borrowed |= member.merged;
            context.shadowed |= member.shadowed;
            push_name(&mut self.key, name);
            self.node(member.id, context)?;
            self.key.truncate(length);
        }
        Ok(())
    }
}

/// `name: DB_PASSWORD` beside `value: ...`, as Kubernetes, ECS and CloudFormation have it.
const PAIR_NAMES: &[&str] = &["name", "key", "parameterkey"];
const PAIR_VALUES: &[&str] = &["value", "values", "default", "parametervalue"];

fn is_one_of(name: &str, names: &[&str]) -> bool {
    names.iter().any(|other| other.eq_ignore_ascii_case(name))
}

fn string(tree: &Tree, id: Id) -> Option<&str> {
    match &tree[tree.real(id)].body {
        Body::Scalar(Type::String, text) => Some(text.expose()),
        _ => None,
    }
}

/// For `KEY=value`, as Compose has it, and for what follows `--option`.
fn item_label(previous: Option<&str>, text: Option<&str>) -> Option<Label> {
    let is_name = |name: &&str| is_key(name.trim_start_matches('-'));
    let option = previous.filter(|option| option.starts_with("--")).filter(is_name);
    let option = option.filter(|_| !text.is_some_and(|text| text.starts_with("--")));
    let assigned = || {
        text?
            .split_once(['=', ':'])
            .filter(|(_, value)| !value.starts_with("//"))
            .map(|(name, _)| name)
            .filter(is_name)
    };
    (option.map(|option| Label::Name(Value::new(option))))
        .or_else(|| assigned().map(|name| Label::Assignment(name.len())))
}
