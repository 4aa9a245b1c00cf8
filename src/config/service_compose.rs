//! Recognizes a plain `docker compose` command in the settings of a service.

use std::time::Duration;

use super::service::{ReadinessCheck, Service};
use crate::shell::shell_word;

/// The default names of a Compose file, in the order in which Compose tries them.
pub const COMPOSE_FILES: [&str; 4] =
    ["compose.yaml", "compose.yml", "docker-compose.yml", "docker-compose.yaml"];

/// Docker first runs a health check after its interval, which is 30 seconds by default. The check
/// has its own limit on retries, so this limit is rarely reached.
const HEALTH_TIMEOUT: Duration = Duration::from_mins(5);

/// Options of `up` that git env chooses itself.
const REPLACED_FLAGS: [&str; 2] = ["--force-recreate", "--no-recreate"];
const KEPT_FLAGS: [&str; 8] = [
    "--build",
    "--no-build",
    "--no-color",
    "--no-deps",
    "--quiet-pull",
    "--remove-orphans",
    "--renew-anon-volumes",
    "-V",
];
const KEPT_OPTIONS: [&str; 4] = ["--pull", "--scale", "--timeout", "-t"];

/// The options of `docker compose` that select a project. Paths are as the user wrote them.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ComposeOptions {
    pub files: Vec<String>,
    pub env_files: Vec<String>,
    pub profiles: Vec<String>,
    pub name: Option<String>,
    pub directory: Option<String>,
}

/// A `docker compose up` or `docker compose restart` command.
#[derive(Clone, Debug, Default)]
pub struct ComposeCommand {
    /// The command names `docker-compose`, and not the plugin.
    pub is_standalone: bool,
    pub project: ComposeOptions,
    /// The command is `up -d` or `up --wait`.
    pub is_detached_up: bool,
    /// The options of `up` that git env passes on.
    pub up_options: Vec<String>,
    /// Empty for all services of the project.
    pub services: Vec<String>,
}

impl ComposeOptions {
    pub fn arguments(&self) -> Vec<String> {
        let options: [(&str, &[String]); 5] = [
            ("-p", self.name.as_slice()),
            ("--project-directory", self.directory.as_slice()),
            ("--env-file", &self.env_files),
            ("--profile", &self.profiles),
            ("-f", &self.files),
        ];
        let mut arguments = Vec::new();
        for (option, values) in options {
            arguments.extend(values.iter().flat_map(|value| [option.to_owned(), value.clone()]));
        }
        arguments
    }

    /// `docker compose` with these options, for a shell.
    pub fn shell_command(&self) -> String {
        let words = self.arguments().into_iter().map(|word| format!(" {}", shell_word(word)));
        format!("docker compose{}", words.collect::<String>())
    }

    /// The `start`, `stop` and `status` settings for the Compose service `name`.
    pub fn service_commands(&self, name: &str) -> [String; 3] {
        let (compose, name) = (self.shell_command(), shell_word(name));
        [
            format!("{compose} up -d --wait {name}"),
            format!("{compose} stop {name}"),
            format!("{compose} ps -q --status running {name} | grep -q ."),
        ]
    }
}

impl ComposeCommand {
    /// Returns `None` if `script` does anything else, or has an option whose effect is unknown.
    pub fn parse(script: &str) -> Option<Self> {
        let mut words = literal_words(script)?.into_iter();
        let is_standalone = match words.next()?.as_str() {
            "docker-compose" => true,
            "docker" if words.next()? == "compose" => false,
            _ => return None,
        };
        let mut command = Self { is_standalone, ..Self::default() };
        let mut verb = None;
        let mut is_detached = false;
        while let Some(word) = words.next() {
            let (option, joined) = match word.split_once('=') {
                Some((option, value)) => (option, Some(value.to_owned())),
                None => (word.as_str(), None),
            };
            let mut value = || joined.clone().or_else(|| words.next());
            let project = &mut command.project;
            match (verb.is_some(), option) {
                (false, "-f" | "--file") => project.files.push(value()?),
                (false, "--env-file") => project.env_files.push(value()?),
                (false, "--profile") => project.profiles.push(value()?),
                (false, "-p" | "--project-name") => project.name = Some(value()?),
                (false, "--project-directory") => project.directory = Some(value()?),
                (false, "up" | "restart") => verb = Some(word.clone()),
                (true, "-d" | "--detach" | "--wait") => is_detached = true,
                (true, "--wait-timeout") => _ = value()?,
                (true, _) if REPLACED_FLAGS.contains(&option) => {}
                (true, _) if KEPT_FLAGS.contains(&option) => command.up_options.push(word.clone()),
                (true, _) if KEPT_OPTIONS.contains(&option) => {
                    command.up_options.extend([option.to_owned(), value()?]);
                }
                (true, _) if !word.starts_with('-') => command.services.push(word.clone()),
                _ => return None,
            }
        }
        command.is_detached_up = verb? == "up" && is_detached;
        Some(command)
    }
}

impl Service {
    /// The `start` command, if it and any `restart` command are plain Compose commands for the same
    /// containers. git env then runs Compose with options of its own, and asks the engine about them.
    pub fn compose(&self) -> Option<ComposeCommand> {
        let restart = &self.external.as_ref()?.restart;
        let start = ComposeCommand::parse(&self.command).filter(|start| start.is_detached_up)?;
        let is_same = |restart: ComposeCommand| {
            restart.project == start.project && restart.services == start.services
        };
        let has_own_restart = restart
            .as_ref()
            .is_some_and(|script| !ComposeCommand::parse(script).is_some_and(is_same));
        (!has_own_restart).then_some(start)
    }

    /// For a Compose service, drops the checks that the container's health replaces. A TCP check
    /// proves nothing, because Docker opens a published port before the container listens.
    pub fn leave_readiness_to_compose(&mut self, has_own_timeout: bool) {
        use ReadinessCheck::{Automatic, Process, Tcp};
        if self.compose().is_some() && matches!(self.ready.check, Automatic | Process | Tcp { .. })
        {
            self.ready.check = ReadinessCheck::None;
            if !has_own_timeout {
                self.ready.timeout = HEALTH_TIMEOUT;
            }
        }
    }
}

/// The words of `script`, or `None` if a shell would do more than remove their quotes.
fn literal_words(script: &str) -> Option<Vec<String>> {
    let mut words = Vec::new();
    let mut word: Option<String> = None;
    let mut quote = None;
    for character in script.trim().chars() {
        match (quote, character) {
            (Some(open), _) if character == open => quote = None,
            (Some('"'), '$' | '`' | '\\') => return None,
            (Some(_), _) => word.get_or_insert_default().push(character),
            (None, '\'' | '"') => {
                quote = Some(character);
                word.get_or_insert_default();
            }
            (None, ' ' | '\t') => words.extend(word.take()),
            (None, _) if "\n$`\\;&|<>()*?[{~#".contains(character) => return None,
            (None, _) => word.get_or_insert_default().push(character),
        }
    }
    words.extend(word);
    quote.is_none().then_some(words)
}
