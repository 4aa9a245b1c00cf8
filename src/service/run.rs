//! Stops and starts one service, waits until it is ready, and reports how that went.

use std::collections::BTreeMap;
use std::thread::sleep;
use std::time::{Duration, Instant};

use serde::Serialize;

use super::launch::environment;
use super::logs;
use super::ready::Probe;
use crate::config::Check;
use crate::error::{Error, Kind, Result};
use crate::notes::listed;
use crate::process::{Interrupt, Started, listeners_on, spawn_detached};
use crate::secret::{Redactor, Secrets, Shown};
use crate::store::Launch;
use crate::value::Value;
use crate::workspace::{Progress, Workspace};

/// How long a service with no other check must stay alive.
const SETTLE: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Ready,
    Failed,
    /// Running again as it was before a change that was rolled back.
    Restored,
    Stopped,
    AlreadyRunning,
    NotRunning,
    /// Affected by a change, and left running on the old values.
    NotRestarted,
    /// A dry run would have restarted it.
    Planned,
}

#[derive(Clone, Debug, Serialize)]
pub struct Report {
    pub service: String,
    pub status: Verdict,
    pub pid_old: Option<i32>,
    pub pid_new: Option<i32>,
    pub elapsed_ms: u128,
    /// Why it failed.
    pub reason: Option<Shown>,
    /// If it failed, the last lines that it wrote.
    pub log: Vec<Shown>,
    /// Whether this was the way back to the old values.
    pub in_rollback: bool,
}

impl Report {
    pub fn new(service: &str, status: Verdict, pid_old: Option<i32>) -> Self {
        let service = service.to_owned();
        Self {
            service,
            status,
            pid_old,
            pid_new: None,
            elapsed_ms: 0,
            reason: None,
            log: Vec::new(),
            in_rollback: false,
        }
    }
}

/// The caller holds the work tree's lock.
pub struct Runner<'a> {
    workspace: &'a Workspace,
    redactor: &'a Redactor,
    interrupt: Interrupt,
    pub interrupted: bool,
    /// The services that were stopped or started, each with the pid that it had last.
    disturbed: BTreeMap<String, Option<i32>>,
}

impl<'a> Runner<'a> {
    /// From here on, Ctrl-C fails the wait in progress instead of ending the program.
    pub fn new(workspace: &'a Workspace, redactor: &'a Redactor) -> Self {
        Self {
            workspace,
            redactor,
            interrupt: Interrupt::catch(),
            interrupted: false,
            disturbed: BTreeMap::new(),
        }
    }

    /// Ends its processes, and returns the pid that it had if it was running. The record stays.
    pub fn halt(&mut self, name: &str, progress: &mut dyn Progress) -> Result<Option<i32>> {
        let Some(mut record) = self.workspace.store.service_record(name)? else { return Ok(None) };
        let Some(pid) = record.tree.members().first().copied() else { return Ok(None) };
        progress.step(&format!("stopping {name}"));
        let cannot_stop =
            |error: Error| Error { message: format!("cannot stop {name}: {error}"), ..error };
        if record.tree.stop(record.stop_timeout).map_err(cannot_stop)? {
            let grace = record.stop_timeout;
            self.workspace.notes.note(format!("{name} ignored TERM for {grace:?}, and was killed"));
        }
        let escaped = record.tree.escaped();
        if !escaped.is_empty() {
            let note = format!(
                "left running, since it has detached itself from {name}: process {}",
                listed(escaped)
            );
            self.workspace.notes.note(note);
        }
        self.disturbed.insert(name.to_owned(), Some(pid));
        Ok(Some(pid))
    }

    pub fn has_disturbed(&self, name: &str) -> bool {
        self.disturbed.contains_key(name)
    }

    /// Stops them all before any starts, since one may be taking over another's port. One that
    /// cannot be stopped or checked is left for `relaunch` to report.
    pub fn clear_the_way<'l>(
        &mut self,
        launches: impl IntoIterator<Item = &'l Launch>,
        progress: &mut dyn Progress,
    ) {
        for launch in launches.into_iter().filter(|launch| Probe::of(launch).is_ok()) {
            _ = self.halt(&launch.service.name, progress);
        }
    }

    /// Runs services again as they were before something that failed.
    pub fn put_back(&mut self, launches: &[&Launch], progress: &mut dyn Progress) -> Vec<Report> {
        self.clear_the_way(launches.iter().copied(), progress);
        let relaunch = |launch: &&Launch| {
            let report = self.relaunch(launch, progress);
            let status =
                if report.status == Verdict::Ready { Verdict::Restored } else { report.status };
            Report { status, in_rollback: true, ..report }
        };
        launches.iter().map(relaunch).collect()
    }

    /// Stops what runs under that name, and starts `launch`. One that fails its check is left
    /// running, for the caller to decide about.
    pub fn relaunch(&mut self, launch: &Launch, progress: &mut dyn Progress) -> Report {
        let (name, began) = (&launch.service.name, Instant::now());
        let mut report = Report::new(name, Verdict::Ready, None);
        let mut log_start = None;
        let mut attempt = || -> Result<Result<(), Value>> {
            let probe = Probe::of(launch)?;
            self.halt(name, progress)?;
            report.pid_old = self.disturbed.insert(name.clone(), None).flatten();
            progress.step(&format!("waiting for {name} to be ready"));
            self.remember_secrets(launch)?;
            log_start = Some(logs::begin(self.workspace, name)?);
            self.start(launch, probe.as_ref(), &mut report.pid_new)
        };
        let reason = attempt().unwrap_or_else(|error| Err(Value::new(error.message))).err();
        if let Some(reason) = reason {
            (report.status, report.reason) = (Verdict::Failed, Some(self.redactor.text(&reason)));
            let tail = |from| logs::last_words(self.workspace, self.redactor, name, from).ok();
            report.log = log_start.and_then(tail).unwrap_or_default();
        }
        Report { elapsed_ms: began.elapsed().as_millis(), ..report }
    }

    /// Whatever it is given may turn up in its log, long after the files have changed.
    fn remember_secrets(&self, launch: &Launch) -> Result<()> {
        let mut secrets = Secrets::default();
        for (name, value) in &launch.variables {
            secrets.learn(&self.workspace.classifier, name, &value.clone().unwrap_or_default());
        }
        let mut inherited = Secrets::default();
        logs::learn_inherited(&mut inherited, &self.workspace.classifier, &launch.inherited);
        self.workspace.store.remember_launch(&secrets, &inherited)
    }

    fn start(
        &mut self,
        launch: &Launch,
        probe: Option<&Probe>,
        pid: &mut Option<i32>,
    ) -> Result<Result<(), Value>> {
        let (store, service) = (&self.workspace.store, &launch.service);
        let folder = service.dir.under(&store.repo.root);
        if !folder.is_dir() {
            return Err(Error::new(
                Kind::Service,
                format!("its folder {} does not exist", service.dir),
            ));
        }
        let log = store.log_path(&service.name);
        let mut started = spawn_detached(&service.command, &folder, &environment(launch), &log)?;
        *pid = Some(started.tree.leader.pid);
        // A process that is not on record could never be stopped.
        let record = store.new_service_record(launch, started.tree.clone());
        let mut record = record
            .and_then(|record| store.write_service_record(&record).map(|()| record))
            .inspect_err(|_| _ = started.tree.stop(service.stop_timeout))?;
        let outcome = self.wait(launch, probe, &mut started);
        record.tree = started.tree;
        store.write_service_record(&record)?;
        Ok(outcome)
    }

    fn wait(
        &mut self,
        launch: &Launch,
        probe: Option<&Probe>,
        started: &mut Started,
    ) -> Result<(), Value> {
        let (ready, began) = (&launch.service.ready, Instant::now());
        let mut last_answer: Option<Value> = None;
        let fail = |why: String, members: &[i32]| Err(Value::new(why + &squatter(probe, members)));
        loop {
            if self.interrupt.take() {
                self.interrupted = true;
                return Err(Value::new("the wait was interrupted"));
            }
            let members = started.tree.members();
            // A command that puts its server in the background ends well, and leaves members.
            match started.exit() {
                Some(exit) if !exit.success() || members.is_empty() => {
                    return fail(format!("it ended with {exit}"), &members);
                }
                _ => {}
            }
            let left = ready.timeout.saturating_sub(began.elapsed());
            match (probe, &last_answer) {
                (Some(_), Some(answer)) if left.is_zero() => {
                    return fail(format!("{} for {:?}", answer.expose(), ready.timeout), &members);
                }
                (Some(probe), _) => {
                    match probe.ask(&members, left.clamp(SETTLE / 4, 10 * SETTLE)) {
                        Ok(()) => return Ok(()),
                        Err(answer) => last_answer = Some(answer),
                    }
                }
                (None, _) if matches!(ready.check, Check::None) || began.elapsed() >= SETTLE => {
                    return Ok(());
                }
                (None, _) => {}
            }
            // Often at first, since most servers are quick; then without flooding a slow one's log.
            sleep((began.elapsed() / 16).clamp(Duration::from_millis(3), SETTLE / 2));
        }
    }
}

/// Names another process that holds the service's port, which is the usual reason for a failure.
fn squatter(probe: Option<&Probe>, members: &[i32]) -> String {
    let holder = |probe: &Probe| {
        let pid = listeners_on(probe.port).into_iter().find(|pid| !members.contains(pid))?;
        Some(format!("; port {} is held by process {pid}, which is not part of it", probe.port))
    };
    probe.filter(|probe| probe.is_local()).and_then(holder).unwrap_or_default()
}
