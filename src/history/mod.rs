//! Operations on earlier states of the config: snapshots, backups, `undo`, `replay` and `purge`.

mod purge;
mod replay;
mod restore_backup;
mod restore_encrypted;
mod restore_snapshot;
mod restore_symlinks;
mod scrubber;
mod snapshots;
mod undo;
mod value_history;

pub use purge::{PurgeOutcome, purge};
pub use replay::replay;
pub use restore_backup::restore_backup;
pub use restore_snapshot::restore_snapshot;
pub use snapshots::{
    RemovedSnapshots, SnapshotInfo, create_snapshot, delete_snapshots, prune_snapshots,
};
pub use undo::undo;
