//! Puts a contract together.
//!
//! The settings decide what they can say, and Compose what it says. Of the rest, what an earlier
//! contract has stays, since it may have been corrected by hand, and detection fills the gaps.

use serde_json::{Value as Json, json};

use super::read::{self, USUAL_NAME};
use super::scripts::SCRIPTS;
use super::scrub::scrub;
use super::{VERSION, items, members, merge, object};
use crate::config::{Check, Service};
use crate::detect::{Fact, Package, Project, ProjectKind};
use crate::error::Result;
use crate::format::Template;
use crate::fs::TreePath;
use crate::secret::Redactor;
use crate::shell::shell_word;
use crate::store::State;
use crate::value::Value;
use crate::workspace::Workspace;

pub(super) const POLL_MS: u128 = 250;

pub struct Sources<'a> {
    /// With the settings that `init` would leave.
    pub workspace: &'a Workspace,
    /// The same settings, as they are written.
    pub settings: &'a Json,
    pub project: &'a Project,
    pub earlier: &'a Json,
    pub state: &'a State,
    pub redactor: &'a Redactor,
    pub assumptions: &'a [String],
    pub todos: &'a [String],
}

pub fn build(sources: &Sources) -> Result<Json> {
    let Sources { earlier, settings, .. } = *sources;
    let main = sources.main_service();
    let mut contract = object([
        ("version", json!(VERSION)),
        ("services", sources.dependencies(main)),
        ("env_vars", sources.variables()),
    ]);
    let (mut startup, endpoints) =
        main.map_or((json!({}), json!({})), |service| sources.startup(service));
    let name = main.map_or(USUAL_NAME, |service| &service.name);
    let stands = ["command", "dir", "ready"].iter().all(|field| {
        read::settings_of(earlier)["services"][name][field] == settings["services"][name][field]
    });
    let mut kept = earlier.clone();
    if stands && earlier["startup"]["env"].is_object() {
        merge::apply(&mut startup, &json!({ "env": null }));
    }
    // A start command that the settings could not take stays where it is.
    if main.map_or(read::startup(earlier).is_none(), |_| !stands) {
        merge::apply(
            &mut kept,
            &json!({ "startup": { "command": null, "args": null, "working_dir": null, "readiness": null }, "endpoints": { "health": null, "base_url": null } }),
        );
    }
    // The port may come from a variable, which changes while the settings stand.
    let [port, kept_port] =
        [&startup, &kept["startup"]].map(|of| &of["readiness"]["config"]["port"]);
    if port.is_number() && kept_port.is_number() && port != kept_port {
        let moved = json!({ "startup": { "readiness": { "config": { "port": null } } }, "endpoints": { "base_url": null } });
        merge::apply(&mut kept, &moved);
    }
    merge::apply(
        &mut kept,
        &json!({ "services": null, "env_vars": { "required": null, "optional": null }, "_meta": { "git_env": null } }),
    );
    let [setup, start, teardown] = SCRIPTS;
    let usual = json!({ "startup": startup, "endpoints": endpoints, "scripts": { "setup": setup, "start": start, "teardown": teardown } });
    let meta = sources.meta(&contract["env_vars"]["required"]);
    for lower in [
        json!({ "_meta": meta }),
        kept,
        sources.description(main),
        usual,
        json!({ "_meta": { "mode": "autonomous" } }),
    ] {
        merge::fill(&mut contract, &lower);
    }
    scrub(sources.redactor, "", &mut contract);

    contract["_meta"]["git_env"] =
        object([("startup", json!((name != USUAL_NAME).then_some(name)))]);
    let mut wanted = settings.clone();
    let implied = read::schema_settings(&contract);
    merge::fill(&mut wanted, &json!({ "services": {}, "vars": implied["vars"] }));
    let mut extra = contract["_meta"]["git_env"].take();
    merge::fill(
        &mut extra,
        &object([("settings", merge::between(&implied, &wanted).unwrap_or_default())]),
    );
    scrub(sources.redactor, "", &mut extra);
    merge::apply(&mut contract["_meta"], &json!({ "git_env": null }));
    if extra != json!({}) {
        contract["_meta"]["git_env"] = extra;
    }
    Ok(contract)
}

fn text(fact: Option<&Fact>) -> Json {
    json!(fact.map(|fact| &fact.value))
}

/// `command`, which runs in `dir`, as it is run from the root.
pub(super) fn from_root(dir: &TreePath, command: &str) -> String {
    if dir.as_str().is_empty() {
        command.to_owned()
    } else {
        format!("cd {} && {command}", shell_word(dir))
    }
}

impl<'a> Sources<'a> {
    fn package_of(&self, service: Option<&Service>) -> Option<&'a Package> {
        let own = self
            .project
            .packages
            .iter()
            .rfind(|package| service.is_some_and(|service| package.dir.holds(&service.dir)));
        own.or(self.project.packages.first())
    }

    /// The schema has room for one. The others are in the scripts, and in `_meta`.
    fn main_service(&self) -> Option<&'a Service> {
        let is_api = |service: &Service| {
            self.package_of(Some(service))
                .and_then(|package| package.kind.as_ref())
                .is_some_and(|kind| kind.value >= ProjectKind::WebApi)
        };
        let own =
            self.workspace.config.services.values().filter(|service| service.outside.is_none());
        own.min_by_key(|service| {
            (
                read::startup(self.earlier).is_none()
                    || service.name != read::startup_name(self.earlier),
                !matches!(service.ready.check, Check::Http { .. }),
                !is_api(service),
                matches!(service.ready.check, Check::Usual),
            )
        })
    }

    fn description(&self, main: Option<&Service>) -> Json {
        let (packages, own) = (&self.project.packages, self.package_of(main));
        let top = packages.first().filter(|package| package.dir.as_str().is_empty());
        let folder = self.workspace.repo().root.file_name().unwrap_or_default().to_string_lossy();
        let kind = packages
            .iter()
            .filter_map(|package| Some(package.kind.as_ref()?.value))
            .reduce(ProjectKind::and);
        let command =
            |field: fn(&Package) -> &Option<Fact>| {
                json!([top, own].into_iter().flatten().find_map(|package| Some(from_root(
                    &package.dir,
                    &field(package).as_ref()?.value
                ))))
            };
        let language = text(own.and_then(|package| package.language.as_ref()));
        json!({
            "project": {
                "name": top.and_then(|package| package.name.as_deref()).unwrap_or(&folder),
                "type": kind.unwrap_or(if main.is_some() { ProjectKind::WebApi } else { ProjectKind::Library }).name(),
                "language": language,
                "description": top.and_then(|package| package.description.as_deref()).unwrap_or(""),
            },
            "runtime": {
                "language": language,
                "version": text(own.and_then(|package| package.version.as_ref())),
                "package_manager": text(own.and_then(|package| package.manager.as_ref())),
                "build_command": command(|package| &package.build),
                "test_command": command(|package| &package.test),
                "lint_command": command(|package| &package.lint),
            },
        })
    }

    /// An address with its references filled in, from the layers or else from a template. No secret is.
    fn expand(&self, service: &Service, address: &str) -> String {
        let resolved = self
            .workspace
            .resolve(
                &self.workspace.scope_from(&service.dir, Some(service), self.state),
                self.state,
            )
            .unwrap_or_default();
        let templates = || {
            self.project
                .templates
                .iter()
                .rev()
                .filter(|template| template.target.folder().holds(&service.dir))
        };
        let lookup = &mut |name: &str| {
            let suggested = || {
                templates().find_map(|template| {
                    template.document.get(name)?.template.as_literal().cloned()
                })
            };
            let value = resolved
                .get(name)
                .and_then(|definition| definition.value.clone())
                .or_else(suggested);
            Ok(value.map(|value| {
                if self.redactor.is_secret(name, &value) {
                    Value::new(format!("${{{name}}}"))
                } else {
                    value
                }
            }))
        };
        Template::parse(address).expand(lookup).unwrap_or_default().expose().to_owned()
    }

    /// Also gives the endpoints.
    fn startup(&self, service: &Service) -> (Json, Json) {
        let words: Vec<_> = service.command.split(' ').collect();
        let mut startup = json!({ "command": words[0], "args": words[1..] });
        if read::shell_of(&startup).as_ref() != Some(&service.command)
            || words[0].contains(['=', '$'])
        {
            startup = json!({ "command": "sh", "args": ["-c", service.command] });
        }
        let (ready, timeout) = (&service.ready, service.ready.timeout.as_secs());
        let number = |port: &str| port.parse::<u16>().map_or(json!(port), Json::from);
        let (kind, config, base, address) = match &ready.check {
            Check::Http { url, status } => {
                let full = self.expand(service, url);
                let (authority, path) = full
                    .trim_start_matches("http://")
                    .split_once('/')
                    .unwrap_or((full.trim_start_matches("http://"), ""));
                let port = authority.rsplit_once(':').map_or("80", |(_, port)| port);
                let config = json!({
                    "endpoint": format!("/{path}"), "port": number(port), "expected_status": status.unwrap_or(200),
                    "timeout_seconds": timeout, "poll_interval_ms": ready.interval.map_or(POLL_MS, |interval| interval.as_millis()),
                });
                ("http", config, Some(format!("http://{authority}")), url.as_str())
            }
            Check::Tcp { host, port: written } => {
                let [host, port] = [host, written].map(|text| self.expand(service, text));
                (
                    "tcp",
                    json!({ "host": host, "port": number(&port) }),
                    Some(format!("http://{host}:{port}")),
                    written.as_str(),
                )
            }
            Check::Log { pattern } => {
                ("log_pattern", json!({ "pattern": pattern, "timeout_seconds": timeout }), None, "")
            }
            Check::Command { command } => ("process", json!({ "command": command }), None, ""),
            Check::Process | Check::Usual => ("process", json!({ "command": "" }), None, ""),
            Check::None => ("none", json!({}), None, ""),
        };
        let required = self
            .workspace
            .config
            .rules
            .iter()
            .filter(|(_, rule)| rule.is_required_in(&service.dir))
            .map(|(name, _)| name.as_str());
        let passed = required
            .chain(address.contains("${PORT").then_some("PORT"))
            .map(|name| (name, format!("${{{name}}}")));
        let endpoints = json!({ "health": config["endpoint"], "base_url": base });
        merge::fill(
            &mut startup,
            &json!({ "working_dir": service.dir.to_string(), "env": passed.collect::<Json>(), "readiness": { "type": kind, "config": config } }),
        );
        (startup, endpoints)
    }

    fn meta(&self, required: &Json) -> Json {
        let with_earlier = |field: &str, new: Vec<Json>| {
            let old = items(&self.earlier["_meta"][field]);
            old.iter()
                .cloned()
                .chain(new.into_iter().filter(|item| !old.contains(item)))
                .collect::<Json>()
        };
        let is_open = |variable: &Json| {
            variable["test_value"].is_null()
                && (variable["sensitive"] == true || variable["example"].is_null())
        };
        let open = members(required)
            .filter(|(_, variable)| is_open(variable))
            .map(|(name, _)| json!(name));
        json!({
            "generated_by": format!("git env {}", env!("CARGO_PKG_VERSION")),
            "generated_at": jiff::Timestamp::now().strftime("%Y-%m-%dT%H:%M:%SZ").to_string(),
            "schema_version": VERSION,
            "assumptions": with_earlier("assumptions", self.assumptions.iter().map(|text| json!(text)).collect()),
            "requires_user_input": with_earlier("requires_user_input", open.collect()),
            "todos": with_earlier("todos", self.todos.iter().map(|text| json!(text)).collect()),
        })
    }
}
