//! Waits until a service that was just started is ready.
//!
//! This code does not use the store, so several waits can run in parallel.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread::sleep;
use std::time::{Duration, Instant};

use super::commands::{
    INTERRUPTED, IsCancelled, SETTLE_TIME, ServiceCommand, StepResult, poll_interval,
};
use super::crash_watch::{CrashWatch, Goal};
use super::probe::Probe;
use crate::config::{ReadinessCheck, SETTINGS_FILE};
use crate::display::comma_list;
use crate::fs::LogPosition;
use crate::process::{
    DetachedProcess, ProcessTree, Supervisor, listeners_on, ports_of, socket_owners,
};
use crate::store::Launch;
use crate::value::Value;

const MIN_CHECK_TIMEOUT: Duration = Duration::from_millis(250);
const MAX_CHECK_TIMEOUT: Duration = Duration::from_secs(10);
/// The operating system assigns ports from this number up to programs that ask for any free port.
const FIRST_EPHEMERAL_PORT: u16 = 32768;

/// The wait for one service to become ready.
pub struct ReadinessWait<'a> {
    pub launch: &'a Launch,
    pub timeout: Duration,
    pub directory: PathBuf,
    /// The process that logs the output of this run, and searches it for the `ready` pattern.
    pub supervisor: Option<Supervisor>,
    /// Where the output of the service's own command starts.
    pub output_start: LogPosition,
    /// The ports that the service listened on before it was stopped.
    pub previous_ports: BTreeSet<u16>,
    /// See `PreviousRun::task_runner_ports`.
    pub task_runner_ports: Option<usize>,
    /// The previous ports that the service no longer listens on, although it is ready.
    pub lost_ports: BTreeSet<u16>,
    /// The new process. `None` for an external service.
    pub process: Option<DetachedProcess>,
}

/// What one wait keeps between two runs of the readiness check.
struct CheckState {
    began: Instant,
    probe: Option<Probe>,
    /// Since when the service has been listening on any port without a break.
    listening_since: Option<Instant>,
}

impl ReadinessWait<'_> {
    /// Repeats the readiness check until it passes, the service exits, its app has crashed under a
    /// reloader, or the timeout is reached.
    pub fn wait(&mut self, is_cancelled: IsCancelled) -> StepResult {
        let ready = &self.launch.service.ready;
        let began = Instant::now();
        let probe = Probe::for_launch(self.launch).map_err(|error| Value::new(error.message))?;
        let mut expected_ports = self.previous_ports.clone();
        expected_ports
            .extend(probe.iter().filter(|probe| probe.must_own_port()).map(|probe| probe.port));
        let goal = self.goal(probe.as_ref());
        let tree =
            self.process.as_ref().map_or_else(ProcessTree::empty, |process| process.tree.clone());
        // The watch is shared with the callback that ends a check which hangs.
        let watch = Mutex::new(CrashWatch::new(tree, goal, self.output_start.clone()));
        let should_end_check = || is_cancelled() || lock(&watch).alarm().is_some();
        let mut state = CheckState { began, probe, listening_since: None };
        let mut next_check = began;
        loop {
            if is_cancelled() {
                return Err(Value::new(INTERRUPTED));
            }
            let alarm = lock(&watch).alarm();
            if alarm.is_none() && self.can_postpone_check(&state) {
                sleep(poll_interval(began));
                continue;
            }
            let members =
                self.process.as_mut().map(|process| process.tree.members()).unwrap_or_default();
            let fail = |reason: String| {
                Err(Value::new(reason + &describe_port_conflict(&expected_ports, &members)))
            };
            // A command that starts its server in the background exits with success and leaves
            // processes behind. That is not a failure.
            if let Some(exit) = self.process.as_mut().and_then(DetachedProcess::exit_status)
                && (!exit.success() || members.is_empty())
            {
                return fail(format!("the process ended with {exit}"));
            }
            if let Some(reason) = alarm {
                return fail(reason);
            }
            let time_left = self.timeout.saturating_sub(began.elapsed());
            if Instant::now() >= next_check || time_left.is_zero() {
                let timeout = time_left.clamp(MIN_CHECK_TIMEOUT, MAX_CHECK_TIMEOUT);
                let result = self
                    .check_once(&mut state, &members, timeout, &should_end_check)
                    .and_then(|()| self.confirm(&lock(&watch), goal, &members, time_left));
                match result {
                    // The next round reports why the check was ended.
                    Err(_) if should_end_check() => continue,
                    Ok(()) => {
                        if matches!(ready.check, ReadinessCheck::Automatic)
                            && self.previous_ports.len() > 1
                        {
                            self.lost_ports = self.missing_ports(&ports_of(&members));
                        }
                        return Ok(());
                    }
                    Err(reason) if time_left.is_zero() => {
                        let mut reason = format!("{} for {:?}", reason.expose(), self.timeout);
                        if let Some(probe) = &state.probe {
                            // A program on another address of the same port is not the cause.
                            if probe.own_addresses(&members).is_ok() {
                                return Err(Value::new(reason));
                            }
                            reason += &describe_wrong_port(probe, &members);
                        }
                        return fail(reason);
                    }
                    Err(_) => next_check = Instant::now() + ready.interval.unwrap_or_default(),
                }
            }
            sleep(poll_interval(began));
        }
    }

    fn goal(&self, probe: Option<&Probe>) -> Goal {
        let port_count = self.previous_ports.range(..FIRST_EPHEMERAL_PORT).count();
        match (probe, &self.launch.service.ready.check) {
            _ if self.task_runner_ports.is_some() && port_count > 1 => Goal::PortCount(port_count),
            (Some(probe), _) if probe.must_own_port() => Goal::Port(probe.port),
            (_, ReadinessCheck::Automatic) if !self.previous_ports.is_empty() => {
                Goal::PortCount(port_count.max(1))
            }
            (_, ReadinessCheck::Automatic | ReadinessCheck::Process) => Goal::Survival,
            _ => Goal::Signal,
        }
    }

    /// Makes sure that the app has passed the check, and not only the reloader that runs it. A
    /// reloader stays alive, prints, and may hold the port, all without a working app.
    fn confirm(
        &self,
        watch: &CrashWatch,
        goal: Goal,
        members: &[i32],
        time_left: Duration,
    ) -> StepResult {
        let check = &self.launch.service.ready.check;
        if self.task_runner_ports.is_some()
            && !matches!(check, ReadinessCheck::Automatic | ReadinessCheck::None)
        {
            self.check_task_runner(&socket_owners(members).served_ports())?;
        }
        if matches!(check, ReadinessCheck::Http { .. } | ReadinessCheck::None) {
            return Ok(());
        }
        let workers = watch.read_workers(members);
        let crash = match goal {
            Goal::Port(port) if !workers.has_abandoned_socket(port) => None,
            Goal::Port(_) | Goal::PortCount(_) => workers.reloader_crash(),
            Goal::Signal | Goal::Survival => workers.crash(),
        };
        if let Some(crash) = crash {
            return Err(Value::new(&crash.reason));
        }
        if matches!(goal, Goal::Signal | Goal::Survival) && workers.awaits_server() {
            return Err(Value::new("the app did not listen on a port"));
        }
        if !matches!(goal, Goal::Survival) || !watch.is_app_younger_than(&workers, SETTLE_TIME) {
            return Ok(());
        }
        // The check itself has passed, so an app that is only slow does not fail at the timeout.
        if time_left.is_zero() && !watch.has_fatal_stall() {
            return Ok(());
        }
        Err(Value::new("the app did not run"))
    }

    /// A full check lists all processes, which takes CPU time from the starting service. At first
    /// it is therefore postponed while the port does not even accept a connection.
    fn can_postpone_check(&mut self, state: &CheckState) -> bool {
        let has_exited = self.process.as_mut().and_then(DetachedProcess::exit_status).is_some();
        let is_closed = |probe: &Probe| probe.must_own_port() && !probe.connects(MIN_CHECK_TIMEOUT);
        !has_exited
            && self.launch.service.ready.interval.is_none()
            && state.began.elapsed() < self.timeout.min(SETTLE_TIME)
            && state.probe.as_ref().is_some_and(is_closed)
    }

    fn check_once(
        &self,
        state: &mut CheckState,
        members: &[i32],
        timeout: Duration,
        is_cancelled: IsCancelled,
    ) -> StepResult {
        if let Some(probe) = &state.probe {
            return probe.check(members, timeout, is_cancelled);
        }
        let service = &self.launch.service;
        let run = |name, script| {
            let command =
                ServiceCommand { name, script, directory: &self.directory, log: None, timeout };
            command.run(self.launch, is_cancelled)
        };
        match &service.ready.check {
            ReadinessCheck::Command { command } => run("readiness check", command),
            ReadinessCheck::Log { .. } => self.check_log(),
            ReadinessCheck::Automatic if !self.previous_ports.is_empty() => {
                self.check_ports(members, &mut state.listening_since)
            }
            ReadinessCheck::None => Ok(()),
            // There is nothing to check, so the service only has to stay alive for a moment.
            _ if state.began.elapsed() < SETTLE_TIME.min(self.timeout) => Err(Value::default()),
            _ => match &service.external {
                Some(external) if self.process.is_none() => run("status", &external.status),
                _ => Ok(()),
            },
        }
    }

    fn check_log(&self) -> StepResult {
        if self.supervisor.as_ref().is_some_and(Supervisor::has_matched) {
            Ok(())
        } else {
            Err(Value::new("the output did not match the `ready` pattern"))
        }
    }

    /// The previous ports that are not in `current`, if the service now has fewer ports. Ephemeral
    /// ports come and go: losing one does not count, but a new one can replace a fixed port.
    fn missing_ports(&self, current: &BTreeSet<u16>) -> BTreeSet<u16> {
        let previous_fixed = self.previous_ports.range(..FIRST_EPHEMERAL_PORT);
        let fixed_before = previous_fixed.clone().count();
        let fixed_now = current.range(..FIRST_EPHEMERAL_PORT).count();
        let new_ephemeral =
            (current.len() - fixed_now).saturating_sub(self.previous_ports.len() - fixed_before);
        if fixed_now + new_ephemeral >= fixed_before {
            return BTreeSet::new();
        }
        previous_fixed.filter(|port| !current.contains(port)).copied().collect()
    }

    /// A task runner keeps running when one of its apps exits, so all of its ports are required.
    fn check_task_runner(&self, current: &BTreeSet<u16>) -> StepResult {
        let missing = self.missing_ports(current);
        if self.task_runner_ports.is_none() || missing.is_empty() {
            return Ok(());
        }
        Err(Value::new(format!("the service did not listen on port {}", comma_list(missing))))
    }

    /// The default check: the service listens again. A previous port, or a port that a variable
    /// names, passes at once. Any other port could belong to a debugger or be the service's new
    /// port, so it passes only after a delay.
    fn check_ports(&self, members: &[i32], listening_since: &mut Option<Instant>) -> StepResult {
        let current = socket_owners(members).served_ports();
        self.check_task_runner(&current)?;
        let is_in_variable = |port: &u16| {
            let mut values = self.launch.variables.values().flatten();
            values.any(|value| value.expose().rsplit(':').next() == Some(&port.to_string()))
        };
        let all_expected =
            current.iter().all(|port| self.previous_ports.contains(port) || is_in_variable(port));
        if current.is_empty() {
            *listening_since = None;
        } else {
            listening_since.get_or_insert_with(Instant::now);
        }
        let has_fewer_ports =
            current.len() < self.previous_ports.len().max(self.task_runner_ports.unwrap_or(0));
        let delay = if has_fewer_ports { 5 * SETTLE_TIME } else { SETTLE_TIME };
        let has_settled = listening_since.is_some_and(|since| since.elapsed() >= delay);
        if (all_expected && !has_fewer_ports) || has_settled {
            Ok(())
        } else {
            Err(Value::new("the service did not listen on a port"))
        }
    }
}

fn lock(watch: &Mutex<CrashWatch>) -> MutexGuard<'_, CrashWatch> {
    watch.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Text to append to the failure reason if the service listens on a port that the check does not
/// use. This happens when the check has a fixed port number and `PORT` changes.
fn describe_wrong_port(probe: &Probe, members: &[i32]) -> String {
    let ports = ports_of(members);
    if ports.is_empty() || ports.contains(&probe.port) || !probe.must_own_port() {
        return String::new();
    }
    format!(
        "; it listens on {}, but `ready` in {SETTINGS_FILE} checks a different port",
        comma_list(ports)
    )
}

/// Text to append to the failure reason if another process listens on one of the service's ports,
/// which is the most common cause of a failure.
fn describe_port_conflict(ports: &BTreeSet<u16>, members: &[i32]) -> String {
    let conflict = |port: &u16| {
        let pid = listeners_on(*port).into_iter().find(|pid| !members.contains(pid))?;
        Some(format!("; port {port} is held by process {pid}, which is not part of the service"))
    };
    ports.iter().find_map(conflict).unwrap_or_default()
}
