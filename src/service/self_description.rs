//! A running service can describe its own settings in a JSON response at `/.gasoline/env`. This
//! file requests that description, and copies it into a declaration.

use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value as Json, json};

use super::declaration::{Declaration, port_reference};
use super::probe::http_agent;
use crate::config::{Service, parse_duration};
use crate::diagnostic::ServiceNote;
use crate::fs::TreePath;
use crate::project::{Project, Selection};
use crate::resolve::is_layer_name;
use crate::store::State;

pub struct SelfDescription {
    /// The port on which the service answered.
    port: u16,
    settings: DescribedSettings,
}

/// The JSON object in the service's response. It is untrusted input.
#[derive(Default, Deserialize, PartialEq)]
#[serde(default)]
struct DescribedSettings {
    health_endpoint: Option<String>,
    restart_command: Option<String>,
    config_files: Vec<String>,
    secret_patterns: Vec<String>,
    shutdown_timeout: Json,
}

impl SelfDescription {
    /// Requests the description from a local port. `None` if the service gives no settings.
    pub fn fetch(port: u16) -> Option<Self> {
        let agent = http_agent(Duration::from_millis(700));
        let get = |host: &str| agent.get(format!("http://{host}:{port}/.gasoline/env")).call().ok();
        let mut response = get("127.0.0.1").or_else(|| get("[::1]"))?;
        if response.status() != 200 {
            return None;
        }
        let body = response.body_mut().with_config().limit(64 << 10).read_to_vec().ok()?;
        let object: serde_json::Map<_, _> = serde_json::from_slice(&body).ok()?;
        let settings: DescribedSettings = serde_json::from_value(object.into()).ok()?;
        (settings != DescribedSettings::default()).then_some(Self { port, settings })
    }

    /// Copies the valid settings into `declaration`, and adds a note for each invalid setting.
    pub fn apply_to(
        &self,
        declaration: &mut Declaration,
        project: &Project,
        selection: &Selection,
        state: &State,
        service: &Service,
    ) {
        let settings = &self.settings;
        let port = port_reference(project, selection, state, service, self.port);
        let note_invalid = |field| {
            project.notes.note(ServiceNote::DescribedSettingInvalid {
                service: service.name.clone(),
                field,
            });
        };
        // An external service has `start` and `stop` commands instead of `command`.
        if let Some(command) = &settings.restart_command
            && declaration.has("command")
        {
            declaration.set("command", json!(command));
        }
        // The host in the URL is ignored: the check only ever contacts the service's own port.
        if let Some(path) = settings.health_endpoint.as_deref().map(url_path) {
            if path.starts_with('/') && !path.contains(['$', ' ']) {
                let url = format!("http://localhost:{port}{path}");
                declaration.set("ready", json!({"type": "http", "url": url}));
            } else {
                note_invalid("health_endpoint");
            }
        }
        let (mut files, outside_work_tree): (Vec<_>, Vec<_>) =
            settings.config_files.iter().partition(|file| service.dir.join(file).is_some());
        if !outside_work_tree.is_empty() {
            project
                .notes
                .note(ServiceNote::DescribedFileOutsideWorkTree { service: service.name.clone() });
        }
        files.retain(|file| !TreePath::new(file).is_some_and(|file| is_layer_name(&file)));
        if !files.is_empty() {
            declaration.set("files", json!(files));
        }
        if !settings.shutdown_timeout.is_null() {
            match duration_text(&settings.shutdown_timeout) {
                Some(timeout) => declaration.set("stop_timeout", json!(timeout)),
                None => note_invalid("shutdown_timeout"),
            }
        }
        let to_glob =
            |word: &String| if word.contains('*') { word.clone() } else { format!("*{word}*") };
        declaration.secret_names = settings.secret_patterns.iter().map(to_glob).collect();
    }
}

/// Removes the scheme and the host from `url`, if it has them.
fn url_path(url: &str) -> &str {
    match url.split_once("://") {
        Some((_, rest)) => rest.find('/').map_or("", |start| &rest[start..]),
        None => url,
    }
}

/// Converts `shutdown_timeout` to a duration such as "3s". A number from 1000 up is read as
/// milliseconds, because nobody wants to wait more than a quarter of an hour for a stop.
fn duration_text(timeout: &Json) -> Option<String> {
    if let Some(text) = timeout.as_str() {
        return parse_duration(text).is_some().then(|| text.to_owned());
    }
    let number = timeout.as_u64()?;
    Some(if number < 1000 { format!("{number}s") } else { format!("{number}ms") })
}
