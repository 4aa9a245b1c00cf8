//! `service start`, `stop` and `restart`.

use std::collections::BTreeSet;

use serde::Serialize;

use super::launch::plan;
use super::{Report, Runner, Verdict, logs};
use crate::config::{FILE, is_name};
use crate::error::{Error, Kind, Result};
use crate::store::{AuditEntry, Launch, Operation, State, Status};
use crate::workspace::{Progress, Workspace};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    Start,
    Stop,
    Restart,
}

#[derive(Debug, Serialize)]
pub struct Controlled {
    pub status: Status,
    pub services: Vec<Report>,
}

/// Carries out `order` for the named services, or with no names for all.
pub fn control(
    workspace: &Workspace,
    order: Order,
    names: &[String],
    progress: &mut dyn Progress,
) -> Result<Controlled> {
    let names = choose(workspace, order, names)?;
    let _lock = workspace.lock(progress)?;
    let state = if order == Order::Stop { State::default() } else { workspace.survey(&[])? };
    // A broken file must be found before anything is stopped.
    let launches = names.iter().map(|name| launch_for(workspace, order, name, &state));
    let launches = launches.collect::<Result<Vec<_>>>()?;
    let redactor = workspace.redactor(&logs::secrets(workspace, &[&state]))?;
    let mut runner = Runner::new(workspace, &redactor);

    let mut services = Vec::new();
    for (name, launch) in names.iter().zip(launches) {
        let record = workspace.store.service_record(name)?;
        let running = record.clone().and_then(|mut record| record.tree.members().first().copied());
        let earlier = record.filter(|_| running.is_some() && order == Order::Restart);
        let earlier =
            earlier.map(|record| workspace.store.launch_of(&record)).transpose()?.flatten();
        let report = match launch {
            _ if runner.interrupted => break,
            None => {
                let pid = runner.halt(name, progress)?;
                workspace.store.remove_service_record(name)?;
                Report::new(name, pid.map_or(Verdict::NotRunning, |_| Verdict::Stopped), pid)
            }
            Some(_) if order == Order::Start && running.is_some() => {
                Report { pid_new: running, ..Report::new(name, Verdict::AlreadyRunning, running) }
            }
            Some(launch) => runner.relaunch(&launch, progress),
        };
        let failed = report.status == Verdict::Failed && runner.has_disturbed(name);
        services.push(report);
        match earlier.filter(|_| failed) {
            Some(earlier) => services.extend(runner.put_back(&[&earlier], progress)),
            None if failed => _ = runner.halt(name, progress)?,
            None => {}
        }
    }

    let failed = services.iter().any(|report| report.status == Verdict::Failed);
    let status = if failed { Status::Failed } else { Status::Done };
    let acted = |r: &&Report| {
        !r.in_rollback && !matches!(r.status, Verdict::AlreadyRunning | Verdict::NotRunning)
    };
    let acted: Vec<_> =
        services.iter().filter(acted).map(|report| report.service.clone()).collect();
    if !acted.is_empty() {
        let operation = match order {
            Order::Start => Operation::ServiceStart,
            Order::Stop => Operation::ServiceStop,
            Order::Restart => Operation::ServiceRestart,
        };
        workspace.store.audit(&AuditEntry {
            status,
            services: acted,
            ..workspace.entry(operation)?
        })?;
    }
    Ok(Controlled { status, services })
}

fn launch_for(
    workspace: &Workspace,
    order: Order,
    name: &str,
    state: &State,
) -> Result<Option<Launch>> {
    if order == Order::Stop {
        return Ok(None);
    }
    let service = workspace.config.service(name)?;
    let mut launch = plan(workspace, service, state, None)?;
    // A restart takes this shell's variables, but stays in the environment that it was started in.
    let record = workspace.store.service_record(name)?;
    let record = record.filter(|_| order == Order::Restart && launch.environment.is_none());
    if let Some(earlier) =
        record.map(|record| workspace.store.launch_of(&record)).transpose()?.flatten()
    {
        launch.environment = earlier.environment;
        launch = plan(workspace, service, state, Some(&launch))?;
    }
    Ok(Some(launch))
}

fn choose(workspace: &Workspace, order: Order, names: &[String]) -> Result<BTreeSet<String>> {
    // One that is no longer declared can still be stopped.
    let started =
        if order == Order::Stop { workspace.store.service_records()? } else { Vec::new() };
    let started = started.into_iter().map(|record| record.name).filter(|name| is_name(name));
    let known: BTreeSet<_> = workspace.config.services.keys().cloned().chain(started).collect();
    if let Some(unknown) = names.iter().find(|name| !known.contains(*name)) {
        workspace.config.service(unknown)?;
    }
    if known.is_empty() && order != Order::Stop {
        return Err(Error::new(Kind::UnknownService, "no service is declared")
            .hint(format!("declare one in {FILE}, as [services.NAME] with a `command`")));
    }
    Ok(if names.is_empty() { known } else { names.iter().cloned().collect() })
}
