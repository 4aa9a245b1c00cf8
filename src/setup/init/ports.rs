//! Chooses the port of each new service. The port comes from a variable wherever the app allows
//! that, so that each work tree can have its own, and no two services get the same one.

use std::collections::BTreeSet;

use serde_json::json;

use super::draft::{Draft, DraftEntry};
use super::todo::{PackageLabel, Todo};
use crate::config::{Config, ReadinessCheck};
use crate::detect::{Container, DetectedProject, Fact, Package, Port};
use crate::fs::TreePath;
use crate::service::has_port_word;
use crate::shell::is_shell_name;

pub struct PortAllocator<'a> {
    config: &'a Config,
    detected: &'a DetectedProject,
    /// The ports that a service already has, or that an app cannot do without.
    used: BTreeSet<u16>,
    variables: Vec<PortVariable>,
}

/// A variable that holds the port of a new service.
pub struct PortVariable {
    name: String,
    service: String,
    dir: TreePath,
    source: String,
    /// Compose also accepts an address before the number, so its variables get no type.
    is_for_compose: bool,
}

/// A service that needs a port.
pub struct NewService<'a> {
    pub name: &'a str,
    pub package: &'a Package,
    pub label: &'a PackageLabel,
}

impl<'a> PortAllocator<'a> {
    pub fn new(config: &'a Config, detected: &'a DetectedProject) -> Self {
        let mut ports = Self { config, detected, used: BTreeSet::new(), variables: Vec::new() };
        for service in config.services.values() {
            let text = match &service.ready.check {
                ReadinessCheck::Tcp { port, .. } => Some(port.as_str()),
                ReadinessCheck::Http { url, .. } => {
                    url.split('/').nth(2).and_then(|host| Some(host.split_once(':')?.1))
                }
                _ => None,
            };
            let port = text.and_then(Port::parse);
            ports.used.extend(port.and_then(|port| ports.number_of(&service.dir, &port)));
        }
        ports
    }

    /// Records the ports that `container` publishes, so that no other service gets one.
    pub fn reserve(&mut self, container: &Container, service: &str) {
        for port in container.host_ports() {
            self.used.extend(self.number_of(&container.dir, &port));
            if let Some(name) = port.variable.as_ref().filter(|name| has_port_word(name)) {
                self.variables.push(PortVariable {
                    name: name.clone(),
                    service: service.into(),
                    dir: container.dir.clone(),
                    source: container.source.clone(),
                    is_for_compose: true,
                });
            }
        }
    }

    /// Whether `package` listens on a number that no variable or option can change. Such packages
    /// must get their ports first.
    pub fn has_fixed_port(package: &Package) -> bool {
        let (Some(start), Some(Fact { value: port, .. })) = (&package.start, &package.port) else {
            return false;
        };
        with_port(&start.value, port, &Port::fixed(0)).is_none()
    }

    /// Returns the port of `service`, or `None` if it is unknown. Changes the start `command` if
    /// that is needed to take the port from a variable, or because another service has the port.
    pub fn assign(
        &mut self,
        service: &NewService,
        command: &mut String,
        draft: &mut Draft,
    ) -> Option<Port> {
        let dir = service.package.service_dir();
        let Fact { value: port, source } =
            service.package.port.clone().or_else(|| self.port_in_env_file(service.package))?;
        let configured = self.configured(dir, &port);
        let number = configured.or(port.number)?;
        let free = (number..=u16::MAX).find(|number| !self.used.contains(number))?;
        let wanted = match &port.variable {
            Some(name) if free == number && !self.is_inherited(name, dir) => {
                Port { number: port.number.or(configured), ..port.clone() }
            }
            _ => Port { variable: Some(self.new_variable(service.name)), ..Port::fixed(free) },
        };
        let is_unchanged = wanted.variable == port.variable && free == number;
        if !is_unchanged {
            let Some(changed) = with_port(command, &port, &wanted) else {
                let package = service.label.clone();
                draft.todos.push(match self.used.insert(number) {
                    true => Todo::FixedPort { package, port: number, source },
                    false => Todo::PortConflict { package, port: number, source },
                });
                return Some(port);
            };
            *command = changed;
        }
        if free != number {
            let label = service.label;
            let text = format!("{label} is given port {free}, since another service has {number}");
            draft.assumptions.push(text);
        }
        self.used.insert(free);
        self.variables.extend(wanted.variable.clone().map(|name| PortVariable {
            name,
            service: service.name.into(),
            dir: dir.clone(),
            source,
            is_for_compose: false,
        }));
        Some(wanted)
    }

    /// The variables that hold a port. One with another value, such as `127.0.0.1:8080`, is left out.
    pub fn into_variables(mut self) -> Vec<PortVariable> {
        self.variables.retain(|PortVariable { dir, name, .. }| {
            let value = self.detected.values.get(dir, name);
            value.is_none_or(|value| value.expose().parse().is_ok_and(|port: u16| port > 0))
        });
        self.variables
    }

    /// Whether `name` is the port of a service in `dir` or above it, whose value `dir` would get.
    fn is_inherited(&self, name: &str, dir: &TreePath) -> bool {
        self.variables.iter().filter(|other| other.name == name).any(|other| {
            other.dir == *dir
                || (other.dir.contains(dir) && !self.detected.values.is_set_in(dir, name))
        })
    }

    fn number_of(&self, dir: &TreePath, port: &Port) -> Option<u16> {
        self.configured(dir, port).or(port.number)
    }

    /// The number that the env files give to the port's variable.
    fn configured(&self, dir: &TreePath, port: &Port) -> Option<u16> {
        let value = self.detected.values.get(dir, port.variable.as_ref()?)?;
        value.expose().parse().ok().filter(|number| *number > 0)
    }

    /// A server's port from its env files: its own PORT, or a variable that is named after its
    /// directory, such as `SHOP_API_PORT`. The code may read it through a schema or a class.
    fn port_in_env_file(&self, package: &Package) -> Option<Fact<Port>> {
        let values = &self.detected.values;
        let ending = format!("_{}_PORT", package.dir.file_name().to_ascii_uppercase());
        let is_named = |name: &&str| format!("_{name}").ends_with(&ending);
        let own = values.is_set_in(&package.dir, "PORT").then_some("PORT");
        let name = own.or_else(|| values.all().map(|(name, _)| name).find(is_named))?;
        let port = Port { variable: Some(name.into()), number: None, option: None };
        package.may_read_port.then(|| Fact::new(port, "the env file"))
    }

    /// A name for the port of `service` that the project does not use.
    fn new_variable(&self, service: &str) -> String {
        let base = service.to_ascii_uppercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        let base = if is_shell_name(&base) { base } else { format!("APP_{base}") };
        let is_used = |name: &String| {
            self.variables.iter().any(|variable| variable.name == *name)
                || self.config.services.values().any(|service| service.command.contains(name))
                || self.detected.variables.iter().any(|variable| variable.name == *name)
                || self.detected.values.all().any(|(key, _)| key == name)
        };
        let numbered = (2..).map(|number| format!("{base}_{number}_PORT"));
        let usual = [format!("{base}_PORT"), format!("{base}_DEV_PORT")];
        usual.into_iter().chain(numbered).find(|name| !is_used(name)).unwrap_or_default()
    }
}

/// Marks the `variables` of the services that are still in `draft` as `local`.
pub fn add_port_rules(draft: &mut Draft, mut variables: Vec<PortVariable>) {
    variables.retain(|variable| draft.services.iter().any(|it| it.name == variable.service));
    for PortVariable { name, source, is_for_compose, .. } in variables {
        let index = draft.rules.iter().position(|rule| rule.name == name).unwrap_or_else(|| {
            draft.rules.push(DraftEntry { name, fields: json!({}), source });
            draft.rules.len() - 1
        });
        draft.rules[index].fields["local"] = json!(true);
        if !is_for_compose {
            draft.rules[index].fields["type"] = json!("port");
        }
    }
    draft.rules.sort_by(|a, b| a.name.cmp(&b.name));
}

/// `command`, changed to listen on `new` and not on `old`. `None` if no way is known.
fn with_port(command: &str, old: &Port, new: &Port) -> Option<String> {
    let (old_text, new_text) = (old.to_expression(), new.to_expression());
    let replace = |word: &str| match word.strip_suffix(&old_text) {
        Some(start) if !start.ends_with(|c: char| c.is_ascii_digit()) => {
            format!("{start}{new_text}")
        }
        _ => word.to_owned(),
    };
    let replaced = command.split(' ').map(replace).collect::<Vec<_>>().join(" ");
    if replaced != command {
        return Some(replaced);
    }
    match (&old.variable, old.option) {
        (Some(name), _) => Some(format!("{name}={new_text} {command}")),
        // npm passes an option on to the script only after `--`.
        (None, Some(option)) if command.starts_with("npm ") && !command.contains(" -- ") => {
            Some(format!("{command} -- {option} {new_text}"))
        }
        (None, option) => Some(format!("{command} {} {new_text}", option?)),
    }
}
