//! Runs the short-lived commands of a service: `before_start`, `start`, `stop`, `status` and so on.

use std::borrow::Cow;
use std::io::PipeWriter;
use std::path::Path;
use std::thread::sleep;
use std::time::{Duration, Instant};

use super::command_recorder::CommandRecorder;
use super::containers::{are_running, command_environment, with_installed_compose};
use super::launch_environment::process_environment;
use super::supervisor::LogSetup;
use crate::process::{DetachedProcess, Input, spawn_detached, spawn_held};
use crate::store::Launch;
use crate::value::Value;

/// Long enough for a build, or for a command that downloads a container image.
pub const COMMAND_TIMEOUT: Duration = Duration::from_mins(10);
pub const STATUS_TIMEOUT: Duration = Duration::from_secs(10);
/// How long a service or a container without a check must stay alive to count as ready.
pub const SETTLE_TIME: Duration = Duration::from_secs(1);
/// How long a cancelled command has to exit before it is killed.
const KILL_TIMEOUT: Duration = Duration::from_secs(1);

pub const INTERRUPTED: &str = "the wait was interrupted";

/// The result of one step in starting a service. The error is the reason for the failure. It is a
/// `Value` because it can contain a config value, and must be redacted before it is shown.
pub type StepResult = Result<(), Value>;

/// A callback that returns true when a wait should end early.
pub type IsCancelled<'a> = &'a (dyn Fn() -> bool + Sync);

pub struct ServiceCommand<'a> {
    /// The name of the command in messages, such as "stop".
    pub name: &'a str,
    pub script: &'a str,
    pub directory: &'a Path,
    /// The log that the output is added to. `None` discards the output.
    pub log: Option<&'a LogSetup>,
    pub timeout: Duration,
}

impl ServiceCommand<'_> {
    /// Runs the command with the environment variables of `launch`, and waits until it exits.
    pub fn run(&self, launch: &Launch, is_cancelled: IsCancelled) -> StepResult {
        self.run_recorded(launch, None, is_cancelled)
    }

    /// Like `run`. With a `recorder`, the command is recorded before it runs.
    pub fn run_recorded(
        &self,
        launch: &Launch,
        recorder: Option<&CommandRecorder>,
        is_cancelled: IsCancelled,
    ) -> StepResult {
        let Self { name, script, directory, log, timeout } = *self;
        // A service must be stoppable even if the output of its command cannot be logged.
        let (supervisor, pipe) = log.and_then(|log| log.start_supervisor().ok()).unzip();
        let process = spawn_command(launch, script, directory, pipe, recorder)?;
        let result = wait_for_command(name, process, timeout, is_cancelled);
        if let Some(supervisor) = supervisor {
            supervisor.flush();
        }
        result
    }
}

/// Starts the `written` command with the environment variables of `launch`.
pub fn spawn_command(
    launch: &Launch,
    written: &str,
    directory: &Path,
    output: Option<PipeWriter>,
    recorder: Option<&CommandRecorder>,
) -> Result<DetachedProcess, Value> {
    let mut variables = process_environment(launch);
    let mut script = Cow::Borrowed(written);
    if launch.service.compose().is_some() {
        variables = command_environment(launch, variables);
        script = with_installed_compose(written, &variables);
    }
    let spawned = match recorder {
        Some(recorder) => spawn_held(&script, directory, &variables, Input::Empty, output)
            .and_then(|held| recorder.record(held.tree()).map(|()| held.release())),
        None => spawn_detached(&script, directory, &variables, output),
    };
    spawned.map_err(|error| Value::new(error.message))
}

/// Waits until the command `name` exits. Stops it if it is cancelled or takes too long.
pub fn wait_for_command(
    name: &str,
    mut process: DetachedProcess,
    timeout: Duration,
    is_cancelled: IsCancelled,
) -> StepResult {
    let began = Instant::now();
    let reason = loop {
        match process.exit_status() {
            Some(exit) if exit.success() => return Ok(()),
            Some(exit) => {
                return Err(Value::new(format!("the {name} command ended with {exit}")));
            }
            None if is_cancelled() => break INTERRUPTED.into(),
            None if began.elapsed() > timeout => {
                break format!("the {name} command took more than {timeout:?}");
            }
            None => sleep(poll_interval(began)),
        }
    };
    _ = process.tree.stop(KILL_TIMEOUT);
    Err(Value::new(reason))
}

/// Runs the `status` command of an external service, and returns whether it succeeded. Returns
/// false for a service that is not external. For a Compose service, it asks the engine instead.
pub fn is_running_externally(launch: &Launch, root: &Path) -> bool {
    let Some(external) = &launch.service.external else { return false };
    if launch.service.compose().is_some() {
        return are_running(launch, root);
    }
    let command = ServiceCommand {
        name: "status",
        script: &external.status,
        directory: &launch.service.dir.to_path(root),
        log: None,
        timeout: STATUS_TIMEOUT,
    };
    command.run(launch, &|| false).is_ok()
}

/// How long to sleep between two polls. The interval is short at first, because most servers start
/// quickly. It then grows, so that the checks do not flood the log of a slow server.
pub fn poll_interval(began: Instant) -> Duration {
    (began.elapsed() / 32).clamp(Duration::from_millis(2), Duration::from_millis(250))
}
