//! Writes a parentless commit and moves a ref to it, durably and without the user's identity,
//! filters or signing.

use std::path::PathBuf;
use std::process::Command;

use super::command::{Waiting, attempt, run};
use super::pack::{Pack, Tree, Type};
use super::{Objects, Repo};
use crate::crypto::hex;
use crate::error::{Error, Kind, Result};
use crate::fs;

pub(super) const EMAIL: &str = "<git-env@localhost>";

/// The commit that a ref points at.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Head {
    pub commit: String,
    pub tree: String,
}

pub enum TreeEdit {
    File(&'static str, Vec<u8>),
    /// With all that it is to hold.
    Folder(String, Vec<(&'static str, Vec<u8>)>),
    RemoveFolder(String),
}

/// The gits that an update of a ref needs, started ahead so that their start takes place beside other work.
pub struct Writer {
    checker: Option<Waiting>,
    unpacker: Option<Waiting>,
    mover: Waiting,
}

impl Writer {
    /// Whether git has every object that the ref leads to. It can be asked once.
    pub fn is_complete(&mut self) -> bool {
        let missing = self.checker.take().map(|checker| checker.finish(b""));
        matches!(missing, Some(Ok(missing)) if missing.is_empty())
    }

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

    /// The names of the folders at the top of a commit. `None` if git cannot read them.
    pub fn folders(&mut self, commit: &str) -> Result<Option<Vec<String>>> {
        let Some(tree) = self.read(&format!("{commit}^{{tree}}"))? else { return Ok(None) };
        Ok(Pack::new(tree.id.len() == 64).read_tree(&tree.bytes).map(|tree| tree.folders()))
    }
}

impl Repo {
    pub(super) fn writing_git(&self) -> Command {
        let mut git = self.git();
        git.args(["-c", "core.fsync=loose-object,pack,pack-metadata,reference"]);
        // A reflog would keep pruned and purged data alive.
        git.args(["-c", "core.fsyncMethod=batch", "-c", "core.logAllRefUpdates=false"]);
        git
    }

    pub fn writer(&self, reference: &str) -> Result<Writer> {
        let check = ["rev-list", "--objects", "--quiet", "--missing=print", reference, "--"];
        let checker = Some(Waiting::start(self.git().args(check))?);
        let unpacker = Some(self.start_storing(false)?);
        // If the ref was made to point at a branch, that branch must not move.
        let mover =
            Waiting::start(self.writing_git().args(["update-ref", "--no-deref", "--stdin"]))?;
        Ok(Writer { checker, unpacker, mover })
    }

    /// The id that a ref holds, whether or not git has that object.
    pub fn ref_value(&self, reference: &str) -> Result<Option<String>> {
        let output =
            attempt(self.git().args(["rev-parse", "--quiet", "--verify", reference]), b"")?;
        let id = String::from_utf8_lossy(&output.stdout).trim().to_owned();
        Ok(output.status.success().then_some(id))
    }

    pub(super) fn loose_object(&self, id: &str) -> PathBuf {
        let (folder, name) = id.split_at(2);
        self.common_dir.join("objects").join(folder).join(name)
    }

    /// Git does not write an object whose file exists, even if that file is corrupt.
    fn remove_corrupt_objects(&self, pack: &Pack) -> Result<()> {
        for id in pack.ids() {
            let path = self.loose_object(&id);
            if fs::read(&path)?.is_some_and(|file| !pack.is_loose_object(&id, &file)) {
                fs::remove(&path)?;
            }
        }
        Ok(())
    }

    fn start_storing(&self, keeps_pack: bool) -> Result<Waiting> {
        // Nearly all of it is ciphertext, which does not compress.
        let unpack = ["-c", "core.looseCompression=0", "unpack-objects", "-q"];
        let arguments = if keeps_pack { &["index-pack", "--stdin"][..] } else { &unpack };
        Waiting::start(self.writing_git().args(arguments))
    }

    /// Commits `base` with `edits` made to it, and returns the id. No ref points at it yet.
    pub fn commit_tree(
        &self,
        (writer, objects): (&mut Writer, &mut Objects),
        base: Option<&Head>,
        edits: Vec<TreeEdit>,
        message: &str,
    ) -> Result<String> {
        let lost = |what| Error::new(Kind::Git, what).hint("check the repository with `git fsck`");
        let (mut pack, tree) = match base {
            Some(base) => {
                let (pack, tree) = (Pack::new(base.tree.len() == 64), objects.read(&base.tree)?);
                let tree = tree.and_then(|tree| pack.read_tree(&tree.bytes));
                (pack, tree.ok_or_else(|| lost("git has lost the snapshots' tree"))?)
            }
            None => {
                let format = run(self.git().args(["rev-parse", "--show-object-format"]), b"")?;
                (Pack::new(format.starts_with(b"sha256")), Tree::default())
            }
        };
        let commit = add_commit(&mut pack, tree, edits, message);
        if base.is_none() {
            self.remove_corrupt_objects(&pack)?;
        }
        let (bytes, is_large) = (pack.bytes(), pack.is_large());
        // Beside a `git gc`, git can report success and yet lack an object.
        for _ in 0..3 {
            let started = writer.unpacker.take().filter(|_| !is_large);
            started.map_or_else(|| self.start_storing(is_large), Ok)?.finish(&bytes)?;
            let found =
                pack.ids().map(|id| objects.find(&id)).collect::<Result<Option<Vec<_>>>>()?;
            if found.is_some() {
                return Ok(commit);
            }
        }
        Err(lost("git lost objects as they were written"))
    }

    /// Deletes a ref that leads nowhere, which would make the user's next `git gc` fail.
    pub fn delete_broken_ref(&self, reference: &str) -> Result<()> {
        // Git refuses to touch a ref file that it cannot parse.
        fs::remove(&self.common_dir.join(reference))?;
        attempt(self.writing_git().args(["update-ref", "--no-deref", "-d", reference]), b"")
            .map(drop)
    }
}

fn add_commit(pack: &mut Pack, mut tree: Tree, edits: Vec<TreeEdit>, message: &str) -> String {
    for edit in edits {
        match edit {
            TreeEdit::File(name, bytes) => tree.put(name, Type::Blob, pack.add(Type::Blob, bytes)),
            TreeEdit::Folder(name, files) => {
                let mut folder = Tree::default();
                for (name, bytes) in files {
                    folder.put(name, Type::Blob, pack.add(Type::Blob, bytes));
                }
                tree.put(&name, Type::Tree, pack.add_tree(&folder));
            }
            TreeEdit::RemoveFolder(name) => tree.remove_folder(&name),
        }
    }
    let who = format!("git env {EMAIL} {} +0000", jiff::Timestamp::now().as_second());
    let tree = hex(&pack.add_tree(&tree));
    let commit = format!("tree {tree}\nauthor {who}\ncommitter {who}\n\n{message}\n");
    hex(&pack.add(Type::Commit, commit.into_bytes()))
}
