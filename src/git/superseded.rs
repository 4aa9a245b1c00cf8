//! Removes the loose objects of snapshot commits that a newer commit has replaced.
//!
//! Each recorded edit replaces the commit, and leaves about seven objects. `git gc` would let
//! thousands of them pile up, and it never runs in a repository where nobody commits.

use std::collections::HashSet;
use std::time::{Duration, SystemTime};

use super::Repo;
use super::command::run;
use crate::error::Result;
use crate::fs;

/// Allows for a clock that was corrected, or for a commit from a machine whose clock is behind.
const CLOCK_MARGIN: Duration = Duration::from_hours(24);

impl Repo {
    /// Removes the loose objects of `commits` that no ref, reflog or index leads to. A blob with the
    /// file name `kept_name` stays.
    ///
    /// Every other object must have random content. Then only a commit that is newer than the
    /// object can contain it, and git does not have to read the whole history.
    pub fn remove_superseded(&self, commits: &[String], kept_name: &str) -> Result<()> {
        let listed = self.list_objects(&["--ignore-missing", "--stdin"], &commits.join("\n"))?;
        let mut candidates = Vec::new();
        let mut oldest = SystemTime::now();
        for line in listed.lines().filter(|line| !line.ends_with(kept_name)) {
            let id = line.split(' ').next().unwrap_or(line);
            if let Ok(written) = self.loose_object(id).metadata().and_then(|file| file.modified()) {
                oldest = oldest.min(written);
                candidates.push(id);
            }
        }
        let since =
            (oldest - CLOCK_MARGIN).duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
        let max_age = format!("--max-age={}", since.as_secs());
        let roots = ["--all", "--reflog", "--indexed-objects", "--no-object-names", &max_age];
        let reachable = self.list_objects(&roots, "")?;
        let reachable: HashSet<_> = reachable.lines().collect();
        candidates.retain(|id| !reachable.contains(id));
        candidates.iter().try_for_each(|id| fs::discard(&self.loose_object(id)))
    }

    fn list_objects(&self, arguments: &[&str], input: &str) -> Result<String> {
        let mut git = self.git();
        git.args(["rev-list", "--objects", "--missing=allow-any"]).args(arguments);
        Ok(String::from_utf8_lossy(&run(&mut git, input.as_bytes())?).into_owned())
    }
}
