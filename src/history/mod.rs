//! Operations on earlier states of the config: snapshots, backups, `undo`, `replay`, `blame` and
//! `purge`.

mod bisect;
mod blame;
mod committed_secrets;
mod differences;
mod earlier_config;
mod entry_ids;
mod file_blame;
mod file_history;
mod key_differences;
mod last_commit;
mod past_state;
mod purge;
mod purged_secrets;
mod renames;
mod replay;
mod restore_backup;
mod restore_commit;
mod restore_default;
mod restore_encrypted;
mod restore_keys;
mod restore_plan;
mod restore_snapshot;
mod restore_symlinks;
mod scrubber;
mod shared_files;
mod snapshot_changes;
mod snapshots;
mod undo;
mod unparsed_values;
mod value_history;
mod version_reader;

pub use bisect::{
    BisectObserver, BisectOutcome, BisectRequest, BisectStatus, Culprit, GoodConfig, GoodOrigin,
    Revert, TrialSubject, Verdict, bisect, guard_bisect,
};
pub use blame::{BlameTarget, LastChange, last_changes};
pub use committed_secrets::{
    collect_secrets_of_files, collect_secrets_of_versions, committed_settings, with_secrets_of,
};
pub use earlier_config::Earlier;
pub use file_history::{HistoryRange, walk_history};
pub use last_commit::last_commits;
pub use past_state::{IfTooOld, state_at, state_before_manual_edits};
pub use purge::{PurgeOutcome, purge};
pub use purged_secrets::{prune_purged_secrets, purged_secrets_in};
pub use renames::renamed_from;
pub use replay::{ReplaySource, replay};
pub use restore_backup::restore_backup;
pub use restore_commit::with_committed_file;
pub use restore_keys::{KeysToRestore, restore_keys};
pub use restore_snapshot::{restore_snapshot, restore_time};
pub use shared_files::{SharedFile, SharedFiles, without_converted_line_endings};
pub use snapshot_changes::describe_snapshots;
pub use snapshots::{
    RemovedSnapshots, SnapshotInfo, create_snapshot, delete_snapshots, prune_snapshots,
};
pub use undo::undo;
pub use version_reader::VersionReader;
