//! The structure of a nested file, and the position of each node in the text.

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::ops::{Index, IndexMut, Range};
use std::sync::{Arc, Mutex, OnceLock};

use super::data::Data;
use super::{NestedSyntax, Step, Type};
use crate::format::document::{ENTRY_LIMIT, NameIndex};
use crate::value::Value;

/// The deepest nesting of maps and lists that a file may have.
pub const DEPTH_LIMIT: usize = 128;

/// A map with at most this many keys is searched without an index.
const SMALL_MAP: usize = 16;

/// An index into `Tree::nodes`.
pub type NodeId = usize;

/// The byte ranges of the comments in a file, in order.
pub type Comments = Vec<Range<usize>>;

/// The nodes of a parsed JSON, YAML or TOML file.
#[derive(Clone, Debug)]
pub struct Tree {
    pub(super) syntax: NestedSyntax,
    pub(super) nodes: Vec<Node>,
    pub(super) root: NodeId,
    /// The first comma before a closing bracket, which JSONC allows and JSON does not.
    pub(in crate::format) trailing_comma: Option<usize>,
    /// An index for each large map. It is made at the first lookup, when the tree is complete.
    indexes: Arc<OnceLock<HashMap<NodeId, NameIndex>>>,
    pub(super) lists: Arc<Mutex<ListCache>>,
}

/// One value in a tree, with its key and its position in the text.
#[derive(Clone, Debug)]
pub struct Node {
    /// The key of the node. It is empty for a list item.
    pub name: Box<str>,
    /// The position of the node's key, YAML dash or TOML header.
    pub head: Range<usize>,
    /// In YAML, the offset after the colon or dash, and after any anchor or tag.
    pub after_separator: usize,
    /// The position of the value, including quotes or brackets.
    pub span: Range<usize>,
    pub body: Body,
    pub layout: Layout,
    pub children: Vec<NodeId>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Body {
    Map,
    List,
    Scalar(Type, Value),
    Alias(NodeId),
}

/// How a node is written in the text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    /// In brackets, or a scalar that is not a block.
    Inline,
    /// YAML that is shaped by its indentation.
    Block,
    /// The documents of a YAML file that has several.
    MultiDocument,
    /// A TOML table with a header, a list of those, or the top of the file.
    Section,
    /// A TOML table without its own header, such as `a` in `[a.b]`.
    Implicit,
    /// A TOML table that a dotted key defines, such as `a` in `a.b = 1`.
    Dotted,
}

impl Node {
    pub fn new(body: Body, layout: Layout, span: Range<usize>) -> Self {
        let head = span.start..span.start;
        let after_separator = span.start;
        Self { name: "".into(), head, after_separator, span, body, layout, children: Vec::new() }
    }

    pub fn is_container(&self) -> bool {
        matches!(self.body, Body::Map | Body::List)
    }
}

impl Index<NodeId> for Tree {
    type Output = Node;
    fn index(&self, id: NodeId) -> &Node {
        &self.nodes[id]
    }
}

impl IndexMut<NodeId> for Tree {
    fn index_mut(&mut self, id: NodeId) -> &mut Node {
        &mut self.nodes[id]
    }
}

/// A child of a map, after YAML merge keys are applied.
#[derive(Clone, Copy)]
pub struct Member {
    pub id: NodeId,
    /// Whether the child comes from another map, through YAML's `<<`.
    pub merged: bool,
    /// Whether another key with the same name overrides this child.
    pub shadowed: bool,
}

impl Tree {
    pub(super) fn new(syntax: NestedSyntax, text: &str) -> Self {
        Self {
            syntax,
            nodes: Vec::with_capacity((text.len() / 16).min(ENTRY_LIMIT)),
            root: 0,
            trailing_comma: None,
            indexes: Arc::default(),
            lists: Arc::default(),
        }
    }

    pub(super) fn add(&mut self, parent: Option<NodeId>, node: Node) -> NodeId {
        let id = self.nodes.len();
        self.nodes.push(node);
        if let Some(parent) = parent {
            self[parent].children.push(id);
        }
        id
    }

    /// Whether `id` is a TOML table that is not written between braces.
    pub(super) fn is_toml_table(&self, id: NodeId) -> bool {
        self.syntax == NestedSyntax::Toml && self[id].layout != Layout::Inline
    }

    /// The target of an alias. For any other node, the node itself.
    pub(super) fn resolve_alias(&self, id: NodeId) -> NodeId {
        if let Body::Alias(target) = self[id].body { target } else { id }
    }

    /// The direct child at `step`, ignoring merged maps. If a key is repeated, the last one wins.
    pub(super) fn child(&self, id: NodeId, step: &Step) -> Option<NodeId> {
        match (&self[id].body, step) {
            (Body::Map, Step::Name(name)) => self.children_named(id, name).pop(),
            (Body::List, Step::Index(index)) => self[id].children.get(*index).copied(),
            _ => None,
        }
    }

    /// The direct children with this name, in file order.
    fn children_named(&self, map: NodeId, name: &str) -> Vec<NodeId> {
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

    /// The root and the nodes along `steps`. It stops at the first missing node, and does not
    /// follow aliases or merge keys.
    pub(super) fn path_nodes(&self, steps: &[Step]) -> Vec<NodeId> {
        let below = steps.iter().scan(self.root, |id, step| {
            *id = self.child(*id, step)?;
            Some(*id)
        });
        [self.root].into_iter().chain(below).collect()
    }

    /// The node at `steps` below `from`, following aliases and merge keys.
    pub(super) fn find(&self, from: NodeId, steps: &[Step]) -> Option<NodeId> {
        steps.iter().try_fold(self.resolve_alias(from), |id, step| {
            Some(self.resolve_alias(self.member(id, step)?))
        })
    }

    /// The direct child at `step`, or else the child of the first merged map that has it.
    fn member(&self, id: NodeId, step: &Step) -> Option<NodeId> {
        let merged = || self.merged_maps(id).into_iter().find_map(|map| self.member(map, step));
        self.child(id, step).or_else(merged)
    }

    /// The maps that YAML's `<<` merges into `id`, in order.
    pub(super) fn merged_maps(&self, id: NodeId) -> Vec<NodeId> {
        if self.syntax != NestedSyntax::Yaml || self[id].body != Body::Map {
            return Vec::new();
        }
        let merges = self.children_named(id, "<<").into_iter();
        merges.filter_map(|merge| self.merge_sources(merge)).flatten().collect()
    }

    /// The members of a map, in order, with those that it merges in.
    pub(super) fn members(&self, map: NodeId) -> Vec<Member> {
        let mut members = Vec::with_capacity(self[map].children.len());
        let mut sources = Vec::new();
        for &id in &self[map].children {
            match self.merge_sources(id) {
                Some(maps) => sources.extend(maps),
                None => members.push(Member { id, merged: false, shadowed: false }),
            }
        }
        let own_count = members.len();
        for source in sources {
            let inherited = self.members(source).into_iter();
            members.extend(inherited.map(|member| Member { merged: true, ..member }));
        }
        // Among the map's own keys the last one wins. Among merged keys the first one wins.
        let order = (0..own_count).rev().chain(own_count..members.len());
        let mut seen_in_small_map = Vec::with_capacity(16);
        let mut seen_in_large_map = HashSet::new();
        for at in order {
            let name = &*self[members[at].id].name;
            let is_small = members.len() <= 16;
            let member = &mut members[at];
            member.shadowed = member.shadowed
                || if is_small {
                    seen_in_small_map.contains(&name)
                } else {
                    !seen_in_large_map.insert(name)
                };
            if is_small && !member.shadowed {
                seen_in_small_map.push(name);
            }
        }
        members
    }

    /// The maps that `id` merges into its parent, or `None` if `id` is not a YAML merge key.
    fn merge_sources(&self, id: NodeId) -> Option<Vec<NodeId>> {
        let node = &self[id];
        // In quotes, `<<` is a name like any other.
        if self.syntax != NestedSyntax::Yaml || &*node.name != "<<" || node.head.len() != 2 {
            return None;
        }
        let target = self.resolve_alias(id);
        let maps = match self[target].body {
            Body::List => {
                self[target].children.iter().map(|item| self.resolve_alias(*item)).collect()
            }
            _ => vec![target],
        };
        maps.iter().all(|map| self[*map].body == Body::Map).then_some(maps)
    }
}

/// Caches lists as JSON and as data, because every edit of a list item needs the same list.
#[derive(Default)]
pub struct ListCache {
    pub(super) as_json: HashMap<NodeId, Value>,
    /// Parsed lists, by the address of their JSON text. The text is stored too, so that its address
    /// is not reused.
    pub(super) parsed: HashMap<usize, (Value, Option<Arc<Data>>)>,
}

/// Shows nothing, since the lists may hold secrets.
impl fmt::Debug for ListCache {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("ListCache")
    }
}
