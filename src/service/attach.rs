//! `service start --attach`: runs services in the foreground.

use super::action::ServiceAction;
use super::control::{ControlOutcome, control};
use super::follow::{LogFollower, LogListener, POLL_INTERVAL};
use super::registry::ServiceRegistry;
use super::report::ReportStatus;
use crate::diagnostic::ServiceNote;
use crate::error::Result;
use crate::process::InterruptGuard;
use crate::project::{Progress, Project, Selection};
use crate::store::Status;

/// Starts services, shows their output until all have ended or the user presses Ctrl-C, and then
/// stops them. They are ordinary recorded services: a change in another terminal restarts them, and
/// their output continues here.
pub fn attach(
    project: &Project,
    selection: &Selection,
    names: &[String],
    listener: &mut dyn LogListener,
) -> Result<ControlOutcome> {
    let state = project.load_all_files(selection, &[])?;
    let registry = ServiceRegistry::load(project, selection, &state)?;
    let all_names: Vec<_> = registry.services.iter().map(|status| status.name.clone()).collect();
    let mut follower = LogFollower::at_end(project, selection, &all_names)?;
    let interrupt = InterruptGuard::catch();
    let mut progress = OutputWhileWaiting { follower: &mut follower, listener };
    let outcome = control(project, selection, ServiceAction::Start, names, &mut progress)?;
    progress.still_waiting();

    let start_failed = outcome.status == Status::Failed;
    let mut attached = Vec::new();
    for report in &outcome.services {
        let is_wanted = report.status == ReportStatus::Ready
            || (report.status == ReportStatus::AlreadyRunning && !start_failed);
        if !is_wanted {
            continue;
        }
        if registry.was_started_manually(&report.service) {
            project.notes.note(ServiceNote::CannotAttach { service: report.service.clone() });
        } else {
            attached.push(report.service.clone());
        }
    }
    let retained = follower.retain(&attached, listener);
    listener.started(&outcome);

    // An error is returned only at the end, so that the services are stopped first.
    let status = if start_failed || attached.is_empty() || retained.is_err() {
        retained.map(|()| outcome.status)
    } else if listener.has_watch() {
        show_output_and_saves(project, &attached, &mut follower, listener)
    } else {
        show_output(project, &attached, &mut follower, &interrupt, listener)
    };
    listener.stop_watch();
    attached.retain(|name| has_record(project, name));
    let stopped = if attached.is_empty() {
        Vec::new()
    } else {
        let mut progress = OutputWhileWaiting { follower: &mut follower, listener };
        control(project, selection, ServiceAction::Stop, &attached, &mut progress)?.services
    };
    follower.forward(listener, true)?;
    Ok(ControlOutcome { status: status?, services: stopped })
}

/// Shows the output of services while they start or stop.
struct OutputWhileWaiting<'a, 'f> {
    follower: &'a mut LogFollower<'f>,
    listener: &'a mut dyn LogListener,
}

impl Progress for OutputWhileWaiting<'_, '_> {
    fn step(&mut self, label: &str) {
        self.listener.step(label);
    }

    fn count(&mut self, label: &str, done: usize, total: usize) {
        self.listener.count(label, done, total);
    }

    fn ask_consent(&mut self, question: &str) -> bool {
        self.listener.ask_consent(question)
    }

    fn still_waiting(&mut self) {
        // An error or a closed pipe must not disturb the wait. The next read meets it again.
        _ = self.follower.forward(self.listener, false);
    }
}

/// Shows output until the services end, the output pipe is closed, or the user presses Ctrl-C.
/// Returns `Failed` if the services ended and one of them exited without being stopped.
fn show_output(
    project: &Project,
    names: &[String],
    follower: &mut LogFollower,
    interrupt: &InterruptGuard,
    listener: &mut dyn LogListener,
) -> Result<Status> {
    for round in 1.. {
        if !follower.forward(listener, false)? || interrupt.take() {
            break;
        }
        // During a restart no service may be running, but the restart holds the lock.
        if round % 10 == 0
            && !is_any_running(project, names)?
            && project.store.try_lock()?.is_some()
            && !is_any_running(project, names)?
        {
            project.notes.note(ServiceNote::AllEnded);
            let has_crashed = names.iter().any(|name| has_record(project, name));
            return Ok(if has_crashed { Status::Failed } else { Status::Done });
        }
        std::thread::sleep(POLL_INTERVAL);
    }
    Ok(Status::Done)
}

/// Shows output until the watch ends, the output pipe is closed, or another command has stopped all
/// the services. A service that has crashed keeps its record, and the next save may fix it.
fn show_output_and_saves(
    project: &Project,
    names: &[String],
    follower: &mut LogFollower,
    listener: &mut dyn LogListener,
) -> Result<Status> {
    for round in 1_u64.. {
        if !listener.show_watch_events() || !follower.forward(listener, false)? {
            break;
        }
        if round % 10 == 0 && !names.iter().any(|name| has_record(project, name)) {
            project.notes.note(ServiceNote::AllEnded);
            break;
        }
        std::thread::sleep(POLL_INTERVAL);
    }
    Ok(Status::Done)
}

fn has_record(project: &Project, name: &str) -> bool {
    matches!(project.store.service_record(name), Ok(Some(_)))
}

/// An external service counts as running for as long as it has a record.
fn is_any_running(project: &Project, names: &[String]) -> Result<bool> {
    let is_external = |name: &String| {
        project.config.services.get(name).is_some_and(|service| service.external.is_some())
    };
    let mut records =
        project.store.service_records()?.into_iter().filter(|record| names.contains(&record.name));
    Ok(records.any(|mut record| is_external(&record.name) || !record.tree.members().is_empty()))
}
