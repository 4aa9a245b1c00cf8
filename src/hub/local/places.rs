//! The directories in which programs get their variables, and the defaults of their ports.

use std::collections::BTreeSet;

use crate::compose::{Budget, Model, Sources, read_from_disk};
use crate::config::{ComposeOptions, Service};
use crate::format::Template;
use crate::fs::TreePath;
use crate::project::Project;
use crate::resolve::{LayerStack, Resolved, Scope, is_layer_name};
use crate::store::State;
use crate::value::Variables;

/// The variable from which a server takes its own port. Each package can have its own.
pub const OWN_PORT: &str = "PORT";

/// A service, or a directory without a service that has layers.
pub struct Place {
    pub scope: Scope,
    pub is_service: bool,
    /// Whether Compose runs here. Started by hand, it reads only `.env`.
    pub has_compose: bool,
    /// The service's commands and checks, and the ports that Compose publishes.
    pub texts: Vec<String>,
}

impl Place {
    pub fn new(
        project: &Project,
        state: &State,
        directory: &TreePath,
        service: Option<&Service>,
    ) -> Self {
        let compose = service.and_then(Service::compose).map(|command| command.project);
        let compose = compose.or(directory.as_str().is_empty().then(ComposeOptions::default));
        let published = compose.and_then(|it| published_ports(project, directory, &it));
        let has_compose = published.is_some();
        let mut texts = service.map(Service::command_and_check).unwrap_or_default();
        texts.extend(published.unwrap_or_default());
        let scope = project.scope_in_environment(directory, service, None, state);
        Self { scope, is_service: service.is_some(), has_compose, texts }
    }

    /// All places, with each directory before its subdirectories.
    pub fn list(project: &Project, state: &State) -> Vec<Self> {
        let config = &project.config;
        let layers = state.files.keys().filter(|file| is_layer_name(file));
        let mut directories: BTreeSet<_> = layers.map(TreePath::parent).collect();
        directories.insert(TreePath::default());
        let local_rules = config.rules.values().filter(|rule| rule.local);
        directories.extend(local_rules.flat_map(|rule| rule.dirs.iter().cloned()));

        let mut places = Vec::new();
        for service in config.services.values() {
            directories.remove(&service.dir);
            places.push(Self::new(project, state, &service.dir, Some(service)));
        }
        places
            .extend(directories.iter().map(|directory| Self::new(project, state, directory, None)));
        places.sort_by_key(|place| place.directory().ancestors().len());
        places
    }

    pub fn directory(&self) -> &TreePath {
        &self.scope.directory
    }

    /// The variables that the files give. The shell and the temporary overrides do not count,
    /// because the next command may not have them. `None` if a layer has a syntax error.
    pub fn resolve(&self, project: &Project, state: &State) -> Option<Resolved> {
        let state = State { overrides: Default::default(), ..state.clone() };
        let layers = self.scope.layers(&project.config, &state);
        let stack = project.layer_stack(&layers, self.scope.loader(), &state);
        project.resolve_stack(LayerStack { inherited: &Variables::new(), ..stack }).ok()
    }

    /// The name and the number of each `${NAME:-NUMBER}` in the texts and the layers of this place.
    pub fn defaults(&self, project: &Project, state: &State) -> Vec<(String, u16)> {
        let numbers = |template: &Template| -> Vec<(String, u16)> {
            let defaults = template.defaults().into_iter();
            defaults
                .filter_map(|(name, it)| Some((name.into(), it.expose().parse().ok()?)))
                .collect()
        };
        let mut defaults: Vec<_> =
            self.texts.iter().flat_map(|text| numbers(&Template::parse(text))).collect();
        let layers = self.scope.layers(&project.config, state);
        let own_layers = layers.iter().filter(|file| file.parent() == *self.directory());
        for document in own_layers.filter_map(|file| state.readable_document(file).ok()) {
            let in_values = document.entries.iter().flat_map(|entry| numbers(&entry.template));
            // A server would take a new `PORT` as its own, although only a value refers to it.
            defaults.extend(in_values.filter(|(name, _)| name != OWN_PORT));
        }
        defaults
    }
}

/// The `ports` of the Compose project, with their references. `None` if there is no project.
fn published_ports(
    project: &Project,
    directory: &TreePath,
    options: &ComposeOptions,
) -> Option<Vec<String>> {
    let root = &project.repo().root;
    let read = &|path: &_| read_from_disk(root, path);
    let sources = Sources { root, read, variables: &Variables::new(), budget: &Budget::default() };
    let model = Model::load(sources, directory, options);
    let ports = model.services.values().flat_map(|service| service.list("ports"));
    (!model.files.is_empty()).then(|| ports.collect())
}
