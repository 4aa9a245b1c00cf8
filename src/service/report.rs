//! The result of starting, stopping or restarting one service.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Serialize;

use crate::diagnostic::ServiceHint;
use crate::project::Project;
use crate::secret::Redacted;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ReportStatus {
    Ready,
    Failed,
    /// Running with its old values again, after a rollback.
    Restored,
    Stopped,
    AlreadyRunning,
    NotRunning,
    /// Still running with the old values.
    NotRestarted,
    /// The service would be restarted, but this is a dry run.
    Planned,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Report {
    pub service: String,
    pub status: ReportStatus,
    pub pid_old: Option<i32>,
    pub pid_new: Option<i32>,
    pub elapsed_ms: u128,
    /// Why the service failed or was skipped.
    pub reason: Option<Redacted>,
    /// The last lines of output, if the service failed.
    pub log: Vec<Redacted>,
    /// Whether this restart was part of a rollback to the old values.
    pub in_rollback: bool,
    /// If git env cannot restart the service, the settings that would make a restart possible.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub declaration: Option<Redacted>,
    /// Whether the service was running before the action.
    #[serde(skip)]
    pub was_running: bool,
}

impl Report {
    pub fn new(service: &str, status: ReportStatus, pid_old: Option<i32>) -> Self {
        Self {
            service: service.to_owned(),
            status,
            pid_old,
            pid_new: None,
            elapsed_ms: 0,
            reason: None,
            log: Vec::new(),
            in_rollback: false,
            declaration: None,
            was_running: pid_old.is_some(),
        }
    }

    /// The first part of the message for a failed service.
    pub fn failure_summary(&self) -> String {
        let goal = if self.in_rollback { "restart with the old values" } else { "become ready" };
        format!("{} did not {goal}", self.service)
    }
}

/// Adds a hint that names the services that a rollback could not start again.
pub fn hint_failed_rollbacks(project: &Project, reports: &[Report]) {
    let names: BTreeSet<_> = reports
        .iter()
        .filter(|report| report.in_rollback && report.status == ReportStatus::Failed)
        .map(|report| report.service.clone())
        .collect();
    if !names.is_empty() {
        project.notes.hint(ServiceHint::DownAfterRollback { names: Vec::from_iter(names) });
    }
}
