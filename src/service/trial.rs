//! Runs services with the values of a bisect's trials, and afterwards as they ran before.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::dependencies::waves;
use super::external_owner::is_running_here;
use super::fetch::{FetchRequest, fetch_launches};
use super::launch::{LaunchContext, plan_launch};
use super::launch_diff::LaunchDiff;
use super::registry::{ServiceRegistry, ServiceStatus};
use super::remote_values::KnownAnswers;
use super::report::Report;
use super::runner::Runner;
use super::undeliverable::check_deliverable;
use crate::config::Service;
use crate::diagnostic::{ServiceHint, TransactionHint};
use crate::error::{Error, Kind, Result};
use crate::process::ProcessTree;
use crate::project::{Progress, Project, Selection};
use crate::store::{KeptAnswers, Launch, ServiceRecord, State};

/// A service as it was before the first trial.
#[derive(Clone, Serialize, Deserialize)]
pub struct TrialService {
    service: Service,
    record: Option<ServiceRecord>,
    last_launch: Option<Launch>,
    was_running: bool,
    /// Whether the service reads files itself, and they have changed since it started.
    pub has_read_older_files: bool,
}

impl TrialService {
    /// The declared services. If a service is selected, only that service and its dependencies.
    pub fn declared(project: &Project, selection: &Selection, state: &State) -> Result<Vec<Self>> {
        let mut wanted: BTreeSet<_> = project.config.services.keys().cloned().collect();
        if let Some(selected) = &selection.service {
            let dependencies = Vec::from_iter(project.config.dependencies_of(&selected.name));
            wanted.retain(|name| *name == selected.name || dependencies.contains(name));
        }
        let mut services = Vec::new();
        for status in &ServiceRegistry::load(project, selection, state)?.services {
            if let Some(service) = status.declared.filter(|_| wanted.contains(&status.name)) {
                check_can_restore(status)?;
                let mut found = Self::new(project, selection, state, status, service);
                found.find_unrecorded_run(project, selection, state)?;
                services.push(found);
            }
        }
        Ok(services)
    }

    /// The running services that git env has started.
    pub fn running(project: &Project, selection: &Selection, state: &State) -> Result<Vec<Self>> {
        let mut services = Vec::new();
        for status in &ServiceRegistry::load(project, selection, state)?.services {
            if let Some(service) = status.service()
                && status.running_launch().is_some()
                && !status.was_started_manually()
            {
                services.push(Self::new(project, selection, state, status, service));
            }
        }
        Ok(services)
    }

    fn new(
        project: &Project,
        selection: &Selection,
        state: &State,
        status: &ServiceStatus,
        service: &Service,
    ) -> Self {
        let reads_files = !service.inject || !service.files.is_empty();
        Self {
            service: service.clone(),
            record: status.record.clone(),
            last_launch: status.last_launch.clone(),
            was_running: status.running_launch().is_some(),
            has_read_older_files: reads_files && status.is_stale(project, selection, state),
        }
    }

    /// Another program may be running an external service of which git env has no record.
    fn find_unrecorded_run(
        &mut self,
        project: &Project,
        selection: &Selection,
        state: &State,
    ) -> Result<()> {
        if self.service.external.is_none() || self.record.is_some() {
            return Ok(());
        }
        let mut launch = plan_launch(project, selection, &self.service, state, None)?;
        if is_running_here(project, &launch) {
            // The end of the bisect must be able to start it again.
            fetch_one(project, state, FetchRequest::reusing(&mut launch))?;
            let record = project.store.new_service_record(&launch, ProcessTree::empty())?;
            project.store.write_service_record(&record)?;
            self.record = Some(record);
            self.last_launch = Some(launch);
            self.was_running = true;
        }
        Ok(())
    }

    pub fn name(&self) -> &str {
        &self.service.name
    }

    /// The launch that the service was running with, or `None` if it was not running.
    pub fn original_launch(&self) -> Option<&Launch> {
        self.last_launch.as_ref().filter(|_| self.was_running)
    }

    /// When the service was started, or `None` if it was not running.
    pub fn running_since(&self) -> Option<Timestamp> {
        Some(self.record.as_ref().filter(|_| self.was_running)?.started)
    }

    /// The launch with the values of `trial`. As after a change, a running service keeps the
    /// inherited variables and the environment that it was started with, and its fetched values.
    /// `earlier_answers` has what the trials have fetched so far, and gets what this one fetches.
    pub fn plan_launch(
        &self,
        project: &Project,
        selection: &Selection,
        [current, trial]: [&State; 2],
        earlier_answers: &mut KeptAnswers,
    ) -> Result<Launch> {
        let mut selection = selection.clone();
        let mut shell = &project.inherited;
        if let Some(launch) = self.original_launch() {
            selection.environment = selection.named_environment().or(launch.environment.clone());
            shell = &launch.inherited;
        }
        let apps = self.original_launch().map(|launch| launch.apps.clone()).unwrap_or_default();
        let original = self.original_launch().map(|launch| launch.fetched.answers.clone());
        let mut reusable = original.unwrap_or_default();
        reusable.add(earlier_answers);
        let answers = KnownAnswers { kept: Some(&reusable), fresh: None };
        let plan = |project: &Project, state| {
            let (inherited, environment) = (&project.inherited, selection.environment.as_deref());
            let context =
                LaunchContext { inherited, environment, time: None, apps: &apps, answers };
            context.plan(project, &self.service, state, None)
        };
        let values = |project: &Project| Ok(plan(project, current)?.variables);
        let mut launch = plan(&project.without_copied_values(shell, values), trial)?;
        check_deliverable(&launch)?;
        fetch_one(project, trial, FetchRequest { launch: &mut launch, reusable })?;
        earlier_answers.add(&launch.fetched.answers);
        Ok(launch)
    }

    /// Whether a service that runs with `running` needs a restart to get the values of `wanted`.
    pub fn needs_restart(&self, running: &Launch, wanted: &Launch) -> bool {
        LaunchDiff::between(running, wanted).affects(&self.service)
    }
}

fn fetch_one(project: &Project, state: &State, request: FetchRequest) -> Result<()> {
    fetch_launches(project, state, &mut [request]).into_iter().collect()
}

/// Fails if git env could not start the service again as it runs now.
fn check_can_restore(status: &ServiceStatus) -> Result<()> {
    let service = status.name.clone();
    if status.was_started_manually() {
        let message = format!("{service} was started manually, so a bisect cannot restart it");
        return Err(
            Error::new(Kind::Usage, message).hint(TransactionHint::TakeOverService { service })
        );
    }
    if status.is_running && status.last_launch.is_none() {
        let message = format!("the record of {service} cannot be read; restart the service first");
        return Err(Error::new(Kind::Damaged, message).hint(ServiceHint::ListServices));
    }
    Ok(())
}

impl Runner<'_> {
    /// Stops the named services, and fails if one of them may still be running.
    pub fn stop_all(&mut self, names: &[&str], progress: &mut dyn Progress) -> Result<()> {
        self.stop(names, progress).into_iter().try_for_each(|(_, result)| result.map(drop))
    }

    /// Stops the `services`, and puts back the records of those that were not running. Returns the
    /// other services, in the order in which they must be started again.
    pub fn stop_after_trials<'s>(
        &mut self,
        project: &Project,
        services: &'s [TrialService],
        progress: &mut dyn Progress,
    ) -> Result<Vec<&'s TrialService>> {
        let names: Vec<_> = services.iter().map(TrialService::name).collect();
        self.stop_all(&names, progress)?;
        for service in services.iter().filter(|service| !service.was_running) {
            match &service.record {
                Some(record) => project.store.write_service_record(record)?,
                None => project.store.remove_service_record(service.name())?,
            }
        }
        let running = services.iter().filter(|service| service.was_running);
        Ok(waves(&project.config, running, |service| service.name()).concat())
    }

    /// Starts `service` with the launch that it had before the trials.
    pub fn start_as_before(
        &mut self,
        service: &TrialService,
        progress: &mut dyn Progress,
    ) -> Vec<Report> {
        self.roll_back(service.original_launch().as_slice(), progress)
    }
}
