//! Writes the objects of one commit with `git fast-import`. No ref is created or moved here.

use super::Repo;
use super::command::{finish, start_piped};
use crate::error::{Error, Kind, Result};
use crate::fs;

/// The email address in every commit that git env writes.
pub(super) const EMAIL: &str = "<git-env@localhost>";

/// `git fast-import` requires a ref name for each commit. This ref is never written.
const UNUSED_REF: &str = "refs/env/import";

/// An import above this size stays a pack, because unpacking would write all of it a second time.
/// Smaller imports become loose objects, so that small packs do not accumulate.
const PACK_THRESHOLD: usize = 512 << 10;

/// A change to the top level of a commit's tree.
pub enum TreeEdit {
    /// Adds or replaces a file: its name and content.
    File(&'static str, Vec<u8>),
    /// Adds or replaces a directory: its name, and the name and content of all its files.
    Directory(String, Vec<(&'static str, Vec<u8>)>),
    /// Removes the directory with this name, if it exists.
    RemoveDirectory(String),
}

/// The input for `git fast-import` that describes one commit without a parent.
pub(super) struct ImportScript {
    bytes: Vec<u8>,
    has_base: bool,
}

/// The ids of the objects that an import has written.
pub(super) struct Imported {
    pub commit: String,
    /// The commit, its root tree, and the tree or blob of each added directory and file.
    pub objects: Vec<String>,
}

impl ImportScript {
    /// Describes a commit whose tree is `base_tree` (or the empty tree) with `edits` applied.
    pub fn new(base_tree: Option<&str>, edits: &[TreeEdit], message: &str) -> Self {
        let mut script = Self { bytes: Vec::new(), has_base: base_tree.is_some() };
        let now = jiff::Timestamp::now().as_second();
        script.line(&format!("commit {UNUSED_REF}"));
        script.line("mark :1");
        script.line(&format!("committer git env {EMAIL} {now} +0000"));
        script.data(format!("{message}\n").as_bytes());
        if let Some(tree) = base_tree {
            script.line(&format!("M 040000 {tree} {}", quote("")));
        }
        for edit in edits {
            script.edit(edit);
        }
        script.print_id("");
        script.line("");
        script.line("get-mark :1");
        // After a reset, the ref has no commit, so git does not write the ref.
        script.line(&format!("reset {UNUSED_REF}"));
        script.line("done");
        script
    }

    fn edit(&mut self, edit: &TreeEdit) {
        match edit {
            TreeEdit::File(name, content) => self.add_file(name, content),
            TreeEdit::Directory(directory, files) => {
                self.remove(directory);
                for (name, content) in files {
                    self.add_file(&format!("{directory}/{name}"), content);
                }
                self.print_id(directory);
            }
            TreeEdit::RemoveDirectory(directory) => self.remove(directory),
        }
    }

    fn add_file(&mut self, path: &str, content: &[u8]) {
        self.line(&format!("M 100644 inline {}", quote(path)));
        self.data(content);
        self.print_id(path);
    }

    fn remove(&mut self, path: &str) {
        // A tree without a base has nothing to remove, and each removal searches the whole tree.
        if self.has_base {
            self.line(&format!("D {}", quote(path)));
        }
    }

    /// Makes git print `MODE TYPE ID<tab>PATH`. The empty path is the root tree.
    fn print_id(&mut self, path: &str) {
        self.line(&format!("ls {}", quote(path)));
    }

    fn data(&mut self, content: &[u8]) {
        self.line(&format!("data {}", content.len()));
        self.bytes.extend_from_slice(content);
        self.bytes.push(b'\n');
    }

    fn line(&mut self, line: &str) {
        self.bytes.extend_from_slice(line.as_bytes());
        self.bytes.push(b'\n');
    }
}

/// Quotes a path in C style, so that git cannot read any part of the path as a command.
fn quote(path: &str) -> String {
    let escaped = path.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n");
    format!("\"{escaped}\"")
}

impl Repo {
    /// Runs the script. The objects are on disk when this function returns.
    pub(super) fn import(&self, script: &ImportScript) -> Result<Imported> {
        let mut git = self.durable_git();
        git.args(["-c", "core.ignoreCase=false"]);
        if script.bytes.len() > PACK_THRESHOLD {
            git.args(["-c", "fastimport.unpackLimit=0", "-c", "pack.compression=1"]);
        } else {
            // Nearly all of the data is ciphertext, which does not compress.
            git.args(["-c", "fastimport.unpackLimit=1000000", "-c", "pack.compression=0"]);
            git.args(["-c", "core.looseCompression=0"]);
        }
        // `--done` rejects a script that was cut short. `--depth=0` turns off the search for
        // deltas.
        let child = start_piped(git.args(["fast-import", "--quiet", "--done", "--depth=0"]))?;
        let crash_report = self.git_dir.join(format!("fast_import_crash_{}", child.id()));
        match finish(child, &script.bytes) {
            Ok(output) => parse_ids(&String::from_utf8_lossy(&output)).ok_or_else(|| {
                Error::new(
                    Kind::Git,
                    "git fast-import did not print the ids of the objects that it wrote",
                )
            }),
            Err(error) => {
                _ = fs::discard(&crash_report);
                Err(error)
            }
        }
    }
}

/// Parses the answers to a script: one line for each `ls`, and then the id of the commit.
fn parse_ids(output: &str) -> Option<Imported> {
    let (entries, commit) = output.trim_end().rsplit_once('\n')?;
    let mut objects = vec![commit.to_owned()];
    for entry in entries.lines() {
        let (mode_type_and_id, _path) = entry.split_once('\t')?;
        let (_mode_and_type, id) = mode_type_and_id.rsplit_once(' ')?;
        objects.push(id.to_owned());
    }
    Some(Imported { commit: commit.to_owned(), objects })
}
