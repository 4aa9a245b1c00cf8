//! What a front end gives to a bisect.

use std::ffi::OsString;

use super::outcome::GoodConfig;
use super::search::Verdict;
use crate::history::earlier_config::Earlier;
use crate::project::Progress;
use crate::secret::Redacted;
use crate::service::Report;
use crate::store::AuditItem;
use crate::transaction::Options;

pub struct BisectRequest {
    /// `None` lets git env choose the good config.
    pub good: Option<Earlier>,
    /// The program and its arguments. If it is empty, the test is that the services become ready.
    pub command: Vec<OsString>,
    /// The safety checks that the user has overridden, and whether a command's trials restart the
    /// running services.
    pub options: Options,
    /// The arguments that make this program call `guard_bisect`.
    pub guard_arguments: &'static [&'static str],
}

/// The config that a trial tests.
pub enum TrialSubject {
    Current,
    /// The current files with the good values.
    GoodValues,
    /// The good files, byte for byte.
    GoodFiles,
    /// `kept` of the `total` differences have their current values.
    Mixed {
        kept: usize,
        total: usize,
        /// The kept differences. It is empty if they are too many to name.
        named: Vec<AuditItem>,
    },
}

/// Receives the progress of a bisect.
pub trait BisectObserver: Progress {
    fn bisect_started(&mut self, good: &GoodConfig, differences: usize);

    fn trial_started(&mut self, number: usize, subject: TrialSubject);

    /// Receives the next part of the command's output, with its secrets redacted.
    fn command_output(&mut self, bytes: &[u8]);

    /// No start was tried, because the trial's config does not allow one.
    fn service_cannot_start(&mut self, service: &str, reason: &Redacted);

    fn service_failed(&mut self, report: &Report);

    fn trial_ended(&mut self, number: usize, verdict: Verdict);
}
