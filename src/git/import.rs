//! Writes a parentless commit and moves a ref to it, durably and without the user's identity,
//! filters or signing.

use std::process::Command;

use super::command::{attempt, run};
use super::{Objects, Repo};
use crate::error::{Error, Kind, Result};
use crate::fs;

/// The commit that a ref points at.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Head {
    pub commit: String,
    pub tree: String,
}

/// Paths are the program's own, and need no quoting.
pub enum TreeEdit {
    Put(String, Vec<u8>),
    Remove(String),
}

impl Objects {
    /// `None` if the ref is missing, or leads to no commit.
    pub fn head(&mut self, reference: &str) -> Result<Option<Head>> {
        Ok(self.read(reference)?.and_then(|commit| {
            let first = str::from_utf8(&commit.bytes).ok()?.lines().next()?;
            Some(Head { tree: first.strip_prefix("tree ")?.to_owned(), commit: commit.id })
        }))
    }
}

impl Repo {
    fn writing_git(&self) -> Command {
        let mut git = self.git();
        git.args(["-c", "core.fsync=loose-object,pack,pack-metadata,reference"]);
        // A reflog would keep pruned and purged data alive.
        git.args(["-c", "core.fsyncMethod=batch", "-c", "core.logAllRefUpdates=false"]);
        git
    }

    /// Commits `base` with `edits` made to it, and returns the id. No ref points at it yet.
    pub fn commit_tree(
        &self,
        objects: &mut Objects,
        base: Option<&Head>,
        edits: &[TreeEdit],
        message: &str,
    ) -> Result<String> {
        // Beside a `git gc`, an import can report success and yet lack an object.
        for _ in 0..3 {
            let (commit, mut is_whole) = (self.import(base, edits, message)?, true);
            for edit in edits {
                if let TreeEdit::Put(path, _) = edit {
                    is_whole &= objects.find(&format!("{commit}:{path}"))?.is_some();
                }
            }
            if is_whole {
                return Ok(commit);
            }
        }
        Err(Error::new(Kind::Git, "git lost objects as they were written")
            .hint("check the repository with `git fsck`"))
    }

    fn import(&self, base: Option<&Head>, edits: &[TreeEdit], message: &str) -> Result<String> {
        // fast-import cannot compare a ref before it moves it, so its ref is reset unwritten.
        const SCRATCH: &str = "refs/env/scratch";
        let now = jiff::Timestamp::now().as_second();
        let mut stream = format!(
            "commit {SCRATCH}\nmark :1\ncommitter git env <git-env@localhost> {now} +0000\ndata {}\n{message}\n",
            message.len()
        )
        .into_bytes();
        if let Some(base) = base {
            stream.extend(format!("M 040000 {} \"\"\n", base.tree).bytes());
        }
        for edit in edits {
            match edit {
                TreeEdit::Put(path, bytes) => {
                    stream
                        .extend(format!("M 100644 inline {path}\ndata {}\n", bytes.len()).bytes());
                    stream.extend(bytes);
                    stream.push(b'\n');
                }
                TreeEdit::Remove(path) => stream.extend(format!("D {path}\n").bytes()),
            }
        }
        stream.extend(format!("\nget-mark :1\nreset {SCRATCH}\n\ndone\n").bytes());
        // Nearly all of it is ciphertext, which neither compresses nor has deltas.
        let mut git = self.writing_git();
        // Unpacking would hash and write it all again. Small packs would pile up, so they are.
        if stream.len() > 512 << 10 {
            git.args(["-c", "fastimport.unpackLimit=1"]);
        }
        git.args([
            "-c",
            "core.looseCompression=0",
            "-c",
            "pack.compression=0",
            "fast-import",
            "--quiet",
            "--done",
            "--depth=0",
        ]);
        Ok(String::from_utf8_lossy(&run(&mut git, &stream)?).trim().to_owned())
    }

    /// Moves `reference` only if it is still at `old`, or with no `old`, does not exist.
    pub fn update_ref(&self, reference: &str, new: &str, old: Option<&str>) -> Result<()> {
        run(self.writing_git().args(["update-ref", reference, new, old.unwrap_or("")]), b"")
            .map(drop)
    }

    /// Deletes a ref that leads nowhere, which would make the user's next `git gc` fail.
    pub fn delete_broken_ref(&self, reference: &str) -> Result<()> {
        // Git refuses to touch a ref file that it cannot parse.
        fs::remove(&self.common_dir.join(reference))?;
        attempt(self.writing_git().args(["update-ref", "-d", reference]), b"").map(drop)
    }
}
