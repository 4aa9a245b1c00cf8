//! Finds the `.env*` files of a work tree.
//!
//! `git ls-files --others` would do it, but on one core, and it looks each name up in the index. So the
//! folders are read here, a level at a time, and git only says which of them are ignored.

use std::collections::{HashMap, HashSet};
use std::io::{self, BufRead, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Repo;
use super::command::{Dialogue, Waiting, attempt, cannot_run, fields};
use super::discover::pointer;
use super::files::{WITH_ENV_FILES, is_env_file, path_of};
use crate::error::Result;
use crate::fs::TreePath;
use crate::threads::{joined, share};

/// What a search found in each folder, by which the next can skip those that have not changed.
#[derive(Default, Serialize, Deserialize)]
pub struct Folders {
    pub folders: HashMap<String, Listing>,
    /// The tracked env files. Only those in ignored folders would not be found without this.
    tracked: Vec<TreePath>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Listing {
    /// The folder's inode, and the seconds and nanoseconds of its last change.
    stamp: (u64, i64, i64),
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    env_files: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    folders: Vec<String>,
    /// It has a `.git`. Only git can tell a repository of its own from a leftover.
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
        self.search(None).map(|search| search.files)
    }

    /// The same. Given an `earlier` search, it reads neither git's index nor a folder that is as it was.
    pub fn search(&self, earlier: Option<Folders>) -> Result<Search> {
        let start = || Waiting::start(self.git().args(["ls-files", "-z", "--", "*.env*"]));
        let (index, earlier) =
            (earlier.is_none().then(start).transpose()?, earlier.unwrap_or_default());
        let mut git = self.git();
        git.args(["check-ignore", "-z", "--no-index", "--verbose", "--non-matching", "--stdin"]);
        let mut rules = Dialogue::start(git.env("GIT_FLUSH", "1"))?;
        let (began, walked) = (jiff::Timestamp::now().as_second(), self.walk(&earlier, &mut rules));
        // If git is broken, only `ls-files` says how.
        let (is_fresh, listed) = (index.is_some(), index.map(|git| git.finish(b"")).transpose()?);
        let tracked =
            listed.map_or(earlier.tracked, |listed| env_files_among(fields(&listed).map(path_of)));
        let (mut files, mut doubtful, mut folders) = (Vec::new(), Vec::new(), HashMap::new());
        for (folder, listing) in walked? {
            files.extend(listing.env_files.iter().filter_map(|name| folder.join(name)));
            doubtful.extend(listing.is_doubtful.then(|| format!(":(literal){folder}")));
            // A second change within a tick of the file system's clock would leave the same stamp.
            if listing.stamp.1 < began - 2 {
                folders.insert(folder.as_str().to_owned(), listing);
            }
        }
        // A submodule that is not checked out has no `.git`.
        for module in self.submodules(&files)? {
            let held = files.extract_if(.., |file| module.holds(file)).count();
            doubtful.extend((held > 0).then(|| format!(":(literal){module}")));
        }
        // While git is here, it is asked what a change would have to start another to ask.
        let known: HashSet<_> = tracked.iter().collect();
        let is_plain = |file: &&TreePath| {
            is_fresh && !known.contains(file) && !file.under(&self.root).is_symlink()
        };
        let untracked = files.iter().filter(is_plain).cloned().collect();
        let [_, ignored] = by_rules(&mut rules, untracked).map_err(cannot_run)?;
        if !doubtful.is_empty() {
            let mut arguments = [&["--others"], &WITH_ENV_FILES[..], &["--"]].concat();
            arguments.extend(doubtful.iter().map(String::as_str));
            files.extend(env_files_among(self.list_files(&arguments)?.into_iter()));
        }
        files.extend(tracked.iter().cloned());
        files.sort();
        files.dedup();
        Ok(Search { files, ignored, folders: Folders { folders, tracked } })
    }

    /// The folders that `.gitmodules` names, unless none of `files` could lie in one.
    fn submodules(&self, files: &[TreePath]) -> Result<Vec<TreePath>> {
        if files.iter().all(|file| !file.as_str().contains('/'))
            || !self.root.join(".gitmodules").is_file()
        {
            return Ok(Vec::new());
        }
        let question =
            ["config", "-z", "--file", ".gitmodules", "--get-regexp", r"^submodule\..*\.path$"];
        let answer = attempt(self.git().args(question), b"")?.stdout;
        let path = |field| TreePath::new(str::from_utf8(field).ok()?.split_once('\n')?.1);
        Ok(fields(&answer).filter_map(path).collect())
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
            let unknown =
                below.extract_if(.., |it| !earlier.folders.contains_key(it.as_str())).collect();
            [level, _] = by_rules(rules, unknown).map_err(cannot_run)?;
            level.append(&mut below);
        }
        // Whether a folder has been ignored since the earlier search matters only if it holds something.
        let holds_any = |(folder, listing): &&(TreePath, Listing)| {
            let is_known =
                !folder.as_str().is_empty() && earlier.folders.contains_key(folder.as_str());
            is_known && !listing.env_files.is_empty()
        };
        let holders = all.iter().filter(holds_any).map(|(folder, _)| folder.clone()).collect();
        let [_, ignored] = by_rules(rules, holders).map_err(cannot_run)?;
        all.retain(|(folder, _)| ignored.binary_search(folder).is_err());
        Ok(all)
    }
}

fn env_files_among(paths: impl Iterator<Item = PathBuf>) -> Vec<TreePath> {
    paths.filter(|path| is_env_file(path)).filter_map(TreePath::new).collect()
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
            b".git" => {
                // A pointer that leads somewhere marks a submodule or another work tree.
                let target = kind.is_file().then(|| pointer(entry.path(), "gitdir: ")).flatten();
                let is_doubtful = !target.is_some_and(|target| target.join("HEAD").exists());
                return Ok(Listing { is_doubtful, ..Listing::default() });
            }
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

/// Those of `paths` that no rule ignores, and the others, each in order.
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
