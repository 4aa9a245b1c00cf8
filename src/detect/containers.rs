//! Describes the services of a Compose project.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde_json::Value as Json;

use super::backends::Backend;
use super::doubt::Doubt;
use super::manifest::scalar_text;
use super::pattern::Pattern;
use super::port::Port;
use super::schemas::Presence;
use crate::compose::{Definition, Model};
use crate::config::{ComposeOptions, Service};
use crate::fs::TreePath;
use crate::shell::shell_word;

/// What a container is in the development setup.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// A part of an app that Compose runs as a whole.
    App,
    /// A server that an app on this machine connects to.
    Dependency,
    Suggested(Doubt),
    Unused,
}

impl Role {
    pub fn is_service(self) -> bool {
        matches!(self, Self::App | Self::Dependency)
    }
}

/// A service in a Compose file.
pub struct Container {
    pub name: String,
    /// The directory to run Compose in, and the options that it needs there.
    pub dir: TreePath,
    pub options: ComposeOptions,
    /// The `file:line` of the service.
    pub source: String,
    pub role: Role,
    pub image: Option<String>,
    pub backend: Option<Backend>,
    /// The directory that the image is built from.
    pub build_context: Option<TreePath>,
    /// The files and directories of the work tree that are mounted into it.
    pub mounts: Vec<TreePath>,
    pub command: Option<String>,
    /// The published ports, as `HOST:CONTAINER`.
    pub ports: Vec<String>,
    /// Whether a program on this machine can connect to it at a known port.
    pub is_reachable: bool,
    /// Whether other services wait for it to exit, as for a migration. Compose runs it for them.
    pub runs_once: bool,
    pub environment: BTreeMap<String, String>,
    pub env_files: Vec<TreePath>,
    /// The `env_files` without which Compose refuses to start it.
    pub needed_env_files: Vec<TreePath>,
    /// The variables that Compose requires, because they are written as `${NAME:?}` or `${NAME?}`.
    pub required_variables: BTreeMap<String, Presence>,
    pub health_check: Option<String>,
    pub depends_on: Vec<String>,
}

impl Container {
    /// The services that `up` starts, for Compose with `options` in `dir`.
    pub fn all_in(
        model: &Model,
        root: &Path,
        dir: &TreePath,
        options: &ComposeOptions,
    ) -> Vec<Self> {
        let awaited: BTreeSet<_> =
            model.services.values().flat_map(Definition::awaited_services).collect();
        let enabled =
            model.services.iter().filter(|(_, it)| model.is_enabled(it) && !it.is_scaled_to_zero());
        let describe = |(name, service): (&String, &Definition)| Self {
            mounts: model.mounted_paths(service, root),
            runs_once: awaited.contains(name),
            ..Self::new(name, service, dir, options)
        };
        enabled.map(describe).collect()
    }

    fn new(name: &str, service: &Definition, dir: &TreePath, options: &ComposeOptions) -> Self {
        // A reference inside the fallback of another reference may never be evaluated.
        static REQUIRED_REFERENCE: Pattern =
            Pattern::new(r"\$\$|\$\{\w+:?[-+][^}]*|\$\{([A-Za-z_]\w*)(:)?\?");
        let text = Json::from(service.settings.clone()).to_string();
        let required = REQUIRED_REFERENCE.all(&text).filter_map(|found| {
            Some((
                found.group(1)?.into(),
                found.group(2).map_or(Presence::Set, |_| Presence::NotEmpty),
            ))
        });
        let with_value = |(name, value): (String, Option<String>)| {
            let value = value.unwrap_or_else(|| format!("${{{name}}}"));
            (name, value)
        };
        let image = scalar_text(service.get("image"));
        let ports = service.list("ports");
        Self {
            name: name.to_owned(),
            dir: dir.clone(),
            options: options.clone(),
            source: service.source.clone(),
            role: Role::Unused,
            backend: image.as_deref().and_then(Backend::from_image),
            image,
            build_context: service.build_context(),
            mounts: Vec::new(),
            command: shell_command(service.get("command")),
            is_reachable: ports.iter().any(|mapping| mapping.contains(':'))
                || service.get("network_mode") == "host",
            ports,
            runs_once: false,
            needed_env_files: service
                .env_files()
                .into_iter()
                .filter_map(|file| file.path.filter(|_| !file.is_optional))
                .collect(),
            env_files: service.env_files().into_iter().filter_map(|file| file.path).collect(),
            required_variables: required.collect(),
            environment: service.environment().into_iter().map(with_value).collect(),
            health_check: shell_command(&service.get("healthcheck")["test"])
                .filter(|test| test != "NONE")
                .map(|test| test.replace("$$", "$")),
            depends_on: service.dependencies(),
        }
    }

    /// Whether the command of the declared `service` starts this container.
    pub fn is_run_by(&self, service: &Service) -> bool {
        let name = shell_word(&self.name);
        service.dir == self.dir
            && service.command.contains("compose")
            && service.command.split(' ').any(|word| word == name)
    }

    /// The directories whose code the container may run.
    pub fn source_dirs(&self) -> impl Iterator<Item = &TreePath> {
        self.build_context.iter().chain(&self.mounts)
    }

    pub fn host_ports(&self) -> impl Iterator<Item = Port> {
        self.ports.iter().filter_map(|mapping| Port::published(mapping))
    }

    /// The port on the host. A backend's default port is preferred over the first published port.
    pub fn port(&self) -> Option<Port> {
        let backend_suffix = self.backend.map(|backend| format!(":{}", backend.info().port));
        let mapping = self.ports.iter().find(|mapping| {
            backend_suffix.as_ref().is_some_and(|backend_suffix| mapping.ends_with(backend_suffix))
        });
        Port::published(mapping.or(self.ports.first())?)
    }
}

/// Converts a Docker command, which is a string or a list of words, to a shell command.
pub fn shell_command(value: &Json) -> Option<String> {
    let words =
        value.as_array().map(|words| words.iter().filter_map(scalar_text).collect::<Vec<_>>());
    match words.as_deref() {
        Some([shell, flag, script]) if shell.ends_with("sh") && flag == "-c" => {
            Some(script.clone())
        }
        Some([kind, script]) if kind == "CMD-SHELL" => Some(script.clone()),
        Some(words) => Some(
            words
                .iter()
                .skip_while(|word| *word == "CMD")
                .map(|word| quote_word(word))
                .collect::<Vec<_>>()
                .join(" "),
        ),
        None => scalar_text(value),
    }
}

/// Quotes a word for the shell. An `=` alone is no reason to quote, as it is harmless in arguments.
fn quote_word(word: &str) -> String {
    if shell_word(word.replace('=', "")) == word.replace('=', "") {
        word.to_owned()
    } else {
        shell_word(word)
    }
}
