//! Finds calls to git env in the hooks that git's config defines with `hook.NAME.command` and
//! `hook.NAME.event`. git env never installs such a hook, because a git before 2.54 ignores it.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::calls::makes_call;
use super::names::Call;
use super::problems::{HookSetup, check_executable, check_program_found};
use super::script::read_lossy;
use crate::error::Result;
use crate::git::{ConfigEntry, ConfigHooks, Repo};

/// The entries of git's config that define hooks.
pub struct ConfiguredHooks(Vec<ConfigEntry>);

impl ConfiguredHooks {
    pub fn read(repo: &Repo) -> Result<Self> {
        repo.config_entries(r"^hook\..*\.(command|event)$").map(Self)
    }

    /// How a hook in the config makes `call`. A hook that would run is preferred.
    pub fn find_setup(&self, repo: &Repo, call: Call) -> Result<Option<HookSetup>> {
        let mut found = None;
        for name in self.names_for(call.hook()) {
            let key = format!("hook.{name}.command");
            let Some(command) = self.0.iter().rfind(|entry| entry.key == key) else { continue };
            let program = program_path(repo, &command.value);
            let is_direct_call = makes_call(&command.value, call);
            // A program that cannot be read as a script is not known to call git env.
            let script = program.as_ref().filter(|_| !is_direct_call).map(|path| read_lossy(path));
            let script = script.and_then(Result::ok).unwrap_or_default();
            if !is_direct_call && !makes_call(&script, call) {
                continue;
            }
            let problem = check_git_runs(repo, name, call.hook())?
                .or_else(|| program.as_deref().and_then(check_executable))
                .or_else(|| check_program_found(program.as_deref().filter(|_| is_direct_call)));
            let path = command.file.clone().unwrap_or_else(|| key.into());
            let is_active = problem.is_none();
            found = Some(HookSetup { path, problem });
            if is_active {
                break;
            }
        }
        Ok(found)
    }

    /// The names of the hooks that list `event`.
    fn names_for(&self, event: &str) -> BTreeSet<&str> {
        let for_event = self.0.iter().filter(|entry| entry.value == event);
        for_event
            .filter_map(|entry| entry.key.strip_prefix("hook.")?.strip_suffix(".event"))
            .collect()
    }
}

/// The file that `command` starts, unless the shell finds it through PATH.
fn program_path(repo: &Repo, command: &str) -> Option<PathBuf> {
    let command = command.trim_start();
    let word = match command.strip_prefix(['"', '\'']) {
        Some(quoted) => quoted.split(['"', '\'']).next()?,
        None => command.split_whitespace().next()?,
    };
    if let Some(in_home) = word.strip_prefix("~/").or(word.strip_prefix("$HOME/")) {
        return Some(std::env::home_dir()?.join(in_home));
    }
    (word.contains('/') && !word.contains(['$', '='])).then(|| repo.root.join(word))
}

fn check_git_runs(repo: &Repo, name: &str, event: &str) -> Result<Option<String>> {
    Ok(match repo.config_hooks(event)? {
        ConfigHooks::Runs(names) if names.iter().any(|listed| listed == name) => None,
        ConfigHooks::Runs(_) => Some(format!("git's config turns hook.{name} off")),
        ConfigHooks::Unsupported => {
            Some(format!("hook.{name} is in git's config, which needs git 2.54 or later"))
        }
        ConfigHooks::Invalid(error) => Some(error.message),
    })
}
