//! The text for the notes and hints of `service`.

use super::Wording;
use crate::config::SETTINGS_FILE;
use crate::diagnostic::{ServiceHint, ServiceNote};
use crate::display::comma_list;
use crate::shell::shell_word;

impl Wording for ServiceNote {
    fn text(&self) -> String {
        match self {
            Self::AllEnded => "no service is running any more".into(),
            Self::CannotAttach { service } => {
                format!("{service} was started manually, and its output cannot be shown here")
            }
            Self::EngineUnreachable => {
                "the container engine cannot be reached, so any containers keep their old values"
                    .into()
            }
            Self::CannotResolveValues { service, cause } => {
                format!("{service} keeps running with its old values: {cause}")
            }
            Self::DetachedProcesses { service, pids } => format!(
                "process {} is still running, because it detached itself from {service}",
                comma_list(pids)
            ),
            Self::InheritedValuesReplaced { service, variables } => format!(
                "a restart also replaces the values that {service} inherited for {}",
                comma_list(variables)
            ),
            Self::Killed { service, timeout } => {
                format!("{service} did not exit within {timeout:?} after SIGTERM, and was killed")
            }
            Self::NoLongerDeclared { service } => {
                format!(
                    "{service} is no longer in {SETTINGS_FILE}, so it keeps running with its old values"
                )
            }
            Self::ShellOverridesFetchedValues { service, variables } => format!(
                "{service} gets {} from the shell that started it, and not from the files, \
                 because `inherited` is \"highest\"; to use the values of the files, restart it \
                 from a shell without these variables",
                comma_list(variables)
            ),
            Self::NoneStale => "no service uses old values".into(),
            Self::NotStarted { service } => format!("{service} was not started"),
            Self::OutputNotCaptured { service } => format!(
                "git env did not start {service}; its output goes to the place where it was started"
            ),
            Self::PortUsedByOtherProcess { service, port, pid } => {
                format!("process {pid} holds {service}'s port {port}, and git env did not start it")
            }
            Self::PortsLost { service, ports } => {
                format!("{service} no longer listens on port {}", comma_list(ports))
            }
            Self::DescribedFileOutsideWorkTree { service } => {
                format!(
                    "skipped a config file that {service} lists at /.gasoline/env: the file is \
                     outside the work tree"
                )
            }
            Self::DescribedSettingInvalid { service, field } => {
                format!(
                    "ignored `{field}` in {service}'s response at /.gasoline/env: the value is \
                     not valid"
                )
            }
            Self::RunsInBackground { service, log_path } => {
                format!("{service} now runs in the background, and its output goes to {log_path}")
            }
            Self::SkippedUnlessNamed { service } => {
                format!("{service} was started manually, so it is skipped unless you name it")
            }
        }
    }
}

impl Wording for ServiceHint {
    fn text(&self) -> String {
        match self {
            Self::AvailableServices { names } => {
                format!("available services: {}", comma_list(names))
            }
            Self::ConfirmRestart { service } => {
                format!(
                    "restart {service} without a prompt with `{} --yes`",
                    command("restart", service)
                )
            }
            Self::ConfirmStop { service } => {
                format!("stop {service} without a prompt with `{} --yes`", command("stop", service))
            }
            Self::DeclareManually => format!(
                "declare the service in {SETTINGS_FILE} manually, with a `command`, or with \
                 `start`, `stop` and `status`"
            ),
            Self::DeclareService => {
                format!("declare a service in {SETTINGS_FILE}, as [services.NAME] with a `command`")
            }
            Self::DeclareWithoutSecret => {
                format!(
                    "declare the service in {SETTINGS_FILE} manually, with `$NAME` in place of \
                     the secret"
                )
            }
            Self::DownAfterRollback { names } => format!(
                "not running: {}; find the cause with `git env service logs`, then run \
                 `git env service restart`",
                comma_list(names)
            ),
            Self::FollowOrStop { service } => format!(
                "see the output of {service} with `{} --follow`, and stop it with `{}`",
                command("logs", service),
                command("stop", service)
            ),
            Self::FreePortAndStart { service } => {
                format!(
                    "stop the process that uses the port, then run `{}`",
                    command("start", service)
                )
            }
            Self::KeepEnvironment => "start the app with a command that keeps the environment, \
                                      such as `php artisan serve --no-reload` for Laravel"
                .into(),
            Self::RemoveOverrideOption { source } => format!(
                "in {source}, remove the option to override, and load the most important file first"
            ),
            Self::ShowEnvironmentToPhp => {
                "start the server with `php -d variables_order=EGPCS -S ...`".into()
            }
            Self::RemoveAssignment => {
                "remove the assignment from the command or the script, and restart the service"
                    .into()
            }
            Self::ListServices => {
                "`git env service list` shows the declared and the running services".into()
            }
            Self::NameOrAddRunning { service } => {
                format!(
                    "name a running service, or declare {service} with `{}`",
                    command("add", service)
                )
            }
            Self::PassThroughTurbo => "add the variables to `globalPassThroughEnv` in turbo.json, \
                                       or start turbo with `--env-mode=loose`"
                .into(),
            Self::RemoveExpandedKey { file } => {
                format!("remove the variable from {file}, or use a value without `$`")
            }
            Self::RestartOrDeclare { service, can_add: true } => format!(
                "restart {service} yourself, or add its declaration to {SETTINGS_FILE} with `{}`",
                command("add", service)
            ),
            Self::RestartOrDeclare { service, can_add: false } => {
                format!(
                    "restart {service} yourself, or copy the suggested declaration into {SETTINGS_FILE}"
                )
            }
            Self::SetOrRemoveLoadedKey { file } => format!(
                "give the variable a value, which may be empty, or remove the variable from {file}"
            ),
            Self::StartExited { service } => {
                format!("{service} has exited; `{}` starts it again", command("start", service))
            }
            Self::StartPackagesSeparately { service, needs_declarations } => {
                let copy = format!("copy the declarations into {SETTINGS_FILE}, then ");
                format!(
                    "to give each package its own values, {}run `{}` and `git env service start`",
                    if *needs_declarations { copy.as_str() } else { "" },
                    command("stop", service)
                )
            }
            Self::StartWithGitEnv => "to give an app all of its values, start it with \
                                      `git env run -- COMMAND`, or declare it as a service"
                .into(),
            Self::ValidNames => "a name can contain letters, digits, `_`, `-` and `.`; a service \
                                 that git env started cannot be renamed"
                .into(),
        }
    }
}

/// The command line that runs a `service` subcommand on one service.
fn command(subcommand: &str, service: &str) -> String {
    format!("git env service {subcommand} {}", shell_word(service))
}
