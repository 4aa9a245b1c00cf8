//! Which running services a change reaches.

use std::collections::BTreeMap;

use super::found::Found;
use super::launch::{Difference, plan};
use super::ready::Probe;
use super::wait::{is_healthy, is_up};
use super::{Report, Verdict};
use crate::config::{FILE, Service};
use crate::error::Result;
use crate::process::{Tree, listeners_on};
use crate::store::{Launch, Overrides, State, Touched};
use crate::workspace::Workspace;

pub struct Affected {
    pub pid: Option<i32>,
    /// As it runs now, and as a rollback would run it again.
    pub old: Launch,
    pub new: Launch,
    /// Its processes, if it is not on record yet.
    pub tree: Option<Tree>,
    pub(super) members: Vec<i32>,
    pub(super) difference: Difference,
}

impl Affected {
    pub fn name(&self) -> &str {
        &self.new.service.name
    }

    /// Whether this part of a change is among the reasons.
    pub fn feels(&self, touched: &Touched) -> bool {
        touched.variable.as_ref().is_some_and(|key| self.difference.keys.contains(key))
            || touched.file.as_ref().is_some_and(|file| {
                self.difference.files.contains(file)
                    || self.difference.files.contains(&file.folder())
            })
            || touched.file.is_none() && touched.variable.is_none()
    }

    /// Whether it passes its check now, before the change.
    pub fn is_healthy(&self, workspace: &Workspace) -> bool {
        is_healthy(&self.old, &self.members, &workspace.repo().root)
    }
}

/// The services on record that run, and hold other values than `after` gives them because of this
/// change. With `stale_too`, also those for which that was so already.
pub fn affected(
    workspace: &Workspace,
    before: &State,
    after: &State,
    stale_too: bool,
) -> Result<Vec<Affected>> {
    let mut affected = Vec::new();
    for mut record in workspace.store.service_records()? {
        let (members, launched) = (record.tree.members(), workspace.store.launch_of(&record)?);
        let as_run = launched.as_ref().map(|launch| &launch.service);
        let is_outside = as_run.is_some_and(|service| service.outside.is_some());
        if members.is_empty() && !is_outside {
            continue;
        }
        // The declaration can be gone, as after `git clean`, while the service runs on.
        let declared = workspace.config.services.get(&record.name);
        let Some(service) = as_run.filter(|service| service.is_found).or(declared).or(as_run)
        else {
            workspace
                .notes
                .note(format!("{} is no longer in {FILE}, and is left as it runs", record.name));
            continue;
        };
        let reached = reach(workspace, service, launched.as_ref(), [before, after], stale_too)?;
        let reached =
            reached.filter(|reached| !is_outside || is_up(&reached.old, &workspace.repo().root));
        affected.extend(reached.map(|reached| Affected {
            pid: members.first().copied(),
            members,
            ..reached
        }));
    }
    Ok(affected)
}

fn reach(
    workspace: &Workspace,
    service: &Service,
    launched: Option<&Launch>,
    states: [&State; 2],
    stale_too: bool,
) -> Result<Option<Affected>> {
    // It may have been started in an environment whose files are not in view.
    let [mut before, mut after] = states.map(State::clone);
    let named = launched.and_then(|launch| launch.environment.as_deref());
    let mut unseen =
        workspace.scope_at(&service.dir, Some(service), named, &after).files(&workspace.config);
    unseen.extend(service.files.iter().cloned());
    unseen.retain(|path| before.content(path).is_none() && after.content(path).is_none());
    workspace.read_into(&mut before, &unseen);
    workspace.read_into(&mut after, &unseen);

    let was = plan(workspace, service, &before, launched).ok();
    let new = match plan(workspace, service, &after, launched) {
        Ok(new) => new,
        Err(error) if was.is_none() => {
            workspace.notes.note(format!("{} is left as it runs: {error}", service.name));
            return Ok(None);
        }
        Err(error) => return Err(error),
    };
    let changed = was.as_ref().is_none_or(|was| Difference::between(was, &new).matters_to(service));
    let Some(old) = launched.cloned().or(was) else { return Ok(None) };
    let difference = Difference::between(&old, &new);
    let matters = (changed || stale_too) && difference.matters_to(service);
    // The comparison kept the time of its last launch, and the new one has its own.
    let new = match launched.filter(|_| matters) {
        Some(launched) => {
            plan(workspace, service, &after, Some(&Launch { time: None, ..launched.clone() }))?
        }
        None => new,
    };
    Ok(matters.then_some(Affected {
        pid: None,
        old,
        new,
        tree: None,
        members: Vec::new(),
        difference,
    }))
}

/// For when a restart was asked for: the declared services that the change affects, and that are
/// neither on record nor `found`. One that something else runs is asked whether it does, and joins
/// `affected`, unless that is `None`, as in a dry run. One whose port a stranger holds cannot be
/// restarted, and must not pass for stopped.
pub fn outsiders(
    workspace: &Workspace,
    [before, after]: [&State; 2],
    found: &[(Found, Affected)],
    mut affected: Option<&mut Vec<Affected>>,
) -> Result<Vec<Report>> {
    let (running, mut reports) = (launched_pids(workspace)?, Vec::new());
    for service in workspace.config.services.values().filter(|s| {
        !running.contains_key(&s.name) && found.iter().all(|(it, _)| it.service.name != s.name)
    }) {
        let is_unknown =
            service.outside.is_some() && workspace.store.service_record(&service.name)?.is_none();
        let Ok(Some(reached)) = reach(workspace, service, None, [before, after], false) else {
            continue;
        };
        if let Some(affected) =
            affected.as_mut().filter(|_| is_unknown && is_up(&reached.old, &workspace.repo().root))
        {
            affected.push(Affected { tree: Some(Tree::empty()), ..reached });
            continue;
        }
        let Some(probe) = Probe::of(&reached.old).ok().flatten().filter(Probe::must_be_own) else {
            continue;
        };
        // A task runner that was found may be running it among others.
        let trees = running.values().chain(found.iter().map(|(it, _)| &it.members));
        let known: Vec<_> = trees.flatten().collect();
        let is_ours = |pid: &i32| known.contains(&pid);
        if let Some(pid) = listeners_on(probe.port).into_iter().find(|pid| !is_ours(pid)) {
            let (name, port) = (&service.name, probe.port);
            workspace.notes.note(format!(
                "process {pid} holds {name}'s port {port}, and git env did not start it"
            ));
            workspace.notes.hint(format!("stop it, then run `git env service start {name}`"));
            reports.push(Report::new(name, Verdict::NotRestarted, Some(pid)));
        }
    }
    Ok(reports)
}

/// A change starts nothing that is not running, and one that fixes a crash would seem not to work.
pub fn mention_exited(workspace: &Workspace, found: &[&str]) -> Result<()> {
    for mut record in workspace.store.service_records()? {
        if !record.tree.is_empty()
            && record.tree.members().is_empty()
            && !found.contains(&&*record.name)
        {
            let name = record.name;
            workspace
                .notes
                .hint(format!("{name} has exited; `git env service start {name}` starts it again"));
        }
    }
    Ok(())
}

fn launched_pids(workspace: &Workspace) -> Result<BTreeMap<String, Vec<i32>>> {
    let records = workspace.store.service_records()?.into_iter();
    let members = records.map(|mut record| (record.name, record.tree.members()));
    Ok(members.filter(|(_, members)| !members.is_empty()).collect())
}

/// What each running service was given by the layers.
pub fn launched_variables(workspace: &Workspace) -> Result<BTreeMap<String, Overrides>> {
    let mut variables = BTreeMap::new();
    for mut record in workspace.store.service_records()? {
        if !record.tree.members().is_empty()
            && let Some(launch) = workspace.store.launch_of(&record)?
        {
            variables.insert(record.name, launch.variables);
        }
    }
    Ok(variables)
}
