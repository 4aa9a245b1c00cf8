//! The project's own files: those that git tracks or would add, without other people's code.

use std::collections::BTreeSet;
use std::io::Read;
use std::path::Path;

use super::Fact;
use super::pattern::Pattern;
use crate::error::Result;
use crate::format::decode;
use crate::fs::{self, TreePath};
use crate::threads::{Counter, share_counted};
use crate::workspace::Workspace;

/// Left out even where no rule ignores them, as just after a generator has run.
const FOREIGN: [&str; 9] = [
    "node_modules",
    "vendor",
    "venv",
    ".venv",
    "site-packages",
    "__pycache__",
    "target",
    "dist",
    ".next",
];
/// A larger file is generated, or data.
const LARGEST: u64 = 1 << 20;

pub struct Tree<'a> {
    pub workspace: &'a Workspace,
    pub files: BTreeSet<TreePath>,
}

/// Whether it belongs to tests, examples or chores, and so says nothing of how the project runs.
pub fn is_aside(path: &TreePath) -> bool {
    #[rustfmt::skip]
    const FOLDERS: &[&str] = &[
        ".github", "e2e", "scripts", "__fixtures__", "__mocks__", "__tests__", "benches", "examples", "fixtures", "spec", "test", "testdata", "tests",
    ];
    let name = path.name();
    path.as_str().split('/').any(|part| FOLDERS.contains(&part))
        || name.starts_with("test_")
        || [".test.", ".spec.", "_test.", "_spec.", "conftest."]
            .iter()
            .any(|mark| name.contains(mark))
}

fn text_of(path: &Path) -> Option<String> {
    let mut bytes = Vec::with_capacity(8 << 10);
    let length = fs::open_regular(path).ok()?.take(LARGEST + 1).read_to_end(&mut bytes).ok()?;
    (length as u64 <= LARGEST).then(|| decode(&bytes)).flatten().map(|(text, _)| text)
}

impl<'a> Tree<'a> {
    pub fn list(workspace: &'a Workspace) -> Result<Self> {
        let mut files = workspace.repo().project_files(&FOREIGN)?;
        files.retain(|path| !path.as_str().split('/').any(|part| FOREIGN.contains(&part)));
        Ok(Self { workspace, files: files.into_iter().collect() })
    }

    pub fn root(&self) -> &'a Path {
        &self.workspace.repo().root
    }

    /// The first of `names` that `dir` has. Lock files and the like are often ignored, so the disk is asked.
    pub fn find(&self, dir: &TreePath, names: &[&str]) -> Option<TreePath> {
        names.iter().filter_map(|name| dir.join(name)).find(|path| path.under(self.root()).exists())
    }

    /// The same, in `dir` or the nearest folder above it that has one.
    pub fn find_above(&self, dir: &TreePath, names: &[&str]) -> Option<TreePath> {
        dir.descent().iter().rev().find_map(|dir| self.find(dir, names))
    }

    pub fn below(&self, dir: &TreePath) -> impl Iterator<Item = &TreePath> {
        let near = self
            .files
            .range(dir.clone()..)
            .take_while(|path| path.as_str().starts_with(dir.as_str()));
        near.filter(|path| dir.holds(path))
    }

    /// A symlink is followed only within the work tree: what is read here may end up in a commit.
    pub fn text(&self, path: &TreePath) -> Option<String> {
        let text = path.resolved(self.root()).and_then(|real| text_of(&real.under(self.root())));
        if text.is_none() && path.under(self.root()).exists() {
            self.pass_over(format!("{path} is not a text file of up to 1 MB inside the work tree"));
        }
        text
    }

    pub fn pass_over(&self, why: impl std::fmt::Display) {
        self.workspace.notes.note(format!("{why}; going on without it"));
    }

    /// What `pattern` takes from the first of `names` that has it.
    pub fn search(&self, dir: &TreePath, names: &[&str], pattern: &Pattern) -> Option<Fact> {
        names.iter().filter_map(|name| self.find(dir, &[name])).find_map(|path| {
            let text = self.text(&path)?;
            let found = pattern.all(&text).find(|found| !found.is_commented())?;
            Some(Fact::new(found.taken(), format!("{path}:{}", found.line())))
        })
    }

    /// Reads the files that are `wanted`, on every core, each of which adds to a `T` of its own.
    pub fn read_each<T: Default + Send>(
        &self,
        wanted: impl Fn(&TreePath) -> bool,
        counter: Counter,
        read: impl Fn(&mut T, &TreePath, &str) + Sync,
    ) -> Vec<T> {
        let (root, paths) =
            (self.root(), self.files.iter().filter(|path| wanted(path)).collect::<Vec<_>>());
        share_counted(&paths, 64, counter, |batches| {
            let mut found = T::default();
            for path in batches.flatten() {
                text_of(&path.under(root)).inspect(|text| read(&mut found, path, text));
            }
            found
        })
    }
}
