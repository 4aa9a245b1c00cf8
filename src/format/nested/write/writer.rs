//! The state that the code for every syntax shares while it drafts an edit.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::ops::Range;
use std::rc::Rc;

use crate::format::Document;
use crate::format::nested::tree::{NodeId, Tree};

/// One way to write an edit: ranges of the text, in order, each with its replacement.
pub type Draft = Vec<(Range<usize>, String)>;

/// Produces the drafts for edits of one document.
pub struct Writer<'a> {
    pub document: &'a Document,
    pub tree: &'a Tree,
    pub text: &'a str,
    /// The line ending of the file before any edit, since an edit may remove every line ending.
    pub newline: &'a str,
    pub(super) lookups: Lookups<'a>,
}

impl<'a> Writer<'a> {
    pub fn new(document: &'a Document, tree: &'a Tree, newline: &'a str) -> Self {
        Self { document, tree, text: document.text.expose(), newline, lookups: Lookups::default() }
    }
}

/// The cached results of the searches in `lookups.rs`.
#[derive(Default)]
pub(super) struct Lookups<'a> {
    pub yaml_indents: OnceCell<YamlIndents>,
    pub(super) written_children: RefCell<HashMap<NodeId, Rc<[NodeId]>>>,
    pub(super) has_dotted_child: RefCell<HashMap<NodeId, bool>>,
    /// Where each key, dash and header starts, in ascending order.
    pub(super) heads: OnceCell<Vec<usize>>,
    /// The comments in the file's order, by the `leading_name` of their text.
    pub(super) comments: OnceCell<HashMap<&'a str, Vec<Range<usize>>>>,
}

/// The number of spaces by which a YAML file indents a nested map and a nested list.
#[derive(Clone, Copy)]
pub(super) struct YamlIndents {
    pub map_step: usize,
    pub list_step: usize,
}
