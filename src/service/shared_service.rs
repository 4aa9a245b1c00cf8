//! `service start`, `stop` and `restart` for a service whose containers another work tree runs.

use std::thread::sleep;
use std::time::{Duration, Instant};

use super::action::ServiceAction;
use super::containers::{ComposeService, ENGINE_TIMEOUT, OtherContainer, OtherContainers};
use super::job::JobPlanner;
use super::report::{Report, ReportStatus};
use crate::diagnostic::OtherTreeNote;
use crate::error::Result;
use crate::project::{Progress, Project};
use crate::secret::Redactor;
use crate::store::Launch;
use crate::value::Value;

const POLL_INTERVAL: Duration = Duration::from_millis(250);

/// Reports on the shared containers of `found`, and changes none of them. `is_named` says that the
/// user named the service. A stop has no report.
pub fn leave_to_other_tree(
    planner: &JobPlanner,
    found: &ComposeService,
    is_named: bool,
    progress: &mut dyn Progress,
) -> Result<Option<Report>> {
    let JobPlanner { project, selection, state, action } = *planner;
    let name = &found.service.name;
    for OtherContainer { tree, container } in &found.shared.containers {
        let (container, tree) = (container.service.clone(), tree.name.clone());
        project.notes.note(match action {
            ServiceAction::Stop => OtherTreeNote::SharedContainerNotStopped { container, tree },
            _ => OtherTreeNote::SharedContainer { container, tree },
        });
    }
    if action == ServiceAction::Stop {
        // The record is from a time when this work tree had its own container.
        if found.last_launch.is_some() {
            project.store.remove_service_record(name)?;
        }
        return Ok(None);
    }
    let launch = found.plan(project, selection, state)?;
    found.shared.note_outdated(project, &launch);
    if action != ServiceAction::Start && is_named {
        return Ok(found.shared_report());
    }
    let mut report = Report::new(name, ReportStatus::AlreadyRunning, None);
    if let Some(problem) = wait_until_healthy(project, found, &launch, progress) {
        report.status = ReportStatus::Failed;
        report.reason = Some(Redactor::by_shape().text(&Value::new(problem)));
    }
    Ok(Some(report))
}

/// Returns why a shared container is not ready. The other work tree may have just started it.
fn wait_until_healthy(
    project: &Project,
    found: &ComposeService,
    launch: &Launch,
    progress: &mut dyn Progress,
) -> Option<String> {
    let timeout = project.caller.ready_timeout.unwrap_or(launch.service.ready.timeout);
    let began = Instant::now();
    let mut shared = found.shared.clone();
    loop {
        let OtherContainer { tree, container } = shared.containers.iter().find(|other| {
            other.container.status != "running"
                || other.container.health.as_ref().is_some_and(|health| health != "healthy")
        })?;
        let problem = format!(
            "the container {}, which is shared with the work tree {}, is not healthy",
            container.service, tree.name
        );
        if container.health.as_deref() != Some("starting") || began.elapsed() > timeout {
            return Some(problem);
        }
        progress.step(&format!("waiting for {} to be ready", launch.service.name));
        sleep(POLL_INTERVAL);
        let others = OtherContainers::find(project, &launch.inherited, ENGINE_TIMEOUT);
        shared = others.shared_with(launch);
        if !shared.is_whole {
            return Some(problem);
        }
    }
}
