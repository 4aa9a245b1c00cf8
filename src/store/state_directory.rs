//! Finds a repository's state directory, even after the repository was moved or copied.
//!
//! The directory is named after the path at which the repository was first used, and is never
//! renamed. The repository finds it through its `Locations`.
//!
//! A copy of a repository gets its own directory, and so does a new clone at the path of an earlier
//! clone. That directory *inherits* from the earlier directory: it can restore the earlier backups.
//! A new clone can search only by path, so a repository that moves adds a symlink named after its
//! new path.

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::locations::{Locations, belongs_to_user};
use super::record;
use super::user_directories::STATE_HOME;
use crate::crypto::digest;
use crate::error::Result;
use crate::fs::{self, NOWHERE, real_path};
use crate::git::Repo;

const OWNER_FILE: &str = "owner.json";
const INHERITED_FILE: &str = "earlier.json";

/// `owner.json`: the repository that last used a state directory.
#[derive(Serialize, Deserialize)]
struct OwnerRecord {
    common_dir: String,
}

/// `earlier.json`: the state directories that a state directory inherits from.
#[derive(Default, Serialize, Deserialize)]
struct InheritedRecord {
    #[serde(rename = "folders")]
    directories: Vec<InheritedDirectory>,
}

/// The state directory of a repository that this repository was copied from, or replaced.
#[derive(Clone, Serialize, Deserialize)]
pub struct InheritedDirectory {
    /// Stored as a name only, if the directory has the same parent as this repository's directory.
    #[serde(rename = "folder")]
    pub path: PathBuf,
    /// Backups that are made in the directory after this time are not inherited.
    pub until: Timestamp,
}

/// The repository that a state directory belongs to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Owner {
    ThisRepo,
    /// The repository that this repository was copied from.
    Original,
    /// A repository that was at the same path before. It may be a different project.
    Predecessor,
}

/// The state directory that was found for a repository.
pub struct StateDirectory {
    pub path: PathBuf,
    pub owner: Owner,
    /// More directories with the same kind of owner. A repository has several directories if the
    /// first could not be reached for a time.
    pub extra_paths: Vec<PathBuf>,
}

impl StateDirectory {
    /// Finds the directory, or chooses the path for a new directory. Creates nothing.
    /// `last_common_dir` is where the common git directory was at the last change.
    pub fn find(
        common_dir: &Path,
        locations: &Locations,
        last_common_dir: Option<&Path>,
    ) -> Result<Self> {
        let preferred_root = STATE_HOME.preferred_dir()?;
        let mut roots = vec![preferred_root.clone()];
        roots.extend(STATE_HOME.remembered_dir());
        roots.extend(STATE_HOME.default_dir());
        roots.dedup();
        let is_taken = |path: &PathBuf| is_used_by_other_repo(path, common_dir, last_common_dir);

        let mut found = existing_dirs(recorded_candidates(locations, &roots));
        let mut predecessors = Vec::new();
        if found.is_empty() {
            let candidates = candidates_by_path(&roots, common_dir, last_common_dir);
            // A repository without recorded locations can have a directory without `owner.json`.
            // The lock file shows that this repository has used a state directory before.
            let has_used_state_dir = common_dir.join("env/shared.lock").exists();
            for directory in existing_dirs(candidates) {
                if has_used_state_dir && read_owner(&directory).is_none() {
                    found.push(directory);
                } else if !is_taken(&directory) {
                    predecessors.push(directory);
                }
            }
            // Prefer the newest predecessor.
            predecessors.reverse();
        }
        let (originals, own): (Vec<_>, Vec<_>) = found.into_iter().partition(is_taken);
        let by_preference = [
            (Owner::ThisRepo, own),
            (Owner::Original, originals),
            (Owner::Predecessor, predecessors),
        ];
        for (owner, mut paths) in by_preference {
            if !paths.is_empty() {
                let path = paths.remove(0);
                return Ok(Self { path, owner, extra_paths: paths });
            }
        }
        let path = unused_path(&real_path(&preferred_root), common_dir);
        Ok(Self { path, owner: Owner::ThisRepo, extra_paths: Vec::new() })
    }

    /// Like `find`, but where there is no usable HOME or no git directory, the result is a directory
    /// that is empty and cannot be created.
    pub fn find_for_reading(
        repo: &Repo,
        locations: &Locations,
        last_common_dir: Option<&Path>,
    ) -> Result<Self> {
        if STATE_HOME.usable_dir().is_some() && repo.common_dir != Path::new(NOWHERE) {
            let found = Self::find(&repo.common_dir, locations, last_common_dir)?;
            // The permissions of a predecessor are dropped by `fork`, which needs git.
            if found.owner != Owner::Predecessor || !repo.lacks_git() {
                return Ok(found);
            }
        }
        Ok(Self { path: NOWHERE.into(), owner: Owner::ThisRepo, extra_paths: Vec::new() })
    }

    /// Creates a directory for the repository at `common_dir` that inherits from this directory.
    /// No value is copied: the backups stay where they are, so that a purge finds them in one
    /// place.
    pub fn fork(&self, common_dir: &Path) -> Result<Self> {
        let root = self.path.parent().unwrap_or(&self.path);
        let new_path = unused_path(root, common_dir);
        let mut directories = Vec::new();
        for path in [&self.path].into_iter().chain(&self.extra_paths) {
            directories.push(InheritedDirectory { path: path.clone(), until: Timestamp::now() });
            directories.extend(inherited_dirs(path)?);
        }
        for directory in &mut directories {
            directory.path = directory.path.strip_prefix(root).unwrap_or(&directory.path).into();
        }
        record::write(&new_path.join(INHERITED_FILE), &InheritedRecord { directories })?;

        let mut names = vec![".gitignore", "keys.json", "secrets.json"];
        // A predecessor may be a different project, so its permissions and its hub do not apply.
        if self.owner == Owner::Original {
            names.extend(["allowed.json", "references.json", "hub.json"]);
        }
        // This file marks the directory as complete, so it is copied last.
        names.push("format.json");
        for name in names {
            if let Some(bytes) = fs::read(&self.path.join(name))? {
                fs::write_private(&new_path.join(name), &bytes)?;
            }
        }
        Ok(Self { path: new_path, owner: Owner::ThisRepo, extra_paths: Vec::new() })
    }
}

/// The directories that `state_dir` inherits from, with full paths and without duplicates.
pub fn inherited_dirs(state_dir: &Path) -> Result<Vec<InheritedDirectory>> {
    let stored: InheritedRecord =
        record::read_unless_damaged(&state_dir.join(INHERITED_FILE))?.unwrap_or_default();
    let mut directories: Vec<InheritedDirectory> = Vec::new();
    for InheritedDirectory { path, until } in stored.directories {
        let path = state_dir.with_file_name(path);
        if directories.iter().all(|known| known.path != path) {
            directories.push(InheritedDirectory { path, until });
        }
    }
    Ok(directories)
}

/// The directories next to `state_dir` that inherit from it.
pub fn dirs_inheriting_from(state_dir: &Path) -> Result<Vec<PathBuf>> {
    let names = fs::list_directory(state_dir.parent().unwrap_or(state_dir))?;
    let siblings = names.into_iter().map(|name| state_dir.with_file_name(name));
    let inherits = |sibling: &Path| {
        inherited_dirs(sibling).is_ok_and(|all| all.iter().any(|source| source.path == state_dir))
    };
    Ok(siblings.filter(|sibling| !sibling.is_symlink() && inherits(sibling)).collect())
}

/// The paths at which the directories in `locations` may be, with the preferred path first. Their
/// names are also tried in each root, because the user may have moved a whole root, or HOME.
fn recorded_candidates(locations: &Locations, roots: &[PathBuf]) -> Vec<PathBuf> {
    let recorded: Vec<_> = locations.state_dirs.iter().map(PathBuf::from).collect();
    let same_names_in = |root: &PathBuf| -> Vec<_> {
        recorded.iter().filter_map(|path| Some(root.join(path.file_name()?))).collect()
    };
    let mut candidates = Vec::new();
    if let Some(configured_root) = STATE_HOME.configured_dir() {
        candidates.extend(same_names_in(&configured_root));
    }
    candidates.extend(recorded.iter().cloned());
    candidates.extend(roots.iter().flat_map(same_names_in));
    candidates
}

/// The paths in `roots` that are named after the repository's current path, or its last known path.
fn candidates_by_path(
    roots: &[PathBuf],
    common_dir: &Path,
    last_common_dir: Option<&Path>,
) -> Vec<PathBuf> {
    let mut candidates: Vec<_> =
        roots.iter().flat_map(|root| dirs_named_after(root, common_dir)).collect();
    if let Some(path) = last_common_dir {
        candidates.extend(roots.iter().map(|root| root.join(directory_name(path))));
    }
    candidates
}

/// The real paths of the `candidates` that exist and belong to the user, without duplicates.
fn existing_dirs(candidates: Vec<PathBuf>) -> Vec<PathBuf> {
    let mut directories = Vec::new();
    for candidate in candidates.iter().filter(|path| path.is_dir() && belongs_to_user(path)) {
        let real = real_path(candidate);
        if !directories.contains(&real) {
            directories.push(real);
        }
    }
    directories
}

/// Whether the `owner.json` in `state_dir` names the repository at `common_dir`.
pub fn is_owned_by(state_dir: &Path, common_dir: &Path) -> bool {
    read_owner(state_dir).is_some_and(|owner| owner == common_dir)
}

/// Records that `state_dir` belongs to the repository at `common_dir`, and adds an alias so that a
/// later clone at that path finds the directory.
pub fn set_owner(state_dir: &Path, common_dir: &Path) -> Result<()> {
    let owner = OwnerRecord { common_dir: common_dir.to_string_lossy().into_owned() };
    record::write(&state_dir.join(OWNER_FILE), &owner)?;
    add_alias(state_dir, common_dir);
    Ok(())
}

/// Adds a symlink so that `dirs_named_after` finds `directory` for `path`. Only a new clone needs
/// the symlink, so an error is ignored, for example on a file system without symlinks.
pub fn add_alias(directory: &Path, path: &Path) {
    let (Some(root), Some(name)) = (directory.parent(), directory.file_name()) else { return };
    if directory.is_dir() && dirs_named_after(root, path).all(|other| other != directory) {
        _ = fs::create_symlink(&unused_path(root, path), name.as_ref());
    }
}

/// The real paths of the directories in `root` that are named after `path`, oldest first.
pub fn dirs_named_after(root: &Path, path: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    numbered_paths(root, path)
        .take_while(|candidate| candidate.symlink_metadata().is_ok())
        .map(|candidate| real_path(&candidate))
        .filter(|candidate| candidate.is_dir())
}

/// The first path in `root` that is named after `path` and does not exist yet.
pub fn unused_path(root: &Path, path: &Path) -> PathBuf {
    let mut candidates = numbered_paths(root, path);
    candidates.find(|candidate| candidate.symlink_metadata().is_err()).unwrap_or_default()
}

/// `root/NAME`, `root/NAME-2`, `root/NAME-3` and so on, where NAME is `directory_name(path)`.
fn numbered_paths(root: &Path, path: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let root = root.to_owned();
    let name = directory_name(path);
    (1..).map(move |number| match number {
        1 => root.join(&name),
        _ => root.join(format!("{name}-{number}")),
    })
}

/// The name of the state directory for `path`, such as `shop-3f9a1c0b72de`: a readable name,
/// followed by a hash of the whole path.
pub fn directory_name(path: &Path) -> String {
    let project = if path.ends_with(".git") { path.parent().unwrap_or(path) } else { path };
    let name = project.file_name().unwrap_or_default().to_string_lossy();
    let name: String =
        name.chars().filter(|c| c.is_alphanumeric() || "-_".contains(*c)).take(40).collect();
    format!("{name}-{}", digest(path.as_os_str().as_encoded_bytes(), 12))
}

/// The common git directory that `owner.json` names.
fn read_owner(state_dir: &Path) -> Option<PathBuf> {
    let owner = record::read::<OwnerRecord>(&state_dir.join(OWNER_FILE)).ok()??;
    Some(owner.common_dir.into())
}

/// Whether `state_dir` is used by an existing repository other than the repository at `common_dir`.
pub fn is_used_by_other_repo(
    state_dir: &Path,
    common_dir: &Path,
    last_common_dir: Option<&Path>,
) -> bool {
    let is_other_repo =
        |other: &Path| other.join("env").is_dir() && fs::file_id(other) != fs::file_id(common_dir);
    let Some(owner) = read_owner(state_dir) else {
        // A directory without `owner.json` belongs to the repository that it is named after.
        return last_common_dir
            .is_some_and(|last| state_dir.ends_with(directory_name(last)) && is_other_repo(last));
    };
    let lists_state_dir = |locations: Locations| {
        locations.state_dirs.iter().any(|path| Path::new(path).file_name() == state_dir.file_name())
    };
    is_other_repo(&owner) && Locations::read(&owner).is_ok_and(lists_state_dir)
}
