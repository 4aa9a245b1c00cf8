//! Chooses the port of each new service, so that no two services listen on the same port.

use super::draft::Draft;
use super::todo::{PackageLabel, Todo};
use crate::detect::{DetectedProject, Fact, Package, Port};
use crate::project::Project;
use crate::store::State;

pub struct PortAllocator<'a> {
    project: &'a Project,
    detected: &'a DetectedProject,
    /// The ports that a service already has.
    used: Vec<u16>,
}

impl<'a> PortAllocator<'a> {
    pub fn new(project: &'a Project, detected: &'a DetectedProject) -> Self {
        Self { project, detected, used: Vec::new() }
    }

    /// Marks the port `number` as used, so that `assign` gives it to no other service.
    pub fn reserve(&mut self, number: u16) {
        self.used.push(number);
    }

    /// Returns the port of `package`, or `None` if it is unknown. If another service has that port,
    /// changes the start `command` to use the next free port.
    pub fn assign(
        &mut self,
        package: &Package,
        label: &PackageLabel,
        command: &mut String,
        draft: &mut Draft,
    ) -> Option<Port> {
        let Fact { value: port, source } = package.port.as_ref()?;
        let configured = self.configured_number(package, port);
        let number = configured.or(port.number)?;
        if !self.used.contains(&number) {
            let is_tool_default = source.starts_with("the default");
            if configured.is_none() && is_tool_default {
                draft.assumptions.push(format!("{label} listens on port {number}, {source}"));
            }
            self.reserve(number);
            return Some(port.clone());
        }

        let free = (number..u16::MAX).find(|number| !self.used.contains(number))?;
        // If a config file sets the port variable, its value is the port that is already used. The
        // new command must then use a fixed number instead of the variable.
        let variable = if configured.is_none() { port.variable.clone() } else { None };
        let new_port = Port { variable, ..Port::fixed(free) };
        *command = match (&port.variable, port.option) {
            (Some(_), _) if command.contains(&port.to_expression()) => {
                command.replace(&port.to_expression(), &new_port.to_expression())
            }
            (Some(name), _) => format!("{name}={} {command}", new_port.to_expression()),
            // npm passes an option on to the script only after `--`.
            (None, Some(option)) if command.starts_with("npm ") => {
                format!("{command} -- {option} {free}")
            }
            (None, Some(option)) => format!("{command} {option} {free}"),
            (None, None) => {
                draft.todos.push(Todo::PortConflict {
                    package: label.clone(),
                    port: number,
                    source: source.clone(),
                });
                return Some(port.clone());
            }
        };
        draft
            .assumptions
            .push(format!("{label} is given port {free}, since another service has {number}"));
        self.reserve(free);
        Some(new_port)
    }

    /// The value of the port's variable in the package's layers. If a layer does not exist yet,
    /// reads its template (such as `.env.example`) instead.
    fn configured_number(&self, package: &Package, port: &Port) -> Option<u16> {
        let mut layers = Vec::new();
        for dir in package.dir.ancestors() {
            layers.extend(dir.join(".env"));
            layers.extend(dir.join(".env.local"));
        }
        let mut state = State::default();
        self.project.load_files(&mut state, &layers);
        layers.iter().rev().find_map(|layer| {
            let document = if state.content(layer).is_some() {
                state.document(layer).ok()?
            } else {
                let mut templates = self.detected.templates.iter();
                templates.find(|template| template.target == *layer)?.document.clone()
            };
            document
                .get(port.variable.as_ref()?)?
                .template
                .expand_without_variables()
                .expose()
                .parse()
                .ok()
        })
    }
}
