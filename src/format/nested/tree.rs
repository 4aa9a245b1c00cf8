//! The shape of a nested file, and where each part of it lies in the text.

use std::collections::{HashMap, HashSet};
use std::ops::{Index, IndexMut, Range};
use std::sync::{Arc, Mutex, OnceLock};

use super::places::ListCache;
use super::{Step, Syntax, Type};
use crate::format::document::ENTRY_LIMIT;
use crate::format::document::NameIndex;
use crate::value::Value;

pub const DEPTH_LIMIT: usize = 128;

/// A map with at most this many keys is searched without an index.
const SMALL_MAP: usize = 16;

pub type Id = usize;

#[derive(Clone, Debug)]
pub struct Tree {
    pub(super) syntax: Syntax,
    pub(super) nodes: Vec<Node>,
    pub(super) root: Id,
    /// The first comma before a closing bracket, which JSONC allows and JSON does not.
    pub(in crate::format) trailing_comma: Option<usize>,
    /// An index for each large map. It is made at the first lookup, when the tree is complete.
    indexes: Arc<OnceLock<HashMap<Id, NameIndex>>>,
    pub(super) lists: Arc<Mutex<ListCache>>,
}

#[derive(Clone, Debug)]
pub struct Node {
    /// Empty for an item of a list.
    pub name: Box<str>,
    /// Where its key, dash or header starts, and ends.
    pub head: Range<usize>,
    /// In YAML, the place after its colon or dash, and after any anchor or tag.
    pub slot: usize,
    /// Its value, with any quotes or brackets.
    pub span: Range<usize>,
    pub body: Body,
    pub layout: Layout,
    pub children: Vec<Id>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Body {
    Map,
    List,
    Scalar(Type, Value),
    Alias(Id),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    /// In brackets, or a scalar that is not a block.
    Inline,
    /// YAML that is shaped by its indentation.
    Block,
    /// The documents of a YAML file that has several.
    Stream,
    /// A TOML table with a header, a list of those, or the top of the file.
    Section,
    /// A TOML table that only the headers of deeper ones name.
    Implied,
    /// A TOML table that dotted keys make.
    Dotted,
}

impl Node {
    pub fn new(body: Body, layout: Layout, span: Range<usize>) -> Self {
        let (head, slot) = (span.start..span.start, span.start);
        Self { name: "".into(), head, slot, span, body, layout, children: Vec::new() }
    }

    pub fn is_container(&self) -> bool {
        matches!(self.body, Body::Map | Body::List)
    }
}

impl Index<Id> for Tree {
    type Output = Node;
    fn index(&self, id: Id) -> &Node {
        &self.nodes[id]
    }
}

impl IndexMut<Id> for Tree {
    fn index_mut(&mut self, id: Id) -> &mut Node {
        &mut self.nodes[id]
    }
}

/// A child of a map as its readers see it.
#[derive(Clone, Copy)]
pub struct Member {
    pub id: Id,
    /// It comes from another map, through YAML's `<<`.
    pub merged: bool,
    /// A later or nearer key of the same name counts instead.
    pub shadowed: bool,
}

impl Tree {
    pub(super) fn new(syntax: Syntax, text: &str) -> Self {
        Self {
            syntax,
            nodes: Vec::with_capacity((text.len() / 16).min(ENTRY_LIMIT)),
            root: 0,
            trailing_comma: None,
            indexes: Arc::default(),
            lists: Arc::default(),
        }
    }

    pub(super) fn add(&mut self, parent: Option<Id>, node: Node) -> Id {
        let id = self.nodes.len();
        self.nodes.push(node);
        parent.inspect(|parent| self[*parent].children.push(id));
        id
    }

    /// Whether `id` is a TOML table that is not written between braces.
    pub(super) fn is_toml_table(&self, id: Id) -> bool {
        self.syntax == Syntax::Toml && self[id].layout != Layout::Inline
    }

    /// What an alias stands for, or else the node itself.
    pub(super) fn real(&self, id: Id) -> Id {
        if let Body::Alias(target) = self[id].body { target } else { id }
    }

    /// The child that is written there. Of duplicates, the last.
    pub(super) fn child(&self, id: Id, step: &Step) -> Option<Id> {
        match (&self[id].body, step) {
            (Body::Map, Step::Name(name)) => self.children_named(id, name).pop(),
            (Body::List, Step::Index(index)) => self[id].children.get(*index).copied(),
            _ => None,
        }
    }

    /// In the file's order.
    fn children_named(&self, map: Id, name: &str) -> Vec<Id> {
        let children = &self[map].children;
        if children.len() <= SMALL_MAP {
            return children.iter().copied().filter(|child| *self[*child].name == *name).collect();
        }
        let indexes = self.indexes.get_or_init(|| {
            let large = (0..self.nodes.len()).filter(|id| self[*id].children.len() > SMALL_MAP);
            large.map(|id| (id, NameIndex::default())).collect()
        });
        let positions = indexes[&map].positions(children, |child| &self[*child].name, name);
        positions.into_iter().map(|position| children[position]).collect()
    }

    /// The root and the nodes along `steps`, as far as they are written in place.
    pub(super) fn chain(&self, steps: &[Step]) -> Vec<Id> {
        let below = steps.iter().scan(self.root, |id, step| {
            *id = self.child(*id, step)?;
            Some(*id)
        });
        [self.root].into_iter().chain(below).collect()
    }

    /// What a reader finds at `steps` below `from`, through aliases and merges.
    pub(super) fn find(&self, from: Id, steps: &[Step]) -> Option<Id> {
        steps.iter().try_fold(self.real(from), |id, step| Some(self.real(self.member(id, step)?)))
    }

    /// The child that is written there, or else the one from the first merged map that has it.
    fn member(&self, id: Id, step: &Step) -> Option<Id> {
        let merged = || self.merged_maps(id).into_iter().find_map(|map| self.member(map, step));
        self.child(id, step).or_else(merged)
    }

    /// The maps that YAML's `<<` merges into `id`, in order.
    pub(super) fn merged_maps(&self, id: Id) -> Vec<Id> {
        if self.syntax != Syntax::Yaml || self[id].body != Body::Map {
            return Vec::new();
        }
        let merges = self.children_named(id, "<<").into_iter();
        merges.filter_map(|merge| self.merge_sources(merge)).flatten().collect()
    }

    /// The members of a map, in order, with those that it merges in.
    pub(super) fn members(&self, map: Id) -> Vec<Member> {
        let mut members = Vec::with_capacity(self[map].children.len());
        let mut sources = Vec::new();
        for &id in &self[map].children {
            match self.merge_sources(id) {
                Some(maps) => sources.extend(maps),
                None => members.push(Member { id, merged: false, shadowed: false }),
            }
        }
        let own = members.len();
        for source in sources {
            let inherited = self.members(source).into_iter();
            members.extend(inherited.map(|member| Member { merged: true, ..member }));
        }
        // Of its own keys the last counts, and of merged ones the first.
        let order = (0..own).rev().chain(own..members.len());
        let (mut few, mut many) = (Vec::with_capacity(16), HashSet::new());
        for at in order {
            let (name, is_small) = (&*self[members[at].id].name, members.len() <= 16);
            let member = &mut members[at];
            member.shadowed =
                member.shadowed || if is_small { few.contains(&name) } else { !many.insert(name) };
            few.extend((is_small && !member.shadowed).then_some(name));
        }
        members
    }

    fn merge_sources(&self, id: Id) -> Option<Vec<Id>> {
        let node = &self[id];
        // In quotes, `<<` is a name like any other.
        if self.syntax != Syntax::Yaml || &*node.name != "<<" || node.head.len() != 2 {
            return None;
        }
        let real = self.real(id);
        let maps = match self[real].body {
            Body::List => self[real].children.iter().map(|item| self.real(*item)).collect(),
            _ => vec![real],
        };
        maps.iter().all(|map| self[*map].body == Body::Map).then_some(maps)
    }
}
