//! Output as it comes: `service logs --follow`, and `service start --attach`.

use std::time::Duration;

use super::control::{Controlled, Order, control};
use super::roll::Roll;
use super::secrets;
use super::tail::Tail;
use super::{Verdict, logs};
use crate::error::Result;
use crate::fs;
use crate::process::Interrupt;
use crate::secret::{Redactor, Secrets, Shown};
use crate::store::Status;
use crate::workspace::{Progress, Workspace};

const POLL: Duration = Duration::from_millis(50);

pub trait Listener: Progress {
    /// Says whether anyone is still reading.
    fn lines(&mut self, service: &str, lines: &[Shown]) -> bool;

    fn started(&mut self, outcome: &Controlled);
}

/// The logs of some services, each from where it was last read.
pub struct Tails<'a> {
    workspace: &'a Workspace,
    secrets: Secrets,
    /// One that masks nothing, if the caller reveals.
    revealed: Option<Redactor>,
    tails: Vec<Tail>,
}

impl<'a> Tails<'a> {
    /// From where `logs` ended.
    pub fn after(workspace: &'a Workspace, logs: &logs::Logs) -> Result<Self> {
        let reveal =
            || workspace.reveal(Redactor::by_shape(), Vec::new(), vec![logs.service.clone()]);
        let revealed = workspace.caller.reveal.then(reveal).transpose()?;
        Ok(Self {
            tails: vec![Tail::open(workspace, &logs.service, logs.end)?],
            revealed,
            ..Self::open(workspace, &[])?
        })
    }

    /// From their present ends.
    fn open(workspace: &'a Workspace, names: &[String]) -> Result<Self> {
        let at_end =
            |name: &String| Tail::open(workspace, name, fs::size(&workspace.store.log_path(name))?);
        let secrets = secrets::secrets(workspace, &[&workspace.survey(&[])?]).with_encodings();
        Ok(Self {
            workspace,
            secrets,
            revealed: None,
            tails: names.iter().map(at_end).collect::<Result<_>>()?,
        })
    }

    /// Gives the new lines to `listener`, and says whether anyone is still reading.
    fn pass_on(&mut self, listener: &mut dyn Listener, is_last: bool) -> Result<bool> {
        let workspace = self.workspace;
        for tail in &mut self.tails {
            if !tail.read(workspace)? && !is_last {
                continue;
            }
            // A change made since, from any terminal, has put its secrets in the index.
            workspace.store.forget_past_secrets();
            let redactor = workspace.redactor(&self.secrets)?;
            let redactor = match &self.revealed {
                Some(revealed) => revealed,
                None => &redactor,
            };
            let lines = tail.take_lines(redactor, is_last);
            if !lines.is_empty() && !listener.lines(&tail.name, &lines) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Until Ctrl-C ends the program, or nobody reads.
    pub fn follow(mut self, listener: &mut dyn Listener) -> Result<()> {
        while self.pass_on(listener, false)? {
            std::thread::sleep(POLL);
        }
        Ok(())
    }
}

/// Starts services, shows their output until they have all ended or Ctrl-C comes, and stops them.
/// They run as any others do, so a change from another terminal restarts them, and the output goes on.
pub fn attach(
    workspace: &Workspace,
    names: &[String],
    listener: &mut dyn Listener,
) -> Result<Controlled> {
    let roll = Roll::call(workspace, &workspace.survey(&[])?)?;
    let mut tails = Tails::open(
        workspace,
        &roll.services.iter().map(|known| known.name.clone()).collect::<Vec<_>>(),
    )?;
    let interrupt = Interrupt::catch();
    let outcome = control(workspace, Order::Start, names, listener)?;
    listener.started(&outcome);
    let is_on_record =
        |name: &String| workspace.store.service_record(name).is_ok_and(|record| record.is_some());
    let is_by_hand =
        |name: &String| roll.services.iter().any(|known| known.name == *name && known.is_by_hand());
    let is_wanted = |status: Verdict| {
        status == Verdict::Ready
            || status == Verdict::AlreadyRunning && outcome.status != Status::Failed
    };
    let names = outcome
        .services
        .iter()
        .filter(|report| is_wanted(report.status))
        .map(|report| report.service.clone());
    let (by_hand, names): (Vec<_>, Vec<_>) = names.partition(is_by_hand);
    for name in by_hand {
        workspace
            .notes
            .note(format!("{name} was started by hand, and its output cannot be shown here"));
    }
    tails.tails.retain(|tail| names.contains(&tail.name));

    let mut watch = || -> Result<Status> {
        for round in 1.. {
            if outcome.status == Status::Failed
                || names.is_empty()
                || !tails.pass_on(listener, false)?
                || interrupt.take()
            {
                break;
            }
            // During a restart none may be running, but then the lock is held.
            if round % 10 == 0
                && !any_runs(workspace, &names)?
                && workspace.store.try_lock()?.is_some()
                && !any_runs(workspace, &names)?
            {
                workspace.notes.note("no service is running any more");
                return Ok(if names.iter().any(is_on_record) {
                    Status::Failed
                } else {
                    Status::Done
                });
            }
            std::thread::sleep(POLL);
        }
        Ok(outcome.status)
    };
    let status = watch();
    let left: Vec<_> = names.into_iter().filter(is_on_record).collect();
    let stopped = if left.is_empty() {
        Vec::new()
    } else {
        control(workspace, Order::Stop, &left, listener)?.services
    };
    tails.pass_on(listener, true)?;
    Ok(Controlled { status: status?, services: stopped })
}

/// One that something else runs counts for as long as it is on record.
fn any_runs(workspace: &Workspace, names: &[String]) -> Result<bool> {
    let is_outside = |name: &String| {
        workspace.config.services.get(name).is_some_and(|service| service.outside.is_some())
    };
    let mut records = workspace
        .store
        .service_records()?
        .into_iter()
        .filter(|record| names.contains(&record.name));
    Ok(records.any(|mut record| is_outside(&record.name) || !record.tree.members().is_empty()))
}
