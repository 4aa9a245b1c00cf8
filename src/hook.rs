//! Installs and removes the pre-commit hook, and keeps one that was there before running.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::error::{Error, Kind, Result, shell_word};
use crate::fs::{self, real_path};
use crate::workspace::Workspace;

const SCRIPT: &str = include_str!("../hooks/pre-commit");
const SIGNATURE: &str = "# Installed by `git env hook install`";
const BY_HAND: &str =
    "add the line `git env scan --staged --quiet || exit` to your pre-commit hook";

#[derive(Debug, Serialize)]
pub struct HookStatus {
    /// Whether a commit would be scanned.
    pub installed: bool,
    pub path: String,
    /// A hook that was there before, and runs first.
    pub chained: Option<String>,
    /// Whether this command changed anything.
    pub changed: bool,
}

struct Hook {
    path: PathBuf,
    earlier: PathBuf,
    script: Option<String>,
}

impl Hook {
    fn in_folder(folder: &Path) -> Result<Self> {
        let path = folder.join("pre-commit");
        let script = fs::read(&path)?.map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Ok(Self { earlier: folder.join("pre-commit.before-git-env"), path, script })
    }

    fn is_ours(&self) -> bool {
        self.script.as_ref().is_some_and(|script| script.contains(SIGNATURE))
    }

    /// Ours, or the user's own with a line that calls the scan.
    fn scans(&self) -> bool {
        let runs =
            self.path.metadata().is_ok_and(|metadata| metadata.permissions().mode() & 0o100 != 0);
        let calls =
            |line: &str| !line.trim_start().starts_with('#') && line.contains("scan --staged");
        let mentions = |script: &String| script.contains("git env") || script.contains("git-env");
        runs && self
            .script
            .as_ref()
            .is_some_and(|script| mentions(script) && script.lines().any(calls))
    }
}

pub fn status(workspace: &Workspace) -> Result<HookStatus> {
    let hook = Hook::in_folder(&workspace.repo().hooks_folder()?)?;
    let shown = |path: &Path| {
        path.strip_prefix(&workspace.repo().root).unwrap_or(path).display().to_string()
    };
    Ok(HookStatus {
        installed: hook.scans(),
        path: shown(&hook.path),
        chained: (hook.is_ours() && hook.earlier.exists()).then(|| shown(&hook.earlier)),
        changed: false,
    })
}

pub fn install(workspace: &Workspace) -> Result<HookStatus> {
    let repo = workspace.repo();
    let folder = repo.hooks_folder()?;
    let hook = Hook::in_folder(&folder)?;
    if hook.scans() && !hook.is_ours() {
        return status(workspace);
    }
    // Such a folder is committed, shared between repositories, or rewritten by a hook manager.
    if !real_path(&folder).starts_with(&repo.common_dir) {
        let message = format!(
            "git runs hooks from {}, which is not this repository's own folder",
            folder.display()
        );
        return Err(Error::new(Kind::Refused, message).hint(BY_HAND));
    }
    // Some hooks choose what to do by their own name, and under another would silently do nothing.
    let own_name = ["basename", "${0##", "argv[0]", "$PROGRAM_NAME", "husky.sh"];
    if !hook.is_ours()
        && hook
            .script
            .as_ref()
            .is_some_and(|script| own_name.iter().any(|use_| script.contains(use_)))
    {
        let message =
            format!("{} may depend on its name, so it cannot be moved aside", hook.path.display());
        return Err(Error::new(Kind::Refused, message).hint(BY_HAND));
    }
    // A linked work tree has no .env of its own, and its commits are checked against these.
    workspace.store.remember_secrets(&workspace.secrets(&[&workspace.survey(&[])?]))?;
    let program =
        std::env::current_exe().map_err(|cause| Error::io("find", Path::new("git-env"), cause))?;
    let script = SCRIPT.replacen(
        "\nprogram=git-env\n",
        &format!("\nprogram={}\n", shell_word(program.display())),
        1,
    );
    let changed = hook.script.as_ref() != Some(&script) || !hook.scans();
    if !hook.is_ours() && hook.path.symlink_metadata().is_ok() {
        if hook.earlier.symlink_metadata().is_ok() {
            let message =
                format!("{} and {} both exist", hook.path.display(), hook.earlier.display());
            return Err(
                Error::new(Kind::Refused, message).hint("merge them into one, or remove one")
            );
        }
        fs::rename(&hook.path, &hook.earlier)?;
    }
    if changed {
        // A file that is replaced keeps its mode, and this one may have lost the right to run.
        fs::remove(&hook.path)?;
        fs::replace(&hook.path, script.as_bytes(), 0o755)?;
    }
    Ok(HookStatus { changed, ..status(workspace)? })
}

pub fn uninstall(workspace: &Workspace) -> Result<HookStatus> {
    let hook = Hook::in_folder(&workspace.repo().common_dir.join("hooks"))?;
    let changed = hook.is_ours();
    if changed && hook.earlier.symlink_metadata().is_ok() {
        fs::rename(&hook.earlier, &hook.path)?;
    } else if changed {
        fs::remove(&hook.path)?;
    }
    let status = status(workspace)?;
    if status.installed {
        workspace.notes.note(format!("{} is your own hook, and still calls the scan", status.path));
    }
    Ok(HookStatus { changed, ..status })
}
