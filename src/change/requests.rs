//! An agent asks the user for a variable, and learns only whether it has been set.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use super::agent::loads_code;
use super::set::check_settings;
use crate::detect::is_placeholder;
use crate::error::{Error, Kind, Result};
use crate::format::Setting;
use crate::fs::TreePath;
use crate::secret::{Redactor, Shown};
use crate::store::{Action, AuditEntry, Operation, Request, State, Touched};
use crate::value::Value;
use crate::workspace::{Progress, Workspace};

const MOST: usize = 50;
const LONGEST_REASON: usize = 500;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum RequestState {
    Waiting,
    /// The user has answered, and not applied it yet.
    Staged,
    Set,
    Declined,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Asked {
    pub name: String,
    pub status: RequestState,
}

#[derive(Clone, Debug, Serialize)]
pub struct WaitingRequest {
    pub name: String,
    pub reason: Shown,
    pub author: String,
    pub timestamp: Timestamp,
    /// The folder to answer it from.
    pub dir: TreePath,
}

fn value_in(workspace: &Workspace, state: &State, folder: &TreePath, name: &str) -> Option<Value> {
    let resolved = workspace.resolve(&workspace.scope_from(folder, None, state), state).ok()?;
    let value =
        resolved.get(name).map_or(workspace.inherited.get(name).cloned(), |it| it.value.clone());
    value.filter(|value| !value.expose().is_empty())
}

fn open_requests(workspace: &Workspace, state: &State) -> Result<Vec<Request>> {
    let mut requests = workspace.store.requests()?;
    requests.retain(|it| {
        value_in(workspace, state, &it.folder, &it.name).is_none_or(|now| Some(now) == it.base)
    });
    Ok(requests)
}

pub fn requests(
    workspace: &Workspace,
    state: &State,
    redactor: &Redactor,
) -> Result<Vec<WaitingRequest>> {
    let waiting = |Request { name, reason, author, timestamp, folder, .. }| WaitingRequest {
        name,
        reason: redactor.text(&reason),
        author,
        timestamp,
        dir: folder,
    };
    Ok(open_requests(workspace, state)?
        .into_iter()
        .filter(|it| !it.is_declined)
        .map(waiting)
        .collect())
}

/// Asking again only tells how it stands. A variable that has a value is asked for only to `replace` that.
pub fn request(
    workspace: &Workspace,
    name: &str,
    reason: &Value,
    replace: bool,
    progress: &mut dyn Progress,
) -> Result<Asked> {
    check_settings(&[(name.to_owned(), Setting::Unset)])?;
    if loads_code(name) {
        return Err(Error::new(
            Kind::Refused,
            format!("{name} decides which code is loaded, and cannot be asked for"),
        ));
    }
    if !(1..=LONGEST_REASON).contains(&reason.expose().trim().chars().count()) {
        return Err(Error::new(
            Kind::Usage,
            format!("a reason is 1 to {LONGEST_REASON} characters"),
        ));
    }
    let _lock = workspace.lock(progress)?;
    let (state, folder) = (workspace.survey(&[])?, workspace.folder.clone());
    let (mut open, base) =
        (open_requests(workspace, &state)?, value_in(workspace, &state, &folder, name));
    open.retain(|it| !(replace && it.is_declined && it.name == name));
    let earlier = open.iter().find(|request| request.name == name);
    let is_open = earlier.is_some();
    let status = match &base {
        Some(value) if !is_open && !replace && !is_placeholder(value) => RequestState::Set,
        _ if workspace.store.stage()?.iter().any(|edit| edit.key == name) => RequestState::Staged,
        _ if earlier.is_some_and(|it| it.is_declined) => RequestState::Declined,
        _ => RequestState::Waiting,
    };
    if status == RequestState::Waiting && !is_open {
        if open.iter().filter(|it| !it.is_declined).count() >= MOST {
            return Err(Error::new(Kind::TooLarge, format!("{MOST} requests are waiting already")));
        }
        let (author, reason) = (workspace.caller.author.clone(), reason.clone());
        open.push(Request {
            name: name.to_owned(),
            reason,
            author,
            timestamp: Timestamp::now(),
            folder,
            base,
            is_declined: false,
        });
        workspace.store.write_requests(&open)?;
        let changes = vec![Touched {
            file: None,
            variable: Some(name.to_owned()),
            action: Action::Requested,
        }];
        workspace.store.audit(&AuditEntry { changes, ..workspace.entry(Operation::Request)? })?;
    }
    match status {
        RequestState::Waiting => workspace.notes.hint(format!(
            "tell the user to run `git env set {name} --apply` in a terminal{}, then ask again",
            Some(workspace.folder.as_str())
                .filter(|it| !it.is_empty())
                .map(|it| format!(" in {it}"))
                .unwrap_or_default()
        )),
        RequestState::Staged => workspace.notes.hint("the user has yet to run `git env apply`"),
        RequestState::Set | RequestState::Declined => {}
    }
    Ok(Asked { name: name.to_owned(), status })
}

/// Drops the requests that have been answered, so that an undo does not bring them back.
pub(super) fn settle(workspace: &Workspace) -> Result<()> {
    match workspace.store.requests()?.is_empty() {
        true => Ok(()),
        false => {
            workspace.store.write_requests(&open_requests(workspace, &workspace.survey(&[])?)?)
        }
    }
}
