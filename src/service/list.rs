//! What is declared, what runs, and whether it holds the values that the files give now.

use std::collections::BTreeSet;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use super::launch::layers_of;
use super::programs::kind_of;
use super::roll::{Known, Roll};
use crate::error::Result;
use crate::fs::TreePath;
use crate::process::ports_of;
use crate::store::State;
use crate::workspace::Workspace;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ServiceState {
    Running,
    Stopped,
    /// It was started and not stopped, but no process of it is left.
    Exited,
    /// Something else runs it, and only a command from the settings could tell.
    Unknown,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct ServiceInfo {
    pub name: String,
    pub state: ServiceState,
    pub pid: Option<i32>,
    /// The kind of program, where its command tells.
    pub r#type: &'static str,
    pub ports: BTreeSet<u16>,
    pub declared: bool,
    /// Something other than git env started it.
    pub found: bool,
    /// It runs on other values than the files give now.
    pub stale: bool,
    #[schemars(with = "Option<String>")]
    pub started: Option<Timestamp>,
    pub uptime_seconds: Option<i64>,
    pub dir: Option<TreePath>,
    /// The layers that exist, and its other files.
    pub config_files: Vec<TreePath>,
}

#[derive(Debug, Serialize)]
pub struct Services {
    pub services: Vec<ServiceInfo>,
}

pub fn list(workspace: &Workspace) -> Result<Services> {
    Ok(Services { services: describe(workspace, &workspace.survey(&[])?)? })
}

pub fn describe(workspace: &Workspace, state: &State) -> Result<Vec<ServiceInfo>> {
    Ok(Roll::call(workspace, state)?
        .services
        .iter()
        .map(|known| ServiceInfo::new(workspace, state, known))
        .collect())
}

impl ServiceInfo {
    pub(super) fn new(workspace: &Workspace, state: &State, known: &Known) -> Self {
        let (service, found) = (known.service(), known.found.as_ref());
        let recorded =
            known.record.as_ref().filter(|_| known.is_running).map(|record| record.started);
        let started = found.map_or(recorded, |found| found.started);
        let mut config_files =
            service.map(|service| layers_of(workspace, service, state)).unwrap_or_default();
        config_files.retain(|layer| state.content(layer).is_some());
        config_files.extend(service.iter().flat_map(|service| service.files.clone()));
        Self {
            name: known.name.clone(),
            state: match known.record {
                _ if known.is_running => ServiceState::Running,
                Some(_) => ServiceState::Exited,
                None if service.is_some_and(|service| service.outside.is_some()) => {
                    ServiceState::Unknown
                }
                None => ServiceState::Stopped,
            },
            pid: known.pid(),
            r#type: found
                .map(|found| found.kind)
                .or_else(|| kind_of(service?.command.split_whitespace()))
                .unwrap_or("other"),
            ports: found.map_or_else(|| ports_of(&known.members), |found| found.ports.clone()),
            declared: known.declared.is_some(),
            found: known.is_by_hand() || found.is_some() && known.record.is_none(),
            stale: known.is_stale(workspace, state),
            started,
            uptime_seconds: started
                .map(|started| Timestamp::now().duration_since(started).as_secs().max(0)),
            dir: service.map(|service| service.dir.clone()),
            config_files,
        }
    }
}
