//! Everything that changes config. Each operation works out a `Plan`, the state before and the
//! state after, and one executor carries any plan out or rolls it back.

mod compare;
mod copies;
mod diff;
mod effect;
mod execute;
mod guard;
mod links;
mod plan;
mod propose;
mod purge;
mod record;
mod restore;
mod set;
mod snapshots;
mod spelling;
mod stage;
mod switch;
mod target;
mod template;
mod temporary;
mod undo;
mod unmask;
mod write;

pub use compare::{Change, Comparison, compare, redactor_for, touched};
pub use diff::{Diff, LineKind};
pub use plan::{Observer, Options, Outcome, Restart};
pub use propose::Timing;
pub use purge::{Purged, purge};
pub use restore::{restore_backup, restore_snapshot};
pub use set::{Request, set};
pub use snapshots::{Removed, SnapshotInfo, create_snapshot, delete_snapshots, prune_snapshots};
pub use stage::{Dropped, apply, reset, staged_state};
pub use switch::use_environment;
pub use template::{AllowedFiles, Filling, Question, allow_file, update_template};
pub use temporary::{reset_temporary, set_temporary};
pub use undo::undo;
pub use write::{Draft, write};
