//! Decides what `service start`, `stop` or `restart` has to do for each service. No service is
//! stopped or started here, so an error leaves all running processes as they are.

use std::collections::BTreeSet;

use super::action::ServiceAction;
use super::discovered::DiscoveredService;
use super::external_owner::is_running_here;
use super::launch::{definitions, plan_launch};
use super::launch_environment::with_shell_copies_as_given;
use super::registry::{ServiceRegistry, ServiceStatus};
use super::report::{Report, ReportStatus};
use super::takeover::check_takeover;
use super::undeliverable::{check_deliverable, refuse_undeliverable};
use crate::config::Service;
use crate::diagnostic::{ServiceHint, ServiceNote};
use crate::error::{Error, Kind, Result};
use crate::process::ProcessTree;
use crate::project::{Progress, Project, Selection};
use crate::resolve::Definition;
use crate::store::{Launch, State};

/// The work to do for one service.
pub struct Job {
    pub name: String,
    /// The current launch, if the service is running.
    pub old: Option<Launch>,
    /// The launch to start. `None` if the service is only stopped.
    pub new: Option<Launch>,
    /// The processes of a service that is running but has no record yet.
    pub unrecorded_tree: Option<ProcessTree>,
}

pub enum Decision {
    Run(Box<Job>),
    /// There is nothing to do, and the report says why.
    Skip(Report),
}

/// Chooses the services for one action, and plans a job for each.
pub struct JobPlanner<'a> {
    pub project: &'a Project,
    pub selection: &'a Selection,
    pub state: &'a State,
    pub action: ServiceAction,
}

impl JobPlanner<'_> {
    /// The services that the action applies to. Empty `names` means all services. The `outdated`
    /// services count as stale, whatever the files say.
    pub fn select<'r>(
        &self,
        registry: &'r ServiceRegistry,
        names: &[String],
        outdated: &BTreeSet<String>,
    ) -> Result<Vec<&'r ServiceStatus<'r>>> {
        let Self { project, selection, state, action } = *self;
        let mut requested = BTreeSet::new();
        for name in names {
            requested.insert(registry.get(project, name)?.name.clone());
            if action == ServiceAction::Start {
                requested.extend(project.config.dependencies_of(name));
            }
        }
        let mut selected = Vec::new();
        for status in &registry.services {
            let is_selected = if action == ServiceAction::RestartStale {
                (names.is_empty() || requested.contains(&status.name))
                    && (outdated.contains(&status.name)
                        || status.is_stale(project, selection, state))
            } else if names.is_empty() {
                self.is_selected_by_default(status)
            } else {
                requested.contains(&status.name)
            };
            if is_selected {
                selected.push(status);
            }
        }
        match action {
            ServiceAction::RestartStale if selected.is_empty() => {
                project.notes.note(ServiceNote::NoneStale)
            }
            ServiceAction::Start | ServiceAction::Restart
                if selected.is_empty() && project.config.services.is_empty() =>
            {
                let hint = match registry.services.first() {
                    Some(status) => ServiceHint::NameOrAddRunning { service: status.name.clone() },
                    None => ServiceHint::DeclareService,
                };
                return Err(Error::new(Kind::UnknownService, "no service is declared").hint(hint));
            }
            _ => {}
        }
        Ok(selected)
    }

    /// Whether the action applies to this service when the user names no service.
    fn is_selected_by_default(&self, status: &ServiceStatus) -> bool {
        if self.action != ServiceAction::Start && status.was_started_manually() {
            self.project
                .notes
                .note(ServiceNote::SkippedUnlessNamed { service: status.name.clone() });
            return false;
        }
        // A bare "service stop" skips external services that were never started: their commands
        // come from the repository, and the user has not agreed to run them.
        if self.action == ServiceAction::Stop && status.record.is_none() {
            return status.declared.is_some_and(|service| service.external.is_none());
        }
        status.declared.is_some() || (status.record.is_some() && status.discovered.is_none())
    }

    /// Plans the job for one service, or reports why the service is skipped.
    pub fn decide(&self, status: &ServiceStatus, progress: &mut dyn Progress) -> Result<Decision> {
        let Self { project, selection, state, action } = *self;
        let name = status.name.clone();
        let external = self.unrecorded_external_launch(status)?;
        if action == ServiceAction::Start && (status.is_running || external.is_some()) {
            // The user has asked to start the service, so record it: changes will then restart it.
            if let Some(launch) = &external {
                project.store.adopt_service(launch, ProcessTree::empty())?;
            }
            let report = Report::new(&name, ReportStatus::AlreadyRunning, status.pid());
            return Ok(Decision::Skip(Report { pid_new: status.pid(), ..report }));
        }
        if let Some(discovered) = &status.discovered
            && discovered.service.external.is_none()
        {
            return self.decide_takeover(discovered, progress);
        }
        if let Some(found) = status.compose.as_ref().filter(|found| found.was_started_manually) {
            if let Some(report) = found.check_consent(project, action, progress) {
                return Ok(Decision::Skip(report));
            }
            let wanted = found.plan(project, selection, state)?;
            let old = Some(found.current_launch(&wanted));
            let new = (action != ServiceAction::Stop).then_some(wanted);
            let unrecorded_tree = Some(ProcessTree::empty());
            return Ok(Decision::Run(Box::new(Job { name, old, new, unrecorded_tree })));
        }
        let new = match (status.declared, &status.last_launch) {
            _ if action == ServiceAction::Stop => None,
            (Some(service), last_launch) => {
                let earlier =
                    if action == ServiceAction::Start { None } else { last_launch.as_ref() };
                let launch = self.next_launch(service, earlier)?;
                self.validate(&launch)?;
                Some(launch)
            }
            (None, Some(last)) => {
                Some(plan_launch(project, selection, &last.service, state, Some(last))?)
            }
            (None, None) => {
                // This returns the "unknown service" error for a name that is not declared.
                project.config.service(&name)?;
                return Ok(Decision::Skip(Report::new(&name, ReportStatus::NotRunning, None)));
            }
        };
        if let Some(new) = &new {
            if !status.is_running {
                check_deliverable(new)?;
            }
            if let Some(report) =
                refuse_undeliverable(project, selection, state, new, status.pid())?
            {
                return Ok(Decision::Skip(report));
            }
        }
        let unrecorded_tree = external.is_some().then(ProcessTree::empty);
        let old = external.or_else(|| status.running_launch().cloned());
        Ok(Decision::Run(Box::new(Job { name, old, new, unrecorded_tree })))
    }

    /// The launch of an external service that has no record, if its `status` command succeeds.
    fn unrecorded_external_launch(&self, status: &ServiceStatus) -> Result<Option<Launch>> {
        let Some(service) = status.declared else { return Ok(None) };
        if service.external.is_none() || status.record.is_some() {
            return Ok(None);
        }
        let mut launch = plan_launch(self.project, self.selection, service, self.state, None)?;
        if let Some(found) = &status.compose {
            launch = found.current_launch(&launch);
        }
        Ok(is_running_here(self.project, &launch).then_some(launch))
    }

    /// Decides for a service that was started manually, which requires the user's consent.
    fn decide_takeover(
        &self,
        discovered: &DiscoveredService,
        progress: &mut dyn Progress,
    ) -> Result<Decision> {
        let Self { project, selection, state, action } = *self;
        let old = if action == ServiceAction::Stop {
            discovered.launch(project, &State::default())?
        } else if discovered.is_stale(project, selection, state) {
            discovered.stale_launch(project, state, &|_| true)?
        } else {
            discovered.launch(project, state)?
        };
        let old = with_shell_copies_as_given(old);
        let new = match action {
            ServiceAction::Stop => None,
            _ => Some(plan_launch(project, selection, &discovered.service, state, Some(&old))?),
        };
        if let Some(report) =
            check_takeover(project, selection, state, discovered, new.as_ref(), progress)?
        {
            return Ok(Decision::Skip(report));
        }
        Ok(Decision::Run(Box::new(Job {
            name: discovered.service.name.clone(),
            old: Some(old),
            new,
            unrecorded_tree: Some(discovered.tree.clone()),
        })))
    }

    /// The launch of a declared service, which stays in the environment of its `earlier` launch
    /// unless the caller names another environment.
    ///
    /// A user's restart takes the variables of the user's shell. An agent's restart keeps the
    /// earlier variables, because MCP clients start git env with little more than HOME and PATH.
    fn next_launch(&self, service: &Service, earlier: Option<&Launch>) -> Result<Launch> {
        let Self { project, selection, state, .. } = *self;
        let Some(earlier) = earlier else {
            return plan_launch(project, selection, service, state, None);
        };
        let environment = selection.environment.clone().or(earlier.environment.clone());
        let mut base = Launch { environment, time: None, ..earlier.clone() };
        if !project.caller.is_agent() {
            base.inherited = project.inherited.clone();
            // No variable in this shell is left over from the earlier launch, so none is replaced.
            base.variables =
                plan_launch(project, selection, service, state, Some(&base))?.variables;
        }
        plan_launch(project, selection, service, state, Some(&base))
    }

    /// Fails if a variable of the service has a reference that cannot be resolved, because the
    /// service would get a wrong value. A value that fails validation only causes a note.
    fn validate(&self, launch: &Launch) -> Result<()> {
        let Self { project, selection, state, .. } = *self;
        let service = &launch.service;
        let resolved = definitions(project, launch, &service.dir, state)?;
        if service.fetch {
            crate::check::note_near_references(project, &resolved);
        }
        // Any variable that seems to be missing may be in a layer that has not been read.
        if !resolved.unread_layers.is_empty() {
            return Ok(());
        }
        // `plan_launch` has already rejected the needed values that cannot be decrypted.
        let has_failed = |definition: &&Definition| {
            definition.failure.is_some()
                && definition.access_error().is_none()
                && service.uses_key(&definition.name)
        };
        if let Some(unresolved) = resolved.effective_definitions().find(has_failed)
            && let Some(error) = unresolved.error(&project.redactor_for_state(selection, state)?)
        {
            return Err(error);
        }
        for problem in
            crate::check::find_errors(project, selection, state, &service.dir, &resolved)?
        {
            let is_checked = |name: &String| {
                service.uses_key(name) && !launch.fetched.variables.contains_key(name)
            };
            if problem.variable.as_ref().is_some_and(is_checked) {
                let message = format!("{}{}", problem.location_prefix(), problem.message);
                project.notes.note(Error::new(Kind::Invalid, message));
            }
        }
        Ok(())
    }
}
