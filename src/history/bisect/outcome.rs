//! The result of a bisect.

use jiff::Timestamp;
use serde::Serialize;

use crate::fs::TreePath;
use crate::history::blame::LastChange;
use crate::secret::Redacted;
use crate::service::Report;
use crate::store::AuditItem;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum BisectStatus {
    Found,
    /// Some trials were skipped, so it is not known whether all of the culprits are needed.
    Inconclusive,
    NoDifferences,
    DoesNotFail,
    GoodFails,
    /// The trial of the current config or of the good config was skipped.
    EndSkipped,
    /// The good files pass, but the current files fail even with the good values.
    NotCausedByKeys,
    Interrupted,
}

#[derive(Debug, Serialize)]
pub struct BisectOutcome {
    pub status: BisectStatus,
    pub good: GoodConfig,
    pub differences: usize,
    pub trials: usize,
    pub culprits: Vec<Culprit>,
    /// Whether the test passes once the culprits are reverted. `None` if that is not known.
    pub revert_fixes: Option<bool>,
    /// For `NotCausedByKeys`: the files that differ in more than their values.
    pub files: Vec<TreePath>,
    /// The restarts that made the services run as before.
    pub restarts: Vec<Report>,
    /// The signal that interrupted the bisect.
    #[serde(skip)]
    pub signal: Option<u8>,
}

impl BisectOutcome {
    /// The outcome before the first trial.
    pub(super) fn new(good: GoodConfig, differences: usize) -> Self {
        Self {
            status: BisectStatus::NoDifferences,
            good,
            differences,
            trials: 0,
            culprits: Vec::new(),
            revert_fixes: None,
            files: Vec::new(),
            restarts: Vec::new(),
            signal: None,
        }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct GoodConfig {
    pub origin: GoodOrigin,
    pub snapshot: Option<String>,
    pub timestamp: Timestamp,
}

/// Why a config was taken as the good one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum GoodOrigin {
    Named,
    ServicesReady,
    BeforeEdits,
    BeforeLastChange,
}

#[derive(Debug, Serialize)]
pub struct Culprit {
    #[serde(flatten)]
    pub item: AuditItem,
    /// The good value.
    pub previous: Option<Redacted>,
    pub current: Option<Redacted>,
    /// False if the trial without this culprit was skipped.
    pub confirmed: bool,
    #[serde(flatten)]
    pub last_change: LastChange,
    #[serde(skip)]
    pub revert: Revert,
}

/// What the user must do to revert one culprit.
#[derive(Debug)]
pub enum Revert {
    /// Restore the key, or the temporary override, from the good config.
    Key,
    /// Restore the whole file. If the good snapshot lacks the file, its time must be used.
    File {
        is_in_snapshot: bool,
    },
    DeleteFile,
    UseEnvironment(String),
}
