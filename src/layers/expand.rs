//! Works out the value of one definition after another.
//!
//! A reference sees what a higher layer sets the name to, so `PORT` in `.env.local` reaches a URL
//! in `.env`. Otherwise it sees the last definition above it, as loaders do, and failing that the
//! inherited environment.

use std::collections::{BTreeMap, HashMap};

use super::{Definition, Fault, Stack};
use crate::error::{Error, Kind, Result};
use crate::format::{Dynamic, Loader, Need, Template, is_encrypted};
use crate::value::{MASK, SIZE_LIMIT, Value, too_large};

const DEPTH_LIMIT: usize = 128;

/// In a chain such as `A=${A}x`, each value contains the one before, so searching them all for
/// secrets takes quadratic time. A value that is built from references and is longer than
/// `LONG_VALUE` is searched only while such values add up to less than `SEARCH_BUDGET` bytes. After
/// that, all of it counts as a secret, which can only mask more.
const LONG_VALUE: usize = 1024;
const SEARCH_BUDGET: usize = 1 << 20;

/// The most that references may build in all, the values that are dropped again included.
const WORK_LIMIT: usize = 8 * SIZE_LIMIT;

pub(super) struct Slot {
    pub layer: usize,
    pub definition: Definition,
    pub pending: Option<Template>,
    pub busy: bool,
    /// All of its value is, whatever it looks like.
    pub is_secret: bool,
}

pub(super) struct Expander<'a> {
    pub slots: Vec<Slot>,
    positions: BTreeMap<String, Vec<usize>>,
    stack: Stack<'a>,
    /// The size of the values that references have built and that are still held.
    size: usize,
    /// The size of all values that references have built.
    built: usize,
    /// The secrets in each slot that something has referred to.
    secrets: HashMap<usize, Vec<Value>>,
    /// How much of `SEARCH_BUDGET` is spent.
    searched: usize,
}

impl<'a> Expander<'a> {
    /// `slots` are in order of layer, and `positions` lists the slots of each name.
    pub(super) fn new(
        slots: Vec<Slot>,
        positions: BTreeMap<String, Vec<usize>>,
        stack: Stack<'a>,
    ) -> Self {
        Self { slots, positions, stack, size: 0, built: 0, secrets: HashMap::new(), searched: 0 }
    }

    pub(super) fn expand(&mut self, at: usize, depth: usize) -> Result<()> {
        let Some(template) = self.slots[at].pending.take() else { return Ok(()) };
        if depth > DEPTH_LIMIT {
            return Err(Error::new(
                Kind::TooLarge,
                format!("references nest past {DEPTH_LIMIT} levels"),
            ));
        }
        self.slots[at].busy = true;
        // Next.js takes a default over what the same file sets.
        let mut defaults =
            if self.stack.loader == Some(Loader::Next) { template.defaults() } else { Vec::new() };
        defaults.retain(|(_, default)| !default.expose().is_empty());
        let value = template.expand_with(&mut |need| match need {
            Need::Variable { name, is_expected } => {
                let found = self.look_up(
                    name,
                    at,
                    depth,
                    defaults.iter().any(|(other, _)| *other == name),
                )?;
                self.slots[at]
                    .definition
                    .undefined
                    .extend((is_expected && found.is_none()).then(|| name.to_owned()));
                Ok(found)
            }
            // A variable of that name was there first.
            Need::Dynamic(Dynamic::Timestamp) => Ok(self
                .look_up("timestamp", at, depth, false)?
                .or(self.stack.time.cloned())
                .or_else(|| self.fetch(need, at))),
            _ => Ok(self.fetch(need, at)),
        })?;
        if template.as_literal().is_none() {
            self.size += value.expose().len();
            self.built += value.expose().len();
        }
        if depth == 0 {
            self.drop_replaced_value(at);
        }
        if self.built > WORK_LIMIT {
            let message = format!("references build more than {} MB of text", WORK_LIMIT >> 20);
            return Err(Error::new(Kind::TooLarge, message));
        }
        if self.size > SIZE_LIMIT {
            return Err(too_large("references expand"));
        }
        let slot = &mut self.slots[at];
        for (name, default) in template.defaults() {
            slot.definition.secret_pieces.extend(self.stack.classifier.secrets_in(name, &default));
        }
        // `secret = false` covers the variable's own text, and not what its references bring in.
        let is_cleared = self.stack.classifier.is_cleared(&slot.definition.name);
        if slot.is_secret && !is_cleared && !value.expose().is_empty() {
            slot.definition.secret_pieces.push(value.clone());
        }
        slot.definition.secret_pieces.sort();
        slot.definition.secret_pieces.dedup();
        slot.definition.is_open =
            template.is_only_dynamic() && slot.definition.references.is_empty();
        (slot.definition.value, slot.busy) = (Some(value), false);
        Ok(())
    }

    /// Keeping each value of a chain such as `A=${A}x` would take quadratic memory. So a long value that
    /// was built from references becomes a mask once the slot `at` has replaced it in the same file.
    ///
    /// No reference can reach it after that, provided that the slots before `at` are all expanded.
    fn drop_replaced_value(&mut self, at: usize) {
        let Some(positions) = self.positions.get(&self.slots[at].definition.name) else { return };
        let Some(&earlier) = positions[..positions.partition_point(|it| *it < at)].last() else {
            return;
        };
        let is_in_same_file = self.slots[earlier].layer == self.slots[at].layer;
        let definition = &mut self.slots[earlier].definition;
        let length = definition.value.as_ref().map_or(0, |value| value.expose().len());
        if is_in_same_file && length > LONG_VALUE && !definition.references.is_empty() {
            (definition.value, definition.secret_pieces) = (Some(Value::new(MASK)), Vec::new());
            self.secrets.remove(&earlier);
            self.size -= length;
        }
    }

    /// What is not a variable. Where there is no answer, the definition gets a fault.
    fn fetch(&mut self, need: Need, at: usize) -> Option<Value> {
        let (Stack { surroundings, state, classifier, .. }, definition) =
            (self.stack, &mut self.slots[at].definition);
        let answer = match need {
            Need::Variable { .. } => return None,
            Need::Dynamic(dynamic) => surroundings.dynamic(dynamic),
            Need::File(place) => {
                let holder = definition.source.holder()?;
                let value = surroundings.file(&holder, place, state);
                if let Ok(value) = &value
                    && !value.expose().is_empty()
                    && (!classifier.is_cleared(&definition.name)
                        || surroundings.file_has_secret(&holder, place, state))
                {
                    definition.secret_pieces.push(value.clone());
                }
                value
            }
            Need::Missing { name, message } => {
                definition.fault =
                    Some(Fault::Missing { name: name.to_owned(), message: message.clone() });
                return None;
            }
        };
        answer.map_err(|error| definition.fault = Some(Fault::Unavailable(error.into()))).ok()
    }

    fn look_up(
        &mut self,
        name: &str,
        from: usize,
        depth: usize,
        only_higher: bool,
    ) -> Result<Option<Value>> {
        let positions = self.positions.get(name).map_or(&[][..], Vec::as_slice);
        // An encrypted file is in order of name, which says nothing of what is built on what.
        let is_sorted = self.slots[from].definition.source.file().is_some_and(is_encrypted);
        let looks_ahead =
            is_sorted || self.stack.loader.is_some_and(Loader::looks_ahead) && !only_higher;
        let free = |at: &&usize| !self.slots[**at].busy;
        let is_higher =
            |at: &&usize| looks_ahead || self.slots[**at].layer > self.slots[from].layer;
        let higher = positions.last().filter(is_higher).filter(free);
        let earlier = || {
            let is_seen = |at: &usize| match looks_ahead {
                true => self.slots[*at].layer < self.slots[from].layer,
                false => *at < from,
            };
            positions[..positions.partition_point(is_seen)].iter().rfind(free)
        };
        let (value, pieces) = match higher.or_else(|| earlier().filter(|_| !only_higher)).copied() {
            Some(at) => {
                self.expand(at, depth + 1)?;
                // `faults::spread` sees only the winners, and this definition may be a lower one.
                if let Some(locked @ Fault::Locked(_)) = &self.slots[at].definition.fault {
                    self.slots[from].definition.fault = Some(locked.clone());
                }
                (self.slots[at].definition.value.clone(), self.secrets_of(at))
            }
            None => {
                let value = self.stack.inherited.get(name);
                let pieces =
                    value.map(|value| self.stack.classifier.strict().secrets_in(name, value));
                (value.cloned(), pieces.unwrap_or_default())
            }
        };
        // A name that is not defined may be the tail of a password, so it is no reference.
        if value.is_some() {
            let definition = &mut self.slots[from].definition;
            definition.references.push(name.to_owned());
            definition.secret_pieces.extend(pieces);
        }
        Ok(value)
    }

    /// The secrets that a reference to the expanded slot `at` brings into another value.
    fn secrets_of(&mut self, at: usize) -> Vec<Value> {
        if let Some(known) = self.secrets.get(&at) {
            return known.clone();
        }
        let Definition { name, value, references, secret_pieces, is_open, .. } =
            &self.slots[at].definition;
        let Some(value) = value else { return Vec::new() };
        let length: usize = secret_pieces.iter().chain([value]).map(|it| it.expose().len()).sum();
        let is_long = !references.is_empty() && length > LONG_VALUE;
        if is_long {
            self.searched += length;
        }
        let secrets = if is_long && self.searched > SEARCH_BUDGET {
            Vec::from_iter(Some(value.clone()).filter(|value| !value.expose().is_empty()))
        } else if *is_open {
            secret_pieces.clone()
        } else {
            let classifier = self.slots[at].definition.classifier(self.stack.classifier);
            [secret_pieces.clone(), classifier.secrets_in(name, value)].concat()
        };
        self.secrets.insert(at, secrets.clone());
        secrets
    }
}
