//! `service restart --stale --refresh`: finds the services whose secrets have been rotated. No file
//! shows that, so their values are fetched again and compared.

use std::collections::{BTreeMap, BTreeSet};

use super::fetch::{FetchRequest, fetch_launches};
use super::launch::plan_launch;
use super::launch_diff::LaunchDiff;
use super::registry::ServiceRegistry;
use crate::error::Result;
use crate::project::{Project, Selection};
use crate::store::{KeptAnswers, State};

#[derive(Default)]
pub struct Refreshed {
    /// The services that would get other values now.
    pub outdated: BTreeSet<String>,
    /// The new answers for each service, so that its restart does not ask again.
    pub answers: BTreeMap<String, KeptAnswers>,
}

impl Refreshed {
    /// Fetches the values of the named services that are running. Empty `names` means all.
    pub fn fetch(
        project: &Project,
        selection: &Selection,
        state: &State,
        registry: &ServiceRegistry,
        names: &[String],
    ) -> Result<Self> {
        let named = names.iter().map(|name| Ok(&registry.get(project, name)?.name));
        let named = named.collect::<Result<BTreeSet<_>>>()?;
        let mut launches = Vec::new();
        for status in &registry.services {
            if (named.is_empty() || named.contains(&status.name))
                && let (Some(old), Some(service)) = (status.running_launch(), status.service())
                && !old.fetched.answers.is_empty()
            {
                launches.push((old, plan_launch(project, selection, service, state, Some(old))?));
            }
        }
        let mut requests: Vec<_> = launches
            .iter_mut()
            .map(|(_, launch)| FetchRequest { launch, reusable: KeptAnswers::default() })
            .collect();
        fetch_launches(project, state, &mut requests).into_iter().collect::<Result<()>>()?;
        let mut refreshed = Self::default();
        for (old, new) in launches {
            if LaunchDiff::between(old, &new).affects(&new.service) {
                refreshed.outdated.insert(new.service.name.clone());
            }
            refreshed.answers.insert(new.service.name, new.fetched.answers);
        }
        Ok(refreshed)
    }
}
