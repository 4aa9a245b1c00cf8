//! Works out the impact of a plan before any config file is written: which values change, and
//! which services must restart.

use super::compare::Comparison;
use super::merge_conflicts::settles_last_key;
use super::plan::{Observer, Options, Outcome, Plan, Restart};
use crate::diagnostic::{TransactionHint, TransactionNote};
use crate::error::Result;
use crate::project::{Project, Selection};
use crate::secret::Redactor;
use crate::service::{self, AffectedContainers, AffectedService};
use crate::store::{Operation, Status};

/// The result of `assess`.
pub struct Impact {
    /// The outcome so far: the changes, the diff, and the services that cannot be restarted.
    pub outcome: Outcome,
    /// The affected services that git env may restart.
    pub to_restart: Vec<AffectedService>,
}

/// Finds the services that `plan` affects, and shows the diff to `observer`. With
/// `Restart::Required`, it may then ask for consent to take over manually started services.
pub fn assess(
    project: &Project,
    selection: &Selection,
    plan: &Plan,
    options: &Options,
    redactor: &Redactor,
    observer: &mut dyn Observer,
) -> Result<Impact> {
    let Plan { before, after, .. } = plan;
    let restart_required = options.restart == Restart::Required;

    // There are three groups: services that git env started, services that the user started
    // manually, and declared services that another program (such as Docker) runs.
    let include_outdated =
        restart_required || plan.operation == Operation::Restore || settles_last_key(plan);
    let mut to_restart =
        service::affected_services(project, selection, before, after, include_outdated)?;
    let mut started_manually = Vec::new();
    if restart_required || !before.same_as(after) {
        started_manually =
            service::affected_discovered_services(project, selection, before, after)?;
    }
    let mut not_restarted = Vec::new();
    if restart_required {
        // A dry run must not run the commands that ask whether an external service is up.
        let add_to = if options.dry_run { None } else { Some(&mut to_restart) };
        not_restarted = service::check_unrecorded_services(
            project,
            selection,
            [before, after],
            &started_manually,
            add_to,
        )?;
    }
    let mut containers = Vec::new();
    // A hook fills a new work tree with a sync, and a hook never waits for a container engine.
    let wants_notes = options.restart == Restart::Affected && plan.operation != Operation::Sync;
    if restart_required || (wants_notes && !before.same_as(after)) {
        let states = [before, after];
        containers = service::affected_containers(
            project,
            selection,
            states,
            restart_required,
            &to_restart,
            &mut not_restarted,
        )?;
    }
    let names: Vec<_> =
        started_manually.iter().map(|(process, _)| process.service.name.as_str()).collect();
    service::hint_exited_services(project, &names)?;

    let mut all_affected: Vec<_> =
        to_restart.iter().chain(started_manually.iter().map(|(_, service)| service)).collect();
    all_affected.extend(containers.iter().map(|containers| &containers.effect));
    let Comparison { changes, diff } = compare_and_mark_restarts(plan, redactor, &all_affected);
    observer.planned(&diff);

    if options.restart != Restart::Skip {
        for service in std::mem::take(&mut to_restart) {
            match service::refuse_undeliverable(
                project,
                selection,
                after,
                &service.new,
                service.pid,
            )? {
                Some(report) => not_restarted.push(report),
                None => to_restart.push(service),
            }
        }
    }
    for (process, service) in started_manually {
        if !restart_required {
            note_keeps_old_values(project, service.name(), process.pid);
            continue;
        }
        // A dry run asks no question, and assumes that the user would agree.
        if options.dry_run
            && process.restart_blocker().is_none()
            && service.new.needs.obstacles.is_empty()
        {
            to_restart.push(service);
            continue;
        }
        match service::check_takeover(
            project,
            selection,
            after,
            &process,
            Some(&service.new),
            observer,
        )? {
            Some(report) => not_restarted.push(report),
            None => to_restart.push(service),
        }
    }
    for containers in containers {
        if !restart_required {
            note_containers_keep_old_values(project, &containers);
        } else if !options.dry_run
            && let Some(report) = containers.check_consent(project, observer)
        {
            not_restarted.push(report);
        } else {
            to_restart.push(containers.effect);
        }
    }
    if restart_required && to_restart.is_empty() && not_restarted.is_empty() {
        project.notes.note(TransactionNote::NoServiceAffected);
    }

    let mut outcome = Outcome::new(Status::Applied, options, changes, diff);
    outcome.restarts = not_restarted;
    Ok(Impact { outcome, to_restart })
}

/// Compares the two states of `plan`, and marks each change that affects one of the `services`.
fn compare_and_mark_restarts(
    plan: &Plan,
    redactor: &Redactor,
    services: &[&AffectedService],
) -> Comparison {
    let mut comparison = Comparison::new(&plan.before, &plan.after, redactor);
    for change in &mut comparison.changes {
        change.restart_required =
            services.iter().any(|service| service.is_affected_by(&change.item));
    }
    comparison
}

fn note_keeps_old_values(project: &Project, service: &str, pid: i32) {
    project.notes.note(TransactionNote::ServiceStartedManually { service: service.into(), pid });
    project.notes.hint(TransactionHint::TakeOverService { service: service.into() });
}

fn note_containers_keep_old_values(project: &Project, containers: &AffectedContainers) {
    let service = containers.effect.name().to_owned();
    project.notes.note(TransactionNote::ContainerKeepsOldValues { service: service.clone() });
    project.notes.hint(TransactionHint::TakeOverService { service });
}
