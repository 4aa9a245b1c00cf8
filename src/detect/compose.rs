//! Reads the services of the project's Compose files.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value as Json;

use super::backends::Backend;
use super::files::{ProjectFiles, is_test_or_tooling};
use super::manifest::{Manifest, scalar_text};
use super::pattern::Pattern;
use super::port::Port;
use crate::config::{COMPOSE_FILES, Service};
use crate::fs::TreePath;
use crate::shell::shell_word;

/// Compose files for development. Compose uses them only when they are named with `-f`.
const DEVELOPMENT_FILES: [&str; 4] =
    ["compose.dev.yaml", "compose.dev.yml", "docker-compose.dev.yaml", "docker-compose.dev.yml"];

/// A service in a Compose file.
pub struct Container {
    pub name: String,
    pub file: TreePath,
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
    /// The variables that the service's definition refers to, or passes to the container.
    pub references: BTreeSet<String>,
    /// The variables that Compose requires, because they are written as `${NAME:?}`.
    pub required_variables: BTreeSet<String>,
    pub health_check: Option<String>,
    pub depends_on: Vec<String>,
}

impl Container {
    /// The `docker compose` command for the container's file, to run in that file's directory.
    pub fn compose_command(&self) -> String {
        match self.file.file_name() {
            name if COMPOSE_FILES.contains(&name) => "docker compose".into(),
            name => format!("docker compose -f {name}"),
        }
    }

    /// Whether the command of the declared `service` starts this container.
    pub fn is_run_by(&self, service: &Service) -> bool {
        let name = shell_word(&self.name);
        service.dir == self.file.parent()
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

/// The items of a list, or else `value` as the only item. Compose accepts both forms.
fn one_or_more(value: &Json) -> &[Json] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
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

/// The services of one Compose file in each directory, outside tests and top-level dot directories.
pub fn containers(files: &ProjectFiles) -> Vec<Container> {
    let is_compose = |path: &&TreePath| {
        (COMPOSE_FILES.contains(&path.file_name()) || DEVELOPMENT_FILES.contains(&path.file_name()))
            && !is_test_or_tooling(path)
            && !path.as_str().starts_with('.')
    };
    let directories: BTreeSet<_> =
        files.paths.iter().filter(is_compose).map(TreePath::parent).collect();
    let file_names = [COMPOSE_FILES, DEVELOPMENT_FILES].concat();
    let mut containers = Vec::new();
    for file in directories.iter().filter_map(|directory| files.find(directory, &file_names)) {
        let manifest = Manifest::read(files, &file.parent(), file.file_name());
        for name in manifest.names(&["services"]) {
            // `docker compose up` does not start a service that belongs to a profile.
            if manifest.locate(&["services", &name.value, "profiles"]).is_some() {
                continue;
            }
            let service = manifest.json(&["services", &name.value]);
            containers.push(container(&file, &service, name.value, name.source));
        }
    }
    containers
}

/// Reads an `environment` setting, which is a table or a list of `NAME=value`.
fn read_environment(environment: &Json) -> BTreeMap<String, String> {
    // A name without a value passes the host's variable of that name to the container.
    let reference_to = |key: &str| format!("${{{key}}}");
    if let Json::Object(table) = environment {
        return table
            .iter()
            .map(|(key, value)| {
                (key.clone(), scalar_text(value).unwrap_or_else(|| reference_to(key)))
            })
            .collect();
    }
    let items = one_or_more(environment).iter().filter_map(Json::as_str);
    items
        .map(|item| match item.split_once('=') {
            Some((key, value)) => (key.to_owned(), value.to_owned()),
            None => (item.to_owned(), reference_to(item)),
        })
        .collect()
}

/// Reads the definition `service` from the Compose file `file`.
fn container(file: &TreePath, service: &Json, name: String, source: String) -> Container {
    static REFERENCE: Pattern = Pattern::new(r"\$\$|\$\{?([A-Za-z_]\w*)");
    static REQUIRED_REFERENCE: Pattern = Pattern::new(r"\$\$|\$\{([A-Za-z_]\w*):?\?");
    let path =
        |value: &Json, field: &str| file.parent().join(value.as_str().or(value[field].as_str())?);
    let environment = read_environment(&service["environment"]);
    let text = format!("{service} {environment:?}");
    let names = |pattern: &Pattern| {
        pattern.all(&text).filter_map(|found| found.group(1).map(Into::into)).collect()
    };
    let mapping = |port: &Json| {
        scalar_text(port).or_else(|| {
            Some(format!("{}:{}", scalar_text(&port["published"])?, scalar_text(&port["target"])?))
        })
    };
    let image = scalar_text(&service["image"]);
    Container {
        name,
        file: file.clone(),
        source,
        backend: image.as_deref().and_then(Backend::from_image),
        image,
        build_context: path(&service["build"], "context")
            .or(service["build"].is_object().then(|| file.parent())),
        command: shell_command(&service["command"]),
        ports: one_or_more(&service["ports"]).iter().filter_map(mapping).collect(),
        env_files: one_or_more(&service["env_file"])
            .iter()
            .filter_map(|item| path(item, "path"))
            .collect(),
        references: names(&REFERENCE),
        required_variables: names(&REQUIRED_REFERENCE),
        environment,
        health_check: shell_command(&service["healthcheck"]["test"])
            .filter(|test| test != "NONE")
            .map(|test| test.replace("$$", "$")),
        depends_on: match &service["depends_on"] {
            Json::Object(table) => table.keys().cloned().collect(),
            list => one_or_more(list).iter().filter_map(scalar_text).collect(),
        },
    }
}
