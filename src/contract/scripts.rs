//! The three scripts. They need bash and nothing of git env. Each text from the settings is one
//! quoted word in them, and a command is run by `sh -c`, as git env runs it.

use super::Sources;
use super::dependencies::Probe;
use crate::config::{Check, Service};
use crate::shell::{is_shell_name, shell_word};
use crate::value::Value;

pub const SCRIPTS: [&str; 3] = [
    "harness/scripts/setup-env.sh",
    "harness/scripts/start-server.sh",
    "harness/scripts/teardown-env.sh",
];

const VARIABLES: &str = include_str!("shell/variables.sh");
const CHECKS: &str = include_str!("shell/checks.sh");
const STOP: &str = include_str!("shell/stop.sh");
const START: &str = include_str!("shell/start.sh");

fn script(purpose: &str, functions: &[&str], steps: impl Iterator<Item = String>) -> String {
    let steps: Vec<_> = steps.collect();
    let body = if steps.is_empty() {
        "echo 'there is nothing to do'\n".to_owned()
    } else {
        [functions.join("\n"), steps.join("\n")].join("\n")
    };
    let root = if steps.is_empty() {
        ""
    } else {
        "root=$(cd \"$(dirname \"${BASH_SOURCE[0]}\")/../..\" && pwd)\n\n"
    };
    format!(
        "#!/usr/bin/env bash\n# {purpose}\n# Written by `git env contract export`, from .git-env.toml. It works without git env.\n\
         # shellcheck disable=SC1003,SC1112,SC2016,SC2088 # What is in single quotes is text on purpose.\nset -euo pipefail\n{root}{body}"
    )
}

/// Each with its path.
pub fn scripts(sources: &Sources) -> [(&'static str, String); 3] {
    let config = &sources.workspace.config;
    let mut all: Vec<_> = config.services.values().collect();
    // Whatever one needs, needs fewer than it does.
    all.sort_by_cached_key(|service| config.needs(&service.name).len());
    // One that something else runs is a dependency, unless it is itself built on a server.
    let is_dependency = |service: &&Service| {
        service.outside.is_some()
            && config
                .needs(&service.name)
                .iter()
                .all(|name| config.services[name].outside.is_some())
    };
    let (dependencies, servers): (Vec<_>, Vec<_>) = all.iter().copied().partition(is_dependency);

    let migrations = all.iter().filter_map(|service| {
        Some(sources.step(service, [sources.command(service.migrate.as_ref()?)]))
    });
    let seed = |service: &&Service| {
        Some(format!(
            "if [[ ${{1-}} == --seed ]]; then\n{}fi\n",
            sources.step(service, [sources.command(service.seed.as_ref()?)])
        ))
    };
    let setup = dependencies
        .iter()
        .map(|service| sources.start(service))
        .chain(migrations)
        .chain(all.iter().filter_map(seed));
    let has_own = servers.iter().any(|service| service.outside.is_none());
    let own = |functions| if has_own { functions } else { &[][..] };
    let teardown =
        servers.iter().rev().chain(dependencies.iter().rev()).map(|service| sources.stop(service));
    let texts = [
        script(
            "Starts what the project depends on, waits for it, and migrates. With --seed, it also seeds.",
            &[VARIABLES, CHECKS],
            setup,
        ),
        script(
            "Starts the project's servers in the background, and returns once they are ready.",
            &[&[VARIABLES, CHECKS], own(&[STOP, START])].concat(),
            servers.iter().map(|service| sources.start(service)),
        ),
        script(
            "Stops the project's servers, and then what they depend on.",
            &[&[VARIABLES], own(&[STOP])].concat(),
            teardown.chain((!all.is_empty()).then(|| "[[ -z ${failed-} ]]\n".to_owned())),
        ),
    ];
    let mut paths = SCRIPTS.into_iter();
    texts.map(|text| (paths.next().unwrap_or_default(), text))
}

impl Sources<'_> {
    fn word(&self, text: &str) -> String {
        shell_word(self.redactor.with_references(None, &Value::new(text), "PASSWORD"))
    }

    fn command(&self, command: &str) -> String {
        format!("sh -c {}", self.word(command))
    }

    /// `lines`, in the service's folder and with its variables.
    fn step(&self, service: &Service, lines: impl IntoIterator<Item = String>) -> String {
        self.step_for(service, false, lines)
    }

    /// The app itself has its loader, where a migration or a container's command may have none.
    fn step_for(
        &self,
        service: &Service,
        is_app: bool,
        lines: impl IntoIterator<Item = String>,
    ) -> String {
        let (config, state) = (&self.workspace.config, self.state);
        let scope = self.workspace.scope_from(&service.dir, Some(service), state);
        let mut layers = scope.layers(config, state);
        layers.retain(|layer| !crate::format::is_encrypted(layer));
        let mut words: Vec<_> = layers.iter().map(shell_word).collect();
        let is_its_own =
            |layer| is_app && scope.app.is_some() && scope.is_within_reach(config, state, layer);
        if let Some(first) = layers.iter().position(is_its_own) {
            words.insert(first, "--its-own".into());
        }
        let load = format!("load {}", words.join(" "));
        let enter = format!(
            "cd \"$root\"{}",
            if service.dir.as_str().is_empty() {
                String::new()
            } else {
                shell_word(format!("/{}", service.dir))
            }
        );
        let lines = [enter].into_iter().chain(service.inject.then_some(load)).chain(lines);
        format!("(\n{})\n", lines.map(|line| format!("    {line}\n")).collect::<String>())
    }

    fn start(&self, service: &Service) -> String {
        let (name, patience) = (shell_word(&service.name), service.ready.timeout.as_secs().max(1));
        let check = match (&service.ready.check, &service.outside) {
            (Check::Http { url, status }, _) => format!(
                "http {} {}",
                self.word(url),
                shell_word(status.map(|status| status.to_string()).unwrap_or_default())
            ),
            (Check::Tcp { host, port }, _) => {
                format!("tcp {}", self.word(&format!("{host}:{port}")))
            }
            (Check::Command { command }, _) => format!("command {}", self.word(command)),
            (Check::None, _) => "none".into(),
            (_, Some(outside)) => format!("command {}", self.word(&outside.status)),
            (Check::Log { pattern }, None) => {
                format!("log {}", self.word(&pattern.replace(r"\d", "[0-9]").replace("(?:", "(")))
            }
            (Check::Process | Check::Usual, None) => "process".into(),
        };
        let rules = self.workspace.config.rules.iter();
        let required: Vec<_> = rules
            .filter(|(name, rule)| rule.is_required_in(&service.dir) && is_shell_name(name))
            .map(|(name, _)| name.as_str())
            .collect();
        let is_given = service.inject && service.outside.is_none() && !required.is_empty();
        let mut lines = Vec::from_iter(is_given.then(|| format!("expect {}", required.join(" "))));
        lines.extend(service.before_start.as_ref().map(|command| self.command(command)));
        match &service.outside {
            None => lines
                .push(format!("start {name} {patience} {} {check}", self.word(&service.command))),
            Some(_) => {
                lines.extend([
                    self.command(&service.command),
                    format!("await {name} {patience} {check}"),
                ]);
                // A container's port is open before the database in it takes connections.
                let probe = self.container_of(service).and_then(|container| {
                    Some(match self.probe(container)? {
                        Probe::FromHost(command) => command,
                        Probe::Inside(command) => format!(
                            "{} exec -T {} sh -c {}",
                            container.compose(),
                            shell_word(&container.name),
                            shell_word(command)
                        ),
                    })
                });
                lines.extend(probe.map(|probe| {
                    format!(
                        "await {} {patience} command {}",
                        shell_word(format!("the server in {}", service.name)),
                        shell_word(probe)
                    )
                }));
            }
        }
        self.step_for(service, service.outside.is_none(), lines)
    }

    /// One that fails does not keep the others running.
    fn stop(&self, service: &Service) -> String {
        match &service.outside {
            Some(outside) => {
                self.step(service, [self.command(&outside.stop)]).trim_end().to_owned()
                    + " || failed=1\n"
            }
            None => format!(
                "stop {} {}\n",
                shell_word(&service.name),
                service.stop_timeout.as_secs().max(1)
            ),
        }
    }
}
