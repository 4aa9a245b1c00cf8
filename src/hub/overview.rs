//! `hub list`: each member with its ports and its running services.

use serde::Serialize;

use super::local::{Place, local_ports};
use super::members::{self, Member};
use crate::error::{Error, Result};
use crate::fs::TreePath;
use crate::project::Project;
use crate::service::{TreeOverview, TreePort};
use crate::store::{LeftoverService, State};

#[derive(Debug, Serialize)]
pub struct Overview {
    pub members: Vec<MemberOverview>,
    /// The services that still run, although their work tree was removed.
    pub leftover_services: Vec<LeftoverService>,
}

#[derive(Debug, Serialize)]
pub struct MemberOverview {
    #[serde(flatten)]
    pub member: Member,
    #[serde(flatten)]
    pub tree: TreeOverview,
    /// Why the ports or the services may be incomplete.
    pub error: Option<Error>,
}

/// It runs no command of any member, and a member that cannot be read does not hide the others.
pub fn overview(project: &Project) -> Result<Overview> {
    let leftover_services = project.store.leftover_services();
    let is_leftover = |pid| leftover_services.iter().any(|service| service.pids.contains(&pid));
    let describe = |member: Member| {
        let (mut tree, error) = match member.exists.then(|| project.look_at(member.root())) {
            Some(Ok((other, settings_error))) => {
                let (tree, error) = TreeOverview::read(&other, local_tree_ports);
                (tree, settings_error.or(error))
            }
            failed => (TreeOverview::default(), failed.and_then(Result::err)),
        };
        // A removed work tree's process seems to run in a new work tree that has the same path.
        tree.services.retain(|service| !service.pid.is_some_and(is_leftover));
        MemberOverview { member, tree, error }
    };
    let members = members::list(project)?.members.into_iter().map(describe).collect();
    Ok(Overview { members, leftover_services })
}

fn local_tree_ports(project: &Project, state: &State) -> Vec<TreePort> {
    let ports = local_ports(project, state, &Place::list(project, state)).into_iter();
    let in_effect = ports.filter(|it| it.place.is_some()).map(|it| TreePort {
        port: it.number,
        package: it.file.as_ref().map_or(it.location, TreePath::parent),
        variable: Some(it.key),
        service: None,
    });
    in_effect.collect()
}
