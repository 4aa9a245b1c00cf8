//! Chooses the port of each new service. The port comes from a variable wherever the app allows
//! that, so that each work tree can have its own, and no two services get the same one.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;

use super::draft::{Draft, DraftEntry};
use super::todo::{PackageLabel, Todo};
use crate::detect::{Container, DetectedProject, Fact, Package, Port};
use crate::fs::TreePath;
use crate::shell::is_shell_name;

pub struct PortAllocator<'a> {
    detected: &'a DetectedProject,
    /// The ports that a service already has.
    used: BTreeSet<u16>,
    /// The variables that hold a port, each with the place where it was found.
    variables: BTreeMap<String, String>,
}

/// A service that needs a port.
pub struct NewService<'a> {
    pub name: &'a str,
    pub package: &'a Package,
    pub label: &'a PackageLabel,
}

impl<'a> PortAllocator<'a> {
    pub fn new(detected: &'a DetectedProject) -> Self {
        Self { detected, used: BTreeSet::new(), variables: BTreeMap::new() }
    }

    /// Records the ports that `container` publishes, so that no other service gets one.
    pub fn reserve(&mut self, container: &Container) {
        for port in container.host_ports() {
            self.used.extend(self.configured(&container.dir, &port).or(port.number));
            self.add_variable(&container.dir, &port, &container.source);
        }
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
            Some(_) if free == number => {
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
        self.add_variable(dir, &wanted, &source);
        Some(wanted)
    }

    /// Marks each variable that holds a port as `local`.
    pub fn add_rules(self, draft: &mut Draft) {
        for (name, source) in self.variables {
            let index = draft.rules.iter().position(|rule| rule.name == name);
            let index = index.unwrap_or_else(|| {
                draft.rules.push(DraftEntry { name, fields: json!({}), source });
                draft.rules.len() - 1
            });
            draft.rules[index].fields["type"] = json!("port");
            draft.rules[index].fields["local"] = json!(true);
        }
        draft.rules.sort_by(|a, b| a.name.cmp(&b.name));
    }

    fn add_variable(&mut self, dir: &TreePath, port: &Port, source: &str) {
        let Some(name) = &port.variable else { return };
        // A value such as `127.0.0.1:8080` would break the rule.
        let is_set = self.detected.values.get(dir, name).is_some();
        if !is_set || self.configured(dir, port).is_some() {
            self.variables.entry(name.clone()).or_insert_with(|| source.to_owned());
        }
    }

    /// The number that the env files give to the port's variable.
    fn configured(&self, dir: &TreePath, port: &Port) -> Option<u16> {
        let value = self.detected.values.get(dir, port.variable.as_ref()?)?;
        value.expose().parse().ok().filter(|number| *number > 0)
    }

    /// PORT, if a server's own env file sets it. The code may read it through a schema or a class.
    fn port_in_env_file(&self, package: &Package) -> Option<Fact<Port>> {
        let port = Port { variable: Some("PORT".into()), number: None, option: None };
        let is_set = self.detected.values.is_set_in(&package.dir, "PORT");
        (is_set && package.may_read_port).then(|| Fact::new(port, "the env file"))
    }

    /// A name for the port of `service` that the project does not use.
    fn new_variable(&self, service: &str) -> String {
        let base = service.to_ascii_uppercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        let base = if is_shell_name(&base) { base } else { format!("APP_{base}") };
        let is_used = |name: &String| {
            self.variables.contains_key(name)
                || self.detected.variables.iter().any(|variable| variable.name == *name)
                || self.detected.values.all().any(|(key, _)| key == name)
        };
        let numbered = (2..).map(|number| format!("{base}_{number}_PORT"));
        let usual = [format!("{base}_PORT"), format!("{base}_DEV_PORT")];
        usual.into_iter().chain(numbered).find(|name| !is_used(name)).unwrap_or_default()
    }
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
