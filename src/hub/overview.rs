//! `hub list`: each member with its ports and its running services.

use serde::Serialize;

use super::members::{self, Member};
use crate::error::{Error, Result};
use crate::project::Project;
use crate::service::TreeOverview;

#[derive(Debug, Serialize)]
pub struct Overview {
    pub members: Vec<MemberOverview>,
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
    let describe = |member: Member| {
        let (tree, error) = match member.exists.then(|| project.look_at(member.root())) {
            Some(Ok((other, settings_error))) => {
                let (tree, error) = TreeOverview::read(&other);
                (tree, settings_error.or(error))
            }
            failed => (TreeOverview::default(), failed.and_then(Result::err)),
        };
        MemberOverview { member, tree, error }
    };
    Ok(Overview { members: members::list(project)?.members.into_iter().map(describe).collect() })
}
