//! Which running services a change reaches.

use std::borrow::Cow;
use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};

use super::found::Found;
use super::launch::{Difference, plan};
use super::ready::Probe;
use super::wait::{is_healthy, is_up};
use super::{Report, Verdict};
use crate::config::{FILE, Service};
use crate::error::Result;
use crate::process::{ProcessTable, Tree, all_listeners};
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
    let (mut affected, table) = (Vec::new(), ProcessTable::lazy());
    for mut record in workspace.store.service_records()? {
        let (members, launched) =
            (record.tree.members_in(&table), workspace.store.launch_of(&record)?);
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
    let [mut before, mut after] = states.map(Cow::Borrowed);
    let named = launched.and_then(|launch| launch.environment.as_deref());
    let mut unseen =
        workspace.scope_at(&service.dir, Some(service), named, &after).files(&workspace.config);
    unseen.extend(service.files.iter().cloned());
    unseen.retain(|path| before.content(path).is_none() && after.content(path).is_none());
    // A state has the files of all services, so it is copied only if there is something to add.
    unseen.retain(|path| path.under(&workspace.repo().root).symlink_metadata().is_ok());
    if !unseen.is_empty() {
        workspace.read_into(before.to_mut(), &unseen);
        workspace.read_into(after.to_mut(), &unseen);
    }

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
    // By port, a process that listens and is part of no service. A task runner that was found may
    // be running a declared service among others.
    let strangers = LazyCell::new(|| {
        let trees = running.values().chain(found.iter().map(|(it, _)| &it.members));
        let known: BTreeSet<_> = trees.flatten().collect();
        let others = all_listeners().into_iter().rev().filter(|(pid, _)| !known.contains(pid));
        others.map(|(pid, port)| (port, pid)).collect::<BTreeMap<_, _>>()
    });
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
        if let Some(&pid) = strangers.get(&probe.port) {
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
    let table = ProcessTable::lazy();
    for mut record in workspace.store.service_records()? {
        if !record.tree.is_empty()
            && record.tree.members_in(&table).is_empty()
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
    let (records, table) = (workspace.store.service_records()?.into_iter(), ProcessTable::lazy());
    let members = records.map(|mut record| (record.name, record.tree.members_in(&table)));
    Ok(members.filter(|(_, members)| !members.is_empty()).collect())
}

/// What each running service was given by the layers.
pub fn launched_variables(workspace: &Workspace) -> Result<BTreeMap<String, Overrides>> {
    let (mut variables, table) = (BTreeMap::new(), ProcessTable::lazy());
    for mut record in workspace.store.service_records()? {
        if !record.tree.members_in(&table).is_empty()
            && let Some(launch) = workspace.store.launch_of(&record)?
        {
            variables.insert(record.name, launch.variables);
        }
    }
    Ok(variables)
}
