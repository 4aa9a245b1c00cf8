//! The executor: checks a plan, determines its impact, and applies it unless this is a dry run.

use super::apply::Transaction;
use super::checks::{check_plan, validation_errors};
use super::compare::comparison_redactor;
use super::impact::{self, Impact};
use super::plan::{Observer, Options, Outcome, Plan, Restart};
use super::references::admit_references;
use crate::diagnostic::{ProviderHint, TransactionHint};
use crate::error::{Error, Kind, Result};
use crate::project::{Project, Selection, WriteSession};
use crate::service::{self, AffectedService, Report, ReportStatus, Runner};
use crate::store::{AuditEntry, Status};

impl WriteSession<'_> {
    /// Checks `plan` and applies it. A change that cannot be completed is rolled back.
    ///
    /// If a service fails on the new values, the result is `Ok` with `Status::RolledBack`.
    pub fn execute(
        &self,
        selection: &Selection,
        plan: &Plan,
        options: &Options,
        observer: &mut dyn Observer,
    ) -> Result<Outcome> {
        let project = self.project;
        let redactor = comparison_redactor(project, selection, &plan.before, &plan.after)?;
        check_plan(project, plan, options, &redactor)?;
        check_valid(project, selection, plan, options)?;
        admit_references(project, selection, plan, options)?;

        // The services restart with the commands and checks that they have after the change.
        let with_new_settings = project.with_changed_settings(&plan.before, &plan.after);
        let project = with_new_settings.as_ref().unwrap_or(project);
        let Impact { mut outcome, mut to_restart } =
            impact::assess(project, selection, plan, options, &redactor, observer)?;

        let skips_restarts = options.restart == Restart::Skip;
        if outcome.changes.is_empty() && (to_restart.is_empty() || skips_restarts) {
            return finish_without_changes(self, plan, outcome);
        }
        if skips_restarts {
            outcome.restarts.extend(reports(&to_restart, ReportStatus::NotRestarted));
            to_restart.clear();
        }
        if options.dry_run {
            outcome.restarts.extend(reports(&to_restart, ReportStatus::Planned));
            return Ok(Outcome { status: Status::Planned, ..outcome });
        }

        service::fetch_for_change(project, [&plan.before, &plan.after], &mut to_restart)
            .map_err(refusal_for_unfetched_value)?;
        let runner = Runner::new(project, &redactor);
        let transaction = Transaction {
            session: self,
            store: self.store()?,
            project,
            selection,
            plan,
            options,
            observer,
            runner,
            to_restart: &to_restart,
            new_version_backups: Vec::new(),
            outcome,
        };
        transaction.run()
    }
}

/// Only a restart needs the value, so the files can still be changed while a provider is down.
fn refusal_for_unfetched_value(error: Error) -> Error {
    let error = Error { message: format!("{error}; nothing was changed"), ..error };
    if error.kind == Kind::NoAccess { error.add_hint(ProviderHint::SkipRestart) } else { error }
}

/// Refuses a plan that introduces a validation error.
fn check_valid(
    project: &Project,
    selection: &Selection,
    plan: &Plan,
    options: &Options,
) -> Result<()> {
    if let Some(errors) = validation_errors(project, selection, plan, options)? {
        return Err(Error::new(Kind::Invalid, format!("{errors}; nothing was changed"))
            .hint(TransactionHint::FixInvalidValue));
    }
    Ok(())
}

/// Returns a report with the same `status` for each of the `services`.
fn reports(services: &[AffectedService], status: ReportStatus) -> Vec<Report> {
    services.iter().map(|service| Report::new(service.name(), status, service.pid)).collect()
}

/// Finishes a plan that changes no file and restarts no service. The plan may still remove edits
/// from the stage. An undo is still audited, so that the next undo goes one change further back.
fn finish_without_changes(
    session: &WriteSession,
    plan: &Plan,
    outcome: Outcome,
) -> Result<Outcome> {
    if outcome.dry_run {
        return Ok(Outcome { status: Status::Unchanged, ..outcome });
    }
    let missed_a_restart =
        outcome.restarts.iter().any(|report| report.status == ReportStatus::NotRestarted);
    let status = if missed_a_restart { Status::AppliedNotRestarted } else { Status::Unchanged };

    if let Some(edits) = &plan.stage {
        session.store()?.write_stage(edits)?;
    }
    if !plan.undoes.is_empty() {
        let project = session.project;
        let undoes = plan.undoes.clone();
        project.store.append_audit_entry(&AuditEntry {
            status,
            undoes,
            ..project.new_audit_entry(plan.operation)?
        })?;
    }
    Ok(Outcome { status, ..outcome })
}
