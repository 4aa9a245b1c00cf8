//! Gets the scan into git's hooks, beside whatever else manages them.
//!
//! A hook manager rewrites its own files in the hooks folder, so each is entered the way that it
//! provides for. `core.hooksPath` is never set.

mod lefthook;
mod lfs;
mod private;
mod shared;

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

pub use lfs::{before_commit, before_push};
use serde::Serialize;

use crate::error::{Error, Kind, Result};
use crate::fs::{self, real_path};
use crate::git::Repo;
use crate::shell::shell_word;
use crate::workspace::Workspace;

/// A merge without conflicts runs only the second. A rebase or cherry-pick runs neither of the
/// first two, and the third is the net under those.
const HOOKS: [&str; 3] = ["pre-commit", "pre-merge-commit", "pre-push"];

/// Gives a new work tree its files, if the user asks for that.
const WORKTREE_HOOK: &str = "post-checkout";

#[derive(Debug, Serialize)]
pub struct HookStatus {
    /// Whether a commit would really be scanned.
    pub installed: bool,
    /// The file that does it, or would.
    pub path: String,
    /// A pre-commit hook that was there before, and runs first.
    pub chained: Option<String>,
    /// Whether this command changed anything.
    pub changed: bool,
    pub hooks: Vec<Hook>,
    /// Whether `git worktree add` brings the ignored config files.
    pub worktrees: bool,
}

#[derive(Debug, Serialize)]
pub struct Hook {
    pub name: &'static str,
    pub path: String,
    pub active: bool,
    /// Why not, if the scan is set up there and would not run.
    pub problem: Option<String>,
}

/// Where git looks for hooks.
enum Site {
    /// In the git directory.
    Private(PathBuf),
    /// In the work tree, and so committed. With husky, `shims` is the folder that git runs.
    Shared { scripts: PathBuf, shims: Option<PathBuf> },
    /// Elsewhere, and so for other repositories too.
    Foreign(PathBuf),
}

impl Site {
    fn of(repo: &Repo) -> Result<Self> {
        let folder = real_path(&repo.hooks_folder()?);
        Ok(match folder.parent().filter(|_| folder.ends_with("_")) {
            _ if folder.starts_with(&repo.common_dir) => Self::Private(folder),
            _ if !folder.starts_with(&repo.root) => Self::Foreign(folder),
            Some(scripts) => {
                Self::Shared { scripts: scripts.to_owned(), shims: Some(folder.clone()) }
            }
            None => Self::Shared { scripts: folder, shims: None },
        })
    }
}

/// The file through which a hook reaches the scan, and what would keep it from running.
struct Route {
    path: PathBuf,
    problem: Option<String>,
}

/// A committed hook can be a symlink to a device or a pipe, which reads as empty here.
fn read_bytes(path: &Path) -> Result<Vec<u8>> {
    Ok(fs::read_config(path)?
        .into_file()
        .map(|file| file.content.expose().to_vec())
        .unwrap_or_default())
}

fn script(path: &Path) -> Result<String> {
    Ok(String::from_utf8_lossy(&read_bytes(path)?).into_owned())
}

/// For a file that is written back, which must lose no byte.
fn exact_script(path: &Path) -> Result<String> {
    String::from_utf8(read_bytes(path)?).map_err(|_| {
        Error::new(Kind::Refused, format!("{} is not UTF-8, and is left as it is", path.display()))
            .hint("save it as UTF-8, and run this again")
    })
}

fn program_path() -> Result<PathBuf> {
    std::env::current_exe().map_err(|cause| Error::io("find", Path::new("git-env"), cause))
}

/// This program, as a word of shell.
fn program() -> Result<String> {
    Ok(shell_word(program_path()?.display()))
}

fn is_executable(path: &Path) -> bool {
    path.metadata()
        .is_ok_and(|metadata| metadata.is_file() && metadata.permissions().mode() & 0o100 != 0)
}

fn unless_executable(path: &Path) -> Option<String> {
    (!is_executable(path)).then(|| format!("{} is missing or not executable", path.display()))
}

fn unless_on_path() -> Option<String> {
    let found = std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default())
        .any(|folder| is_executable(&folder.join("git-env")));
    (!found).then(|| "git-env is not on PATH".into())
}

fn if_switched_off(variable: &str) -> Option<String> {
    std::env::var(variable)
        .is_ok_and(|value| value == "0" || value == "false")
        .then(|| format!("{variable} turns hooks off"))
}

fn scan_arguments(hook: &str) -> &'static str {
    match hook {
        "pre-push" => "scan --pre-push --quiet",
        WORKTREE_HOOK => "hub sync --after-checkout \"$1\"",
        _ => "scan --staged --quiet",
    }
}

/// Whether a script, the user's own perhaps, calls this hook's scan and heeds its answer.
fn calls_scan(script: &str, hook: &str) -> bool {
    let call = scan_arguments(hook).trim_end_matches(" --quiet");
    let calls = |line: &str| {
        ["git env ", "git-env "].iter().any(|name| line.contains(&format!("{name}{call}")))
    };
    let lines: Vec<_> = script
        .lines()
        .map(str::trim)
        .filter(|line| !line.is_empty() && !line.starts_with('#'))
        .collect();
    let stops_on_failure = lines.iter().any(|line| line.starts_with("set -e"));
    let heeds = |line: &str| {
        line.contains("|| exit") || line.starts_with("exec ") || line.starts_with("if ")
    };
    // A pipe, `&` or `;` puts another command's status in the place of the scan's.
    let is_lost = |line: &str| {
        let after = line.split_once(call).map_or("", |(_, after)| after);
        let own = ["||", "&&", "; then", ";then", "; exit $?", " #"]
            .iter()
            .fold(after, |text, end| text.split(end).next().unwrap_or(text));
        own.replace(">&", "").replace("&>", "").trim_end_matches(';').contains(['|', '&', ';'])
    };
    let is_decisive = |line: &&str| {
        !is_lost(line)
            && (heeds(line)
                || !line.contains("||") && (stops_on_failure || lines.last() == Some(line)))
    };
    lines.iter().any(|line| calls(line) && is_decisive(line))
}

fn refuse(why: String, hook: &str) -> Error {
    let line = format!("git env {} || exit", scan_arguments(hook));
    Error::new(Kind::Refused, why).hint(format!("add the line `{line}` to your {hook} hook"))
}

pub fn status(workspace: &Workspace) -> Result<HookStatus> {
    let repo = workspace.repo();
    let site = Site::of(repo)?;
    let shown = |path: &Path| path.strip_prefix(&repo.root).unwrap_or(path).display().to_string();
    let (Site::Private(folder) | Site::Foreign(folder) | Site::Shared { scripts: folder, .. }) =
        &site;
    let describe = |name| {
        let route = match &site {
            Site::Shared { scripts, shims } => {
                shared::route(repo, scripts, shims.as_deref(), name)?
            }
            _ if lefthook::is_shim(&script(&folder.join(name))?) => {
                lefthook::route(repo, folder, name)?
            }
            _ => private::route(folder, name)?,
        };
        let path = shown(route.as_ref().map_or(&folder.join(name), |route| &route.path));
        let active = route.as_ref().is_some_and(|route| route.problem.is_none());
        Ok(Hook { name, path, active, problem: route.and_then(|route| route.problem) })
    };
    let hooks = HOOKS.map(describe).into_iter().collect::<Result<Vec<_>>>()?;
    let chained = Some(private::earlier(folder, HOOKS[0]))
        .filter(|earlier| hooks[0].active && earlier.exists());
    Ok(HookStatus {
        installed: hooks[0].active,
        path: hooks[0].path.clone(),
        chained: chained.as_deref().map(shown),
        changed: false,
        worktrees: describe(WORKTREE_HOOK)?.active,
        hooks,
    })
}

pub fn install(workspace: &Workspace, for_worktrees: bool) -> Result<HookStatus> {
    let repo = workspace.repo();
    let hooks = [&HOOKS[..], for_worktrees.then_some(WORKTREE_HOOK).as_slice()].concat();
    let site = Site::of(repo)?;
    let mut changed = match &site {
        Site::Private(folder) => install_private(workspace, folder, &hooks)?,
        Site::Shared { scripts, shims } => {
            shared::install(workspace, scripts, shims.is_some(), &hooks)?
        }
        Site::Foreign(_)
            if status(workspace).map(|it| it.installed && (it.worktrees || !for_worktrees))? =>
        {
            false
        }
        Site::Foreign(folder) => {
            return Err(refuse(
                format!("git runs hooks from {}, which is not this repository's", folder.display()),
                if status(workspace)?.installed { WORKTREE_HOOK } else { HOOKS[0] },
            ));
        }
    };
    changed |= lfs::add_missing_hooks(repo, &site)?;
    // The hook itself looks only near the root, and a linked work tree has no .env at all.
    workspace.store.remember_secrets(&workspace.secrets(&[&workspace.survey(&[])?]))?;
    Ok(HookStatus { changed, ..status(workspace)? })
}

/// Returns whether anything changed.
fn install_private(workspace: &Workspace, folder: &Path, hooks: &[&str]) -> Result<bool> {
    // All that can be refused is refused before anything is written.
    for name in hooks {
        private::plan(folder, name)?;
    }
    let mut changed = lefthook::install(workspace, folder, hooks)?;
    // lefthook's step may have freed a hook, so the plans are made again.
    for name in hooks {
        if let Some(step) = private::plan(folder, name)? {
            changed |= step.carry_out(&workspace.notes)?;
        }
    }
    Ok(changed)
}

pub fn uninstall(workspace: &Workspace) -> Result<HookStatus> {
    let (repo, notes) = (workspace.repo(), &workspace.notes);
    let site = Site::of(repo)?;
    let all_hooks = || HOOKS.into_iter().chain([WORKTREE_HOOK]);
    let mut changed = lefthook::uninstall(workspace)?;
    // A manager that came later may have pointed git away from the usual folder.
    let mut private_folders = vec![repo.common_dir.join("hooks")];
    match &site {
        Site::Private(folder) => private_folders.insert(0, folder.clone()),
        Site::Shared { scripts, shims } => {
            for name in all_hooks() {
                changed |= shared::uninstall(&scripts.join(name))?;
            }
            if changed && shims.is_none() {
                lfs::hand_back(repo, scripts)?;
            }
        }
        Site::Foreign(_) => {}
    }
    for folder in &private_folders {
        for name in all_hooks() {
            if changed {
                lefthook::remove_unused_shim(repo, folder, name)?;
            }
            changed |= private::uninstall(folder, name, notes)?;
        }
        if changed {
            lfs::hand_back(repo, folder)?;
        }
    }
    shared::forget_install(repo)?;
    let status = status(workspace)?;
    if status.installed {
        workspace.notes.note(format!("{} is your own, and still calls the scan", status.path));
    }
    Ok(HookStatus { changed, ..status })
}
