//! Finds the pulls in HEAD's reflog. A merge or a rebase counts as a pull too, because it is the
//! second half of one. So does a checkout or a reset that reaches commits which HEAD never had.

use std::collections::BTreeSet;

use jiff::Timestamp;

use super::Repo;
use super::changes::merge_heads_from_environment;
use super::command::{fields, run, run_unchecked};
use super::reflog::{HeadMove, Reflog};
use crate::error::Result;
use crate::fs::TreePath;

/// One finished pull, merge or rebase.
pub struct Pull {
    /// HEAD before the pull.
    pub from: String,
    /// HEAD after the pull.
    pub to: String,
    /// The newest commit that arrived. Unlike `to`, the user's next rebase does not replace it.
    pub base: String,
    pub kind: PullKind,
    pub time: Timestamp,
    /// For a checkout or a reset, the commits that HEAD had been at before.
    visited: BTreeSet<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum PullKind {
    /// A merge, or any `git pull`.
    Merge,
    /// The user ran `git rebase`, which may only have rewritten the user's own commits.
    PlainRebase,
    Checkout,
    Reset,
}

#[derive(PartialEq, Eq)]
enum Step {
    Merge,
    RebaseStart,
    RebasePick,
    RebaseFinish,
    RebaseAbort,
    Checkout,
    Reset,
    Other,
}

impl HeadMove<'_> {
    fn step(&self) -> Step {
        let command = self.action.split(' ').next().unwrap_or_default();
        let stage = self.action.strip_suffix(')').and_then(|rest| rest.rsplit_once(" ("));
        match (command, stage.map(|(_, stage)| stage)) {
            ("pull" | "rebase", Some("start")) => Step::RebaseStart,
            ("pull" | "rebase", Some("finish")) => Step::RebaseFinish,
            ("pull" | "rebase", Some("abort")) => Step::RebaseAbort,
            ("pull" | "rebase", Some(_)) => Step::RebasePick,
            ("pull" | "merge", _) | ("commit", Some("merge")) => Step::Merge,
            ("checkout", _) => Step::Checkout,
            ("reset", _) => Step::Reset,
            _ => Step::Other,
        }
    }

    pub fn may_be_part_of_pull(&self) -> bool {
        self.step() != Step::Other
    }

    /// Whether this clone made the commit `to`.
    fn made_commit(&self) -> bool {
        match self.step() {
            Step::RebasePick => self.detail != "fast-forward",
            Step::Merge => self.action == "commit (merge)" || self.detail.starts_with("Merge made"),
            _ if self.action == "cherry-pick" => self.detail != "fast-forward",
            _ => self.is_commit || matches!(self.action, "revert" | "commit (cherry-pick)"),
        }
    }
}

impl Reflog {
    /// The pulls after `position`, oldest first. Returns `None` in the middle of a rebase.
    /// `is_rebasing` is false once git has picked the last commit.
    pub fn pulls_since(&self, position: &str, is_rebasing: bool) -> Option<Vec<Pull>> {
        let mut pulls = Vec::new();
        // A rebase of a detached HEAD has no entry for its end.
        let mut rebase: Option<Pull> = None;
        let moves = self.moves_since("");
        let (new_moves, old_moves) = moves.split_at(self.moves_since(position).len());
        let mut visited: BTreeSet<_> = old_moves.iter().map(|it| it.to.to_owned()).collect();
        for entry in new_moves.iter().rev() {
            let Some(from) = entry.from else { continue };
            visited.insert(from.to_owned());
            let kind = match entry.step() {
                Step::Checkout => PullKind::Checkout,
                Step::Reset => PullKind::Reset,
                _ if entry.action.starts_with("rebase") => PullKind::PlainRebase,
                _ => PullKind::Merge,
            };
            let pull = || Pull {
                from: from.to_owned(),
                to: entry.to.to_owned(),
                base: entry.to.to_owned(),
                kind,
                time: entry.time,
                visited: BTreeSet::new(),
            };
            match entry.step() {
                Step::Merge => pulls.extend(rebase.take().into_iter().chain([pull()])),
                Step::RebaseStart => pulls.extend(rebase.replace(pull())),
                Step::RebaseAbort => rebase = None,
                step @ (Step::RebasePick | Step::RebaseFinish) => {
                    if let Some(rebase) = &mut rebase {
                        entry.to.clone_into(&mut rebase.to);
                    }
                    if step == Step::RebaseFinish {
                        pulls.extend(rebase.take());
                    }
                }
                Step::Checkout | Step::Reset if !visited.contains(entry.to) => {
                    // A rebase of a detached HEAD has ended before this, unless it is still running.
                    pulls.extend(rebase.take_if(|_| !is_rebasing));
                    pulls.push(Pull { visited: visited.clone(), ..pull() });
                }
                Step::Checkout | Step::Reset | Step::Other => {}
            }
        }
        if rebase.is_some() && is_rebasing {
            return None;
        }
        pulls.extend(rebase);
        Some(pulls)
    }
}

impl Pull {
    /// Adds `next` to this pull if it follows directly, and otherwise returns it.
    pub fn join(&mut self, next: Self) -> Option<Self> {
        if self.to != next.from || [self.kind, next.kind].contains(&PullKind::PlainRebase) {
            return Some(next);
        }
        (self.to, self.base) = (next.to, next.base);
        None
    }
}

impl Repo {
    /// The commits that were made in this clone, in any work tree. A commit's author is no evidence
    /// for that, because anyone can commit under any name.
    pub fn own_commits(&self) -> Result<BTreeSet<String>> {
        let reflog = self.reflogs_of_clone()?;
        let moves = reflog.moves_since("");
        Ok(moves.iter().filter(|it| it.made_commit()).map(|it| it.to.to_owned()).collect())
    }

    /// Returns `None` for a checkout or a reset that reaches no new commit. Otherwise it starts at
    /// the newest commit of that history which HEAD has had, and not on the branch that was left.
    pub fn without_known_commits(&self, mut pull: Pull, own: &BTreeSet<String>) -> Option<Pull> {
        if pull.visited.is_empty() {
            return Some(pull);
        }
        let mut git = self.history_git();
        let output = run_unchecked(git.args(["merge-base", &pull.to]).args(&pull.visited), b"");
        let known = String::from_utf8_lossy(&output.ok()?.stdout).trim().to_owned();
        if known == pull.to {
            return None;
        }
        // A shallow clone may have no common commit. A reset also shows what a forced push dropped.
        if !known.is_empty() && (pull.kind == PullKind::Checkout || own.contains(&pull.from)) {
            pull.from = known;
        }
        Some(pull)
    }

    /// In the hook of `git merge --squash`, which does not move HEAD: the commits that were squashed.
    pub fn squashed_pull(&self) -> Result<Option<Pull>> {
        let Some(to) = merge_heads_from_environment().pop() else { return Ok(None) };
        Ok(self.query(&["merge-base", "HEAD", &to])?.map(|from| Pull {
            from,
            base: to.clone(),
            to,
            kind: PullKind::Merge,
            time: Timestamp::now(),
            visited: BTreeSet::new(),
        }))
    }

    /// The files that differ between two commits.
    pub fn paths_changed_between(&self, from: &str, to: &str) -> Result<Vec<TreePath>> {
        let mut git = self.history_git();
        git.args(["diff-tree", "-r", "-z", "--name-only", "--no-renames", from, to, "--"]);
        let to_path = |name: &[u8]| String::from_utf8(name.to_vec()).ok()?.try_into().ok();
        Ok(fields(&run(&mut git, b"")?).filter_map(to_path).collect())
    }

    /// Whether a commit that `pull` brought has changed one of `paths`, even if a later commit took
    /// the change back.
    pub fn has_pulled_commit_for(&self, pull: &Pull, paths: &[&TreePath]) -> Result<bool> {
        let mut git = self.history_git();
        git.args(["--literal-pathspecs", "rev-list", "--full-history", "--max-count=1"]);
        git.args([&pull.to, "--not", &pull.from, "--"]).args(paths.iter().map(|it| it.as_str()));
        Ok(!run(&mut git, b"")?.is_empty())
    }

    /// The commits in the histories of `tips` that are not in the history of `other`.
    pub fn commits_not_in<'a>(
        &self,
        other: &str,
        tips: impl IntoIterator<Item = &'a str>,
    ) -> Result<BTreeSet<String>> {
        let mut input: String = tips.into_iter().flat_map(|tip| [tip, "\n"]).collect();
        input.extend(["^", other, "\n"]);
        let mut git = self.history_git();
        let output = run(git.args(["rev-list", "--stdin", "--"]), input.as_bytes())?;
        Ok(String::from_utf8_lossy(&output).lines().map(String::from).collect())
    }
}
