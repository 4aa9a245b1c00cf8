//! Every service by its name: declared, on record from an earlier start, or found running.

use std::collections::{BTreeMap, BTreeSet};

use super::discover::discover;
use super::found::Found;
use super::launch::{Difference, plan};
use super::logs;
use super::wait::is_up;
use crate::config::{Service, is_name};
use crate::error::{Error, Kind, Result};
use crate::notes::listed;
use crate::process::ProcessTable;
use crate::store::{Launch, ServiceRecord, State};
use crate::workspace::Workspace;

pub struct Roll<'a> {
    pub services: Vec<Known<'a>>,
}

pub struct Known<'a> {
    pub name: String,
    pub declared: Option<&'a Service>,
    pub record: Option<ServiceRecord>,
    /// How git env last ran it.
    pub launched: Option<Launch>,
    pub found: Option<Found>,
    /// Oldest first. Of a service that something else runs, there may be none in sight.
    pub members: Vec<i32>,
    pub is_running: bool,
}

impl<'a> Roll<'a> {
    /// Runs the `status` command only of a service that was started through git env, as it was then.
    pub fn call(workspace: &'a Workspace, state: &State) -> Result<Self> {
        let (records, mut all_found) =
            (workspace.store.service_records()?, discover(workspace, state)?);
        let names = records.iter().map(|record| &record.name).filter(|name| is_name(name));
        let names = names
            .chain(all_found.iter().map(|found| &found.service.name))
            .chain(workspace.config.services.keys());
        let names: BTreeSet<_> = names.cloned().collect();
        let mut records: BTreeMap<_, _> =
            records.into_iter().map(|it| (it.name.clone(), it)).collect();
        let table = ProcessTable::lazy();
        let know = |name: String| {
            let mut record = records.remove(&name);
            let found = all_found.extract_if(.., |found| found.service.name == name).next();
            let launched = record
                .as_ref()
                .map(|record| workspace.store.launch_of(record))
                .transpose()?
                .flatten();
            let own =
                record.as_mut().map(|record| record.tree.members_in(&table)).unwrap_or_default();
            let members = found.as_ref().map_or(own, |found| found.members.clone());
            let is_running = !members.is_empty()
                || launched.as_ref().is_some_and(|launch| is_up(launch, &workspace.repo().root));
            // Trimming is a courtesy, and a log that cannot be trimmed stops nothing.
            _ = logs::trim(workspace, &name);
            Ok(Known {
                declared: workspace.config.services.get(&name),
                name,
                record,
                launched,
                found,
                members,
                is_running,
            })
        };
        Ok(Self { services: names.into_iter().map(know).collect::<Result<_>>()? })
    }

    pub fn get(&self, workspace: &Workspace, name: &str) -> Result<&Known<'a>> {
        let names = || self.services.iter().map(|known| known.name.as_str());
        self.services.iter().find(|known| known.name == name).ok_or_else(|| {
            let error = workspace
                .config
                .service(name)
                .err()
                .unwrap_or_else(|| Error::new(Kind::UnknownService, name));
            let has_others = self.services.iter().any(|known| known.declared.is_none());
            if has_others {
                error.hint(format!("there are {}", listed(names()))).suggest(name, names())
            } else {
                error
            }
        })
    }

    /// The named one, or the only one that `fits`.
    pub fn one(
        &self,
        workspace: &Workspace,
        name: Option<&str>,
        fits: impl Fn(&Known) -> bool,
    ) -> Result<&Known<'a>> {
        match (name, &self.services.iter().filter(|known| fits(known)).collect::<Vec<_>>()[..]) {
            (Some(name), _) => self.get(workspace, name),
            (None, [only]) => Ok(only),
            (None, []) => Err(Error::new(Kind::UnknownService, "there is no such service here")
                .hint("`git env service list` shows those that are declared or running")),
            (None, several) => Err(Error::new(
                Kind::Usage,
                format!("name a service: {}", listed(several.iter().map(|known| &known.name))),
            )),
        }
    }
}

impl Known<'_> {
    /// Whether git env neither started it, nor has commands that reach it.
    pub fn is_by_hand(&self) -> bool {
        self.found.as_ref().is_some_and(|found| found.service.outside.is_none())
    }

    pub fn pid(&self) -> Option<i32> {
        self.members.first().copied()
    }

    /// As it runs, or else as it is declared.
    pub fn service(&self) -> Option<&Service> {
        let launched = self.launched.as_ref().map(|launch| &launch.service);
        let as_run = launched.filter(|service| service.is_found && self.is_running);
        self.found.as_ref().map(|found| &found.service).or(as_run).or(self.declared).or(launched)
    }

    pub fn is_stale(&self, workspace: &Workspace, state: &State) -> bool {
        let launched = self
            .launched
            .as_ref()
            .filter(|launch| self.found.is_none() || launch.service.outside.is_some());
        match (launched.zip(self.service()), &self.found) {
            (Some((launched, service)), _) if self.is_running => {
                let service = if service.outside.is_some() { &launched.service } else { service };
                let now = plan(workspace, service, state, Some(launched));
                now.is_ok_and(|now| Difference::between(launched, &now).matters_to(service))
            }
            (_, found) => found.as_ref().is_some_and(|found| found.is_stale(workspace, state)),
        }
    }
}

/// The settings of a service of any kind, for commands that are aimed at one.
pub fn named(workspace: &Workspace, name: &str) -> Result<Service> {
    if let Some(declared) = workspace.config.services.get(name) {
        return Ok(declared.clone());
    }
    let roll = Roll::call(workspace, &workspace.survey(&[])?)?;
    roll.get(workspace, name)?
        .service()
        .cloned()
        .map_or_else(|| workspace.config.service(name).cloned(), Ok)
}

/// Has the workspace look from the named service's folder, and at its files alone.
pub fn aim(workspace: &mut Workspace, name: Option<&str>) -> Result<()> {
    if let Some(service) = name.map(|name| named(workspace, name)).transpose()? {
        (workspace.folder, workspace.service) = (service.dir.clone(), Some(service));
    }
    Ok(())
}
