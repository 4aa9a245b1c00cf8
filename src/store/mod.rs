//! Everything that git env stores, and the stored formats. `docs/storage.md` describes them.
//!
//! Inside a git directory, values are always encrypted. Backups are not encrypted, so they are kept
//! in the user's state directory.
//!
//! The field and variant names of serialized types are part of the formats and must not change.

mod access_lines;
mod allowed_files;
mod app_process;
mod archive;
mod audit_entry;
mod audit_log;
mod backups;
mod change_records;
mod conflicted_file;
mod container_plan;
mod containment;
mod directory_index;
mod direnv;
mod drafts;
mod encrypted_changes;
mod encrypted_file;
mod encrypted_records;
mod fetch_failure;
mod fetch_turns;
mod fetched_values;
mod file_version;
mod file_writes;
mod handle;
mod hidden_files;
mod hub;
mod journal;
mod leftover_services;
mod local_values;
mod locations;
mod locks;
mod manifest;
mod open;
mod past_secrets;
mod pull_reports;
mod purged_secrets;
mod record;
mod recorded_files;
mod recorded_versions;
mod reference_trust;
mod rename;
mod requests;
mod retention;
mod rollback;
mod rollback_notes;
mod row_encryption;
mod secret_cache;
mod services;
mod snapshot_catalog;
mod snapshot_copies;
mod snapshot_discovery;
mod snapshot_garbage;
mod snapshot_ref;
mod snapshots;
mod stage;
mod state;
mod state_directory;
mod trials;
mod trust;
mod trusted_keys;
mod user_directories;
mod worktree_files;
mod worktree_record;
mod writer;

pub use access_lines::{Reader, grant_access};
pub use app_process::{AppProcess, AppProcesses, DeliveryNeeds, Obstacle};
pub use archive::Archive;
pub use audit_entry::{Action, AuditEntry, AuditItem, Operation, Status};
pub use audit_log::BrokenAuditEntry;
pub use backups::{Backup, BeforeAndAfter};
pub use change_records::{ChangeRecord, LinkChanges};
pub use conflicted_file::{ConflictedFile, SETTLE_WITH_RESOLVE};
pub use container_plan::{ContainerPlan, ContainerSettings};
pub use containment::outside_file_error;
pub use encrypted_changes::{
    DataKeyChange, EncryptedChanges, KeySuccession, ReaderAction, ReaderChange,
};
pub use encrypted_file::EncryptedEnvFile;
pub use fetch_failure::FetchFailure;
pub use fetch_turns::{FetchTurn, SharedAnswer};
pub use fetched_values::{FetchedValues, KeptAnswers, KeptFile, KeptReference};
pub use file_version::{FileVersion, KeyValue, VersionParser};
pub use file_writes::FileWrite;
pub use handle::Store;
pub use journal::{Journal, JournalFile, JournalLink};
pub use leftover_services::LeftoverService;
pub use locations::user_keyring;
pub use manifest::{Manifest, SnapshotKind};
pub use pull_reports::{
    CommitLabel, PullReport, PullReports, PulledFile, RemovedReader, Reversal, ReversalKind,
};
pub use purged_secrets::PurgedSecret;
pub use recorded_files::{RecordedFile, RecordedFiles};
pub use reference_trust::{ReferenceId, ReferenceTrust};
pub use rename::Rename;
pub use requests::Request;
pub use retention::Retention;
pub use row_encryption::encrypt_value;
pub use secret_cache::{CachedSecret, SecretCache};
pub use services::{Launch, ServiceRecord, ServiceRecordFile};
pub use snapshots::{SnapshotStore, SnapshotUpdate};
pub use stage::{StagedEdit, renames_in};
pub use state::{Overrides, State};
pub use trials::TrialConfig;
pub use trust::InitialCommit;
pub use trusted_keys::{KeyTrust, MergedKeys, TrustedKeys};
pub use user_directories::xdg_base_dir;
pub use worktree_files::StoreFile;
pub use writer::{HeldLock, StoreWriter};
