//! Asks the container engine which containers Compose has created from this work tree.
//!
//! Only the user's own variables reach the `docker` client, and it runs outside the work tree. So
//! nothing in a repository decides which program runs, or which engine is asked.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use jiff::Timestamp;
use serde_json::Value as Json;

use super::model::default_project_name;
use super::yaml::one_or_more;
use crate::fs::{self, TreePath};
use crate::process::capture_output;
use crate::value::{Value, Variables};

const LABEL: &str = "com.docker.compose";

/// Whether the variable decides which `docker` runs, or which engine it talks to.
pub fn is_client_variable(name: &str) -> bool {
    #[rustfmt::skip]
    const NAMES: [&str; 9] = [
        "PATH", "HOME", "DOCKER_HOST", "DOCKER_CONTEXT", "DOCKER_CONFIG", "DOCKER_CERT_PATH",
        "DOCKER_TLS", "DOCKER_TLS_VERIFY", "DOCKER_API_VERSION",
    ];
    NAMES.contains(&name)
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum EngineError {
    NoClient,
    /// The engine does not run, or refuses the client.
    Unavailable,
    TimedOut,
}

#[derive(Clone)]
pub struct EngineContainer {
    pub id: String,
    pub name: String,
    pub project_name: String,
    /// Whether the project is named after its directory.
    pub has_default_project_name: bool,
    pub service: String,
    /// Compose's project directory.
    pub directory: TreePath,
    pub compose_files: Vec<PathBuf>,
    /// The arguments of `--env-file`.
    pub env_files: Vec<PathBuf>,
    /// Such as `running`, `restarting` or `exited`.
    pub status: String,
    pub exit_code: i64,
    pub restart_count: u64,
    /// `starting`, `healthy` or `unhealthy`. `None` without a health check.
    pub health: Option<String>,
    /// What the last health check printed.
    pub health_output: Value,
    pub started: Option<Timestamp>,
    pub image: String,
    image_id: String,
    pub environment: Variables,
    /// The variables of the image, if `Engine::read_images` has found it.
    pub image_environment: Option<Variables>,
    pub published_ports: BTreeSet<u16>,
}

/// One round of questions to the engine, with one time limit.
pub struct Engine<'a> {
    root: &'a Path,
    variables: &'a Variables,
    deadline: Instant,
}

impl<'a> Engine<'a> {
    pub fn new(root: &'a Path, variables: &'a Variables, timeout: Duration) -> Self {
        Self { root, variables, deadline: Instant::now() + timeout }
    }

    /// The containers of this work tree, without those of `compose run`.
    pub fn containers(&self, include_stopped: bool) -> Result<Vec<EngineContainer>, EngineError> {
        let found = self.containers_of(&[self.root], include_stopped)?;
        Ok(found.into_iter().map(|(_, container)| container).collect())
    }

    /// The containers of the work trees at `roots`, each with the index of its work tree.
    pub fn containers_of(
        &self,
        roots: &[&Path],
        include_stopped: bool,
    ) -> Result<Vec<(usize, EngineContainer)>, EngineError> {
        let trees: Vec<_> = roots.iter().map(|root| Engine { root, ..*self }).collect();
        let filter = format!("label={LABEL}.oneoff=False");
        let format = format!("{{{{.ID}}}} {{{{.Label \"{LABEL}.project.working_dir\"}}}}");
        let mut list = vec!["ps", "--no-trunc", "--filter", &filter, "--format", &format];
        list.extend(include_stopped.then_some("--all"));
        let listed = self.ask(&list)?;
        // Containers of other projects are not inspected, because that would read their secrets.
        let lines = listed.expose().lines().filter_map(|line| line.split_once(' '));
        let own =
            lines.filter(|(_, directory)| trees.iter().any(|it| it.tree_path(directory).is_some()));
        let inspected = self.inspect("container", own.map(|(id, _)| id).collect())?;
        let with_tree = |json| {
            trees.iter().enumerate().find_map(|(index, tree)| Some((index, tree.container(json)?)))
        };
        Ok(inspected.iter().filter_map(with_tree).collect())
    }

    /// Fills in `image_environment` where the engine answers.
    pub fn read_images(&self, containers: &mut [EngineContainer]) {
        let ids = containers.iter().map(|container| container.image_id.as_str()).collect();
        let images = self.inspect("image", ids).unwrap_or_default();
        for container in containers {
            let image = images.iter().find(|image| image["Id"] == container.image_id);
            container.image_environment = image.map(environment);
        }
    }

    fn inspect(&self, kind: &str, ids: BTreeSet<&str>) -> Result<Vec<Json>, EngineError> {
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        let output = self.ask(&[kind, "inspect"].into_iter().chain(ids).collect::<Vec<_>>())?;
        serde_json::from_str(output.expose()).map_err(|_| EngineError::Unavailable)
    }

    fn ask(&self, arguments: &[&str]) -> Result<Value, EngineError> {
        let arguments: Vec<_> = arguments.iter().map(ToString::to_string).collect();
        let timeout = self.deadline.saturating_duration_since(Instant::now());
        match capture_output("docker", &arguments, Path::new("/"), self.variables, timeout) {
            // `inspect` fails if one container has just been removed, but still prints the others.
            Ok(output) if output.is_success || output.stdout.expose().contains("\"Id\"") => {
                Ok(output.stdout)
            }
            Err(error) if error.kind() == io::ErrorKind::TimedOut => Err(EngineError::TimedOut),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Err(EngineError::NoClient),
            _ => Err(EngineError::Unavailable),
        }
    }

    /// `None` if the directory is outside the work tree, or in another work tree inside it.
    fn tree_path(&self, directory: &str) -> Option<TreePath> {
        let directory = Some(Path::new(directory)).filter(|path| path.is_absolute())?;
        let path = TreePath::new(fs::real_path(directory).strip_prefix(self.root).ok()?)?;
        let is_work_tree = |dir: &TreePath| dir.to_path(self.root).join(".git").exists();
        (!path.ancestors().iter().skip(1).any(is_work_tree)).then_some(path)
    }

    fn container(&self, json: &Json) -> Option<EngineContainer> {
        let label = |name: &str| json["Config"]["Labels"][format!("{LABEL}.{name}")].as_str();
        let paths = |name: &str| {
            let listed = label(name).unwrap_or_default().split(',');
            listed.filter(|path| !path.is_empty()).map(PathBuf::from).collect()
        };
        let text = |value: &Json| value.as_str().unwrap_or_default().to_owned();
        let (directory, project_name) = (label("project.working_dir")?, label("project")?);
        let state = &json["State"];
        let last_check = one_or_more(&state["Health"]["Log"]).last().unwrap_or(&Json::Null);
        let bindings = [&json["HostConfig"]["PortBindings"], &json["NetworkSettings"]["Ports"]];
        let bindings = bindings.into_iter().filter_map(Json::as_object).flatten();
        Some(EngineContainer {
            id: text(&json["Id"]),
            name: text(&json["Name"]).trim_start_matches('/').to_owned(),
            project_name: project_name.to_owned(),
            has_default_project_name: project_name == default_project_name(Path::new(directory)),
            service: label("service")?.to_owned(),
            directory: self.tree_path(directory)?,
            compose_files: paths("project.config_files"),
            env_files: paths("project.environment_file"),
            status: text(&state["Status"]),
            exit_code: state["ExitCode"].as_i64().unwrap_or_default(),
            restart_count: json["RestartCount"].as_u64().unwrap_or_default(),
            health: Some(text(&state["Health"]["Status"])).filter(|status| !status.is_empty()),
            health_output: Value::new(text(&last_check["Output"]).trim()),
            started: text(&state["StartedAt"]).parse().ok(),
            image: text(&json["Config"]["Image"]),
            image_id: text(&json["Image"]),
            environment: environment(json),
            image_environment: None,
            published_ports: bindings
                .flat_map(|(_, hosts)| one_or_more(hosts))
                .filter_map(|host| host["HostPort"].as_str()?.parse().ok())
                .collect(),
        })
    }
}

/// The variables of an inspected container or image.
fn environment(json: &Json) -> BTreeMap<String, Value> {
    let items = one_or_more(&json["Config"]["Env"]).iter();
    let pairs = items.filter_map(|item| item.as_str()?.split_once('='));
    pairs.map(|(name, value)| (name.to_owned(), Value::new(value))).collect()
}
