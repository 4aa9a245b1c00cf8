//! Which running services a change reaches.

use std::collections::BTreeMap;
use std::time::Duration;

use super::launch::{Difference, layers_of, plan};
use super::ready::Probe;
use super::{Report, Verdict};
use crate::config::FILE;
use crate::error::Result;
use crate::process::listeners_on;
use crate::store::{Launch, Overrides, State, Touched};
use crate::workspace::Workspace;

const HEALTH_TIMEOUT: Duration = Duration::from_secs(10);

pub struct Affected {
    pub pid: i32,
    /// As it runs now, and as a rollback would run it again.
    pub old: Launch,
    pub new: Launch,
    members: Vec<i32>,
    difference: Difference,
}

impl Affected {
    pub fn name(&self) -> &str {
        &self.new.service.name
    }

    /// Whether this part of a change is among the reasons.
    pub fn feels(&self, touched: &Touched) -> bool {
        touched.variable.as_ref().is_some_and(|key| self.difference.keys.contains(key))
            || touched.file.as_ref().is_some_and(|file| self.difference.files.contains(file))
            || touched.file.is_none() && touched.variable.is_none()
    }

    /// Whether it passes its check now, before the change.
    pub fn is_healthy(&self) -> bool {
        let timeout = self.old.service.ready.timeout.min(HEALTH_TIMEOUT);
        Probe::of(&self.old)
            .is_ok_and(|probe| probe.is_none_or(|p| p.ask(&self.members, timeout).is_ok()))
    }
}

/// The running services that hold other values than `after` gives them, because of this change.
/// With `stale_too`, also those for which that was so already.
pub fn affected(
    workspace: &Workspace,
    before: &State,
    after: &State,
    stale_too: bool,
) -> Result<Vec<Affected>> {
    let mut affected = Vec::new();
    for mut record in workspace.store.service_records()? {
        let members = record.tree.members();
        let Some(&pid) = members.first() else { continue };
        let launched = workspace.store.launch_of(&record)?;
        // The declaration can be gone, as after `git clean`, while the service runs on.
        let declared = workspace.config.services.get(&record.name);
        let Some(service) = declared.or(launched.as_ref().map(|launch| &launch.service)) else {
            workspace
                .notes
                .note(format!("{} is no longer in {FILE}, and is left as it runs", record.name));
            continue;
        };
        // It may have been started in an environment whose files are not in view.
        let (mut before, mut after) = (before.clone(), after.clone());
        let named = launched.as_ref().and_then(|launch| launch.environment.as_deref());
        let mut unseen = layers_of(workspace, service, &after, named);
        unseen.extend(service.files.iter().cloned());
        unseen.retain(|path| before.content(path).is_none() && after.content(path).is_none());
        workspace.read_into(&mut before, &unseen);
        workspace.read_into(&mut after, &unseen);

        let new = match plan(workspace, service, &after, launched.as_ref()) {
            Ok(new) => new,
            Err(error) if plan(workspace, service, &before, launched.as_ref()).is_err() => {
                workspace.notes.note(format!("{} is left as it runs: {error}", record.name));
                continue;
            }
            Err(error) => return Err(error),
        };
        let was = plan(workspace, service, &before, launched.as_ref()).ok();
        let changed =
            was.as_ref().is_none_or(|was| Difference::between(was, &new).matters_to(service));
        let Some(old) = launched.clone().or(was) else { continue };
        let difference = Difference::between(&old, &new);
        if (changed || stale_too) && difference.matters_to(service) {
            affected.push(Affected { pid, old, new, members, difference });
        }
    }
    Ok(affected)
}

/// Declared services that the change affects, whose port is held by a process that git env did not
/// start. They cannot be restarted, and must not pass for stopped.
pub fn outsiders(workspace: &Workspace, before: &State, after: &State) -> Result<Vec<Report>> {
    let running = launched_pids(workspace)?;
    let mut reports = Vec::new();
    for service in workspace.config.services.values().filter(|s| !running.contains_key(&s.name)) {
        let launches = [before, after].map(|state| plan(workspace, service, state, None));
        let [Ok(was), Ok(new)] = launches else { continue };
        let probe = Probe::of(&was).ok().flatten().filter(Probe::is_local);
        let Some(probe) = probe.filter(|_| Difference::between(&was, &new).matters_to(service))
        else {
            continue;
        };
        let is_ours = |pid: &i32| running.values().any(|members| members.contains(pid));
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
pub fn mention_exited(workspace: &Workspace) -> Result<()> {
    for mut record in workspace.store.service_records()? {
        if record.tree.members().is_empty() {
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
