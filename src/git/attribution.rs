//! Finds out whether git made a change to a file in the work tree, or something else did.

use std::env;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::changes::merge_heads_from_environment;
use super::command::{fields, run};
use super::reflog::HeadMove;
use super::{ObjectReader, Repo};
use crate::display::short_commit;
use crate::error::Result;
use crate::fs::TreePath;
use crate::value::Content;

/// While a merge or a similar command waits for the user, one of these names its other commit.
const UNFINISHED_MERGE_REFS: [&str; 4] =
    ["MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "REBASE_HEAD"];

/// Answers questions about the files that changed while HEAD made `moves`.
pub struct Attribution<'a> {
    repo: &'a Repo,
    objects: ObjectReader,
    /// Newest first.
    moves: Vec<HeadMove<'a>>,
    head: Option<String>,
    /// The commit that is being merged, picked or reverted, if that has not been committed yet.
    merging: Option<String>,
}

/// The commit from which git wrote a file, or because of which it deleted the file.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Checkout {
    pub commit: String,
    /// Whether git only wrote the file again, as `git restore` does.
    pub is_same_commit: bool,
    /// `None` if new commits have brought the change, as in a pull.
    pub action: Option<GitAction>,
    /// The author of the commit. `None` if there is an `action`, which is the user's own.
    pub author: Option<String>,
}

// What the user did with git to change a file, if it was not to get new commits. Doc comments would
// enter the JSON schema.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum GitAction {
    Checkout,
    Reset,
    // Git has written a merge, and waits for the user to finish it.
    UnfinishedMerge,
    Abort,
    // `git restore`, `git stash`, or a reset that does not move HEAD.
    Discard,
    // An action that a newer release added.
    #[serde(other)]
    Unknown,
}

impl GitAction {
    /// The action in every text for the user. `commit` is that of its log entry.
    pub fn describe(self, commit: &str) -> String {
        match self {
            Self::Checkout => format!("checkout of {}", short_commit(commit)),
            Self::Reset => format!("reset to {}", short_commit(commit)),
            Self::UnfinishedMerge => "a merge or rebase stopped".into(),
            Self::Abort => "a merge or rebase was aborted".into(),
            Self::Discard => "uncommitted changes were discarded or stashed".into(),
            Self::Unknown => "a command of git".into(),
        }
    }

    fn of(head_move: &HeadMove) -> Option<Self> {
        match head_move.action {
            "checkout" => Some(Self::Checkout),
            "reset" => Some(Self::Reset),
            action => action.ends_with("(abort)").then_some(Self::Abort),
        }
    }
}

impl Checkout {
    fn by_user(commit: String, action: GitAction) -> Self {
        Self { commit, is_same_commit: false, action: Some(action), author: None }
    }
}

impl Repo {
    pub fn attribution<'a>(&'a self, moves: Vec<HeadMove<'a>>) -> Result<Attribution<'a>> {
        let mut objects = self.object_reader()?;
        let head = objects.find("HEAD")?.map(|commit| commit.id);
        // `git merge --squash` writes no MERGE_HEAD, but it names the commit to its hook.
        let mut merging = merge_heads_from_environment().pop();
        for name in UNFINISHED_MERGE_REFS {
            merging = merging.or(objects.find(name)?.map(|commit| commit.id));
        }
        Ok(Attribution { repo: self, objects, moves, head, merging })
    }

    /// Whether this process runs in a hook of a merge that has written its files, and is about to
    /// commit them. Git sets `GIT_INDEX_FILE` only for the hooks that come before a commit.
    pub fn is_about_to_commit_merge(&self) -> bool {
        !merge_heads_from_environment().is_empty() && env::var_os("GIT_INDEX_FILE").is_some()
    }
}

impl Attribution<'_> {
    /// How git replaced `previous` with `content` at `path`, or deleted the file. Returns `None` if
    /// git did not make the change.
    pub fn checkout_of(
        &mut self,
        path: &TreePath,
        [previous, content]: [Option<&Content>; 2],
    ) -> Result<Option<Checkout>> {
        let Some(head) = self.head.clone() else { return Ok(None) };
        let in_head = self.blob_id(Some(&head), path)?;
        let is_unchanged_since_checkout = match (content, &in_head) {
            (Some(_), Some(_)) => !self.is_listed(&["diff-index", &head], path)?,
            _ => false,
        };
        if !is_unchanged_since_checkout && !self.blob_equals(in_head.as_deref(), content)? {
            return self.unfinished_merge_that_wrote(path, content, in_head);
        }
        let mut has_new_commits = false;
        for index in 0..self.moves.len() {
            let HeadMove { from, to, is_commit, .. } = self.moves[index];
            let old_blob = self.blob_id(from, path)?;
            if old_blob == self.blob_id(Some(to), path)? {
                continue;
            }
            if is_commit && !has_new_commits {
                return Ok(None);
            }
            // After a switch and a pull, the newest commit is not the author of all that differs.
            if let Some(action) = GitAction::of(&self.moves[index]) {
                return Ok(Some(Checkout::by_user(head, action)));
            }
            has_new_commits = true;
            if is_commit || self.blob_equals(old_blob.as_deref(), previous)? {
                return self.with_author(head).map(Some);
            }
        }
        // The previous version was in no commit. A hook sees that while a pull has stashed it.
        if has_new_commits && self.has_autostash()? {
            return Ok(Some(Checkout::by_user(head, GitAction::Discard)));
        }
        if has_new_commits {
            return self.with_author(head).map(Some);
        }
        // `git restore`, `git stash` and `git merge --abort` write a file without moving HEAD.
        let is_abort = has_conflict(previous) && !self.repo.has_unfinished_operation();
        let action = if is_abort { GitAction::Abort } else { GitAction::Discard };
        let checkout = Checkout { is_same_commit: true, ..Checkout::by_user(head, action) };
        Ok(is_unchanged_since_checkout.then_some(checkout))
    }

    pub fn content_in_head(&mut self, path: &TreePath) -> Result<Option<Content>> {
        Ok(self.objects.read(&format!("HEAD:{path}"))?.map(|blob| Content::new(blob.bytes)))
    }

    fn has_autostash(&mut self) -> Result<bool> {
        let of_rebase = ["rebase-merge/autostash", "rebase-apply/autostash"];
        Ok(of_rebase.iter().any(|name| self.repo.git_dir.join(name).exists())
            || self.objects.find("MERGE_AUTOSTASH")?.is_some())
    }

    fn unfinished_merge_that_wrote(
        &mut self,
        path: &TreePath,
        content: Option<&Content>,
        in_head: Option<String>,
    ) -> Result<Option<Checkout>> {
        let by_user = |commit| Checkout::by_user(commit, GitAction::UnfinishedMerge);
        let Some(commit) = self.merging.clone() else {
            // A stash that conflicts, as after `git pull --autostash`, shows only in the index.
            let is_unmerged = has_conflict(content) && self.blob_id(Some(":3"), path)?.is_some();
            return Ok(self.head.clone().filter(|_| is_unmerged).map(by_user));
        };
        let in_index = self.blob_id(Some(":0"), path)?;
        let is_merged = in_index != in_head && !self.is_listed(&["diff-files"], path)?;
        Ok((has_conflict(content) || is_merged).then(|| by_user(commit)))
    }

    /// Whether git has checked out a version of `path` where there was a file that it did not
    /// track. Git replaces an ignored file without a warning.
    pub fn has_overwritten(&mut self, path: &TreePath) -> Result<bool> {
        let head = self.head.clone();
        let start =
            self.moves.last().map_or(head.as_deref(), |oldest| oldest.from.or(Some(oldest.to)));
        let mut is_tracked = self.blob_id(start, path)?.is_some();
        let mut is_users_file = !is_tracked;
        for index in (0..self.moves.len()).rev() {
            let HeadMove { to, is_commit, .. } = self.moves[index];
            let was_tracked = is_tracked;
            is_tracked = self.blob_id(Some(to), path)?.is_some();
            if is_tracked && !was_tracked && !is_commit && is_users_file {
                return Ok(true);
            }
            // After `git rm --cached` and a commit, the file stays in the work tree.
            is_users_file |= was_tracked && !is_tracked && is_commit;
        }
        let merging = self.merging.clone();
        Ok(is_users_file && !is_tracked && self.blob_id(merging.as_deref(), path)?.is_some())
    }

    fn with_author(&mut self, commit: String) -> Result<Checkout> {
        let bytes = self.objects.read(&commit)?.map(|object| object.bytes).unwrap_or_default();
        let text = String::from_utf8_lossy(&bytes);
        let author = text.lines().find_map(|line| line.strip_prefix("author ")?.split_once(" <"));
        let author = Some(author.map_or("", |(name, _)| name).to_owned());
        Ok(Checkout { commit, is_same_commit: false, action: None, author })
    }

    fn blob_id(&mut self, commit: Option<&str>, path: &TreePath) -> Result<Option<String>> {
        let Some(commit) = commit else { return Ok(None) };
        Ok(self.objects.find(&format!("{commit}:{path}"))?.map(|blob| blob.id))
    }

    /// Line endings are ignored, because git may convert them. Two missing files are equal.
    fn blob_equals(&mut self, blob_id: Option<&str>, content: Option<&Content>) -> Result<bool> {
        let (Some(blob_id), Some(content)) = (blob_id, content) else {
            return Ok(blob_id.is_none() && content.is_none());
        };
        let Some(blob) = self.objects.read(blob_id)? else { return Ok(false) };
        let is_kept = |byte: &&u8| **byte != b'\r';
        Ok(blob.bytes.iter().filter(is_kept).eq(content.expose().iter().filter(is_kept)))
    }

    /// Whether a plumbing diff `command` lists `path`. Those commands compare the file's times with
    /// the index, so they list every file that something other than git has written.
    fn is_listed(&self, command: &[&str], path: &TreePath) -> Result<bool> {
        let mut git = self.repo.git();
        git.args(["--literal-pathspecs", "-c", "core.fsmonitor=false"]).args(command);
        let output = run(git.args(["--name-only", "-z", "--", path.as_str()]), b"")?;
        Ok(fields(&output).next().is_some())
    }
}

fn has_conflict(content: Option<&Content>) -> bool {
    content.is_some_and(|content| {
        content.expose().split(|byte| *byte == b'\n').any(|line| line.starts_with(b"<<<<<<< "))
    })
}
