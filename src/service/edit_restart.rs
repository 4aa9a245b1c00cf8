//! Plans and runs the restart that follows a change that git env did not make. Unlike an applied
//! change, such an edit is already in the files, and is never rolled back.

use super::action::ServiceAction;
use super::control::{self, ControlOutcome};
use super::job::Job;
use super::launch::{definitions, plan_launch};
use super::launch_diff::LaunchDiff;
use super::report::ReportStatus;
use super::runner::Runner;
use super::unattended_check::{check_loads_no_tracked_code, check_same_commands};
use super::undeliverable::check_deliverable;
use crate::check::{Problem, find_errors};
use crate::config::Service;
use crate::error::{Error, Kind, Result};
use crate::process::InterruptGuard;
use crate::project::{Progress, Project, Selection};
use crate::resolve::Resolved;
use crate::secret::Redactor;
use crate::store::{Launch, State, Status};
use crate::value::Value;

/// Answers questions about one service and the current files.
pub(super) struct EditPlanner<'a> {
    pub project: &'a Project,
    pub selection: &'a Selection,
    pub state: &'a State,
    /// The errors of `check` that recent edits have caused.
    pub new_errors: &'a [Problem],
}

impl EditPlanner<'_> {
    /// Whether the edit from `before` to `after` changes anything that `service` uses. Breaking or
    /// fixing one of its files counts as a change.
    pub fn is_affected(
        &self,
        service: &Service,
        last: Option<&Launch>,
        [before, after]: &[State; 2],
    ) -> bool {
        let plan = |state| plan_launch(self.project, self.selection, service, state, last);
        match (plan(before), plan(after)) {
            (Ok(old), Ok(new)) => LaunchDiff::between(&old, &new).affects(service),
            _ => true,
        }
    }

    /// The launch that replaces `last`. Returns `None` if `last` is up to date, unless `is_forced`.
    /// Fails if the service must not be started with the current files.
    pub fn next_launch(
        &self,
        service: &Service,
        last: &Launch,
        is_forced: bool,
    ) -> Result<Option<Launch>> {
        let plan =
            |last| plan_launch(self.project, self.selection, service, self.state, Some(last));
        let new = plan(last)?;
        let diff = LaunchDiff::between(last, &new);
        if !is_forced && !diff.affects(service) {
            return Ok(None);
        }
        check_same_commands(&last.service, service)?;
        check_deliverable(&new)?;
        // A task runner is given the values that its packages cannot load.
        for package in &service.packages {
            let resolved = definitions(self.project, &new, package, self.state)?;
            check_loads_no_tracked_code(self.project, service, &diff, &resolved)?;
        }
        let resolved = definitions(self.project, &new, &service.dir, self.state)?;
        check_loads_no_tracked_code(self.project, service, &diff, &resolved)?;
        self.check_no_new_error(service, &diff, &resolved)?;
        // The comparison used the `${timestamp}` of the last launch. The restart gets the current time.
        plan(&Launch { time: None, ..last.clone() }).map(Some)
    }

    /// An error in a value that the service already has is no reason to keep the other values back.
    fn check_no_new_error(
        &self,
        service: &Service,
        diff: &LaunchDiff,
        resolved: &Resolved,
    ) -> Result<()> {
        let Self { project, selection, state, new_errors } = *self;
        for file in service.files.iter().filter(|file| diff.paths.contains(file)) {
            if let Err(error) = state.document(file)
                && error.kind == Kind::Syntax
            {
                return Err(error);
            }
        }
        let errors = find_errors(project, selection, state, &service.dir, resolved)?;
        let is_in_changed_variable = |error: &&Problem| {
            // A value that is not fetched yet cannot be checked.
            let is_changed = |name: &String| {
                diff.variables.contains(name)
                    && service.uses_key(name)
                    && !resolved.get(name).is_some_and(|definition| definition.needs_fetching)
            };
            error.variable.as_ref().is_some_and(is_changed)
        };
        let is_in_changed_file = |error: &&Problem| {
            let Some(file) = &error.file else { return false };
            diff.paths.contains(file) || diff.paths.contains(&file.parent())
        };
        let blocking = errors.iter().find(is_in_changed_variable);
        match blocking.or(new_errors.iter().find(is_in_changed_file)) {
            Some(error) => {
                let message = format!("{}{}", error.location_prefix(), error.message);
                Err(Error::new(Kind::Invalid, message))
            }
            None => Ok(()),
        }
    }
}

/// A restart that needs no config file any more, so another thread can run it.
pub struct PlannedRestart {
    pub(super) jobs: Vec<Job>,
    pub(super) redactor: Redactor,
    /// The id of the newest log entry when the restart was planned.
    pub(super) planned_after: Option<String>,
}

impl PlannedRestart {
    pub fn names(&self) -> Vec<String> {
        self.jobs.iter().map(|job| job.name.clone()).collect()
    }

    /// Restarts the services as `service restart` does. The process must hold the work tree's lock.
    pub fn run(self, project: &Project, progress: &mut dyn Progress) -> ControlOutcome {
        // An earlier Ctrl-C, which no wait has taken, is not meant for this restart.
        InterruptGuard::catch().clear();
        let mut runner = Runner::new(project, &self.redactor);
        let mut reports = control::start(project, &mut runner, &self.jobs, progress);
        for report in reports.iter_mut().filter(|report| report.status == ReportStatus::Restored) {
            if self.jobs.iter().any(|job| job.name == report.service && reads_edited_files(job)) {
                let reason = "it reads the edited files itself, so it may have their new values";
                report.reason = Some(self.redactor.text(&Value::new(reason)));
            }
        }
        let has_failed = runner.interrupted
            || reports.iter().any(|report| report.status == ReportStatus::Failed);
        let status = if has_failed { Status::Failed } else { Status::Done };
        if let Err(error) = control::write_audit_entry(
            project,
            ServiceAction::Restart,
            status,
            &reports,
            self.planned_after,
        ) {
            project.notes.note(error);
        }
        ControlOutcome { status, services: reports }
    }
}

/// Whether the old launch cannot bring back the old values, because they came from the files.
fn reads_edited_files(job: &Job) -> bool {
    let (Some(old), Some(new)) = (&job.old, &job.new) else { return false };
    let diff = LaunchDiff::between(old, new);
    !diff.paths.is_empty() || !old.service.inject
}
