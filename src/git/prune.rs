//! Finds unreachable objects and what keeps old objects alive, and removes specific objects from
//! the object store immediately.
//!
//! `git gc` is not suitable. It keeps unreachable objects for two weeks, and with `--prune=now` it
//! also removes the user's own unreachable objects, such as a dropped stash.

use std::collections::BTreeSet;
use std::path::Path;

use super::Repo;
use super::command::{exit_error, run, run_unchecked};
use crate::error::Result;
use crate::fs;

impl Repo {
    /// The blobs that no ref, reflog or index leads to.
    pub fn unreachable_blobs(&self) -> Result<Vec<String>> {
        let arguments = ["fsck", "--unreachable", "--connectivity-only", "--no-progress"];
        let output = run_unchecked(self.git().env("LC_ALL", "C").args(arguments), b"")?;
        // A status below 128 only means that git also found other problems.
        if output.status.code().is_none_or(|code| code >= 128) {
            return Err(exit_error(&output));
        }
        let text = String::from_utf8_lossy(&output.stdout);
        Ok(text
            .lines()
            .filter_map(|line| Some(line.strip_prefix("unreachable blob ")?.into()))
            .collect())
    }

    /// Empties the reflog of `reference`. Git writes this reflog if `core.logAllRefUpdates=always`.
    pub fn drop_reflog(&self, reference: &str) -> Result<()> {
        // Git fails if there is no reflog, so the exit status is ignored.
        run_unchecked(self.git().args(["reflog", "expire", "--expire=all", reference]), b"")
            .map(drop)
    }

    /// The refs that point at a commit written by git env, such as the backup ref that `git
    /// filter-branch` creates.
    pub fn refs_to_own_commits(&self) -> Result<Vec<String>> {
        let output =
            run(self.git().args(["for-each-ref", "--format=%(committeremail) %(refname)"]), b"")?;
        let text = String::from_utf8_lossy(&output);
        let refs = text.lines().filter_map(|line| line.strip_prefix(super::fast_import::EMAIL));
        Ok(refs.map(|name| name.trim().to_owned()).collect())
    }

    /// Removes loose and packed objects. The caller must check that they are unreachable.
    pub fn remove_objects(&self, ids: &BTreeSet<String>) -> Result<()> {
        if ids.is_empty() {
            return Ok(());
        }
        for id in ids {
            fs::remove(&self.loose_object(id))?;
        }
        let packs = self.common_dir.join("objects/pack");
        for name in fs::list_directory(&packs)?.iter().filter_map(|name| name.strip_suffix(".idx"))
        {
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
            let mut git = self.durable_git();
            git.args(["pack-objects", "--quiet", "--delta-base-offset"]).arg(packs.join("pack"));
            let written = run(&mut git, (kept.join("\n") + "\n").as_bytes())?;
            for hash in String::from_utf8_lossy(&written).lines() {
                // Copy the marker files. `.keep` tells git never to repack the pack, and
                // `.promisor` says that the pack came from the remote of a partial clone.
                for marker in ["keep", "promisor"] {
                    if let Some(text) = fs::read(&file(name, marker))? {
                        fs::write_private(&file(&format!("pack-{hash}"), marker), &text)?;
                    }
                }
            }
        }
        // A multi-pack index would still list the old pack. Git can rebuild that index.
        for entry in
            fs::list_directory(packs)?.iter().filter(|entry| entry.starts_with("multi-pack-index"))
        {
            let path = packs.join(entry);
            if path.is_dir() { fs::remove_directory(&path)? } else { fs::remove(&path)? }
        }
        let extensions = ["pack", "idx", "rev", "bitmap", "mtimes", "promisor", "keep"];
        extensions.iter().try_for_each(|extension| fs::remove(&file(name, extension)))
    }
}
