//! Finds the `.env*` files of a work tree.
//!
//! `git ls-files --others` would do it, but on one core, and it looks each name up in the index. So the
//! folders are read here, a level at a time, and git only says which of them are ignored.

use std::collections::{HashMap, HashSet};
use std::io::{self, BufRead, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::Repo;
use super::command::{Dialogue, Waiting, cannot_run, fields};
use super::files::{WITH_ENV_FILES, is_env_file, path_of};
use crate::error::Result;
use crate::fs::TreePath;
use crate::threads::{joined, share};

/// What a search found in each folder, by which the next can skip those that have not changed.
#[derive(Default, Serialize, Deserialize)]
pub struct Folders {
    pub folders: HashMap<String, Listing>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Listing {
    /// The folder's inode, and the seconds and nanoseconds of its last change.
    stamp: (u64, i64, i64),
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    env_files: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    folders: Vec<String>,
    /// It has a `.git` folder. Only git can tell a repository of its own from a leftover.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    is_doubtful: bool,
}

pub struct Search {
    pub files: Vec<TreePath>,
    /// Some of them that are known to be `Exposure::Ignored`.
    pub ignored: Vec<TreePath>,
    pub folders: Folders,
}

impl Repo {
    /// Every `.env*` file that is tracked or not inside an ignored folder, whether or not it is ignored.
    pub fn env_files(&self) -> Result<Vec<TreePath>> {
        self.search(Folders::default).map(|search| search.files)
    }

    /// The same, without reading a folder that is as `earlier` has it.
    pub fn search(&self, earlier: impl FnOnce() -> Folders) -> Result<Search> {
        let tracked =
            Waiting::start(self.git().args(["ls-files", "-z", "--", ".env*", "*/.env*"]))?;
        let mut git = self.git();
        git.args(["check-ignore", "-z", "--no-index", "--verbose", "--non-matching", "--stdin"]);
        let mut rules = Dialogue::start(git.env("GIT_FLUSH", "1"))?;
        let (began, walked) =
            (jiff::Timestamp::now().as_second(), self.walk(&earlier(), &mut rules));
        // If git is broken, only `ls-files` says how.
        let mut listed: Vec<_> = fields(&tracked.finish(b"")?).map(path_of).collect();
        let (mut files, mut doubtful, mut folders) = (Vec::new(), Vec::new(), HashMap::new());
        for (folder, listing) in walked? {
            files.extend(listing.env_files.iter().filter_map(|name| folder.join(name)));
            doubtful.extend(listing.is_doubtful.then(|| format!(":(literal){folder}")));
            // A second change within a tick of the file system's clock would leave the same stamp.
            if listing.stamp.1 < began - 2 {
                folders.insert(folder.as_str().to_owned(), listing);
            }
        }
        // While git is here, it is asked what a change would have to start another to ask.
        let tracked: HashSet<_> = listed.iter().filter_map(TreePath::new).collect();
        let is_plain =
            |file: &&TreePath| !tracked.contains(file) && !file.under(&self.root).is_symlink();
        let untracked = files.iter().filter(is_plain).cloned().collect();
        let [_, ignored] = by_rules(&mut rules, untracked).map_err(cannot_run)?;
        if !doubtful.is_empty() {
            let mut arguments = [&["--others"], &WITH_ENV_FILES[..], &["--"]].concat();
            arguments.extend(doubtful.iter().map(String::as_str));
            listed.extend(self.list_files(&arguments)?);
        }
        files.extend(listed.iter().filter(|path| is_env_file(path)).filter_map(TreePath::new));
        files.sort();
        files.dedup();
        Ok(Search { files, ignored, folders: Folders { folders } })
    }

    fn walk(&self, earlier: &Folders, rules: &mut Dialogue) -> Result<Vec<(TreePath, Listing)>> {
        // As in git, a folder that cannot be read is passed over.
        let list = |folder: &TreePath| {
            let place = folder.under(&self.root);
            let stamp = place.metadata().map(|it| (it.ino(), it.ctime(), it.ctime_nsec())).ok()?;
            let same =
                earlier.folders.get(folder.as_str()).filter(|listing| listing.stamp == stamp);
            let listing =
                same.cloned().or_else(|| read(&place, folder.as_str().is_empty()).ok())?;
            Some((folder.clone(), Listing { stamp, ..listing }))
        };
        let (mut all, mut level) = (Vec::new(), vec![TreePath::default()]);
        while !level.is_empty() {
            let lists =
                share(&level, 32, |batches| Vec::from_iter(batches.flatten().filter_map(list)));
            let mut below = Vec::new();
            for (folder, listing) in lists.into_iter().flatten() {
                below.extend(listing.folders.iter().filter_map(|name| folder.join(name)));
                all.push((folder, listing));
            }
            [level, _] = by_rules(rules, below).map_err(cannot_run)?;
        }
        Ok(all)
    }
}

fn read(folder: &Path, is_root: bool) -> io::Result<Listing> {
    let mut listing = Listing::default();
    for entry in folder.read_dir()? {
        let entry = entry?;
        let Ok(kind) = entry.file_type() else { continue };
        let name = entry.file_name();
        let is_env = name.as_bytes().starts_with(b".env");
        match name.as_bytes() {
            b".git" if is_root => {}
            // As a file, it marks a submodule or another work tree.
            b".git" => return Ok(Listing { is_doubtful: kind.is_dir(), ..Listing::default() }),
            _ if is_env && (kind.is_file() || kind.is_symlink()) => {
                listing.env_files.extend(name.into_string())
            }
            // A folder named .env is a virtualenv.
            _ if !is_env && kind.is_dir() => listing.folders.extend(name.into_string()),
            _ => {}
        }
    }
    Ok(listing)
}

/// Those of `paths` that no rule ignores, and the others.
fn by_rules(rules: &mut Dialogue, mut paths: Vec<TreePath>) -> io::Result<[Vec<TreePath>; 2]> {
    // In order, git reads each folder's rules once. With `./`, no name is read as pathspec magic.
    paths.sort();
    let questions: String = paths.iter().flat_map(|it| ["./", it.as_str(), "\0"]).collect();
    let Dialogue { requests, answers, .. } = rules;
    std::thread::scope(|scope| {
        // What does not fit the pipe is written while the answers are read.
        let (first, rest) = questions.as_bytes().split_at(questions.len().min(512));
        requests.write_all(first)?;
        let asking = (!rest.is_empty()).then(|| scope.spawn(|| requests.write_all(rest)));
        let (mut parted, mut pattern) = ([Vec::new(), Vec::new()], Vec::new());
        for path in paths {
            // The rule's file, line and pattern, which are empty if none matches, and the path.
            answers.skip_until(0)?;
            answers.skip_until(0)?;
            pattern.clear();
            answers.read_until(0, &mut pattern)?;
            if answers.skip_until(0)? == 0 {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
            parted[usize::from(!matches!(pattern[..], [0 | b'!', ..]))].push(path);
        }
        asking.map(joined).transpose().map(|_| parted)
    })
}
