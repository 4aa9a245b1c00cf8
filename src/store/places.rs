//! Opens a work tree's store: where its data lies, and the locks on it.

use std::cell::OnceCell;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Store;
use super::locations::{Locations, prefer};
use super::record::{self, Empty};
use super::state_folder::{self, Origin, StateFolder};
use super::user_folders::{DATA, STATE};
use crate::crypto::random_id;
use crate::error::{Error, Result};
use crate::fs::{self, Lock};
use crate::git::Repo;
use crate::notes::Notes;

const WORKTREE: &str = "worktree.json";

/// Who this work tree is, and where it was at its last change.
#[derive(PartialEq, Serialize, Deserialize)]
struct Worktree {
    id: String,
    root: String,
    common_dir: String,
    /// The name of its folder in the repository's state folder. Without it, that is named after `root`.
    #[serde(default)]
    folder: Option<String>,
}

/// What the command that is running does to the repository.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Access {
    Read,
    Write,
}

impl Worktree {
    fn folder_name(&self) -> String {
        let recorded = self.folder.as_ref().and_then(|name| Path::new(name).file_name()?.to_str());
        recorded.map_or_else(|| state_folder::folder_name(self.root.as_ref()), str::to_owned)
    }
}

impl Store {
    /// Creates nothing for a repository that has no state yet. For one that has, it records a move, and
    /// gives a copy or a new clone a state folder of its own.
    pub fn open(repo: Repo, notes: Notes) -> Result<Self> {
        let (own, shared) = (repo.git_dir.join("env"), repo.common_dir.join("env"));
        let seen = record::read_replaceable::<Worktree>(&own.join(WORKTREE))?;
        let mut locations = Locations::read(&repo.common_dir)?;
        let last_seen = seen.as_ref().map(|seen| Path::new(&seen.common_dir));
        let mut state = StateFolder::find(&repo.common_dir, &locations, last_seen)?;
        if state.origin != Origin::Own && owns(&repo) {
            // A repository that cannot be written goes on reading the other one's state.
            state = separate(&repo, last_seen).unwrap_or(state);
            locations = Locations::read(&repo.common_dir)?;
        }
        let own_state = worktree_state_folder(&repo, &state.path, seen.as_ref());
        let store = Self {
            keyring: locations.keyring()?.into(),
            worktree_id: seen.map_or_else(OnceCell::new, |seen| seen.id.into()),
            repo,
            notes,
            shared,
            own,
            own_state,
            shared_state: state.path,
            other_states: state.others,
            is_state_read_only: state.origin != Origin::Own,
            past: Default::default(),
            tracked_targets: OnceCell::new(),
            gits: Default::default(),
            catalog: Default::default(),
        };
        if store.shared_state.is_dir() {
            _ = store.record_locations(&locations, Access::Read);
        } else if DATA.named().is_some_and(|folder| folder.is_dir()) {
            DATA.remember();
        }
        Ok(store)
    }

    /// What changes when any command changes something in this work tree.
    pub fn landmarks(&self) -> [PathBuf; 3] {
        [self.own.clone(), self.own.join("services"), self.shared.join("audit.jsonl")]
    }

    /// Empty until something has been written from this work tree.
    pub fn worktree_id(&self) -> &str {
        self.worktree_id.get().map_or("", String::as_str)
    }

    /// Takes the lock that this work tree's writers queue on. `waiting` is called if it is held.
    pub fn lock(&self, waiting: impl FnOnce()) -> Result<Lock> {
        let lock = match self.try_lock()? {
            Some(lock) => lock,
            None => {
                waiting();
                Lock::acquire(&self.own.join("lock"))?
            }
        };
        self.check_audit_format()?;
        let path = self.own.join(WORKTREE);
        let seen = record::read_replaceable::<Worktree>(&path)?;
        let now = Worktree {
            id: seen.as_ref().map_or_else(random_id::<8>, |seen| Ok(seen.id.clone()))?,
            root: self.repo.root.to_string_lossy().into_owned(),
            common_dir: self.repo.common_dir.to_string_lossy().into_owned(),
            folder: self.own_state.file_name().map(|name| name.to_string_lossy().into_owned()),
        };
        // First, because the old `worktree.json` may be all that leads to the state folder.
        self.record_locations(&Locations::read(&self.repo.common_dir)?, Access::Write)?;
        // Recorded now, since by the time that an encrypted file arrives the reflog may have expired.
        self.clone_start()?;
        if seen.as_ref() != Some(&now) {
            state_folder::add_alias(&self.own_state, &self.repo.root);
            record::write(&path, &now)?;
        }
        self.worktree_id.get_or_init(|| now.id);
        Ok(lock)
    }

    pub fn try_lock(&self) -> Result<Option<Lock>> {
        Lock::try_acquire(&self.own.join("lock"))
    }

    /// The lock on what all work trees share. It is held briefly, and never while a service starts.
    pub(super) fn lock_shared(&self) -> Result<Lock> {
        Lock::acquire(&self.shared.join("shared.lock"))
    }

    /// Whether the state folder exists. One in a newer format is refused.
    pub(super) fn has_state_folder(&self) -> Result<bool> {
        let format = record::read_replaceable::<Empty>(&self.shared_state.join("format.json"))?;
        if format.is_none() {
            self.mention_lost_state()?;
        }
        Ok(format.is_some())
    }

    pub(super) fn make_state_folder(&self) -> Result<()> {
        if self.is_state_read_only {
            let cause = std::io::Error::other("it belongs to another repository");
            return Err(Error::io("write in", &self.shared_state, cause));
        }
        if self.has_state_folder()? {
            return Ok(());
        }
        let _lock = self.lock_shared()?;
        // A home folder can itself be a work tree.
        fs::write_private(&self.shared_state.join(".gitignore"), b"*\n")?;
        self.record_locations(&Locations::read(&self.repo.common_dir)?, Access::Read)?;
        record::write(&self.shared_state.join("format.json"), &Empty {})
    }

    pub(super) fn owns_repository(&self) -> bool {
        owns(&self.repo)
    }

    /// Whether any change has been made in this work tree.
    pub(super) fn was_used(&self) -> bool {
        self.worktree_id.get().is_some()
    }

    fn mention_lost_state(&self) -> Result<()> {
        if self.shared_state.is_dir() {
            return Ok(());
        }
        let place = match Locations::read(&self.repo.common_dir)?.states.first() {
            Some(folder) => format!(" in {folder}"),
            None if self.shared.join("changes").is_dir() => String::new(),
            None => return Ok(()),
        };
        self.notes.note(format!(
            "this repository's earlier backups{place} cannot be found; new ones go to {}",
            self.shared_state.display()
        ));
        self.notes
            .hint("if they have moved, set XDG_STATE_HOME to the folder that holds `git-env`");
        Ok(())
    }

    /// Brings the `recorded` locations up to date with the state folder and identity that are in use.
    fn record_locations(&self, recorded: &Locations, access: Access) -> Result<()> {
        if self.is_state_read_only || !self.owns_repository() {
            return Ok(());
        }
        let (common_dir, has_state) = (&self.repo.common_dir, self.shared_state.is_dir());
        let updated = |mut locations: Locations| -> Result<Locations> {
            if has_state {
                for folder in self.other_states.iter().rev().chain([&self.shared_state]) {
                    prefer(&mut locations.states, folder);
                }
            }
            // An identity that is named for one look must not become the repository's.
            let mut own = locations.own_identities();
            match self.keyring.named_file() {
                Some(file) if access == Access::Write => {
                    own.named_file = Some(fs::real_path(file).display().to_string());
                }
                None if access == Access::Write || own.folders.is_empty() => {
                    prefer(&mut own.folders, &locations.identity_folder()?);
                }
                _ => {}
            }
            locations.set_own_identities(own);
            Ok(locations)
        };
        let needs_claim = has_state && !state_folder::is_claimed(&self.shared_state, common_dir);
        if !needs_claim && updated(recorded.clone())? == *recorded {
            return Ok(());
        }
        let _lock = lock_locations(&self.repo)?;
        updated(Locations::read(common_dir)?)?.write(common_dir)?;
        if needs_claim {
            state_folder::claim(&self.shared_state, common_dir)?;
            self.copy_trust_to_repository()?;
        }
        STATE.remember();
        DATA.remember();
        Ok(())
    }
}

/// Under sudo, or as root in a container, a record that is written to the git directory could not be
/// read by the repository's owner.
fn owns(repo: &Repo) -> bool {
    let user = nix::unistd::geteuid().as_raw();
    repo.common_dir.metadata().is_ok_and(|folder| folder.uid() == user)
}

fn lock_locations(repo: &Repo) -> Result<Lock> {
    Lock::acquire(&repo.common_dir.join("env/locations.lock"))
}

/// Gives the repository its own state folder, unless another command has just done so.
fn separate(repo: &Repo, last_seen: Option<&Path>) -> Result<StateFolder> {
    let _lock = lock_locations(repo)?;
    let mut locations = Locations::read(&repo.common_dir)?;
    let mut state = StateFolder::find(&repo.common_dir, &locations, last_seen)?;
    if state.origin != Origin::Own {
        state = state.separate(&repo.common_dir)?;
        locations.states = vec![state.path.to_string_lossy().into_owned()];
        locations.write(&repo.common_dir)?;
    }
    Ok(state)
}

/// This work tree's folder in the repository's `state` folder.
fn worktree_state_folder(repo: &Repo, state: &Path, seen: Option<&Worktree>) -> PathBuf {
    if let Some(seen) = seen.filter(|seen| seen.folder.is_some()) {
        return state.join(seen.folder_name());
    }
    let is_taken = |folder: &Path| {
        let linked = repo.common_dir.join("worktrees");
        let git_dirs = fs::list(&linked).unwrap_or_default().into_iter().map(|it| linked.join(it));
        let others = git_dirs.chain([repo.common_dir.clone()]).filter(|it| *it != repo.git_dir);
        others
            .filter_map(|git_dir| {
                record::read::<Worktree>(&git_dir.join("env").join(WORKTREE)).ok()?
            })
            .any(|other| folder.ends_with(other.folder_name()))
    };
    state_folder::named_after(state, &repo.root)
        .find(|folder| !is_taken(folder))
        .or_else(|| seen.map(|seen| state.join(seen.folder_name())).filter(|it| it.is_dir()))
        .unwrap_or_else(|| state_folder::unused_name(state, &repo.root))
}
