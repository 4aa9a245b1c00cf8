//! Finds the servers that git env did not start.
//!
//! A server is a process of the current user that listens on a port and has its working directory
//! in this work tree. Its wrappers (such as npm) and its workers belong to the same service.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use super::app_process::RunningService;
use super::command_line::{CommandLine, recover_command_line};
use super::discovered::DiscoveredService;
use super::naming::assign_names;
use super::programs::{
    Role, is_debugger, is_user_process, language_of, name_of, role_of, runs_in_loop, script_of,
};
use crate::config::Service;
use crate::error::Result;
use crate::format::FileFormat;
use crate::fs::{self, TreePath};
use crate::process::{ProcessIndex, ProcessTable, arguments_of, environment_of, listening_sockets};
use crate::project::{Project, Selection};
use crate::store::State;
use crate::value::{Value, Variables};

/// The running servers that are not part of a recorded service, sorted by port.
pub fn discover(
    project: &Project,
    selection: &Selection,
    state: &State,
) -> Result<Vec<DiscoveredService>> {
    let work_tree = &project.repo().root;
    let processes = ProcessTable::read(work_tree);
    let own_ancestors = processes.self_and_ancestors();
    let mut directories = processes.working_directories.clone();
    // The servers in a nested work tree or repository belong to that repository.
    directories.retain(|_, directory| {
        let mut below_root = directory.ancestors().take_while(|ancestor| ancestor != work_tree);
        below_root.all(|ancestor| !ancestor.join(".git").exists())
    });
    let pids: Vec<_> =
        directories.keys().copied().filter(|pid| !own_ancestors.contains(pid)).collect();
    let sockets = listening_sockets(&pids);
    if sockets.is_empty() {
        return Ok(Vec::new());
    }

    let process_index = ProcessIndex::lazy();
    let mut used_names = BTreeSet::new();
    let mut recorded_pids = BTreeSet::new();
    for mut record in project.store.service_records()? {
        let members = record.tree.members_in(&process_index);
        if !members.is_empty() {
            used_names.insert(record.name);
        }
        recorded_pids.extend(members);
    }
    // A service that was stopped just now has no record any more, and would seem to have been started
    // manually. So the sockets are read again, after the records.
    let listeners = sockets.iter().map(|(pid, _)| *pid);
    let unrecorded: BTreeSet<_> = listeners.filter(|pid| !recorded_pids.contains(pid)).collect();
    if unrecorded.is_empty() {
        return Ok(Vec::new());
    }
    let sockets = listening_sockets(&Vec::from_iter(unrecorded));

    let search = Search { work_tree, processes, directories, own_ancestors, sockets };
    let roots: BTreeSet<_> =
        search.sockets.iter().filter_map(|(pid, _)| search.root_of(*pid)).collect();
    let mut servers: Vec<_> =
        roots.into_iter().filter_map(|root| search.service_at(root, state)).collect();
    servers.sort_by_key(|server| (server.ports.first().copied(), server.pid));
    // A server that another server started is part of that server's service.
    let descendants: BTreeSet<_> =
        servers.iter().flat_map(|server| server.members.iter().skip(1).copied()).collect();
    servers.retain(|server| !descendants.contains(&server.pid));
    assign_names(project, selection, state, &mut servers, used_names);
    Ok(servers)
}

/// The processes and sockets in which `discover` looks for servers.
struct Search<'a> {
    work_tree: &'a Path,
    processes: ProcessTable,
    /// The working directory of each process that runs in the work tree.
    directories: HashMap<i32, PathBuf>,
    /// This process and its ancestors, which are never part of a service.
    own_ancestors: BTreeSet<i32>,
    /// The pid and the port of each listening socket.
    sockets: Vec<(i32, u16)>,
}

impl Search<'_> {
    fn relative_directory(&self, pid: i32) -> Option<TreePath> {
        TreePath::new(self.directories.get(&pid)?.strip_prefix(self.work_tree).ok()?)
    }

    /// The topmost process whose only job is to run `listener`. `None` if `listener` is not a
    /// service.
    fn root_of(&self, listener: i32) -> Option<i32> {
        let arguments = arguments_of(listener);
        match role_of(&arguments) {
            Role::Wrapper | Role::Package => {}
            Role::Other if !self.is_tool_helper(listener, &arguments) => {}
            _ => return None,
        }
        let mut root = listener;
        while let Some(wrapper) = self.wrapper_of(root) {
            root = wrapper;
        }
        Some(root)
    }

    /// Whether a tool such as an editor started the process for its own use. Such a process has the
    /// tool's working directory, but none of its arguments is a path in the work tree.
    fn is_tool_helper(&self, pid: i32, arguments: &[Value]) -> bool {
        let Some(parent) = self.processes.parent(pid) else { return false };
        let parent_arguments = arguments_of(parent);
        let is_project_path = |word: &str| {
            let path = self.directories[&pid].join(word);
            !word.is_empty()
                && path.canonicalize().is_ok_and(|path| path.starts_with(self.work_tree))
        };
        role_of(&parent_arguments) == Role::Tool
            && !["tmux", "screen", "sshd"].contains(&&*name_of(&parent_arguments))
            && !arguments.iter().map(Value::expose).any(is_project_path)
    }

    /// The nearest ancestor that wraps `child`. A shell is included only if there is another
    /// wrapper above it, because it may be the user's own shell.
    fn wrapper_of(&self, child: i32) -> Option<i32> {
        let parent = self.processes.parent(child)?;
        if !self.directories.contains_key(&parent) || self.own_ancestors.contains(&parent) {
            return None;
        }
        let arguments = arguments_of(parent);
        let is_in_work_tree = |path: &Value| {
            let path = Path::new(path.expose());
            path.starts_with(self.work_tree)
                || self
                    .relative_directory(parent)
                    .and_then(|directory| directory.join(path))
                    .is_some()
        };
        let is_wrapper = match role_of(&arguments) {
            // These programs can also run a coding agent or a web terminal that is installed
            // outside the work tree.
            Role::Wrapper if ["bun", "deno", "dotnet", "tsx"].contains(&&*name_of(&arguments)) => {
                arguments.iter().skip(1).all(is_in_work_tree)
            }
            Role::Wrapper => true,
            Role::Package => arguments.get(1).is_some_and(is_in_work_tree),
            Role::Shell if script_of(&arguments).is_some() => return self.wrapper_of(parent),
            // A server that runs a copy of itself to reload, or the master process of workers.
            Role::Other => {
                let has_same_arguments =
                    arguments.len() > 1 && arguments.get(1..) == arguments_of(child).get(1..);
                let is_shared = |&(pid, port): &(i32, u16)| {
                    pid == child && self.sockets.contains(&(parent, port))
                };
                has_same_arguments || self.sockets.iter().any(is_shared)
            }
            _ => false,
        };
        is_wrapper.then_some(parent)
    }

    /// The name, for messages, of the program that supervises the process `root`.
    fn supervisor_of(&self, root: i32, inherited: &Variables) -> Option<String> {
        if inherited.get("SYSTEMD_EXEC_PID").is_some_and(|pid| pid.expose() == root.to_string()) {
            return Some("systemd".into());
        }
        let root_arguments = arguments_of(root);
        let executable = &root_arguments[..root_arguments.len().min(1)];
        let programs = [name_of(&root_arguments), name_of(executable)];
        let mut pid = root;
        loop {
            pid = self.processes.parent(pid)?;
            let arguments = arguments_of(pid);
            match role_of(&arguments) {
                Role::Supervisor if is_debugger(&arguments) => return Some("a debugger".into()),
                Role::Supervisor => return Some(name_of(&arguments)),
                Role::Shell => {
                    let text = self.script_text(pid, script_of(&arguments)?);
                    if programs.iter().any(|program| runs_in_loop(&text, program)) {
                        return Some("a shell loop".into());
                    }
                }
                _ => return None,
            }
        }
    }

    /// The content of the file that `script` names. If there is no such file, `script` itself is
    /// the text, as in `sh -c SCRIPT`.
    fn script_text(&self, shell: i32, script: &str) -> String {
        let path =
            self.directories.get(&shell).map_or(script.into(), |directory| directory.join(script));
        match fs::read_config(&path).ok().and_then(fs::FileLookup::into_file) {
            Some(file) => String::from_utf8_lossy(file.content.expose()).into_owned(),
            None => script.to_owned(),
        }
    }

    /// Describes the service whose topmost process is `root`. The service has no name yet.
    fn service_at(&self, root: i32, state: &State) -> Option<DiscoveredService> {
        let (tree, members) =
            self.processes.tree(root, |pid: i32| is_user_process(&arguments_of(pid)))?;
        let sockets: Vec<_> =
            self.sockets.iter().filter(|(pid, _)| members.contains(pid)).collect();
        let listeners = sockets.iter().map(|(pid, _)| *pid);
        let server_pid =
            listeners.clone().max_by_key(|pid| (self.processes.start_time(*pid), *pid))?;
        let CommandLine { command, directory, inherited } = self.command_line_of(root)?;
        let dir = TreePath::new(directory.strip_prefix(self.work_tree).ok()?)?;
        // A task runner starts apps in other directories, and each app reads its own layers.
        let packages: BTreeSet<_> = listeners
            .filter_map(|pid| self.relative_directory(pid))
            .filter(|package| *package != dir)
            .collect();
        let is_service_config = |file: &&TreePath| {
            FileFormat::of(file).is_standalone_config()
                && file.parent().ancestors().contains(&dir)
                && file.file_name() != crate::config::SETTINGS_FILE
        };
        let files = state.files.keys().filter(is_service_config).cloned().collect();
        let Self { work_tree, processes, directories, .. } = self;
        let running =
            RunningService { work_tree, processes, directories, root, inherited: &inherited };
        Some(DiscoveredService {
            apps: running.apps(sockets.iter().copied()),
            language: detect_language(server_pid, root, &directory),
            supervisor: self.supervisor_of(root, &inherited),
            service: Service {
                command,
                dir,
                files,
                packages: packages.into_iter().collect(),
                ..Service::discovered()
            },
            ports: sockets.iter().map(|(_, port)| *port).collect(),
            started: self.processes.start_time(root),
            server_started: self.processes.start_time(server_pid),
            variable_in_command: None,
            inherited,
            pid: root,
            server_pid,
            members,
            tree,
        })
    }

    /// How the process was started. The command is empty if it cannot be recovered, or was run
    /// outside the work tree.
    fn command_line_of(&self, pid: i32) -> Option<CommandLine> {
        let directory = self.directories.get(&pid)?;
        Some(match recover_command_line(&self.processes, pid, directory) {
            Some(recovered) if recovered.directory.starts_with(self.work_tree) => recovered,
            _ => CommandLine {
                command: String::new(),
                directory: directory.clone(),
                inherited: environment_of(pid),
            },
        })
    }
}

/// Guesses the language from the arguments of two processes, and then from the directory's files.
fn detect_language(server_pid: i32, root_pid: i32, directory: &Path) -> &'static str {
    let words = [server_pid, root_pid].map(arguments_of).concat();
    let by_priority = words.first().into_iter().chain(words.last()).chain(&words);
    match language_of(by_priority.map(Value::expose)) {
        Some(language) => language,
        None if directory.join("go.mod").exists() => "go",
        None if directory.join("Cargo.toml").exists() => "rust",
        None => "other",
    }
}
