//! Finds the project's Compose projects, and describes their services.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value as Json;

use super::backends::Backend;
use super::files::{ProjectFiles, is_test_or_tooling};
use super::manifest::scalar_text;
use super::pattern::Pattern;
use super::port::Port;
use crate::compose::{Budget, Compose, Definition, Model, Sources, read_from_disk};
use crate::config::{COMPOSE_FILES, ComposeOptions, Service};
use crate::diagnostic::SetupNote;
use crate::fs::TreePath;
use crate::shell::shell_word;
use crate::value::Variables;

/// Compose files for development. Compose uses them only when they are named with `-f`.
const DEVELOPMENT_FILES: [&str; 4] =
    ["compose.dev.yaml", "compose.dev.yml", "docker-compose.dev.yaml", "docker-compose.dev.yml"];

/// Who merges the files of a Compose project.
#[derive(Clone, Copy, PartialEq)]
pub enum ComposeSource {
    /// git env does, and no program is run.
    Files,
    /// `docker compose config` does, if it is installed.
    Compose,
}

/// A service in a Compose file.
pub struct Container {
    pub name: String,
    /// The directory to run Compose in, and the options that it needs there.
    pub dir: TreePath,
    pub options: ComposeOptions,
    /// The `file:line` of the service.
    pub source: String,
    pub image: Option<String>,
    pub backend: Option<Backend>,
    /// The directory that the image is built from.
    pub build_context: Option<TreePath>,
    pub command: Option<String>,
    /// The published ports, as `HOST:CONTAINER`.
    pub ports: Vec<String>,
    pub environment: BTreeMap<String, String>,
    pub env_files: Vec<TreePath>,
    /// The variables that Compose requires, because they are written as `${NAME:?}`.
    pub required_variables: BTreeSet<String>,
    pub health_check: Option<String>,
    pub depends_on: Vec<String>,
}

impl Container {
    /// Whether the command of the declared `service` starts this container.
    pub fn is_run_by(&self, service: &Service) -> bool {
        let name = shell_word(&self.name);
        service.dir == self.dir
            && service.command.contains("compose")
            && service.command.split(' ').any(|word| word == name)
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

/// The services that `docker compose up` starts in each directory with a Compose file, outside tests
/// and top-level dot directories.
pub fn containers(files: &ProjectFiles, source: ComposeSource) -> Vec<Container> {
    let (project, root) = (files.project, files.root());
    let is_compose = |path: &&TreePath| {
        (COMPOSE_FILES.contains(&path.file_name()) || DEVELOPMENT_FILES.contains(&path.file_name()))
            && !is_test_or_tooling(path)
            && !path.as_str().starts_with('.')
    };
    let mut directories: BTreeSet<_> =
        files.paths.iter().filter(is_compose).map(TreePath::parent).collect();
    // COMPOSE_FILE can name a file of any name.
    directories.insert(TreePath::default());

    // The shell's COMPOSE_FILE and COMPOSE_PROFILES are meant for the root.
    let mut below_root = project.inherited.clone();
    below_root.retain(|name, _| !name.starts_with("COMPOSE_"));
    let budget = Budget::default();
    let mut projects = Vec::new();
    for dir in directories {
        let variables: &Variables =
            if dir.as_str().is_empty() { &project.inherited } else { &below_root };
        let read = &|path: &_| read_from_disk(root, path);
        let sources = Sources { root, read, variables, budget: &budget };
        let mut options = ComposeOptions::default();
        let mut model = Model::load(sources, &dir, &options);
        if files.find(&dir, &COMPOSE_FILES).is_none()
            && (model.files.is_empty() || !dir.contains(&model.directory))
            && let Some(file) = files.find(&dir, &DEVELOPMENT_FILES)
        {
            options.files.push(file.file_name().to_owned());
            model = Model::load(sources, &dir, &options);
        }
        projects.push((dir, options, variables, model));
    }

    let compose = LazyCell::new(|| Compose::find(&project.inherited, false));
    let mut containers = Vec::new();
    while !projects.is_empty() {
        let (dir, options, variables, mut model) = projects.remove(0);
        for problem in &model.problems {
            project.notes.note(SetupNote::ComposeIncomplete { problem: problem.clone() });
        }
        let Some(main) = model.files.first() else { continue };
        // A file that is part of another project is not a project of its own.
        if projects.iter().any(|(.., other)| other.included.contains(main)) {
            continue;
        }
        let is_part = |file: &TreePath| model.included.contains(file) || model.files.contains(file);
        projects.retain(|(.., other)| !other.files.first().is_some_and(is_part));
        // Compose would follow a path out of the work tree, and download what a URL names.
        if source == ComposeSource::Compose
            && model.problems.is_empty()
            && let Some(compose) = *compose
        {
            let raw = ["--no-interpolate".to_owned()];
            match compose.config(&options.arguments(), &raw, &dir.to_path(root), variables) {
                Ok(config) => model.adopt(&config, root),
                Err(_) => project.notes.note(SetupNote::ComposeFailed { file: main.to_string() }),
            }
        }
        for (name, service) in model.services.iter().filter(|(_, it)| model.is_enabled(it)) {
            containers.push(container(name, service, &dir, &options));
        }
    }
    containers
}

fn container(
    name: &str,
    service: &Definition,
    dir: &TreePath,
    options: &ComposeOptions,
) -> Container {
    static REQUIRED_REFERENCE: Pattern = Pattern::new(r"\$\$|\$\{([A-Za-z_]\w*):?\?");
    let text = Json::from(service.settings.clone()).to_string();
    let required = REQUIRED_REFERENCE.all(&text).filter_map(|found| found.group(1).map(Into::into));
    let with_value = |(name, value): (String, Option<String>)| {
        let value = value.unwrap_or_else(|| format!("${{{name}}}"));
        (name, value)
    };
    let image = scalar_text(service.get("image"));
    Container {
        name: name.to_owned(),
        dir: dir.clone(),
        options: options.clone(),
        source: service.source.clone(),
        backend: image.as_deref().and_then(Backend::from_image),
        image,
        build_context: service.build_context(),
        command: shell_command(service.get("command")),
        ports: service.list("ports"),
        env_files: service.env_files().into_iter().filter_map(|file| file.path).collect(),
        required_variables: required.collect(),
        environment: service.environment().into_iter().map(with_value).collect(),
        health_check: shell_command(&service.get("healthcheck")["test"])
            .filter(|test| test != "NONE")
            .map(|test| test.replace("$$", "$")),
        depends_on: service.dependencies(),
    }
}
