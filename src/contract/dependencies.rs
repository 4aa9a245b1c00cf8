//! A contract's `services`: the databases and brokers that the project needs.

use serde_json::{Value as Json, json};

use super::build::from_root;
use super::{READY_HOST, Sources, items, merge, object};
use crate::config::Service;
use crate::detect::{Backend, Container, Fact};
use crate::shell::shell_word;
use crate::value::Value;

/// How to ask a container whether the server in it takes connections.
pub(super) enum Probe<'a> {
    Inside(&'a str),
    /// For a check that holds a password: Docker runs that itself, and is asked for the result.
    FromHost(String),
}

impl Sources<'_> {
    pub(super) fn container_of(&self, service: &Service) -> Option<&Container> {
        self.project.containers.iter().find(|container| container.is_run_by(service))
    }

    pub(super) fn probe<'c>(&self, container: &'c Container) -> Option<Probe<'c>> {
        let usual = || container.backend?.traits().probe;
        let check = container.health_check.as_deref().or_else(usual)?;
        let (compose, name) = (container.compose(), shell_word(&container.name));
        Some(match self.redactor.with_references(None, &Value::new(check), "").as_str() == check {
            true => Probe::Inside(check),
            false => Probe::FromHost(format!("{compose} ps {name} | grep -qF '(healthy)'")),
        })
    }

    pub(super) fn dependencies(&self, main: Option<&Service>) -> Json {
        let (config, project) = (&self.workspace.config, self.project);
        let needed = main.map(|service| config.needs(&service.name)).unwrap_or_default();
        let mut services = Vec::<Json>::new();
        for service in config.services.values().filter(|service| service.outside.is_some()) {
            let container = self.container_of(service);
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
                json!(self.probe(container).map(|probe| match probe {
                    Probe::Inside(command) => command.to_owned(),
                    Probe::FromHost(command) => command,
                })),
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
}
