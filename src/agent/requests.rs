//! An agent asks the user for a variable, and learns only whether it has been set.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use crate::config::is_code_loading_variable;
use crate::detect::is_placeholder;
use crate::diagnostic::AgentHint;
use crate::edit::check_assignments;
use crate::error::{Error, Kind, Result};
use crate::format::EditOp;
use crate::fs::TreePath;
use crate::project::{
    Progress, Project, Selection, WriteSession, unanswered_requests, value_in_directory,
};
use crate::secret::{Redacted, Redactor};
use crate::store::{Action, AuditEntry, AuditItem, Operation, Request, State};
use crate::value::Value;

const MAX_WAITING_REQUESTS: usize = 50;
const MAX_REASON_CHARS: usize = 500;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum RequestState {
    Waiting,
    /// The user has answered, and not applied it yet.
    Staged,
    Set,
    Declined,
}

// The answer to an agent's request. A doc comment here would become part of the MCP schema.
#[derive(Debug, Serialize, JsonSchema)]
#[schemars(rename = "Asked")]
pub struct RequestOutcome {
    pub name: String,
    pub status: RequestState,
}

/// A request as it is shown to the user.
#[derive(Clone, Debug, Serialize)]
pub struct WaitingRequest {
    pub name: String,
    pub reason: Redacted,
    pub author: String,
    pub timestamp: Timestamp,
    /// The directory in which the user should set the variable.
    pub dir: TreePath,
}

/// The requests that the user has neither answered nor declined.
pub fn waiting_requests(
    project: &Project,
    selection: &Selection,
    state: &State,
    redactor: &Redactor,
) -> Result<Vec<WaitingRequest>> {
    let waiting = unanswered_requests(project, selection, state)?
        .into_iter()
        .filter(|request| !request.is_declined)
        .map(|request| WaitingRequest {
            name: request.name,
            reason: redactor.text(&request.reason),
            author: request.author,
            timestamp: request.timestamp,
            dir: request.directory,
        });
    Ok(waiting.collect())
}

/// Asks the user to set the variable `name`. A repeated call only reports the state of the request.
///
/// With `replace`, the user is asked even if the variable has a value, or was declined before.
pub fn request_variable(
    project: &Project,
    selection: &Selection,
    name: &str,
    reason: &Value,
    replace: bool,
    progress: &mut dyn Progress,
) -> Result<RequestOutcome> {
    check_request(name, reason)?;
    let session = project.begin_write(progress)?;
    let state = project.load_all_files(selection, &[])?;
    let mut unanswered = unanswered_requests(project, selection, &state)?;
    let current_value = value_in_directory(project, selection, &state, &selection.directory, name);
    if replace {
        unanswered.retain(|request| !(request.is_declined && request.name == name));
    }
    let earlier_request = unanswered.iter().find(|request| request.name == name);
    let has_real_value = current_value.as_ref().is_some_and(|value| !is_placeholder(value));
    let status = if has_real_value && earlier_request.is_none() && !replace {
        RequestState::Set
    } else if project.store.staged_edits()?.iter().any(|edit| edit.key == name) {
        RequestState::Staged
    } else if earlier_request.is_some_and(|request| request.is_declined) {
        RequestState::Declined
    } else {
        RequestState::Waiting
    };
    if status == RequestState::Waiting && earlier_request.is_none() {
        let new_request = Request {
            name: name.to_owned(),
            reason: reason.clone(),
            author: project.caller.author.clone(),
            timestamp: Timestamp::now(),
            directory: selection.directory.clone(),
            base: current_value,
            is_declined: false,
        };
        save_request(&session, unanswered, new_request)?;
    }
    match status {
        RequestState::Waiting => project.notes.hint(AgentHint::AskUserToSet {
            name: name.to_owned(),
            directory: selection.directory.as_str().to_owned(),
        }),
        RequestState::Staged => project.notes.hint(AgentHint::WaitForApply),
        RequestState::Set | RequestState::Declined => {}
    }
    Ok(RequestOutcome { name: name.to_owned(), status })
}

fn check_request(name: &str, reason: &Value) -> Result<()> {
    check_assignments(&[(name.to_owned(), EditOp::Unset)])?;
    if is_code_loading_variable(name) {
        let message =
            format!("{name} decides which code is loaded, so an agent may not request it");
        return Err(Error::new(Kind::Refused, message));
    }
    if !(1..=MAX_REASON_CHARS).contains(&reason.expose().trim().chars().count()) {
        let message =
            format!("the `reason` of a request must have 1 to {MAX_REASON_CHARS} characters");
        return Err(Error::new(Kind::Usage, message));
    }
    Ok(())
}

/// Stores `new_request` after the other `unanswered` requests, and records it in the audit log.
fn save_request(
    session: &WriteSession,
    mut unanswered: Vec<Request>,
    new_request: Request,
) -> Result<()> {
    if unanswered.iter().filter(|request| !request.is_declined).count() >= MAX_WAITING_REQUESTS {
        let message = format!("{MAX_WAITING_REQUESTS} requests are already waiting for the user");
        return Err(Error::new(Kind::TooLarge, message));
    }
    let variable = Some(new_request.name.clone());
    unanswered.push(new_request);
    session.store()?.write_requests(&unanswered)?;
    let project = session.project;
    let changes = vec![AuditItem { file: None, variable, action: Action::Requested }];
    project
        .store
        .append_audit_entry(&AuditEntry { changes, ..project.new_audit_entry(Operation::Request)? })
}
