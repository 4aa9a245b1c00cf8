//! Finds a repository's folder in the user's state folder, after any moves and copies.
//!
//! The folder is named after the path at which the repository was first used, and is never renamed. A
//! repository finds it through its `Locations`. A new clone has none, and finds the folder of an earlier
//! clone by the path alone; for that, a repository that moves leaves a symlink named after its new path.
//! A copy of a repository gets a copy of the folder.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::locations::{Locations, is_users_own};
use super::record;
use super::user_folders::STATE;
use crate::crypto::digest;
use crate::error::Result;
use crate::fs::{self, real_path};

const OWNER: &str = "owner.json";

/// The repository that last used a state folder.
#[derive(PartialEq, Serialize, Deserialize)]
struct Owner {
    common_dir: String,
}

pub struct StateFolder {
    pub path: PathBuf,
    /// Another repository uses it: this one is a copy, and needs a folder of its own.
    pub is_shared: bool,
    /// More folders with state of this repository, made while `path` was out of reach.
    pub others: Vec<PathBuf>,
}

impl StateFolder {
    /// `last_seen` is where the common git directory was at the last change. Creates nothing.
    pub fn find(
        common_dir: &Path,
        locations: &Locations,
        last_seen: Option<&Path>,
    ) -> Result<Self> {
        let preferred = STATE.preferred()?;
        let mut roots = vec![preferred.clone()];
        roots.extend(STATE.remembered().into_iter().chain(STATE.usual()));
        roots.dedup();

        // The user may have moved the whole state folder, or the home folder.
        let recorded: Vec<_> = locations.states.iter().map(PathBuf::from).collect();
        let under = |root: &PathBuf| -> Vec<_> {
            recorded.iter().filter_map(|folder| Some(root.join(folder.file_name()?))).collect()
        };
        let named = STATE.named().iter().flat_map(under).collect();
        let mut found = [named, recorded.clone(), roots.iter().flat_map(under).collect()].concat();
        found.retain(|folder| folder.is_dir() && is_users_own(folder));
        let is_taken = |folder: &Path| is_used_by_another(folder, common_dir, last_seen);
        if found.is_empty() {
            for root in &roots {
                found.extend(find_by_path(root, common_dir, is_taken));
                found.extend(last_seen.map(|path| root.join(folder_name(path))));
            }
            found.retain(|folder| folder.is_dir() && is_users_own(folder));
        }

        let mut distinct = Vec::new();
        for folder in found.iter().map(|folder| real_path(folder)) {
            if !distinct.contains(&folder) {
                distinct.push(folder);
            }
        }
        let (taken, mut free): (Vec<_>, Vec<_>) = distinct.into_iter().partition(|it| is_taken(it));
        let (path, is_shared) = match taken.into_iter().next() {
            _ if !free.is_empty() => (free.remove(0), false),
            Some(original) => (original, true),
            None => (unused_name(&real_path(&preferred), common_dir), false),
        };
        Ok(Self { path, is_shared, others: free })
    }

    /// Replaces a shared folder with a copy of it. Logs and drafts stay with the original.
    pub fn separate(&mut self, common_dir: &Path) -> Result<()> {
        let copy = unused_name(self.path.parent().unwrap_or(&self.path), common_dir);
        let is_left_out = |inside: &Path| {
            let is_named = |name: &OsStr| name == "logs" || name == "drafts";
            inside == Path::new(OWNER) || inside.iter().nth(1).is_some_and(is_named)
        };
        fs::copy_folder(&self.path, &copy, &is_left_out)?;
        (self.path, self.is_shared) = (copy, false);
        Ok(())
    }
}

/// Whether the folder says that it belongs to the repository at `common_dir`.
pub fn is_claimed(folder: &Path, common_dir: &Path) -> bool {
    read_owner(folder).is_some_and(|owner| owner == common_dir)
}

/// Marks the folder as that of the repository at `common_dir`, and lets a later clone there find it.
pub fn claim(folder: &Path, common_dir: &Path) -> Result<()> {
    let owner = Owner { common_dir: common_dir.to_string_lossy().into_owned() };
    record::write(&folder.join(OWNER), &owner)?;
    add_alias(folder, common_dir);
    Ok(())
}

/// Lets `find_by_path` find `folder` under the name of `path`. Only a new clone needs that, so a file
/// system without symlinks stops nothing.
pub fn add_alias(folder: &Path, path: &Path) {
    let Some((root, name)) = folder.parent().zip(folder.file_name()) else { return };
    if folder.is_dir() && find_by_path(root, path, |other| other != folder).is_none() {
        _ = fs::link(&unused_name(root, path), name.as_ref());
    }
}

/// The first folder in `root` that is named after `path` and is not taken.
pub fn find_by_path(root: &Path, path: &Path, is_taken: impl Fn(&Path) -> bool) -> Option<PathBuf> {
    let existing = names(root, path).take_while(|folder| folder.symlink_metadata().is_ok());
    existing.map(|folder| real_path(&folder)).find(|folder| folder.is_dir() && !is_taken(folder))
}

/// A name in `root` for the state of `path`, which nothing has yet.
pub fn unused_name(root: &Path, path: &Path) -> PathBuf {
    names(root, path).find(|folder| folder.symlink_metadata().is_err()).unwrap_or_default()
}

fn names(root: &Path, path: &Path) -> impl Iterator<Item = PathBuf> {
    let name = folder_name(path);
    (1..).map(move |number| match number {
        1 => root.join(&name),
        _ => root.join(format!("{name}-{number}")),
    })
}

/// `shop-3f9a1c0b72de`: a name for people, and a hash of the path.
pub fn folder_name(path: &Path) -> String {
    let named = if path.ends_with(".git") { path.parent().unwrap_or(path) } else { path };
    let name = named.file_name().unwrap_or_default().to_string_lossy();
    let name: String =
        name.chars().filter(|c| c.is_alphanumeric() || "-_".contains(*c)).take(40).collect();
    format!("{name}-{}", digest(path.as_os_str().as_bytes(), 12))
}

fn read_owner(folder: &Path) -> Option<PathBuf> {
    record::read::<Owner>(&folder.join(OWNER)).ok()?.map(|owner| owner.common_dir.into())
}

/// Whether a repository other than the one at `common_dir` exists and uses this folder.
fn is_used_by_another(folder: &Path, common_dir: &Path, last_seen: Option<&Path>) -> bool {
    let inode = |path: &Path| path.metadata().ok().map(|it| (it.dev(), it.ino()));
    let is_another = |other: &Path| other.join("env").is_dir() && inode(other) != inode(common_dir);
    let Some(owner) = read_owner(folder) else {
        // A folder that names no owner belongs to the repository that it is named after.
        return last_seen
            .is_some_and(|seen| folder.ends_with(folder_name(seen)) && is_another(seen));
    };
    let lists_folder = |locations: Locations| {
        locations.states.iter().any(|state| Path::new(state).file_name() == folder.file_name())
    };
    is_another(&owner) && Locations::read(&owner).is_ok_and(lists_folder)
}
