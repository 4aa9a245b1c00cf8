//! Gives each discovered server a name, and matches it with its declaration if it has one.

use std::collections::BTreeSet;

use super::discovered::DiscoveredService;
use super::launch::plan_launch;
use super::probe::Probe;
use super::programs::language_of;
use crate::config::{Service, service_name_from};
use crate::project::{Project, Selection};
use crate::store::State;

/// A server that matches a declared service gets that service's name and settings. Any other server
/// is named after its directory. `used_names` are the names of the recorded, running services.
pub fn assign_names(
    project: &Project,
    selection: &Selection,
    state: &State,
    servers: &mut [DiscoveredService],
    mut used_names: BTreeSet<String>,
) {
    let dirs: Vec<_> = servers.iter().map(|server| server.service.dir.clone()).collect();
    for server in servers {
        let shares_directory = dirs.iter().filter(|dir| **dir == server.service.dir).count() > 1;
        let declared = project.config.services.values().find(|declared| {
            declared.dir == server.service.dir
                && !used_names.contains(&declared.name)
                && matches_declaration(
                    project,
                    selection,
                    state,
                    server,
                    declared,
                    shares_directory,
                )
        });
        if let Some(declared) = declared {
            let Service { command, packages, .. } = server.service.clone();
            server.service = Service {
                command,
                packages,
                is_discovered: true,
                inject: false,
                ..declared.clone()
            };
        } else {
            server.service.name = unused_name(project, server, &used_names, shares_directory);
        }
        used_names.insert(server.service.name.clone());
    }
}

/// Whether `server` is the `declared` service, which has the same directory. `shares_directory`
/// says that another discovered server runs in that directory too.
fn matches_declaration(
    project: &Project,
    selection: &Selection,
    state: &State,
    server: &DiscoveredService,
    declared: &Service,
    shares_directory: bool,
) -> bool {
    if let Ok(launch) = plan_launch(project, selection, declared, state, None)
        && let Ok(Some(probe)) = Probe::for_launch(&launch)
    {
        return server.ports.contains(&probe.port);
    }
    if declared.external.is_some() {
        return server.supervisor.is_some();
    }
    let is_candidate =
        |service: &&Service| service.dir == declared.dir && service.external.is_none();
    let is_only_pair =
        !shares_directory && project.config.services.values().filter(is_candidate).count() == 1;
    declared.command == server.service.command
        || (is_only_pair && language_of(declared.command.split(' ')) == Some(server.language))
}

/// The first free name of `DIRECTORY`, `DIRECTORY-PORT` and `DIRECTORY-PID`.
fn unused_name(
    project: &Project,
    server: &DiscoveredService,
    used_names: &BTreeSet<String>,
    shares_directory: bool,
) -> String {
    let path = server.service.dir.to_path(&project.repo().root);
    let directory_name =
        path.components().next_back().map(|name| name.as_os_str().to_string_lossy().into_owned());
    let base = service_name_from(&directory_name.unwrap_or_default());
    let is_free =
        |name: &String| !used_names.contains(name) && !project.config.services.contains_key(name);
    if !shares_directory && is_free(&base) {
        return base;
    }
    let with_port = format!("{base}-{}", server.ports.first().unwrap_or(&0));
    if is_free(&with_port) { with_port } else { format!("{base}-{}", server.pid) }
}
