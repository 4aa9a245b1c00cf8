//! The steps of a bisect: find the differences, check both ends, search, restore, and log.

use std::collections::BTreeMap;

use super::cleanup::{Cleanup, OlderFiles, ServiceRestorer};
use super::culprits::CulpritDescriber;
use super::good_config::{self, ChosenConfig};
use super::outcome::{BisectOutcome, BisectStatus, GoodConfig};
use super::request::{BisectObserver, BisectRequest, TrialSubject};
use super::search::{Changes, Finding, Verdict, search};
use super::trials::{Setup, Trials};
use crate::diagnostic::{HistoryHint, HistoryNote};
use crate::error::{Error, Kind, Result};
use crate::history::differences::Differences;
use crate::history::earlier_config::{Earlier, EarlierConfig};
use crate::history::past_state::IfTooOld;
use crate::process::{Guard, InterruptGuard, ShutdownSignals};
use crate::project::{Project, Selection};
use crate::service::{self, TrialService};
use crate::store::{AuditEntry, Operation, State, Status};
use crate::transaction::{Options, Plan, Restart, check_plan};

/// The progress names the differences of a trial if there are at most this many.
const MAX_NAMED_DIFFERENCES: usize = 3;

pub fn bisect(
    project: &Project,
    selection: &Selection,
    request: &BisectRequest,
    observer: &mut dyn BisectObserver,
) -> Result<BisectOutcome> {
    let session = project.begin_write(observer)?;
    let store = session.store()?;
    let mut current = project.load_all_files(selection, &[])?;
    let services = &services_to_restart(project, selection, &current, request)?;
    let ChosenConfig { config: good, origin } =
        good_config::choose(project, &mut current, request, services)?;
    if !good.guessed.is_empty() {
        let files = good.guessed.iter().map(ToString::to_string).collect();
        project.notes.note(HistoryNote::BisectSkipsGuessedFiles { files });
    }
    let differences = &Differences::between(project, &good.state, &current);
    let description = GoodConfig { origin, snapshot: good.snapshot.clone(), timestamp: good.time };
    let mut outcome = BisectOutcome::new(description, differences.list.len());
    if differences.list.is_empty() && good.state.differing_files(&current).is_empty() {
        return Ok(outcome);
    }

    let secrets = &service::collect_secrets(project, selection, &[&good.state, &current]);
    let redactor = &project.redactor(secrets)?;
    let good_files = good_files(differences)?;
    let links = differences.links_removed_in(&good_files);
    let plan = Plan { links, ..Plan::new(Operation::Bisect, current.clone(), good_files) };
    check_plan(project, &plan, &request.options, redactor)?;
    let entry = AuditEntry {
        services: services.iter().map(|service| service.name().to_owned()).collect(),
        read_only: project.read_only_environments_of(&current.differing_files(&plan.after)),
        ..project.new_audit_entry(Operation::Bisect)?
    };

    observer.bisect_started(&outcome.good, outcome.differences);
    let signals = &ShutdownSignals::catch();
    let running_guard = Guard::start(request.guard_arguments, store.worktree_lock())?;
    let guard = &running_guard;
    let setup = Setup {
        project,
        selection,
        store,
        request,
        differences,
        good_files: &plan.after,
        secrets,
        redactor,
        services,
        signals,
        guard,
    };
    let cleanup = Cleanup { services: Vec::new(), files_at_start: files_at_start(setup) };
    let mut trials = Trials::new(setup, store.begin_bisect(entry)?, cleanup, observer);
    let searched = find_culprits(setup, &good, &mut trials, &mut outcome);
    outcome.trials = trials.count;
    outcome.signal = signals.signal().filter(|_| searched.is_err());
    if outcome.signal.is_some() {
        outcome.status = BisectStatus::Interrupted;
    }
    // After an error here, or a second Ctrl-C, the guard tries again when this process has ended.
    if finish(setup, trials, &mut outcome, searched.is_ok())? {
        running_guard.dismiss();
    }
    match searched {
        Err(error) if outcome.signal.is_none() => Err(error),
        _ => Ok(outcome),
    }
}

fn services_to_restart(
    project: &Project,
    selection: &Selection,
    current: &State,
    request: &BisectRequest,
) -> Result<Vec<TrialService>> {
    if request.options.restart == Restart::Skip {
        return Ok(Vec::new());
    }
    if !request.command.is_empty() {
        return TrialService::running(project, selection, current);
    }
    let services = TrialService::declared(project, selection, current)?;
    if services.is_empty() {
        let message = "no service is declared, so there is nothing to test";
        return Err(Error::new(Kind::Usage, message).hint(HistoryHint::GiveBisectCommand));
    }
    Ok(services)
}

/// The good config, byte for byte, as it can be written to the work tree.
fn good_files(differences: &Differences) -> Result<State> {
    let mut state = differences.revert(&differences.list)?;
    for file in differences.earlier.differing_files(differences.current) {
        differences.revert_file(&mut state, &file);
    }
    Ok(state)
}

/// The files that each running service found at its start, if the user's options let the bisect
/// write them.
fn files_at_start(setup: Setup) -> BTreeMap<String, OlderFiles> {
    let Setup { project, request, differences, redactor, services, .. } = setup;
    let older_files = |service: &TrialService| {
        let mut current = differences.current.clone();
        let start = Earlier::Time(service.running_since()?);
        let config = EarlierConfig::load(project, &mut current, &start, IfTooOld::Fail).ok()?;
        let mut paths = current.differing_files(&config.state);
        // Only the link is new. Deleting the file would delete the link's target.
        paths.retain(|path| {
            config.state.content(path).is_some() || project.store.link_target(path).is_none()
        });
        let current = current.only_files(&paths);
        let older = State { files: config.state.only_files(&paths).files, ..current.clone() };
        let plan = Plan::new(Operation::Bisect, current, older);
        check_plan(project, &plan, &Options { dry_run: true, ..request.options }, redactor).ok()?;
        let files = OlderFiles { current: plan.before, older: plan.after };
        (!paths.is_empty()).then(|| (service.name().to_owned(), files))
    };
    project.notes.muted(|| services.iter().filter_map(older_files).collect())
}

fn find_culprits(
    setup: Setup,
    good: &EarlierConfig,
    trials: &mut Trials,
    outcome: &mut BisectOutcome,
) -> Result<()> {
    let Setup { project, differences, good_files, redactor, .. } = setup;
    let describer = CulpritDescriber { project, good, differences, redactor };
    let good_values = differences.revert(&differences.list)?;
    if let Some(status) = check_ends(setup, &good_values, trials)? {
        outcome.status = status;
        if status == BisectStatus::NotCausedByKeys {
            outcome.files = Vec::from_iter(good_values.differing_files(good_files));
        }
        return Ok(());
    }
    let total = differences.list.len();
    let finding = search(total, |kept: &Changes| {
        let reverted = (0..total).filter(|index| !kept.contains(index));
        match differences.revert(reverted.map(|index| &differences.list[index])) {
            Ok(state) => trials.run(&state, mixed_subject(&describer, kept)),
            // The file's format cannot express this mix of values.
            Err(_) => Ok(Verdict::Skip),
        }
    })?;
    describe_finding(setup, describer, &finding, outcome)
}

fn mixed_subject(describer: &CulpritDescriber, kept: &Changes) -> TrialSubject {
    let list = &describer.differences.list;
    let mut named = Vec::new();
    if kept.len() <= MAX_NAMED_DIFFERENCES {
        named.extend(kept.iter().map(|index| describer.audit_item(&list[*index])));
    }
    TrialSubject::Mixed { kept: kept.len(), total: list.len(), named }
}

/// Returns `None` if the current config fails, and passes with the good values.
fn check_ends(
    setup: Setup,
    good_values: &State,
    trials: &mut Trials,
) -> Result<Option<BisectStatus>> {
    let Setup { differences, good_files, .. } = setup;
    match trials.run(differences.current, TrialSubject::Current)? {
        Verdict::Good => return Ok(Some(BisectStatus::DoesNotFail)),
        Verdict::Skip => return Ok(Some(BisectStatus::EndSkipped)),
        Verdict::Bad => {}
    }
    let mut verdict = Verdict::Bad;
    if !differences.list.is_empty() {
        verdict = trials.run(good_values, TrialSubject::GoodValues)?;
    }
    if verdict == Verdict::Good {
        return Ok(None);
    }
    // The cause may be a comment, the order of the lines, or a line that is not an assignment.
    if !good_files.same_as(good_values) {
        verdict = trials.run(good_files, TrialSubject::GoodFiles)?;
    }
    Ok(Some(match verdict {
        Verdict::Good => BisectStatus::NotCausedByKeys,
        Verdict::Bad => BisectStatus::GoodFails,
        Verdict::Skip => BisectStatus::EndSkipped,
    }))
}

fn describe_finding(
    setup: Setup,
    describer: CulpritDescriber,
    finding: &Finding,
    outcome: &mut BisectOutcome,
) -> Result<()> {
    let Setup { project, differences, secrets, .. } = setup;
    let items =
        finding.culprits.iter().map(|index| describer.audit_item(&differences.list[*index]));
    // `--reveal` shows the culprits only, so it gets a redactor of its own.
    let redactor = &project.reveal(project.redactor(secrets)?, items.collect(), Vec::new())?;
    let describer = CulpritDescriber { redactor, ..describer };
    for index in &finding.culprits {
        let confirmed = !finding.unconfirmed.contains(index);
        outcome.culprits.push(describer.describe(&differences.list[*index], confirmed)?);
    }
    let is_certain = finding.unconfirmed.is_empty();
    outcome.status = if is_certain { BisectStatus::Found } else { BisectStatus::Inconclusive };
    outcome.revert_fixes = match finding.after_revert {
        Verdict::Good => Some(true),
        Verdict::Bad => Some(false),
        Verdict::Skip => None,
    };
    Ok(())
}

/// Restores the services and writes the log entry. Returns false if a signal interrupted that.
fn finish(
    setup: Setup,
    trials: Trials,
    outcome: &mut BisectOutcome,
    has_answer: bool,
) -> Result<bool> {
    let Setup { project, store, .. } = setup;
    let Trials { mut journal, cleanup, observer, mut runner, .. } = trials;
    // If the last trial could not restore its files, this fails again, and the journal stays.
    store.end_trial(&mut journal)?;
    // The signal that ended the trials must not also cancel the restarts.
    InterruptGuard::catch().take();
    let runner = &mut runner;
    let restorer =
        ServiceRestorer { project, store, journal: &mut journal, runner, progress: observer };
    outcome.restarts = restorer.restore(&cleanup)?;
    service::hint_failed_rollbacks(project, &outcome.restarts);

    store.append_audit_entry(&AuditEntry {
        status: if has_answer { Status::Done } else { Status::Failed },
        changes: outcome.culprits.iter().map(|culprit| culprit.item.clone()).collect(),
        services: cleanup.services.iter().map(|service| service.name().to_owned()).collect(),
        ..journal.entry.clone()
    })?;
    store.end_bisect(&journal)?;
    Ok(!runner.interrupted)
}
