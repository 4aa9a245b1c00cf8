//! Expands every definition in a stack of layers, and keeps where each came from.
//!
//! A reference sees what a higher layer sets the name to, so `PORT` in `.env.local` reaches a URL
//! in `.env`. Otherwise it sees the last definition above it, as loaders do, and failing that the
//! inherited environment.

use std::collections::BTreeMap;

use super::{Definition, Source};
use crate::error::{Error, Kind, Result};
use crate::format::{Document, Entry, Loader, Reading, Template};
use crate::fs::TreePath;
use crate::notes::listed;
use crate::secret::Classifier;
use crate::store::{Overrides, State};
use crate::value::{SIZE_LIMIT, Value, Variables};

const DEPTH_LIMIT: usize = 128;

/// Every name that the layers define, with its definitions from lowest to highest.
#[derive(Default)]
pub struct Resolved {
    pub by_name: BTreeMap<String, Vec<Definition>>,
    /// What to know about lines that are passed over or misread, with the name that each sets.
    pub remarks: Vec<(Option<String>, String)>,
}

impl Resolved {
    pub fn new(
        files: &[TreePath],
        loader: Option<Loader>,
        state: &State,
        inherited: &Variables,
        classifier: &Classifier,
    ) -> Result<Self> {
        Self::about(None, files, loader, state, inherited, classifier)
    }

    /// May leave out all but `key`, if that is set and no value has a reference.
    pub fn about(
        key: Option<&str>,
        files: &[TreePath],
        loader: Option<Loader>,
        state: &State,
        inherited: &Variables,
        classifier: &Classifier,
    ) -> Result<Self> {
        let documents =
            files.iter().map(|path| state.document(path)).collect::<Result<Vec<_>>>()?;
        let entries = || documents.iter().flat_map(|document| &document.entries);
        let refers = |entry: &Entry| {
            entry.disputed.as_ref().is_some_and(|spelled| spelled.expose().contains('$'))
        };
        let only =
            key.filter(|key| entries().any(|entry| entry.key == *key) && !entries().any(refers));
        let (mut slots, mut remarks) = (Vec::new(), Vec::new());
        for (layer, (path, document)) in files.iter().zip(&documents).enumerate() {
            if !document.strays.is_empty() {
                let lines =
                    listed(document.strays.iter().map(|(line, _)| format!("{path}:{line}")));
                let fails =
                    loader.filter(|loader| matches!(loader, Loader::Compose | Loader::Laravel));
                let fails =
                    fails.map(|loader| format!("; {} may refuse the file for it", loader.title()));
                remarks.push((
                    None,
                    format!(
                        "not an assignment, and passed over: {lines}{}",
                        fails.unwrap_or_default()
                    ),
                ));
            }
            for entry in
                document.entries.iter().filter(|entry| only.is_none_or(|key| entry.key == key))
            {
                let (template, remark) = loader
                    .map_or((Some(entry.template.clone()), None), |loader| {
                        read(loader, document, entry)
                    });
                remarks.extend(remark.map(|remark| (Some(entry.key.clone()), remark)));
                let source = Source::File { path: path.clone(), line: entry.line };
                // What is left of a secret that a loader cuts no longer shows by its shape.
                let is_cut_secret = template.as_ref() != Some(&entry.template)
                    && !entry.is_only_reference()
                    && !classifier.secrets_in(&entry.key, &document.written(entry)).is_empty();
                let definition = Definition::plain(&entry.key, source, None);
                slots.extend(template.map(|template| Slot {
                    layer,
                    definition,
                    pending: Some(template),
                    busy: false,
                    is_cut_secret,
                }));
            }
        }
        slots.extend(state.overrides.iter().map(|(name, value)| {
            let definition = Definition::plain(name, Source::Temporary, value.clone());
            Slot {
                layer: files.len(),
                definition,
                pending: None,
                busy: false,
                is_cut_secret: false,
            }
        }));

        let mut positions = BTreeMap::<String, Vec<usize>>::new();
        let refers = slots
            .iter()
            .filter_map(|slot| slot.pending.as_ref())
            .any(|template| template.as_literal().is_none());
        for (at, slot) in slots.iter().enumerate().filter(|_| refers) {
            positions.entry(slot.definition.name.clone()).or_default().push(at);
        }
        // From the top, so that a cycle through two layers is broken at the lower one.
        let mut order: Vec<_> = (0..slots.len()).collect();
        order.sort_by_key(|at| std::cmp::Reverse(slots[*at].layer));
        let mut expander = Expander { slots, positions, inherited, classifier, size: 0, loader };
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
            by_name
                .entry(definition.name.clone())
                .or_insert_with(|| Vec::with_capacity(1))
                .push(definition);
        }
        Ok(Self { by_name, remarks })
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

/// What `loader` makes of an entry, and a remark if that is not what it seems to say.
fn read(loader: Loader, document: &Document, entry: &Entry) -> (Option<Template>, Option<String>) {
    let remark =
        |what: &str| Some(format!("{}:{}: {} {what}", document.path, entry.line, loader.title()));
    match loader.read(document, entry) {
        Reading::Skipped => (None, remark(&format!("passes over {}", entry.key))),
        Reading::Refused => (
            Some(entry.template.clone()),
            remark(&format!("cannot read {}, and fails on the file", entry.key)),
        ),
        Reading::Value(template) => {
            let (theirs, whole) = (template.alone(), entry.template.as_literal());
            let is_cut = whole.is_some_and(|whole| {
                whole.expose().contains(['#', '$']) && theirs.expose().len() < whole.expose().len()
            });
            let remark = is_cut.then(|| {
                remark(&format!("takes a `#` or `$` in {} for a comment or a reference", entry.key))
            });
            (Some(template), remark.flatten())
        }
    }
}

struct Slot {
    layer: usize,
    definition: Definition,
    pending: Option<Template>,
    busy: bool,
    is_cut_secret: bool,
}

struct Expander<'a> {
    slots: Vec<Slot>,
    positions: BTreeMap<String, Vec<usize>>,
    inherited: &'a Variables,
    classifier: &'a Classifier,
    /// Of the values that references have built so far.
    size: usize,
    loader: Option<Loader>,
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
        // Next.js takes a default over what the same file sets.
        let mut defaults =
            if self.loader == Some(Loader::Next) { template.defaults() } else { Vec::new() };
        defaults.retain(|(_, default)| !default.expose().is_empty());
        let value = template.expand(&mut |name| {
            self.look_up(name, at, depth, defaults.iter().any(|(other, _)| *other == name))
        })?;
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
        slot.definition.secret_pieces.extend(slot.is_cut_secret.then(|| value.clone()));
        if self.classifier.is_cleared(&slot.definition.name) {
            slot.definition.secret_pieces.clear();
        }
        slot.definition.secret_pieces.sort();
        slot.definition.secret_pieces.dedup();
        (slot.definition.value, slot.busy) = (Some(value), false);
        Ok(())
    }

    fn look_up(
        &mut self,
        name: &str,
        from: usize,
        depth: usize,
        only_higher: bool,
    ) -> Result<Option<Value>> {
        let positions = self.positions.get(name).map_or(&[][..], Vec::as_slice);
        let looks_ahead = self.loader.is_some_and(Loader::looks_ahead) && !only_higher;
        let free = |at: &&usize| !self.slots[**at].busy;
        let is_higher =
            |at: &&usize| looks_ahead || self.slots[**at].layer > self.slots[from].layer;
        let higher = positions.last().filter(is_higher).filter(free);
        let earlier = || {
            let is_seen =
                |at: &&usize| !looks_ahead || self.slots[**at].layer < self.slots[from].layer;
            positions[..positions.partition_point(|at| *at < from)]
                .iter()
                .filter(is_seen)
                .rfind(free)
        };
        let (value, mut pieces) =
            match higher.or_else(|| earlier().filter(|_| !only_higher)).copied() {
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

#[cfg(test)]
mod tests {
    use serde_json::{Value as Json, json};

    use super::*;
    use crate::value::Content;

    /// The cases in which git env does not read as a loader does, on purpose.
    const DEPARTURES: &[(&str, &[&str])] = &[
        // An error with the line, where they lose or mangle the value.
        ("unterminated", &["dotenv", "next", "vite", "python"]),
        // Reported, where it refuses the file; the rest can still be read and edited.
        ("junk_line", &["compose"]),
        ("required", &["compose"]),
        // Only the one line is lost to git env, where it swallows the next too.
        ("trailing_backslash", &["python"]),
        // Its stack overflows.
        ("ref_self", &["next"]),
    ];

    fn read_as(loader: Loader, text: &str) -> Json {
        let (mut state, path) = (State::default(), TreePath::new(".env").unwrap());
        state.put(&path, Content::new(text));
        match Resolved::new(
            &[path],
            Some(loader),
            &state,
            &Variables::new(),
            &Classifier::default(),
        ) {
            Ok(resolved)
                if !resolved.remarks.iter().any(|(_, remark)| remark.contains("fails on")) =>
            {
                resolved
                    .values()
                    .into_iter()
                    .map(|(name, value)| (name, json!(value.unwrap().expose())))
                    .collect()
            }
            _ => json!("error"),
        }
    }

    #[test]
    fn each_loader_is_followed_but_for_the_listed_cases() {
        let cases: Vec<Json> =
            serde_json::from_str(include_str!("../../tests/data/dotenv-dialects.json")).unwrap();
        let mut departures = Vec::new();
        for (case, loader) in
            cases.iter().flat_map(|case| Loader::ALL[..5].iter().map(move |loader| (case, *loader)))
        {
            let mut readings = case["readings"].as_array().unwrap().iter();
            let reading = readings.find(|reading| {
                reading["loaders"].as_array().unwrap().contains(&json!(loader.name()))
            });
            let mut theirs = reading.unwrap()["result"].clone();
            // A name with no value, or with a byte order mark in it, is no variable that an app finds.
            theirs
                .as_object_mut()
                .into_iter()
                .for_each(|all| all.retain(|name, value| !value.is_null() && name.is_ascii()));
            if read_as(loader, case["text"].as_str().unwrap()) != theirs {
                departures.push((case["name"].as_str().unwrap(), loader.name()));
            }
        }
        let mut listed: Vec<_> = DEPARTURES
            .iter()
            .flat_map(|(case, loaders)| loaders.iter().map(|loader| (*case, *loader)))
            .collect();
        departures.sort_unstable();
        listed.sort_unstable();
        assert_eq!(departures, listed);
    }
}
