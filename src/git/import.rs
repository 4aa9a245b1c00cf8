//! Writes a parentless commit and moves a ref to it, durably and without the user's identity,
//! filters or signing.

use std::process::Command;

use super::command::{Waiting, attempt};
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

/// The two gits that write, started ahead so that their start takes place beside other work.
pub struct Writer {
    import: Option<Waiting>,
    mover: Waiting,
}

impl Writer {
    /// Moves `reference` only if it is still at `old`, or with no `old`, does not exist.
    pub fn update_ref(self, reference: &str, new: &str, old: Option<&str>) -> Result<()> {
        let order = match old {
            Some(old) => format!("update {reference} {new} {old}\n"),
            None => format!("create {reference} {new}\n"),
        };
        self.mover.finish(order.as_bytes()).map(drop)
    }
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

    pub fn writer(&self) -> Result<Writer> {
        let import = Some(self.start_import(false)?);
        Ok(Writer {
            import,
            mover: Waiting::start(self.writing_git().args(["update-ref", "--stdin"]))?,
        })
    }

    fn start_import(&self, is_large: bool) -> Result<Waiting> {
        let mut git = self.writing_git();
        // Unpacking would hash and write it all again. Small packs would pile up, so they are.
        if is_large {
            git.args(["-c", "fastimport.unpackLimit=1"]);
        }
        // Nearly all of it is ciphertext, which neither compresses nor has deltas.
        git.args(["-c", "core.looseCompression=0", "-c", "pack.compression=0"]);
        Waiting::start(git.args(["fast-import", "--quiet", "--depth=0"]))
    }

    /// Commits `base` with `edits` made to it, and returns the id. No ref points at it yet.
    pub fn commit_tree(
        &self,
        (writer, objects): (&mut Writer, &mut Objects),
        base: Option<&Head>,
        edits: &[TreeEdit],
        message: &str,
    ) -> Result<String> {
        let stream = import_stream(base, edits, message);
        let is_large = stream.len() > 512 << 10;
        // Beside a `git gc`, an import can report success and yet lack an object.
        for _ in 0..3 {
            let import = writer.import.take().filter(|_| !is_large);
            let printed =
                import.map_or_else(|| self.start_import(is_large), Ok)?.finish(&stream)?;
            let (commit, mut is_whole) =
                (String::from_utf8_lossy(&printed).trim().to_owned(), true);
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

    /// Deletes a ref that leads nowhere, which would make the user's next `git gc` fail.
    pub fn delete_broken_ref(&self, reference: &str) -> Result<()> {
        // Git refuses to touch a ref file that it cannot parse.
        fs::remove(&self.common_dir.join(reference))?;
        attempt(self.writing_git().args(["update-ref", "-d", reference]), b"").map(drop)
    }
}

fn import_stream(base: Option<&Head>, edits: &[TreeEdit], message: &str) -> Vec<u8> {
    // fast-import cannot compare a ref before it moves it, so its ref is reset unwritten.
    const SCRATCH: &str = "refs/env/scratch";
    let now = jiff::Timestamp::now().as_second();
    // With `feature done`, a stream that is cut short fails, and one that never began does not.
    let mut stream = format!(
        "feature done\ncommit {SCRATCH}\nmark :1\ncommitter git env <git-env@localhost> {now} +0000\ndata {}\n{message}\n",
        message.len()
    )
    .into_bytes();
    if let Some(base) = base {
        stream.extend(format!("M 040000 {} \"\"\n", base.tree).bytes());
    }
    for edit in edits {
        match edit {
            TreeEdit::Put(path, bytes) => {
                stream.extend(format!("M 100644 inline {path}\ndata {}\n", bytes.len()).bytes());
                stream.extend(bytes);
                stream.push(b'\n');
            }
            TreeEdit::Remove(path) => stream.extend(format!("D {path}\n").bytes()),
        }
    }
    stream.extend(format!("\nget-mark :1\nreset {SCRATCH}\n\ndone\n").bytes());
    stream
}
