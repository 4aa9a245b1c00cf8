//! The options of `hub sync`, and the members that they select.

use std::collections::BTreeSet;

use super::members::{Member, Members};
use crate::diagnostic::HubHint;
use crate::error::{Error, Kind, Result};
use crate::fs::TreePath;

#[derive(Debug, Default)]
pub struct SyncRequest {
    /// The keys to copy. If it is empty, all ignored config files are copied.
    pub keys: Vec<String>,
    /// Copy only from and to this file.
    pub file: Option<TreePath>,
    /// The member to copy from.
    pub from: Option<String>,
    /// The members to copy to.
    pub to: Vec<String>,
    /// Copy to all other members.
    pub all: bool,
    /// Copy only the files that do not exist in the target.
    pub only_missing: bool,
    /// Also remove the keys that the source does not have.
    pub prune: bool,
    /// Stage `keys` in each target, instead of applying them.
    pub stage_only: bool,
    /// The checkout hook fills a new work tree, and shows no diff.
    pub is_from_hook: bool,
}

impl SyncRequest {
    fn names_targets(&self) -> bool {
        self.all || !self.to.is_empty()
    }

    /// The member to copy from. The default is this work tree if the request names targets, and
    /// otherwise the main work tree.
    pub(super) fn source<'a>(&self, members: &'a Members) -> Result<&'a Member> {
        match &self.from {
            Some(name) => members.find(name),
            None if self.names_targets() => members.find("."),
            None => members.main(),
        }
    }

    /// The members to copy to, without duplicates and without `source`. The default is this work
    /// tree.
    pub(super) fn targets<'a>(
        &self,
        members: &'a Members,
        source: &Member,
    ) -> Result<Vec<&'a Member>> {
        let mut targets: Vec<_> = if self.all {
            members.members.iter().collect()
        } else if self.names_targets() {
            self.to.iter().map(|name| members.find(name)).collect::<Result<_>>()?
        } else {
            vec![members.find(".")?]
        };
        let mut seen = BTreeSet::from([&source.path]);
        targets.retain(|target| seen.insert(&target.path));
        if targets.is_empty() {
            let message = format!("{} is the source, and there is no other target", source.name);
            return Err(Error::new(Kind::Usage, message).hint(HubHint::ChooseSourceOrTarget));
        }
        Ok(targets)
    }
}
