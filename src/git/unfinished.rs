//! Recognises a merge or a rebase that git has not finished.

use super::Repo;
use crate::fs;

impl Repo {
    /// Whether a merge is waiting for the user to commit it.
    pub fn has_stopped_merge(&self) -> bool {
        self.git_dir.join("MERGE_HEAD").exists()
    }

    /// Whether a merge, a rebase, a cherry-pick or a revert can still be aborted.
    pub fn has_unfinished_operation(&self) -> bool {
        const STATE_FILES: [&str; 4] =
            ["MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "sequencer"];
        self.is_rebasing() || STATE_FILES.iter().any(|name| self.git_dir.join(name).exists())
    }

    pub fn is_rebasing(&self) -> bool {
        self.is_picking_commits() || self.is_applying_patches()
    }

    /// Whether a rebase is running that picks commits, as every rebase does without `--apply`.
    pub fn is_picking_commits(&self) -> bool {
        self.git_dir.join("rebase-merge").is_dir()
    }

    /// Whether a rebase is running, and still has commits to replay.
    pub fn has_commits_to_rebase(&self) -> bool {
        const COMMANDS: [&str; 12] =
            ["pick", "reword", "edit", "squash", "fixup", "merge", "p", "r", "e", "s", "f", "m"];
        let steps = fs::read(&self.git_dir.join("rebase-merge/git-rebase-todo"));
        let steps = steps.ok().flatten().unwrap_or_default();
        String::from_utf8_lossy(&steps)
            .lines()
            .filter_map(|line| line.split_whitespace().next())
            .any(|command| COMMANDS.contains(&command))
    }

    /// Whether `git am` or `git rebase --apply` is running.
    pub fn is_applying_patches(&self) -> bool {
        self.git_dir.join("rebase-apply").is_dir()
    }
}
