//! The state of one tool call, and the handling of the arguments that several tools share.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;

use super::hints;
use super::policy::{Policy, Writes};
use crate::diagnostic::{Hint, Note};
use crate::edit::Timing;
use crate::error::{Error, Kind, Result};
use crate::fs::TreePath;
use crate::project::{Caller, Project, Selection, parse_correlation_id};
use crate::query;
use crate::service;
use crate::store::Status;
use crate::transaction::{self, Options, Outcome, Restart};

const MAX_READY_TIMEOUT: Duration = Duration::from_mins(10);

/// One call of a tool: the project, and what the call's arguments have selected in it.
pub struct Call<'a> {
    pub project: Project,
    pub selection: Selection,
    policy: &'a Policy,
    /// The tool returned a complete result that reports a failure, such as a rollback.
    pub has_failed: bool,
}

/// By default, running services that the change affects are restarted. true also restarts stale services, and fails unless all get the new values. false restarts nothing.
#[derive(Deserialize, JsonSchema)]
pub struct RestartService(bool);

impl RestartService {
    /// Turns the `restart_service` argument into options for a change.
    pub fn options(argument: Option<Self>) -> Options {
        let restart = match argument {
            None => Restart::Affected,
            Some(Self(true)) => Restart::Required,
            Some(Self(false)) => Restart::Skip,
        };
        Options { restart, ..Options::default() }
    }
}

impl<'a> Call<'a> {
    pub fn new(project: Project, policy: &'a Policy) -> Result<Self> {
        let selection = project.select(policy.environment.clone())?;
        Ok(Self { project, selection, policy, has_failed: false })
    }

    /// Makes the call use the config files of the service `name`, if the agent named a service.
    pub fn select_service(&mut self, name: Option<&str>) -> Result<()> {
        self.selection = service::select_service(&self.project, &self.selection, name)?;
        Ok(())
    }

    /// Like `select_service`, but `name` may also be the directory of a package.
    pub fn select_package(&mut self, name: Option<&str>) -> Result<()> {
        self.selection = query::select_package(&self.project, &self.selection, name)?;
        Ok(())
    }

    /// Resolves a path that is relative to the root of the work tree, like the paths in results.
    /// Refuses any file that is not a config file of the project.
    pub fn config_file(&self, path: &str) -> Result<TreePath> {
        let file = self.project.to_tree_path(&self.project.repo().root.join(path))?;
        transaction::check_agent_may_access(&self.project, &file)?;
        Ok(file)
    }

    pub fn optional_config_file(&self, path: Option<&str>) -> Result<Option<TreePath>> {
        path.map(|path| self.config_file(path)).transpose()
    }

    /// Reveals secrets in this call if `is_wanted`. Fails if the user has not allowed that.
    pub fn set_reveal(&mut self, is_wanted: bool) -> Result<()> {
        if is_wanted && !self.policy.allows_reveal {
            return Err(Error::new(Kind::Withheld, "the user has not allowed this server to show secrets")
                .hint_text("call the tool again without that argument; services get their secrets without you seeing them"));
        }
        let caller = Caller { reveal: is_wanted, ..self.project.caller.clone() };
        self.project = self.project.with_caller(caller);
        Ok(())
    }

    /// Checks `id`, and makes it the correlation id of this call.
    pub fn set_correlation_id(&mut self, id: Option<&str>) -> Result<()> {
        let checked = id.map(parse_correlation_id).transpose();
        let correlation_id = checked.map_err(|reason| Error::new(Kind::Usage, reason))?;
        let caller = Caller { correlation_id, ..self.project.caller.clone() };
        self.project = self.project.with_caller(caller);
        Ok(())
    }

    /// Sets how long a restarted service may take to become ready.
    pub fn set_ready_timeout(&mut self, milliseconds: Option<u64>) -> Result<()> {
        let ready_timeout = milliseconds.map(Duration::from_millis);
        if ready_timeout.is_some_and(|wait| wait.is_zero() || wait > MAX_READY_TIMEOUT) {
            let message = format!("timeout_ms must be from 1 to {}", MAX_READY_TIMEOUT.as_millis());
            return Err(Error::new(Kind::Usage, message));
        }
        let caller = Caller { ready_timeout, ..self.project.caller.clone() };
        self.project = self.project.with_caller(caller);
        Ok(())
    }

    /// Whether changes are applied at once or only staged.
    pub fn timing(&self) -> Timing {
        if self.policy.writes == Writes::Apply { Timing::Apply } else { Timing::Stage }
    }

    /// Fails if the server may only stage changes. `change` names a change that cannot be staged.
    pub fn require_apply(&self, change: &str) -> Result<()> {
        if self.timing() != Timing::Stage {
            return Ok(());
        }
        let message = format!("this server may only stage changes, and {change} cannot be staged");
        Err(Error::new(Kind::Refused, message)
            .hint_text("stage values with environment_modify, or ask the user"))
    }

    /// Adds a note that the server has put into words itself.
    pub fn note(&self, text: impl Into<String>) {
        self.project.notes.note(Note::FrontEnd(text.into()));
    }

    /// Adds a hint that the server has put into words itself.
    pub fn hint(&self, text: &str) {
        self.project.notes.hint(Hint::FrontEnd(text.into()));
    }

    /// Records whether a change succeeded, and replaces the operation's hints, which are meant for
    /// the command line, with a hint for the agent.
    pub fn finish_change(&mut self, outcome: Outcome) -> Outcome {
        self.project.notes.retain_hints(hints::stays_after_change);
        if let Some(hint) = status_hint(&outcome.status) {
            self.hint(hint);
        }
        self.has_failed = !outcome.is_success();
        outcome
    }
}

fn status_hint(status: &Status) -> Option<&'static str> {
    match status {
        Status::Staged => Some("the change takes effect when the user runs `git env apply`"),
        Status::RolledBack => Some(
            "the change was rolled back; `restarts` has the reason and the service's last output",
        ),
        Status::AppliedNotRestarted => Some(
            "the files were changed, but a service still has the old values; \
             if the user started it manually, ask the user to restart it",
        ),
        _ => None,
    }
}
