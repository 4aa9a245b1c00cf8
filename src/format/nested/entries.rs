//! Flattens a tree into one entry for each scalar, and for each empty list or map.

use std::collections::HashMap;

use super::failure::ParseFailure;
use super::path::{push_index, push_name};
use super::tree::{Body, DEPTH_LIMIT, NodeId};
use super::{Tree, Type};
use crate::format::{
    Entry, KUBERNETES_SECRET_FIELDS, KUBERNETES_SECRET_KIND, Label, Template, is_variable_name,
    line_ranges,
};
use crate::value::{SIZE_LIMIT, Value};

/// The limit on the total length of all keys. Each key repeats the names of its parents, so a small
/// file could otherwise need gigabytes of memory.
const KEYS_LIMIT: usize = 8 * SIZE_LIMIT;

/// The entries of a tree, in the order of the file.
pub struct Flattened {
    /// The entries that an app reads.
    pub effective: Vec<Entry>,
    /// The entries that a duplicate key overrides.
    pub shadowed: Vec<Entry>,
}

pub fn flatten(tree: &Tree, text: &str) -> Result<Flattened, ParseFailure> {
    let mut flattener = Flattener {
        tree,
        line_starts: line_ranges(text).map(|line| line.start).collect(),
        key: String::new(),
        line: 0,
        keys_length: 0,
        found: Flattened { effective: Vec::with_capacity(tree.nodes.len()), shadowed: Vec::new() },
    };
    flattener.children(tree.root, &Context::default())?;
    label_anchors(&mut flattener.found.effective);
    Ok(flattener.found)
}

/// Labels each anchored value with the keys of its aliases. A value that is a secret under one key
/// is a secret under all of its keys.
fn label_anchors(entries: &mut [Entry]) {
    let mut keys = HashMap::<usize, String>::new();
    for entry in entries.iter().filter(|entry| entry.via_alias) {
        let keys = keys.entry(entry.value.start).or_default();
        let name =
            if let Some(Label::Name(name)) = &entry.label { name.expose() } else { &entry.key };
        if keys.len() < 1024 {
            keys.extend([" ", name]);
        }
    }
    for entry in entries.iter_mut().filter(|entry| !keys.is_empty() && entry.label.is_none()) {
        entry.label =
            keys.get(&entry.value.start).map(|keys| Label::Aliased(Value::new(keys.trim_start())));
    }
}

struct Flattener<'a> {
    tree: &'a Tree,
    /// The offset at which each line starts.
    line_starts: Vec<usize>,
    /// The line number of the previous entry.
    line: usize,
    /// The key of the current node.
    key: String,
    /// The total length of the keys so far.
    keys_length: usize,
    found: Flattened,
}

/// The state that a node inherits from its parents.
#[derive(Clone, Default)]
struct Context {
    depth: usize,
    via_alias: bool,
    shadowed: bool,
    label: Option<Label>,
}

impl Flattener<'_> {
    fn node(&mut self, id: NodeId, context: Context) -> Result<(), ParseFailure> {
        let written_node = &self.tree[id];
        let node = &self.tree[self.tree.resolve_alias(id)];
        let context =
            Context { via_alias: context.via_alias || written_node.body != node.body, ..context };
        let (kind, text) = match &node.body {
            Body::Scalar(kind, text) => (*kind, text.clone()),
            _ if !node.children.is_empty() => {
                return self.children(self.tree.resolve_alias(id), &context);
            }
            Body::List => (Type::Json, Value::new("[]")),
            _ => (Type::Json, Value::new("{}")),
        };
        // An alias adds entries that the reader has not counted.
        let count = self.found.effective.len() + self.found.shadowed.len() + 1;
        ParseFailure::check_count(count, "entries", written_node.head.start)?;
        self.keys_length += self.key.len();
        if self.keys_length > KEYS_LIMIT {
            return Err(ParseFailure::too_large(
                written_node.head.start,
                "the full paths of the keys are longer than the limit of 256 MB in total",
            ));
        }
        // An entry is nearly always on the line of the previous entry, or just below it.
        let starts_before_node = |line: usize| {
            self.line_starts.get(line).is_some_and(|start| *start <= written_node.head.start)
        };
        let near = (self.line..self.line + 4)
            .find(|line| *line > 0 && starts_before_node(line - 1) && !starts_before_node(*line));
        self.line = near.unwrap_or_else(|| {
            self.line_starts.partition_point(|start| *start <= written_node.head.start)
        });
        let entries =
            if context.shadowed { &mut self.found.shadowed } else { &mut self.found.effective };
        entries.push(Entry {
            key: self.key.clone(),
            line: self.line,
            template: Template::of(text),
            span: node.head.start..node.span.end,
            value: node.span.clone(),
            kind: Some(kind),
            label: context.label,
            via_alias: context.via_alias,
            loader_dependent: None,
        });
        Ok(())
    }

    fn children(&mut self, id: NodeId, outer: &Context) -> Result<(), ParseFailure> {
        let tree = self.tree;
        let length = self.key.len();
        if outer.depth > DEPTH_LIMIT {
            return Err(ParseFailure::too_deep(tree[id].head.start));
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
            // For redis-cli, `-a` is the short form of `--pass`.
            let is_redis = tree[id]
                .children
                .iter()
                .take(3)
                .any(|item| string_value(tree, *item) == Some("redis-cli"));
            for (index, item) in tree[id].children.iter().enumerate() {
                let text = string_value(tree, *item);
                previous = previous
                    .map(|option| if is_redis && option == "-a" { "--pass" } else { option });
                push_index(&mut self.key, index);
                self.node(*item, inner(item_label(std::mem::replace(&mut previous, text), text)))?;
                self.key.truncate(length);
            }
            return Ok(());
        }
        let members = tree.members(id);
        let sibling_values = |names: &[&str]| {
            let named = members.iter().filter(|member| is_one_of(&tree[member.id].name, names));
            let all: Vec<_> = named.filter_map(|member| string_value(tree, member.id)).collect();
            (!all.is_empty()).then(|| Value::new(all.join("\n")))
        };
        let mut pair_name = None;
        let mut kind = None;
        for member in &members {
            let name = &*tree[member.id].name;
            // The `name` beside a `value` labels that value. In a Kubernetes Secret, the `kind`
            // labels everything below `data`.
            let label = if is_one_of(name, PAIR_VALUES) {
                pair_name.get_or_insert_with(|| sibling_values(PAIR_NAMES)).clone()
            } else if KUBERNETES_SECRET_FIELDS.contains(&name) {
                kind.get_or_insert_with(|| sibling_values(&["kind"]))
                    .clone()
                    .filter(|kind| kind.expose().lines().any(|kind| kind == KUBERNETES_SECRET_KIND))
            } else {
                None
            };
            let mut context = inner(label.map(Label::Name));
            let has_value =
                || members.iter().any(|other| is_one_of(&tree[other.id].name, PAIR_VALUES));
            if !member.shadowed && is_one_of(name, &["key", "parameterkey"]) && has_value() {
                context.label.get_or_insert(Label::IsName);
            }
            context.via_alias |= member.merged;
            context.shadowed |= member.shadowed;
            push_name(&mut self.key, name);
            self.node(member.id, context)?;
            self.key.truncate(length);
        }
        Ok(())
    }
}

/// The keys of pairs such as `name: DB_PASSWORD` and `value: ...`, which Kubernetes, ECS and
/// CloudFormation use.
const PAIR_NAMES: &[&str] = &["name", "key", "parameterkey"];
const PAIR_VALUES: &[&str] = &["value", "values", "default", "parametervalue"];

fn is_one_of(name: &str, names: &[&str]) -> bool {
    names.iter().any(|other| other.eq_ignore_ascii_case(name))
}

fn string_value(tree: &Tree, id: NodeId) -> Option<&str> {
    match &tree[tree.resolve_alias(id)].body {
        Body::Scalar(Type::String, text) => Some(text.expose()),
        _ => None,
    }
}

/// The label of a list item that follows an `--option`, or has the form `KEY=value` as in Compose.
fn item_label(previous: Option<&str>, text: Option<&str>) -> Option<Label> {
    let is_name = |name: &&str| is_variable_name(name.trim_start_matches('-'));
    let option = previous.filter(|option| option.starts_with("--")).filter(is_name);
    let is_option = text.is_some_and(|text| text.starts_with("--"));
    if !is_option && let Some(option) = option {
        return Some(Label::Name(Value::new(option)));
    }
    let (name, value) = text?.split_once(['=', ':'])?;
    if value.starts_with("//") || !is_name(&name) {
        return None;
    }
    Some(Label::Assignment(name.len()))
}
