//! Expands the references in each definition, and tracks which secrets they copy into it.
//!
//! A reference uses the value from a higher layer if there is one, so `PORT` in `.env.local`
//! changes a URL in `.env`. Otherwise it uses the last earlier definition, as loaders do. If there
//! is none, it uses the inherited environment.

use std::collections::{BTreeMap, HashMap};

use super::secret_references::{HiddenValues, fill_secret_references};
use super::stack::{LayerStack, Slot};
use super::{Definition, Failure};
use crate::error::{Error, Kind, Result};
use crate::format::{
    Dynamic, ExpansionRequest, FileFormat, Loader, Template, is_only_secret_reference,
};
use crate::secret::Redacted;
use crate::source::{Answers, Request};
use crate::value::{MASK, SIZE_LIMIT, Value, too_large};

/// The maximum length of a chain of references.
const DEPTH_LIMIT: usize = 128;

/// A value that is built from references is "long" if it has more bytes than this.
const LONG_VALUE: usize = 1024;

/// The total size of the long values that are searched for secrets.
///
/// In a chain such as `A=${A}x`, each value contains the previous value, so searching all of them
/// takes quadratic time. After the budget is used up, a long value counts as one whole secret. That
/// can only redact more text, never less.
const SEARCH_BUDGET: usize = 1 << 20;

/// The total size of all values that references may build, including values that are dropped later.
const WORK_LIMIT: usize = 8 * SIZE_LIMIT;

/// Which definitions of a variable a reference may use.
#[derive(Clone, Copy, PartialEq)]
enum Lookup {
    AllLayers,
    HigherLayersOnly,
}

/// Expands the slots of one resolution, within the limits on depth and size.
pub(super) struct Expander<'a> {
    /// All definitions, from lowest to highest priority.
    pub slots: Vec<Slot>,
    /// For each variable, the indexes of its slots in ascending order.
    slots_by_name: BTreeMap<String, Vec<usize>>,
    stack: LayerStack<'a>,
    answers: &'a Answers,
    /// The size of the values that references have built and that are still in memory.
    held_bytes: usize,
    /// The size of all values that references have built.
    built_bytes: usize,
    /// How much of `SEARCH_BUDGET` is used.
    searched_bytes: usize,
    /// Caches the results of `secrets_of` by slot index.
    secrets_by_slot: HashMap<usize, Vec<Value>>,
}

impl<'a> Expander<'a> {
    pub(super) fn new(
        slots: Vec<Slot>,
        slots_by_name: BTreeMap<String, Vec<usize>>,
        stack: LayerStack<'a>,
        answers: &'a Answers,
    ) -> Self {
        Self {
            slots,
            slots_by_name,
            stack,
            answers,
            held_bytes: 0,
            built_bytes: 0,
            searched_bytes: 0,
            secrets_by_slot: HashMap::new(),
        }
    }

    /// Computes the value of the slot at `index`, unless that has already started. `depth` is the
    /// number of references that led to this slot.
    pub(super) fn expand(&mut self, index: usize, depth: usize) -> Result<()> {
        let Some(template) = self.slots[index].unexpanded.take() else { return Ok(()) };
        if depth > DEPTH_LIMIT {
            let message = format!("references are nested more than {DEPTH_LIMIT} levels deep");
            return Err(Error::new(Kind::TooLarge, message));
        }
        self.slots[index].is_expanding = true;
        let value = self.expand_template(&template, index, depth)?;
        if template.as_literal().is_none() {
            self.held_bytes += value.expose().len();
            self.built_bytes += value.expose().len();
        }
        if depth == 0 {
            self.drop_replaced_value(index);
        }
        self.check_size_limits()?;
        self.classify_value(index, &template, &value);
        self.slots[index].definition.value = Some(value);
        self.slots[index].is_expanding = false;
        Ok(())
    }

    fn expand_template(
        &mut self,
        template: &Template,
        index: usize,
        depth: usize,
    ) -> Result<Value> {
        // In `${NAME:-default}`, Next.js prefers the default to a value from the same file.
        let mut preferred_defaults =
            if self.stack.loader == Some(Loader::Next) { template.defaults() } else { Vec::new() };
        preferred_defaults.retain(|(_, default)| !default.expose().is_empty());
        let mut hidden = HiddenValues::default();
        let expanded = template.expand_with(&mut |reference| match reference {
            ExpansionRequest::Variable { name, is_expected } => {
                let prefers_default = preferred_defaults.iter().any(|(other, _)| *other == name);
                let lookup =
                    if prefers_default { Lookup::HigherLayersOnly } else { Lookup::AllLayers };
                let value = self.look_up(name, index, depth, lookup, &mut hidden)?;
                if is_expected && value.is_none() {
                    self.slots[index].definition.undefined.push(name.to_owned());
                }
                Ok(value)
            }
            // A variable called `timestamp` has priority over the built-in `${timestamp}`.
            ExpansionRequest::Dynamic(Dynamic::Timestamp) => Ok(self
                .look_up("timestamp", index, depth, Lookup::AllLayers, &mut hidden)?
                .or(self.stack.time.cloned())
                .or_else(|| self.external_value(reference, index))),
            _ => Ok(self.external_value(reference, index)),
        })?;
        let definition = &mut self.slots[index].definition;
        Ok(fill_secret_references(definition, expanded, &hidden, &self.stack))
    }

    fn check_size_limits(&self) -> Result<()> {
        if self.built_bytes > WORK_LIMIT {
            let message = format!("references build more than {} MB of text", WORK_LIMIT >> 20);
            return Err(Error::new(Kind::TooLarge, message));
        }
        if self.held_bytes > SIZE_LIMIT {
            return Err(too_large("references expand"));
        }
        Ok(())
    }

    /// Completes `secret_pieces` and `public_text` of the slot at `index`, which has this `value`.
    fn classify_value(&mut self, index: usize, template: &Template, value: &Value) {
        let classifier = self.stack.classifier;
        let Slot { definition, is_fully_secret, .. } = &mut self.slots[index];
        for (name, default) in template.defaults() {
            definition.secret_pieces.extend(classifier.secrets_in(name, &default));
        }
        // `secret = false` applies to the variable's own text, but not to text from references.
        let is_declared_public = classifier.is_declared_non_secret(&definition.name);
        if *is_fully_secret && !is_declared_public && !value.expose().is_empty() {
            definition.secret_pieces.push(value.clone());
        }
        definition.secret_pieces.sort();
        definition.secret_pieces.dedup();
        if let Some(dynamic) = template.as_dynamic()
            && definition.references.is_empty()
        {
            definition.public_text = Redacted::from_dynamic(dynamic, value);
        }
    }

    /// Frees the previous value of the variable at `index`, if that value is long, was built from
    /// references, and is in the same file. `MASK` takes its place. Keeping every value of a chain
    /// such as `A=${A}x` would take quadratic memory.
    ///
    /// All slots before `index` must already be expanded, so that no reference needs the value.
    fn drop_replaced_value(&mut self, index: usize) {
        let Some(same_name) = self.slots_by_name.get(&self.slots[index].definition.name) else {
            return;
        };
        let earlier_slots = &same_name[..same_name.partition_point(|other| *other < index)];
        let Some(&previous) = earlier_slots.last() else { return };
        let is_in_same_file = self.slots[previous].layer == self.slots[index].layer;
        let definition = &mut self.slots[previous].definition;
        let length = definition.value.as_ref().map_or(0, |value| value.expose().len());
        if is_in_same_file && length > LONG_VALUE && !definition.references.is_empty() {
            definition.value = Some(Value::new(MASK));
            definition.secret_pieces = Vec::new();
            self.secrets_by_slot.remove(&previous);
            self.held_bytes -= length;
        }
    }

    /// The fetched value for a reference that is not a variable, such as `$file:`. If there is no
    /// value, records the failure in the slot at `index`.
    fn external_value(&mut self, reference: ExpansionRequest, index: usize) -> Option<Value> {
        let definition = &mut self.slots[index].definition;
        let request = match reference {
            ExpansionRequest::Variable { .. } => return None,
            ExpansionRequest::Dynamic(dynamic) => Request::Dynamic(dynamic),
            ExpansionRequest::File(target) => {
                definition.file_request(target, self.stack.classifier)?
            }
            ExpansionRequest::Missing { name, message } => {
                definition.failure =
                    Some(Failure::Missing { name: name.to_owned(), message: message.clone() });
                return None;
            }
        };
        match self.answers.get(&request)? {
            Ok(answer) => {
                if answer.is_secret && !answer.value.expose().is_empty() {
                    definition.secret_pieces.push(answer.value.clone());
                }
                Some(answer.value.clone())
            }
            Err(error) => {
                definition.failure = Some(Failure::Unavailable(error.clone().into()));
                None
            }
        }
    }

    /// The value of the variable `name` for a reference in the slot at `from`. Records the
    /// reference and its secrets in that slot.
    fn look_up(
        &mut self,
        name: &str,
        from: usize,
        depth: usize,
        lookup: Lookup,
        hidden: &mut HiddenValues,
    ) -> Result<Option<Value>> {
        let (value, secrets) = match self.referenced_slot(name, from, lookup) {
            Some(index) => {
                self.expand(index, depth + 1)?;
                // `propagate_failures` sees only effective definitions, and this definition may be
                // overridden. So a lack of access is passed on here.
                if let Some(no_access @ Failure::NoAccess(_)) =
                    &self.slots[index].definition.failure
                {
                    self.slots[from].definition.failure = Some(no_access.clone());
                }
                (self.value_for_reference(index, from, hidden), self.secrets_of(index))
            }
            None => {
                let Some(value) = self.stack.inherited.get(name) else { return Ok(None) };
                let classifier = self.stack.classifier;
                let mut slots = self.slots_by_name.get(name).into_iter().flatten();
                let is_protected = slots.any(|index| self.slots[*index].is_protected());
                let mut secrets =
                    Definition::from_shell(name, value, is_protected, classifier).secret_pieces;
                secrets.extend(classifier.strict().secrets_in(name, value));
                (Some(value.clone()), secrets)
            }
        };
        // An undefined name is not recorded as a reference, because it may be the part of a
        // password that follows a `$`.
        if value.is_some() {
            let definition = &mut self.slots[from].definition;
            definition.references.push(name.to_owned());
            definition.secret_pieces.extend(secrets);
        }
        Ok(value)
    }

    /// The value of the slot at `index`, for a reference in the slot at `from`. That slot then
    /// depends on the same fetched values.
    fn value_for_reference(
        &mut self,
        index: usize,
        from: usize,
        hidden: &mut HiddenValues,
    ) -> Option<Value> {
        let Definition { value, remotes, needs_fetching, has_reference, .. } =
            &self.slots[index].definition;
        let (value, remotes, needs_fetching) = (value.clone()?, remotes.clone(), *needs_fetching);
        let has_reference = *has_reference;
        let is_hidden = (has_reference || !remotes.is_empty()) && !value.expose().is_empty();
        let mut inserted = self.slots[index].definition.inserted_references.clone();
        if has_reference && inserted.is_empty() && is_only_secret_reference(value.expose()) {
            inserted.push(value.clone());
        }
        let referrer = &mut self.slots[from].definition;
        inserted.retain(|reference| !referrer.inserted_references.contains(reference));
        referrer.inserted_references.extend(inserted);
        referrer.remotes.extend(remotes);
        referrer.needs_fetching |= needs_fetching;
        referrer.has_reference |= has_reference;
        Some(if is_hidden { hidden.hide(value) } else { value })
    }

    /// The index of the slot that a reference to `name` in the slot at `from` uses.
    fn referenced_slot(&self, name: &str, from: usize, lookup: Lookup) -> Option<usize> {
        let candidates = self.slots_by_name.get(name)?;
        let referrer = &self.slots[from];
        // An encrypted file is sorted by name, so a reference in it must also find later lines.
        let file = referrer.definition.source.file();
        let is_sorted = file.is_some_and(|file| FileFormat::of(file).is_sorted_by_key());
        let sees_later_lines = is_sorted
            || (lookup == Lookup::AllLayers
                && self.stack.loader.is_some_and(Loader::allows_forward_references));

        let effective = *candidates.last()?;
        if self.is_read_after(effective, from) {
            return None;
        }
        let is_visible = sees_later_lines || self.slots[effective].layer > referrer.layer;
        if is_visible && !self.slots[effective].is_expanding {
            return Some(effective);
        }
        if lookup == Lookup::HigherLayersOnly {
            return None;
        }
        let is_earlier = |index: &usize| {
            if sees_later_lines { self.slots[*index].layer < referrer.layer } else { *index < from }
        };
        let earlier = &candidates[..candidates.partition_point(is_earlier)];
        let found = earlier.iter().copied().rfind(|index| !self.slots[*index].is_expanding);
        found.filter(|index| !self.is_read_after(*index, from))
    }

    /// Whether the loader reads the slot at `index` only after it has expanded the slot at `from`.
    /// The values of encrypted files and of other directories come from git env, so they are there
    /// from the start.
    fn is_read_after(&self, index: usize, from: usize) -> bool {
        let directory = |slot: &Slot| {
            let file = slot.definition.source.file()?;
            FileFormat::of(file).is_readable_by_apps().then(|| file.parent())
        };
        let (slot, referrer) = (&self.slots[index], &self.slots[from]);
        self.stack.loader.is_some_and(Loader::expands_highest_file_first)
            && slot.layer < referrer.layer
            && directory(slot).is_some_and(|found| Some(found) == directory(referrer))
    }

    /// The secrets that a reference to the expanded slot at `index` copies into another value.
    fn secrets_of(&mut self, index: usize) -> Vec<Value> {
        if let Some(cached) = self.secrets_by_slot.get(&index) {
            return cached.clone();
        }
        let definition = &self.slots[index].definition;
        let Definition { name, value, references, secret_pieces, public_text, .. } = definition;
        let Some(value) = value else { return Vec::new() };
        let texts = secret_pieces.iter().chain([value]);
        let length: usize = texts.map(|text| text.expose().len()).sum();
        let is_long = !references.is_empty() && length > LONG_VALUE;
        if is_long {
            self.searched_bytes += length;
        }
        let secrets = if is_long && self.searched_bytes > SEARCH_BUDGET {
            if value.expose().is_empty() { Vec::new() } else { vec![value.clone()] }
        } else if public_text.is_some() {
            secret_pieces.clone()
        } else {
            let classifier = definition.classifier(self.stack.classifier);
            [secret_pieces.clone(), classifier.secrets_in(name, value)].concat()
        };
        self.secrets_by_slot.insert(index, secrets.clone());
        secrets
    }
}
