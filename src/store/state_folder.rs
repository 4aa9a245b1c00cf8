//! Finds a repository's folder in the user's state folder, after any moves and copies.
//!
//! The folder is named after the path at which the repository was first used, and is never renamed. A
//! repository finds it through its `Locations`. A copy of a repository, and a new clone in the place of an
//! earlier one, get a folder of their own that names the earlier folder, whose backups they can restore.
//! A new clone goes by the path alone, so a repository that moves leaves a symlink named after its new path.

use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::locations::{Locations, is_users_own};
use super::record;
use super::user_folders::STATE;
use crate::crypto::digest;
use crate::error::Result;
use crate::fs::{self, real_path};

const OWNER: &str = "owner.json";
const EARLIER: &str = "earlier.json";

/// The repository that last used a state folder.
#[derive(Serialize, Deserialize)]
struct Owner {
    common_dir: String,
}

/// The state folder of a repository that this one was copied from, or took the place of.
#[derive(Clone, Serialize, Deserialize)]
pub struct EarlierFolder {
    /// Its name, beside this repository's folder, or its path.
    pub folder: PathBuf,
    /// The backups that it gets after this time are not this repository's.
    pub until: Timestamp,
}

#[derive(Default, Serialize, Deserialize)]
struct Earlier {
    folders: Vec<EarlierFolder>,
}

/// Whose folder was found.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    Own,
    /// That of the repository that this one is a copy of.
    Original,
    /// That of a repository that was at this path before, which may be another project.
    Predecessor,
}

pub struct StateFolder {
    pub path: PathBuf,
    pub origin: Origin,
    /// More folders of the same origin. A repository has several if one was out of reach for a time.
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
        let is_taken = |folder: &PathBuf| is_used_by_another(folder, common_dir, last_seen);

        let mut found = existing(recorded_folders(locations, &roots));
        let mut predecessors = Vec::new();
        if found.is_empty() {
            let mut by_path: Vec<_> =
                roots.iter().flat_map(|root| named_after(root, common_dir)).collect();
            if let Some(path) = last_seen {
                by_path.extend(roots.iter().map(|root| root.join(folder_name(path))));
            }
            // A repository with no record can have a folder that names no owner. Its lock shows that it
            // has used one.
            let has_used_one = common_dir.join("env/shared.lock").exists();
            (found, predecessors) = existing(by_path)
                .into_iter()
                .partition(|folder| has_used_one && read_owner(folder).is_none());
            predecessors.retain(|folder| !is_taken(folder));
            predecessors.reverse();
        }
        let (originals, own): (Vec<_>, Vec<_>) = found.into_iter().partition(is_taken);
        let choices = [
            (Origin::Own, own),
            (Origin::Original, originals),
            (Origin::Predecessor, predecessors),
        ];
        Ok(match choices.into_iter().find(|(_, folders)| !folders.is_empty()) {
            Some((origin, mut others)) => Self { path: others.remove(0), origin, others },
            None => Self {
                path: unused_name(&real_path(&preferred), common_dir),
                origin: Origin::Own,
                others: Vec::new(),
            },
        })
    }

    /// Starts a folder of the repository's own from another's. No value is copied: the backups stay where
    /// they are, so that a purge has one place to remove them from.
    pub fn separate(&self, common_dir: &Path) -> Result<Self> {
        let root = self.path.parent().unwrap_or(&self.path);
        let path = unused_name(root, common_dir);
        let mut folders = Vec::new();
        for folder in [&self.path].into_iter().chain(&self.others) {
            folders.push(EarlierFolder { folder: folder.clone(), until: Timestamp::now() });
            folders.extend(earlier_folders(folder)?);
        }
        for earlier in &mut folders {
            earlier.folder = earlier.folder.strip_prefix(root).unwrap_or(&earlier.folder).into();
        }
        record::write(&path.join(EARLIER), &Earlier { folders })?;

        let mut names = vec![".gitignore", "keys.json", "secrets.json"];
        // What the user allowed for one project does not hold for the next.
        if self.origin == Origin::Original {
            names.extend(["allowed.json", "hub.json"]);
        }
        for name in names.into_iter().chain(["format.json"]) {
            if let Some(bytes) = fs::read(&self.path.join(name))? {
                fs::write_private(&path.join(name), &bytes)?;
            }
        }
        Ok(Self { path, origin: Origin::Own, others: Vec::new() })
    }
}

/// The folders that `state` was started from, each once and by its whole path.
pub fn earlier_folders(state: &Path) -> Result<Vec<EarlierFolder>> {
    let earlier: Earlier = record::read_replaceable(&state.join(EARLIER))?.unwrap_or_default();
    let mut folders: Vec<EarlierFolder> = Vec::new();
    for EarlierFolder { folder, until } in earlier.folders {
        let folder = state.with_file_name(folder);
        if folders.iter().all(|known| known.folder != folder) {
            folders.push(EarlierFolder { folder, until });
        }
    }
    Ok(folders)
}

/// The folders that were started from `state`.
pub fn later_folders(state: &Path) -> Result<Vec<PathBuf>> {
    let names = fs::list(state.parent().unwrap_or(state))?;
    let folders = names.into_iter().map(|name| state.with_file_name(name));
    let names_state = |folder: &PathBuf| {
        earlier_folders(folder).is_ok_and(|all| all.iter().any(|earlier| earlier.folder == state))
    };
    Ok(folders.filter(|folder| !folder.is_symlink() && names_state(folder)).collect())
}

/// Where the recorded folders may be. The user may have moved the whole state folder, or HOME.
fn recorded_folders(locations: &Locations, roots: &[PathBuf]) -> Vec<PathBuf> {
    let recorded: Vec<_> = locations.states.iter().map(PathBuf::from).collect();
    let under = |root: &PathBuf| -> Vec<_> {
        recorded.iter().filter_map(|folder| Some(root.join(folder.file_name()?))).collect()
    };
    let named = STATE.named().iter().flat_map(under).collect();
    [named, recorded.clone(), roots.iter().flat_map(under).collect()].concat()
}

/// The real paths of the user's folders among `candidates`, each once.
fn existing(candidates: Vec<PathBuf>) -> Vec<PathBuf> {
    let mut folders = Vec::new();
    for folder in candidates.iter().filter(|folder| folder.is_dir() && is_users_own(folder)) {
        let real = real_path(folder);
        if !folders.contains(&real) {
            folders.push(real);
        }
    }
    folders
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

/// Lets `named_after` find `folder` under the name of `path`. Only a new clone needs that, so a file
/// system without symlinks stops nothing.
pub fn add_alias(folder: &Path, path: &Path) {
    let Some((root, name)) = folder.parent().zip(folder.file_name()) else { return };
    if folder.is_dir() && named_after(root, path).all(|other| other != folder) {
        _ = fs::link(&unused_name(root, path), name.as_ref());
    }
}

/// The folders in `root` that are named after `path`, oldest first.
pub fn named_after(root: &Path, path: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let used = names(root, path).take_while(|folder| folder.symlink_metadata().is_ok());
    used.map(|folder| real_path(&folder)).filter(|folder| folder.is_dir())
}

/// A name in `root` for the state of `path`, which nothing has yet.
pub fn unused_name(root: &Path, path: &Path) -> PathBuf {
    names(root, path).find(|folder| folder.symlink_metadata().is_err()).unwrap_or_default()
}

fn names(root: &Path, path: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let (root, name) = (root.to_owned(), folder_name(path));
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
pub fn is_used_by_another(folder: &Path, common_dir: &Path, last_seen: Option<&Path>) -> bool {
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
