//! The part of a start that can be done while the old service still runs. It adds no downtime, and
//! a failure here stops nothing.

use std::collections::BTreeSet;
use std::io::PipeWriter;

use super::fetch::check_fetched;
use super::parallel::map_in_parallel;
use super::secrets::{add_fetched, add_inherited};
use super::supervisor::LogSetup;
use crate::config::ReadinessCheck;
use crate::error::Result;
use crate::process::Supervisor;
use crate::project::{Progress, Project};
use crate::secret::{Redactor, Secrets};
use crate::store::Launch;

/// A waiting supervisor takes two file descriptors of this process, and macOS allows only 256.
const MAX_EARLY_SUPERVISORS: usize = 32;

/// A launch that has all of its values, and what is needed to log its output. A service can be
/// started only from this type, and only `prepare_launches` can make it.
pub struct PreparedLaunch<'a> {
    launch: &'a Launch,
    pub log: LogSetup,
    /// A supervisor that was started ahead of time, and its pipe.
    pub supervisor: Option<(Supervisor, PipeWriter)>,
}

impl<'a> PreparedLaunch<'a> {
    pub fn launch(&self) -> &'a Launch {
        self.launch
    }

    pub fn start_supervisor(&self) -> Result<(Supervisor, PipeWriter)> {
        let pattern = match &self.launch.service.ready.check {
            ReadinessCheck::Log { pattern } => Some(pattern.as_str()),
            _ => None,
        };
        self.log.with_pattern(pattern).start_supervisor()
    }
}

/// Returns one result for each launch, in order. `from_compose` are the secrets that Compose has
/// resolved for them.
pub fn prepare_launches<'a>(
    project: &Project,
    redactor: &Redactor,
    launches: &[&'a Launch],
    from_compose: &Secrets,
    progress: &mut dyn Progress,
) -> Vec<Result<PreparedLaunch<'a>>> {
    if launches.is_empty() {
        return Vec::new();
    }
    // A service can print any of its values, and its log can be read long after the config files
    // have changed. So the secrets go into the store's index.
    let (mut from_files, inherited) = secrets_of(project, launches);
    from_files.add(from_compose);
    let mut others = redactor.secrets().clone();
    others.add(from_compose);
    let remembered = project.store.remember_service_secrets(&from_files, &inherited);
    let prepare = |launch: &&'a Launch| {
        check_fetched(launch)?;
        remembered.clone()?;
        Ok(PreparedLaunch { launch, log: log_setup(project, &others, launch)?, supervisor: None })
    };
    let mut results: Vec<Result<_>> = launches.iter().map(prepare).collect();
    let early = &mut results[..launches.len().min(MAX_EARLY_SUPERVISORS)];
    map_in_parallel(early, progress, |result| {
        let Ok(prepared) = result else { return };
        match prepared.start_supervisor() {
            Ok(started) => prepared.supervisor = Some(started),
            Err(error) => *result = Err(error),
        }
    });
    results
}

/// The log of a launch. `others` are the secrets that can reach the service in another way, as from
/// a file that it reads itself.
pub fn log_setup(project: &Project, others: &Secrets, launch: &Launch) -> Result<LogSetup> {
    let (mut secrets, inherited) = secrets_of(project, &[launch]);
    secrets.add(&inherited);
    secrets.add(others);
    LogSetup::new(project, &launch.service.name, secrets)
}

/// The secrets that the launches have from the config files, and those that they inherit.
fn secrets_of(project: &Project, launches: &[&Launch]) -> (Secrets, Secrets) {
    let classifier = &project.classifier;
    let mut from_files = Secrets::default();
    let variables: BTreeSet<_> = launches.iter().flat_map(|launch| &launch.variables).collect();
    for (name, value) in variables {
        from_files.collect_from_value(classifier, name, &value.clone().unwrap_or_default());
    }
    for launch in launches {
        add_fetched(&mut from_files, classifier, launch);
    }
    // A container can have an env file that is no layer.
    let plans = launches.iter().filter_map(|launch| launch.containers.as_ref());
    for (name, value) in
        plans.flat_map(|plan| plan.services.values()).flat_map(|it| &it.environment)
    {
        from_files.collect_from_value(classifier, name, value);
    }
    let mut inherited = Secrets::default();
    for variables in BTreeSet::from_iter(launches.iter().map(|launch| &launch.inherited)) {
        add_inherited(&mut inherited, classifier, variables);
    }
    (from_files, inherited)
}
