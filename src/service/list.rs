//! What is declared, what runs, and whether it holds the values that the files give now.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::Serialize;

use super::launch::{Difference, plan};
use crate::error::Result;
use crate::process::ports_of;
use crate::store::State;
use crate::workspace::Workspace;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ServiceState {
    Running,
    Stopped,
    /// It was started and not stopped, but no process of it is left.
    Exited,
}

#[derive(Debug, Serialize)]
pub struct ServiceInfo {
    pub name: String,
    pub state: ServiceState,
    pub pid: Option<i32>,
    /// The kind of program, where its command tells.
    pub r#type: &'static str,
    pub ports: BTreeSet<u16>,
    pub declared: bool,
    /// It runs on other values than the files give now.
    pub stale: bool,
    pub started: Option<Timestamp>,
}

#[derive(Debug, Serialize)]
pub struct Services {
    pub services: Vec<ServiceInfo>,
}

pub fn list(workspace: &Workspace) -> Result<Services> {
    Ok(Services { services: describe(workspace, &workspace.survey(&[])?)? })
}

pub fn describe(workspace: &Workspace, state: &State) -> Result<Vec<ServiceInfo>> {
    let records = workspace.store.service_records()?;
    let names: BTreeSet<_> =
        workspace.config.services.keys().chain(records.iter().map(|r| &r.name)).collect();
    let describe_one = |name: &String| {
        let record = records.iter().find(|record| record.name == *name);
        let members = record.map(|record| record.tree.clone().members()).unwrap_or_default();
        let running = record.filter(|_| !members.is_empty());
        let launched =
            running.map(|record| workspace.store.launch_of(record)).transpose()?.flatten();
        let declared = workspace.config.services.get(name);
        let service = declared.or(launched.as_ref().map(|launch| &launch.service));
        let stale = launched.as_ref().zip(service).is_some_and(|(launched, service)| {
            let now = plan(workspace, service, state, Some(launched));
            now.is_ok_and(|now| Difference::between(launched, &now).matters_to(service))
        });
        Ok(ServiceInfo {
            name: name.clone(),
            state: match (record, running) {
                (_, Some(_)) => ServiceState::Running,
                (Some(_), None) => ServiceState::Exited,
                (None, None) => ServiceState::Stopped,
            },
            pid: members.first().copied(),
            r#type: service.map_or("other", |service| kind_of(&service.command)),
            ports: ports_of(&members),
            declared: declared.is_some(),
            stale,
            started: running.map(|record| record.started),
        })
    };
    names.into_iter().map(describe_one).collect()
}

fn kind_of(command: &str) -> &'static str {
    const KINDS: &[(&str, &[&str])] = &[
        ("node", &["node", "npm", "npx", "pnpm", "yarn", "bun", "deno"]),
        ("python", &["python", "uv", "uvicorn", "gunicorn", "flask", "poetry"]),
        ("go", &["go"]),
        ("rust", &["cargo"]),
        ("ruby", &["ruby", "rails", "bundle"]),
        ("java", &["java", "mvn", "mvnw", "gradle", "gradlew"]),
        ("php", &["php"]),
    ];
    let kind = |word: &str| {
        let program =
            word.rsplit('/').next()?.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
        KINDS.iter().find(|(_, programs)| programs.contains(&program)).map(|(kind, _)| *kind)
    };
    command.split_whitespace().find_map(kind).unwrap_or("other")
}
