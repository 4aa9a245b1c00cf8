//! Generates the setup, start and teardown scripts, which need only bash. Each text from the
//! settings becomes one quoted word, and each command is run by `sh -c`, as git env itself runs it.

use super::dependencies::{HealthCheck, health_check};
use super::inputs::ContractInputs;
use crate::config::{ReadinessCheck, Service};
use crate::format::FileFormat;
use crate::shell::{is_shell_name, shell_word};
use crate::value::Value;

pub const SETUP_SCRIPT: &str = "harness/scripts/setup-env.sh";
pub const START_SCRIPT: &str = "harness/scripts/start-server.sh";
pub const TEARDOWN_SCRIPT: &str = "harness/scripts/teardown-env.sh";

// The shell functions that the steps call. They are copied into the scripts.
const VARIABLE_FUNCTIONS: &str = include_str!("shell/variables.sh");
const CHECK_FUNCTIONS: &str = include_str!("shell/checks.sh");
const STOP_FUNCTIONS: &str = include_str!("shell/stop.sh");
const START_FUNCTIONS: &str = include_str!("shell/start.sh");

/// A generated bash script.
pub struct Script {
    /// Relative to the root of the work tree.
    pub path: &'static str,
    pub text: String,
}

/// Generates the setup, start and teardown scripts.
pub fn scripts(inputs: &ContractInputs) -> [Script; 3] {
    let config = &inputs.project.config;
    let mut all: Vec<_> = config.services.values().collect();
    // Sort into start order. Indirect dependencies count too, so a service always has more
    // dependencies than each service that it depends on.
    all.sort_by_cached_key(|service| config.dependencies_of(&service.name).len());
    // An externally managed service, such as a container, is started by the setup script, unless it
    // depends on one of the project's own servers.
    let is_dependency = |service: &&Service| {
        let is_external = |name: &String| config.services[name].external.is_some();
        service.external.is_some() && config.dependencies_of(&service.name).iter().all(is_external)
    };
    let (dependencies, servers): (Vec<_>, Vec<_>) = all.iter().copied().partition(is_dependency);
    let writer = ScriptWriter { inputs };
    [
        Script { path: SETUP_SCRIPT, text: writer.setup_script(&dependencies, &all) },
        Script { path: START_SCRIPT, text: writer.start_script(&servers) },
        Script { path: TEARDOWN_SCRIPT, text: writer.teardown_script(&dependencies, &servers) },
    ]
}

struct ScriptWriter<'a> {
    inputs: &'a ContractInputs<'a>,
}

impl ScriptWriter<'_> {
    fn setup_script(&self, dependencies: &[&Service], all: &[&Service]) -> String {
        let mut steps: Vec<_> =
            dependencies.iter().map(|service| self.start_step(service)).collect();
        for service in all {
            if let Some(migrate) = &service.migrate {
                steps.push(self.command_step(service, migrate));
            }
        }
        for service in all {
            if let Some(seed) = &service.seed {
                let step = self.command_step(service, seed);
                steps.push(format!("if [[ ${{1-}} == --seed ]]; then\n{step}fi\n"));
            }
        }
        let purpose = "Starts what the project depends on, waits for it, and migrates. With \
                       --seed, it also seeds.";
        assemble_script(purpose, &[VARIABLE_FUNCTIONS, CHECK_FUNCTIONS], &steps)
    }

    fn start_script(&self, servers: &[&Service]) -> String {
        let mut functions = vec![VARIABLE_FUNCTIONS, CHECK_FUNCTIONS];
        if servers.iter().any(|service| service.external.is_none()) {
            functions.extend([STOP_FUNCTIONS, START_FUNCTIONS]);
        }
        let steps: Vec<_> = servers.iter().map(|service| self.start_step(service)).collect();
        let purpose =
            "Starts the project's servers in the background, and returns once they are ready.";
        assemble_script(purpose, &functions, &steps)
    }

    fn teardown_script(&self, dependencies: &[&Service], servers: &[&Service]) -> String {
        let mut functions = vec![VARIABLE_FUNCTIONS];
        if servers.iter().any(|service| service.external.is_none()) {
            functions.push(STOP_FUNCTIONS);
        }
        let stop_order = dependencies.iter().chain(servers).rev();
        let mut steps: Vec<_> = stop_order.map(|service| self.stop_step(service)).collect();
        if !steps.is_empty() {
            steps.push("[[ -z ${failed-} ]]\n".to_owned());
        }
        let purpose = "Stops the project's servers, and then what they depend on.";
        assemble_script(purpose, &functions, &steps)
    }

    /// Starts `service`, and waits until it is ready.
    fn start_step(&self, service: &Service) -> String {
        let name = shell_word(&service.name);
        let timeout = service.ready.timeout.as_secs().max(1);
        let check = self.check_arguments(service);
        let is_app = service.external.is_none();

        let mut lines = Vec::new();
        if service.inject && is_app {
            lines.extend(self.warnings_for_required(service));
        }
        if let Some(command) = &service.before_start {
            lines.push(self.run_in_shell(command));
        }
        if is_app {
            lines.push(format!("start {name} {timeout} {} {check}", self.quote(&service.command)));
        } else {
            lines.push(self.run_in_shell(&service.command));
            lines.push(format!("await {name} {timeout} {check}"));
            // The port of a container is open before the database in it accepts connections.
            if let Some(command) = self.container_health_command(service) {
                let title = shell_word(format!("the server in {}", service.name));
                lines.push(format!("await {title} {timeout} command {}", shell_word(command)));
            }
        }
        self.subshell(service, is_app, lines)
    }

    /// Stops `service`. If that fails, the script still stops the other services, and fails at its
    /// end.
    fn stop_step(&self, service: &Service) -> String {
        if let Some(external) = &service.external {
            let step = self.command_step(service, &external.stop);
            return format!("{} || failed=1\n", step.trim_end());
        }
        let timeout = service.stop_timeout.as_secs().max(1);
        format!("stop {} {timeout}\n", shell_word(&service.name))
    }

    fn command_step(&self, service: &Service, command: &str) -> String {
        self.subshell(service, false, vec![self.run_in_shell(command)])
    }

    /// The readiness check of `service`, as arguments for the shell functions `start` and `await`.
    fn check_arguments(&self, service: &Service) -> String {
        match (&service.ready.check, &service.external) {
            (ReadinessCheck::Http { url, status }, _) => {
                let status = status.map(|status| status.to_string()).unwrap_or_default();
                format!("http {} {}", self.quote(url), shell_word(status))
            }
            (ReadinessCheck::Tcp { host, port }, _) => {
                format!("tcp {}", self.quote(&format!("{host}:{port}")))
            }
            (ReadinessCheck::Command { command }, _) => format!("command {}", self.quote(command)),
            (ReadinessCheck::None, _) => "none".into(),
            (_, Some(external)) => format!("command {}", self.quote(&external.status)),
            (ReadinessCheck::Log { pattern }, None) => {
                // The script uses `grep -E`, which supports neither `\d` nor `(?:`.
                let pattern = pattern.replace(r"\d", "[0-9]").replace("(?:", "(");
                format!("log {}", self.quote(&pattern))
            }
            (ReadinessCheck::Process | ReadinessCheck::Automatic, None) => "process".into(),
        }
    }

    /// The commands that name the required variables without a value, one for each `unless`.
    fn warnings_for_required(&self, service: &Service) -> Vec<String> {
        let mut names_by_guard = std::collections::BTreeMap::<String, Vec<&str>>::new();
        for (name, rule) in &self.inputs.project.config.rules {
            if rule.is_required_in(&service.dir) && is_shell_name(name) {
                let tests = rule.unless.iter().map(|it| match &it.value {
                    Some(value) => {
                        format!("[ \"${{{}-}}\" = {} ] || ", it.variable, shell_word(value))
                    }
                    None => format!("[ -n \"${{{}-}}\" ] || ", it.variable),
                });
                names_by_guard.entry(tests.collect()).or_default().push(name);
            }
        }
        let groups = names_by_guard.into_iter();
        groups.map(|(guard, names)| format!("{guard}warn_if_unset {}", names.join(" "))).collect()
    }

    /// A command for the host that runs the health check of the service's container.
    fn container_health_command(&self, service: &Service) -> Option<String> {
        let container = self.inputs.container_of(service)?;
        Some(match health_check(self.inputs, container)? {
            HealthCheck::OnHost(command) => command,
            HealthCheck::InContainer(command) => {
                let name = shell_word(&container.name);
                format!(
                    "{} exec -T {name} sh -c {}",
                    container.options.shell_command(),
                    shell_word(command)
                )
            }
        })
    }

    /// A subshell that runs `commands` in the directory of `service`, and with its variables.
    /// `is_app` means that the commands start the app itself, and not a migration or a container.
    fn subshell(&self, service: &Service, is_app: bool, commands: Vec<String>) -> String {
        let mut change_directory = "cd \"$root\"".to_owned();
        if !service.dir.as_str().is_empty() {
            change_directory += &shell_word(format!("/{}", service.dir));
        }
        let mut lines = vec![change_directory];
        if service.inject {
            lines.push(self.load_command(service, is_app));
        }
        lines.extend(commands);
        format!("(\n    {}\n)\n", lines.join("\n    "))
    }

    /// The call of the shell function `load`, which exports the variables of the service's layers.
    fn load_command(&self, service: &Service, is_app: bool) -> String {
        let ContractInputs { project, selection, state, .. } = *self.inputs;
        let scope = project.scope_for_directory(selection, &service.dir, Some(service), state);
        let mut layers = scope.layers(&project.config, state);
        layers.retain(|layer| FileFormat::of(layer).is_readable_by_apps());
        let mut arguments: Vec<_> = layers.iter().map(shell_word).collect();
        // The app's own loader reads the layers after `--read-by-app`. Other commands may have no
        // loader.
        let is_read_by_loader = |layer| scope.app_finds_file(&project.config, state, layer);
        if is_app
            && scope.app.is_some()
            && let Some(first) = layers.iter().position(is_read_by_loader)
        {
            arguments.insert(first, "--read-by-app".into());
        }
        format!("load {}", arguments.join(" "))
    }

    fn run_in_shell(&self, command: &str) -> String {
        format!("sh -c {}", self.quote(command))
    }

    /// Quotes `text` as one shell word, after replacing its secrets with references.
    fn quote(&self, text: &str) -> String {
        shell_word(self.inputs.redactor.with_references(None, &Value::new(text), "PASSWORD"))
    }
}

/// Joins the header, the shell functions and the steps. `contract export` recognizes its own
/// scripts by the "Written by" line.
fn assemble_script(purpose: &str, functions: &[&str], steps: &[String]) -> String {
    let header = format!(
        "#!/usr/bin/env bash\n\
         # {purpose}\n\
         # Written by `git env contract export`, from .git-env.toml. It works without git env.\n\
         # shellcheck disable=SC1003,SC1112,SC2016,SC2088 \
         # What is in single quotes is text on purpose.\n\
         set -euo pipefail\n"
    );
    if steps.is_empty() {
        return header + "echo 'there is nothing to do'\n";
    }
    let find_root = r#"root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)"#;
    format!("{header}{find_root}\n\n{}\n{}", functions.join("\n"), steps.join("\n"))
}
