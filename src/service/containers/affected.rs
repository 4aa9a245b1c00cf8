//! Finds the running containers that a change affects although git env did not create them, and
//! asks for consent to recreate them.

use super::compare::is_outdated;
use super::find::{ComposeService, LOOK_TIMEOUT, find_compose_services};
use super::running::ENGINE_TIMEOUT;
use crate::diagnostic::{ServiceHint, ServiceNote};
use crate::error::{Error, Kind, Result};
use crate::process::ProcessTree;
use crate::project::{Progress, Project, Selection};
use crate::secret::Redactor;
use crate::service::action::ServiceAction;
use crate::service::affected::AffectedService;
use crate::service::launch_diff::LaunchDiff;
use crate::service::report::{Report, ReportStatus};
use crate::store::{Launch, State};
use crate::value::Value;

pub struct AffectedContainers {
    pub effect: AffectedService,
    found: ComposeService,
}

impl AffectedContainers {
    /// Returns `None` if the containers may be recreated, or else the report that they were not.
    pub fn check_consent(&self, project: &Project, progress: &mut dyn Progress) -> Option<Report> {
        self.found.check_consent(project, ServiceAction::Restart, progress)
    }
}

impl ComposeService {
    /// The report that the shared containers were not recreated. `None` if there is none.
    pub fn shared_report(&self) -> Option<Report> {
        let tree = &self.shared.containers.first()?.tree.name;
        let reason = Value::new(format!("it is shared with the work tree {tree}"));
        let reason = Some(Redactor::by_shape().text(&reason));
        Some(Report { reason, ..Report::new(&self.service.name, ReportStatus::NotRestarted, None) })
    }

    /// Adds a note for each shared container that the change would have to recreate. Returns whether
    /// there is one.
    fn note_undelivered(&self, project: &Project, old: &Launch, new: &Launch) -> bool {
        let mut is_undelivered = false;
        for other in &self.shared.containers {
            let values = |launch: &Launch| {
                let settings =
                    launch.containers.as_ref()?.services.get(&other.container.service)?;
                Some((settings.environment.clone(), settings.image.clone()))
            };
            let is_changed = values(old) != values(new)
                || (self.shared.is_whole && LaunchDiff::between(old, new).affects(&self.service));
            let has_caught_up =
                is_outdated(&other.container, old) && !is_outdated(&other.container, new);
            if is_changed && !has_caught_up {
                other.note_keeps_values(project);
                is_undelivered = true;
            }
        }
        is_undelivered
    }

    fn differs_from_last_launch(
        &self,
        project: &Project,
        selection: &Selection,
        state: &State,
    ) -> bool {
        match (&self.last_launch, self.plan(project, selection, state)) {
            (Some(last), Ok(new)) => LaunchDiff::between(last, &new).affects(&self.service),
            _ => true,
        }
    }

    /// Returns `None` if `action` is allowed, or else the report that the service was skipped.
    pub fn check_consent(
        &self,
        project: &Project,
        action: ServiceAction,
        progress: &mut dyn Progress,
    ) -> Option<Report> {
        let service = self.service.name.clone();
        let is_stop = action == ServiceAction::Stop;
        let verb = if is_stop { "Stop" } else { "Recreate" };
        let question = format!("{verb} the container {service}, which was started manually?");
        if !self.was_started_manually || progress.ask_consent(&question) {
            return None;
        }
        let reason = Some(Redactor::by_shape().text(&Value::new("it was started manually")));
        let report = Report { reason, ..Report::new(&service, ReportStatus::NotRestarted, None) };
        project.notes.hint(if is_stop {
            ServiceHint::ConfirmStop { service }
        } else {
            ServiceHint::ConfirmRestart { service }
        });
        Some(report)
    }
}

/// The Compose services, apart from those in `handled`, whose resolved configuration the change
/// alters. `will_restart` adds those that were outdated before. With it, a shared container that
/// misses the change gets a report in `not_restarted`.
pub fn affected_containers(
    project: &Project,
    selection: &Selection,
    [before, after]: [&State; 2],
    will_restart: bool,
    handled: &[AffectedService],
    not_restarted: &mut Vec<Report>,
) -> Result<Vec<AffectedContainers>> {
    let timeout = if will_restart { ENGINE_TIMEOUT } else { LOOK_TIMEOUT };
    let found = find_compose_services(project, selection, before, timeout)?;
    if found.has_timed_out && will_restart {
        let message = format!(
            "the container engine did not answer within {timeout:?}, so its containers cannot be \
             restarted; nothing was changed"
        );
        return Err(Error::new(Kind::Service, message));
    }
    let mut after = after.clone();
    after.note_removed_since(before);
    let is_handled = |name: &str| handled.iter().any(|it| it.name() == name);
    let mut unreachable = found.unreachable.iter().filter(|it| !is_handled(&it.service.name));
    let missed = unreachable.find(|it| it.differs_from_last_launch(project, selection, &after));
    if let Some(missed) = missed.filter(|_| will_restart) {
        let message = format!(
            "the container engine cannot be reached, so {} cannot be restarted; nothing was changed",
            missed.service.name
        );
        return Err(Error::new(Kind::Service, message));
    }
    if missed.is_some() || (will_restart && found.has_unavailable_engine) {
        project.notes.note(ServiceNote::EngineUnreachable);
    }
    let mut affected = Vec::new();
    for found in found.services {
        let name = &found.service.name;
        if !found.shared.containers.is_empty()
            && let Ok(old) = found.plan(project, selection, before)
            && let Ok(new) = found.plan(project, selection, &after)
            && found.note_undelivered(project, &old, &new)
            && will_restart
        {
            not_restarted.extend(found.shared_report());
        }
        if found.containers.is_empty() || is_handled(name) {
            continue;
        }
        let without_change = found.plan(project, selection, before).ok();
        let new = match found.plan(project, selection, &after) {
            Ok(new) => new,
            Err(error) if will_restart && without_change.is_some() => return Err(error),
            Err(error) => {
                let (service, cause) = (name.clone(), error.message);
                project.notes.note(ServiceNote::CannotResolveValues { service, cause });
                continue;
            }
        };
        let without_change = without_change.as_ref().unwrap_or(&new);
        let is_changed = LaunchDiff::between(without_change, &new).affects(&found.service);
        // A container that was started manually may differ from the files on purpose.
        let includes_outdated =
            will_restart && (!found.was_started_manually || before.same_as(&after));
        let is_outdated = found.is_outdated(&new);
        let old = found.current_launch(without_change);
        let diff = LaunchDiff::between(&old, &new);
        if is_changed || (includes_outdated && is_outdated && diff.affects(&found.service)) {
            let tree = Some(ProcessTree::empty());
            let effect = AffectedService { pid: None, old, new, tree, members: Vec::new(), diff };
            affected.push(AffectedContainers { effect, found });
        }
    }
    Ok(affected)
}
