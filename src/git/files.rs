//! What git knows about files in the work tree: which exist, and which a commit could take in.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::Repo;
use super::command::{attempt, failure, fields, foreign_git, run};
use crate::error::Result;
use crate::fs::{self, Lock, TreePath, real_path};

/// The user's ignore rules, outranked for env files. A folder named .env is a virtualenv.
pub(super) const WITH_ENV_FILES: [&str; 5] = ["--exclude-standard", "-x", "!.env*", "-x", ".env*/"];

/// Whether what is written to a file can end up in a commit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exposure {
    Ignored,
    Tracked,
    /// No rule covers it, so `git add` would take it.
    Unignored,
    /// The same, and beyond our `info/exclude`: a `!` rule names it, or it is another repository's.
    Included,
}

pub(super) fn path_of(field: &[u8]) -> PathBuf {
    OsStr::from_bytes(field).into()
}

pub fn is_env_file(path: &Path) -> bool {
    path.as_os_str()
        .as_bytes()
        .rsplit(|byte| *byte == b'/')
        .next()
        .is_some_and(|name| name.starts_with(b".env"))
}

/// The rule that ignores this one file.
pub fn ignore_rule(path: &TreePath) -> String {
    let escape = |c: char| match c {
        '*' | '?' | '[' | '\\' | ' ' => format!("\\{c}"),
        '\n' | '\r' => "?".to_owned(),
        _ => c.to_string(),
    };
    format!("/{}", path.as_str().chars().map(escape).collect::<String>())
}

/// `rules` with `lines` after them, which end as its own do.
pub fn with_rules(mut rules: Vec<u8>, lines: &[&str]) -> Vec<u8> {
    let newline = if rules.ends_with(b"\r\n") { "\r\n" } else { "\n" };
    if rules.last().is_some_and(|last| *last != b'\n') {
        rules.extend(newline.bytes());
    }
    rules.extend(lines.iter().flat_map(|line| [*line, newline]).flat_map(str::bytes));
    rules
}

/// What a walk of the work tree finds beside the tracked files.
pub struct Untracked {
    /// Those that git would add.
    pub files: Vec<PathBuf>,
    /// Those named `.env*`, ignored or not.
    pub env_files: Vec<TreePath>,
}

impl Repo {
    pub(super) fn list_files(&self, arguments: &[&str]) -> Result<Vec<PathBuf>> {
        let output = run(self.git().args(["ls-files", "-z"]).args(arguments), b"")?;
        Ok(fields(&output).map(path_of).collect())
    }

    /// Every file that git tracks or would add, without looking into folders named as in `skipped`.
    pub fn project_files(&self, skipped: &[&str]) -> Result<Vec<TreePath>> {
        let rules: Vec<_> = skipped.iter().map(|name| format!("--exclude={name}/")).collect();
        let mut arguments = vec!["--cached", "--others", "--exclude-standard"];
        arguments.extend(rules.iter().map(String::as_str));
        Ok(self.list_files(&arguments)?.iter().filter_map(TreePath::new).collect())
    }

    /// The ignored files that do not lie in an ignored folder.
    pub fn ignored_files(&self) -> Result<Vec<TreePath>> {
        let listed =
            self.list_files(&["--others", "--ignored", "--exclude-standard", "--directory"])?;
        let files = listed.iter().filter(|path| !path.as_os_str().as_bytes().ends_with(b"/"));
        Ok(files.filter_map(TreePath::new).collect())
    }

    pub fn tracked_files(&self) -> Result<Vec<PathBuf>> {
        self.list_files(&["--cached", "--deduplicate"])
    }

    pub fn untracked_files(&self) -> Result<Untracked> {
        let mut files = self.list_files(&[&["--others"], &WITH_ENV_FILES[..]].concat())?;
        let env_files: Vec<_> =
            files.iter().filter(|file| is_env_file(file)).filter_map(TreePath::new).collect();
        if !env_files.is_empty() {
            let input: String = env_files.iter().map(|path| format!("./{path}\0")).collect();
            let output = attempt(
                self.git().args(["check-ignore", "-z", "--no-index", "--stdin"]),
                input.as_bytes(),
            )?;
            let ignored: HashSet<_> = fields(&output.stdout)
                .map(|path| path.strip_prefix(b"./").unwrap_or(path))
                .collect();
            files.retain(|path| !ignored.contains(path.as_os_str().as_bytes()));
        }
        Ok(Untracked { files, env_files })
    }

    /// Whether a rule ignores `path`, even if it is in the index.
    pub fn would_ignore(&self, path: &TreePath) -> Result<bool> {
        let mut git = self.git();
        Ok(attempt(git.args(["check-ignore", "-q", "--no-index", &format!("./{path}")]), b"")?
            .status
            .success())
    }

    /// The root of the repository that `path` really lies in, which through a symlink or in a
    /// submodule is another, and its place in that one.
    fn owner(&self, path: &TreePath) -> Option<(PathBuf, PathBuf)> {
        let real = real_path(&path.under(&self.root));
        let mut folders = real.ancestors().skip(1);
        let root = folders.find(|folder| *folder == self.root || folder.join(".git").exists())?;
        Some((root.to_owned(), real.strip_prefix(root).ok()?.to_owned()))
    }

    pub fn exposure(&self, path: &TreePath) -> Result<Exposure> {
        match self.owner(path) {
            Some((root, place)) if root == self.root => exposure(|| self.git(), &place),
            Some((root, place)) => Ok(match exposure(|| foreign_git(&root), &place)? {
                Exposure::Unignored => Exposure::Included,
                other => other,
            }),
            None => Ok(Exposure::Ignored),
        }
    }

    /// Ignores an unignored file in this clone, without touching a file that is shared.
    pub fn exclude(&self, path: &TreePath) -> Result<()> {
        let real = self.owner(path).and_then(|(_, place)| TreePath::new(place));
        let path = real.as_ref().unwrap_or(path);
        let _lock = Lock::acquire(&self.common_dir.join("env/exclude.lock"))?;
        let file = self.common_dir.join("info/exclude");
        let rules = with_rules(fs::read(&file)?.unwrap_or_default(), &[&ignore_rule(path)]);
        fs::replace(&file, &rules, 0o644)
    }

    /// Takes back `exclude`, for a path with no special characters.
    pub fn stop_excluding(&self, path: &TreePath) -> Result<()> {
        let _lock = Lock::acquire(&self.common_dir.join("env/exclude.lock"))?;
        let (file, rule) = (self.common_dir.join("info/exclude"), format!("/{path}"));
        let Some(rules) = fs::read(&file)? else { return Ok(()) };
        let others = rules
            .split_inclusive(|byte| *byte == b'\n')
            .filter(|line| line.trim_ascii_end() != rule.as_bytes());
        fs::replace(&file, &others.collect::<Vec<_>>().concat(), 0o644)
    }

    /// Stages a file in git's index.
    pub fn add(&self, path: &TreePath) -> Result<()> {
        let real = real_path(&path.under(&self.root));
        run(self.git().args(["--literal-pathspecs", "add", "--update", "--"]).arg(real), b"")
            .map(drop)
    }

    /// The folder that git runs hooks from, which `core.hooksPath` can move.
    pub fn hooks_folder(&self) -> Result<PathBuf> {
        let output = run(self.git().args(["rev-parse", "--git-path", "hooks"]), b"")?;
        Ok(self.root.join(OsStr::from_bytes(output.strip_suffix(b"\n").unwrap_or(&output))))
    }
}

fn exposure(git: impl Fn() -> Command, path: &Path) -> Result<Exposure> {
    // With `./`, a name that starts with a colon is not read as pathspec magic.
    let input = [b"./", path.as_os_str().as_bytes(), b"\0"].concat();
    let tracked = || {
        let listed =
            run(git().args(["--literal-pathspecs", "ls-files", "-z", "--"]).arg(path), b"");
        listed.map(|listed| !listed.is_empty())
    };
    // A tracked file matches no rule here.
    let output = attempt(git().args(["check-ignore", "-z", "--verbose", "--stdin"]), &input)?;
    if !matches!(output.status.code(), Some(0 | 1)) {
        return Err(failure(&output));
    }
    Ok(match fields(&output.stdout).nth(2) {
        Some([b'!', ..]) => Exposure::Included,
        Some(_) => Exposure::Ignored,
        None if tracked()? => Exposure::Tracked,
        None => Exposure::Unignored,
    })
}
