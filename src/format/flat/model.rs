//! What a `.properties` or INI file has besides its entries: its sections and its style.

use std::ops::Range;

use super::ini::{Dialect, Style};
use crate::format::Entry;

#[derive(Clone, Debug, Default)]
pub struct FlatFile {
    /// `None` for a `.properties` file.
    pub(super) ini: Option<Style>,
    /// One for each entry, in the order of the file.
    pub(super) assignments: Vec<Assignment>,
    /// In the order of the file. The first block has no header.
    pub(super) blocks: Vec<Block>,
}

/// How the key of one entry is written.
#[derive(Clone, Debug)]
pub(super) struct Assignment {
    /// The name without its section and without escapes. An item of a PHP array is `name[]`.
    pub name: String,
    pub name_span: Range<usize>,
    /// The index in `FlatFile::blocks`.
    pub block: usize,
    /// The only dialect in which the entry has these lines, if the file's dialect is not known.
    pub assumes: Option<Dialect>,
}

/// The lines from one header to the next. In a `.properties` file, the header is Spring's `#---`.
#[derive(Clone, Debug, Default)]
pub(super) struct Block {
    pub section: Option<String>,
    /// Where the header starts.
    pub start: usize,
    /// Where a new key goes.
    pub end: usize,
}

impl FlatFile {
    pub(super) fn assignment_of(&self, entry: &Entry) -> &Assignment {
        let before = |it: &Assignment| it.name_span.start < entry.span.start;
        &self.assignments[self.assignments.partition_point(before)]
    }

    pub(super) fn section_of(&self, assignment: &Assignment) -> Option<&str> {
        self.blocks[assignment.block].section.as_deref()
    }

    pub fn section_at(&self, at: usize) -> Option<&str> {
        let started = self.blocks.partition_point(|block| block.start <= at);
        self.blocks[..started].last()?.section.as_deref()
    }

    pub fn has_keys_outside_sections(&self) -> bool {
        self.assignments.first().is_some_and(|first| first.block == 0)
    }

    /// The first of the file's `entries` that has this `name` in some section.
    pub fn entry_in_any_section<'a>(&self, entries: &'a [Entry], name: &str) -> Option<&'a Entry> {
        entries.iter().find(|entry| {
            let assignment = self.assignment_of(entry);
            self.section_of(assignment).is_some() && assignment.name.eq_ignore_ascii_case(name)
        })
    }

    pub fn forbids_duplicate_keys(&self) -> bool {
        self.ini.is_some_and(|style| style.dialect == Dialect::Python)
    }

    pub(super) fn sections(&self) -> impl Iterator<Item = &str> {
        self.blocks.iter().filter_map(|block| block.section.as_deref())
    }

    /// The block that gets the new keys of `section`. PHP reads only the last of several sections
    /// with the same name. Spring's first document is the one that applies to every profile.
    pub(super) fn block_for(&self, section: Option<&str>) -> Option<usize> {
        match section {
            None => Some(0),
            Some(_) => self.blocks.iter().rposition(|block| block.section.as_deref() == section),
        }
    }
}
