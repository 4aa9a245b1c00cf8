//! Reads the newest entries of HEAD's reflog, which say how HEAD came to be where it is.

use jiff::Timestamp;

use super::Repo;
use super::command::run_unchecked;
use crate::crypto::digest;
use crate::error::Result;
use crate::fs;

/// Older entries are not read.
const MAX_ENTRIES: usize = 200;
/// The number of entries that are read from all reflogs of the clone together.
const MAX_ENTRIES_OF_CLONE: usize = 5_000;
/// A position is a hash of this many entries, because a single entry can repeat exactly.
const ENTRIES_PER_POSITION: usize = 8;

/// The newest entries of HEAD's reflog, newest first. It is empty if git keeps no reflog.
pub struct Reflog {
    /// Each line has a commit, a time and a message, separated by spaces.
    lines: Vec<String>,
}

/// One move of HEAD.
pub struct HeadMove<'a> {
    /// `None` for the first entry of the reflog.
    pub from: Option<&'a str>,
    pub to: &'a str,
    /// Whether this is a plain `git commit`, which writes no file in the work tree.
    pub is_commit: bool,
    /// What git did, such as `pull --rebase (pick)`.
    pub action: &'a str,
    /// The rest of the entry's message, such as `Fast-forward`.
    pub detail: &'a str,
    pub time: Timestamp,
}

impl Repo {
    pub fn reflog(&self) -> Result<Reflog> {
        self.read_reflogs(&["HEAD".into()], MAX_ENTRIES)
    }

    /// The entries of every branch and every work tree. They are mixed, so `from` means nothing.
    pub(super) fn reflogs_of_clone(&self) -> Result<Reflog> {
        let mut refs = ["--ignore-missing", "--branches", "HEAD", "main-worktree/HEAD"]
            .map(String::from)
            .to_vec();
        let linked = fs::list_directory(&self.common_dir.join("worktrees"))?;
        refs.extend(linked.iter().map(|name| format!("worktrees/{name}/HEAD")));
        self.read_reflogs(&refs, MAX_ENTRIES_OF_CLONE)
    }

    /// A text that changes whenever HEAD's reflog gets an entry. Finding it starts no git.
    pub fn reflog_stamp(&self) -> String {
        let stamp = |name| {
            let file = self.git_dir.join(name).metadata().ok()?;
            Some(format!("{} {}", file.len(), Timestamp::try_from(file.modified().ok()?).ok()?))
        };
        stamp("logs/HEAD").or_else(|| stamp("reftable/tables.list")).unwrap_or_default()
    }

    fn read_reflogs(&self, refs: &[String], max_entries: usize) -> Result<Reflog> {
        let mut git = self.git();
        git.args(["log", "--walk-reflogs", "--no-show-signature", "--date=unix"]);
        git.args(["--format=%H %gd %gs", &format!("--max-count={max_entries}")]);
        git.args(refs).arg("--");
        // Before the first commit, git fails and prints no entry.
        let output = run_unchecked(&mut git, b"")?.stdout;
        Ok(Reflog { lines: String::from_utf8_lossy(&output).lines().map(Into::into).collect() })
    }
}

impl Reflog {
    /// Identifies the newest entry, for a later call of `moves_since`.
    pub fn position(&self) -> String {
        self.position_of(0)
    }

    /// False once git has expired the entries at `position`, or they are too old to be read.
    pub fn has_position(&self, position: &str) -> bool {
        (0..self.lines.len()).any(|index| self.position_of(index) == position)
    }

    fn position_of(&self, index: usize) -> String {
        let end = self.lines.len().min(index + ENTRIES_PER_POSITION);
        digest(self.lines[index..end].join("\n").as_bytes(), 16)
    }

    /// The moves after `position`, newest first. If that entry has expired, returns all moves.
    pub fn moves_since(&self, position: &str) -> Vec<HeadMove<'_>> {
        let commit = |index: usize| self.lines.get(index)?.split(' ').next();
        let mut moves = Vec::new();
        for (index, line) in self.lines.iter().enumerate() {
            if !position.is_empty() && self.position_of(index) == position {
                break;
            }
            let message = line.splitn(3, ' ').nth(2).unwrap_or_default();
            // The arguments of a pull are part of the action, and a URL has a colon.
            let (action, detail) =
                message.split_once(": ").unwrap_or((message.trim_end_matches(':'), ""));
            let seconds = line.split(['{', '}']).nth(1).and_then(|text| text.parse().ok());
            moves.extend(commit(index).map(|to| HeadMove {
                from: commit(index + 1),
                to,
                is_commit: matches!(action, "commit" | "commit (amend)" | "commit (initial)"),
                action,
                detail,
                time: seconds.and_then(|it| Timestamp::from_second(it).ok()).unwrap_or_default(),
            }));
        }
        moves
    }
}
