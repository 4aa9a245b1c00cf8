//! Lists and stages the files in the work tree, finds out whether git would commit a file, and
//! edits ignore rules. Also locates the hooks directory.

use std::path::{Path, PathBuf};
use std::process::Command;

use super::Repo;
use super::command::{exit_error, fields, git_for_other_repository, run, run_unchecked};
use crate::error::Result;
use crate::fs::{self, Lock, TreePath, path_from_bytes, real_path};

/// Options for `git ls-files` that apply the user's ignore rules, except to `.env*` files. A
/// directory named `.env*` is a Python virtualenv, and stays excluded.
pub(super) const INCLUDE_ENV_FILES: [&str; 5] =
    ["--exclude-standard", "-x", "!.env*", "-x", ".env*/"];

/// Whether what is written to a file can end up in a commit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GitExposure {
    /// Git ignores the file, or the file is outside any repository.
    Ignored,
    /// The file is in git's index.
    Tracked,
    /// No ignore rule matches the file, so `git add` would add it.
    Unignored,
    /// `git add` would add the file, and a rule in this repository's `info/exclude` cannot prevent
    /// that: a `!` rule matches the file, or the file is in another repository.
    CannotBeExcluded,
}

/// Whether the file name starts with `.env`.
pub fn is_env_file(path: &Path) -> bool {
    path.as_os_str()
        .as_encoded_bytes()
        .rsplit(|byte| *byte == b'/')
        .next()
        .is_some_and(|name| name.starts_with(b".env"))
}

/// The `.gitignore` rule that matches this file.
pub fn ignore_rule(path: &TreePath) -> String {
    let escape = |c: char| match c {
        '*' | '?' | '[' | '\\' | ' ' => format!("\\{c}"),
        '\n' | '\r' => "?".to_owned(),
        _ => c.to_string(),
    };
    format!("/{}", path.as_str().chars().map(escape).collect::<String>())
}

/// Appends `lines` to the content of an ignore file, with the line ending that the file uses.
pub fn append_ignore_rules(mut rules: Vec<u8>, lines: &[&str]) -> Vec<u8> {
    let newline = if rules.ends_with(b"\r\n") { "\r\n" } else { "\n" };
    if rules.last().is_some_and(|last| *last != b'\n') {
        rules.extend(newline.bytes());
    }
    rules.extend(lines.iter().flat_map(|line| [*line, newline]).flat_map(str::bytes));
    rules
}

impl Repo {
    /// Runs `git ls-files` with these arguments.
    pub(super) fn list_files(&self, arguments: &[&str]) -> Result<Vec<PathBuf>> {
        let output = run(self.git().args(["ls-files", "-z"]).args(arguments), b"")?;
        Ok(fields(&output).map(path_from_bytes).collect())
    }

    /// Every file that git tracks or would add. Directories with a name in `skipped` are not
    /// searched for untracked files.
    pub fn project_files(&self, skipped: &[&str]) -> Result<Vec<TreePath>> {
        if self.lacks_git() {
            return Ok(self.walk_without_git().files);
        }
        let rules: Vec<_> = skipped.iter().map(|name| format!("--exclude={name}/")).collect();
        let mut arguments = vec!["--cached", "--others", "--exclude-standard"];
        arguments.extend(rules.iter().map(String::as_str));
        Ok(self.list_files(&arguments)?.iter().filter_map(TreePath::new).collect())
    }

    /// The ignored files that are not inside an ignored directory.
    pub fn ignored_files(&self) -> Result<Vec<TreePath>> {
        let listed =
            self.list_files(&["--others", "--ignored", "--exclude-standard", "--directory"])?;
        let files =
            listed.iter().filter(|path| !path.as_os_str().as_encoded_bytes().ends_with(b"/"));
        Ok(files.filter_map(TreePath::new).collect())
    }

    pub fn tracked_files(&self) -> Result<Vec<PathBuf>> {
        self.list_files(&["--cached", "--deduplicate"])
    }

    /// The tracked files that contain `text` in the work tree.
    pub fn tracked_files_containing(&self, text: &str) -> Result<Vec<TreePath>> {
        let arguments = ["grep", "-lzF", "--no-color", "--no-recurse-submodules", "-e", text];
        // git exits with 1 if nothing matches.
        let output = run_unchecked(self.git().args(arguments), b"")?;
        if !matches!(output.status.code(), Some(0 | 1)) {
            return Err(exit_error(&output));
        }
        Ok(fields(&output.stdout).map(path_from_bytes).filter_map(TreePath::new).collect())
    }

    /// Whether the ignore rule `rule` matches a file that git tracks.
    pub fn tracks_match_of(&self, rule: &str) -> Result<bool> {
        Ok(!self.list_files(&["--cached", "--ignored", "--exclude", rule])?.is_empty())
    }

    /// The files that `git add` would add. A directory named `.env*` is a Python virtualenv.
    pub fn untracked_files(&self) -> Result<Vec<PathBuf>> {
        self.list_files(&["--others", "--exclude-standard", "-x", ".env*/"])
    }

    /// Whether a rule ignores `path`, even if it is in the index.
    pub fn would_ignore(&self, path: &TreePath) -> Result<bool> {
        if self.lacks_git() {
            return Ok(false);
        }
        let mut git = self.git();
        Ok(run_unchecked(
            git.args(["check-ignore", "-q", "--no-index", &format!("./{path}")]),
            b"",
        )?
        .status
        .success())
    }

    /// The root of the repository that contains `path`, and the path relative to that root. This
    /// can be another repository if `path` is in a submodule or goes through a symlink.
    fn owning_repository(&self, path: &TreePath) -> Option<(PathBuf, PathBuf)> {
        let resolved = real_path(&path.to_path(&self.root));
        let mut directories = resolved.ancestors().skip(1);
        let root = directories
            .find(|directory| *directory == self.root || directory.join(".git").exists())?;
        Some((root.to_owned(), resolved.strip_prefix(root).ok()?.to_owned()))
    }

    /// Whether git would commit the file at `path`, in whichever repository contains the file.
    pub fn exposure(&self, path: &TreePath) -> Result<GitExposure> {
        if self.lacks_git() {
            return Ok(GitExposure::Tracked);
        }
        match self.owning_repository(path) {
            Some((root, relative)) if root == self.root => exposure_in(|| self.git(), &relative),
            Some((root, relative)) => {
                Ok(match exposure_in(|| git_for_other_repository(&root), &relative)? {
                    GitExposure::Unignored => GitExposure::CannotBeExcluded,
                    other => other,
                })
            }
            None => Ok(GitExposure::Ignored),
        }
    }

    /// Adds a rule for the file to `info/exclude`, which is never committed.
    pub fn exclude(&self, path: &TreePath) -> Result<()> {
        let resolved =
            self.owning_repository(path).and_then(|(_, relative)| TreePath::new(relative));
        let path = resolved.as_ref().unwrap_or(path);
        let _lock = Lock::acquire(&self.common_dir.join("env/exclude.lock"))?;
        let file = self.common_dir.join("info/exclude");
        let rules =
            append_ignore_rules(fs::read(&file)?.unwrap_or_default(), &[&ignore_rule(path)]);
        fs::replace(&file, &rules, 0o644)
    }

    /// Removes the rule that `exclude` added. `path` must have no special characters.
    pub fn stop_excluding(&self, path: &TreePath) -> Result<()> {
        let _lock = Lock::acquire(&self.common_dir.join("env/exclude.lock"))?;
        let file = self.common_dir.join("info/exclude");
        let rule = format!("/{path}");
        let Some(rules) = fs::read(&file)? else { return Ok(()) };
        let other_rules = rules
            .split_inclusive(|byte| *byte == b'\n')
            .filter(|line| line.trim_ascii_end() != rule.as_bytes());
        fs::replace(&file, &other_rules.collect::<Vec<_>>().concat(), 0o644)
    }

    /// Stages a file in git's index.
    pub fn add(&self, path: &TreePath) -> Result<()> {
        let resolved = real_path(&path.to_path(&self.root));
        run(self.git().args(["--literal-pathspecs", "add", "--update", "--"]).arg(resolved), b"")
            .map(drop)
    }

    /// The directory that git runs hooks from, which `core.hooksPath` can move.
    pub fn hooks_directory(&self) -> Result<PathBuf> {
        let output = run(self.git().args(["rev-parse", "--git-path", "hooks"]), b"")?;
        Ok(self.root.join(path_from_bytes(output.strip_suffix(b"\n").unwrap_or(&output))))
    }
}

fn exposure_in(git: impl Fn() -> Command, path: &Path) -> Result<GitExposure> {
    // With `./`, a name that starts with a colon is not read as pathspec magic.
    let input = [b"./", path.as_os_str().as_encoded_bytes(), b"\0"].concat();
    let is_tracked = || {
        let listed =
            run(git().args(["--literal-pathspecs", "ls-files", "-z", "--"]).arg(path), b"");
        listed.map(|listed| !listed.is_empty())
    };
    // Without `--no-index`, git reports no rule for a tracked file. The third field is the rule.
    let output = run_unchecked(git().args(["check-ignore", "-z", "--verbose", "--stdin"]), &input)?;
    if !matches!(output.status.code(), Some(0 | 1)) {
        return Err(exit_error(&output));
    }
    Ok(match fields(&output.stdout).nth(2) {
        Some([b'!', ..]) => GitExposure::CannotBeExcluded,
        Some(_) => GitExposure::Ignored,
        None if is_tracked()? => GitExposure::Tracked,
        None => GitExposure::Unignored,
    })
}
