//! `service logs`: the last lines of a service's output, redacted.

use schemars::JsonSchema;
use serde::Serialize;

use super::log_file::last_lines;
use super::registry::{ServiceRegistry, ServiceStatus};
use super::secrets::collect_secrets;
use crate::config::is_valid_name;
use crate::diagnostic::{ServiceHint, ServiceNote};
use crate::error::Result;
use crate::fs::LogPosition;
use crate::project::{Project, Selection};
use crate::secret::Redacted;

#[derive(Debug, Serialize, JsonSchema)]
pub struct Logs {
    pub service: String,
    pub lines: Vec<Redacted>,
    /// The position after these lines, from which `--follow` continues.
    #[serde(skip)]
    pub(super) end: LogPosition,
}

/// The last `count` lines of a service's log. `name` can be omitted if there is only one service.
pub fn logs(
    project: &Project,
    selection: &Selection,
    name: Option<&str>,
    count: usize,
) -> Result<Logs> {
    let state = project.load_all_files(selection, &[])?;
    let registry = ServiceRegistry::load(project, selection, &state)?;
    let can_have_log =
        |status: &ServiceStatus| status.declared.is_some() || status.record.is_some();
    let no_candidate_message = "no service is declared or was started by git env";
    let name = match name {
        Some(name) if is_valid_name(name) && project.store.log_path(name).exists() => name,
        _ => &registry.named_or_only(project, name, can_have_log, no_candidate_message)?.name,
    };
    if registry.was_started_manually(name) {
        project.notes.note(ServiceNote::OutputNotCaptured { service: name.to_owned() });
    }
    let redactor =
        project.redactor(&collect_secrets(project, selection, &[&state]).with_encodings())?;
    let redactor = project.reveal(redactor, Vec::new(), vec![name.to_owned()])?;
    let mut end = LogPosition::start(&project.store.log_path(name));
    let lines = last_lines(&redactor, &mut end, count)?;
    Ok(Logs { service: name.to_owned(), lines, end })
}

/// Tells the user where the output of a service goes after git env has taken the service over.
pub fn note_log_location(project: &Project, name: &str) {
    let log_path = project.store.log_path(name).display().to_string();
    project.notes.note(ServiceNote::RunsInBackground { service: name.to_owned(), log_path });
    project.notes.hint(ServiceHint::FollowOrStop { service: name.to_owned() });
}
