//! The services of a Compose file.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value as Json;

use super::manifest::{Manifest, scalar};
use super::pattern::Pattern;
use super::tree::is_aside;
use super::{Backend, Port, Tree};
use crate::config::COMPOSE;
use crate::config::Service;
use crate::fs::TreePath;
use crate::shell::shell_word;

/// Those that Compose must be told of.
const FOR_DEVELOPMENT: [&str; 4] =
    ["compose.dev.yaml", "compose.dev.yml", "docker-compose.dev.yaml", "docker-compose.dev.yml"];

pub struct Container {
    pub name: String,
    pub file: TreePath,
    pub source: String,
    pub image: Option<String>,
    pub backend: Option<Backend>,
    /// The folder that its image is built from.
    pub context: Option<TreePath>,
    pub command: Option<String>,
    /// As `HOST:CONTAINER`.
    pub ports: Vec<String>,
    pub environment: BTreeMap<String, String>,
    pub env_files: Vec<TreePath>,
    /// The variables that its lines refer to, or pass on.
    pub references: BTreeSet<String>,
    /// Those of them that it refuses to start without, by `${NAME:?}`.
    pub demands: BTreeSet<String>,
    pub health_check: Option<String>,
    pub depends_on: Vec<String>,
}

impl Container {
    /// `docker compose` for its file, from that file's folder.
    pub fn compose(&self) -> String {
        match self.file.name() {
            name if COMPOSE.contains(&name) => "docker compose".into(),
            name => format!("docker compose -f {name}"),
        }
    }

    /// Whether `service` is declared to start it.
    pub fn is_run_by(&self, service: &Service) -> bool {
        let name = shell_word(&self.name);
        service.dir == self.file.folder()
            && service.command.contains("compose")
            && service.command.split(' ').any(|word| word == name)
    }

    /// Where the host reaches it.
    pub fn port(&self) -> Option<Port> {
        let own = self.backend.map(|backend| format!(":{}", backend.traits().port));
        let mapping = self
            .ports
            .iter()
            .find(|mapping| own.as_ref().is_some_and(|own| mapping.ends_with(own)));
        Port::published(mapping.or(self.ports.first())?)
    }
}

fn one_or_more(value: &Json) -> &[Json] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

/// A command as a string, or as a list of words.
pub fn script(value: &Json) -> Option<String> {
    let words = value.as_array().map(|words| words.iter().filter_map(scalar).collect::<Vec<_>>());
    match words.as_deref() {
        Some([shell, flag, script]) if shell.ends_with("sh") && flag == "-c" => {
            Some(script.clone())
        }
        Some([kind, script]) if kind == "CMD-SHELL" => Some(script.clone()),
        Some(words) => Some(
            words
                .iter()
                .skip_while(|word| *word == "CMD")
                .map(quoted)
                .collect::<Vec<_>>()
                .join(" "),
        ),
        None => scalar(value),
    }
}

/// A word with `=` needs no quotes after the first.
fn quoted(word: &String) -> String {
    if shell_word(word.replace('=', "")) == word.replace('=', "") {
        word.clone()
    } else {
        shell_word(word)
    }
}

pub fn containers(tree: &Tree) -> Vec<Container> {
    let is_compose = |path: &&TreePath| {
        (COMPOSE.contains(&path.name()) || FOR_DEVELOPMENT.contains(&path.name()))
            && !is_aside(path)
            && !path.as_str().starts_with('.')
    };
    let folders: BTreeSet<_> = tree.files.iter().filter(is_compose).map(TreePath::folder).collect();
    let files =
        folders.iter().filter_map(|folder| tree.find(folder, &[COMPOSE, FOR_DEVELOPMENT].concat()));
    let read = |file: TreePath| {
        let manifest = Manifest::read(tree, &file.folder(), file.name());
        let services = manifest.names(&["services"]).into_iter();
        // `docker compose up` leaves out one that belongs to a profile.
        services
            .filter(|name| manifest.has(&["services", &name.value, "profiles"]).is_none())
            .map(|name| {
                container(
                    &file,
                    &manifest.json(&["services", &name.value]),
                    name.value,
                    name.source,
                )
            })
            .collect::<Vec<_>>()
    };
    files.flat_map(read).collect()
}

fn container(file: &TreePath, service: &Json, name: String, source: String) -> Container {
    static REFERENCE: Pattern = Pattern::new(r"\$\$|\$\{?([A-Za-z_]\w*)");
    static DEMAND: Pattern = Pattern::new(r"\$\$|\$\{([A-Za-z_]\w*):?\?");
    let path =
        |value: &Json, field: &str| file.folder().join(value.as_str().or(value[field].as_str())?);
    let assignment = |item: &Json| {
        let item = item.as_str()?;
        Some(item.split_once('=').map_or((item.to_owned(), None), |(key, value)| {
            (key.to_owned(), Some(value.to_owned()))
        }))
    };
    let assignments: Vec<_> = match &service["environment"] {
        Json::Object(table) => {
            table.iter().map(|(key, value)| (key.clone(), scalar(value))).collect()
        }
        list => one_or_more(list).iter().filter_map(assignment).collect(),
    };
    // A name with no value passes on the variable of that name.
    let passed_on = |(key, value): (String, Option<String>)| {
        (key.clone(), value.unwrap_or(format!("${{{key}}}")))
    };
    let environment: BTreeMap<_, _> = assignments.into_iter().map(passed_on).collect();
    let text = format!("{service} {environment:?}");
    let names = |pattern: &Pattern| {
        pattern.all(&text).filter_map(|found| found.group(1).map(Into::into)).collect()
    };
    let mapping = |port: &Json| {
        scalar(port).or_else(|| {
            Some(format!("{}:{}", scalar(&port["published"])?, scalar(&port["target"])?))
        })
    };
    let image = scalar(&service["image"]);
    Container {
        name,
        file: file.clone(),
        source,
        backend: image.as_deref().and_then(Backend::of_image),
        image,
        context: path(&service["build"], "context")
            .or(service["build"].is_object().then(|| file.folder())),
        command: script(&service["command"]),
        ports: one_or_more(&service["ports"]).iter().filter_map(mapping).collect(),
        env_files: one_or_more(&service["env_file"])
            .iter()
            .filter_map(|item| path(item, "path"))
            .collect(),
        references: names(&REFERENCE),
        demands: names(&DEMAND),
        environment,
        health_check: script(&service["healthcheck"]["test"])
            .filter(|test| test != "NONE")
            .map(|test| test.replace("$$", "$")),
        depends_on: match &service["depends_on"] {
            Json::Object(table) => table.keys().cloned().collect(),
            list => one_or_more(list).iter().filter_map(scalar).collect(),
        },
    }
}
