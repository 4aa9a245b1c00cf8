//! Which hand-started services a change reaches, and the user's leave to restart them.

use super::affected::Affected;
use super::found::{Found, discover};
use super::launch::{Difference, plan};
use super::{Report, Verdict, add, logs};
use crate::config::FILE;
use crate::error::Result;
use crate::store::State;
use crate::value::Value;
use crate::workspace::{Progress, Workspace};

/// Those that would hold other values after the change. If it changes nothing, those that are stale.
pub fn reached(
    workspace: &Workspace,
    before: &State,
    after: &State,
) -> Result<Vec<(Found, Affected)>> {
    let mut reached = Vec::new();
    for found in
        discover(workspace, after)?.into_iter().filter(|found| found.service.outside.is_none())
    {
        let is_stale = before.same_as(after) && found.is_stale(workspace, before);
        let old = if is_stale {
            found.stale_launch(workspace, before)
        } else {
            found.launch(workspace, before)
        };
        // With files that did not parse, all that is known is what its environment shows.
        let (was_broken, Ok(old)) =
            (old.is_err(), old.or_else(|_| found.stale_launch(workspace, after)))
        else {
            continue;
        };
        let Ok(new) = plan(workspace, &found.service, after, Some(&old)) else { continue };
        let difference = Difference::between(&old, &new);
        if is_stale || was_broken || difference.matters_to(&found.service) {
            let (pid, members, tree) =
                (Some(found.pid), found.members.clone(), Some(found.tree.clone()));
            reached.push((found, Affected { pid, old, new, members, difference, tree }));
        }
    }
    Ok(reached)
}

/// `None` if it may be signalled; else why it is left as it runs.
pub fn refusal(
    workspace: &Workspace,
    state: &State,
    found: &Found,
    verb: &str,
    progress: &mut dyn Progress,
) -> Result<Option<Report>> {
    let mut secrets = logs::secrets(workspace, &[state]);
    logs::learn_inherited(&mut secrets, &workspace.classifier, &found.inherited);
    let redactor = workspace.redactor(&secrets)?;
    let (name, pid) = (&found.service.name, found.pid);
    let mut report = Report::new(name, Verdict::NotRestarted, Some(pid));
    if let Some(obstacle) =
        found.obstacle().filter(|_| verb != "Stop" || found.supervisor.is_some())
    {
        workspace.notes.hint(format!(
            "restart {name} yourself, or put that in {FILE}, as `git env service add {name}` does"
        ));
        report.reason = Some(redactor.text(&Value::new(obstacle)));
        report.declaration =
            Some(redactor.text(&Value::new(add::declaration(workspace, state, found)?)));
        return Ok(Some(report));
    }
    let command = redactor.text(&Value::new(&found.service.command));
    if progress
        .permits(&format!("{verb} {name} (pid {pid}, `{command}`), which was started by hand?"))
    {
        return Ok(None);
    }
    report.reason = Some(redactor.text(&Value::new("it was started by hand")));
    workspace.notes.hint(format!(
        "`git env service {} {name} --yes` does it without asking",
        verb.to_lowercase()
    ));
    Ok(Some(report))
}
