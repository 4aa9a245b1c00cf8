//! What became of one service.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Serialize;

use crate::notes::listed;
use crate::secret::Shown;
use crate::workspace::Workspace;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Ready,
    Failed,
    /// Running again as it was before a change that was rolled back.
    Restored,
    Stopped,
    AlreadyRunning,
    NotRunning,
    /// Left as it runs, on the old values.
    NotRestarted,
    /// A dry run would have restarted it.
    Planned,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Report {
    pub service: String,
    pub status: Verdict,
    pub pid_old: Option<i32>,
    pub pid_new: Option<i32>,
    pub elapsed_ms: u128,
    /// Why it failed, or was left alone.
    pub reason: Option<Shown>,
    /// If it failed, the last lines that it wrote.
    pub log: Vec<Shown>,
    /// Whether this was the way back to the old values.
    pub in_rollback: bool,
    /// For one that cannot be taken over, the settings that would let it be restarted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub declaration: Option<Shown>,
    #[serde(skip)]
    pub was_running: bool,
}

impl Report {
    pub fn new(service: &str, status: Verdict, pid_old: Option<i32>) -> Self {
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

    /// How to say that it failed.
    pub fn failure(&self) -> String {
        let what = if self.in_rollback { "come back on the old values" } else { "become ready" };
        format!("{} did not {what}", self.service)
    }
}

/// Names the services that a rollback could not bring back.
pub fn mention_down(workspace: &Workspace, reports: &[Report]) {
    let down =
        reports.iter().filter(|report| report.in_rollback && report.status == Verdict::Failed);
    let down = listed(down.map(|report| &report.service).collect::<BTreeSet<_>>());
    if !down.is_empty() {
        workspace.notes.hint(format!(
            "down now: {down}; see `git env service logs`, then `git env service restart`"
        ));
    }
}
