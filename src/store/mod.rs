//! Everything that the program keeps, and its formats. `docs/storage.md` describes them.
//!
//! Under a git directory, values are only ever written encrypted. Backups are plain, and lie in
//! the user's state folder.

mod allowed;
mod archive;
mod audit;
mod backups;
mod changes;
mod containment;
mod drafts;
mod files;
mod folders;
mod hub;
mod journal;
mod local;
mod locations;
mod manifest;
mod past;
mod places;
mod record;
mod requests;
mod services;
mod snapshot_catalog;
mod snapshot_copies;
mod snapshot_garbage;
mod snapshot_ref;
mod snapshots;
mod state;
mod state_folder;
mod trust;
mod user_folders;
mod vault;

use std::cell::{Cell, OnceCell};
use std::collections::HashSet;
use std::path::PathBuf;
use std::rc::Rc;

pub use archive::Archive;
pub use audit::{Action, AuditEntry, Flaw, Operation, Status, Touched};
pub use backups::Backup;
pub use changes::{ChangeRecord, LinkChanges};
pub use files::FileWrite;
pub use journal::{Journal, JournalFile, JournalLink};
pub use local::{Edit, Slot};
pub use locations::own_keyring;
pub use manifest::{Manifest, SnapshotKind};
pub use requests::Request;
pub use services::{Launch, ServiceRecord};
pub use snapshots::{Shelf, Update};
pub use state::{Overrides, State};
pub use trust::{CloneStart, Standing, Trust};
pub use user_folders::user_base;
pub use vault::Vault;

use crate::crypto::Keyring;
use crate::git::{Objects, Repo, Writer};
use crate::notes::Notes;
use crate::secret::PastSecrets;

pub struct Store {
    pub repo: Repo,
    pub notes: Notes,
    pub keyring: Rc<Keyring>,
    /// `env/` in the common git directory.
    shared: PathBuf,
    /// `env/` in this work tree's git directory.
    own: PathBuf,
    /// The repository's folder in the user's state folder, and this work tree's inside it.
    shared_state: PathBuf,
    own_state: PathBuf,
    /// More state folders of this repository, whose backups can still be restored and purged.
    other_states: Vec<PathBuf>,
    /// `shared_state` belongs to another repository, because this one could not be given its own.
    is_state_read_only: bool,
    /// Made by the first writer. Git reuses the names of work trees, so they cannot serve.
    worktree_id: OnceCell<String>,
    past: Cell<Option<Rc<PastSecrets>>>,
    /// The snapshots as they were last read.
    catalog: Cell<Option<Rc<snapshot_catalog::Catalog>>>,
    /// Where the symlinks that git tracks lead, asked when a link first leaves the work tree.
    tracked_targets: OnceCell<HashSet<PathBuf>>,
    gits: Cell<Option<(Objects, Writer)>>,
}
