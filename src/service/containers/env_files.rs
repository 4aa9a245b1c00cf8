//! Works out what an env file of Compose stands for.
//!
//! Compose reads only the file that it is told to. For git env, `.env` stands for all layers in its
//! directory, and any other file also stands for its encrypted counterpart.

use std::cell::RefCell;
use std::collections::BTreeSet;

use crate::compose::{self, Budget, read_env_file};
use crate::crypto::digest;
use crate::error::{Error, Kind, Result};
use crate::format::{Loader, is_dotenv};
use crate::fs::{TreePath, is_named_pipe};
use crate::project::Project;
use crate::resolve::{Definition, LayerStack};
use crate::service::remote_values::{RemoteValues, masked_value_error};
use crate::store::{ContainerSettings, Launch, Overrides, State};
use crate::value::{Value, Variables};

pub struct EnvFiles<'a> {
    project: &'a Project,
    launch: &'a Launch,
    remote: &'a RemoteValues<'a>,
    /// The caller's state, and the files that had to be added to it.
    state: RefCell<State>,
    pub budget: Budget,
}

impl<'a> EnvFiles<'a> {
    pub fn new(
        project: &'a Project,
        launch: &'a Launch,
        remote: &'a RemoteValues<'a>,
        state: &State,
    ) -> Self {
        Self {
            project,
            launch,
            remote,
            state: RefCell::new(state.clone()),
            budget: Budget::default(),
        }
    }

    /// The text of a Compose file or an env file, as it is in the state.
    pub fn read(&self, path: &TreePath) -> Option<String> {
        if is_dotenv(path) {
            self.load(std::slice::from_ref(path));
        }
        let state = self.state.borrow();
        match state.text(path) {
            Some(text) => Some(text.expose().to_owned()),
            None if state.removed.contains(path) => None,
            None => compose::read_from_disk(&self.project.repo().root, path),
        }
    }

    /// Fails if values were left out because they were too large.
    pub fn check_budget(&self) -> Result<()> {
        if self.budget.is_exceeded() {
            return Err(Error::new(Kind::Service, Budget::PROBLEM));
        }
        Ok(())
    }

    fn load(&self, paths: &[TreePath]) {
        let mut state = self.state.borrow_mut();
        let root = &self.project.repo().root;
        let is_missing = |path: &&TreePath| {
            !state.has_layer(path)
                && !state.removed.contains(path)
                && (path.to_path(root).is_file() || is_named_pipe(&path.to_path(root)))
        };
        let missing: Vec<_> = paths.iter().filter(is_missing).collect();
        if !missing.is_empty() {
            self.project.load_files(&mut state, missing);
        }
    }

    /// The layers that `file` stands for, or `None` if it is not their base.
    fn layers_behind(&self, file: &TreePath) -> Option<Vec<TreePath>> {
        let Launch { service, environment, .. } = self.launch;
        let config = &self.project.config;
        let layers_in = |directory: &TreePath| {
            let scope = self.project.scope_in_environment(
                directory,
                Some(service),
                environment.as_deref(),
                &self.state.borrow(),
            );
            self.load(&scope.candidate_files(config));
            scope.layers(config, &self.state.borrow())
        };
        if config.layers.is_some() {
            return Some(layers_in(&service.dir)).filter(|layers| layers.contains(file));
        }
        let mut layers = (file.file_name() == ".env").then(|| layers_in(&file.parent()))?;
        // A container that is given `api/.env` must not get the secrets of the root too.
        layers.retain(|layer| layer.parent() == file.parent());
        Some(layers)
    }

    /// The files that `file` stands for, and their values that Compose does not get by reading the
    /// `listed` files. `variables` are the variables that Compose has.
    pub fn unloadable_values(
        &self,
        file: &TreePath,
        listed: &[TreePath],
        variables: &Variables,
    ) -> Result<(Vec<TreePath>, Overrides)> {
        if !is_dotenv(file) {
            return Ok(Default::default());
        }
        let layers = self.layers_behind(file);
        let is_base = layers.is_some();
        let encrypted = TreePath::new(format!("{file}.encrypted")).filter(is_dotenv);
        let files = layers.unwrap_or_else(|| [file.clone()].into_iter().chain(encrypted).collect());
        self.load(&files);
        let state = &*self.state.borrow();
        let stack = LayerStack {
            inherited: variables,
            inherited_wins: false,
            time: self.launch.time.as_ref(),
            ..self.project.layer_stack(&files, Some(Loader::Compose), state)
        };
        let resolved = self.remote.resolve(self.project, stack)?;
        self.remote.require(stack, resolved.effective_definitions(), &resolved.unread_layers);

        let is_in_files = |name: &str| {
            files.iter().any(|file| state.document(file).is_ok_and(|document| document.has(name)))
        };
        let is_unloadable = |definition: &Definition| match definition.source.file() {
            // Compose would read the reference or the ciphertext.
            Some(_) if self.remote.applies_to(definition) => true,
            Some(source) if listed.contains(source) => state.document(source).is_ok_and(|it| {
                it.get(&definition.name).is_some_and(|entry| entry.template.needs_git_env())
            }),
            Some(_) => true,
            None => {
                state.overrides.contains_key(&definition.name)
                    && (is_base || is_in_files(&definition.name))
            }
        };
        let mut values = Overrides::new();
        // A value that refers to such a value cannot be loaded either.
        loop {
            let count = values.len();
            for definition in resolved.effective_definitions() {
                if is_unloadable(definition)
                    || definition.references.iter().any(|name| values.contains_key(name))
                {
                    if definition.has_only_mask() && !self.remote.applies_to(definition) {
                        return Err(masked_value_error(&self.launch.service, definition));
                    }
                    values.insert(definition.name.clone(), definition.value.clone());
                }
            }
            if values.len() == count {
                return Ok((files, values));
            }
        }
    }

    /// Fills in the environment of a container. `definition` is resolved already. Returns false if
    /// one of its env files cannot be read, so that the container has variables that are unknown.
    pub fn fill_environment(
        &self,
        definition: &compose::Definition,
        variables: &Variables,
        settings: &mut ContainerSettings,
    ) -> Result<bool> {
        let env_files = definition.env_files();
        let listed: Vec<_> = env_files.iter().filter_map(|file| file.path.clone()).collect();
        let mut is_complete = listed.len() == env_files.len();
        let mut known = definition.defaults.clone();
        known.extend(variables.clone());
        let mut loaded = Variables::new();
        let mut unloadable = Overrides::new();
        let mut covered = BTreeSet::new();
        for file in &env_files {
            let Some(path) = &file.path else { continue };
            let text = self.read(path);
            let root = &self.project.repo().root;
            is_complete &= text.is_some()
                || self.state.borrow().removed.contains(path)
                || !path.to_path(root).exists();
            if is_dotenv(path) {
                let hash = self.state.borrow().content(path).map(|it| digest(it.expose(), 64));
                settings.env_file_hashes.insert(path.clone(), hash);
            }
            let lookup = |name: &str| known.get(name).or(loaded.get(name)).cloned();
            let own = read_env_file(&text.unwrap_or_default(), file.is_raw, &lookup, &self.budget);
            self.check_budget()?;
            if !covered.contains(path) {
                unloadable.retain(|name, _| !own.contains_key(name));
                let (files, values) = self.unloadable_values(path, &listed, &known)?;
                covered.extend(files);
                unloadable.extend(values);
            }
            loaded.extend(own);
        }
        // The `environment` setting has priority over every env file.
        for (name, value) in definition.environment() {
            unloadable.remove(&name);
            loaded.remove(&name);
            loaded.extend(value.map(|value| (name, Value::new(value))));
        }
        for (name, value) in unloadable {
            if let Some(value) = value {
                settings.delivered.insert(name.clone());
                loaded.insert(name, value);
            } else {
                settings.replaces_env_files |= loaded.remove(&name).is_some();
            }
        }
        settings.environment = loaded;
        Ok(is_complete)
    }
}
