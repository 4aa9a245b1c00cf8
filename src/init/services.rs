//! The services that a project's packages and containers call for.

use serde_json::{Value as Json, json};

use super::draft::{Draft, Item};
use crate::config::{FILE, name_from};
use crate::contract::{READY_HOST, object};
use crate::detect::{Container, Fact, Package, Port, Project, ProjectKind};
use crate::error::Result;
use crate::format::is_dotenv;
use crate::fs::TreePath;
use crate::layers::is_layer_name;
use crate::shell::shell_word;
use crate::workspace::{Questions, Workspace};

pub struct Proposer<'a> {
    pub workspace: &'a Workspace,
    pub project: &'a Project,
    pub draft: &'a mut Draft,
    /// Those that have been given out.
    pub ports: Vec<u16>,
}

fn dir(dir: &TreePath) -> Json {
    json!((!dir.as_str().is_empty()).then_some(dir))
}

fn list(items: Vec<String>) -> Json {
    json!((!items.is_empty()).then_some(items))
}

impl<'a> Proposer<'a> {
    pub fn propose(mut self, mut questions: Option<&mut dyn Questions>) -> Result<()> {
        let project = self.project;
        let backends = project.containers.iter().filter(|container| container.backend.is_some());
        let dependencies: Vec<_> =
            backends.map(|container| (container, self.container(container))).collect();
        let servers = project.packages.iter().filter(|package| {
            package.start.is_some()
                || package.kind.as_ref().is_some_and(|kind| kind.value > ProjectKind::Cli)
        });
        let unknown = Package::default();
        let servers: Vec<_> =
            servers.chain(project.packages.is_empty().then_some(&unknown)).collect();
        for package in &servers {
            let is_needed = |container: &Container| {
                let own = project
                    .containers
                    .iter()
                    .filter(|own| own.context.as_ref() == Some(&package.dir));
                servers.len() == 1
                    || package.needs.iter().any(|need| Some(need.value) == container.backend)
                    || own.flat_map(|own| &own.depends_on).any(|name| *name == container.name)
            };
            let needs: Vec<_> =
                dependencies.iter().filter(|(container, _)| is_needed(container)).collect();
            if !self.is_declared(&package.dir) {
                self.package(package, servers.len() == 1, &needs, questions.as_deref_mut())?;
            }
        }
        for need in project.packages.iter().flat_map(|package| &package.needs).filter(|need| {
            dependencies.iter().all(|(container, _)| container.backend != Some(need.value))
        }) {
            self.workspace.notes.note(format!(
                "{} calls for {}, and no Compose file runs one; start it yourself",
                need.source,
                need.value.traits().title
            ));
        }
        Ok(())
    }

    fn is_declared(&self, dir: &TreePath) -> bool {
        let mut declared =
            self.workspace.config.services.values().filter(|service| service.dir == *dir);
        let backends: Vec<_> =
            self.project.containers.iter().filter(|it| it.backend.is_some()).collect();
        declared.any(|service| {
            service.outside.is_none()
                || !backends.iter().any(|container| container.is_run_by(service))
                    && !service.command.contains("docker run")
        }) || self.draft.services.iter().any(|item| {
            item.fields.get("command").is_some()
                && item.fields["dir"].as_str().unwrap_or("") == dir.as_str()
        })
    }

    /// Adds a service under a name that no other has, which is returned.
    fn add(&mut self, wanted: &str, fields: Json, source: &str) -> String {
        let stem = &name_from(wanted);
        let is_free = |name: &String| {
            !self.workspace.config.services.contains_key(name)
                && self.draft.services.iter().all(|item| item.name != *name)
        };
        let name = [stem.to_owned()]
            .into_iter()
            .chain((2..).map(|n| format!("{stem}-{n}")))
            .find(is_free)
            .unwrap_or_default();
        self.draft.services.push(Item { name: name.clone(), fields, source: source.to_owned() });
        name
    }

    /// Gives its name, also if it is declared already.
    fn container(&mut self, container: &Container) -> String {
        let (compose, name, folder) =
            (container.compose(), shell_word(&container.name), container.file.folder());
        self.ports.extend(container.port().and_then(|port| port.number));
        let mut declared = self.workspace.config.services.values();
        if let Some(service) = declared.find(|service| {
            container.is_run_by(service) || service.dir == folder && service.name == container.name
        }) {
            return service.name.clone();
        }
        let (layers, others): (Vec<_>, Vec<_>) = container
            .env_files
            .iter()
            .partition(|file| is_layer_name(file) && file.folder().holds(&folder));
        let mut state = crate::store::State::default();
        self.workspace.read_into(&mut state, others.iter().copied().filter(|file| is_dotenv(file)));
        let mut uses = container.references.clone();
        uses.extend(state.documents().flat_map(|document| {
            document.entries.iter().map(|entry| entry.key.clone()).collect::<Vec<_>>()
        }));
        let mut fields = object([
            ("dir", dir(&folder)),
            ("start", json!(format!("{compose} up -d {name}"))),
            ("restart", json!(format!("{compose} up -d --force-recreate {name}"))),
            ("stop", json!(format!("{compose} stop {name}"))),
            ("status", json!(format!("{compose} exec -T {name} true"))),
            // A layer that it reads whole gives it every key, also those that are added later.
            ("uses", if layers.is_empty() { json!(uses) } else { json!(["*"]) }),
            ("files", list(others.iter().map(|file| file.seen_from(&folder)).collect())),
            (
                "ready",
                container
                    .port()
                    .map(|port| json!({ "type": "tcp", "port": port.setting() }))
                    .unwrap_or_default(),
            ),
        ]);
        // A contract can only guess how its image is run, and Compose knows.
        match self
            .draft
            .services
            .iter_mut()
            .find(|item| item.name == container.name && item.fields.get("start").is_some())
        {
            Some(item)
                if item.fields["start"]
                    .as_str()
                    .is_some_and(|start| start.starts_with("docker start ")) =>
            {
                ["migrate", "seed"]
                    .into_iter()
                    .filter_map(|field| Some((field, item.fields.get(field)?)))
                    .for_each(|(field, command)| fields[field] = command.clone());
                (item.fields, item.source) = (fields, container.source.clone());
                item.name.clone()
            }
            Some(item) => item.name.clone(),
            None => self.add(&container.name, fields, &container.source),
        }
    }

    fn package<'q>(
        &mut self,
        package: &Package,
        is_only: bool,
        needs: &[&(&Container, String)],
        mut questions: Option<&mut (dyn Questions + 'q)>,
    ) -> Result<()> {
        let wanted = if package.dir.as_str().is_empty() { "web" } else { package.dir.name() };
        let title = if is_only { "the project".to_owned() } else { package.dir.to_string() };
        let mut ask = |question: String| -> Result<Option<String>> {
            Ok(questions
                .as_mut()
                .map(|questions| questions.line(&question))
                .transpose()?
                .flatten()
                .map(|answer| answer.expose().to_owned()))
        };
        let built = self
            .project
            .containers
            .iter()
            .find(|container| container.context.as_ref() == Some(&package.dir));
        let mut start = match (&package.start, built) {
            (Some(start), _) => start.clone(),
            (None, Some(container)) => {
                self.container(container);
                self.draft.assumptions.push(format!(
                    "no command starts {title} on this machine, so Compose runs it ({})",
                    container.source
                ));
                return Ok(());
            }
            (None, None) => match ask(format!("Which command starts {title}? (Enter for none)"))? {
                Some(command) => Fact::new(command, "your answer"),
                None => {
                    self.draft.todos.push(format!("no start command was found for {title}; declare one in {FILE}, as [services.NAME] with a `command`"));
                    return Ok(());
                }
            },
        };
        let port = self.port(package, &title, &mut start.value);
        let is_page = package.kind.as_ref().is_some_and(|kind| kind.value == ProjectKind::Frontend);
        let mut health =
            package.health.as_ref().map(|path| path.value.clone()).filter(|_| port.is_some());
        if health.is_none() && !(is_page && port.is_some()) {
            let example = if port.is_some() { "/health" } else { "http://localhost:3000/health" };
            health = ask(format!(
                "Which address answers once {title} is up, such as {example}? (Enter for none)"
            ))?;
        }
        let mut ready = match (health, &port) {
            (Some(url), _) if url.starts_with("http://") => json!({ "type": "http", "url": url }),
            (Some(number), _) if number.parse::<u16>().is_ok() => {
                json!({ "type": "tcp", "port": number.parse::<u16>().ok() })
            }
            (Some(path), Some(port)) if !path.contains("://") => {
                json!({ "type": "http", "url": format!("http://{READY_HOST}:{}/{}", port.spelling(), path.trim_start_matches('/')) })
            }
            (_, Some(port)) => {
                self.draft.todos.extend((!is_page).then(|| format!("no health route of {title} is known for sure, so it counts as ready once it listens; give its `ready` a url")));
                json!({ "type": "tcp", "port": port.setting() })
            }
            (_, None) => {
                self.draft.todos.push(format!("no port was found for {title}, so it counts as ready once it has run for a second; give it a `ready`"));
                Json::Null
            }
        };
        if package.is_slow && ready.is_object() {
            ready["timeout"] = json!("180s");
        }
        self.draft.assumptions.extend(package.install.iter().map(|install| {
            format!("the libraries of {title} are installed, as by `{}`", install.value)
        }));

        let needed = || list(needs.iter().map(|(_, name)| name.clone()).collect());
        let mut fields = object([
            ("dir", dir(&package.dir)),
            ("command", json!(start.value)),
            ("before_start", json!(package.prepare)),
            ("depends_on", needed()),
            ("ready", ready),
        ]);
        self.place_migrations(package, needs, &mut fields);
        let name = self.add(wanted, fields, &start.source);
        for (worker, command) in &package.workers {
            let fields = object([
                ("dir", dir(&package.dir)),
                ("command", json!(command.value)),
                ("depends_on", needed()),
            ]);
            self.add(
                &if is_only { worker.clone() } else { format!("{name}-{worker}") },
                fields,
                &command.source,
            );
        }
        Ok(())
    }

    /// With the database, if that is being declared and has none yet, and else with the app itself.
    fn place_migrations(
        &mut self,
        package: &Package,
        needs: &[&(&Container, String)],
        own: &mut Json,
    ) {
        let database = needs.iter().find(|(container, _)| {
            container.backend.is_some_and(|backend| backend.is_database())
                && container.file.folder() == package.dir
        });
        let database = self
            .draft
            .services
            .iter_mut()
            .find(|item| database.is_some_and(|(_, name)| item.name == *name));
        let fields = database.map_or(own, |item| &mut item.fields);
        for (field, command) in [("migrate", &package.migrate), ("seed", &package.seed)] {
            if let Some(command) = command.as_ref().filter(|_| fields.get(field).is_none()) {
                fields[field] = json!(command.value);
            }
        }
    }

    /// Its port, if that can be known. Where another service has it, `command` is given the next one.
    fn port(&mut self, package: &Package, title: &str, command: &mut String) -> Option<Port> {
        let Fact { value: port, source } = package.port.as_ref()?;
        let mut state = crate::store::State::default();
        let layers: Vec<_> = package
            .dir
            .descent()
            .iter()
            .flat_map(|dir| [".env", ".env.local"].map(|name| dir.join(name)))
            .flatten()
            .collect();
        self.workspace.read_into(&mut state, &layers);
        let documents = layers.iter().rev().filter_map(|layer| match state.content(layer) {
            Some(_) => state.document(layer).ok(),
            None => self
                .project
                .templates
                .iter()
                .find(|template| template.target == *layer)
                .map(|template| template.document.clone()),
        });
        let set = documents
            .filter_map(|document| {
                document.get(port.variable.as_ref()?)?.template.alone().expose().parse::<u16>().ok()
            })
            .next();
        let number = set.or(port.number)?;
        if !self.ports.contains(&number) {
            if set.is_none() && source.starts_with("the default") {
                self.draft.assumptions.push(format!("{title} listens on port {number}, {source}"));
            }
            self.ports.push(number);
            return Some(port.clone());
        }
        let next = (number..u16::MAX).find(|number| !self.ports.contains(number))?;
        let moved =
            Port { variable: port.variable.clone().filter(|_| set.is_none()), ..Port::fixed(next) };
        match (&port.variable, port.option) {
            (Some(_), _) if command.contains(&port.spelling()) => {
                *command = command.replace(&port.spelling(), &moved.spelling())
            }
            (Some(name), _) => *command = format!("{name}={} {command}", moved.spelling()),
            (None, Some(option)) => {
                *command = format!(
                    "{command}{} {option} {next}",
                    if command.starts_with("npm ") { " --" } else { "" }
                )
            }
            (None, None) => {
                self.draft.todos.push(format!("{title} has port {number} ({source}), and so does another service; give one of them another"));
                return Some(port.clone());
            }
        }
        self.draft
            .assumptions
            .push(format!("{title} is given port {next}, since another service has {number}"));
        self.ports.push(next);
        Some(moved)
    }
}
