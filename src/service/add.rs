//! `service add`: writes a service that was found running into the settings.

use std::collections::BTreeSet;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use super::found::Found;
use super::launch::plan;
use super::ready;
use super::roll::Roll;
use super::secrets;
use crate::config::{Config, FILE, Service, is_name, parse_duration};
use crate::error::{Error, Kind, Result};
use crate::format::{Document, Path, Setting, Step, Type};
use crate::fs::TreePath;
use crate::process::ports_of;
use crate::secret::Shown;
use crate::shell::shell_word;
use crate::store::State;
use crate::value::{Content, Value};
use crate::workspace::{Progress, Workspace};

#[derive(Debug, Serialize)]
pub struct Added {
    pub service: String,
    /// The lines that the settings gain.
    pub declaration: Shown,
    /// Whether the service proposed any of it.
    pub self_described: bool,
    pub written: bool,
}

/// What a service may say of itself at `/.gasoline/env`.
#[derive(Default, Deserialize, PartialEq)]
#[serde(default)]
struct Description {
    health_endpoint: Option<String>,
    restart_command: Option<String>,
    config_files: Vec<String>,
    secret_patterns: Vec<String>,
    shutdown_timeout: Json,
}

type Fields = Vec<(&'static str, Json)>;

/// `rename` is the name that it gets. Nothing that it proposes is run.
pub fn add(
    workspace: &Workspace,
    name: Option<&str>,
    rename: Option<&str>,
    dry_run: bool,
    progress: &mut dyn Progress,
) -> Result<Added> {
    let _lock = workspace.lock_unless(dry_run, progress)?;
    let state = workspace.survey(&[])?;
    let roll = Roll::call(workspace, &state)?;
    let known = roll.one(workspace, name, |known| known.is_running && known.declared.is_none())?;
    let name = rename.unwrap_or(&known.name);
    let service = known
        .service()
        .filter(|_| known.declared.is_none() && !workspace.config.services.contains_key(name));
    let service = service.ok_or_else(|| {
        Error::new(
            Kind::Refused,
            format!("{} is declared already", known.declared.map_or(name, |_| &known.name)),
        )
    })?;
    if !is_name(name) || rename.is_some() && known.found.is_none() {
        return Err(Error::new(Kind::Usage, "it cannot have that name").hint(
            "a name is letters, digits, `_`, `-` and `.`; one that git env runs keeps its own",
        ));
    }
    let ports = ports_of(&known.members);
    let described = ports.iter().find_map(|port| Some((*port, ask(*port)?)));
    let mut fields = fields(workspace, &state, service, known.found.as_ref(), &ports);
    let mut patterns = Vec::new();
    if let Some((port, description)) = &described {
        propose(
            workspace,
            service,
            description,
            &port_reference(workspace, &state, service, *port),
            &mut fields,
        );
        patterns = description
            .secret_patterns
            .iter()
            .map(|word| if word.contains('*') { word.clone() } else { format!("*{word}*") })
            .collect();
    }
    if fields.iter().any(|(_, value)| value == UNKNOWN) {
        return Err(Error::new(
            Kind::Refused,
            format!("the commands that run {name} cannot be worked out"),
        )
        .hint(format!(
            "declare it in {FILE} by hand, with a `command`, or with `start`, `stop` and `status`"
        )));
    }

    let file = Config::path();
    let content = workspace.store.read_file(&file)?;
    let new =
        with_service(settings(&content.clone().unwrap_or_default())?, name, &fields, &patterns)?;
    Config::parse(&workspace.repo().root, new.text.expose()).map_err(|error| Error {
        message: format!("the declaration would not be valid: {error}"),
        ..error
    })?;
    let lines = with_service(settings(&Content::default())?, name, &fields, &patterns)?.text;
    let redactor = secrets::redactor_with(
        workspace,
        &state,
        known.found.iter().map(|found| &found.inherited),
    )?;
    if fields.iter().any(|(_, value)| redactor.is_in_json(value)) {
        return Err(Error::new(
            Kind::Refused,
            format!("the declaration of {name} holds a secret, and {FILE} is for committing"),
        )
        .hint("declare it by hand, with `$NAME` in place of the secret"));
    }
    let declaration = redactor.text(&lines);
    let question =
        format!("{name} proposes a part of this itself:\n{declaration}Write it to {FILE}?");
    let written = !dry_run && (described.is_none() || progress.permits(&question));
    if written {
        workspace.check_unchanged(&file, content.as_ref())?;
        workspace.write_aside(&file, new.content()?.expose(), 0o644)?;
    }
    Ok(Added {
        service: name.to_owned(),
        declaration,
        self_described: described.is_some(),
        written,
    })
}

/// The settings that would let git env restart a service which it cannot take over.
pub(super) fn declaration(workspace: &Workspace, state: &State, found: &Found) -> Result<String> {
    let mut service = found.service.clone();
    if let Some((key, value)) =
        found.baked.as_ref().and_then(|key| Some((key, found.inherited.get(key)?)))
    {
        service.command = service.command.replace(value.expose(), &format!("${{{key}}}"));
    }
    let fields = fields(workspace, state, &service, Some(found), &found.ports);
    Ok(with_service(settings(&Content::default())?, &found.service.name, &fields, &[])?
        .text
        .expose()
        .to_owned())
}

const UNKNOWN: &str = "...";

fn fields(
    workspace: &Workspace,
    state: &State,
    service: &Service,
    found: Option<&Found>,
    ports: &BTreeSet<u16>,
) -> Fields {
    let mut fields =
        Fields::from_iter((!service.dir.as_str().is_empty()).then(|| ("dir", json!(service.dir))));
    let variable = |name: &str| found?.inherited.get(name).map(|value| shell_word(value.expose()));
    match (found.and_then(|found| found.supervisor.as_deref()), variable("name")) {
        (Some("pm2"), Some(app)) => fields.extend([
            ("start", json!(format!("pm2 restart {app} --update-env"))),
            ("restart", json!(format!("pm2 restart {app} --update-env"))),
            ("stop", json!(format!("pm2 stop {app}"))),
            ("status", json!(format!("pm2 pid {app} | grep -q '^[1-9]'"))),
        ]),
        (Some("systemd"), _) => {
            fields.extend(["start", "restart", "stop", "status"].map(|verb| (verb, json!(UNKNOWN))))
        }
        _ => fields.push((
            "command",
            json!(Some(&*service.command).filter(|command| !command.is_empty()).unwrap_or(UNKNOWN)),
        )),
    }
    let files: Vec<_> =
        service.files.iter().filter_map(|file| relative(&service.dir, file)).collect();
    fields.extend((!files.is_empty()).then(|| ("files", json!(files))));
    if let Some(port) = ports.first().filter(|_| ports.len() == 1) {
        let reference = port_reference(workspace, state, service, *port);
        fields.push(("ready", json!({"type": "tcp", "port": reference.parse::<u16>().map_or(json!(reference), Json::from)})));
    }
    fields
}

fn relative<'a>(dir: &TreePath, file: &'a TreePath) -> Option<&'a str> {
    std::path::Path::new(file.as_str()).strip_prefix(dir.as_str()).ok()?.to_str()
}

/// The variable that gives the port, so that the check follows it; or else the number.
fn port_reference(workspace: &Workspace, state: &State, service: &Service, port: u16) -> String {
    let (variables, port) = (
        plan(workspace, service, state, None).map(|launch| launch.variables).unwrap_or_default(),
        port.to_string(),
    );
    let giving = variables
        .iter()
        .filter(|(_, value)| value.as_ref().is_some_and(|value| value.expose() == port));
    giving
        .map(|(name, _)| name)
        .min_by_key(|name| name.len())
        .map_or(port.clone(), |name| format!("${{{name}}}"))
}

fn ask(port: u16) -> Option<Description> {
    let agent = ready::agent(Duration::from_millis(700));
    let answer = |host: &str| agent.get(format!("http://{host}:{port}/.gasoline/env")).call().ok();
    let mut response = answer("127.0.0.1")
        .or_else(|| answer("[::1]"))
        .filter(|response| response.status() == 200)?;
    let body = response.body_mut().with_config().limit(64 << 10).read_to_vec().ok()?;
    let object: serde_json::Map<_, _> = serde_json::from_slice(&body).ok()?;
    serde_json::from_value(object.into())
        .ok()
        .filter(|description| *description != Description::default())
}

fn propose(
    workspace: &Workspace,
    service: &Service,
    description: &Description,
    port: &str,
    fields: &mut Fields,
) {
    let mut put =
        |name: &'static str, value: Json| match fields.iter_mut().find(|(known, _)| *known == name)
        {
            Some(field) => field.1 = value,
            None if name == "command" => {}
            None => fields.push((name, value)),
        };
    let pass_over = |what: &str| {
        workspace.notes.note(format!("the {what} that {} proposes cannot be used", service.name))
    };
    description.restart_command.iter().for_each(|command| put("command", json!(command)));
    // Whatever host it names, only its own port is asked.
    let path = description.health_endpoint.as_deref().map(|url| {
        url.split_once("://").map_or(url, |(_, rest)| &rest[rest.find('/').unwrap_or(rest.len())..])
    });
    match path {
        Some(path) if path.starts_with('/') && !path.contains(['$', ' ']) => {
            put("ready", json!({"type": "http", "url": format!("http://localhost:{port}{path}")}))
        }
        Some(_) => pass_over("health_endpoint"),
        None => {}
    }
    let (inside, outside): (Vec<_>, Vec<_>) =
        description.config_files.iter().partition(|file| service.dir.join(file).is_some());
    (!outside.is_empty()).then(|| pass_over("file outside the work tree"));
    let inside: Vec<_> = inside
        .into_iter()
        .filter(|file| !TreePath::new(file).is_some_and(|file| crate::layers::is_layer_name(&file)))
        .collect();
    (!inside.is_empty()).then(|| put("files", json!(inside)));
    match &description.shutdown_timeout {
        Json::Null => {}
        Json::String(text) if parse_duration(text).is_some() => put("stop_timeout", json!(text)),
        // Nobody means a quarter of an hour, so from there on it is milliseconds.
        number => match number.as_u64() {
            Some(count) => put(
                "stop_timeout",
                json!(format!("{count}{}", if count < 1000 { "s" } else { "ms" })),
            ),
            None => pass_over("shutdown_timeout"),
        },
    }
}

fn settings(content: &Content) -> Result<Document> {
    Document::parse(&TreePath::new(FILE).unwrap_or_default(), content)
}

fn with_service(
    mut settings: Document,
    name: &str,
    fields: &Fields,
    patterns: &[String],
) -> Result<Document> {
    let typed = |value: &Json| Setting::Typed(Type::Json, Value::new(value.to_string()));
    for (field, value) in fields {
        let key =
            Path(["services", name, field].map(|step| Step::Name(step.into())).into()).to_string();
        // A table that starts empty is written between braces, and its keys then join it there.
        let mut members: Vec<_> = value.as_object().into_iter().flatten().collect();
        members.sort_by_key(|(name, _)| *name != "type");
        settings = settings
            .edited(&key, &typed(&if value.is_object() { json!({}) } else { value.clone() }))?;
        settings = members.into_iter().try_fold(settings, |settings, (name, value)| {
            settings.edited(&format!("{key}.{name}"), &typed(value))
        })?;
    }
    for pattern in patterns {
        let known = settings
            .entries
            .iter()
            .filter(|entry| entry.key.starts_with("scan.secret_names["))
            .count();
        settings =
            settings.edited(&format!("scan.secret_names[{known}]"), &typed(&json!(pattern)))?;
    }
    Ok(settings)
}
