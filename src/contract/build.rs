//! Puts a contract together.
//!
//! The settings decide what they can say, and Compose what it says. Of the rest, what an earlier
//! contract has stays, since it may have been corrected by hand, and detection fills the gaps.

use std::collections::BTreeSet;

use serde_json::{Value as Json, json};

use super::read::{self, READY_HOST, USUAL_NAME};
use super::scripts::SCRIPTS;
use super::{VERSION, items, members, merge, object};
use crate::config::{Check, Service};
use crate::detect::{Backend, Container, Fact, Package, Project, ProjectKind};
use crate::error::{Result, shell_word};
use crate::format::Template;
use crate::fs::TreePath;
use crate::secret::Redactor;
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
    if !stands || main.is_none() && read::startup(earlier).is_none() {
        merge::apply(
            &mut kept,
            &json!({ "startup": { "command": null, "args": null, "working_dir": null, "readiness": null }, "endpoints": { "health": null, "base_url": null } }),
        );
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
    sources.scrub("", &mut contract);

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
    sources.scrub("", &mut extra);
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
fn from_root(dir: &TreePath, command: &str) -> String {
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

    fn dependencies(&self, main: Option<&Service>) -> Json {
        let (config, project) = (&self.workspace.config, self.project);
        let needed = main.map(|service| config.needs(&service.name)).unwrap_or_default();
        let mut services = Vec::<Json>::new();
        for service in config.services.values().filter(|service| service.outside.is_some()) {
            let container = project.containers.iter().find(|container| {
                container.file.folder() == service.dir
                    && service.command.split(' ').next_back() == Some(&container.name)
            });
            // A database's migrations may stand with the app that has them.
            let is_database =
                container.and_then(|container| container.backend).is_some_and(Backend::is_database);
            let users = config
                .services
                .values()
                .filter(|user| is_database && user.depends_on.contains(&service.name));
            let command = |field: fn(&Service) -> &Option<String>| {
                json!(
                    [service]
                        .into_iter()
                        .chain(users.clone())
                        .find_map(|owner| Some(from_root(&owner.dir, field(owner).as_ref()?)))
                )
            };
            let mut entry = json!({ "name": service.name, "setup": object([("migration_command", command(|service| &service.migrate)), ("seed_command", command(|service| &service.seed))]) });
            merge::fill(
                &mut entry,
                &container.map(|container| self.of_container(container)).unwrap_or_default(),
            );
            entry["required"] = json!(main.is_none() || needed.contains(&service.name));
            services.push(entry);
        }
        for old in items(&self.earlier["services"]).iter().filter(|old| old.is_object()) {
            match services.iter_mut().find(|entry| entry["name"] == old["name"]) {
                Some(entry) => merge::fill(entry, old),
                None => services.push(old.clone()),
            }
        }
        let backend_of = |entry: &Json| entry["type"].as_str().and_then(Backend::of_image);
        for (package, need) in project
            .packages
            .iter()
            .flat_map(|package| package.needs.iter().map(move |need| (package, need.value)))
        {
            if services.iter().all(|entry| backend_of(entry) != Some(need)) {
                let command = |fact: &Option<Fact>| {
                    json!(
                        fact.as_ref()
                            .filter(|_| need.is_database())
                            .map(|fact| from_root(&package.dir, &fact.value))
                    )
                };
                let setup = object([
                    ("migration_command", command(&package.migrate)),
                    ("seed_command", command(&package.seed)),
                ]);
                services.push(json!({ "name": need.traits().name, "type": need.traits().name, "connection": self.connection(need, None), "setup": setup }));
            }
        }
        let is_old = |entry: &Json| {
            items(&self.earlier["services"]).iter().position(|old| old["name"] == entry["name"])
        };
        let blank = json!({ "type": "other", "required": true, "image": null, "ports": [], "env": {}, "health_check": null, "connection": {}, "setup": {} });
        services
            .iter_mut()
            .filter(|entry| is_old(entry).is_none())
            .for_each(|entry| merge::fill(entry, &blank));
        services.sort_by_key(|entry| is_old(entry).unwrap_or(usize::MAX));
        services.into()
    }

    fn of_container(&self, container: &Container) -> Json {
        object([
            ("type", json!(container.backend.map(|backend| backend.traits().name))),
            ("image", json!(container.image)),
            ("ports", json!(container.ports)),
            ("env", json!(container.environment)),
            (
                "health_check",
                json!(
                    container
                        .health_check
                        .as_deref()
                        .or(container.backend.and_then(|backend| backend.traits().probe))
                ),
            ),
            (
                "connection",
                container
                    .backend
                    .map(|backend| self.connection(backend, Some(container)))
                    .unwrap_or_default(),
            ),
        ])
    }

    fn connection(&self, backend: Backend, container: Option<&Container>) -> Json {
        let (traits, port) =
            (backend.traits(), container.and_then(Container::port).and_then(|port| port.number));
        let setting = |endings: &[&str]| {
            container
                .into_iter()
                .flat_map(|container| &container.environment)
                .filter(|(name, _)| endings.iter().any(|ending| name.ends_with(ending)))
                .min_by_key(|(name, _)| name.len())
        };
        let user = setting(&["_USER", "_USERNAME"])
            .map_or(if backend == Backend::Postgres { "postgres" } else { "root" }, |(_, user)| {
                user
            });
        let login = setting(&["_PASSWORD", "_PASS"])
            .map(|(name, value)| {
                format!(
                    "{user}:{}@",
                    self.redactor.with_references(Some(name), &Value::new(value), name)
                )
            })
            .unwrap_or_default();
        let database =
            setting(&["_DB", "_DATABASE"]).map(|(_, name)| format!("/{name}")).unwrap_or_default();
        let address = format!("{READY_HOST}:{}", port.unwrap_or(traits.port));
        let url = if traits.scheme.is_empty() {
            address
        } else {
            format!("{}://{login}{address}{database}", traits.scheme)
        };
        json!({ "url_env": self.project.address_of(backend).0, "default_url": url })
    }

    fn variables(&self) -> Json {
        let (config, earlier) = (&self.workspace.config, &self.earlier["env_vars"]);
        let listed = ["required", "optional"]
            .into_iter()
            .flat_map(|group| members(&earlier[group]).map(|(name, _)| name));
        let names: BTreeSet<_> = self
            .project
            .variables
            .iter()
            .map(|variable| &variable.name)
            .chain(config.rules.keys())
            .chain(listed)
            .collect();
        let mut groups = json!({ "required": {}, "optional": {} });
        for name in names {
            let (rule, found) = (
                config.rules.get(name).cloned().unwrap_or_default(),
                self.project.variables.iter().find(|variable| variable.name == *name),
            );
            let group = if rule.required { "required" } else { "optional" };
            let is_secret = found
                .map_or(self.workspace.classifier.is_secret_name(name), |variable| {
                    variable.is_secret
                });
            let is_sensitive = config
                .secrets
                .get(name)
                .copied()
                .unwrap_or(is_secret || Backend::of_variable(name).is_some());
            // Of a secret not even a template's value is repeated, unless it is a URL without its password.
            let shown = |value: Option<&Value>| {
                json!(
                    value
                        .filter(|value| !self.workspace.classifier.is_secret_name(name)
                            || !self.redactor.is_secret(name, value))
                        .map(Value::expose)
                )
            };
            let purpose =
                found.and_then(|variable| variable.description.as_ref()).map_or("", Value::expose);
            let (example, default) = (
                found.and_then(|variable| variable.example.as_ref()),
                found.and_then(|variable| variable.default.as_ref()),
            );
            let mut entry = object([
                ("purpose", json!(rule.description)),
                ("sensitive", json!(config.secrets.get(name))),
                ("test_value", json!(rule.test_value)),
                ("test_value_ok", json!(rule.test_value.as_ref().map(|_| true))),
            ]);
            let usual = match rule.required {
                true => {
                    json!({ "purpose": purpose, "sensitive": is_sensitive, "example": shown(example), "test_value_ok": false, "test_value": null })
                }
                false => {
                    json!({ "purpose": purpose, "sensitive": is_sensitive, "default": shown(default.or(example)) })
                }
            };
            merge::fill(
                &mut entry,
                earlier[group].get(name).filter(|old| old.is_object()).unwrap_or(&usual),
            );
            groups[group][name] = entry;
        }
        groups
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

    /// Leaves a reference wherever a secret stood. `owner` is the nearest variable's name.
    fn scrub(&self, owner: &str, value: &mut Json) {
        match value {
            Json::String(text) => {
                *text = self
                    .redactor
                    .with_references(
                        None,
                        &Value::new(&text),
                        if owner.is_empty() { "PASSWORD" } else { owner },
                    )
                    .to_string()
            }
            Json::Array(list) => list.iter_mut().for_each(|item| self.scrub(owner, item)),
            Json::Object(fields) => {
                for (field, value) in fields {
                    let is_variable = !field.contains(char::is_lowercase);
                    let name = if is_variable { field.as_str() } else { owner };
                    match value.as_str().map(Value::new) {
                        // A digest is no secret, and a test value is declared for all to see.
                        Some(text)
                            if ["image", "test_value"].contains(&field.as_str())
                                && crate::secret::find_tokens(text.expose().as_bytes())
                                    .is_empty() => {}
                        Some(text)
                            if is_variable || ["default", "example"].contains(&field.as_str()) =>
                        {
                            let stand_in = if text.expose().contains("://") {
                                format!("{}_PASSWORD", name.trim_end_matches("_URL"))
                            } else {
                                name.to_owned()
                            };
                            *value =
                                json!(self.redactor.with_references(Some(name), &text, &stand_in));
                        }
                        _ => self.scrub(name, value),
                    }
                }
            }
            _ => {}
        }
    }
}
