//! Resolves the layers of one launch with the answers that are already known, and collects what
//! must still be fetched. It runs no program.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use crate::config::Service;
use crate::crypto::digest;
use crate::error::{Error, Kind, Result};
use crate::format::Loader;
use crate::fs::TreePath;
use crate::project::Project;
use crate::resolve::{AccessErrors, Definition, LayerStack, Resolved};
use crate::source::{Fetched, Remote, SecretReference, WrittenReference};
use crate::store::{FetchedValues, KeptAnswers, KeptFile, KeptReference, Launch, State};
use crate::value::{Value, Variables};

/// Where the values that other programs supply come from.
#[derive(Clone, Copy, Default)]
pub struct KnownAnswers<'a> {
    /// The answers that an earlier launch got. They have priority.
    pub kept: Option<&'a KeptAnswers>,
    /// The results that this command has just got.
    pub fresh: Option<&'a Fetched>,
}

/// A stack of layers in which the variables with these `names` must be fetched.
pub struct PendingStack {
    files: Vec<TreePath>,
    loader: Option<Loader>,
    inherited: Variables,
    inherited_wins: bool,
    time: Option<Value>,
    names: BTreeSet<String>,
    /// Whether a layer can have further variables, as a named pipe can.
    has_unread_layer: bool,
}

impl PendingStack {
    pub fn wants(&self, definition: &Definition) -> bool {
        self.has_unread_layer || self.names.contains(&definition.name)
    }

    pub fn layer_stack<'a>(&'a self, project: &'a Project, state: &'a State) -> LayerStack<'a> {
        LayerStack {
            inherited: &self.inherited,
            inherited_wins: self.inherited_wins,
            time: self.time.as_ref(),
            ..project.layer_stack(&self.files, self.loader, state)
        }
    }
}

/// What a launch still lacks.
#[derive(Default)]
pub struct Pending {
    pub stacks: Vec<PendingStack>,
    /// The missing variables that have an error.
    pub errors: AccessErrors,
    /// The references whose secrets the launch has. An answer may have been fetched for another
    /// variable, or before the user denied it, so each of them still needs the user's consent.
    pub answered: BTreeSet<WrittenReference>,
}

pub struct RemoteValues<'a> {
    /// False for a service with `fetch = false`.
    pub is_enabled: bool,
    known: KnownAnswers<'a>,
    collected: RefCell<Collected>,
}

#[derive(Default)]
struct Collected {
    values: FetchedValues,
    references: BTreeMap<SecretReference, Value>,
    files: BTreeMap<TreePath, KeptFile>,
    layers: BTreeSet<TreePath>,
    unknown: BTreeSet<String>,
    pending: Pending,
}

impl<'a> RemoteValues<'a> {
    pub fn new(is_enabled: bool, known: KnownAnswers<'a>) -> Self {
        let known = if is_enabled { known } else { KnownAnswers::default() };
        Self { is_enabled, known, collected: RefCell::default() }
    }

    /// Resolves `stack`, and keeps the answers that its effective definitions use.
    pub fn resolve(&self, project: &Project, stack: LayerStack) -> Result<Resolved> {
        let fetched = self.answers_for(stack.state);
        let resolved = project.resolve_stack(LayerStack { fetched: Some(&fetched), ..stack })?;
        let collected = &mut *self.collected.borrow_mut();
        let existing = stack.files.iter().filter(|file| stack.state.has_layer(file));
        collected.layers.extend(existing.cloned());
        // Such a layer is needed even if none of its values is effective.
        for file in stack.files.iter().filter(|file| stack.state.hides_names(file)) {
            collected.keep(&Remote::File(file.clone()), &fetched, stack.state);
        }
        for definition in resolved.effective_definitions().filter(|it| !it.remotes.is_empty()) {
            let secrets = collected.values.variables.entry(definition.name.clone()).or_default();
            if !definition.is_fetched() {
                collected.unknown.insert(definition.name.clone());
            } else {
                for piece in &definition.secret_pieces {
                    if !secrets.contains(piece) {
                        secrets.push(piece.clone());
                    }
                }
            }
            for remote in &definition.remotes {
                collected.keep(remote, &fetched, stack.state);
            }
        }
        for (name, value) in stack.inherited.iter().filter(|(name, _)| resolved.get(name).is_some())
        {
            for piece in resolved.shell_definition(name, value, stack.classifier).secret_pieces {
                let secrets = collected.values.variables.entry(name.clone()).or_default();
                if !secrets.contains(&piece) {
                    secrets.push(piece);
                }
            }
        }
        Ok(resolved)
    }

    /// Whether git env fetches something for `definition`.
    pub fn applies_to(&self, definition: &Definition) -> bool {
        self.is_enabled && !definition.remotes.is_empty()
    }

    /// Notes that the launch cannot start without the values of `definitions` and of the
    /// `unread_layers`, which are in `stack`.
    pub fn require<'d>(
        &self,
        stack: LayerStack,
        definitions: impl IntoIterator<Item = &'d Definition>,
        unread_layers: &[TreePath],
    ) {
        let collected = &mut *self.collected.borrow_mut();
        let mut names = BTreeSet::new();
        for definition in definitions {
            if self.applies_to(definition) && !definition.is_fetched() {
                names.insert(definition.name.clone());
                collected.pending.errors.add(definition);
            }
        }
        let has_unread_layer = self.is_enabled && !unread_layers.is_empty();
        if names.is_empty() && !has_unread_layer {
            return;
        }
        collected.values.unread_layers.extend(unread_layers.iter().cloned());
        // A pipe whose values are known is not read again.
        let is_included =
            |file: &&TreePath| !stack.state.hides_names(file) || unread_layers.contains(file);
        collected.values.missing.extend(names.iter().cloned());
        collected.pending.stacks.push(PendingStack {
            files: stack.files.iter().filter(is_included).cloned().collect(),
            loader: stack.loader,
            inherited: stack.inherited.clone(),
            inherited_wins: stack.inherited_wins,
            time: stack.time.cloned(),
            names,
            has_unread_layer,
        });
    }

    /// Stores what was collected in `launch`.
    pub fn finish(self, launch: &mut Launch) -> Pending {
        let Collected { mut values, references, files, layers, unknown, pending } =
            self.collected.into_inner();
        for (SecretReference { text, directory }, secret) in references {
            values.answers.references.push(KeptReference { text, directory, secret });
        }
        values.answers.files.extend(files.into_values());
        launch.fetched = values;
        launch.needs.layers = layers;
        launch.needs.unknown = unknown;
        pending
    }

    /// The known answers, without those for other versions of the files in `state`.
    fn answers_for(&self, state: &State) -> Fetched {
        let mut fetched = self.known.fresh.cloned().unwrap_or_default();
        let Some(kept) = self.known.kept else { return fetched };
        for KeptReference { text, directory, secret } in kept.references.iter().cloned() {
            fetched.references.insert(SecretReference { text, directory }, Ok(secret));
        }
        let is_current = |file: &&KeptFile| {
            state.has_layer(&file.path) && file.hash == hash_of(state, &file.path)
        };
        for file in kept.files.iter().filter(is_current) {
            fetched.files.insert(file.path.clone(), Ok(file.values.clone()));
        }
        fetched
    }
}

impl Collected {
    fn keep(&mut self, remote: &Remote, fetched: &Fetched, state: &State) {
        match remote {
            Remote::Reference(written) => {
                if let Some(Ok(secret)) = fetched.references.get(&written.reference) {
                    self.references.insert(written.reference.clone(), secret.clone());
                    self.pending.answered.insert(written.clone());
                }
            }
            Remote::File(path) => {
                if let Some(Ok(values)) = fetched.files.get(path) {
                    self.files.entry(path.clone()).or_insert_with(|| KeptFile {
                        path: path.clone(),
                        hash: hash_of(state, path),
                        values: values.clone(),
                    });
                }
            }
        }
    }
}

/// The error for a masked value that `service` must be given, but that git env does not fetch.
pub fn masked_value_error(service: &Service, definition: &Definition) -> Error {
    definition
        .access_error()
        .cloned()
        .unwrap_or_else(|| fetching_is_off_error(service, &definition.name))
}

/// The error for the encrypted variable or file `name`, in a service that has opted out.
pub fn fetching_is_off_error(service: &Service, name: &str) -> Error {
    let message =
        format!("{name} is encrypted, and the service {} has `fetch = false`", service.name);
    Error::new(Kind::NoAccess, message)
}

fn hash_of(state: &State, path: &TreePath) -> Option<String> {
    state.content(path).map(|content| digest(content.expose(), 64))
}
