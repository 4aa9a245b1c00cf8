//! Expands every definition in a stack of layers, and keeps where each came from.
//!
//! A reference sees what a higher layer sets the name to, so `PORT` in `.env.local` reaches a URL
//! in `.env`. Otherwise it sees the last definition above it, as loaders do, and failing that the
//! inherited environment.

use std::collections::BTreeMap;
use std::fmt;

use crate::error::{Error, Kind, Result};
use crate::format::Template;
use crate::fs::TreePath;
use crate::secret::{Classifier, Redactor, Shown};
use crate::store::{Overrides, State};
use crate::value::{SIZE_LIMIT, Value, Variables};

const DEPTH_LIMIT: usize = 128;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Source {
    Inherited,
    File { path: TreePath, line: usize },
    Temporary,
}

impl Source {
    pub fn file(&self) -> Option<&TreePath> {
        if let Self::File { path, .. } = self { Some(path) } else { None }
    }

    pub fn line(&self) -> Option<usize> {
        if let Self::File { line, .. } = self { Some(*line) } else { None }
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Inherited => f.write_str("inherited"),
            Self::File { path, .. } => path.fmt(f),
            Self::Temporary => f.write_str("temporary"),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Definition {
    pub name: String,
    pub source: Source,
    /// `None` where a temporary override hides the name.
    pub value: Option<Value>,
    /// The names that it refers to.
    pub references: Vec<String>,
    /// The secrets that those brought into it.
    pub secret_pieces: Vec<Value>,
}

impl Definition {
    pub fn plain(name: &str, source: Source, value: Option<Value>) -> Self {
        Self {
            name: name.to_owned(),
            source,
            value,
            references: Vec::new(),
            secret_pieces: Vec::new(),
        }
    }

    pub fn is_secret(&self, redactor: &Redactor) -> bool {
        let is_secret = |value: &Value| {
            redactor.is_secret(&self.name, value)
                || self.secret_pieces.iter().any(|piece| value.expose().contains(piece.expose()))
        };
        self.value.as_ref().is_some_and(is_secret)
    }

    pub fn shown(&self, redactor: &Redactor) -> Option<Shown> {
        Some(redactor.built_value(&self.name, self.value.as_ref()?, &self.secret_pieces))
    }
}

/// Every name that the layers define, with its definitions from lowest to highest.
pub struct Resolved {
    pub by_name: BTreeMap<String, Vec<Definition>>,
    /// The lines that were passed over, by file.
    pub strays: Vec<(TreePath, Vec<usize>)>,
}

impl Resolved {
    pub fn new(
        files: &[TreePath],
        state: &State,
        inherited: &Variables,
        classifier: &Classifier,
    ) -> Result<Self> {
        let (mut slots, mut strays) = (Vec::new(), Vec::new());
        for (layer, path) in files.iter().enumerate() {
            let document = state.document(path)?;
            if !document.strays.is_empty() {
                strays
                    .push((path.clone(), document.strays.iter().map(|(line, _)| *line).collect()));
            }
            slots.extend(document.entries.into_iter().map(|entry| {
                let source = Source::File { path: path.clone(), line: entry.line };
                let definition = Definition::plain(&entry.key, source, None);
                Slot { layer, definition, pending: Some(entry.template), busy: false }
            }));
        }
        slots.extend(state.overrides.iter().map(|(name, value)| {
            let definition = Definition::plain(name, Source::Temporary, value.clone());
            Slot { layer: files.len(), definition, pending: None, busy: false }
        }));

        let mut positions = BTreeMap::<String, Vec<usize>>::new();
        for (at, slot) in slots.iter().enumerate() {
            positions.entry(slot.definition.name.clone()).or_default().push(at);
        }
        // From the top, so that a cycle through two layers is broken at the lower one.
        let mut order: Vec<_> = (0..slots.len()).collect();
        order.sort_by_key(|at| std::cmp::Reverse(slots[*at].layer));
        let mut expander = Expander { slots, positions, inherited, classifier, size: 0 };
        for at in order {
            expander.expand(at, 0).map_err(|error| {
                let Definition { name, source, .. } = &expander.slots[at].definition;
                Error::at(
                    error.kind,
                    source,
                    source.line().unwrap_or(0),
                    format!("in {name}, {error}"),
                )
            })?;
        }

        let mut by_name = BTreeMap::<String, Vec<Definition>>::new();
        for Slot { definition, .. } in expander.slots {
            by_name.entry(definition.name.clone()).or_default().push(definition);
        }
        Ok(Self { by_name, strays })
    }

    /// The definition that counts.
    pub fn get(&self, name: &str) -> Option<&Definition> {
        self.by_name.get(name)?.last()
    }

    pub fn winners(&self) -> impl Iterator<Item = &Definition> {
        self.by_name.values().filter_map(|definitions| definitions.last())
    }

    pub fn values(&self) -> Overrides {
        self.winners().map(|winner| (winner.name.clone(), winner.value.clone())).collect()
    }
}

struct Slot {
    layer: usize,
    definition: Definition,
    pending: Option<Template>,
    busy: bool,
}

struct Expander<'a> {
    slots: Vec<Slot>,
    positions: BTreeMap<String, Vec<usize>>,
    inherited: &'a Variables,
    classifier: &'a Classifier,
    /// Of the values that references have built so far.
    size: usize,
}

impl Expander<'_> {
    fn expand(&mut self, at: usize, depth: usize) -> Result<()> {
        let Some(template) = self.slots[at].pending.take() else { return Ok(()) };
        if depth > DEPTH_LIMIT {
            return Err(Error::new(
                Kind::TooLarge,
                format!("references nest past {DEPTH_LIMIT} levels"),
            ));
        }
        self.slots[at].busy = true;
        let value = template.expand(&mut |name| self.look_up(name, at, depth))?;
        if template.as_literal().is_none() {
            self.size += value.expose().len();
        }
        if self.size > SIZE_LIMIT {
            let message = format!("references expand past the limit of {} MB", SIZE_LIMIT >> 20);
            return Err(Error::new(Kind::TooLarge, message));
        }
        let slot = &mut self.slots[at];
        for (name, default) in template.defaults() {
            slot.definition.secret_pieces.extend(self.classifier.secrets_in(name, &default));
        }
        if self.classifier.is_cleared(&slot.definition.name) {
            slot.definition.secret_pieces.clear();
        }
        slot.definition.secret_pieces.sort();
        slot.definition.secret_pieces.dedup();
        (slot.definition.value, slot.busy) = (Some(value), false);
        Ok(())
    }

    fn look_up(&mut self, name: &str, from: usize, depth: usize) -> Result<Option<Value>> {
        let positions = self.positions.get(name).map_or(&[][..], Vec::as_slice);
        let free = |at: &&usize| !self.slots[**at].busy;
        let is_higher = |at: &&usize| self.slots[**at].layer > self.slots[from].layer;
        let higher = positions.last().filter(is_higher).filter(free);
        let earlier = || positions[..positions.partition_point(|at| *at < from)].iter().rfind(free);
        let (value, mut pieces) = match higher.or_else(earlier).copied() {
            Some(at) => {
                self.expand(at, depth + 1)?;
                let definition = &self.slots[at].definition;
                (definition.value.clone(), definition.secret_pieces.clone())
            }
            None => (self.inherited.get(name).cloned(), Vec::new()),
        };
        // A name that is not defined may be the tail of a password, so it is not recorded.
        if let Some(value) = &value {
            pieces.extend(self.classifier.secrets_in(name, value));
            let definition = &mut self.slots[from].definition;
            definition.references.push(name.to_owned());
            definition.secret_pieces.extend(pieces);
        }
        Ok(value)
    }
}
