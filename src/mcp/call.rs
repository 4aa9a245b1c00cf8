//! One call of a tool: its work tree, and the arguments that several tools share.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Policy, Writes};
use crate::change::{self, Diff, Observer, Options, Outcome, Restart, Timing};
use crate::error::{Error, Kind, Result};
use crate::fs::TreePath;
use crate::service;
use crate::workspace::{Progress, Workspace, correlation_id};

const LONGEST_WAIT: Duration = Duration::from_mins(10);

pub struct Call<'a> {
    pub workspace: Workspace,
    policy: &'a Policy,
    /// The outcome is whole, and says that the job was not done.
    pub has_failed: bool,
}

/// Nobody is there to ask, so nothing that needs leave is done.
pub struct Unattended;

impl Progress for Unattended {
    fn step(&mut self, _: &str) {}

    fn count(&mut self, _: &str, _: usize, _: usize) {}

    fn permits(&mut self, _: &str) -> bool {
        false
    }
}

impl Observer for Unattended {
    fn planned(&mut self, _: &Diff) {}
}

/// By default, running services that the change affects are restarted. true also restarts stale ones, and fails unless all end up on the new values; false restarts none.
#[derive(Deserialize, JsonSchema)]
pub struct RestartService(bool);

impl RestartService {
    pub fn options(given: Option<Self>) -> Options {
        let restart = match given {
            None => Restart::Affected,
            Some(Self(true)) => Restart::Required,
            Some(Self(false)) => Restart::Skip,
        };
        Options { restart, ..Options::default() }
    }
}

impl<'a> Call<'a> {
    pub fn new(workspace: Workspace, policy: &'a Policy) -> Self {
        Self { workspace, policy, has_failed: false }
    }

    pub fn aim(&mut self, service: Option<&str>) -> Result<()> {
        service::aim(&mut self.workspace, service)
    }

    /// From the root of the work tree, as results name files.
    pub fn file(&self, typed: &str) -> Result<TreePath> {
        let file = self.workspace.path(&self.workspace.repo().root.join(typed))?;
        change::check_reach(&self.workspace, &file).map(|()| file)
    }

    pub fn optional_file(&self, typed: Option<&str>) -> Result<Option<TreePath>> {
        typed.map(|typed| self.file(typed)).transpose()
    }

    pub fn reveal(&mut self, is_wanted: bool) -> Result<()> {
        if is_wanted && !self.policy.allows_reveal {
            return Err(Error::new(Kind::Withheld, "the user has not allowed this server to show secrets")
                .hint("call it again without that argument; services get their secrets without you seeing them"));
        }
        self.workspace.caller.reveal = is_wanted;
        Ok(())
    }

    pub fn tag(&mut self, id: Option<&str>) -> Result<()> {
        let checked = id.map(correlation_id).transpose();
        self.workspace.caller.correlation_id =
            checked.map_err(|why| Error::new(Kind::Usage, why))?;
        Ok(())
    }

    pub fn wait_for(&mut self, milliseconds: Option<u64>) -> Result<()> {
        self.workspace.caller.patience = milliseconds.map(Duration::from_millis);
        match self
            .workspace
            .caller
            .patience
            .is_some_and(|wait| wait.is_zero() || wait > LONGEST_WAIT)
        {
            true => Err(Error::new(
                Kind::Usage,
                format!("timeout_ms is from 1 to {}", LONGEST_WAIT.as_millis()),
            )),
            false => Ok(()),
        }
    }

    pub fn timing(&self) -> Timing {
        if self.policy.writes == Writes::Apply { Timing::Apply } else { Timing::Stage }
    }

    /// For a change that has no staged form.
    pub fn check_applies(&self, what: &str) -> Result<()> {
        match self.timing() {
            Timing::Stage => Err(Error::new(
                Kind::Refused,
                format!(
                    "the user lets this server only stage changes, and {what} cannot be staged"
                ),
            )
            .hint("stage values with environment_modify, or ask the user")),
            _ => Ok(()),
        }
    }

    /// The command line's hints give way to those that name tools.
    pub fn conclude(&mut self, outcome: Outcome) -> Outcome {
        let notes = &self.workspace.notes;
        notes.take().notes.into_iter().for_each(|note| notes.note(note));
        outcome.advice().into_iter().for_each(|hint| notes.hint(hint));
        self.has_failed = !outcome.is_success();
        outcome
    }
}

impl Outcome {
    fn advice(&self) -> Option<&'static str> {
        use crate::store::Status::*;
        match self.status {
            Staged => Some("it takes effect when the user runs `git env apply`"),
            RolledBack => {
                Some("nothing was kept; `restarts` has the reason and the service's last lines")
            }
            AppliedNotRestarted => Some(
                "the files have the change, and a service does not; one that was started by hand is for the user to restart",
            ),
            _ => None,
        }
    }
}
