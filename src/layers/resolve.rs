//! Expands every definition in a stack of layers, and keeps where each came from.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::expand::{Expander, Slot};
use super::{Definition, Fault, Source, faults};
use crate::config::Override;
use crate::error::{Error, Result};
use crate::format::{Document, Dynamic, Entry, Label, Loader, Reading, Template};
use crate::fs::TreePath;
use crate::notes::listed;
use crate::secret::Classifier;
use crate::store::{Overrides, State};
use crate::value::{MASK, Value, Variables};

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

    /// Whether that value, or anything that it is built from, is a secret in the file that has it.
    fn file_has_secret(&self, holder: &TreePath, place: &Value, state: &State) -> bool;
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
            is_secret: false,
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
            let locked = document.locked.clone().map(Rc::new);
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
                let locked = locked.as_ref().filter(|_| document.lock_of(entry).is_some());
                let (template, remark) = loader
                    .filter(|_| entry.label != Some(Label::Encrypted))
                    .map_or((Some(entry.template.clone()), None), |loader| {
                        read(loader, document, entry)
                    });
                remarks.extend(remark.map(|remark| (Some(entry.key.clone()), remark)));
                let source = Source::File { path: path.clone(), line: entry.line };
                // What is left of a secret that a loader cuts no longer shows by its shape.
                let is_cut_secret = || {
                    template.as_ref() != Some(&entry.template)
                        && !classifier.secrets_in(&entry.key, &document.written(entry)).is_empty()
                };
                let is_secret = (entry.label == Some(Label::Encrypted) || is_cut_secret())
                    && !entry.is_only_reference();
                let definition = Definition {
                    fault: locked.cloned().map(Fault::Locked),
                    ..Definition::plain(&entry.key, source, None)
                };
                let template =
                    if locked.is_some() { Some(Template::literal(MASK)) } else { template };
                slots.extend(template.map(|template| Slot {
                    layer,
                    definition,
                    pending: Some(template),
                    busy: false,
                    is_secret,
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
        let mut expander = Expander::new(slots, positions, stack);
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

    /// Fails if a variable that counts is locked away from the user.
    pub fn require_access(&self) -> Result<()> {
        self.winners().find_map(Definition::lock).cloned().map_or(Ok(()), Err)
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

        fn file_has_secret(&self, _: &TreePath, _: &Value, _: &State) -> bool {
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
