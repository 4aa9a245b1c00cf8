//! Runs one trial: writes its config, restarts services, runs the command, and restores the config.

use std::collections::BTreeMap;
use std::io;

use super::cleanup::{COMMAND_GRACE_PERIOD, Cleanup};
use super::request::{BisectObserver, BisectRequest, TrialSubject};
use super::search::Verdict;
use crate::diagnostic::{HistoryHint, HistoryNote};
use crate::error::{Error, Kind, Result};
use crate::fs::TreePath;
use crate::history::differences::Differences;
use crate::process::{Guard, OutputSink, Program, ShutdownSignals, Stream};
use crate::project::{Project, Selection};
use crate::run::{CommandVariables, command_variables};
use crate::secret::{Flow, Redactor, Secrets, StreamMask};
use crate::service::{self, ReportStatus, Runner, TrialService};
use crate::store::{Journal, KeptAnswers, Launch, State, StoreWriter, TrialConfig};
use crate::value::Value;

/// The exit status with which a command says that it cannot test this config.
const SKIP_STATUS: i32 = 125;

/// What stays the same in all trials.
#[derive(Clone, Copy)]
pub struct Setup<'a> {
    pub project: &'a Project,
    pub selection: &'a Selection,
    pub store: &'a StoreWriter<'a>,
    pub request: &'a BisectRequest,
    pub differences: &'a Differences<'a>,
    /// The good config, byte for byte, as it can be written to the work tree.
    pub good_files: &'a State,
    /// The secrets of the good config and of the current config.
    pub secrets: &'a Secrets,
    pub redactor: &'a Redactor,
    /// The services that the trials may restart.
    pub services: &'a [TrialService],
    pub signals: &'a ShutdownSignals,
    pub guard: &'a Guard,
}

pub struct Trials<'a> {
    setup: Setup<'a>,
    /// The project without the shell's copies of the current values.
    command_project: Project,
    /// The launch that a trial has last given to each service, or `None` if it stopped the service.
    launches: BTreeMap<String, Option<Launch>>,
    /// What the trials have fetched, so that no secret is asked for twice.
    answers: KeptAnswers,
    pub observer: &'a mut dyn BisectObserver,
    pub journal: Journal,
    pub runner: Runner<'a>,
    pub cleanup: Cleanup,
    /// How many trials have been started.
    pub count: usize,
}

impl<'a> Trials<'a> {
    /// The work tree must still have the current config.
    pub fn new(
        setup: Setup<'a>,
        journal: Journal,
        cleanup: Cleanup,
        observer: &'a mut dyn BisectObserver,
    ) -> Self {
        let Setup { project, selection, request, redactor, .. } = setup;
        let values =
            |project: &Project| Ok(command_variables(project, selection, &request.command)?.values);
        Self {
            setup,
            command_project: project.without_copied_values(&project.inherited, values),
            launches: BTreeMap::new(),
            answers: KeptAnswers::default(),
            observer,
            journal,
            runner: Runner::new(project, redactor),
            cleanup,
            count: 0,
        }
    }

    pub fn run(&mut self, trial: &State, subject: TrialSubject) -> Result<Verdict> {
        let Setup { store, differences, .. } = self.setup;
        self.check_not_interrupted()?;
        self.count += 1;
        self.observer.trial_started(self.count, subject);
        let links = &differences.links_removed_in(trial);
        let config = TrialConfig { current: differences.current, trial, links };
        let written = store.begin_trial(&mut self.journal, &config);
        let verdict = written.and_then(|()| self.test_unless_edited(trial));
        store.end_trial(&mut self.journal)?;
        self.check_not_interrupted()?;
        let paths = differences.current.files.keys().chain(trial.files.keys());
        self.check_not_edited(differences.current, paths)?;
        let verdict = verdict?;
        self.observer.trial_ended(self.count, verdict);
        Ok(verdict)
    }

    fn check_not_interrupted(&self) -> Result<()> {
        match self.setup.signals.signal() {
            Some(_) => Err(Error::new(Kind::Refused, "the bisect was interrupted")),
            None => Ok(()),
        }
    }

    /// After an edit, the verdicts would be about different configs.
    fn check_not_edited<'p>(
        &self,
        expected: &State,
        paths: impl IntoIterator<Item = &'p TreePath>,
    ) -> Result<()> {
        for path in paths {
            if self.setup.store.read_file(path)?.as_ref() != expected.content(path) {
                let message = format!("{path} was edited during the bisect, so the bisect stopped");
                return Err(Error::new(Kind::Conflict, message).hint(HistoryHint::BisectAgain));
            }
        }
        Ok(())
    }

    /// The end of the trial can hide an edit, because it reverts whatever equals the trial's values.
    fn test_unless_edited(&mut self, trial: &State) -> Result<Verdict> {
        let verdict = self.test(trial);
        self.check_not_edited(trial, &self.setup.differences.current.differing_files(trial))?;
        verdict
    }

    fn test(&mut self, trial: &State) -> Result<Verdict> {
        let are_ready = self.restart_services(trial)?;
        if self.setup.request.command.is_empty() {
            return Ok(if are_ready { Verdict::Good } else { Verdict::Bad });
        }
        self.check_not_interrupted()?;
        self.run_command(trial)
    }

    /// Returns whether the services are ready. If that is the test, all of them are restarted,
    /// because a service may read files that it does not declare. For a command, only the services
    /// that the trial affects are restarted.
    fn restart_services(&mut self, trial: &State) -> Result<bool> {
        let Setup { project, request, redactor, services, .. } = self.setup;
        let tests_readiness = request.command.is_empty();
        let mut launches = Vec::new();
        for service in services {
            match self.plan_launch(service, trial) {
                Ok(launch) if tests_readiness || self.needs_restart(service, &launch) => {
                    self.restore_later(service)?;
                    launches.push(launch);
                }
                Ok(_) => {}
                Err(error) => {
                    let reason = redactor.text(&Value::new(error.message));
                    self.observer.service_cannot_start(service.name(), &reason);
                    if tests_readiness {
                        return Ok(false);
                    }
                    self.restore_later(service)?;
                    self.stop_for_trial(service.name())?;
                }
            }
        }
        let to_start = Vec::from_iter(&launches);
        let reports = project
            .notes
            .muted(|| self.runner.relaunch(&to_start, &|_| tests_readiness, self.observer));
        self.launches.extend(launches.into_iter().map(|new| (new.service.name.clone(), Some(new))));
        self.check_not_interrupted()?;
        let failed =
            Vec::from_iter(reports.iter().filter(|report| report.status == ReportStatus::Failed));
        for report in &failed {
            self.observer.service_failed(report);
            // If no new process was started, the old one may still be running.
            if !tests_readiness && report.pid_new.is_none() {
                self.stop_for_trial(&report.service)?;
            }
        }
        Ok(failed.is_empty())
    }

    fn plan_launch(&mut self, service: &TrialService, trial: &State) -> Result<Launch> {
        let Setup { project, selection, differences, .. } = self.setup;
        let states = [differences.current, trial];
        let launch = project
            .notes
            .muted(|| service.plan_launch(project, selection, states, &mut self.answers))?;
        self.runner.validate(&launch)?;
        Ok(launch)
    }

    /// Stops a service that cannot get the trial's values, so that the command cannot test others.
    fn stop_for_trial(&mut self, name: &str) -> Result<()> {
        if matches!(self.launches.insert(name.to_owned(), None), Some(None)) {
            return Ok(());
        }
        self.setup.project.notes.muted(|| self.runner.stop_all(&[name], self.observer))
    }

    fn needs_restart(&self, service: &TrialService, wanted: &Launch) -> bool {
        let running =
            self.launches.get(service.name()).map_or(service.original_launch(), Option::as_ref);
        running.is_none_or(|running| service.needs_restart(running, wanted))
    }

    /// Must be called before `service` is stopped or started, because a kill can come at any time.
    fn restore_later(&mut self, service: &TrialService) -> Result<()> {
        if self.cleanup.services.iter().any(|other| other.name() == service.name()) {
            return Ok(());
        }
        self.cleanup.services.push(service.clone());
        self.setup.guard.set_task(&self.cleanup)
    }

    fn run_command(&mut self, trial: &State) -> Result<Verdict> {
        let Setup { project, selection, request, differences, redactor, signals, .. } = self.setup;
        let CommandVariables { values, mut secrets, .. } = self.variables();
        let states = [differences.earlier, differences.current, trial];
        secrets.add(&service::collect_secrets(project, selection, &states));
        let past_secrets = project.store.past_secrets()?;
        let mask = StreamMask::new(&project.classifier, &secrets.with_encodings(), &past_secrets);

        let program =
            Program { command: request.command.clone(), variables: values, keeps_non_utf8: true };
        let output = &mut RedactedOutput { mask, observer: &mut *self.observer };
        let is_cancelled = || signals.signal().is_some();
        let status =
            program.run_detached(output, &is_cancelled, COMMAND_GRACE_PERIOD).map_err(|error| {
                let name = redactor.text(&Value::new(request.command[0].to_string_lossy()));
                Error::new(Kind::Io, format!("cannot run {name}: {error}"))
            })?;
        self.check_not_interrupted()?;
        match status.and_then(|status| status.code()) {
            Some(0) => Ok(Verdict::Good),
            Some(SKIP_STATUS) => Ok(Verdict::Skip),
            Some(1..=127) => Ok(Verdict::Bad),
            _ => {
                let status = status.unwrap_or_default();
                let message = format!("the command ended with {status}, which aborts the bisect");
                Err(Error::new(Kind::Io, message).hint(HistoryHint::BisectStatuses))
            }
        }
    }

    /// The variables of the config that is in the work tree now. If they cannot be resolved, the
    /// command still runs: it may read the files itself, and only it can say whether they work.
    fn variables(&self) -> CommandVariables {
        let Setup { project, selection, request, .. } = self.setup;
        // A new `Project` has no cached results from the previous trial.
        let fresh = self.command_project.with_inherited(self.command_project.inherited.clone());
        let resolved =
            project.notes.muted(|| command_variables(&fresh, selection, &request.command));
        let mut variables = resolved.unwrap_or_else(|error| {
            project.notes.note(HistoryNote::TrialWithoutVariables { cause: error.message });
            CommandVariables::default()
        });
        if let Some(error) = &variables.fetch_error {
            project.notes.note(error.to_note_with_hint());
        }
        for name in project.inherited.keys().filter(|name| !fresh.inherited.contains_key(*name)) {
            variables.values.entry(name.clone()).or_insert(None);
        }
        variables
    }
}

/// Passes the output of the command to the observer, with its secrets redacted.
struct RedactedOutput<'a> {
    mask: StreamMask,
    observer: &'a mut dyn BisectObserver,
}

impl OutputSink for RedactedOutput<'_> {
    fn is_joined(&self) -> bool {
        true
    }

    fn write(&mut self, _: Stream, bytes: &[u8]) -> io::Result<()> {
        self.observer.command_output(&self.mask.feed(bytes, Flow::Continues));
        Ok(())
    }

    fn pause(&mut self, _: Stream) -> io::Result<()> {
        self.observer.command_output(&self.mask.feed(&[], Flow::Pauses));
        Ok(())
    }

    fn end(&mut self, _: Stream) {
        self.observer.command_output(&self.mask.feed(&[], Flow::Ends));
    }
}
