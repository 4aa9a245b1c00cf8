//! Finds the servers that were started by hand: the user's own processes, with a folder in this work
//! tree and a listening port, each with the wrappers above it and the workers below.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;

use super::found::Found;
use super::launch::plan;
use super::programs::{
    Role, is_bystander, is_debugger, kind_of, loops_over, name_of, role_of, script_of,
};
use super::ready::Probe;
use super::recover::{Recovered, recover};
use crate::config::{Service, name_from};
use crate::error::Result;
use crate::format::is_nested;
use crate::fs::{self, TreePath};
use crate::process::{Census, ProcessTable, arguments_of, environment_of, listening};
use crate::store::State;
use crate::value::{Value, Variables};
use crate::workspace::Workspace;

pub fn discover(workspace: &Workspace, state: &State) -> Result<Vec<Found>> {
    let root = &workspace.repo().root;
    let census = Census::take(root);
    let mut folders = census.folders.clone();
    let own_line = census.own_line();
    // A work tree or a repository inside this one has servers of its own.
    folders.retain(|_, folder| {
        folder
            .ancestors()
            .take_while(|above| above != root)
            .all(|above| !above.join(".git").exists())
    });
    let pids: Vec<_> = folders.keys().copied().filter(|pid| !own_line.contains(pid)).collect();
    let mut sockets = listening(&pids);
    let mut taken = BTreeSet::new();
    let records =
        if sockets.is_empty() { Vec::new() } else { workspace.store.service_records()? };
    let (table, mut recorded) = (ProcessTable::lazy(), BTreeSet::new());
    for mut record in records {
        let members = record.tree.members_in(&table);
        taken.extend((!members.is_empty()).then_some(record.name));
        recorded.extend(members);
    }
    sockets.retain(|(pid, _)| !recorded.contains(pid));
    let search = Search { workspace, census, folders, own_line, sockets };
    let roots: BTreeSet<_> =
        search.sockets.iter().filter_map(|(pid, _)| search.root_of(*pid)).collect();
    let mut found: Vec<_> =
        roots.into_iter().filter_map(|root| search.service_at(root, state)).collect();
    found.sort_by_key(|service| (service.ports.first().copied(), service.pid));
    // One that another has started is a part of that one.
    let inner: BTreeSet<_> =
        found.iter().flat_map(|service| service.members.iter().skip(1).copied()).collect();
    found.retain(|service| !inner.contains(&service.pid));
    name_all(workspace, state, &mut found, taken);
    Ok(found)
}

struct Search<'a> {
    workspace: &'a Workspace,
    census: Census,
    folders: HashMap<i32, PathBuf>,
    own_line: BTreeSet<i32>,
    sockets: Vec<(i32, u16)>,
}

impl Search<'_> {
    fn folder(&self, pid: i32) -> Option<TreePath> {
        TreePath::new(self.folders.get(&pid)?.strip_prefix(&self.workspace.repo().root).ok()?)
    }

    /// The topmost process that is there only to run the listener. `None` if that is no service.
    fn root_of(&self, listener: i32) -> Option<i32> {
        let arguments = arguments_of(listener);
        let is_helper = self.census.parent(listener).is_some_and(|parent| {
            let (parent, is_ours) = (arguments_of(parent), |word: &str| {
                self.folders[&listener]
                    .join(word)
                    .canonicalize()
                    .is_ok_and(|path| path.starts_with(&self.workspace.repo().root))
            });
            // An editor's helpers have its folder, and nothing of the project among their arguments.
            role_of(&parent) == Role::Tool
                && !["tmux", "screen", "sshd"].contains(&&*name_of(&parent))
                && role_of(&arguments) == Role::Other
                && !arguments.iter().any(|word| !word.expose().is_empty() && is_ours(word.expose()))
        });
        if is_helper || !matches!(role_of(&arguments), Role::Wrapper | Role::Package | Role::Other)
        {
            return None;
        }
        let mut root = listener;
        while let Some(wrapper) = self.wrapper_of(root) {
            root = wrapper;
        }
        Some(root)
    }

    /// A shell is a wrapper only on its way up to another, since it may be the user's own.
    fn wrapper_of(&self, child: i32) -> Option<i32> {
        let parent = self
            .census
            .parent(child)
            .filter(|pid| self.folders.contains_key(pid) && !self.own_line.contains(pid))?;
        let (arguments, own) = (arguments_of(parent), arguments_of(child));
        let has_port = |pid: i32, port: &u16| self.sockets.contains(&(pid, *port));
        let is_inside = |path: &Value| {
            let path = std::path::Path::new(path.expose());
            path.starts_with(&self.workspace.repo().root)
                || self.folder(parent).and_then(|folder| folder.join(path)).is_some()
        };
        let is_wrapper = match role_of(&arguments) {
            // An agent or a web terminal may be run by the same programs, from somewhere else.
            Role::Wrapper if ["bun", "deno", "dotnet", "tsx"].contains(&&*name_of(&arguments)) => {
                arguments.iter().skip(1).all(is_inside)
            }
            Role::Wrapper => true,
            Role::Package => arguments.get(1).is_some_and(is_inside),
            Role::Shell if script_of(&arguments).is_some() => return self.wrapper_of(parent),
            // The master of workers, or a server that runs itself again to reload.
            Role::Other => {
                arguments.len() > 1 && arguments.get(1..) == own.get(1..)
                    || self
                        .sockets
                        .iter()
                        .any(|(pid, port)| *pid == child && has_port(parent, port))
            }
            _ => false,
        };
        is_wrapper.then_some(parent)
    }

    fn supervisor_of(&self, root: i32, inherited: &Variables) -> Option<String> {
        if inherited.get("SYSTEMD_EXEC_PID").is_some_and(|pid| pid.expose() == root.to_string()) {
            return Some("systemd".into());
        }
        let own = arguments_of(root);
        let programs = [name_of(&own), name_of(&own[..own.len().min(1)])];
        let mut pid = root;
        loop {
            pid = self.census.parent(pid)?;
            let arguments = arguments_of(pid);
            match role_of(&arguments) {
                Role::Supervisor if is_debugger(&arguments) => return Some("a debugger".into()),
                Role::Supervisor => return Some(name_of(&arguments)),
                Role::Shell => {
                    let script = script_of(&arguments)?;
                    let file =
                        self.folders.get(&pid).map_or(script.into(), |folder| folder.join(script));
                    let file = fs::read_config(&file).ok().and_then(fs::Found::into_file);
                    let text = file.as_ref().map_or(script.into(), |file| {
                        String::from_utf8_lossy(file.content.expose())
                    });
                    if programs.iter().any(|program| loops_over(&text, program)) {
                        return Some("a shell loop".into());
                    }
                }
                _ => return None,
            }
        }
    }

    fn service_at(&self, root: i32, state: &State) -> Option<Found> {
        let is_spared = |pid: i32| is_bystander(&arguments_of(pid));
        let (tree, members) = self.census.tree(root, is_spared)?;
        let sockets: Vec<_> =
            self.sockets.iter().filter(|(pid, _)| members.contains(pid)).collect();
        let server = sockets
            .iter()
            .map(|(pid, _)| *pid)
            .max_by_key(|pid| (self.census.started(*pid), *pid))?;
        let top = &self.workspace.repo().root;
        let recovered = recover(&self.census, root, self.folders.get(&root)?)
            .filter(|found| found.folder.starts_with(top));
        let Recovered { command, folder, inherited } = recovered.unwrap_or_else(|| Recovered {
            command: String::new(),
            folder: self.folders[&root].clone(),
            inherited: environment_of(root),
        });
        let dir = TreePath::new(folder.strip_prefix(top).ok()?)?;
        let packages: BTreeSet<_> = sockets
            .iter()
            .filter_map(|(pid, _)| self.folder(*pid))
            .filter(|folder| *folder != dir)
            .collect();
        let is_own = |file: &&TreePath| {
            is_nested(file)
                && file.folder().descent().contains(&dir)
                && file.name() != crate::config::FILE
        };
        let files = state.files.keys().filter(is_own).cloned().collect();
        let words = [server, root].map(arguments_of).concat();
        let by_manifest = || {
            [("go.mod", "go"), ("Cargo.toml", "rust")]
                .into_iter()
                .find(|(name, _)| folder.join(name).exists())
        };
        Some(Found {
            kind: kind_of(
                words.iter().take(1).chain(words.last()).chain(&words).map(|word| word.expose()),
            )
            .or_else(|| by_manifest().map(|(_, kind)| kind))
            .unwrap_or("other"),
            supervisor: self.supervisor_of(root, &inherited),
            service: Service {
                command,
                dir,
                files,
                packages: packages.into_iter().collect(),
                ..Service::found()
            },
            ports: sockets.iter().map(|(_, port)| *port).collect(),
            started: self.census.started(root),
            loaded: self.census.started(server),
            baked: None,
            inherited,
            pid: root,
            server,
            members,
            tree,
        })
    }
}

/// Each takes the name and the settings of the declared service that it is, or its folder's name.
fn name_all(workspace: &Workspace, state: &State, all: &mut [Found], mut taken: BTreeSet<String>) {
    let dirs: Vec<_> = all.iter().map(|found| found.service.dir.clone()).collect();
    for found in all {
        let is_it = |declared: &&Service| {
            if declared.dir != found.service.dir || taken.contains(&declared.name) {
                return false;
            }
            let probe = plan(workspace, declared, state, None)
                .ok()
                .and_then(|launch| Probe::of(&launch).ok().flatten());
            let beside = workspace
                .config
                .services
                .values()
                .filter(|other| other.dir == declared.dir && other.outside.is_none())
                .count();
            let is_only =
                beside == 1 && dirs.iter().filter(|dir| **dir == declared.dir).count() == 1;
            match probe {
                Some(probe) => found.ports.contains(&probe.port),
                None if declared.outside.is_some() => found.supervisor.is_some(),
                None => {
                    declared.command == found.service.command
                        || is_only && kind_of(declared.command.split(' ')) == Some(found.kind)
                }
            }
        };
        if let Some(declared) = workspace.config.services.values().find(is_it) {
            let Service { command, packages, .. } = found.service.clone();
            found.service =
                Service { command, packages, is_found: true, inject: false, ..declared.clone() };
        } else {
            let folder = found
                .service
                .dir
                .under(&workspace.repo().root)
                .components()
                .next_back()
                .map(|name| name.as_os_str().to_string_lossy().into_owned());
            let plain = &name_from(&folder.unwrap_or_default());
            let is_shared = dirs.iter().filter(|dir| **dir == found.service.dir).count() > 1;
            let is_free = |name: &String| {
                !taken.contains(name) && !workspace.config.services.contains_key(name)
            };
            let names =
                [plain.to_owned(), format!("{plain}-{}", found.ports.first().unwrap_or(&0))];
            found.service.name = names
                .into_iter()
                .skip(usize::from(is_shared))
                .find(is_free)
                .unwrap_or(format!("{plain}-{}", found.pid));
        }
        taken.insert(found.service.name.clone());
    }
}
