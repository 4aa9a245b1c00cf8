//! `service inspect`: compares the environment of a running service with the config files.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Serialize;

use super::launch::{layers_of, plan_launch};
use super::launch_environment::process_environment;
use super::list::ServiceInfo;
use super::registry::{ServiceRegistry, ServiceStatus};
use super::secrets;
use super::sockets::ListeningPorts;
use crate::config::{Service, name_filter};
use crate::error::Result;
use crate::fs::{self, TreePath};
use crate::process::environment_of;
use crate::project::{Project, Selection};
use crate::resolve::{Definition, Resolved};
use crate::secret::{Redacted, Redactor};
use crate::store::{Launch, Overrides, State};
use crate::value::{Value, Variables};

#[derive(Debug, Serialize, JsonSchema)]
pub struct Inspection {
    pub services: Vec<InspectedService>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct InspectedService {
    #[serde(flatten)]
    pub info: ServiceInfo,
    pub command: Option<Redacted>,
    pub files: Vec<ConfigFile>,
    /// The project's variables, and then those from the shell if they were asked for.
    pub variables: Vec<LiveVariable>,
    /// How many variables from the shell are left out of `variables`.
    pub hidden_shell_variables: usize,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct ConfigFile {
    pub path: TreePath,
    pub exists: bool,
    pub writable: bool,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct LiveVariable {
    pub name: String,
    /// The value that the process was started with. If there is none, the app may still have loaded
    /// a value from the files.
    pub value: Option<Redacted>,
    /// The value in the config files.
    pub file_value: Option<Redacted>,
    /// The process has a different value than the files, has a variable that was removed from the
    /// files, or lacks a variable that git env should have given it.
    pub differs: bool,
    pub is_secret: bool,
    /// No config file sets the variable. It comes from the shell or from a wrapper such as npm.
    pub from_shell: bool,
}

pub struct InspectOptions<'a> {
    /// The service to inspect. `None` selects all running services.
    pub name: Option<&'a str>,
    /// Filters the variables by name. It searches the variables from the shell too.
    pub pattern: Option<&'a str>,
    /// Include the variables from the shell.
    pub all: bool,
    /// If only `name` is given and it looks like a pattern instead of a service, use it as one.
    pub name_may_be_pattern: bool,
}

pub fn inspect(
    project: &Project,
    selection: &Selection,
    options: InspectOptions,
) -> Result<Inspection> {
    let InspectOptions { mut name, mut pattern, all, name_may_be_pattern } = options;
    let state = project.load_all_files(selection, &[])?;
    let registry = ServiceRegistry::load(project, selection, &state)?;
    if let Some(word) = name
        && name_may_be_pattern
        && pattern.is_none()
        && registry.get(project, word).is_err()
        && word.contains(|c: char| c == '*' || c.is_ascii_uppercase())
    {
        pattern = name.take();
    }
    let selected = match name {
        Some(name) => vec![registry.get(project, name)?],
        None => registry.services.iter().filter(|status| status.is_running).collect(),
    };
    let ports = ListeningPorts::read(selected.iter().copied());
    let environments: Vec<_> =
        selected.iter().map(|status| live_variables(status, &ports)).collect();
    let redactor = project.reveal(
        secrets::redactor_with_environments(project, selection, &state, &environments)?,
        Vec::new(),
        selected.iter().map(|status| status.name.clone()).collect(),
    )?;
    let view =
        VariableView { redactor: &redactor, pattern, includes_shell: all || pattern.is_some() };
    let services = selected.into_iter().zip(environments).map(|(status, live)| {
        inspect_service(project, selection, &state, status, &ports, &live, view)
    });
    Ok(Inspection { services: services.collect() })
}

/// The environment of the process that listens on a port. If no process can be read, returns the
/// environment that the service was launched with.
fn live_variables(status: &ServiceStatus, ports: &ListeningPorts) -> Variables {
    if let Some(container) = status.compose.as_ref().and_then(|found| found.containers.first()) {
        return container.environment.clone();
    }
    let server_pid = match &status.discovered {
        Some(server) => Some(server.server_pid),
        None => ports.last_listener(status).or(status.members.last().copied()),
    };
    let variables = server_pid.map(environment_of).unwrap_or_default();
    match status.running_launch() {
        Some(launch) if variables.is_empty() => process_environment(launch),
        _ => variables,
    }
}

/// Which variables are shown, and how their values are redacted.
#[derive(Clone, Copy)]
struct VariableView<'a> {
    redactor: &'a Redactor,
    pattern: Option<&'a str>,
    includes_shell: bool,
}

fn inspect_service(
    project: &Project,
    selection: &Selection,
    state: &State,
    status: &ServiceStatus,
    ports: &ListeningPorts,
    live: &Variables,
    VariableView { redactor, pattern, includes_shell }: VariableView,
) -> InspectedService {
    let launch = if status.discovered.is_none() { status.last_launch.as_ref() } else { None };
    let mut file_values = Overrides::new();
    let mut remote_names = BTreeSet::new();
    let mut unknown_names = BTreeSet::new();
    let mut missing_names = BTreeSet::new();
    let mut resolved = Resolved::default();
    let mut files = Vec::new();
    let mut command = None;
    if let Some(service) = status.service() {
        match plan_launch(project, selection, service, state, launch) {
            Ok(planned) => {
                file_values = planned.variables;
                remote_names.extend(planned.fetched.variables.into_keys());
                unknown_names = planned.needs.unknown;
                missing_names = planned.fetched.missing;
            }
            Err(error) => project.notes.note(error),
        }
        // A value can be secret because of its source, even if it does not look like a secret.
        let scope = project.scope_for_directory(selection, &service.dir, Some(service), state);
        resolved = project.resolve(&scope, state).unwrap_or_default();
        files = config_files(project, selection, state, service);
        if !service.command.is_empty() {
            command = Some(redactor.text(&Value::new(&service.command)));
        }
    }
    remote_names.extend(launch.iter().flat_map(|launch| launch.fetched.variables.keys().cloned()));
    let is_injected = |name: &String| {
        let is_given = |launch: &Launch| !matches!(launch.always_passed.get(name), Some(None));
        status.is_running && launch.is_some_and(|launch| launch.service.inject && is_given(launch))
    };
    let must_be_passed = status.variables_to_pass(project, selection, state);
    let is_from_shell = |name: &String| {
        !file_values.contains_key(name)
            && !remote_names.contains(name)
            && !launch.is_some_and(|launch| launch.variables.contains_key(name))
    };
    let describe_variable = |name: &String| {
        let live_value = live.get(name);
        let file_value = file_values.get(name).and_then(Option::as_ref);
        let has_changed_since = |launch: &Launch| {
            launch.variables.get(name) != file_values.get(name)
                || missing_names.contains(name) && !launch.fetched.missing.contains(name)
        };
        let differs = match (live_value, file_value) {
            // A real value cannot be compared with its reference.
            (Some(_), _) if unknown_names.contains(name) => launch.is_some_and(has_changed_since),
            (Some(live_value), Some(file_value)) => live_value != file_value,
            (Some(_), None) => launch.is_some_and(|launch| launch.variables.contains_key(name)),
            (None, Some(_)) => is_injected(name) || must_be_passed.contains(name),
            (None, None) => false,
        };
        let redact = |value: &Value| {
            let as_written = resolved.get(name).and_then(|definition| definition.value.as_ref());
            let is_reference = unknown_names.contains(name) && Some(value) == as_written;
            if remote_names.contains(name) && !is_reference && !value.expose().is_empty() {
                return redactor.resolved_value(name, None, value, std::slice::from_ref(value));
            }
            redact_variable(redactor, name, value, resolved.get(name))
        };
        let (value, live_is_secret) = live_value.map(redact).unzip();
        let (file_value, file_is_secret) = file_value.map(redact).unzip();
        let is_secret = live_is_secret == Some(true) || file_is_secret == Some(true);
        LiveVariable {
            name: name.clone(),
            value,
            file_value,
            differs,
            is_secret,
            from_shell: is_from_shell(name),
        }
    };
    let matches_pattern = name_filter(pattern);
    let names: BTreeSet<_> =
        live.keys().chain(file_values.keys()).filter(|name| matches_pattern(name)).collect();
    let (mut from_shell, from_project): (Vec<_>, Vec<_>) =
        names.into_iter().partition(|name| is_from_shell(name));
    let hidden = if includes_shell { Vec::new() } else { std::mem::take(&mut from_shell) };
    InspectedService {
        info: ServiceInfo::new(project, selection, state, status, ports),
        command,
        files,
        variables: from_project.into_iter().chain(from_shell).map(describe_variable).collect(),
        hidden_shell_variables: hidden.len(),
    }
}

fn config_files(
    project: &Project,
    selection: &Selection,
    state: &State,
    service: &Service,
) -> Vec<ConfigFile> {
    let describe_file = |path: TreePath| {
        let absolute = path.to_path(&project.repo().root);
        ConfigFile {
            exists: absolute.is_file(),
            writable: fs::check_writable(&absolute, "").is_ok(),
            path,
        }
    };
    let layers = layers_of(project, selection, service, state);
    layers.into_iter().chain(service.files.iter().cloned()).map(describe_file).collect()
}

/// Returns the redacted value, and whether the value is secret.
fn redact_variable(
    redactor: &Redactor,
    name: &str,
    value: &Value,
    definition: Option<&Definition>,
) -> (Redacted, bool) {
    let secret_pieces = definition.map_or(&[][..], |definition| &definition.secret_pieces);
    if secret_pieces.is_empty() && secrets::is_path_variable(name, value) {
        let redacted = redactor.known_secrets_only(value);
        let is_secret = redacted.as_str() != value.expose();
        return (redacted, is_secret);
    }
    let file_value = definition.and_then(|definition| definition.value.as_ref());
    let is_wholly_secret = file_value.is_some_and(|file_value| secret_pieces.contains(file_value));
    if is_wholly_secret && !value.expose().is_empty() {
        // The process may have an earlier value of the secret, which must be redacted too.
        return redactor.resolved_value(name, None, value, std::slice::from_ref(value));
    }
    redactor.resolved_value(name, None, value, secret_pieces)
}
