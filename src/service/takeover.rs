//! Which hand-started services a change reaches, and the user's leave to restart them.

use std::cell::LazyCell;

use super::affected::Affected;
use super::discover::discover;
use super::found::Found;
use super::launch::{Difference, plan};
use super::secrets;
use super::{Order, Report, Verdict, add};
use crate::config::FILE;
use crate::error::Result;
use crate::format::Document;
use crate::store::{Launch, State};
use crate::value::Value;
use crate::workspace::{Progress, Workspace};

/// Those that would hold other values after the change. If it changes nothing, those that are stale.
pub fn reached(
    workspace: &Workspace,
    before: &State,
    after: &State,
) -> Result<Vec<(Found, Affected)>> {
    let (mut reached, is_all) = (Vec::new(), before.same_as(after));
    for mut found in
        discover(workspace, after)?.into_iter().filter(|found| found.service.outside.is_none())
    {
        let is_stale = found.is_stale(workspace, before);
        let earlier = LazyCell::new(|| earlier_versions(workspace, &found));
        // With no earlier version to go by, a value that the files contradict is taken to be from one.
        let is_outdated = |name: &str| {
            let had = |version: &Document| {
                version
                    .get(name)
                    .is_some_and(|entry| Some(&entry.template.alone()) == found.inherited.get(name))
            };
            is_all || earlier.is_empty() || earlier.iter().any(had)
        };
        let old = if is_stale {
            found.stale_launch(workspace, before, &is_outdated)
        } else {
            found.launch(workspace, before)
        };
        // With files that did not parse, all that is known is what its environment shows.
        let (was_broken, Ok(old)) =
            (old.is_err(), old.or_else(|_| found.stale_launch(workspace, after, &|_| true)))
        else {
            continue;
        };
        let [Ok(was), Ok(new)] = [before, after].map(|state| {
            plan(workspace, &found.service, state, Some(&old))
                .or_else(|_| plan(workspace, &found.service, after, Some(&old)))
        }) else {
            continue;
        };
        if is_stale && is_all
            || was_broken
            || Difference::between(&was, &new).matters_to(&found.service)
        {
            let difference = Difference::between(&old, &new);
            found.baked = difference
                .keys
                .iter()
                .find(|key| is_baked(&found.service.command, &old, key))
                .cloned();
            let (pid, members, tree) =
                (Some(found.pid), found.members.clone(), Some(found.tree.clone()));
            reached.push((found, Affected { pid, old, new, members, difference, tree }));
        }
    }
    Ok(reached)
}

fn earlier_versions(workspace: &Workspace, found: &Found) -> Vec<Document> {
    let backups = workspace
        .store
        .backups()
        .unwrap_or_default()
        .into_iter()
        .filter(|backup| found.service.has_file(&backup.file));
    backups.filter_map(|backup| Document::parse(&backup.file, &backup.read().ok()?).ok()).collect()
}

/// As in `php -S localhost:$PORT`. A short value would match by chance.
fn is_baked(command: &str, launch: &Launch, key: &str) -> bool {
    let value = launch
        .variables
        .get(key)
        .and_then(Option::as_ref)
        .map(Value::expose)
        .filter(|value| value.len() >= 4);
    let is_apart = |at: usize, value: &str| {
        command[..at].ends_with([' ', '=', ':', '\''])
            && !command[at + value.len()..].starts_with(|c: char| c != ' ' && c != '\'')
    };
    value.is_some_and(|value| command.match_indices(value).any(|(at, _)| is_apart(at, value)))
}

/// `None` if it may be signalled; else why it is left as it runs.
pub fn refusal(
    workspace: &Workspace,
    state: &State,
    found: &Found,
    order: Order,
    progress: &mut dyn Progress,
) -> Result<Option<Report>> {
    let redactor = secrets::redactor_with(workspace, state, [&found.inherited])?;
    let (name, pid) = (&found.service.name, found.pid);
    let mut report = Report::new(name, Verdict::NotRestarted, Some(pid));
    if let Some(obstacle) =
        found.obstacle().filter(|_| order != Order::Stop || found.supervisor.is_some())
    {
        let add = if found.baked.is_none() {
            format!(", as `git env service add {name}` does")
        } else {
            String::new()
        };
        workspace.notes.hint(format!("restart {name} yourself, or put that in {FILE}{add}"));
        report.reason = Some(redactor.text(&Value::new(obstacle)));
        report.declaration =
            Some(redactor.text(&Value::new(add::declaration(workspace, state, found)?)));
        return Ok(Some(report));
    }
    let verb = if order == Order::Stop { "Stop" } else { "Restart" };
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
