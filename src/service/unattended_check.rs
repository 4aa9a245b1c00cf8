//! Decides whether a restart that nobody asked for would run code that the user has not agreed to.
//!
//! A checkout can change the settings and the tracked config files. The user has only agreed to what
//! the service's last launch ran.

use std::collections::BTreeSet;

use super::launch_diff::LaunchDiff;
use crate::config::{ReadinessCheck, Service, is_code_loading_variable};
use crate::error::{Error, Kind, Result};
use crate::git::GitExposure;
use crate::project::Project;
use crate::resolve::Resolved;

/// Fails if `new` runs other commands than `last`, or sends its readiness check to another address.
pub fn check_same_commands(last: &Service, new: &Service) -> Result<()> {
    let is_check_passive = matches!(
        new.ready.check,
        ReadinessCheck::Log { .. }
            | ReadinessCheck::Process
            | ReadinessCheck::Automatic
            | ReadinessCheck::None
    );
    let is_same = last.command == new.command
        && last.dir == new.dir
        && last.before_start == new.before_start
        && last.external == new.external
        && last.inject == new.inject
        && (is_check_passive || last.ready.check == new.ready.check);
    if is_same { Ok(()) } else { Err(needs_consent(new, "its settings changed")) }
}

/// Fails if a variable such as NODE_OPTIONS has a new value that git can have supplied. `resolved`
/// has the definitions of the new launch.
pub fn check_loads_no_tracked_code(
    project: &Project,
    service: &Service,
    diff: &LaunchDiff,
    resolved: &Resolved,
) -> Result<()> {
    for name in diff.names().filter(|name| is_code_loading_variable(name)) {
        if depends_on_tracked_file(project, resolved, name)? {
            let cause = format!("{name} changed, which loads code and comes from a tracked file");
            return Err(needs_consent(service, &cause));
        }
    }
    Ok(())
}

/// Whether a tracked file defines `name`, or a variable that it refers to. The overridden definitions
/// count too, because `PATH=bin:${PATH}` refers to one of them.
fn depends_on_tracked_file(project: &Project, resolved: &Resolved, name: &str) -> Result<bool> {
    let mut seen = BTreeSet::from([name]);
    let mut pending = vec![name];
    while let Some(name) = pending.pop() {
        for definition in resolved.by_name.get(name).into_iter().flatten() {
            if let Some(file) = definition.source.defining_file()
                && project.repo().exposure(&file)? == GitExposure::Tracked
            {
                return Ok(true);
            }
            let references = definition.references.iter().map(String::as_str);
            pending.extend(references.filter(|name| seen.insert(name)));
        }
    }
    Ok(false)
}

/// The command is part of the message, because the terminal UI shows no hints.
fn needs_consent(service: &Service, cause: &str) -> Error {
    let command = format!("git env service restart {}", service.name);
    Error::new(Kind::Refused, format!("{cause}; to accept that, run `{command}`"))
}
