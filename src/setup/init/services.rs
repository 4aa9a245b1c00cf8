//! Drafts a service for each detected server, and for each database or broker in a Compose file.

use serde_json::{Value as Json, json};

use super::draft::{Draft, DraftEntry};
use super::ports::PortAllocator;
use super::todo::{PackageLabel, Todo};
use crate::config::{Service, service_name_from};
use crate::detect::{
    Container, DetectedProject, Fact, Package, Port, ProcfileProcess, ProjectKind,
};
use crate::diagnostic::SetupNote;
use crate::error::Result;
use crate::fs::TreePath;
use crate::project::{Project, Questions};
use crate::resolve::is_layer_name;
use crate::setup::contract::{READY_HOST, object};

/// Adds the services that are not declared yet to `draft`. Without `questions`, nothing is asked.
pub fn add_detected_services(
    project: &Project,
    detected: &DetectedProject,
    draft: &mut Draft,
    questions: Option<&mut dyn Questions>,
) -> Result<()> {
    let ports = PortAllocator::new(project, detected);
    ServiceDrafter { project, detected, draft, ports, questions }.add_all()
}

struct ServiceDrafter<'a, 'q> {
    project: &'a Project,
    detected: &'a DetectedProject,
    draft: &'a mut Draft,
    ports: PortAllocator<'a>,
    questions: Option<&'q mut dyn Questions>,
}

/// A database or broker that Compose runs.
struct Dependency<'a> {
    container: &'a Container,
    service_name: String,
}

impl ServiceDrafter<'_, '_> {
    fn add_all(&mut self) -> Result<()> {
        let detected = self.detected;
        let mut dependencies = Vec::new();
        for container in detected.containers.iter().filter(|container| container.backend.is_some())
        {
            let service_name = self.add_container(container);
            dependencies.push(Dependency { container, service_name });
        }

        let mut servers: Vec<_> =
            detected.packages.iter().filter(|package| is_server(package)).collect();
        // If no package was recognized, the user can still enter a start command.
        let unknown_package = Package::default();
        if detected.packages.is_empty() {
            servers.push(&unknown_package);
        }
        let is_only_server = servers.len() == 1;
        for package in servers {
            if self.has_server_in(&package.dir) {
                continue;
            }
            let needed: Vec<_> = dependencies
                .iter()
                .filter(|dependency| is_only_server || self.needs(package, dependency.container))
                .collect();
            self.add_package(package, is_only_server, &needed)?;
        }

        for backend in detected.packages.iter().flat_map(|package| &package.backends) {
            if detected.containers.iter().all(|container| container.backend != Some(backend.value))
            {
                self.project.notes.note(SetupNote::DependencyNotInCompose {
                    source: backend.source.clone(),
                    dependency: backend.value.info().title.into(),
                });
            }
        }
        Ok(())
    }

    /// Whether the libraries of `package`, or its `depends_on` in Compose, require `dependency`.
    fn needs(&self, package: &Package, dependency: &Container) -> bool {
        let mut compose_dependencies = self
            .detected
            .containers
            .iter()
            .filter(|container| container.build_context.as_ref() == Some(&package.dir))
            .flat_map(|container| &container.depends_on);
        package.backends.iter().any(|backend| Some(backend.value) == dependency.backend)
            || compose_dependencies.any(|name| *name == dependency.name)
    }

    /// Whether the settings or the draft already have a service that runs the package in `dir`.
    fn has_server_in(&self, dir: &TreePath) -> bool {
        let is_dependency = |service: &Service| {
            let mut containers = self.detected.containers.iter();
            let runs_backend = containers
                .any(|container| container.backend.is_some() && container.is_run_by(service));
            service.external.is_some() && (runs_backend || service.command.contains("docker run"))
        };
        let mut declared = self.project.config.services.values();
        let mut drafted = self.draft.services.iter();
        declared.any(|service| service.dir == *dir && !is_dependency(service))
            || drafted.any(|service| service.has_command() && service.dir() == dir.as_str())
    }

    /// Adds a service and returns its name. If `preferred_name` is taken, a number is appended.
    fn add_service(&mut self, preferred_name: &str, fields: Json, source: &str) -> String {
        let base = service_name_from(preferred_name);
        let mut name = base.clone();
        let mut number = 1;
        while self.project.config.services.contains_key(&name)
            || self.draft.services.iter().any(|service| service.name == name)
        {
            number += 1;
            name = format!("{base}-{number}");
        }
        self.draft.services.push(DraftEntry { name: name.clone(), fields, source: source.into() });
        name
    }

    /// Drafts a service for `container` unless one exists. Returns its name in both cases.
    fn add_container(&mut self, container: &Container) -> String {
        if let Some(number) = container.port().and_then(|port| port.number) {
            self.ports.reserve(number);
        }
        let declared = self.project.config.services.values().find(|service| {
            container.is_run_by(service)
                || (service.dir == container.dir && service.name == container.name)
        });
        if let Some(service) = declared {
            return service.name.clone();
        }

        let mut fields = self.container_fields(container);
        let drafted = self.draft.services.iter_mut().find(|service| {
            service.name == container.name && service.fields.get("start").is_some()
        });
        let Some(drafted) = drafted else {
            return self.add_service(&container.name, fields, &container.source);
        };
        // A `docker start` command is only a guess from the image in a contract. Prefer Compose.
        let start = drafted.fields["start"].as_str().unwrap_or("");
        if start.starts_with("docker start ") {
            for field in ["migrate", "seed"] {
                if let Some(command) = drafted.fields.get(field) {
                    fields[field] = command.clone();
                }
            }
            drafted.fields = fields;
            drafted.source = container.source.clone();
        }
        drafted.name.clone()
    }

    /// The settings of a service that starts and stops `container` with Docker Compose.
    fn container_fields(&self, container: &Container) -> Json {
        let dir = &container.dir;
        let [start, stop, status] = container.options.service_commands(&container.name);
        let is_layer = |file: &&TreePath| is_layer_name(file) && file.parent().contains(dir);
        let other_files = container.env_files.iter().filter(|file| !is_layer(file));
        object([
            ("dir", dir_or_null(dir)),
            ("start", json!(start)),
            ("stop", json!(stop)),
            ("status", json!(status)),
            ("files", list_or_null(other_files.map(|file| file.relative_to(dir)).collect())),
        ])
    }

    /// Drafts a service for `package`, and one for each of its workers.
    fn add_package(
        &mut self,
        package: &Package,
        is_only_server: bool,
        dependencies: &[&Dependency],
    ) -> Result<()> {
        let label = if is_only_server {
            PackageLabel::OnlyServer
        } else {
            PackageLabel::Directory(package.dir.clone())
        };
        let Some(mut start) = self.start_command(package, &label)? else { return Ok(()) };
        let port = self.ports.assign(package, &label, &mut start.value, self.draft);
        let mut ready = self.readiness_check(package, &label, port.as_ref())?;
        if package.is_slow_to_start && ready.is_object() {
            ready["timeout"] = json!("180s");
        }
        self.draft.assumptions.extend(package.install.iter().map(|install| {
            format!("the libraries of {label} are installed, as by `{}`", install.value)
        }));

        let names = dependencies.iter().map(|dependency| dependency.service_name.clone());
        let depends_on = list_or_null(names.collect());
        let mut fields = object([
            ("dir", dir_or_null(&package.dir)),
            ("command", json!(start.value)),
            ("before_start", json!(package.before_start)),
            ("depends_on", depends_on.clone()),
            ("ready", ready),
        ]);
        self.add_migration_commands(package, dependencies, &mut fields);
        let preferred_name =
            if package.dir.as_str().is_empty() { "web" } else { package.dir.file_name() };
        let name = self.add_service(preferred_name, fields, &start.source);
        for ProcfileProcess { name: worker, command } in &package.workers {
            let fields = object([
                ("dir", dir_or_null(&package.dir)),
                ("command", json!(command.value)),
                ("depends_on", depends_on.clone()),
            ]);
            let worker = if is_only_server { worker.clone() } else { format!("{name}-{worker}") };
            self.add_service(&worker, fields, &command.source);
        }
        Ok(())
    }

    /// The detected start command, or else the user's answer. If there is no command but Compose
    /// builds the package, this drafts that container and returns `None`.
    fn start_command(&mut self, package: &Package, label: &PackageLabel) -> Result<Option<Fact>> {
        if let Some(start) = &package.start {
            return Ok(Some(start.clone()));
        }
        let mut containers = self.detected.containers.iter();
        if let Some(container) =
            containers.find(|container| container.build_context.as_ref() == Some(&package.dir))
        {
            self.add_container(container);
            self.draft.assumptions.push(format!(
                "no command starts {label} on this machine, so Compose runs it ({})",
                container.source
            ));
            return Ok(None);
        }
        let answer = self.ask(&format!("Which command starts {label}? (Enter for none)"))?;
        if answer.is_none() {
            self.draft.todos.push(Todo::NoStartCommand { package: label.clone() });
        }
        Ok(answer.map(|command| Fact::new(command, "your answer")))
    }

    /// The `ready` setting for `package`, or null if neither a URL nor a port is known.
    fn readiness_check(
        &mut self,
        package: &Package,
        label: &PackageLabel,
        port: Option<&Port>,
    ) -> Result<Json> {
        let is_frontend =
            package.kind.as_ref().is_some_and(|kind| kind.value == ProjectKind::Frontend);
        let address = match (&package.health_path, port) {
            (Some(path), Some(_)) => Some(path.value.clone()),
            // A frontend has no health route. It is ready when its port is open.
            (None, Some(_)) if is_frontend => None,
            _ => {
                let example =
                    if port.is_some() { "/health" } else { "http://localhost:3000/health" };
                self.ask(&format!(
                    "Which address answers when {label} is ready, such as {example}? \
                     (Enter for none)"
                ))?
            }
        };
        Ok(match (address, port) {
            (Some(url), _) if url.starts_with("http://") => json!({ "type": "http", "url": url }),
            (Some(number), _) if number.parse::<u16>().is_ok() => {
                json!({ "type": "tcp", "port": number.parse::<u16>().ok() })
            }
            (Some(path), Some(port)) if !path.contains("://") => {
                let path = path.trim_start_matches('/');
                let url = format!("http://{READY_HOST}:{}/{path}", port.to_expression());
                json!({ "type": "http", "url": url })
            }
            (_, Some(port)) => {
                if !is_frontend {
                    self.draft.todos.push(Todo::NoHealthRoute { package: label.clone() });
                }
                tcp_check(port)
            }
            (_, None) => {
                self.draft.todos.push(Todo::NoPort { package: label.clone() });
                Json::Null
            }
        })
    }

    /// Adds the package's `migrate` and `seed` commands to its database, if the draft has one in
    /// the same directory, and otherwise to `app_fields`. A command that is already set is kept.
    fn add_migration_commands(
        &mut self,
        package: &Package,
        dependencies: &[&Dependency],
        app_fields: &mut Json,
    ) {
        let database = dependencies.iter().find(|Dependency { container, .. }| {
            container.backend.is_some_and(|backend| backend.is_database())
                && container.dir == package.dir
        });
        let database_service = database.and_then(|database| {
            self.draft.services.iter_mut().find(|service| service.name == database.service_name)
        });
        let fields = database_service.map_or(app_fields, |service| &mut service.fields);
        for (field, command) in [("migrate", &package.migrate), ("seed", &package.seed)] {
            if let Some(command) = command
                && fields.get(field).is_none()
            {
                fields[field] = json!(command.value);
            }
        }
    }

    /// Returns `None` if the answer is empty, or if there is nobody to ask.
    fn ask(&mut self, question: &str) -> Result<Option<String>> {
        let Some(questions) = &mut self.questions else { return Ok(None) };
        Ok(questions.ask_line(question)?.map(|answer| answer.expose().to_owned()))
    }
}

/// Whether `package` needs a service, even if its start command is unknown.
fn is_server(package: &Package) -> bool {
    package.start.is_some() || package.has_server_kind()
}

fn tcp_check(port: &Port) -> Json {
    json!({ "type": "tcp", "port": port.to_setting() })
}

/// Null for the root, so that `object` leaves the field out.
fn dir_or_null(dir: &TreePath) -> Json {
    if dir.as_str().is_empty() { Json::Null } else { json!(dir) }
}

/// Null for an empty list, so that `object` leaves the field out.
fn list_or_null(items: Vec<String>) -> Json {
    if items.is_empty() { Json::Null } else { json!(items) }
}
