//! `service start`, `stop` and `restart`.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::Serialize;

use super::launch::{definitions, plan};
use super::order::dependencies;
use super::ready::Probe;
use super::roll::{Known, Roll};
use super::secrets;
use super::takeover::refusal;
use super::wait::is_up;
use super::{Report, Runner, Verdict, logs, mention_down};
use crate::config::{FILE, Service};
use crate::error::{Error, Kind, Result};
use crate::layers::Definition;
use crate::process::{Tree, listening};
use crate::secret::Redactor;
use crate::store::{AuditEntry, Launch, Operation, State, Status};
use crate::value::Value;
use crate::workspace::{Progress, Workspace};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    Start,
    Stop,
    Restart,
    /// Only those that run on other values than the files give.
    RestartStale,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Controlled {
    pub status: Status,
    pub services: Vec<Report>,
}

/// One service's part in an order.
struct Job {
    name: String,
    /// As it runs now, if it does.
    old: Option<Launch>,
    new: Option<Launch>,
    /// Its processes, if it runs and is not on record.
    stranger: Option<Tree>,
}

enum Task {
    Do(Box<Job>),
    Tell(Report),
}

/// Carries out `order` for the named services, or with no names for all.
pub fn control(
    workspace: &Workspace,
    order: Order,
    names: &[String],
    progress: &mut dyn Progress,
) -> Result<Controlled> {
    let _lock = workspace.lock(progress)?;
    // A service can be stopped whatever state the files are in.
    let state = workspace
        .survey(&[])
        .or_else(|error| if order == Order::Stop { Ok(State::default()) } else { Err(error) })?;
    let roll = Roll::call(workspace, &state)?;
    let (mut jobs, mut services) = (Vec::new(), Vec::new());
    let holders = if order == Order::Start { port_holders(&roll) } else { BTreeMap::new() };
    // A broken file must be found before anything is stopped.
    for known in choose(workspace, &roll, &state, order, names)? {
        match job(workspace, &state, known, order, progress)? {
            Task::Do(job) => {
                match (order == Order::Start).then(|| runner_of(&holders, &job)).flatten() {
                    Some((other, port)) => {
                        let why = format!("{other} already listens on its port {port}");
                        let reason = Some(Redactor::by_shape().text(&Value::new(why)));
                        services.push(Report {
                            reason,
                            ..Report::new(&job.name, Verdict::Failed, None)
                        });
                    }
                    None => jobs.push(*job),
                }
            }
            Task::Tell(report) => services.push(report),
        }
    }
    let redactor = workspace.redactor(&secrets::secrets(workspace, &[&state]))?;
    let mut runner = Runner::new(workspace, &redactor);
    for Job { old, stranger, .. } in &jobs {
        old.iter()
            .zip(stranger)
            .try_for_each(|(old, tree)| workspace.store.adopt_service(old, tree.clone()))?;
    }
    let mut errors = Vec::new();
    if order == Order::Stop {
        let stopped = stop(workspace, &mut runner, &jobs, progress).into_iter();
        services.extend(stopped.filter_map(|report| report.map_err(|it| errors.push(it)).ok()));
    } else {
        services.extend(start(workspace, &mut runner, &jobs, progress));
    }

    let failed = runner.interrupted
        || !errors.is_empty()
        || services
            .iter()
            .any(|report| matches!(report.status, Verdict::Failed | Verdict::NotRestarted));
    let status = if failed { Status::Failed } else { Status::Done };
    let acted = |r: &&Report| {
        !r.in_rollback && matches!(r.status, Verdict::Ready | Verdict::Failed | Verdict::Stopped)
    };
    let acted: Vec<_> =
        services.iter().filter(acted).map(|report| report.service.clone()).collect();
    if !acted.is_empty() {
        let operation = match order {
            Order::Start => Operation::ServiceStart,
            Order::Stop => Operation::ServiceStop,
            Order::Restart | Order::RestartStale => Operation::ServiceRestart,
        };
        workspace.store.audit(&AuditEntry {
            status,
            services: acted,
            ..workspace.entry(operation)?
        })?;
    }
    errors.into_iter().next().map_or(Ok(Controlled { status, services }), Err)
}

fn stop(
    workspace: &Workspace,
    runner: &mut Runner,
    jobs: &[Job],
    progress: &mut dyn Progress,
) -> Vec<Result<Report>> {
    let names: Vec<_> = jobs.iter().map(|job| job.name.as_str()).collect();
    let forget = |(name, report): (String, Result<Report>)| {
        report.and_then(|report| workspace.store.remove_service_record(&name).map(|()| report))
    };
    runner.halt(&names, progress).into_iter().map(forget).collect()
}

/// One that fails goes back to how it ran, or is stopped. Those that need it are not started.
fn start<'a>(
    workspace: &Workspace,
    runner: &mut Runner,
    jobs: &'a [Job],
    progress: &mut dyn Progress,
) -> Vec<Report> {
    let launches: Vec<_> = jobs.iter().filter_map(|job| job.new.as_ref()).collect();
    let needed = dependencies(&workspace.config, jobs.iter().map(|job| job.name.as_str()));
    let mut reports = runner.relaunch(&launches, &|name| needed.contains(name), progress);
    let passed = reports.iter().filter(|report| report.status == Verdict::Ready);
    let passed: BTreeSet<_> = passed.map(|report| &report.service).collect();
    let is_ready = |job: &Job| passed.contains(&job.name);
    let (ready, missed): (Vec<_>, Vec<_>) = jobs.iter().partition(|job| is_ready(job));
    ready
        .iter()
        .filter(|job| job.stranger.is_some())
        .for_each(|job| logs::mention_place(workspace, &job.name));
    for job in missed.iter().filter(|job| job.old.is_none() && !runner.has_disturbed(&job.name)) {
        let is_told = reports.iter().any(|report| report.service == job.name);
        (!is_told).then(|| workspace.notes.note(format!("{} was not started", job.name)));
    }
    let (returning, ending): (Vec<&Job>, Vec<_>) = missed
        .into_iter()
        .filter(|job| runner.has_disturbed(&job.name))
        .partition(|job| job.old.is_some());
    let ended =
        runner.halt(&ending.iter().map(|job| job.name.as_str()).collect::<Vec<_>>(), progress);
    ended
        .into_iter()
        .filter_map(|(_, outcome)| outcome.err())
        .for_each(|error| workspace.notes.note(error.message));
    let olds =
        |jobs: &[&'a Job]| jobs.iter().filter_map(|job| job.old.as_ref()).collect::<Vec<_>>();
    let mut back = runner.put_back(&olds(&returning), progress);
    // One that did restart may now hold the port that another needs back.
    if back.iter().any(|report| report.status == Verdict::Failed) && !olds(&ready).is_empty() {
        back = runner.put_back(&olds(&[returning, ready].concat()), progress);
    }
    mention_down(workspace, &back);
    reports.extend(back);
    reports
}

/// The name of the running service that listens on each port.
fn port_holders<'a>(roll: &'a Roll) -> BTreeMap<u16, &'a str> {
    let members = |known: &'a Known| known.members.iter().map(|pid| (*pid, known.name.as_str()));
    let names: BTreeMap<_, _> = roll.services.iter().flat_map(members).collect();
    if names.is_empty() {
        return BTreeMap::new();
    }
    let sockets = listening(&Vec::from_iter(names.keys().copied()));
    sockets.into_iter().map(|(pid, port)| (port, names[&pid])).collect()
}

/// The service that holds the port of this one, as a task runner does that runs it among others.
fn runner_of<'a>(holders: &BTreeMap<u16, &'a str>, job: &Job) -> Option<(&'a str, u16)> {
    let port = Probe::of(job.new.as_ref()?).ok()?.filter(Probe::must_be_own)?.port;
    Some((holders.get(&port)?, port))
}

/// What is to be done for one service, or why nothing is.
fn job(
    workspace: &Workspace,
    state: &State,
    known: &Known,
    order: Order,
    progress: &mut dyn Progress,
) -> Result<Task> {
    let (name, root) = (known.name.clone(), &workspace.repo().root);
    let outside =
        known.declared.filter(|service| service.outside.is_some() && known.record.is_none());
    let outside = outside
        .map(|service| plan(workspace, service, state, None))
        .transpose()?
        .filter(|launch| is_up(launch, root));
    if order == Order::Start && (known.is_running || outside.is_some()) {
        // From now on it is one that the user has started, and changes restart it.
        outside
            .iter()
            .try_for_each(|launch| workspace.store.adopt_service(launch, Tree::empty()))?;
        return Ok(Task::Tell(Report {
            pid_new: known.pid(),
            ..Report::new(&name, Verdict::AlreadyRunning, known.pid())
        }));
    }
    if let Some(found) = known.found.as_ref().filter(|found| found.service.outside.is_none()) {
        if let Some(report) = refusal(workspace, state, found, order, progress)? {
            return Ok(Task::Tell(report));
        }
        let old = match order {
            Order::Stop => found.launch(workspace, &State::default())?,
            _ if found.is_stale(workspace, state) => {
                found.stale_launch(workspace, state, &|_| true)?
            }
            _ => found.launch(workspace, state)?,
        };
        let new = (order != Order::Stop)
            .then(|| plan(workspace, &found.service, state, Some(&old)))
            .transpose()?;
        return Ok(Task::Do(Box::new(Job {
            name,
            old: Some(old),
            new,
            stranger: Some(found.tree.clone()),
        })));
    }
    let new = match (order, known.declared, &known.launched) {
        (Order::Stop, ..) => None,
        (_, Some(service), launched) => {
            let earlier = launched.as_ref().filter(|_| order != Order::Start);
            let launch = next_launch(workspace, service, state, earlier)?;
            check_before_start(workspace, &launch, state)?;
            Some(launch)
        }
        (_, None, Some(launched)) => {
            Some(plan(workspace, &launched.service, state, Some(launched))?)
        }
        (_, None, None) => {
            return workspace
                .config
                .service(&name)
                .map(|_| Task::Tell(Report::new(&name, Verdict::NotRunning, None)));
        }
    };
    let (stranger, old) = (
        outside.as_ref().map(|_| Tree::empty()),
        outside.or(known.launched.clone().filter(|_| known.is_running)),
    );
    Ok(Task::Do(Box::new(Job { name, old, new, stranger })))
}

fn choose<'a>(
    workspace: &Workspace,
    roll: &'a Roll,
    state: &State,
    order: Order,
    names: &[String],
) -> Result<Vec<&'a Known<'a>>> {
    let mut chosen = BTreeSet::new();
    for name in names {
        chosen.insert(roll.get(workspace, name)?.name.clone());
        chosen.extend(workspace.config.needs(name).into_iter().filter(|_| order == Order::Start));
    }
    let is_meant = |known: &&Known| match order {
        Order::RestartStale => {
            (names.is_empty() || chosen.contains(&known.name)) && known.is_stale(workspace, state)
        }
        _ if !names.is_empty() => chosen.contains(&known.name),
        // What was started by hand is touched only by name.
        _ if order != Order::Start && known.is_by_hand() => {
            workspace.notes.note(format!(
                "{} was started by hand, and is left alone unless you name it",
                known.name
            ));
            false
        }
        // To stop all is no leave to run the commands of one that was never started.
        Order::Stop if known.record.is_none() => {
            known.declared.is_some_and(|service| service.outside.is_none())
        }
        _ => known.declared.is_some() || known.record.is_some() && known.found.is_none(),
    };
    let meant: Vec<_> = roll.services.iter().filter(is_meant).collect();
    match order {
        Order::RestartStale if meant.is_empty() => workspace.notes.note("no service is stale"),
        Order::Start | Order::Restart
            if meant.is_empty() && workspace.config.services.is_empty() =>
        {
            let hint = match roll.services.first() {
                Some(found) => format!(
                    "name one that is running, or declare it with `git env service add {}`",
                    found.name
                ),
                None => format!("declare one in {FILE}, as [services.NAME] with a `command`"),
            };
            return Err(Error::new(Kind::UnknownService, "no service is declared").hint(hint));
        }
        _ => {}
    }
    Ok(meant)
}

/// The launch of a declared service, which stays in the environment of its `earlier` launch unless
/// the caller names another.
///
/// A user's restart takes the variables of the user's shell. An agent's restart keeps the earlier
/// ones, because MCP clients start the server with little more than HOME and PATH.
fn next_launch(
    workspace: &Workspace,
    service: &Service,
    state: &State,
    earlier: Option<&Launch>,
) -> Result<Launch> {
    let Some(earlier) = earlier else { return plan(workspace, service, state, None) };
    let environment = workspace.caller.environment.clone().or(earlier.environment.clone());
    let mut base = Launch { environment, time: None, ..earlier.clone() };
    if !workspace.caller.is_agent() {
        base.inherited = workspace.inherited.clone();
        // Nothing in this shell is left over from the earlier launch, so nothing is to be replaced.
        base.variables = plan(workspace, service, state, Some(&base))?.variables;
    }
    plan(workspace, service, state, Some(&base))
}

/// A reference that cannot be met would give it a wrong value. A broken rule is its own to judge.
fn check_before_start(workspace: &Workspace, launch: &Launch, state: &State) -> Result<()> {
    let (service, resolved) = (&launch.service, definitions(workspace, launch, state)?);
    // `plan` has already refused the locked values that the service would be given.
    let is_faulty = |winner: &&Definition| winner.fault.is_some() && winner.lock().is_none();
    if let Some(faulty) = resolved.winners().filter(is_faulty).find(|it| service.uses(&it.name)) {
        faulty.error(&workspace.redactor_of(state)?).map_or(Ok(()), Err)?;
    }
    let problems = crate::check::errors(workspace, state, &service.dir, &resolved)?;
    for problem in problems
        .iter()
        .filter(|problem| problem.variable.as_ref().is_some_and(|name| service.uses(name)))
    {
        workspace.notes.note(format!("{}{}", problem.place(), problem.message));
    }
    Ok(())
}
