//! Finds the manually started services that a change affects, and asks for the user's consent
//! before git env takes one over to restart or stop it.

use std::cell::LazyCell;

use super::affected::AffectedService;
use super::declaration::suggested_declaration;
use super::discover::discover;
use super::discovered::DiscoveredService;
use super::launch::plan_launch;
use super::launch_diff::LaunchDiff;
use super::launch_environment::with_shell_copies_as_given;
use super::report::{Report, ReportStatus};
use super::secrets::redactor_with_environments;
use super::undeliverable::refuse_undeliverable;
use crate::diagnostic::ServiceHint;
use crate::error::Result;
use crate::format::Document;
use crate::project::{Progress, Project, Selection};
use crate::store::{Launch, State};
use crate::value::Value;

/// The services that were started manually and would get different values from the change. If
/// `before` and `after` are the same, returns the services that probably run with old values.
pub fn affected_discovered_services(
    project: &Project,
    selection: &Selection,
    before: &State,
    after: &State,
) -> Result<Vec<(DiscoveredService, AffectedService)>> {
    let is_empty_change = before.same_as(after);
    let mut services = Vec::new();
    for mut server in discover(project, selection, after)? {
        if server.service.external.is_some() {
            continue;
        }
        let is_stale = server.is_stale(project, selection, before);
        let backups = LazyCell::new(|| backup_documents(project, &server));
        // The server inherited its variables from the shell that started it. If a backup has the
        // same value, that value probably came from an older version of the file. Without backups,
        // every inherited value that differs from the files counts as old.
        let is_outdated = |name: &str| {
            let has_value = |backup: &Document| {
                backup.get(name).is_some_and(|entry| {
                    Some(&entry.template.expand_without_variables()) == server.inherited.get(name)
                })
            };
            is_empty_change || backups.is_empty() || backups.iter().any(has_value)
        };
        let old = if is_stale {
            server.stale_launch(project, before, &is_outdated)
        } else {
            server.launch(project, before)
        };
        // If the old files do not parse, only the process's environment shows the old values.
        let was_broken = old.is_err();
        let Ok(old) = old.or_else(|_| server.stale_launch(project, after, &|_| true)) else {
            continue;
        };
        let old = with_shell_copies_as_given(old);
        let plan = |state| plan_launch(project, selection, &server.service, state, Some(&old));
        let without_change = plan(before).or_else(|_| plan(after));
        let (Ok(without_change), Ok(new)) = (without_change, plan(after)) else { continue };
        // An app with an unknown loader would be given every value before and after the change, so
        // the launches do not differ when a value moves to a file that no app can read.
        let mut moved = without_change.needs.required.symmetric_difference(&new.needs.required);
        if (is_stale && is_empty_change)
            || was_broken
            || moved.any(|name| server.service.uses_key(name))
            || LaunchDiff::between(&without_change, &new).affects(&server.service)
        {
            let diff = LaunchDiff::between(&old, &new);
            let is_in_command =
                |variable: &&String| is_value_in_command(&server.service.command, &old, variable);
            server.variable_in_command = diff.variables.iter().find(is_in_command).cloned();
            let effect = AffectedService {
                pid: Some(server.pid),
                old,
                new,
                tree: Some(server.tree.clone()),
                members: server.members.clone(),
                diff,
            };
            services.push((server, effect));
        }
    }
    Ok(services)
}

/// The readable backups of the service's config files.
fn backup_documents(project: &Project, server: &DiscoveredService) -> Vec<Document> {
    let backups = project.store.backups().unwrap_or_default();
    backups
        .into_iter()
        .filter(|backup| server.service.has_file(&backup.file))
        .filter_map(|backup| Document::parse(&backup.file, &backup.read().ok()?).ok())
        .collect()
}

/// Whether the shell expanded the value of `variable` into the command, as in `php -S
/// localhost:$PORT`.
fn is_value_in_command(command: &str, launch: &Launch, variable: &str) -> bool {
    let Some(Some(value)) = launch.variables.get(variable) else { return false };
    let value = value.expose();
    // A short value could match by chance.
    if value.len() < 4 {
        return false;
    }
    command.match_indices(value).any(|(start, _)| {
        let rest = &command[start + value.len()..];
        command[..start].ends_with([' ', '=', ':', '\''])
            && (rest.is_empty() || rest.starts_with([' ', '\'']))
    })
}

/// Checks that the service can be taken over, and asks the user for consent. Returns `None` if git
/// env may signal the service. Otherwise returns a report that says why the service was skipped.
///
/// `new` is the launch to restart the service with, or `None` if the service is only stopped.
pub fn check_takeover(
    project: &Project,
    selection: &Selection,
    state: &State,
    server: &DiscoveredService,
    new: Option<&Launch>,
    progress: &mut dyn Progress,
) -> Result<Option<Report>> {
    let redactor = redactor_with_environments(project, selection, state, [&server.inherited])?;
    let service = server.service.name.clone();
    let pid = server.pid;
    let is_stop = new.is_none();
    let mut report = Report::new(&service, ReportStatus::NotRestarted, Some(pid));
    // Only a restart needs the server's command line. A stop is refused only if a supervisor
    // process manages the server.
    if let Some(blocker) = server.restart_blocker()
        && (!is_stop || server.supervisor.is_some())
    {
        let can_add = server.variable_in_command.is_none();
        project.notes.hint(ServiceHint::RestartOrDeclare { service, can_add });
        let declaration = suggested_declaration(project, selection, state, server)?;
        report.reason = Some(redactor.text(&Value::new(blocker)));
        report.declaration = Some(redactor.text(&declaration));
        return Ok(Some(report));
    }
    if let Some(new) = new
        && let Some(refusal) = refuse_undeliverable(project, selection, state, new, Some(pid))?
    {
        return Ok(Some(refusal));
    }
    let verb = if is_stop { "Stop" } else { "Restart" };
    let command = redactor.text(&Value::new(&server.service.command));
    let question =
        format!("{verb} {service} (pid {pid}, `{command}`), which was started manually?");
    if progress.ask_consent(&question) {
        return Ok(None);
    }
    report.reason = Some(redactor.text(&Value::new("it was started manually")));
    project.notes.hint(if is_stop {
        ServiceHint::ConfirmStop { service }
    } else {
        ServiceHint::ConfirmRestart { service }
    });
    Ok(Some(report))
}
