//! Reads and checks the `[services.NAME]` tables of the settings file.

use std::collections::BTreeMap;

use serde::Deserialize;
use toml::Spanned;

use super::reader::{SettingsReader, SpannedString};
use super::service::{
    ExternalCommands, ReadinessCheck, Ready, Service, all_dependencies, compile_log_pattern,
};
use crate::display::comma_list;
use crate::error::Result;
use crate::fs::TreePath;

/// A `[services.NAME]` table as it is in the file, before it is checked.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub(super) struct RawService {
    dir: Option<SpannedString>,
    command: Option<SpannedString>,
    start: Option<SpannedString>,
    restart: Option<SpannedString>,
    stop: Option<SpannedString>,
    status: Option<SpannedString>,
    before_start: Option<SpannedString>,
    migrate: Option<SpannedString>,
    seed: Option<SpannedString>,
    loader: Option<SpannedString>,
    inject: Option<bool>,
    fetch: Option<bool>,
    #[serde(default)]
    files: Vec<SpannedString>,
    uses: Option<Vec<String>>,
    #[serde(default)]
    depends_on: Vec<SpannedString>,
    stop_timeout: Option<SpannedString>,
    ready: Option<Spanned<RawReady>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
struct RawReady {
    r#type: SpannedString,
    url: Option<String>,
    status: Option<u16>,
    host: Option<String>,
    port: Option<RawPort>,
    pattern: Option<String>,
    command: Option<SpannedString>,
    timeout: Option<SpannedString>,
    interval: Option<SpannedString>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "a port is a number up to 65535, or a string with a reference")]
enum RawPort {
    Number(u16),
    Reference(String),
}

impl SettingsReader<'_> {
    pub(super) fn services(
        &self,
        raw: &BTreeMap<SpannedString, RawService>,
    ) -> Result<BTreeMap<String, Service>> {
        let mut services = BTreeMap::new();
        for (name, service) in raw {
            services.insert(name.get_ref().clone(), self.service(name, service)?);
        }
        for (name, service) in raw {
            for dependency in &service.depends_on {
                self.check_dependency(&services, name.get_ref(), dependency)?;
            }
        }
        Ok(services)
    }

    /// Checks that `dependency` is declared, and that the service `name` is not part of a cycle.
    fn check_dependency(
        &self,
        services: &BTreeMap<String, Service>,
        name: &str,
        dependency: &SpannedString,
    ) -> Result<()> {
        if !services.contains_key(dependency.get_ref()) {
            let cause = format!("{name} depends on a service that is not declared");
            let error = self.error(dependency.span(), &cause);
            return Err(error.suggest(dependency.get_ref(), services.keys().map(String::as_str)));
        }
        let dependencies = all_dependencies(services, name);
        if dependencies.contains(name) {
            let cycle = dependencies
                .into_iter()
                .filter(|other| all_dependencies(services, other).contains(name));
            let cause = format!("depends_on forms a cycle through {}", comma_list(cycle));
            return Err(self.error(dependency.span(), &cause));
        }
        Ok(())
    }

    /// Reads an optional shell command, which must not be blank.
    fn shell_command(&self, raw: Option<&SpannedString>) -> Result<Option<String>> {
        match raw {
            Some(text) if text.get_ref().trim().is_empty() => {
                Err(self.error(text.span(), "the command is empty"))
            }
            _ => Ok(raw.map(|text| text.get_ref().clone())),
        }
    }

    fn service(&self, name: &SpannedString, raw: &RawService) -> Result<Service> {
        let command = self.shell_command(raw.command.as_ref())?;
        let start = self.shell_command(raw.start.as_ref())?;
        let restart = self.shell_command(raw.restart.as_ref())?;
        let stop = self.shell_command(raw.stop.as_ref())?;
        let status = self.shell_command(raw.status.as_ref())?;
        let (command, external) = match (command, start, restart, stop, status) {
            (Some(command), None, None, None, None) => (command, None),
            (None, Some(start), restart, Some(stop), Some(status)) => {
                (start, Some(ExternalCommands { restart, stop, status }))
            }
            (None, None, None, None, None) => {
                return Err(self.error(name.span(), "the setting command is missing"));
            }
            _ => {
                return Err(self.error(
                    name.span(),
                    "a service requires either `command`, or all of `start`, `stop` and `status` \
                     (with an optional `restart`)",
                ));
            }
        };
        let dir = match &raw.dir {
            Some(dir) => self.path(&TreePath::default(), dir)?,
            None => TreePath::default(),
        };
        let defaults = Service::discovered();
        let mut service = Service {
            name: self.name(name)?,
            command,
            external,
            before_start: self.shell_command(raw.before_start.as_ref())?,
            migrate: self.shell_command(raw.migrate.as_ref())?,
            seed: self.shell_command(raw.seed.as_ref())?,
            loader: raw.loader.as_ref().map(|name| self.loader(name)).transpose()?,
            inject: raw.inject.unwrap_or(true),
            fetch: raw.fetch.unwrap_or(defaults.fetch),
            files: self.files(&dir, &raw.files)?,
            uses: raw.uses.clone(),
            depends_on: raw.depends_on.iter().map(|name| name.get_ref().clone()).collect(),
            stop_timeout: self
                .duration(raw.stop_timeout.as_ref())?
                .unwrap_or(defaults.stop_timeout),
            ready: match &raw.ready {
                Some(ready) => self.ready(ready, &defaults.ready)?,
                None => defaults.ready,
            },
            dir,
            is_discovered: false,
            packages: Vec::new(),
        };
        let has_timeout = raw.ready.as_ref().is_some_and(|ready| ready.get_ref().timeout.is_some());
        service.leave_readiness_to_compose(has_timeout);
        Ok(service)
    }

    fn ready(&self, raw: &Spanned<RawReady>, defaults: &Ready) -> Result<Ready> {
        Ok(Ready {
            check: self.readiness_check(raw)?,
            timeout: self.duration(raw.get_ref().timeout.as_ref())?.unwrap_or(defaults.timeout),
            interval: self.duration(raw.get_ref().interval.as_ref())?,
        })
    }

    fn readiness_check(&self, raw: &Spanned<RawReady>) -> Result<ReadinessCheck> {
        const TYPES: [&str; 5] = ["http", "tcp", "log_pattern", "process", "none"];
        let RawReady { r#type: kind, url, status, host, port, pattern, command, .. } =
            raw.get_ref();
        let invalid = |cause| Err(self.error(raw.span(), cause));
        let type_name = kind.get_ref().as_str();
        let has_wrong_fields = pattern.is_some() != (type_name == "log_pattern")
            || (command.is_some() && type_name != "process");
        if TYPES.contains(&type_name) && has_wrong_fields {
            return invalid(
                "type log_pattern requires a pattern, which no other type takes; \
                 only type process takes a command",
            );
        }
        match (type_name, url, port) {
            ("http", Some(url), None) if url.starts_with("https:") => {
                invalid("a readiness check cannot use https; check the port with type = \"tcp\"")
            }
            ("http", Some(url), None) if host.is_none() => {
                Ok(ReadinessCheck::Http { url: url.clone(), status: *status })
            }
            ("http", ..) => invalid("an http check takes a url, and no host or port"),
            ("tcp", None, Some(port)) if status.is_none() => Ok(ReadinessCheck::Tcp {
                host: host.clone().unwrap_or_else(|| "localhost".into()),
                port: match port {
                    RawPort::Number(number) => number.to_string(),
                    RawPort::Reference(text) => text.clone(),
                },
            }),
            ("tcp", ..) => invalid("a tcp check takes a port, and no url or status"),
            ("log_pattern", None, None) => match pattern {
                Some(pattern)
                    if compile_log_pattern(pattern).is_some_and(|regex| !regex.is_match(b"")) =>
                {
                    Ok(ReadinessCheck::Log { pattern: pattern.clone() })
                }
                _ => invalid("the pattern is not a regular expression, or matches empty text"),
            },
            ("process", None, None) => Ok(self
                .shell_command(command.as_ref())?
                .map_or(ReadinessCheck::Process, |command| ReadinessCheck::Command { command })),
            ("none", None, None) => Ok(ReadinessCheck::None),
            ("log_pattern" | "process" | "none", ..) => {
                invalid("this type of check takes no url or port")
            }
            (other, ..) => Err(self
                .error(
                    kind.span(),
                    "the type of a check must be http, tcp, log_pattern, process or none",
                )
                .suggest(other, TYPES)),
        }
    }
}
