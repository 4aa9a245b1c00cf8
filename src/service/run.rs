//! Stops and starts services in their order, side by side where they do not depend on each other.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use super::climb::Climb;
use super::launch::environment;
use super::order::waves;
use super::ready::Probe;
use super::secrets;
use super::stop::{Former, stop};
use super::wait::{Ascent, Attempt, GivesUp, is_up};
use super::{Report, Verdict, logs};
use crate::error::{Error, Kind, Result};
use crate::notes::listed;
use crate::process::{Interrupt, Tree, spawn_detached};
use crate::secret::{Redactor, Secrets, Shown};
use crate::store::{Launch, ServiceRecord};
use crate::threads::side_by_side;
use crate::value::Value;
use crate::workspace::{Progress, Workspace};

/// The caller holds the work tree's lock.
pub struct Runner<'a> {
    workspace: &'a Workspace,
    redactor: &'a Redactor,
    interrupt: Interrupt,
    /// The caller's, which holds for new values and not for the way back.
    patience: Option<Duration>,
    pub interrupted: bool,
    /// The services that were stopped or started, each as it last ran.
    disturbed: BTreeMap<String, Former>,
}

impl<'a> Runner<'a> {
    /// From here on, Ctrl-C fails the wait in progress instead of ending the program.
    pub fn new(workspace: &'a Workspace, redactor: &'a Redactor) -> Self {
        Self {
            workspace,
            redactor,
            interrupt: Interrupt::catch(),
            patience: workspace.caller.patience,
            interrupted: false,
            disturbed: BTreeMap::new(),
        }
    }

    pub fn has_disturbed(&self, name: &str) -> bool {
        self.disturbed.contains_key(name)
    }

    /// Stops them, those that others depend on last. The records stay.
    pub fn halt(
        &mut self,
        names: &[&str],
        progress: &mut dyn Progress,
    ) -> Vec<(String, Result<Report>)> {
        let (mut outcomes, store) = (Vec::new(), &self.workspace.store);
        let mut stopped = Vec::new();
        for wave in waves(&self.workspace.config, names, |name| name).into_iter().rev() {
            let mut jobs = Vec::new();
            for name in wave {
                let record = store.service_record(name);
                match record.and_then(|record| {
                    record.map(|record| Ok((store.launch_of(&record)?, record))).transpose()
                }) {
                    Ok(Some((launch, record))) => jobs.push((record, launch, store.log_path(name))),
                    Ok(None) => outcomes.push((
                        (*name).to_owned(),
                        Ok(Report::new(name, Verdict::NotRunning, None)),
                    )),
                    Err(error) => outcomes.push(((*name).to_owned(), Err(error))),
                }
            }
            jobs.iter()
                .for_each(|(record, ..)| progress.step(&format!("stopping {}", record.name)));
            let root = &store.repo.root;
            let ended = side_by_side(&mut jobs, |(record, launch, log)| {
                stop(record, launch.as_ref(), [root, log])
            });
            for ((record, ..), ended) in jobs.into_iter().zip(ended) {
                let report = self.note_stop(&record, ended);
                if report.as_ref().is_ok_and(|report| report.status == Verdict::Stopped) {
                    stopped.push(record.clone());
                }
                outcomes.push((record.name, report));
            }
        }
        self.note_escaped(&stopped);
        outcomes
    }

    /// Names the processes that have detached themselves from the `stopped` services.
    fn note_escaped(&self, stopped: &[ServiceRecord]) {
        let trees: Vec<_> = stopped.iter().map(|record| &record.tree).collect();
        for (ServiceRecord { name, .. }, pids) in stopped.iter().zip(Tree::escaped(&trees)) {
            if !pids.is_empty() {
                self.workspace.notes.note(format!(
                    "left running, since it has detached itself from {name}: process {}",
                    listed(pids)
                ));
            }
        }
    }

    fn note_stop(
        &mut self,
        record: &ServiceRecord,
        ended: Result<(Former, bool)>,
    ) -> Result<Report> {
        let (name, notes) = (&record.name, &self.workspace.notes);
        let (former, was_killed) = ended
            .map_err(|error| Error { message: format!("cannot stop {name}: {error}"), ..error })?;
        if !former.was_running {
            return Ok(Report::new(name, Verdict::NotRunning, None));
        }
        if was_killed {
            notes
                .note(format!("{name} ignored TERM for {:?}, and was killed", record.stop_timeout));
        }
        let report = Report::new(name, Verdict::Stopped, former.pid);
        // After a start that failed, the ports to wait for are still those of the last good run.
        let ports = self
            .disturbed
            .remove(name)
            .map(|earlier| earlier.ports)
            .filter(|ports| !ports.is_empty());
        self.disturbed
            .insert(name.clone(), Former { ports: ports.unwrap_or(former.ports), ..former });
        Ok(report)
    }

    /// Runs services again as they were before something that failed.
    pub fn put_back(&mut self, launches: &[&Launch], progress: &mut dyn Progress) -> Vec<Report> {
        self.patience = None;
        let was_interrupted = std::mem::take(&mut self.interrupted);
        let reports = self.relaunch(launches, &|_| false, progress);
        self.interrupted |= was_interrupted;
        let mut reports: Vec<_> =
            reports.into_iter().map(|report| Report { in_rollback: true, ..report }).collect();
        reports
            .iter_mut()
            .filter(|report| report.status == Verdict::Ready)
            .for_each(|report| report.status = Verdict::Restored);
        // After a second Ctrl-C, some were never tried.
        for name in launches.iter().map(|launch| &launch.service.name) {
            if reports.iter().all(|report| report.service != *name) {
                let reason = Some(self.redactor.text(&Value::new("it was not started")));
                reports.push(Report {
                    in_rollback: true,
                    reason,
                    ..Report::new(name, Verdict::Failed, None)
                });
            }
        }
        reports
    }

    /// Stops them all, since one may be taking over another's port, and starts each launch. One that
    /// fails its check is left running. If it `is_vital`, or on Ctrl-C, the rest are not waited for.
    pub fn relaunch(
        &mut self,
        launches: &[&Launch],
        is_vital: &(dyn Fn(&str) -> bool + Sync),
        progress: &mut dyn Progress,
    ) -> Vec<Report> {
        let mut obstacles: BTreeMap<_, _> = launches
            .iter()
            .filter_map(|l| Some((l.service.name.clone(), self.check(l).err()?)))
            .collect();
        let stops = launches.iter().map(|launch| &launch.service).filter(|service| {
            // Its declaration may have changed since git env itself started it.
            let has_processes = || {
                self.workspace
                    .store
                    .service_record(&service.name)
                    .is_ok_and(|record| record.is_some_and(|record| !record.tree.is_empty()))
            };
            !obstacles.contains_key(&service.name)
                && service
                    .outside
                    .as_ref()
                    .is_none_or(|outside| outside.restart.is_none() || has_processes())
        });
        let stops: Vec<_> = stops.map(|service| service.name.as_str()).collect();
        obstacles.extend(
            self.halt(&stops, progress)
                .into_iter()
                .filter_map(|(name, outcome)| Some((name, outcome.err()?))),
        );

        let mut reports = Vec::new();
        for mut wave in
            waves(&self.workspace.config, launches.iter().copied(), |launch| &launch.service.name)
        {
            for launch in wave.extract_if(.., |launch| obstacles.contains_key(&launch.service.name))
            {
                let reason =
                    self.redactor.text(&Value::new(&obstacles[&launch.service.name].message));
                reports.push(Report {
                    reason: Some(reason),
                    ..Report::new(&launch.service.name, Verdict::Failed, None)
                });
            }
            let has_failed = |reports: &[Report]| {
                reports
                    .iter()
                    .any(|report| report.status == Verdict::Failed && is_vital(&report.service))
            };
            if self.interrupted || has_failed(&reports) {
                break;
            }
            reports.extend(self.raise(&wave, is_vital, progress));
        }
        reports
    }

    /// What can be known to fail before the old process is touched.
    fn check(&self, launch: &Launch) -> Result<()> {
        let dir = &launch.service.dir;
        if !dir.under(&self.workspace.repo().root).is_dir() {
            return Err(Error::new(Kind::Service, format!("its folder {dir} does not exist")));
        }
        Probe::of(launch).map(drop)
    }

    fn raise(
        &mut self,
        wave: &[&Launch],
        is_vital: &(dyn Fn(&str) -> bool + Sync),
        progress: &mut dyn Progress,
    ) -> Vec<Report> {
        let (began, [interrupted, abandoned]) =
            (Instant::now(), [const { AtomicBool::new(false) }; 2]);
        let remembered = self.remember_secrets(wave);
        let mut climbs: Vec<_> =
            wave.iter().map(|launch| self.begin(launch, remembered.clone())).collect();
        let interrupt = &self.interrupt;
        let gives_up = || {
            interrupted.fetch_or(interrupt.take(), Ordering::SeqCst)
                || interrupted.load(Ordering::SeqCst)
                || abandoned.load(Ordering::SeqCst)
        };
        let step = |climb: &mut Climb, work: &(dyn Fn(&mut Climb, GivesUp) -> Attempt + Sync)| {
            climb.outcome = climb.outcome.clone().and_then(|()| work(climb, &gives_up));
            climb.took = began.elapsed();
            let is_fatal = climb.outcome.is_err() && is_vital(&climb.ascent.launch.service.name);
            climb.was_abandoned |= climb.outcome.is_err()
                && !climb.is_cause
                && abandoned.fetch_or(is_fatal, Ordering::SeqCst);
            climb.is_cause = climb.outcome.is_err() && !climb.was_abandoned;
        };
        // One at a time: in a monorepo, two of them may install into the same folder.
        for climb in climbs.iter_mut().filter(|it| it.ascent.launch.service.before_start.is_some())
        {
            let name = &climb.ascent.launch.service.name;
            progress.step(&format!("running the before_start command of {name}"));
            step(climb, &|climb, gives_up| climb.run_before_start(gives_up));
        }
        wave.iter().for_each(|launch| {
            progress.step(&format!("waiting for {} to be ready", launch.service.name))
        });
        side_by_side(&mut climbs, |climb| step(climb, &|climb, gives_up| climb.prepare(gives_up)));
        for climb in climbs.iter_mut().filter(|climb| climb.outcome.is_ok() && !gives_up()) {
            climb.outcome = self.start(climb).map_err(|error| Value::new(error.message));
        }
        side_by_side(&mut climbs, |climb| {
            step(climb, &|climb, gives_up| climb.ascent.wait(gives_up))
        });
        self.interrupted |= interrupted.load(Ordering::SeqCst);
        climbs.into_iter().filter_map(|climb| self.conclude(climb)).collect()
    }

    /// The start fails unless the launch's secrets were `remembered`.
    fn begin<'l>(&mut self, launch: &'l Launch, remembered: Result<()>) -> Climb<'l> {
        let (store, name) = (&self.workspace.store, &launch.service.name);
        let former = self.disturbed.entry(name.clone()).or_default();
        let restarts =
            launch.service.outside.as_ref().is_some_and(|outside| outside.restart.is_some());
        former.was_running |= restarts && is_up(launch, &store.repo.root);
        let former = Former {
            pid: former.pid.take(),
            stopping: std::mem::take(&mut former.stopping),
            ..former.clone()
        };
        let log_start = remembered.and_then(|()| logs::begin(self.workspace, name));
        let ascent = Ascent {
            launch,
            timeout: self.patience.unwrap_or(launch.service.ready.timeout),
            folder: launch.service.dir.under(&store.repo.root),
            log: store.log_path(name),
            log_start: log_start.as_ref().ok().copied(),
            own_start: 0,
            ports: former.ports.clone(),
            lost: BTreeSet::new(),
            started: None,
        };
        let outcome = log_start.map(drop).map_err(|error| Value::new(error.message));
        Climb {
            ascent,
            former,
            record: None,
            outcome,
            took: Duration::ZERO,
            is_cause: false,
            was_abandoned: false,
        }
    }

    /// Whatever a service is given may turn up in its log, long after the files have changed.
    fn remember_secrets(&self, launches: &[&Launch]) -> Result<()> {
        let (mut secrets, mut inherited) = (Secrets::default(), Secrets::default());
        let variables: BTreeSet<_> = launches.iter().flat_map(|launch| &launch.variables).collect();
        for (name, value) in variables {
            secrets.learn(&self.workspace.classifier, name, &value.clone().unwrap_or_default());
        }
        for variables in BTreeSet::from_iter(launches.iter().map(|launch| &launch.inherited)) {
            secrets::learn_inherited(&mut inherited, &self.workspace.classifier, variables);
        }
        self.workspace.store.remember_launch(&secrets, &inherited)
    }

    fn start(&self, climb: &mut Climb) -> Result<()> {
        let (store, ascent) = (&self.workspace.store, &mut climb.ascent);
        let service = &ascent.launch.service;
        if service.outside.is_none() {
            ascent.started = Some(spawn_detached(
                &service.command,
                &ascent.folder,
                &environment(ascent.launch),
                &ascent.log,
            )?);
        }
        let tree = ascent.started.as_ref().map_or_else(Tree::empty, |started| started.tree.clone());
        // A process that is not on record could never be stopped.
        let record = store.new_service_record(ascent.launch, tree).and_then(|mut record| {
            record.ports.clone_from(&ascent.ports);
            store.write_service_record(&record).map(|()| record)
        });
        let end = |_: &Error| {
            ascent
                .started
                .iter_mut()
                .for_each(|started| _ = started.tree.stop(service.stop_timeout))
        };
        record.inspect_err(end).map(|record| climb.record = Some(record))
    }

    /// `None` for one that was not waited for, since another had failed.
    fn conclude(&self, climb: Climb) -> Option<Report> {
        let Climb { ascent, former, record, outcome, took, was_abandoned, .. } = climb;
        let (name, pid_new) = (
            &ascent.launch.service.name,
            ascent.started.as_ref().map(|started| started.tree.leader.pid),
        );
        if outcome.is_ok() && !ascent.lost.is_empty() {
            self.workspace
                .notes
                .note(format!("{name} no longer listens on port {}", listed(&ascent.lost)));
        }
        if let Some((mut record, started)) =
            record.zip(ascent.started).filter(|(record, started)| record.tree != started.tree)
        {
            record.tree = started.tree.clone();
            // Its session still finds the members that were seen since.
            _ = self.workspace.store.write_service_record(&record);
        }
        let (elapsed_ms, was_running) = ((took + former.stopping).as_millis(), former.was_running);
        let mut report = Report {
            pid_new,
            elapsed_ms,
            was_running,
            ..Report::new(name, Verdict::Ready, former.pid)
        };
        if let Err(reason) = outcome {
            (report.status, report.reason) = (Verdict::Failed, Some(self.redactor.text(&reason)));
            // What a found service inherited is in the index only since its launch.
            let newer = self
                .workspace
                .redactor(&Secrets::default())
                .unwrap_or_else(|_| Redactor::by_shape());
            let last_words =
                |from| logs::last_words(self.workspace, self.redactor, name, from).ok();
            let lines = ascent.log_start.and_then(last_words).unwrap_or_default();
            let again = |line: Shown| {
                if self.workspace.caller.reveal {
                    line
                } else {
                    newer.text(&Value::new(line.as_str()))
                }
            };
            report.log = lines.into_iter().map(again).collect();
        }
        (!was_abandoned).then_some(report)
    }
}
