//! Describes how the apps of a service run: from their processes if the service was started
//! manually, and otherwise from the service's command.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use serde_json::Value as Json;

use super::command_line::recover_command_line;
use super::programs::{Role, name_of, role_of};
use crate::config::{read_text, words_of, words_with_scripts};
use crate::fs::TreePath;
use crate::process::{ProcessTable, arguments_of, environment_of};
use crate::project::Project;
use crate::store::{AppProcess, AppProcesses, Overrides};
use crate::value::{Value, Variables};

/// The running processes of a service that was started manually.
pub struct RunningService<'a> {
    pub work_tree: &'a Path,
    pub processes: &'a ProcessTable,
    /// The working directory of each process that runs in the work tree.
    pub directories: &'a HashMap<i32, PathBuf>,
    /// The topmost process.
    pub root: i32,
    /// The variables that the topmost process was started with.
    pub inherited: &'a Variables,
}

impl RunningService<'_> {
    /// Describes one app for each directory in which a process listens. `sockets` has the pid and
    /// the port of each listening socket.
    pub fn apps<'s>(&self, sockets: impl IntoIterator<Item = &'s (i32, u16)>) -> AppProcesses {
        let mut by_directory = BTreeMap::<&Path, (BTreeSet<i32>, BTreeSet<u16>)>::new();
        for (pid, port) in sockets {
            if let Some(directory) = self.directories.get(pid) {
                let (listeners, ports) = by_directory.entry(directory).or_default();
                listeners.insert(*pid);
                ports.insert(*port);
            }
        }
        let mut apps = AppProcesses::new();
        for (directory, (listeners, ports)) in by_directory {
            if let Some(dir) = directory.strip_prefix(self.work_tree).ok().and_then(TreePath::new) {
                let port = ports.first().filter(|_| ports.len() == 1).map(u16::to_string);
                apps.insert(dir, AppProcess { port, ..self.describe(directory, &listeners) });
            }
        }
        apps
    }

    fn describe(&self, directory: &Path, listeners: &BTreeSet<i32>) -> AppProcess {
        let mut app = AppProcess::default();
        for &listener in listeners {
            for pid in self.path_from_root(listener) {
                let arguments = arguments_of(pid);
                if name_of(&arguments) == "turbo" {
                    app.turbo_arguments = Some(arguments);
                    continue;
                }
                let Some(current_dir) = self.directories.get(&pid) else { continue };
                // A task runner's arguments include the commands of its other packages.
                if current_dir == directory {
                    app.arguments.extend(
                        arguments.iter().flat_map(|text| words_of(text.expose())).map(Value::new),
                    );
                }
                if app.command.is_none() && pid != self.root && role_of(&arguments) != Role::Shell {
                    app.command = recover_command_line(self.processes, pid, current_dir)
                        .filter(|recovered| recovered.directory == directory)
                        .map(|recovered| Value::new(recovered.command));
                }
            }
            let variables = environment_of(listener);
            // macOS shows an empty environment for some programs.
            if listener != self.root && !variables.is_empty() {
                app.changed_variables.extend(changes_between(self.inherited, &variables));
                app.has_cleared_environment |= is_cleared(self.inherited, &variables);
            }
        }
        app
    }

    /// The processes from the topmost process down to `pid`.
    fn path_from_root(&self, pid: i32) -> Vec<i32> {
        let parent = |pid: &i32| self.processes.parent(*pid).filter(|_| *pid != self.root);
        let mut path: Vec<_> = std::iter::successors(Some(pid), parent).collect();
        path.reverse();
        path
    }
}

fn changes_between(outer: &Variables, inner: &Variables) -> Overrides {
    let names = outer.keys().chain(inner.keys());
    let changed = names.filter(|name| outer.get(*name) != inner.get(*name));
    changed.map(|name| (name.clone(), inner.get(name).cloned())).collect()
}

/// Whether `inner` was built from a list of allowed names, as `php artisan serve` does. PATH must
/// be there, because a process that sets its title can overwrite its visible environment.
fn is_cleared(outer: &Variables, inner: &Variables) -> bool {
    let is_lost = |name: &str| outer.contains_key(name) && !inner.contains_key(name);
    let lost_count = outer.keys().filter(|name| is_lost(name)).count();
    is_lost("HOME") && inner.contains_key("PATH") && lost_count * 2 > outer.len()
}

/// Describes the app that `command` would start in `dir`. The scripts of `package.json` that the
/// command runs count as a part of it.
pub fn app_of_command(project: &Project, dir: &TreePath, command: &str) -> AppProcess {
    let words = words_with_scripts(&package_manifest(project, dir), command);
    let mut arguments: Vec<_> = words.into_iter().map(Value::new).collect();
    let assignments = arguments.iter().filter_map(|word| word.expose().split_once('='));
    let changed_variables = assignments
        .filter(|(name, value)| !name.starts_with('-') && !value.contains('$'))
        .map(|(name, value)| (name.to_owned(), Some(Value::new(value))))
        .collect();
    let turbo = arguments.iter().position(|word| word.expose() == "turbo");
    let turbo_arguments = turbo.map(|start| arguments.split_off(start));
    AppProcess { arguments, turbo_arguments, changed_variables, ..AppProcess::default() }
}

/// The `package.json` of `dir`. It is `null` if the file is missing or invalid.
pub fn package_manifest(project: &Project, dir: &TreePath) -> Json {
    let text = dir.join("package.json").and_then(|path| read_text(&project.repo().root, &path));
    text.and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default()
}
