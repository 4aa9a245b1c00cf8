//! Makes the services run as they did before a bisect. The bisect does that itself when it ends,
//! and its guard process does it if the bisect is killed.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::process::{UnfinishedWork, wait_for_unfinished_work};
use crate::project::{Progress, Project};
use crate::secret::Redactor;
use crate::service::{Report, ReportStatus, Runner, TrialService};
use crate::store::{Journal, LinkChanges, Operation, State, StoreWriter, TrialConfig};

/// How long a command has to exit before it is killed.
pub const COMMAND_GRACE_PERIOD: Duration = Duration::from_secs(2);

/// What must be restored. It holds values, and goes to the guard through a pipe only.
#[derive(Default, Serialize, Deserialize)]
pub struct Cleanup {
    /// The services that a trial has stopped or started.
    pub services: Vec<TrialService>,
    /// For each running service, the files as they were at its start, if they have changed since.
    pub files_at_start: BTreeMap<String, OlderFiles>,
}

/// Two versions of the same files.
#[derive(Serialize, Deserialize)]
pub struct OlderFiles {
    pub current: State,
    pub older: State,
}

/// Restores services while the journal of a bisect exists.
pub struct ServiceRestorer<'a, 'r> {
    pub project: &'a Project,
    pub store: &'a StoreWriter<'a>,
    pub journal: &'a mut Journal,
    pub runner: &'a mut Runner<'r>,
    pub progress: &'a mut dyn Progress,
}

impl ServiceRestorer<'_, '_> {
    pub fn restore(mut self, cleanup: &Cleanup) -> Result<Vec<Report>> {
        let mut reports = Vec::new();
        self.runner.interrupted = false;
        for service in
            self.runner.stop_after_trials(self.project, &cleanup.services, self.progress)?
        {
            reports.extend(self.start(service, cleanup.files_at_start.get(service.name()))?);
        }
        Ok(reports)
    }

    /// A service that reads files itself runs as before only if it finds the same files. The
    /// current files may be the very ones that it cannot start with.
    fn start(&mut self, service: &TrialService, files: Option<&OlderFiles>) -> Result<Vec<Report>> {
        let Some(OlderFiles { current, older }) = files else {
            return Ok(self.runner.start_as_before(service, self.progress));
        };
        if !service.has_read_older_files {
            let reports = self.runner.start_as_before(service, self.progress);
            let has_failed = reports.iter().any(|report| report.status == ReportStatus::Failed);
            if !has_failed || self.runner.interrupted {
                return Ok(reports);
            }
        }
        // If the user has edited one of the files during the bisect, the files stay as they are.
        let config = TrialConfig { current, trial: older, links: &LinkChanges::new() };
        let is_unedited = |path| self.project.check_unchanged(path, current.content(path)).is_ok();
        if current.differing_files(older).iter().all(is_unedited)
            && let Err(error) = self.store.begin_trial(self.journal, &config)
        {
            self.project.notes.note(error);
        }
        let reports = self.runner.start_as_before(service, self.progress);
        self.store.end_trial(self.journal)?;
        Ok(reports)
    }
}

/// The work of the guard process. It waits until the bisect that started it ends. If that bisect
/// was killed, it restores the files, stops the command of the trial, and restores the services.
/// `store` has the lock that the guard has inherited.
pub fn guard_bisect(
    project: &Project,
    store: &StoreWriter,
    progress: &mut dyn Progress,
) -> Result<()> {
    let Some(UnfinishedWork::<Cleanup> { task, mut commands }) = wait_for_unfinished_work() else {
        return Ok(());
    };
    let recovered = store.recover(false);
    // A service is stopped later, in the way that its settings ask for.
    let records = project.store.service_records().unwrap_or_default();
    commands.retain(|command| records.iter().all(|record| record.tree.leader != command.leader));
    for mut command in commands {
        // A process that cannot be stopped must not keep the services from being restored.
        _ = command.stop(COMMAND_GRACE_PERIOD);
    }
    recovered?;
    let Some(cleanup) = task else { return Ok(()) };
    // The recovery has logged the bisect. This entry is logged only if the guard is killed too.
    let journal = &mut store.begin_bisect(project.new_audit_entry(Operation::Bisect)?)?;
    // The guard prints nothing, so no secret can leak through its reports.
    let redactor = Redactor::by_shape();
    let runner = &mut Runner::new(project, &redactor);
    let restored = ServiceRestorer { project, store, journal, runner, progress }.restore(&cleanup);
    store.end_trial(journal)?;
    store.end_bisect(journal)?;
    restored.map(drop)
}
