//! Removes chosen objects from the object store at once, and no others.
//!
//! `git gc` keeps unreachable objects for two weeks, and with `--prune=now` it also drops the user's own,
//! such as a dropped stash.

use std::collections::BTreeSet;
use std::path::Path;

use super::Repo;
use super::command::{attempt, failure, run};
use crate::error::Result;
use crate::fs;

impl Repo {
    /// The blobs that no ref, reflog or index leads to.
    pub fn unreachable_blobs(&self) -> Result<Vec<String>> {
        let arguments = ["fsck", "--unreachable", "--connectivity-only", "--no-progress"];
        let output = attempt(self.git().env("LC_ALL", "C").args(arguments), b"")?;
        // A lower status only says that it found other problems on the way.
        if output.status.code().is_none_or(|code| code >= 128) {
            return Err(failure(&output));
        }
        let text = String::from_utf8_lossy(&output.stdout);
        Ok(text
            .lines()
            .filter_map(|line| Some(line.strip_prefix("unreachable blob ")?.into()))
            .collect())
    }

    /// Empties the reflog of `reference`. Git keeps one under `core.logAllRefUpdates=always`.
    pub fn drop_reflog(&self, reference: &str) -> Result<()> {
        // It fails if there is none.
        attempt(self.git().args(["reflog", "expire", "--expire=all", reference]), b"").map(drop)
    }

    /// The refs that point at a commit of git env's, such as the one that `git filter-branch` leaves.
    pub fn refs_to_own_commits(&self) -> Result<Vec<String>> {
        let output =
            run(self.git().args(["for-each-ref", "--format=%(committeremail) %(refname)"]), b"")?;
        let text = String::from_utf8_lossy(&output);
        let own = text.lines().filter_map(|line| line.strip_prefix(super::commit::EMAIL));
        Ok(own.map(|name| name.trim().to_owned()).collect())
    }

    /// The caller has made sure that nothing leads to these objects.
    pub fn remove_objects(&self, ids: &BTreeSet<String>) -> Result<()> {
        if ids.is_empty() {
            return Ok(());
        }
        for id in ids {
            fs::remove(&self.loose_object(id))?;
        }
        let packs = self.common_dir.join("objects/pack");
        for name in fs::list(&packs)?.iter().filter_map(|name| name.strip_suffix(".idx")) {
            self.remove_from_pack(&packs, name, ids)?;
        }
        Ok(())
    }

    /// Writes the pack again without the `unwanted` objects, if it has any.
    fn remove_from_pack(
        &self,
        packs: &Path,
        name: &str,
        unwanted: &BTreeSet<String>,
    ) -> Result<()> {
        let file = |name: &str, extension: &str| packs.join(format!("{name}.{extension}"));
        let Some(index) = fs::read(&file(name, "idx"))? else { return Ok(()) };
        let listed =
            String::from_utf8_lossy(&run(self.git().arg("show-index"), &index)?).into_owned();
        let (removed, kept): (Vec<_>, Vec<_>) = listed
            .lines()
            .filter_map(|line| line.split(' ').nth(1))
            .partition(|id| unwanted.contains(*id));
        if removed.is_empty() {
            return Ok(());
        }
        if !kept.is_empty() {
            let mut git = self.writing_git();
            git.args(["pack-objects", "--quiet", "--delta-base-offset"]).arg(packs.join("pack"));
            let written = run(&mut git, (kept.join("\n") + "\n").as_bytes())?;
            for hash in String::from_utf8_lossy(&written).lines() {
                // These tell git never to repack it, and that it came from a partial clone's remote.
                for mark in ["keep", "promisor"] {
                    if let Some(text) = fs::read(&file(name, mark))? {
                        fs::write_private(&file(&format!("pack-{hash}"), mark), &text)?;
                    }
                }
            }
        }
        // An index over several packs would still name the old one. Git makes it again when asked.
        for entry in fs::list(packs)?.iter().filter(|entry| entry.starts_with("multi-pack-index")) {
            let path = packs.join(entry);
            if path.is_dir() { fs::remove_folder(&path)? } else { fs::remove(&path)? }
        }
        let extensions = ["pack", "idx", "rev", "bitmap", "mtimes", "promisor", "keep"];
        extensions.iter().try_for_each(|extension| fs::remove(&file(name, extension)))
    }
}
