//! The values of `${timestamp}`, `${git:commit}`, `${git:branch}` and `${git:worktree}`.

use std::cell::OnceCell;
use std::path::PathBuf;

use super::request::unavailable;
use crate::crypto::digest;
use crate::error::Result;
use crate::format::Dynamic;
use crate::git::Repo;
use crate::value::Value;

const MAIN_WORKTREE: &str = "main";
/// A database's name may have about 63 characters, and the project's own part needs room too.
const LONGEST_WORKTREE_NAME: usize = 24;

/// Each value is computed once, so that it is the same everywhere in one command.
pub struct DynamicValues {
    repo: Repo,
    /// One cell for each variant of `Dynamic`.
    values: [OnceCell<Result<Value>>; Dynamic::ALL.len()],
}

impl DynamicValues {
    pub fn new(repo: Repo) -> Self {
        Self { repo, values: Default::default() }
    }

    /// The value of `dynamic`. It is computed on the first call.
    pub fn get(&self, dynamic: Dynamic) -> Result<Value> {
        self.values[dynamic as usize].get_or_init(|| self.compute(dynamic).map(Value::new)).clone()
    }

    /// The files that change when the branch or the commit does, if a value has used one of those.
    pub fn used_paths(&self) -> Vec<PathBuf> {
        let from_git = [Dynamic::Branch, Dynamic::Commit, Dynamic::ShortCommit];
        if from_git.iter().all(|dynamic| self.values[*dynamic as usize].get().is_none()) {
            return Vec::new();
        }
        ["HEAD", "logs/HEAD", "reftable/tables.list"].map(|it| self.repo.git_dir.join(it)).into()
    }

    fn compute(&self, dynamic: Dynamic) -> Result<String> {
        match dynamic {
            Dynamic::Timestamp => {
                Ok(jiff::Timestamp::now().strftime("%Y-%m-%dT%H:%M:%SZ").to_string())
            }
            Dynamic::Branch | Dynamic::Commit | Dynamic::ShortCommit if self.repo.lacks_git() => {
                let name = dynamic.reference_text();
                Err(unavailable(format!("{name} has no value without git and a repository")))
            }
            Dynamic::Branch => self.repo.current_branch(),
            Dynamic::Worktree => Ok(worktree_name(&self.repo)),
            Dynamic::Commit | Dynamic::ShortCommit => {
                let is_short = dynamic == Dynamic::ShortCommit;
                self.repo.head_commit(is_short)?.ok_or_else(|| {
                    let name = dynamic.reference_text();
                    unavailable(format!("{name} has no value before the first commit"))
                })
            }
        }
    }
}

/// A name for the work tree that is safe in the name of a database and of a Compose project.
///
/// It comes from the work tree's git directory. Git makes that name unique, and keeps it when the
/// work tree is moved. A name that must be changed gets a hash, so that `a-b` and `a_b` differ.
fn worktree_name(repo: &Repo) -> String {
    let Some(name) = repo.git_dir.file_name().filter(|_| repo.is_linked()) else {
        return MAIN_WORKTREE.to_owned();
    };
    let lowercase = name.to_string_lossy().to_ascii_lowercase();
    let words = lowercase.split(|c: char| !c.is_ascii_alphanumeric()).filter(|it| !it.is_empty());
    let mut safe = Vec::from_iter(words).join("_");
    safe.truncate(LONGEST_WORKTREE_NAME);
    if name == safe.as_str() && safe != MAIN_WORKTREE {
        return safe;
    }
    format!("{safe}_{}", digest(name.as_encoded_bytes(), 6)).trim_start_matches('_').to_owned()
}
