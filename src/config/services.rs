//! The `[services.NAME]` tables: what a service is, and how each is read and checked.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use regex::bytes::{Regex, RegexBuilder};
use serde::{Deserialize, Serialize};
use toml::Spanned;

use super::load::{Reader, Text};
use super::{Config, LoaderSetting, matches_pattern};
use crate::error::Result;
use crate::fs::TreePath;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Service {
    pub name: String,
    pub dir: TreePath,
    /// What runs it, or if something else does, what starts it there.
    pub command: String,
    pub outside: Option<Outside>,
    pub before_start: Option<String>,
    /// For the set-up script of the contract. Git env never runs these two.
    #[serde(skip)]
    pub migrate: Option<String>,
    #[serde(skip)]
    pub seed: Option<String>,
    #[serde(skip)]
    pub loader: LoaderSetting,
    /// Whether it is given the layers' variables, or loads them itself.
    pub inject: bool,
    pub files: Vec<TreePath>,
    /// Patterns for the keys that restart it. `None` means all.
    pub uses: Option<Vec<String>>,
    pub depends_on: Vec<String>,
    pub stop_timeout: Duration,
    pub ready: Ready,
    /// It was started by hand, and its command is the one that was recovered.
    pub is_found: bool,
    /// For a task runner, the other folders that it runs servers in.
    pub packages: Vec<TreePath>,
}

/// The other commands of a service that Compose, pm2 or the like runs.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Outside {
    /// Without one, it is stopped and started.
    pub restart: Option<String>,
    pub stop: String,
    pub status: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Ready {
    pub check: Check,
    pub timeout: Duration,
    pub interval: Option<Duration>,
}

/// How to tell that a service is up. Addresses may refer to its variables.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Check {
    Http {
        url: String,
        status: Option<u16>,
    },
    Tcp {
        host: String,
        port: String,
    },
    Log {
        pattern: String,
    },
    Command {
        command: String,
    },
    /// It is still running after a second.
    Process,
    /// It listens again, or if it did not before, is still running after a second.
    Usual,
    None,
}

impl Service {
    /// With every default, for one that was found running.
    pub fn found() -> Self {
        Self {
            name: String::new(),
            dir: TreePath::default(),
            command: String::new(),
            outside: None,
            before_start: None,
            migrate: None,
            seed: None,
            loader: None,
            inject: false,
            files: Vec::new(),
            uses: None,
            depends_on: Vec::new(),
            stop_timeout: Duration::from_secs(5),
            ready: Ready { check: Check::Usual, timeout: Duration::from_secs(30), interval: None },
            is_found: true,
            packages: Vec::new(),
        }
    }

    pub fn uses(&self, key: &str) -> bool {
        self.uses.as_ref().is_none_or(|patterns| patterns.iter().any(|p| matches_pattern(p, key)))
    }

    /// Whether `file` is one of its own, or a layer of its in some environment.
    pub fn has_file(&self, file: &TreePath) -> bool {
        let is_above = [&self.dir]
            .into_iter()
            .chain(&self.packages)
            .any(|dir| dir.descent().contains(&file.folder()));
        self.files.contains(file) || is_above && crate::format::is_dotenv(file)
    }
}

impl Config {
    /// All that the named service depends on, however indirectly.
    pub fn needs(&self, name: &str) -> BTreeSet<String> {
        needs(&self.services, name)
    }
}

fn needs(services: &BTreeMap<String, Service>, name: &str) -> BTreeSet<String> {
    let (mut needed, mut pending) = (BTreeSet::new(), vec![name]);
    while let Some(name) = pending.pop() {
        let direct = services.get(name).into_iter().flat_map(|service| &service.depends_on);
        pending.extend(direct.filter(|other| needed.insert((*other).clone())).map(String::as_str));
    }
    needed
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub(super) struct WrittenService {
    dir: Option<Text>,
    command: Option<Text>,
    start: Option<Text>,
    restart: Option<Text>,
    stop: Option<Text>,
    status: Option<Text>,
    before_start: Option<Text>,
    migrate: Option<Text>,
    seed: Option<Text>,
    loader: Option<Text>,
    inject: Option<bool>,
    #[serde(default)]
    files: Vec<Text>,
    uses: Option<Vec<String>>,
    #[serde(default)]
    depends_on: Vec<Text>,
    stop_timeout: Option<Text>,
    ready: Option<Spanned<WrittenReady>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
struct WrittenReady {
    r#type: Text,
    url: Option<String>,
    status: Option<u16>,
    host: Option<String>,
    port: Option<WrittenPort>,
    pattern: Option<String>,
    command: Option<Text>,
    timeout: Option<Text>,
    interval: Option<Text>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "a port is a number up to 65535, or a string with a reference")]
enum WrittenPort {
    Number(u16),
    Reference(String),
}

impl Reader<'_> {
    pub(super) fn services(
        &self,
        written: &BTreeMap<Text, WrittenService>,
    ) -> Result<BTreeMap<String, Service>> {
        let services = written
            .iter()
            .map(|(name, service)| Ok((name.get_ref().clone(), self.service(name, service)?)));
        let services: BTreeMap<_, _> = services.collect::<Result<_>>()?;
        for (name, other) in written.iter().flat_map(|(name, service)| {
            service.depends_on.iter().map(move |other| (name.get_ref(), other))
        }) {
            if !services.contains_key(other.get_ref()) {
                let error = self.error(
                    other.span(),
                    &format!("{name} depends on a service that is not declared"),
                );
                return Err(error.suggest(other.get_ref(), services.keys().map(String::as_str)));
            }
            let needed = needs(&services, name);
            if needed.contains(name) {
                let cycle =
                    needed.into_iter().filter(|other| needs(&services, other).contains(name));
                return Err(self.error(
                    other.span(),
                    &format!(
                        "depends_on goes round in a cycle through {}",
                        crate::notes::listed(cycle)
                    ),
                ));
            }
        }
        Ok(services)
    }

    fn script(&self, written: Option<&Text>) -> Result<Option<String>> {
        match written {
            Some(text) if text.get_ref().trim().is_empty() => {
                Err(self.error(text.span(), "the command is empty"))
            }
            _ => Ok(written.map(|text| text.get_ref().clone())),
        }
    }

    fn service(&self, name: &Text, written: &WrittenService) -> Result<Service> {
        let [command, start, restart, stop, status, before_start] = [
            &written.command,
            &written.start,
            &written.restart,
            &written.stop,
            &written.status,
            &written.before_start,
        ]
        .map(|script| self.script(script.as_ref()));
        let (command, outside) = match (command?, start?, restart?, stop?, status?) {
            (Some(command), None, None, None, None) => (command, None),
            (None, Some(start), restart, Some(stop), Some(status)) => {
                (start, Some(Outside { restart, stop, status }))
            }
            (None, None, None, None, None) => {
                return Err(self.error(name.span(), "the setting command is missing"));
            }
            _ => {
                return Err(self.error(
                    name.span(),
                    "a service has either a command, or start, stop, status and maybe restart",
                ));
            }
        };
        let dir = written
            .dir
            .as_ref()
            .map(|dir| self.path(&TreePath::default(), dir))
            .transpose()?
            .unwrap_or_default();
        let (usual, ready) = (Service::found(), written.ready.as_ref());
        Ok(Service {
            name: self.name(name)?,
            command,
            outside,
            before_start: before_start?,
            migrate: self.script(written.migrate.as_ref())?,
            seed: self.script(written.seed.as_ref())?,
            loader: written.loader.as_ref().map(|name| self.loader(name)).transpose()?,
            inject: written.inject.unwrap_or(true),
            files: self.files(&dir, &written.files)?,
            uses: written.uses.clone(),
            depends_on: written.depends_on.iter().map(|name| name.get_ref().clone()).collect(),
            stop_timeout: self
                .duration(written.stop_timeout.as_ref())?
                .unwrap_or(usual.stop_timeout),
            ready: Ready {
                check: ready.map_or(Ok(Check::Usual), |ready| self.check(ready))?,
                timeout: self
                    .duration(ready.and_then(|ready| ready.get_ref().timeout.as_ref()))?
                    .unwrap_or(usual.ready.timeout),
                interval: self
                    .duration(ready.and_then(|ready| ready.get_ref().interval.as_ref()))?,
            },
            dir,
            is_found: false,
            packages: Vec::new(),
        })
    }

    fn check(&self, written: &Spanned<WrittenReady>) -> Result<Check> {
        const TYPES: [&str; 5] = ["http", "tcp", "log_pattern", "process", "none"];
        let WrittenReady { r#type: kind, url, status, host, port, pattern, command, .. } =
            written.get_ref();
        let wrong = |cause| Err(self.error(written.span(), cause));
        match (kind.get_ref().as_str(), url, port) {
            (kind, ..)
                if TYPES.contains(&kind)
                    && (pattern.is_some() != (kind == "log_pattern")
                        || command.is_some() && kind != "process") =>
            {
                wrong(
                    "a pattern goes with the type log_pattern, and a command with the type process",
                )
            }
            ("http", Some(url), None) if url.starts_with("https:") => {
                wrong("a readiness check cannot use https; check the port with type = \"tcp\"")
            }
            ("http", Some(url), None) if host.is_none() => {
                Ok(Check::Http { url: url.clone(), status: *status })
            }
            ("http", ..) => wrong("an http check takes a url, and no host or port"),
            ("tcp", None, Some(port)) if status.is_none() => Ok(Check::Tcp {
                host: host.clone().unwrap_or_else(|| "localhost".into()),
                port: match port {
                    WrittenPort::Number(number) => number.to_string(),
                    WrittenPort::Reference(text) => text.clone(),
                },
            }),
            ("tcp", ..) => wrong("a tcp check takes a port, and no url or status"),
            ("log_pattern", None, None) => match pattern
                .clone()
                .filter(|pattern| log_pattern(pattern).is_some_and(|regex| !regex.is_match(b"")))
            {
                Some(pattern) => Ok(Check::Log { pattern }),
                None => wrong("the pattern is not a regular expression, or matches empty text"),
            },
            ("process", None, None) => Ok(self
                .script(command.as_ref())?
                .map_or(Check::Process, |command| Check::Command { command })),
            ("none", None, None) => Ok(Check::None),
            ("log_pattern" | "process" | "none", ..) => {
                wrong("this type of check takes no url or port")
            }
            (other, ..) => Err(self
                .error(
                    kind.span(),
                    "the type of a check is http, tcp, log_pattern, process or none",
                )
                .suggest(other, TYPES)),
        }
    }
}

/// `None` if it is no regular expression.
pub fn log_pattern(pattern: &str) -> Option<Regex> {
    RegexBuilder::new(pattern).unicode(false).multi_line(true).build().ok()
}
