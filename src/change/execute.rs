//! The transaction: validate, back up, journal, write, read back, restart, record.
//!
//! The caller holds the lock. The entry in the audit log is the point of no return: before it, any
//! failure puts the files back and runs the services as they were last launched.

use std::collections::BTreeSet;

use super::plan::{Observer, Options, Outcome, Plan, Restart};
use super::record::Recorder;
use super::{Comparison, guard, redactor_for, touched};
use crate::error::{Error, Kind, Result};
use crate::format::is_encrypted;
use crate::fs::{PRIVATE, TreePath};
use crate::git::Exposure;
use crate::notes::listed;
use crate::service::{self, Affected, Report, Runner, Verdict};
use crate::store::{
    AuditEntry, Backup, FileWrite, Journal, JournalFile, JournalLink, Operation, Slot, Status,
};
use crate::workspace::Workspace;

pub fn execute(
    workspace: &Workspace,
    plan: &Plan,
    options: &Options,
    observer: &mut dyn Observer,
) -> Result<Outcome> {
    let (before, after) = (&plan.before, &plan.after);
    let redactor = redactor_for(workspace, before, after)?;
    guard::check(workspace, plan, options, &redactor)?;
    if let Some(why) = guard::invalidity(workspace, plan, options)? {
        return Err(Error::new(Kind::Invalid, format!("{why}; nothing was changed"))
            .hint("mend the value, or apply it anyway with `--allow invalid`"));
    }
    let required = options.restart == Restart::Required;
    let mut affected = service::affected(
        workspace,
        before,
        after,
        required || plan.operation == Operation::Restore,
    )?;
    let found = if required || !before.same_as(after) {
        service::reached(workspace, before, after)?
    } else {
        Vec::new()
    };
    let names: Vec<_> = found.iter().map(|(found, _)| found.service.name.as_str()).collect();
    let left = if required {
        service::outsiders(
            workspace,
            [before, after],
            &found,
            (!options.dry_run).then_some(&mut affected),
        )?
    } else {
        Vec::new()
    };
    service::mention_exited(workspace, &names)?;
    let Comparison { mut changes, diff } = Comparison::new(before, after, &redactor);
    for change in &mut changes {
        let mut services = affected.iter().chain(found.iter().map(|(_, service)| service));
        change.restart_required = services.any(|service| service.feels(&change.touched));
    }
    observer.planned(&diff);

    let mut outcome =
        Outcome { restarts: left, ..Outcome::new(Status::Applied, options, changes, diff) };
    for (found, service) in found {
        let (name, pid) = (service.name(), found.pid);
        if !required {
            workspace
                .notes
                .note(format!("{name} (pid {pid}) was started by hand, and keeps the old values"));
            workspace.notes.hint(format!("`git env service restart {name}` takes it over"));
        } else if options.dry_run && found.obstacle().is_none() {
            affected.push(service);
        } else {
            match service::refusal(workspace, after, &found, service::Order::Restart, observer)? {
                Some(report) => outcome.restarts.push(report),
                None => affected.push(service),
            }
        }
    }
    if required && affected.is_empty() && outcome.restarts.is_empty() {
        workspace.notes.note("no running service is affected, so none was restarted");
    }
    let skipped = options.restart == Restart::Skip;
    if outcome.changes.is_empty() && (affected.is_empty() || skipped) {
        return settle_unchanged(workspace, plan, outcome);
    }
    if options.dry_run || skipped {
        let verdict = if skipped { Verdict::NotRestarted } else { Verdict::Planned };
        outcome.restarts.extend(affected.iter().map(|s| Report::new(s.name(), verdict, s.pid)));
    }
    if options.dry_run {
        return Ok(Outcome { status: Status::Planned, ..outcome });
    }
    let restarting = if skipped { &[] } else { &affected[..] };
    let runner = Runner::new(workspace, &redactor);
    Transaction {
        workspace,
        plan,
        options,
        observer,
        runner,
        restarting,
        attempted: Vec::new(),
        outcome,
    }
    .run()
}

/// With nothing to write, the stage may still shrink, and an undo still counts as done.
fn settle_unchanged(workspace: &Workspace, plan: &Plan, outcome: Outcome) -> Result<Outcome> {
    let is_left = outcome.restarts.iter().any(|report| report.status == Verdict::NotRestarted);
    let status =
        if is_left && !outcome.dry_run { Status::AppliedNotRestarted } else { Status::Unchanged };
    if !outcome.dry_run {
        plan.stage.as_ref().map(|edits| workspace.store.write_stage(edits)).transpose()?;
        if !plan.undoes.is_empty() {
            let undoes = plan.undoes.clone();
            workspace.store.audit(&AuditEntry {
                status,
                undoes,
                ..workspace.entry(plan.operation)?
            })?;
        }
    }
    Ok(Outcome { status, ..outcome })
}

struct Transaction<'a> {
    workspace: &'a Workspace,
    plan: &'a Plan,
    options: &'a Options,
    observer: &'a mut dyn Observer,
    runner: Runner<'a>,
    restarting: &'a [Affected],
    /// The backups of the new versions, which must not crowd out good ones if the change fails.
    attempted: Vec<Backup>,
    outcome: Outcome,
}

impl Transaction<'_> {
    fn run(mut self) -> Result<Outcome> {
        let store = &self.workspace.store;
        // Asked before the files change, since a service may watch them.
        let was_healthy: Vec<_> =
            self.restarting.iter().map(|service| service.is_healthy(self.workspace)).collect();
        let recorder = Recorder::new(self.workspace, self.plan)?;
        store.expect_update()?;
        let journal = self.prepare()?;
        let mut go_on = || -> Result<bool> {
            self.write(&journal)?;
            for Affected { old, tree, .. } in self.restarting {
                tree.iter().try_for_each(|tree| store.adopt_service(old, tree.clone()))?;
            }
            if !self.restart(&was_healthy) {
                return Ok(false);
            }
            let (before, after) = recorder.applied(&journal.entry.id)?;
            let (status, snapshot) = (self.outcome.status, Some(before.clone()));
            store.audit(&AuditEntry { status, snapshot, ..journal.entry.clone() })?;
            (self.outcome.snapshot, self.outcome.snapshot_after) = (Some(before), Some(after));
            Ok(true)
        };
        match go_on() {
            Ok(true) => self.complete(&journal),
            Ok(false) => self.roll_back(&journal, &recorder)?,
            Err(error) => {
                self.roll_back(&journal, &recorder)
                    .map_err(|second| Error { message: format!("{error}; {second}"), ..second })?;
                return Err(Error {
                    message: format!("{error}; the change was rolled back"),
                    ..error
                });
            }
        }
        let taken = self
            .restarting
            .iter()
            .filter(|service| service.pid.and(service.tree.as_ref()).is_some());
        let taken = taken.filter(|service| {
            self.outcome.restarts.iter().any(|report| {
                report.service == service.name()
                    && matches!(report.status, Verdict::Ready | Verdict::Restored)
            })
        });
        taken.for_each(|service| service::mention_place(self.workspace, service.name()));
        Ok(self.outcome)
    }

    /// Backs up both sides and writes the journal. The user's files are still untouched.
    fn prepare(&mut self) -> Result<Journal> {
        let Self { workspace, plan: Plan { before, after, .. }, .. } = *self;
        let store = &workspace.store;
        let paths = before.differing_files(after);
        let refuse = |error: Error| match error.kind {
            Kind::Io => Error::new(
                Kind::Io,
                format!("no backup could be made, so nothing was changed: {error}"),
            )
            .hint("free some space, or check that you can write in that folder"),
            _ => error,
        };
        let (mut files, began) = (Vec::new(), jiff::Timestamp::now());
        let versions = |path| (path, self.plan.versions(path));
        let backups =
            store.back_up_all(&Vec::from_iter(paths.iter().map(versions))).map_err(refuse)?;
        for (path, mut made) in paths.iter().zip(backups) {
            let (new, old) = (made.pop().flatten(), made.pop().flatten());
            let mode =
                before.files.get(path).or(after.files.get(path)).map_or(PRIVATE, |file| file.mode);
            let mode = if old.is_none() && self.is_for_sharing(path) { 0o644 } else { mode };
            let ids = [&old, &new].map(|backup| backup.as_ref().map(|backup| backup.id.clone()));
            self.outcome.backups.extend(old);
            self.attempted.extend(new.filter(|backup| backup.timestamp >= began));
            let [before, after] = ids;
            let link = self.plan.links.get(path).map(|target| JournalLink {
                target: target.clone(),
                is_new: self.plan.before.content(path).is_none(),
            });
            files.push(JournalFile { path: path.clone(), before, after, mode, link });
        }
        store.remember_secrets(&workspace.secrets(&[before, after])).map_err(refuse)?;
        store.manage(&paths)?;
        super::sharing::remember_new_keys(workspace, self.plan, &paths)?;
        self.ignore_new_files(&paths)?;

        let mut entry = AuditEntry {
            changes: touched(&self.outcome.changes),
            services: self.restarting.iter().map(|service| service.name().to_owned()).collect(),
            undoes: self.plan.undoes.clone(),
            read_only: workspace.read_only_among(&paths),
            ..workspace.entry(self.plan.operation)?
        };
        let given = workspace.caller.correlation_id.as_ref().or(self.plan.correlation_id.as_ref());
        entry.correlation_id = given.unwrap_or(&entry.id).clone();
        self.outcome.correlation_id = Some(entry.correlation_id.clone());
        store.begin(entry, files, &self.slots())
    }

    /// An encrypted file, and a template without values, are made to be committed.
    fn is_for_sharing(&self, path: &TreePath) -> bool {
        is_encrypted(path)
            || self.plan.operation != Operation::Restore
                && super::template::is_blank_template(&self.plan.after, path)
    }

    fn ignore_new_files(&self, paths: &BTreeSet<TreePath>) -> Result<()> {
        let repo = self.workspace.repo();
        for path in paths.iter().filter(|path| self.plan.before.content(path).is_none()) {
            if !self.is_for_sharing(path) && repo.exposure(path)? == Exposure::Unignored {
                repo.exclude(path)?;
                self.workspace
                    .notes
                    .note(format!("{path} is new, and now ignored through .git/info/exclude"));
            }
        }
        Ok(())
    }

    fn slots(&self) -> Vec<Slot> {
        let Plan { before, after, stage, .. } = self.plan;
        let changed = [
            (Slot::Stage, stage.is_some()),
            (Slot::Overrides, before.overrides != after.overrides),
            (Slot::Environment, before.environment != after.environment),
        ];
        changed.into_iter().filter_map(|(slot, changed)| changed.then_some(slot)).collect()
    }

    fn write(&self, journal: &Journal) -> Result<()> {
        let (store, Plan { after, stage, .. }) = (&self.workspace.store, self.plan);
        let files = journal.files.iter().filter(|file| file.link.is_none());
        let writes = files.map(|JournalFile { path, mode, .. }| {
            let [expected, wanted] = self.plan.versions(path);
            FileWrite { path, expected, wanted, mode: *mode }
        });
        store.write_files(&Vec::from_iter(writes))?;
        for JournalFile { path, link, .. } in &journal.files {
            if let Some(link) = link {
                store.set_link(path, &link.target, link.is_new)?;
            }
        }
        self.slots().into_iter().try_for_each(|slot| match slot {
            Slot::Stage => store.write_stage(stage.as_deref().unwrap_or_default()),
            Slot::Overrides => store.write_overrides(&after.overrides),
            Slot::Environment => store.write_environment(after.environment.as_deref()),
        })
    }

    /// Says whether the change can stay.
    fn restart(&mut self, was_healthy: &[bool]) -> bool {
        let services = self.restarting.iter().zip(was_healthy);
        let healthy: BTreeSet<_> = services
            .filter(|(_, was_healthy)| **was_healthy)
            .map(|(service, _)| service.name())
            .collect();
        let launches: Vec<_> = self.restarting.iter().map(|service| &service.new).collect();
        let reports =
            self.runner.relaunch(&launches, &|name| healthy.contains(name), self.observer);
        let failed: Vec<_> = reports
            .iter()
            .filter(|report| report.status == Verdict::Failed)
            .map(|report| report.service.clone())
            .collect();
        self.outcome.restarts.extend(reports);
        if self.runner.interrupted || failed.iter().any(|name| healthy.contains(&**name)) {
            return false;
        }
        for name in failed {
            self.workspace
                .notes
                .note(format!("{name} was failing before this change too, so the change stays"));
        }
        let missed = |report: &Report| match report.status {
            Verdict::NotRestarted => self.options.restart == Restart::Required,
            status => status == Verdict::Failed,
        };
        if self.outcome.restarts.iter().any(missed) {
            self.outcome.status = Status::AppliedNotRestarted;
        }
        true
    }

    /// The change is made. What fails from here on is mentioned, and does not take it back.
    fn complete(&mut self, journal: &Journal) {
        let Workspace { store, notes, .. } = self.workspace;
        let mention = |result: Result<()>| result.unwrap_or_else(|error| notes.note(error.message));
        mention(store.finish(journal));
        mention(store.expire_change_records());
        mention(super::requests::settle(self.workspace));
        for JournalFile { path, .. } in &journal.files {
            mention(super::sharing::settle(self.workspace, self.plan, path));
        }
        if self.plan.operation.is_of_access() {
            notes.hint("commit it and push it, so that it holds for the team");
        } else if self.plan.operation != Operation::Undo && !self.outcome.changes.is_empty() {
            notes.hint("take it back with `git env undo`");
        }
        for JournalFile { path, .. } in journal.files.iter().filter(|_| self.options.git_add) {
            mention(store.repo.exposure(path).and_then(|exposure| {
                if exposure != Exposure::Tracked {
                    notes.note(format!("git does not track {path}, so it was not added"));
                    return Ok(());
                }
                store.repo.add(path).map(|()| self.outcome.git_staged.push(path.clone()))
            }));
        }
    }

    fn roll_back(&mut self, journal: &Journal, recorder: &Recorder) -> Result<()> {
        let store = &self.workspace.store;
        self.observer.step("rolling back");
        let files = store.roll_back(journal);
        let disturbed =
            self.restarting.iter().filter(|service| self.runner.has_disturbed(service.name()));
        let launches: Vec<_> = disturbed.map(|service| &service.old).collect();
        self.outcome.restarts.extend(self.runner.put_back(&launches, self.observer));
        service::mention_down(self.workspace, &self.outcome.restarts);
        // The journal stays, so the next command tries again.
        files.map_err(|error| {
            let files = listed(journal.files.iter().map(|file| &file.path));
            let message = format!("the change failed, and {files} could not be put back: {error}");
            Error::new(error.kind, message).hint(store.backups_hint())
        })?;
        // What made the change fail may make these fail too, and it is the better thing to report.
        let snapshot = recorder.rolled_back(&journal.entry.id).ok();
        (self.outcome.status, self.outcome.snapshot) = (Status::RolledBack, snapshot.clone());
        let discard = if snapshot.is_some() { &self.attempted[..] } else { &[] };
        let (status, undoes) = (Status::RolledBack, Vec::new());
        if let Err(error) =
            store.audit(&AuditEntry { status, snapshot, undoes, ..journal.entry.clone() })
        {
            self.workspace.notes.note(error.message);
        }
        store.finish_rollback(journal, discard)
    }
}
