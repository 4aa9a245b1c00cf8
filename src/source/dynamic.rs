//! The values of `${timestamp}`, `${git:commit}` and `${git:branch}`.

use std::cell::OnceCell;

use super::request::unavailable;
use crate::error::Result;
use crate::format::Dynamic;
use crate::git::Repo;
use crate::value::Value;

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

    fn compute(&self, dynamic: Dynamic) -> Result<String> {
        match dynamic {
            Dynamic::Timestamp => {
                Ok(jiff::Timestamp::now().strftime("%Y-%m-%dT%H:%M:%SZ").to_string())
            }
            Dynamic::Branch => self.repo.current_branch(),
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
