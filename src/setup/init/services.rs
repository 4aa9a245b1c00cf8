//! Drafts a service for each package that runs on this machine.

use std::collections::BTreeSet;

use serde_json::{Value as Json, json};

use super::container_services::{Dependency, add_container_services};
use super::draft::{Draft, dir_or_null, list_or_null};
use super::ports::{NewService, PortAllocator, PortVariable};
use super::todo::{PackageLabel, Todo};
use crate::config::Service;
use crate::detect::{
    Container, DetectedProject, Fact, Package, Port, ProcfileProcess, ProjectKind, Role,
};
use crate::error::Result;
use crate::project::{Project, Questions};
use crate::setup::contract::{READY_HOST, object};

/// Adds the services that are not declared yet to `draft`, and returns the variables that hold
/// their ports. Without `questions`, nothing is asked.
pub fn add_detected_services(
    project: &Project,
    detected: &DetectedProject,
    draft: &mut Draft,
    questions: Option<&mut dyn Questions>,
) -> Result<Vec<PortVariable>> {
    let mut ports = PortAllocator::new(&project.config, detected);
    let served_dirs = served_directories(project, detected, draft);
    let dependencies = add_container_services(&project.config, detected, &mut ports, draft);
    let mut drafter = ServiceDrafter { project, detected, draft, ports, dependencies, questions };
    drafter.add_all(&served_dirs)?;
    Ok(drafter.ports.into_variables())
}

/// The directories whose app already has a service, in the settings or from a contract.
fn served_directories(
    project: &Project,
    detected: &DetectedProject,
    draft: &Draft,
) -> BTreeSet<String> {
    let is_dependency = |service: &Service| {
        let is_server = |it: &&Container| it.backend.is_some() || it.role == Role::Dependency;
        let runs_one = detected.containers.iter().filter(is_server).any(|it| it.is_run_by(service));
        service.external.is_some() && (runs_one || service.command.contains("docker run"))
    };
    let declared = project.config.services.values().filter(|service| !is_dependency(service));
    let drafted = draft.services.iter().filter(|service| service.has_command());
    let dirs = declared.map(|service| service.dir.as_str()).chain(drafted.map(|it| it.dir()));
    dirs.map(String::from).collect()
}

struct ServiceDrafter<'a, 'q> {
    project: &'a Project,
    detected: &'a DetectedProject,
    draft: &'a mut Draft,
    ports: PortAllocator<'a>,
    dependencies: Vec<Dependency<'a>>,
    questions: Option<&'q mut dyn Questions>,
}

impl<'a> ServiceDrafter<'a, '_> {
    /// The packages whose start command is certain.
    fn servers(&self) -> impl Iterator<Item = &'a Package> + use<'a> {
        self.detected.packages.iter().filter(|package| package.sure_start().is_some())
    }

    fn add_all(&mut self, served_dirs: &BTreeSet<String>) -> Result<()> {
        let is_new = |package: &&Package| {
            [&package.dir, package.service_dir()]
                .iter()
                .all(|it| !served_dirs.contains(it.as_str()))
        };
        let mut servers: Vec<_> = self.servers().filter(is_new).collect();
        servers.sort_by_key(|package| !PortAllocator::has_fixed_port(package));
        for package in servers {
            if let Some(start) = package.sure_start() {
                self.add_package(package, start.clone())?;
            }
        }
        let has_app = !served_dirs.is_empty()
            || self.servers().next().is_some()
            || self.detected.containers.iter().any(|container| container.role == Role::App);
        let answered = if has_app { None } else { self.ask_for_start_command()? };
        for package in self.detected.packages.iter().filter(is_new) {
            if let (Some(start), Some(doubt)) = (&package.start, package.doubt)
                && answered.is_none_or(|answered| answered.dir != package.dir)
            {
                let name = self.name_for(package);
                let fields = command_fields(package, start);
                self.draft.suggest(&self.project.config, &name, fields, &start.source, doubt);
            }
        }
        Ok(())
    }

    /// Asks for the command of a project that may be an app, and drafts its service. Returns the
    /// package that the answer is for.
    fn ask_for_start_command(&mut self) -> Result<Option<&'a Package>> {
        let packages = &self.detected.packages;
        let package = packages.iter().find(|package| package.has_server_kind());
        if package.is_none() && !packages.is_empty() {
            return Ok(None);
        }
        let label = PackageLabel::OnlyServer;
        let Some(command) = self.ask(&format!("Which command starts {label}? (Enter for none)"))?
        else {
            if package.is_none_or(|package| package.start.is_none()) {
                self.draft.todos.push(Todo::NoStartCommand { package: label });
            }
            return Ok(None);
        };
        // The port and the health route that were found belong to the detected command.
        let described = Package::new(package.map(|it| it.dir.clone()).unwrap_or_default());
        self.add_package(&described, Fact::new(command, "your answer"))?;
        Ok(package)
    }

    fn name_for(&self, package: &Package) -> String {
        let config = &self.project.config;
        if !package.dir.as_str().is_empty() {
            return self.draft.free_name(config, &[package.dir.file_name()]);
        }
        let has_web_directory = self.servers().any(|other| other.dir.file_name() == "web");
        let names: &[&str] =
            if has_web_directory { &["server", "app"] } else { &["web", "server"] };
        self.draft.free_name(config, names)
    }

    /// The dependencies that `package` uses. Those that no server is known to use are for all.
    fn dependencies_of(&self, package: &Package) -> Vec<&Dependency<'a>> {
        let uses = |package: &Package, dependency: &Container| {
            let containers = self.detected.containers.iter();
            let built = containers.filter(|it| it.build_context.as_ref() == Some(&package.dir));
            package.backends.iter().any(|backend| Some(backend.value) == dependency.backend)
                || built.flat_map(|it| &it.depends_on).any(|name| *name == dependency.name)
        };
        let is_needed = |dependency: &&Dependency| {
            uses(package, dependency.container)
                || self.servers().all(|other| !uses(other, dependency.container))
        };
        self.dependencies.iter().filter(is_needed).collect()
    }

    /// Drafts a service for `package`, and one for each of its workers.
    fn add_package(&mut self, package: &Package, mut start: Fact) -> Result<()> {
        let is_only_server = self.servers().nth(1).is_none();
        let name = self.name_for(package);
        let label = if is_only_server {
            PackageLabel::OnlyServer
        } else {
            PackageLabel::Service(name.clone())
        };
        let service = NewService { name: &name, package, label: &label };
        let port = self.ports.assign(&service, &mut start.value, self.draft);
        let mut ready = self.readiness_check(package, &label, port.as_ref())?;
        if package.is_slow_to_start && ready.is_object() {
            ready["timeout"] = json!("180s");
        }
        self.draft.assumptions.extend(package.install.iter().map(|install| {
            format!("the libraries of {label} are installed, as by `{}`", install.value)
        }));

        let dependencies = self.dependencies_of(package);
        let names: BTreeSet<_> = dependencies.iter().map(|it| it.service_name.clone()).collect();
        let depends_on = list_or_null(names.into_iter().collect());
        let database = dependencies.iter().find(|Dependency { container, .. }| {
            container.backend.is_some_and(|backend| backend.is_database())
                && container.dir == package.dir
        });
        let database = database.map(|database| database.service_name.clone());
        let mut fields = command_fields(package, &start);
        fields["depends_on"] = depends_on.clone();
        fields["ready"] = ready;
        self.add_migration_commands(package, database.as_deref(), &mut fields);
        self.draft.add_service(&name, fields, &start.source);
        for ProcfileProcess { name: worker, command, doubt } in &package.workers {
            let fields = object([
                ("dir", dir_or_null(&package.dir)),
                ("command", json!(command.value)),
                ("depends_on", depends_on.clone()),
            ]);
            let worker = if is_only_server { worker.clone() } else { format!("{name}-{worker}") };
            let config = &self.project.config;
            if let Some(doubt) = doubt {
                self.draft.suggest(config, &worker, fields, &command.source, *doubt);
            } else {
                let worker = self.draft.free_name(config, &[&worker]);
                self.draft.add_service(&worker, fields, &command.source);
            }
        }
        Ok(())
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
            (_, Some(port)) => json!({ "type": "tcp", "port": port.to_setting() }),
            (_, None) => {
                self.draft.todos.push(Todo::NoPort { package: label.clone() });
                Json::Null
            }
        })
    }

    /// Adds the package's `migrate` and `seed` commands to the service `database`, if the draft has
    /// it, and otherwise to `app_fields`. A command that is already set is kept.
    fn add_migration_commands(
        &mut self,
        package: &Package,
        database: Option<&str>,
        app_fields: &mut Json,
    ) {
        let database_service = database.and_then(|name| self.draft.service_mut(name));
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

/// The settings that say how `package` is started with `start`.
fn command_fields(package: &Package, start: &Fact) -> Json {
    object([
        ("dir", dir_or_null(package.service_dir())),
        ("command", json!(start.value)),
        ("before_start", json!(package.before_start)),
    ])
}
