//! Everything that the program keeps, and its formats. `docs/storage.md` describes them.
//!
//! Under a git directory, values are only ever written encrypted. Backups are plain, and lie in
//! the user's state folder.

mod allowed;
mod archive;
mod audit;
mod backups;
mod changes;
mod drafts;
mod folders;
mod hub;
mod journal;
mod local;
mod manifest;
mod past;
mod places;
mod record;
mod requests;
mod services;
mod snapshots;
mod state;
mod trust;
mod vault;

use std::cell::{Cell, OnceCell};
use std::path::PathBuf;
use std::rc::Rc;

pub use archive::Archive;
pub use audit::{Action, AuditEntry, Flaw, Operation, Status, Touched};
pub use backups::Backup;
pub use changes::ChangeRecord;
pub use journal::{Journal, JournalFile};
pub use local::{Edit, Slot};
pub use manifest::{Manifest, SnapshotKind};
pub use places::{own_keyring, user_base};
pub use requests::Request;
pub use services::{Launch, ServiceRecord};
pub use snapshots::{Shelf, Update};
pub use state::{Overrides, State};
pub use trust::Standing;
pub use vault::Vault;

use crate::crypto::Keyring;
use crate::git::{Head, Objects, Repo, Writer};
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
    /// Made by the first writer. Git reuses the names of work trees, so they cannot serve.
    worktree_id: OnceCell<String>,
    past: Cell<Option<Rc<PastSecrets>>>,
    /// The snapshots' manifests as they were last read, and from which commit.
    index: Cell<Option<(Head, Rc<[Manifest]>)>>,
    gits: Cell<Option<(Objects, Writer)>>,
}
