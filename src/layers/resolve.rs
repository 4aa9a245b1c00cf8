//! Expands every definition in a stack of layers, and keeps where each came from.
//!
//! A reference sees what a higher layer sets the name to, so `PORT` in `.env.local` reaches a URL
//! in `.env`. Otherwise it sees the last definition above it, as loaders do, and failing that the
//! inherited environment.

use std::collections::BTreeMap;

use super::{Definition, Fault, Source, faults};
use crate::config::Override;
use crate::error::{Error, Kind, Result};
use crate::format::{Document, Dynamic, Entry, Loader, Need, Reading, Template};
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

/// What a template can ask of the world outside the layers.
pub trait Surroundings {
    fn dynamic(&self, dynamic: Dynamic) -> Result<Value>;

    /// The value that `$file:PLACE` stands for, where `holder` says so.
    fn file(&self, holder: &TreePath, place: &Value, state: &State) -> Result<Value>;
}

/// All that the variables are worked out from.
#[derive(Clone, Copy)]
pub struct Stack<'a> {
    /// Lowest first.
    pub files: &'a [TreePath],
    pub loader: Option<Loader>,
    pub state: &'a State,
    pub inherited: &'a Variables,
    pub inherited_wins: bool,
    /// The name and the lines of an `[overrides.NAME]` table.
    pub profile: Option<(&'a str, &'a [Override])>,
    pub command_line: &'a [(String, Value)],
    /// What `${timestamp}` gives, if not the present.
    pub time: Option<&'a Value>,
    pub classifier: &'a Classifier,
    pub surroundings: &'a dyn Surroundings,
}

impl Stack<'_> {
    /// Adds what lies above the files: a profile, the shell if it wins, and what the user typed.
    fn add_upper_layers(&self, slots: &mut Vec<Slot>) {
        let slot = |above: usize, definition, pending| Slot {
            layer: self.files.len() + above,
            definition,
            pending,
            busy: false,
            is_cut_secret: false,
        };
        for (profile, lines) in self.profile.iter() {
            slots.extend(lines.iter().map(|Override { name, template, line }| {
                let source = Source::Profile { name: (*profile).to_owned(), line: *line };
                slot(0, Definition::plain(name, source, None), Some(template.clone()))
            }));
        }
        let defined =
            slots.iter().take_while(|_| self.inherited_wins).map(|slot| &slot.definition.name);
        let shell: BTreeMap<_, _> =
            defined.filter_map(|name| self.inherited.get_key_value(name)).collect();
        let fixed = |above, name: &str, source, value| {
            slot(above, Definition::plain(name, source, value), None)
        };
        slots.extend(
            shell
                .into_iter()
                .map(|(name, value)| fixed(1, name, Source::Inherited, Some(value.clone()))),
        );
        slots.extend(
            self.state
                .overrides
                .iter()
                .map(|(name, value)| fixed(2, name, Source::Temporary, value.clone())),
        );
        slots.extend(
            self.command_line
                .iter()
                .map(|(name, value)| fixed(3, name, Source::CommandLine, Some(value.clone()))),
        );
    }
}

impl Resolved {
    pub fn new(stack: Stack) -> Result<Self> {
        Self::about(None, stack)
    }

    /// May leave out all but `key`, if that is set and no value has a reference.
    pub fn about(key: Option<&str>, stack: Stack) -> Result<Self> {
        let Stack { files, loader, state, classifier, .. } = stack;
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
        stack.add_upper_layers(&mut slots);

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
        let mut expander = Expander { slots, positions, stack, size: 0 };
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
        if refers {
            faults::spread(&mut by_name);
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
    stack: Stack<'a>,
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
        }
        if self.size > SIZE_LIMIT {
            let message = format!("references expand past the limit of {} MB", SIZE_LIMIT >> 20);
            return Err(Error::new(Kind::TooLarge, message));
        }
        let slot = &mut self.slots[at];
        for (name, default) in template.defaults() {
            slot.definition.secret_pieces.extend(self.stack.classifier.secrets_in(name, &default));
        }
        slot.definition.secret_pieces.extend(slot.is_cut_secret.then(|| value.clone()));
        if self.stack.classifier.is_cleared(&slot.definition.name) {
            slot.definition.secret_pieces.clear();
        }
        slot.definition.secret_pieces.sort();
        slot.definition.secret_pieces.dedup();
        slot.definition.is_open =
            template.is_only_dynamic() && slot.definition.references.is_empty();
        (slot.definition.value, slot.busy) = (Some(value), false);
        Ok(())
    }

    /// What is not a variable. Where there is no answer, the definition gets a fault.
    fn fetch(&mut self, need: Need, at: usize) -> Option<Value> {
        let (Stack { surroundings, state, .. }, definition) =
            (self.stack, &mut self.slots[at].definition);
        let answer = match need {
            Need::Variable { .. } => return None,
            Need::Dynamic(dynamic) => surroundings.dynamic(dynamic),
            Need::File(place) => {
                let value = surroundings.file(&definition.source.holder()?, place, state);
                definition
                    .secret_pieces
                    .extend(value.iter().filter(|value| !value.expose().is_empty()).cloned());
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
        let looks_ahead = self.stack.loader.is_some_and(Loader::looks_ahead) && !only_higher;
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
        let (value, mut pieces, is_open) =
            match higher.or_else(|| earlier().filter(|_| !only_higher)).copied() {
                Some(at) => {
                    self.expand(at, depth + 1)?;
                    let definition = &self.slots[at].definition;
                    (definition.value.clone(), definition.secret_pieces.clone(), definition.is_open)
                }
                None => (self.stack.inherited.get(name).cloned(), Vec::new(), false),
            };
        // A name that is not defined may be the tail of a password, so it is not recorded.
        if let Some(value) = &value {
            pieces.extend(
                self.stack.classifier.secrets_in(name, value).into_iter().filter(|_| !is_open),
            );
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

    struct Nowhere;

    impl Surroundings for Nowhere {
        fn dynamic(&self, _: Dynamic) -> Result<Value> {
            unreachable!("no loader has dynamic values")
        }

        fn file(&self, _: &TreePath, _: &Value, _: &State) -> Result<Value> {
            unreachable!("no loader reads other files")
        }
    }

    fn read_as(loader: Loader, text: &str) -> Json {
        let (mut state, path) = (State::default(), TreePath::new(".env").unwrap());
        state.put(&path, Content::new(text));
        let stack = Stack {
            files: &[path],
            loader: Some(loader),
            state: &state,
            inherited: &Variables::new(),
            inherited_wins: false,
            profile: None,
            command_line: &[],
            time: None,
            classifier: &Classifier::default(),
            surroundings: &Nowhere,
        };
        match Resolved::new(stack) {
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
